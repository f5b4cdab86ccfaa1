//! How often a loop runs, and whether it pays to unroll it.
//!
//! The count is found by running what an exit's condition depends on, trip by trip, through the
//! evaluator. So any recurrence works, wrapping, shifting and floating ones too.

use arrayvec::ArrayVec;
use nacre_ir::{
    AluOp, Block, Body, Construct, ConstructKind, FloatMode, Hint, Operation, Role, Source, Target,
    Terminator, Value,
};
use nacre_ir_opcodes::evaluate;

use crate::simplifier::unsized_bits;
use crate::survey::{Outline, Shape};

/// The most that a loop with no hint may cost once it is unrolled.
const UNROLLED_COST: u64 = 832;
const HINTED_TRIPS: u32 = 1024;
/// The most values that a condition may depend on, and the most exits that are tried.
const NODES: usize = 48;
const EXITS: usize = 4;

/// An exit that is taken on a known trip.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    /// The `if`, and its arm that leaves the loop.
    pub(crate) exit: Construct,
    pub(crate) arm: usize,
    /// How many times the loop repeats first.
    pub(crate) repeats: u32,
}

#[derive(Clone, Copy)]
enum Node {
    Known(Option<u64>),
    /// A phi at the loop's start, with its value in this trip.
    Carried(Source, Option<u64>),
    Alu(AluOp, u8, [u8; 4]),
    /// A phi after an `if`: its condition, and the operand of each arm.
    Choice([u8; 3]),
}

/// What a condition depends on, each node after its operands.
struct Slice<'a, F> {
    body: &'a Body,
    repeated: Construct,
    outside: F,
    sources: ArrayVec<Source, NODES>,
    nodes: ArrayVec<Node, NODES>,
}

impl<F: FnMut(Source) -> Option<u64>> Slice<'_, F> {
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

    fn describe(&mut self, source: Source, depth: usize) -> Option<Node> {
        let body = self.body;
        let Some(block) = body.block(source.value).filter(|&block| body.contains(self.repeated, block))
        else {
            return Some(Node::Known((self.outside)(source)));
        };
        let (operands, lane) = (body.operands(source.value), source.swizzle.get(0));
        Some(match (body.operation(source.value), body.role(block)) {
            (Operation::Alu(op), _) if op.is_vec() => Node::Alu(
                AluOp::Imov,
                body.ty(source.value).bits(),
                [self.add(operands[usize::from(lane)], depth)?; 4],
            ),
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
                Node::Carried(operands[1].lane(lane), (self.outside)(operands[0].lane(lane)))
            }
            (Operation::Phi, Role::Merge(construct))
                if body.kind(construct) == ConstructKind::If
                    && matches!(*body.predecessors(block), [then, otherwise] if (then.next()..=otherwise).contains(&body.arms(construct)[1])) =>
            {
                let condition = self.add(body.block_operand(body.header(construct))?.lane(0), depth)?;
                Node::Choice([
                    condition,
                    self.add(operands[0].lane(lane), depth)?,
                    self.add(operands[1].lane(lane), depth)?,
                ])
            }
            _ => Node::Known(None),
        })
    }

    /// The first trip in which `condition` is `leaves`.
    fn run(&mut self, condition: Value, leaves: bool, most: u32, mode: FloatMode) -> Option<u32> {
        const DEPTH: usize = 16;
        let condition = usize::from(self.add(condition.lane(0), DEPTH)?);
        let mut carried = ArrayVec::<(usize, usize), NODES>::new();
        let mut index = 0;
        while let Some(&node) = self.nodes.get(index) {
            if let Node::Carried(next, Some(_)) = node {
                carried.push((index, self.add(next, DEPTH)?.into()));
            }
            index += 1;
        }
        let mut values = [None; NODES];
        for trip in 0..=most {
            for (index, &node) in self.nodes.iter().enumerate() {
                let input = |node: u8| values[usize::from(node)];
                values[index] = match node {
                    Node::Known(value) | Node::Carried(_, value) => value,
                    Node::Choice([condition, then, otherwise])
                    | Node::Alu(AluOp::Bcsel, _, [condition, then, otherwise, _]) => {
                        input(condition).and_then(|truth| input(if truth != 0 { then } else { otherwise }))
                    }
                    Node::Alu(op, bits, inputs) => apply(op, bits, inputs.map(input), mode),
                };
            }
            if (values[condition]? != 0) == leaves {
                return Some(trip);
            }
            for &(phi, next) in &carried {
                if let Node::Carried(_, value) = &mut self.nodes[phi] {
                    *value = values[next];
                }
            }
        }
        None
    }
}

