//! Calls, and the intrinsics that are given a function.

use nacre_ir::attribute::OVER;
use nacre_ir::{Intrinsic, Operation, Value};
use nacre_spirv::Op;

use super::operands::with_operands;
use crate::function::signature::{Signature, demands_of};
use crate::function::values::{Held, Values};
use crate::module::CarrierKind;
use crate::number::Words;

pub(super) fn call(values: &mut Values<'_, '_>, value: Value, signature: &Signature) -> Held {
    if let Operation::Callback(intrinsic, _) = values.body.operation(value) {
        return callback(values, value, intrinsic, signature);
    }
    let mut operands = Words::from_slice(&[signature.id]);
    let arguments = values.body.operands(value).iter().zip(&signature.parameters);
    operands.extend(arguments.map(|(source, carrier)| values.carry(source.value, *carrier)));
    let ty = values.code.module.result_type(signature.result);
    let id = values.code.op(Op::FunctionCall, ty, &operands);
    let held = signature.result.map_or(Held::Nothing, |carrier| Held::of(carrier, id));
    if let Held::Number(result) = held {
        values.code.relax(result, values.body.instruction(value).relaxation());
    }
    held
}

fn callback(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic, signature: &Signature) -> Held {
    let (body, demands) = (values.body, demands_of(values.code.module.ir, values.body, value, intrinsic));
    let mut carriers = signature.result.iter().chain(&signature.parameters).zip(&demands);
    let fits = carriers.all(|(carrier, demand)| {
        demand.is_none_or(|class| matches!(carrier.kind, CarrierKind::Number(shape) if shape.class == class))
    });
    if !fits {
        return values.fail(value, "one function for matrices of different elements");
    }
    let mut operands = Words::from_slice(&[values.handle(body.operand(value, 0))]);
    operands.extend(body.instruction(value).find_attribute(OVER).map(|over| over.0));
    operands.push(signature.id);
    // The first operand goes with the third parameter, or is the only one.
    for (index, source) in body.operands(value).iter().enumerate().skip(1) {
        operands.push(match demands[index + 3] {
            Some(_) => values.handle(source.value),
            None => values.carry(source.value, signature.parameters[index + 2]),
        });
    }
    let op = match intrinsic {
        Intrinsic::MATRIX_MAP => Op::CooperativeMatrixPerElementOpNV,
        _ => Op::CooperativeMatrixReduceNV,
    };
    with_operands(values, value, intrinsic, op, &operands)
}
