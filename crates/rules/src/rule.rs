//! A parsed rule, with the bit sizes that it applies to.

pub(crate) use nacre_ir_opcodes::matching::{Fact, Literal};
use nacre_ir_opcodes::{AluOp, AluOperand, BaseType};

/// A set of bit sizes, as the sizes ORed together.
pub(crate) type Sizes = u8;
pub(crate) const ANY_SIZE: Sizes = 1 | 8 | 16 | 32 | 64;
pub(crate) const FLOAT_SIZES: Sizes = 16 | 32 | 64;

pub(crate) fn each_size(sizes: Sizes) -> impl Iterator<Item = u8> + Clone {
    [1, 8, 16, 32, 64].into_iter().filter(move |bits| sizes & bits != 0)
}

pub(crate) fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// What forbids a rule: the words after `unless`, as bits.
pub(crate) mod unless {
    pub(crate) use nacre_ir_opcodes::matching::unless::*;

    /// A rewrite that is true only of real numbers respects none of the special cases.
    const SPECIAL: u16 = ZERO | INF | NAN | FLUSH | RTZ;
    pub(crate) const REGROUPING: u16 = REASSOC | CONTRACT | SPECIAL;
    pub(crate) const ANY_IDENTITY: u16 = INEXACT | REGROUPING;

    pub(crate) const WORDS: [(&str, u16); 9] = [
        ("zero", ZERO),
        ("inf", INF),
        ("nan", NAN),
        ("contract", CONTRACT),
        ("reassoc", REGROUPING),
        ("inexact", ANY_IDENTITY),
        ("flush", FLUSH),
        ("rtz", RTZ),
        ("corners", CORNERS),
    ];
}

pub(crate) const FACTS: [(&str, Fact); 11] = [
    ("bits", Fact::Bits),
    ("ones", Fact::Ones),
    ("uleast", Fact::Uleast),
    ("umost", Fact::Umost),
    ("ileast", Fact::Ileast),
    ("imost", Fact::Imost),
    ("fleast", Fact::Fleast),
    ("fmost", Fact::Fmost),
    ("number", Fact::Number),
    ("integral", Fact::Integral),
    ("varies", Fact::Varies),
];

/// Conversions named without their size, which stand for one operation at each size.
pub(crate) const FAMILIES: [&str; 9] = ["b2f", "b2i", "i2f", "u2f", "f2i", "f2u", "i2i", "u2u", "f2f"];

pub(crate) fn family_member(family: &str, bits: u8) -> Option<AluOp> {
    AluOp::from_name(&format!("{family}{bits}"))
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operator {
    Builtin(AluOp),
    Family(&'static str),
    /// An index into the declarations, and the declared meaning applied to this call's inputs.
    Custom(usize, Option<Box<Expr>>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Variable(usize),
    Literal(Literal),
    /// An undefined value, and the value that the rule takes it to have.
    Undef(Box<Expr>),
    Fact(Fact, usize),
    Apply(Operator, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expr {
    pub(crate) kind: Kind,
    /// The size class: expressions of one class have one bit size.
    pub(crate) class: usize,
    /// In a pattern, that the value is used once.
    pub(crate) once: bool,
    /// In a pattern, the variable that names this value.
    pub(crate) name: Option<usize>,
}

impl Expr {
    pub(crate) fn new(kind: Kind, class: usize) -> Expr {
        Expr { kind, class, once: false, name: None }
    }

    pub(crate) fn inputs(&self) -> &[Expr] {
        if let Kind::Apply(_, inputs) = &self.kind { inputs } else { &[] }
    }

    /// Visits the expression and its inputs, parents first.
    pub(crate) fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Expr)) {
        visitor(self);
        self.inputs().iter().for_each(|input| input.visit(visitor));
    }

    /// Like [`visit`](Self::visit), but also enters witnesses and meanings.
    pub(crate) fn update(&mut self, change: &mut impl FnMut(&mut Expr)) {
        change(self);
        match &mut self.kind {
            Kind::Undef(witness) => witness.update(change),
            Kind::Apply(operator, inputs) => {
                inputs.iter_mut().for_each(|input| input.update(change));
                if let Operator::Custom(_, Some(meaning)) = operator {
                    meaning.update(change);
                }
            }
            _ => {}
        }
    }

    /// Whether the bits are certainly those of a float.
    pub(crate) fn is_float(&self) -> bool {
        match &self.kind {
            Kind::Literal(literal) => matches!(literal, Literal::Float(_)),
            Kind::Apply(Operator::Builtin(AluOp::Bcsel), inputs) => inputs[1..].iter().any(Expr::is_float),
            Kind::Apply(Operator::Builtin(op), _) => op.info().output().base() == BaseType::Float,
            Kind::Apply(Operator::Custom(_, Some(meaning)), _) => meaning.is_float(),
            _ => false,
        }
    }
}

/// The size class of an operation's unsized operands.
pub(crate) fn unsized_class(signature: &[AluOperand], inputs: &[Expr]) -> Option<usize> {
    signature.iter().zip(inputs).find(|(operand, _)| operand.bits() == 0).map(|(_, input)| input.class)
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) class: usize,
    pub(crate) constant: bool,
}

/// A driver's operation, from an `op` line.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub(crate) name: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) inputs: Vec<AluOperand>,
    pub(crate) output: AluOperand,
    pub(crate) commutes: bool,
    pub(crate) meaning: Option<String>,
}

/// One rewrite. A line with alternatives gives one for each.
#[derive(Clone, Debug)]
pub struct Rule {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) pattern: Expr,
    pub(crate) replacement: Expr,
    pub(crate) guards: Vec<Expr>,
    pub(crate) unless: u16,
    pub(crate) variables: Vec<Variable>,
    /// The sizes that each class may have.
    pub(crate) classes: Vec<Sizes>,
}

