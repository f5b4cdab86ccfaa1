//! The meanings of float operations on real numbers, for rules that may change rounding.
//!
//! The pattern is assumed to stay in each operation's domain. Outside it the result is unknown, so
//! a replacement that leaves the domain is not proved.

use nacre_ir_opcodes::AluOp::*;

use super::{Call, View, Writer, boolean, constant};

pub(super) fn literal(value: f64) -> String {
    // 1,074 places hold every double exactly.
    let digits = format!("{:.1074}", value.abs());
    let digits = format!("{}0", digits.trim_end_matches('0'));
    if value < 0.0 { format!("(- {digits})") } else { digits }
}

impl Writer<'_> {
    fn domain(&mut self, condition: &str) {
        if self.assuming {
            self.assert(condition);
        }
    }

    /// A real constant that stands for `function` of `a`. Constants keep the query polynomial.
    fn stand_in(&mut self, function: &str, a: &str) -> String {
        let name = format!("|{function} {}|", a.replace('|', "'"));
        self.declare(&name, "Real");
        name
    }

    fn root(&mut self, a: &str) -> String {
        self.domain(&format!("(>= {a} 0.0)"));
        let root = self.stand_in("sqrt", a);
        self.assert(&format!("(=> (>= {a} 0.0) (and (>= {root} 0.0) (= (* {root} {root}) {a})))"));
        root
    }

    fn quotient(&mut self, a: &str, b: &str) -> String {
        self.domain(&format!("(distinct {b} 0.0)"));
        let inverse = self.stand_in("inverse", b);
        self.assert(&format!("(=> (distinct {b} 0.0) (= (* {inverse} {b}) 1.0))"));
        format!("(* {a} {inverse})")
    }

    fn function(&mut self, name: &str, a: &str) -> String {
        let term = self.unknown(name, &[(a.to_owned(), "Real".into())], "Real");
        self.define(term, View::Number, 0)
    }

    /// Of the exponential and the logarithm, the solver is told only that they are inverses.
    fn exponential(&mut self, a: &str) -> String {
        let power = self.function("exp2", a);
        let back = self.function("log2", &power);
        self.assert(&format!("(and (> {power} 0.0) (= {back} {a}))"));
        power
    }

    fn logarithm(&mut self, a: &str) -> String {
        self.domain(&format!("(> {a} 0.0)"));
        let logarithm = self.function("log2", a);
        let back = self.function("exp2", &logarithm);
        self.assert(&format!("(=> (> {a} 0.0) (= {back} {a}))"));
        logarithm
    }
}

pub(super) fn meaning(writer: &mut Writer<'_>, call: &Call<'_>) -> Option<String> {
    let [a, b, c] = [0, 1, 2].map(|index| call.inputs.get(index).map_or("", String::as_str));
    let test = |name: &str| boolean(&format!("({name} {a} {b})"), call.result_bits);
    let floor = |term: &str| format!("(to_real (to_int {term}))");
    Some(match call.op {
        Fmov | F2f16 | F2f32 | F2f64 => a.into(),
        Fneg => format!("(- {a})"),
        Fabs => format!("(ite (< {a} 0.0) (- {a}) {a})"),
        Fadd => format!("(+ {a} {b})"),
        Fsub => format!("(- {a} {b})"),
        Fmul => format!("(* {a} {b})"),
        Ffma => format!("(+ (* {a} {b}) {c})"),
        Flrp => format!("(+ (* {a} (- 1.0 {c})) (* {b} {c}))"),
        Fdiv => writer.quotient(a, b),
        Frcp => writer.quotient("1.0", a),
        Fsqrt => writer.root(a),
        Frsq => {
            let root = writer.root(a);
            writer.quotient("1.0", &root)
        }
        Fexp2 => writer.exponential(a),
        Flog2 => writer.logarithm(a),
        Fpow => {
            let logarithm = writer.logarithm(a);
            writer.exponential(&format!("(* {logarithm} {b})"))
        }
        Ffloor => floor(a),
        Fceil => format!("(- {})", floor(&format!("(- {a})"))),
        Ffract => format!("(- {a} {})", floor(a)),
        Fmod => format!("(- {a} (* {b} {}))", floor(&writer.quotient(a, b))),
        Fmin => format!("(ite (< {a} {b}) {a} {b})"),
        Fmax => format!("(ite (< {a} {b}) {b} {a})"),
        Fsat => format!("(ite (< {a} 0.0) 0.0 (ite (< {a} 1.0) {a} 1.0))"),
        Fsign => format!("(ite (< {a} 0.0) (- 1.0) (ite (> {a} 0.0) 1.0 0.0))"),
        Feq => test("="),
        Fne => test("distinct"),
        Flt => test("<"),
        Fge => test(">="),
        B2f16 | B2f32 | B2f64 => format!("(ite (= {a} {}) 0.0 1.0)", constant(0, call.bits)),
        _ => return None,
    })
}
