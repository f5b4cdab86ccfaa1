//! Unrolls loops whose number of trips is known.
//!
//! ```text
//! loop {
//!     %i = phi 0, %next
//!     if uge %i, 2 { break }             store @a[0], %x
//!     store @a[%i], %x           =>      store @a[1], %x
//!     %next = iadd %i, 1
//! }
//! ```
//!
//! The body is walked once for each trip. Other exits become breaks from a scope around them all.

use hashbrown::HashMap;
use nacre_ir::{
    AddressSpace, Build, Construct, ConstructKind, Deref, Hint, Operation, Source, Terminator, Value,
    ValueType,
};

use super::control::Became;
use super::values::{Cell, Mapped, lane_of};
use super::{Step, Walk};
use crate::features::Features;
use crate::memory::bounded_length;
use crate::trips::{self, Ending, Limit, Set};

/// A loop that is being unrolled.
#[derive(Debug)]
pub(super) struct Unrolling {
    construct: Construct,
    /// How many calls deep it is.
    depth: usize,
    /// With the repeats that are left.
    limit: Limit,
    /// The scope around all trips, and the one around this trip, where they are needed.
    pub(super) exits: Option<Construct>,
    pub(super) trip: Option<Construct>,
    /// The loop that does the trips that are left over, once it is open.
    pub(super) rest: Option<Construct>,
    /// The values that are used after the loop, where there are several ways out of it.
    escaping: Vec<(Value, Cell)>,
}

