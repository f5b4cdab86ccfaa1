//! Builds the loads, stores and atomics of pointers that have become numbers.

use nacre_ir::attribute::{ACCESS, ALIGNMENT, Attributes, SPACE};
use nacre_ir::{
    Access, AddressFormat, AddressSpace, Build, Builder, Flags, Instruction, Intrinsic, Operation, PassError,
    Source, ValueType, Variable,
};
use smallvec::{SmallVec, smallvec};

use super::pointer::{Form, Memory, Pointer};
use crate::common::resize;

/// The intrinsics for one kind of access: by offset, by descriptor and by address.
pub(super) type Rows = [Intrinsic; 3];
pub(super) const BY_OFFSET: usize = 0;
const BY_DESCRIPTOR: usize = 1;
const BY_ADDRESS: usize = 2;
pub(super) const LOADS: Rows = [Intrinsic::LOAD_OFFSET, Intrinsic::LOAD_BUFFER, Intrinsic::LOAD_GLOBAL];
pub(super) const STORES: Rows = [Intrinsic::STORE_OFFSET, Intrinsic::STORE_BUFFER, Intrinsic::STORE_GLOBAL];
pub(super) const ATOMICS: Rows =
    [Intrinsic::ATOMIC_OFFSET, Intrinsic::ATOMIC_BUFFER, Intrinsic::ATOMIC_GLOBAL];
pub(super) const EXCHANGES: Rows = [
    Intrinsic::COMPARE_EXCHANGE_OFFSET,
    Intrinsic::COMPARE_EXCHANGE_BUFFER,
    Intrinsic::COMPARE_EXCHANGE_GLOBAL,
];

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
            (Form::Buffer, AddressFormat::Global) => {
                let pointer = self.convert(builder, pointer, Form::Global)?;
                Ok(emit(builder, pointer, transfer))
            }
            (Form::Buffer, AddressFormat::BoundedGlobal) => {
                let moved = transfer.data.first().map_or(transfer.ty, |&data| builder.ty(data));
                let extra = builder.integer(32, i64::from(moved.bits() / 8 * moved.lanes()) - 1);
                let size = builder.intrinsic(
                    Intrinsic::BUFFER_SIZE,
                    ValueType::WORD,
                    &[pointer.descriptor(builder)],
                    &[],
                );
                let bound = builder.usub_sat(size, extra);
                let is_within = builder.ult(pointer.position(builder), bound);
                let pointer = self.convert(builder, pointer, Form::Global)?;
                builder.open_if(is_within);
                let result = emit(builder, pointer, transfer);
                let zero =
                    if transfer.ty == ValueType::Void { result } else { builder.zero(transfer.ty).into() };
                Ok(close(builder, transfer.ty, result, zero))
            }
            _ => Ok(emit(builder, pointer, transfer)),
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
        let Some((&pool, others)) = pools.split_first() else { return Ok(emit(builder, pointer, transfer)) };
        let Some(base) = self.base(pool) else {
            return self.transfer_anywhere(builder, pointer, transfer, others);
        };
        let (is_inside, number) = self.locate(builder, pointer.number, base);
        builder.open_if(is_inside);
        let inside = emit(builder, Pointer { number, form: Form::Offset(base), ..pointer }, transfer);
        builder.open_else();
        let outside = self.transfer_anywhere(builder, pointer, transfer, others)?;
        Ok(close(builder, transfer.ty, inside, outside))
    }
}

fn close(builder: &mut Builder<'_>, ty: ValueType, then: Source, otherwise: Source) -> Source {
    if ty != ValueType::Void {
        return builder.close_with(then, otherwise).into();
    }
    builder.close();
    then
}

fn emit(builder: &mut Builder<'_>, pointer: Pointer, transfer: Transfer<'_>) -> Source {
    let (row, mut operands): (_, SmallVec<[Source; 4]>) = match pointer.form {
        Form::Offset(base) => (BY_OFFSET, smallvec![builder.variable(base).into()]),
        Form::Buffer => (BY_DESCRIPTOR, smallvec![pointer.descriptor(builder)]),
        Form::Global | Form::Generic => (BY_ADDRESS, smallvec![]),
    };
    operands.push(pointer.position(builder));
    operands.extend_from_slice(transfer.data);
    let mut attributes = transfer.attributes;
    if transfer.rows[row] == Intrinsic::LOAD_BUFFER {
        attributes = Attributes::new(Intrinsic::LOAD_BUFFER).like(&attributes).with(SPACE, transfer.space);
    }
    if let (Some(access), Some(alignment)) = (attributes.get(ACCESS), attributes.get(ALIGNMENT)) {
        let is_constant = transfer.rows == LOADS && transfer.space.is_read_only();
        attributes = (attributes.with(ALIGNMENT, alignment.max(pointer.alignment())))
            .with(ACCESS, if is_constant { access | Access::READ_ONLY } else { access });
    }
    let instruction = Instruction::new(Operation::Intrinsic(transfer.rows[row]), transfer.ty, &operands);
    builder.instruction(instruction.with_attributes(&attributes).with_flags(builder.flags()))
}

/// A lowered load or store.
#[derive(Clone, Copy)]
pub(super) struct Lowered {
    /// Its position in [`LOADS`] or [`STORES`].
    pub(super) row: usize,
    /// The index of the operand that is the offset or the address.
    pub(super) position: usize,
    pub(super) access: nacre_ir::MemoryAccess,
}

impl Lowered {
    pub(super) fn of(body: &nacre_ir::Body, instruction: &Instruction<'_>) -> Option<Self> {
        let Operation::Intrinsic(intrinsic) = instruction.operation else { return None };
        let found = LOADS.iter().chain(&STORES).position(|&row| row == intrinsic)?;
        let (row, writes) = (found % 3, found >= 3);
        let position = usize::from(row != BY_ADDRESS);
        let space = match row {
            BY_OFFSET => body.ty(instruction.operand(0)).pointer()?.0,
            BY_DESCRIPTOR => instruction.find_attribute(SPACE).unwrap_or(AddressSpace::Storage),
            _ => AddressSpace::Global,
        };
        let ty = if writes { body.ty(instruction.operand(position + 1)) } else { instruction.ty };
        let access = nacre_ir::MemoryAccess::new(
            space,
            writes,
            ty.bits(),
            ty.lanes(),
            instruction.attribute(ALIGNMENT).max(1),
        );
        Some(Self { row, position, access }).filter(|_| ty.bits() >= 8)
    }

    /// Builds an access like `model` at another position, with another alignment and type.
    pub(super) fn rebuild(
        self,
        builder: &mut impl Build,
        model: &Instruction<'_>,
        (position, alignment): (Source, u32),
        (ty, stored): (ValueType, Option<Source>),
    ) -> Source {
        let operands: SmallVec<[Source; 3]> =
            model.operands[..self.position].iter().copied().chain([position]).chain(stored).collect();
        let attributes = model.copy_attributes().with(ALIGNMENT, alignment);
        // The bytes may now be those of half a number, or of two.
        let flags = model.flags.without(Flags::RELAXATION);
        let mut instruction = model.with_operands(&operands).with_attributes(&attributes).with_flags(flags);
        instruction.ty = if stored.is_some() { ValueType::Void } else { ty };
        builder.instruction(instruction)
    }
}
