//! Linking, checked by running the result.

use nacre_interp::Interpreter;
use nacre_ir::{Linkage, Module};
use nacre_spirv_to_ir::{LinkError, Options, link, link_math, lower};

/// A module with some common types, from its entry point and decorations, and then all the rest.
fn module(head: &str, rest: &str) -> Module {
    let text = format!(
        r#"OpCapability Addresses OpCapability Kernel OpCapability Linkage OpCapability Int64
        %cl = OpExtInstImport "OpenCL.std" OpMemoryModel Physical64 OpenCL
        {head}
        %void = OpTypeVoid %bool = OpTypeBool %u32 = OpTypeInt 32 0 %f32 = OpTypeFloat 32 %f32x2 = OpTypeVector %f32 2
        %c0 = OpConstant %u32 0 %c1 = OpConstant %u32 1 %c3 = OpConstant %u32 3 %c100 = OpConstant %u32 100
        %global = OpTypePointer CrossWorkgroup %u32 %constant = OpTypePointer UniformConstant %u32
        %kernel = OpTypeFunction %void %global %on_word = OpTypeFunction %u32 %u32 %on_float = OpTypeFunction %f32 %f32
        {rest}"#
    );
    lower(&nacre_spirv::assemble(&text).unwrap(), &Options::default()).unwrap()
}

fn run(module: &Module, words: [u32; 2]) -> [u32; 2] {
    let mut interpreter = Interpreter::new(module, 0).unwrap();
    interpreter.set_buffer(0, 0, words.iter().flat_map(|word| word.to_le_bytes()).collect());
    interpreter.dispatch([1, 1, 1]).unwrap();
    let bytes = interpreter.buffer(0, 0).unwrap();
    [0, 4].map(|start| u32::from_le_bytes(bytes[start..start + 4].try_into().unwrap()))
}

fn imports(module: &Module) -> Vec<&str> {
    let imports = module.functions().iter().filter(|(_, function)| function.linkage == Linkage::Import);
    imports.filter_map(|(_, function)| function.name.as_deref()).collect()
}

/// Stores `sum(*data) + bias`, and exports `scale`, whose code is given.
fn program(scale: &str) -> Module {
    module(
        r#"OpEntryPoint Kernel %main "main" %bias
        OpDecorate %sum LinkageAttributes "sum" Import OpDecorate %bias LinkageAttributes "bias" Import
        OpDecorate %scale LinkageAttributes "scale" Export"#,
        &format!(
            "%bias = OpVariable %constant UniformConstant
            %sum = OpFunction %u32 None %on_word %count = OpFunctionParameter %u32 OpFunctionEnd
            %scale = OpFunction %u32 None %on_word %x = OpFunctionParameter %u32 %a = OpLabel
            %y = {scale} OpReturnValue %y OpFunctionEnd
            %main = OpFunction %void None %kernel %data = OpFunctionParameter %global %b = OpLabel
            %n = OpLoad %u32 %data %total = OpFunctionCall %u32 %sum %n %more = OpLoad %u32 %bias
            %result = OpIAdd %u32 %total %more OpStore %data %result OpReturn OpFunctionEnd"
        ),
    )
}

/// Exports `bias`, and `sum(n)`: `scale` of the sum of the first `n` of 100, 3, 1.
fn library() -> Module {
    module(
        r#"OpDecorate %sum LinkageAttributes "sum" Export OpDecorate %bias LinkageAttributes "bias" Export
        OpDecorate %scale LinkageAttributes "scale" Import OpDecorate %unused LinkageAttributes "unused" Export"#,
        "%list = OpTypeArray %u32 %c3 %to_list = OpTypePointer UniformConstant %list
        %entries = OpConstantComposite %list %c100 %c3 %c1 %table = OpVariable %to_list UniformConstant %entries
        %bias = OpVariable %constant UniformConstant %c1
        %scale = OpFunction %u32 None %on_word %x = OpFunctionParameter %u32 OpFunctionEnd
        %unused = OpFunction %u32 None %on_word %z = OpFunctionParameter %u32 %u = OpLabel OpReturnValue %z OpFunctionEnd
        %sum = OpFunction %u32 None %on_word %n = OpFunctionParameter %u32 %start = OpLabel OpBranch %loop
        %loop = OpLabel %i = OpPhi %u32 %c0 %start %next %loop %before = OpPhi %u32 %c0 %start %after %loop
        %place = OpInBoundsAccessChain %constant %table %i %entry = OpLoad %u32 %place
        %after = OpIAdd %u32 %before %entry %next = OpIAdd %u32 %i %c1 %again = OpULessThan %bool %next %n
        OpBranchConditional %again %loop %end
        %end = OpLabel %scaled = OpFunctionCall %u32 %scale %after OpReturnValue %scaled OpFunctionEnd",
    )
}

