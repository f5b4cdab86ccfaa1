//! Integer arithmetic and bit manipulation.

macro_rules! integer_rows { ($($rest:tt)*) => { collect! { $($rest)*
    /// A copy.
    Imov imov(a: I) -> I [] |_| a;
    /// `a + b`, wrapping.
    Iadd iadd(a: I, b: I) -> I [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a.wrapping_add(b);
    /// `a * b`, wrapping.
    Imul imul(a: I, b: I) -> I [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a.wrapping_mul(b);
    /// Bitwise and.
    Iand iand(a: U, b: U) -> U [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a & b;
    /// Bitwise or.
    Ior ior(a: U, b: U) -> U [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a | b;
    /// Bitwise exclusive or.
    Ixor ixor(a: U, b: U) -> U [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a ^ b;
    /// The lesser, signed.
    Imin imin(a: I, b: I) -> I [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a.min(b);
    /// The greater, signed.
    Imax imax(a: I, b: I) -> I [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a.max(b);
    /// The least of three, signed.
    Imin3 imin3(a: I, b: I, c: I) -> I [COMMUTES] |_| a.min(b).min(c);
    /// The greatest of three, signed.
    Imax3 imax3(a: I, b: I, c: I) -> I [COMMUTES] |_| a.max(b).max(c);
    /// The median of three, signed.
    Imed3 imed3(a: I, b: I, c: I) -> I [COMMUTES] |_| a.max(b).min(c).max(a.min(b));
    /// The mean without overflow, rounded down, signed.
    Ihadd ihadd(a: I, b: I) -> I [COMMUTATIVE] |_| (a & b) + ((a ^ b) >> 1);
    /// The mean without overflow, rounded up, signed.
    Irhadd irhadd(a: I, b: I) -> I [COMMUTATIVE] |_| (a | b) - ((a ^ b) >> 1);
    /// The upper half of the signed product.
    ImulHigh imul_high(a: I, b: I) -> I [COMMUTATIVE] |w| ((i128::from(a) * i128::from(b)) >> w.bits) as i64;
    /// The whole signed product of 32-bit operands.
    Imul2x32_64 imul_2x32_64(a: I32, b: I32) -> I64 [COMMUTATIVE] |_| a * b;
    /// The lesser, unsigned.
    Umin umin(a: U, b: U) -> U [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a.min(b);
    /// The greater, unsigned.
    Umax umax(a: U, b: U) -> U [COMMUTATIVE ASSOCIATIVE ASSOCIATES] |_| a.max(b);
    /// The least of three, unsigned.
    Umin3 umin3(a: U, b: U, c: U) -> U [COMMUTES] |_| a.min(b).min(c);
    /// The greatest of three, unsigned.
    Umax3 umax3(a: U, b: U, c: U) -> U [COMMUTES] |_| a.max(b).max(c);
    /// The median of three, unsigned.
    Umed3 umed3(a: U, b: U, c: U) -> U [COMMUTES] |_| a.max(b).min(c).max(a.min(b));
    /// The mean without overflow, rounded down, unsigned.
    Uhadd uhadd(a: U, b: U) -> U [COMMUTATIVE] |_| (a & b) + ((a ^ b) >> 1);
    /// The mean without overflow, rounded up, unsigned.
    Urhadd urhadd(a: U, b: U) -> U [COMMUTATIVE] |_| (a | b) - ((a ^ b) >> 1);
    /// The upper half of the unsigned product.
    UmulHigh umul_high(a: U, b: U) -> U [COMMUTATIVE] |w| ((u128::from(a) * u128::from(b)) >> w.bits) as u64;
    /// The whole unsigned product of 32-bit operands.
    Umul2x32_64 umul_2x32_64(a: U32, b: U32) -> U64 [COMMUTATIVE] |_| a * b;
    /// The signed quotient, rounded toward zero; 0 if `b` is 0; the least integer over -1 is itself.
    Idiv idiv(a: I, b: I) -> I [CORNER] |_| if b == 0 { 0 } else { a.wrapping_div(b) };
    /// The unsigned quotient; 0 if `b` is 0.
    Udiv udiv(a: U, b: U) -> U [CORNER] |_| a.checked_div(b).unwrap_or(0);
    /// The unsigned remainder; 0 if `b` is 0.
    Umod umod(a: U, b: U) -> U [CORNER] |_| a.checked_rem(b).unwrap_or(0);
    /// The remainder with the sign of the dividend; 0 if `b` is 0.
    Irem irem(a: I, b: I) -> I [CORNER] |_| a.checked_rem(b).unwrap_or(0);
    /// The remainder with the sign of the divisor; 0 if `b` is 0.
    Imod imod(a: I, b: I) -> I [CORNER] |_| bits::modulo(a, b);
    /// `a + b`, clamped to the unsigned range.
    UaddSat uadd_sat(a: U, b: U) -> U [COMMUTATIVE ASSOCIATES] |w| a.saturating_add(b).min(w.mask());
    /// `a - b`, wrapping.
    Isub isub(a: I, b: I) -> I [] |_| a.wrapping_sub(b);
    /// `-a`, wrapping.
    Ineg ineg(a: I) -> I [] |_| a.wrapping_neg();
    /// The magnitude; the least integer stays itself.
    Iabs iabs(a: I) -> I [] |_| a.wrapping_abs();
    /// -1, 0 or 1.
    Isign isign(a: I) -> I [] |_| a.signum();
    /// Bitwise not.
    Inot inot(a: I) -> I [] |_| !a;
    /// `a + b`, clamped to the signed range.
    IaddSat iadd_sat(a: I, b: I) -> I [COMMUTATIVE] |w| bits::clamp_signed(a.saturating_add(b), w.bits);
    /// `a - b`, clamped to the signed range.
    IsubSat isub_sat(a: I, b: I) -> I [] |w| bits::clamp_signed(a.saturating_sub(b), w.bits);
    /// `a - b`, or 0 if that is negative.
    UsubSat usub_sat(a: U, b: U) -> U [] |_| a.saturating_sub(b);
    /// 1 if the unsigned sum overflows, else 0.
    UaddCarry uadd_carry(a: U, b: U) -> U [COMMUTATIVE] |w| (a > w.mask() - b).into();
    /// 1 if `a < b`, unsigned, else 0.
    UsubBorrow usub_borrow(a: U, b: U) -> U [] |_| (a < b).into();
    /// Shifts left by `b` modulo the width.
    Ishl ishl(a: I, b: U32) -> I [] |w| a << w.count(b);
    /// Shifts right by `b` modulo the width, copying the sign.
    Ishr ishr(a: I, b: U32) -> I [] |w| a >> w.count(b);
    /// Shifts right by `b` modulo the width, filling with zeros.
    Ushr ushr(a: U, b: U32) -> U [] |w| a >> w.count(b);
    /// The number of set bits.
    BitCount bit_count(a: U) -> U32 [] |_| a.count_ones().into();
    /// The position of the lowest set bit; -1 for 0.
    FindLsb find_lsb(a: I) -> I32 [] |_| if a == 0 { -1 } else { a.trailing_zeros().into() };
    /// The position of the highest set bit; -1 for 0.
    UfindMsb ufind_msb(a: U) -> I32 [] |_| 63 - i64::from(a.leading_zeros());
    /// The position of the highest bit that differs from the sign; -1 for 0 and -1.
    IfindMsb ifind_msb(a: I32) -> I32 [] |_| 63 - i64::from((a ^ (a >> 63)).leading_zeros());
    /// The bits in reverse order.
    BitfieldReverse bitfield_reverse(a: U32) -> U32 [] |_| a.reverse_bits() >> 32;
    /// A mask of `a` bits from bit `b`, both modulo 32.
    Bfm bfm(a: I32, b: I32) -> U32 [] |_| ((1 << (a & 31)) - 1) << (b & 31);
    /// `b`, shifted up to the lowest bit of the mask `a`, replaces the masked bits of `c`.
    Bfi bfi(a: U32, b: U32, c: U32) -> U32 [] |_| (b << (a.trailing_zeros() & 31)) & a | c & !a;
    /// `c` bits of `a` from bit `b`, both modulo 32, zero-extended.
    Ubfe ubfe(a: U32, b: I32, c: I32) -> U32 [] |_| (a >> (b & 31)) & ((1 << (c & 31)) - 1);
    /// `c` bits of `a` from bit `b`, both modulo 32, sign-extended.
    Ibfe ibfe(a: I32, b: I32, c: I32) -> I32 [] |_| bits::sign_extend((a >> (b & 31)) as u64, (c & 31) as u8);
    /// `c` bits of `a` from bit `b`, zero-extended; 0 if they are not within 32 bits.
    UbitfieldExtract ubitfield_extract(a: U32, b: I32, c: I32) -> U32 []
        |_| bits::field(b, c).map_or(0, |mask| (a & mask) >> b);
    /// `c` bits of `a` from bit `b`, sign-extended; 0 if they are not within 32 bits.
    IbitfieldExtract ibitfield_extract(a: I32, b: I32, c: I32) -> I32 []
        |_| bits::field(b, c).map_or(0, |_| bits::sign_extend((a >> b) as u64, c as u8));
    /// `a` with `d` bits from bit `c` replaced by the low bits of `b`; 0 if they are not within 32 bits.
    BitfieldInsert bitfield_insert(a: U32, b: U32, c: I32, d: I32) -> U32 []
        |_| bits::field(c, d).map_or(0, |mask| (b << c) & mask | a & !mask);
    /// The saturating difference of each unsigned byte.
    Ussub4x8 ussub_4x8(a: I32, b: I32) -> I32 [] |_| bits::bytewise(a, b, i64::saturating_sub);
    /// `a * b / 255` of each unsigned byte.
    UmulUnorm4x8 umul_unorm_4x8(a: I32, b: I32) -> I32 [COMMUTATIVE ASSOCIATIVE]
        |_| bits::bytewise(a, b, |x, y| x * y / 255);
    /// The saturating sum of each unsigned byte.
    Usadd4x8 usadd_4x8(a: I32, b: I32) -> I32 [COMMUTATIVE ASSOCIATIVE ASSOCIATES]
        |_| bits::bytewise(a, b, i64::saturating_add);
    /// The lesser of each unsigned byte.
    Umin4x8 umin_4x8(a: I32, b: I32) -> I32 [COMMUTATIVE ASSOCIATIVE ASSOCIATES]
        |_| bits::bytewise(a, b, i64::min);
    /// The greater of each unsigned byte.
    Umax4x8 umax_4x8(a: I32, b: I32) -> I32 [COMMUTATIVE ASSOCIATIVE ASSOCIATES]
        |_| bits::bytewise(a, b, i64::max);
    /// The number of zeros above the highest set bit; the width for 0.
    Uclz uclz(a: U) -> U32 [] |w| u64::from(a.leading_zeros()) + u64::from(w.bits) - 64;
    /// Rotates left by `b` modulo the width.
    Urol urol(a: U, b: U32) -> U [] |w| a << w.count(b) | a >> w.count(b.wrapping_neg());
    /// Rotates right by `b` modulo the width.
    Uror uror(a: U, b: U32) -> U [] |w| a >> w.count(b) | a << w.count(b.wrapping_neg());
    /// Byte `b` of `a`, modulo their number, zero-extended.
    ExtractU8 extract_u8(a: U, b: U) -> U [FROM_8_BITS] |w| a >> w.count(b.wrapping_mul(8)) & 0xff;
    /// Byte `b` of `a`, modulo their number, sign-extended.
    ExtractI8 extract_i8(a: I, b: I) -> I [FROM_8_BITS]
        |w| ((a >> w.count(b.wrapping_mul(8) as u64)) as i8).into();
    /// Half-word `b` of `a`, modulo their number, zero-extended.
    ExtractU16 extract_u16(a: U, b: U) -> U [FROM_16_BITS] |w| a >> w.count(b.wrapping_mul(16)) & 0xffff;
    /// Half-word `b` of `a`, modulo their number, sign-extended.
    ExtractI16 extract_i16(a: I, b: I) -> I [FROM_16_BITS]
        |w| ((a >> w.count(b.wrapping_mul(16) as u64)) as i16).into();
    /// `c` plus the dot product of signed bytes, wrapping.
    Sdot4x8Iadd sdot_4x8_iadd(a: U32, b: U32, c: I32) -> I32 [COMMUTES]
        |_| bits::packed_dot(8, (a, true), (b, true)) + c;
    /// `c` plus the dot product of signed bytes, clamped.
    Sdot4x8IaddSat sdot_4x8_iadd_sat(a: U32, b: U32, c: I32) -> I32 [COMMUTES]
        |_| bits::clamp_signed(bits::packed_dot(8, (a, true), (b, true)) + c, 32);
    /// `c` plus the dot product of unsigned bytes, wrapping.
    Udot4x8Uadd udot_4x8_uadd(a: U32, b: U32, c: U32) -> U32 [COMMUTES]
        |_| bits::packed_dot(8, (a, false), (b, false)) as u64 + c;
    /// `c` plus the dot product of unsigned bytes, clamped.
    Udot4x8UaddSat udot_4x8_uadd_sat(a: U32, b: U32, c: U32) -> U32 [COMMUTES]
        |_| (bits::packed_dot(8, (a, false), (b, false)) as u64 + c).min(0xffff_ffff);
    /// `c` plus the dot product of the signed bytes of `a` and the unsigned ones of `b`, wrapping.
    Sudot4x8Iadd sudot_4x8_iadd(a: U32, b: U32, c: I32) -> I32 []
        |_| bits::packed_dot(8, (a, true), (b, false)) + c;
    /// `c` plus the dot product of the signed bytes of `a` and the unsigned ones of `b`, clamped.
    Sudot4x8IaddSat sudot_4x8_iadd_sat(a: U32, b: U32, c: I32) -> I32 []
        |_| bits::clamp_signed(bits::packed_dot(8, (a, true), (b, false)) + c, 32);
    /// `c` plus the dot product of signed half-words, wrapping.
    Sdot2x16Iadd sdot_2x16_iadd(a: U32, b: U32, c: I32) -> I32 [COMMUTES]
        |_| bits::packed_dot(16, (a, true), (b, true)) + c;
    /// `c` plus the dot product of signed half-words, clamped.
    Sdot2x16IaddSat sdot_2x16_iadd_sat(a: U32, b: U32, c: I32) -> I32 [COMMUTES]
        |_| bits::clamp_signed(bits::packed_dot(16, (a, true), (b, true)) + c, 32);
    /// `c` plus the dot product of unsigned half-words, wrapping.
    Udot2x16Uadd udot_2x16_uadd(a: U32, b: U32, c: U32) -> U32 [COMMUTES]
        |_| bits::packed_dot(16, (a, false), (b, false)) as u64 + c;
    /// `c` plus the dot product of unsigned half-words, clamped.
    Udot2x16UaddSat udot_2x16_uadd_sat(a: U32, b: U32, c: U32) -> U32 [COMMUTES]
        |_| (bits::packed_dot(16, (a, false), (b, false)) as u64 + c).min(0xffff_ffff);
} } }
