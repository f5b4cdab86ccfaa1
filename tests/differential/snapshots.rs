//! The snapshot inputs, interpreted before and after the pipelines on made-up data.
//!
//! Every float operation is made exact first, so results must agree to the bit.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use nacre::Pipeline;
use nacre::interp::{Error, Host, Interpreter, Port, Request};
use nacre::ir::spirv::BuiltIn;
use nacre::ir::{Class, Effects, Flags, Module, Operation, Target, TextureKind, Value, ValueType};
use nacre::opcodes::float_to_bits;

use crate::recipe::Choices;

/// What memory and inputs are full of. A shader may need small indices, or floats that do not vanish.
#[derive(Clone, Copy, Debug)]
enum Data {
    Small,
    Floats,
    Mixed,
}

impl Data {
    fn word(self, choices: &mut Choices) -> u32 {
        match self {
            Self::Small => choices.below(3) as u32,
            Self::Mixed if choices.chance(60) => choices.below(9) as u32,
            _ => (choices.below(64) as f32 / 16.0 - 1.0).to_bits(),
        }
    }
}

/// Answers whatever it is asked by a hash of the question, and keeps one of all that had effects.
#[derive(Default)]
struct Oracle {
    asked: bool,
    effects: u64,
}

impl Host for Oracle {
    fn execute(&mut self, request: &Request<'_>, result: &mut [u64]) -> bool {
        let has_effects = match request.operation() {
            Operation::Texture(texture) => texture.kind() == TextureKind::Write,
            Operation::Intrinsic(intrinsic) => intrinsic.info().effects().intersects(Effects::OBSERVABLE),
            _ => return false,
        };
        let mut hasher = DefaultHasher::new();
        (request.operation(), request.attributes(), request.image(), request.sampler()).hash(&mut hasher);
        for (index, ty) in request.operand_types().iter().enumerate().filter(|(_, ty)| ty.is_number()) {
            for &lane in request.operand(index).unwrap_or_default() {
                if ty.bits() == 32 { plain(lane as u32).into() } else { lane }.hash(&mut hasher);
            }
        }
        self.asked = true;
        self.effects = self.effects.wrapping_add(if has_effects { hasher.finish() } else { 0 });
        let (mut choices, bits) = (Choices::new(hasher.finish() as u32), request.ty().bits());
        let gives_floats = matches!(request.operation(), Operation::Texture(texture)
            if matches!(texture.kind(), TextureKind::Sample | TextureKind::Gather) && bits >= 16);
        for lane in result {
            let small = choices.below(4) as u64;
            *lane = if gives_floats { float_to_bits(small as f64 / 4.0, bits) } else { small };
        }
        request.ty().is_number() || request.ty() == ValueType::Void
    }
}

/// The word, with any NaN that arithmetic makes made the same.
fn plain(word: u32) -> u32 {
    if word == 0xffc0_0000 { 0x7fc0_0000 } else { word }
}

/// Everything that a run leaves, as named words of which some are undefined.
struct Results {
    words: Vec<(String, Vec<Option<u32>>)>,
    rest: (String, bool, u64),
    asked: bool,
}

fn run(module: &Module, bindings: &[(u32, u32)], data: Data, budget: u64) -> Result<Option<Results>, Error> {
    let mut interpreter = Interpreter::new(module, 0)?;
    let mut choices = Choices::new(1);
    let mut words = |count: usize| (0..count).map(|_| data.word(&mut choices)).collect::<Vec<u32>>();
    let bytes = |words: Vec<u32>| words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<u8>>();
    for &(set, binding) in bindings {
        (0..3).for_each(|element| {
            interpreter.set_buffer_element(set, binding, element, bytes(words(4096 >> (2 * element))))
        });
    }
    interpreter.set_push_constants(bytes(words(128)));
    (0..32).for_each(|location| interpreter.set_input(Port::Location(location), &words(4)));
    for built_in in [BuiltIn::FragCoord, BuiltIn::PointCoord, BuiltIn::SamplePosition] {
        interpreter.set_input(Port::BuiltIn(built_in), &[1.5f32, 2.5, 0.25, 1.0].map(f32::to_bits));
    }
    for built_in in [
        BuiltIn::VertexIndex,
        BuiltIn::InstanceIndex,
        BuiltIn::BaseVertex,
        BuiltIn::BaseInstance,
        BuiltIn::FrontFacing,
        BuiltIn::SampleId,
        BuiltIn::PrimitiveId,
    ] {
        interpreter.set_input(Port::BuiltIn(built_in), &[1]);
    }
    interpreter.set_workgroup_size([4, 1, 1]);
    interpreter.set_undefined_fill(0xa5);
    interpreter.set_step_budget(budget);
    let mut oracle = Oracle::default();
    interpreter.dispatch_with([1, 1, 1], &mut oracle)?;

    let mut words: Vec<_> =
        interpreter.outputs().map(|(port, words)| (format!("{port:?}"), words.to_vec())).collect();
    for &(set, binding) in bindings {
        let (bytes, _) = interpreter.buffer(set, binding).unwrap().as_chunks();
        let undefined = interpreter.undefined_bytes(set, binding).unwrap().chunks(4);
        let each = bytes
            .iter()
            .zip(undefined)
            .map(|(&bytes, undefined)| (!undefined.contains(&true)).then_some(u32::from_le_bytes(bytes)));
        words.push((format!("buffer {set}:{binding}"), each.collect()));
    }
    let rest = (interpreter.printed().to_owned(), interpreter.discarded(), oracle.effects);
    Ok((!interpreter.acted_on_undefined()).then_some(Results { words, rest, asked: oracle.asked }))
}

