//! Rules as SMT-LIB queries. A query is unsatisfiable if the rule is right.
//!
//! Integers are bit vectors. An exact rule's floats are IEEE floats, with each width's rounding
//! and flushing left to the solver unless the rule is forbidden by them. An inexact rule's floats
//! are real numbers. An operation with no meaning here is an unknown function of its inputs.

mod float;
mod integer;
mod real;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use nacre_ir_opcodes::{AluOp, BaseType, Denormals, FloatMode, Rounding, evaluate, float_from_bits};

use crate::rule::{Expr, Fact, Instance, Kind, Literal, Operator, Rule, mask, unless};

/// Declarations and assertions, to be followed by `(check-sat)`.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    inputs: Vec<String>,
    /// The constants that have two values, each with those.
    switches: Vec<(String, [&'static str; 2])>,
    complete: bool,
}

impl Query {
    /// The SMT-LIB text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The names of the constants that make up a counterexample.
    pub fn inputs(&self) -> &[String] {
        &self.inputs
    }

    /// One query for each setting of the float modes and boolean inputs. Together they ask what
    /// this one does, and a solver often finds the two sides of each to be the same term.
    #[doc(hidden)]
    pub fn cases(&self) -> Vec<Query> {
        let settle = |setting: usize| {
            let mut case = Query { switches: Vec::new(), ..self.clone() };
            for (index, (name, values)) in self.switches.iter().enumerate() {
                let sort = if values[0] == "false" { "Bool" } else { "(_ BitVec 1)" };
                let definition = format!("(define-fun {name} () {sort} {})", values[setting >> index & 1]);
                case.text = case.text.replace(&format!("(declare-const {name} {sort})"), &definition);
            }
            case
        };
        (0..1 << self.switches.len()).map(settle).collect()
    }

    /// The same question with left shifts as products, for a solver that expands polynomials.
    #[doc(hidden)]
    pub fn with_shifts_as_products(&self) -> Query {
        let mut text = String::new();
        for bits in [1, 8, 16, 32, 64] {
            let sort = format!("(_ BitVec {bits})");
            let product = format!("(bvmul x (bvshl {} n))", constant(1, bits));
            let _ = writeln!(text, "(define-fun scale ((x {sort}) (n {sort})) {sort} {product})");
        }
        Query { text: text + &self.text.replace("(bvshl ", "(scale "), ..self.clone() }
    }

    /// Whether every operation has its meaning, so that a model refutes the rule.
    pub fn is_complete(&self) -> bool {
        self.complete
    }
}

/// How a value is seen: every value has bits, and a float also a number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Bits,
    Number,
}

fn view(base: BaseType) -> View {
    if base == BaseType::Float { View::Number } else { View::Bits }
}

fn constant(value: u64, bits: u8) -> String {
    format!("(_ bv{} {bits})", value & mask(bits))
}

/// A condition as a boolean of `bits` bits.
fn boolean(condition: &str, bits: u8) -> String {
    format!("(ite {condition} {} {})", constant(u64::MAX, bits), constant(0, bits))
}

/// An operation's inputs, each in the view that its type asks for, and its sizes.
struct Call<'a> {
    op: AluOp,
    inputs: &'a [String],
    /// The size of the first input.
    bits: u8,
    result_bits: u8,
}

struct Writer<'a> {
    instance: &'a Instance,
    real: bool,
    query: Query,
    /// The name of each term that has been defined, by its text.
    defined: BTreeMap<String, String>,
    /// Whether terms belong to the pattern, whose floats the rule's restrictions speak of.
    assuming: bool,
    /// The terms that flushing again would not change.
    flushed: BTreeSet<String>,
    /// For a term that only changes the sign of another, that other.
    unsigned: BTreeMap<String, String>,
}

impl<'a> Writer<'a> {
    fn new(instance: &'a Instance, real: bool) -> Self {
        let query = Query { text: String::new(), inputs: Vec::new(), switches: Vec::new(), complete: true };
        Writer {
            instance,
            real,
            query,
            defined: BTreeMap::new(),
            assuming: false,
            flushed: BTreeSet::new(),
            unsigned: BTreeMap::new(),
        }
    }

