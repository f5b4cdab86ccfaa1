//! `GLSL.std.450`.

use std::f64::consts::{LN_2, LOG2_E, PI};

use nacre_ir::{AluOp, Build, Flags, Intrinsic, Scalar};
use nacre_ir_opcodes::Denormals;
use nacre_spirv::{Capability, GlslStd450 as Glsl};

use super::common::{self, clamp, resize, resize_float, scale};
pub(super) use super::interpolation::interpolate;
use super::transcendental::{self as math, widened};
use super::{Call, geometry};

use crate::error::Result;
use crate::ty::Sort;

/// The instructions that are one operation of the table.
fn operation(instruction: Glsl) -> Option<AluOp> {
    Some(match instruction {
        Glsl::Round | Glsl::RoundEven => AluOp::FroundEven,
        Glsl::Trunc => AluOp::Ftrunc,
        Glsl::FAbs => AluOp::Fabs,
        Glsl::SAbs => AluOp::Iabs,
        Glsl::FSign => AluOp::Fsign,
        Glsl::SSign => AluOp::Isign,
        Glsl::Floor => AluOp::Ffloor,
        Glsl::Ceil => AluOp::Fceil,
        Glsl::Fract => AluOp::Ffract,
        Glsl::Sin => AluOp::Fsin,
        Glsl::Cos => AluOp::Fcos,
        Glsl::Pow => AluOp::Fpow,
        Glsl::Exp2 => AluOp::Fexp2,
        Glsl::Log2 => AluOp::Flog2,
        Glsl::Sqrt => AluOp::Fsqrt,
        Glsl::InverseSqrt => AluOp::Frsq,
        Glsl::FMin | Glsl::NMin => AluOp::Fmin,
        Glsl::UMin => AluOp::Umin,
        Glsl::SMin => AluOp::Imin,
        Glsl::FMax | Glsl::NMax => AluOp::Fmax,
        Glsl::UMax => AluOp::Umax,
        Glsl::SMax => AluOp::Imax,
        Glsl::FMix => AluOp::Flrp,
        Glsl::Fma => AluOp::Ffma,
        Glsl::PackSnorm4x8 => AluOp::PackSnorm4x8,
        Glsl::PackUnorm4x8 => AluOp::PackUnorm4x8,
        Glsl::PackSnorm2x16 => AluOp::PackSnorm2x16,
        Glsl::PackUnorm2x16 => AluOp::PackUnorm2x16,
        Glsl::PackHalf2x16 => AluOp::PackHalf2x16,
        Glsl::UnpackSnorm2x16 => AluOp::UnpackSnorm2x16,
        Glsl::UnpackUnorm2x16 => AluOp::UnpackUnorm2x16,
        Glsl::UnpackHalf2x16 => AluOp::UnpackHalf2x16,
        Glsl::UnpackSnorm4x8 => AluOp::UnpackSnorm4x8,
        Glsl::UnpackUnorm4x8 => AluOp::UnpackUnorm4x8,
        _ => return None,
    })
}

/// Whether an instruction is one operation, or the very formula from which Vulkan lets it inherit
/// its precision. The other expansions have constants or intermediate values that need 32 bits.
pub(super) fn has_relaxable_steps(instruction: Glsl, keeps_inverse_trigonometry: bool) -> bool {
    match instruction {
        Glsl::Asin | Glsl::Acos | Glsl::Atan | Glsl::Atan2 => keeps_inverse_trigonometry,
        Glsl::Radians
        | Glsl::Degrees
        | Glsl::Tan
        | Glsl::Exp
        | Glsl::Log
        | Glsl::FClamp
        | Glsl::NClamp
        | Glsl::UClamp
        | Glsl::SClamp
        | Glsl::Step
        | Glsl::SmoothStep
        | Glsl::Length
        | Glsl::Distance
        | Glsl::Normalize
        | Glsl::Cross
        | Glsl::FaceForward
        | Glsl::Reflect
        | Glsl::Refract => true,
        _ => operation(instruction).is_some(),
    }
}

