//! Turns accesses to buffers into accesses by address, and then their bounds into tests.
//!
//! ```text
//! %x = load_buffer %d, %o    =>    %x = load_bounded (buffer_address %d), (buffer_size %d), %o
//!
//!                            =>    if (ult %o, %size) { %y = load_based %address, %o }
//!                                  %x = phi %y, 0
//! ```
//!
//! Both come after merging, so that neighbours share one access and one test.

use nacre_ir::{
    AddressFormat, AddressSpace, Build, Edit, Flags, Instruction, Intrinsic, Module, Operation, PassError,
    Source, Target, ValueType,
};

use super::lowered::{BASED, BOUNDED, BY_ADDRESS, BY_DESCRIPTOR, Lowered};
use crate::common::{add_constant, aligned_after, lane_of, resize, try_rewrite};
use crate::in_place::try_replace;

/// Whether a descriptor is itself what `query` asks for: it starts with the address, and the size follows.
fn holds(descriptor: ValueType, query: Intrinsic) -> bool {
    let words = u32::from(descriptor.bits()) * u32::from(descriptor.lanes()) / 32;
    descriptor.bits() >= 32 && words >= if query == Intrinsic::BUFFER_SIZE { 3 } else { 2 }
}

/// Builds `buffer_address` or `buffer_size`, or takes the answer from the descriptor.
fn ask(builder: &mut impl Build, query: Intrinsic, descriptor: Source) -> Source {
    let (ty, is_size) = (builder.ty(descriptor), query == Intrinsic::BUFFER_SIZE);
    if !holds(ty, query) {
        return builder
            .intrinsic(query, ValueType::number(if is_size { 32 } else { 64 }, 1), &[descriptor], &[])
            .into();
    }
    // What is read from a descriptor is a plain number, which needs no mark.
    let flags = builder.flags();
    builder.set_flags(Flags::NONE);
    let [first, second, third] =
        [0, 1, 2].map(|lane| lane_of(builder.body(), descriptor, lane.min(ty.lanes() - 1)));
    let answer = match (is_size, ty.bits()) {
        (false, 64) => first,
        (false, _) => builder.pack_64_2x32_split(first, second),
        (true, 64) => builder.u2u32(second),
        (true, _) => third,
    };
    builder.set_flags(flags);
    answer
}

/// Builds `model` at `offset` bytes past `base`, with no test.
fn unbounded(
    builder: &mut impl Build,
    target: &Target,
    lowered: Lowered,
    model: &Instruction<'_>,
    [base, offset]: [Source; 2],
) -> Source {
    let whole = builder.body().constant_splat(offset).map(|offset| offset + u64::from(lowered.displacement));
    match whole {
        Some(whole) if whole <= target.most_displacement(AddressSpace::Global).into() => {
            lowered.in_row(builder, model, (BY_ADDRESS, &[base]), whole as u32)
        }
        _ if target.based_accesses => {
            lowered.in_row(builder, model, (BASED, &[base, offset]), lowered.displacement)
        }
        _ => {
            let offset = resize(builder, offset, false, 64);
            let address = builder.iadd(base, offset);
            lowered.in_row(builder, model, (BY_ADDRESS, &[address]), lowered.displacement)
        }
    }
}

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let is_late = |it: &Lowered| it.row == BY_DESCRIPTOR && target.addresses_buffers_late(it.space);
    try_replace(
        module,
        |_, body, instruction| match instruction.operation {
            // Only a storage buffer has a run-time array.
            Operation::Intrinsic(Intrinsic::BUFFER_SIZE) => {
                target.addresses_buffers_late(AddressSpace::Storage)
                    && holds(body.ty(instruction.operand(0)), Intrinsic::BUFFER_SIZE)
            }
            _ => Lowered::of(target, body, instruction).as_ref().is_some_and(is_late),
        },
        |builder, _, model| {
            let descriptor = model.operands[0];
            let Some(lowered) = Lowered::of(target, builder.body(), &model) else {
                return Ok(ask(builder, Intrinsic::BUFFER_SIZE, descriptor).into());
            };
            let (base, offset) = (ask(builder, Intrinsic::BUFFER_ADDRESS, descriptor), model.operands[1]);
            if !target.checks_bounds(lowered.space)
                && target.address_format(lowered.space) != AddressFormat::BoundedGlobal
            {
                return Ok(unbounded(builder, target, lowered, &model, [base, offset]).into());
            }
            let size = ask(builder, Intrinsic::BUFFER_SIZE, descriptor);
            Ok(lowered.in_row(builder, &model, (BOUNDED, &[base, size, offset]), lowered.displacement).into())
        },
    )
}

pub(crate) fn test_bounds(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    try_rewrite(
        module,
        |_, body, it| {
            !target.bounded_accesses && Lowered::of(target, body, it).is_some_and(|it| it.row == BOUNDED)
        },
        |builder, _, model| {
            let (Some(lowered), &[base, size, offset, ..]) =
                (Lowered::of(target, builder.body(), &model), model.operands)
            else {
                return Ok(Edit::Keep);
            };
            // The size counts as rounded up, so it is enough that the last aligned piece starts within it.
            let (bytes, granularity) = (lowered.access.bytes(), target.bounds_granularity(lowered.space));
            let piece = aligned_after(lowered.alignment.min(granularity), bytes.into());
            let last = lowered.displacement.saturating_add(bytes - piece);
            let is_within = match builder.body().constant_splat(offset) {
                Some(known) if known + u64::from(last) <= u32::MAX.into() => {
                    let last = add_constant(builder, offset, last.into());
                    builder.ult(last, size)
                }
                _ => {
                    let extra = builder.constant(32, &[last.into()]);
                    let bound = if last == 0 { size } else { builder.usub_sat(size, extra) };
                    builder.ult(offset, bound)
                }
            };
            builder.open_if(is_within);
            let result = unbounded(builder, target, lowered, &model, [base, offset]);
            if model.ty == ValueType::Void {
                builder.close();
                return Ok(Edit::Remove);
            }
            let zero = builder.zero(model.ty);
            Ok(builder.close_with(result, zero).into())
        },
    )
}
