//! Runs what an exit's condition depends on, trip by trip.
//!
//! Known values go through the evaluator, so any recurrence works, wrapping, shifting and floating
//! ones too. An unknown integer from before the loop is followed as itself plus a constant, and
//! each trip that goes on narrows down what it can be. When nothing is left, the loop has ended.

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, Body, Construct, ConstructKind, FloatMode, Operation, Role, Source, Value};
use nacre_ir_opcodes::evaluate;

use super::Set;
use crate::simplifier::unsized_bits;

/// The most values that a condition may depend on, and how deeply.
const NODES: usize = 48;
const DEPTH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Guess {
    Unknown,
    Known(u64),
    /// One of the unknowns, plus this.
    Shifted(u8, u64),
}

#[derive(Clone, Copy)]
enum Node {
    Fixed(Guess),
    /// A phi at the loop's start: its next value, and its value in this trip.
    Carried(Source, Guess),
    Alu(AluOp, u8, [u8; 4]),
}

/// The trip in which a loop leaves at the latest.
pub(super) struct Count {
    pub(super) repeats: u32,
    /// Whether it surely does not leave by this exit before.
    pub(super) is_exact: bool,
}

/// How many trips are tried.
#[derive(Clone, Copy)]
pub(super) struct Most {
    pub(super) exact: u32,
    /// Once the loop may have left.
    pub(super) bounded: u32,
}

/// What a condition depends on, each node after its operands.
pub(super) struct Slice<'a> {
    body: &'a Body,
    repeated: Construct,
    outside: &'a dyn Fn(Source) -> Set,
    sources: ArrayVec<Source, NODES>,
    nodes: ArrayVec<Node, NODES>,
    unknowns: ArrayVec<Set, 4>,
}

impl<'a> Slice<'a> {
    pub(super) fn new(body: &'a Body, repeated: Construct, outside: &'a dyn Fn(Source) -> Set) -> Self {
        Self {
            body,
            repeated,
            outside,
            sources: ArrayVec::new(),
            nodes: ArrayVec::new(),
            unknowns: ArrayVec::new(),
        }
    }

    /// The node of one lane.
    fn add(&mut self, source: Source, depth: usize) -> Option<u8> {
        if let Some(known) = self.sources.iter().position(|&known| known == source) {
            return Some(known as u8);
        }
        let node = self.describe(source, depth.checked_sub(1)?)?;
        self.nodes.try_push(node).ok()?;
        self.sources.push(source);
        Some(self.nodes.len() as u8 - 1)
    }

    fn guess_outside(&mut self, source: Source) -> Guess {
        let set = (self.outside)(source);
        match set.only() {
            Some(constant) => Guess::Known(constant),
            None if self.body.operation(source.value) == Operation::Undef => Guess::Unknown,
            None => self
                .unknowns
                .try_push(set)
                .map_or(Guess::Unknown, |()| Guess::Shifted(self.unknowns.len() as u8 - 1, 0)),
        }
    }

    fn describe(&mut self, source: Source, depth: usize) -> Option<Node> {
        let body = self.body;
        let Some(block) = body.block(source.value).filter(|&block| body.contains(self.repeated, block))
        else {
            return Some(Node::Fixed(self.guess_outside(source)));
        };
        let (operands, lane) = (body.operands(source.value), source.swizzle.get(0));
        let bits = body.ty(source.value).bits();
        Some(match (body.operation(source.value), body.role(block)) {
            (Operation::Alu(op), _) if op.is_vec() => {
                Node::Alu(AluOp::Imov, bits, [self.add(operands[usize::from(lane)], depth)?; 4])
            }
            (Operation::Alu(op), _) if op.info().output().lanes() == 0 => {
                let mut inputs = [0; 4];
                for (input, operand) in inputs.iter_mut().zip(operands) {
                    *input = self.add(operand.lane(lane), depth)?;
                }
                Node::Alu(op, unsized_bits(body, op, operands), inputs)
            }
            (Operation::Phi, Role::Arm(construct, _))
                if construct == self.repeated
                    && operands[1..].iter().all(|operand| *operand == operands[1]) =>
            {
                Node::Carried(operands[1].lane(lane), self.guess_outside(operands[0].lane(lane)))
            }
            (Operation::Phi, Role::Merge(construct)) if has_two_ends(body, construct) => {
                let condition = self.add(body.block_operand(body.header(construct))?.lane(0), depth)?;
                let (then, otherwise) =
                    (self.add(operands[0].lane(lane), depth)?, self.add(operands[1].lane(lane), depth)?);
                Node::Alu(AluOp::Bcsel, bits, [condition, then, otherwise, 0])
            }
            _ => Node::Fixed(Guess::Unknown),
        })
    }

