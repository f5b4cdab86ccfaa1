//! Conversions between numbers, and bitcasts.

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, Build, Flags, Scalar, Source, ValueType};
use nacre_ir_opcodes::{AluType, BaseType, Conversion, Rounding};
use nacre_spirv::{Decoration, FPRoundingMode, Op};

use super::composites::Scalars;
use crate::context::Context;
use crate::error::Result;
use crate::ty::{Sort, Ty};

/// What a conversion instruction reads its operand and its result as: the opcode, not the type,
/// says whether an integer is signed.
pub(crate) fn conversion_signs(op: Op, from: Ty, to: Ty) -> Result<(Scalar, Scalar)> {
    let signs = match op {
        Op::ConvertFToU => (None, Some(false)),
        Op::ConvertFToS => (None, Some(true)),
        Op::ConvertSToF => (Some(true), None),
        Op::ConvertUToF => (Some(false), None),
        Op::UConvert => (Some(false), Some(false)),
        Op::SConvert => (Some(true), Some(true)),
        Op::SatConvertSToU => (Some(true), Some(false)),
        Op::SatConvertUToS => (Some(false), Some(true)),
        _ => (None, None),
    };
    let read = |ty: Ty, signed: Option<bool>| match signed {
        Some(signed) => Scalar::integer(ty.bits, signed).filter(|_| ty.sort == Sort::Integer),
        None => ty.is_any_float().then_some(ty.scalar),
    };
    let scalars = read(from, signs.0).zip(read(to, signs.1)).filter(|_| from.lanes == to.lanes);
    scalars.ok_or_else(|| invalid!("{op} cannot convert {from} to {to}"))
}

fn alu_type(scalar: Scalar) -> AluType {
    let base = match scalar {
        Scalar::Bool => BaseType::Bool,
        _ if scalar.is_float() => BaseType::Float,
        _ if scalar.is_signed() => BaseType::Int,
        _ => BaseType::Uint,
    };
    AluType::new(base, scalar.bits())
}

/// The operations that convert one scalar to another. Formats other than IEEE's go by way of `f32`.
pub(crate) fn conversion_steps(
    mut from: Scalar,
    to: Scalar,
    rounding: Rounding,
    saturates: bool,
) -> Result<ArrayVec<AluOp, 2>> {
    let mut steps = ArrayVec::new();
    let widening = match from {
        Scalar::BFloat16 => Some(AluOp::Bf2f),
        Scalar::Float8E4M3 => Some(AluOp::E4m3ToF32),
        Scalar::Float8E5M2 => Some(AluOp::E5m2ToF32),
        _ => None,
    };
    if let Some(op) = widening {
        steps.push(op);
        from = Scalar::F32;
    }
    let narrowing = match (to, rounding) {
        (Scalar::BFloat16, Rounding::TowardZero) => Some(AluOp::F2bfRtz),
        (Scalar::BFloat16, Rounding::Up) => Some(AluOp::F2bfRu),
        (Scalar::BFloat16, Rounding::Down) => Some(AluOp::F2bfRd),
        (Scalar::BFloat16, _) => Some(AluOp::F2bf),
        (Scalar::Float8E4M3 | Scalar::Float8E5M2, _) if !rounding.is_nearest() => {
            return Err(unsupported!("a conversion to {to} with the rounding `{rounding}`"));
        }
        (Scalar::Float8E4M3, _) => Some(if saturates { AluOp::F2e4m3Sat } else { AluOp::F2e4m3 }),
        (Scalar::Float8E5M2, _) => Some(if saturates { AluOp::F2e5m2Sat } else { AluOp::F2e5m2 }),
        _ => None,
    };
    if narrowing.is_none() || !from.is_float() {
        let to = if narrowing.is_some() { Scalar::F32 } else { to };
        let rounding = if from.is_float() || to.is_float() { rounding } else { Rounding::Unspecified };
        let conversion = Conversion::new(alu_type(from), alu_type(to)).with_rounding(rounding);
        match conversion.with_saturation(saturates && !to.is_float()).select() {
            Ok(AluOp::Imov | AluOp::Fmov) => {}
            Ok(op) => steps.push(op),
            Err(error) => return Err(invalid!("{error}")),
        }
    }
    steps.extend(narrowing);
    Ok(steps)
}

