//! Turns `(A * B) * v` into `A * (B * v)` where the matrices are already scalars.
//!
//! ```text
//! (a*e + b*g) * x + (a*f + b*h) * y     =>     a * (e*x + f*y) + b * (g*x + h*y)
//! ```
//!
//! One row is no longer than before. The gain is that every row then has the same sums in
//! brackets, which are built once.

use std::ops::Range;

use arrayvec::ArrayVec;
use nacre_ir::AluOp::{self, *};
use nacre_ir::{Body, Flags, Instruction, Operation, PassContext, Source, Value};

/// Enough for a row of two 4 by 4 matrices.
const MOST_PRODUCTS: usize = 16;
/// Two sums of two.
const LEAST_SCALED: usize = 4;
const MOST_INSTRUCTIONS: usize = 40;
/// How many of the latest brackets are looked through. Value numbering finds any others.
const RECENT_BRACKETS: usize = 16;

/// A value, and what it is multiplied by.
type Term = (Source, Option<Source>);

/// What the pass knows while it works on a body.
struct Progress {
    /// Values from here on are its own.
    first_new: usize,
    /// The row that it is working on, counting from the body's last.
    row: usize,
    brackets: Vec<Bracket>,
}

/// A sum in brackets that has been built.
struct Bracket {
    terms: ArrayVec<Term, MOST_PRODUCTS>,
    style: (Flags, bool),
    /// The indices of its instructions.
    instructions: Range<usize>,
    /// The row that it stands before.
    row: usize,
    result: Source,
}

/// Two factors, and the one that multiplied the sum that they were in.
#[derive(Clone, Copy)]
struct Product {
    factors: [Source; 2],
    outer: Option<Source>,
}

/// A sum of products, with the sums among their factors multiplied out.
struct Row {
    root: Value,
    /// Values from here on are this pass's own sums, which must stay whole.
    first_new: usize,
    products: ArrayVec<Product, MOST_PRODUCTS>,
    /// The instructions that it replaces, parents first.
    parts: ArrayVec<Value, MOST_INSTRUCTIONS>,
    flags: Flags,
    fused: bool,
}

#[inline]
fn free_op(body: &Body, value: Value) -> Option<AluOp> {
    let Operation::Alu(op @ (Fadd | Fmul | Ffma)) = body.operation(value) else { return None };
    let (ty, forbidden) = (body.ty(value), Flags::EXACT | Flags::NON_UNIFORM);
    (ty.lanes() == 1 && ty.bits() > 16 && !body.flags(value).intersects(forbidden)).then_some(op)
}

#[inline]
fn is_private_sum(body: &Body, source: Source) -> bool {
    body.use_count(source.value) == 1 && matches!(free_op(body, source.value), Some(Fadd | Ffma))
}

impl Row {
    fn add(&mut self, body: &Body, value: Value, outer: Option<Source>) -> Option<()> {
        let op = free_op(body, value)?;
        if value != self.root && (body.use_count(value) != 1 || body.block(value) != body.block(self.root)) {
            return None;
        }
        self.parts.try_push(value).ok()?;
        self.flags = self.flags.merge(body.flags(value));
        self.fused |= op == Ffma;
        let (factors, addends) = body.operands(value).split_at(if op == Fadd { 0 } else { 2 });
        addends.iter().try_for_each(|addend| self.add(body, addend.value, outer))?;
        let &[a, b] = factors else { return Some(()) };
        let opens =
            |sum: Source| outer.is_none() && sum.value.index() < self.first_new && is_private_sum(body, sum);
        match [(a, b), (b, a)].into_iter().find(|&(sum, _)| opens(sum)) {
            Some((sum, outer)) => self.add(body, sum.value, Some(outer)),
            // Regrouping would hide a product that folds.
            None if body.constant(a.value).is_some() && body.constant(b.value).is_some() => None,
            None => self.products.try_push(Product { factors: [a, b], outer }).ok(),
        }
    }

    /// The factors that the products have in common, if taking them out adds no instruction. Each
    /// product's is moved to its front.
    fn common_factors(&mut self) -> Option<ArrayVec<Source, MOST_PRODUCTS>> {
        let scaled = self.products.iter().filter(|product| product.outer.is_some()).count();
        if scaled < LEAST_SCALED {
            return None;
        }
        let mut common = ArrayVec::new();
        for index in 0..self.products.len() {
            let [a, b] = self.products[index].factors;
            let [with_a, with_b] = [a, b].map(|factor| {
                let has =
                    |Product { factors, .. }: &&Product| (factors[0] == factor) | (factors[1] == factor);
                self.products.iter().filter(has).count()
            });
            let [first, second] = if with_b > with_a { [b, a] } else { [a, b] };
            if with_a.max(with_b) < 2 {
                return None;
            }
            self.products[index].factors = [first, second];
            if !common.contains(&first) {
                common.push(first);
            }
        }
        // Fused, each product costs at most one instruction, and so does each common factor.
        let unfused = scaled + self.products.len() + common.len() - 1;
        let plain = self.products.len() - scaled;
        let cost =
            if self.fused { scaled + plain.saturating_sub(common.len()) + common.len() } else { unfused };
        (cost <= self.parts.len()).then_some(common)
    }
}

