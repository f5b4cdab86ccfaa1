//! The meanings of float operations, in IEEE arithmetic.

use nacre_ir_opcodes::AluOp::*;
use nacre_ir_opcodes::{BaseType, Conversion, Rounding, float_to_bits};

use super::{Call, View, Writer, boolean, constant};
use crate::rule::mask;

/// The exponent and significand widths, as SMT-LIB indexes a format.
fn format(bits: u8) -> &'static str {
    match bits {
        16 => "5 11",
        32 => "8 24",
        _ => "11 53",
    }
}

pub(super) fn from_bits(term: &str, bits: u8) -> String {
    format!("((_ to_fp {}) {term})", format(bits))
}

pub(super) fn to_bits(term: &str, bits: u8) -> String {
    format!(
        "(ite (fp.isNaN {term}) {} (fp.to_ieee_bv {term}))",
        constant(float_to_bits(f64::NAN, bits), bits)
    )
}

fn literal(value: f64, bits: u8) -> String {
    from_bits(&constant(float_to_bits(value, bits), bits), bits)
}

pub(super) fn flush(term: &str, bits: u8) -> String {
    let zero = format!("(ite (fp.isNegative {term}) {} {})", literal(-0.0, bits), literal(0.0, bits));
    format!("(ite (and flush{bits} (fp.isSubnormal {term})) {zero} {term})")
}

/// `fp.min` leaves the order of zeros open.
fn extreme(less: bool, a: &str, b: &str) -> String {
    let (order, side) = if less { ("fp.lt", "fp.isNegative") } else { ("fp.gt", "fp.isPositive") };
    format!("(ite (or (fp.isNaN {b}) ({order} {a} {b}) (and (fp.eq {a} {b}) ({side} {a}))) {a} {b})")
}

pub(super) fn meaning(writer: &mut Writer<'_>, call: &Call<'_>) -> Option<String> {
    let &Call { op, bits, result_bits, .. } = call;
    let [a, b, c] = [0, 1, 2].map(|index| call.inputs.get(index).map_or("", String::as_str));
    let number = |value: f64| literal(value, result_bits);
    let test = |condition: String| boolean(&condition, result_bits);
    let set = |condition: String| format!("(ite {condition} {} {})", number(1.0), number(0.0));
    let unordered = format!("(or (fp.isNaN {a}) (fp.isNaN {b}))");
    // Both modes round magnitudes alike, so signs can be kept apart from a product or quotient. Then
    // terms that differ only in signs share one multiplier, which a solver need not look into.
    let [size_a, size_b] =
        [a, b].map(|x| format!("(fp.abs {})", writer.unsigned.get(x).map_or(x, String::as_str)));
    let signed =
        |size: String| format!("(ite (xor (fp.isNegative {a}) (fp.isNegative {b})) (fp.neg {size}) {size})");
    // Each step of a compound operation is rounded and flushed.
    let mut step = |name: &str, operands: &[&str]| {
        let term = format!("({name} {} {})", writer.rounding(bits), operands.join(" "));
        let term = writer.define(term, View::Number, bits);
        let assuming = std::mem::replace(&mut writer.assuming, false);
        let term = writer.pass_through(term, View::Number, bits, true);
        writer.assuming = assuming;
        term
    };
    let term = match op {
        Fmov => a.into(),
        Fneg => format!("(fp.neg {a})"),
        Fabs => format!("(fp.abs {a})"),
        Fadd => step("fp.add", &[a, b]),
        Fsub => step("fp.add", &[a, &format!("(fp.neg {b})")]),
        Fmul => signed(step("fp.mul", &[&size_a, &size_b])),
        Fdiv => signed(step("fp.div", &[&size_a, &size_b])),
        Frcp => step("fp.div", &[&number(1.0), a]),
        Fsqrt => step("fp.sqrt", &[a]),
        // Z3 4.8 aborts on a fused operation this narrow.
        Ffma if bits == 16 => {
            let inputs = [signed(size_a), size_b, c.into()].map(|input| (input, "Float16".to_owned()));
            writer.unknown("ffma", &inputs, "Float16")
        }
        Ffma => step("fp.fma", &[&signed(size_a), &size_b, c]),
        Ffract => step("fp.add", &[a, &format!("(fp.neg (fp.roundToIntegral RTN {a}))")]),
        Fmod | Frem => {
            let whole = format!(
                "(fp.roundToIntegral {} {})",
                if op == Fmod { "RTN" } else { "RTZ" },
                step("fp.div", &[a, b])
            );
            let product = step("fp.mul", &[b, &whole]);
            step("fp.add", &[a, &format!("(fp.neg {product})")])
        }
        Flrp => {
            let rest = step("fp.add", &[&number(1.0), &format!("(fp.neg {c})")]);
            let (from, to) = (step("fp.mul", &[a, &rest]), step("fp.mul", &[b, c]));
            step("fp.add", &[&from, &to])
        }
        Ffloor => format!("(fp.roundToIntegral RTN {a})"),
        Fceil => format!("(fp.roundToIntegral RTP {a})"),
        Ftrunc => format!("(fp.roundToIntegral RTZ {a})"),
        FroundEven => format!("(fp.roundToIntegral RNE {a})"),
        Fmin => extreme(true, a, b),
        Fmax => extreme(false, a, b),
        Fmin3 => extreme(true, &extreme(true, a, b), c),
        Fmax3 => extreme(false, &extreme(false, a, b), c),
        Fsat => format!("(ite (fp.gt {a} {0}) (ite (fp.lt {a} {1}) {a} {1}) {0})", number(0.0), number(1.0)),
        Fsign => format!(
            "(ite (fp.isNaN {a}) {} (ite (fp.isZero {a}) {a} (ite (fp.isNegative {a}) {} {})))",
            number(0.0),
            number(-1.0),
            number(1.0)
        ),
        Feq | Feq32 => test(format!("(fp.eq {a} {b})")),
        Fne | Fne32 => test(format!("(not (fp.eq {a} {b}))")),
        Flt | Flt32 => test(format!("(fp.lt {a} {b})")),
        Fge | Fge32 => test(format!("(fp.geq {a} {b})")),
        Fneo => test(format!("(or (fp.lt {a} {b}) (fp.gt {a} {b}))")),
        Fequ => test(format!("(or (fp.eq {a} {b}) {unordered})")),
        Fltu => test(format!("(not (fp.geq {a} {b}))")),
        Fgeu => test(format!("(not (fp.lt {a} {b}))")),
        Ford => test(format!("(not {unordered})")),
        Funord => test(unordered),
        F2b1 | F2b32 => test(format!("(not (fp.isZero {a}))")),
        Seq => set(format!("(fp.eq {a} {b})")),
        Sne => set(format!("(not (fp.eq {a} {b}))")),
        Slt => set(format!("(fp.lt {a} {b})")),
        Sge => set(format!("(fp.geq {a} {b})")),
        Fcsel => format!("(ite (fp.isZero {a}) {c} {b})"),
        B2f16 | B2f32 | B2f64 => set(format!("(distinct {a} {})", constant(0, bits))),
        _ => convert(writer, Conversion::of(op, bits)?, a)?,
    };
    if matches!(op, Fmul | Fdiv) {
        let name = writer.define(term.clone(), View::Number, bits);
        writer.flushed.insert(name);
    }
    Some(term)
}

