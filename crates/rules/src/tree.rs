//! Builds the decision tree that narrows a set of rules to the few that can match an instruction.
//!
//! A path looks once at what produces each input, and equal subtrees are shared. A leaf lists its
//! forms in the order of the rule file. Deeper levels would multiply the tree's size, so each form
//! has a mask of what it needs from them instead.

use std::collections::{BTreeMap, BTreeSet};

use crate::rule::{Declaration, Expr, Kind, Literal, Operator};

/// What produces a value, as the matcher classifies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    Builtin(nacre_ir_opcodes::AluOp),
    Custom(usize),
    Undef,
    Zero,
    /// The integer 1, of more than one bit.
    One,
    AllOnes,
    FloatOne,
    /// Any other whose highest bit is set.
    Negative,
    OtherConstant,
}

const CONSTANTS: [Key; 6] =
    [Key::Zero, Key::One, Key::AllOnes, Key::FloatOne, Key::Negative, Key::OtherConstant];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// Whether two inputs are one value.
    Same(usize, usize),
    Input(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Try(Vec<usize>),
    /// The next decision for each key, and for any other.
    Switch(usize, Vec<(Key, usize)>, usize),
    Same {
        inputs: (usize, usize),
        yes: usize,
        no: usize,
    },
}

/// A form, and the answers that it still needs.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    form: usize,
    needs: BTreeMap<Question, Vec<Key>>,
}

pub(crate) fn operator_key(operator: &Operator) -> Key {
    match operator {
        Operator::Builtin(op) => Key::Builtin(*op),
        Operator::Custom(index, _) => Key::Custom(*index),
        Operator::Family(_) => unreachable!("families are resolved before the tree is built"),
    }
}

impl Row {
    pub(crate) fn new(form: usize, pattern: &Expr, is_constant: impl Fn(usize) -> bool) -> Row {
        let keys = |expr: &Expr| match &expr.kind {
            Kind::Apply(operator, _) => Some(vec![operator_key(operator)]),
            Kind::Undef(_) => Some(vec![Key::Undef]),
            Kind::Literal(Literal::Integer(0)) => Some(vec![Key::Zero]),
            Kind::Literal(Literal::Integer(1)) => Some(vec![Key::One, Key::AllOnes]),
            Kind::Literal(Literal::Integer(-1)) => Some(vec![Key::AllOnes]),
            Kind::Literal(Literal::Float(value)) if value.to_bits() == 0 => Some(vec![Key::Zero]),
            Kind::Literal(Literal::Float(1.0)) => Some(vec![Key::FloatOne]),
            Kind::Literal(Literal::Float(value)) if value.is_sign_negative() && !value.is_nan() => {
                Some(vec![Key::Negative])
            }
            Kind::Literal(_) => Some(CONSTANTS.to_vec()),
            Kind::Variable(variable) if is_constant(*variable) => Some(CONSTANTS.to_vec()),
            _ => None,
        };
        let mut needs = BTreeMap::new();
        for (index, input) in pattern.inputs().iter().enumerate() {
            needs.extend(keys(input).map(|keys| (Question::Input(index), keys)));
            let repeats =
                |earlier: &Expr| matches!(input.kind, Kind::Variable(_)) && earlier.kind == input.kind;
            if let Some(earlier) = pattern.inputs()[..index].iter().position(repeats) {
                needs.insert(Question::Same(earlier, index), Vec::new());
            }
        }
        Row { form, needs }
    }

    /// Equal inputs are rare, so the tree asks only what produces them.
    fn given_same(&self, a: usize, b: usize) -> Row {
        let keys = [a, b].into_iter().find_map(|input| self.needs.get(&Question::Input(input)));
        Row {
            form: self.form,
            needs: keys.map(|keys| (Question::Input(a), keys.clone())).into_iter().collect(),
        }
    }
}

pub(crate) struct Tree {
    /// Decision 0 tries nothing.
    pub(crate) decisions: Vec<Decision>,
    shared: BTreeMap<Decision, usize>,
    solved: BTreeMap<Vec<Row>, usize>,
}

impl Tree {
    pub(crate) fn new() -> Tree {
        let nothing = Decision::Try(Vec::new());
        Tree { decisions: vec![nothing.clone()], shared: [(nothing, 0)].into(), solved: BTreeMap::new() }
    }

    pub(crate) fn decide(&mut self, rows: Vec<Row>) -> usize {
        if let Some(&index) = self.solved.get(&rows) {
            return index;
        }
        let question = rows.iter().filter_map(|row| row.needs.keys().next().copied()).min();
        let decision = match question {
            None => Decision::Try(rows.iter().map(|row| row.form).collect()),
            Some(question @ Question::Same(a, b)) => Decision::Same {
                inputs: (a, b),
                yes: self.decide(rows.iter().map(|row| row.given_same(a, b)).collect()),
                no: self.answer(&rows, question, |_| false),
            },
            Some(question @ Question::Input(input)) => {
                let keys: BTreeSet<Key> =
                    rows.iter().filter_map(|row| row.needs.get(&question)).flatten().copied().collect();
                let edges = keys
                    .into_iter()
                    .map(|key| (key, self.answer(&rows, question, |keys| keys.contains(&key))));
                Decision::Switch(input, edges.collect(), self.answer(&rows, question, |_| false))
            }
        };
        let index = *self.shared.entry(decision).or_insert_with_key(|decision| {
            self.decisions.push(decision.clone());
            self.decisions.len() - 1
        });
        self.solved.insert(rows, index);
        index
    }

    fn answer(&mut self, rows: &[Row], question: Question, accepts: impl Fn(&[Key]) -> bool) -> usize {
        let mut rows = rows.to_vec();
        rows.retain_mut(|row| row.needs.remove(&question).is_none_or(|keys| accepts(&keys)));
        self.decide(rows)
    }
}

/// Every order of a pattern's commuting inputs.
pub(crate) fn commute(expr: &Expr, declarations: &[Declaration]) -> Vec<Expr> {
    let Kind::Apply(operator, inputs) = &expr.kind else { return vec![expr.clone()] };
    let mut lists = vec![Vec::new()];
    for input in inputs {
        let orders = commute(input, declarations);
        let extend = |list: &Vec<Expr>, order: &Expr| list.iter().chain([order]).cloned().collect();
        lists = lists.iter().flat_map(|list| orders.iter().map(move |order| extend(list, order))).collect();
    }
    let commutes = match operator {
        Operator::Builtin(op) => op.info().first_two_commute(),
        Operator::Custom(index, _) => declarations[*index].commutes,
        Operator::Family(_) => false,
    };
    if commutes {
        for index in 0..lists.len() {
            let mut swapped = lists[index].clone();
            swapped.swap(0, 1);
            lists.push(swapped);
        }
    }
    lists
        .into_iter()
        .map(|inputs| Expr { kind: Kind::Apply(operator.clone(), inputs), ..expr.clone() })
        .collect()
}
