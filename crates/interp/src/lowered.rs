//! The intrinsics that lowering leaves in place of derefs and variables.

use nacre_ir::attribute::{ALIGNMENT, BUILT_IN, COMPONENT, INDEX, LOCATION, OPERATION};
use nacre_ir::{AddressSpace, Instruction, Intrinsic, ValueType};
use nacre_ir_opcodes::{float_from_bits, float_to_bits};

use crate::Port;
use crate::access::Update;
use crate::datum::{Datum, mask};
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;
use crate::memory::{Origin, Pointer};
use crate::stage::interface::{INTERFACE_LIMIT, Place};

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
        let &Step { who, operands, instruction: instruction @ Instruction { ty, .. }, .. } = step;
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
            Intrinsic::LOAD_SYSTEM_VALUE => self.read_input(who, built_in(&instruction, &[], ty)?, 0, ty),
            Intrinsic::LOAD_BUILT_IN_INPUT => {
                let start = built_in(&instruction, operands, ty)?;
                from_operands(self.read_input(who, start, operands[0].first() as usize, ty))
            }
            Intrinsic::LOAD_INPUT => {
                from_operands(self.read_input(who, location(&instruction, operands), 0, ty))
            }
            Intrinsic::LOAD_INTERPOLATED_INPUT => {
                let offset = [0, 1].map(|axis| float_from_bits(operands[1].lanes[axis], 32));
                let start = location(&instruction, &operands[..1]);
                from_operands(self.gather(start, ty, |place, _| self.input_at(who, place, ty.bits(), offset)))
            }
            Intrinsic::LOAD_BUILT_IN_OUTPUT => {
                from_operands(self.read_output(who, built_in(&instruction, operands, ty)?, ty))
            }
            Intrinsic::LOAD_OUTPUT => {
                from_operands(self.read_output(who, location(&instruction, operands), ty))
            }
            Intrinsic::STORE_BUILT_IN_OUTPUT => {
                self.write_output(built_in(&instruction, &operands[1..], step.types[0])?, step)?
            }
            Intrinsic::STORE_OUTPUT => self.write_output(location(&instruction, &operands[1..]), step)?,
            // Only `load_interpolated_input` reads weights, so they can be the offset from the centre.
            Intrinsic::BARYCENTRIC_PIXEL
            | Intrinsic::BARYCENTRIC_CENTROID
            | Intrinsic::BARYCENTRIC_SAMPLE
            | Intrinsic::BARYCENTRIC_AT_SAMPLE
            | Intrinsic::BARYCENTRIC_AT_OFFSET => {
                from_operands(Datum::new(&self.point(intrinsic, step).map(|along| float_to_bits(along, 32))))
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

    fn read_output(&self, who: usize, start: Place, ty: ValueType) -> Datum {
        let word = |place: Place| self.output(who, place).map(u64::from);
        self.gather(start, ty, |place, _| {
            let high = if ty.bits() == 64 { word(place.plus(1))? } else { 0 };
            Some((high << 32 | word(place)?) & mask(ty.bits()))
        })
    }

    fn write_output(&mut self, start: Place, step: &Step<'_>) -> Result<Datum> {
        let (value, bits) = (&step.operands[0], step.types[0].bits());
        self.outcome.acted_on_undefined |= step.operands[1..].iter().any(Datum::is_undefined);
        if self.settings.strict {
            self.check_mesh_output(start)?;
        }
        for (lane, &scalar) in value.lanes().iter().enumerate() {
            let place = start.plus(lane as u32 * u32::from(bits.div_ceil(32)));
            self.set_output(step.who, place, bits, (!value.is_lane_undefined(lane)).then_some(scalar))?;
        }
        Ok(Datum::VOID)
    }
}

fn vertex(operands: &[Datum]) -> Option<u32> {
    operands.get(1).map(|vertex| vertex.first() as u32)
}

/// From the operands `element` and `vertex`, as far as there are any.
fn built_in(instruction: &Instruction<'_>, operands: &[Datum], ty: ValueType) -> Result<Place> {
    let element = operands.first().map_or(0, Datum::first);
    if element >= INTERFACE_LIMIT {
        fail!(OutOfBounds, "element {element} is out of bounds of any built-in");
    }
    let word = element as u32 * u32::from(ty.bits().div_ceil(32));
    Ok(Place { port: Port::BuiltIn(instruction.attribute(BUILT_IN)), word, vertex: vertex(operands) })
}

/// From the operands `slot` and perhaps `vertex`.
fn location(instruction: &Instruction<'_>, operands: &[Datum]) -> Place {
    let port = if instruction.find_attribute(INDEX) == Some(1) { Port::SecondColor } else { Port::Location };
    let port = port(instruction.attribute(LOCATION).saturating_add(operands[0].first() as u32));
    Place { port, word: 0, vertex: vertex(operands) }.plus(instruction.attribute(COMPONENT))
}
