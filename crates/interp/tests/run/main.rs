//! Small programs in IR text, with results worked out by hand.

mod compute;
mod graphics;
mod images;
mod kernels;
mod matrices;
mod quads;
mod rays;
mod stages;
mod strict;

use nacre_interp::{Error, Interpreter, Port, Ports};
use nacre_ir::Module;

/// Statements may be separated by `; `.
fn parse(text: &str) -> Module {
    format!("nacre 1\n{}", text.replace("; ", "\n")).parse().unwrap_or_else(|error| panic!("{error}"))
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn words(interpreter: &Interpreter<'_>, binding: u32) -> Vec<u32> {
    let (words, _) = interpreter.buffer(0, binding).unwrap().as_chunks();
    words.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Runs one workgroup on buffer 0:0, in subgroups of four.
fn run(module: &Module, buffer: &[u32]) -> Result<Vec<u32>, Error> {
    let mut interpreter = Interpreter::new(module, 0)?;
    interpreter.set_buffer(0, 0, bytes(buffer));
    interpreter.set_subgroup_size(4);
    interpreter.set_step_budget(100_000);
    interpreter.dispatch([1, 1, 1])?;
    Ok(words(&interpreter, 0))
}

fn ports(words: &[(Port, &[u32])]) -> Ports {
    let mut ports = Ports::default();
    words.iter().for_each(|(port, words)| ports.set(*port, words));
    ports
}

/// Floats at location 0.
fn floats(numbers: &[f32]) -> Ports {
    ports(&[(Port::Location(0), &numbers.iter().map(|number| number.to_bits()).collect::<Vec<_>>())])
}

/// A compute shader in which invocation `%i` has the word `%x`, at `%own` in `@data`.
fn compute(count: u32, declarations: &str, code: &str) -> Module {
    parse(&format!(
        "{declarations}
        var @data: storage array<u32, stride 4> [Binding 0]
        var @index: input u32 [BuiltIn LocalInvocationIndex]
        entry compute @main [LocalSize {count} 1 1]
        fn @main() {{ %i = load @index; %own = element @data, %i; %x = load %own; {code} }}"
    ))
}