/// Builds the sum of `terms` before `root`.
fn sum(body: &mut Body, root: Value, flags: Flags, fused: bool, terms: &[Term]) -> Source {
    let mut insert = |op, operands: &[Source]| {
        let instruction = Instruction::new(Operation::Alu(op), body.ty(root), operands).with_flags(flags);
        let value = body.insert(body.block(root).expect("a root is in a block"), Some(root), instruction);
        if let Some(location) = body.location(root) {
            body.set_location(value, location);
        }
        value.lane(0)
    };
    // Starting from a plain term leaves every product something to fuse with.
    let (plain, products) =
        (terms.iter().filter(|term| term.1.is_none()), terms.iter().filter(|term| term.1.is_some()));
    let total = plain.chain(products).fold(None, |total, &(a, b)| {
        Some(match (total, b) {
            (Some(total), Some(b)) if fused => insert(Ffma, &[a, b, total]),
            _ => {
                let term = b.map_or(a, |b| insert(Fmul, &[a, b]));
                total.map_or(term, |total| insert(Fadd, &[total, term]))
            }
        })
    });
    total.expect("a sum has a term")
}

/// The same for a sum in brackets. Rows are met last first, so a twin is moved up to `root`.
fn bracket(
    body: &mut Body,
    root: Value,
    style: (Flags, bool),
    terms: ArrayVec<Term, MOST_PRODUCTS>,
    Progress { row, brackets, .. }: &mut Progress,
) -> Source {
    let block = body.block(root).expect("a root is in a block");
    let is_twin = |known: &&mut Bracket| {
        known.terms == terms && known.style == style && body.block(known.result.value) == Some(block)
    };
    if let Some(twin) = brackets.iter_mut().rev().take(RECENT_BRACKETS).find(is_twin) {
        if std::mem::replace(&mut twin.row, *row) != *row {
            twin.instructions
                .clone()
                .for_each(|index| body.move_to(Value::from_index(index), block, Some(root)));
        }
        return twin.result;
    }
    let first = body.value_bound();
    let result = sum(body, root, style.0, style.1, &terms);
    brackets.push(Bracket { terms, style, instructions: first..body.value_bound(), row: *row, result });
    result
}

/// Builds the other form of `root` before it, and removes all of the old one but `root` itself.
fn refactor(
    body: &mut Body,
    root: Value,
    progress: &mut Progress,
    context: &mut PassContext,
) -> Option<Value> {
    let (products, parts, flags) = (ArrayVec::new(), ArrayVec::new(), body.flags(root));
    let mut row = Row { root, first_new: progress.first_new, products, parts, flags, fused: false };
    row.add(body, root, None)?;
    let common = row.common_factors().filter(|_| context.fire("factor"))?;
    let (products, parts, flags, fused) = (&row.products, &row.parts, row.flags, row.fused);
    let mut terms = ArrayVec::<_, MOST_PRODUCTS>::new();
    for factor in common {
        let inner = products.iter().filter(|product| product.factors[0] == factor);
        let inner = inner.map(|product| (product.factors[1], product.outer)).collect();
        terms.push((factor, Some(bracket(body, root, (flags, fused), inner, progress))));
    }
    let new = sum(body, root, flags, fused, &terms).value;
    body.set_operands(root, &[]);
    parts[1..].iter().for_each(|&part| body.remove(part));
    Some(new)
}

/// The sums that may have enough products that are scaled, in program order.
fn roots(body: &Body) -> Vec<Value> {
    // For each term: its products, and those of them that a factor outside scales.
    let (mut counts, mut roots) = (body.value_table([0_u8; 2]), Vec::new());
    body.blocks().flat_map(|block| body.instructions(block)).for_each(|value| {
        let Some(op) = free_op(body, value) else { return };
        let (factors, addends) = body.operands(value).split_at(if op == Fadd { 0 } else { 2 });
        let mut own = [u8::from(op != Fadd), 0];
        if let Some(sum) = factors.iter().find(|&&factor| is_private_sum(body, factor)) {
            own[1] = counts[sum.value][0];
        }
        for addend in addends {
            own = [0, 1].map(|at| own[at].saturating_add(counts[addend.value][at]));
        }
        counts[value] = own;
        roots.extend((op != Fmul && usize::from(own[1]) >= LEAST_SCALED).then_some(value));
    });
    roots
}

pub(super) fn factor(body: &mut Body, context: &mut PassContext) -> bool {
    let scales_sum = |&value: &Value| {
        body.ty(value).lanes() == 1
            && body.operands(value)[..2].iter().any(|&factor| is_private_sum(body, factor))
    };
    let products = || body.values_with(|operation| matches!(operation, Operation::Alu(Fmul | Ffma)));
    // The least that pays is two rows of two.
    if !(body.may_have(Fadd) || body.may_have(Ffma)) || products().filter(scales_sum).nth(3).is_none() {
        return false;
    }
    let (first_new, roots) = (body.value_bound(), roots(body));
    let (mut replacements, mut progress) = (Vec::new(), Progress { first_new, row: 0, brackets: Vec::new() });
    for &root in roots.iter().rev() {
        progress.row += 1;
        let mut current = root;
        // Each step opens the next matrix of a longer product.
        while body.has(current)
            && let Some(new) = refactor(body, current, &mut progress, context)
        {
            if current != root {
                body.remove(current);
            }
            current = new;
            replacements.resize(first_new, None);
            replacements[root.index()] = Some(new);
        }
    }
    if replacements.is_empty() {
        return false;
    }
    body.replace_uses(|value| replacements.get(value.index()).copied().flatten());
    roots.into_iter().filter(|root| replacements[root.index()].is_some()).for_each(|root| body.remove(root));
    true
}
