//! Builds one part of a split shader: all the code that can run from its start, or from after one call, up to
//! the next calls.
//!
//! A part that resumes inside a loop first runs the rest of that trip, and then the whole loop:
//!
//! ```text
//! loop { A; call; B }; C    =>    scope { scope { B }; loop { A; call; return } }; C
//! ```
//!
//! So an instruction may be copied more than once. Each value therefore lives in a slot of the builder, which
//! makes the phis that the new control flow needs.

use hashbrown::HashMap;
use nacre_ir::attribute::RESUME;
use nacre_ir::{
    Block, Body, Build, Builder, Construct, ConstructKind, Flags, Globals, Operation, PassError, Role,
    SideTable, Slot, Source, Terminator, Value, ValueType,
};

use super::frame::{restore, save};
use super::is_call;
use super::live::Plan;
use crate::common::{Budget, sweep};

/// The longest chain of pointers and handles that is derived anew.
const MOST_DERIVED: u64 = 512;

/// Builds the part that goes on after call `resumed`, or with none the first.
pub(super) fn build(
    globals: &mut Globals,
    old: &Body,
    plan: &Plan,
    resumed: Option<usize>,
    budget: &mut Budget,
) -> Result<Body, PassError> {
    let mut copier = Copier {
        builder: Builder::new(globals),
        old,
        plan,
        budget,
        slots: HashMap::new(),
        incoming: HashMap::new(),
        restored: HashMap::new(),
        exits: old.construct_table(None),
        repeats: old.construct_table(None),
    };
    match resumed {
        Some(call) => copier.resume(call)?,
        None => copier.copy_list(Block::ENTRY, None)?,
    }
    let mut body = copier.builder.finish();
    sweep(globals, &mut body);
    Ok(body)
}

struct Copier<'a> {
    builder: Builder<'a>,
    old: &'a Body,
    plan: &'a Plan,
    budget: &'a mut Budget,
    slots: HashMap<Value, Slot>,
    /// For each phi, the slot that the jumps to its block write.
    incoming: HashMap<Value, Slot>,
    /// What each value was read from the frame as, at the start of this part.
    restored: HashMap<Value, Value>,
    /// For each old construct, the new one that a `break` from it now leaves.
    exits: SideTable<Construct, Option<Construct>>,
    /// For each old loop, the new loop that a `continue` repeats, or the scope around the rest of a trip.
    repeats: SideTable<Construct, Option<Construct>>,
}

