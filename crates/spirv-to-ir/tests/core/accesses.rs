//! What an access inherits from its pointer or handle, whichever way that has come.

use nacre_ir::attribute::{ACCESS, SCOPE, SOURCE_SCOPE};
use nacre_ir::spirv::{Decoration, Scope};
use nacre_ir::{Access, Flags, Instruction, Intrinsic, Module, Operation, TextureOperand};
use nacre_spirv_to_ir::{Options, lower};

use crate::harness::Shader;

/// What `describe` says of each instruction, where it says anything.
fn collect<T>(module: &Module, describe: impl Fn(Instruction<'_>) -> Option<T>) -> Vec<T> {
    let instructions =
        module.functions().bodies().flat_map(|body| body.values().map(|value| body.instruction(value)));
    instructions.filter_map(describe).collect()
}

fn is(instruction: &Instruction<'_>, intrinsic: Intrinsic) -> bool {
    instruction.operation == Operation::Intrinsic(intrinsic)
}

fn is_texture(instruction: &Instruction<'_>) -> bool {
    matches!(instruction.operation, Operation::Texture(_))
}

/// The ways by which `%first`, of the type `%T`, may become the `%it` that `USE` takes. The second
/// of each pair is more functions.
const WAYS: [(&str, &str); 6] = [
    ("%it = OpCopyObject %T %first USE", ""),
    ("%it = OpSelect %T %less %first %second USE", ""),
    (
        "OpSelectionMerge %end None OpBranchConditional %less %then %end %then = OpLabel OpBranch %end
        %end = OpLabel %it = OpPhi %T %first %start %second %then USE",
        "",
    ),
    (
        "OpBranch %head %head = OpLabel %it = OpPhi %T %second %start %later %head USE
        %later = OpCopyObject %T %first OpLoopMerge %end %head None OpBranchConditional %less %head %end
        %end = OpLabel",
        "",
    ),
    (
        "%nothing = OpFunctionCall %void %take %first",
        "%take = OpFunction %void None %taker %it = OpFunctionParameter %T %top = OpLabel USE OpReturn OpFunctionEnd",
    ),
    (
        "%it = OpFunctionCall %T %pass %first USE",
        "%pass = OpFunction %T None %passer %given = OpFunctionParameter %T %top = OpLabel
        OpReturnValue %given OpFunctionEnd",
    ),
];

/// The module for each of [`WAYS`]. The code of `shader` makes `%first` and `%second`.
fn each_way(shader: Shader<'_>, usage: &str) -> impl Iterator<Item = Module> {
    WAYS.iter().map(move |(code, functions)| {
        let shader = Shader {
            globals: &format!(
                "{} %taker = OpTypeFunction %void %T %passer = OpTypeFunction %T %T",
                shader.globals
            ),
            code: &format!("%less = OpULessThan %bool %a %b {} {}", shader.code, code.replace("USE", usage)),
            functions: &functions.replace("USE", usage),
            ..shader
        };
        shader.lower().unwrap_or_else(|error| panic!("{code}: {error}"))
    })
}

const RESOURCES: &str = "%Cell = OpTypeStruct %u32 %Cells = OpTypeArray %Cell %c4
    %cells_pointer = OpTypePointer StorageBuffer %Cells %cells = OpVariable %cells_pointer StorageBuffer
    %Image = OpTypeImage %u32 2D 0 0 0 2 R32ui %Images = OpTypeArray %Image %c4
    %images_pointer = OpTypePointer UniformConstant %Images %image_pointer = OpTypePointer UniformConstant %Image
    %images = OpVariable %images_pointer UniformConstant %others = OpVariable %images_pointer UniformConstant
    %origin = OpConstantNull %u32x2";
const CELL: &str = "OpDecorate %Cell Block OpMemberDecorate %Cell 0 Offset 0";
const TWO_IMAGES: &str = "%p = OpAccessChain %image_pointer %images %c0 %first = OpLoad %Image %p
    %q = OpAccessChain %image_pointer %others %c1 %second = OpLoad %Image %q";

fn image_ways(shader: Shader<'_>) -> Vec<Module> {
    // An image type is declared once, so `%T` takes its name.
    let (globals, code) =
        (RESOURCES.replace('\n', " ").replace("%Image ", "%T "), TWO_IMAGES.replace("%Image ", "%T "));
    each_way(Shader { globals: &globals, code: &code, ..shader }, "OpImageWrite %it %origin %c1").collect()
}

fn non_uniform_accesses(module: &Module) -> Vec<bool> {
    collect(module, |instruction| {
        (is_texture(&instruction) || is(&instruction, Intrinsic::ATOMIC))
            .then(|| instruction.flags.contains(Flags::NON_UNIFORM))
    })
}

#[test]
fn an_access_is_non_uniform_if_its_operand_is_so_decorated() {
    for (decoration, expected) in [("OpDecorate %it NonUniform", true), ("", false)] {
        let shader = Shader {
            capabilities: "OpCapability ShaderNonUniform OpCapability VariablePointers",
            decorations: &format!("{CELL} {decoration}"),
            globals: &format!("{RESOURCES} %T = OpTypePointer StorageBuffer %u32"),
            code: "%first = OpAccessChain %T %cells %a %c0 %second = OpAccessChain %T %cells %b %c0",
            ..Shader::default()
        };
        let direct = each_way(shader, "%old = OpAtomicIAdd %u32 %it %c1 %c0 %c1");
        let chained =
            each_way(shader, "%same = OpAccessChain %T %it %old = OpAtomicIAdd %u32 %same %c1 %c0 %c1");
        for module in direct.chain(chained).chain(image_ways(shader)) {
            assert_eq!(non_uniform_accesses(&module), [expected], "{module}");
        }
    }
}

#[test]
fn with_descriptor_heaps_a_chosen_descriptor_is_non_uniform_unless_it_is_said_to_be_uniform() {
    let cases = [
        ("%a", "", true),
        ("%c1", "", false),
        ("%a", "OpDecorate %a Uniform", false),
        ("%a", "OpDecorateId %a UniformId %c2", false),
    ];
    for (index, decoration, expected) in cases {
        let shader = Shader {
            capabilities: r#"OpCapability UntypedPointersKHR OpCapability DescriptorHeapEXT
                OpExtension "SPV_EXT_descriptor_heap" OpExtension "SPV_KHR_untyped_pointers""#,
            decorations: &format!("{CELL} OpDecorate %heap BuiltIn ResourceHeapEXT {decoration}"),
            globals: &format!(
                "{RESOURCES} %Buffer = OpTypeBufferEXT StorageBuffer %Buffers = OpTypeArray %Buffer %c4
                %untyped = OpTypeUntypedPointerKHR UniformConstant %heap = OpUntypedVariableKHR %untyped UniformConstant"
            ),
            code: &format!(
                "%p = OpUntypedAccessChainKHR %untyped %Images %heap {index}
                %image = OpLoad %Image %p OpImageWrite %image %origin %c1
                %q = OpUntypedAccessChainKHR %untyped %Buffers %heap {index}
                %block = OpBufferPointerEXT %block_pointer %q %word = OpAccessChain %word_pointer %block %c0 %b
                %x = OpAtomicIAdd %u32 %word %c1 %c0 %c1
                %cell = OpAccessChain %word_pointer %cells {index} %c0 %y = OpAtomicIAdd %u32 %cell %c1 %c0 %c1"
            ),
            ..Shader::default()
        };
        assert_eq!(non_uniform_accesses(&shader.lower().unwrap()), [expected; 3], "{index} {decoration}");
    }
}

fn writes(module: &Module) -> Vec<Access> {
    collect(module, |instruction| {
        (is_texture(&instruction) || is(&instruction, Intrinsic::STORE))
            .then(|| instruction.attribute(ACCESS))
    })
}

#[test]
fn a_volatile_member_is_volatile_through_any_pointer() {
    for (class, root) in
        [("PhysicalStorageBuffer", "%flags = OpBitcast %flags_pointer %address"), ("Workgroup", "")]
    {
        let variable = if root.is_empty() { "%flags = OpVariable %flags_pointer Workgroup" } else { "" };
        let shader = Shader {
            capabilities: "OpCapability VariablePointers OpCapability PhysicalStorageBufferAddresses",
            decorations: "OpMemberDecorate %Flags 0 Volatile OpMemberDecorate %Flags 0 Offset 0 OpMemberDecorate %Flags 1 Offset 4",
            globals: &format!(
                "%Flags = OpTypeStruct %u32 %u32 %flags_pointer = OpTypePointer {class} %Flags
                %T = OpTypePointer {class} %u32 {variable}"
            ),
            code: &format!(
                "%address = OpCompositeConstruct %u32x2 %a %b {root}
                %first = OpAccessChain %T %flags %c0 %second = OpAccessChain %T %flags %c1 OpStore %second %c0"
            ),
            ..Shader::default()
        };
        for module in each_way(shader, "OpStore %it %c1") {
            let [neighbour, flag] = writes(&module)[..] else { panic!("{module}") };
            assert_eq!(flag, Access::VOLATILE, "{module}");
            // A pointer that is made from an address may itself point into a volatile member.
            assert!(neighbour == Access::NONE || !root.is_empty(), "{module}");
        }
    }
}

#[test]
fn a_coherent_image_is_coherent_through_any_handle() {
    let cases = [("%images", Access::COHERENT), ("%it", Access::COHERENT), ("%cells", Access::NONE)];
    for (target, expected) in cases {
        let decorations = &format!("{CELL} OpDecorate {target} Coherent");
        for module in image_ways(Shader { decorations, ..Shader::default() }) {
            assert_eq!(writes(&module), [expected], "{module}");
        }
    }
}

#[test]
fn one_set_of_memory_operands_has_a_scope_for_each_side_of_a_copy() {
    let shader = Shader {
        capabilities: "OpCapability VulkanMemoryModel",
        globals: "%Four = OpTypeArray %u32 %c4 %shared = OpTypePointer Workgroup %Four
            %one = OpVariable %shared Workgroup %other = OpVariable %shared Workgroup",
        code: "OpCopyMemory %one %other MakePointerAvailable|MakePointerVisible|NonPrivatePointer %c2 %c5",
        ..Shader::default()
    };
    let scopes = collect(&shader.lower().unwrap(), |copy| {
        is(&copy, Intrinsic::COPY).then(|| (copy.attribute(SCOPE), copy.attribute(SOURCE_SCOPE)))
    });
    assert_eq!(scopes, [(Scope::Workgroup, Scope::QueueFamily)]);
}

#[test]
fn a_decoration_for_image_processing_reaches_the_variable() {
    for target in ["%element", "%parameter"] {
        let shader = Shader {
            capabilities: r#"OpCapability TextureBlockMatchQCOM OpExtension "SPV_QCOM_image_processing""#,
            decorations: &format!(
                r#"OpName %images "images" {CELL} OpDecorate {target} BlockMatchTextureQCOM"#
            ),
            globals: &format!("{RESOURCES} %taker = OpTypeFunction %void %image_pointer"),
            code: "%element = OpAccessChain %image_pointer %images %a %nothing = OpFunctionCall %void %take %element",
            functions: "%take = OpFunction %void None %taker %parameter = OpFunctionParameter %image_pointer
                %top = OpLabel OpReturn OpFunctionEnd",
            ..Shader::default()
        };
        let module = shader.lower().unwrap();
        let variables = module.globals().variables().map(|(_, variable)| variable);
        let decorated =
            variables.filter(|variable| variable.decorations.has(Decoration::BlockMatchTextureQCOM));
        assert_eq!(decorated.map(|variable| variable.name.as_deref()).collect::<Vec<_>>(), [Some("images")]);
    }
}

#[test]
fn with_amds_extension_a_fragment_shaders_gather_takes_derivatives() {
    let extension = r#"OpCapability ImageGatherBiasLodAMD OpExtension "SPV_AMD_texture_gather_bias_lod""#;
    let cases = [
        (extension, "Fragment", "", true),
        (extension, "Fragment", "Lod %half", false),
        (extension, "Vertex", "", false),
        ("", "Fragment", "", false),
    ];
    for (extension, stage, operands, expected) in cases {
        let text = format!(
            r#"OpCapability Shader {extension} OpMemoryModel Logical GLSL450 OpEntryPoint {stage} %main "main" %texture
            %void = OpTypeVoid %type = OpTypeFunction %void %f32 = OpTypeFloat 32 %u32 = OpTypeInt 32 0
            %f32x2 = OpTypeVector %f32 2 %f32x4 = OpTypeVector %f32 4 %half = OpConstant %f32 0.5
            %place = OpConstantNull %f32x2 %red = OpConstant %u32 0
            %Image = OpTypeImage %f32 2D 0 0 0 1 Unknown %Both = OpTypeSampledImage %Image
            %pointer = OpTypePointer UniformConstant %Both %texture = OpVariable %pointer UniformConstant
            %main = OpFunction %void None %type %top = OpLabel %both = OpLoad %Both %texture
            %texels = OpImageGather %f32x4 %both %place %red {operands}
            OpReturn OpFunctionEnd"#
        );
        let module = lower(&nacre_spirv::assemble(&text).unwrap(), &Options::default()).unwrap();
        let takes_derivatives = collect(&module, |instruction| match instruction.operation {
            Operation::Texture(texture) => {
                Some((texture.has_implicit_derivatives(), texture.has(TextureOperand::Bias)))
            }
            _ => None,
        });
        assert_eq!(takes_derivatives, [(expected, expected)], "{extension} {stage} {operands}");
    }
}