pub(super) fn lower(call: &mut Call<'_, '_>, instruction: Glsl) -> Result<()> {
    if matches!(instruction, Glsl::NMin | Glsl::NMax | Glsl::NClamp) {
        call.context.add_flags(Flags::KEEP_NAN | Flags::KEEP_INFINITY);
    }
    // Where `OpFmaKHR` may occur, a precise `ffma` stands for that, and `Fma` promises less.
    if instruction == Glsl::Fma && call.context.index.features.capabilities.contains(Capability::FMAKHR) {
        return call.floats(|builder, [x, y, addend]| common::multiply_add(builder, x, y, addend));
    }
    if let Some(op) = operation(instruction) {
        return call.alu(op);
    }
    let (arguments, result) = (call.arguments, call.result);
    let is_kept = call.context.index.keep_inverse_trigonometry;
    match instruction {
        Glsl::Asin if is_kept => call.alu(AluOp::ClAsin),
        Glsl::Acos if is_kept => call.alu(AluOp::ClAcos),
        Glsl::Atan if is_kept => call.alu(AluOp::ClAtan),
        Glsl::Atan2 if is_kept => call.alu(AluOp::ClAtan2),
        Glsl::Radians => call.float(|builder, x| scale(builder, x, PI / 180.0)),
        Glsl::Degrees => call.float(|builder, x| scale(builder, x, 180.0 / PI)),
        Glsl::Tan => call.float(math::tan),
        Glsl::Asin => call.floats(|builder, x| widened(builder, x, math::asin)),
        Glsl::Acos => call.floats(|builder, x| widened(builder, x, math::acos)),
        Glsl::Atan => call.floats(|builder, x| widened(builder, x, math::atan)),
        Glsl::Atan2 => call.floats(|builder, point| widened(builder, point, math::atan2)),
        Glsl::Sinh => call.float(math::sinh),
        Glsl::Cosh => call.float(math::cosh),
        Glsl::Tanh => call.float(math::tanh),
        Glsl::Asinh => call.float(math::asinh),
        Glsl::Acosh => call.float(math::acosh),
        Glsl::Atanh => call.float(math::atanh),
        Glsl::Exp => call.float(|builder, x| math::exponential(builder, x, LOG2_E)),
        Glsl::Log => call.float(|builder, x| math::logarithm(builder, x, LN_2)),
        Glsl::FClamp | Glsl::NClamp => {
            call.floats(|builder, x| clamp(builder, [AluOp::Fmax, AluOp::Fmin], x))
        }
        Glsl::UClamp => {
            call.expand(Sort::Integer, |builder, x| clamp(builder, [AluOp::Umax, AluOp::Umin], x))
        }
        Glsl::SClamp => {
            call.expand(Sort::Integer, |builder, x| clamp(builder, [AluOp::Imax, AluOp::Imin], x))
        }
        Glsl::Step => call.floats(common::step),
        Glsl::SmoothStep => call.floats(common::smooth_step),
        Glsl::Ldexp => ldexp(call),
        Glsl::Modf => modf(call),
        Glsl::Frexp => frexp(call),
        Glsl::ModfStruct => {
            let x = call.context.float(arguments[0])?.source;
            let parts = common::modf(call.builder(), x);
            call.context.define_parts(call.instruction, &parts)
        }
        Glsl::FrexpStruct => {
            call.expect_result(result.sort == Sort::Struct)?;
            let (x, second) =
                (call.context.float(arguments[0])?.source, call.context.index.part_type(result, 1)?);
            let builder = call.builder();
            let exponent = builder.frexp_exp(x);
            let parts = [builder.frexp_sig(x), resize(builder, exponent, second.bits, true)];
            call.context.define_parts(call.instruction, &parts)
        }
        Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => {
            let op =
                if instruction == Glsl::PackDouble2x32 { AluOp::Pack64_2x32 } else { AluOp::Unpack64_2x32 };
            let x = call.context.number(arguments[0])?.source;
            let bits = call.context.checked_alu(op, &[x])?;
            call.define(bits)
        }
        Glsl::FindILsb => {
            let x = call.integers(0)?;
            call.count(AluOp::FindLsb, x)
        }
        Glsl::FindUMsb => {
            let x = call.integers(0)?;
            call.count(AluOp::UfindMsb, x)
        }
        Glsl::FindSMsb => {
            let x = call.integers(0)?;
            let builder = call.builder();
            let bits = builder.ty(x).bits();
            if bits == 32 {
                return call.count(AluOp::IfindMsb, x);
            }
            let top = builder.integer(32, i64::from(bits) - 1);
            let sign = builder.ishr(x, top);
            let differing = builder.ixor(x, sign);
            call.count(AluOp::UfindMsb, differing)
        }
        Glsl::InterpolateAtCentroid => interpolate(call, Intrinsic::INTERPOLATE_AT_CENTROID, None),
        Glsl::InterpolateAtSample => {
            let sample = call.context.scalar_integer(arguments[1])?.source;
            interpolate(call, Intrinsic::INTERPOLATE_AT_SAMPLE, Some(sample))
        }
        Glsl::InterpolateAtOffset => {
            let offset = call.context.float(arguments[1])?;
            call.expect_operand(offset.ty, offset.ty.lanes == 2)?;
            interpolate(call, Intrinsic::INTERPOLATE_AT_OFFSET, Some(offset.source))
        }
        _ => geometric(call, instruction),
    }
}

