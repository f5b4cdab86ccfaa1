//! Small expansions that several instruction sets share.

use nacre_ir::{AluOp, Build, Flags, Source};

/// A scalar constant as wide as the floats of `like`.
pub(super) fn float_like(builder: &mut impl Build, like: Source, number: f64) -> Source {
    builder.float(builder.ty(like).bits(), number).into()
}

/// A scalar constant as wide as the lanes of `like`.
pub(super) fn integer_like(builder: &mut impl Build, like: Source, number: i64) -> Source {
    builder.integer(builder.ty(like).bits(), number).into()
}

/// The greatest signed integer as wide as `like`, which is also all of a float but its sign.
pub(super) fn greatest_signed(builder: &mut impl Build, like: Source) -> Source {
    integer_like(builder, like, i64::MAX >> (64 - builder.ty(like).bits()))
}

pub(super) fn scale(builder: &mut impl Build, x: Source, factor: f64) -> Source {
    let factor = float_like(builder, x, factor);
    builder.fmul(x, factor)
}

/// `x * y + addend`, as one operation where the two may be contracted. A precise `ffma` promises
/// one rounding, which a device need not offer at every width.
pub(super) fn multiply_add(builder: &mut impl Build, x: Source, y: Source, addend: Source) -> Source {
    if !builder.flags().contains(Flags::NO_CONTRACTION) {
        return builder.ffma(x, y, addend);
    }
    let product = builder.fmul(x, y);
    builder.fadd(product, addend)
}

/// Builds with the restrictions that an instruction's own definition needs.
pub(super) fn restricted<B: Build, T>(builder: &mut B, flags: Flags, build: impl FnOnce(&mut B) -> T) -> T {
    let before = builder.flags();
    builder.set_flags(before | flags);
    let result = build(builder);
    builder.set_flags(before);
    result
}

/// An integer extended or cut to 8, 16, 32 or 64 bits.
pub(crate) fn resize(builder: &mut impl Build, x: Source, bits: u8, signed: bool) -> Source {
    let [unsigned_op, signed_op] = match bits {
        _ if builder.ty(x).bits() == bits => return x,
        8 => [AluOp::U2u8, AluOp::I2i8],
        16 => [AluOp::U2u16, AluOp::I2i16],
        32 => [AluOp::U2u32, AluOp::I2i32],
        _ => [AluOp::U2u64, AluOp::I2i64],
    };
    builder.alu(if signed { signed_op } else { unsigned_op }, &[x])
}

/// A float of 16, 32 or 64 bits.
pub(crate) fn resize_float(builder: &mut impl Build, x: Source, bits: u8) -> Source {
    match bits {
        _ if builder.ty(x).bits() == bits => x,
        16 => builder.f2f16(x),
        32 => builder.f2f32(x),
        _ => builder.f2f64(x),
    }
}

/// `x` as a 32-bit exponent: one that is out of range saturates the float just the same.
pub(super) fn exponent(builder: &mut impl Build, x: Source) -> Source {
    if builder.ty(x).bits() == 64 { builder.i2i32_sat(x) } else { resize(builder, x, 32, true) }
}

/// The bits of `set` where `mask` has ones, and of `clear` elsewhere.
pub(super) fn select_bits(builder: &mut impl Build, mask: Source, set: Source, clear: Source) -> Source {
    let inverse = builder.inot(mask);
    let (set, clear) = (builder.iand(set, mask), builder.iand(clear, inverse));
    builder.ior(set, clear)
}

pub(super) fn copy_sign(builder: &mut impl Build, magnitude: Source, sign: Source) -> Source {
    let mask = greatest_signed(builder, sign);
    select_bits(builder, mask, magnitude, sign)
}

pub(super) fn is_infinite(builder: &mut impl Build, x: Source) -> Source {
    restricted(builder, Flags::KEEP_INFINITY, |builder| {
        let (magnitude, infinity) = (builder.fabs(x), float_like(builder, x, f64::INFINITY));
        builder.feq(magnitude, infinity)
    })
}

/// `minimum(maximum(x, low), high)`.
pub(super) fn clamp(
    builder: &mut impl Build,
    [maximum, minimum]: [AluOp; 2],
    operands: [Source; 3],
) -> Source {
    let raised = builder.alu(maximum, &operands[..2]);
    builder.alu(minimum, &[raised, operands[2]])
}

/// The fraction and the whole part of `x`, both with its sign.
pub(super) fn modf(builder: &mut impl Build, x: Source) -> [Source; 2] {
    let whole = builder.ftrunc(x);
    let mut fraction = builder.fsub(x, whole);
    if builder.flags().intersects(Flags::KEEP_INFINITY | Flags::KEEP_SIGNED_ZERO) {
        let (infinite, zero) = (is_infinite(builder, x), float_like(builder, x, 0.0));
        fraction = builder.bcsel(infinite, zero, fraction);
        fraction = copy_sign(builder, fraction, x);
    }
    [fraction, whole]
}

/// 0 where `x < edge`, and 1 elsewhere.
pub(super) fn step(builder: &mut impl Build, [edge, x]: [Source; 2]) -> Source {
    let compare = if builder.flags().contains(Flags::KEEP_NAN) { AluOp::Fgeu } else { AluOp::Fge };
    let reached = builder.alu(compare, &[x, edge]);
    match builder.ty(x).bits() {
        16 => builder.b2f16(reached),
        32 => builder.b2f32(reached),
        _ => builder.b2f64(reached),
    }
}

pub(super) fn smooth_step(builder: &mut impl Build, [low, high, x]: [Source; 3]) -> Source {
    let (distance, span) = (builder.fsub(x, low), builder.fsub(high, low));
    let ratio = builder.fdiv(distance, span);
    let ratio = builder.fsat(ratio);
    let [slope, three] = [-2.0, 3.0].map(|number| float_like(builder, x, number));
    let (square, falling) = (builder.fmul(ratio, ratio), multiply_add(builder, ratio, slope, three));
    builder.fmul(square, falling)
}
