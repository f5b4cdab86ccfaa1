//! Prints the machine code of a shader whose buffers are bindings 0 to 7 of set 0.

use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

use nacre_example_driver::{Layout, Program, compile};

fn run() -> Result<Program, Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("usage: nacre-example-driver FILE")?;
    let bindings: Vec<_> = (0..8).map(|binding| (0, binding, 1)).collect();
    compile(&fs::read(path)?, "main", Layout::new(&bindings))
}

fn main() -> ExitCode {
    match run() {
        Ok(program) => print!("{program}"),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
