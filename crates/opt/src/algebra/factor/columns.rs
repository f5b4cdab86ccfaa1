//! Regroups products of matrices whose columns are vectors.
//!
//! ```text
//! %c0 = %a0 * %b0.x + %a1 * %b0.y
//! %c1 = %a0 * %b1.x + %a1 * %b1.y        %t = %b0 * %v.x + %b1 * %v.y
//! %r  = %c0 * %v.x + %c1 * %v.y     =>   %r = %a0 * %t.x + %a1 * %t.y
//!
//! %r0 = fdot2 %v, %c0                    %t  = vec2 (fdot2 %v, %a0), (fdot2 %v, %a1)
//! %r1 = fdot2 %v, %c1               =>   %r0 = fdot2 %t, %b0;  %r1 = fdot2 %t, %b1
//! ```
//!
//! Each sum is a chain of `ffma` that ends in an `fmul`, with the column as the first factor.

use std::collections::BinaryHeap;

use arrayvec::ArrayVec;
use nacre_ir::AluOp::{self, Fdot2, Fdot3, Fdot4, Ffma, Fmul};
use nacre_ir::{
    Body, Build, ConstructKind, Cursor, Globals, Operation, PassContext, SideTable, Source, Value,
};

/// The columns of a matrix, or a scalar for each.
type Four = ArrayVec<Source, 4>;

/// How many constructs are searched for a loop between a product and its use.
const MOST_DEPTH: usize = 8;

/// The operation of an instruction that may be regrouped.
#[inline]
fn free_op(body: &Body, value: Value) -> Option<AluOp> {
    let Operation::Alu(op @ (Ffma | Fmul | Fdot2 | Fdot3 | Fdot4)) = body.operation(value) else {
        return None;
    };
    (body.flags(value).is_empty() && body.ty(value).bits() > 16).then_some(op)
}

/// A matrix times a vector: the sum of each column times its weight.
struct Combination {
    columns: Four,
    weights: Four,
    /// Its instructions, from the result down.
    steps: ArrayVec<Value, 4>,
}

impl Combination {
    /// What `result` is, if it is a combination of two columns or more.
    fn of(body: &Body, result: Value) -> Option<Self> {
        if free_op(body, result)? != Ffma || !(2..=4).contains(&body.ty(result).lanes()) {
            return None;
        }
        let mut found = Self { columns: Four::new(), weights: Four::new(), steps: ArrayVec::new() };
        let mut step = result;
        loop {
            let op = free_op(body, step).filter(|op| matches!(op, Ffma | Fmul))?;
            let (column, weight) = (body.operands(step)[0], body.operands(step)[1]);
            if weight.swizzle.iter().any(|lane| lane != weight.swizzle.get(0)) {
                return None;
            }
            found.steps.try_push(step).ok()?;
            found.columns.push(column);
            found.weights.push(weight.lane(0));
            if op == Fmul {
                return Some(found);
            }
            step = body.whole(body.operands(step)[2]).filter(|&rest| body.use_count(rest) == 1)?;
        }
    }
}

/// A use of a matrix on one vector.
enum Transform {
    /// `matrix * vector`.
    Combination(Combination),
    /// `vector * matrix`: neighbouring instructions, each of which takes the vector and a column.
    Dots { vector: Source, dots: ArrayVec<Value, 4> },
}

impl Transform {
    /// The transform that ends in the combination `root`, or that starts with the dot product `root`.
    fn at(body: &Body, root: Value) -> Option<Self> {
        let vector_of =
            |value| matches!(free_op(body, value)?, Fdot2 | Fdot3 | Fdot4).then(|| body.operands(value)[0]);
        let Some(vector) = vector_of(root) else { return Combination::of(body, root).map(Self::Combination) };
        if body.previous(root).and_then(vector_of) == Some(vector) {
            return None;
        }
        let neighbours = std::iter::successors(Some(root), |&value| body.next(value));
        let dots: ArrayVec<Value, 4> =
            neighbours.take_while(|&value| vector_of(value) == Some(vector)).take(4).collect();
        (dots.len() > 1).then_some(Self::Dots { vector, dots })
    }

