//! Relaxed precision, fast math and float controls: which instructions get them, and which do not.

use nacre_ir::{AluOp, Flags, Module, Operation, Relaxation};

use crate::harness::{Shader, run};

const GLSL: &str = r#"%std = OpExtInstImport "GLSL.std.450""#;

/// Each instruction that has `relaxed`, with the type that it is relaxed in.
fn relaxed(module: &Module) -> Vec<(String, Relaxation)> {
    let body = module.functions().bodies().next().unwrap();
    let describe = |value| {
        let instruction = body.instruction(value);
        let name = match instruction.operation {
            Operation::Alu(op) => op.name(),
            Operation::Intrinsic(intrinsic) => intrinsic.info().name(),
            Operation::Phi => "phi",
            other => panic!("{other:?} is relaxed"),
        };
        (name.to_owned(), instruction.relaxation().unwrap_or_else(|| panic!("no type for {name}:\n{module}")))
    };
    body.values().filter(|&value| body.flags(value).intersects(Flags::RELAXATION)).map(describe).collect()
}

#[test]
fn a_relaxed_instruction_says_in_which_type_and_relaxes_only_safe_steps() {
    use Relaxation::{Float, Signed, Unsigned};
    let join = "OpSelectionMerge %end None OpBranchConditional %less %then %end
        %then = OpLabel OpBranch %end %end = OpLabel";
    let phi = format!("{join} %r = OpPhi %i32 %i %start %j %then");
    let cases: &[(&str, &[(&str, Relaxation)])] = &[
        ("%r = OpFAdd %f32 %x %y", &[("fadd", Float)]),
        ("%r = OpISub %i32 %i %j", &[("isub", Signed)]),
        ("%r = OpISub %u32 %i %j", &[("isub", Unsigned)]),
        ("%r = OpSDiv %u32 %i %j", &[]),
        ("%r = OpSLessThan %bool %i %j", &[("ilt", Signed)]),
        ("%r = OpFOrdEqual %bool %x %y", &[("feq", Float)]),
        ("%r = OpSelect %f32 %less %x %y", &[("bcsel", Float)]),
        ("%r = OpSelect %i32 %less %i %j", &[("bcsel", Signed)]),
        ("%r = OpLoad %u32 %pa", &[("load", Unsigned)]),
        (&phi, &[("phi", Signed)]),
        ("%r = OpVectorExtractDynamic %u32 %pair %c", &[("bcsel", Unsigned)]),
        ("%r = OpBitCount %u32 %a", &[]),
        ("%r = OpAtomicIAdd %u32 %pa %c1 %c0 %b", &[]),
        ("%r = OpExtInst %f32x2 %std UnpackHalf2x16 %a", &[]),
        ("%r = OpExtInst %f32 %std Log %x", &[("flog2", Float), ("fmul", Float)]),
        ("%r = OpExtInst %i32 %std SClamp %i %j %j", &[("imax", Signed), ("imin", Signed)]),
        ("%r = OpExtInst %f32 %std Atan2 %x %y", &[]),
        ("%r = OpExtInst %f32 %std Tanh %x", &[]),
        ("%r = OpExtInst %f32 %std Asinh %x", &[]),
        ("%r = OpExtInst %f32 %std Ldexp %x %i", &[]),
    ];
    for &(code, expected) in cases {
        let code = format!(
            "%x = OpBitcast %f32 %a %y = OpBitcast %f32 %b %i = OpBitcast %i32 %a %j = OpBitcast %i32 %b
            %less = OpULessThan %bool %c %d %pair = OpCompositeConstruct %u32x2 %a %b {code}"
        );
        let shader = Shader {
            capabilities: GLSL,
            decorations: "OpDecorate %r RelaxedPrecision",
            globals: "%i32 = OpTypeInt 32 1",
            code: &code,
            ..Shader::default()
        };
        let expected: Vec<_> = expected.iter().map(|&(name, ty)| (name.to_owned(), ty)).collect();
        assert_eq!(relaxed(&shader.lower().unwrap()), expected, "{code}");
    }
}

fn flags_of(module: &Module, op: AluOp) -> Vec<Flags> {
    let body = module.functions().bodies().next().unwrap();
    let values = body.values().filter(|&value| body.operation(value) == Operation::Alu(op));
    values.map(|value| body.flags(value)).collect()
}

