//! The evaluator against values worked out by hand.

use nacre_ir_opcodes::{AluOp, BaseType, Denormals, FloatMode, Rounding, evaluate, float_to_bits};

/// A lane is a float or an integer by the operand's type, or a bit pattern if it starts with `0x`.
fn lanes(text: &str, base: BaseType, bits: u8) -> Vec<u64> {
    let lane = |text: &str| match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).unwrap(),
        None if base == BaseType::Float => float_to_bits(text.parse().unwrap(), bits),
        None => text.parse::<i64>().unwrap() as u64 & u64::MAX >> (64 - bits),
    };
    text.split(',').map(lane).collect()
}

/// Each case is `op bits input... = result`, and cases are separated by `;` or a new line.
fn check(mode: FloatMode, cases: &str) {
    for case in cases.split([';', '\n']).map(str::trim).filter(|case| !case.is_empty()) {
        let (call, expected) = case.split_once(" = ").unwrap();
        let words: Vec<_> = call.split(' ').collect();
        let (op, bits) = (AluOp::from_name(words[0]).expect(case), words[1].parse().unwrap());
        let (inputs, output) = (op.info().inputs(), op.info().output());
        let inputs: Vec<_> = inputs
            .iter()
            .zip(&words[2..])
            .map(|(ty, text)| lanes(text, ty.base(), ty.bits_or(bits)))
            .collect();
        let expected = lanes(expected, output.base(), output.bits_or(bits));
        let mut result = vec![0xdead; expected.len()];
        evaluate(op, bits, &inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut result, mode);
        assert_eq!(result, expected, "{case}");
    }
}

#[test]
fn floats() {
    check(
        FloatMode::default(),
        "fadd 16 2048,2050 1,1 = 2048,2052; fsub 32 1 3 = -2; fmul 16 256 256 = inf; fdiv 64 -1 0 = -inf
        ffma 32 0x3f800001 0x3f800001 0xbf800002 = 0x28800000; fadd 32 inf -inf = 0x7fc00000
        fneg 32 0x7f800001 = 0xff800001; fabs 16 -0 = 0; fmov 16 0x7c01 = 0x7c01; frcp 32 4 = 0.25
        fmin 32 0,NaN,2 -0,1,NaN = -0,1,2; fmax 32 -0,NaN 0,-1 = 0,-1; fsqrt 16 9 = 3; frsq 32 4 = 0.5
        fmin3 32 3 1 2 = 1; fmax3 32 1 3 2 = 3; fmed3 32 1,3,2 2,1,3 3,2,1 = 2,2,2
        fsat 32 NaN,-0,0.5,2 = 0,0,0.5,1; fsign 32 NaN,-0,-3,inf = 0,-0,-1,1
        ffloor 32 -0.5 = -1; fceil 32 -0.5 = -0; ftrunc 32 -1.5 = -1; fround_even 32 2.5,3.5 = 2,4
        ffract 32 -0.25 = 0.75; fmod 32 -5.5,5.5 2,-2 = 0.5,-0.5; frem 32 -5.5,5.5 2,-2 = -1.5,1.5
        flrp 32 2 6 0.25 = 3; fexp2 32 -2 = 0.25; flog2 32 8 = 3; fpow 32 9 0.5 = 3
        fsin 32 1 = 0.84147098; fcos 32 1 = 0.5403023058681; ldexp 32 3,1,1 2,-149,2147483647 = 12,0x1,inf
        frexp_sig 32 -12,0x1 = -0.75,0.5; frexp_exp 32 12,0x1,0,inf = 4,-148,0,0
        fquantize2f16 32 2049,-0.00001,70000 = 2048,-0,inf; fddx 32 5 = 0; fnoise2_1 32 5 = 0,0
        fdot3 32 1,2,3 4,5,6 = 32; fdot_replicated2 32 1,2 3,4 = 11,11,11,11; fdph 32 1,2,3 4,5,6,7 = 39
        cube_face_index 32 1,-2,0 = 3; cube_face_index 32 1,1,1 = 4; cube_face_coord 32 2,1,-1 = 0.75,0.25
        bfdot2 0 0x4000,0x4040 0x4000,0x3f80 = 0x40e0; fdot2_f16_f32 0 1,2 3,4 5 = 16
        fdot4_e4m3_f32 0 0x3840 0x4040 1 = 7",
    );
}

