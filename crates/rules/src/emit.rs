//! Writes a set of rules as the tables that the IR's matcher interprets.

use std::collections::{BTreeMap, BTreeSet};

use nacre_ir_opcodes::matching::{key, traits, unless};
use nacre_ir_opcodes::{AluOp, BaseType};

use crate::rule::{Expr, Kind, Literal, Operator, Rule, unsized_class};
use crate::tree::{Decision, Key, Row, Tree, commute, operator_key};
use crate::{Rules, TooLarge};

/// Lists that share one table, each stored once.
#[derive(Default)]
struct Pool {
    items: Vec<String>,
    starts: BTreeMap<Vec<String>, usize>,
}

impl Pool {
    fn add(&mut self, list: Vec<String>) -> usize {
        *self.starts.entry(list).or_insert_with_key(|list| {
            self.items.extend_from_slice(list);
            self.items.len() - list.len()
        })
    }
}

/// The edges of all switches in one table. Each switch has an offset at which its keys fall into
/// places that no other has taken, so one look finds an edge.
#[derive(Default)]
struct Edges {
    /// The switch that owns each place, and where it leads. A free place has decision 0, which is no switch.
    places: Vec<(usize, usize)>,
    /// By key, an offset below which its place is always taken.
    first_free: BTreeMap<usize, usize>,
}

impl Edges {
    /// Adds the keys and targets of a switch, and gives its offset.
    fn add(&mut self, switch: usize, edges: &[(usize, usize)]) -> usize {
        let is_free = |place: usize| self.places.get(place).is_none_or(|taken| taken.0 == 0);
        let mut offset = 0;
        for &(key, _) in edges {
            let first = self.first_free.entry(key).or_default();
            while !is_free(*first + key) {
                *first += 1;
            }
            offset = offset.max(*first);
        }
        while !edges.iter().all(|edge| is_free(offset + edge.0)) {
            offset += 1;
        }
        for &(key, target) in edges {
            self.places.resize(self.places.len().max(offset + key + 1), (0, 0));
            self.places[offset + key] = (switch, target);
        }
        offset
    }
}

/// The matcher's number for a key.
fn key(key: Key) -> u16 {
    match key {
        Key::Builtin(op) => op as u16,
        Key::Custom(index) => key::FIRST_CUSTOM + index as u16,
        Key::Undef => key::UNDEF,
        Key::Zero => key::ZERO,
        Key::One => key::ONE,
        Key::AllOnes => key::ALL_ONES,
        Key::FloatOne => key::FLOAT_ONE,
        Key::Negative => key::NEGATIVE,
        Key::OtherConstant => key::OTHER_CONSTANT,
    }
}

fn literal(literal: Literal) -> String {
    match literal {
        Literal::Float(value) => format!("Literal::Float(f64::from_bits({:#x}))", value.to_bits()),
        other => format!("Literal::{other:?}"),
    }
}

/// The steps that match `expr`, in prefix order. Variables are renumbered by first use in
/// `order`, so that orders of a symmetric pattern come out equal.
fn pattern_steps(rule: &Rule, expr: &Expr, order: &mut Vec<usize>, steps: &mut Vec<String>) {
    let class = expr.class;
    let mut bind = |variable: usize| match order.iter().position(|&known| known == variable) {
        Some(slot) => format!("Match::Again({slot})"),
        None => {
            order.push(variable);
            let step = if rule.variables[variable].constant { "Constant" } else { "Bind" };
            format!("Match::{step}({}, {class})", order.len() - 1)
        }
    };
    if let Some(variable) = expr.name {
        steps.extend(["Match::Both".into(), bind(variable)]);
    }
    if expr.once {
        steps.extend(["Match::Both".into(), "Match::Once".into()]);
    }
    steps.push(match &expr.kind {
        Kind::Variable(variable) => bind(*variable),
        Kind::Literal(value) => format!("Match::Literal({}, {class})", literal(*value)),
        Kind::Undef(_) => format!("Match::Undef({class})"),
        Kind::Apply(operator, _) => format!("Match::Apply({}, {class})", key(operator_key(operator))),
        Kind::Fact(..) => unreachable!("the parser keeps facts out of patterns"),
    });
    expr.inputs().iter().for_each(|input| pattern_steps(rule, input, order, steps));
}