    fn sort(&self, view: View, bits: u8) -> String {
        match view {
            View::Bits => format!("(_ BitVec {bits})"),
            View::Number if self.real => "Real".into(),
            View::Number => format!("Float{bits}"),
        }
    }

    fn assert(&mut self, condition: &str) {
        let _ = writeln!(self.query.text, "(assert {condition})");
    }

    /// Declares a constant, and returns whether it is new.
    fn declare(&mut self, name: &str, sort: &str) -> bool {
        let new = !self.query.inputs.iter().any(|input| input == name);
        if new {
            self.query.inputs.push(name.to_owned());
            match sort {
                "Bool" => self.query.switches.push((name.to_owned(), ["false", "true"])),
                "(_ BitVec 1)" => self.query.switches.push((name.to_owned(), ["#b0", "#b1"])),
                _ => {}
            }
            let _ = writeln!(self.query.text, "(declare-const {name} {sort})");
        }
        new
    }

    fn define(&mut self, term: String, view: View, bits: u8) -> String {
        if !term.starts_with('(') {
            return term;
        }
        let (sort, name) = (self.sort(view, bits), format!("t{}", self.defined.len()));
        let text = &mut self.query.text;
        let define = |term: &String| {
            let _ = writeln!(text, "(define-fun {name} () {sort} {term})");
            name
        };
        self.defined.entry(term).or_insert_with_key(define).clone()
    }

    /// Applies a function of which nothing is known.
    fn unknown(&mut self, name: &str, inputs: &[(String, String)], sort: &str) -> String {
        self.query.complete = false;
        let sorts: Vec<_> = inputs.iter().map(|(_, sort)| sort.as_str()).collect();
        let function = format!("|{name} {} {sort}|", sorts.join(" "));
        if self.defined.insert(function.clone(), String::new()).is_none() {
            let _ = writeln!(self.query.text, "(declare-fun {function} ({}) {sort})", sorts.join(" "));
        }
        format!("({function} {})", inputs.iter().map(|(term, _)| term.as_str()).collect::<Vec<_>>().join(" "))
    }

    fn convert(&mut self, term: String, from: View, to: View, bits: u8) -> String {
        let converted = match to {
            _ if from == to => term,
            _ if self.real => self.unknown("cast", &[(term, self.sort(from, bits))], &self.sort(to, bits)),
            View::Number => float::from_bits(&term, bits),
            View::Bits => float::to_bits(&term, bits),
        };
        self.define(converted, to, bits)
    }

    fn variable(&mut self, variable: usize, wanted: View) -> String {
        let rule = &self.instance.0;
        if let Some(expr) = rule.named(variable) {
            return self.term(expr, wanted);
        }
        let (name, bits) =
            (format!("?{}", rule.variables[variable].name), rule.classes[rule.variables[variable].class]);
        if self.real && wanted == View::Number {
            self.declare(&format!("{name}.real"), "Real");
            return format!("{name}.real");
        }
        self.declare(&name, &self.sort(View::Bits, bits));
        self.convert(name, View::Bits, wanted, bits)
    }

    fn term(&mut self, expr: &Expr, wanted: View) -> String {
        let bits = self.instance.bits(expr);
        match &expr.kind {
            Kind::Variable(variable) => self.variable(*variable, wanted),
            Kind::Literal(literal) => {
                let pattern = literal.pattern(bits);
                if self.real && wanted == View::Number && float_from_bits(pattern, bits).is_finite() {
                    return real::literal(float_from_bits(pattern, bits));
                }
                self.convert(constant(pattern, bits), View::Bits, wanted, bits)
            }
            Kind::Undef(inner) | Kind::Apply(Operator::Custom(_, Some(inner)), _) => self.term(inner, wanted),
            Kind::Fact(fact, variable) => self.fact(*fact, *variable, bits, wanted),
            Kind::Apply(Operator::Builtin(AluOp::Bcsel), inputs) => {
                let condition = self.term(&inputs[0], View::Bits);
                let (yes, no) = (self.term(&inputs[1], wanted), self.term(&inputs[2], wanted));
                self.define(format!("(ite (= {condition} #b1) {yes} {no})"), wanted, bits)
            }
            Kind::Apply(Operator::Builtin(op), inputs) => self.apply(*op, inputs, bits, wanted),
            Kind::Apply(operator, inputs) => {
                let name = format!("{operator:?}");
                let inputs: Vec<_> = (inputs.iter())
                    .map(|input| {
                        (self.term(input, View::Bits), self.sort(View::Bits, self.instance.bits(input)))
                    })
                    .collect();
                let term = self.unknown(&name, &inputs, &self.sort(View::Bits, bits));
                self.convert(term, View::Bits, wanted, bits)
            }
        }
    }

