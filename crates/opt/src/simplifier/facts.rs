//! What is known wherever a branch has gone one way.
//!
//! ```text
//! %c = ieq %x, 3                     %c = ieq %x, 3
//! if %c {                            if %c {
//!     %y = iadd %x, 1        =>          store @out, 4
//!     if %c { store @out, %y }       }
//! }
//! ```

use nacre_ir::{AluOp, Block, Build, Instruction, Operation, Source, Swizzle, Value};

use super::Simplifier;
use super::numbering::Key;
use crate::features::Features;

/// A scalar equals `constant` in the blocks that `since` dominates.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fact {
    since: Block,
    constant: Value,
}

/// The comparison that is true exactly when this one is false.
pub(super) const fn opposite(op: AluOp) -> Option<AluOp> {
    use AluOp::*;
    const PAIRS: [[AluOp; 2]; 7] =
        [[Ieq, Ine], [Ilt, Ige], [Ult, Uge], [Feq, Fne], [Flt, Fgeu], [Fge, Fltu], [Fneo, Fequ]];
    let mut index = 0;
    while index < 2 * PAIRS.len() {
        if PAIRS[index / 2][index % 2] as u16 == op as u16 {
            return Some(PAIRS[index / 2][1 - index % 2]);
        }
        index += 1;
    }
    None
}

impl Simplifier<'_> {
    #[inline(always)]
    pub(super) fn fact(&self, value: Value) -> Option<Value> {
        let [latest, earlier] = self.state.facts.get(value)?;
        let holds = |fact: &Fact| self.state.dominators.covers(Some(fact.since));
        Some(Some((*latest)?).filter(holds).or_else(|| earlier.filter(holds))?.constant)
    }

    /// `source`, or the constant that it is known to be here.
    #[inline]
    pub(crate) fn with_facts(&self, source: Source) -> Source {
        self.fact(source.value).map_or(source, |value| Source { value, ..source })
    }

    /// Records that `scalar` equals `constant` from the current block on.
    pub(crate) fn assume(&mut self, scalar: Source, constant: u64) {
        if self.features.contains(Features::FACTS) && self.context.fire("assume") {
            self.assume_within(scalar.value, constant, 4);
        }
    }

    fn assume_within(&mut self, value: Value, constant: u64, depth: u32) {
        let ty = self.body().ty(value);
        let Some(since) = self.builder.current_block() else { return };
        let is_constant = matches!(self.body().operation(value), Operation::Constant | Operation::Undef);
        if ty.lanes() != 1 || is_constant || self.fact(value).is_some() {
            return;
        }
        let constant = constant & u64::MAX >> (64 - ty.bits());
        let fact = Fact { since, constant: self.constant(ty.bits(), &[constant]) };
        // The first arm's fact is kept too: it holds again after the `if` when the second arm jumps away.
        let facts = self.state.facts.entry(value);
        *facts = [Some(fact), facts[0]];
        let (Operation::Alu(op), 1, 1..) = (self.body().operation(value), ty.bits(), depth) else { return };
        match (op, constant, self.body().operands(value)) {
            (AluOp::Inot, _, &[operand]) => self.assume_within(operand.value, constant ^ 1, depth - 1),
            (AluOp::Iand, 1, &[left, right]) | (AluOp::Ior, 0, &[left, right]) => {
                self.assume_within(left.value, constant, depth - 1);
                self.assume_within(right.value, constant, depth - 1);
            }
            (AluOp::Ieq, 1, &[left, right]) | (AluOp::Ine, 0, &[left, right]) => {
                if let Some(equal) = self.body().constant_splat(right) {
                    self.assume_within(left.value, equal, depth - 1);
                }
            }
            _ => {}
        }
    }

    /// The result of a comparison, if its opposite is known.
    #[inline(never)]
    pub(super) fn implied(&mut self, op: AluOp, instruction: Instruction<'_>) -> Option<Source> {
        if instruction.ty != nacre_ir::ValueType::BOOL {
            return None;
        }
        let other = Instruction::new(Operation::Alu(opposite(op)?), instruction.ty, instruction.operands);
        let twin = self.twin(Key::of(&other), other).filter(|&twin| self.is_available(twin))?;
        let truth = self.body().constant_splat(self.fact(twin)?)?;
        self.share(twin, instruction.flags);
        Some(Source { value: self.boolean(truth == 0), swizzle: Swizzle::identity(1) })
    }
}
