//! Reading numbers out of a variable's initializer.

use arrayvec::ArrayVec;
use nacre_ir::{Body, Constant, ConstantData, Globals, Operation, Type, Value};

/// Some part of a constant.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    constant: Constant,
    ty: Type,
    /// Where the part starts among the constant's lanes.
    first_lane: u64,
}

impl Part {
    pub(crate) fn whole(constant: Constant, ty: Type) -> Self {
        Self { constant, ty, first_lane: 0 }
    }

    /// Its member, element, column or lane `index`, if it has one.
    pub(crate) fn part(self, globals: &Globals, index: u32) -> Option<Self> {
        let types = globals.types();
        let ty = types.part(self.ty, index).filter(|_| Some(index) < types.part_count(self.ty))?;
        match &globals[self.constant] {
            ConstantData::Zero | ConstantData::Undef => Some(Self { ty, ..self }),
            ConstantData::Composite(parts) => Some(Self::whole(*parts.get(index as usize)?, ty)),
            ConstantData::Lanes(_) => {
                let leaf = std::iter::successors(Some(ty), |&ty| types.element(ty))
                    .find_map(|ty| types.value_type(ty))?;
                let lanes = types.leaves(ty).checked_mul(leaf.lanes().into())?;
                Some(Self {
                    ty,
                    first_lane: self.first_lane.checked_add(lanes.checked_mul(index.into())?)?,
                    ..self
                })
            }
            _ => None,
        }
    }

    /// Its value, if it is a known number.
    pub(crate) fn number(self, globals: &Globals) -> Option<Number> {
        let ty = globals.types().value_type(self.ty).filter(|ty| ty.is_number())?;
        let count = usize::from(ty.lanes());
        let lanes = match &globals[self.constant] {
            ConstantData::Undef => None,
            ConstantData::Zero => Some(std::iter::repeat_n(0, count).collect()),
            ConstantData::Lanes(lanes) => {
                Some(lanes.get(self.first_lane as usize..)?.get(..count)?.try_into().ok()?)
            }
            ConstantData::Composite(_) if count > 1 => {
                let lane =
                    |lane| Some(self.part(globals, lane)?.number(globals)?.lanes.map_or(0, |lanes| lanes[0]));
                Some((0..count as u32).map(lane).collect::<Option<_>>()?)
            }
            _ => return None,
        };
        Some(Number { ty, lanes })
    }
}

/// A constant or undefined scalar or vector.
pub(crate) struct Number {
    ty: nacre_ir::ValueType,
    lanes: Option<ArrayVec<u64, 16>>,
}

impl Number {
    pub(crate) fn add_to(&self, body: &mut Body) -> Value {
        match &self.lanes {
            Some(lanes) => body.add_constant(self.ty.bits(), lanes),
            None => body.add_floating(Operation::Undef, self.ty),
        }
    }
}

/// The part of its variable's initializer that a chain with constant indices leads to.
pub(crate) fn initial_part(globals: &Globals, body: &Body, mut pointer: Value) -> Option<Part> {
    let mut indices = ArrayVec::<u32, 16>::new();
    loop {
        let index = match body.operation(pointer) {
            Operation::Deref(nacre_ir::Deref::Member(index)) => index,
            Operation::Deref(nacre_ir::Deref::Element) => {
                body.constant_signed(body.operand(pointer, 1))?.try_into().ok()?
            }
            Operation::Variable(variable) => {
                let whole = Part::whole(globals[variable].initializer?, globals[variable].ty);
                return indices.iter().try_rfold(whole, |part, &index| part.part(globals, index));
            }
            _ => return None,
        };
        indices.try_push(index).ok()?;
        pointer = body.operand(pointer, 0);
    }
}