impl Copier<'_> {
    fn slot(&mut self, value: Value) -> Slot {
        *self.slots.entry(value).or_insert_with(|| self.builder.add_slot(self.old.ty(value)))
    }

    fn incoming(&mut self, phi: Value) -> Slot {
        *self.incoming.entry(phi).or_insert_with(|| self.builder.add_slot(self.old.ty(phi)))
    }

    fn define(&mut self, value: Value, source: Source) {
        if self.old.ty(value) != ValueType::Void {
            let slot = self.slot(value);
            self.builder.write_slot(slot, source);
        }
    }

    fn get(&mut self, source: impl Into<Source>, depth: u64) -> Result<Source, PassError> {
        let Source { value, swizzle } = source.into();
        let new = if self.old.operation(value).floats() {
            self.builder.body_mut().import_floating(self.old, value).into()
        } else if !self.plan.is_derived[value] {
            let slot = self.slot(value);
            self.builder.read_slot(slot)
        } else if depth < MOST_DERIVED {
            self.copy(value, depth + 1)?
        } else {
            return Err(PassError::Limit { what: "the length of a chain of pointers", limit: MOST_DERIVED });
        };
        Ok(new.swizzled(swizzle))
    }

    fn copy(&mut self, value: Value, depth: u64) -> Result<Source, PassError> {
        self.budget.spend()?;
        let instruction = self.old.instruction(value);
        let operands = instruction
            .operands
            .iter()
            .map(|&operand| self.get(operand, depth))
            .collect::<Result<Vec<_>, _>>()?;
        self.builder.set_location(self.old.location(value));
        Ok(self.builder.instruction(instruction.with_operands(&operands)))
    }

    fn resume(&mut self, call: usize) -> Result<(), PassError> {
        let (old, (call, resumption)) = (self.old, &self.plan.calls[call]);
        for &value in &resumption.saved {
            let offset = self.builder.integer(32, self.plan.offsets[&value].into());
            let restored = restore(&mut self.builder, offset.into(), old.ty(value))?;
            let restored = self.builder.value(restored);
            if old.flags(value).contains(Flags::NON_UNIFORM) {
                self.builder.body_mut().set_flags(restored, Flags::NON_UNIFORM);
            }
            self.restored.insert(value, restored);
            self.define(value, restored.into());
        }
        for &value in &resumption.repeated {
            let repeated = self.copy(value, 0)?;
            self.define(value, repeated);
        }
        let mut block = old.block(*call).expect("a call is in a block");
        let around: Vec<Construct> =
            std::iter::successors(old.parent(block), |&it| old.parent(old.header(it))).collect();
        for &construct in around.iter().rev() {
            self.budget.spend()?;
            self.exits[construct] = Some(self.builder.open_scope());
            if old.kind(construct) == ConstructKind::Loop {
                self.repeats[construct] = Some(self.builder.open_scope());
            }
        }
        self.copy_list(block, Some(*call))?;
        for construct in around {
            if old.kind(construct) == ConstructKind::Loop {
                self.builder.close();
                let repeat = self.builder.open_loop();
                self.repeats[construct] = Some(repeat);
                self.copy_list(old.arms(construct)[0], None)?;
                self.builder.close();
            }
            self.builder.close();
            block = old.merge(construct);
            self.copy_list(block, None)?;
        }
        Ok(())
    }

    /// Copies from `block`, or from `after` one of its instructions, to the end of its list. If that falls through
    /// to the next arm of a switch, it goes on there.
    fn copy_list(&mut self, mut block: Block, mut after: Option<Value>) -> Result<(), PassError> {
        let old = self.old;
        // The constructs that have been opened here, each with the position of the arm that is being copied.
        let mut open: Vec<(Construct, usize)> = Vec::new();
        loop {
            self.budget.spend()?;
            if self.builder.is_reachable() {
                self.copy_block(block, after.take())?;
            }
            if self.builder.is_reachable() {
                match old.terminator(block) {
                    Terminator::Enter(construct) => {
                        self.enter(construct)?;
                        open.push((construct, 0));
                        block = old.arms(construct)[0];
                        self.start_arm(block);
                        continue;
                    }
                    Terminator::Fallthrough if open.is_empty() => {
                        self.give_phis(block)?;
                        block = block.next();
                        continue;
                    }
                    _ => self.jump(block)?,
                }
            }
            // This list has ended.
            let Some((construct, arm)) = open.last_mut() else { return Ok(()) };
            *arm += 1;
            block = old.arms(*construct).get(*arm).copied().unwrap_or(old.merge(*construct));
            if block == old.merge(*construct) {
                self.builder.close();
                open.pop();
            } else {
                self.start_arm(block);
            }
        }
    }

    fn enter(&mut self, construct: Construct) -> Result<(), PassError> {
        let (old, header) = (self.old, self.old.header(construct));
        let operand = old.block_operand(header).map(|operand| self.get(operand, 0)).transpose()?;
        // The header is the first predecessor of each arm.
        for phi in old.arms(construct).iter().flat_map(|&arm| old.phis(arm)) {
            let (slot, source) = (self.incoming(phi), self.get(old.operand(phi, 0), 0)?);
            self.builder.write_slot(slot, source);
        }
        let copy = Some(self.builder.open(old.kind(construct), operand, old.hint(construct)));
        (self.exits[construct], self.repeats[construct]) = (copy, copy);
        Ok(())
    }

    fn start_arm(&mut self, block: Block) {
        match self.old.role(block) {
            Role::Arm(construct, arm) if self.old.kind(construct) == ConstructKind::Switch => {
                let case = &self.old.cases(construct)[arm as usize];
                self.builder.open_case(case.values(), case.is_default());
            }
            Role::Arm(_, 1) => self.builder.open_else(),
            _ => {}
        }
    }

    fn give_phis(&mut self, block: Block) -> Result<(), PassError> {
        let Some((target, edge)) = self.old.jump(block) else { return Ok(()) };
        for phi in self.old.phis(target) {
            let (slot, source) = (self.incoming(phi), self.get(self.old.operand(phi, edge), 0)?);
            self.builder.write_slot(slot, source);
        }
        Ok(())
    }

    fn jump(&mut self, block: Block) -> Result<(), PassError> {
        self.give_phis(block)?;
        match self.old.terminator(block) {
            Terminator::Break(construct) => {
                self.builder.break_from(self.exits[construct].expect("it is open"))
            }
            Terminator::Continue(construct) => match self.repeats[construct].expect("it is open") {
                repeat if self.builder.body().kind(repeat) == ConstructKind::Loop => {
                    self.builder.continue_loop(repeat)
                }
                trip => self.builder.break_from(trip),
            },
            Terminator::Fallthrough => self.builder.fall_through(),
            Terminator::Return => self.builder.return_void(),
            _ => self.builder.unreachable(),
        }
        Ok(())
    }

    fn copy_block(&mut self, block: Block, after: Option<Value>) -> Result<(), PassError> {
        let old = self.old;
        for value in
            std::iter::successors(after.map_or(old.first(block), |it| old.next(it)), |&it| old.next(it))
        {
            let new = match old.operation(value) {
                Operation::Phi => {
                    let slot = self.incoming(value);
                    let chosen = self.builder.read_slot(slot);
                    if old.flags(value).contains(Flags::NON_UNIFORM)
                        && self.builder.body().block(chosen.value).is_some()
                    {
                        let flags = self.builder.body().flags(chosen.value) | Flags::NON_UNIFORM;
                        self.builder.body_mut().set_flags(chosen.value, flags);
                    }
                    chosen
                }
                operation if is_call(operation) => return self.suspend(value),
                _ if self.plan.is_derived[value] => continue,
                _ => self.copy(value, 0)?,
            };
            self.define(value, new);
        }
        Ok(())
    }

    fn suspend(&mut self, call: Value) -> Result<(), PassError> {
        let resumption = &self.plan.calls[self.old.attribute(call, RESUME) as usize - 1].1;
        for &value in &resumption.saved {
            self.budget.spend()?;
            let present = self.get(value, 0)?;
            // What this part found in the frame is still there.
            if self.builder.body().whole(present).is_none_or(|it| self.restored.get(&value) != Some(&it)) {
                let offset = self.builder.integer(32, self.plan.offsets[&value].into());
                save(&mut self.builder, offset.into(), present)?;
            }
        }
        self.copy(call, 0)?;
        self.builder.return_void();
        Ok(())
    }
}
