//! `cargo xtask flow [COUNT [FIRST]]`: writes random control flow as SPIR-V, optimized and not, and
//! has `spirv-val` judge it. The interpreter checks that it still takes the same path.

#[path = "../../../crates/ir-to-spirv/tests/backend/programs.rs"]
mod programs;

use std::error::Error;
use std::io::Write;
use std::process::{Command, ExitCode, Stdio};

use nacre::Pipeline;
use nacre::interp::Interpreter;
use nacre::ir::{Module, Target};

const USUAL_COUNT: u64 = 200;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn validate(words: &[u32]) -> Outcome {
    let mut validator = (Command::new("spirv-val").args(["--target-env", "vulkan1.1", "-"]))
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run `spirv-val`, which SPIRV-Tools has: {error}"))?;
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    validator.stdin.take().ok_or("`spirv-val` has no input")?.write_all(&bytes)?;
    let output = validator.wait_with_output()?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn run(module: &Module, seed: u64) -> Outcome<Vec<u8>> {
    let mut interpreter = Interpreter::new(module, 0)?;
    interpreter.set_undefined_fill(0xcd);
    interpreter.set_buffer(0, 0, programs::input(seed));
    interpreter.dispatch([1; 3])?;
    Ok(interpreter.buffer(0, 0).ok_or("the buffer is gone")?.to_vec())
}

/// Writes a module, optimized for a target if one is given, and gives what the frontend reads back.
fn trip(mut module: Module, target: Option<Target>, seed: u64) -> Outcome<Module> {
    let expected = run(&module, seed)?;
    if let Some(target) = target {
        Pipeline::for_target(target.for_spirv()).run(&mut module)?;
    }
    let words = nacre::backend::write(&module, &Default::default())?;
    validate(&words)?;
    let again = nacre::frontend::lower(&words, &Default::default())?;
    if run(&again, seed)? == expected { Ok(again) } else { Err("it computes something else".into()) }
}

/// The second trips start from the shapes that the frontend makes, which the builder's are not.
fn check(seed: u64) -> Outcome {
    let program = programs::program(seed);
    let trip = |name: &str, module: &Module, target| {
        trip(module.clone(), target, seed).map_err(|error| format!("seed {seed}, {name}: {error}\n{module}"))
    };
    let again = trip("-O0", &program, None)?;
    trip("-O", &program, Some(Target::generic()))?;
    trip("-O0 of the output", &again, None)?;
    trip("-O of the output", &again, Some(Target::scalar()))?;
    Ok(())
}

fn check_all() -> Outcome {
    let numbers: Result<Vec<u32>, _> = std::env::args().skip(1).map(|argument| argument.parse()).collect();
    let (count, first) = match numbers.as_deref() {
        Ok([]) => (USUAL_COUNT, 0),
        Ok(&[count]) => (count.into(), 0),
        Ok(&[count, first]) => (count.into(), first.into()),
        _ => return Err("usage: cargo xtask flow [COUNT [FIRST]]".into()),
    };
    (first..first + count).try_for_each(check)?;
    println!("{count} programs are valid and right, each written in four ways");
    Ok(())
}

fn main() -> ExitCode {
    match check_all() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
