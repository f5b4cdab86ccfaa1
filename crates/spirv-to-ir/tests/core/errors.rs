//! One fault in a sound module gives an error that names the instruction and the cause.

use nacre_spirv::{Op, assemble};
use nacre_spirv_to_ir::{ErrorKind, Options, lower};

use crate::harness::Shader;

const SOUND: Shader<'static> = Shader {
    capabilities: "",
    decorations: "",
    globals: "%half = OpConstant %f32 0.5 %pair = OpTypeStruct %u32 %u32x2 %unary = OpTypeFunction %u32 %u32
        %input_word = OpTypePointer Input %u32 %input = OpVariable %input_word Input",
    locals: "%local = OpVariable %local_word Function",
    code: "%small = OpULessThan %bool %a %c1 OpSelectionMerge %merge None OpBranchConditional %small %then %merge
        %then = OpLabel %called = OpFunctionCall %u32 %callee %a OpBranch %merge
        %merge = OpLabel %joined = OpPhi %u32 %a %start %called %then %sum = OpIAdd %u32 %joined %c1
        %vector = OpCompositeConstruct %u32x2 %sum %b %swapped = OpVectorShuffle %u32x2 %vector %vector 1 0
        %record = OpCompositeConstruct %pair %c %swapped %result = OpCompositeExtract %u32 %record 1 1
        OpStore %local %result OpSelectionMerge %end None OpSwitch %d %end 1 %case
        %case = OpLabel OpStore %pa %result Aligned 4 OpBranch %end %end = OpLabel",
    functions: "%callee = OpFunction %u32 None %unary %argument = OpFunctionParameter %u32
        %body = OpLabel %square = OpIMul %u32 %argument %argument OpReturnValue %square OpFunctionEnd",
};

#[rustfmt::skip]
const FAULTS: &[(&str, &str, Op, &str)] = &[
    ("%joined %c1", "%joined %nowhere", Op::IAdd, "is not defined"),
    ("%joined %c1", "%joined %square", Op::IAdd, "belongs to another function"),
    ("%joined %c1", "%called %c1", Op::IAdd, "does not dominate"),
    ("%joined %c1", "%sum %c1", Op::IAdd, "used before its definition"),
    ("%joined %c1", "%joined %u32", Op::IAdd, "is a type, not a value"),
    ("%joined %c1", "%joined %half", Op::IAdd, "has the type f32, where u32 is needed"),
    ("OpIAdd %u32", "OpIAdd %c1", Op::IAdd, "is a constant, not a type"),
    ("OpIAdd %u32", "OpFAdd %u32", Op::FAdd, "cannot take the u32"),
    ("%local %result", "%local %half", Op::Store, "does not point to f32"),
    ("%pa %result", "%pa %half", Op::Store, "points to u32, not to f32"),
    ("%pa %result", "%input %result", Op::Store, "input space cannot be written"),
    ("Aligned 4", "Aligned 3", Op::Store, "no power of two"),
    ("Conditional %small", "Conditional %a", Op::BranchConditional, "a scalar boolean is needed"),
    ("%record 1 1", "%record 1 2", Op::CompositeExtract, "index 2 is out of range"),
    ("%record 1 1", "%record 2", Op::CompositeExtract, "no member 2"),
    ("%vector 1 0", "%vector 4 0", Op::VectorShuffle, "component 4 is out of range"),
    ("%sum %b", "%sum %b %b", Op::CompositeConstruct, "too many components"),
    ("%buffer %c0 %c3", "%buffer %a %c3", Op::AccessChain, "must be a constant"),
    ("%u32 %u32x2 %unary", "%u32 %pair %unary", Op::TypeStruct, "cannot contain itself"),
    ("OpIMul %u32 %argument", "OpFunctionCall %u32 %callee", Op::FunctionCall, "is recursive"),
    ("%callee %a", "%callee", Op::FunctionCall, "too few arguments"),
    ("%callee %a", "%callee %half", Op::FunctionCall, "where u32 is needed"),
    ("OpReturnValue %square", "OpReturn", Op::Return, "a function that returns u32"),
    ("%a OpBranch %merge", "%a", Op::Label, "has no terminator"),
    ("%a OpBranch %merge", "%a OpBranch %body", Op::Branch, "should be a label"),
    ("OpBranch %end", "OpBranch %then", Op::Branch, "entered from two places"),
    ("OpSelectionMerge %merge None", "", Op::BranchConditional, "needs an OpSelectionMerge"),
    ("1 %case", "1 %case 1 %end", Op::Switch, "case 1 is listed twice"),
    (" %called %then", "", Op::Phi, "no value for its predecessor"),
    ("%called %then", "%called %case", Op::Phi, "does not branch to its block"),
    ("%a %start %called", "%called %start %called", Op::Phi, "used before its definition"),
];

#[test]
fn each_fault_is_named() {
    SOUND.lower().unwrap();
    for &(old, new, op, cause) in FAULTS {
        let text = SOUND.text();
        assert_eq!(text.matches(old).count(), 1, "{old}");
        let words = assemble(&text.replace(old, new)).unwrap();
        let error = lower(&words, &Options::default()).unwrap_err();
        assert!(error.cause().contains(cause), "{new}: {error}");
        assert_eq!((error.kind(), error.op()), (ErrorKind::Invalid, Some(op)), "{new}: {error}");
        assert_eq!(words[error.offset().unwrap()] as u16, op.0);
    }
}

#[test]
fn an_unsupported_type_is_named_with_its_capability() {
    let shader = Shader {
        capabilities: r#"OpCapability TensorsARM OpExtension "SPV_ARM_tensors""#,
        globals: "%tensor = OpTypeTensorARM %f32 %pointer = OpTypePointer UniformConstant %tensor
            %weights = OpVariable %pointer UniformConstant",
        ..Shader::default()
    };
    let error = shader.lower().unwrap_err();
    assert_eq!(
        (error.kind(), error.cause()),
        (ErrorKind::Unsupported, "unsupported: OpTypeTensorARM, of the capability TensorsARM")
    );
}

#[test]
fn any_changed_word_gives_an_error_or_valid_ir() {
    let sound = SOUND.words();
    let (mut accepted, mut refused) = (0, 0);
    for position in 0..sound.len() {
        assert!(lower(&sound[..position], &Options::default()).is_err());
        let word = sound[position];
        for changed in [0, u32::MAX, word.wrapping_sub(1), word + 1, word + 2, word ^ 8, word + 0x1_0000] {
            let mut words = sound.clone();
            words[position] = changed;
            match lower(&words, &Options::default()) {
                Ok(module) => {
                    accepted += usize::from(
                        module
                            .validate()
                            .map_err(|error| panic!("word {position} as {changed}: {error}"))
                            .is_ok(),
                    )
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(accepted > 50 && refused > 1000, "{accepted} accepted, {refused} refused");
}
