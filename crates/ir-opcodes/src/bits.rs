//! Integer helpers for the table's rows.

/// `bits` is 1 to 64.
#[inline]
pub(crate) fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// A field of no bits is 0.
#[inline]
pub(crate) fn sign_extend(value: u64, bits: u8) -> i64 {
    if bits == 0 { 0 } else { (value << (64 - bits)) as i64 >> (64 - bits) }
}

pub(crate) fn clamp_signed(value: i64, bits: u8) -> i64 {
    value.clamp(i64::MIN >> (64 - bits), i64::MAX >> (64 - bits))
}

pub(crate) fn clamp_unsigned(value: u64, bits: u8) -> u64 {
    value.min(mask(bits))
}

pub(crate) fn modulo(a: i64, b: i64) -> i64 {
    let remainder = a.checked_rem(b).unwrap_or(0);
    if remainder != 0 && (remainder < 0) != (b < 0) { remainder + b } else { remainder }
}

/// The mask of a bit field, if it lies within 32 bits.
pub(crate) fn field(offset: i64, count: i64) -> Option<u64> {
    (offset >= 0 && count >= 0 && offset + count <= 32).then(|| ((1 << count) - 1) << offset)
}

/// Applies `operation` to each of four unsigned bytes, and clamps its results to a byte.
pub(crate) fn bytewise(a: i64, b: i64, operation: impl Fn(i64, i64) -> i64) -> i64 {
    (0..32).step_by(8).map(|at| operation(a >> at & 0xff, b >> at & 0xff).clamp(0, 0xff) << at).sum()
}

/// Each operand is a word of `bits`-bit elements, and whether they are signed.
pub(crate) fn packed_dot(bits: u8, a: (u64, bool), b: (u64, bool)) -> i64 {
    let element = |(word, signed): (u64, bool), at: u8| {
        if signed { sign_extend(word >> at, bits) } else { (word >> at & mask(bits)) as i64 }
    };
    (0..32).step_by(bits.into()).map(|at| element(a, at) * element(b, at)).sum()
}

pub(crate) fn pack<const LANES: usize>(lanes: [u64; LANES], bits: u8) -> u64 {
    lanes.iter().rev().fold(0, |word, lane| word << bits | lane & mask(bits))
}

pub(crate) fn unpack<const LANES: usize>(word: u64, bits: u8) -> [u64; LANES] {
    std::array::from_fn(|lane| word >> (lane * usize::from(bits)) & mask(bits))
}
