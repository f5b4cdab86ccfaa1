//! Finds the values that are needed after each call, and decides which are saved and which computed again.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use nacre_ir::{AddressSpace, AluOp, Body, Globals, Operation, PassError, SideTable, Value, ValueType};

use super::frame::{Frame, size_of};
use super::{calls, inputs, is_call};
use crate::common::{Budget, unsupported};

/// The most instructions that are repeated for one value. To save it takes a store, a load and room.
const MOST_REPEATED: u32 = 3;

/// What a part has to do before it can go on after a call.
#[derive(Default)]
pub(super) struct Resumption {
    /// The values that it reads from the frame.
    pub(super) saved: Vec<Value>,
    /// Those that it computes again, each after its operands.
    pub(super) repeated: Vec<Value>,
}

pub(super) struct Plan {
    /// Each call, in program order.
    pub(super) calls: Vec<(Value, Resumption)>,
    /// Where each value that is ever saved is in the frame. Two share a place only if no call needs both.
    pub(super) offsets: HashMap<Value, u32>,
    /// Whether each value is a logical pointer or a handle that is computed anew wherever it is used, since no
    /// phi may hold it.
    pub(super) is_derived: SideTable<Value, bool>,
}

impl Plan {
    pub(super) fn new(
        globals: &Globals,
        body: &Body,
        frame: &mut Frame,
        budget: &mut Budget,
    ) -> Result<Self, PassError> {
        let mut chooser =
            Chooser { globals, body, positions: body.value_table(0), is_derived: body.value_table(false) };
        for (value, position) in body.blocks().flat_map(|block| body.instructions(block)).zip(1..) {
            chooser.positions[value] = position;
            let is_physical = matches!(body.ty(value).pointer(), Some((AddressSpace::Physical, _)));
            chooser.is_derived[value] = !matches!(body.ty(value), ValueType::Number { .. } | ValueType::Void)
                && !is_physical
                && chooser.is_repeatable(value);
        }
        let mut resumptions = HashMap::new();
        for block in
            body.blocks().filter(|&block| body.instructions(block).any(|it| is_call(body.operation(it))))
        {
            let mut live: BTreeSet<Value> =
                body.liveness().live_out(block).iter().copied().chain(body.block_operand(block)).collect();
            for value in std::iter::successors(body.last(block), |&value| body.previous(value)) {
                live.remove(&value);
                if is_call(body.operation(value)) {
                    resumptions.insert(value, chooser.resumption(&live, budget)?);
                }
                live.extend(body.operands(value).iter().map(|operand| operand.value));
            }
        }
        let calls: Vec<_> =
            calls(body).into_iter().filter_map(|call| resumptions.remove_entry(&call)).collect();
        let offsets = place(globals, body, &calls, frame)?;
        Ok(Self { calls, offsets, is_derived: chooser.is_derived })
    }
}

struct Chooser<'a> {
    globals: &'a Globals,
    body: &'a Body,
    /// The place of each instruction in program order, from 1.
    positions: SideTable<Value, u32>,
    is_derived: SideTable<Value, bool>,
}

impl Chooser<'_> {
    fn is_repeatable(&self, value: Value) -> bool {
        let instruction = self.body.instruction(value);
        // Two freezes of an undefined value may differ.
        !matches!(instruction.operation, Operation::Phi | Operation::Intrinsic(nacre_ir::Intrinsic::FREEZE))
            && self.globals.motion(self.body, &instruction).is_pure()
            && !inputs::is_fleeting(self.globals, self.body, value)
    }

    fn resumption(&self, live: &BTreeSet<Value>, budget: &mut Budget) -> Result<Resumption, PassError> {
        // A derived value stands for the numbers that it is derived from.
        let (mut needed, mut pending) = (BTreeMap::new(), live.iter().copied().collect::<Vec<_>>());
        while let Some(value) = pending.pop() {
            budget.spend()?;
            if self.positions[value] > 0
                && needed.insert(self.positions[value], value).is_none()
                && self.is_derived[value]
            {
                pending.extend(self.body.operands(value).iter().map(|operand| operand.value));
            }
        }
        let (mut resumption, mut at_hand) = (Resumption::default(), BTreeSet::new());
        for value in needed.into_values().filter(|&value| !self.is_derived[value]) {
            let (mut steps, mut left) = (Vec::new(), MOST_REPEATED);
            if self.repeat(value, &at_hand, &mut steps, &mut left, 0).is_some() {
                at_hand.extend(&steps);
                resumption.repeated.extend(steps.into_iter().filter(|&step| !self.is_derived[step]));
            } else if size_of(self.globals.types(), self.body.ty(value)).is_some() {
                at_hand.insert(value);
                resumption.saved.push(value);
            } else {
                return unsupported(
                    "a handle or a logical pointer that is chosen before a shader call, and used after it",
                );
            }
        }
        Ok(resumption)
    }

    /// Adds the steps that compute `value` from what is at hand, if there are no more than are `left`.
    fn repeat(
        &self,
        value: Value,
        at_hand: &BTreeSet<Value>,
        steps: &mut Vec<Value>,
        left: &mut u32,
        depth: u32,
    ) -> Option<()> {
        /// Moves and derefs are free, so this is what bounds the search.
        const MOST_STEPS: usize = 16;
        if self.positions[value] == 0 || at_hand.contains(&value) || steps.contains(&value) {
            return Some(());
        }
        let cost = match self.body.operation(value) {
            _ if !self.is_repeatable(value) || steps.len() + depth as usize >= MOST_STEPS => return None,
            Operation::Texture(_) => return None,
            Operation::Deref(_) | Operation::Alu(AluOp::Imov) => 0,
            Operation::Alu(op) if op.is_vec() => 0,
            Operation::Alu(op) if op.info().has_undefined_corner() || op.info().is_library() => MOST_REPEATED,
            _ => 1,
        };
        *left = left.checked_sub(cost)?;
        for operand in self.body.operands(value) {
            self.repeat(operand.value, at_hand, steps, left, depth + 1)?;
        }
        steps.push(value);
        Some(())
    }
}

/// Gives each saved value one place, from the first call that saves it to the last.
fn place(
    globals: &Globals,
    body: &Body,
    calls: &[(Value, Resumption)],
    frame: &mut Frame,
) -> Result<HashMap<Value, u32>, PassError> {
    let lists = || calls.iter().map(|call| &call.1.saved).enumerate();
    let last: HashMap<Value, usize> =
        lists().flat_map(|(index, saved)| saved.iter().map(move |&value| (value, index))).collect();
    let size = |value| size_of(globals.types(), body.ty(value)).unwrap_or(0).next_multiple_of(4);
    let (mut offsets, mut free) = (HashMap::new(), HashMap::<u64, Vec<u32>>::new());
    for (index, saved) in lists() {
        for &value in saved {
            if !offsets.contains_key(&value) {
                let reused = free.get_mut(&size(value)).and_then(Vec::pop);
                offsets.insert(value, reused.map_or_else(|| frame.add(size(value), 4), Ok)?);
            }
        }
        for &value in saved.iter().filter(|value| last[*value] == index) {
            free.entry(size(value)).or_default().push(offsets[&value]);
        }
    }
    Ok(offsets)
}
