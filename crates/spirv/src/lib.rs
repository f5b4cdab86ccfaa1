//! SPIR-V grammar tables, reader, writer, assembler and disassembler.

#![forbid(unsafe_code)]
