//! Real pipelines: each pair of files in `NACRE_CORPUS` whose names differ only in `.vert` and `.frag`, and
//! the longer pipelines that other stages of the same name make.
//!
//! ```text
//! NACRE_CORPUS=shaders cargo test --test linking -- --ignored --nocapture
//! ```
//!
//! It needs `spirv-val`, and prints what linking saves.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nacre::ir::{AluOp, Operation, Shader, Target};
use nacre::link::{self, Options};

use crate::draw::{Data, compare, draw};
use crate::{compiled, linked, random, through_spirv};

/// The optimizer may regroup float arithmetic.
const TOLERANCE: f32 = 1e-3;

fn validate(words: &[u32]) -> Result<(), String> {
    let mut validator = Command::new("spirv-val")
        .args(["--target-env", "vulkan1.3", "--scalar-block-layout", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("spirv-val is installed");
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    validator.stdin.take().unwrap().write_all(&bytes).unwrap();
    let done = validator.wait_with_output().unwrap();
    if done.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&done.stderr).into()) }
}

fn validate_all(stages: &[Shader]) -> Result<(), String> {
    stages.iter().try_for_each(|stage| {
        validate(&nacre::backend::write(stage, &Default::default()).map_err(|it| it.to_string())?)
    })
}

/// The instructions that do work: all but those that only name a pointer, or name lanes anew.
fn instructions(stages: &[Shader]) -> usize {
    let works = |operation| match operation {
        Operation::Alu(op) => !op.is_vec() && op != AluOp::Imov,
        operation => !operation.floats() && !matches!(operation, Operation::Deref(_)),
    };
    let bodies = stages.iter().flat_map(|stage| stage.functions().bodies());
    bodies.map(|body| body.values().filter(|&value| works(body.operation(value))).count()).sum()
}

type Totals = BTreeMap<&'static str, usize>;

fn check(name: &str, stages: &[Shader], totals: &mut Totals) -> Result<(), String> {
    let mut add = |name, count| *totals.entry(name).or_default() += count;
    let (target, options) = (Target::generic().for_spirv(), Options::default());
    let mut together = stages.to_vec();
    let report = match link::link(&mut together, &target, &options) {
        Err(link::Error::Mismatch(mismatch)) => {
            add("that do not match", 1);
            println!("{name}: {mismatch}");
            return Ok(());
        }
        result => result.map_err(|error| error.to_string())?,
    };
    report.warnings.iter().for_each(|warning| println!("{name}: warning: {warning}"));
    add("linked", 1);
    add("slots before", report.slots_before() as usize);
    add("slots after", report.slots_after() as usize);
    validate_all(&together)?;

    let mut sharing = Options::default();
    sharing.share_uniforms = true;
    let mut shared = stages.to_vec();
    add(
        "slots after, sharing uniforms",
        link::link(&mut shared, &target, &sharing).unwrap().slots_after() as usize,
    );
    validate_all(&shared)?;

    let (minimal, lowered) = (Target::minimal(), Target::gpu());
    let variants = [
        ("as SPIR-V", &target, through_spirv(&together)),
        ("sharing uniforms", &target, shared),
        ("linked and then lowered", &lowered, compiled(&linked(stages, &lowered, &options), &lowered)),
        ("lowered and then linked", &minimal, linked(&compiled(stages, &minimal), &minimal, &sharing)),
    ];
    add("vector instructions apart", instructions(&compiled(stages, &target)));
    add("vector instructions linked", instructions(&together));
    add("lowered instructions apart", instructions(&compiled(stages, &lowered)));
    add("lowered instructions linked", instructions(&variants[2].2));
    let components = |vertex: &Shader| {
        vertex.info().outputs.slots().iter().map(|slot| slot.mask.count_ones() as usize).sum()
    };
    add("components before", components(&stages[0]));
    add("components after", components(&together[0]));
    let mut reasons = Vec::new();
    for data in [Data::Floats, Data::Small, Data::Zeroes] {
        let Ok(expected) = draw(stages, data).map_err(|reason| reasons.push(reason)) else { continue };
        let same =
            |stages: &[Shader]| draw(stages, data).and_then(|actual| compare(&expected, &actual, TOLERANCE));
        let mut is_stable = true;
        for (name, target, variant) in &variants {
            match same(variant) {
                // On these numbers the shaders magnify rounding, whether they are linked or not.
                Err(error) if same(&compiled(stages, target)).is_err() => {
                    reasons.push(format!("unstable: {error}"));
                    is_stable = false;
                }
                result => result.map_err(|error| format!("{name}, on {data:?}: {error}"))?,
            }
        }
        if is_stable {
            add("compared", 1);
            return Ok(());
        }
    }
    println!("{name} is not compared: {}", reasons[0].lines().next().unwrap_or_default());
    add("not compared", 1);
    Ok(())
}

