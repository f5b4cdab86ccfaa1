//! SPIR-V in and SPIR-V out, as a shader build uses Nacre.

mod calls;
mod debug;
mod flags;
mod legalize;
mod size;
mod specialize;

use nacre::interp::Interpreter;
use nacre::ir::{Module, PassContext, Target, cache};
use nacre::{OptimizeOptions, Pipeline, frontend, spirv};

fn assemble(source: &str) -> Vec<u32> {
    spirv::decode(source.as_bytes()).unwrap()
}

fn try_optimize(source: &str, flags: &[&str]) -> Result<Vec<u32>, nacre::Error> {
    let mut options = OptimizeOptions::from_flags(flags).unwrap();
    options.validate = true;
    nacre::optimize(&assemble(source), &options)
}

#[track_caller]
fn optimize(source: &str, flags: &[&str]) -> Vec<u32> {
    try_optimize(source, flags).unwrap_or_else(|error| panic!("{flags:?}: {error}"))
}

/// The disassembly of the output, which the frontend must take as it is.
#[track_caller]
fn listing(source: &str, flags: &[&str]) -> String {
    let words = optimize(source, flags);
    lower(&words);
    spirv::disassemble(&words).unwrap()
}

#[track_caller]
fn lower(words: &[u32]) -> Module {
    frontend::lower(words, &Default::default()).unwrap()
}

/// Runs the whole optimizer, as `adjust` sets it up.
fn optimized(mut module: Module, adjust: impl FnOnce(&mut PassContext)) -> Result<Module, nacre::Error> {
    let mut pipeline = Pipeline::for_target(Target::generic().for_spirv());
    adjust(pipeline.set_validation(true).context_mut());
    pipeline.run(&mut module).map(|_| module)
}

/// The buffer at binding 0 after one workgroup.
#[track_caller]
fn run(module: &Module, words: &[u32]) -> Vec<u32> {
    let mut interpreter = Interpreter::new(module, 0).unwrap();
    interpreter.set_buffer(0, 0, words.iter().copied().flat_map(u32::to_le_bytes).collect());
    interpreter.dispatch([1, 1, 1]).unwrap();
    interpreter.buffer(0, 0).unwrap().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
}

#[track_caller]
fn assert_is_stored_whole(module: &Module) {
    let text = module.to_string();
    assert_eq!(text.parse::<Module>().unwrap().to_string(), text);
    assert_eq!(cache::read(&cache::write(module)).unwrap().to_string(), text);
}

/// A compute shader around a buffer of words, `%data`, with `%u0` to `%u3` and `%pWord` at hand.
fn compute(annotations: &str, declarations: &str, code: &str) -> String {
    format!(
        "OpCapability Shader
        OpCapability GroupNonUniformClustered
        %std = OpExtInstImport \"GLSL.std.450\"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        {annotations}
        OpDecorate %words ArrayStride 4
        OpDecorate %Data Block
        OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %u0 = OpConstant %uint 0
        %u1 = OpConstant %uint 1
        %u2 = OpConstant %uint 2
        %u3 = OpConstant %uint 3
        %words = OpTypeRuntimeArray %uint
        %Data = OpTypeStruct %words
        %pData = OpTypePointer StorageBuffer %Data
        %pWord = OpTypePointer StorageBuffer %uint
        %data = OpVariable %pData StorageBuffer
        {declarations}
        %main = OpFunction %void None %fn
        %top = OpLabel
        {code}
        OpReturn
        OpFunctionEnd"
    )
    .replacen("OpCapability", "; Version: 1.3\nOpCapability", 1)
}
