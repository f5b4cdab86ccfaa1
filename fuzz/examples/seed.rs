//! Fills `fuzz/corpus` with the project's own inputs in each form, and with any modules that are named.
//!
//! The stages of one pipeline are named in one argument, with commas between.

use std::path::Path;

use nacre_fuzz::{Form, Random, Script};

fn save(folder: &Path, seeds: &[Vec<u8>]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let name = |seed| format!("seed-{:08x}", crc32fast::hash(seed));
    seeds.iter().try_for_each(|seed| std::fs::write(folder.join(name(seed)), seed))
}

fn main() -> std::io::Result<()> {
    let fuzz = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |paths: String| paths.split(',').map(std::fs::read).collect::<Result<Vec<_>, _>>();
    let mut pipelines = std::env::args().skip(1).map(read).collect::<Result<Vec<_>, _>>()?;
    let named = pipelines.concat();
    pipelines.retain(|stages| stages.len() > 1);
    for form in Form::ALL {
        let mut seeds = form.seeds(&fuzz.join(".."));
        seeds.extend(named.iter().flat_map(|module| form.convert(module)));
        save(&fuzz.join("corpus").join(form.name()), &seeds)?;
        if matches!(form, Form::Binary | Form::Cache) {
            pipelines.extend(seeds.into_iter().map(|seed| vec![seed]));
        }
    }
    let random = &mut Random(0);
    let scripts: Vec<_> = pipelines.into_iter().map(|modules| Script::new(modules, random).write()).collect();
    save(&fuzz.join("corpus/calls"), &scripts)
}
