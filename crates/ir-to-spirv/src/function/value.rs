//! How IR values are held, and how they are reached from where they are used.

use nacre_ir::{AddressSpace, Operation, Source, Value, ValueType};
use nacre_spirv::{Decoration, Op, StorageClass};
use smallvec::SmallVec;

use super::Emitter;
use super::pointer::Pointer;
use crate::number::{Class, Content, Number, Shape};
use crate::output::{Id, Output};
use crate::types::{Layout, PointerType};

#[derive(Clone, Debug)]
pub(super) enum Held {
    Nothing,
    /// It is made where it is used: it floats, or is a pointer or a handle, which must not cross blocks.
    Rebuilt,
    Number(Number),
    /// More lanes than a SPIR-V vector has, one by one.
    Wide(Box<[Number]>),
    Pointer(Pointer),
    Opaque(Id),
}

impl Held {
    pub(super) fn id(&self) -> Option<Id> {
        match self {
            Self::Number(number) => number.id(),
            Self::Pointer(pointer) => Some(pointer.id),
            Self::Opaque(id) => Some(*id),
            _ => None,
        }
    }
}

/// The one type in which a phi, a parameter or a variable holds whatever reaches it.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    pub(super) ty: Id,
    pub(super) kind: CarrierKind,
}

#[derive(Clone, Copy)]
pub(super) enum CarrierKind {
    Number(Shape),
    Pointer(PointerType),
    Opaque,
}

impl Carrier {
    pub(super) fn holding(self, id: Id) -> Held {
        match self.kind {
            CarrierKind::Number(shape) => Held::Number(shape.holding(id)),
            CarrierKind::Pointer(ty) => Held::Pointer(Pointer { id, ty }),
            CarrierKind::Opaque => Held::Opaque(id),
        }
    }
}

impl Output<'_> {
    pub(super) fn carrier(&mut self, ty: ValueType, class: Class) -> Carrier {
        match ty {
            ValueType::Pointer { space, pointee } => {
                let ty = self.value_pointer_type(space, pointee);
                Carrier { ty: ty.id, kind: CarrierKind::Pointer(ty) }
            }
            ValueType::Opaque(ty) => Carrier { ty: self.ty(ty, Layout::AsGiven), kind: CarrierKind::Opaque },
            _ => self.number_carrier(self.movable(Shape::new(class, ty.bits(), ty.lanes()))),
        }
    }

    pub(super) fn number_carrier(&mut self, shape: Shape) -> Carrier {
        Carrier { ty: self.number_type(shape), kind: CarrierKind::Number(shape) }
    }

    pub(super) fn result_type(&mut self, result: Option<Carrier>) -> Id {
        result.map_or_else(|| self.intern_type(Op::TypeVoid, &[]), |carrier| carrier.ty)
    }
}

impl Emitter<'_, '_> {
    pub(super) fn carrier(&mut self, value: Value) -> Carrier {
        self.out.carrier(self.body.ty(value), self.classes[value.index()])
    }

    /// The shape of a number in a class.
    pub(super) fn shape(&self, value: Value, class: Class) -> Shape {
        let ty = self.body.ty(value);
        Shape::new(class, ty.bits(), ty.lanes())
    }

    /// A variable of this function.
    pub(super) fn local(&mut self, pointee: Id) -> Pointer {
        let (ty, id) = (self.out.pointer_type(StorageClass::Function, pointee, 0), self.out.fresh());
        self.locals.instruction(Op::Variable, &[ty.id, id, StorageClass::Function.0]);
        Pointer { id, ty }
    }

    pub(super) fn temporary(&mut self, carrier: Carrier) -> Id {
        let id = self.local(carrier.ty).id;
        if matches!(carrier.kind, CarrierKind::Pointer(ty) if ty.class == StorageClass::PhysicalStorageBuffer)
        {
            self.out.decorate(&[id], Decoration::AliasedPointer, &[]);
        }
        id
    }

    /// A value, made available in the current node.
    pub(super) fn held(&mut self, value: Value) -> Held {
        let (held, home) = &self.values[value.index()];
        let is_at_hand = !self.has_detours || self.dominates(*home, self.out.current);
        if is_at_hand && !matches!(held, Held::Rebuilt) {
            return held.clone();
        }
        let (is_rebuilt, key) = (matches!(held, Held::Rebuilt), (self.out.current, value));
        if self.body.operation(value).floats() {
            return self.floating(value);
        }
        if let Some(known) = self.rebuilt.get(&key) {
            return known.clone();
        }
        let held = if is_rebuilt { self.rebuild(value) } else { self.reload(value) };
        self.rebuilt.insert(key, held.clone());
        held
    }

    /// Passes a value through a variable, where a detour has made a path around its definition.
    fn reload(&mut self, value: Value) -> Held {
        let (held, home) = self.values[value.index()].clone();
        if let Held::Wide(lanes) = held {
            let lanes = lanes.iter().map(|lane| {
                let carrier = self.out.number_carrier(self.out.movable(lane.shape));
                let variable = self.spill(home, carrier, |emitter| {
                    emitter.out.id_as(*lane, emitter.out.movable(lane.shape).class)
                });
                self.out.movable(lane.shape).holding(self.out.op(Op::Load, carrier.ty, &[variable]))
            });
            return Held::Wide(lanes.collect());
        }
        let (variable, carrier) = self.spills.get(&value).copied().unwrap_or_else(|| {
            let class = if let Held::Number(number) = held { number.shape.class } else { Class::Uint };
            let carrier = self.out.carrier(self.body.ty(value), class);
            (self.spill(home, carrier, |emitter| emitter.carry(value, carrier)), carrier)
        });
        self.spills.insert(value, (variable, carrier));
        carrier.holding(self.out.op(Op::Load, carrier.ty, &[variable]))
    }

