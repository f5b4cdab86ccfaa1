use nacre_interp::{Ending, ErrorKind, Host, Interpreter, Port, Request};
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{AddressSpace, Module};

use crate::{bytes, parse, words};

/// Plays every call with one shader, which gets the payload in `space`.
struct Callee(Module, AddressSpace);

impl Host for Callee {
    fn call_shader(&mut self, request: &Request<'_>, payload: &mut [Option<u8>]) -> Option<Ending> {
        let mut interpreter = Interpreter::new(&self.0, 0).ok()?;
        interpreter.set_payload(self.1, payload);
        interpreter.set_input(Port::BuiltIn(BuiltIn::HitKindKHR), &[request.operand(1)?[0] as u32]);
        interpreter.dispatch([1, 1, 1]).ok()?;
        let outputs = &interpreter.stage_outputs()[0].invocations[0];
        payload[..outputs.payload.len()].copy_from_slice(&outputs.payload);
        Some(outputs.ending)
    }
}

#[test]
fn a_call_changes_its_data_and_may_move_its_invocation() {
    let module = parse(
        "var @data: storage array<u32x3, stride 12> [Binding 0]; var @argument: callable_data u32
        var @launch: input u32x3 [BuiltIn LaunchIdKHR]; var @place: input u32 [BuiltIn SubgroupLocalInvocationId]
        entry raygen @main
        fn @main() {
          %id = load @launch; store @argument, %id.x; execute_callable 0, @argument
          %answer = load @argument; %place = load @place [access=volatile]
          %first: 32 = broadcast_first %id.x [scope=Subgroup]
          %all = vec3 %answer, %place, %first; %own = element @data, %id.x; store %own, %all
        }",
    );
    let callable = "var @data: incoming_callable_data u32; entry callable @main
        fn @main() { %x = load @data; %y = iadd %x, 10; store @data, %y }";
    let mut host = Callee(parse(callable), AddressSpace::IncomingCallableData);
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_invocations(2);
    interpreter.set_buffer(0, 0, bytes(&[0; 6]));
    assert_eq!(interpreter.dispatch([1, 1, 1]).unwrap_err().kind(), ErrorKind::Unsupported);
    for (strict, expected) in [(false, [10, 0, 0, 11, 1, 0]), (true, [10, 1, 1, 11, 0, 1])] {
        interpreter.set_strict(strict);
        interpreter.dispatch_with([1, 1, 1], &mut host).unwrap();
        assert_eq!(words(&interpreter, 0), expected);
    }
}

#[test]
fn an_any_hit_shader_decides_on_reported_hits() {
    let report = |distance, kind, at| {
        format!(
            "%hit{at}: 1 = report_intersection {distance}, {kind}; %far{at} = load @far [access=volatile]
            %word{at} = bcsel %hit{at}, %far{at}, 0; %to{at} = element @data, {at}; store %to{at}, %word{at}"
        )
    };
    let reports = [("5.0", 1), ("4.0", 0), ("4.5", 0), ("3.0", 2)].into_iter().zip(0..);
    let reports: Vec<String> = reports.map(|((distance, kind), at)| report(distance, kind, at)).collect();
    let module = parse(&format!(
        "var @data: storage array<u32, stride 4> [Binding 0]; var @far: input f32 [BuiltIn RayTmaxKHR]
        entry intersection @main; fn @main() {{ {} }}",
        reports.join("; ")
    ));
    let any_hit = "var @kind: input u32 [BuiltIn HitKindKHR]; entry any_hit @main
        fn @main() {
          %kind = load @kind
          switch %kind { case 1 { ignore_intersection; unreachable }; case 2 { terminate_ray; unreachable }; default { } }
        }";
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_buffer(0, 0, bytes(&[9; 4]));
    interpreter.set_input(Port::BuiltIn(BuiltIn::RayTmaxKHR), &[8f32.to_bits()]);
    interpreter.dispatch_with([1, 1, 1], &mut Callee(parse(any_hit), AddressSpace::HitAttribute)).unwrap();
    assert_eq!(words(&interpreter, 0), [0, 4f32.to_bits(), 0, 9]);
    assert_eq!(interpreter.stage_outputs()[0].invocations[0].ending, Ending::TerminatedRay);
}
