//! What the machine that code is compiled for can do.

use nacre_ir_opcodes::AluOp;

/// What the machine that code is compiled for can do. The optimizer never creates what it lacks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    /// Whether integer division and conversions from floats are harmless on any operands.
    pub speculate_undefined: bool,
    /// Whether a shift's count is taken modulo the bit size.
    pub shifts_wrap: bool,
    /// Whether a multiplication and an addition should become `ffma`.
    pub fuse_ffma: bool,
    /// Whether arithmetic and phis should have one lane.
    pub scalar: bool,
    /// The most trips of a loop that is unrolled without a hint.
    pub unroll_trips: u32,
}

impl Default for Target {
    fn default() -> Self {
        Self::generic()
    }
}

impl Target {
    /// A GPU with vectors and every operation.
    pub fn generic() -> Self {
        Self {
            speculate_undefined: true,
            shifts_wrap: true,
            fuse_ffma: false,
            scalar: false,
            unroll_trips: 32,
        }
    }

    /// A GPU with every operation, on one lane.
    pub fn scalar() -> Self {
        Self { scalar: true, ..Self::generic() }
    }

    /// The same target for code that goes back to SPIR-V, which promises nothing about undefined corners.
    #[must_use]
    pub fn for_spirv(self) -> Self {
        Self { speculate_undefined: false, shifts_wrap: false, ..self }
    }

    /// Whether the machine has `op` where its unsized operands have `bits` bits.
    #[inline]
    pub fn has(&self, op: AluOp, bits: u8) -> bool {
        op.info().supports_bits(bits)
    }

    /// The most lanes on which the machine does `op` at once.
    #[inline]
    pub fn lanes(&self, _op: AluOp, _bits: u8) -> u8 {
        if self.scalar { 1 } else { 16 }
    }

    /// The most lanes of a phi of `bits` bits.
    #[inline]
    pub fn phi_lanes(&self, _bits: u8) -> u8 {
        if self.scalar { 1 } else { 16 }
    }
}
