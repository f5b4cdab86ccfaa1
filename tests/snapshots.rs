//! Each `snapshots/TOPIC/NAME.spvasm` beside its lowered and its optimized IR.
//!
//! A comment such as `; target: scalar` picks a preset, or `spirv` for code that goes back to
//! SPIR-V. `; source lines: keep` does that, and `; link: NAME` links an input of the same topic
//! before the passes run. `INSTA_GLOB_FILTER='**/TOPIC/*'` runs one topic.

use std::error::Error;
use std::path::Path;

use nacre::ir::{Module, Target};
use nacre::{Input, Options, Pipeline};

fn setting<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    source
        .lines()
        .find_map(|line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": "))
        .map(str::trim)
}

fn target(source: &str) -> Result<Target, String> {
    match setting(source, "target") {
        None => Ok(Target::default()),
        Some("spirv") => Ok(Target::default().for_spirv()),
        Some(name) => Target::from_name(name).ok_or_else(|| format!("there is no target `{name}`")),
    }
}

/// The module's text, which must read back.
fn text(module: &Module) -> Result<String, Box<dyn Error>> {
    module.validate()?;
    let text = module.to_string();
    if nacre::load(&text)?.to_string() == text {
        Ok(text)
    } else {
        Err("the text reads back differently".into())
    }
}

fn lowered_and_optimized(path: &Path) -> Result<[String; 2], Box<dyn Error>> {
    let source = std::fs::read_to_string(path)?;
    let mut options = Options::default();
    options.frontend.keep_source_lines = setting(&source, "source lines") == Some("keep");
    let mut module = Input::recognize(source.as_bytes())?.module(&options)?;
    let lowered = text(&module)?;
    if let Some(name) = setting(&source, "link") {
        let library = nacre::load(std::fs::read(path.with_file_name(name))?)?;
        nacre::frontend::link(&mut module, &library)?;
    }
    Pipeline::for_target(target(&source)?).set_validation(true).run(&mut module)?;
    Ok([lowered, text(&module)?])
}

#[test]
fn snapshots() {
    let mut faults = Vec::new();
    insta::glob!("snapshots/*/*.spvasm", |path| {
        let texts = match lowered_and_optimized(path) {
            Ok(texts) => texts,
            Err(error) => {
                eprintln!("{}: {error}", path.display());
                return faults.push(path.to_owned());
            }
        };
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(path.parent().unwrap());
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.remove_snapshot_suffix();
        settings.remove_input_file();
        let name = path.file_stem().unwrap().to_string_lossy();
        for (stage, text) in ["lowered", "optimized"].into_iter().zip(texts) {
            settings.bind(|| insta::assert_snapshot!(format!("{name}.{stage}"), text));
        }
    });
    assert!(faults.is_empty(), "these do not compile: {faults:#?}");
}

#[test]
fn every_snapshot_has_its_input() {
    let files =
        walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots")).min_depth(2);
    for path in files.into_iter().map(|entry| entry.unwrap().into_path()) {
        if path.extension().is_some_and(|extension| extension == "snap") {
            let input = path.with_extension("").with_extension("spvasm");
            assert!(input.exists(), "{} is left over", path.display());
        }
    }
}
