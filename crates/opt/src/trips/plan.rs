//! What it takes to unroll a loop whose limit is known.

use hashbrown::HashMap;
use nacre_ir::{AddressSpace, Block, Body, Construct, Hint, Terminator, Value, ValueType};

use super::{Ending, Limit};
use crate::memory::Regions;
use crate::survey::Shape;

/// The most that a loop may cost, unrolled, if its trips still have to jump out of nested constructs.
const JUMPING_COST: u64 = 64;
/// How many operands of phis count as one instruction of the budget.
const OPERANDS_PER_INSTRUCTION: u64 = 4;
/// With no more exits than this, a loop's size stands for its phis too.
const FEW_EXITS: u64 = 4;

#[derive(Debug)]
pub(crate) struct Unroll {
    pub(crate) limit: Limit,
    /// About how many instructions the function gains.
    pub(crate) growth: u64,
    /// Whether the last trip simply runs into what follows, so that no jump is needed.
    pub(crate) runs_out: bool,
    /// The values that are used after the loop, if there are several ways out of it.
    pub(crate) escaping: Vec<Value>,
}

impl Unroll {
    /// None if the loop would grow by more than `budget`, if a value could not follow its exits, or
    /// if the jumps that are left would cost what the loop does.
    pub(crate) fn new(
        body: &Body,
        repeated: Construct,
        shape: &Shape,
        limit: Limit,
        budget: u64,
    ) -> Option<Self> {
        let size = shape.size.saturating_add(body.blocks_in(repeated).len() as u64);
        let growth = Some(size.saturating_mul(limit.repeats.into())).filter(|&growth| growth <= budget)?;
        let last = Block::from_index(body.arm_end(limit.exit, limit.arm).index() - 1);
        let leaves = |block| match body.terminator(block) {
            Terminator::Break(target) => target <= repeated,
            Terminator::Continue(target) => target < repeated,
            _ => false,
        };
        let one_way_out = limit.ending == Ending::Exact
            && body.blocks_in(repeated).all(|block| block == last || !leaves(block));
        // An exit that is only in an `if` becomes no jump: the later trips go into the other arm.
        let is_deep = |block| {
            body.parent(block)
                .is_some_and(|it| it != repeated && body.parent(body.header(it)) != Some(repeated))
        };
        let is_wanted = body.hint(repeated) == Hint::Always || shape.indexed_length > 0 || limit.repeats <= 1;
        if !(one_way_out || is_wanted || shape.cost.saturating_mul(limit.repeats.into()) <= JUMPING_COST)
            && body.blocks_in(repeated).any(|block| {
                block != last && body.terminator(block) == Terminator::Break(repeated) && is_deep(block)
            })
        {
            return None;
        }
        let runs_out =
            one_way_out && !shape.repeated_early && body.parent(body.header(limit.exit)) == Some(repeated);
        let escaping = if one_way_out { Vec::new() } else { escaping_values(body, repeated)? };
        let exits = body.blocks_in(repeated).filter(|&block| leaves(block)).count() as u64;
        // Variables that the same walk promotes have no phis yet, and any instruction may write one.
        let unseen = if shape.written.contains(Regions::PRIVATE) { size } else { 0 };
        let handed_over = (escaping.len() as u64)
            .saturating_mul(exits)
            .saturating_add(unseen.saturating_mul(exits.saturating_sub(FEW_EXITS)))
            .saturating_add(phi_operands(body, repeated));
        let growth = growth
            .saturating_add((handed_over / OPERANDS_PER_INSTRUCTION).saturating_mul(limit.repeats.into()));
        (growth <= budget).then_some(Self { limit, growth, runs_out, escaping })
    }
}

/// How many operands the jumps in a loop give to phis.
fn phi_operands(body: &Body, repeated: Construct) -> u64 {
    let mut counts = HashMap::<Block, u64>::new();
    let targets = body.blocks_in(repeated).filter_map(|block| body.jump(block));
    targets.map(|(target, _)| *counts.entry(target).or_insert_with(|| body.phis(target).count() as u64)).sum()
}

/// The values of a loop that are used after it; none at all if one cannot go through a phi.
fn escaping_values(body: &Body, repeated: Construct) -> Option<Vec<Value>> {
    let values = || body.blocks_in(repeated).flat_map(|block| body.instructions(block));
    let mut uses = HashMap::<Value, u32>::new();
    let operands = values().flat_map(|value| body.operands(value)).map(|operand| operand.value);
    let exit_operands =
        body.blocks_in(repeated).filter_map(|block| body.jump(block)).flat_map(|(target, edge)| {
            body.phis(target)
                .filter(move |_| !body.contains(repeated, target))
                .map(move |phi| body.operand(phi, edge))
        });
    let block_operands = body.blocks_in(repeated).filter_map(|block| body.block_operand(block));
    operands
        .chain(exit_operands)
        .chain(block_operands)
        .for_each(|value| *uses.entry(value).or_default() += 1);
    let escaping: Vec<Value> =
        values().filter(|value| body.use_count(*value) > uses.get(value).copied().unwrap_or(0)).collect();
    let fits_phi = |ty: ValueType| {
        ty.is_number() || matches!(ty.pointer(), Some((AddressSpace::Physical | AddressSpace::Global, _)))
    };
    escaping.iter().all(|&value| fits_phi(body.ty(value))).then_some(escaping)
}
