//! `OpenCL.std`.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, PI};

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, Build, Flags, Source};
use nacre_spirv::OpenClStd as Cl;

use super::common::{self, clamp, float_like, integer_like, resize, scale};
use super::{Call, geometry, glsl, kernel_math as kernel, kernel_memory, printf, transcendental as math};
use crate::error::Result;
use crate::ty::Sort;

/// The instructions that are one operation of the table. A `half_` function has few bits but a
/// wide domain, which the hardware's operations need not cover.
fn operation(instruction: Cl) -> Option<AluOp> {
    Some(match instruction {
        Cl::acos => AluOp::ClAcos,
        Cl::acosh => AluOp::ClAcosh,
        Cl::acospi => AluOp::ClAcospi,
        Cl::asin => AluOp::ClAsin,
        Cl::asinh => AluOp::ClAsinh,
        Cl::asinpi => AluOp::ClAsinpi,
        Cl::atan => AluOp::ClAtan,
        Cl::atan2 => AluOp::ClAtan2,
        Cl::atanh => AluOp::ClAtanh,
        Cl::atanpi => AluOp::ClAtanpi,
        Cl::atan2pi => AluOp::ClAtan2pi,
        Cl::cbrt => AluOp::ClCbrt,
        Cl::cos | Cl::half_cos => AluOp::ClCos,
        Cl::cosh => AluOp::ClCosh,
        Cl::cospi => AluOp::ClCospi,
        Cl::erfc => AluOp::ClErfc,
        Cl::erf => AluOp::ClErf,
        Cl::exp | Cl::half_exp => AluOp::ClExp,
        Cl::exp2 | Cl::half_exp2 => AluOp::ClExp2,
        Cl::exp10 | Cl::half_exp10 => AluOp::ClExp10,
        Cl::expm1 => AluOp::ClExpm1,
        Cl::fmod => AluOp::ClFmod,
        Cl::hypot => AluOp::ClHypot,
        Cl::lgamma => AluOp::ClLgamma,
        Cl::log | Cl::half_log => AluOp::ClLog,
        Cl::log2 | Cl::half_log2 => AluOp::ClLog2,
        Cl::log10 | Cl::half_log10 => AluOp::ClLog10,
        Cl::log1p => AluOp::ClLog1p,
        Cl::logb => AluOp::ClLogb,
        Cl::nextafter => AluOp::ClNextafter,
        Cl::pow => AluOp::ClPow,
        Cl::powr | Cl::half_powr => AluOp::ClPowr,
        Cl::remainder => AluOp::ClRemainder,
        Cl::round => AluOp::ClRound,
        Cl::sin | Cl::half_sin => AluOp::ClSin,
        Cl::sinh => AluOp::ClSinh,
        Cl::sinpi => AluOp::ClSinpi,
        Cl::tan | Cl::half_tan => AluOp::ClTan,
        Cl::tanh => AluOp::ClTanh,
        Cl::tanpi => AluOp::ClTanpi,
        Cl::tgamma => AluOp::ClTgamma,
        Cl::ilogb => AluOp::ClIlogb,
        Cl::ceil => AluOp::Fceil,
        Cl::fabs => AluOp::Fabs,
        Cl::floor => AluOp::Ffloor,
        Cl::fma => AluOp::Ffma,
        Cl::fmax | Cl::fmax_common => AluOp::Fmax,
        Cl::fmin | Cl::fmin_common => AluOp::Fmin,
        Cl::rint => AluOp::FroundEven,
        Cl::trunc => AluOp::Ftrunc,
        Cl::sign => AluOp::Fsign,
        Cl::rsqrt | Cl::half_rsqrt | Cl::native_rsqrt => AluOp::Frsq,
        Cl::sqrt | Cl::half_sqrt | Cl::native_sqrt => AluOp::Fsqrt,
        Cl::half_divide | Cl::native_divide => AluOp::Fdiv,
        Cl::half_recip | Cl::native_recip => AluOp::Frcp,
        Cl::native_cos => AluOp::Fcos,
        Cl::native_sin => AluOp::Fsin,
        Cl::native_exp2 => AluOp::Fexp2,
        Cl::native_log2 => AluOp::Flog2,
        Cl::native_powr => AluOp::Fpow,
        Cl::s_abs => AluOp::Iabs,
        Cl::u_abs => AluOp::Imov,
        Cl::s_add_sat => AluOp::IaddSat,
        Cl::u_add_sat => AluOp::UaddSat,
        Cl::s_sub_sat => AluOp::IsubSat,
        Cl::u_sub_sat => AluOp::UsubSat,
        Cl::s_hadd => AluOp::Ihadd,
        Cl::u_hadd => AluOp::Uhadd,
        Cl::s_rhadd => AluOp::Irhadd,
        Cl::u_rhadd => AluOp::Urhadd,
        Cl::s_max => AluOp::Imax,
        Cl::u_max => AluOp::Umax,
        Cl::s_min => AluOp::Imin,
        Cl::u_min => AluOp::Umin,
        Cl::s_mul_hi => AluOp::ImulHigh,
        Cl::u_mul_hi => AluOp::UmulHigh,
        Cl::s_mul24 | Cl::u_mul24 => AluOp::Imul,
        _ => return None,
    })
}

