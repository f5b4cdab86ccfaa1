//! The calls that stand for one instruction, and the matrices that those take and give.
//!
//! The IR has only columns. A matrix is put together for an instruction, unless its columns are
//! those of one that has been computed, or can be loaded, whole.

use nacre_ir::attribute::ACCESS;
use nacre_ir::{Access, AluOp, Deref, Intrinsic, Native, Operation, Relaxation, SideTable, TypeKind, Value};
use nacre_spirv::{Decoration, Op};

use super::memory::{Qualities, memory_operands};
use crate::code::FloatUse;
use crate::function::values::{Held, Matrix, Values};
use crate::number::{Class, Content, Id, Shape, Words};

/// For each load of a column that is read as part of its matrix: the first such load, and which column it is.
pub(super) type WholeLoads = SideTable<Value, Option<(Value, u8)>>;

/// How many instructions may lie between the first and the last load of a matrix's columns.
const LOAD_DISTANCE: usize = 64;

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

/// The first of these loads, if they read the columns of one matrix with no write in between.
fn first_of_whole(values: &Values<'_, '_>, columns: &[Value]) -> Option<Value> {
    let (body, globals) = (values.body, values.code.module.ir.globals());
    let matrix_of = |(&load, index): (&Value, u64)| {
        let is_plain = body.operation(load) == Operation::Intrinsic(Intrinsic::LOAD)
            && !body.attribute(load, ACCESS).intersects(Access::ORDERED);
        let pointer = Some(load).filter(|_| is_plain).map(|load| body.operand(load, 0))?;
        let is_column = body.operation(pointer) == Operation::Deref(Deref::Element)
            && body.constant_splat(body.operand(pointer, 1)) == Some(index);
        let qualities =
            (body.block(load), body.attribute(load, ACCESS), body.flags(load), body.flags(pointer));
        is_column.then(|| (body.operand(pointer, 0), qualities))
    };
    let matrix = matrix_of((&columns[0], 0))?;
    let is_whole = matches!(values.types[values.pointee(matrix.0).1], TypeKind::Matrix { columns: count, .. } if columns.len() == count.into());
    if !is_whole || !columns.iter().zip(0..).all(|column| matrix_of(column) == Some(matrix)) {
        return None;
    }
    let following = std::iter::successors(Some(columns[0]), |&value| body.next(value)).take(LOAD_DISTANCE);
    let undisturbed =
        following.take_while(|&value| globals.motion(body, &body.instruction(value)).may_remove());
    (undisturbed.filter(|value| columns.contains(value)).count() == columns.len()).then_some(columns[0])
}

pub(super) fn whole_loads(values: &Values<'_, '_>) -> WholeLoads {
    let (body, mut loads) = (values.body, WholeLoads::new());
    for call in body.callees().next().into_iter().flat_map(|_| body.values()) {
        for (_, columns) in native_of(values, call)
            .into_iter()
            .flat_map(|native| arguments(values, call, native))
            .filter(|it| it.0)
        {
            if let Some(first) = first_of_whole(values, &columns) {
                columns
                    .iter()
                    .zip(0..)
                    .for_each(|(&load, column)| *loads.entry(load) = Some((first, column)));
            }
        }
    }
    loads
}

fn matrix_type(values: &mut Values<'_, '_>, column: Shape, columns: u8) -> Id {
    let column = values.code.module.number_type(column);
    values.code.module.intern_type(Op::TypeMatrix, &[column, columns.into()])
}

fn relax(values: &mut Values<'_, '_>, value: Value, matrix: Matrix) {
    if values.body.instruction(value).relaxation() == Some(Relaxation::Float) && matrix.column.bits == 32 {
        values.code.module.decorate(&[matrix.id], Decoration::RelaxedPrecision, &[]);
    }
}

/// A column that is loaded with its matrix.
pub(super) fn loaded_column(values: &mut Values<'_, '_>, load: Value, (first, column): (Value, u8)) -> Held {
    if let Some(Held::Column(matrix, _)) = values.peek(first).filter(|_| load != first) {
        return Held::Column(matrix, column);
    }
    let pointer = values.body.operand(values.body.operand(load, 0), 0);
    let (pointee, ty) = (values.pointee(pointer), values.pointee_type(pointer));
    let mut operands = memory_operands(values, pointee, Qualities::of(&values.body.instruction(load)), false);
    operands.insert(0, values.handle(pointer));
    let columns = values.types.part_count(pointee.1).unwrap_or(0) as u8;
    let matrix = Matrix {
        id: values.code.op(Op::Load, ty, &operands),
        ty,
        column: values.shape(load, Class::Float),
        columns,
    };
    values.inherit(operands[0], values.body.flags(load), &[]);
    relax(values, load, matrix);
    Held::Column(matrix, column)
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

fn matrix(values: &mut Values<'_, '_>, columns: &[Value]) -> Id {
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
    let is_constant =
        columns.iter().all(|&column| matches!(values.number(column).content, Content::Constant(_)));
    let ids: Words = columns.iter().map(|&column| values.number_as(column, Class::Float)).collect();
    if is_constant && ids.iter().all(|&id| values.code.module.is_declared(id)) {
        return values.code.module.composite(ty, &ids);
    }
    values.code.shared(Op::CompositeConstruct, ty, &ids)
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
