//! Compound integer operations, comparisons and bit fields.
//!
//! ```text
//! %r = uadd_sat %a, %b    =>    %room = inot %b
//!                               %part = umin %a, %room
//!                               %r    = iadd %part, %b
//! ```

use crate::AluOp::{self, *};

use super::Term;

pub(super) fn expand<'a>(op: AluOp, terms: &[Term<'a>]) -> Option<Term<'a>> {
    match *terms {
        [a] => unary(op, a),
        [a, b] => binary(op, a, b),
        [a, b, c] => ternary(op, a, b, c).or_else(|| packed_dot(op, a, b, c)),
        [base, insert, first, count] if op == BitfieldInsert => {
            let field = low_bits(count) << first;
            Some(is_field(first, count).select((insert << first) & field | base & !field, 0))
        }
        _ => None,
    }
}

/// A mask of 0 to 32 bits.
fn low_bits(count: Term<'_>) -> Term<'_> {
    count.uge(32).select(count.like(-1), (count.like(1) << count) - 1)
}

fn is_field<'a>(first: Term<'a>, count: Term<'a>) -> Term<'a> {
    first.umax(count).umax(first + count).ult(33)
}

fn unary(op: AluOp, a: Term<'_>) -> Option<Term<'_>> {
    let (size, has) = (i64::from(a.bits), |op| a.formula.machine.has(op, a.bits));
    Some(match op {
        Ineg if has(Isub) || a.bits == 64 => a.like(0) - a,
        Ineg => !a + 1,
        Inot => a ^ -1,
        Iabs => a.imax(-a),
        Isign => a.imin(1).imax(-1),
        BitCount => {
            let pairs = a - ((a >> 1) & 0x5555_5555);
            let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
            (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f) * 0x0101_0101) >> 24
        }
        FindLsb => (a & -a).then(UfindMsb),
        UfindMsb if has(Uclz) => a.word(size - 1) - a.then(Uclz),
        UfindMsb => {
            // Without the bit below the highest, rounding cannot carry into the exponent.
            let exponent = (a & !(a >> 1)).then(U2f32) >> 23;
            (exponent - 127).imax(-1)
        }
        IfindMsb => (a ^ a.ishr(31)).then(UfindMsb),
        Uclz => a.word(size - 1) - a.then(UfindMsb),
        BitfieldReverse => [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff)]
            .into_iter()
            .fold(a, |a, (step, lower): (i64, i64)| (a >> step) & lower | (a & lower) << step)
            .with(Urol, 16),
        Unpack32_2x16SplitX => a.unsigned(16),
        Unpack32_2x16SplitY => (a >> 16).unsigned(16),
        Unpack64_2x32SplitX if a.formula.machine.has(U2u32, 64) => a.unsigned(32),
        Unpack64_2x32SplitY if a.formula.machine.has(Ushr, 64) => (a >> 32).unsigned(32),
        _ => return None,
    })
}

