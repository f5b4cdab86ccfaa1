//! The intrinsics that lowering leaves in place of derefs.

use nacre_ir::attribute::{ALIGNMENT, DISPLACEMENT, OPERATION, SPACE};
use nacre_ir::{AddressSpace, Instruction, Intrinsic};

use crate::access::Update;
use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;
use crate::memory::Pointer;

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Load,
    Store,
    Atomic,
    CompareExchange,
}

/// How an access says where it goes.
#[derive(Clone, Copy)]
enum Way {
    Offset,
    Buffer,
    Global,
    Based,
    Bounded,
}

fn access_of(intrinsic: Intrinsic) -> Option<(Way, Action)> {
    use Intrinsic as I;
    const ACTIONS: [Action; 4] = [Action::Load, Action::Store, Action::Atomic, Action::CompareExchange];
    const WAYS: [(Way, [Intrinsic; 4]); 5] = [
        (Way::Offset, [I::LOAD_OFFSET, I::STORE_OFFSET, I::ATOMIC_OFFSET, I::COMPARE_EXCHANGE_OFFSET]),
        (Way::Buffer, [I::LOAD_BUFFER, I::STORE_BUFFER, I::ATOMIC_BUFFER, I::COMPARE_EXCHANGE_BUFFER]),
        (Way::Global, [I::LOAD_GLOBAL, I::STORE_GLOBAL, I::ATOMIC_GLOBAL, I::COMPARE_EXCHANGE_GLOBAL]),
        (Way::Based, [I::LOAD_BASED, I::STORE_BASED, I::ATOMIC_BASED, I::COMPARE_EXCHANGE_BASED]),
        (Way::Bounded, [I::LOAD_BOUNDED, I::STORE_BOUNDED, I::ATOMIC_BOUNDED, I::COMPARE_EXCHANGE_BOUNDED]),
    ];
    WAYS.iter().find_map(|(way, row)| Some((*way, ACTIONS[row.iter().position(|&it| it == intrinsic)?])))
}

/// Whether `intrinsic` is a lowered store or atomic.
pub(crate) fn is_lowered_write(intrinsic: Intrinsic) -> bool {
    access_of(intrinsic).is_some_and(|(_, action)| action != Action::Load)
}

impl Machine<'_> {
    /// The result of `intrinsic`, if it is one of these.
    pub(crate) fn lowered(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Option<Datum>> {
        if let Some((way, action)) = access_of(intrinsic) {
            return self.access(step, way, action).map(Some);
        }
        let result = match intrinsic {
            // A descriptor is its region's number, from 1.
            Intrinsic::BUFFER_DESCRIPTOR => {
                let found = self.memory.find(Pointer::from(&step.operands[0]));
                Datum::scalar(found.map_or(0, |(region, _)| region as u64 + 1))
            }
            Intrinsic::BUFFER_START => self.described(step).into(),
            Intrinsic::BUFFER_SIZE | Intrinsic::BUFFER_ADDRESS => {
                let start = self.described(step);
                self.require(step.who, start)?;
                let (region, offset) = self.memory.find(start)?;
                let size = self.memory.regions[region].size.saturating_sub(offset);
                Datum::scalar(if intrinsic == Intrinsic::BUFFER_SIZE {
                    stated_size(step).unwrap_or(size)
                } else {
                    start.address
                })
            }
            _ => return Ok(None),
        };
        Ok(Some(result.tainted(step.has_undefined_operand())))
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

    fn access(&mut self, step: &Step<'_>, way: Way, action: Action) -> Result<Datum> {
        let &Step { who, operands, types, instruction: instruction @ Instruction { ty, .. }, .. } = step;
        let value_count = match action {
            Action::Load => 0,
            Action::Store | Action::Atomic => 1,
            Action::CompareExchange => 2,
        };
        let (place, values) = operands.split_at(operands.len() - value_count);
        self.outcome.acted_on_undefined |= place.iter().any(Datum::is_undefined);
        let position =
            place[place.len() - 1].first().wrapping_add(instruction.attribute(DISPLACEMENT).into());
        let (first, space) =
            (place[0].first(), instruction.find_attribute(SPACE).unwrap_or(AddressSpace::Storage));
        let pointer = match way {
            Way::Offset => self.offset_from(&place[0], position),
            Way::Buffer => {
                let start = self.described(step);
                match stated_size(step).filter(|_| self.settings.target.checks_bounds(space)) {
                    Some(size) => self.bounded(space, start, start.address, size),
                    None => self.checked(space, start),
                }
                .plus(position)
            }
            Way::Global => Pointer::at(position),
            Way::Based => Pointer::at(first).plus(position),
            Way::Bounded => self.bounded(space, Pointer::at(first).plus(position), first, place[1].first()),
        };
        let position = if matches!(way, Way::Based | Way::Bounded) { pointer.address } else { position };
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
        Ok(if action == Action::Load {
            old
        } else {
            self.atomic_result(who, old).tainted(pointer.is_outside(size))
        })
    }
}

/// The size that a descriptor of three words or more holds.
fn stated_size(step: &Step<'_>) -> Option<u64> {
    step.operands[0].lanes().get(2).copied().filter(|_| step.types[0].bits() == 32)
}