/// The steps that compute a guard or build a replacement, in prefix order.
fn make_steps(rule: &Rule, expr: &Expr, order: &[usize], folding: bool, steps: &mut Vec<String>) {
    let slot = |variable: &usize| order.iter().position(|known| known == variable).unwrap_or_default();
    let fold = !folding && rule.is_constant(expr) && !matches!(expr.kind, Kind::Variable(_));
    if fold {
        steps.push(format!("Make::Fold({})", expr.class));
    }
    steps.push(match &expr.kind {
        Kind::Variable(variable) => format!("Make::Variable({})", slot(variable)),
        Kind::Literal(value) => format!("Make::Literal({}, {})", literal(*value), expr.class),
        Kind::Fact(fact, variable) => format!("Make::Fact(Fact::{fact:?}, {})", slot(variable)),
        Kind::Apply(Operator::Builtin(op), inputs) => {
            let class = unsized_class(op.info().inputs(), inputs).unwrap_or(expr.class);
            let step = if folding || fold { "Compute" } else { "Build" };
            format!("Make::{step}(AluOp::{op:?}, {class})")
        }
        Kind::Apply(Operator::Custom(index, _), inputs) => format!("Make::Custom({index}, {})", inputs.len()),
        Kind::Apply(..) | Kind::Undef(_) => {
            unreachable!("only patterns have undefs, and families are resolved")
        }
    });
    expr.inputs().iter().for_each(|input| make_steps(rule, input, order, folding || fold, steps));
}

/// The [`traits`] that a form needs of the top two levels.
fn needs(rule: &Rule, pattern: &Expr) -> u64 {
    let mut needs = 0;
    let mut variables: Vec<(usize, usize)> = Vec::new();
    for (index, input) in pattern.inputs().iter().enumerate().take(traits::INPUTS) {
        if input.once {
            needs |= traits::used_once(index);
        }
        for (inner, expr) in input.inputs().iter().enumerate().take(traits::INPUTS) {
            let kind = match &expr.kind {
                Kind::Apply(Operator::Builtin(op), _) => traits::kind(*op),
                Kind::Apply(..) => traits::OTHER,
                _ if rule.is_constant(expr) => traits::CONSTANT,
                _ => continue,
            };
            needs |= traits::produced_by(index, inner, kind);
        }
        for expr in input.inputs().iter().take(traits::INPUTS).chain([input]) {
            let variable = if let Kind::Variable(variable) = expr.kind { Some(variable) } else { expr.name };
            let Some(variable) = variable else { continue };
            for &(_, other) in variables.iter().filter(|known| known.0 == variable && known.1 != index) {
                needs |= traits::in_common(other, index);
            }
            variables.push((variable, index));
        }
    }
    needs
}

fn has_floats(rule: &Rule) -> bool {
    let mut found = false;
    rule.clone().update(&mut |expr| {
        if let Kind::Apply(Operator::Builtin(op), _) = &expr.kind {
            found |=
                [op.info().inputs()[0], op.info().output()].iter().any(|ty| ty.base() == BaseType::Float);
        }
    });
    found
}

