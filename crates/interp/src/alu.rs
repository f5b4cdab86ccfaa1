//! Arithmetic, and which of its lanes are undefined.

use nacre_ir::{AluOp, FloatMode};
use nacre_ir_opcodes::{BaseType, evaluate, float_from_bits};
use smallvec::SmallVec;

use crate::datum::{Datum, mask};

/// Applies `op`, whose unsized operands have `bits` bits, for a result of `count` lanes.
pub(crate) fn apply(op: AluOp, bits: u8, inputs: &[Datum], count: u8, mode: FloatMode) -> Datum {
    let mut result = Datum::zero(count);
    let lanes: SmallVec<[&[u64]; 4]> = inputs.iter().map(Datum::lanes).collect();
    evaluate(op, bits, &lanes, result.lanes_mut(), mode);
    if inputs.iter().any(Datum::is_undefined) {
        for lane in 0..usize::from(count) {
            result.undefined |= u16::from(is_undefined(op, bits, inputs, lane)) << lane;
        }
    }
    result
}

fn is_undefined(op: AluOp, bits: u8, inputs: &[Datum], lane: usize) -> bool {
    let decides = |absorbing: u64| {
        inputs.iter().any(|input| !input.is_lane_undefined(lane) && input.lanes[lane] == absorbing)
    };
    match op {
        _ if op.is_vec() => inputs[lane].is_undefined(),
        AluOp::Bcsel | AluOp::B32csel if !inputs[0].is_lane_undefined(lane) => {
            inputs[if inputs[0].lanes[lane] != 0 { 1 } else { 2 }].is_lane_undefined(lane)
        }
        AluOp::Iand if decides(0) => false,
        AluOp::Ior if decides(mask(bits)) => false,
        _ => op.info().inputs().iter().zip(inputs).any(|(signature, input)| {
            if signature.lanes() == 0 { input.is_lane_undefined(lane) } else { input.is_undefined() }
        }),
    }
}

/// Whether SPIR-V leaves the behaviour of `op` undefined for these operands.
pub(crate) fn hits_corner(op: AluOp, bits: u8, inputs: &[Datum]) -> bool {
    let (input, output) = (op.info().inputs()[0], op.info().output());
    let bits = input.bits_or(bits);
    match inputs {
        _ if !op.info().has_undefined_corner() => false,
        // It may be zero.
        [_, divisor] if divisor.is_undefined() => true,
        [dividend, divisor] => dividend.lanes().iter().zip(divisor.lanes()).any(|(&dividend, &divisor)| {
            divisor == 0
                || input.base() == BaseType::Int && divisor == mask(bits) && dividend == 1 << (bits - 1)
        }),
        [float] if input.base() == BaseType::Float => {
            let span = 2f64.powi(output.bits_or(bits).into());
            let range = if output.base() == BaseType::Int { -span / 2.0..span / 2.0 } else { 0.0..span };
            float.lanes().iter().any(|&lane| !range.contains(&float_from_bits(lane, bits).trunc()))
        }
        _ => false,
    }
}
