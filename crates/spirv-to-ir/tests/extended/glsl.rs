use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use crate::harness::Kind::Shader;
use crate::harness::{assert_close, assert_same, call, call_as, floats, integers, on_floats, run};

/// A name, what it should compute, the ends of a domain, and the absolute error that is allowed.
type Sweep = (&'static str, fn(f64) -> f64, f64, f64, f64);

#[test]
fn functions_of_one_float_are_accurate_across_their_domains() {
    let sweeps: [Sweep; 16] = [
        ("Asin", f64::asin, -1.0, 1.0, 0.0),
        ("Asin", f64::asin, -1e-4, 1e-4, 0.0),
        ("Acos", f64::acos, -1.0, 1.0, 0.0),
        ("Atan", f64::atan, -3.0, 3.0, 0.0),
        ("Atan", f64::atan, -1e30, 1e30, 0.0),
        ("Tan", f64::tan, -1.5, 1.5, 0.0),
        ("Sinh", f64::sinh, -20.0, 20.0, 1e-6),
        ("Cosh", f64::cosh, -20.0, 20.0, 0.0),
        ("Tanh", f64::tanh, -4.0, 4.0, 1e-6),
        ("Tanh", f64::tanh, -1e30, 1e30, 0.0),
        ("Asinh", f64::asinh, -50.0, 50.0, 1e-6),
        ("Acosh", f64::acosh, 1.0, 50.0, 1e-6),
        ("Atanh", f64::atanh, -0.99, 0.99, 1e-6),
        ("Exp", f64::exp, -30.0, 30.0, 0.0),
        ("Log", f64::ln, 0.001, 40.0, 1e-6),
        ("Degrees", f64::to_degrees, -7.0, 7.0, 0.0),
    ];
    for (name, function, low, high, absolute) in sweeps {
        let points: Vec<f64> = (0..48).map(|step| low + (high - low) * f64::from(step) / 47.0).collect();
        for lanes in points.chunks(4) {
            let x = floats("f32", lanes);
            let expected: Vec<f64> = x.floats().into_iter().map(function).collect();
            assert_close(&call(Shader, name, &[x]).floats(), &expected, 1e-5, absolute, name);
        }
    }
}

#[test]
fn half_floats_stay_within_their_own_precision() {
    let x = floats("f16", &[-0.9, 0.01, 0.5, 1.0]);
    for (name, function) in [("Asin", f64::asin as fn(f64) -> f64), ("Acos", f64::acos), ("Atan", f64::atan)]
    {
        let expected: Vec<f64> = x.floats().into_iter().map(function).collect();
        assert_close(&call(Shader, name, std::slice::from_ref(&x)).floats(), &expected, 1e-3, 0.0, name);
    }
    assert_same(&call(Shader, "Tanh", &[floats("f16", &[60000.0, -60000.0])]).floats(), &[1.0, -1.0]);
}

#[test]
fn atan2_is_right_in_every_octant_and_at_the_extremes() {
    for step in 0..32 {
        let (y, x) = (f64::from(step) * PI / 16.0 + 0.05).sin_cos();
        let [y, x] = [y, x].map(|side| [1e-30, 1.0, 7.0, 3e38].map(|radius| side * radius));
        assert_close(&on_floats(Shader, "Atan2", &[&y, &x]), &[y[1].atan2(x[1]); 4], 1e-5, 0.0, "Atan2");
    }
    let far = f64::INFINITY;
    let angles = on_floats(Shader, "Atan2", &[&[0.0, -2.0, far, 0.0], &[-1.0, 0.0, far, 0.0]]);
    assert_close(&angles, &[PI, -FRAC_PI_2, FRAC_PI_4, 0.0], 1e-6, 0.0, "Atan2");
}

#[test]
fn geometric_functions_give_known_values() {
    let check = |name, operands: &[&[f64]], expected: &[f64]| {
        assert_close(&on_floats(Shader, name, operands), expected, 1e-6, 1e-7, name);
    };
    check("Cross", &[&[1.0, 2.0, 3.0], &[4.0, 5.0, 7.0]], &[-1.0, 5.0, -3.0]);
    check("Normalize", &[&[3.0, -4.0]], &[0.6, -0.8]);
    check("Normalize", &[&[-3.0]], &[-1.0]);
    check("Reflect", &[&[1.0, -2.0], &[0.0, 1.0]], &[1.0, 2.0]);
    check("Refract", &[&[0.8, -0.6], &[0.0, 1.0], &[0.75]], &[0.6, -0.8]);
    check("Refract", &[&[0.8, -0.6], &[0.0, 1.0], &[1.5]], &[0.0, 0.0]);
    check("FaceForward", &[&[1.0, 2.0], &[1.0, 0.0], &[1.0, 1.0]], &[-1.0, -2.0]);
    check("FaceForward", &[&[1.0, 2.0], &[1.0, 0.0], &[-1.0, 1.0]], &[1.0, 2.0]);
    check("Step", &[&[1.0; 3], &[0.5, 1.0, 2.0]], &[0.0, 1.0, 1.0]);
    check("SmoothStep", &[&[1.0; 3], &[5.0; 3], &[0.0, 2.0, 9.0]], &[0.0, 0.15625, 1.0]);
    check("NClamp", &[&[f64::NAN, 0.5, 9.0], &[0.25; 3], &[2.0; 3]], &[0.25, 0.5, 2.0]);
    let points = [floats("f64", &[4.0, 6.0]), floats("f64", &[1.0, 2.0])];
    assert_same(&call_as(Shader, "Distance", ("f64", 1), &points).floats(), &[5.0]);
}

#[test]
fn a_matrix_times_its_inverse_is_the_identity() {
    let entries =
        [[2.0, 1.0, -3.0, 5.0], [7.0, 4.0, 1.0, -2.0], [-1.0, 6.0, 8.0, 3.0], [9.0, -5.0, 2.0, 11.0]];
    for (size, determinant) in [(2, 1.0), (3, -143.0), (4, -5980.0)] {
        let columns: Vec<_> = entries[..size].iter().map(|column| floats("f32", &column[..size])).collect();
        let matrix =
            format!("%m = OpCompositeConstruct %mat{size} {}", ["%0", "%1", "%2", "%3"][..size].join(" "));
        let code = format!("{matrix} %result = OpExtInst %T %set Determinant %m");
        assert_same(&run(Shader, &code, ("f32", 1), &columns).floats(), &[determinant]);
        for column in 0..size {
            let code = format!(
                "{matrix} %inverse = OpExtInst %mat{size} %set MatrixInverse %m
                 %result = OpMatrixTimesVector %T %inverse %{column}"
            );
            let unit: Vec<f64> = (0..size).map(|row| f64::from(row == column)).collect();
            assert_close(
                &run(Shader, &code, ("f32", size), &columns).floats(),
                &unit,
                0.0,
                1e-5,
                "MatrixInverse",
            );
        }
    }
}

#[test]
fn exponents_and_bit_positions_of_any_size_are_converted() {
    let scaled = call(Shader, "Ldexp", &[floats("f32", &[3.0, 3.0]), integers("u64", &[-2, -(1 << 40)])]);
    assert_same(&scaled.floats(), &[0.75, 0.0]);
    for scalar in ["u16", "u32", "u64"] {
        let x = [integers(scalar, &[0, -1, 40, -41])];
        assert_eq!(call(Shader, "FindSMsb", &x).signed(), [-1, -1, 5, 5]);
        assert_eq!(call(Shader, "FindILsb", &x).signed(), [-1, 0, 3, 0]);
    }
}

#[test]
fn integer_dot_products_extend_each_factor_by_its_own_sign() {
    let dot = |op: &str, result, operands: &[_]| {
        let list = ["%0", "%1", "%2"][..operands.len()].join(" ");
        run(Shader, &format!("%result = {op} %T {list}"), (result, 1), operands).signed()[0]
    };
    for (scalar, all_ones, lanes) in
        [("u8", 0xff, 4), ("u8", 0xff, 3), ("u16", 0xffff, 2), ("u16", 0xffff, 4)]
    {
        let factors = [integers(scalar, &[-1, 2, 0, 0][..lanes]), integers(scalar, &[-1, 3, 0, 0][..lanes])];
        assert_eq!(dot("OpSDot", "u32", &factors), 7);
        assert_eq!(dot("OpSUDot", "u64", &factors), 6 - all_ones);
        assert_eq!(dot("OpUDot", "u64", &factors), all_ones * all_ones + 6);
        for (result, greatest) in [("u16", 0x7fff), ("u32", 0x7fff_ffff)] {
            let operands = [factors[0].clone(), factors[1].clone(), integers(result, &[greatest - 3])];
            assert_eq!(dot("OpSDotAccSat", result, &operands), greatest);
        }
    }
}

#[test]
fn a_matrix_of_half_floats_is_inverted_to_the_last_bit() {
    // The determinant, -1/4096, is less than the rounding of its two products in 16 bits.
    let columns = [floats("f16", &[1.046875, 1.03125]), floats("f16", &[1.03125, 1.015625])];
    let code = "%m = OpCompositeConstruct %half2 %0 %1 %inverse = OpExtInst %half2 %set MatrixInverse %m
        %result = OpCompositeExtract %T %inverse 0";
    assert_same(&run(Shader, code, ("f16", 2), &columns).floats(), &[-4160.0, 4224.0]);
}
