//! The project's own inputs, converted to each form.

use std::path::{Path, PathBuf};

use nacre::ir::cache;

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

impl Form {
    /// Every input under `root` that can be had in this form, in a fixed order.
    pub fn seeds(self, root: &Path) -> Vec<Vec<u8>> {
        let convert = |path: PathBuf| {
            let source = std::fs::read_to_string(&path).ok()?;
            let is_assembly = path.extension()? == "spvasm";
            Some(match self {
                Self::Binary | Self::Assembly if !is_assembly => return None,
                Self::Binary => {
                    nacre::spirv::assemble(&source).ok()?.into_iter().flat_map(u32::to_le_bytes).collect()
                }
                Self::Text if is_assembly => nacre::load(source).ok()?.to_string().into_bytes(),
                Self::Assembly | Self::Text => source.into_bytes(),
                Self::Cache => cache::write(&nacre::load(source).ok()?),
            })
        };
        sources(root).into_iter().filter_map(convert).collect()
    }
}