impl Context<'_> {
    /// Converts a scalar or a vector.
    pub(crate) fn convert(
        &mut self,
        source: Source,
        from: Scalar,
        to: Scalar,
        rounding: Rounding,
        saturates: bool,
    ) -> Result<Source> {
        let steps = conversion_steps(from, to, rounding, saturates)?;
        Ok(steps.iter().fold(source, |source, &op| self.builder.alu(op, &[source])))
    }

    /// An integer of 8 bits or more, extended or cut to `bits` bits.
    #[inline]
    pub(crate) fn resize(&mut self, source: Source, bits: u8, signed: bool) -> Source {
        if self.builder.ty(source).bits() == bits {
            return source;
        }
        let ops = match bits {
            8 => [AluOp::U2u8, AluOp::I2i8],
            16 => [AluOp::U2u16, AluOp::I2i16],
            32 => [AluOp::U2u32, AluOp::I2i32],
            _ => [AluOp::U2u64, AluOp::I2i64],
        };
        let flags = self.builder.flags();
        self.builder.set_flags(flags.without(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP));
        let resized = self.builder.alu(ops[usize::from(signed)], &[source]);
        self.builder.set_flags(flags);
        resized
    }

    pub(super) fn conversion(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Source> {
        let (index, id, operand) = (self.index, words[2], self.leaf(words[3])?);
        let (from, to) = conversion_signs(op, operand.ty, ty)?;
        let rounding = match index.literal(id, Decoration::FPRoundingMode).map(FPRoundingMode) {
            None => Rounding::Unspecified,
            Some(FPRoundingMode::RTE) => Rounding::NearestEven,
            Some(FPRoundingMode::RTZ) => Rounding::TowardZero,
            Some(FPRoundingMode::RTP) => Rounding::Up,
            Some(FPRoundingMode::RTN) => Rounding::Down,
            Some(other) => return Err(invalid!("there is no rounding mode {other}")),
        };
        let saturates = matches!(op, Op::SatConvertSToU | Op::SatConvertUToS)
            || index.decoration(id, Decoration::SaturatedConversion).is_some()
            || index.decoration(id, Decoration::SaturatedToLargestFloat8NormalConversionEXT).is_some();
        self.convert(operand.source, from, to, rounding, saturates)
    }

    /// The same bits in lanes of another size, the lowest first.
    pub(crate) fn bitcast(&mut self, source: Source, bits: u8) -> Result<Source> {
        let from = self.builder.ty(source);
        if from.bits() == bits {
            return Ok(source);
        }
        let total = u32::from(from.bits()) * u32::from(from.lanes());
        let lanes = u8::try_from(total / u32::from(bits.max(1))).unwrap_or(0);
        let fits = from.bits() > 1
            && bits > 1
            && total.is_multiple_of(bits.into())
            && ValueType::is_lane_count(lanes);
        ensure!(fits, "a value of {total} bits cannot be cast to lanes of {bits} bits");
        self.builder.set_flags(Flags::NONE);
        let mut scalars: Scalars = (0..from.lanes()).map(|lane| source.lane(lane)).collect();
        let mut size = from.bits();
        while size != bits {
            // No one operation goes between 8 and 64 bits.
            let next = if size.abs_diff(bits) == 56 { 32 } else { bits };
            let (ratio, mut converted) = (size.max(next) / size.min(next), Scalars::new());
            if next > size {
                converted.extend(scalars.chunks(ratio.into()).map(|group| self.pack(group, size, next)));
            } else {
                for &whole in &scalars {
                    let parts = self.unpack(whole, size, next);
                    converted.extend((0..ratio).map(|lane| parts.lane(lane)));
                }
            }
            (scalars, size) = (converted, next);
        }
        Ok(self.builder.vector(&scalars))
    }

    fn pack(&mut self, parts: &[Source], narrow: u8, wide: u8) -> Source {
        let op = match (wide, narrow) {
            (64, 32) => AluOp::Pack64_2x32,
            (64, _) => AluOp::Pack64_4x16,
            (32, 16) => AluOp::Pack32_2x16,
            (32, _) => AluOp::Pack32_4x8,
            _ => {
                let (low, high, eight) =
                    (self.builder.u2u16(parts[0]), self.builder.u2u16(parts[1]), self.builder.integer(32, 8));
                let high = self.builder.ishl(high, eight);
                return self.builder.ior(low, high);
            }
        };
        let vector = self.builder.vector(parts);
        self.builder.alu(op, &[vector])
    }

    fn unpack(&mut self, whole: Source, wide: u8, narrow: u8) -> Source {
        let op = match (wide, narrow) {
            (64, 32) => AluOp::Unpack64_2x32,
            (64, _) => AluOp::Unpack64_4x16,
            (32, 16) => AluOp::Unpack32_2x16,
            (32, _) => AluOp::Unpack32_4x8,
            _ => {
                let eight = self.builder.integer(32, 8);
                let high = self.builder.ushr(whole, eight);
                let bytes = [self.builder.u2u8(whole), self.builder.u2u8(high)];
                return self.builder.vector(&bytes);
            }
        };
        self.builder.alu(op, &[whole])
    }
}