#[test]
fn functions_and_variables_resolve_in_both_directions() {
    let mut module = program("OpIMul %u32 %x %c3");
    assert_eq!(imports(&module), ["sum"]);
    link(&mut module, &library()).unwrap();
    assert!(imports(&module).is_empty());
    assert!(!module.to_string().contains("unused"));
    assert_eq!(run(&module, [2, 0]), [103 * 3 + 1, 0]);
}

#[test]
fn a_cycle_of_calls_is_refused_and_changes_nothing() {
    let mut module = program("OpFunctionCall %u32 %sum %x");
    let before = module.to_string();
    assert!(matches!(link(&mut module, &library()), Err(LinkError::Invalid(_))));
    assert_eq!(module.to_string(), before);
}

#[test]
fn types_and_addressing_must_agree() {
    let other = module(
        r#"OpDecorate %sum LinkageAttributes "sum" Export"#,
        "%sum = OpFunction %void None %kernel %data = OpFunctionParameter %global %a = OpLabel OpReturn OpFunctionEnd",
    );
    let mut module = program("OpIMul %u32 %x %c3");
    assert_eq!(link(&mut module, &other), Err(LinkError::Mismatch("sum".into())));
    assert_eq!(link(&mut module, &Module::default()), Err(LinkError::Addressing));
}

#[test]
fn precise_operations_become_calls_where_the_library_has_them() {
    // A made-up sine, 2 cos(x), of a made-up cosine, -x.
    let library = module(
        r#"OpDecorate %sin LinkageAttributes "_Z3sinf" Export OpDecorate %cos LinkageAttributes "_Z3cosf" Export"#,
        "%sin = OpFunction %f32 None %on_float %x = OpFunctionParameter %f32 %a = OpLabel
        %cosine = OpExtInst %f32 %cl cos %x %twice = OpFAdd %f32 %cosine %cosine OpReturnValue %twice OpFunctionEnd
        %cos = OpFunction %f32 None %on_float %y = OpFunctionParameter %f32 %b = OpLabel
        %negated = OpFNegate %f32 %y OpReturnValue %negated OpFunctionEnd",
    );
    let mut module = module(
        r#"OpEntryPoint Kernel %main "main""#,
        "%pair = OpTypePointer CrossWorkgroup %f32x2 %on_pair = OpTypeFunction %void %pair
        %main = OpFunction %void None %on_pair %data = OpFunctionParameter %pair %a = OpLabel %x = OpLoad %f32x2 %data
        %sine = OpExtInst %f32x2 %cl sin %x %result = OpExtInst %f32x2 %cl exp2 %sine
        OpStore %data %result OpReturn OpFunctionEnd",
    );
    link_math(&mut module, &library).unwrap();
    let text = module.to_string();
    assert!(text.contains("cl_exp2") && !text.contains("cl_sin") && !text.contains("cl_cos"), "{text}");
    assert_eq!(run(&module, [1.0, -2.0].map(f32::to_bits)), [0.25, 16.0].map(f32::to_bits));
}

#[test]
fn a_modulo_is_made_of_the_librarys_remainder() {
    let library = module(
        r#"OpDecorate %fmod LinkageAttributes "_Z4fmodff" Export"#,
        "%on_floats = OpTypeFunction %f32 %f32 %f32 %fmod = OpFunction %f32 None %on_floats
        %x = OpFunctionParameter %f32 %y = OpFunctionParameter %f32 %a = OpLabel
        %ratio = OpFDiv %f32 %x %y %whole = OpExtInst %f32 %cl trunc %ratio %part = OpFMul %f32 %whole %y
        %rest = OpFSub %f32 %x %part OpReturnValue %rest OpFunctionEnd",
    );
    let unlinked = module(
        r#"OpEntryPoint Kernel %main "main""#,
        "%pair = OpTypePointer CrossWorkgroup %f32x2 %on_pair = OpTypeFunction %void %pair
        %main = OpFunction %void None %on_pair %data = OpFunctionParameter %pair %a = OpLabel %x = OpLoad %f32x2 %data
        %swapped = OpVectorShuffle %f32x2 %x %x 1 0 %result = OpFMod %f32x2 %x %swapped
        OpStore %data %result OpReturn OpFunctionEnd",
    );
    let mut linked = unlinked.clone();
    link_math(&mut linked, &library).unwrap();
    assert!(unlinked.to_string().contains("cl_mod") && !linked.to_string().contains("cl_"), "{linked}");
    for (input, output) in [([7.0, 3.0], [1.0, 3.0]), ([7.0, -3.0], [-2.0, 4.0]), ([6.0, -3.0], [-0.0, 3.0])]
    {
        for module in [&unlinked, &linked] {
            assert_eq!(run(module, input.map(f32::to_bits)), output.map(f32::to_bits));
        }
    }
}
