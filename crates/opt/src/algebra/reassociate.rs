//! Regroups long sums and products so that constants meet and common terms are computed once.
//!
//! ```text
//! %p = iadd %a, 1                 %t = iadd %a, %b
//! %x = iadd %p, %b        =>      %x = iadd %t, 1
//! %q = iadd %a, 2                 %u = iadd %a, %b      // value numbering merges it with %t
//! %y = iadd %q, %b                %y = iadd %u, 2
//! ```
//!
//! A tree is an operation with those below it, in its block, that nothing else uses, so regrouping
//! never adds an instruction. Float sums are left alone: their order decides how much cancels.

use arrayvec::ArrayVec;
use hashbrown::HashMap;
use nacre_ir::AluOp::{self, *};
use nacre_ir::{
    Body, Flags, FloatMode, Instruction, Module, Operation, PassContext, SideTable, Source, Value,
};
use nacre_ir_opcodes::{evaluate, float_from_bits};

/// The work on a tree grows with the square of its terms.
const MOST_TERMS: usize = 8;
/// Each round can share one more pair of each tree.
const ROUNDS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Atom {
    Source(Source),
    /// An index into the pairs that have been chosen.
    Pair(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    atom: Atom,
    /// Whether it is subtracted, or divided by.
    negative: bool,
}

/// An operation on two atoms. With terms of opposite signs it is the inverse.
type Pair = (AluOp, Atom, Atom);

struct Tree {
    root: Value,
    op: AluOp,
    flags: Flags,
    terms: ArrayVec<Term, MOST_TERMS>,
    /// The instructions below the root, parents first.
    inner: ArrayVec<Value, MOST_TERMS>,
    pays: bool,
}

/// The operation that joins the terms of `value`. For `ffma` that is the product of the first two.
#[inline(always)]
fn family(body: &Body, value: Value) -> Option<AluOp> {
    match body.operation(value) {
        Operation::Alu(Iadd | Isub) => Some(Iadd),
        Operation::Alu(op @ (Imul | Iand | Ior | Ixor | Imin | Imax | Umin | Umax | Fmin | Fmax)) => Some(op),
        // The range of a half float is too small to multiply in another order.
        Operation::Alu(Fmul | Fdiv | Ffma) if body.ty(value).bits() > 16 => {
            (!body.flags(value).intersects(Flags::EXACT | Flags::RELAXED_PRECISION)).then_some(Fmul)
        }
        _ => None,
    }
}

#[inline(always)]
fn is_inner(body: &Body, root: Value, op: AluOp, operand: Source) -> bool {
    let value = operand.value;
    body.use_count(value) == 1
        && family(body, value) == Some(op)
        && body.operation(value) != Operation::Alu(Ffma)
        && body.block(value) == body.block(root)
        && body.whole(operand).is_some()
        && !body.flags(value).contains(Flags::NON_UNIFORM)
}

fn inverse(op: AluOp) -> AluOp {
    if op == Fmul { Fdiv } else { Isub }
}

/// The pair of two terms, and whether it enters the tree negatively.
fn pair(op: AluOp, a: Term, b: Term) -> (Pair, bool) {
    // A difference can be shared with its opposite, but a factor must never become a divisor.
    let swap = if op == Fmul && a.negative != b.negative { a.negative } else { a > b };
    let (a, b) = if swap { (b, a) } else { (a, b) };
    ((if a.negative == b.negative { op } else { inverse(op) }, a.atom, b.atom), a.negative)
}

impl Tree {
    fn new(body: &Body, root: Value, op: AluOp) -> Tree {
        let (terms, inner) = (ArrayVec::new(), ArrayVec::new());
        let mut tree = Tree { root, op, flags: body.flags(root), terms, inner, pays: false };
        tree.gather(body, root, false);
        tree.terms.sort_unstable();
        tree
    }

    fn gather(&mut self, body: &Body, value: Value, negative: bool) {
        let subtracts = matches!(body.operation(value), Operation::Alu(Isub | Fdiv));
        for (&operand, negative) in body.operands(value).iter().zip([negative, negative != subtracts]) {
            if self.inner.len() + 2 < MOST_TERMS && is_inner(body, self.root, self.op, operand) {
                self.inner.push(operand.value);
                self.flags = self.flags.merge(body.flags(operand.value));
                self.gather(body, operand.value, negative);
            } else {
                self.terms.push(Term { atom: Atom::Source(operand), negative });
            }
        }
    }

    /// Every two terms, by position.
    fn couples(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let count = self.terms.len();
        (0..count).flat_map(move |first| (first + 1..count).map(move |second| (first, second)))
    }

    /// What two terms come to without an instruction: a constant, one of them, or zero.
    fn collapse(&self, body: &mut Body, mode: FloatMode, a: Term, b: Term) -> Option<Term> {
        let (Atom::Source(x), Atom::Source(y)) = (a.atom, b.atom) else { return None };
        let ty = body.ty(self.root);
        let op = pair(self.op, a, b).0.0;
        let mut lane = [0];
        match op {
            Iand | Ior | Imin | Imax | Umin | Umax | Fmin | Fmax if x == y => return Some(a),
            Isub | Ixor if x == y => {}
            _ => {
                let [x, y] = [body.constant_splat(x)?, body.constant_splat(y)?];
                let [x, y] = if a.negative && !b.negative { [y, x] } else { [x, y] };
                evaluate(op, ty.bits(), &[&[x], &[y]], &mut lane, mode);
                if self.op == Fmul && !(float_from_bits(lane[0], ty.bits()) as f32).is_normal() {
                    return None;
                }
            }
        }
        let constant = body.add_constant(ty.bits(), &[lane[0]; 16][..ty.lanes().into()]);
        Some(Term { atom: Atom::Source(body.explicit(constant.into())), negative: a.negative && b.negative })
    }

    fn collapse_all(&mut self, body: &mut Body, mode: FloatMode) {
        while let Some((first, second, term)) = self.couples().find_map(|(first, second)| {
            Some((first, second, self.collapse(body, mode, self.terms[first], self.terms[second])?))
        }) {
            self.terms.remove(second);
            self.terms[first] = term;
            self.pays = true;
        }
    }

    /// Builds the terms before the root, unless too few are positive.
    fn rebuild(&self, body: &mut Body, pairs: &[(Pair, u32)]) -> Option<Value> {
        let mut terms = self.terms.clone();
        // A constant goes last, where it can meet another, and a sum starts with a positive term.
        let is_constant =
            |term: &Term| matches!(term.atom, Atom::Source(x) if body.constant(x.value).is_some());
        terms.sort_by_key(is_constant);
        let first = terms.iter().position(|term| !term.negative)?;
        terms[..=first].rotate_right(1);
        if body.operation(self.root) == Operation::Alu(Ffma) && terms.len() > 1 {
            // The last step is the fused one, which cannot divide.
            let last = terms.iter().rposition(|term| !term.negative).filter(|&last| last > 0)?;
            terms[last..].rotate_left(1);
        }
        let mut result = self.build(body, pairs, terms[0].atom);
        let (last, middle) = terms[1..].split_last().unzip();
        let join = |term: &Term| if term.negative { inverse(self.op) } else { self.op };
        for term in middle.unwrap_or_default() {
            let operand = self.build(body, pairs, term.atom);
            result = self.insert(body, join(term), &[result, operand]);
        }
        let last = last.map(|term| (join(term), self.build(body, pairs, term.atom)));
        let addend = body.operands(self.root).get(2).copied();
        let result = match (last, addend) {
            (Some((_, last)), Some(addend)) => self.insert(body, Ffma, &[result, last, addend]),
            (Some((op, last)), None) => self.insert(body, op, &[result, last]),
            (None, Some(addend)) => self.insert(body, Fadd, &[result, addend]),
            (None, None) => self.insert(body, Imov, &[result]),
        };
        Some(result.value)
    }

    /// Whether `new`, which was built from `first_new` on, is grouped just as the part `old` of the tree.
    fn is_repeated_by(&self, body: &Body, old: Source, new: Source, first_new: Value) -> bool {
        if new.value < first_new || body.block(new.value).is_none() {
            return old == new;
        }
        let is_part = old.value == self.root || self.inner.contains(&old.value);
        if !is_part || body.operation(old.value) != body.operation(new.value) {
            return false;
        }
        let (olds, news) = (body.operands(old.value), body.operands(new.value));
        let agree = |at: usize, new_at: usize| self.is_repeated_by(body, olds[at], news[new_at], first_new);
        let commutes =
            matches!(body.operation(new.value), Operation::Alu(op) if op.info().first_two_commute());
        (agree(0, 0) && agree(1, 1) || commutes && agree(0, 1) && agree(1, 0)) && olds[2..] == news[2..]
    }

    fn build(&self, body: &mut Body, pairs: &[(Pair, u32)], atom: Atom) -> Source {
        match atom {
            Atom::Source(source) => source,
            Atom::Pair(index) => {
                let (op, a, b) = pairs[index as usize].0;
                let operands = [self.build(body, pairs, a), self.build(body, pairs, b)];
                self.insert(body, op, &operands)
            }
        }
    }

    fn insert(&self, body: &mut Body, op: AluOp, operands: &[Source]) -> Source {
        // A partial sum may wrap, or need more than 16 bits, where none of the old ones did.
        let flags = self.flags.without(Flags::PERMISSIONS);
        let instruction =
            Instruction::new(Operation::Alu(op), body.ty(self.root), operands).with_flags(flags);
        let block = body.block(self.root).expect("a root is in a block");
        let value = body.insert(block, Some(self.root), instruction);
        if let Some(location) = body.location(self.root) {
            body.set_location(value, location);
        }
        body.explicit(value.into())
    }
}

/// The trees of three terms or more. `taken` marks their instructions.
fn find_trees(body: &Body, mode: FloatMode, taken: &mut SideTable<Value, bool>) -> Vec<Tree> {
    let mut trees = Vec::new();
    for block in body.blocks() {
        for root in std::iter::successors(body.last(block), |&value| body.previous(value)) {
            let Some(op) = family(body, root) else { continue };
            let has_inner = body.operands(root)[..2].iter().any(|&operand| is_inner(body, root, op, operand));
            let is_float = matches!(op, Fmul | Fmin | Fmax);
            if !has_inner || taken.get(root) == Some(&true) || (is_float && mode != FloatMode::default()) {
                continue;
            }
            let tree = Tree::new(body, root, op);
            taken.resize(body.value_bound(), false);
            tree.inner.iter().chain([&root]).for_each(|&value| taken[value] = true);
            trees.push(tree);
        }
    }
    trees
}

/// Has each tree join the two terms that most others have too. Returns the pairs, each with the
/// number of places that have it.
fn share_pairs(body: &Body, trees: &mut [Tree], taken: &SideTable<Value, bool>) -> Vec<(Pair, u32)> {
    // For each pair: how many trees have it, whether an instruction computes it anyway, and its index.
    let mut table = HashMap::<Pair, (u32, bool, Option<u32>)>::new();
    let (mut pairs, mut is_term) = (Vec::new(), body.value_table(false));
    for term in trees.iter().flat_map(|tree| &tree.terms) {
        if let Atom::Source(source) = term.atom {
            is_term[source.value] = true;
        }
    }
    for round in 0..ROUNDS {
        table.values_mut().for_each(|entry| entry.0 = 0);
        for tree in trees.iter().filter(|tree| tree.terms.len() > 2 || tree.pays) {
            for (a, b) in tree.couples() {
                table.entry(pair(tree.op, tree.terms[a], tree.terms[b]).0).or_default().0 += 1;
            }
        }
        let others = (round == 0)
            .then(|| body.values_with(|it| matches!(it, Operation::Alu(_))))
            .into_iter()
            .flatten();
        for value in others.filter(|&value| taken.get(value) == Some(&false)) {
            if let (Operation::Alu(op), &[a, b]) = (body.operation(value), body.operands(value))
                && is_term[a.value]
                && is_term[b.value]
                && family(body, value).is_some()
                && let [a, b] = if matches!(op, Isub | Fdiv) { [a, b] } else { [a.min(b), a.max(b)] }
                && let Some(entry) = table.get_mut(&(op, Atom::Source(a), Atom::Source(b)))
            {
                entry.1 = true;
            }
        }
        let mut progress = false;
        for tree in trees.iter_mut().filter(|tree| tree.terms.len() > 2) {
            let scored = tree.couples().map(|(a, b)| {
                let key = pair(tree.op, tree.terms[a], tree.terms[b]).0;
                let (count, exists, _) = table[&key];
                (count + u32::from(exists), std::cmp::Reverse(key), a, b)
            });
            let Some((2.., std::cmp::Reverse(key), a, b)) = scored.max() else { continue };
            let (_, exists, index) = table.entry(key).or_default();
            let index = *index.get_or_insert_with(|| {
                pairs.push((key, u32::from(*exists)));
                pairs.len() as u32 - 1
            });
            pairs[index as usize].1 += 1;
            let negative = pair(tree.op, tree.terms[a], tree.terms[b]).1;
            tree.terms.remove(b);
            tree.terms[a] = Term { atom: Atom::Pair(index), negative };
            progress = true;
        }
        if !progress {
            break;
        }
    }
    pairs
}

fn is_shared(pairs: &[(Pair, u32)], atom: Atom) -> bool {
    let Atom::Pair(index) = atom else { return false };
    let ((_, a, b), count) = pairs[index as usize];
    count > 1 || is_shared(pairs, a) || is_shared(pairs, b)
}

/// It does best where there is no dead code, and leaves what it finds in common for value numbering.
pub(crate) fn reassociate_all(module: &mut Module, context: &mut PassContext) -> bool {
    let mut changed = false;
    for (_, function) in module.parts_mut().1.iter_mut() {
        if let Some(body) = &mut function.body {
            changed |= reassociate(body, function.float_mode, context);
        }
    }
    changed
}

fn reassociate(body: &mut Body, mode: FloatMode, context: &mut PassContext) -> bool {
    let mut taken = SideTable::new();
    let mut trees = find_trees(body, mode, &mut taken);
    if trees.is_empty() {
        return false;
    }
    trees.iter_mut().for_each(|tree| tree.collapse_all(body, mode));
    let pairs = share_pairs(body, &mut trees, &taken);
    let mut replacements = SideTable::new();
    for tree in &trees {
        let has = |op| context.target.has(op, body.ty(tree.root).bits());
        let is_legal = (context.target.extremes_commute || !matches!(tree.op, Fmin | Fmax))
            && has(tree.op)
            && (tree.op != Iadd || has(Isub))
            && (tree.op != Fmul || (has(Fadd) && has(Fdiv)));
        if (tree.pays || tree.terms.iter().any(|term| is_shared(&pairs, term.atom)))
            && is_legal
            && context.fire("reassociate")
            && let first_new = Value::from_index(body.value_bound())
            && let Some(new) = tree.rebuild(body, &pairs)
        {
            if tree.is_repeated_by(body, tree.root.into(), new.into(), first_new) {
                let built = (first_new.index()..body.value_bound()).rev().map(Value::from_index);
                built.for_each(|value| body.block(value).into_iter().for_each(|_| body.remove(value)));
                continue;
            }
            replacements.resize(taken.bound(), None);
            replacements[tree.root] = Some(new);
        }
    }
    if replacements.bound() == 0 {
        return false;
    }
    body.replace_uses(|value| replacements.get(value).copied().flatten());
    for tree in trees.iter().filter(|tree| replacements[tree.root].is_some()) {
        [&tree.root].into_iter().chain(&tree.inner).for_each(|&value| body.remove(value));
    }
    true
}
