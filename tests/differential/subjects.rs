//! What is put to the test: passes, pipelines, stored forms, and the targets that they work for.

use std::rc::Rc;

use nacre::ir::{AddressFormat, AddressSpace, Module, Pass, PassContext, Target, TextureForms, cache};
use nacre::lower::Lowering;
use nacre::{Pipeline, backend};

use crate::harness::{Program, Verdict};

/// A preset, and after each `+` an option that no preset has.
pub(crate) fn target(name: &str) -> Target {
    let mut words = name.split('+');
    let mut target = words.next().and_then(Target::from_name).expect("a preset");
    for option in words {
        match option {
            "spirv" => target = target.for_spirv(),
            "ffma" => target.fuse_ffma = true,
            "wide_booleans" => target.wide_booleans = true,
            "pairs" => target.set_lanes(|_, bits| if bits <= 32 { 2 } else { 1 }),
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
        let result = find(name).run(module, &mut PassContext::new(target(target_name)));
        match (result.map_err(|error| format!("refused: {error}"))?, module.to_string() != before) {
            (false, true) => Err("unreported: it says that it changed nothing".into()),
            (true, false) => Err("overreported: it says that it changed something".into()),
            _ => Ok(()),
        }
    };
    let mut device = program.device;
    device.non_uniform_descriptors &= name != Lowering::NonUniform.name();
    program.after_for(device, &format!("{name} for {target_name}"), Rc::new(transform))
}

/// Runs just the passes that one requires.
pub(crate) fn prepared_for(program: &Program, name: &'static str, target: &'static str) -> Verdict<Program> {
    let prepare = |program, &required: &&'static str| {
        pass(&prepared_for(&program, required, target)?, required, target)
    };
    // It refuses a handle that is a parameter, and a phi of pointers, which a pipeline has removed by then.
    let usual: &[_] = if name == Lowering::NonUniform.name() { &["inline", "lower-addresses"] } else { &[] };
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
