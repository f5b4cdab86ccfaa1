//! The graph of operations that an expansion leaves.

use std::cell::{Cell, RefCell};
use std::fmt;

use arrayvec::ArrayVec;

use super::{Machine, Term, mask, unsized_bits};
use crate::AluOp::{self, *};
use crate::{BaseType, FloatMode, evaluate};

/// Expansions nest this deep only if they go round in a circle, for lack of a native operation.
const MOST_DEPTH: u32 = 24;

/// Operands are the positions of earlier nodes.
enum Node {
    Constant(u64),
    Operation(AluOp, ArrayVec<u32, 4>),
    Foreign(usize, ArrayVec<u32, 4>),
}

/// One step in building a formula, with what has been built for its operands.
#[derive(Debug)]
pub enum Step<'a, T> {
    /// A scalar, which may meet vectors.
    Constant { bits: u8, lane: u64 },
    /// An operation that the machine has. `read_as` is how its first user reads it, for those
    /// whose numbers have types; none if it is a result, or is only selected into one.
    Operation { op: AluOp, operands: &'a [T], read_as: Option<BaseType> },
    /// What the caller added with [`Formula::foreign`].
    Foreign { tag: usize, operands: &'a [T] },
}

/// A small graph of per-lane operations. One that the machine lacks is expanded as it is added, and
/// constants are folded. Only what the results need is then [built](Self::build).
pub struct Formula<'a> {
    pub(super) machine: &'a dyn Machine,
    pub(super) mode: FloatMode,
    /// Each with the size of its result.
    nodes: RefCell<Vec<(Node, u8)>>,
    depth: Cell<u32>,
    stuck: Cell<Option<(AluOp, u8)>>,
}

impl fmt::Debug for Formula<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Formula").finish_non_exhaustive()
    }
}

impl<'a> Formula<'a> {
    pub fn new(machine: &'a dyn Machine, mode: FloatMode) -> Self {
        Self { machine, mode, nodes: RefCell::default(), depth: Cell::new(0), stuck: Cell::new(None) }
    }

    /// An operation that was needed, but is neither native nor can be expanded.
    pub fn stuck(&self) -> Option<(AluOp, u8)> {
        self.stuck.get()
    }

