//! Random programs through what `nacre opt` does: calls that stay, small output, and strict floats.

use std::rc::Rc;

use nacre::ir::{Module, PassContext};
use nacre::{OptimizeOptions, Pipeline, backend};

use crate::generator::assembly;
use crate::harness::{check, config, seed};
use crate::run::Corners;
use crate::subjects::target;

fn written(module: &Module, prefers_size: bool) -> Result<Vec<u32>, String> {
    let mut options = backend::Options::default();
    options.prefers_size = prefers_size;
    backend::write(module, &options).map_err(|error| format!("not written: {error}"))
}

fn read(words: &[u32]) -> Result<Module, String> {
    nacre::frontend::lower(words, &Default::default()).map_err(|error| format!("not read: {error}"))
}

#[test]
fn the_optimizer_with_calls() {
    check(100, Corners::Spirv, |program, choices| {
        let mut context = PassContext::new(target("generic+spirv"));
        (context.has_calls, context.legalizes) = (true, true);
        (context.prefers_size, context.strict_floats) = (choices.chance(80), choices.chance(20));
        let prefers_size = context.prefers_size;
        let optimize = move |module: &mut Module| {
            let mut pipeline = Pipeline::for_target(context.target.clone());
            pipeline.set_validation(true).context_mut().clone_from(&context);
            pipeline.run(module).map(drop).map_err(|error| format!("refused: {error}"))
        };
        let program = program.after("the optimizer with calls", Rc::new(optimize))?;
        if program.module.globals().types().is_physical() {
            return Ok(());
        }
        let trip = move |module: &mut Module| read(&written(module, prefers_size)?).map(|it| *module = it);
        program.after("the trip through small SPIR-V", Rc::new(trip)).map(drop)
    });
}

#[test]
fn random_spirv_for_size() {
    let options =
        OptimizeOptions::from_flags(["-Os", "--preserve-interface", "--validate-after-all"]).unwrap();
    for case in 0..config(100).cases {
        let text = assembly((seed() as u32).wrapping_mul(1 << 20).wrapping_add(case)).text;
        let (words, options) = (nacre::spirv::decode(text.as_bytes()).unwrap(), options.clone());
        let optimize = move |module: &mut Module| {
            let words = nacre::optimize(&words, &options).map_err(|error| format!("refused: {error}"))?;
            read(&words).map(|it| *module = it)
        };
        if let Err(failure) = crate::from_spirv::program(&text).after("-Os", Rc::new(optimize)) {
            panic!("{text}\n// -Os fails, in case {case}\n// {}", failure.message);
        }
    }
}
