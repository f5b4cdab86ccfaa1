//! Random programs for what a driver's target asks: accesses outside robust buffers, layouts of
//! descriptors, atomics on one address, 16-bit pairs, textures of every shape, and matrices.

use std::rc::Rc;

use nacre::ir::analysis::ResourceKind;
use nacre::ir::{DescriptorMemory, DescriptorPlace, DescriptorRequest, Module, ValueType};

use crate::generator::binding;
use crate::harness::{self, Program, Verdict, check};
use crate::programs;
use crate::recipe::Choices;
use crate::run::{Corners, Device};
use crate::setup::{Data, Setup};
use crate::subjects::{machine, pipeline, whole_pipeline};

/// A layout with every kind of place.
pub(crate) fn layout(request: &DescriptorRequest) -> Option<DescriptorPlace> {
    let Some((_, binding)) = request.binding else {
        return Some(DescriptorPlace::Table { first: 1 << 20, stride: 1 });
    };
    let memory = |offset, ty| DescriptorMemory::new(binding % 2, binding * 256 + offset, 48, ty);
    Some(match request.kind {
        ResourceKind::StorageBuffer if binding == binding::STORAGE_BUFFERS => {
            DescriptorPlace::Dynamic { descriptor: memory(0, ValueType::number(32, 4)), first_offset: 1 }
        }
        ResourceKind::UniformBuffer if request.count == Some(1) => {
            DescriptorPlace::Inline { set: 9 + binding, offset: 64, size: 256 }
        }
        ResourceKind::UniformBuffer => DescriptorPlace::Table { first: 7 * binding, stride: 2 },
        ResourceKind::StorageBuffer => DescriptorPlace::Memory(memory(0, ValueType::number(32, 4))),
        ResourceKind::AccelerationStructure => DescriptorPlace::Memory(memory(0, ValueType::number(64, 1))),
        _ if request.is_sampler && request.count == Some(1) => {
            DescriptorPlace::Constant(vec![0xabc0 + binding, 5])
        }
        _ if request.is_sampler != (binding % 2 == 0) => {
            DescriptorPlace::Table { first: 16 * binding, stride: 4 }
        }
        _ => DescriptorPlace::Memory(memory(32, ValueType::number(32, 2))),
    })
}

type Generate = fn(&mut Choices) -> String;

fn parse(generate: Generate, seed: u32) -> Module {
    let text = generate(&mut Choices::new(seed));
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub(crate) fn any_program(seed: u32) -> Module {
    let all: [Generate; 3] = [programs::halves, programs::uniform_operations, programs::loads_in_loops];
    parse(all[seed as usize / 4 % all.len()], seed)
}

/// Runs `cases` programs on the machine `reference`, and through the pipeline of each of `targets`.
fn try_programs(cases: u32, generate: Generate, reference: &'static str, targets: &[&'static str]) {
    let (cases, mut ran) = (harness::config(cases).cases, 0);
    for seed in (0..cases).map(|case| case + 1_000_000 * harness::seed() as u32) {
        let module = parse(generate, seed);
        let setup = Rc::new(Setup::new(&module, Data::Generated));
        let device =
            |is_strict| Device { machine: Some(machine(reference)), ..Device::new(Corners::Ir, is_strict) };
        let program = Program::on(&module, &setup, device(true))
            .or_else(|_| Program::on(&module, &setup, device(false)));
        let Ok(program) = program.inspect_err(|error| println!("program {seed} does not run: {error}"))
        else {
            continue;
        };
        ran += 1;
        if let Err(failure) = pipeline(&program, targets[seed as usize % targets.len()]) {
            harness::report(*failure, &format!("program {seed}"));
        }
    }
    assert!(ran * 4 >= cases * 3, "only {ran} of {cases} programs run");
}

#[test]
fn accesses_outside_robust_buffers() {
    let targets = [
        "gpu+zero+robust2",
        "gpu+zero+robust2+whole+granules",
        "gpu+zero+robust2+tested",
        "gpu+zero+robust2+index_offset+words",
        "minimal+robust2",
        "minimal+robust2+bounded_global",
        "generic+robust2",
    ];
    try_programs(140, programs::stray_accesses, "generic+robust2", &targets);
}

/// The programs above would prove nothing if careless code passed too.
#[test]
fn code_for_unchecked_buffers_fails_outside_them() {
    let fails = |&seed: &u32| {
        let module = parse(programs::stray_accesses, seed);
        let setup = Rc::new(Setup::new(&module, Data::Generated));
        let device = Device { machine: Some(machine("generic+robust2")), ..Device::new(Corners::Ir, false) };
        let careless = Rc::new(|module: &mut Module| {
            nacre::Pipeline::for_target(nacre::ir::Target::minimal())
                .run(module)
                .map(drop)
                .map_err(|error| error.to_string())
        });
        Program::on(&module, &setup, device)
            .is_ok_and(|program| program.after("careless lowering", careless).is_err())
    };
    assert!((0..40).filter(fails).count() >= 4);
}

/// Any program, with its buffers cut short.
#[test]
fn programs_on_short_robust_buffers() {
    let on_short_buffers = |program: &Program, choices: &mut Choices| -> Verdict {
        let mut setup = Setup::new(&program.module, Data::Generated);
        for (_, bytes) in setup.buffers.iter_mut().filter(|it| it.0[1] != binding::SIGNALS) {
            bytes.truncate(16 * choices.below(bytes.len() / 16 + 1));
        }
        let device = Device { machine: Some(machine("generic+robust2")), ..program.device };
        let Ok(mut program) = Program::on(&program.module, &Rc::new(setup), device) else { return Ok(()) };
        // A test in code skips a volatile access that would miss its buffer.
        Rc::get_mut(&mut program.expected).expect("it is new").volatile_accesses = 0;
        whole_pipeline(
            &program,
            choices.pick(&["gpu+small+zero+robust2", "gpu+small+zero+robust2+tested", "minimal+robust2"]),
        )
        .map(drop)
    };
    check(30, Corners::Ir, on_short_buffers);
}

#[test]
fn division_that_leaves_zero_undefined() {
    check(20, Corners::Spirv, |program, _| {
        let device = Device { corners: Corners::Ir, ..program.device };
        whole_pipeline(&Program { device, ..program.clone() }, "gpu+small").map(drop)
    });
}

#[test]
fn loads_in_loops() {
    try_programs(
        45,
        programs::loads_in_loops,
        "generic",
        &["minimal", "gpu+zero", "gpu+zero+layout+cramped"],
    );
}

#[test]
fn operations_on_uniform_values() {
    try_programs(
        60,
        programs::uniform_operations,
        "generic",
        &["minimal", "gpu+small+zero", "gpu+small+zero+shuffles"],
    );
}

#[test]
fn halves_and_relaxed_precision() {
    try_programs(60, programs::halves, "generic", &["gpu+small+zero", "gpu+small+zero+registers"]);
}

#[test]
fn textures_of_every_shape() {
    let targets = [
        "gpu+small+zero+robust+all_textures",
        "gpu+small+zero+robust+layout",
        "gpu+small+zero+robust+faces+null",
    ];
    try_programs(90, programs::textures, "generic+robust", &targets);
}

#[test]
fn cooperative_matrices() {
    try_programs(
        60,
        programs::matrices,
        "generic",
        &["gpu+small+zero+odd_units", "gpu+small+zero+no_units", "gpu+small+zero+odd_units+registers"],
    );
}
