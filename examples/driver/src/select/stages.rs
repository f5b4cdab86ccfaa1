//! Selects what the stages of a pipeline have: inputs, outputs and textures.

use nacre::ir::attribute::{BUILT_IN, COMPONENT, LOCATION, PERSPECTIVE};
use nacre::ir::spirv::{BuiltIn, Dim};
use nacre::ir::{Instruction, Intrinsic, Texture, TextureKind, TextureOperand as Role};

use super::Selector;
use crate::machine::Operand::{self, Immediate};
use crate::machine::{INPUT, OUTPUT, Opcode, Record};

/// The bytes from one vertex's record to the next, among a fragment's inputs.
const RECORD: u32 = size_of::<Record>() as u32;

/// The offset in a record of each of `count` words of an access to a location, if the machine has that.
fn offsets(
    access: Instruction<'_>,
    slot: Operand,
    count: usize,
) -> Option<impl Iterator<Item = u32> + use<>> {
    let Immediate(slot) = slot else { return None };
    let location =
        access.attribute(LOCATION).checked_add(slot).filter(|&location| location < RECORD / 16 - 1)?;
    Some((16 * (location + 1) + 4 * access.attribute(COMPONENT)..).step_by(4).take(count))
}

impl Selector<'_> {
    fn input(&mut self, offset: u32) -> Operand {
        self.compute(Opcode::Load, &[Immediate(INPUT), Immediate(offset)])
    }

    pub(super) fn interface(
        &mut self,
        intrinsic: Intrinsic,
        access: Instruction<'_>,
        words: &[Operand],
    ) -> Option<Vec<Operand>> {
        use Intrinsic as I;
        let lanes = usize::from(access.ty.lanes());
        Some(match (intrinsic, words) {
            // A flat input is that of the first vertex, whose record comes first.
            (I::LOAD_INPUT, &[slot]) => {
                offsets(access, slot, lanes)?.map(|offset| self.input(offset)).collect()
            }
            (I::BARYCENTRIC_PIXEL, _) if access.attribute(PERSPECTIVE) => {
                vec![self.input(3 * RECORD), self.input(3 * RECORD + 4)]
            }
            (I::LOAD_INTERPOLATED_INPUT, &[slot, second, third]) if access.ty.bits() == 32 => {
                offsets(access, slot, lanes)?
                    .map(|offset| self.interpolate(offset, [second, third]))
                    .collect()
            }
            (I::STORE_OUTPUT, [values @ .., slot]) => {
                offsets(access, *slot, values.len())?
                    .zip(values)
                    .for_each(|(at, &value)| self.store(Immediate(OUTPUT), Immediate(at), value));
                Vec::new()
            }
            (I::STORE_BUILT_IN_OUTPUT, [values @ .., Immediate(first)])
                if access.attribute(BUILT_IN) == BuiltIn::Position =>
            {
                (*first..)
                    .zip(values)
                    .for_each(|(lane, &value)| self.store(Immediate(OUTPUT), Immediate(4 * lane), value));
                Vec::new()
            }
            (I::LOAD_SYSTEM_VALUE, _) => match access.attribute(BUILT_IN) {
                BuiltIn::LocalInvocationId | BuiltIn::WorkgroupId => vec![Immediate(0); 3],
                BuiltIn::NumWorkgroups => vec![Immediate(1); 3],
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The first vertex's word, moved towards each other's by that one's weight.
    fn interpolate(&mut self, offset: u32, weights: [Operand; 2]) -> Operand {
        let first = self.input(offset);
        (1..).zip(weights).fold(first, |sum, (vertex, weight)| {
            let own = self.input(vertex * RECORD + offset);
            let difference = self.compute(Opcode::FloatFma, &[first, Immediate((-1f32).to_bits()), own]);
            self.compute(Opcode::FloatFma, &[difference, weight, sum])
        })
    }

    /// A plain sample of a 2D image. There is only one level and one way to filter, so it needs no level or sampler.
    pub(super) fn texture(&mut self, texture: Texture, sample: Instruction<'_>) -> Option<Vec<Operand>> {
        let image = self.shader.globals().image_of(self.body, &sample)?;
        let is_plain = texture
            .operands()
            .all(|role| matches!(role, Role::Image | Role::Sampler | Role::Coordinate | Role::Lod));
        if texture.kind() != TextureKind::Sample
            || !is_plain
            || image.dimension != Dim::Dim2D
            || image.arrayed
            || sample.ty.lanes() > 4
        {
            return None;
        }
        let [descriptor, at] =
            [Role::Image, Role::Coordinate].map(|role| Some(self.read(sample.texture_operand(role)?.into())));
        let (descriptor, at) = (descriptor?, at?);
        Some(
            (0..sample.ty.lanes())
                .map(|channel| self.compute(Opcode::Sample(channel), &[descriptor[0], at[0], at[1]]))
                .collect(),
        )
    }
}
