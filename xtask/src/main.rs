//! Development tasks.

mod grammar;
mod prove;

use std::error::Error;
use std::process::{Command, ExitCode};

const USAGE: &str = "usage: cargo xtask api [--check]
       cargo xtask flow [COUNT [FIRST]]
       cargo xtask grammar DIR [--check]
       cargo xtask header [--check]
       cargo xtask prove [FILE.rules...] [NAME...]";

/// Runs a task that is a package of its own, so that the others do not wait for its dependencies.
fn package(name: &str, arguments: &[String]) -> Result<(), Box<dyn Error>> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    let status = cargo.args(["run", "--quiet", "--package", name, "--"]).args(arguments).status()?;
    std::process::exit(status.code().unwrap_or(1))
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.split_first() {
        Some((task, rest)) if task == "api" => package("xtask-api", rest),
        Some((task, rest)) if task == "flow" => package("xtask-flow", rest),
        Some((task, rest)) if task == "grammar" => grammar::run(rest),
        Some((task, rest)) if task == "header" => package("xtask-header", rest),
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
