//! Which permission an inexact rule needs.
//!
//! A proof over the reals may use any identity, but `contract` only permits fusing, and `reassoc`
//! only regrouping: neither lets `a * b + a * c` become `a * (b + c)`. So both sides of a rule are
//! brought to a form that forgets just what a permission permits. If they then differ, the rule
//! needs the next permission, whatever its line says.

use std::collections::BTreeMap;

use nacre_ir_opcodes::AluOp::{Fadd, Ffma, Fmul, Fneg, Fsub};

use crate::rule::{Expr, Kind, Operator, Rule, unless};

/// How often each term, named by its text, is added.
type Sum = BTreeMap<String, i32>;

/// The factors of a term, each named by its text, and its sign.
type Product = (Vec<String>, i32);

struct Normalizer<'a> {
    rule: &'a Rule,
    /// Whether the brackets in a sum of sums, or a product of products, are forgotten.
    regroups: bool,
}

impl<'a> Normalizer<'a> {
    /// What `expr` stands for, if it is a name or a driver's operation.
    fn meaning(&self, expr: &'a Expr) -> &'a Expr {
        match &expr.kind {
            Kind::Variable(variable) => self.rule.named(*variable).unwrap_or(expr),
            Kind::Apply(Operator::Custom(_, Some(meaning)), _) => self.meaning(meaning),
            _ => expr,
        }
    }

    fn sum(&self, expr: &'a Expr) -> Sum {
        let expr = self.meaning(expr);
        let term = |(factors, sign): Product| Sum::from([(format!("{factors:?}"), sign)]);
        let (left, right, sign) = match (&expr.kind, expr.inputs()) {
            (Kind::Apply(Operator::Builtin(op @ (Fadd | Fsub)), _), [left, right]) => {
                (self.addend(left), self.addend(right), if *op == Fsub { -1 } else { 1 })
            }
            (Kind::Apply(Operator::Builtin(Ffma), _), [left, right, addend]) => {
                (term(self.product(left, right)), self.addend(addend), 1)
            }
            (Kind::Apply(Operator::Builtin(Fneg), _), [negated]) => (Sum::new(), self.sum(negated), -1),
            _ => return term(self.factors(expr)),
        };
        let mut total = left;
        for (term, count) in right {
            *total.entry(term).or_default() += sign * count;
        }
        total.retain(|_, count| *count != 0);
        total
    }

    fn addend(&self, expr: &'a Expr) -> Sum {
        let sum = self.sum(expr);
        if self.regroups || sum.len() == 1 { sum } else { Sum::from([(format!("{sum:?}"), 1)]) }
    }

    fn product(&self, left: &'a Expr, right: &'a Expr) -> Product {
        let [(mut factors, sign), (others, other_sign)] = [left, right].map(|side| {
            let (factors, sign) = self.factors(side);
            (if self.regroups || factors.len() == 1 { factors } else { vec![format!("{factors:?}")] }, sign)
        });
        factors.extend(others);
        factors.sort();
        (factors, sign * other_sign)
    }

    fn factors(&self, expr: &'a Expr) -> Product {
        let expr = self.meaning(expr);
        let text = match (&expr.kind, expr.inputs()) {
            (Kind::Apply(Operator::Builtin(Fmul), _), [left, right]) => return self.product(left, right),
            (Kind::Apply(Operator::Builtin(Fneg), _), [negated]) => {
                let (factors, sign) = self.factors(negated);
                return (factors, -sign);
            }
            (Kind::Apply(Operator::Builtin(Fadd | Fsub | Ffma), _), _) => format!("{:?}", self.sum(expr)),
            (Kind::Apply(operator, _), inputs) => {
                format!("{operator:?}{:?}", inputs.iter().map(|input| self.sum(input)).collect::<Vec<_>>())
            }
            (leaf, _) => format!("{leaf:?}"),
        };
        (vec![text], 1)
    }
}

/// The restrictions that forbid `rule` besides those that it names.
pub(crate) fn implied_restrictions(rule: &Rule) -> u16 {
    let sides_agree = |regroups| {
        let normalizer = Normalizer { rule, regroups };
        normalizer.sum(&rule.pattern) == normalizer.sum(&rule.replacement)
    };
    if rule.is_exact() || sides_agree(false) {
        0
    } else if sides_agree(true) {
        unless::REGROUPING
    } else {
        unless::ANY_IDENTITY
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rules;

    fn restrictions(rule: &str) -> u16 {
        let rules = Rules::parse("test", &format!("test: {rule} unless contract")).unwrap();
        rules.rules()[0].unless & (unless::REASSOC | unless::INEXACT)
    }

    #[test]
    fn a_rule_needs_the_permission_that_it_uses() {
        for fusing in ["fadd(fmul(a, b), c) => ffma(b, a, c)", "fsub(c, fmul(a, b)) => ffma(fneg(a), b, c)"] {
            assert_eq!(restrictions(fusing), 0, "{fusing}");
        }
        for regrouping in [
            "fadd(fadd(a, b), c) => fadd(a, fadd(b, c))",
            "fsub(fadd(a, b), b) => a",
            "ffma(fmul(a, b), c, d) => ffma(a, fmul(b, c), d)",
            "fadd(ffma(a, b, c), d) => ffma(a, b, fadd(c, d))",
        ] {
            assert_eq!(restrictions(regrouping), unless::REASSOC, "{regrouping}");
        }
        for other in [
            "fadd(fmul(a, b), fmul(a, c)) => fmul(a, fadd(b, c))",
            "fadd(fdiv(a, c), fdiv(b, c)) => fdiv(fadd(a, b), c)",
            "fdiv(fmul(a, b), c) => fmul(a, fdiv(b, c))",
            "fsqrt(fmul(a, a)) => fabs(a)",
        ] {
            assert_eq!(restrictions(other), unless::REASSOC | unless::INEXACT, "{other}");
        }
    }
}
