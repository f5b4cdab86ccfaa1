//! Compiles the driver's rules.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=fuse.rules");
    let rules = nacre_rules::Rules::parse("fuse.rules", &fs::read_to_string("fuse.rules")?)?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("fuse.rs"), rules.to_rust("nacre::ir")?)?;
    Ok(())
}
