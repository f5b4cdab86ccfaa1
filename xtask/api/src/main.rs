//! Keeps a listing of each published crate's API in `api/`, and fails on a breaking change.
//!
//! Each line is a promise. One that no longer holds is a break, and is never dropped.

mod listing;
mod moved;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn cargo(root: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root);
    command
}

/// The packages that may be published and have a Rust API, and the folder that Cargo builds in.
fn workspace(root: &Path) -> Result<(Vec<String>, PathBuf)> {
    let output = cargo(root).args(["metadata", "--no-deps", "--format-version", "1"]).output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let packages = metadata["packages"].as_array().ok_or("Cargo lists no packages")?;
    let is_rust_library = |target: &serde_json::Value| target["kind"][0] == "lib";
    let published = packages.iter().filter(|package| {
        package["publish"].is_null()
            && package["targets"].as_array().is_some_and(|all| all.iter().any(is_rust_library))
    });
    let names = published.filter_map(|package| package["name"].as_str()).map(String::from).collect();
    Ok((names, metadata["target_directory"].as_str().ok_or("Cargo names no target folder")?.into()))
}

/// Has rustdoc describe the packages. Its JSON is unstable, hence `RUSTC_BOOTSTRAP`; and build
/// scripts watch that variable, hence a target folder apart.
fn describe(root: &Path, packages: &[String], target: &Path) -> Result<()> {
    let status = cargo(root)
        .args(["doc", "--quiet", "--lib", "--no-deps", "--no-default-features"])
        .args(packages.iter().flat_map(|package| ["--package", package]))
        .env("CARGO_TARGET_DIR", target)
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTDOCFLAGS", "-Z unstable-options --output-format json")
        .status()?;
    if status.success() { Ok(()) } else { Err("rustdoc failed".into()) }
}

fn run() -> Result<()> {
    let only_check = match env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [] => false,
        [flag] if flag == "--check" => true,
        _ => return Err("usage: cargo xtask api [--check]".into()),
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (packages, target) = workspace(&root)?;
    let target = target.join("api");
    describe(&root, &packages, &target)?;

    let mut listings = BTreeMap::new();
    for package in packages {
        let present = listing::of(&target.join(format!("doc/{}.json", package.replace('-', "_"))))?;
        listings.insert(package, present);
    }
    let (mut broken, mut unlisted) = (0, 0);
    for (package, present) in &listings {
        let path = root.join(format!("api/{package}.txt"));
        let text = if path.exists() { fs::read_to_string(&path)? } else { String::new() };
        let listed: BTreeSet<String> = text.lines().map(String::from).collect();
        broken += (listed.difference(present).filter(|line| !moved::still_holds(&listings, package, line)))
            .inspect(|line| println!("{package}: - {line}"))
            .count();
        unlisted += present.difference(&listed).inspect(|line| println!("{package}: + {line}")).count();
        if !only_check {
            let mut lines: Vec<_> = listed.union(present).map(|line| format!("{line}\n")).collect();
            lines.sort_by_cached_key(|line| listing::subject(line).to_owned());
            fs::write(path, lines.concat())?;
        }
    }
    if broken > 0 {
        Err(format!("a breaking change: the lines marked `-` ({broken}) no longer hold").into())
    } else if only_check && unlisted > 0 {
        Err(format!("the lines marked `+` ({unlisted}) are not in api/: run `cargo xtask api`").into())
    } else {
        Ok(())
    }
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
