//! Nacre, a shader compiler's middle end: SPIR-V in, optimized SSA IR out.
//!
//! ```
//! use nacre::ir::Target;
//!
//! # let words = nacre::spirv::decode(include_bytes!("../examples/shaders/tint.spvasm"))?;
//! let shader = nacre::compile(&words, "main", Target::scalar())?;
//! println!("{shader}");
//! # assert!(!shader.to_string().contains("call"));
//! # Ok::<(), nacre::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | compile one entry point | [`compile`] |
//! | optimize SPIR-V to SPIR-V, as `spirv-opt` does | [`optimize()`] |
//! | read any form, with options | [`load`], [`Input`] |
//! | choose passes, add or replace some, or watch them | [`Pipeline`] |
//! | walk, build or change the IR | [`ir`] |
//! | write SPIR-V | [`backend`] |
//! | run a shader | [`interp`] |
//!
//! The default feature `cli` builds the `nacre` command. A library user turns it off.

#![forbid(unsafe_code)]

mod error;
mod fingerprint;
mod input;
pub mod link;
#[cfg(doctest)]
mod manual;
mod optimize;
mod pipeline;

pub use error::Error;
pub use input::{Input, Options};
pub use nacre_interp as interp;
pub use nacre_ir as ir;
pub use nacre_ir_opcodes as opcodes;
pub use nacre_ir_to_spirv as backend;
pub use nacre_lower as lower;
pub use nacre_opt as opt;
pub use nacre_spirv as spirv;
pub use nacre_spirv_to_ir as frontend;
pub use optimize::{FlagError, OptimizeOptions, optimize};
pub use pipeline::{Occurrence, Pipeline, Place, Step, passes};

/// Compiles the entry point called `entry` from the words of a SPIR-V module, with the whole
/// pipeline, as `nacre compile` does.
///
/// # Errors
/// If the module is invalid, unsupported or past a limit, or has no such entry point.
pub fn compile(words: &[u32], entry: &str, target: ir::Target) -> Result<ir::Shader, Error> {
    let mut options = Options::default();
    options.frontend.leave_invariance_to_optimizer = true;
    let mut shader = Input::Spirv(words.into()).shader(entry, &options)?;
    Pipeline::for_target(target).run(&mut shader)?;
    Ok(shader)
}

/// Reads a module in any [form](Input::recognize) with the default options, and does not optimize it.
///
/// ```
/// let module = nacre::load(b"nacre 1\nentry vertex @main\nfn @main() {}")?;
/// assert_eq!(module.entry_points()[0].stage, nacre::ir::Stage::Vertex);
/// # Ok::<(), nacre::Error>(())
/// ```
///
/// # Errors
/// If the input is in no known form, or is invalid, unsupported or past a limit.
pub fn load(bytes: impl AsRef<[u8]>) -> Result<ir::Module, Error> {
    Input::recognize(bytes.as_ref())?.module(&Options::default())
}
