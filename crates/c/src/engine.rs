//! SPIR-V in, SPIR-V out.
