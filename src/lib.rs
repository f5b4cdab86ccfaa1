//! Nacre, a shader compiler's middle end: SPIR-V in, optimized SSA IR out.

#![forbid(unsafe_code)]

pub use nacre_interp as interp;
pub use nacre_ir as ir;
pub use nacre_ir_opcodes as opcodes;
pub use nacre_ir_to_spirv as backend;
pub use nacre_lower as lower;
pub use nacre_opt as opt;
pub use nacre_spirv as spirv;
pub use nacre_spirv_to_ir as frontend;
