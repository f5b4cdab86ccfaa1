//! The intrinsics that lowering leaves in place of inputs and outputs.

use nacre_ir::attribute::{BUILT_IN, CLIPS, COMPONENT, INDEX, LOCATION, MERGED};

use nacre_ir::{Instruction, Intrinsic, ValueType};
use nacre_ir_opcodes::{float_from_bits, float_to_bits};

use crate::Port;
use crate::datum::{Datum, mask};
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;
use crate::stage::interface::{INTERFACE_LIMIT, Place};

impl Machine<'_> {
    /// The result of `intrinsic`, if it is one of these.
    pub(crate) fn lowered_interface(
        &mut self,
        intrinsic: Intrinsic,
        step: &Step<'_>,
    ) -> Result<Option<Datum>> {
        let &Step { who, operands, instruction: instruction @ Instruction { ty, .. }, .. } = step;
        let from_operands = |result: Datum| result.tainted(step.has_undefined_operand());
        Ok(Some(match intrinsic {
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
    let clips =
        instruction.find_attribute(CLIPS).filter(|_| instruction.find_attribute(MERGED) == Some(true));
    Ok(Place {
        word,
        vertex: vertex(operands),
        clips,
        ..Place::start(Port::BuiltIn(instruction.attribute(BUILT_IN)))
    })
}

/// From the operands `slot` and perhaps `vertex`.
fn location(instruction: &Instruction<'_>, operands: &[Datum]) -> Place {
    let port = if instruction.find_attribute(INDEX) == Some(1) { Port::SecondColor } else { Port::Location };
    let port = port(instruction.attribute(LOCATION).saturating_add(operands[0].first() as u32));
    Place { vertex: vertex(operands), ..Place::start(port) }.plus(instruction.attribute(COMPONENT))
}
