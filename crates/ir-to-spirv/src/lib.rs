//! Nacre's SPIR-V back end: writes a Vulkan module that can take the place of its source.
//!
//! The output keeps the source's version, capabilities, entry points and interface. Optimize for
//! it with [`Target::for_spirv`](nacre_ir::Target::for_spirv), since SPIR-V leaves undefined some
//! corners that hardware defines.

#![forbid(unsafe_code)]

// Each line of this list uses only those above it.
// - `number`, `profile` and `selection` are facts: about types, the source, and ALU operations.
// - `module` writes all that is outside functions, and `graph` holds a function's blocks.
// - `code` adds instructions to those, and `alu` chooses the ones for arithmetic.
// - `function` walks the IR, and `verify` reads the result.
mod alu;
mod code;
mod function;
mod graph;
mod module;
mod number;
mod profile;
mod selection;
mod verify;

use nacre_ir::Module;

/// How to write a module.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Leaves out the inputs, outputs and resources that no code uses. Those that matter by their
    /// mere presence stay: inputs that ask for per-sample shading, and outputs that are captured
    /// or have an initializer.
    pub drop_unused_interface: bool,
    /// Leaves out just the unused inputs, likewise.
    pub drop_unused_inputs: bool,
    /// Leaves out just the unused resources and workgroup variables.
    pub drop_unused_resources: bool,
    /// Leaves out the members of buffers that no code reaches. The others keep their offsets.
    pub drop_unused_members: bool,
    /// Aims for the fewest words: loads and stores matrices and other composites whole, and keeps
    /// casts, swizzles and pointers from one block to the next.
    pub prefers_size: bool,
    /// Leaves out `UserSemantic`, `UserTypeGOOGLE` and `CounterBuffer`, and their extensions.
    pub strip_reflection: bool,
    /// Leaves out the open specialization constants that nothing uses.
    pub drop_unused_specializations: bool,
    /// Leaves out the names of variables, types, members and functions, and the source's language.
    pub strip_names: bool,
    /// Masks each shift's count to the width, as the IR defines it. Code that came from SPIR-V and
    /// was optimized for SPIR-V does not need this.
    pub wrap_shifts: bool,
}

/// Why a module cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module holds this, which Vulkan's SPIR-V cannot express with the source's capabilities.
    #[error("unsupported in SPIR-V output: {0}")]
    Unsupported(String),
    /// The output would pass one of SPIR-V's limits.
    #[error("unsupported in SPIR-V output: more than {limit} {what}")]
    #[non_exhaustive]
    Limit {
        /// What there is too much of.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
}

/// Writes a module as SPIR-V words.
///
/// ```
/// use nacre_ir::{Builder, EntryPoint, FunctionData, Module, Stage};
///
/// let mut module = Module::default();
/// let mut function = FunctionData::default();
/// function.body = Some(Builder::new(module.globals_mut()).finish());
/// let function = module.functions_mut().add(function);
/// module.entry_points_mut().push(EntryPoint::new("main", Stage::Vertex, function));
///
/// let words = nacre_ir_to_spirv::write(&module, &Default::default())?;
/// assert!(nacre_spirv::disassemble(&words)?.contains("OpEntryPoint Vertex"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the module is a kernel, holds what SPIR-V cannot express, or would pass a limit.
///
/// # Panics
/// It may, if the module does not pass [`Module::validate`].
pub fn write(module: &Module, options: &Options) -> Result<Vec<u32>, Error> {
    if module.globals().types().is_physical() {
        return Err(Error::Unsupported("an OpenCL kernel".into()));
    }
    let profile = profile::Profile::of(module.header());
    let mut writer = module::ModuleWriter::new(module, &profile, *options);
    if !options.drop_unused_specializations {
        writer.declare_open_constants();
    }
    writer.declare_interface();
    writer.reserve_debug_nodes();
    function::write_all(&mut writer)?;
    writer.entry_points();
    writer.describe_source();
    let words = writer.finish()?;
    verify::check(&words, &profile)?;
    Ok(words)
}
