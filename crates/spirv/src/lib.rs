//! SPIR-V grammar tables, reader, writer, assembler and disassembler.
//!
//! Opcodes and enumerants are newtypes with constants spelled as in Khronos's grammar, so they can
//! be matched on, and a number that the tables lack can still be held and shown.

#![forbid(unsafe_code)]

#[macro_use]
mod macros;

mod generated;
mod grammar;
mod reader;
mod requirements;
mod version;

pub use generated::enums::*;
pub use generated::sets::*;
pub use grammar::{Category, Enumerant, InstructionInfo, Op, OperandSpec, Quantifier};
pub use reader::{HEADER_WORDS, Header, Instruction, LiteralString, MAGIC, ReadError, ReadErrorKind, Reader};
pub use requirements::{CapabilitySet, Enabled, Extension, ExtensionSet, Features, Missing, Requirements};
pub use version::Version;