pub(super) fn lower(call: &mut Call<'_, '_>, instruction: Cl) -> Result<()> {
    if instruction == Cl::fma {
        call.context.add_flags(Flags::PRECISE);
    }
    if let Some(op) = operation(instruction) {
        return call.alu(op);
    }
    let result = call.result;
    match instruction {
        Cl::copysign => call.floats(|builder, [x, y]| common::copy_sign(builder, x, y)),
        Cl::fdim => call.floats(kernel::positive_difference),
        Cl::maxmag | Cl::minmag => {
            call.floats(|builder, x| kernel::by_magnitude(builder, x, instruction == Cl::maxmag))
        }
        Cl::mad => call.floats(|builder, [x, y, z]| {
            let product = builder.fmul(x, y);
            builder.fadd(product, z)
        }),
        Cl::mix => call.floats(|builder, [x, y, weight]| {
            let span = builder.fsub(y, x);
            let part = builder.fmul(span, weight);
            builder.fadd(x, part)
        }),
        Cl::nan => {
            let code = call.integers(0)?;
            call.expect_result(result.sort == Sort::Float)?;
            let nan = kernel::nan(call.builder(), code, result.bits);
            call.define(nan)
        }
        Cl::ldexp => glsl::ldexp(call),
        Cl::pown | Cl::rootn => {
            let degree = call.integers_or_scalar(1)?;
            call.float(|builder, x| {
                let degree = common::exponent(builder, degree);
                builder
                    .alu(if instruction == Cl::pown { AluOp::ClPown } else { AluOp::ClRootn }, &[x, degree])
            })
        }
        Cl::modf => glsl::modf(call),
        Cl::frexp => glsl::frexp(call),
        Cl::fract => {
            let [x] = call.alike(Sort::Float)?;
            let parts = kernel::fract(call.builder(), x);
            call.define_and_store(parts, Sort::Float)
        }
        Cl::sincos => two_results::<1>(call, [AluOp::ClSin, AluOp::ClCos], Sort::Float),
        Cl::lgamma_r => two_results::<1>(call, [AluOp::ClLgamma, AluOp::ClLgammaSign], Sort::Integer),
        Cl::remquo => two_results::<2>(call, [AluOp::ClRemainder, AluOp::ClRemquo], Sort::Integer),
        Cl::native_exp => call.float(|builder, x| math::exponential(builder, x, LOG2_E)),
        Cl::native_exp10 => call.float(|builder, x| math::exponential(builder, x, LOG2_10)),
        Cl::native_log => call.float(|builder, x| math::logarithm(builder, x, LN_2)),
        Cl::native_log10 => call.float(|builder, x| math::logarithm(builder, x, LOG10_2)),
        Cl::native_tan => call.float(math::tan),
        Cl::fclamp => call.floats(|builder, x| clamp(builder, [AluOp::Fmax, AluOp::Fmin], x)),
        Cl::degrees => call.float(|builder, x| scale(builder, x, 180.0 / PI)),
        Cl::radians => call.float(|builder, x| scale(builder, x, PI / 180.0)),
        Cl::step => call.floats(common::step),
        Cl::smoothstep => call.floats(common::smooth_step),
        Cl::cross => {
            call.expect_result(matches!(result.lanes, 3 | 4))?;
            call.floats(|builder, [left, right]| {
                let (product, zero) = (geometry::cross(builder, left, right), float_like(builder, left, 0.0));
                builder
                    .vector(&[product.lane(0), product.lane(1), product.lane(2), zero][..result.lanes.into()])
            })
        }
        Cl::length | Cl::distance => call.measure(kernel::length),
        Cl::fast_length | Cl::fast_distance => call.measure(geometry::length),
        Cl::normalize | Cl::fast_normalize => {
            call.expect_result(result.lanes <= 4)?;
            call.float(if instruction == Cl::normalize { kernel::normalize } else { kernel::fast_normalize })
        }
        Cl::shuffle | Cl::shuffle2 => shuffle(call),
        Cl::bitselect | Cl::select => select(call, instruction),
        Cl::printf => printf::kernel(call),
        Cl::prefetch => Ok(()),
        _ if (Cl::vloadn.0..=Cl::vstorea_halfn_r.0).contains(&instruction.0) => {
            kernel_memory::lower(call, instruction)
        }
        _ => integer(call, instruction),
    }
}