    fn spill(&mut self, home: usize, carrier: Carrier, make: impl FnOnce(&mut Self) -> Id) -> Id {
        let variable = self.temporary(carrier);
        let current = std::mem::replace(&mut self.out.current, home);
        let id = make(self);
        self.out.statement(Op::Store, &[variable, id]);
        self.out.current = current;
        variable
    }

    fn floating(&mut self, value: Value) -> Held {
        let (operation, ty) = (self.body.operation(value), self.body.ty(value));
        match operation {
            Operation::Parameter(index) => self.parameters[index as usize].clone(),
            Operation::Variable(variable) => {
                let data = &self.out.module.globals()[variable];
                let pointer = if data.space == AddressSpace::Function {
                    let pointee = self.out.type_in(data.space, data.ty);
                    let pointer = self.local(pointee);
                    self.out.describe_variable(pointer.id, data);
                    pointer
                } else {
                    let global = self.out.global(variable);
                    Pointer { id: global.id, ty: global.ty }
                };
                self.values[value.index()] = (Held::Pointer(pointer), 0);
                Held::Pointer(pointer)
            }
            _ if ty.is_number() => {
                let lanes = self.body.constant(value);
                let part = |from: usize, count: u8| {
                    let lane =
                        |lanes: &[u64], at: usize| if at < count.into() { lanes[from + at] } else { 0 };
                    let content = lanes.map_or(Content::Undef, |all| {
                        Content::Constant(std::array::from_fn(|at| lane(all, at)))
                    });
                    Number { shape: Shape::new(Class::Uint, ty.bits(), count), content }
                };
                match ty.lanes() {
                    count @ ..=4 => Held::Number(part(0, count)),
                    count => Held::Wide((0..count.into()).map(|lane| part(lane, 1)).collect()),
                }
            }
            Operation::Constant if matches!(ty.pointer(), Some((AddressSpace::Physical, _))) => {
                // There is no null constant of a physical pointer.
                let (carrier, zero) =
                    (self.carrier(value), self.out.constant(Shape::UINT.with_lanes(2), &[0, 0]));
                let wide = self
                    .out
                    .computes(Class::Uint, 64)
                    .then(|| self.out.constant(Shape::new(Class::Uint, 64, 1), &[0]));
                let op = if wide.is_some() { Op::ConvertUToPtr } else { Op::Bitcast };
                carrier.holding(self.out.op(op, carrier.ty, &[wide.unwrap_or(zero)]))
            }
            _ => {
                let carrier = self.carrier(value);
                let id = if operation == Operation::Undef {
                    self.undefined(carrier)
                } else {
                    self.out.intern_constant(Op::ConstantNull, carrier.ty, &[])
                };
                carrier.holding(id)
            }
        }
    }

    pub(super) fn undefined(&mut self, carrier: Carrier) -> Id {
        let is_logical = matches!(carrier.kind, CarrierKind::Pointer(ty) if ty.class != StorageClass::PhysicalStorageBuffer);
        self.out.intern_constant(if is_logical { Op::ConstantNull } else { Op::Undef }, carrier.ty, &[])
    }

    /// The lanes of a number that `lanes` lists, of which there are one to four.
    pub(super) fn lanes(&mut self, value: Value, lanes: &[u8]) -> Number {
        match self.held(value) {
            Held::Number(number) => self.out.swizzle(number, lanes),
            Held::Wide(all) => {
                let parts: SmallVec<[Number; 4]> = lanes.iter().map(|lane| all[usize::from(*lane)]).collect();
                self.out.construct(&parts, self.out.common_class(&parts, Class::Uint))
            }
            _ => Shape::UINT.holding(self.out.unsupported("a pointer or a handle in place of a number")),
        }
    }

    pub(super) fn number(&mut self, source: impl Into<Source>) -> Number {
        let Source { value, swizzle } = self.body.explicit(source.into());
        if swizzle.count() > 4 {
            self.out.unsupported(format_args!("a vector of {} lanes", swizzle.count()));
        }
        self.lanes(value, &swizzle.iter().take(4).collect::<SmallVec<[u8; 4]>>())
    }

    pub(super) fn number_as(&mut self, value: Value, class: Class) -> Id {
        let number = self.number(value);
        self.out.id_as(number, class)
    }

    /// A number as integers of a size that SPIR-V can compute with. Signed ones keep their value.
    pub(super) fn integer(&mut self, value: Value, preferred: Class) -> Id {
        let mut number = self.number(value);
        let small = number.splat().is_some_and(|lane| lane >> (number.shape.bits.min(32) - 1) == 0);
        if small {
            number = Shape::UINT.with_lanes(number.shape.lanes).constant(number.splat().unwrap_or(0));
        } else if number.shape.bits == 1 || !self.out.computes(Class::Uint, number.shape.bits) {
            let out = &mut *self.out;
            number = alu!(out, I2i32(number));
        }
        self.out.integer_id(number, preferred)
    }

    /// The id of a pointer or a handle.
    pub(super) fn handle(&mut self, value: Value) -> Id {
        self.held(value).id().unwrap_or(0)
    }

    /// The id of a value in a carrier's type.
    pub(super) fn carry(&mut self, value: Value, carrier: Carrier) -> Id {
        match carrier.kind {
            CarrierKind::Number(shape) => self.number_as(value, shape.class),
            CarrierKind::Pointer(ty) => {
                let pointer = self.pointer(value);
                self.retype(value, pointer, ty).id
            }
            CarrierKind::Opaque => self.handle(value),
        }
    }
}
