//! Moves the private variables that have an initializer and are only read into constant memory, so
//! that no invocation has to fill a table of its own.
//!
//! ```text
//! var @table: private array<u32, 3> = [1, 2, 4]    =>    var @table: constant array<u32, 3> = [1, 2, 4]
//! ```

use nacre_ir::{
    AddressSpace, Build, Constant, ConstantData, Cursor, Deref, Edit, Globals, Instruction, Intrinsic,
    Module, Operation, PassError, Type, TypeKind, ValueType, Variable,
};

use crate::common::path_of;
use crate::in_place::{pick, replace};

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    if !globals.variables().any(|(_, data)| data.space == AddressSpace::Private && data.initializer.is_some())
    {
        return Ok(false);
    }
    let mut moves = globals.variable_table(false);
    let is_plain = super::layout::plain_types(globals.types());
    for (variable, data) in globals.variables() {
        moves[variable] =
            data.space == AddressSpace::Private && data.initializer.is_some() && is_plain[data.ty];
    }
    if !moves.values().any(|&moves| moves) {
        return Ok(false);
    }
    for (_, constant) in globals.constants() {
        if let ConstantData::Address { variable, .. } = *constant {
            moves[variable] = false;
        }
    }
    for body in functions.bodies() {
        let returned = body.blocks().filter_map(|block| body.block_operand(block));
        let written = body.values_with(|it| !matches!(it, Operation::Alu(_))).flat_map(|user| {
            let operands = body.operands(user).iter().enumerate();
            operands.filter(move |it| !only_reads(body.operation(user), it.0)).map(|it| it.1.value)
        });
        for (variable, _) in returned.chain(written).filter_map(|pointer| path_of(body, pointer)) {
            moves[variable] = false;
        }
    }
    let moved: Vec<Variable> = globals.variables().map(|it| it.0).filter(|it| moves[*it]).collect();
    moved.iter().for_each(|&variable| globals[variable].space = AddressSpace::Constant);
    for body in functions.bodies_mut() {
        let old: Vec<_> = body.variables().filter(|&(variable, _)| moves[variable]).collect();
        if old.is_empty() {
            continue;
        }
        let mut new = body.value_table(None);
        for (variable, pointer) in old {
            new[pointer] =
                Some(body.add_floating(Operation::Variable(variable), globals[variable].pointer_type()));
        }
        body.replace_uses(|value| new.get(value).copied().flatten());
        let steps = pick(body, |value| {
            matches!(body.operation(value), Operation::Deref(Deref::Member(_) | Deref::Element))
                && matches!(body.ty(value).pointer(), Some((AddressSpace::Private, _)))
        });
        replace(globals, body, &steps, &mut |cursor, step| Ok(follow_parent(cursor, step)))?;
    }
    Ok(!moved.is_empty())
}

fn only_reads(operation: Operation, operand: usize) -> bool {
    matches!(
        (operation, operand),
        (Operation::Deref(Deref::Member(_) | Deref::Element) | Operation::Intrinsic(Intrinsic::LOAD), _)
            | (Operation::Intrinsic(Intrinsic::COPY), 1)
    )
}

/// Gives a member or an element the space of what it is part of.
fn follow_parent(cursor: &mut Cursor<'_>, mut step: Instruction<'_>) -> Edit {
    match (cursor.ty(step.operands[0]).pointer(), &mut step.ty) {
        (Some((moved, _)), ValueType::Pointer { space, .. }) if moved != *space => *space = moved,
        _ => return Edit::Keep,
    }
    cursor.emit(step).into()
}

/// The bytes of a variable's initializer, as lowered loads expect to find them.
///
/// There are none if it has no initializer, is over 16 MiB, or holds an address or the size of a
/// descriptor.
pub fn initial_bytes(globals: &Globals, variable: Variable) -> Option<Vec<u8>> {
    let (data, types) = (&globals[variable], globals.types());
    let size = Some(types.size(data.ty)).filter(|&size| size <= 1 << 24)?;
    let mut bytes = vec![0; size as usize];
    let mut pending: Vec<(Constant, Type, u64)> = vec![(data.initializer?, data.ty, 0)];
    // Members may overlap or be empty, so the size alone does not bound the work.
    for _ in 0..1 << 26 {
        let Some((constant, ty, start)) = pending.pop() else { return Some(bytes) };
        let stride = types.element_stride(ty).unwrap_or(0);
        match &globals[constant] {
            ConstantData::Zero | ConstantData::Undef => {}
            ConstantData::Composite(parts) if types.element(ty).is_some() => {
                let element = types.element(ty)?;
                pending
                    .extend((0..).zip(parts).map(|(index, &part)| (part, element, start + index * stride)));
            }
            ConstantData::Composite(parts) => {
                let members = types.members(ty).iter().zip(types.member_offsets(ty));
                pending.extend(
                    parts.iter().zip(members).map(|(&part, (member, at))| (part, member.ty, start + at)),
                );
            }
            ConstantData::Lanes(lanes) => {
                let each = if let TypeKind::Array { element, .. } = types[ty] { element } else { ty };
                let width = types.size(types.element(each).unwrap_or(each)) as usize;
                let (count, step) = (
                    u64::from(types.value_type(each)?.lanes().max(1)),
                    types.element_stride(each).unwrap_or(0),
                );
                for (index, lane) in (0..).zip(lanes) {
                    let at = (start + index / count * stride + index % count * step) as usize;
                    bytes.get_mut(at..at + width)?.copy_from_slice(&lane.to_le_bytes()[..width]);
                }
            }
            _ => return None,
        }
    }
    None
}
