//! Development tasks.

mod grammar;
mod prove;

use std::process::ExitCode;

const USAGE: &str = "usage: cargo xtask grammar DIR [--check]
       cargo xtask prove [FILE.rules...] [NAME...]";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.split_first() {
        Some((task, rest)) if task == "grammar" => grammar::run(rest),
        Some((task, rest)) if task == "prove" => prove::run(rest).map_err(|error| error as _),
        _ => Err(USAGE.into()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