    fn columns(&self, body: &Body) -> Four {
        match self {
            Self::Combination(combination) => combination.columns.clone(),
            Self::Dots { dots, .. } => dots.iter().map(|&dot| body.operands(dot)[1]).collect(),
        }
    }
}

/// A matrix that is `left * right`.
struct Product {
    left: Four,
    /// How each of its columns is made. The weights are a column of `right`.
    columns: ArrayVec<Combination, 4>,
}

impl Product {
    /// The factors of the matrix with these columns, if the vector at `user` had better go through them.
    fn of(body: &Body, columns: &[Source], user: Value) -> Option<Self> {
        let mut product = Self { left: Four::new(), columns: ArrayVec::new() };
        for column in columns {
            let made = Combination::of(body, column.value)?;
            // Some rows of a product, as in `mat3(view * model)`, are the product of those rows.
            let left: Four = made.columns.iter().map(|own| own.swizzled(column.swizzle)).collect();
            if !product.left.is_empty() && product.left != left || is_in_inner_loop(body, user, column.value)
            {
                return None;
            }
            product.left = left;
            product.columns.push(made);
        }
        // Each use takes one more transform, and each column that goes saves one. So it pays if
        // the uses are few and all may go this way, and costs nothing if this is a column's only use.
        let mut uses = columns.iter().map(|column| body.use_count(column.value) as usize);
        (uses.clone().all(|count| count < columns.len()) || uses.any(|count| count == 1)).then_some(product)
    }

    fn right(&self, cursor: &mut Cursor<'_>) -> Four {
        self.columns.iter().map(|column| cursor.vector(&column.weights)).collect()
    }

    /// Removes the columns that nothing uses any more, so that the uses of `left` count truly.
    fn remove_unused(&self, body: &mut Body) {
        for column in &self.columns {
            if body.has(column.steps[0]) && body.use_count(column.steps[0]) == 0 {
                column.steps.iter().for_each(|&step| body.remove(step));
            }
        }
    }
}

/// Whether `user` may run many times for each time that `made` does.
fn is_in_inner_loop(body: &Body, user: Value, made: Value) -> bool {
    let (Some(user), Some(made)) = (body.block(user), body.block(made)) else { return true };
    let around = std::iter::successors(body.parent(user), |&inner| body.parent(body.header(inner)));
    let mut between = around.take_while(|&construct| !body.contains(construct, made)).enumerate();
    between.any(|(depth, construct)| depth > MOST_DEPTH || body.kind(construct) == ConstructKind::Loop)
}

/// The sum of each column times its weight.
fn combine(cursor: &mut Cursor<'_>, columns: &[Source], weights: &[Source]) -> Source {
    let terms = columns.iter().zip(weights).rev();
    let sum = terms.fold(None, |sum, (&column, &weight)| {
        Some(match sum {
            Some(sum) => cursor.ffma(column, weight, sum),
            None => cursor.fmul(column, weight),
        })
    });
    sum.expect("a matrix has columns")
}

/// The dot product of `vector` with each column.
fn dot_each(cursor: &mut Cursor<'_>, vector: Source, columns: &[Source]) -> Four {
    let op = [Fdot2, Fdot3, Fdot4][usize::from(cursor.ty(vector).lanes()) - 2];
    columns.iter().map(|&column| cursor.alu(op, &[vector, column])).collect()
}

struct Regrouper<'a> {
    globals: &'a mut Globals,
    body: &'a mut Body,
    /// The roots of transforms, each after its matrix's newest column. The newest product goes
    /// first: `(A * B) * C` has to be gone before `A * B` is seen to have few uses.
    pending: BinaryHeap<(Value, Value)>,
    /// What stands for each dot product that has been replaced. Those have lost their operands.
    replacements: SideTable<Value, Option<Value>>,
    replaced: Vec<Value>,
}

