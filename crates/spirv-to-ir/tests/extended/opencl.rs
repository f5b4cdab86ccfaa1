use crate::harness::Kind::Kernel;
use crate::harness::{assert_close, assert_same, call, call_as, floats, integers, on_floats, run};

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

#[test]
fn float_functions_keep_their_special_cases() {
    let check = |name, operands: &[&[f64]], expected: &[f64]| {
        assert_same(&on_floats(Kernel, name, operands), expected)
    };
    check("copysign", &[&[2.0, -3.0, 0.0], &[-0.0, 1.0, -5.0]], &[-2.0, 3.0, -0.0]);
    check("fdim", &[&[5.0, 1.0, NAN, INFINITY], &[2.0, 4.0, 1.0, INFINITY]], &[3.0, 0.0, NAN, 0.0]);
    check("maxmag", &[&[-5.0, 1.0, -2.0, NAN], &[2.0, -4.0, 2.0, 1.0]], &[-5.0, -4.0, 2.0, 1.0]);
    check("minmag", &[&[-5.0, 1.0, 2.0, NAN], &[2.0, -4.0, -2.0, 1.0]], &[2.0, 1.0, -2.0, 1.0]);
    check("round", &[&[2.5, -0.5, -0.25]], &[3.0, -1.0, -0.0]);
    check("step", &[&[1.0; 3], &[0.0, 1.0, NAN]], &[0.0, 1.0, 1.0]);
    check("mix", &[&[1.0], &[5.0], &[0.25]], &[2.0]);
    check("cross", &[&[1.0, 2.0, 3.0, 9.0], &[4.0, 5.0, 7.0, 9.0]], &[-1.0, 5.0, -3.0, 0.0]);
    check("normalize", &[&[0.0, -0.0]], &[0.0, -0.0]);
    check("normalize", &[&[-3.0, -INFINITY]], &[-0.0, -1.0]);
    check("normalize", &[&[NAN, 1.0]], &[NAN, NAN]);
    assert!(call_as(Kernel, "nan", ("f16", 1), &[integers("u16", &[0])]).floats()[0].is_nan());
}

#[test]
fn lengths_neither_overflow_nor_vanish() {
    for unit in [1e-30, 1.0, 1e30] {
        let vector = [3.0 * unit, -4.0 * unit];
        let length = call_as(Kernel, "length", ("f32", 1), &[floats("f32", &vector)]);
        assert_close(&length.floats(), &[5.0 * unit], 1e-6, 0.0, "length");
        assert_close(&on_floats(Kernel, "normalize", &[&vector]), &[0.6, -0.8], 1e-6, 0.0, "normalize");
    }
}

#[test]
fn second_results_are_stored_through_their_pointer() {
    let x = [floats("f32", &[-1.25, -1e-30, -INFINITY, NAN])];
    let both = |name| {
        let first = format!("%result = OpExtInst %T %set {name} %0 %out");
        let second = format!("%first = OpExtInst %T %set {name} %0 %out %result = OpLoad %T %out");
        [first, second].map(|code| run(Kernel, &code, ("f32", 4), &x).floats())
    };
    let [fraction, floor] = both("fract");
    assert_same(&fraction, &[0.75, 1.0 - 0.5_f64.powi(24), -0.0, NAN]);
    assert_same(&floor, &[-2.0, -1.0, -INFINITY, NAN]);
    let [fraction, whole] = both("modf");
    assert_same(&fraction[..3], &[-0.25, x[0].floats()[1], -0.0]);
    assert_same(&whole, &[-1.0, -0.0, -INFINITY, NAN]);
    let [sine, cosine] = both("sincos");
    assert_close(&[sine[0], cosine[0]], &[(-1.25_f64).sin(), 1.25_f64.cos()], 1e-6, 0.0, "sincos");
}

