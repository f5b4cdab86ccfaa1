//! The passes that graphics and ray-tracing stages need, each against what the interpreter gives without it.

mod corpus;
#[allow(dead_code, unused_imports, reason = "the differential tests use the rest")]
#[path = "../differential/generator/mod.rs"]
mod generator;
mod interface;
mod queries;
mod random;
mod rays;
#[allow(dead_code, reason = "the differential tests use the rest")]
#[path = "../differential/recipe.rs"]
mod recipe;
#[allow(dead_code, reason = "the differential tests use the rest")]
#[path = "../differential/run.rs"]
mod run;
#[allow(dead_code, reason = "the differential tests use the rest")]
#[path = "../differential/setup.rs"]
mod setup;
mod vulkan;

use nacre::interp::{Interpreter, Outputs, Port};
use nacre::ir::{PassContext, Shader, StageOptions, Target};
use nacre::{Error, Pipeline};

fn shader(text: &str) -> Shader {
    nacre::load(format!("nacre 1\n{text}"))
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .into_shader(0)
        .unwrap()
}

/// The whole pipeline for a target that asks for nothing but what `choose` sets.
fn try_lower(shader: &Shader, choose: impl FnOnce(&mut StageOptions)) -> Result<Shader, Error> {
    let (mut shader, mut target) = (shader.clone(), Target::generic());
    choose(&mut target.stages);
    Pipeline::for_target(target.clone()).set_validation(true).run(&mut shader)?;
    // A driver that links lowered stages runs its pipeline again.
    let (mut again, mut context) = (shader.clone(), PassContext::new(target));
    for mut pass in nacre::lower::rounds(&context.target).concat() {
        use nacre::ir::Pass;
        assert_eq!(pass.run(&mut again, &mut context), Ok(false), "{} again on\n{}", pass.name(), *shader);
    }
    Ok(shader)
}

fn lower(shader: &Shader, choose: impl FnOnce(&mut StageOptions)) -> Shader {
    try_lower(shader, choose).unwrap_or_else(|error| panic!("{error}"))
}

/// The whole pipeline for the preset `gpu`, with what `choose` adds.
fn lower_for_gpu(shader: &Shader, choose: impl FnOnce(&mut StageOptions)) -> Shader {
    let (mut shader, mut target) = (shader.clone(), Target::gpu());
    choose(&mut target.stages);
    Pipeline::for_target(target)
        .set_validation(true)
        .run(&mut shader)
        .unwrap_or_else(|error| panic!("{error}"));
    shader
}

fn run<'a>(shader: &'a Shader, set_up: impl FnOnce(&mut Interpreter<'_>)) -> Interpreter<'a> {
    let mut interpreter = Interpreter::new(shader, 0).unwrap();
    set_up(&mut interpreter);
    interpreter.dispatch([1, 1, 1]).unwrap_or_else(|error| panic!("{error}\n{}", **shader));
    interpreter
}

fn outputs(shader: &Shader, set_up: impl FnOnce(&mut Interpreter<'_>)) -> Outputs {
    run(shader, set_up).stage_outputs()[0].clone()
}

/// The words at a port of the first invocation.
fn words(outputs: &Outputs, port: Port) -> Vec<u32> {
    outputs.invocations[0]
        .ports
        .get(port)
        .unwrap_or_default()
        .iter()
        .map(|word| word.expect("it is defined"))
        .collect()
}

fn count(shader: &Shader, text: &str) -> usize {
    shader.to_string().matches(text).count()
}

#[track_caller]
fn expect(shader: &Shader, lines: &[&str]) {
    let text = shader.to_string();
    lines.iter().for_each(|line| assert!(text.contains(line), "no `{line}` in\n{text}"));
}
