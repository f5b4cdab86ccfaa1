//! Turns the operations that need a precise math library into calls.

use crate::{
    AddressSpace, AluOp, Body, Build, Builder, Function, Instruction, Operation, Source, Type, ValueType,
    VariableData, rewrite,
};
use arrayvec::ArrayVec;
use hashbrown::HashMap;
use nacre_ir_opcodes::BaseType;

use super::Importer;
use super::{Exports, LinkError, mismatch};

/// The mangled name of the OpenCL C function that computes `op` for floats of `bits` bits.
fn mangled(op: AluOp, bits: u8) -> String {
    // A library's `lgamma` may itself be made of `lgamma_r`.
    let (name, pointer) = match op {
        AluOp::ClLgamma | AluOp::ClLgammaSign => ("lgamma_r", "Pi"),
        AluOp::ClRemquo => ("remquo", "Pi"),
        // OpenCL C has no such function, so `with_sign_of_divisor` finishes the work.
        AluOp::ClMod => ("fmod", ""),
        _ => (op.name().trim_start_matches("cl_"), ""),
    };
    let letters = op.info().inputs().iter().map(|input| match (input.base(), bits) {
        (BaseType::Float, 16) => "Dh",
        (BaseType::Float, 32) => "f",
        (BaseType::Float, _) => "d",
        _ => "i",
    });
    format!("_Z{}{name}{}{pointer}", name.len(), letters.collect::<String>())
}

fn key(body: &Body, instruction: &Instruction<'_>) -> Option<(AluOp, u8)> {
    match instruction.operation {
        Operation::Alu(op) if op.info().is_library() => Some((op, body.ty(instruction.operand(0)).bits())),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Callee {
    function: Function,
    result: ValueType,
    /// The type of the integer that it stores through a last parameter.
    stored: Option<Type>,
}

/// Goes round by round, since the library's functions use each other through the same operations.
pub(super) fn replace_operations(importer: &mut Importer<'_>, exports: &Exports) -> Result<(), LinkError> {
    let mut callees = HashMap::new();
    loop {
        let bodies = importer.module.functions().bodies();
        let used: Vec<_> = bodies
            .flat_map(|body| body.values().filter_map(|value| key(body, &body.instruction(value))))
            .collect();
        for (op, bits) in used {
            if !callees.contains_key(&(op, bits)) {
                callees.insert((op, bits), callee(importer, exports, op, bits)?);
            }
        }
        importer.finish()?;
        let find = |body: &Body, instruction: &Instruction<'_>| *callees.get(&key(body, instruction)?)?;
        let changed = rewrite(
            importer.module,
            |body, instruction| find(body, instruction).is_some(),
            |builder, instruction| {
                let callee = find(builder.body(), &instruction).expect("an instruction that was picked");
                call_for_each_lane(builder, &instruction, callee).into()
            },
        );
        if !changed {
            return Ok(());
        }
    }
}

fn callee(
    importer: &mut Importer<'_>,
    exports: &Exports,
    op: AluOp,
    bits: u8,
) -> Result<Option<Callee>, LinkError> {
    let name = mangled(op, bits);
    let Some(&export) = exports.functions.get(name.as_str()) else { return Ok(None) };
    let function = importer.function(export)?;
    let data = &importer.module.functions()[function];
    let stored = match data.parameters.last().and_then(|last| last.ty.pointer()) {
        Some((AddressSpace::Function, pointee)) => Some(pointee),
        _ => None,
    };
    let types = importer.module.globals().types();
    let stores_word = stored.is_some_and(|ty| types.value_type(ty) == Some(ValueType::WORD));
    let result = ValueType::number(if op == AluOp::ClIlogb { 32 } else { bits }, 1);
    if data.result != result || stores_word != name.ends_with("Pi") {
        return Err(mismatch(Some(&name)));
    }
    Ok(Some(Callee { function, result, stored: stored.filter(|_| stores_word) }))
}

fn call_for_each_lane(builder: &mut Builder<'_>, instruction: &Instruction<'_>, callee: Callee) -> Source {
    let pointer = callee.stored.map(|ty| {
        let variable = builder.globals_mut().add_variable(VariableData::new(AddressSpace::Function, ty));
        builder.variable(variable)
    });
    let gives_stored = matches!(instruction.operation, Operation::Alu(AluOp::ClLgammaSign | AluOp::ClRemquo));
    let call = |lane| {
        let operands = instruction.operands.iter().map(|operand| operand.lane(lane));
        let arguments: ArrayVec<Source, 3> = operands.chain(pointer.map(Source::from)).collect();
        let result = builder.call(callee.function, callee.result, &arguments);
        Source::from(pointer.filter(|_| gives_stored).map_or(result, |pointer| builder.load(pointer)))
    };
    let lanes: ArrayVec<Source, 16> = (0..instruction.ty.lanes()).map(call).collect();
    let result = builder.vector(&lanes);
    match instruction.operation {
        Operation::Alu(AluOp::ClMod) => with_sign_of_divisor(builder, result, instruction.operands[1]),
        _ => result,
    }
}

/// Turns the result of `cl_fmod` into that of `cl_mod`.
fn with_sign_of_divisor(builder: &mut Builder<'_>, remainder: Source, divisor: Source) -> Source {
    let (zero, signs) = (builder.integer(builder.ty(remainder).bits(), 0), builder.ixor(remainder, divisor));
    let (differs, is_zero) = (builder.ilt(signs, zero), builder.feq(remainder, zero));
    let (negated, shifted) = (builder.fneg(remainder), builder.fadd(remainder, divisor));
    let turned = builder.bcsel(is_zero, negated, shifted);
    builder.bcsel(differs, turned, remainder)
}
