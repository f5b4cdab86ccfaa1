//! SPIR-V as words.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use nacre_fuzz::Form;

fuzz_target!(|bytes: &[u8]| {
    Form::Binary.check(bytes);
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, limit: usize, seed: u32| {
    Form::Binary.mutate_in(buffer, size, limit, seed).unwrap_or_else(|| fuzzer_mutate(buffer, size, limit))
});
