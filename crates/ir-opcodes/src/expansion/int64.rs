//! Does 64-bit integer arithmetic on 32-bit halves.
//!
//! ```text
//! %r:64 = iadd %a, %b    =>    %low   = iadd %a_low, %b_low
//!                              %carry = ult %low, %a_low
//!                              %high  = %a_high + %b_high + (%carry ? 1 : 0)
//!                              %r:64  = pack_64_2x32_split %low, %high
//! ```

use crate::AluOp::{self, *};

use super::Term;

pub(super) fn expand<'a>(op: AluOp, terms: &[Term<'a>]) -> Option<Term<'a>> {
    match *terms {
        [a] => unary(op, a),
        [a, count] if matches!(op, Ishl | Ishr | Ushr) => Some(shift(op, a, count)),
        [a, b] if b.bits == 64 => binary(op, a, b),
        [condition, a, b] if matches!(op, Bcsel | B32csel) => {
            let ((a_low, a_high), (b_low, b_high)) = (a.halves(), b.halves());
            let select = |a, b| condition.formula.apply(op, &[condition, a, b]);
            Some(select(a_low, b_low).join(select(a_high, b_high)))
        }
        _ => None,
    }
}

fn unary(op: AluOp, a: Term<'_>) -> Option<Term<'_>> {
    let (low, high) = a.halves();
    Some(match op {
        Inot => (!low).join(!high),
        BitCount => low.then(op) + high.then(op),
        // -1, for no bit, is the greatest unsigned number and stays itself under the `or`.
        FindLsb => low.then(op).umin(high.then(op) | 32),
        UfindMsb => low.then(op).imax(high.then(op) | 32),
        _ => return None,
    })
}

fn binary<'a>(op: AluOp, a: Term<'a>, b: Term<'a>) -> Option<Term<'a>> {
    let ((a_low, a_high), (b_low, b_high)) = (a.halves(), b.halves());
    Some(match op {
        Iand | Ior | Ixor => a_low.with(op, b_low).join(a_high.with(op, b_high)),
        Iadd => {
            let low = a_low + b_low;
            low.join(a_high + b_high + low.ult(a_low).count(32))
        }
        Isub => (a_low - b_low).join(a_high - b_high - a_low.ult(b_low).count(32)),
        Imul if a.known().is_some_and(u64::is_power_of_two) => b * a,
        Imul if let Some(power) = b.known().filter(|it| it.is_power_of_two()) => {
            a << i64::from(power.ilog2())
        }
        Imul => (a_low * b_low).join(a_low.umul_high(b_low) + a_low * b_high + a_high * b_low),
        UmulHigh => {
            let product = |x: Term<'a>, y: Term<'a>| x.with(Umul2x32_64, y);
            let first = product(a_high, b_low) + a_low.umul_high(b_low).join(0);
            let second = product(a_low, b_high) + first.halves().0.join(0);
            product(a_high, b_high) + first.halves().1.join(0) + second.halves().1.join(0)
        }
        Ieq => a_low.ieq(b_low) & a_high.ieq(b_high),
        Ine => a_low.ine(b_low) | a_high.ine(b_high),
        Ilt if b.known() == Some(0) => a_high.ilt(0),
        Ult | Ilt => a_high.ieq(b_high).select(a_low.ult(b_low), a_high.with(op, b_high)),
        Uge | Ige => a_high.ieq(b_high).select(a_low.uge(b_low), a_high.with(op, b_high)),
        _ => return None,
    })
}

fn shift<'a>(op: AluOp, a: Term<'a>, count: Term<'a>) -> Term<'a> {
    let (low, high) = a.halves();
    let is_far = (count & 32).ine(0);
    // The bits that cross between the halves move in two steps, since one cannot move by 32.
    let cross = |half: Term<'a>, back: AluOp| match count.known().map(|count| count as i64 % 32) {
        Some(0) => half.like(0),
        Some(count) => half.with(back, 32 - count),
        None => half.with(back, 1).with(back, !count),
    };
    if op == Ishl {
        let moved = low << count;
        is_far.select(low.like(0), moved).join(is_far.select(moved, high << count | cross(low, Ushr)))
    } else {
        let moved = high.with(op, count);
        let fill = if op == Ishr { high.ishr(31) } else { high.like(0) };
        is_far.select(moved, low >> count | cross(high, Ishl)).join(is_far.select(fill, moved))
    }
}
