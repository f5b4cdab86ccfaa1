//! Random SPIR-V, for what the frontend turns into other things and random IR therefore lacks:
//! where `NonUniform` and `Volatile` may stand, descriptor heaps, AMD's gathers, and relaxed extended
//! instructions.

use std::fmt::Write;

use super::{DESCRIPTORS, FIRST_FLOAT_INPUT, INVOCATIONS, binding};
use crate::recipe::Choices;

/// The most results that an invocation stores.
const RESULTS: usize = 6;

/// Functions, each with how many operands it takes and how large they may be. A negative limit is
/// for one whose operands must be at least 1.
const FUNCTIONS: [(&str, usize, f32); 26] = [
    ("Sin", 1, 4.0),
    ("Cos", 1, 4.0),
    ("Tan", 1, 1.0),
    ("Asin", 1, 1.0),
    ("Acos", 1, 1.0),
    ("Atan", 1, 256.0),
    ("Atan2", 2, 16.0),
    ("Sinh", 1, 8.0),
    ("Cosh", 1, 8.0),
    ("Tanh", 1, 16.0),
    ("Asinh", 1, 16.0),
    ("Acosh", 1, -16.0),
    ("Atanh", 1, 1.0),
    ("Exp", 1, 8.0),
    ("Exp2", 1, 8.0),
    ("Log", 1, -256.0),
    ("Log2", 1, -256.0),
    ("Pow", 2, -2.0),
    ("InverseSqrt", 1, -256.0),
    ("Degrees", 1, 16.0),
    ("Radians", 1, 256.0),
    ("FSign", 1, 16.0),
    ("RoundEven", 1, 8.0),
    ("FMix", 3, 2.0),
    ("Distance", 2, 16.0),
    ("FaceForward", 3, 16.0),
];

/// A valid shader that runs clean in the strict mode, with the results that it has in the ordinary one.
pub(crate) struct Assembly {
    pub(crate) text: String,
    /// How many its invocations make in all.
    pub(crate) volatile_accesses: u64,
}

/// Builds the accesses through a pointer or a handle, and gives a word that comes of them.
type Accesses = fn(&mut Shader, &str) -> String;

type Statement = fn(&mut Shader, &mut Choices) -> String;

#[derive(Default)]
struct Shader {
    is_fragment: bool,
    has_heap: bool,
    decorations: String,
    constants: String,
    code: String,
    functions: String,
    last_id: u32,
    volatile_accesses: u64,
}

impl Shader {
    fn id(&mut self) -> String {
        self.last_id += 1;
        format!("%{}", self.last_id)
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.code += text.as_ref();
        self.code.push('\n');
    }

    fn value(&mut self, text: impl AsRef<str>) -> String {
        let id = self.id();
        self.line(format!("{id} = {}", text.as_ref()));
        id
    }

    fn constant(&mut self, ty: &str, number: impl std::fmt::Debug) -> String {
        let id = self.id();
        _ = writeln!(self.constants, "{id} = OpConstant {ty} {number:?}");
        id
    }

    fn decorate(&mut self, id: &str, decoration: &str) {
        _ = writeln!(self.decorations, "OpDecorate {id} {decoration}");
    }

    /// Another word for each invocation, below `bound`.
    fn own_word(&mut self, choices: &mut Choices, bound: u32) -> String {
        let [factor, term, bound] =
            [choices.pick(&[1, 5, 7]), choices.below(16) as u32, bound].map(|it| self.constant("%uint", it));
        let product = self.value(format!("OpIMul %uint %who {factor}"));
        let sum = self.value(format!("OpIAdd %uint {product} {term}"));
        self.value(format!("OpUMod %uint {sum} {bound}"))
    }

    fn condition(&mut self, choices: &mut Choices) -> String {
        let word = self.own_word(choices, 2);
        self.value(format!("OpIEqual %bool {word} %zero"))
    }