    fn apply(&mut self, op: AluOp, inputs: &[Expr], result_bits: u8, wanted: View) -> String {
        let info = op.info();
        let (mut terms, mut sorts) = (Vec::new(), Vec::new());
        for (input, operand) in inputs.iter().zip(info.inputs()) {
            let (view, bits) = (view(operand.base()), self.instance.bits(input));
            let term = self.term(input, view);
            terms.push(self.pass_through(term, view, bits, op != AluOp::Fmov));
            sorts.push(self.sort(view, bits));
        }
        let call = Call { op, inputs: &terms, bits: self.instance.bits(&inputs[0]), result_bits };
        let natural = view(info.output().base());
        let meaning = integer::meaning(&call)
            .or_else(|| if self.real { real::meaning(self, &call) } else { float::meaning(self, &call) });
        let term = meaning.unwrap_or_else(|| {
            let inputs: Vec<_> = terms.iter().cloned().zip(sorts).collect();
            self.unknown(op.name(), &inputs, &self.sort(natural, result_bits))
        });
        let term = self.define(term, natural, result_bits);
        if matches!(op, AluOp::Fneg | AluOp::Fabs) {
            self.flushed.insert(term.clone());
            self.unsigned.insert(term.clone(), self.unsigned.get(&terms[0]).unwrap_or(&terms[0]).clone());
        }
        let term = self.pass_through(term, natural, result_bits, op != AluOp::Fmov);
        self.convert(term, natural, wanted, result_bits)
    }

    /// What happens to a float as it enters or leaves an operation.
    fn pass_through(&mut self, term: String, view: View, bits: u8, flushes: bool) -> String {
        let forbidden = self.instance.0.unless;
        if view == View::Bits || self.real {
            return term;
        }
        for (restriction, test) in [(unless::NAN, "fp.isNaN"), (unless::INF, "fp.isInfinite")] {
            if self.assuming && forbidden & restriction != 0 {
                self.assert(&format!("(not ({test} {term}))"));
            }
        }
        if !flushes || forbidden & unless::FLUSH != 0 || self.flushed.contains(&term) {
            return term;
        }
        self.declare(&format!("flush{bits}"), "Bool");
        let flushed = self.define(float::flush(&term, bits), view, bits);
        self.flushed.insert(flushed.clone());
        flushed
    }

    fn rounding(&mut self, bits: u8) -> String {
        if self.instance.0.unless & unless::RTZ != 0 {
            return "RNE".into();
        }
        self.declare(&format!("rtz{bits}"), "Bool");
        format!("(ite rtz{bits} RTZ RNE)")
    }