fn convert(writer: &mut Writer<'_>, conversion: Conversion, a: &str) -> Option<String> {
    let (source, bits) = (conversion.source(), conversion.destination().bits());
    let given = match conversion.rounding() {
        Rounding::NearestEven => Some("RNE"),
        Rounding::TowardZero => Some("RTZ"),
        Rounding::Up => Some("RTP"),
        Rounding::Down => Some("RTN"),
        _ => None,
    };
    match (source.base(), conversion.destination().base()) {
        (from, BaseType::Float) => {
            // Z3 needs an integer of more than one bit.
            let extension = if from == BaseType::Uint { "zero" } else { "sign" };
            let a = if source.bits() == 1 { format!("((_ {extension}_extend 7) {a})") } else { a.to_owned() };
            let rounding = given.map_or_else(|| writer.rounding(bits), str::to_owned);
            let name = if from == BaseType::Uint { "to_fp_unsigned" } else { "to_fp" };
            Some(format!("((_ {name} {}) {rounding} {a})", format(bits)))
        }
        (BaseType::Float, to) if bits > 1 => {
            let whole = format!("(fp.roundToIntegral {} {a})", given.unwrap_or("RTZ"));
            let (least, name) = if to == BaseType::Int { (1 << (bits - 1), "to_sbv") } else { (0, "to_ubv") };
            // Powers of two are exact in a float, or else infinite.
            let (low, high) = (-(least as f64), mask(bits) as f64 + 1.0 - least as f64);
            Some(format!(
                "(ite (fp.isNaN {a}) {} (ite (fp.leq {whole} {}) {} (ite (fp.geq {whole} {}) {} ((_ fp.{name} {bits}) RTZ {whole}))))",
                constant(0, bits),
                literal(low, source.bits()),
                constant(least, bits),
                literal(high, source.bits()),
                constant(!least, bits),
            ))
        }
        _ => None,
    }
}