#[test]
fn saturating_multiply_add_agrees_with_wider_arithmetic() {
    for (scalar, bits) in [("u8", 8), ("u64", 64)] {
        let greatest = i64::MAX >> (64 - bits);
        let edges = [0, 1, -1, 2, 11, greatest, -greatest - 1, greatest / 2 + 1];
        for turn in 0..24 {
            let rotated =
                |by: usize| integers(scalar, &[0, 1, 2, 3, 4, 5, 6, 7].map(|lane| edges[(lane + by) % 8]));
            let operands = [rotated(0), rotated(turn), rotated(turn / 3)];
            let [x, y, z] = operands.each_ref().map(|operand| operand.signed());
            let exact = |lane: usize| i128::from(x[lane]) * i128::from(y[lane]) + i128::from(z[lane]);
            let clamped =
                (0..8).map(|lane| exact(lane).clamp((-greatest - 1).into(), greatest.into()) as i64);
            assert_eq!(call(Kernel, "s_mad_sat", &operands).signed(), clamped.collect::<Vec<_>>());
            let [x, y, z] = operands.each_ref().map(|operand| &operand.1);
            let exact = |lane: usize| u128::from(x[lane]) * u128::from(y[lane]) + u128::from(z[lane]);
            let clamped = (0..8).map(|lane| exact(lane).min((1 << bits) - 1) as u64);
            assert_eq!(call(Kernel, "u_mad_sat", &operands).1, clamped.collect::<Vec<_>>());
        }
    }
}

#[test]
fn integer_functions_give_known_values() {
    let check = |name, operands: &[&[i64]], expected: &[i64]| {
        let operands: Vec<_> = operands.iter().map(|lanes| integers("u8", lanes)).collect();
        assert_eq!(call(Kernel, name, &operands).1, integers("u8", expected).1, "{name}");
    };
    check("clz", &[&[0, 1, 128]], &[8, 7, 0]);
    check("ctz", &[&[0, 1, 128]], &[8, 0, 7]);
    check("popcount", &[&[0, 7, 255]], &[0, 3, 8]);
    check("s_abs_diff", &[&[-128, 5], &[127, 9]], &[255, 4]);
    check("u_abs_diff", &[&[128, 5], &[127, 9]], &[1, 4]);
    check("rotate", &[&[0x81, 0x81], &[1, -1]], &[0x03, 0xc0]);
    check("s_mad_hi", &[&[-128], &[4], &[7]], &[5]);
    check("bitselect", &[&[0x0f], &[0xf0], &[0x3c]], &[0x33]);
    check("select", &[&[1], &[2], &[1]], &[2]);
    check("select", &[&[1, 1], &[2, 2], &[1, 128]], &[1, 2]);
    check("shuffle2", &[&[10, 11], &[12, 13], &[7, 4]], &[13, 10]);
    let joined = call_as(Kernel, "s_upsample", ("u16", 1), &[integers("u8", &[-2]), integers("u8", &[0x80])]);
    assert_eq!(joined.1, [0xfe80]);
}

#[test]
fn a_shuffle_takes_a_mask_that_is_computed() {
    let code = "%mask = OpIAdd %T %1 %1 %result = OpExtInst %T %set shuffle %0 %mask";
    let operands = [integers("u32", &[10, 11, 12, 13]), integers("u32", &[1, 0, 3, 2])];
    assert_eq!(run(Kernel, code, ("u32", 4), &operands).1, [12, 10, 12, 10]);
}

#[test]
fn three_halves_are_packed_unless_they_are_aligned() {
    let operands = [floats("f32", &[1.0, 2.0, 1.0001]), integers("u64", &[1])];
    let stored = |name| {
        let code = format!(
            "%first = OpBitcast %halves %out %done = OpExtInst %void %set {name} %0 %1 %first RTP %result = OpLoad %T %out"
        );
        run(Kernel, &code, ("f16", 8), &operands).floats()
    };
    let above_one = 1.0 + 0.5_f64.powi(10);
    assert_same(&stored("vstore_halfn_r"), &[0.0, 0.0, 0.0, 1.0, 2.0, above_one, 0.0, 0.0]);
    assert_same(&stored("vstorea_halfn_r"), &[0.0, 0.0, 0.0, 0.0, 1.0, 2.0, above_one, 0.0]);
    let code = "%first = OpBitcast %halves %out %done = OpExtInst %void %set vstore_halfn %0 %1 %first
                %result = OpExtInst %T %set vload_halfn %1 %first 3";
    assert_same(&run(Kernel, code, ("f32", 3), &operands).floats(), &[1.0, 2.0, 1.0]);
}