#[test]
#[ignore = "needs a corpus and spirv-val"]
fn pairs_link_to_valid_spirv_that_draws_the_same() {
    let corpus = std::env::var("NACRE_CORPUS").expect("NACRE_CORPUS names a folder of shaders");
    let load = |path: &Path| {
        let mut options = nacre::Options::default();
        options.frontend.keep_inverse_trigonometry = true;
        nacre::Input::recognize(&std::fs::read(path).ok()?).ok()?.module(&options).ok()?.into_shader(0)
    };
    let (mut pairs, mut longer, mut failures) = (Totals::new(), Totals::new(), Vec::new());
    for entry in walkdir::WalkDir::new(corpus).follow_links(true).sort_by_file_name() {
        let fragment = entry.unwrap().into_path();
        let name = fragment.file_name().unwrap().to_string_lossy();
        let stages = |extensions: &[&str]| -> Vec<PathBuf> {
            let paths =
                extensions.iter().map(|extension| fragment.with_file_name(name.replace(".frag", extension)));
            paths.filter(|path| name.contains(".frag") && path.exists()).collect()
        };
        let (pair, all, mesh) = (
            stages(&[".vert", ".frag"]),
            stages(&[".vert", ".tesc", ".tese", ".geom", ".frag"]),
            stages(&[".task", ".mesh", ".frag"]),
        );
        let is_longer = pair.len() == 2 && all.len() > 2 && stages(&[".tesc", ".tese"]).len() != 1;
        for (paths, is_wanted, is_pair) in [
            (&pair, pair.len() == 2, true),
            (&all, is_longer, false),
            (&mesh, !stages(&[".mesh"]).is_empty(), false),
        ] {
            if is_wanted {
                let (name, totals) =
                    (paths[0].to_string_lossy(), if is_pair { &mut pairs } else { &mut longer });
                let stages = paths
                    .iter()
                    .map(|path| load(path))
                    .collect::<Option<Vec<_>>>()
                    .ok_or("is refused".to_owned());
                failures.extend(
                    stages.and_then(|it| check(&name, &it, totals)).err().map(|it| format!("{name}: {it}")),
                );
            }
        }
    }
    for (title, totals) in [("Pairs", &pairs), ("Other pipelines", &longer)] {
        println!("{title}");
        totals.iter().for_each(|(name, count)| println!("{count:8} {name}"));
    }
    assert!(failures.is_empty(), "{} pipelines fail:\n{}", failures.len(), failures.join("\n"));
    assert!(pairs.contains_key("compared"), "the folder has no pair that runs");
}

#[test]
#[ignore = "needs spirv-val"]
fn random_pipelines_link_to_valid_spirv() {
    let mut checked = 0;
    for seed in 0..random::cases(150) {
        let stages = random::pipeline(seed);
        let target = Target::generic().for_spirv();
        validate_all(&compiled(&stages, &target))
            .unwrap_or_else(|error| panic!("seed {seed}, apart: {error}"));
        validate_all(&linked(&stages, &target, &Options::default()))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        checked += 1;
    }
    assert!(checked > 0);
}
