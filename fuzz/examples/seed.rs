//! Fills `fuzz/corpus` with the project's own inputs, in each form.

use std::path::Path;

use nacre_fuzz::Form;

fn main() -> std::io::Result<()> {
    let fuzz = Path::new(env!("CARGO_MANIFEST_DIR"));
    for form in Form::ALL {
        let folder = fuzz.join("corpus").join(form.name());
        std::fs::create_dir_all(&folder)?;
        for (index, seed) in form.seeds(&fuzz.join("..")).iter().enumerate() {
            std::fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
    }
    Ok(())
}
