//! What an entry point decides for all the code that it reaches: its float controls.

use nacre_ir::{Flags, FloatMode, Scalar, Stage};
use nacre_ir_opcodes::{Denormals, Rounding};
use nacre_spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode, Instruction, Op};

use crate::index::{Definition, Index, Marks};
use crate::ty::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Environment {
    pub(super) float_mode: FloatMode,
    /// The restrictions on floats of 16, 32 and 64 bits, and on the other formats.
    by_width: [Flags; 4],
    /// Those on every float, which no `FPFastMathMode` lifts.
    always: Flags,
    /// Whether the four are the same, so that no instruction's width need be known.
    is_uniform: bool,
}

fn position(bits: u32) -> Option<usize> {
    [16, 32, 64].iter().position(|&width| width == bits)
}

fn position_of(ty: Ty) -> Option<usize> {
    if Scalar::float(ty.bits) == Some(ty.scalar) {
        position(ty.bits.into())
    } else {
        ty.scalar.is_float().then_some(3)
    }
}

/// What an `FPFastMathMode` does not allow.
fn restrictions(mode: u32, may_contract: bool) -> Flags {
    let mode = FPFastMathMode(mode);
    if mode.contains(FPFastMathMode::Fast) {
        return Flags::NONE;
    }
    let unless = |allowed, flags| if mode.contains(allowed) { Flags::NONE } else { flags };
    unless(FPFastMathMode::NotNaN, Flags::KEEP_NAN)
        | unless(FPFastMathMode::NotInf, Flags::KEEP_INFINITY)
        | unless(FPFastMathMode::NSZ, Flags::KEEP_SIGNED_ZERO)
        | unless(
            FPFastMathMode::AllowContract,
            if may_contract { Flags::NONE } else { Flags::NO_CONTRACTION },
        )
        | unless(FPFastMathMode::AllowReassoc, Flags::NO_REASSOCIATION)
        | unless(FPFastMathMode::AllowTransform, Flags::NO_TRANSFORM)
}

impl Environment {
    /// That of exported functions.
    pub(crate) fn of_library(index: &Index<'_>) -> Self {
        Self::of_stage(index, Stage::Kernel)
    }

    /// That of an entry point with no execution modes.
    pub(crate) fn of_stage(index: &Index<'_>, stage: Stage) -> Self {
        let (mut flags, mut float_mode) = (Flags::NONE, FloatMode::default());
        if index.is_kernel {
            flags = Flags::EXACT.without(Flags::NO_CONTRACTION);
            float_mode = [16, 32, 64]
                .into_iter()
                .fold(float_mode, |mode, bits| mode.with_rounding(bits, Rounding::NearestEven));
        }
        // Which values reach an invariant output is not traced, so all are held to it.
        let always =
            if index.has_invariant && stage != Stage::Compute { Flags::PRECISE } else { Flags::NONE };
        Self { float_mode, by_width: [flags; 4], always, is_uniform: true }
    }

    pub(crate) fn apply(&mut self, mode: ExecutionMode, operands: &[u32]) {
        let width = operands.first().copied().unwrap_or(0);
        let (floats, bits) = (self.float_mode, u8::try_from(width).unwrap_or(0));
        match mode {
            ExecutionMode::ContractionOff => self.always |= Flags::NO_CONTRACTION,
            ExecutionMode::DenormPreserve => {
                self.float_mode = floats.with_denormals(bits, Denormals::Preserve)
            }
            ExecutionMode::DenormFlushToZero => {
                self.float_mode = floats.with_denormals(bits, Denormals::Flush)
            }
            ExecutionMode::RoundingModeRTE => {
                self.float_mode = floats.with_rounding(bits, Rounding::NearestEven)
            }
            ExecutionMode::RoundingModeRTZ => {
                self.float_mode = floats.with_rounding(bits, Rounding::TowardZero)
            }
            ExecutionMode::SignedZeroInfNanPreserve => {
                if let Some(position) = position(width) {
                    self.by_width[position] |= Flags::KEEP_SPECIALS;
                    self.is_uniform = false;
                }
            }
            _ => {}
        }
    }

    /// Applies an `FPFastMathDefault`.
    pub(crate) fn set_fast_math(&mut self, ty: Ty, mode: u32) {
        if let Some(position) = position_of(ty) {
            self.by_width[position] = restrictions(mode, false);
            self.is_uniform = false;
        }
    }

    /// The flags of what `instruction` lowers to.
    #[inline]
    pub(super) fn flags(
        &self,
        index: &Index<'_>,
        instruction: &Instruction<'_>,
        result: &Definition,
    ) -> Flags {
        let own = self.always | result.flags;
        if self.is_uniform && !result.marks.contains(Marks::FAST_MATH) {
            return own | self.by_width[0];
        }
        own | self.float_controls(index, instruction, result)
    }

    fn float_controls(&self, index: &Index<'_>, instruction: &Instruction<'_>, result: &Definition) -> Flags {
        if let Some(mode) = instruction.result().and_then(|id| index.literal(id, Decoration::FPFastMathMode))
        {
            return restrictions(
                mode,
                index.is_kernel && !index.features.capabilities.contains(Capability::FloatControls2),
            );
        }
        let first = if instruction.op() == Op::ExtInst { 2 } else { 0 };
        let operand = instruction.arguments().get(first).map(|&id| &index.definitions[id as usize]);
        let types = [Some(result.ty), operand.map(|operand| operand.ty)].into_iter().flatten();
        types.filter_map(position_of).fold(Flags::NONE, |flags, position| flags | self.by_width[position])
    }
}