    /// Builds an `if` with two arms, and gives their labels.
    fn branch(&mut self, condition: &str, then: &str) -> [String; 2] {
        let [first, second, merge] = [(); 3].map(|()| self.id());
        self.line(format!("OpSelectionMerge {merge} None OpBranchConditional {condition} {first} {second}"));
        self.line(format!(
            "{first} = OpLabel {then} OpBranch {merge} {second} = OpLabel OpBranch {merge} {merge} = OpLabel"
        ));
        [first, second]
    }

    /// Makes the accesses in a function that is handed `operand`. Gives its parameter and its result.
    fn call(&mut self, ty: &str, operand: &str, accesses: Accesses) -> [String; 2] {
        let (outer, function, parameter) = (std::mem::take(&mut self.code), self.id(), self.id());
        self.line(format!(
            "{function} = OpFunction %uint None {ty}_function {parameter} = OpFunctionParameter {ty}"
        ));
        self.value("OpLabel");
        let result = accesses(self, &parameter);
        self.line(format!("OpReturnValue {result} OpFunctionEnd"));
        self.functions += &std::mem::replace(&mut self.code, outer);
        [parameter, self.value(format!("OpFunctionCall %uint {function} {operand}"))]
    }

    /// Ends the way to a descriptor, here or in a function. Only the operand of the access itself
    /// has to be decorated.
    fn finish(&mut self, choices: &mut Choices, ty: &str, operand: String, access: Accesses) -> String {
        let [accessed, result] = match choices.chance(65) {
            true => [operand.clone(), access(self, &operand)],
            false => self.call(ty, &operand, access),
        };
        if !self.has_heap {
            self.decorate(&accessed, "NonUniform");
        }
        result
    }

    /// Passes a pointer through a few instructions, some of which may give `other` in its place.
    fn route(&mut self, choices: &mut Choices, ty: &str, mut pointer: String, other: &str) -> String {
        for _ in 0..choices.below(3) {
            let (other, condition) = (self.value(other), self.condition(choices));
            let step = match choices.below(4) {
                0 => format!("OpAccessChain {ty} {pointer}"),
                1 => format!("OpCopyObject {ty} {pointer}"),
                2 => format!("OpSelect {ty} {condition} {pointer} {other}"),
                _ => {
                    let [first, second] = self.branch(&condition, "");
                    format!("OpPhi {ty} {pointer} {first} {other} {second}")
                }
            };
            pointer = self.value(step);
        }
        pointer
    }

    fn read_buffer(&mut self, choices: &mut Choices) -> String {
        let index = if choices.chance(70) { self.own_word(choices, DESCRIPTORS) } else { "%one".into() };
        let pointer = self.value(format!("OpAccessChain %word %buffers {index} %zero"));
        let pointer = self.route(choices, "%word", pointer, "OpAccessChain %word %buffers %zero %zero");
        self.finish(choices, "%word", pointer, |this, pointer| this.value(format!("OpLoad %uint {pointer}")))
    }

    /// Reads a volatile member twice, of a bound buffer or of one at an address.
    fn read_volatile_word(&mut self, choices: &mut Choices) -> String {
        self.volatile_accesses += 2;
        let (ty, block) = match choices.chance(50) {
            true => ("%word", "%flags".to_owned()),
            false => {
                let field = self.value("OpAccessChain %pushed_address %push %one");
                ("%far_word", self.value(format!("OpLoad %far_flags {field}")))
            }
        };
        let pointer = self.value(format!("OpAccessChain {ty} {block} %zero"));
        let pointer = self.route(choices, ty, pointer, &format!("OpAccessChain {ty} {block} %one"));
        let twice: Accesses = |this, pointer| {
            this.value(format!("OpLoad %uint {pointer} Aligned 4"));
            this.value(format!("OpLoad %uint {pointer} Aligned 4"))
        };
        if choices.chance(65) {
            return twice(self, &pointer);
        }
        let [parameter, result] = self.call(ty, &pointer, twice);
        self.decorate(&parameter, "Aliased");
        result
    }

    /// Reads a storage image twice, in a function whose parameter alone says that it is volatile.
    fn read_volatile_texel(&mut self, _: &mut Choices) -> String {
        self.volatile_accesses += 2;
        let [parameter, result] = self.call("%storage_pointer", "%storage", |this, pointer| {
            let image = this.value(format!("OpLoad %storage_image {pointer}"));
            this.value(format!("OpImageRead %vec4 {image} %origin"));
            let texel = this.value(format!("OpImageRead %vec4 {image} %origin"));
            this.first_word(&texel)
        });
        self.decorate(&parameter, "Volatile");
        result
    }

