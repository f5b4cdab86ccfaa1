//! Does narrow arithmetic in 32 bits.
//!
//! ```text
//! %r:16 = imin %a, %b    =>    %x:32 = i2i32 %a
//!                              %y:32 = i2i32 %b
//!                              %m:32 = imin %x, %y
//!                              %r:16 = u2u16 %m
//! ```

use crate::AluOp::{self, *};
use crate::BaseType;

use super::{Term, mask};

pub(super) fn widen_integers<'a>(op: AluOp, bits: u8, terms: &[Term<'a>]) -> Option<Term<'a>> {
    let info = op.info();
    let base = info.inputs().iter().find(|input| input.bits() == 0)?.base();
    if base == BaseType::Float {
        return None;
    }
    match (op, terms) {
        (Ine, &[a, b]) if bits == 1 && a.formula.machine.has(Ixor, 1) => return Some(a ^ b),
        (Ieq, &[a, b]) if bits == 1 && a.formula.machine.has(Ixor, 1) => return Some(!(a ^ b)),
        (Inot, &[a]) if bits == 1 => return Some(a ^ 1),
        (Bcsel, &[a, b, c]) if bits == 1 => return Some(a & b | !a & c),
        // Their expansions depend on the size, and hold at any.
        (Urol | Uror | ExtractU8 | ExtractI8 | ExtractU16 | ExtractI16 | UaddCarry | Uclz, _) => return None,
        _ => {}
    }
    let signed = base == BaseType::Int && !matches!(op, Iadd | Isub | Imul | Ineg | Inot | Ishl | Ieq | Ine);
    let widen = |(&term, input): (&Term<'a>, &crate::AluOperand)| {
        if input.bits() == 0 { term.resize(signed, 32) } else { term }
    };
    let wide: Vec<Term<'a>> = terms.iter().zip(info.inputs()).map(widen).collect();
    let (size, most) = (i64::from(bits), mask(bits) as i64);
    let result = match (op, &wide[..]) {
        (Ishl | Ishr | Ushr, &[a, count]) => a.with(op, count & (size - 1)),
        (ImulHigh | UmulHigh, &[a, b]) => (a * b) >> size,
        (UaddSat, &[a, b]) => (a + b).umin(most),
        (IaddSat, &[a, b]) => (a + b).imin(most >> 1).imax(!(most >> 1)),
        (IsubSat, &[a, b]) => (a - b).imin(most >> 1).imax(!(most >> 1)),
        _ => wide[0].formula.apply(op, &wide),
    };
    Some(if info.output().bits() == 0 { result.unsigned(bits) } else { result })
}

pub(super) fn widen_floats<'a>(op: AluOp, bits: u8, terms: &[Term<'a>]) -> Option<Term<'a>> {
    let info = op.info();
    if bits != 16 || info.inputs()[0].base() != BaseType::Float || op == ClNextafter {
        return None;
    }
    let wide: Vec<Term<'a>> = (terms.iter().zip(info.inputs()))
        .map(|(&term, input)| if input.bits() == 0 { term.float(32) } else { term })
        .collect();
    let result = wide[0].formula.apply(op, &wide);
    Some(if info.output().bits() == 0 { result.float(16) } else { result })
}