impl Walk<'_> {
    pub(super) fn start_unrolling(&mut self, construct: Construct) -> Option<Step> {
        if !self.out.features.contains(Features::UNROLL) {
            return None;
        }
        let (body, outline) = (self.frame.body, self.frame.outline);
        let (values, pool) = (&self.scratch.values[self.frame.values..], &self.scratch.lanes);
        let outside = |source: Source| match values[source.value.index()] {
            mapped @ (Mapped::Source(_) | Mapped::Lanes { .. }) => {
                let lane = lane_of(pool, mapped, source.swizzle.get(0));
                Set::of(self.out.body(), self.out.with_facts(lane))
            }
            _ if body.constant(source.value).is_some() => Set::of(body, source),
            _ => Set::any(body.ty(source.value).bits()),
        };
        let limit =
            trips::limit(body, outline, construct, &self.out.context.target, self.float_mode, &outside)?;
        let shape = outline.shape(construct);
        let size = shape.size.saturating_add(body.blocks_in(construct).len() as u64);
        let budget = self.unroll_budget.checked_sub(size.saturating_mul(limit.repeats.into()))?;

        // Whether the loop is left only at the end of the limiting arm, so that no jump is needed.
        let last = nacre_ir::Block::from_index(body.arm_end(limit.exit, limit.arm).index() - 1);
        let leaves = |block| match body.terminator(block) {
            Terminator::Break(target) => target <= construct,
            Terminator::Continue(target) => target < construct,
            _ => false,
        };
        let one_way_out = limit.ending == Ending::Exact
            && body.blocks_in(construct).all(|block| block == last || !leaves(block));
        let runs_out =
            one_way_out && !shape.repeated_early && body.parent(body.header(limit.exit)) == Some(construct);
        let escaping = if one_way_out { Vec::new() } else { self.escaping_values(construct)? };
        if !self.out.context.fire("unroll") {
            return None;
        }
        self.unroll_budget = budget;
        let escaping = escaping
            .into_iter()
            .map(|value| (value, self.add_cell(body.ty(value), body.flags(value))))
            .collect();
        let exits = self.open_scope(!runs_out);
        let trip = self.open_scope(shape.repeated_early);
        *self.became(construct) = Became::Unrolled(self.scratch.unrolling.len() as u32);
        self.scratch.unrolling.push(Unrolling {
            construct,
            depth: self.callers.len(),
            limit,
            exits,
            trip,
            rest: None,
            escaping,
        });
        Some(Step::Block(body.arms(construct)[0]))
    }

    /// The values of a loop that are used after it; none at all if one cannot go through a phi.
    fn escaping_values(&self, construct: Construct) -> Option<Vec<Value>> {
        let body = self.frame.body;
        let values = || body.blocks_in(construct).flat_map(|block| body.instructions(block));
        let mut uses = HashMap::<Value, u32>::new();
        let operands = values().flat_map(|value| body.operands(value)).map(|operand| operand.value);
        let exit_operands =
            body.blocks_in(construct).filter_map(|block| body.jump(block)).flat_map(|(target, edge)| {
                body.phis(target)
                    .filter(move |_| !body.contains(construct, target))
                    .map(move |phi| body.operand(phi, edge))
            });
        let block_operands = body.blocks_in(construct).filter_map(|block| body.block_operand(block));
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

    /// The arm that `construct` takes in this trip, if it is the exit that limits a loop.
    pub(super) fn decided_arm(&self, construct: Construct) -> Option<usize> {
        let unrolling = self.scratch.unrolling.last()?;
        let Limit { exit, arm, repeats, ending } = unrolling.limit;
        match ending {
            _ if exit != construct || unrolling.depth != self.callers.len() => None,
            Ending::Exact | Ending::AtLatest if repeats == 0 => Some(arm),
            Ending::Exact => Some(1 - arm),
            _ => None,
        }
    }

    /// Whether `pointer`, in the new body, is past the end of an array in the rest of a loop.
    #[inline]
    pub(super) fn is_overrun(&self, mut pointer: Value) -> bool {
        let Some(unrolling) = self.scratch.unrolling.last().filter(|last| last.rest.is_some()) else {
            return false;
        };
        let Ending::Overrun { counter, length } = unrolling.limit.ending else { return false };
        let (body, globals) = (self.out.body(), self.out.globals());
        let mapped = self.scratch.values[self.frame.values..].get(counter.index());
        let (Some(&Mapped::Source(counter)), true) = (mapped, unrolling.depth == self.callers.len()) else {
            return false;
        };
        while let Operation::Deref(step @ (Deref::Member(_) | Deref::Element)) = body.operation(pointer) {
            let array = body.operand(pointer, 0);
            if step == Deref::Element
                && body.operand(pointer, 1) == counter.value
                && bounded_length(globals, body, array).is_some_and(|actual| actual <= length)
            {
                return true;
            }
            pointer = array;
        }
        false
    }

    /// Saves the escaping values of the loops that a jump to `target` leaves.
    #[inline]
    pub(super) fn leave_unrolled(&mut self, target: Construct, leaves_target: bool) {
        for index in (0..self.scratch.unrolling.len()).rev() {
            let unrolling = &self.scratch.unrolling[index];
            let is_left = unrolling.construct > target || leaves_target && unrolling.construct == target;
            if unrolling.depth != self.callers.len() || !is_left {
                break;
            }
            for position in 0..unrolling.escaping.len() {
                let (value, cell) = self.scratch.unrolling[index].escaping[position];
                // What this trip has not defined is not used on this way out.
                let mapped = self.mapped(value);
                let lanes = self.frame.body.ty(value).lanes().max(1);
                if (0..lanes).all(|lane| self.out.is_available(self.lane_of(mapped, lane).value)) {
                    self.write_cell(cell, mapped);
                }
            }
        }
    }

    /// Goes on from the end of a trip.
    pub(super) fn next_trip(&mut self, construct: Construct) -> Step {
        let had_scope = self.scratch.unrolling.last_mut().and_then(|unrolling| unrolling.trip.take());
        if had_scope.is_some() {
            self.out.close();
        }
        if !self.out.is_reachable() {
            return self.finish_unrolling(construct);
        }
        let index = self.scratch.unrolling.len() - 1;
        let limit = &mut self.scratch.unrolling[index].limit;
        limit.repeats -= 1;
        if let (0, Ending::Overrun { .. }) = (limit.repeats, limit.ending) {
            self.scratch.unrolling[index].rest = Some(self.out.open(ConstructKind::Loop, None, Hint::Never));
            self.out.clobber(self.frame.outline.shape(construct).written, None);
        } else {
            self.scratch.unrolling[index].trip = self.open_scope(had_scope.is_some());
        }
        Step::Block(self.frame.body.arms(construct)[0])
    }

    pub(super) fn finish_unrolling(&mut self, construct: Construct) -> Step {
        let unrolling = self.scratch.unrolling.pop().expect("a loop that is being unrolled");
        unrolling.rest.into_iter().chain(unrolling.exits).for_each(|_| self.out.close());
        for (value, cell) in unrolling.escaping {
            self.scratch.values[self.frame.values + value.index()] = Mapped::Cell(cell);
        }
        Step::After(construct)
    }
}
