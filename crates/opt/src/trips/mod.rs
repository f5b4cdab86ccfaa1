//! How often a loop runs, and whether it pays to unroll it.

mod plan;
mod set;
mod slice;

use arrayvec::ArrayVec;
use nacre_ir::{
    AluOp, Block, Body, Construct, ConstructKind, FloatMode, Hint, Operation, Source, Target, Terminator,
    Value,
};

pub(crate) use self::plan::Unroll;
pub(crate) use self::set::Set;
use self::slice::{Most, Slice};
use crate::survey::{Outline, Shape};

/// The most that a loop with no hint may cost once it is unrolled, and the same where unrolling
/// turns an array into SSA values.
const UNROLLED_COST: u64 = 832;
const PROMOTING_COST: u64 = 8192;
const HINTED_TRIPS: u32 = 1024;
/// The most exits that are tried.
const EXITS: usize = 4;

/// How a loop is to be unrolled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    /// An `if`, and its arm that leaves the loop.
    pub(crate) exit: Construct,
    pub(crate) arm: usize,
    /// How many trips come before the ending.
    pub(crate) repeats: u32,
    pub(crate) ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The exit is taken then, and not before.
    Exact,
    /// The exit is taken then, if not before.
    AtLatest,
    /// The loop goes on as a loop, but its counter is then past the end of the arrays that are no
    /// longer than `length`. Without their accesses it is usually dead.
    Overrun { counter: Value, length: u32 },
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
    let affordable = |cost: u64| (cost / shape.cost.max(1)).min(target.unroll_trips.into()) as u32;
    match hint {
        Hint::Never => 0,
        Hint::Always => HINTED_TRIPS,
        // An inner loop goes first, and shows what it costs.
        _ if shape.has_loop => 1,
        _ => affordable(UNROLLED_COST).max(affordable(PROMOTING_COST).min(shape.indexed_length)).max(1),
    }
}

/// The limit of a loop that counts up from a constant to an unknown bound, if the counter indexes
/// a short array: to go on past its end would be undefined.
fn overrun(
    body: &Body,
    repeated: Construct,
    (exit, arm): (Construct, usize),
    length: u32,
    outside: &dyn Fn(Source) -> Set,
) -> Option<Limit> {
    let condition = body.block_operand(body.header(exit))?;
    let stays_below = match body.operation(condition) {
        Operation::Alu(AluOp::Ult | AluOp::Ilt) => arm == 1,
        Operation::Alu(AluOp::Uge | AluOp::Ige) => arm == 0,
        _ => false,
    };
    let counter = body.operands(condition).first().filter(|_| stays_below)?.value;
    let is_counter = body.operation(counter) == Operation::Phi
        && body.block(counter) == Some(body.arms(repeated)[0])
        && body.ty(counter) == nacre_ir::ValueType::WORD;
    let (&[first, next], true) = (body.operands(counter), is_counter) else { return None };
    let &[stepped, step] = body.operands(next.value) else { return None };
    let counts = body.operation(next.value) == Operation::Alu(AluOp::Iadd)
        && stepped.value == counter
        && body.constant_splat(step) == Some(1);
    let repeats = u64::from(length).checked_sub(outside(first.lane(0)).only()?)? as u32;
    (counts && repeats > 0).then_some(Limit {
        exit,
        arm,
        repeats,
        ending: Ending::Overrun { counter, length },
    })
}

/// How a loop should be unrolled. `outside` tells what one lane of an earlier value may be.
pub(crate) fn limit(
    body: &Body,
    outline: &Outline,
    repeated: Construct,
    target: &Target,
    mode: FloatMode,
    outside: &dyn Fn(Source) -> Set,
) -> Option<Limit> {
    if body.predecessors(body.arms(repeated)[0]).len() < 2 {
        return None;
    }
    let (shape, hint) = (outline.shape(repeated), body.hint(repeated));
    let (exact, exits) = (most_trips(shape, hint, target), exits(body, repeated));
    // A bound that only follows from the width of an integer says little.
    let most = Most { exact, bounded: exact.min(target.unroll_trips) };
    let limits = exits.iter().filter_map(|&(exit, arm)| {
        let count = Slice::new(body, repeated, outside).run(
            body.block_operand(body.header(exit))?,
            arm == 0,
            most,
            mode,
        )?;
        let ending = if count.is_exact { Ending::Exact } else { Ending::AtLatest };
        Some(Limit { exit, arm, repeats: count.repeats, ending })
    });
    limits.min_by_key(|limit| limit.repeats).or_else(|| {
        let length =
            shape.counted_length.filter(|&length| hint == Hint::Always && length <= target.unroll_trips)?;
        overrun(body, repeated, *exits.first()?, length, outside)
    })
}
