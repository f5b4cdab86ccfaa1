//! SPIR-V grammar tables, reader, writer, assembler and disassembler.
//!
//! Opcodes and enumerants are newtypes with constants spelled as in Khronos's grammar, so they can
//! be matched on, and a number that the tables lack can still be held and shown.
//!
//! | To | Use |
//! |---|---|
//! | get words from a file, however it was saved | [`decode()`] |
//! | walk the instructions, or their typed operands | [`Reader`], [`Parser`] |
//! | write instructions | [`Writer`] |
//! | convert from and to text | [`assemble`], [`disassemble`] |
//! | ask the grammar | [`Op::info`], [`OperandKind`], [`ExtendedSet`] |
//! | ask what a module must declare | [`Features`], [`Capability::implies`], [`Extension::enables`] |

#![forbid(unsafe_code)]

#[macro_use]
mod macros;

mod assembler;
mod decode;
mod disassembler;
mod generated;
mod grammar;
mod lexer;
mod names;
mod number;
mod parser;
mod pattern;
mod reader;
mod requirements;
mod version;
mod word_list;
mod writer;

pub use assembler::{AssembleOptions, assemble, assemble_with, locate};
pub use decode::{DecodeError, Language, decode, decode_text, is_assembly, text_start};
pub use disassembler::{DisassembleOptions, disassemble, disassemble_with};
pub use generated::enums::*;
pub use generated::sets::*;
pub use grammar::{Category, Enumerant, InstructionInfo, Op, OperandSpec, Quantifier};
pub use lexer::TextError;
pub use parser::{Operand, Parser};
pub use reader::{HEADER_WORDS, Header, Instruction, LiteralString, MAGIC, ReadError, ReadErrorKind, Reader};
pub use requirements::{CapabilitySet, Enabled, Extension, ExtensionSet, Features, Missing, Requirements};
pub use version::Version;
pub use writer::{InstructionTooLong, InstructionWriter, Writer, push_string};
