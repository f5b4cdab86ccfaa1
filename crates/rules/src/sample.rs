//! Tries a rule on edge and random values, with the evaluator.

use std::fmt::Write;

use nacre_ir_opcodes::{
    AluOp, BaseType, Denormals, FloatMode, Rounding, evaluate, float_from_bits, float_to_bits,
};

use crate::rule::{Expr, Fact, Instance, Kind, Operator, mask, unless};

/// Values for which a rule's two sides differ.
#[derive(Clone, Debug, thiserror::Error)]
#[error("rule `{rule}` is wrong: {details}")]
pub struct Counterexample {
    rule: String,
    details: String,
}

/// An expression that a rule's pattern matches.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Example {
    /// The pattern's variable `index`, and a value of it for which the guards hold.
    Input { index: usize, bits: u8, value: u64 },
    /// A constant.
    Constant { bits: u8, value: u64 },
    /// An undefined value.
    Undef { bits: u8 },
    /// A built-in operation.
    Apply(AluOp, Vec<Example>),
}

const FLOAT_EDGES: [f64; 12] = [0.0, 0.0, 1.0, 1.0, 0.5, 2.0, 1.5, 3.0, 0.25, 255.0, f64::INFINITY, f64::NAN];

struct Random(u64);

impl Random {
    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    /// Guards often relate constants, so some values are near an earlier one.
    fn integer(&mut self, bits: u8, earlier: u64) -> u64 {
        let power = 1 << self.below(bits.into());
        let value = match self.below(10) {
            0 | 1 => self.below(4),
            2 => self.below(u64::from(bits) + 2),
            3 => power,
            4 => power - 1,
            5 => (1 << (bits - 1)) - self.below(2),
            6 => earlier.wrapping_add(self.below(3)).wrapping_sub(1),
            7 => self.next() & (power - 1),
            8 => (8 << self.below(4)) - self.below(2),
            _ => self.next(),
        };
        (if self.below(5) == 0 { !value } else { value }) & mask(bits)
    }

    fn float(&mut self, bits: u8, earlier: u64) -> u64 {
        let magnitude = match self.below(10) {
            0..5 => float_to_bits(FLOAT_EDGES[self.below(FLOAT_EDGES.len() as u64) as usize], bits),
            5 => self.integer(bits, earlier),
            6 => float_to_bits(f64::INFINITY, bits) - 1 - self.below(2),
            7 => float_to_bits(self.below(4096) as f64 / 1024.0, bits),
            8 => earlier,
            _ => self.next(),
        };
        (magnitude ^ self.below(2) << (bits - 1)) & mask(bits)
    }

    /// A number that sums and products of a few keep exact, so that only the algebra is tested.
    fn tame(&mut self, bits: u8) -> u64 {
        float_to_bits((self.below(25) as f64 - 10.0) / 4.0, bits)
    }

    fn mode(&mut self, forbidden: u16) -> FloatMode {
        [16, 32, 64].into_iter().fold(FloatMode::default(), |mut mode, bits| {
            if forbidden & unless::FLUSH == 0 && self.below(3) == 0 {
                mode = mode.with_denormals(bits, Denormals::Flush);
            }
            if forbidden & unless::RTZ == 0 && self.below(3) == 0 {
                mode = mode.with_rounding(bits, Rounding::TowardZero);
            }
            mode
        })
    }
}

struct Trial<'a> {
    instance: &'a Instance,
    values: &'a [u64],
    mode: FloatMode,
}

