//! The calls that stand for one instruction, and the matrices that those take and give.
//!
//! The IR has only columns. A matrix is put together for an instruction, unless its columns are
//! those of one that has been computed, or can be loaded, whole.

use nacre_ir::{AluOp, Native, Operation, Relaxation, Value};
use nacre_spirv::{Decoration, Op};

use crate::code::FloatUse;
use crate::function::values::{Held, Matrix, Values};
use crate::number::{Class, Id, Shape, Words};

pub(super) fn native_of(values: &Values<'_, '_>, value: Value) -> Option<Native> {
    let Operation::Call(callee) = values.body.operation(value) else { return None };
    values.code.module.ir.functions()[callee].native
}

/// The operands of a call, grouped as those of its instruction, each with whether it is a matrix.
fn arguments(values: &Values<'_, '_>, call: Value, native: Native) -> Vec<(bool, Vec<Value>)> {
    let mut operands = values.body.operands(call).iter().map(|operand| operand.value);
    let group =
        |columns: u8| (columns > 0, operands.by_ref().take(columns.max(1).into()).collect::<Vec<_>>());
    native.columns.map(group).into_iter().filter(|group| !group.1.is_empty()).collect()
}

fn matrix_type(values: &mut Values<'_, '_>, column: Shape, columns: u8) -> Id {
    let column = values.code.module.number_type(column);
    values.code.module.intern_type(Op::TypeMatrix, &[column, columns.into()])
}

pub(super) fn relax(values: &mut Values<'_, '_>, value: Value, matrix: Matrix) {
    if values.body.instruction(value).relaxation() == Some(Relaxation::Float) && matrix.column.bits == 32 {
        values.code.module.decorate(&[matrix.id], Decoration::RelaxedPrecision, &[]);
    }
}

/// A move that takes a column of a matrix, which is extracted only if it is needed alone.
pub(super) fn moved_column(values: &Values<'_, '_>, value: Value) -> Option<Held> {
    let source = *values
        .body
        .operands(value)
        .first()
        .filter(|_| values.body.operation(value) == Operation::Alu(AluOp::Imov))?;
    let (Held::Matrix(matrix), first) = (values.peek(source.value)?, source.swizzle.get(0)) else {
        return None;
    };
    (first % 4 == 0 && source.swizzle.iter().eq(first..first + matrix.column.lanes))
        .then_some(Held::Column(matrix, first / 4))
}

pub(super) fn matrix(values: &mut Values<'_, '_>, columns: &[Value]) -> Id {
    let whole = |(&value, index): (&Value, u8)| match values.peek(value) {
        Some(Held::Column(matrix, column)) if column == index && columns.len() == matrix.columns.into() => {
            Some(matrix.id)
        }
        _ => None,
    };
    if let Some(id) =
        whole((&columns[0], 0)).filter(|&id| columns.iter().zip(0..).all(|column| whole(column) == Some(id)))
    {
        return id;
    }
    let ty = matrix_type(values, values.shape(columns[0], Class::Float), columns.len() as u8);

    let ids: Words = columns.iter().map(|&column| values.number_as(column, Class::Float)).collect();
    values.code.composite(ty, &ids)
}

pub(super) fn call(values: &mut Values<'_, '_>, value: Value, native: Native) -> Held {
    let groups = arguments(values, value, native);
    let argument = |(is_matrix, parts): (bool, Vec<Value>)| {
        if is_matrix { matrix(values, &parts) } else { values.number_as(parts[0], Class::Float) }
    };
    let operands: Words = groups.into_iter().map(argument).collect();
    let shape = values.shape(value, Class::Float);
    let ty = match native.matrix {
        Some([columns, rows]) => matrix_type(values, shape.with_lanes(rows), columns),
        None => values.code.module.number_type(shape),
    };
    let id = match native.op {
        Op::ExtInst => values.code.extended("GLSL.std.450", native.extended.0, ty, &operands),
        op => values.code.op(op, ty, &operands),
    };
    let usage = if native.op == Op::Transpose { FloatUse::Moves } else { FloatUse::Computes };
    let Some([columns, rows]) = native.matrix else {
        return values.own(value, Held::Number(shape.holding(id)), usage);
    };
    let matrix = Matrix { id, ty, column: shape.with_lanes(rows), columns };
    values.code.restrict(id, values.body.flags(value), usage);
    relax(values, value, matrix);
    Held::Matrix(matrix)
}
