//! Loads and stores of matrices, an element at a time. `merge-accesses` joins the neighbours later.

use nacre_ir::attribute::{ALIGNMENT, Attributes, LAYOUT};
use nacre_ir::spirv::CooperativeMatrixLayout;
use nacre_ir::{Build, Flags, Instruction, Intrinsic, Operation, PassError, Source, Value, ValueType};

use super::Matrix;
use super::layout::{Dealer, Layout};
use crate::common::{aligned_after, resize};

impl Dealer<'_, '_> {
    /// A pointer to what each invocation holds in `lane` of a matrix in memory, and its alignment.
    fn element_pointer(
        &mut self,
        instruction: &Instruction<'_>,
        layout: &Layout,
        lane: usize,
    ) -> (Value, u32) {
        let is_by_rows = instruction.attribute(LAYOUT) == CooperativeMatrixLayout::RowMajorKHR;
        let places = layout.lane(lane).iter().map(|place| place.unwrap_or_default());
        let places: Vec<_> =
            places.map(|(row, column)| if is_by_rows { (row, column) } else { (column, row) }).collect();
        // What all invocations have in common is a step of its own, so that lanes share the rest.
        let first = places.iter().map(|place| place.1).min().unwrap_or(0);
        let (line, along) =
            (self.number(places.iter().map(|it| it.0)), self.number(places.iter().map(|it| it.1 - first)));
        let (builder, start, size) =
            (&mut *self.builder, instruction.operand(0), u32::from(layout.element.bits() / 8));
        let (space, pointee) = builder.ty(start).pointer().expect("a matrix is at a pointer");
        let stride = resize(builder, instruction.operands[instruction.operands.len() - 1], false, 32);
        let (steps, pitch) = (builder.imul(line, stride), builder.globals().types().size(pointee) as u32);
        let (line, element) = (
            builder.offset(start, steps, pitch),
            builder.globals_mut().types_mut().vector(layout.element, 1),
        );
        let (elements, first_step) =
            (builder.cast(line, space, element, 0), builder.integer(32, first.into()));
        let own = builder.offset(elements, along, size);
        // Vulkan has the pointer and the stride aligned to a line of the matrix, or else to 16 bytes.
        let line_bytes = size * if is_by_rows { layout.columns } else { layout.rows };
        let promised = if line_bytes >= 16 { 16 } else { aligned_after(16, line_bytes.into()) };
        let offsets = places.iter().fold(0, |all, place| all | u64::from(place.1 * size));
        (builder.offset(own, first_step, size), aligned_after(promised, offsets))
    }

    /// Lowers a load or a store, of a matrix in memory or in a variable. Gives the lanes that are loaded.
    pub(super) fn transfer(
        &mut self,
        instruction: &Instruction<'_>,
        layout: &Layout,
        stored: Option<&Matrix<'_>>,
    ) -> Result<Vec<Source>, PassError> {
        let is_own =
            matches!(instruction.operation, Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::STORE));
        let intrinsic = if stored.is_some() { Intrinsic::STORE } else { Intrinsic::LOAD };
        self.builder.set_flags(instruction.flags & Flags::NON_UNIFORM);
        let mut parts = Vec::new();
        for lane in 0..layout.lanes {
            self.budget.spend()?;
            let (pointer, alignment) = match is_own {
                true => (self.builder.part(instruction.operand(0), lane as u32), 0),
                false => self.element_pointer(instruction, layout, lane),
            };
            let attributes =
                Attributes::new(intrinsic).like(&instruction.copy_attributes()).with(ALIGNMENT, alignment);
            let Some(stored) = stored else {
                parts.push(
                    self.builder
                        .intrinsic(intrinsic, layout.part_type(), &[pointer.into()], &attributes)
                        .into(),
                );
                continue;
            };
            let owners = || (0..layout.lane(lane).len()).map(|invocation| layout.owns(invocation, lane));
            let is_guarded = !is_own && owners().any(|owns| !owns);
            if is_guarded {
                let owns = self.truth(owners());
                self.builder.open_if(owns);
            }
            self.builder.intrinsic(
                intrinsic,
                ValueType::Void,
                &[pointer.into(), stored.parts[lane]],
                &attributes,
            );
            if is_guarded {
                self.builder.close();
            }
        }
        Ok(parts)
    }
}