impl Rule {
    /// The name, with the alternatives chosen after dots.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rule after its name, with the alternatives chosen.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the rule keeps every bit, rather than holding of real numbers only.
    pub fn is_exact(&self) -> bool {
        self.unless & unless::CONTRACT == 0
    }

    /// The rule at each assignment of bit sizes that it applies to, the narrowest first.
    pub fn instances(&self) -> Vec<Instance> {
        self.specialize(|_| true).into_iter().map(Instance).collect()
    }

    pub(crate) fn update(&mut self, change: &mut impl FnMut(&mut Expr)) {
        let roots = [&mut self.pattern, &mut self.replacement].into_iter().chain(&mut self.guards);
        roots.for_each(|root| root.update(change));
    }

    /// Splits the rule until the chosen classes, and those that pick a family's member, have one size.
    pub(crate) fn specialize(&self, chosen: impl Fn(usize) -> bool) -> Vec<Rule> {
        let mut split: Vec<bool> = (0..self.classes.len()).map(chosen).collect();
        let mut rule = self.clone();
        rule.update(&mut |expr| {
            split[expr.class] |= matches!(expr.kind, Kind::Apply(Operator::Family(_), _))
        });
        let mut rules = vec![rule];
        for class in (0..split.len()).filter(|&class| split[class]) {
            let narrow = |rule: &Rule, bits| {
                let mut rule = rule.clone();
                rule.classes[class] = bits;
                rule
            };
            let sizes = each_size(self.classes[class]);
            rules = rules.iter().flat_map(|rule| sizes.clone().map(move |bits| narrow(rule, bits))).collect();
        }
        for rule in &mut rules {
            let classes = rule.classes.clone();
            rule.update(&mut |expr| {
                if let Kind::Apply(operator, _) = &mut expr.kind
                    && let Operator::Family(family) = operator
                    && let Some(member) = family_member(family, classes[expr.class])
                {
                    *operator = Operator::Builtin(member);
                }
            });
        }
        rules
    }

    /// The operation that a variable names, if it names one rather than an input of the pattern.
    pub(crate) fn named(&self, variable: usize) -> Option<&Expr> {
        let mut found = None;
        self.pattern.visit(&mut |expr| {
            if expr.name == Some(variable) && matches!(expr.kind, Kind::Apply(..)) {
                found = Some(expr);
            }
        });
        found
    }

    /// Whether the matcher computes `expr` itself, rather than building it.
    pub(crate) fn is_constant(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Variable(variable) => self.variables[*variable].constant,
            Kind::Apply(Operator::Custom(..), _) | Kind::Undef(_) => false,
            _ => expr.inputs().iter().all(|input| self.is_constant(input)),
        }
    }

    /// Whether results are compared as floats, so that one NaN is as good as another, and a rule
    /// may be let change the sign of a zero.
    ///
    /// That takes a float operation on every way to the result. What a select merely passes on may
    /// be an integer, even if its condition compares the same bits as a float.
    pub(crate) fn yields_float(&self) -> bool {
        fn computes_float(expr: &Expr) -> bool {
            match &expr.kind {
                Kind::Apply(Operator::Builtin(AluOp::Bcsel), inputs) => {
                    inputs[1..].iter().all(computes_float)
                }
                Kind::Apply(Operator::Builtin(op), _) => op.info().output().base() == BaseType::Float,
                Kind::Apply(Operator::Custom(_, Some(meaning)), _) => computes_float(meaning),
                _ => false,
            }
        }
        computes_float(&self.pattern)
    }

    pub(crate) fn is_read_as_float(&self, variable: usize) -> bool {
        fn reads(expr: &Expr, as_float: bool, variable: usize) -> bool {
            match &expr.kind {
                Kind::Variable(found) => as_float && *found == variable,
                Kind::Apply(Operator::Builtin(AluOp::Bcsel), inputs) => {
                    reads(&inputs[0], false, variable)
                        || inputs[1..].iter().any(|arm| reads(arm, as_float || expr.is_float(), variable))
                }
                Kind::Apply(Operator::Builtin(op), inputs) => (op.info().inputs().iter().zip(inputs))
                    .any(|(operand, input)| reads(input, operand.base() == BaseType::Float, variable)),
                Kind::Apply(Operator::Custom(_, Some(meaning)), _) => reads(meaning, as_float, variable),
                _ => false,
            }
        }
        reads(&self.pattern, false, variable)
    }
}

/// A rule with one bit size for each of its values: what is tested and proved.
#[derive(Clone, Debug)]
pub struct Instance(pub(crate) Rule);

impl Instance {
    /// The greatest bit size that differs between the instances of `rule`; 0 if it has one instance.
    #[doc(hidden)]
    pub fn width(&self, rule: &Rule) -> u8 {
        let varying = self.0.classes.iter().zip(&rule.classes).filter(|(_, sizes)| !sizes.is_power_of_two());
        varying.map(|(&bits, _)| bits).max().unwrap_or(0)
    }

    pub(crate) fn bits(&self, expr: &Expr) -> u8 {
        self.0.classes[expr.class]
    }

    pub(crate) fn unsized_bits(&self, op: AluOp, inputs: &[Expr]) -> u8 {
        unsized_class(op.info().inputs(), inputs).map_or(0, |class| self.0.classes[class])
    }
}