impl Trial<'_> {
    /// `None` if an operation has no meaning, or meets a float that `excluded` rules out.
    fn value(&self, expr: &Expr, excluded: u16) -> Option<u64> {
        let bits = self.instance.bits(expr);
        match &expr.kind {
            Kind::Variable(variable) => self.variable(*variable),
            Kind::Literal(literal) => Some(literal.pattern(bits)),
            Kind::Undef(witness) => self.value(witness, 0),
            Kind::Fact(fact, variable) => self.fact(*fact, *variable),
            Kind::Apply(Operator::Builtin(op), inputs) => {
                let admit = |base, value, bits| {
                    let float = if base == BaseType::Float { float_from_bits(value, bits) } else { 0.0 };
                    let out = (excluded & unless::NAN != 0 && float.is_nan())
                        || (excluded & unless::INF != 0 && float.is_infinite());
                    (!out).then_some(value)
                };
                let mut lanes = [[0]; 4];
                for ((lane, input), operand) in lanes.iter_mut().zip(inputs).zip(op.info().inputs()) {
                    lane[0] = admit(operand.base(), self.value(input, excluded)?, self.instance.bits(input))?;
                }
                let mut output = [0];
                let lanes = lanes.each_ref().map(|lane| lane.as_slice());
                evaluate(*op, self.instance.unsized_bits(*op, inputs), &lanes, &mut output, self.mode);
                admit(op.info().output().base(), output[0], bits)
            }
            Kind::Apply(Operator::Custom(_, Some(meaning)), _) => self.value(meaning, excluded),
            Kind::Apply(..) => None,
        }
    }

    fn variable(&self, variable: usize) -> Option<u64> {
        self.instance.0.named(variable).map_or(Some(self.values[variable]), |expr| self.value(expr, 0))
    }

    /// The tightest true answer, which lets the most guards pass.
    fn fact(&self, fact: Fact, variable: usize) -> Option<u64> {
        let rule = &self.instance.0;
        let (value, bits) = (self.variable(variable)?, rule.classes[rule.variables[variable].class]);
        let float = || float_from_bits(value, bits);
        Some(match fact {
            Fact::Bits => bits.into(),
            Fact::Fleast if float().is_nan() => float_to_bits(f64::INFINITY, bits),
            Fact::Fmost if float().is_nan() => float_to_bits(f64::NEG_INFINITY, bits),
            Fact::Number => (!float().is_nan()).into(),
            Fact::Integral => (float().is_nan() || float().trunc() == float()).into(),
            Fact::Varies => 1,
            _ => value,
        })
    }

    /// `None` if the expression has a driver's operation.
    fn example(&self, expr: &Expr) -> Option<Example> {
        let (rule, bits) = (&self.instance.0, self.instance.bits(expr));
        Some(match &expr.kind {
            Kind::Variable(index) if !rule.variables[*index].constant => match rule.named(*index) {
                Some(named) => self.example(named)?,
                None => Example::Input { index: *index, bits, value: self.values[*index] },
            },
            Kind::Undef(_) => Example::Undef { bits },
            Kind::Apply(Operator::Builtin(op), inputs) => {
                Example::Apply(*op, inputs.iter().map(|input| self.example(input)).collect::<Option<_>>()?)
            }
            Kind::Apply(..) => return None,
            _ => Example::Constant { bits, value: self.value(expr, 0)? },
        })
    }

    /// Whether an instruction of `expr` is given inputs on which SPIR-V leaves it undefined.
    fn meets_corner(&self, expr: &Expr) -> bool {
        let Kind::Apply(Operator::Builtin(op), inputs) = &expr.kind else { return false };
        let bits = self.instance.bits(&inputs[0]);
        let input = |index: usize| self.value(&inputs[index], 0).unwrap_or(0);
        let here = match op {
            AluOp::Ishl | AluOp::Ishr | AluOp::Ushr => input(1) >= bits.into(),
            AluOp::Udiv | AluOp::Umod => input(1) == 0,
            AluOp::Idiv => input(1) == 0 || (input(1) == mask(bits) && input(0) == 1 << (bits - 1)),
            // Vulkan defines the remainders of negative numbers only with a feature.
            AluOp::Irem | AluOp::Imod => input(1) == 0 || (input(0) | input(1)) >> (bits - 1) != 0,
            _ if op.info().has_undefined_corner() => {
                let range = mask(self.instance.bits(expr)) as f64 + 1.0;
                let least = if op.info().output().base() == BaseType::Int { range / -2.0 } else { 0.0 };
                !(least..least + range).contains(&float_from_bits(input(0), bits).trunc())
            }
            _ => false,
        };
        (here && !self.instance.0.is_constant(expr)) || inputs.iter().any(|input| self.meets_corner(input))
    }

    /// `Ok(false)` if the rule does not apply to these values.
    fn run(&self, float: bool) -> Result<bool, Counterexample> {
        let rule = &self.instance.0;
        if !rule.guards.iter().all(|guard| self.value(guard, 0) == Some(1)) {
            return Ok(false);
        }
        let excluded = if rule.is_exact() { rule.unless } else { unless::NAN | unless::INF };
        let Some((before, after)) = self.value(&rule.pattern, excluded).zip(self.value(&rule.replacement, 0))
        else {
            return Ok(false);
        };
        let bits = self.instance.bits(&rule.pattern);
        let agree = || {
            let (a, b) = (float_from_bits(before, bits), float_from_bits(after, bits));
            let tolerance = if bits == 16 { 1.0 / 64.0 } else { 1.0 / 65536.0 };
            (a.is_nan() && b.is_nan())
                || (a == b && rule.unless & unless::ZERO != 0)
                || (!rule.is_exact() && (a - b).abs() <= tolerance * a.abs().max(1.0))
        };
        let new_corner = rule.unless & unless::CORNERS == 0
            && self.meets_corner(&rule.replacement)
            && !self.meets_corner(&rule.pattern);
        if !new_corner && (before == after || (float && agree())) {
            return Ok(true);
        }
        let mut details = String::from(if new_corner { "it creates an undefined corner: " } else { "" });
        for (index, variable) in
            rule.variables.iter().enumerate().filter(|(index, _)| rule.named(*index).is_none())
        {
            let _ = write!(
                details,
                "{}@{} = {:#x}, ",
                variable.name, rule.classes[variable.class], self.values[index]
            );
        }
        let _ = write!(details, "gives {after:#x} for {before:#x}");
        for bits in [16, 32, 64] {
            if self.mode.denormals(bits) == Denormals::Flush {
                let _ = write!(details, ", flush@{bits}");
            }
            if self.mode.rounding(bits) == Rounding::TowardZero {
                let _ = write!(details, ", rtz@{bits}");
            }
        }
        Err(Counterexample { rule: rule.name.clone(), details })
    }
}

