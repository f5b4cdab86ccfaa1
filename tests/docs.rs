//! Runs the examples of the README and the pages under `docs/`.
//!
//! `rust` blocks are doctests, `nacre` blocks are parsed, and `console` blocks are run. In their
//! output, a line `...` stands for any lines and `[..]` for any part of a line.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each page's path from the root, and its text.
fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> =
        docs.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md")).collect();
    names.push("README.md".into());
    names.sort();
    names
        .into_iter()
        .map(|name| (fs::read_to_string(root().join(&name)).unwrap(), name))
        .map(|(text, name)| (name, text))
        .collect()
}

/// The fenced blocks in `language`, each with the number of its first line.
fn blocks<'a>(text: &'a str, language: &str) -> Vec<(usize, Vec<&'a str>)> {
    let mut lines = (1..).zip(text.lines());
    let mut found = Vec::new();
    while let Some((number, line)) = lines.next() {
        if let Some(tag) = line.trim().strip_prefix("```") {
            let block =
                lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```").collect();
            found.extend((tag == language).then_some((number + 1, block)));
        }
    }
    found
}

#[test]
fn every_page_is_a_doctest() {
    let listed = fs::read_to_string(root().join("src/manual.rs")).unwrap();
    for (name, _) in pages() {
        assert!(listed.contains(&format!("\"../{name}\"")), "add {name} to src/manual.rs");
    }
}

#[test]
fn ir_examples_are_valid() {
    let mut count = 0;
    for (name, text) in pages() {
        for (line, block) in blocks(&text, "nacre") {
            let checked = nacre::ir::text::parse(&block.join("\n"))
                .map_err(nacre::Error::from)
                .and_then(|module| Ok(module.validate()?));
            checked.unwrap_or_else(|error| panic!("{name}:{line}: {error}"));
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn links_lead_to_files() {
    let mut broken = Vec::new();
    for (name, text) in pages() {
        let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
        let targets =
            prose.flat_map(|part| part.split("](").skip(1)).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            let path: PathBuf = root().join(&name).with_file_name(target);
            broken.extend((!target.is_empty() && !path.exists()).then(|| format!("{name}: {target}")));
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere: {broken:#?}");
}

#[cfg(unix)]
mod console {
    use std::path::Path;
    use std::process::Command;

    use super::{blocks, pages, root};

    fn line_matches(pattern: &str, line: &str) -> bool {
        let Some((start, rest)) = pattern.split_once("[..]") else {
            return pattern.trim_end() == line.trim_end();
        };
        line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).filter_map(|at| line.get(at..)).any(|end| line_matches(rest, end))
        })
    }

    fn matches(patterns: &[&str], lines: &[&str]) -> bool {
        match (patterns, lines) {
            ([first, rest @ ..], _) if first.trim() == "..." => {
                (0..=lines.len()).any(|at| matches(rest, &lines[at..]))
            }
            ([pattern, patterns @ ..], [line, lines @ ..]) => {
                line_matches(pattern, line) && matches(patterns, lines)
            }
            _ => {
                patterns.iter().all(|pattern| pattern.is_empty()) && lines.iter().all(|line| line.is_empty())
            }
        }
    }

    #[test]
    fn patterns_match_only_what_they_say() {
        assert!(matches(&["a [..] c", "...", "z"], &["a b c", "x", "y", "z"]));
        assert!(!matches(&["a [..] c"], &["a b d"]));
        assert!(!matches(&["a"], &["a", "b"]));
        assert!(!matches(&["...", "b"], &["a"]));
    }

    /// The command as the built binary runs it, unless it is about another program.
    fn runnable(command: &str) -> Option<String> {
        let through_cargo = command.strip_prefix("cargo run").and_then(|rest| rest.split_once(" -- "));
        match through_cargo {
            Some((flags, arguments)) if !flags.contains("--example") && !flags.contains("-p ") => {
                Some(format!("nacre {arguments}"))
            }
            _ => ["nacre ", "echo ", "printf "]
                .iter()
                .any(|start| command.starts_with(start))
                .then(|| command.into()),
        }
    }

    /// A page's commands share a scratch folder, from which the project's inputs can be reached.
    /// A command that shows no output must only succeed, and one that shows an error must fail.
    #[test]
    fn commands_print_what_is_shown() {
        let binaries = Path::new(env!("CARGO_BIN_EXE_nacre")).parent().unwrap();
        let search_path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap_or_default());
        let (mut count, mut faults) = (0, String::new());
        for (name, text) in pages() {
            let scratch = tempfile::tempdir().unwrap();
            for folder in ["examples", "tests", "crates"] {
                std::os::unix::fs::symlink(root().join(folder), scratch.path().join(folder)).unwrap();
            }
            for (line, block) in blocks(&text, "console") {
                for example in block.chunk_by(|_, next| !next.starts_with("$ ")) {
                    let Some(command) = example[0].strip_prefix("$ ").and_then(runnable) else { continue };
                    let mut shell = Command::new("sh");
                    shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(&scratch);
                    let output = shell.env("PATH", &search_path).env("NO_COLOR", "1").output().unwrap();
                    let (shown, printed) = (&example[1..], String::from_utf8_lossy(&output.stdout));
                    let fails = shown.iter().any(|line| line.starts_with("error"));
                    let lines: Vec<_> = printed.lines().collect();
                    if output.status.success() == fails || !(shown.is_empty() || matches(shown, &lines)) {
                        faults += &format!("{name}:{line}: `{command}` gave {}:\n{printed}\n", output.status);
                    }
                    count += 1;
                }
            }
        }
        assert!(faults.is_empty(), "{faults}");
        assert!(count > 0);
    }
}
