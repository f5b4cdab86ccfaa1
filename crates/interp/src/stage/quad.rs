//! Quads: derivatives, and inputs away from a pixel's centre.
//!
//! A quad is four invocations in a row: upper left, upper right, lower left, lower right. The caller
//! gives each input at the four centres, and between them it is taken to be linear.

use nacre_ir::spirv::{BuiltIn, Decoration, ExecutionMode};
use nacre_ir::{AluOp, Decorations, Intrinsic, Stage};
use nacre_ir_opcodes::{float_from_bits, float_to_bits};

use super::interface::{Place, Wire};
use super::ports::Port;
use crate::alu;
use crate::datum::Datum;
use crate::error::Result;
use crate::execute::Step;
use crate::machine::Machine;

/// A distance from a pixel's centre, in pixels.
pub(crate) type Offset = [f64; 2];

pub(crate) const CENTRE: Offset = [0.0; 2];

/// A pixel has four samples, on a rotated grid. All are covered, so their centroid is the centre.
const SAMPLES: [Offset; 4] = [[-0.125, -0.375], [0.375, -0.125], [-0.375, 0.125], [0.125, 0.375]];

/// Where in its pixel a fragment reads an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sampling {
    #[default]
    Centre,
    OwnSample,
    /// It is not interpolated.
    Flat,
}

impl Sampling {
    pub(super) fn of(decorations: &Decorations) -> Option<Self> {
        let flat =
            [Decoration::Flat, Decoration::PerPrimitiveEXT, Decoration::PerVertexKHR, Decoration::BuiltIn];
        if flat.into_iter().any(|decoration| decorations.has(decoration)) {
            return Some(Self::Flat);
        }
        decorations.has(Decoration::Sample).then_some(Self::OwnSample)
    }
}

/// The bit in which the indices of neighbours differ.
pub(crate) const ACROSS: usize = 1;
pub(crate) const DOWN: usize = 2;

/// The two invocations whose difference is the derivative in a direction, if the whole quad is active.
pub(crate) fn neighbours(active: &[usize], who: usize, direction: usize) -> Option<[usize; 2]> {
    is_quad_whole(active, who).then_some([who & !direction, who | direction])
}

pub(crate) fn is_quad_whole(active: &[usize], who: usize) -> bool {
    active.binary_search(&(who & !3)).is_ok_and(|first| active.get(first + 3) == Some(&(who | 3)))
}

pub(crate) fn is_derivative(intrinsic: Intrinsic) -> bool {
    matches!(
        intrinsic,
        Intrinsic::DDX
            | Intrinsic::DDY
            | Intrinsic::DDX_FINE
            | Intrinsic::DDY_FINE
            | Intrinsic::DDX_COARSE
            | Intrinsic::DDY_COARSE
    )
}

impl Machine<'_> {
    pub(crate) fn has_quads(&self) -> bool {
        let modes = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
        (self.entry.stage == Stage::Fragment || modes.into_iter().any(|mode| self.entry.modes.has(mode)))
            && self.invocations.len().is_multiple_of(4)
            && self.settings.subgroup_size >= 4
    }

    /// A derivative, if the stage has them. One that is neither fine nor coarse is fine.
    pub(crate) fn derivative(&self, intrinsic: Intrinsic, step: &Step<'_>) -> Option<Datum> {
        let ty = step.instruction.ty;
        if !self.has_quads() {
            // The neighbours of a lone fragment are just like it.
            let zero = Datum::zero(ty.lanes()).tainted(step.has_undefined_operand());
            return (self.entry.stage == Stage::Fragment).then_some(zero);
        }
        let is_across = matches!(intrinsic, Intrinsic::DDX | Intrinsic::DDX_FINE | Intrinsic::DDX_COARSE);
        let is_coarse = matches!(intrinsic, Intrinsic::DDX_COARSE | Intrinsic::DDY_COARSE);
        let from = if is_coarse { step.who & !3 } else { step.who };
        let pair = neighbours(step.active, from, if is_across { ACROSS } else { DOWN });
        Some(pair.map_or(self.undefined(ty), |pair| {
            let [first, second] = pair.map(|who| self.read(step.code, who, step.instruction.operands[0]));
            alu::apply(AluOp::Fsub, ty.bits(), &[second, first], ty.lanes(), step.code.mode)
        }))
    }

    /// A float input at an offset from the centre.
    pub(crate) fn input_at(&self, who: usize, place: Place, bits: u8, offset: Offset) -> Option<u64> {
        if offset == CENTRE || bits < 16 || !self.has_quads() {
            return self.input(who, place, 0, bits);
        }
        let at = |who| Some(float_from_bits(self.input(who, place, 0, bits)?, bits));
        let slope = |direction: usize| Some(at(who | direction)? - at(who & !direction)?);
        Some(float_to_bits(at(who)? + offset[0] * slope(ACROSS)? + offset[1] * slope(DOWN)?, bits))
    }

    fn own_sample(&self, who: usize) -> Offset {
        let sample = self.input(who, Place::start(Port::BuiltIn(BuiltIn::SampleId)), 0, 32);
        sample.map_or(CENTRE, |sample| SAMPLES[sample as usize % 4])
    }

    /// What a plain load of an input variable gives.
    pub(super) fn wired_input(&self, who: usize, wire: Wire) -> Option<u64> {
        match wire.qualifiers.sampling {
            Sampling::OwnSample => self.input_at(who, wire.place, wire.bits, self.own_sample(who)),
            _ => self.input(who, wire.place, wire.lane, wire.bits),
        }
    }

    /// The point that an `interpolate_at_*` or a `barycentric_*` names by its last operand.
    pub(crate) fn point(&self, intrinsic: Intrinsic, step: &Step<'_>) -> Offset {
        match (intrinsic, step.operands.last().zip(step.types.last())) {
            _ if !self.has_quads() => CENTRE,
            (Intrinsic::BARYCENTRIC_SAMPLE, _) => self.own_sample(step.who),
            (Intrinsic::INTERPOLATE_AT_SAMPLE | Intrinsic::BARYCENTRIC_AT_SAMPLE, Some((sample, _))) => {
                SAMPLES[sample.first() as usize % 4]
            }
            (Intrinsic::INTERPOLATE_AT_OFFSET | Intrinsic::BARYCENTRIC_AT_OFFSET, Some((offset, ty)))
                if ty.bits() >= 16 =>
            {
                [0, 1].map(|axis| float_from_bits(offset.lanes[axis], ty.bits()))
            }
            _ => CENTRE,
        }
    }

    /// Carries out an `interpolate_at_*`.
    pub(crate) fn interpolate(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Datum> {
        let (who, pointer, offset) = (step.who, self.follow(&step.operands[0]), self.point(intrinsic, step));
        let mut result = self.load(who, pointer, step.pointee(0))?;
        let stride = self.types.element_stride(step.pointee(0)).unwrap_or(0);
        for lane in 0..step.instruction.ty.lanes() {
            let Some(wire) = self.inputs.at(pointer.plus(u64::from(lane) * stride)) else { continue };
            let scalar = if intrinsic == Intrinsic::INTERPOLATE_AT_VERTEX {
                let place = Place { vertex: Some(step.operands[1].first() as u32), ..wire.place };
                self.input(who, place, wire.lane, wire.bits)
            } else if wire.qualifiers.sampling == Sampling::Flat {
                continue;
            } else {
                self.input_at(who, wire.place, wire.bits, offset)
            };
            result.set_lane(lane.into(), scalar);
        }
        Ok(result.tainted(step.has_undefined_operand()))
    }
}
