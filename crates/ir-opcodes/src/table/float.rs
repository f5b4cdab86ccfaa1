//! Float arithmetic.

macro_rules! float_rows { ($($rest:tt)*) => { collect! { $($rest)*
    /// A copy of a float, bit for bit.
    Fmov fmov(a: Raw) -> Raw [] |_| a;
    /// `-a`: flips the sign bit.
    Fneg fneg(a: Raw) -> Raw [] |w| w.flush(a) ^ w.sign();
    /// The magnitude: clears the sign bit.
    Fabs fabs(a: Raw) -> Raw [] |w| w.flush(a) & !w.sign();
    /// `a + b`.
    Fadd fadd(a: F, b: F) -> F [COMMUTATIVE ASSOCIATIVE] |w| w.add(a, b);
    /// `a - b`.
    Fsub fsub(a: F, b: F) -> F [] |w| w.add(a, -b);
    /// `a * b`.
    Fmul fmul(a: F, b: F) -> F [COMMUTATIVE ASSOCIATIVE] |w| w.mul(a, b);
    /// `a / b`.
    Fdiv fdiv(a: F, b: F) -> F [] |w| w.div(a, b);
    /// `1 / a`.
    Frcp frcp(a: F) -> F [] |w| w.div(1.0, a);
    /// The square root.
    Fsqrt fsqrt(a: F) -> F [] |w| w.sqrt(a);
    /// The reciprocal of the square root.
    Frsq frsq(a: F) -> F [] |_| 1.0 / a.sqrt();
    /// `a` clamped to 0..1; +0 for NaN and -0.
    Fsat fsat(a: F) -> F [] |_| if a > 0.0 { a.min(1.0) } else { 0.0 };
    /// 1 or -1 by the sign of `a`; a zero stays itself; 0 for NaN.
    Fsign fsign(a: F) -> F [] |_| real::sign(a);
    /// Rounds down to an integer.
    Ffloor ffloor(a: F) -> F [] |_| a.floor();
    /// Rounds up to an integer.
    Fceil fceil(a: F) -> F [] |_| a.ceil();
    /// Rounds toward zero to an integer.
    Ftrunc ftrunc(a: F) -> F [] |_| a.trunc();
    /// Rounds to the nearest integer, ties to even.
    FroundEven fround_even(a: F) -> F [] |_| a.round_ties_even();
    /// `a - floor(a)`.
    Ffract ffract(a: F) -> F [] |w| w.add(a, -a.floor());
    /// `a - b * floor(a / b)`, each step rounded: the sign of the divisor.
    Fmod fmod(a: F, b: F) -> F [] |w| w.add(a, -w.mul(b, w.div(a, b).floor()));
    /// `a - b * trunc(a / b)`, each step rounded: the sign of the dividend.
    Frem frem(a: F, b: F) -> F [] |w| w.add(a, -w.mul(b, w.div(a, b).trunc()));
    /// `a * (1 - c) + b * c`, each step rounded.
    Flrp flrp(a: F, b: F, c: F) -> F [] |w| w.add(w.mul(a, w.add(1.0, -c)), w.mul(b, c));
    /// 2 to the power `a`.
    Fexp2 fexp2(a: F) -> F [] |_| libm::exp2(a);
    /// The logarithm to base 2.
    Flog2 flog2(a: F) -> F [] |_| libm::log2(a);
    /// `a` to the power `b`.
    Fpow fpow(a: F, b: F) -> F [] |_| libm::pow(a, b);
    /// The sine of an angle in radians.
    Fsin fsin(a: F) -> F [] |_| libm::sin(a);
    /// The cosine of an angle in radians.
    Fcos fcos(a: F) -> F [] |_| libm::cos(a);
    /// `a` times 2 to the power `b`.
    Ldexp ldexp(a: F, b: I32) -> F [] |w| w.scale(a, b);
    /// The significand, of magnitude in 0.5..1; zero, infinity and NaN stay.
    FrexpSig frexp_sig(a: F) -> F [] |_| libm::frexp(a).0;
    /// The exponent that goes with `frexp_sig`; 0 for zero, infinity and NaN.
    FrexpExp frexp_exp(a: F) -> I32 [] |_| libm::frexp(a).1.into();
    /// Rounds to the nearest half float; what is below its normal range becomes zero.
    Fquantize2f16 fquantize2f16(a: F) -> F [] |_| real::quantize(a);
    /// `a * b + c`, rounded once.
    Ffma ffma(a: F, b: F, c: F) -> F [COMMUTES] |w| w.fma(a, b, c);
    /// The lesser operand, or the one that is not NaN; -0 is less than +0.
    Fmin fmin(a: F, b: F) -> F [COMMUTES ASSOCIATES] |_| real::min(a, b);
    /// The greater operand, or the one that is not NaN; -0 is less than +0.
    Fmax fmax(a: F, b: F) -> F [COMMUTES ASSOCIATES] |_| real::max(a, b);
    /// `fmin` of three.
    Fmin3 fmin3(a: F, b: F, c: F) -> F [COMMUTES] |_| real::min(real::min(a, b), c);
    /// `fmax` of three.
    Fmax3 fmax3(a: F, b: F, c: F) -> F [COMMUTES] |_| real::max(real::max(a, b), c);
    /// The median of three.
    Fmed3 fmed3(a: F, b: F, c: F) -> F [COMMUTES]
        |_| real::max(real::min(real::max(a, b), c), real::min(a, b));
    /// The dot product of 2 lanes, summed from lane 0, each step rounded.
    Fdot2 fdot2(a: [F; 2], b: [F; 2]) -> [F; 1] [COMMUTATIVE] |w| [w.dot(&a, &b)];
    /// The dot product of 3 lanes, summed from lane 0, each step rounded.
    Fdot3 fdot3(a: [F; 3], b: [F; 3]) -> [F; 1] [COMMUTATIVE] |w| [w.dot(&a, &b)];
    /// The dot product of 4 lanes, summed from lane 0, each step rounded.
    Fdot4 fdot4(a: [F; 4], b: [F; 4]) -> [F; 1] [COMMUTATIVE] |w| [w.dot(&a, &b)];
    /// The dot product of 8 lanes, summed from lane 0, each step rounded.
    Fdot8 fdot8(a: [F; 8], b: [F; 8]) -> [F; 1] [COMMUTATIVE] |w| [w.dot(&a, &b)];
    /// The dot product of 16 lanes, summed from lane 0, each step rounded.
    Fdot16 fdot16(a: [F; 16], b: [F; 16]) -> [F; 1] [COMMUTATIVE] |w| [w.dot(&a, &b)];
    /// `fdot2` in each of four lanes.
    FdotReplicated2 fdot_replicated2(a: [F; 2], b: [F; 2]) -> [F; 4] [COMMUTATIVE] |w| [w.dot(&a, &b); 4];
    /// `fdot3` in each of four lanes.
    FdotReplicated3 fdot_replicated3(a: [F; 3], b: [F; 3]) -> [F; 4] [COMMUTATIVE] |w| [w.dot(&a, &b); 4];
    /// `fdot4` in each of four lanes.
    FdotReplicated4 fdot_replicated4(a: [F; 4], b: [F; 4]) -> [F; 4] [COMMUTATIVE] |w| [w.dot(&a, &b); 4];
    /// `dot(a, b.xyz) + b.w`.
    Fdph fdph(a: [F; 3], b: [F; 4]) -> [F; 1] [] |w| [w.add(w.dot(&a, &b), b[3])];
    /// `fdph` in each of four lanes.
    FdphReplicated fdph_replicated(a: [F; 3], b: [F; 4]) -> [F; 4] [] |w| [w.add(w.dot(&a, &b), b[3]); 4];
    /// The dot product of 2 bfloat16 lanes, summed in 32 bits, as a bfloat16.
    Bfdot2 bfdot2(a: [U16; 2], b: [U16; 2]) -> [U16; 1] [COMMUTATIVE]
        |_| [BFLOAT.nearest(real::mixed_dot(BFLOAT, &a, &b, 0.0))];
    /// The dot product of 3 bfloat16 lanes, summed in 32 bits, as a bfloat16.
    Bfdot3 bfdot3(a: [U16; 3], b: [U16; 3]) -> [U16; 1] [COMMUTATIVE]
        |_| [BFLOAT.nearest(real::mixed_dot(BFLOAT, &a, &b, 0.0))];
    /// The dot product of 4 bfloat16 lanes, summed in 32 bits, as a bfloat16.
    Bfdot4 bfdot4(a: [U16; 4], b: [U16; 4]) -> [U16; 1] [COMMUTATIVE]
        |_| [BFLOAT.nearest(real::mixed_dot(BFLOAT, &a, &b, 0.0))];
    /// `c` plus the dot product of two half-float lanes, in 32 bits.
    Fdot2F16F32 fdot2_f16_f32(a: [F16; 2], b: [F16; 2], c: [F32; 1]) -> [F32; 1] [COMMUTES]
        |_| [real::single_dot(&a, &b, c[0])];
    /// `c` plus the dot product of two half-float lanes, in 32 bits, as a half float.
    Fdot2F16F16 fdot2_f16_f16(a: [F16; 2], b: [F16; 2], c: [F16; 1]) -> [F16; 1] [COMMUTES]
        |_| [real::single_dot(&a, &b, c[0])];
    /// `c` plus the dot product of two bfloat16 lanes, in 32 bits.
    Fdot2BfF32 fdot2_bf_f32(a: [U16; 2], b: [U16; 2], c: [F32; 1]) -> [F32; 1] [COMMUTES]
        |_| [real::mixed_dot(BFLOAT, &a, &b, c[0])];
    /// `c` plus the dot product of two bfloat16 lanes, in 32 bits, as a bfloat16.
    Fdot2BfBf fdot2_bf_bf(a: [U16; 2], b: [U16; 2], c: [U16; 1]) -> [U16; 1] [COMMUTES]
        |_| [BFLOAT.nearest(real::mixed_dot(BFLOAT, &a, &b, BFLOAT.decode(c[0])))];
    /// `c` plus the dot product of the bytes of `a` (E4M3) and `b` (E4M3), in 32 bits.
    Fdot4E4m3F32 fdot4_e4m3_f32(a: U32, b: U32, c: F32) -> F32 [COMMUTES]
        |_| real::single_dot(&real::bytes(E4M3, a), &real::bytes(E4M3, b), c);
    /// `c` plus the dot product of the bytes of `a` (E5M2) and `b` (E5M2), in 32 bits.
    Fdot4E5m2F32 fdot4_e5m2_f32(a: U32, b: U32, c: F32) -> F32 [COMMUTES]
        |_| real::single_dot(&real::bytes(E5M2, a), &real::bytes(E5M2, b), c);
    /// `c` plus the dot product of the bytes of `a` (E4M3) and `b` (E5M2), in 32 bits.
    Fdot4E4m3E5m2F32 fdot4_e4m3_e5m2_f32(a: U32, b: U32, c: F32) -> F32 []
        |_| real::single_dot(&real::bytes(E4M3, a), &real::bytes(E5M2, b), c);
    /// Where a direction meets its cube face, in 0..1.
    CubeFaceCoord cube_face_coord(a: [F32; 3]) -> [F32; 2] [] |w| real::cube_coordinates(w.at(32), a);
    /// The cube face that a direction meets: 0 to 5 for +x, -x, +y, -y, +z, -z.
    CubeFaceIndex cube_face_index(a: [F32; 3]) -> [F32; 1] [] |_| [real::cube_face(a).0];
    /// The derivative along x. That of a constant is 0.
    Fddx fddx(a: F) -> F [DERIVATIVE] |_| real::zero(a);
    /// The derivative along x, one for the quad. That of a constant is 0.
    FddxCoarse fddx_coarse(a: F) -> F [DERIVATIVE] |_| real::zero(a);
    /// The derivative along x, one for each row of the quad. That of a constant is 0.
    FddxFine fddx_fine(a: F) -> F [DERIVATIVE] |_| real::zero(a);
    /// The derivative along y. That of a constant is 0.
    Fddy fddy(a: F) -> F [DERIVATIVE] |_| real::zero(a);
    /// The derivative along y, one for the quad. That of a constant is 0.
    FddyCoarse fddy_coarse(a: F) -> F [DERIVATIVE] |_| real::zero(a);
    /// The derivative along y, one for each column of the quad. That of a constant is 0.
    FddyFine fddy_fine(a: F) -> F [DERIVATIVE] |_| real::zero(a);
    /// Noise of 1 from 1 lane: always zero.
    Fnoise1_1 fnoise1_1(a: [F; 1]) -> [F; 1] [] |_| [real::zero(a); 1];
    /// Noise of 1 from 2 lanes: always zero.
    Fnoise1_2 fnoise1_2(a: [F; 2]) -> [F; 1] [] |_| [real::zero(a); 1];
    /// Noise of 1 from 3 lanes: always zero.
    Fnoise1_3 fnoise1_3(a: [F; 3]) -> [F; 1] [] |_| [real::zero(a); 1];
    /// Noise of 1 from 4 lanes: always zero.
    Fnoise1_4 fnoise1_4(a: [F; 4]) -> [F; 1] [] |_| [real::zero(a); 1];
    /// Noise of 2 from 1 lane: always zero.
    Fnoise2_1 fnoise2_1(a: [F; 1]) -> [F; 2] [] |_| [real::zero(a); 2];
    /// Noise of 2 from 2 lanes: always zero.
    Fnoise2_2 fnoise2_2(a: [F; 2]) -> [F; 2] [] |_| [real::zero(a); 2];
    /// Noise of 2 from 3 lanes: always zero.
    Fnoise2_3 fnoise2_3(a: [F; 3]) -> [F; 2] [] |_| [real::zero(a); 2];
    /// Noise of 2 from 4 lanes: always zero.
    Fnoise2_4 fnoise2_4(a: [F; 4]) -> [F; 2] [] |_| [real::zero(a); 2];
    /// Noise of 3 from 1 lane: always zero.
    Fnoise3_1 fnoise3_1(a: [F; 1]) -> [F; 3] [] |_| [real::zero(a); 3];
    /// Noise of 3 from 2 lanes: always zero.
    Fnoise3_2 fnoise3_2(a: [F; 2]) -> [F; 3] [] |_| [real::zero(a); 3];
    /// Noise of 3 from 3 lanes: always zero.
    Fnoise3_3 fnoise3_3(a: [F; 3]) -> [F; 3] [] |_| [real::zero(a); 3];
    /// Noise of 3 from 4 lanes: always zero.
    Fnoise3_4 fnoise3_4(a: [F; 4]) -> [F; 3] [] |_| [real::zero(a); 3];
    /// Noise of 4 from 1 lane: always zero.
    Fnoise4_1 fnoise4_1(a: [F; 1]) -> [F; 4] [] |_| [real::zero(a); 4];
    /// Noise of 4 from 2 lanes: always zero.
    Fnoise4_2 fnoise4_2(a: [F; 2]) -> [F; 4] [] |_| [real::zero(a); 4];
    /// Noise of 4 from 3 lanes: always zero.
    Fnoise4_3 fnoise4_3(a: [F; 3]) -> [F; 4] [] |_| [real::zero(a); 4];
    /// Noise of 4 from 4 lanes: always zero.
    Fnoise4_4 fnoise4_4(a: [F; 4]) -> [F; 4] [] |_| [real::zero(a); 4];
} } }