fn apply(op: AluOp, bits: u8, inputs: [Option<u64>; 4], mode: FloatMode) -> Option<u64> {
    let count = op.info().inputs().len();
    let lanes: ArrayVec<u64, 4> = inputs[..count].iter().copied().collect::<Option<_>>()?;
    let inputs: ArrayVec<&[u64], 4> = lanes.iter().map(std::slice::from_ref).collect();
    let mut result = [0];
    evaluate(op, bits, &inputs, &mut result, mode);
    Some(result[0])
}

/// Whether every way out of an arm of `branch` leaves the loop too.
fn always_leaves(body: &Body, branch: Construct, arm: usize, repeated: Construct) -> bool {
    let blocks = (body.arms(branch)[arm].index()..body.arm_end(branch, arm).index()).map(Block::from_index);
    blocks.clone().len() <= 16
        && blocks.into_iter().all(|block| match body.terminator(block) {
            Terminator::Break(target) => target <= repeated || target > branch,
            Terminator::Continue(target) => target < repeated || target > branch,
            _ => true,
        })
}

/// The `if`s that every trip meets before it can repeat, with an arm that leaves the loop.
fn exits(body: &Body, repeated: Construct) -> ArrayVec<(Construct, usize), EXITS> {
    let mut found = ArrayVec::new();
    let start = body.arms(repeated)[0];
    // Code after this block can be bypassed on the way to the next trip.
    let bypass = body.predecessors(start)[1];
    let mut block = start;
    while block <= bypass && !found.is_full() {
        let Terminator::Enter(construct) = body.terminator(block) else { break };
        block = body.merge(construct);
        match body.kind(construct) {
            ConstructKind::If if block <= bypass => {
                found.extend(
                    (0..2)
                        .find(|&arm| always_leaves(body, construct, arm, repeated))
                        .map(|arm| (construct, arm)),
                );
            }
            // The loop's test is usually at the start of the scope that `continue` leaves.
            ConstructKind::Scope if body.header(construct) == start && found.is_empty() => {
                let first_exit = body.predecessors(block).first().copied().unwrap_or(block);
                let mut inner = body.arms(construct)[0];
                while let Terminator::Enter(branch) = body.terminator(inner)
                    && body.merge(branch) <= first_exit.min(bypass)
                    && found.len() < EXITS - 1
                {
                    if body.kind(branch) == ConstructKind::If {
                        found.extend(
                            (0..2)
                                .find(|&arm| always_leaves(body, branch, arm, repeated))
                                .map(|arm| (branch, arm)),
                        );
                    }
                    inner = body.merge(branch);
                }
            }
            _ => {}
        }
    }
    found
}

fn most_trips(shape: &Shape, hint: Hint, target: &Target) -> u32 {
    match hint {
        Hint::Never => 0,
        Hint::Always => HINTED_TRIPS,
        // An inner loop goes first, and shows what it costs.
        _ if shape.has_loop => 1,
        _ => (UNROLLED_COST / shape.cost.max(1)).clamp(1, target.unroll_trips.max(1).into()) as u32,
    }
}

/// The exit by which a loop should be unrolled. `outside` gives the constant, if any, in one lane
/// of a value that is defined before the loop.
pub(crate) fn limit(
    body: &Body,
    outline: &Outline,
    repeated: Construct,
    target: &Target,
    mode: FloatMode,
    mut outside: impl FnMut(Source) -> Option<u64>,
) -> Option<Limit> {
    if body.predecessors(body.arms(repeated)[0]).len() < 2 {
        return None;
    }
    let most = most_trips(outline.shape(repeated), body.hint(repeated), target);
    let limits = exits(body, repeated).into_iter().filter_map(|(exit, arm)| {
        let mut slice =
            Slice { body, repeated, outside: &mut outside, sources: ArrayVec::new(), nodes: ArrayVec::new() };
        let repeats = slice.run(body.block_operand(body.header(exit))?, arm == 0, most, mode)?;
        Some(Limit { exit, arm, repeats })
    });
    limits.min_by_key(|limit| limit.repeats)
}
