//! What an entry point decides for all the code that it reaches: its float controls.

use nacre_ir::{Flags, FloatMode, Scalar, Stage};
use nacre_ir_opcodes::{Denormals, Rounding};
use nacre_spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode, Instruction, Op};

use crate::index::{Definition, Index, Marks};
use crate::ty::Ty;

/// The formats of floats, each of which may have its own restrictions.
const FORMATS: [Scalar; 6] =
    [Scalar::F32, Scalar::F16, Scalar::F64, Scalar::BFloat16, Scalar::Float8E4M3, Scalar::Float8E5M2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Environment {
    pub(crate) float_mode: FloatMode,
    /// The restrictions on each of [`FORMATS`].
    by_format: [Flags; FORMATS.len()],
    /// Those on every float, which no `FPFastMathMode` lifts.
    always: Flags,
    /// Whether all formats have the same, so that no instruction's format need be known.
    is_uniform: bool,
    has_fast_math_default: bool,
    /// With AMD's extension, a gather that names no level takes derivatives to choose one.
    pub(crate) gathers_at_implicit_level: bool,
}

fn position(format: Scalar) -> Option<usize> {
    FORMATS.iter().position(|&each| each == format)
}

/// Applies an execution mode that is about rounding or denormals, and ignores any other.
pub(crate) fn with_float_control(floats: FloatMode, mode: ExecutionMode, operands: &[u32]) -> FloatMode {
    let bits = operands.first().and_then(|&width| u8::try_from(width).ok()).unwrap_or(0);
    match mode {
        ExecutionMode::DenormPreserve => floats.with_denormals(bits, Denormals::Preserve),
        ExecutionMode::DenormFlushToZero => floats.with_denormals(bits, Denormals::Flush),
        ExecutionMode::RoundingModeRTE => floats.with_rounding(bits, Rounding::NearestEven),
        ExecutionMode::RoundingModeRTZ => floats.with_rounding(bits, Rounding::TowardZero),
        _ => floats,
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

fn has_gather_levels(index: &Index<'_>) -> bool {
    index.features.capabilities.contains(Capability::ImageGatherBiasLodAMD)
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
        // Only inlining shows which values reach an invariant output, so here all are held to it.
        let always =
            if index.has_invariant && stage != Stage::Compute { Flags::PRECISE } else { Flags::NONE };
        Self {
            float_mode,
            by_format: [flags; FORMATS.len()],
            always,
            is_uniform: true,
            has_fast_math_default: false,
            gathers_at_implicit_level: stage == Stage::Fragment && has_gather_levels(index),
        }
    }

    pub(crate) fn apply(&mut self, index: &Index<'_>, mode: ExecutionMode, operands: &[u32]) {
        match mode {
            ExecutionMode::ContractionOff => self.always |= Flags::NO_CONTRACTION,
            ExecutionMode::SignedZeroInfNanPreserve => {
                if let Some(position) =
                    u8::try_from(operands[0]).ok().and_then(Scalar::float).and_then(position)
                {
                    self.by_format[position] |= Flags::KEEP_SPECIALS;
                    self.is_uniform = false;
                }
            }
            ExecutionMode::DerivativeGroupQuadsKHR | ExecutionMode::DerivativeGroupLinearKHR => {
                self.gathers_at_implicit_level = has_gather_levels(index)
            }
            _ => self.float_mode = with_float_control(self.float_mode, mode, operands),
        }
    }

    /// Applies an `FPFastMathDefault`. Once there is one, a format that has none is allowed nothing.
    pub(crate) fn set_fast_math(&mut self, ty: Ty, mode: u32) {
        if !std::mem::replace(&mut self.has_fast_math_default, true) {
            (self.by_format, self.is_uniform) = ([Flags::EXACT; FORMATS.len()], false);
        }
        if let Some(position) = position(ty.scalar) {
            self.by_format[position] = restrictions(mode, false);
        }
    }

    /// The flags of what `instruction` lowers to, but for relaxed precision.
    #[inline(always)]
    pub(crate) fn flags(
        &self,
        index: &Index<'_>,
        instruction: &Instruction<'_>,
        result: &Definition,
    ) -> Flags {
        let own = self.always | result.flags.without(Flags::RELAXED_PRECISION);
        if self.is_uniform && !result.marks.contains(Marks::FAST_MATH) {
            return own | self.by_format[0];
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
        types
            .filter_map(|ty| position(ty.scalar))
            .fold(Flags::NONE, |flags, position| flags | self.by_format[position])
    }
}
