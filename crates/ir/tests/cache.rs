//! The cache form.

#[path = "text/common.rs"]
mod common;
#[path = "analysis/random.rs"]
mod random;

use common::{SAMPLE, nested, on_small_stack, parse, registry};
use nacre_ir::cache::{self, CacheError};
use nacre_ir::{Module, Scalar};

/// The text sample as version 1 of the cache form has it. It is never changed.
fn stored_sample() -> Vec<u8> {
    from_hex(include_str!("cache/version1.hex"))
}

/// All that version 2 adds.
const SAMPLE_2: &str = include_str!("text/version2.nacre");

fn from_hex(text: &str) -> Vec<u8> {
    let digits: String = text.split_whitespace().collect();
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

/// Makes the checksum fit, as someone who crafts a file would.
fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = crc32fast::hash(&bytes[12..]);
    bytes[8..12].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

fn read(bytes: &[u8]) -> Result<Module, CacheError> {
    cache::read_with(bytes, registry(true))
}

fn reads_back(module: &Module) {
    let bytes = cache::write(module);
    let again = read(&bytes).unwrap();
    assert_eq!(again.to_string(), module.to_string());
    assert_eq!(cache::write(&again), bytes);
}

#[test]
fn the_sample_of_version_1_is_still_read() {
    assert!(cache::is_cache(&stored_sample()) && !cache::is_cache(SAMPLE.as_bytes()));
    assert_eq!(read(&stored_sample()).unwrap().to_string(), parse(SAMPLE).to_string());
}

#[test]
fn the_sample_of_version_2_is_still_read() {
    assert_eq!(read(&from_hex(include_str!("cache/version2.hex"))).unwrap().to_string(), SAMPLE_2);
    assert_eq!(parse(SAMPLE_2).to_string(), SAMPLE_2);
}

#[test]
fn only_what_version_1_cannot_hold_takes_version_2() {
    let version = |text: &str| {
        reads_back(&parse(text));
        cache::write(&parse(text))[12]
    };
    assert_eq!(version(SAMPLE), 1);
    for declaration in [
        "source GLSL 450",
        "debug source file \"a\"",
        "constant #0 = specialization(0, u32(1)); entry compute @f local_size(#0, #0, #0); fn @f() { }",
        "var @x: input u32 [UserSemantic \"A\"]",
        "var @x: resource sampler type_name \"s\"",
        "var @x: storage u32; var @y: storage u32 counter @x",
        "struct $S { u32 [UserSemantic \"A\"] }; var @x: input $S",
        "fn @f(%x: 32 [UserSemantic \"A\"]) { }",
    ] {
        assert_eq!(version(&format!("nacre 1; {declaration}")), 2, "{declaration}");
    }
}

#[test]
fn a_counter_that_is_removed_is_no_longer_named() {
    let mut module = parse(SAMPLE_2);
    module.remove_unused_variables(|variable| variable.name.as_deref() == Some("count"));
    assert!(!module.to_string().contains("count"), "{module}");
    reads_back(&module);
}

#[test]
fn modules_read_back() {
    reads_back(&Module::default());
    reads_back(&parse(SAMPLE));
    for module in (0..100).map(random::module) {
        reads_back(&module);
        assert_eq!(parse(&module.to_string()).to_string(), module.to_string());
    }
    on_small_stack(|| reads_back(&parse(&nested(2000))));
}

#[test]
fn what_is_not_used_is_not_stored() {
    let mut module = parse(SAMPLE);
    let before = cache::write(&module);
    module.globals_mut().types_mut().vector(Scalar::I16, 8);
    module.globals_mut().add_text("unused");
    assert_eq!(cache::write(&module), before);
}

#[test]
fn every_flipped_bit_and_every_cut_is_noticed() {
    let bytes = stored_sample();
    for at in 0..bytes.len() {
        let expected = if at < 8 { CacheError::NotACache } else { CacheError::Damaged };
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert_eq!(read(&flipped).unwrap_err(), expected);
        assert!(read(&bytes[..at]).is_err());
    }
    assert_eq!(read(&[&bytes[..], &[0]].concat()).unwrap_err(), CacheError::Damaged);
}

#[test]
fn a_later_version_and_an_unknown_operation_are_named() {
    let mut bytes = stored_sample();
    assert_eq!(cache::read(&bytes).unwrap_err(), CacheError::UnknownName("acme.blend".into()));
    bytes[12] = 3;
    assert_eq!(read(&sealed(bytes)).unwrap_err(), CacheError::Version(3));
}

#[test]
fn a_texture_instructions_operands_may_be_stored_in_any_order() {
    let source = |operands: &str| {
        format!(
            "nacre 1; fn @f(%i: sampled<image<f32, 1D>>) {{ %t: 32x4 = texture sample image: %i, {operands} }}"
        )
    };
    // Both names have ten letters, and `gradient_x` comes first.
    let mut bytes = cache::write(&parse(&source("coordinate: 0, gradient_x: 1, gradient_y: 2")));
    let last_letters: Vec<_> = (9..bytes.len()).filter(|&at| bytes[at - 9..at] == *b"gradient_").collect();
    bytes.swap(last_letters[0], last_letters[1]);
    let swapped = parse(&source("coordinate: 0, gradient_x: 2, gradient_y: 1"));
    assert_eq!(read(&sealed(bytes)).unwrap().to_string(), swapped.to_string());
}

#[test]
fn crafted_bytes_are_an_error_or_a_module_that_reads_back() {
    let (samples, mut accepted) = ([stored_sample(), from_hex(include_str!("cache/version2.hex"))], 0);
    for (bytes, at) in samples.iter().flat_map(|bytes| (12..bytes.len()).map(move |at| (bytes, at))) {
        assert!(read(&sealed(bytes[..at].to_vec())).is_err());
        let mut crafted = bytes.clone();
        crafted[at] = [bytes[at].wrapping_add(1), 0, bytes[at] ^ 4, 0xff][at % 4];
        if let Ok(module) = read(&sealed(crafted)) {
            let text = module.to_string();
            assert_eq!(parse(&text).to_string(), text);
            accepted += 1;
        }
    }
    assert!(accepted > 100, "only {accepted} changes got past the checks");
}
