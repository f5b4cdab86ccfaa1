//! Load forwarding and dead stores.
//!
//! ```text
//! store %p, %x
//! store %p, %y             store %p, %y
//! %a = load %p      =>     store %q, %y
//! store %q, %a
//! ```
//!
//! Each pointer remembers what was last seen through it, and when. That still holds if no write
//! that has been built since may alias it. A loop counts as writing, at its start, all that it may.

use nacre_ir::attribute::{ACCESS, ALIGNMENT, SOURCE_ACCESS};
use nacre_ir::{
    Access, AddressSpace, Block, Build, Deref, Effects, Flags, Instruction, Intrinsic, Motion, Operation,
    SideTable, Source, TypeKind, Value, ValueType,
};

use super::Simplifier;
use super::alu::Sources;
use super::numbering::Key;
use crate::constants::initial_part;
use crate::features::Features;
use crate::memory::{Regions, chain_root, chain_variable, may_alias};
use crate::survey::Fate;

/// How many writes a load looks back over, and how many stores wait to be overwritten.
const WRITE_REACH: usize = 48;
const WAITING_STORES: usize = 16;
/// Registers stand in for memory like a cache of so many times the target's budget.
const REMEMBERED_BUDGETS: u64 = 4;

/// What memory is known to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Known {
    Whole(Source),
    /// A vector whose lanes were stored apart: their start in the pool, and their number. It is
    /// built only if it is loaded.
    Lanes(u32, u8),
}

#[derive(Clone, Copy, Debug)]
struct Contents {
    known: Known,
    block: Block,
    /// How many writes had been built.
    time: u32,
    /// How many lanes had been remembered.
    lanes_before: u64,
}

#[derive(Debug, Default)]
pub(super) struct Memory {
    /// By pointer.
    contents: SideTable<Value, Option<Contents>>,
    lanes: Vec<Source>,
    /// How many lanes of memory that is not private have been remembered.
    remembered: u64,
    /// Every write so far, with its pointer if it has just one.
    writes: Vec<(Regions, Option<Value>)>,
    /// For each region, how many writes had been built after its last.
    written_at: [u32; 8],
    /// The stores of the current block that nothing may have read.
    unread: Vec<Value>,
    /// For a value that depends on more than its operands, how many writes had been built before it.
    made_at: SideTable<Value, u32>,
    /// How many had been built after the last that may change shared state.
    shared_at: u32,
    /// The same for the last after which other invocations may be active.
    diverged_at: u32,
    /// The same for the last after which the invocation may be at another place in the subgroup.
    regrouped_at: u32,
}

impl Memory {
    pub(super) fn reset(&mut self) {
        self.contents.clear();
        self.lanes.clear();
        self.writes.clear();
        self.unread.clear();
        (self.written_at, self.remembered) = ([0; 8], 0);
        self.made_at.clear();
        (self.shared_at, self.diverged_at, self.regrouped_at) = (0, 0, 0);
    }

    fn lane(&self, known: Known, lane: u8) -> Source {
        match known {
            Known::Whole(source) => source.lane(lane),
            Known::Lanes(start, _) => self.lanes[start as usize + usize::from(lane)],
        }
    }

    /// The effects of what may have run between `value` and what is being built.
    fn effects_since(&self, value: Value) -> Effects {
        let marks = [
            (self.shared_at, Effects::WRITES),
            (self.diverged_at, Effects::BARRIER),
            (self.regrouped_at, Effects::REGROUPS),
        ];
        let made_at = self.made_at.get(value).copied().unwrap_or(0);
        let passed = marks.into_iter().filter(|&(time, _)| made_at < time);
        passed.fold(Effects::NONE, |all, (_, effect)| all | effect)
    }

    pub(super) fn leave_block(&mut self) {
        self.unread.clear();
    }
}

/// The attributes of a load or a store, in a shape that lets the compiler unroll what copies them.
#[inline(always)]
fn three(attributes: &[u32]) -> [u32; 3] {
    attributes.try_into().expect("a load and a store have three attributes")
}