impl Instance {
    /// The number of bits in all the pattern's inputs together.
    fn input_bits(&self) -> u32 {
        let inputs = self.0.variables.iter().enumerate().filter(|(index, _)| self.0.named(*index).is_none());
        inputs.map(|(_, variable)| u32::from(self.0.classes[variable.class])).sum()
    }

    /// Compares the two sides on `trials` sets of values, in the float modes that the rule allows,
    /// and returns to how many it applied. If an exact rule has no more sets than that, it tries each.
    ///
    /// # Errors
    /// With the first values on which the sides differ.
    pub fn sample(&self, trials: u64) -> Result<u64, Counterexample> {
        let float = self.0.yields_float();
        let mut random = Random(0);
        self.value_sets(trials).try_fold(0, |applied, values| {
            let trial = Trial { instance: self, values: &values, mode: random.mode(self.0.unless) };
            Ok(applied + u64::from(trial.run(float)?))
        })
    }

    /// Expressions that the pattern matches, each with values for which the guards hold, from
    /// `trials` attempts. They are for testing a matcher, and a set of rules for loops.
    #[doc(hidden)]
    pub fn examples(&self, trials: u64) -> impl Iterator<Item = Example> {
        self.value_sets(trials).filter_map(|values| {
            let trial = Trial { instance: self, values: &values, mode: FloatMode::default() };
            let holds = self.0.guards.iter().all(|guard| trial.value(guard, 0) == Some(1));
            holds.then(|| trial.example(&self.0.pattern))?
        })
    }

    fn value_sets(&self, trials: u64) -> impl Iterator<Item = Vec<u64>> {
        let rule = &self.0;
        let exhaustive = 1u64.checked_shl(self.input_bits()).filter(|&all| all <= trials && rule.is_exact());
        let inputs: Vec<_> = (rule.variables.iter().enumerate())
            .filter(|(index, _)| rule.named(*index).is_none())
            .map(|(index, variable)| (index, rule.classes[variable.class], rule.is_read_as_float(index)))
            .collect();
        let mut random = Random(1);
        (0..exhaustive.unwrap_or(trials)).map(move |mut counter| {
            let (mut values, mut earlier) = (vec![0; rule.variables.len()], 0);
            for &(index, bits, is_float) in &inputs {
                earlier = match is_float {
                    _ if exhaustive.is_some() => counter & mask(bits),
                    true if rule.is_exact() => random.float(bits, earlier),
                    true => random.tame(bits),
                    false => random.integer(bits, earlier),
                };
                values[index] = earlier;
                counter = counter.unbounded_shr(bits.into());
            }
            values
        })
    }
}
