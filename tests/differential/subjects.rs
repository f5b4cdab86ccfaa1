//! What is put to the test: passes, pipelines, stored forms, and the targets that they work for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use nacre::ir::spirv::CooperativeMatrixUse;
use nacre::ir::{
    AddressFormat, AddressSpace, Intrinsic, MatrixUnit, Module, Pass, PassContext, Robustness, Scalar,
    Target, TextureChanges, TextureForms, cache,
};
use nacre::lower::{LowerDescriptors, Lowering};
use nacre::{Pipeline, backend};

use crate::generator::SUBGROUP_SIZE;
use crate::harness::{Program, Verdict};
use crate::run::Machine;

const BUFFERS: [AddressSpace; 2] = [AddressSpace::Uniform, AddressSpace::Storage];

/// A preset, and after each `+` an option that no preset has.
pub(crate) fn machine(name: &'static str) -> &'static Machine {
    thread_local!(static MADE: RefCell<HashMap<&'static str, &'static Machine>> = RefCell::default());
    let make = || Machine {
        name,
        target: make_target(name),
        layout: name.contains("+layout").then_some(crate::driver::layout),
    };
    MADE.with_borrow_mut(|made| *made.entry(name).or_insert_with(|| Box::leak(Box::new(make()))))
}

pub(crate) fn target(name: &'static str) -> Target {
    machine(name).target.clone()
}

/// A unit for the matrices of the random programs, in which each lane is where it is in no unit.
fn matrix_unit() -> MatrixUnit {
    MatrixUnit::new([2; 3], [Scalar::U32; 4], SUBGROUP_SIZE, [1; 3], |_, invocation, _| {
        (invocation / 2, invocation % 2)
    })
}

/// Units that disagree on where elements go, and of which one holds each left element twice.
fn odd_units() -> Vec<MatrixUnit> {
    use Scalar::*;
    let doubled = |usage: CooperativeMatrixUse, invocation: u32, lane: u32| match usage.0 {
        0 => (invocation % 2 + lane / 4 * 2, lane % 4),
        _ => ((lane + invocation) % 4, invocation),
    };
    vec![
        MatrixUnit::new([4; 3], [F16, F16, F32, F32], SUBGROUP_SIZE, [8, 4, 4], doubled),
        MatrixUnit::new([4; 3], [F16; 4], SUBGROUP_SIZE, [4; 3], |_, invocation, lane| (invocation, lane)),
        MatrixUnit::new([4; 3], [U8, U8, U32, U32], SUBGROUP_SIZE, [4; 3], |_, invocation, lane| {
            (3 - lane, invocation ^ 1)
        }),
    ]
}

fn make_target(name: &str) -> Target {
    let mut words = name.split('+');
    let mut target = words.next().and_then(Target::from_name).expect("a preset");
    for option in words {
        match option {
            "spirv" => target = target.for_spirv(),
            "ffma" => target.fuse_ffma = true,
            "wide_booleans" => target.wide_booleans = true,
            "pairs" => target.set_lanes(|_, bits| if bits <= 32 { 2 } else { 1 }),
            // The random programs have small subgroups, and divide by zero.
            "small" => {
                (target.subgroup_size, target.matrix_units) = (Some(SUBGROUP_SIZE), vec![matrix_unit()])
            }
            "zero" => target.defined_division = true,
            "odd_units" => target.matrix_units = odd_units(),
            "no_units" => target.matrix_units.clear(),
            "registers" => target.leave_ssa = true,
            "shuffles" => {
                target.set_subgroup_operations(|it| matches!(it, Intrinsic::BALLOT | Intrinsic::SHUFFLE))
            }
            "all_textures" => {
                target.texture_changes =
                    TextureChanges::NAMES.iter().fold(TextureChanges::NONE, |all, it| all | it.0)
            }
            "faces" => target.texture_changes = TextureChanges::CUBE_COORDINATES,
            "padded" => target.set_variable_layouts(|_, bits, lanes| (u32::from(bits / 8 * lanes), 16)),
            "tested" => (target.bounded_accesses, target.based_accesses) = (false, false),
            "whole" => target.checks_each_word = false,
            "granules" => BUFFERS.into_iter().for_each(|space| target.set_bounds_granularity(space, 16)),
            "null" => target.null_descriptors = true,
            "layout" => {}
            "robust" | "robust2" => {
                let robustness = Robustness::from_name(option).expect("a level");
                BUFFERS.into_iter().for_each(|space| target.set_robustness(space, robustness));
                target.set_robustness(AddressSpace::Image, Robustness::Robust);
            }
            "cramped" => target.register_budget = 2,
            "no_selects" => target.select_elements = 0,
            "plain_textures" => target.texture_forms = TextureForms::NONE,
            "words" => target.set_accesses(|access| {
                access.bits <= 32 && access.lanes == 1 && access.alignment >= access.bytes()
            }),
            format => {
                let format = AddressFormat::from_name(format).expect("an option");
                target.set_address_format(AddressSpace::Storage, format);
            }
        }
    }
    target
}

pub(crate) fn names(passes: Vec<Box<dyn Pass>>) -> Vec<&'static str> {
    passes.iter().map(|pass| pass.name()).filter(|&name| name != "optimize").collect()
}

