//! Random programs, interpreted before and after everything that transforms IR.
//!
//! `NACRE_CASES` sets how many programs each test tries, and `NACRE_SEED` which.

mod damage;
mod divergence;
mod driver;
mod from_spirv;
mod generator;
mod harness;
mod output;
mod programs;
mod recipe;
mod reduce;
mod run;
mod setup;
mod snapshots;
mod subjects;

use std::path::Path;
use std::rc::Rc;

use nacre::ir::analysis::CloseLoops;
use nacre::ir::{AluOp, Build, Edit, Module, Operation, Pass, PassContext, Stage, rewrite};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::harness::{Program, Verdict, check};
use crate::recipe::Choices;
use crate::run::{Corners, Device, Outcome};
use crate::setup::{Data, Setup};
use crate::subjects::{names, pass, pipeline, prepared_for};

const OPTIMIZED_TARGETS: [&str; 4] = ["generic", "scalar", "generic+ffma+pairs", "scalar+ffma"];
const LOWERED_TARGETS: [&str; 9] = [
    "gpu+small+zero",
    "gpu+small+zero+layout+all_textures+registers",
    "gpu+small+zero+no_units+shuffles+faces+padded+wide_booleans",
    "gpu+small+zero+robust2+null+tested",
    "minimal",
    "minimal+plain_textures",
    "minimal+wide_booleans+no_selects",
    "minimal+global+pairs",
    "minimal+bounded_global+words",
];

fn maybe_optimized(program: &Program, choices: &mut Choices, target: &'static str) -> Verdict<Program> {
    if choices.chance(50) { pass(program, "optimize", target) } else { Ok(program.clone()) }
}

/// The other tests pass over programs that do not run, so this one sees to it that they do, and
/// strictly unless they use an undefined value.
#[test]
fn generated_programs_are_valid_and_run() {
    let result = TestRunner::new(harness::config(100)).run(&recipe::recipes(), |recipe| {
        let module = generator::generate(&recipe);
        if let Some(folder) = std::env::var_os("NACRE_SAVE") {
            std::fs::write(Path::new(&folder).join(format!("{}.nacre", recipe.seed)), module.to_string())
                .unwrap();
        }
        let device = Device::new(Corners::Ir, true);
        let outcome = Outcome::of(&module, &Setup::new(&module, Data::Generated), device);
        let error = outcome.err().filter(|error| !error.contains("undefined value"));
        proptest::prop_assert!(error.is_none(), "{}\n{module}", error.unwrap());
        Ok(())
    });
    result.unwrap();
}

#[test]
#[should_panic(expected = "wrong result")]
fn a_wrong_pass_is_caught() {
    let forget_sign = Rc::new(|module: &mut Module| {
        rewrite(
            module,
            |_, instruction| instruction.operation == Operation::Alu(AluOp::Ilt),
            |builder, instruction| Edit::Replace(builder.alu(AluOp::Ult, instruction.operands)),
        );
        Ok(())
    });
    check(200, Corners::Ir, |program, _| program.after("a planted fault", forget_sign.clone()).map(drop));
}

#[test]
fn each_optimization_alone() {
    check(10, Corners::Ir, |program, choices| {
        let target = choices.pick(&OPTIMIZED_TARGETS);
        names(nacre::opt::passes()).into_iter().try_for_each(|name| pass(program, name, target).map(drop))
    });
}

/// Each pass meets code that others have worked on, in orders that no pipeline has.
#[test]
fn optimizations_in_any_order() {
    check(20, Corners::Ir, |program, choices| {
        let (names, target) = (names(nacre::opt::passes()), choices.pick(&OPTIMIZED_TARGETS));
        let first: Vec<_> = ["inline", "promote"].into_iter().filter(|_| choices.chance(60)).collect();
        let mut order = first.into_iter().chain((0..10).map(|_| choices.pick(&names)));
        order.try_fold(program.clone(), |program, name| pass(&program, name, target)).map(drop)
    });
}

#[test]
fn the_optimizer() {
    check(500, Corners::Ir, |program, choices| {
        let once = pass(program, "optimize", "generic")?;
        let input = if choices.chance(25) { &once } else { program };
        pass(input, "optimize", choices.pick(&OPTIMIZED_TARGETS[1..])).map(drop)
    });
}

/// A guarded division stays guarded, and a shift's count masked.
#[test]
fn the_optimizer_with_few_registers() {
    check(500, Corners::Ir, |program, choices| {
        pass(program, "optimize", choices.pick(&["generic+cramped", "scalar+cramped"])).map(drop)
    });
}

