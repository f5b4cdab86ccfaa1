//! Payloads as memory, and shaders that are split at their calls.

use nacre::Pipeline;
use nacre::interp::{Ending, Host, Interpreter, Port, Request};
use nacre::ir::spirv::BuiltIn;
use nacre::ir::{AddressFormat, AddressSpace, Intrinsic, Operation, PassError, Shader, Stage, Target};
use nacre::lower::split_at_calls;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::setup::{Data, Setup};
use crate::{count, expect, generator, recipe, shader};

/// Plays every shader that is called, and notes its arguments and its payload.
#[derive(Default)]
struct Callee(Vec<Option<u64>>);

impl Host for Callee {
    fn call_shader(&mut self, request: &Request<'_>, payload: &mut [Option<u8>]) -> Option<Ending> {
        let is_callable = matches!(
            request.operation(),
            Operation::Intrinsic(Intrinsic::EXECUTE_CALLABLE | Intrinsic::CALL_AND_SUSPEND)
        );
        let arguments = if is_callable { 0..1 } else { 1..10 };
        self.0.extend(
            arguments.flat_map(|index| request.operand(index).unwrap_or_default()).map(|&lane| Some(lane)),
        );
        self.0.extend(payload.iter().map(|byte| byte.map(u64::from)));
        let turn = self.0.len() as u8;
        payload.chunks_mut(4).for_each(|word| word[0] = Some(word[0].unwrap_or(0) ^ turn));
        Some(Ending::Returned)
    }
}

/// What one invocation of a shader does, part after part: its calls, and then its payload and buffers.
fn trace(parts: &[Shader], setup: &Setup) -> Result<Vec<Option<u64>>, String> {
    let (mut callee, mut buffers) = (Callee::default(), setup.buffers.clone());
    let (mut part, mut earlier) = (0, None::<nacre::interp::InvocationOutputs>);
    loop {
        let mut interpreter = Interpreter::new(&parts[part], 0).map_err(|error| error.to_string())?;
        setup.apply(&mut interpreter);
        interpreter.set_invocations(1);
        interpreter.set_step_budget(2_000_000);
        if let Some(earlier) = &earlier {
            buffers.iter().for_each(|([set, binding, element], bytes)| {
                interpreter.set_buffer_element(*set, *binding, *element, bytes.clone())
            });
            interpreter.set_payload(AddressSpace::Function, &earlier.stack);
            interpreter.set_payload(AddressSpace::IncomingRayPayload, &earlier.payload);
            interpreter.set_payload(AddressSpace::IncomingCallableData, &earlier.payload);
            // The call has overwritten these.
            interpreter.set_payload(AddressSpace::HitAttribute, &[]);
            for built_in in [BuiltIn::WorldRayOriginKHR, BuiltIn::ObjectToWorldKHR, BuiltIn::RayTmaxKHR] {
                interpreter.set_input(Port::BuiltIn(built_in), &[]);
            }
        }
        interpreter.dispatch_with([1, 1, 1], &mut callee).map_err(|error| error.to_string())?;
        let is_defined = |([set, binding, _], _): &([u32; 3], _)| {
            !interpreter.undefined_bytes(*set, *binding).unwrap().contains(&true)
        };
        if interpreter.acted_on_undefined() || !buffers.iter().all(is_defined) {
            return Err("it acts on an undefined value".into());
        }
        for ([set, binding, element], bytes) in &mut buffers {
            *bytes = interpreter.buffer_element(*set, *binding, *element).unwrap().to_vec();
        }
        let outputs = earlier.insert(interpreter.stage_outputs()[0].invocations[0].clone());
        let Some(next) = outputs.resume else {
            let bytes = buffers
                .iter()
                .flat_map(|buffer| &buffer.1)
                .map(|&byte| Some(byte))
                .chain(outputs.payload.iter().copied());
            return Ok(callee.0.into_iter().chain(bytes.map(|byte| byte.map(u64::from))).collect());
        };
        part = next as usize;
    }
}

fn compiled(shader: &Shader, target: &Target) -> Shader {
    let mut shader = shader.clone();
    Pipeline::for_target(target.clone())
        .set_validation(true)
        .run(&mut shader)
        .unwrap_or_else(|error| panic!("{error}\n{}", *shader));
    shader
}

