//! The fuzzers' property, on seeded mutations of the project's own inputs.
//!
//! `NACRE_MUTANTS=100000` tries that many of each form. Inputs that fail are kept in `target/tmp`.

#[path = "../fuzz/src/lib.rs"]
#[allow(dead_code, unreachable_pub, unused_imports)]
mod fuzz;

use std::collections::BTreeMap;
use std::path::Path;

use fuzz::Form;

fn try_mutants(form: Form) {
    let count: usize = std::env::var("NACRE_MUTANTS").map_or(600, |count| count.parse().expect("a number"));
    let seeds = form.seeds(Path::new(env!("CARGO_MANIFEST_DIR")));
    let (mut accepted, mut failures) = (0, BTreeMap::new());
    for (seed, number) in seeds.iter().cycle().take(count).zip(0..) {
        let mutant = form.mutate(seed, number);
        match std::panic::catch_unwind(|| form.check(&mutant)) {
            Ok(is_accepted) => accepted += usize::from(is_accepted && mutant != *seed),
            Err(panic) => {
                let message =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                let line = message.and_then(|message| message.lines().next()).unwrap_or_default();
                // One input is kept for each kind of message.
                failures.entry(line.replace(|letter: char| letter.is_ascii_digit(), "")).or_insert_with(
                    || {
                        let path =
                            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{number}", form.name()));
                        std::fs::write(&path, &mutant).expect("a place for the input");
                        format!("{}: {line}\n", path.display())
                    },
                );
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.into_values().collect::<String>());
    assert!((count / 50..count * 9 / 10).contains(&accepted), "{accepted} of {count} mutants were accepted");
}

#[test]
fn binary() {
    try_mutants(Form::Binary);
}

#[test]
fn assembly() {
    try_mutants(Form::Assembly);
}

#[test]
fn text() {
    try_mutants(Form::Text);
}

#[test]
fn cache() {
    try_mutants(Form::Cache);
}
