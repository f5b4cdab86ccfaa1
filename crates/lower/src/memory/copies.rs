//! Turns whole copies into loads and stores.
//!
//! ```text
//! copy %to, %from    =>    %a = load (member %from, 0)
//!                          store (member %to, 0), %a
//!                          ...
//! ```
//!
//! A long array, or a long or unknown run of bytes, is copied by a loop.

use nacre_ir::attribute::{
    ACCESS, ALIGNMENT, Attributes, SCOPE, SOURCE_ACCESS, SOURCE_ALIGNMENT, SOURCE_SCOPE,
};
use nacre_ir::spirv::Scope;
use nacre_ir::{
    Access, Build, Builder, Edit, Instruction, Intrinsic, Module, Operation, PassError, Scalar, Source,
    Value, ValueType,
};

use crate::common::{Budget, aligned_after, count_up, may_have, try_rewrite, unsupported};

/// The most values of an array that are moved without a loop.
pub(super) const MOST_UNROLLED: u64 = 16;

/// One side of a copy.
#[derive(Clone, Copy)]
struct Side {
    pointer: Value,
    access: Access,
    alignment: u32,
    scope: Scope,
}

impl Side {
    fn moved(self, pointer: Value, multiple: u64) -> Self {
        let alignment = if self.alignment == 0 { 0 } else { aligned_after(self.alignment, multiple) };
        Self { pointer, alignment, ..self }
    }

    fn attributes(self, intrinsic: Intrinsic) -> Attributes {
        Attributes::new(intrinsic)
            .with(ACCESS, self.access)
            .with(ALIGNMENT, self.alignment)
            .with(SCOPE, self.scope)
    }
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    if !may_have(module, &[Intrinsic::COPY, Intrinsic::COPY_BYTES]) {
        return Ok(false);
    }
    let mut budget = Budget::new();
    try_rewrite(
        module,
        |_, _, it| matches!(it.operation, Operation::Intrinsic(Intrinsic::COPY | Intrinsic::COPY_BYTES)),
        |builder, _, instruction: Instruction<'_>| {
            let side = |operand, access, alignment, scope| Side {
                pointer: instruction.operand(operand),
                access: instruction.attribute(access),
                alignment: instruction.attribute(alignment),
                scope: instruction.attribute(scope),
            };
            let sides =
                [side(0, ACCESS, ALIGNMENT, SCOPE), side(1, SOURCE_ACCESS, SOURCE_ALIGNMENT, SOURCE_SCOPE)];
            match instruction.operands.get(2) {
                Some(&size) => copy_bytes(builder, sides, size, &mut budget)?,
                None => copy(builder, sides, &mut budget)?,
            }
            Ok(Edit::Remove)
        },
    )
}

fn copy(builder: &mut Builder<'_>, sides: [Side; 2], budget: &mut Budget) -> Result<(), PassError> {
    budget.spend()?;
    let pointee =
        |builder: &Builder<'_>, side: Side| builder.ty(side.pointer).pointer().expect("a pointer").1;
    let ([to, from], ty, types) = (sides, pointee(builder, sides[1]), builder.globals().types());
    if let Some(value_type) = types.value_type(ty) {
        let value = builder.intrinsic(
            Intrinsic::LOAD,
            value_type,
            &[from.pointer.into()],
            &from.attributes(Intrinsic::LOAD),
        );
        builder.intrinsic(
            Intrinsic::STORE,
            ValueType::Void,
            &[to.pointer.into(), value.into()],
            &to.attributes(Intrinsic::STORE),
        );
        return Ok(());
    }
    let Some(count) = types.part_count(ty) else {
        return unsupported("a copy of something of no fixed size");
    };
    let strides = sides.map(|side| types.element_stride(pointee(builder, side)));
    if let ([Some(to_stride), Some(from_stride)], true) = (strides, types.leaves(ty) > MOST_UNROLLED) {
        let (start, end) = (builder.integer(32, 0), builder.integer(32, count.into()));
        return count_up(builder, (start.into(), 1, end.into()), |builder, index| {
            let parts = [(to, to_stride), (from, from_stride)]
                .map(|(side, stride)| side.moved(builder.element(side.pointer, index), stride));
            copy(builder, parts, budget)
        });
    }
    let offsets = sides.map(|side| types.member_offsets(pointee(builder, side)).collect::<Vec<_>>());
    (0..count).try_for_each(|index| {
        let parts = [0, 1].map(|side| {
            let offset = strides[side]
                .map_or_else(|| offsets[side][index as usize], |it| it.wrapping_mul(index.into()));
            sides[side].moved(builder.part(sides[side].pointer, index), offset)
        });
        copy(builder, parts, budget)
    })
}

fn copy_bytes(
    builder: &mut Builder<'_>,
    sides: [Side; 2],
    size: Source,
    budget: &mut Budget,
) -> Result<(), PassError> {
    let known = builder.body().constant_splat(size);
    let in_words = known.is_some_and(|size| size % 4 == 0) && sides.iter().all(|side| side.alignment >= 4);
    let (scalar, step) = if in_words { (Scalar::U32, 4) } else { (Scalar::U8, 1) };
    let unit = builder.globals_mut().types_mut().vector(scalar, 1);
    let starts = sides.map(|side| {
        let (space, _) = builder.ty(side.pointer).pointer().expect("a pointer");
        side.moved(builder.cast(side.pointer, space, unit, 0), step.into())
    });
    let mut copy_at = |builder: &mut Builder<'_>, index: Source| {
        let units = starts.map(|side| Side { pointer: builder.offset(side.pointer, index, step), ..side });
        copy(builder, units, budget)
    };
    let bits = builder.globals().types().address_bits();
    let count = match known.map(|size| size / u64::from(step)) {
        Some(count @ ..=MOST_UNROLLED) => {
            return (0..count as i64).try_for_each(|index| {
                let index = builder.integer(32, index);
                copy_at(builder, index.into())
            });
        }
        Some(count) => builder.constant(if count >> 31 == 0 { 32 } else { bits }, &[count]).into(),
        None => crate::common::resize(builder, size, false, bits),
    };
    let start = builder.zero(builder.ty(count));
    count_up(builder, (start.into(), 1, count), copy_at)
}
