//! Real shaders: each graphics or ray-tracing shader in `NACRE_CORPUS`, with every option that needs no pipeline.
//!
//! ```text
//! NACRE_CORPUS=shaders cargo test --test graphics -- --ignored --nocapture
//! ```

use std::collections::BTreeMap;

use nacre::Pipeline;
use nacre::ir::{Shader, Stage, Target, Terminator};
use nacre::lower::split_at_calls;

use crate::count;

type Totals = BTreeMap<&'static str, usize>;

fn compiled(shader: &Shader, target: Target) -> Result<Shader, String> {
    let mut shader = shader.clone();
    Pipeline::for_target(target).run(&mut shader).map_err(|error| error.to_string())?;
    shader.validate().map_err(|error| error.to_string())?;
    Ok(shader)
}

fn check(source: &Shader, totals: &mut Totals) -> Result<(), String> {
    let mut add = |name, count| *totals.entry(name).or_default() += count;
    let (stage, mut target) = (source.entry_point().stage, Target::generic());
    target.explicit_interface = true;
    // What cannot be lowered at all is no matter of these passes.
    let Ok(plain) = compiled(source, target.clone()) else { return Ok(()) };
    target.stages = Target::gpu().stages;
    target.stages.printf_buffer = Some((99, 0));
    let lowered = compiled(source, target.clone())?;
    add("shaders", 1);
    let reads = |shader: &Shader| count(shader, "load_output") + count(shader, "load_built_in_output") > 0;
    if !matches!(stage, Stage::TessellationControl | Stage::Mesh) {
        add("that read their own outputs", usize::from(reads(&plain)));
        if reads(&lowered) || count(&lowered, "SubpassData") + count(&lowered, "debug_printf") > 0 {
            return Err("something is left that should have been lowered".into());
        }
    }
    let written = |shader: &Shader| {
        shader.info().outputs.slots().iter().map(|it| (it.location, it.mask)).collect::<Vec<_>>()
    };
    let ends = plain.body().blocks().any(|block| plain.body().terminator(block) == Terminator::Return);
    if ends
        && written(&plain)
            .iter()
            .any(|slot| !written(&lowered).iter().any(|it| it.0 == slot.0 && it.1 & slot.1 == slot.1))
    {
        return Err("an output is no longer written".into());
    }
    if count(source, "trace_ray") + count(source, "execute_callable") > 0 {
        let split = match split_at_calls(&compiled(source, Target::scalar())?) {
            Err(error) if error.to_string().contains("hit object") => return Ok(()),
            split => split.map_err(|error| error.to_string())?,
        };
        split.parts.iter().try_for_each(|part| compiled(part, target.clone()).map(drop))?;
        add("that are split", 1);
        add("parts", split.parts.len());
        add("bytes of frames", split.stack_size as usize);
    }
    Ok(())
}

#[test]
#[ignore = "needs a corpus"]
fn real_shaders_are_lowered_and_split() {
    let corpus = std::env::var("NACRE_CORPUS").expect("NACRE_CORPUS names a folder of shaders");
    let (mut totals, mut failures) = (Totals::new(), Vec::new());
    for entry in walkdir::WalkDir::new(corpus).follow_links(true).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let source = std::fs::read(&path).ok().and_then(|bytes| nacre::load(bytes).ok()?.into_shader(0));
        if let Some(source) =
            source.filter(|it| !matches!(it.entry_point().stage, Stage::Compute | Stage::Kernel))
        {
            failures.extend(
                check(&source, &mut totals).err().map(|error| format!("{}: {error}", path.display())),
            );
        }
    }
    totals.iter().for_each(|(name, count)| println!("{count:8} {name}"));
    assert!(
        failures.is_empty() && !totals.is_empty(),
        "{} shaders fail:\n{}",
        failures.len(),
        failures.join("\n")
    );
}