#[test]
fn integers() {
    check(
        FloatMode::default(),
        "idiv 32 -7,1,-2147483648 2,0,-1 = -3,0,-2147483648; udiv 8 200,1 3,0 = 66,0; umod 8 200,1 3,0 = 2,0
        imod 32 -7,7,6 3,-3,-3 = 2,-2,0; irem 64 -7,0x8000000000000000 3,-1 = -1,0; iadd 1 1 1 = 0
        iabs 8 -128,-3 = -128,3; isign 16 -9,0,9 = -1,0,1; ineg 8 1 = 255; inot 1 1 = 0
        ishl 8 1 9 = 2; ishr 16 -8 18 = -2; ushr 16 -8 2 = 0x3ffe; urol 8 0x81,0x81 1,0 = 3,0x81; uror 32 1 1 = 0x80000000
        imed3 8 -1 5 2 = 2; umed3 8 -1 5 2 = 5; imin3 8 1 -1 0 = -1; umax3 8 1 -1 0 = -1
        bit_count 64 -1 = 64; find_lsb 32 0,12 = -1,2; ufind_msb 16 0,12 = -1,3; uclz 16 0,1 = 16,15
        ifind_msb 32 -1,0,-2,5 = -1,-1,0,2; bitfield_reverse 32 3 = 0xc0000000
        bfm 32 4,32 8,0 = 0xf00,0; bfi 32 0xff00,0 0x1234,1 -1,7 = 0xffff34ff,7
        ubfe 32 0xabcd,-1 4,0 8,32 = 0xbc,0; ibfe 32 0xabcd,0x80000000 4,28 8,8 = -68,-8
        ubitfield_extract 32 -1,0xabcd 0,4 32,0 = -1,0; ibitfield_extract 32 0xabcd,-5 4,0 8,32 = -68,-5
        bitfield_insert 32 0xffff,1,1 0,7,7 4,0,32 8,32,0 = 0xf00f,7,1
        extract_u8 32 0x80ff00 2 = 0x80; extract_i8 32 0x80ff00 2 = -128; extract_i16 64 0xffff00000000 2 = -1
        usadd_4x8 32 0xf001 0x2002 = 0xff03; ussub_4x8 32 0x1005 0x2002 = 3; umul_unorm_4x8 32 0xff80 0x4080 = 0x4040
        umin_4x8 32 0xff000001 0x01000002 = 0x01000001; umax_4x8 32 0xff000001 0x01000002 = 0xff000002
        imul_2x32_64 0 -2 3 = -6; umul_2x32_64 0 -1 2 = 0x1fffffffe
        sdot_4x8_iadd 0 0xff02 0x0303 10 = 13; udot_4x8_uadd 0 0xff02 0x0303 10 = 781; sudot_4x8_iadd 0 0xff 0xff 0 = -255
        udot_2x16_uadd_sat 0 -1 -1 0 = -1; sdot_2x16_iadd_sat 0 0x80008000 0x80008000 0 = 0x7fffffff",
    );
}

#[test]
fn comparisons_and_packing() {
    check(
        FloatMode::default(),
        "feq 32 NaN,0 NaN,-0 = 0,1; fne32 32 NaN 1 = -1; flt 32 NaN,1 1,2 = 0,1; fge 32 NaN,2 1,2 = 0,1
        fneo 32 NaN,1 1,2 = 0,1; fequ 32 NaN,1 1,2 = 1,0; fltu 32 NaN,2 1,2 = 1,0; fgeu 32 NaN,1 1,2 = 1,0
        ford 32 NaN,1 1,2 = 0,1; funord 32 1,1 NaN,2 = 1,0; ilt 8 -1 0 = 1; ult 8 -1 0 = 0; ige32 1 0 1 = -1
        slt 32 1 2 = 1; sge 16 1 2 = 0; fnot 32 -0 = 1; fand 32 2 3 = 1; for 32 0 0 = 0; fxor 32 2 3 = 0
        ball_fequal2 32 0,1 -0,1 = 1; bany_fnequal2 32 NaN,1 NaN,1 = 1; b32any_inequal3 8 1,2,3 1,2,4 = -1
        fall_equal2 32 1,2 1,3 = 0; bcsel 8 1,0 3,3 4,4 = 3,4; b32csel 8 -1 3 4 = 3; fcsel 32 -0 1 2 = 2
        vec3 8 1 2 3 = 1,2,3; pack_64_4x16 0 1,2,3,4 = 0x4000300020001; unpack_32_4x8 0 0x04030201 = 1,2,3,4
        pack_64_2x32_split 0 1 2 = 0x200000001; unpack_64_2x32_split_x 0 0x200000001 = 1
        pack_uvec4_to_uint 0 0x101,2,3,4 = 0x04030201; pack_half_2x16 0 1,-2 = 0xc0003c00
        unpack_half_2x16 0 0xc0003c00 = 1,-2; pack_unorm_4x8 0 0.5,2,-1,NaN = 0xff80
        pack_snorm_2x16 0 -2,0.5 = 0x40008001; unpack_snorm_4x8 0 0x7f8180 = -1,-1,1,0; unpack_unorm_2x16 0 0xffff = 1,0",
    );
}