fn geometric(call: &mut Call<'_, '_>, instruction: Glsl) -> Result<()> {
    match instruction {
        Glsl::Length | Glsl::Distance => call.measure(geometry::length),
        Glsl::Normalize => call.float(geometry::normalize),
        Glsl::Cross => {
            call.expect_result(call.result.lanes == 3)?;
            call.floats(geometry::fused_cross)
        }
        Glsl::FaceForward => {
            let flushes =
                call.context.frame.environment.float_mode.denormals(call.result.bits) == Denormals::Flush;
            call.floats(|builder, operands| geometry::face_forward(builder, operands, flushes))
        }
        Glsl::Reflect => call.floats(geometry::reflect),
        Glsl::Refract => {
            let (ratio, bits) = (call.context.float(call.arguments[2])?, call.result.bits);
            call.expect_operand(ratio.ty, ratio.ty.lanes == 1)?;
            call.floats(|builder, [incident, normal]| {
                let ratio = resize_float(builder, ratio.source, bits);
                geometry::refract(builder, incident, normal, ratio)
            })
        }
        Glsl::Determinant | Glsl::MatrixInverse => {
            let (columns, ty) = call.context.parts(call.arguments[0])?;
            let is_square = columns.len() == ty.lanes.into() && (2..=4).contains(&ty.lanes);
            call.expect_operand(
                ty,
                ty.sort == Sort::Matrix && is_square && Scalar::float(ty.bits) == Some(ty.scalar),
            )?;
            let inverts = instruction == Glsl::MatrixInverse;
            let parts = geometry::of_square(call.builder(), inverts, &columns);
            if inverts { call.context.define_parts(call.instruction, &parts) } else { call.define(parts[0]) }
        }
        _ => Err(unsupported!("{} of GLSL.std.450", call.name)),
    }
}

pub(super) fn ldexp(call: &mut Call<'_, '_>) -> Result<()> {
    let exponent = call.integers_or_scalar(1)?;
    call.float(|builder, x| {
        let exponent = common::exponent(builder, exponent);
        builder.ldexp(x, exponent)
    })
}

pub(super) fn modf(call: &mut Call<'_, '_>) -> Result<()> {
    let [x] = call.alike(Sort::Float)?;
    let parts = common::modf(call.builder(), x);
    call.define_and_store(parts, Sort::Float)
}

pub(super) fn frexp(call: &mut Call<'_, '_>) -> Result<()> {
    let [x] = call.alike(Sort::Float)?;
    let parts = [call.builder().frexp_sig(x), call.builder().frexp_exp(x)];
    call.define_and_store(parts, Sort::Integer)
}
