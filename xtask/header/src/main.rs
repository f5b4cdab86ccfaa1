//! Keeps three files of `crates/c` up to date: the list of stable numbers, the header, and the header's promises.
//!
//! The list and the promises only ever gain lines. A promise that the header no longer keeps is a break.

mod numbers;
mod promises;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use cbindgen::{Config, DocumentationStyle, Language, SortKey, Style};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn header(folder: &Path, list: &str) -> Result<String> {
    let config = Config {
        language: Language::C,
        cpp_compat: true,
        style: Style::Both,
        usize_is_size_t: true,
        documentation_style: DocumentationStyle::C99,
        sort_by: SortKey::None,
        line_length: 120,
        tab_width: 4,
        header: Some(fs::read_to_string(folder.join("preamble.h"))?.trim_end().into()),
        include_guard: Some("NACRE_H".into()),
        no_includes: true,
        sys_includes: ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into(),
        ..Config::default()
    };
    let mut bytes = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"))
        .generate()?
        .write(&mut bytes);
    // The numbers go last, since there are a thousand of them.
    let text = String::from_utf8(bytes)?;
    let (declarations, guard) = text.split_at(text.rfind("#endif").ok_or("the header has no guard")?);
    Ok(format!("{declarations}{}{guard}", numbers::definitions(list)))
}

fn run() -> Result<()> {
    let only_check = match env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [] => false,
        [flag] if flag == "--check" => true,
        _ => return Err("usage: cargo xtask header [--check]".into()),
    };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crates/c");
    let read = |name: &str| fs::read_to_string(folder.join(name)).map_err(|error| format!("{name}: {error}"));
    let list = numbers::completed(read("numbers.txt")?);
    let header = header(&folder, &list)?;
    let promises = promises::renewed(&read("promises.txt")?, &header).map_err(|broken| {
        broken.iter().for_each(|line| println!("- {line}"));
        format!("a breaking change: the lines marked `-` ({}) no longer hold", broken.len())
    })?;
    for (name, text) in [("numbers.txt", list), ("include/nacre.h", header), ("promises.txt", promises)] {
        if read(name).is_ok_and(|old| old == text) {
            continue;
        }
        if only_check {
            return Err(format!("crates/c/{name} is out of date: run `cargo xtask header`").into());
        }
        fs::write(folder.join(name), text)?;
    }
    Ok(())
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