    fn first_word(&mut self, texel: &str) -> String {
        let component = self.value(format!("OpCompositeExtract %float {texel} 0"));
        self.value(format!("OpBitcast %uint {component}"))
    }

    fn read_image(&mut self, choices: &mut Choices) -> String {
        let index = self.own_word(choices, DESCRIPTORS);
        let pointer = self.value(match self.has_heap {
            true => format!("OpUntypedAccessChainKHR %untyped %heap_images %heap {index}"),
            false => format!("OpAccessChain %image_pointer %images {index}"),
        });
        let mut image = self.value(format!("OpLoad %image {pointer}"));
        if choices.chance(30) {
            image = self.value(format!("OpCopyObject %image {image}"));
        }
        self.finish(choices, "%image", image, |this, image| {
            let texel = this.value(format!("OpImageFetch %vec4 {image} %origin Lod %zero"));
            this.first_word(&texel)
        })
    }

    fn filter(&mut self, choices: &mut Choices) -> String {
        let (texture, point) = (self.value("OpLoad %sampled %texture"), self.value("OpLoad %vec2 %point"));
        let level = self.constant("%float", 1.0);
        let texel = self.value(match choices.below(4) {
            0 => format!("OpImageSampleImplicitLod %vec4 {texture} {point}"),
            1 => format!("OpImageGather %vec4 {texture} {point} %zero Lod {level}"),
            2 => format!("OpImageGather %vec4 {texture} {point} %zero Bias {level}"),
            _ => format!("OpImageGather %vec4 {texture} {point} %one"),
        });
        self.first_word(&texel)
    }

    /// An odd number of sixteenths of `limit`, which a half float holds exactly.
    fn operand(&mut self, choices: &mut Choices, limit: f32) -> String {
        let word = self.own_word(choices, 16);
        let (step, start) =
            if limit < 0.0 { (-limit / 16.0, 1.0) } else { (limit / 8.0, limit / 16.0 - limit) };
        let (float, [step, start]) = (
            self.value(format!("OpConvertUToF %float {word}")),
            [step, start].map(|it| self.constant("%float", it)),
        );
        let product = self.value(format!("OpFMul %float {float} {step}"));
        self.value(format!("OpFAdd %float {product} {start}"))
    }

    /// Whether a relaxed computation comes close to the same in full precision.
    fn relaxed(&mut self, choices: &mut Choices) -> String {
        let (name, count, limit) = choices.pick(&FUNCTIONS);
        let factors = choices
            .chance(15)
            .then(|| [(); 2].map(|()| self.constant("%float", choices.pick(&[3.0, 256.0, 320.0]))));
        let limit = if factors.is_some() { 0.125 } else { limit };
        let operands: Vec<String> = (0..count).map(|_| self.operand(choices, limit)).collect();
        let [relaxed, exact] = [true, false].map(|is_relaxed| {
            let step = |this: &mut Self, text: String| {
                let id = this.value(text);
                if is_relaxed {
                    this.decorate(&id, "RelaxedPrecision");
                }
                id
            };
            // A factor that no optimizer knows to be 1 keeps the two from being merged.
            let own = |operand: &String| {
                if is_relaxed {
                    operand.clone()
                } else {
                    self.value(format!("OpFMul %float {operand} %unknown"))
                }
            };
            let operands: Vec<String> = operands.iter().map(own).collect();
            match &factors {
                Some(factors) => factors.iter().fold(operands[0].clone(), |left, right| {
                    step(self, format!("OpFMul %float {left} {right}"))
                }),
                None => step(self, format!("OpExtInst %float %glsl {name} {}", operands.join(" "))),
            }
        });
        let (share, error) =
            (self.constant("%float", 0.02), self.value(format!("OpFSub %float {relaxed} {exact}")));
        let [error, size] = [error, exact].map(|it| self.value(format!("OpExtInst %float %glsl FAbs {it}")));
        let tolerance = self.value(format!("OpExtInst %float %glsl Fma {size} {share} {share}"));
        let is_close = self.value(format!("OpFOrdLessThan %bool {error} {tolerance}"));
        self.value(format!("OpSelect %uint {is_close} %one %zero"))
    }

