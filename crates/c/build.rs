//! Makes the tables of stable numbers and the build identifier.

use std::collections::BTreeMap;
use std::error::Error;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use siphasher::sip128::{Hasher128, SipHasher13};
use walkdir::WalkDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A `Family` for each first word in `numbers.txt`.
fn tables() -> Result<String> {
    println!("cargo::rerun-if-changed=numbers.txt");
    let list = fs::read_to_string("numbers.txt")?;
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (family, name) in
        list.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
    {
        families.entry(family).or_default().push(format!("c{name:?}"));
    }
    let table = |(family, names): (&str, Vec<String>)| {
        format!("pub(crate) static {family}: Family = Family(&[{}]);\n", names.join(", "))
    };
    Ok(families.into_iter().map(table).collect())
}

/// The files and folders that the library is made from.
fn sources() -> Result<Vec<PathBuf>> {
    let root = Path::new("../..");
    if fs::canonicalize(root.join("crates/c")).ok() != Some(fs::canonicalize(".")?) {
        // A package. It names Nacre's other crates by exact versions, and its lock file has their checksums.
        return Ok(["Cargo.lock", "Cargo.toml", "build.rs", "numbers.txt", "src"].map(PathBuf::from).into());
    }
    let mut sources = vec![root.join("Cargo.lock"), root.join("src"), root.join("crates/c/numbers.txt")];
    for entry in fs::read_dir(root.join("crates"))? {
        let folder = entry?.path();
        if !folder.ends_with("layer") {
            sources.extend(["src", "rules", "build.rs"].map(|part| folder.join(part)));
        }
    }
    Ok(sources)
}

/// A hash of all that decides what the library computes: its sources, its dependencies and its compiler.
fn build_identifier() -> Result<u128> {
    let mut sources = sources()?;
    sources.retain(|path| path.exists());
    sources.sort();
    let mut hasher = SipHasher13::new();
    for source in sources {
        println!("cargo::rerun-if-changed={}", source.display());
        for entry in WalkDir::new(source).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                (path.to_string_lossy(), fs::read(&path)?).hash(&mut hasher);
            }
        }
    }
    (env::var("TARGET")?, Command::new(env::var("RUSTC")?).arg("--version").output()?.stdout)
        .hash(&mut hasher);
    Ok(hasher.finish128().as_u128())
}

fn main() -> Result<()> {
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("numbers.rs"), tables()?)?;
    println!("cargo::rustc-env=NACRE_BUILD_ID={:032x}", build_identifier()?);
    // Programs then record the library's name, and not the path by which they were linked. The name has no
    // version, since no release breaks the interface.
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libnacre_c.so");
    }
    Ok(())
}
