//! The project's own inputs, converted to each form.

use std::path::{Path, PathBuf};

use nacre::ir::{Module, Target, cache};
use nacre::{Input, Options, Pipeline};

use super::Form;

fn sources(root: &Path) -> Vec<PathBuf> {
    let mut pending: Vec<PathBuf> = ["tests", "examples", "crates"].map(|folder| root.join(folder)).into();
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        match std::fs::read_dir(&path) {
            Ok(_) if path.ends_with("target") => {}
            Ok(entries) => pending.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) if path.extension().is_some_and(|end| end == "spvasm" || end == "nacre") => {
                found.push(path)
            }
            Err(_) => {}
        }
    }
    found.sort();
    found
}

/// The module as it is read by default; with its debug information and open constants; and lowered.
fn stages_of(source: &[u8]) -> Vec<Module> {
    let mut keeping = Options::default();
    keeping.frontend.keep_debug_information = true;
    keeping.frontend.keep_specialization = true;
    let plain = nacre::load(source).ok();
    let kept = Input::recognize(source).and_then(|input| input.module(&keeping)).ok();
    let lowered = plain
        .clone()
        .and_then(|mut module| Pipeline::for_target(Target::gpu()).run(&mut module).ok().map(|_| module));
    [plain, kept, lowered].into_iter().flatten().collect()
}

impl Form {
    /// What can be made in this form of a module in any form.
    pub fn convert(self, source: &[u8]) -> Vec<Vec<u8>> {
        let is_text = nacre::ir::text::is_text(source);
        let words = nacre::spirv::decode(source).into_iter();
        let mut converted: Vec<Vec<u8>> = match self {
            Self::Binary => {
                words.map(|words| words.into_iter().flat_map(u32::to_le_bytes).collect()).collect()
            }
            Self::Assembly if is_text => Vec::new(),
            Self::Assembly if nacre::spirv::decode_text(source).is_some() => vec![source.into()],
            Self::Assembly => {
                words.flat_map(|words| nacre::spirv::disassemble(&words)).map(Vec::from).collect()
            }
            Self::Text if is_text => vec![source.into()],
            Self::Text => stages_of(source).iter().map(|module| module.to_string().into()).collect(),
            Self::Cache => stages_of(source).iter().map(cache::write).collect(),
        };
        converted.dedup();
        converted
    }

    /// Every input under `root` that can be had in this form, in a fixed order.
    pub fn seeds(self, root: &Path) -> Vec<Vec<u8>> {
        sources(root).into_iter().flat_map(std::fs::read).flat_map(|source| self.convert(&source)).collect()
    }
}
