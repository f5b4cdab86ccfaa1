//! Draws the example's scene, or prints the machine code of a shader whose resources are bindings 0 to 7 of set 0.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, fs};

use nacre_example_driver::{Layout, compile, scene};

const SIDE: u32 = 256;

fn run() -> Result<(), Box<dyn Error>> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [command, path] if command == "draw" => {
            let pixels = scene::render(SIDE as usize)?;
            let mut encoder = png::Encoder::new(fs::File::create(path)?, SIDE, SIDE);
            encoder.set_color(png::ColorType::Rgb);
            let mut writer = encoder.write_header()?;
            writer.write_image_data(pixels.as_flattened())?;
            writer.finish()?;
        }
        [path] => {
            let bindings: Vec<_> = (0..8).map(|binding| (0, binding, 1)).collect();
            write!(io::stdout(), "{}", compile(&fs::read(path)?, &Layout::new(&bindings))?)?;
        }
        _ => {
            return Err("usage: nacre-example-driver SHADER, or nacre-example-driver draw PICTURE.png".into());
        }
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
