//! Does integer division without a divider.
//!
//! ```text
//! %q = udiv %n, %d    =>    %e = an estimate of 2^32 / %d, from frcp and one step of Newton's
//!                           %q = umul_high %n, %e, plus 1 for each time that %d fits the rest
//! ```
//!
//! A constant divisor takes a multiplication and shifts, and 64 bits take long division. The
//! results are exact as long as `frcp` is within one unit in the last place. For a zero divisor they
//! are the evaluator's, if the machine asks for that.

use crate::AluOp::{self, *};

use super::Term;

pub(super) fn expand<'a>(op: AluOp, terms: &[Term<'a>]) -> Option<Term<'a>> {
    let &[a, b] = terms else { return None };
    let machine = a.formula.machine;
    let negated_if = |negative: Term<'a>, magnitude: Term<'a>| negative.select(-magnitude, magnitude);
    let or_zero = |result: Term<'a>| {
        if machine.defines_division() { b.ieq(0).select(a.like(0), result) } else { result }
    };
    let signed = b.known().map(|divisor| (divisor << (64 - b.bits)) as i64 >> (64 - b.bits));
    if let Some(divisor) = signed.filter(|divisor| divisor.unsigned_abs().is_power_of_two())
        && matches!(op, Idiv | Irem)
    {
        // A shift rounds down, so a negative dividend is first raised by all but one step.
        let magnitude = divisor.unsigned_abs();
        let raised = a + (a.ishr(i64::from(a.bits) - 1) & (magnitude - 1) as i64);
        let quotient = raised.ishr(i64::from(magnitude.ilog2()));
        return Some(match op {
            Irem => a - (raised & magnitude.wrapping_neg() as i64),
            _ if divisor < 0 => -quotient,
            _ => quotient,
        });
    }
    Some(match op {
        Irem if machine.has(Idiv, a.bits) => {
            let rest = a - a.with(Idiv, b) * b;
            if machine.speculates() { or_zero(rest) } else { rest }
        }
        Udiv => or_zero(divide(a, b).0),
        Umod if machine.has(Udiv, a.bits) => or_zero(a - a.with(Udiv, b) * b),
        Umod => or_zero(divide(a, b).1),
        Idiv => negated_if((a ^ b).ilt(0), a.then(Iabs).with(Udiv, b.then(Iabs))),
        Irem => negated_if(a.ilt(0), a.then(Iabs).with(Umod, b.then(Iabs))),
        Imod => {
            let rest = a.with(Irem, b);
            (rest.ine(0) & (rest ^ b).ilt(0)).select(rest + b, rest)
        }
        _ => return None,
    })
}

/// The unsigned quotient and remainder.
fn divide<'a>(dividend: Term<'a>, divisor: Term<'a>) -> (Term<'a>, Term<'a>) {
    match divisor.known() {
        Some(0) => (divisor, divisor),
        Some(power) if power.is_power_of_two() => {
            (dividend >> i64::from(power.ilog2()), dividend & (divisor - 1))
        }
        Some(constant) => {
            // The multiplier has one bit more than fits, which the halved sum makes up for.
            let shift = constant.ilog2();
            let excess = (2u128 << shift) - u128::from(constant);
            let high = dividend.umul_high(((excess << dividend.bits) / u128::from(constant) + 1) as i64);
            let quotient = (high + ((dividend - high) >> 1)) >> i64::from(shift);
            (quotient, dividend - quotient * divisor)
        }
        None if dividend.bits == 64 => divide_long(dividend, divisor),
        None => divide_words(dividend, divisor),
    }
}

fn divide_words<'a>(dividend: Term<'a>, divisor: Term<'a>) -> (Term<'a>, Term<'a>) {
    /// Enough below 2^32 that rounding never makes the estimate too large.
    const SCALE: f64 = 4_294_967_296.0 - 512.0;
    let machine = dividend.formula.machine;
    let harmless =
        if machine.speculates() && !machine.defines_division() { divisor } else { divisor.umax(1) };
    let estimate = harmless.then(U2f32).then(Frcp).fmul(SCALE).then(F2u32);
    let estimate = estimate + estimate.umul_high(estimate * -divisor);
    let mut quotient = dividend.umul_high(estimate);
    let mut rest = dividend - quotient * divisor;
    for _ in 0..2 {
        let fits = rest.uge(divisor);
        (quotient, rest) = (fits.select(quotient + 1, quotient), fits.select(rest - divisor, rest));
    }
    (quotient, rest)
}

fn divide_long<'a>(dividend: Term<'a>, divisor: Term<'a>) -> (Term<'a>, Term<'a>) {
    let ((low, high), (divisor_low, divisor_high)) = (dividend.halves(), divisor.halves());
    let harmless = if dividend.formula.machine.speculates() { divisor_low } else { divisor_low.umax(1) };
    let quotient_high = divisor_high.ieq(0).select(high.with(Udiv, harmless), 0);
    let (mut rest_low, mut rest_high) = (high - quotient_high * divisor_low, high.like(0));
    // The dividend's bits leave at the top as the quotient's enter at the bottom.
    let mut digits = low;
    for _ in 0..32 {
        let rest = (rest_low << 1 | digits >> 31).join(rest_high << 1 | rest_low >> 31);
        let fits = rest.uge(divisor);
        let (kept, reduced) = (rest.halves(), (rest - divisor).halves());
        (rest_low, rest_high) = (fits.select(reduced.0, kept.0), fits.select(reduced.1, kept.1));
        digits = digits << 1 | fits.count(32);
    }
    (digits.join(quotient_high), rest_low.join(rest_high))
}
