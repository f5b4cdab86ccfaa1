//! Builds the loads, stores and atomics of pointers that have become numbers.

use nacre_ir::attribute::{ACCESS, ALIGNMENT, Attributes, DISPLACEMENT, SPACE};
use nacre_ir::{
    Access, AddressFormat, AddressSpace, Build, Builder, Instruction, Intrinsic, Operation, PassError,
    Source, ValueType, Variable,
};
use smallvec::{SmallVec, smallvec};

use super::lowered::{BY_ADDRESS, BY_DESCRIPTOR, BY_OFFSET, LOADS, Rows, asked_space};
use super::pointer::{Form, Memory, Pointer};
use crate::common::resize;

/// An access, but for where it goes.
#[derive(Clone, Copy)]
pub(super) struct Transfer<'a> {
    pub(super) rows: Rows,
    pub(super) space: AddressSpace,
    pub(super) ty: ValueType,
    pub(super) data: &'a [Source],
    /// Those of the form that takes a pointer.
    pub(super) attributes: Attributes,
}

impl Memory<'_> {
    pub(super) fn transfer(
        &self,
        builder: &mut Builder<'_>,
        pointer: Pointer,
        transfer: Transfer<'_>,
    ) -> Result<Source, PassError> {
        match (pointer.form, self.format(transfer.space)) {
            (Form::Generic, _) => self.transfer_anywhere(
                builder,
                pointer,
                transfer,
                &[AddressSpace::Workgroup, AddressSpace::Private],
            ),
            (Form::Buffer, _) if self.target.addresses_buffers_late(transfer.space) => {
                Ok(self.emit(builder, pointer, transfer))
            }
            (Form::Buffer, AddressFormat::Global) => {
                let pointer = self.convert(builder, pointer, Form::Global)?;
                Ok(self.emit(builder, pointer, transfer))
            }
            (Form::Buffer, AddressFormat::BoundedGlobal) => {
                let moved = transfer.data.first().map_or(transfer.ty, |&data| builder.ty(data));
                let extra = builder.integer(32, i64::from(moved.bits() / 8 * moved.lanes()) - 1);
                let size =
                    builder.intrinsic(Intrinsic::BUFFER_SIZE, ValueType::WORD, &[pointer.descriptor()], &[]);
                let bound = builder.usub_sat(size, extra);
                let is_within = builder.ult(pointer.position, bound);
                let pointer = self.convert(builder, pointer, Form::Global)?;
                builder.open_if(is_within);
                let result = self.emit(builder, pointer, transfer);
                let zero =
                    if transfer.ty == ValueType::Void { result } else { builder.zero(transfer.ty).into() };
                Ok(close(builder, transfer.ty, result, zero))
            }
            _ => Ok(self.emit(builder, pointer, transfer)),
        }
    }

    /// Whether an address is in a pool, and its offset there.
    pub(super) fn locate(
        &self,
        builder: &mut impl Build,
        address: Source,
        pool: Variable,
    ) -> (Source, Source) {
        let start = self.window(builder, pool);
        let size = builder
            .constant(self.address_bits, &[builder.globals().types().size(builder.globals()[pool].ty)]);
        let offset = builder.isub(address, start);
        (builder.ult(offset, size), resize(builder, offset, false, 32))
    }

    fn transfer_anywhere(
        &self,
        builder: &mut Builder<'_>,
        pointer: Pointer,
        transfer: Transfer<'_>,
        pools: &[AddressSpace],
    ) -> Result<Source, PassError> {
        let Some((&pool, others)) = pools.split_first() else {
            return Ok(self.emit(builder, pointer, transfer));
        };
        let Some(base) = self.base(pool) else {
            return self.transfer_anywhere(builder, pointer, transfer, others);
        };
        let (is_inside, number) = self.locate(builder, pointer.position, base);
        builder.open_if(is_inside);
        let inside = self.emit(builder, pointer.moved(number, Form::Offset(base)), transfer);
        builder.open_else();
        let outside = self.transfer_anywhere(builder, pointer, transfer, others)?;
        Ok(close(builder, transfer.ty, inside, outside))
    }

    fn emit(&self, builder: &mut Builder<'_>, pointer: Pointer, transfer: Transfer<'_>) -> Source {
        let (row, mut operands): (_, SmallVec<[Source; 4]>) = match pointer.form {
            Form::Offset(base) => (BY_OFFSET, smallvec![builder.variable(base).into()]),
            Form::Buffer => (BY_DESCRIPTOR, smallvec![pointer.descriptor()]),
            Form::Global | Form::Generic => (BY_ADDRESS, smallvec![]),
        };
        let most = self.target.most_displacement(asked_space(self.target, row, transfer.space));
        // A constant offset needs no addition as it is.
        let apart = pointer
            .apart
            .filter(|&(rest, constant)| constant <= most && builder.body().constant(rest.value).is_none());
        let (position, displacement) = apart.unwrap_or((pointer.position, 0));
        operands.push(position);
        operands.extend_from_slice(transfer.data);
        let mut attributes = (Attributes::new(transfer.rows[row]).like(&transfer.attributes))
            .with_if_listed(SPACE, transfer.space)
            .with(DISPLACEMENT, displacement);
        if let (Some(access), Some(alignment)) = (attributes.get(ACCESS), attributes.get(ALIGNMENT)) {
            let is_constant = transfer.rows[0] == LOADS[0] && transfer.space.is_read_only();
            attributes = (attributes.with(ALIGNMENT, alignment.max(pointer.alignment())))
                .with(ACCESS, if is_constant { access | Access::READ_ONLY } else { access });
        }
        let instruction = Instruction::new(Operation::Intrinsic(transfer.rows[row]), transfer.ty, &operands);
        builder.instruction(instruction.with_attributes(&attributes).with_flags(builder.flags()))
    }
}

fn close(builder: &mut Builder<'_>, ty: ValueType, then: Source, otherwise: Source) -> Source {
    if ty != ValueType::Void {
        return builder.close_with(then, otherwise).into();
    }
    builder.close();
    then
}
