//! The flags of `spirv-opt`, and reflection.

use nacre::{Error, FlagError, OptimizeOptions};

use crate::{assemble, listing, try_optimize};

const REFLECTED: &str = include_str!("inputs/reflection-decorations-lost.spvasm");

/// With the source's language, an unused input, and an unused image whose type has a name.
fn described() -> String {
    let more = "OpSource HLSL 600
        OpName %Sampler \"type.sampler\"
        OpDecorate %spare Location 1
        OpDecorate %filter DescriptorSet 0
        OpDecorate %filter Binding 7
        OpDecorate %words";
    let declarations = "%Sampler = OpTypeSampler
        %pSampler = OpTypePointer UniformConstant %Sampler
        %filter = OpVariable %pSampler UniformConstant
        %spare = OpVariable %pIn Input
        %main = OpFunction";
    REFLECTED
        .replace("OpDecorate %words", more)
        .replace("%main = OpFunction", declarations)
        .replace("%in %out", "%in %out %spare")
}

#[test]
fn reflection_survives_unless_it_is_stripped() {
    let words = [
        "CounterBuffer",
        "UserSemantic \"BONE0\"",
        "UserTypeGOOGLE \"rwstructuredbuffer:<uint>\"",
        "SPV_GOOGLE_user_type",
    ];
    let has = |flags: &[&str]| {
        let text = listing(REFLECTED, flags);
        words.map(|word| text.contains(word))
    };
    assert_eq!(has(&["-Os", "--strip-debug"]), [true; 4]);
    assert_eq!(has(&["-O", "--strip-nonsemantic"]), [false; 4]);
}

#[test]
fn the_language_and_the_names_of_types_survive() {
    let has = |flags: &[&str]| {
        ["OpSource HLSL 600", "\"type.sampler\""].map(|word| listing(&described(), flags).contains(word))
    };
    assert_eq!((has(&[]), has(&["--strip-debug"])), ([true; 2], [false; 2]));
}

#[test]
fn what_is_unused_goes_with_dead_code_unless_it_is_preserved() {
    let has =
        |flags: &[&str]| ["Binding 7", "Location 1"].map(|word| listing(&described(), flags).contains(word));
    assert_eq!(has(&["--ccp"]), [true, true]);
    assert_eq!(has(&["-O"]), [false, false]);
    assert_eq!(has(&["-O", "--preserve-bindings"]), [true, false]);
    assert_eq!(has(&["--preserve-interface", "--eliminate-dead-code-aggressive"]), [true, true]);
    let by_default = nacre::optimize(&assemble(&described()), &OptimizeOptions::default()).unwrap();
    assert!(nacre::spirv::disassemble(&by_default).unwrap().contains("Binding 7"));
}

#[test]
fn the_usual_passes_are_taken() {
    let flags = "--wrap-opkill --eliminate-dead-branches --merge-return --inline-entry-points-exhaustive
        --eliminate-dead-functions --private-to-local --scalar-replacement=100 --ssa-rewrite --ccp --loop-unroll
        --redundancy-elimination --simplify-instructions --vector-dce --if-conversion --copy-propagate-arrays
        --eliminate-insert-extract --loop-invariant-code-motion --code-sink --merge-blocks --compact-ids
        --scalar-block-layout --skip-validation --target-env vulkan1.3";
    assert!(listing(REFLECTED, &flags.split_whitespace().collect::<Vec<_>>()).contains("OpStore"));
}

#[test]
fn a_flag_that_cannot_be_honoured_is_an_error() {
    let error = |flag| OptimizeOptions::from_flags([flag]).unwrap_err();
    for flag in ["--convert-relaxed-to-half", "--graphics-robust-access", "--strip-debug=1", "-O3", "ccp"] {
        assert_eq!(error(flag), FlagError::Unsupported(flag.into()));
    }
    for flag in ["--target-env=opencl2.0", "--target-env", "--set-spec-const-default-value=0"] {
        assert!(matches!(error(flag), FlagError::Value { .. }), "{flag}");
    }
    assert!(matches!(try_optimize(REFLECTED, &["--target-env=vulkan1.2"]), Err(Error::Version { .. })));
}

#[test]
fn a_swizzle_of_a_relaxed_value_is_relaxed() {
    let module = "nacre 1
        var @in: input f32x4 [Location 0, RelaxedPrecision]
        var @out: output f32x2 [Location 0]
        entry fragment @main (@in, @out)
        fn @main() { %x = load @in [relaxed, as_float]; store @out, %x.zy }";
    let words = nacre::backend::write(&module.parse().unwrap(), &Default::default()).unwrap();
    assert_eq!(nacre::spirv::disassemble(&words).unwrap().matches("RelaxedPrecision").count(), 3);
}
