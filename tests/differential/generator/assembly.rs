//! Random SPIR-V, for what the frontend turns into other things and random IR therefore lacks:
//! where `NonUniform` may stand, descriptor heaps, AMD's gathers, and relaxed extended instructions.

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

#[derive(Default)]
struct Shader {
    is_fragment: bool,
    has_heap: bool,
    decorations: String,
    constants: String,
    code: String,
    functions: String,
    last_id: u32,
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

    /// Ends the way to a descriptor with `access`, here or in a function that is handed `operand`.
    /// Only the operand of the access itself has to be decorated.
    fn finish(
        &mut self,
        choices: &mut Choices,
        ty: &str,
        operand: String,
        access: fn(&mut Self, &str) -> String,
    ) -> String {
        let mark = |this: &mut Self, id: &str| {
            if !this.has_heap {
                this.decorate(id, "NonUniform");
            }
        };
        if choices.chance(65) {
            mark(self, &operand);
            return access(self, &operand);
        }
        let (outer, function, parameter) = (std::mem::take(&mut self.code), self.id(), self.id());
        self.line(format!(
            "{function} = OpFunction %uint None {ty}_function {parameter} = OpFunctionParameter {ty}"
        ));
        self.value("OpLabel");
        mark(self, &parameter);
        let result = access(self, &parameter);
        self.line(format!("OpReturnValue {result} OpFunctionEnd"));
        self.functions += &std::mem::replace(&mut self.code, outer);
        self.value(format!("OpFunctionCall %uint {function} {operand}"))
    }

    fn read_buffer(&mut self, choices: &mut Choices) -> String {
        let index = if choices.chance(70) { self.own_word(choices, DESCRIPTORS) } else { "%one".into() };
        let mut pointer = self.value(format!("OpAccessChain %word %buffers {index} %zero"));
        for _ in 0..choices.below(3) {
            let (other, condition) =
                (self.value("OpAccessChain %word %buffers %zero %zero"), self.condition(choices));
            let step = match choices.below(4) {
                0 => format!("OpAccessChain %word {pointer}"),
                1 => format!("OpCopyObject %word {pointer}"),
                2 => format!("OpSelect %word {condition} {pointer} {other}"),
                _ => {
                    let [first, second] = self.branch(&condition, "");
                    format!("OpPhi %word {pointer} {first} {other} {second}")
                }
            };
            pointer = self.value(step);
        }
        self.finish(choices, "%word", pointer, |this, pointer| this.value(format!("OpLoad %uint {pointer}")))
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
        let interface = format!("%index %data %push %buffers %images {}", only(has_heap, "%heap"));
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
            {capabilities}
            {extensions}
            %glsl = OpExtInstImport "GLSL.std.450"
            OpMemoryModel Logical GLSL450
            {entry}
            {bindings}
            {heap_layout}
            OpDecorate %words ArrayStride 4 OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
            OpDecorate %Word Block OpMemberDecorate %Word 0 Offset 0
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
            %main_function = OpTypeFunction %void
            %index_pointer = OpTypePointer Input %uint %index = OpVariable %index_pointer Input
            %point_pointer = OpTypePointer Input %vec2 %point = OpVariable %point_pointer Input
            %data_pointer = OpTypePointer StorageBuffer %Data %data = OpVariable %data_pointer StorageBuffer
            %push_pointer = OpTypePointer PushConstant %Word %push = OpVariable %push_pointer PushConstant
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

/// A valid shader that runs clean in the strict mode, with the results that it has in the ordinary one.
pub(crate) fn assembly(seed: u32) -> String {
    let choices = &mut Choices::new(seed);
    let mut shader =
        Shader { is_fragment: choices.chance(35), has_heap: choices.chance(20), ..Shader::default() };
    let filters = if shader.is_fragment { 3 } else { 0 };
    let statements: [(usize, fn(&mut Shader, &mut Choices) -> String); 4] =
        [(2, Shader::read_buffer), (2, Shader::read_image), (filters, Shader::filter), (4, Shader::relaxed)];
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
    shader.text()
}
