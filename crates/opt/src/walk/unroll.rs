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

use nacre_ir::{Block, Body, Build, Construct, ConstructKind, Deref, Hint, Operation, Value};

use super::control::Became;
use super::values::{Cell, ValueMap};
use super::{Step, Walk};
use crate::memory::bounded_length;
use crate::simplifier::Simplifier;
use crate::trips::{Ending, Limit, Unroll};

/// A loop that is being unrolled.
#[derive(Debug)]
struct Unrolling {
    construct: Construct,
    /// How many calls deep it is.
    depth: usize,
    /// With the repeats that are left.
    limit: Limit,
    /// The scope around all trips, and the one around this trip, where they are needed.
    exits: Option<Construct>,
    trip: Option<Construct>,
    /// The loop that does the trips that are left over, once it is open.
    rest: Option<Construct>,
    /// The values that are used after the loop, where there are several ways out of it.
    escaping: Vec<(Value, Cell)>,
}

/// The place of a loop among the [`Unrollings`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Level(u32);

/// The loops that are being unrolled, each inside the one before it.
///
/// Only the innermost starts a trip or ends. A jump to another leaves the innermost early, so the
/// survey has given that other the scope which the jump needs.
#[derive(Debug, Default)]
pub(super) struct Unrollings {
    stack: Vec<Unrolling>,
    /// For each of them whose rest is being built: its counter in the new body, and the length of
    /// the arrays that this is past the end of.
    overruns: Vec<(Value, u32)>,
    /// How many instructions unrolling may still add.
    budget: u64,
}

impl Unrollings {
    pub(super) fn reset(&mut self, budget: u64) {
        self.stack.clear();
        self.overruns.clear();
        self.budget = budget;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.stack.is_empty()
    }

    pub(super) fn budget(&self) -> u64 {
        self.budget
    }

    #[inline]
    fn innermost(&self, depth: usize) -> Option<&Unrolling> {
        self.stack.last().filter(|last| last.depth == depth)
    }

    /// The `if` whose exit limits the innermost loop.
    pub(super) fn limiting_exit(&self, depth: usize) -> Option<Construct> {
        Some(self.innermost(depth)?.limit.exit)
    }

    /// The arm that `construct` takes in this trip, if it is the exit that limits a loop.
    #[inline]
    pub(super) fn decided_arm(&self, depth: usize, construct: Construct) -> Option<usize> {
        let Limit { exit, arm, repeats, ending } = self.innermost(depth)?.limit;
        match ending {
            _ if exit != construct => None,
            Ending::Exact | Ending::AtLatest if repeats == 0 => Some(arm),
            Ending::Exact => Some(1 - arm),
            _ => None,
        }
    }

    /// Saves the escaping values of the loops from `outermost` inwards, which a jump is about to leave.
    #[inline]
    pub(super) fn save_escaping(
        &self,
        out: &mut Simplifier<'_>,
        values: &mut ValueMap,
        (body, depth): (&Body, usize),
        outermost: Construct,
    ) {
        let left = self.stack.iter().rev().take_while(|it| it.depth == depth && it.construct >= outermost);
        for &(value, cell) in left.flat_map(|unrolling| &unrolling.escaping) {
            // What this trip has not defined is not used on this way out.
            let Some(mapped) = values.get(out, value) else { continue };
            if (0..body.ty(value).lanes().max(1))
                .all(|lane| out.is_available(values.lane(mapped, lane).value))
            {
                values.write(out, cell, mapped);
            }
        }
    }
}