pub(crate) fn find(name: &str) -> Box<dyn Pass> {
    nacre::passes().into_iter().find(|pass| pass.name() == name).expect("a known pass")
}

pub(crate) fn pass(program: &Program, name: &'static str, target_name: &'static str) -> Verdict<Program> {
    let transform = move |module: &mut Module| {
        let before = module.to_string();
        let has_layout = name == Lowering::Descriptors.name() && target_name.contains("+layout");
        let mut pass =
            if has_layout { Box::new(LowerDescriptors::new(crate::driver::layout)) } else { find(name) };
        let result = pass.run(module, &mut PassContext::new(target(target_name)));
        match (result.map_err(|error| format!("refused: {error}"))?, module.to_string() != before) {
            (false, true) => Err("unreported: it says that it changed nothing".into()),
            (true, false) => Err("overreported: it says that it changed something".into()),
            _ => Ok(()),
        }
    };
    let mut device = program.device;
    device.non_uniform_descriptors &= name != Lowering::NonUniform.name();
    // Until code tests the bounds of images, the machine has to.
    let is_early = target_name.contains("robust+all_textures") && name != Lowering::Textures.name();
    if device.machine.is_none_or(|it| it.name.starts_with("generic")) && !is_early {
        device.machine = Some(machine(target_name));
    }
    program.after_for(device, &format!("{name} for {target_name}"), Rc::new(transform))
}

/// Runs just the passes that one requires.
pub(crate) fn prepared_for(program: &Program, name: &'static str, target: &'static str) -> Verdict<Program> {
    let prepare = |program, &required: &&'static str| {
        pass(&prepared_for(&program, required, target)?, required, target)
    };
    // Some refuse a handle that is a parameter, and a phi of pointers, which a pipeline has removed by then.
    let usual: &[_] = match name {
        "lower-non-uniform" | "lower-descriptors" => &["inline", "lower-addresses"],
        "lower-matrices" => &["inline"],
        "hoist-loads" => &["lower-addresses", "inline"],
        "fold-ids" => &["lower-system-values"],
        "pair-halves" => &["optimize", "lower-precision", "optimize"],
        _ => &[],
    };
    find(name).requires().iter().chain(usual).try_fold(program.clone(), prepare)
}

/// Runs a target's pipeline a pass at a time, so that a failure names the pass.
pub(crate) fn pipeline(program: &Program, target_name: &'static str) -> Verdict<Program> {
    let pipeline = Pipeline::for_target(target(target_name));
    pipeline.passes().try_fold(program.clone(), |program, next| pass(&program, next.name(), target_name))
}

pub(crate) fn whole_pipeline(program: &Program, target_name: &'static str) -> Verdict<Program> {
    let transform = move |module: &mut Module| {
        let mut pipeline = Pipeline::for_target(target(target_name));
        pipeline.set_validation(true).run(module).map(drop).map_err(|error| format!("refused: {error}"))
    };
    let mut device = program.device;
    device.machine = Some(machine(target_name));
    device.non_uniform_descriptors &= target(target_name).non_uniform_descriptors;
    program.after_for(device, &format!("the pipeline for {target_name}"), Rc::new(transform))
}

fn stored(program: &Program, name: &str, reload: fn(&Module) -> Result<Module, String>) -> Verdict<Program> {
    let transform = move |module: &mut Module| {
        let text = module.to_string();
        *module = reload(module).map_err(|error| format!("does not read back: {error}"))?;
        if module.to_string() == text { Ok(()) } else { Err("prints differently".into()) }
    };
    program.after(name, Rc::new(transform))
}

pub(crate) fn text_form(program: &Program) -> Verdict<Program> {
    stored(program, "the text form", |module| {
        module.to_string().parse::<Module>().map_err(|error| error.to_string())
    })
}

pub(crate) fn cache_form(program: &Program) -> Verdict<Program> {
    stored(program, "the cache form", |module| {
        cache::read(&cache::write(module)).map_err(|error| error.to_string())
    })
}

pub(crate) fn spirv(program: &Program) -> Verdict<Program> {
    let transform = |module: &mut Module| {
        let words = backend::write(module, &backend::Options::default())
            .map_err(|error| format!("not written: {error}"))?;
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        *module = nacre::load(bytes).map_err(|error| format!("not read: {error}"))?;
        Ok(())
    };
    program.after("the trip through SPIR-V", Rc::new(transform))
}
