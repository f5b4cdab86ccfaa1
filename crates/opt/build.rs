//! Compiles each folder of rules/ into the tables of one rule set.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use nacre_rules::Rules;

fn compile(set: &str, output: &Path) -> Result<(), Box<dyn Error>> {
    let entries = fs::read_dir(Path::new("rules").join(set))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
    files.sort();
    let mut rules = Rules::default();
    for file in files {
        rules.add(&file.to_string_lossy(), &fs::read_to_string(&file)?)?;
    }
    Ok(fs::write(output.join(format!("{set}.rs")), rules.to_rust("nacre_ir")?)?)
}

fn main() {
    println!("cargo::rerun-if-changed=rules");
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for set in ["simplify", "late", "fuse"] {
        if let Err(error) = compile(set, &output) {
            println!("cargo::error={error}");
        }
    }
}
