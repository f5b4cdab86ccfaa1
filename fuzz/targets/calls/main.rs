//! Calls of the C API, in any order and with any arguments that the header's contract allows.
//!
//! So a pointer is null or good, and a handle is alive; but a number, a size, a name and a module may be anything.
//! Every unsafe block rests on that. A panic ends the process even where the library would catch it.

#![no_main]

mod arguments;
mod lowering;
mod results;
mod rewrite;
mod session;
mod target;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use nacre_fuzz::{Random, Script};

fuzz_target!(|bytes: &[u8]| {
    if let Some(script) = Script::read(bytes) {
        session::play(script);
    }
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, limit: usize, seed: u32| {
    let random = &mut Random(seed.into());
    let mutant = Script::read(&buffer[..size]).filter(|_| !random.one_in(8)).map(|mut script| {
        script.mutate(random);
        script.write()
    });
    match mutant.filter(|mutant| mutant.len() <= limit.min(buffer.len())) {
        Some(mutant) => {
            buffer[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => fuzzer_mutate(buffer, size, limit),
    }
});
