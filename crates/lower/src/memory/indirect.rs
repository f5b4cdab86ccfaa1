//! Turns a variable index into selects among constant ones.
//!
//! ```text
//! %r = load (element @a, %i)    =>    %x = load (element @a, 0)
//!                                     %y = load (element @a, 1)
//!                                     %r = bcsel (ieq %i, 1), %y, %x
//! ```
//!
//! This is done for the small private arrays, which the optimizer can then keep in registers, and
//! for the lanes of inputs and outputs. An index that is out of range reads the first element, and
//! writes nothing.

use std::cell::Cell;

use nacre_ir::{
    AddressSpace, Body, Build, Deref, Edit, Globals, Instruction, Intrinsic, Module, Operation, PassError,
    Source, Target, TypeKind, Value, ValueType,
};
use smallvec::SmallVec;

use crate::common::{in_place_of, path_of, try_rewrite};
use crate::in_place::try_replace;

/// A deref, and the number of elements to select among if it is to be resolved.
type Step = (Value, Option<u32>);

fn plan(
    globals: &Globals,
    target: &Target,
    body: &Body,
    access: &Instruction<'_>,
) -> Option<SmallVec<[Step; 4]>> {
    let Operation::Intrinsic(intrinsic) = access.operation else { return None };
    let moved = match intrinsic {
        Intrinsic::STORE => body.ty(access.operand(1)),
        _ if intrinsic == Intrinsic::LOAD || crate::stage::interface::is_interpolation(intrinsic) => {
            access.ty
        }
        _ => return None,
    };
    // Far more accesses come here than are lowered.
    let (space, _) = body.ty(access.operand(0)).pointer()?;
    if !(space.is_private() || matches!(space, AddressSpace::Input | AddressSpace::Output))
        || body.operation(access.operand(0)).floats()
    {
        return None;
    }
    let (variable, steps) = path_of(body, access.operand(0)).filter(|_| moved.is_number())?;
    let (space, types) = (globals[variable].space, globals.types());
    let is_interface = matches!(space, AddressSpace::Input | AddressSpace::Output);
    let steps: SmallVec<[Step; 4]> = (steps.into_iter())
        .map(|step| {
            let whole = body.ty(body.operand(step, 0)).pointer().expect("a pointer").1;
            let varies = body.operation(step) == Operation::Deref(Deref::Element)
                && body.constant(body.operand(step, 1)).is_none()
                && (!is_interface || matches!(types[whole], TypeKind::Vector { .. }));
            (step, types.part_count(whole).filter(|_| varies))
        })
        .collect();
    let count = steps.iter().filter_map(|step| step.1).reduce(u32::saturating_mul)?;
    (is_interface || space.is_private() && count <= target.select_elements).then_some(steps)
}

/// Builds a store to an output if a condition holds.
type StoreIf<B> = fn(&mut B, Source, Instruction<'_>) -> Source;

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let has_branches = Cell::new(false);
    let changed = try_replace(
        module,
        |globals, body, access| {
            let is_wanted = plan(globals, target, body, access).is_some();
            let branches = is_wanted && access.ty == ValueType::Void && !is_private(body, access.operand(0));
            has_branches.set(has_branches.get() || branches);
            is_wanted && !branches
        },
        |cursor, _, access| {
            Ok(lower(cursor, target, &access, |_, _, _| unreachable!("such a store is not picked")))
        },
    )?;
    if !has_branches.get() {
        return Ok(changed);
    }
    try_rewrite(
        module,
        |globals, body, access| plan(globals, target, body, access).is_some(),
        |builder, _, access| {
            Ok(lower(builder, target, &access, |builder, chosen, store| {
                builder.open_if(chosen);
                let store = builder.instruction(store);
                builder.close();
                store
            }))
        },
    )
}

fn is_private(body: &Body, pointer: Value) -> bool {
    body.ty(pointer).pointer().is_some_and(|(space, _)| space.is_private())
}

fn lower<B: Build>(builder: &mut B, target: &Target, access: &Instruction<'_>, store_if: StoreIf<B>) -> Edit {
    let Some(steps) = plan(builder.globals(), target, builder.body(), access) else { return Edit::Keep };
    let root = builder.body().operand(steps[0].0, 0);
    let result = follow(builder, (access, store_if), root, &steps, None);
    if access.ty == ValueType::Void { Edit::Remove } else { result.into() }
}

/// Makes the access at the end of `steps` from `pointer`; a store only if `chosen` is true.
fn follow<B: Build>(
    builder: &mut B,
    access: (&Instruction<'_>, StoreIf<B>),
    pointer: Value,
    steps: &[Step],
    chosen: Option<Source>,
) -> Source {
    let Some((&(step, count), rest)) = steps.split_first() else {
        return finish(builder, access, pointer, chosen);
    };
    if let Operation::Deref(Deref::Member(member)) = builder.body().operation(step) {
        let pointer = builder.member(pointer, member);
        return follow(builder, access, pointer, rest, chosen);
    }
    let index = builder.body().operand(step, 1);
    let Some(count) = count else {
        let pointer = builder.element(pointer, index);
        return follow(builder, access, pointer, rest, chosen);
    };
    let bits = builder.ty(index).bits();
    let mut result = None;
    for position in 0..u64::from(count).min(1 << (bits - 1)) {
        let constant = builder.constant(bits, &[position]);
        let (element, is_here) = (builder.element(pointer, constant), builder.ieq(index, constant));
        let all_here = chosen.map_or(is_here, |chosen| builder.iand(chosen, is_here));
        let value = follow(builder, access, element, rest, Some(all_here));
        result = Some(match result {
            Some(others) if access.0.ty != ValueType::Void => {
                in_place_of(builder, access.0, |builder| builder.bcsel(is_here, value, others))
            }
            _ => value,
        });
    }
    result.expect("an array has an element")
}

fn finish<B: Build>(
    builder: &mut B,
    (access, store_if): (&Instruction<'_>, StoreIf<B>),
    pointer: Value,
    chosen: Option<Source>,
) -> Source {
    let mut operands: SmallVec<[Source; 2]> = access.operands.into();
    operands[0] = pointer.into();
    match chosen.filter(|_| access.ty == ValueType::Void) {
        Some(chosen) if is_private(builder.body(), pointer) => {
            let old = builder.load(pointer);
            operands[1] = builder.bcsel(chosen, operands[1], old);
        }
        // Another invocation may be writing the other lanes of an output.
        Some(chosen) => return store_if(builder, chosen, access.with_operands(&operands)),
        None => {}
    }
    builder.instruction(access.with_operands(&operands))
}
