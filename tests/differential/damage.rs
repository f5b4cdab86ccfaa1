//! The validator's promise: nothing panics on a module that it accepts.

use std::panic::{AssertUnwindSafe, catch_unwind};

use nacre::ir::{Module, Source, Swizzle, Value};
use nacre::{Pipeline, backend};

use crate::harness::{Failure, Program, Verdict};
use crate::recipe::Choices;
use crate::run::{Corners, Device, Outcome};
use crate::setup::{Data, Setup};
use crate::subjects::target;

/// Changes one operand, attribute or position at random.
fn damage(module: &mut Module, choices: &mut Choices) {
    let function = choices.pick(&module.call_order());
    let body = module.functions_mut()[function].body.as_mut().expect("a body");
    let values: Vec<Value> =
        body.values().filter(|&value| body.block(value).is_some() || body.use_count(value) > 0).collect();
    let placed: Vec<Value> = values.iter().copied().filter(|&value| body.block(value).is_some()).collect();
    if placed.is_empty() {
        return;
    }
    let (victim, other) = (choices.pick(&placed), choices.pick(&placed));
    let (operands, attributes) = (body.operands(victim).to_vec(), body.attributes(victim).len());
    match choices.below(8) {
        0 => body.remove(victim),
        1 if victim != other => body.move_to(victim, body.block(other).expect("it is placed"), Some(other)),
        2 | 3 if attributes > 0 => {
            body.set_attribute(victim, choices.below(attributes), choices.integer(32) as u32)
        }
        4 => body.set_block_operand(body.block(victim).expect("it is placed"), Some(choices.pick(&values))),
        _ if operands.is_empty() => {}
        way => {
            let index = choices.below(operands.len());
            let Source { mut value, mut swizzle } = operands[index];
            let alike: Vec<Value> =
                values.iter().copied().filter(|&other| body.ty(other) == body.ty(value)).collect();
            match way {
                5 => swizzle = Swizzle::splat(choices.below(5) as u8, swizzle.count()),
                6 => value = choices.pick(&values),
                _ => value = choices.pick(&alike),
            }
            body.set_operand(victim, index, Source { value, swizzle });
        }
    }
}

fn symptom(module: &Module) -> Option<String> {
    let use_it = || {
        module.validate().ok()?;
        // The behaviour may be undefined now, so an error is as good as a result.
        let device = Device::new(Corners::Ir, true);
        drop(Outcome::of(module, &Setup::new(module, Data::Generated), device));
        drop(backend::write(module, &backend::Options::default()));
        ["generic", "minimal"].into_iter().find_map(|name| {
            let mut compiled = module.clone();
            drop(Pipeline::for_target(target(name)).run(&mut compiled));
            Some(format!("invalid output: for {name}, {}", compiled.validate().err()?))
        })
    };
    catch_unwind(AssertUnwindSafe(use_it)).unwrap_or_else(|panic| Some(crate::harness::describe(&*panic)))
}

pub(crate) fn is_refused_or_harmless(program: &Program, choices: &mut Choices) -> Verdict {
    for _ in 0..6 {
        let mut input = program.module.clone();
        damage(&mut input, choices);
        if let Some(message) = symptom(&input) {
            return Err(Box::new(Failure {
                subject: "a damaged module".into(),
                input,
                message,
                symptom: Box::new(symptom),
            }));
        }
    }
    Ok(())
}
