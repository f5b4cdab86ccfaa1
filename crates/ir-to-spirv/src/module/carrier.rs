//! The one type in which a phi, a parameter or a variable holds whatever reaches it.

use nacre_ir::ValueType;
use nacre_spirv::{Op, StorageClass};

use super::{Layout, ModuleWriter, PointerType};
use crate::number::{Class, Id, Shape};

#[derive(Clone, Copy)]
pub(crate) struct Carrier {
    pub(crate) ty: Id,
    pub(crate) kind: CarrierKind,
}

#[derive(Clone, Copy)]
pub(crate) enum CarrierKind {
    Number(Shape),
    Pointer(PointerType),
    Opaque,
}

impl Carrier {
    pub(crate) fn is_physical_pointer(self) -> bool {
        matches!(self.kind, CarrierKind::Pointer(ty) if ty.class == StorageClass::PhysicalStorageBuffer)
    }
}

impl ModuleWriter<'_> {
    pub(crate) fn carrier(&mut self, ty: ValueType, class: Class) -> Carrier {
        match ty {
            ValueType::Pointer { space, pointee } => {
                let ty = self.value_pointer_type(space, pointee);
                Carrier { ty: ty.id, kind: CarrierKind::Pointer(ty) }
            }
            ValueType::Opaque(ty) => Carrier { ty: self.ty(ty, Layout::AsGiven), kind: CarrierKind::Opaque },
            _ => self.number_carrier(self.profile.movable(Shape::new(class, ty.bits(), ty.lanes()))),
        }
    }

    pub(crate) fn number_carrier(&mut self, shape: Shape) -> Carrier {
        Carrier { ty: self.number_type(shape), kind: CarrierKind::Number(shape) }
    }

    pub(crate) fn result_type(&mut self, result: Option<Carrier>) -> Id {
        result.map_or_else(|| self.intern_type(Op::TypeVoid, &[]), |carrier| carrier.ty)
    }

    /// What a phi takes on an edge where nothing will read it.
    pub(crate) fn undefined(&mut self, carrier: Carrier) -> Id {
        let is_logical = matches!(carrier.kind, CarrierKind::Pointer(_)) && !carrier.is_physical_pointer();
        self.intern_constant(if is_logical { Op::ConstantNull } else { Op::Undef }, carrier.ty, &[])
    }
}
