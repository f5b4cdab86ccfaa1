//! Lowers the intrinsics that take a pointer.

use nacre_ir::attribute::{ALIGNMENT, MEMBER, SPACE, STRIDE};
use nacre_ir::{
    AddressSpace, AluOp, Build, Builder, Instruction, Intrinsic, Operation, PassError, Source, Value,
    ValueType,
};

use super::Lowerer;
use crate::common::{add_constant, aligned_after, resize};
use crate::memory::layout::pool_of;
use crate::memory::lowered::{LOADS, STORES};
use crate::memory::pointer::{Form, Pointer};
use crate::memory::transfer::Transfer;

impl Lowerer<'_> {
    /// The pointer `old` as an address, or else as it is kept in memory.
    fn stored_form(&self, old: Value) -> Result<Form, PassError> {
        let form = self.memory.usual_form(self.space(old))?;
        Ok(if self.memory.is_kernel && matches!(form, Form::Offset(_)) { Form::Global } else { form })
    }

    /// Lowers a load or a store, unless what it moves cannot be a number.
    fn access(
        &mut self,
        builder: &mut Builder<'_>,
        old: Value,
        pointer: Pointer,
        it: Instruction<'_>,
    ) -> Result<Option<Source>, PassError> {
        let place = self.old.operand(old, 0);
        let moved = if it.ty == ValueType::Void { self.old.operand(old, 1) } else { old };
        let (old_type, mut data) = (self.old.ty(moved), it.operands.get(1).copied());
        let types = builder.globals().types();
        let pointee = self.old.ty(place).pointer().expect("a pointer").1;
        let stride = types.element_stride(pointee);
        let ty = match old_type {
            ValueType::Number { bits: 1, lanes } => {
                ValueType::number(if self.memory.is_kernel { 8 } else { 32 }, lanes)
            }
            ValueType::Number { .. } => old_type,
            _ if !self.lowers(builder, moved) => return Ok(None),
            _ if self.memory.is_kernel => ValueType::number(self.memory.address_bits, 1),
            _ => self.memory.lowered_type(types, old_type),
        };
        if let Some(value) = &mut data {
            if old_type.bits() == 1 {
                *value = builder.alu(if ty.bits() == 8 { AluOp::B2i8 } else { AluOp::B2i32 }, &[*value]);
            } else if !old_type.is_number() {
                *value = self
                    .memory
                    .convert(builder, self.movable(moved)?, self.stored_form(moved)?)?
                    .number(builder);
            }
        }
        let lane_size = u32::from(ty.bits() / 8);
        let alignment = match it.attribute(ALIGNMENT) {
            0 if pointer.is_packed => 1,
            0 => lane_size,
            stated => stated,
        };
        let transfer = |builder: &mut Builder<'_>, offset: u64, ty: ValueType, data: Option<Source>| {
            let transfer = Transfer {
                rows: if data.is_some() { STORES } else { LOADS },
                space: self.space(place),
                ty: if data.is_some() { ValueType::Void } else { ty },
                data: data.as_slice(),
                attributes: it.copy_attributes().with(ALIGNMENT, aligned_after(alignment, offset)),
            };
            let pointer = pointer.plus(builder, offset as i64);
            self.memory.transfer(builder, pointer, transfer)
        };
        let result = match stride.filter(|&stride| stride != lane_size.into()) {
            None => transfer(builder, 0, ty, data)?,
            Some(stride) => {
                let scalar = ValueType::number(ty.bits(), 1);
                let each = |lane: u8| {
                    transfer(builder, stride * u64::from(lane), scalar, data.map(|it| it.lane(lane)))
                };
                let lanes = (0..ty.lanes()).map(each).collect::<Result<Vec<_>, _>>()?;
                if data.is_some() { lanes[0] } else { builder.vector(&lanes) }
            }
        };
        Ok(Some(if data.is_some() || ty == old_type {
            result
        } else if old_type.is_number() {
            let zero = builder.integer(ty.bits(), 0);
            builder.ine(result, zero)
        } else {
            let loaded = Pointer::unknown(builder, result, self.stored_form(old)?);
            let pointer = self.memory.convert(builder, loaded, self.memory.usual_form(self.space(old))?)?;
            self.define(builder, old, pointer)
        }))
    }

    /// Lowers an intrinsic whose first operand has become `pointer`, if it has a lowered form.
    pub(super) fn intrinsic(
        &mut self,
        builder: &mut Builder<'_>,
        old: Value,
        pointer: Pointer,
        it: Instruction<'_>,
    ) -> Result<Option<Source>, PassError> {
        let Operation::Intrinsic(intrinsic) = it.operation else { return Ok(None) };
        let place = self.old.operand(old, 0);
        Ok(Some(match intrinsic {
            Intrinsic::LOAD | Intrinsic::STORE => return self.access(builder, old, pointer, it),
            Intrinsic::ATOMIC
            | Intrinsic::ATOMIC_COMPARE_EXCHANGE
            | Intrinsic::ATOMIC_STORE
            | Intrinsic::ATOMIC_LOAD => self.memory.atomic(builder, pointer, self.space(place), &it)?,
            Intrinsic::ADDRESS_OF => self.memory.convert(builder, pointer, Form::Global)?.number(builder),
            Intrinsic::ARRAY_LENGTH if pointer.form == Form::Buffer => {
                self.memory.check_reach(self.space(place), None)?;
                let (types, block) =
                    (builder.globals().types(), self.old.ty(place).pointer().expect("a pointer").1);
                let offset = types.member_offset(block, it.attribute(MEMBER)).unwrap_or(0);
                let stride =
                    types.part(block, it.attribute(MEMBER)).and_then(|array| types.element_stride(array));
                let start = add_constant(builder, pointer.position, offset as i64);
                let size =
                    builder.intrinsic(Intrinsic::BUFFER_SIZE, ValueType::WORD, &[pointer.descriptor()], &[]);
                let (bytes, stride) =
                    (builder.usub_sat(size, start), builder.constant(32, &[stride.unwrap_or(1)]));
                let length = builder.udiv(bytes, stride);
                resize(builder, length, false, it.ty.bits())
            }
            Intrinsic::POINTER_EQUAL => {
                let (left, right) =
                    (self.usual(builder, place)?, self.usual(builder, self.old.operand(old, 1))?);
                let numbers = [left, right].map(|pointer| pointer.number(builder));
                let equal = builder.ieq(numbers[0], numbers[1]);
                let equal = if left.form == Form::Buffer {
                    builder.iand(equal.lane(0), equal.lane(1))
                } else {
                    equal
                };
                boolean(builder, equal, it.ty)
            }
            Intrinsic::POINTER_DIFFERENCE => {
                let right =
                    self.memory.convert(builder, self.lowered(self.old.operand(old, 1))?, pointer.form)?;
                let bytes = builder.isub(pointer.position, right.position);
                let stride = builder.integer(builder.ty(bytes).bits(), it.attribute(STRIDE).into());
                let steps = builder.idiv(bytes, stride);
                resize(builder, steps, true, it.ty.bits())
            }
            Intrinsic::POINTS_INTO => {
                let wanted = pool_of(it.attribute(SPACE));
                if self.memory.only_driver_knows(it.attribute(SPACE)) {
                    return Ok(None);
                }
                let address = self.memory.convert(builder, pointer, Form::Generic)?.number(builder);
                let mut is_inside = builder.boolean(false).into();
                for pool in [AddressSpace::Workgroup, AddressSpace::Private] {
                    if let Some(base) = self.memory.base(pool).filter(|_| wanted.is_none_or(|it| it == pool))
                    {
                        let here = self.memory.locate(builder, address, base).0;
                        is_inside = builder.ior(is_inside, here);
                    }
                }
                let answer = if wanted.is_some() { is_inside } else { builder.inot(is_inside) };
                boolean(builder, answer, it.ty)
            }
            _ => return Ok(None),
        }))
    }
}

/// `truth` as a result of type `ty`, which has 32 bits once booleans are lowered.
fn boolean(builder: &mut impl Build, truth: Source, ty: ValueType) -> Source {
    if ty.bits() == 1 { truth } else { builder.b2b32(truth) }
}
