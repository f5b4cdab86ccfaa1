//! Random programs, interpreted before and after everything that transforms IR.
//!
//! `NACRE_CASES` sets how many programs each test tries, and `NACRE_SEED` which.

mod generator;
mod harness;
mod recipe;
mod reduce;
mod run;

use std::rc::Rc;

use nacre::ir::{Module, PassContext, Target};

use crate::harness::{Program, Transform, Verdict, check};
use crate::recipe::Choices;
use crate::run::{Corners, Outcome};

fn all_passes() -> impl Iterator<Item = Box<dyn nacre::ir::Pass>> {
    nacre::opt::passes().into_iter().chain(nacre::lower::passes())
}

fn pass(name: &'static str, target: &Target) -> Transform {
    let target = target.clone();
    Rc::new(move |module| {
        let mut pass = all_passes().find(|pass| pass.name() == name).expect("a known pass");
        let result = pass.run(module, &mut PassContext::new(target.clone()));
        result.map(drop).map_err(|error| format!("refused: {error}"))
    })
}

/// Targets by name: the presets, and variations that turn on what none of them does.
fn target(name: &str) -> Target {
    let mut target = Target::from_name(name.split('+').next().unwrap()).unwrap();
    for option in name.split('+').skip(1) {
        match option {
            "spirv" => target = target.for_spirv(),
            "ffma" => target.fuse_ffma = true,
            "wide_booleans" => target.wide_booleans = true,
            _ => panic!("no option {option}"),
        }
    }
    target
}

fn after_pass(program: &Program, name: &'static str, target_name: &str) -> Verdict<Program> {
    program.after(&format!("{name} for {target_name}"), pass(name, &target(target_name)))
}

fn single_optimizations() -> Vec<&'static str> {
    nacre::opt::passes().iter().map(|pass| pass.name()).filter(|&name| name != "optimize").collect()
}

#[test]
fn generated_programs_are_valid_and_fail_only_on_undefined_values() {
    proptest::proptest!(proptest::test_runner::Config { failure_persistence: None, rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() }, |(recipe in recipe::recipes())| {
        let module = generator::generate(&recipe);
        if let Err(error) = Outcome::of(&module, Corners::Ir) {
            assert!(error.contains("undefined value"), "{error}\n{module}");
        }
    });
}

#[test]
fn each_optimization_alone() {
    check(20, Corners::Ir, |program, choices| {
        let target = choices.pick(&["generic", "scalar+ffma"]);
        single_optimizations().into_iter().try_for_each(|name| after_pass(program, name, target).map(drop))
    });
}

/// Each pass meets code that others have worked on, in orders that no pipeline has.
#[test]
fn optimizations_in_any_order() {
    check(30, Corners::Ir, |program, choices| {
        let (names, target) = (single_optimizations(), choices.pick(&["generic", "scalar+ffma"]));
        let first = ["inline", "promote"].into_iter().filter(|_| choices.chance(60)).collect::<Vec<_>>();
        let mut order = first.into_iter().chain((0..10).map(|_| choices.pick(&names)));
        order.try_fold(program.clone(), |program, name| after_pass(&program, name, target)).map(drop)
    });
}

#[test]
fn the_optimizer() {
    check(150, Corners::Ir, |program, choices| {
        let once = after_pass(program, "optimize", "generic")?;
        let input = if choices.chance(25) { &once } else { program };
        after_pass(input, "optimize", choices.pick(&["scalar", "scalar+ffma"])).map(drop)
    });
}

/// A guarded division stays guarded, and a shift's count masked.
#[test]
fn the_optimizer_for_spirv() {
    check(50, Corners::Spirv, |program, choices| {
        after_pass(program, "optimize", choices.pick(&["generic+spirv", "scalar+spirv"])).map(drop)
    });
}

fn maybe_optimized(program: &Program, choices: &mut Choices, target: &str) -> Verdict<Program> {
    if choices.chance(50) { after_pass(program, "optimize", target) } else { Ok(program.clone()) }
}

#[test]
fn the_text_form() {
    let reread: Transform = Rc::new(|module| {
        let text = module.to_string();
        *module = text.parse::<Module>().map_err(|error| format!("does not parse: {error}"))?;
        if module.to_string() == text { Ok(()) } else { Err("prints differently".into()) }
    });
    check(30, Corners::Ir, |program, choices| {
        maybe_optimized(program, choices, "generic")?.after("the text form", reread.clone()).map(drop)
    });
}

#[test]
fn each_lowering_alone() {
    check(30, Corners::Ir, |program, choices| {
        let program = maybe_optimized(program, choices, "generic")?;
        nacre::lower::passes()
            .iter()
            .try_for_each(|pass| after_pass(&program, pass.name(), "minimal").map(drop))
    });
}