#[test]
fn the_optimizer_for_spirv() {
    check(40, Corners::Spirv, |program, choices| {
        pass(program, "optimize", choices.pick(&["generic+spirv", "scalar+spirv"])).map(drop)
    });
}

#[test]
fn each_lowering_alone() {
    check(6, Corners::Ir, |program, choices| {
        let (program, target) =
            (maybe_optimized(program, choices, "generic")?, choices.pick(&LOWERED_TARGETS));
        let mut passes = names(nacre::lower::passes()).into_iter();
        passes.try_for_each(|name| pass(&prepared_for(&program, name, target)?, name, target).map(drop))
    });
}

#[test]
fn the_lowering_pipelines() {
    check(24, Corners::Ir, |program, choices| {
        let lowered = pipeline(program, choices.pick(&LOWERED_TARGETS))?;
        subjects::cache_form(&subjects::text_form(&lowered)?)?;
        divergence::is_sound(&lowered)?;
        pass(&lowered, "optimize", "generic").map(drop)
    });
}

/// A pass that never changed a program would pass the other tests, and so would a stage that never ran.
#[test]
fn every_lowering_and_every_stage_is_run() {
    let (mut passes, mut stages) = (names(nacre::lower::passes()), Stage::ALL.to_vec());
    // `tests/graphics` runs the rest, which need more than a random program has.
    passes.truncate(passes.iter().position(|&name| name == "leave-ssa").unwrap() + 1);
    let mut runner = TestRunner::deterministic();
    for seed in 0..300 {
        let module = match seed % 4 {
            0 => from_spirv::program(&generator::assembly(seed).text).module,
            1 => driver::any_program(seed),
            _ => generator::generate(&recipe::recipes().new_tree(&mut runner).unwrap().current()),
        };
        let Ok(program) = Program::new(module, Data::Generated, Corners::Ir) else { continue };
        let targets = ["minimal+plain_textures+wide_booleans", "gpu+small+zero+robust2+tested"];
        let (target, stage) =
            (targets[usize::from(seed % 4 == 1 || seed % 8 == 2)], program.module.entry_points()[0].stage);
        let passed = |verdict: Verdict<Program>| {
            verdict.unwrap_or_else(|failure| harness::report(*failure, "coverage"))
        };
        if stages.contains(&stage) {
            passed(subjects::whole_pipeline(&program, target));
            stages.retain(|&other| other != stage);
        }
        passes.retain(|name| {
            let before = passed(prepared_for(&program, name, target));
            passed(pass(&before, name, target)).module.to_string() == before.module.to_string()
        });
        if passes.is_empty() && stages.is_empty() {
            return;
        }
    }
    panic!("nothing was run that {passes:?} changed, or of the stages {stages:?}");
}

/// The steps that rewrite control flow wait for certain shapes, which must not become rare.
#[test]
fn the_steps_for_control_flow_find_work() {
    const PROGRAMS: usize = 60;
    let changes = |name: &str, module: &mut Module| {
        subjects::find(name).run(module, &mut PassContext::default()).unwrap()
    };
    let mut runner = TestRunner::deterministic();
    let mut programs: Vec<Module> = (0..PROGRAMS)
        .map(|_| generator::generate(&recipe::recipes().new_tree(&mut runner).unwrap().current()))
        .collect();
    for module in &mut programs {
        changes("inline", module);
        changes("fold", module);
    }
    for name in ["thread-jumps", "flatten", "unroll", "sink"] {
        let count = programs.iter().filter(|&module| changes(name, &mut module.clone())).count();
        println!("{name} changes {count} of {PROGRAMS} programs");
        assert!(count >= PROGRAMS / 10, "{name} changes only {count} of {PROGRAMS} programs");
    }
}

#[test]
fn the_stored_forms() {
    check(25, Corners::Ir, |program, choices| {
        let program = maybe_optimized(program, choices, "generic")?;
        subjects::text_form(&program).and(subjects::cache_form(&program)).map(drop)
    });
}

#[test]
fn the_trip_through_spirv() {
    check(50, Corners::Spirv, |program, choices| {
        if program.module.globals().types().is_physical() {
            return Ok(());
        }
        let target = choices.pick(&["generic+spirv", "scalar+spirv"]);
        subjects::spirv(&maybe_optimized(program, choices, target)?).map(drop)
    });
}

#[test]
fn the_divergence_analysis() {
    check(40, Corners::Ir, |program, choices| {
        let program = maybe_optimized(program, choices, "generic")?;
        divergence::is_sound(&program)?;
        divergence::is_sound(&pass(&program, CloseLoops.name(), "generic")?)
    });
}

#[test]
fn damaged_modules() {
    check(10, Corners::Ir, damage::is_refused_or_harmless);
}
