//! `nacre opt`, and the options of `compile` that a shader build uses.

use std::fs;

use crate::{POWER, TINT, contents, nacre, nacre_in, piped, scratch_with};

fn disassembly(binary: &[u8]) -> String {
    piped(&["dis", "-"], binary).ok().out
}

#[test]
fn flags_come_in_any_order_and_constants_are_kept() {
    let arguments = [
        "opt",
        "--target-env",
        "vulkan1.1",
        "-o",
        "-",
        "-Os",
        POWER,
        "--set-spec-const-default-value",
        "0:5",
    ];
    let text = disassembly(&nacre(&arguments).ok().bytes);
    assert!(text.contains("SpecId 0") && text.contains("OpSpecConstant %uint 5"), "{text}");
}

#[test]
fn flags_come_from_a_file_and_the_module_from_standard_input() {
    let scratch = scratch_with(&["a.spv"]);
    fs::write(scratch.path().join("flags"), "-O # for speed\n--strip-debug\n").unwrap();
    let from_file = nacre_in(scratch.path(), &["opt", "-Oconfig=flags", "a.spv", "-o", "-"]).ok().bytes;
    let source = fs::read(scratch.path().join("a.spv")).unwrap();
    assert_eq!(piped(&["opt", "-O", "--strip-debug", "-o", "-"], source).ok().bytes, from_file);
}

#[test]
fn wrong_calls_say_why() {
    nacre(&["opt", "--loop-fusion", TINT, "-o", "-"]).fails(2, "unsupported flag \"--loop-fusion\"");
    nacre(&["opt", "-O", TINT]).fails(2, "`-o OUT`");
    nacre(&["opt", TINT, POWER, "-o", "-"]).fails(2, "one module");
    nacre(&["opt", "--target-env=vulkan1.0", POWER, "-o", "-"]).fails(1, "at most 1.0");
}

#[test]
fn stored_ir_is_specialized_later_by_id_or_name() {
    let cache = nacre(&["compile", POWER, "--keep-specialization", "--emit", "cache", "-o", "-"]).ok().bytes;
    assert!(piped(&["compile", "-O0", "-"], &cache).ok().out.contains("#exponent"));
    assert!(piped(&["info", "-"], &cache).ok().out.contains("\"exponent\", id 0"));
    for (spec, result) in [("0=2", "00000009"), ("exponent=4", "00000051"), ("other=4", "0000001b")] {
        for (file, input) in [("-", &cache[..]), (POWER, &[])] {
            let ran = piped(&["run", file, "--spec", spec, "--buffer", "0:0=3,0,0,0"], input).ok();
            assert!(ran.out.starts_with(&format!("0:0={result}")), "{spec}: {}", ran.out);
            assert_eq!(ran.errors.contains("has the name \"other\""), spec == "other=4");
        }
    }
}

#[test]
fn a_list_of_files_goes_into_a_folder() {
    let scratch = scratch_with(&["a.spv", "deep/b.spv", "deep/a.spv"]);
    nacre_in(scratch.path(), &["compile", "a.spv", "deep/b.spv", "--emit", "spirv", "-o", "out"]).ok();
    assert!(contents(&scratch.path().join("out")).keys().eq(["a.spv", "b.spv"]));
    nacre_in(scratch.path(), &["compile", "a.spv", "deep/a.spv", "-o", "out"])
        .fails(2, "would both be written");
    nacre_in(scratch.path(), &["compile", "a.spv", "deep/b.spv"]).fails(2, "several inputs");
}