    fn add(&'a self, node: Node, bits: u8) -> Term<'a> {
        let mut nodes = self.nodes.borrow_mut();
        if nodes.is_empty() {
            nodes.reserve(32);
        }
        nodes.push((node, bits));
        Term { formula: self, node: nodes.len() as u32 - 1, bits }
    }

    /// A number that only the caller can make, from up to four others: an input, for example.
    pub fn foreign(&'a self, tag: usize, bits: u8, terms: &[Term<'a>]) -> Term<'a> {
        self.add(Node::Foreign(tag, terms.iter().map(|term| term.node).collect()), bits)
    }

    pub fn constant(&'a self, bits: u8, lane: u64) -> Term<'a> {
        self.add(Node::Constant(lane & mask(bits)), bits)
    }

    pub(super) fn known(&self, term: Term<'_>) -> Option<u64> {
        if let Node::Constant(lane) = self.nodes.borrow()[term.node as usize].0 { Some(lane) } else { None }
    }

    /// A per-lane operation, in terms of those that the machine has.
    pub fn apply(&'a self, op: AluOp, terms: &[Term<'a>]) -> Term<'a> {
        let bits = unsized_bits(op, terms.iter().map(|term| term.bits));
        let result_bits = op.info().output().bits_or(bits);
        let known = terms.iter().map(|term| term.known().map(|lane| [lane]));
        if let Some(lanes) = known.collect::<Option<ArrayVec<_, 4>>>() {
            let inputs: ArrayVec<&[u64], 4> = lanes.iter().map(|lane| &lane[..]).collect();
            let mut result = [0];
            evaluate(op, bits, &inputs, &mut result, self.mode);
            return self.constant(result_bits, result[0]);
        }
        if let Some(simpler) = simplify(op, terms) {
            return simpler;
        }
        if !self.machine.has(op, bits) && self.stuck().is_none() {
            self.depth.set(self.depth.get() + 1);
            let expanded = (self.depth.get() < MOST_DEPTH).then(|| super::expand(op, bits, terms)).flatten();
            self.depth.set(self.depth.get() - 1);
            match expanded {
                Some(term) => return term,
                None => self.stuck.set(self.stuck().or(Some((op, bits)))),
            }
        }
        let mut operands: ArrayVec<u32, 4> = terms.iter().map(|term| term.node).collect();
        if matches!(op, Ishl | Ishr | Ushr) && (!self.machine.shifts_wrap() || terms[1].known().is_some()) {
            operands[1] = (terms[1] & i64::from(bits - 1)).node;
        }
        self.add(Node::Operation(op, operands), result_bits)
    }

    /// Has `make` build each step that `results` need, operands first, and gives what it built for those.
    pub fn build<T: Copy>(&self, results: &[Term<'_>], mut make: impl FnMut(Step<'_, T>) -> T) -> Vec<T> {
        let nodes = self.nodes.borrow();
        // For each node that is needed, how it is read.
        let mut uses: Vec<Option<Option<BaseType>>> = vec![None; nodes.len()];
        results.iter().for_each(|result| uses[result.node as usize] = Some(None));
        for (index, (node, _)) in nodes.iter().enumerate().rev() {
            let Some(read_as) = uses[index] else { continue };
            match node {
                Node::Constant(_) => {}
                Node::Operation(op, operands) => {
                    for (&operand, input) in operands.iter().zip(op.info().inputs()) {
                        uses[operand as usize] =
                            Some(if *op == Bcsel { read_as } else { Some(input.base()) });
                    }
                }
                Node::Foreign(_, operands) => {
                    operands.iter().for_each(|&operand| uses[operand as usize] = Some(None));
                }
            }
        }
        let mut built: Vec<Option<T>> = Vec::with_capacity(nodes.len());
        for ((node, bits), read_as) in nodes.iter().zip(uses) {
            let ready = |operands: &[u32]| -> ArrayVec<T, 4> {
                operands.iter().filter_map(|&operand| built[operand as usize]).collect()
            };
            let made = read_as.map(|read_as| match node {
                Node::Constant(lane) => make(Step::Constant { bits: *bits, lane: *lane }),
                Node::Operation(op, operands) => {
                    make(Step::Operation { op: *op, operands: &ready(operands), read_as })
                }
                Node::Foreign(tag, operands) => make(Step::Foreign { tag: *tag, operands: &ready(operands) }),
            });
            built.push(made);
        }
        results.iter().filter_map(|result| built[result.node as usize]).collect()
    }
}

/// The identities that expansions lean on, so that they need no special cases.
fn simplify<'a>(op: AluOp, terms: &[Term<'a>]) -> Option<Term<'a>> {
    let a = terms[0];
    match op {
        Imov | Fmov => Some(a),
        Bcsel => a.known().map(|truth| terms[if truth == 0 { 2 } else { 1 }]),
        Ishl | Ishr | Ushr => {
            let stays = terms[1].known().is_some_and(|count| count % u64::from(a.bits) == 0);
            (stays || a.known() == Some(0)).then_some(a)
        }
        Isub => (terms[1].known() == Some(0)).then_some(a),
        Iadd | Ior | Ixor | Iand | Imul | UmulHigh => {
            let (other, constant) = if a.known().is_some() { (terms[1], a) } else { (a, terms[1]) };
            match (op, constant.known()?) {
                (Iadd | Ior | Ixor, 0) | (Imul, 1) => Some(other),
                (_, 0) => Some(constant),
                (UmulHigh, lane)
                    if lane > 1 && lane.is_power_of_two() && a.formula.machine.has(Ushr, a.bits) =>
                {
                    Some(other >> i64::from(u32::from(a.bits) - lane.ilog2()))
                }
                (Iand, lane) if lane == mask(a.bits) => Some(other),
                _ => None,
            }
        }
        Unpack64_2x32SplitX | Unpack64_2x32SplitY => match &a.formula.nodes.borrow()[a.node as usize].0 {
            Node::Operation(Pack64_2x32Split, halves) => {
                Some(Term { node: halves[usize::from(op == Unpack64_2x32SplitY)], bits: 32, ..a })
            }
            _ => None,
        },
        _ => None,
    }
}
