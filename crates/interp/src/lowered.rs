//! The intrinsics that lowering leaves in place of derefs.

use nacre_ir::attribute::{ALIGNMENT, OPERATION};
use nacre_ir::{AddressSpace, Instruction, Intrinsic};

use crate::access::Update;
use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;
use crate::memory::{Origin, Pointer};

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Load,
    Store,
    Atomic,
    CompareExchange,
}

impl Machine<'_> {
    /// The result of `intrinsic`, if it is one of these.
    pub(crate) fn lowered(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Option<Datum>> {
        let &Step { who, operands, .. } = step;
        let from_operands = |result: Datum| result.tainted(step.has_undefined_operand());
        Ok(Some(match intrinsic {
            Intrinsic::LOAD_OFFSET | Intrinsic::LOAD_BUFFER | Intrinsic::LOAD_GLOBAL => {
                self.access(step, Action::Load)?
            }
            Intrinsic::STORE_OFFSET | Intrinsic::STORE_BUFFER | Intrinsic::STORE_GLOBAL => {
                self.access(step, Action::Store)?
            }
            Intrinsic::ATOMIC_OFFSET | Intrinsic::ATOMIC_BUFFER | Intrinsic::ATOMIC_GLOBAL => {
                self.access(step, Action::Atomic)?
            }
            Intrinsic::COMPARE_EXCHANGE_OFFSET
            | Intrinsic::COMPARE_EXCHANGE_BUFFER
            | Intrinsic::COMPARE_EXCHANGE_GLOBAL => self.access(step, Action::CompareExchange)?,
            // A descriptor is its region's number, from 1.
            Intrinsic::BUFFER_DESCRIPTOR => {
                let found = self.memory.find(Pointer::from(&operands[0]));
                from_operands(Datum::scalar(found.map_or(0, |(region, _)| region as u64 + 1)))
            }
            Intrinsic::BUFFER_START => from_operands(self.described(&operands[0]).into()),
            Intrinsic::BUFFER_SIZE | Intrinsic::BUFFER_ADDRESS => {
                let start = self.described(&operands[0]);
                self.memory.bytes(who, start, 0)?;
                let region = &self.memory.regions[self.memory.find(start)?.0];
                from_operands(Datum::scalar(if intrinsic == Intrinsic::BUFFER_SIZE {
                    region.size
                } else {
                    region.base
                }))
            }
            _ => return Ok(None),
        }))
    }

    fn described(&self, descriptor: &Datum) -> Pointer {
        match (descriptor.first() as usize).checked_sub(1) {
            Some(region) if region < self.memory.regions.len() => self.memory.start(region),
            _ => Pointer { address: 0, origin: Origin::BadIndex },
        }
    }

    /// An offset from a kernel's shared memory also reaches its arguments that point to local memory.
    fn offset_from(&self, base: &Datum, offset: u64) -> Pointer {
        let within = Pointer::from(base).plus(offset);
        let anywhere = Pointer::at(within.address);
        let is_shared = |pointer| {
            let found = self.memory.find(pointer);
            found.is_ok_and(|(region, _)| self.memory.regions[region].space == AddressSpace::Workgroup)
        };
        if self.types.is_physical() && is_shared(within) && is_shared(anywhere) { anywhere } else { within }
    }

    fn access(&mut self, step: &Step<'_>, action: Action) -> Result<Datum> {
        let &Step { who, operands, types, instruction: instruction @ Instruction { ty, .. }, .. } = step;
        let value_count = match action {
            Action::Load => 0,
            Action::Store | Action::Atomic => 1,
            Action::CompareExchange => 2,
        };
        let (place, values) = operands.split_at(operands.len() - value_count);
        self.outcome.acted_on_undefined |= place.iter().any(Datum::is_undefined);
        let position = place[place.len() - 1].first();
        let pointer = match place {
            [base, _] if types[0].pointer().is_some() => self.offset_from(base, position),
            [descriptor, _] => self.described(descriptor).plus(position),
            _ => Pointer::at(position),
        };
        if let Some(alignment) = instruction.find_attribute(ALIGNMENT)
            && position % u64::from(alignment.max(1)) != 0
        {
            fail!(Undefined, "{position:#x} does not have the stated alignment of {alignment}");
        }
        let update = match values {
            [value] if action == Action::Store => {
                self.store_lanes(who, pointer, value, (types[place.len()].bits() / 8).into(), None)?;
                return Ok(Datum::VOID);
            }
            [value] => Update::Combine(instruction.attribute(OPERATION), value),
            [value, expected] => Update::CompareExchange { value, expected },
            _ => Update::Keep,
        };
        let size = u64::from(ty.bits() / 8);
        let old = self.load_lanes(who, pointer, ty, size, None)?;
        if let Some(new) = update.apply(&old, ty.bits(), step.code.mode) {
            self.store_lanes(who, pointer, &new, size, None)?;
        }
        Ok(if action == Action::Load { old } else { self.atomic_result(who, old) })
    }
}
