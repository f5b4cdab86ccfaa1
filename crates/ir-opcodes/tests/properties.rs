//! The evaluator against independent formulas, and the flags against the evaluator.

use half::{bf16, f16};
use nacre_ir_opcodes::AluOp::{self, *};
use nacre_ir_opcodes::{
    AluType, BaseType, Conversion, FloatMode, Rounding, evaluate, float_from_bits, float_to_bits,
};
use proptest::prelude::*;

fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

fn scalar_in(mode: FloatMode, op: AluOp, bits: u8, inputs: &[u64]) -> u64 {
    let inputs: Vec<_> = inputs.iter().map(std::slice::from_ref).collect();
    let mut output = [0];
    evaluate(op, bits, &inputs, &mut output, mode);
    output[0]
}

fn scalar(op: AluOp, bits: u8, inputs: &[u64]) -> u64 {
    scalar_in(FloatMode::default(), op, bits, inputs)
}

/// Words whose top bits are often an edge of some type: operands are cut from the top.
fn word() -> impl Strategy<Value = u64> {
    let floats = [1.0, -1.0, 0.5, f64::INFINITY, f64::NAN];
    let floats =
        [16, 32, 64].into_iter().flat_map(|bits| floats.map(|x| float_to_bits(x, bits) << (64 - bits)));
    let edges: Vec<_> =
        [0, 1, u64::MAX, 1 << 63, u64::MAX >> 1, 1 << 32, 31 << 32].into_iter().chain(floats).collect();
    prop_oneof![any::<u64>(), proptest::sample::select(edges)]
}

