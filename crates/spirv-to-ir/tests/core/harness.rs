//! A compute shader over one buffer of words, into which each test puts its own parts.

use nacre_interp::Interpreter;
use nacre_ir::Module;
use nacre_spirv_to_ir::{Error, Options, lower};

/// `code` starts with `%a` to `%d` loaded from the first four words, which `%pa` to `%pd` point to.
/// `%0` to `%9` would be ids, so the constants are `%c0` to `%c9`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shader<'a> {
    pub(crate) capabilities: &'a str,
    pub(crate) decorations: &'a str,
    pub(crate) globals: &'a str,
    pub(crate) locals: &'a str,
    pub(crate) code: &'a str,
    pub(crate) functions: &'a str,
}

pub(crate) fn code(code: &str) -> Shader<'_> {
    Shader { code, ..Shader::default() }
}

impl Shader<'_> {
    pub(crate) fn text(&self) -> String {
        let Self { capabilities, decorations, globals, locals, code, functions } = self;
        let constants: String = (0..10).map(|n| format!("%c{n} = OpConstant %u32 {n}\n")).collect();
        let load = |(position, name)| {
            format!(
                "%p{name} = OpAccessChain %word_pointer %buffer %c0 %c{position}\n%{name} = OpLoad %u32 %p{name}\n"
            )
        };
        let loads: String = ["a", "b", "c", "d"].into_iter().enumerate().map(load).collect();
        format!(
            r#"OpCapability Shader
            {capabilities}
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %buffer
            OpExecutionMode %main LocalSize 1 1 1
            {decorations}
            OpDecorate %words ArrayStride 4 OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
            %void = OpTypeVoid %bool = OpTypeBool %u32 = OpTypeInt 32 0 %f32 = OpTypeFloat 32
            %u32x2 = OpTypeVector %u32 2 %f32x2 = OpTypeVector %f32 2
            %words = OpTypeRuntimeArray %u32 %Block = OpTypeStruct %words
            %block_pointer = OpTypePointer StorageBuffer %Block %word_pointer = OpTypePointer StorageBuffer %u32
            %local_word = OpTypePointer Function %u32 %main_type = OpTypeFunction %void
            %buffer = OpVariable %block_pointer StorageBuffer
            {constants}
            {globals}
            %main = OpFunction %void None %main_type
            %start = OpLabel
            {locals}
            {loads}
            {code}
            OpReturn
            OpFunctionEnd
            {functions}"#
        )
    }

    pub(crate) fn words(&self) -> Vec<u32> {
        nacre_spirv::assemble(&self.text()).unwrap()
    }

    pub(crate) fn lower_with(&self, options: &Options) -> Result<Module, Error> {
        let module = lower(&self.words(), options)?;
        module.validate().unwrap();
        Ok(module)
    }

    pub(crate) fn lower(&self) -> Result<Module, Error> {
        self.lower_with(&Options::default())
    }

    pub(crate) fn run(&self, input: [u32; 4]) -> [u32; 4] {
        run(&self.lower().unwrap(), input)
    }
}

pub(crate) fn run(module: &Module, input: [u32; 4]) -> [u32; 4] {
    let mut interpreter = Interpreter::new(module, 0).unwrap();
    interpreter.set_buffer(0, 0, input.map(u32::to_le_bytes).concat());
    interpreter.dispatch([1, 1, 1]).unwrap();
    let bytes = interpreter.buffer(0, 0).unwrap();
    std::array::from_fn(|word| u32::from_le_bytes(bytes[4 * word..][..4].try_into().unwrap()))
}