    fn text(self) -> String {
        let Self { is_fragment, has_heap, decorations, constants, code, functions, .. } = self;
        let only = |is_wanted: bool, text: &str| if is_wanted { text.to_owned() } else { String::new() };
        let capabilities = only(is_fragment, "OpCapability ImageGatherBiasLodAMD ")
            + &only(has_heap, "OpCapability UntypedPointersKHR OpCapability DescriptorHeapEXT");
        let extensions = only(is_fragment, r#"OpExtension "SPV_AMD_texture_gather_bias_lod" "#)
            + &only(
                has_heap,
                r#"OpExtension "SPV_KHR_untyped_pointers" OpExtension "SPV_EXT_descriptor_heap""#,
            );
        let interface =
            format!("%index %data %flags %push %buffers %images %storage {}", only(has_heap, "%heap"));
        let entry = match is_fragment {
            true => format!(
                r#"OpEntryPoint Fragment %main "main" {interface} %texture %point OpExecutionMode %main OriginUpperLeft
                OpDecorate %index Location 0 OpDecorate %index Flat OpDecorate %point Location {FIRST_FLOAT_INPUT}"#
            ),
            false => format!(
                r#"OpEntryPoint GLCompute %main "main" {interface} OpExecutionMode %main LocalSize {INVOCATIONS} 1 1
                OpDecorate %index BuiltIn LocalInvocationIndex"#
            ),
        };
        let bound = [
            ("data", binding::DATA),
            ("flags", binding::SIGNALS),
            ("storage", binding::STORAGE_IMAGE),
            ("buffers", binding::STORAGE_BUFFERS),
            ("images", binding::TEXTURES),
            ("texture", binding::TEXTURES + 1),
        ];
        let bindings = bound
            .map(|(name, at)| format!("OpDecorate %{name} DescriptorSet 0 OpDecorate %{name} Binding {at}"))
            .join("\n");
        let heap_layout = only(
            has_heap,
            "OpDecorate %heap BuiltIn ResourceHeapEXT OpDecorateId %heap_images ArrayStrideIdEXT %size",
        );
        let heap = only(
            has_heap,
            "%untyped = OpTypeUntypedPointerKHR UniformConstant %heap = OpUntypedVariableKHR %untyped UniformConstant
            %size = OpConstantSizeOfEXT %uint %image %heap_images = OpTypeRuntimeArray %image",
        );
        format!(
            r#"OpCapability Shader OpCapability ShaderNonUniform OpCapability VariablePointers
            OpCapability PhysicalStorageBufferAddresses {capabilities}
            {extensions}
            %glsl = OpExtInstImport "GLSL.std.450"
            OpMemoryModel PhysicalStorageBuffer64 GLSL450
            {entry}
            {bindings}
            {heap_layout}
            OpDecorate %words ArrayStride 4 OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
            OpDecorate %Word Block OpMemberDecorate %Word 0 Offset 0
            OpDecorate %Flags Block OpMemberDecorate %Flags 0 Offset 0 OpMemberDecorate %Flags 1 Offset 4
            OpMemberDecorate %Flags 0 Volatile OpMemberDecorate %Flags 1 Volatile
            OpDecorate %Far Block OpMemberDecorate %Far 0 Offset 1024 OpMemberDecorate %Far 1 Offset 1028
            OpMemberDecorate %Far 0 Volatile OpMemberDecorate %Far 1 Volatile
            OpDecorate %Push Block OpMemberDecorate %Push 0 Offset 0 OpMemberDecorate %Push 1 Offset 32
            {decorations}
            %void = OpTypeVoid %bool = OpTypeBool %uint = OpTypeInt 32 0 %float = OpTypeFloat 32
            %uvec2 = OpTypeVector %uint 2 %vec2 = OpTypeVector %float 2 %vec4 = OpTypeVector %float 4
            %zero = OpConstant %uint 0 %one = OpConstant %uint 1 %count = OpConstant %uint {DESCRIPTORS}
            %origin = OpConstantNull %uvec2
            %words = OpTypeRuntimeArray %uint %Data = OpTypeStruct %words %Word = OpTypeStruct %uint
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown %sampled = OpTypeSampledImage %image
            %Words = OpTypeArray %Word %count %Images = OpTypeArray %image %count
            %word = OpTypePointer StorageBuffer %uint %pushed = OpTypePointer PushConstant %uint
            %image_pointer = OpTypePointer UniformConstant %image
            %word_function = OpTypeFunction %uint %word %image_function = OpTypeFunction %uint %image
            %Flags = OpTypeStruct %uint %uint %Far = OpTypeStruct %uint %uint
            %far_flags = OpTypePointer PhysicalStorageBuffer %Far %far_word = OpTypePointer PhysicalStorageBuffer %uint
            %Push = OpTypeStruct %uint %far_flags %pushed_address = OpTypePointer PushConstant %far_flags
            %storage_image = OpTypeImage %float 2D 0 0 0 2 R32f %storage_pointer = OpTypePointer UniformConstant %storage_image
            %far_word_function = OpTypeFunction %uint %far_word %storage_pointer_function = OpTypeFunction %uint %storage_pointer
            %main_function = OpTypeFunction %void
            %flags_pointer = OpTypePointer StorageBuffer %Flags %flags = OpVariable %flags_pointer StorageBuffer
            %storage = OpVariable %storage_pointer UniformConstant
            %index_pointer = OpTypePointer Input %uint %index = OpVariable %index_pointer Input
            %point_pointer = OpTypePointer Input %vec2 %point = OpVariable %point_pointer Input
            %data_pointer = OpTypePointer StorageBuffer %Data %data = OpVariable %data_pointer StorageBuffer
            %push_pointer = OpTypePointer PushConstant %Push %push = OpVariable %push_pointer PushConstant
            %buffers_pointer = OpTypePointer StorageBuffer %Words %buffers = OpVariable %buffers_pointer StorageBuffer
            %images_pointer = OpTypePointer UniformConstant %Images %images = OpVariable %images_pointer UniformConstant
            %texture_pointer = OpTypePointer UniformConstant %sampled %texture = OpVariable %texture_pointer UniformConstant
            {heap}
            {constants}
            %main = OpFunction %void None %main_function %entry = OpLabel
            %who = OpLoad %uint %index
            %first = OpAccessChain %pushed %push %zero %given = OpLoad %uint %first %unknown = OpConvertUToF %float %given
            {code}
            OpReturn OpFunctionEnd
            {functions}"#
        )
    }
}

pub(crate) fn assembly(seed: u32) -> Assembly {
    let choices = &mut Choices::new(seed);
    let mut shader =
        Shader { is_fragment: choices.chance(35), has_heap: choices.chance(20), ..Shader::default() };
    let filters = if shader.is_fragment { 6 } else { 0 };
    let statements: [(usize, Statement); 6] = [
        (4, Shader::read_buffer),
        (4, Shader::read_image),
        (2, Shader::read_volatile_word),
        (1, Shader::read_volatile_texel),
        (filters, Shader::filter),
        (8, Shader::relaxed),
    ];
    let results: Vec<String> =
        (0..=choices.below(RESULTS)).map(|_| choices.weighted(&statements)(&mut shader, choices)).collect();
    for (result, position) in results.iter().zip(0..) {
        let start = shader.constant("%uint", position * INVOCATIONS);
        let index = shader.value(format!("OpIAdd %uint %who {start}"));
        let store =
            format!("OpStore {} {result}", shader.value(format!("OpAccessChain %word %data %zero {index}")));
        if choices.chance(50) {
            let condition = shader.condition(choices);
            shader.branch(&condition, &store);
        } else {
            shader.line(store);
        }
    }
    Assembly { volatile_accesses: shader.volatile_accesses * u64::from(INVOCATIONS), text: shader.text() }
}