fn compare(expected: &Results, actual: &Results) -> Result<(), String> {
    for (name, words) in &expected.words {
        let others = actual.words.iter().find(|other| other.0 == *name).map_or(&[][..], |other| &other.1);
        for (index, word) in words.iter().enumerate() {
            let other = others.get(index).copied().flatten();
            if word.is_some() && word.map(plain) != other.map(plain) {
                return Err(format!("word {index} of {name} is {other:x?}, not {word:x?}"));
            }
        }
    }
    if expected.rest == actual.rest {
        Ok(())
    } else {
        Err("it prints, discards or writes images differently".into())
    }
}

fn make_exact(module: &mut Module) {
    for body in module.functions_mut().bodies_mut() {
        for value in body.values().collect::<Vec<Value>>() {
            let restrictions = match body.operation(value) {
                Operation::Alu(_) => Flags::EXACT,
                Operation::Intrinsic(intrinsic) if intrinsic.info().result().class() == Class::Float => {
                    Flags::EXACT
                }
                _ => Flags::NONE,
            };
            body.set_flags(value, body.flags(value).without(Flags::PERMISSIONS) | restrictions);
        }
    }
}

/// How many runs of a module with one entry point could be compared.
fn check(mut module: Module) -> Result<usize, String> {
    make_exact(&mut module);
    let arguments = module.functions()[module.entry_points()[0].function].parameters.len() as u32;
    let declared = module.globals().variables().filter_map(|(_, variable)| variable.decorations.binding());
    let bindings: Vec<(u32, u32)> = declared.chain((0..arguments).map(|index| (0, index))).collect();
    let defined = |data| Some((data, run(&module, &bindings, data, 300_000).ok()??));
    let references: Vec<_> =
        [Data::Small, Data::Floats, Data::Mixed].into_iter().filter_map(defined).collect();
    let uses_power = |module: &Module| module.to_string().contains("fpow");
    for &name in Target::NAMES {
        // Lowering asks the host other questions, and computes a power with other rounding.
        let lowers = name == "minimal";
        if references.is_empty()
            || lowers && (references.iter().any(|(_, results)| results.asked) || uses_power(&module))
        {
            continue;
        }
        let (mut compiled, mut pipeline) =
            (module.clone(), Pipeline::for_target(Target::from_name(name).unwrap()));
        pipeline.set_validation(true).run(&mut compiled).map_err(|error| format!("{name}: {error}"))?;
        for (data, expected) in &references {
            let actual = run(&compiled, &bindings, *data, 100_000_000).map_err(|error| error.to_string());
            let verdict =
                actual.and_then(|actual| compare(expected, &actual.ok_or("it acts on an undefined value")?));
            verdict.map_err(|fault| format!("{name}, {data:?} data: {fault}"))?;
        }
    }
    Ok(references.len())
}

/// `NACRE_SHADERS` names another folder to try instead.
#[test]
fn snapshot_inputs_keep_their_results() {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots");
    let folder = std::env::var_os("NACRE_SHADERS").map_or_else(own, PathBuf::from);
    let (mut faults, mut runnable, mut all) = (Vec::new(), 0, 0);
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if !path.extension().is_some_and(|extension| extension == "spvasm" || extension == "spv") {
            continue;
        }
        let Ok(module) = nacre::load(std::fs::read(&path).unwrap()) else { continue };
        for index in 0..module.entry_points().len() {
            all += 1;
            match check(module.clone().into_shader(index).unwrap().into_module()) {
                Ok(runs) => runnable += usize::from(runs > 0),
                Err(fault) => faults.push(format!("{}, entry point {index}: {fault}", path.display())),
            }
        }
    }
    println!("{runnable} of {all} entry points ran and kept their results");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(runnable * 3 > all, "only {runnable} of {all} entry points run");
}