impl Simplifier<'_> {
    /// Notes a write, anywhere in `regions` unless it has a `pointer`.
    pub(crate) fn clobber(&mut self, regions: Regions, pointer: Option<Value>) {
        let memory = &mut self.state.memory;
        memory.writes.push((regions, pointer));
        for (bit, time) in memory.written_at.iter_mut().enumerate() {
            if regions.bits() >> bit & 1 != 0 {
                *time = memory.writes.len() as u32;
            }
        }
        if regions.intersects(Regions::SHARED) {
            memory.shared_at = memory.writes.len() as u32;
        }
        if regions.contains(Regions::PLACE) {
            memory.regrouped_at = memory.writes.len() as u32;
        }
    }

    /// Whether `twin`, which dominates what is being built, can stand for an instruction with this motion.
    fn may_stand_for(&self, twin: Value, motion: Motion) -> bool {
        motion.may_pass(self.state.memory.effects_since(twin))
            && (motion.may_change_block() || self.body().block(twin) == self.builder.current_block())
    }

    /// Notes that `value`, which has this motion, is what it would be if it were computed here.
    #[inline]
    fn note_fresh(&mut self, value: Value, motion: Motion) -> Value {
        let memory = &mut self.state.memory;
        if !motion.is_pure() && !memory.writes.is_empty() {
            *memory.made_at.entry(value) = memory.writes.len() as u32;
        }
        value
    }

    /// What `pointer` is known to point to.
    fn contents(&self, pointer: Value) -> Option<Known> {
        let memory = &self.state.memory;
        let seen = memory.contents.get(pointer).copied().flatten()?;
        if !self.state.dominators.covers(Some(seen.block)) {
            return None;
        }
        let regions = Regions::of(self.body().ty(pointer));
        // To keep all that was ever loaded would take more registers than there are.
        let is_free =
            matches!(seen.known, Known::Whole(source) if self.body().operation(source.value).floats());
        let room = REMEMBERED_BUDGETS * u64::from(self.context.target.register_budget);
        if regions != Regions::PRIVATE && !is_free && memory.remembered - seen.lanes_before > room {
            return None;
        }
        let times = memory.written_at.iter().enumerate().filter(|(bit, _)| regions.bits() >> bit & 1 != 0);
        let last = times.map(|(_, &time)| time).max()?;
        let since = memory.writes.get(seen.time as usize..last as usize).unwrap_or(&[]);
        let spares = |&(written, other): &(Regions, Option<Value>)| {
            !written.intersects(regions) || other.is_some_and(|other| !self.may_alias(pointer, other))
        };
        (since.len() <= WRITE_REACH && since.iter().all(spares)).then_some(seen.known)
    }

    fn set_contents(&mut self, pointer: Value, known: Known) {
        let Some(block) = self.builder.current_block() else { return };
        let is_shared = Regions::of(self.body().ty(pointer)) != Regions::PRIVATE;
        let lanes = match known {
            Known::Whole(source) if is_shared => self.ty(source).lanes(),
            _ => 0,
        };
        let memory = &mut self.state.memory;
        let (time, lanes_before) = (memory.writes.len() as u32, memory.remembered);
        *memory.contents.entry(pointer) = Some(Contents { known, block, time, lanes_before });
        memory.remembered += u64::from(lanes);
    }

    fn build_known(&mut self, known: Known) -> Source {
        match known {
            Known::Whole(source) => source,
            Known::Lanes(_, count) => {
                let lanes: Sources = (0..count).map(|lane| self.state.memory.lane(known, lane)).collect();
                self.set_flags(Flags::NONE);
                self.vector(&lanes)
            }
        }
    }

    /// Whether an access through `pointer` may miss its buffer, and then read zero or write nothing.
    fn is_checked(&self, pointer: Value) -> bool {
        self.body().ty(pointer).pointer().is_some_and(|(space, _)| self.context.target.checks_bounds(space))
    }

    /// In a robust buffer, an index may run on into another member.
    fn may_alias(&self, first: Value, second: Value) -> bool {
        let may_stray = |pointer| self.is_checked(pointer) && !chain_root(self.body(), pointer).1;
        may_alias(self.globals(), self.body(), first, second)
            || (may_stray(first) || may_stray(second))
                && chain_root(self.body(), first).0 == chain_root(self.body(), second).0
    }

    /// The vector and the lane, if `pointer` points to a known lane of one, and shares its fate: a
    /// lane may be inside a robust buffer when the whole is not.
    fn lane_pointer(&self, pointer: Value) -> Option<(Value, u8)> {
        let body = self.body();
        if body.operation(pointer) != Operation::Deref(Deref::Element) || self.is_checked(pointer) {
            return None;
        }
        let vector = body.operand(pointer, 0);
        let TypeKind::Vector { lanes, stride: 0, .. } = self.globals().types()[body.ty(vector).pointer()?.1]
        else {
            return None;
        };
        let lane = body.constant_splat(body.operand(pointer, 1)).filter(|&lane| lane < lanes.into())?;
        Some((vector, lane as u8))
    }

    /// A load, whose result may be lanes of an older value.
    pub(crate) fn emit_load(&mut self, instruction: Instruction<'_>, renewed: Option<Value>) -> Source {
        let pointer = instruction.operand(0);
        let Some((space, _)) = self.body().ty(pointer).pointer() else {
            return self.builder.emit(instruction);
        };
        let motion = self.globals().motion(self.body(), &instruction);
        if !motion.may_remove() {
            return self.emit_with_effects(instruction, motion, renewed).into();
        }
        let is_table = space == AddressSpace::Constant
            || space == AddressSpace::Private
                && chain_variable(self.body(), pointer)
                    .is_some_and(|variable| self.survey.fate(variable) == Fate::Constant);
        if is_table
            && self.features.contains(Features::FOLD)
            && let Some(number) = initial_part(self.globals(), self.body(), pointer)
                .and_then(|part| part.number(self.globals()))
            && self.context.fire("fold-load")
        {
            return number.add_to(self.body_mut()).into();
        }
        let (operands, attributes) = ([pointer.into()], three(instruction.attributes));
        let load = Instruction::new(Operation::Intrinsic(Intrinsic::LOAD), instruction.ty, &operands);
        let load = load.with_flags(instruction.flags).with_attributes(&attributes);
        let forwards = self.features.contains(Features::FORWARD);
        let lane = if forwards && instruction.ty.lanes() == 1 { self.lane_pointer(pointer) } else { None };
        if is_table || motion.may_pass(Effects::WRITES) {
            let is_usable = |this: &Self, twin| is_table || this.may_stand_for(twin, motion);
            if let Some((vector, lane)) = lane
                && matches!(space, AddressSpace::Input | AddressSpace::Uniform | AddressSpace::PushConstant)
                && instruction.ty.bits() >= 32
                && instruction.attribute(ALIGNMENT) == 0
                && let Some(ty) =
                    self.body().ty(vector).pointer().and_then(|(_, ty)| self.globals().types().value_type(ty))
            {
                let operands = [vector.into()];
                let mut whole = instruction.with_operands(&operands);
                whole.ty = ty;
                // One load of a whole input serves all its lanes. But a buffer may end after any lane,
                // so there it must be a load that the source makes.
                let is_made =
                    || self.twin(Key::of(&whole), whole).is_some_and(|twin| self.is_available(twin));
                if (space != AddressSpace::Uniform || is_made()) && self.context.fire("widen-load") {
                    let whole = self.number(whole, is_usable);
                    return self.note_fresh(whole, motion).lane(lane);
                }
            }
            let loaded = self.number_inline(load, renewed, is_usable);
            return self.note_fresh(loaded, motion).into();
        }
        if forwards
            && let Some(known) = self.contents(pointer).or_else(|| {
                lane.and_then(|(vector, lane)| {
                    Some(Known::Whole(self.state.memory.lane(self.contents(vector)?, lane)))
                })
            })
            && self.context.fire("forward-load")
        {
            return self.build_known(known);
        }
        let mut unread = std::mem::take(&mut self.state.memory.unread);
        unread.retain(|&store| !self.may_alias(self.body().operand(store, 0), pointer));
        self.state.memory.unread = unread;
        let loaded = self.build(load, renewed).into();
        self.set_contents(pointer, Known::Whole(loaded));
        loaded
    }

    pub(crate) fn emit_store(&mut self, instruction: Instruction<'_>, renewed: Option<Value>) -> Value {
        let (pointer, stored) = (instruction.operand(0), instruction.operands[1]);
        if instruction.attribute(ACCESS).intersects(Access::ORDERED) {
            return self.emit_observable(instruction, Effects::WRITES | Effects::BARRIER, renewed);
        }
        let regions = Regions::of(self.body().ty(pointer));
        if self.features.contains(Features::DEAD_STORES) {
            let is_undef = self.body().operation(stored.value) == Operation::Undef;
            let is_held = regions == Regions::PRIVATE && self.contents(pointer) == Some(Known::Whole(stored));
            if (is_undef || is_held) && self.context.fire("needless-store") {
                return stored.value;
            }
            let same_place = |&store: &Value| {
                self.body().operand(store, 0) == pointer
                    && self.body().attributes(store) == instruction.attributes
            };
            if let Some(position) = self.state.memory.unread.iter().position(same_place)
                && self.context.fire("overwritten-store")
            {
                let overwritten = self.state.memory.unread.remove(position);
                self.body_mut().remove(overwritten);
            }
        }
        let lane = self.lane_pointer(pointer).filter(|_| self.features.contains(Features::FORWARD));
        let vector = lane.and_then(|(vector, lane)| {
            let before = self.contents(vector)?;
            let count = match before {
                Known::Whole(source) => self.ty(source).lanes(),
                Known::Lanes(_, count) => count,
            };
            let memory = &mut self.state.memory;
            let after = Known::Lanes(memory.lanes.len() as u32, count);
            for at in 0..count {
                memory.lanes.push(if at == lane { stored.lane(0) } else { memory.lane(before, at) });
            }
            Some((vector, after))
        });
        // A store of the whole vector that nothing has read yet can take this lane in.
        if let Some((vector, after)) = vector
            && self.features.contains(Features::DEAD_STORES)
            && self.ty(stored).bits() >= 32
            && self.state.memory.unread.iter().any(|&store| {
                self.body().operand(store, 0) == vector
                    && self.body().attributes(store) == instruction.attributes
            })
            && self.context.fire("merge-lane-store")
        {
            let after = self.build_known(after);
            let operands = [vector.into(), self.value(after).into()];
            return self.emit_store(instruction.with_operands(&operands), None);
        }
        let (operands, attributes) = ([pointer.into(), stored], three(instruction.attributes));
        let store = Instruction::new(Operation::Intrinsic(Intrinsic::STORE), ValueType::Void, &operands);
        let store = self.build(store.with_flags(instruction.flags).with_attributes(&attributes), renewed);
        self.clobber(regions, Some(pointer));
        if !self.is_checked(pointer) {
            self.set_contents(pointer, Known::Whole(stored));
        }
        if let Some((vector, after)) = vector {
            self.set_contents(vector, after);
        }
        let unread = &mut self.state.memory.unread;
        if unread.len() == WAITING_STORES {
            unread.remove(0);
        }
        unread.push(store);
        store
    }

    /// Builds, or [renews](Self::build), anything that is not a plain load or store.
    pub(super) fn emit_with_effects(
        &mut self,
        instruction: Instruction<'_>,
        motion: Motion,
        renewed: Option<Value>,
    ) -> Value {
        if !motion.may_remove() {
            return self.emit_observable(instruction, motion.effects(), renewed);
        }
        let reads = !motion.may_pass(Effects::WRITES);
        if reads {
            self.state.memory.unread.clear();
        }
        // Writes to private memory leave no mark, so a read through a pointer is never taken to be fresh.
        let reads_pointee = reads
            && instruction.operands.iter().any(|operand| self.body().ty(operand.value).pointer().is_some());
        let value = self.number_inline(instruction, renewed, |this, twin| {
            !reads_pointee && this.may_stand_for(twin, motion)
        });
        self.note_fresh(value, motion)
    }

    fn emit_observable(
        &mut self,
        instruction: Instruction<'_>,
        effects: Effects,
        renewed: Option<Value>,
    ) -> Value {
        self.state.memory.unread.clear();
        let value = self.build(instruction, renewed);
        let mut written = Regions::written(self.body(), &instruction, effects);
        let mut pointer = None;
        match instruction.operation {
            Operation::Intrinsic(Intrinsic::COPY)
                if !(instruction.attribute(ACCESS) | instruction.attribute(SOURCE_ACCESS))
                    .intersects(Access::ORDERED) =>
            {
                pointer = Some(instruction.operand(0));
            }
            // What this access makes visible, later plain loads must see.
            _ if effects.intersects(Effects::READS | Effects::BARRIER) => written |= Regions::SHARED,
            _ => {}
        }
        self.clobber(written, pointer);
        if effects.intersects(Effects::TERMINATES | Effects::BARRIER) {
            self.state.memory.diverged_at = self.state.memory.writes.len() as u32;
        }
        value
    }
}