fn two_results<const N: usize>(call: &mut Call<'_, '_>, ops: [AluOp; 2], second: Sort) -> Result<()> {
    let operands: [Source; N] = call.alike(Sort::Float)?;
    let results = ops.map(|op| call.builder().alu(op, &operands));
    call.define_and_store(results, second)
}

fn integer(call: &mut Call<'_, '_>, instruction: Cl) -> Result<()> {
    const SIGNED: [AluOp; 2] = [AluOp::Imax, AluOp::Imin];
    const UNSIGNED: [AluOp; 2] = [AluOp::Umax, AluOp::Umin];
    let multiply_add = |call: &mut Call<'_, '_>, op| {
        call.expand(Sort::Integer, |builder, [x, y, z]| {
            let product = builder.alu(op, &[x, y]);
            builder.iadd(product, z)
        })
    };
    match instruction {
        Cl::s_abs_diff => {
            call.expand(Sort::Integer, |builder, x| kernel::distance_between(builder, SIGNED, x))
        }
        Cl::u_abs_diff => {
            call.expand(Sort::Integer, |builder, x| kernel::distance_between(builder, UNSIGNED, x))
        }
        Cl::s_clamp => call.expand(Sort::Integer, |builder, x| clamp(builder, SIGNED, x)),
        Cl::u_clamp => call.expand(Sort::Integer, |builder, x| clamp(builder, UNSIGNED, x)),
        Cl::clz | Cl::popcount => {
            let [x] = call.alike(Sort::Integer)?;
            call.count(if instruction == Cl::clz { AluOp::Uclz } else { AluOp::BitCount }, x)
        }
        Cl::ctz => call.expand(Sort::Integer, |builder, [x]| kernel::trailing_zeros(builder, x)),
        Cl::s_mad_hi => multiply_add(call, AluOp::ImulHigh),
        Cl::u_mad_hi => multiply_add(call, AluOp::UmulHigh),
        Cl::s_mad24 | Cl::u_mad24 => multiply_add(call, AluOp::Imul),
        Cl::s_mad_sat | Cl::u_mad_sat => call.expand(Sort::Integer, |builder, operands| {
            kernel::multiply_add_saturated(builder, operands, instruction == Cl::s_mad_sat)
        }),
        Cl::rotate => call.expand(Sort::Integer, |builder, [x, distance]| {
            let distance = resize(builder, distance, 32, false);
            builder.urol(x, distance)
        }),
        Cl::s_upsample | Cl::u_upsample => {
            let high = call.context.integer(call.arguments[0])?;
            call.expect_operand(high.ty, high.ty.bits < 64)?;
            let low = call.context.like(call.arguments[1], high.ty)?;
            let joined = kernel::upsample(call.builder(), high.source, low);
            call.define(joined)
        }
        _ => Err(unsupported!("{} of OpenCL.std", call.name)),
    }
}

fn select(call: &mut Call<'_, '_>, instruction: Cl) -> Result<()> {
    let sort = if call.result.sort == Sort::Float { Sort::Float } else { Sort::Integer };
    if instruction == Cl::bitselect {
        return call
            .expand(sort, |builder, [clear, set, mask]| common::select_bits(builder, mask, set, clear));
    }
    let (condition, lanes) = (call.integers(2)?, call.result.lanes);
    call.expand(sort, |builder, [otherwise, then]| {
        // A vector's lanes are chosen by their top bits.
        let zero = integer_like(builder, condition, 0);
        let chosen = builder.alu(if lanes == 1 { AluOp::Ine } else { AluOp::Ilt }, &[condition, zero]);
        builder.bcsel(chosen, then, otherwise)
    })
}

fn shuffle(call: &mut Call<'_, '_>) -> Result<()> {
    let last = call.arguments.len() - 1;
    let (first, mask) = (call.context.number(call.arguments[0])?.ty, call.integers(last)?);
    call.expect_operand(first, first.lanes.is_power_of_two())?;
    let mut choices = ArrayVec::<Source, 32>::new();
    for &id in &call.arguments[..last] {
        let vector = call.context.like(id, first)?;
        choices.extend((0..first.lanes).map(|lane| vector.lane(lane)));
    }
    let shuffled = kernel::shuffle(call.builder(), &choices, mask);
    call.define(shuffled)
}
