//! The intrinsics that lowering leaves in place of derefs and variables.

use nacre_ir::spirv::BuiltIn;
use nacre_ir::{AddressSpace, AluOp, Instruction, Intrinsic, ValueType};

use crate::Port;
use crate::access::Update;
use crate::datum::{Datum, mask};
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::interface::{INTERFACE_LIMIT, Place};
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
        let &Step { who, operands, instruction: Instruction { ty, attributes, .. }, .. } = step;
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
            Intrinsic::LOAD_SYSTEM_VALUE => self.read_input(who, built_in(attributes[0], 0, ty)?, 0, ty),
            Intrinsic::LOAD_BUILT_IN_INPUT => {
                let element = operands[0].first();
                self.read_input(who, built_in(attributes[1], element, ty)?, element as usize, ty)
            }
            Intrinsic::LOAD_INPUT | Intrinsic::LOAD_INTERPOLATED_INPUT => {
                self.read_input(who, location(attributes, &operands[0]), 0, ty)
            }
            Intrinsic::LOAD_BUILT_IN_OUTPUT => {
                self.read_output(built_in(attributes[0], operands[0].first(), ty)?, ty)
            }
            Intrinsic::LOAD_OUTPUT => self.read_output(location(attributes, &operands[0]), ty),
            Intrinsic::STORE_BUILT_IN_OUTPUT => {
                self.write_output(built_in(attributes[0], operands[1].first(), step.types[0])?, step)?
            }
            Intrinsic::STORE_OUTPUT => self.write_output(location(attributes, &operands[1]), step)?,
            // An input is the same all over its primitive, so the weights do not matter.
            Intrinsic::BARYCENTRIC_PIXEL
            | Intrinsic::BARYCENTRIC_CENTROID
            | Intrinsic::BARYCENTRIC_SAMPLE
            | Intrinsic::BARYCENTRIC_AT_SAMPLE
            | Intrinsic::BARYCENTRIC_AT_OFFSET => Datum::zero(2),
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
        let &Step { who, operands, types, instruction: Instruction { ty, attributes, .. }, .. } = step;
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
        if matches!(action, Action::Load | Action::Store) && position % u64::from(attributes[1].max(1)) != 0 {
            fail!(Undefined, "{position:#x} does not have the stated alignment of {}", attributes[1]);
        }
        let update = match values {
            [value] if action == Action::Store => {
                self.store_lanes(who, pointer, value, (types[place.len()].bits() / 8).into(), None)?;
                return Ok(Datum::VOID);
            }
            [value] => Update::Combine(AluOp::ALL[attributes[2] as usize], value),
            [value, expected] => Update::CompareExchange { value, expected },
            _ => Update::Keep,
        };
        let size = u64::from(ty.bits() / 8);
        let old = self.load_lanes(who, pointer, ty, size, None)?;
        if let Some(new) = update.apply(&old, ty.bits(), step.code.mode) {
            self.store_lanes(who, pointer, &new, size, None)?;
        }
        Ok(old)
    }

    fn gather(&self, start: Place, ty: ValueType, scalar: impl Fn(Place, usize) -> Option<u64>) -> Datum {
        let mut datum = self.undefined(ty);
        for lane in 0..usize::from(ty.lanes()) {
            if let Some(bits) = scalar(start.plus(lane as u32 * u32::from(ty.bits().div_ceil(32))), lane) {
                datum.lanes[lane] = bits;
                datum.undefined &= !(1 << lane);
            }
        }
        datum
    }

    fn read_input(&self, who: usize, start: Place, first_lane: usize, ty: ValueType) -> Datum {
        self.gather(start, ty, |place, lane| self.input(who, place, first_lane + lane, ty.bits()))
    }

    fn read_output(&self, start: Place, ty: ValueType) -> Datum {
        let word =
            |place: Place| self.outcome.outputs.get(&place.port)?.get(place.word as usize)?.map(u64::from);
        self.gather(start, ty, |place, _| {
            let high = if ty.bits() == 64 { word(place.plus(1))? } else { 0 };
            Some((high << 32 | word(place)?) & mask(ty.bits()))
        })
    }

    fn write_output(&mut self, start: Place, step: &Step<'_>) -> Result<Datum> {
        let (value, bits) = (&step.operands[0], step.types[0].bits());
        if self.outcome.outputs.len() as u64 > INTERFACE_LIMIT {
            fail!(Limit, "there are more than {INTERFACE_LIMIT} outputs");
        }
        for (lane, &scalar) in value.lanes().iter().enumerate() {
            let place = start.plus(lane as u32 * u32::from(bits.div_ceil(32)));
            self.set_output(place, bits, (!value.is_lane_undefined(lane)).then_some(scalar));
        }
        Ok(Datum::VOID)
    }
}

fn built_in(which: u32, element: u64, ty: ValueType) -> Result<Place> {
    if element >= INTERFACE_LIMIT {
        fail!(OutOfBounds, "element {element} is out of bounds of any built-in");
    }
    Ok(Place {
        port: Port::BuiltIn(BuiltIn(which)),
        word: element as u32 * u32::from(ty.bits().div_ceil(32)),
    })
}

/// From the attributes `location`, `component` and perhaps `index`.
fn location(attributes: &[u32], slot: &Datum) -> Place {
    let port = if attributes.get(2) == Some(&1) { Port::SecondColor } else { Port::Location };
    Place { port: port(attributes[0].saturating_add(slot.first() as u32)), word: 0 }.plus(attributes[1])
}