fn binary<'a>(op: AluOp, a: Term<'a>, b: Term<'a>) -> Option<Term<'a>> {
    let size = i64::from(a.bits);
    let extreme = || a.ishr(size - 1) ^ !a.sign_bit();
    let wide = |narrow: AluOp| a.with(narrow, b).select(a.word(-1), 0);
    let bytewise = |each: fn(Term<'a>, Term<'a>) -> Term<'a>| {
        let byte = |at: u8| each(a.field(false, at, 8), b.field(false, at, 8)) << i64::from(at);
        byte(0) | byte(8) | byte(16) | byte(24)
    };
    let extract =
        |signed: bool, count: u8| (a >> (b.unsigned(32) * i64::from(count))).field(signed, 0, count);
    Some(match op {
        Isub => a + -b,
        Imin => a.ilt(b).select(a, b),
        Imax => a.ilt(b).select(b, a),
        Umin => a.ult(b).select(a, b),
        Umax => a.ult(b).select(b, a),
        Ine => !a.ieq(b),
        Ige => !a.ilt(b),
        Uge => !a.ult(b),
        Ieq32 => wide(Ieq),
        Ine32 => wide(Ine),
        Ilt32 => wide(Ilt),
        Ige32 => wide(Ige),
        Ult32 => wide(Ult),
        Uge32 => wide(Uge),
        Feq32 => wide(Feq),
        Fne32 => wide(Fne),
        Flt32 => wide(Flt),
        Fge32 => wide(Fge),
        Ihadd => (a & b) + (a ^ b).ishr(1),
        Uhadd => (a & b) + ((a ^ b) >> 1),
        Irhadd => (a | b) - (a ^ b).ishr(1),
        Urhadd => (a | b) - ((a ^ b) >> 1),
        UmulHigh => {
            let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|x| (x & 0xffff, x >> 16));
            let first = a_high * b_low + ((a_low * b_low) >> 16);
            let second = a_low * b_high + (first & 0xffff);
            a_high * b_high + (first >> 16) + (second >> 16)
        }
        ImulHigh => a.umul_high(b) - (a.ishr(size - 1) & b) - (b.ishr(size - 1) & a),
        Umul2x32_64 | Imul2x32_64 if a.formula.machine.has(Imul, 64) => {
            a.resize(op == Imul2x32_64, 64) * b.resize(op == Imul2x32_64, 64)
        }
        Umul2x32_64 => (a * b).join(a.umul_high(b)),
        Imul2x32_64 => (a * b).join(a.with(ImulHigh, b)),
        UaddSat => a.umin(!b) + b,
        UsubSat => a.umax(b) - b,
        IaddSat => {
            let sum = a + b;
            ((sum ^ a) & (sum ^ b)).ilt(0).select(extreme(), sum)
        }
        IsubSat => {
            let difference = a - b;
            ((a ^ b) & (a ^ difference)).ilt(0).select(extreme(), difference)
        }
        UaddCarry => (a + b).ult(a).count(a.bits),
        UsubBorrow => a.ult(b).count(a.bits),
        Urol => a << b | a >> -b,
        Uror => a >> b | a << -b,
        Bfm => ((a.like(1) << a) - 1) << b,
        ExtractU8 => extract(false, 8),
        ExtractI8 => extract(true, 8),
        ExtractU16 => extract(false, 16),
        ExtractI16 => extract(true, 16),
        Ussub4x8 => bytewise(|a, b| a.umax(b) - b),
        Usadd4x8 => bytewise(|a, b| (a + b).umin(255)),
        Umin4x8 => bytewise(|a, b| a.umin(b)),
        Umax4x8 => bytewise(|a, b| a.umax(b)),
        UmulUnorm4x8 => bytewise(|a, b| (a * b * 0x8081) >> 23),
        Pack32_2x16Split => a.unsigned(32) | b.unsigned(32) << 16,
        Pack64_2x32Split if a.formula.machine.has(Ishl, 64) => a.unsigned(64) | b.unsigned(64) << 32,
        _ => return None,
    })
}

fn ternary<'a>(op: AluOp, a: Term<'a>, b: Term<'a>, c: Term<'a>) -> Option<Term<'a>> {
    let median = |least: AluOp, most: AluOp| a.with(most, b).with(least, c).with(most, a.with(least, b));
    let signed_field = |count: Term<'a>| count.ieq(0).select(a.like(0), (a.ishr(b) << -count).ishr(-count));
    Some(match op {
        Imin3 => a.imin(b).imin(c),
        Imax3 => a.imax(b).imax(c),
        Umin3 => a.umin(b).umin(c),
        Umax3 => a.umax(b).umax(c),
        Imed3 => median(Imin, Imax),
        Umed3 => median(Umin, Umax),
        Fmed3 => median(Fmin, Fmax),
        B32csel => a.ine(0).select(b, c),
        Bfi => (b << a.then(FindLsb)) & a | c & !a,
        Ubfe => (a >> b) & ((a.like(1) << c) - 1),
        Ibfe => signed_field(c & 31),
        UbitfieldExtract => is_field(b, c).select((a >> b) & low_bits(c), 0),
        IbitfieldExtract => is_field(b, c).select(signed_field(c), 0),
        _ => return None,
    })
}

fn packed_dot<'a>(op: AluOp, a: Term<'a>, b: Term<'a>, c: Term<'a>) -> Option<Term<'a>> {
    let (count, a_signed, b_signed) = match op {
        Sdot4x8Iadd | Sdot4x8IaddSat => (8, true, true),
        Udot4x8Uadd | Udot4x8UaddSat => (8, false, false),
        Sudot4x8Iadd | Sudot4x8IaddSat => (8, true, false),
        Sdot2x16Iadd | Sdot2x16IaddSat => (16, true, true),
        Udot2x16Uadd | Udot2x16UaddSat => (16, false, false),
        _ => return None,
    };
    let products =
        (0..32).step_by(count.into()).map(|at| a.field(a_signed, at, count) * b.field(b_signed, at, count));
    Some(match op {
        Sdot4x8IaddSat | Sudot4x8IaddSat => products.reduce(|sum, term| sum + term)?.with(IaddSat, c),
        Udot4x8UaddSat => products.reduce(|sum, term| sum + term)?.with(UaddSat, c),
        Udot2x16UaddSat => products.fold(c, |sum, term| sum.with(UaddSat, term)),
        Sdot2x16IaddSat => {
            products.fold(c.resize(true, 64), |sum, term| sum + term.resize(true, 64)).then(I2i32Sat)
        }
        _ => products.fold(c, |sum, term| sum + term),
    })
}
