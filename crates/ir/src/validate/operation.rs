//! ALU instructions, derefs and calls. Their operands are known to exist and be in form.

use nacre_ir_opcodes::AluOp;

use super::{Check, Shown, is_index, same};
use crate::{Body, Deref, Function, Functions, Instruction, Intrinsic, Module, TypeKind, Types, ValueType};

#[inline]
pub(super) fn operand_count(instruction: &Instruction<'_>, wanted: usize) -> Check {
    let actual = instruction.operands.len();
    require!(actual == wanted, "it has {actual} operands, but takes {wanted}");
    Ok(())
}

#[inline]
pub(super) fn alu(body: &Body, op: AluOp, instruction: &Instruction<'_>) -> Check {
    let info = op.info();
    require!(!info.is_derivative(), "a derivative is an intrinsic");
    operand_count(instruction, info.inputs().len())?;
    let inputs = info.inputs().iter().map(|input| (input.bits(), input.lanes()));
    let bits = signature(body, instruction, (info.output().bits(), info.output().lanes()), inputs)?;
    require!(info.supports_bits(bits), "{op} does not work on {bits} bits");
    Ok(())
}

/// Checks operands and result against the `(bits, lanes)` that each must have. Where a bit size
/// is 0 they all share one, which is returned; where a lane count is 0 it is the result's.
#[inline]
pub(super) fn signature(
    body: &Body,
    instruction: &Instruction<'_>,
    output: (u8, u8),
    inputs: impl Iterator<Item = (u8, u8)>,
) -> Check<u8> {
    let result = instruction.ty;
    require!(result.is_number(), "the result is {}, but must be a number", Shown(result));
    let mut shared = 0;
    let mut wanted = |(bits, lanes): (u8, u8), actual: ValueType| {
        if bits == 0 && shared == 0 {
            shared = actual.bits();
        }
        ValueType::number(
            if bits == 0 { shared } else { bits },
            if lanes == 0 { result.lanes() } else { lanes },
        )
    };
    for (index, (input, &operand)) in inputs.zip(instruction.operands).enumerate() {
        let actual = body.source_type(operand);
        let wanted = wanted(input, actual);
        require!(actual == wanted, "operand {index} is {}, but must be {}", Shown(actual), Shown(wanted));
    }
    same("the result", result, wanted(output, result))?;
    Ok(shared)
}

pub(super) fn alignment(alignment: u32) -> Check {
    require!(alignment == 0 || alignment.is_power_of_two(), "the alignment {alignment} is no power of two");
    Ok(())
}

#[inline]
pub(super) fn deref(types: &Types, body: &Body, step: Deref, instruction: &Instruction<'_>) -> Check {
    let indexed = matches!(step, Deref::Element | Deref::Offset(_));
    operand_count(instruction, 1 + usize::from(indexed))?;
    let base = body.ty(instruction.operand(0));
    if let Deref::Cast(known) = step {
        require!(instruction.ty.pointer().is_some(), "a cast gives a pointer");
        if base.pointer().is_none() {
            same("an address", base, ValueType::number(types.address_bits(), 1))?;
        }
        return alignment(known);
    }
    let (space, whole) = base.pointer().ok_or("operand 0 is not a pointer")?;
    if indexed {
        let index = body.ty(instruction.operand(1));
        require!(is_index(index), "the index is {}, but must be one integer", Shown(index));
    }
    let pointee = match step {
        Deref::Member(index) => types.members(whole).get(index as usize).ok_or("there is no such member")?.ty,
        Deref::Element => types.element(whole).ok_or("the pointee has no elements")?,
        _ => whole,
    };
    same("the result", instruction.ty, ValueType::Pointer { space, pointee })
}

pub(super) fn call(functions: &Functions, body: &Body, callee: Function, call: &Instruction<'_>) -> Check {
    let callee = functions.get(callee).ok_or("the function has been removed")?;
    operand_count(call, callee.parameters.len())?;
    for (index, (parameter, operand)) in callee.parameters.iter().zip(call.operands).enumerate() {
        let (actual, wanted) = (body.ty(operand.value), parameter.ty);
        require!(actual == wanted, "argument {index} is {}, but must be {}", Shown(actual), Shown(wanted));
    }
    same("the result", call.ty, callee.result)
}

/// Checks that the function takes and gives what the intrinsic, which has been checked, has for it.
pub(super) fn callback(
    module: &Module,
    body: &Body,
    intrinsic: Intrinsic,
    callee: Function,
    instruction: &Instruction<'_>,
) -> Check {
    let callee = module.functions().get(callee).ok_or("the function has been removed")?;
    let element = |ty: ValueType| match ty {
        ValueType::Opaque(handle) => match module.globals().types()[handle] {
            TypeKind::CooperativeMatrix { element, .. } | TypeKind::SymbolicMatrix { element, .. } => {
                ValueType::number(element.bits(), 1)
            }
            _ => ty,
        },
        _ => ty,
    };
    let result = element(instruction.ty);
    let first: &[_] = if intrinsic == Intrinsic::MATRIX_MAP { &[ValueType::WORD; 2] } else { &[result] };
    let given = instruction.operands.iter().map(|operand| element(body.ty(operand.value)));
    let fits = callee.parameters.iter().map(|parameter| parameter.ty).eq(first.iter().copied().chain(given));
    require!(fits, "the function's parameters do not fit the operands");
    same("the function's result", callee.result, result)
}
