//! Roundabout ways to a place, which alias analysis has to see through or give up on.

use nacre::ir::{AddressSpace, Build, Intrinsic, Scalar, Stage, TypeKind, Value, ValueType, VariableData};

use super::Generator;

impl Generator<'_> {
    /// A pointer to the scalar or vector at `pointer`, to a part of it, or to another like it.
    pub(super) fn reroute(&mut self, pointer: Value, writable: bool) -> Value {
        let (ty, is_kernel) = (self.builder.ty(pointer), self.features.stage == Stage::Kernel);
        let (space, pointee) = ty.pointer().expect("a pointer");
        let is_open = match space {
            AddressSpace::Function | AddressSpace::Workgroup => is_kernel,
            _ => matches!(space, AddressSpace::Storage | AddressSpace::Physical) && !is_kernel,
        };
        if !self.features.pointers || !is_open || self.choices.chance(60) {
            return pointer;
        }
        match self.choices.below(if is_kernel { 6 } else { 2 }) {
            way @ (0 | 1) => {
                let other = self.place_like(pointee, writable).filter(|&other| self.builder.ty(other) == ty);
                // SPIR-V allows no choice of pointers into a matrix, and only floats are in one.
                let Some(other) = other.filter(|_| self.types().scalar(pointee) != Some(Scalar::F32)) else {
                    return pointer;
                };
                let condition = self.known(ValueType::BOOL);
                if way == 0 {
                    return self.builder.intrinsic(
                        Intrinsic::SELECT,
                        ty,
                        &[condition, pointer.into(), other.into()],
                        &[],
                    );
                }
                self.builder.open_if(condition);
                self.builder.close_with(pointer, other)
            }
            2 => self.builder.cast(pointer, AddressSpace::Generic, pointee, 0),
            3 => {
                let cell = self.builder.globals_mut().types_mut().add(TypeKind::Pointer { space, pointee });
                let cell =
                    self.builder.globals_mut().add_variable(VariableData::new(AddressSpace::Function, cell));
                let cell = self.builder.variable(cell);
                self.builder.store(cell, pointer);
                self.builder.load(cell)
            }
            _ => {
                let whole = self.types().value_type(pointee).expect("a number");
                let (scalar, size) =
                    (self.choices.pick(&[Scalar::U8, Scalar::U16, Scalar::U32]), whole.bits() / 8);
                let stride = scalar.bits() / 8;
                if stride > size {
                    return pointer;
                }
                let piece = self.builder.globals_mut().types_mut().vector(scalar, 1);
                let first = self.builder.cast(pointer, space, piece, 0);
                let steps = self.index((size / stride * whole.lanes()).into());
                self.builder.offset(first, steps, stride.into())
            }
        }
    }
}