#[test]
fn one_fast_math_default_takes_fast_math_from_the_other_types() {
    let shader = |decorations| Shader {
        capabilities: r#"OpCapability Float64 OpCapability FloatControls2 OpExtension "SPV_KHR_float_controls2""#,
        decorations,
        globals: "%f64 = OpTypeFloat 64 %all = OpConstant %u32 0x7000f",
        code: "%x = OpBitcast %f32 %a %y = OpFAdd %f32 %x %x %z = OpFConvert %f64 %y %w = OpFAdd %f64 %z %z",
        ..Shader::default()
    };
    let sums = |decorations| flags_of(&shader(decorations).lower().unwrap(), AluOp::Fadd);
    assert_eq!(sums(""), [Flags::NONE, Flags::NONE]);
    assert_eq!(sums("OpExecutionModeId %main FPFastMathDefault %f64 %all"), [Flags::EXACT, Flags::NONE]);
    assert_eq!(sums("OpExecutionModeId %main FPFastMathDefault %f32 %all"), [Flags::NONE, Flags::EXACT]);
}

#[test]
fn only_the_fused_instruction_becomes_a_precise_ffma() {
    let shader = Shader {
        capabilities: &format!(r#"OpCapability FMAKHR OpExtension "SPV_KHR_fma" {GLSL}"#),
        decorations: "OpDecorate %y NoContraction OpDecorate %z NoContraction",
        code: "%x = OpBitcast %f32 %a %y = OpExtInst %f32 %std Fma %x %x %x
            %z = OpExtInst %f32 %std SmoothStep %x %y %x %w = OpFmaKHR %f32 %x %y %z",
        ..Shader::default()
    };
    assert_eq!(flags_of(&shader.lower().unwrap(), AluOp::Ffma), [Flags::PRECISE]);
}

#[test]
fn no_expansion_lets_a_denormal_through_that_must_be_flushed() {
    let (denormal, one, minus_one) = (0x100, 1f32.to_bits(), (-1f32).to_bits());
    let unary = "FAbs Trunc Fract Radians Degrees Sin Tan Asin Atan Sinh Tanh Asinh Atanh Sqrt Length";
    let others = [
        "FaceForward %x %one %minus",
        "FaceForward %x %one %one",
        "Reflect %x %zero",
        "Refract %x %zero %one",
        "Distance %x %zero",
        "Atan2 %x %one",
        "FClamp %x %minus %one",
        "NClamp %x %minus %one",
        "FMix %x %one %zero",
        "Modf %x %whole",
    ];
    let calls = unary.split(' ').map(|name| format!("{name} %x")).chain(others.map(String::from));
    for call in calls {
        let shader = Shader {
            capabilities: &format!("OpCapability DenormFlushToZero {GLSL}"),
            decorations: "OpExecutionMode %main DenormFlushToZero 32",
            globals: "%local_float = OpTypePointer Function %f32",
            locals: "%whole = OpVariable %local_float Function",
            code: &format!(
                "%x = OpBitcast %f32 %a %one = OpBitcast %f32 %b %minus = OpBitcast %f32 %c
                %zero = OpBitcast %f32 %d %r = OpExtInst %f32 %std {call}
                %bits = OpBitcast %u32 %r OpStore %pa %bits"
            ),
            ..Shader::default()
        };
        assert_eq!(f32::from_bits(shader.run([denormal, one, minus_one, 0])[0]), 0.0, "{call}");
    }
}

#[test]
fn a_constant_conversion_follows_the_float_controls_of_each_entry_point() {
    let shader = |decorations| Shader {
        capabilities: "OpCapability Float16 OpCapability RoundingModeRTZ OpCapability DenormFlushToZero",
        decorations,
        globals: "%f16 = OpTypeFloat 16 %f16x2 = OpTypeVector %f16 2
            %near = OpSpecConstant %f32 0x1.007p+0 %tiny = OpSpecConstant %f32 0x1p-20
            %low = OpSpecConstantOp %f16 FConvert %near %high = OpSpecConstantOp %f16 FConvert %tiny",
        code: "%both = OpCompositeConstruct %f16x2 %low %high %bits = OpBitcast %u32 %both OpStore %pa %bits",
        ..Shader::default()
    };
    let modes = "OpExecutionMode %main RoundingModeRTZ 16 OpExecutionMode %main DenormFlushToZero 16";
    assert_eq!(shader("").run([0; 4])[0], 0x0010_3c02);
    assert_eq!(shader(modes).run([0; 4])[0], 0x0000_3c01);

    let second = format!(
        r#"OpEntryPoint GLCompute %other "other" %buffer OpExecutionMode %other LocalSize 1 1 1 {modes}"#
    );
    let functions = "%other = OpFunction %void None %main_type %top = OpLabel
        %nothing = OpFunctionCall %void %main OpReturn OpFunctionEnd";
    let words = Shader { functions, ..shader(&second) }.words();
    let mut frontend = nacre_spirv_to_ir::Frontend::new(&words, &Default::default()).unwrap();
    let results = [0, 1].map(|entry| run(&frontend.shader(entry).unwrap().into_module(), [0; 4])[0]);
    assert_eq!(results, [0x0000_3c01, 0x0010_3c02]);
}