fn memory_target() -> Target {
    use AddressSpace::*;
    let mut target = Target::minimal();
    for space in
        [RayPayload, IncomingRayPayload, HitAttribute, CallableData, IncomingCallableData, ShaderRecord]
    {
        target.set_address_format(space, AddressFormat::Offset);
    }
    target
}

#[track_caller]
fn expect_same(expected: &[Option<u64>], parts: &[Shader], setup: &Setup, source: &Shader) {
    let text = || parts.iter().fold(source.to_string(), |text, part| text + &part.to_string());
    let actual = trace(parts, setup).unwrap_or_else(|error| panic!("{error}\n{}", text()));
    let wrong =
        expected.iter().enumerate().position(|(at, word)| word.is_some() && Some(word) != actual.get(at));
    assert_eq!(wrong, None, "{}", text());
}

/// Splits, and checks that the parts do the same, as they are and lowered.
fn split(source: &Shader) -> nacre::lower::ShaderParts {
    let setup = Setup::new(source, Data::Mixed);
    let (expected, split) =
        (trace(std::slice::from_ref(source), &setup).unwrap(), split_at_calls(source).unwrap());
    expect_same(&expected, &split.parts, &setup, source);
    for target in [memory_target(), Target::gpu()] {
        expect_same(
            &expected,
            &split.parts.iter().map(|part| compiled(part, &target)).collect::<Vec<_>>(),
            &setup,
            source,
        );
    }
    split
}

const DECLARATIONS: &str = "struct $Payload { color: u32x3; hit: bool; wide: u64; small: u16x2 }
    struct $Record [Block] { a: u32 offset 0; b: u32 offset 4 }
    var @payload: ray_payload $Payload
    var @incoming: incoming_ray_payload $Payload
    var @data: callable_data u32
    var @attributes: hit_attribute array<u32, 2>
    var @record: shader_record $Record
    var @origin: input f32x3 [BuiltIn WorldRayOriginKHR]
    var @transform: input matrix<f32x3, 4> [BuiltIn ObjectToWorldKHR]
    var @launch: input u32x3 [BuiltIn LaunchIdKHR]
    var @scene: resource acceleration_structure [Binding 0]
    var @word: storage u32 [Binding 1]
    entry closest_hit @main";

fn closest_hit(code: &str) -> Shader {
    let code = code
        .replace("TRACE", "trace_ray %scene, 0, 255, 0, 0, 0, (0.0, 0.0, 0.0), 0.0, (0.0, 0.0, 1.0), 9.0,");
    // The shaders that are played write any bytes, and only an unpadded payload without booleans keeps them all.
    let plain = DECLARATIONS.replace("hit: bool", "hit: u32").replace("u16x2", "u16x4");
    let declarations = if code.contains("9.0, @incoming") { &plain } else { DECLARATIONS };
    shader(&format!("{declarations}\nfn @main() {{\n%scene = load @scene\n{code}\n}}"))
}

#[test]
fn payloads_attributes_and_records_become_memory() {
    let source = closest_hit(
        "%a = element @attributes, 1; %x = load %a; %b = member @record, b; %y = load %b; %sum = iadd %x, %y
         %color = member @payload, color; store %color, %sum.xxx; store @data, %y
         TRACE @payload
         execute_callable 2, @data
         %c = load %color; %d = load @data; %e = iadd %c, %d; %out = member @incoming, color; store %out, %e",
    );
    let (setup, lowered) = (Setup::new(&source, Data::Mixed), compiled(&source, &memory_target()));
    expect(
        &lowered,
        &[
            "load_offset @attributes, 4",
            "load_offset @record, 4",
            "store_offset @payload, 0",
            "store_offset @incoming, 0",
        ],
    );
    expect(&lowered, &["9.0, @payload\n", "execute_callable 2, @data\n"]);
    assert_eq!((lowered.info().ray_payload_size, lowered.info().hit_attribute_size), (32, 8));
    expect_same(&trace(std::slice::from_ref(&source), &setup).unwrap(), &[lowered], &setup, &source);
}

