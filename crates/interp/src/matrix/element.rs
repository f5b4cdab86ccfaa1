//! Arithmetic on the elements of cooperative matrices, which have types that the ALU lacks.

use nacre_ir::spirv::CooperativeMatrixOperands as Options;
use nacre_ir::{AluOp, FloatMode, Scalar};
use nacre_ir_opcodes::{AluType, BaseType, Conversion, Rounding, evaluate, float_from_bits};

use crate::datum::{mask, sign_extend};
use crate::error::{Result, fail};

pub(super) fn apply(op: AluOp, bits: u8, inputs: &[u64], mode: FloatMode) -> u64 {
    let (lanes, mut result) = (inputs.iter().map(std::slice::from_ref).collect::<Vec<_>>(), [0]);
    evaluate(op, bits, &lanes, &mut result, mode);
    result[0]
}

/// The value of a float of any format.
pub(super) fn decode(lane: u64, scalar: Scalar) -> f64 {
    let op = match scalar {
        Scalar::BFloat16 => AluOp::Bf2f,
        Scalar::Float8E4M3 => AluOp::E4m3ToF32,
        Scalar::Float8E5M2 => AluOp::E5m2ToF32,
        _ => return float_from_bits(lane, scalar.bits()),
    };
    float_from_bits(apply(op, scalar.bits(), &[lane], FloatMode::default()), 32)
}

fn alu_type(scalar: Scalar) -> AluType {
    let integer = if scalar.is_signed() { BaseType::Int } else { BaseType::Uint };
    AluType::new(if scalar.is_float() { BaseType::Float } else { integer }, scalar.bits())
}

/// `rounding` is as in `matrix_convert`: 0, or one more than an `FPRoundingMode`.
pub(super) fn convert(lane: u64, [from, to]: [Scalar; 2], rounding: u32, saturates: bool) -> Result<u64> {
    let modes = [Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];
    let rounding = rounding.checked_sub(1).map_or(Rounding::Unspecified, |mode| modes[mode as usize]);
    let plain = |lane, from: Scalar, to: Scalar| {
        if from == to {
            return Ok(lane);
        }
        match Conversion::new(alu_type(from), alu_type(to)).with_rounding(rounding).select() {
            Ok(op) => Ok(apply(op, from.bits(), &[lane], FloatMode::default())),
            Err(error) => fail!(Unsupported, "{error}"),
        }
    };
    // A double holds every narrower float exactly, so going through one rounds only once.
    let (lane, from) =
        if from.is_float() { (decode(lane, from).to_bits(), Scalar::F64) } else { (lane, from) };
    let op = match (to, rounding, saturates) {
        (Scalar::BFloat16, Rounding::TowardZero, _) => AluOp::F2bfRtz,
        (Scalar::BFloat16, Rounding::Up, _) => AluOp::F2bfRu,
        (Scalar::BFloat16, Rounding::Down, _) => AluOp::F2bfRd,
        (Scalar::BFloat16, ..) => AluOp::F2bf,
        (Scalar::Float8E4M3, _, false) => AluOp::F2e4m3,
        (Scalar::Float8E4M3, _, true) => AluOp::F2e4m3Sat,
        (Scalar::Float8E5M2, _, false) => AluOp::F2e5m2,
        (Scalar::Float8E5M2, _, true) => AluOp::F2e5m2Sat,
        _ => return plain(lane, from, to),
    };
    Ok(apply(op, 64, &[plain(lane, from, Scalar::F64)?], FloatMode::default()))
}

pub(super) fn encode(number: f64, scalar: Scalar) -> Result<u64> {
    convert(number.to_bits(), [Scalar::F64, scalar], 0, false)
}

/// One element of a matrix product. `scalars` are the left's, the right's, the addend's and the result's.
pub(super) fn dot(pairs: &[[u64; 2]], addend: u64, scalars: [Scalar; 4], options: Options) -> Result<u64> {
    let [left, right, added, result] = scalars;
    if scalars.iter().all(|scalar| scalar.is_float()) {
        let products = pairs.iter().map(|pair| decode(pair[0], left) * decode(pair[1], right));
        return encode(products.fold(decode(addend, added), |sum, product| sum + product), result);
    }
    if scalars.iter().any(|scalar| scalar.is_float()) {
        fail!(Unsupported, "a product of matrices of both floats and integers");
    }
    let has = |option: Options| options.0 & option.0 != 0;
    let extend = |lane: u64, scalar: Scalar, signed| match has(signed) {
        true => i128::from(sign_extend(lane, scalar.bits())),
        false => i128::from(lane),
    };
    let products = pairs.iter().map(|pair| {
        extend(pair[0], left, Options::MatrixASignedComponentsKHR).wrapping_mul(extend(
            pair[1],
            right,
            Options::MatrixBSignedComponentsKHR,
        ))
    });
    let sum = products.fold(extend(addend, added, Options::MatrixCSignedComponentsKHR), i128::wrapping_add);
    let most = i128::from(mask(result.bits()));
    let sum = match (has(Options::SaturatingAccumulationKHR), has(Options::MatrixResultSignedComponentsKHR)) {
        (false, _) => sum,
        (true, false) => sum.clamp(0, most),
        (true, true) => sum.clamp(-most / 2 - 1, most / 2),
    };
    Ok((sum & most) as u64)
}