    /// A constant of which only the fact's promise is known.
    fn fact(&mut self, fact: Fact, variable: usize, bits: u8, wanted: View) -> String {
        let rule = &self.instance.0;
        let subject_bits = rule.classes[rule.variables[variable].class];
        if fact == Fact::Bits {
            return constant(subject_bits.into(), bits);
        }
        let is_bound = matches!(fact, Fact::Fleast | Fact::Fmost);
        let natural = if is_bound { View::Number } else { View::Bits };
        let name = format!("?{}.{fact:?}", rule.variables[variable].name);
        if self.declare(&name, &self.sort(natural, bits)) {
            let is_float = is_bound || matches!(fact, Fact::Number | Fact::Integral);
            let x = self.variable(variable, if is_float { View::Number } else { View::Bits });
            let promise = match fact {
                Fact::Ones => format!("(= (bvand {x} {name}) {x})"),
                Fact::Uleast => format!("(bvule {name} {x})"),
                Fact::Umost => format!("(bvuge {name} {x})"),
                Fact::Ileast => format!("(bvsle {name} {x})"),
                Fact::Imost => format!("(bvsge {name} {x})"),
                Fact::Fleast if self.real => format!("(<= {name} {x})"),
                Fact::Fmost if self.real => format!("(>= {name} {x})"),
                Fact::Integral if self.real => format!("(=> (= {name} #b1) (is_int {x}))"),
                Fact::Fleast => format!("(or (fp.isNaN {x}) (fp.leq {name} {x}))"),
                Fact::Fmost => format!("(or (fp.isNaN {x}) (fp.geq {name} {x}))"),
                Fact::Integral => format!("(=> (= {name} #b1) (= (fp.roundToIntegral RTZ {x}) {x}))"),
                Fact::Number if !self.real => format!("(=> (= {name} #b1) (not (fp.isNaN {x})))"),
                Fact::Number | Fact::Varies | Fact::Bits => "true".into(),
            };
            self.assert(&promise);
        }
        self.convert(name, natural, wanted, bits)
    }
}

impl Instance {
    /// The query that asks for values on which the rule's two sides differ.
    pub fn query(&self) -> Query {
        let rule = &self.0;
        let mut writer = Writer::new(self, !rule.is_exact());
        for guard in &rule.guards {
            let truth = writer.term(guard, View::Bits);
            writer.assert(&format!("(= {truth} #b1)"));
        }
        let view = if rule.yields_float() { View::Number } else { View::Bits };
        writer.assuming = true;
        let before = writer.term(&rule.pattern, view);
        writer.assuming = false;
        let after = writer.term(&rule.replacement, view);
        writer.assert(&format!("(distinct {before} {after})"));
        if view == View::Number && !writer.real && rule.unless & unless::ZERO != 0 {
            writer.assert(&format!("(not (and (fp.isZero {before}) (fp.isZero {after})))"));
        }
        writer.query
    }
}

/// A query that is unsatisfiable if the exact SMT meaning of `op` agrees with the evaluator on
/// each list of inputs in `cases`. `None` if the operation has no such meaning.
#[doc(hidden)]
pub fn agreement(op: AluOp, bits: u8, mode: FloatMode, cases: &[Vec<u64>]) -> Option<Query> {
    let info = op.info();
    if info.output().lanes() != 0 {
        return None;
    }
    let operands = || info.inputs().iter().copied().chain([info.output()]);
    let literal = |value: u64, class| Expr::new(Kind::Literal(Literal::Integer(value as i64)), class);
    let instance = Instance(Rule {
        name: String::new(),
        text: String::new(),
        pattern: literal(0, 0),
        replacement: literal(0, 0),
        guards: Vec::new(),
        unless: 0,
        variables: Vec::new(),
        classes: operands().map(|operand| operand.bits_or(bits)).collect(),
    });
    let mut writer = Writer::new(&instance, false);
    for bits in [16, 32, 64] {
        let (flush, rtz) =
            (mode.denormals(bits) == Denormals::Flush, mode.rounding(bits) == Rounding::TowardZero);
        let _ = writeln!(
            writer.query.text,
            "(define-fun flush{bits} () Bool {flush}) (define-fun rtz{bits} () Bool {rtz})"
        );
        writer.query.inputs.extend([format!("flush{bits}"), format!("rtz{bits}")]);
    }
    let (view, result_class) = (view(info.output().base()), info.inputs().len());
    let mut differences = String::new();
    for case in cases {
        let mut expected = [0];
        evaluate(op, bits, &case.iter().map(std::slice::from_ref).collect::<Vec<_>>(), &mut expected, mode);
        let inputs = case.iter().zip(0..).map(|(&value, class)| literal(value, class)).collect();
        let ours = writer.term(&Expr::new(Kind::Apply(Operator::Builtin(op), inputs), result_class), view);
        let _ = write!(
            differences,
            " (distinct {ours} {})",
            writer.term(&literal(expected[0], result_class), view)
        );
    }
    writer.assert(&format!("(or false{differences})"));
    writer.query.inputs.clear();
    writer.query.complete.then_some(writer.query)
}
