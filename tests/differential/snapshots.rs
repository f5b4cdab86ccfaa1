//! The snapshot inputs, interpreted before and after the pipelines on made-up data.
//!
//! Every float operation is made exact first, so results must agree to the bit.

use std::path::{Path, PathBuf};

use nacre::ir::{Class, Flags, Module, Operation, Value};

use crate::harness::{Program, Verdict};
use crate::run::Corners;
use crate::setup::Data;
use crate::subjects::whole_pipeline;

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
fn check(mut module: Module) -> Verdict<usize> {
    make_exact(&mut module);
    let defined = |data| Program::new(module.clone(), data, Corners::Ir).ok();
    let programs: Vec<_> = [Data::Small, Data::Floats, Data::Mixed].into_iter().filter_map(defined).collect();
    // Lowering computes a power with other rounding, and takes the reciprocal of a projector, which
    // overflows for small integers read as floats.
    let text = module.to_string();
    for program in &programs {
        let is_inexact =
            text.contains("fpow") || text.contains("projector") && program.setup.data != Data::Floats;
        let mut names =
            ["generic", "scalar", "minimal", "gpu+zero"].into_iter().take(if is_inexact { 2 } else { 4 });
        names.try_for_each(|name| whole_pipeline(program, name).map(drop))?;
    }
    Ok(programs.len())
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
                Ok(0) => println!("{}, entry point {index}, does not run", path.display()),
                Ok(_) => runnable += 1,
                Err(failure) => faults.push(format!(
                    "{}, entry point {index}, {}: {}",
                    path.display(),
                    failure.subject,
                    failure.message
                )),
            }
        }
    }
    println!("{runnable} of {all} entry points ran and kept their results");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(runnable * 3 > all, "only {runnable} of {all} entry points run");
}
