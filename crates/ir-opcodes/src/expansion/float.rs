//! Compound float operations and comparisons.
//!
//! ```text
//! %r = fpow %a, %b    =>    %l = flog2 %a
//!                           %m = fmul %l, %b
//!                           %r = fexp2 %m
//! ```

use crate::AluOp::{self, *};

use super::Term;

/// Whether an expansion of `op` holds under whatever the instruction's own flags allow.
pub(super) fn is_defined_by_formula(op: AluOp) -> bool {
    matches!(op, Fsub | Fdiv | Frcp | Frsq | Fsat | Fsign | Ffract | Fmod | Frem | Flrp | Fpow | Ffma)
        || matches!(op, Fmin3 | Fmax3 | Fmed3 | Fneo | Fequ | Fltu | Fgeu)
}

/// The bits of the fraction, and the exponent's bias.
pub(super) fn format_of(bits: u8) -> (i64, i64) {
    match bits {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    }
}

pub(super) fn power(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The float of `bits` bits that is 2 to a power in its normal range.
pub(super) fn power_of_two(exponent: Term<'_>, bits: u8) -> Term<'_> {
    let (fraction, bias) = format_of(bits);
    (exponent + bias).unsigned(bits) << fraction
}

pub(super) fn expand<'a>(op: AluOp, terms: &[Term<'a>]) -> Option<Term<'a>> {
    match *terms {
        [a] => unary(op, a),
        [a, b] => binary(op, a, b),
        [a, b, c] => Some(match op {
            Flrp => a.fmul(c.like(1.0).fsub(c)).fadd(b.fmul(c)),
            Ffma if a.bits > 16 || !a.formula.machine.has(Ffma, 32) => a.fmul(b).fadd(c),
            Fmin3 => a.fmin(b).fmin(c),
            Fmax3 => a.fmax(b).fmax(c),
            Fcsel => a.fne(0.0).select(b.flushed(), c.flushed()),
            _ => return None,
        }),
        _ => None,
    }
}

fn unary(op: AluOp, a: Term<'_>) -> Option<Term<'_>> {
    let has = |op| a.formula.machine.has(op, a.bits);
    let (fraction, bias) = format_of(a.bits);
    Some(match op {
        Fneg => a.flushed() ^ a.sign_bit(),
        Fabs => a.flushed() & !a.sign_bit(),
        Fsat => a.like(0.0).flt(a).select(a.fmin(1.0), 0.0),
        Fsign => {
            let rest = a.flt(0.0).select(a.like(-1.0), a.is_nan().select(a.like(0.0), a.flushed()));
            a.like(0.0).flt(a).select(a.like(1.0), rest)
        }
        Ffract => a.fsub(a.then(Ffloor)),
        Fnot => a.feq(0.0).select(a.like(1.0), 0.0),
        FrexpSig | FrexpExp if a.bits > 16 => split_exponent(op, a),
        // The rest are better done in 32 bits than by a formula in 16.
        _ if a.bits == 16 && !op.info().is_library() && a.formula.machine.has(op, 32) => return None,
        Frcp if has(Fdiv) => a.like(1.0).fdiv(a),
        Frsq if has(Fsqrt) => a.then(Fsqrt).then(Frcp),
        Fsqrt if has(Frsq) => a.then(Frsq).then(Frcp),
        Ftrunc => {
            let exponent = (a >> fraction).unsigned(32) & (2 * bias + 1);
            let kept = a.like(-1) << (a.word(bias + fraction) - exponent).imax(0);
            a & exponent.ult(bias).select(a.sign_bit(), kept)
        }
        Ffloor => {
            let whole = a.then(Ftrunc);
            a.flt(whole).select(whole.fsub(1.0), whole)
        }
        Fceil => a.then(Fneg).then(Ffloor).then(Fneg),
        FroundEven | ClRound => {
            let (magnitude, whole) = (a.then(Fabs), a.then(Fabs).then(Ftrunc));
            let (rest, half) = (magnitude.fsub(whole), whole.fmul(0.5));
            let tie = if op == ClRound { rest.feq(0.5) } else { rest.feq(0.5) & half.fne(half.then(Ftrunc)) };
            (rest.like(0.5).flt(rest) | tie).select(whole.fadd(1.0), whole) | a & a.sign_bit()
        }
        _ => return None,
    })
}

fn binary<'a>(op: AluOp, a: Term<'a>, b: Term<'a>) -> Option<Term<'a>> {
    let one_if = |truth: Term<'a>| truth.select(a.like(1.0), 0.0);
    Some(match op {
        Fsub => a.fadd(b.then(Fneg)),
        Fdiv if a.formula.machine.has(Frcp, a.bits) => a.fmul(b.then(Frcp)),
        Fmod => a.fsub(b.fmul(a.fdiv(b).then(Ffloor))),
        Frem => a.fsub(b.fmul(a.fdiv(b).then(Ftrunc))),
        Fpow if a.bits > 16 => a.then(Flog2).fmul(b).then(Fexp2),
        Ldexp if a.bits == 16 => a.float(32).fmul(power_of_two(b.imin(64).imax(-64), 32)).float(16),
        Ldexp => scale(a, b),
        Fne => !a.feq(b),
        Fneo => a.flt(b) | b.flt(a),
        Fequ => !(a.flt(b) | b.flt(a)),
        Fltu => !a.fge(b),
        Fgeu => !a.flt(b),
        Ford => a.feq(a) & b.feq(b),
        Funord => a.is_nan() | b.is_nan(),
        Seq => one_if(a.feq(b)),
        Sne => one_if(a.fne(b)),
        Slt => one_if(a.flt(b)),
        Sge => one_if(a.fge(b)),
        Fand => one_if(a.fne(0.0) & b.fne(0.0)),
        For => one_if(a.fne(0.0) | b.fne(0.0)),
        Fxor => one_if(a.fne(0.0) ^ b.fne(0.0)),
        _ => return None,
    })
}

/// `ldexp`, by factors that are all normal. A step down stays so far above the denormals that
/// only the last multiplication can round.
fn scale<'a>(mut number: Term<'a>, mut exponent: Term<'a>) -> Term<'a> {
    let (fraction, bias) = format_of(number.bits);
    for _ in 0..2 {
        let down = exponent.ilt(1 - bias).select(exponent.like(fraction + 2 - bias), 0);
        let step = exponent.ige(bias + 1).select(exponent.like(bias), down);
        if step.known() != Some(0) {
            (number, exponent) = (number.fmul(power_of_two(step, number.bits)), exponent - step);
        }
    }
    number.fmul(power_of_two(exponent.imin(bias).imax(1 - bias), number.bits))
}

fn split_exponent(op: AluOp, a: Term<'_>) -> Term<'_> {
    let (fraction, bias) = format_of(a.bits);
    let magnitude = a.then(Fabs);
    let is_denormal = magnitude.flt(power(1 - bias));
    let is_ordinary = a.fne(0.0) & magnitude.flt(f64::INFINITY);
    let normal = is_denormal.select(a.fmul(power(fraction + 1)), a);
    if op == FrexpSig {
        return is_ordinary.select(normal & !a.like(f64::INFINITY) | a.like(0.5), normal);
    }
    let exponent = (normal >> fraction).unsigned(32) & (2 * bias + 1);
    is_ordinary.select(exponent - is_denormal.select(a.word(bias + fraction), bias - 1), 0)
}