#[test]
fn conversions() {
    check(
        FloatMode::default(),
        "f2i8 32 -1.9,300,NaN = -1,127,0; f2u16 32 -5,1e9 = 0,65535; f2i32_rtne 32 2.5 = 2; f2i32_rd_sat 32 -0.5 = -1
        f2u8_ru 32 0.1 = 1; i2u8_sat 32 -1,300 = 0,255; u2i64_sat 64 -1 = 0x7fffffffffffffff; i2i32 1 1 = -1
        b2i8 32 -1 = 1; b2b32 1 1 = -1; b2b1 32 -1 = 1; b2f16 1 1 = 1; f2b1 32 NaN,-0 = 1,0; i2b32 8 2 = -1
        f2f16 64 0x3ff0020000000001 = 0x3c01; f2f16_rtz 32 1e9,inf = 65504,inf; f2f16_ru 32 1e-30,-1e9 = 0x1,-65504
        f2f16_rd 32 -1e-30 = 0x8001; u2f32 64 0x8000008000000001 = 0x5f000001; i2f32_rtz 32 0x7fffffff = 0x4effffff
        u2f16 32 65520 = inf; i2f64_rd 64 -9007199254740993 = -9007199254740994
        f2bf 32 0x3f808000,0x3f818000 = 0x3f80,0x3f82; bf2f 0 0xc040 = -3; e5m2_to_f32 0 0x7b,0x7c = 57344,inf
        f2e4m3 32 448,464,465,0.001953125 = 0x7e,0x7e,0x7f,0x1; f2e4m3_sat 32 -inf = 0xfe; e4m3_to_f32 0 0x7e,0x7f = 448,NaN
        f2e5m2 32 1e6 = 0x7c; f2e5m2_sat 32 1e6 = 0x7b",
    );
}

#[test]
fn library_functions() {
    check(
        FloatMode::default(),
        "cl_sinpi 32 1,-1,0.5,1e30 = 0,-0,1,0; cl_cospi 32 0.5,1,1.5 = 0,-1,0; cl_tanpi 32 0.25,0.5,1,1.5 = 1,inf,-0,-inf
        cl_rootn 32 -27,16,-1,0 3,-2,2,-3 = -3,0.25,NaN,inf; cl_powr 32 -1,0,4 2,0,0.5 = NaN,NaN,2; cl_pown 32 -2 3 = -8
        cl_remainder 32 7 2 = -1; cl_remquo 32 -7,259 2,1 = -4,3; cl_fmod 32 1e10 3 = 1; cl_round 32 2.5 = 3
        cl_nextafter 16 0,1,-1 -1,0,-2 = 0x8001,0x3bff,0xbc01; cl_ilogb 32 10,NaN = 3,0x7fffffff; cl_logb 32 0,10 = -inf,3
        cl_mod 32 1e10,-1e10,6 3,3,-3 = 1,2,-0
        cl_lgamma_sign 32 -0.5 = -1; cl_tgamma 32 5 = 24; cl_hypot 32 3 4 = 5; cl_atan2pi 32 1 -1 = 0.75; cl_exp10 32 2 = 100",
    );
}

#[test]
fn modes() {
    let all = [16, 32, 64].into_iter();
    check(
        all.clone().fold(FloatMode::default(), |mode, bits| mode.with_rounding(bits, Rounding::TowardZero)),
        "fadd 32 1,1 -1e-30,-1 = 0x3f7fffff,0; fadd 64 1 -1e-300 = 0x3fefffffffffffff; fmul 16 256 256 = 65504
        fdiv 32 1 3 = 0x3eaaaaaa; fsqrt 64 2 = 0x3ff6a09e667f3bcc; f2f16 32 2051 = 2050; f2f16_rtne 32 2051 = 2052",
    );
    check(
        all.fold(FloatMode::default(), |mode, bits| mode.with_denormals(bits, Denormals::Flush)),
        "fmul 32 0x80000001,0x00800000 1e30,0.5 = -0,0; feq 16 0x1 0 = 1; fmov 32 0x1 = 0x1; f2f16 32 0.00001 = 0",
    );
    check(FloatMode::default().with_denormals(16, Denormals::Flush), "fadd 32 0x1 0x1 = 0x2");
}