    /// The first trip in which `condition` must be `leaves`.
    pub(super) fn run(
        mut self,
        condition: Value,
        leaves: bool,
        most: Most,
        mode: FloatMode,
    ) -> Option<Count> {
        let condition = self.add(condition.lane(0), DEPTH)?;
        let mut carried = ArrayVec::<(usize, u8), NODES>::new();
        let mut index = 0;
        while let Some(&node) = self.nodes.get(index) {
            if let Node::Carried(next, Guess::Known(_) | Guess::Shifted(..)) = node {
                carried.push((index, self.add(next, DEPTH)?));
            }
            index += 1;
        }
        let mut guesses = [Guess::Unknown; NODES];
        let mut is_exact = true;
        let is_one_test = !matches!(self.nodes[usize::from(condition)], Node::Alu(_, 1, _));
        let (mut left, mut step) = (self.possibilities(), 0);
        for repeats in 0..=most.exact {
            if !is_exact && repeats > most.bounded {
                break;
            }
            for (index, &node) in self.nodes.iter().enumerate() {
                guesses[index] = match node {
                    Node::Fixed(guess) | Node::Carried(_, guess) => guess,
                    Node::Alu(op, bits, inputs) => {
                        apply(op, bits, inputs.map(|input| guesses[usize::from(input)]), mode)
                    }
                };
            }
            let is_known = matches!(guesses[usize::from(condition)], Guess::Known(_));
            if !self.can_be(&guesses, condition, !leaves, 4)? {
                return Some(Count { repeats, is_exact });
            }
            is_exact &= is_known;
            if is_one_test && !is_known {
                // A counter that keeps its pace is far from the end of what its bound can be.
                let ruled_out = left - self.possibilities();
                left -= ruled_out;
                if ruled_out > 0 && ruled_out == step && left / step > most.bounded.into() {
                    break;
                }
                step = ruled_out;
            }
            for &(phi, next) in &carried {
                if let Node::Carried(_, guess) = &mut self.nodes[phi] {
                    *guess = guesses[usize::from(next)];
                }
            }
        }
        None
    }

    fn possibilities(&self) -> u128 {
        self.unknowns.iter().map(Set::size).sum()
    }

    /// Whether a boolean can be `truth`, which is assumed from here on; none if nothing can be told.
    fn can_be(&mut self, guesses: &[Guess], node: u8, truth: bool, depth: u32) -> Option<bool> {
        if let Guess::Known(known) = guesses[usize::from(node)] {
            return Some((known != 0) == truth);
        }
        let (Node::Alu(op, bits, [left, right, ..]), depth) =
            (self.nodes[usize::from(node)], depth.checked_sub(1)?)
        else {
            return None;
        };
        match (op, guesses[usize::from(left)], guesses[usize::from(right)]) {
            (AluOp::Inot, ..) if bits == 1 => self.can_be(guesses, left, !truth, depth),
            (AluOp::Iand | AluOp::Ior, ..) if bits == 1 && truth == (op == AluOp::Iand) => {
                match [left, right].map(|operand| self.can_be(guesses, operand, truth, depth)) {
                    [None, None] => None,
                    answers => Some(!answers.contains(&Some(false))),
                }
            }
            (_, Guess::Shifted(unknown, offset), Guess::Known(constant))
            | (_, Guess::Known(constant), Guess::Shifted(unknown, offset)) => {
                let set = &mut self.unknowns[usize::from(unknown)];
                set.keep_if(
                    offset,
                    op,
                    constant,
                    guesses[usize::from(left)] == Guess::Known(constant),
                    truth,
                );
                Some(!set.is_empty())
            }
            _ => None,
        }
    }
}

/// Whether `construct` is an `if` that is left once from each arm.
fn has_two_ends(body: &Body, construct: Construct) -> bool {
    body.kind(construct) == ConstructKind::If
        && matches!(*body.predecessors(body.merge(construct)),
            [then, otherwise] if (then.next()..=otherwise).contains(&body.arms(construct)[1]))
}

fn apply(op: AluOp, bits: u8, inputs: [Guess; 4], mode: FloatMode) -> Guess {
    use Guess::{Known, Shifted, Unknown};
    match (op, inputs) {
        (AluOp::Imov, [moved, ..]) | (AluOp::Bcsel, [Known(1..), moved, ..] | [Known(0), _, moved, _]) => {
            return moved;
        }
        (
            AluOp::Iadd,
            [Shifted(unknown, offset), Known(more), ..] | [Known(more), Shifted(unknown, offset), ..],
        ) => {
            return Shifted(unknown, offset.wrapping_add(more));
        }
        (AluOp::Isub, [Shifted(unknown, offset), Known(less), ..]) => {
            return Shifted(unknown, offset.wrapping_sub(less));
        }
        _ => {}
    }
    let mut lanes = [[0]; 4];
    let count = op.info().inputs().len();
    for (lane, input) in lanes.iter_mut().zip(&inputs[..count]) {
        let Known(known) = *input else { return Unknown };
        *lane = [known];
    }
    let mut result = [0];
    evaluate(op, bits, &lanes.each_ref().map(|lane| &lane[..])[..count], &mut result, mode);
    Known(result[0])
}