impl Regrouper<'_> {
    fn consider(&mut self, root: Value) {
        let columns = Transform::at(self.body, root).map(|transform| transform.columns(self.body));
        if let Some(newest) = columns.and_then(|columns| columns.iter().map(|column| column.value).max()) {
            self.pending.push((newest, root));
        }
    }

    fn regroup(&mut self, root: Value, context: &mut PassContext) -> Option<()> {
        let transform = Transform::at(self.body, root)?;
        let product =
            Product::of(self.body, &transform.columns(self.body), root).filter(|_| context.fire("factor"))?;
        let mut cursor = Cursor::before(self.globals, self.body, root);
        let right = product.right(&mut cursor);
        let new_roots = match transform {
            Transform::Combination(old) => {
                let inner = combine(&mut cursor, &right, &old.weights);
                let weights: Four = (0..product.left.len() as u8).map(|lane| inner.lane(lane)).collect();
                let rest = combine(&mut cursor, &product.left[1..], &weights[1..]);
                // The root stays, as the last step of the new sum.
                let weight = weights[0].splat(0, self.body.ty(root).lanes());
                self.body.set_operands(root, &[product.left[0], weight, self.body.explicit(rest)]);
                old.steps[1..].iter().for_each(|&step| self.body.remove(step));
                [inner.value, root]
            }
            Transform::Dots { vector, dots } => {
                let first = dot_each(&mut cursor, vector, &product.left);
                let inner = cursor.vector(&first);
                let second = dot_each(&mut cursor, inner, &right);
                for (&old, new) in dots.iter().zip(&second) {
                    self.retire(old, new.value);
                }
                [first[0].value, second[0].value]
            }
        };
        product.remove_unused(self.body);
        new_roots.into_iter().for_each(|root| self.consider(root));
        Some(())
    }

    /// Lets go of the operands of `old` at once. Its uses are replaced in one sweep at the end.
    fn retire(&mut self, old: Value, new: Value) {
        let nothing =
            self.body.add_floating(Operation::Undef, self.body.source_type(self.body.operands(old)[0]));
        self.body.set_operands(old, &[self.body.explicit(nothing.into()); 2]);
        *self.replacements.entry(old) = Some(new);
        self.replaced.push(old);
    }

    fn replace_retired(self) {
        let next = |&value: &Value| self.replacements.get(value).copied().flatten();
        if !self.replaced.is_empty() {
            self.body.replace_uses(|value| std::iter::successors(next(&value), next).last());
            self.replaced.iter().for_each(|&old| self.body.remove(old));
        }
    }
}

/// Whether `value` is a step of a transform whose column may itself be a combination.
#[inline]
fn takes_combination(body: &Body, value: Value) -> bool {
    let column = match body.operation(value) {
        Operation::Alu(Ffma) if body.ty(value).lanes() > 1 => 0,
        Operation::Alu(Fdot2 | Fdot3 | Fdot4) => 1,
        _ => return false,
    };
    body.operation(body.operand(value, column)) == Operation::Alu(Ffma)
}

pub(super) fn factor(globals: &mut Globals, body: &mut Body, context: &mut PassContext) -> bool {
    if !body.may_have(Ffma) || !body.may_have(Fmul) {
        return false;
    }
    let roots: Vec<Value> = body
        .values_with(|it| matches!(it, Operation::Alu(Ffma | Fmul | Fdot2 | Fdot3 | Fdot4)))
        .filter(|&value| takes_combination(body, value))
        .collect();
    let mut regrouper = Regrouper {
        globals,
        body,
        pending: BinaryHeap::new(),
        replacements: SideTable::default(),
        replaced: Vec::new(),
    };
    roots.into_iter().for_each(|root| regrouper.consider(root));
    let mut changed = false;
    while let Some((_, root)) = regrouper.pending.pop() {
        changed |= regrouper.body.has(root) && regrouper.regroup(root, context).is_some();
    }
    regrouper.replace_retired();
    changed
}
