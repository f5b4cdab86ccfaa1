//! Conversions, with any rounding and saturation, from a few plain ones.
//!
//! ```text
//! %r:8 = i2u8_sat %a    =>    %p   = imax %a, 0
//!                             %c   = umin %p, 255
//!                             %r:8 = u2u8 %c
//! ```

use crate::AluOp::{self, *};
use crate::BaseType::{Bool, Float, Int, Uint};
use crate::{AluType, Conversion, Rounding};

use super::float::{format_of, power, power_of_two};
use super::{Term, mask};

pub(super) fn expand(op: AluOp, a: Term<'_>) -> Option<Term<'_>> {
    let conversion = Conversion::of(op, a.bits)?;
    let (from, to, bits) =
        (conversion.source().base(), conversion.destination().base(), conversion.destination().bits());
    let constant = |lane: u64| a.formula.constant(bits, lane);
    let truth = || match from {
        Float => a.fne(0.0),
        _ if a.bits == 1 => a,
        _ => a.ine(0),
    };
    Some(match (from, to) {
        (_, Bool) | (Bool, _) if bits == 1 => truth(),
        (_, Bool) => truth().select(constant(u64::MAX), 0),
        (Bool, Float) => truth().select(constant(0).like(1.0), 0),
        (Bool, _) => truth().count(bits),
        (Float, Float) => between_floats(a, bits, conversion.rounding())?,
        (Float, _) => float_to_integer(a, to == Int, bits, conversion)?,
        (_, Float) => integer_to_float(a, from == Int, bits, conversion.rounding())?,
        _ if conversion.saturates() => clamp(a, from == Int, to == Int, bits),
        _ => between_integers(op, a, from == Int, bits)?,
    })
}

fn between_integers(op: AluOp, a: Term<'_>, signed: bool, bits: u8) -> Option<Term<'_>> {
    Some(match (a.bits, bits) {
        (from, to) if from == to => a,
        (1, _) => a.select(a.formula.constant(bits, if signed { u64::MAX } else { 1 }), 0),
        (64, _) => a.halves().0.unsigned(bits),
        (_, 1) => (a.unsigned(32) & 1).ine(0),
        (_, 64) => {
            let low = a.resize(signed, 32);
            low.join(if signed { low.ishr(31) } else { low.like(0) })
        }
        (32, _) if signed => a.unsigned(bits),
        (_, 32) if op == I2i32 => a.unsigned(32).field(true, 0, a.bits),
        (32, _) | (_, 32) => return None,
        _ => a.resize(signed, 32).unsigned(bits),
    })
}

fn clamp(a: Term<'_>, from_signed: bool, to_signed: bool, bits: u8) -> Term<'_> {
    let mut a = a.resize(from_signed, a.bits.max(32));
    let most = mask(bits) >> u8::from(to_signed);
    let can_exceed = most < mask(a.bits) >> u8::from(from_signed);
    if from_signed && (!to_signed || can_exceed) {
        a = a.imax(if to_signed { !most as i64 } else { 0 });
    }
    if can_exceed {
        a = if from_signed { a.imin(most as i64) } else { a.umin(most as i64) };
    }
    a.resize(from_signed, bits)
}

/// The operation that rounds a float to a whole one, unless that is toward zero.
fn to_whole(rounding: Rounding) -> Option<AluOp> {
    match rounding {
        Rounding::NearestEven => Some(FroundEven),
        Rounding::Up => Some(Fceil),
        Rounding::Down => Some(Ffloor),
        _ => None,
    }
}

fn float_to_integer(a: Term<'_>, signed: bool, bits: u8, conversion: Conversion) -> Option<Term<'_>> {
    let base = if signed { Int } else { Uint };
    let plain = conversion.with_rounding(Rounding::Unspecified);
    if let Some(round) = to_whole(conversion.rounding()) {
        return Some(a.then(round).then(plain.select().ok()?));
    }
    if bits < 32 {
        let wide = Conversion::new(plain.source(), AluType::new(base, 32)).with_saturation(plain.saturates());
        return Some(clamp(a.then(wide.select().ok()?), signed, signed, bits));
    }
    if a.bits == 16 {
        return Some(a.float(32).then(plain.select().ok()?));
    }
    let limit = power(i64::from(bits) - i64::from(signed));
    let (is_too_high, is_high_enough) = (a.fge(limit), a.fge(if signed { -limit } else { 0.0 }));
    let harmless =
        if a.formula.machine.speculates() { a } else { (is_high_enough & !is_too_high).select(a, 0.0) };
    let within = if bits == 64 {
        let magnitude = harmless.then(Fabs).then(Ftrunc);
        let high = magnitude.fmul(power(-32)).then(Ftrunc);
        let low = magnitude.fsub(high.fmul(power(32)));
        let whole = low.then(F2u32).join(high.then(F2u32));
        if signed { a.flt(0.0).select(-whole, whole) } else { whole }
    } else if plain.saturates() {
        harmless.convert(Float, base, 32)
    } else {
        return None;
    };
    let most = within.like((mask(bits) >> u8::from(signed)) as i64);
    let below = if signed { a.is_nan().select(most.like(0), !most) } else { most.like(0) };
    Some(is_too_high.select(most, is_high_enough.select(within, below)))
}

/// Whether to add one to `kept`, given the `rest` that was cut off below `unit`.
pub(super) fn rounds_up<'a>(
    rounding: Rounding,
    negative: Term<'a>,
    kept: Term<'a>,
    rest: Term<'a>,
    unit: Term<'a>,
) -> Term<'a> {
    match rounding {
        Rounding::TowardZero => negative.like(0),
        Rounding::Up => rest.ine(0) & !negative,
        Rounding::Down => rest.ine(0) & negative,
        _ => unit.ult(rest << 1 | kept & 1),
    }
}

fn integer_to_float(a: Term<'_>, signed: bool, bits: u8, rounding: Rounding) -> Option<Term<'_>> {
    let base = if signed { Int } else { Uint };
    let rounded = |from: AluType, to: u8| {
        Conversion::new(from, AluType::new(Float, to)).with_rounding(rounding).select()
    };
    if bits == 16 {
        // Whatever the first step rounds is too large for a half float anyway.
        return Some(a.convert(base, Float, 32).then(rounded(AluType::new(Float, 32), 16).ok()?));
    }
    if a.bits < 32 || a.bits < bits && rounding != Rounding::Unspecified {
        return Some(a.resize(signed, 32).convert(base, Float, bits));
    }
    let rounding = match rounding {
        Rounding::Unspecified if a.bits == 32 => return None,
        Rounding::Unspecified if bits == 64 => {
            let (low, high) = a.halves();
            return Some(high.convert(base, Float, 64).fmul(power(32)).fadd(low.then(U2f64)));
        }
        Rounding::Unspecified => a.formula.mode.rounding(bits),
        stated => stated,
    };
    // Round as an integer, so that the conversion itself is exact.
    let negative = if signed { a.ilt(0) } else { a.formula.constant(1, 0) };
    let magnitude = negative.select(-a, a);
    let shift = (magnitude.then(UfindMsb) - format_of(bits).0).imax(0);
    let (kept, unit) = (magnitude >> shift, a.like(1) << shift);
    let increment = rounds_up(rounding, negative, kept, magnitude & (unit - 1), unit);
    let significand = (kept.unsigned(bits) + increment.count(bits)).convert(Uint, Float, bits);
    let result = significand.fmul(power_of_two(shift, bits));
    Some(negative.select(result.then(Fneg), result))
}

/// A float in 32 bits, rounded so that one more rounding, to fewer bits, is correct.
pub(super) fn to_single_for_rounding(a: Term<'_>) -> Term<'_> {
    if a.bits < 64 {
        return a.float(32);
    }
    let truncated = a.then(F2f32Rtz);
    truncated | truncated.float(64).fne(a).count(32)
}

/// A float of the same size that one of `bits` bits holds exactly, so that it does not matter how
/// the machine's conversion rounds.
fn round_in_place(a: Term<'_>, bits: u8, rounding: Rounding) -> Term<'_> {
    let (fraction, bias) = format_of(bits);
    let largest = (2.0 - power(-fraction)) * power(bias);
    // The exponent of the last place that is kept, which stops falling at the denormals.
    let last_place = a.then(FrexpExp).imax(2 - bias) - (fraction + 1);
    let whole = a.with(Ldexp, -last_place).then(to_whole(rounding).unwrap_or(Ftrunc));
    let rounded = whole.with(Ldexp, last_place);
    let limit =
        |away: Rounding| if rounding == away || rounding.is_nearest() { f64::INFINITY } else { largest };
    let below_top = a.like(largest).flt(rounded).select(a.like(limit(Rounding::Up)), rounded);
    let in_range = rounded.flt(-largest).select(a.like(-limit(Rounding::Down)), below_top);
    // Tested on the bits, since a machine may assume that it compares no infinity and no NaN.
    let infinity = a.like(f64::INFINITY);
    (a & infinity).ieq(infinity).select(a, in_range)
}

fn between_floats(a: Term<'_>, bits: u8, rounding: Rounding) -> Option<Term<'_>> {
    let has = |op| a.formula.machine.has(op, a.bits);
    Some(match (a.bits, bits, rounding) {
        (from, to, _) if from == to => a.flushed(),
        (16, 64, _) => a.float(32).float(64),
        (from, to, Rounding::NearestEven | Rounding::TowardZero | Rounding::Up | Rounding::Down)
            if from < to =>
        {
            a.float(to)
        }
        _ if rounding != Rounding::Unspecified && !a.formula.machine.rounds_to_nearest() => {
            round_in_place(a, bits, rounding).float(bits)
        }
        (_, _, Rounding::TowardZero | Rounding::Up | Rounding::Down) => {
            // Any rounding is at most one step from the one that is asked for.
            let near = a.float(bits);
            let (exact, back) = (a.then(Fabs), near.float(a.bits).then(Fabs));
            let away = match rounding {
                Rounding::Up => a.like(0.0).flt(a),
                Rounding::Down => a.flt(0.0),
                _ => a.formula.constant(1, 0),
            };
            let step = away.select(back.flt(exact).count(bits), exact.flt(back).select(near.like(-1), 0));
            (near + step).flushed()
        }
        (64, 16, Rounding::Unspecified) => to_single_for_rounding(a).float(16),
        (_, _, Rounding::NearestEven)
            if a.formula.mode.rounding(bits).is_nearest() && has(if bits == 16 { F2f16 } else { F2f32 }) =>
        {
            a.float(bits)
        }
        (_, 16, Rounding::NearestEven) => {
            super::formats::to_half(to_single_for_rounding(a)).unsigned(16).flushed()
        }
        _ => return None,
    })
}