#[test]
fn what_is_cheap_is_computed_again_and_the_rest_is_saved() {
    let split = split(&closest_hit(
        "%id = load @launch; %cheap = iadd %id.x, 7; %read = load @word; %near = iadd %read, 1
         store @data, %near
         execute_callable 0, @data
         execute_callable 1, @data
         %a = imul %cheap, %read; %b = ixor %a, %near; store @word, %b",
    ));
    assert_eq!((split.parts.len(), split.stack_size), (3, 16));
    assert_eq!(
        split.parts.iter().map(|part| count(part, "store_stack")).collect::<Vec<_>>(),
        [2, 0, 0],
        "the payload and one value, once"
    );
    expect(&split.parts[2], &["load @launch", "load_stack 4"]);
    expect(&split.parts[1], &["call_and_suspend 1, 0 [resume=2, payload_size=4]"]);
}

#[test]
fn a_part_resumes_inside_loops_and_switches() {
    let split = split(&closest_hit(
        "%color = member @payload, color; store %color, (1, 2, 3)
         loop {
           %i = phi entry: 0, back: %next
           %odd = iand %i, 1; %is_last = ieq %i, 3; %wide = u2u64 %i
           switch %odd {
             case 0 { TRACE @payload; fallthrough }
             default { store @data, %i; execute_callable %i, @data }
           }
           %w = member @payload, wide; store %w, %wide; %h = member @payload, hit; store %h, %is_last
           %next = iadd %i, 1
           if %is_last { break }
         }
         copy @incoming, @payload",
    ));
    assert_eq!(split.parts.len(), 3);
}

#[test]
fn a_hit_is_read_before_another_replaces_it_and_a_payload_is_handed_on() {
    let split = split(&closest_hit(
        "TRACE @incoming
         %i = load @word; %j = iand %i, 1; %a = element @attributes, %j; %x = load %a
         %t = element @transform, 3; %c = load %t; %o = load @origin; %s = ixor %c, %o; %u = iadd %s, %x
         %color = member @incoming, color; %old = load %color; %new = iadd %old, %u; store %color, %new",
    ));
    assert!(split.parts[1].info().inputs.built_ins().is_empty());
}

#[test]
fn a_ray_query_cannot_outlive_a_call() {
    let source = shader(
        "var @query: private ray_query; var @data: callable_data u32; entry raygen @main
        fn @main() { query_terminate @query; execute_callable 0, @data; query_terminate @query }",
    );
    assert!(
        matches!(split_at_calls(&source), Err(PassError::Unsupported(what)) if what.contains("ray query"))
    );
    assert_eq!(split_at_calls(&shader("entry miss @main; fn @main() { }")).unwrap().parts.len(), 1);
}

#[test]
fn random_shaders_do_the_same_in_parts() {
    let wanted: usize = std::env::var("NACRE_CASES").map_or(40, |count| count.parse().expect("a number"));
    let (mut runner, mut tried) = (TestRunner::deterministic(), 0);
    while tried < wanted {
        let source = generator::generate(&recipe::recipes().new_tree(&mut runner).unwrap().current())
            .into_shader(0)
            .unwrap();
        let calls = |shader: &Shader| count(shader, "trace_ray") + count(shader, "execute_callable");
        if !matches!(
            source.entry_point().stage,
            Stage::RayGeneration | Stage::ClosestHit | Stage::Miss | Stage::Callable
        ) || calls(&source) == 0
        {
            continue;
        }
        let (setup, optimized) =
            (Setup::new(&source, Data::Generated), compiled(&source, &Target::generic()));
        let Ok(expected) = trace(std::slice::from_ref(&source), &setup) else { continue };
        let parts = match split_at_calls(&optimized) {
            Err(PassError::Unsupported(what))
                if what.contains("logical pointer") && optimized.to_string().contains(": ptr<") =>
            {
                continue;
            }
            result => result.unwrap_or_else(|error| panic!("{error}\n{}", *optimized)).parts,
        };
        assert!(parts.iter().all(|part| calls(part) == 0));
        expect_same(&expected, &parts, &setup, &optimized);
        expect_same(
            &expected,
            &parts.iter().map(|part| compiled(part, &memory_target())).collect::<Vec<_>>(),
            &setup,
            &optimized,
        );
        tried += 1;
    }
}