impl Walk<'_> {
    pub(super) fn start_unrolling(&mut self, construct: Construct, plan: Unroll) -> Step {
        let Unroll { limit, growth, runs_out, escaping } = plan;
        let body = self.body;
        let with_cell = |value| (value, Cell::new(&mut self.out, body.ty(value), body.flags(value)));
        let escaping = escaping.into_iter().map(with_cell).collect();
        let exits = self.out.open_scope_if(!runs_out);
        let trip = self.out.open_scope_if(self.outline.shape(construct).repeated_early);
        let (depth, unrollings) = (self.calls.depth(), &mut self.unrollings);
        self.became[construct] = Became::Unrolled(Level(unrollings.stack.len() as u32));
        unrollings.budget -= growth;
        unrollings.stack.push(Unrolling { construct, depth, limit, exits, trip, rest: None, escaping });
        Step::Block(body.arms(construct)[0])
    }

    /// Whether `pointer`, in the new body, is past the end of an array in the rest of a loop.
    #[inline(always)]
    pub(super) fn is_overrun(&self, pointer: Value) -> bool {
        !self.unrollings.overruns.is_empty() && self.has_index_past_end(pointer)
    }

    fn has_index_past_end(&self, mut pointer: Value) -> bool {
        let (body, globals) = (self.out.body(), self.out.globals());
        while let Operation::Deref(step @ (Deref::Member(_) | Deref::Element)) = body.operation(pointer) {
            let array = body.operand(pointer, 0);
            let is_past_end = |&(counter, length): &(Value, u32)| {
                body.operand(pointer, 1) == counter
                    && bounded_length(globals, body, array).is_some_and(|actual| actual <= length)
            };
            if step == Deref::Element && self.unrollings.overruns.iter().any(is_past_end) {
                return true;
            }
            pointer = array;
        }
        false
    }

    /// Carries over a `Break`, which ends `block`, from a loop that is being unrolled.
    pub(super) fn break_from_unrolled(&mut self, block: Block, level: Level) -> Step {
        let Unrolling { construct, rest, exits, .. } = self.unrollings.stack[level.0 as usize];
        let Some(new) = rest.or(exits) else { return self.finish_unrolling(construct) };
        self.out.plain().break_from(new);
        Step::EndOfList(block)
    }

    /// The same for a `Continue`.
    pub(super) fn continue_unrolled(&mut self, block: Block, level: Level) -> Step {
        match self.unrollings.stack[level.0 as usize] {
            Unrolling { trip: Some(new), .. } => self.out.plain().break_from(new),
            Unrolling { rest: Some(new), .. } => self.out.plain().continue_loop(new),
            Unrolling { construct, .. } => return self.next_trip(construct),
        }
        Step::EndOfList(block)
    }

    /// Goes on from the end of a trip.
    pub(super) fn next_trip(&mut self, construct: Construct) -> Step {
        let unrolling = self.unrollings.stack.last_mut().expect("a loop is being unrolled");
        debug_assert_eq!(unrolling.construct, construct, "only the innermost loop starts a trip");
        let had_scope = unrolling.trip.take().is_some();
        if had_scope {
            self.out.close();
        }
        if !self.out.is_reachable() {
            return self.finish_unrolling(construct);
        }
        unrolling.limit.repeats -= 1;
        let start = self.body.arms(construct)[0];
        let (0, Ending::Overrun { counter, length }) = (unrolling.limit.repeats, unrolling.limit.ending)
        else {
            unrolling.trip = self.out.open_scope_if(had_scope);
            return Step::Block(start);
        };
        unrolling.rest = Some(self.out.open(ConstructKind::Loop, None, Hint::Never));
        self.out.clobber(self.outline.shape(construct).written, None);
        let next = self.read_phis(start);
        let counter = self.source(counter).value;
        self.unrollings.overruns.push((counter, length));
        Step::Resume(start, next)
    }

    fn finish_unrolling(&mut self, construct: Construct) -> Step {
        let unrolling = self.unrollings.stack.pop().expect("a loop is being unrolled");
        debug_assert_eq!(unrolling.construct, construct, "only the innermost loop ends");
        if unrolling.rest.is_some() {
            self.unrollings.overruns.pop();
        }
        unrolling.rest.into_iter().chain(unrolling.exits).for_each(|_| self.out.close());
        unrolling.escaping.into_iter().for_each(|(value, cell)| self.values.set_to_cell(value, cell));
        Step::After(construct)
    }
}