fn every_op_and_size() -> impl Iterator<Item = (AluOp, u8)> {
    let sizes = |op: AluOp| {
        let count = if op.info().is_unsized() { 5 } else { 1 };
        [32, 1, 8, 16, 64].into_iter().take(count).filter(move |&bits| op.info().supports_bits(bits))
    };
    AluOp::ALL.iter().flat_map(move |&op| sizes(op).map(move |bits| (op, bits)))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn every_operation_fits_its_signature_and_flags(words in proptest::collection::vec(word(), 32)) {
        for (op, bits) in every_op_and_size() {
            let info = op.info();
            let inputs: Vec<Vec<u64>> = (info.inputs().iter().zip(0..))
                .map(|(input, index)| {
                    let lanes = &words[index * 5 % 16..][..input.lanes().max(1).into()];
                    lanes.iter().map(|word| word >> (64 - input.bits_or(bits))).collect()
                })
                .collect();
            let run = |inputs: &[&[u64]]| {
                let mut output = vec![u64::MAX; info.output().lanes().max(1).into()];
                evaluate(op, bits, inputs, &mut output, FloatMode::default());
                output
            };
            let mut inputs: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
            let result = run(&inputs);
            prop_assert!(result.iter().all(|&lane| lane <= mask(info.output().bits_or(bits))), "{op} {bits}");
            if info.is_exactly_associative() {
                let third = [words[20] >> (64 - info.output().bits_or(bits))];
                let regrouped = run(&[inputs[0], &run(&[inputs[1], &third])]);
                prop_assert_eq!(run(&[&result, &third]), regrouped, "{} {}", op, bits);
            }
            if info.first_two_commute() {
                inputs.swap(0, 1);
                prop_assert_eq!(run(&inputs), result, "{} {}", op, bits);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn integers_agree_with_wide_arithmetic(a in word(), b in word()) {
        for bits in [1, 8, 16, 32, 64] {
            let (x, y) = (a >> (64 - bits), b >> (64 - bits));
            let (ux, uy) = (i128::from(x), i128::from(y));
            let (sx, sy) = (i128::from(a as i64 >> (64 - bits)), i128::from(b as i64 >> (64 - bits)));
            let (least, greatest, top) = (-1i128 << (bits - 1), (1i128 << (bits - 1)) - 1, 1i128 << bits);
            let floored = if sy == 0 { 0 } else { (sx * sy.signum()).rem_euclid(sy) * sy.signum() };
            for (op, expected) in [
                (Iadd, ux + uy), (Isub, ux - uy), (Imul, sx * sy), (ImulHigh, (sx * sy) >> bits),
                (UmulHigh, ((ux as u128 * uy as u128) >> bits) as i128), (Imod, floored),
                (Ihadd, (sx + sy) >> 1), (Irhadd, (sx + sy + 1) >> 1), (Uhadd, (ux + uy) / 2),
                (Urhadd, (ux + uy + 1) / 2), (UaddCarry, (ux + uy) / top), (UsubBorrow, (ux < uy).into()),
                (IaddSat, (sx + sy).clamp(least, greatest)), (IsubSat, (sx - sy).clamp(least, greatest)),
                (UaddSat, (ux + uy).min(top - 1)), (UsubSat, (ux - uy).max(0)),
                (Imin, sx.min(sy)), (Umax, ux.max(uy)),
            ] {
                prop_assert_eq!(scalar(op, bits, &[x, y]), expected as u64 & mask(bits), "{} {}", op, bits);
            }
        }
    }

    #[test]
    fn rounding_agrees_with_other_implementations(a in word(), b in word(), c in word()) {
        let same = |ours: u64, theirs: f64, bits| ours == float_to_bits(theirs, bits);
        let [x, y, z] = [a, b, c].map(f64::from_bits);
        prop_assert!(same(scalar(Ffma, 64, &[a, b, c]), libm::fma(x, y, z), 64));
        let cancelling = -(x * y);
        prop_assert!(same(scalar(Ffma, 64, &[a, b, cancelling.to_bits()]), libm::fma(x, y, cancelling), 64));
        prop_assert!(same(scalar(U2f32, 64, &[a]), (a as f32).into(), 32));
        prop_assert!(same(scalar(I2f64, 64, &[a]), a as i64 as f64, 64));
        let inputs = [a >> 32, b >> 32, c >> 32];
        let [x, y, z] = inputs.map(|word| f32::from_bits(word as u32));
        for (op, expected) in [(Ffma, libm::fmaf(x, y, z)), (Fadd, x + y), (Fmul, x * y), (Fdiv, x / y)] {
            prop_assert!(same(scalar(op, 32, &inputs), expected.into(), 32), "{op}");
        }
        if !x.is_nan() {
            prop_assert_eq!(scalar(F2f16, 32, &inputs), u64::from(f16::from_f32(x).to_bits()));
            prop_assert_eq!(scalar(F2bf, 32, &inputs), u64::from(bf16::from_f32(x).to_bits()));
        }
    }

    #[test]
    fn directed_roundings_bracket_the_nearest(a in word(), b in word(), c in word()) {
        for (bits, op) in [16, 32, 64].into_iter().flat_map(|bits| [Fadd, Fmul, Fdiv, Fsqrt, Ffma].map(|op| (bits, op))) {
            let inputs = [a, b, c].map(|word| word >> (64 - bits));
            let patterns = [Rounding::Down, Rounding::NearestEven, Rounding::Up, Rounding::TowardZero]
                .map(|rounding| scalar_in(FloatMode::default().with_rounding(bits, rounding), op, bits, &inputs));
            let [down, nearest, up, inward] = patterns.map(|pattern| float_from_bits(pattern, bits));
            if !nearest.is_nan() {
                prop_assert!(down == up || (down < up && patterns[0].abs_diff(patterns[2]) == 1), "{op} {bits}");
                prop_assert!(nearest == down || nearest == up, "{op} {bits}");
                prop_assert_eq!(inward.abs(), down.abs().min(up.abs()));
            }
        }
    }
}

#[test]
fn flagged_associative_is_not_always_exactly_so() {
    for (op, bits, [a, b, c]) in [(UmulUnorm4x8, 32, [5, 55, 240]), (Fadd, 16, [0x6800, 0x3c00, 0x3c00])] {
        assert!(op.info().is_associative() && !op.info().is_exactly_associative());
        let apply = |a, b| scalar(op, bits, &[a, b]);
        assert_ne!(apply(apply(a, b), c), apply(a, apply(b, c)));
    }
}

#[test]
fn names_lead_back() {
    for (index, &op) in AluOp::ALL.iter().enumerate() {
        assert_eq!((op as usize, AluOp::from_name(op.name())), (index, Some(op)));
    }
    assert_eq!(For.name(), "for");
    assert_eq!(AluOp::from_name("fadd3"), None);
}

#[test]
fn selected_operations_have_the_types_asked_for() {
    for (conversion, op) in Conversion::all() {
        let (source, info) = (conversion.source(), op.info());
        assert!(info.supports_bits(source.bits()), "{conversion:?}");
        assert_eq!(info.output().bits_or(source.bits()), conversion.destination().bits(), "{conversion:?}");
        if let Some(described) = Conversion::of(op, source.bits()) {
            assert_eq!(described.select(), Ok(op));
            assert_eq!(described.saturates(), conversion.saturates());
            assert!([Rounding::Unspecified, conversion.rounding()].contains(&described.rounding()));
        }
    }
    let error = Conversion::new(AluType::new(BaseType::Int, 8), AluType::new(BaseType::Float, 8)).select();
    assert_eq!(error.unwrap_err().to_string(), "no operation converts int8 to float8 with rounding `undef`");
}