pub(crate) fn rule_set(rules: &Rules, ir: &str) -> Result<String, TooLarge> {
    let (mut matches, mut makes) = (Pool::default(), Pool::default());
    let (mut forms, mut form_needs) = (Vec::new(), Vec::new());
    let mut rows: BTreeMap<Key, Vec<Row>> = BTreeMap::new();
    for (index, general) in rules.rules.iter().enumerate() {
        let mut seen = BTreeSet::new();
        for rule in general.specialize(|_| false) {
            let unless = rule.unless | if has_floats(&rule) { unless::UP_OR_DOWN } else { 0 };
            let sizes = rule.classes.iter().rev().fold(0, |all, &sizes| all << 8 | u128::from(sizes));
            for (position, pattern) in commute(&rule.pattern, &rules.declarations).iter().enumerate() {
                let (mut order, mut steps) = (Vec::new(), Vec::new());
                pattern_steps(&rule, pattern, &mut order, &mut steps);
                let mut guards = Vec::new();
                rule.guards.iter().for_each(|guard| make_steps(&rule, guard, &order, true, &mut guards));
                // An order that tests the same things as an earlier one would never be reached.
                if !seen.insert((steps.clone(), guards.clone(), sizes)) && position > 0 {
                    continue;
                }
                let guard_steps = guards.len();
                let mut make = guards;
                make_steps(&rule, &rule.replacement, &order, false, &mut make);
                let Kind::Apply(operator, _) = &pattern.kind else { continue };
                let row = Row::new(forms.len(), pattern, |variable| rule.variables[variable].constant);
                rows.entry(operator_key(operator)).or_default().push(row);
                let (length, start) = (make.len(), makes.add(make));
                form_needs.push(needs(&rule, pattern));
                forms.push(format!(
                    "Form::new({index}, {unless:#x}, {sizes:#x}, {}, [{start}, {}, {}])",
                    matches.add(steps),
                    start + guard_steps,
                    start + length,
                ));
            }
        }
    }
    let mut tree = Tree::new();
    let mut roots = vec![0; usize::from(key::FIRST_CUSTOM) + rules.declarations.len()];
    for (operation, rows) in rows {
        roots[usize::from(key(operation))] = tree.decide(rows);
    }
    let (mut candidates, mut all_edges) = (Pool::default(), Edges::default());
    let decisions: Vec<String> = (tree.decisions.iter().enumerate())
        .map(|(index, decision)| match decision {
            Decision::Try(forms) => {
                let start = candidates.add(forms.iter().map(usize::to_string).collect());
                let wanted = forms.iter().fold(0, |all, &form| all | form_needs[form]);
                format!("Decision::Try({start}, {}, {wanted:#x})", forms.len())
            }
            Decision::Same { inputs: (a, b), yes, no } => format!("Decision::Same({a}, {b}, {yes}, {no})"),
            Decision::Switch(input, edges, otherwise) => {
                let edges = edges.iter().filter(|edge| edge.1 != *otherwise);
                let edges: Vec<_> = edges.map(|edge| (usize::from(key(edge.0)), edge.1)).collect();
                format!("Decision::Switch({input}, {}, {otherwise})", all_edges.add(index, &edges))
            }
        })
        .collect();
    let tables = [
        ("names", rules.rules.iter().map(|rule| format!("{:?}", rule.name)).collect()),
        ("customs", rules.declarations.iter().map(|declaration| format!("{:?}", declaration.name)).collect()),
        ("roots", roots.iter().map(usize::to_string).collect()),
        ("decisions", decisions),
        ("edges", all_edges.places.iter().map(|place| format!("{place:?}")).collect()),
        ("candidates", candidates.items),
        ("needs", form_needs.iter().map(|needs| format!("{needs:#x}")).collect()),
        ("forms", forms),
        ("matches", matches.items),
        ("makes", makes.items),
    ];
    let mut text = format!("{{\n#[allow(unused_imports)]\nuse {ir}::{{AluOp, matcher::tables::*}};\n");
    // Operations are numbered here, so the build script and the crate must have one version of the table.
    text += &format!("assert!(AluOp::ALL.len() == {});\nTables {{\n", AluOp::ALL.len());
    for (name, items) in tables {
        if items.len() > usize::from(u16::MAX) && name != "edges" {
            return Err(TooLarge);
        }
        text += &format!("{name}: const {{ &[\n{}\n] }},\n", items.join(",\n"));
    }
    Ok(text + "}.into_rule_set()\n}\n")
}
