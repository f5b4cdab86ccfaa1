//! Nacre's SPIR-V frontend: a module's words in, checked IR out.
//!
//! ```
//! use nacre_spirv_to_ir::{Options, lower};
//!
//! let words = nacre_spirv::assemble(
//!     r#"        OpCapability Shader
//!                OpMemoryModel Logical GLSL450
//!                OpEntryPoint GLCompute %main "main"
//!                OpExecutionMode %main LocalSize 8 8 1
//!        %void = OpTypeVoid
//!        %type = OpTypeFunction %void
//!        %main = OpFunction %void None %type
//!       %start = OpLabel
//!                OpReturn
//!                OpFunctionEnd"#,
//! )?;
//! let module = lower(&words, &Options::default())?;
//! assert_eq!(module.entry_points()[0].workgroup_size(), Some([8, 8, 1]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Whatever the words, the answer is an [`Error`] or IR that validates. A [`Frontend`] reads a
//! module once, and then lowers its entry points one at a time.

#![forbid(unsafe_code)]

#[macro_use]
mod macros;

mod context;
mod error;
mod extended;
mod families;
mod frontend;
mod function;
mod graph;
mod id_table;
mod import;
mod index;

mod options;
mod structurize;
mod ty;

pub use error::{Error, ErrorKind};
pub use frontend::{Frontend, lower};
pub use index::{EntryPointInfo, SpecializationConstant};
pub use nacre_ir::link::{LinkError, link, link_math};
pub use options::{Limit, Limits, Options, Specialization};
