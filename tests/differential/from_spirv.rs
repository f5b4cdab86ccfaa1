//! Random SPIR-V, which must run clean in the strict mode as it is read and after each pipeline.

use std::path::Path;
use std::rc::Rc;

use crate::generator::{Assembly, assembly};
use crate::harness::{Program, Verdict, config, seed};
use crate::run::{Corners, Device};
use crate::setup::{Data, Setup};
use crate::subjects::{spirv, whole_pipeline};

/// The shader of a seed as the frontend reads it, with its results in full precision.
pub(crate) fn program(text: &str) -> Program {
    let module = nacre::load(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let device = Device::new(Corners::Ir, false);
    let setup = Rc::new(Setup::new(&module, Data::Generated));
    Program::on(&module, &setup, device).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn stays_clean(program: &Program) -> Verdict {
    let strict = Device { is_strict: true, ..program.device };
    let program = program.after_for(strict, "the frontend", Rc::new(|_| Ok(())))?;
    spirv(&program)?;
    spirv(&whole_pipeline(&program, "generic+spirv")?)?;
    whole_pipeline(&program, "minimal").map(drop)
}

#[test]
fn random_spirv() {
    for case in 0..config(200).cases {
        let Assembly { text, volatile_accesses } =
            assembly((seed() as u32).wrapping_mul(1 << 20).wrapping_add(case));
        if let Some(folder) = std::env::var_os("NACRE_SAVE") {
            std::fs::write(Path::new(&folder).join(format!("{case}.spvasm")), &text).unwrap();
        }
        let program = program(&text);
        assert!(
            program.expected.volatile_accesses >= volatile_accesses,
            "{text}\n{}\n// the frontend fails, in case {case}\n// a volatile access is lost",
            program.module
        );
        if let Err(failure) = stays_clean(&program) {
            panic!(
                "{text}\n{}\n// {} fails, in case {case}\n// {}",
                failure.input, failure.subject, failure.message
            );
        }
    }
}
