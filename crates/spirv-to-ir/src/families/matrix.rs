//! Cooperative matrices.

use arrayvec::ArrayVec;
use nacre_ir::attribute::{Attributes, FROM, LAYOUT, MATRIX, OPERANDS, OPERATION, ROUNDING, SATURATE, TO};
use nacre_ir::{AluOp, Build, Intrinsic, Length, Operation, Scalar, Source, Type, TypeKind, ValueType};
use nacre_ir_opcodes::BaseType;
use nacre_spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands, Decoration, Instruction, Op};

use super::{expect_result, literal, pointer_type, writable};
use crate::context::Context;
use crate::error::Result;
use crate::ty::{Sort, Ty};

/// What must agree between the matrices of an instruction.
/// A matrix's rows or columns. A symbolic size may yet prove equal to any other.
#[derive(Clone, Copy)]
struct Size(Length);

impl PartialEq for Size {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || [self.0, other.0].iter().any(|size| matches!(size, Length::Symbolic(_)))
    }
}

#[derive(Clone, Copy)]
struct Matrix {
    ty: Type,
    element: Scalar,
    rows: Size,
    columns: Size,
}

impl Matrix {
    fn of(context: &Context<'_>, ty: ValueType) -> Result<Self> {
        if let ValueType::Opaque(ty) = ty
            && let Some((element, [_, rows, columns, _])) =
                context.builder.globals().types()[ty].as_cooperative_matrix()
        {
            return Ok(Self { ty, element, rows: Size(rows), columns: Size(columns) });
        }
        Err(invalid!("a cooperative matrix is needed"))
    }

    fn size(self) -> (Size, Size) {
        (self.rows, self.columns)
    }

    fn element_type(self) -> ValueType {
        ValueType::number(self.element.bits(), 1)
    }
}

fn operand(context: &mut Context<'_>, id: u32) -> Result<(Source, Matrix)> {
    let (value, ty) = context.opaque(id)?;
    Ok((value.into(), Matrix::of(context, ValueType::Opaque(ty))?))
}

fn result(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<Matrix> {
    let ty = expect_result(context, instruction, Sort::CooperativeMatrix)?;
    let ty = context.value_type(ty)?;
    Matrix::of(context, ty)
}

/// An intrinsic that gives a matrix, with all the instruction's float restrictions.
fn build(
    context: &mut Context<'_>,
    intrinsic: Intrinsic,
    matrix: Matrix,
    operands: &[Source],
    attributes: &[u32],
) -> Source {
    let instruction =
        nacre_ir::Instruction::new(Operation::Intrinsic(intrinsic), ValueType::Opaque(matrix.ty), operands);
    let flags = context.builder.flags();
    context.builder.instruction(instruction.with_attributes(attributes).with_flags(flags))
}

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    let matrix = match instruction.op() {
        Op::CooperativeMatrixStoreKHR => return Some(store(context, instruction)),
        Op::CooperativeMatrixLengthKHR => return Some(length(context, instruction)),
        Op::CooperativeMatrixLoadKHR => load(context, instruction),
        Op::CooperativeMatrixMulAddKHR => multiply_add(context, instruction),
        Op::MatrixTimesScalar => scale(context, instruction),
        Op::FNegate => element_wise(context, instruction, AluOp::Fneg),
        Op::SNegate => element_wise(context, instruction, AluOp::Ineg),
        Op::FAdd => element_wise(context, instruction, AluOp::Fadd),
        Op::IAdd => element_wise(context, instruction, AluOp::Iadd),
        Op::FSub => element_wise(context, instruction, AluOp::Fsub),
        Op::ISub => element_wise(context, instruction, AluOp::Isub),
        Op::FMul => element_wise(context, instruction, AluOp::Fmul),
        Op::IMul => element_wise(context, instruction, AluOp::Imul),
        Op::FDiv => element_wise(context, instruction, AluOp::Fdiv),
        Op::SDiv => element_wise(context, instruction, AluOp::Idiv),
        Op::UDiv => element_wise(context, instruction, AluOp::Udiv),
        Op::FConvert => convert(context, instruction, [None, None]),
        Op::SConvert => convert(context, instruction, [Some(true), Some(true)]),
        Op::UConvert => convert(context, instruction, [Some(false), Some(false)]),
        Op::ConvertFToS => convert(context, instruction, [None, Some(true)]),
        Op::ConvertFToU => convert(context, instruction, [None, Some(false)]),
        Op::ConvertSToF => convert(context, instruction, [Some(true), None]),
        Op::ConvertUToF => convert(context, instruction, [Some(false), None]),
        Op::Bitcast => rearrange(context, instruction, Intrinsic::MATRIX_BITCAST),
        Op::CooperativeMatrixConvertNV => rearrange(context, instruction, Intrinsic::MATRIX_CHANGE_USE),
        Op::CooperativeMatrixTransposeNV => rearrange(context, instruction, Intrinsic::MATRIX_TRANSPOSE),
        _ => return None,
    };
    Some(matrix.and_then(|matrix| context.define(instruction, matrix)))
}

/// The pointer, the stride and the attributes of a load or a store. `rest` starts with the layout.
fn place(
    context: &mut Context<'_>,
    pointer: u32,
    rest: &[u32],
    matrix: Matrix,
    intrinsic: Intrinsic,
) -> Result<([Source; 2], Attributes)> {
    let pointer = context.pointer(pointer)?;
    let start = match pointer.pointee {
        Some(pointee) => context.typed_pointer(pointer, pointee)?,
        None => {
            let (space, _) = pointer_type(&context.builder, pointer.value)?;
            let element = context.builder.globals_mut().types_mut().add(TypeKind::Scalar(matrix.element));
            context.builder.cast(pointer.value, space, element, 0)
        }
    };
    let layout = literal(context, rest[0])?;
    ensure!(CooperativeMatrixLayout(layout).info().is_some(), "{layout} is not a layout");
    let stride = match rest.get(1) {
        Some(&id) => context.scalar_integer(id)?.source,
        None => context.builder.integer(32, 0).into(),
    };
    let (memory, _) = context.memory_operands(rest.get(2..).unwrap_or_default())?;
    let memory = memory.with_marks(pointer.marks);
    let memory = memory.for_intrinsic(Intrinsic::LOAD, intrinsic != Intrinsic::MATRIX_LOAD);
    let attributes = Attributes::new(intrinsic).like(&memory).with(LAYOUT, CooperativeMatrixLayout(layout));
    Ok(([start.into(), stride], attributes))
}

fn load(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<Source> {
    let (matrix, arguments) = (result(context, instruction)?, instruction.arguments());
    let (operands, attributes) =
        place(context, arguments[0], &arguments[1..], matrix, Intrinsic::MATRIX_LOAD)?;
    Ok(context
        .builder
        .intrinsic(Intrinsic::MATRIX_LOAD, ValueType::Opaque(matrix.ty), &operands, &attributes)
        .into())
}

fn store(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let arguments = instruction.arguments();
    let (value, matrix) = operand(context, arguments[1])?;
    let ([pointer, stride], attributes) =
        place(context, arguments[0], &arguments[2..], matrix, Intrinsic::MATRIX_STORE)?;
    writable(context, pointer.value)?;
    context.builder.intrinsic(
        Intrinsic::MATRIX_STORE,
        ValueType::Void,
        &[pointer, value, stride],
        &attributes,
    );
    Ok(())
}

fn length(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let length = matrix_length(context, context.ty(instruction.arguments()[0])?)?;
    context.define(instruction, length)
}

/// How many elements of a matrix of type `ty` an invocation holds.
pub(crate) fn matrix_length(context: &mut Context<'_>, ty: Ty) -> Result<Source> {
    ensure!(ty.sort == Sort::CooperativeMatrix, "{ty} is not a cooperative matrix");
    let attributes = Attributes::new(Intrinsic::MATRIX_LENGTH).with(MATRIX, context.memory_type(ty)?);
    Ok(context.builder.intrinsic(Intrinsic::MATRIX_LENGTH, ValueType::WORD, &[], &attributes).into())
}

fn multiply_add(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<Source> {
    let (sum, arguments) = (result(context, instruction)?, instruction.arguments());
    let ((left, of_left), (right, of_right)) =
        (operand(context, arguments[0])?, operand(context, arguments[1])?);
    let (addend, of_addend) = operand(context, arguments[2])?;
    let product = (of_left.rows, of_right.columns);
    let fits = of_left.columns == of_right.rows && product == sum.size() && product == of_addend.size();
    ensure!(fits, "the sizes of its matrices do not fit");
    let options = CooperativeMatrixOperands(arguments.get(3).copied().unwrap_or(0));
    ensure!(options.iter().all(|bit| bit.info().is_some()), "it has an unknown option");
    let attributes = Attributes::new(Intrinsic::MATRIX_MULTIPLY_ADD).with(OPERANDS, options);
    Ok(build(context, Intrinsic::MATRIX_MULTIPLY_ADD, sum, &[left, right, addend], &attributes))
}

fn scale(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<Source> {
    let (wanted, arguments) = (result(context, instruction)?, instruction.arguments());
    let ((value, matrix), factor) = (operand(context, arguments[0])?, context.number(arguments[1])?);
    let fits =
        factor.ty.number() == matrix.element_type() && factor.ty.is_any_float() == matrix.element.is_float();
    ensure!(fits && matrix.ty == wanted.ty, "its operands do not fit its result");
    Ok(build(context, Intrinsic::MATRIX_SCALE, matrix, &[value, factor.source], &[]))
}

fn element_wise(context: &mut Context<'_>, instruction: &Instruction<'_>, op: AluOp) -> Result<Source> {
    let wanted = result(context, instruction)?;
    let on_floats = op.info().output().base() == BaseType::Float;
    ensure!(wanted.element.is_float() == on_floats, "it cannot work on {}", wanted.element);
    if on_floats && Scalar::float(wanted.element.bits()) != Some(wanted.element) {
        return Err(unsupported!("arithmetic on each {} of a cooperative matrix", wanted.element));
    }
    let mut operands = ArrayVec::<Source, 2>::new();
    for &id in &instruction.arguments()[..op.info().inputs().len()] {
        let (mut value, matrix) = operand(context, id)?;
        let alike = matrix.element_type() == wanted.element_type() && matrix.element.is_float() == on_floats;
        ensure!(alike && matrix.size() == wanted.size(), "%{id} does not fit the result");
        // Integers may differ in signedness.
        if matrix.ty != wanted.ty {
            value = build(context, Intrinsic::MATRIX_BITCAST, wanted, &[value], &[]);
        }
        operands.push(value);
    }
    let intrinsic = if operands.len() == 1 { Intrinsic::MATRIX_UNARY } else { Intrinsic::MATRIX_BINARY };
    Ok(build(context, intrinsic, wanted, &operands, &Attributes::new(intrinsic).with(OPERATION, op)))
}

/// `signed` says how the opcode reads the operand's and the result's integers; a float has none.
fn convert(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    signed: [Option<bool>; 2],
) -> Result<Source> {
    let (wanted, (value, matrix)) =
        (result(context, instruction)?, operand(context, instruction.arguments()[0])?);
    ensure!(matrix.size() == wanted.size(), "a conversion cannot change the size of a matrix");
    let read = |element: Scalar, signed: Option<bool>| match signed {
        None if element.is_float() => Ok(element),
        Some(signed) if !element.is_float() => Ok(Scalar::integer(element.bits(), signed).unwrap_or(element)),
        _ => Err(invalid!("it cannot work on {element}")),
    };
    let id = instruction.words()[2];
    let rounding = match context.decoration(id, Decoration::FPRoundingMode) {
        Some(&[mode @ 0..4]) => mode + 1,
        Some(_) => return Err(invalid!("its rounding mode does not exist")),
        None => 0,
    };
    let saturate = context.decoration(id, Decoration::SaturatedToLargestFloat8NormalConversionEXT).is_some();
    let attributes = Attributes::new(Intrinsic::MATRIX_CONVERT)
        .with(FROM, read(matrix.element, signed[0])?)
        .with(TO, read(wanted.element, signed[1])?)
        .with(ROUNDING, rounding)
        .with(SATURATE, saturate);
    Ok(build(context, Intrinsic::MATRIX_CONVERT, wanted, &[value], &attributes))
}

/// An instruction that keeps the bits of each element.
fn rearrange(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    intrinsic: Intrinsic,
) -> Result<Source> {
    let (wanted, (value, matrix)) =
        (result(context, instruction)?, operand(context, instruction.arguments()[0])?);
    let size =
        if intrinsic == Intrinsic::MATRIX_TRANSPOSE { (matrix.columns, matrix.rows) } else { matrix.size() };
    ensure!(
        size == wanted.size() && matrix.element_type() == wanted.element_type(),
        "its operand does not fit its result"
    );
    Ok(context.builder.intrinsic(intrinsic, ValueType::Opaque(wanted.ty), &[value], &[]).into())
}

/// The cooperative matrix of type `ty` whose elements are all `element`.
pub(crate) fn matrix_splat(context: &mut Context<'_>, ty: Type, element: Source) -> Result<Source> {
    let matrix = Matrix::of(context, ValueType::Opaque(ty))?;
    ensure!(context.builder.ty(element) == matrix.element_type(), "an element must be a {}", matrix.element);
    if context.builder.body().constant_splat(element) == Some(0) {
        return Ok(context.builder.zero(ValueType::Opaque(ty)).into());
    }
    Ok(context.builder.intrinsic(Intrinsic::MATRIX_SPLAT, ValueType::Opaque(ty), &[element], &[]).into())
}

/// One of this invocation's elements of a cooperative matrix. `index` is a scalar of any size.
pub(crate) fn matrix_extract(context: &mut Context<'_>, matrix: Source, index: Source) -> Result<Source> {
    let ty = Matrix::of(context, context.builder.ty(matrix))?.element_type();
    Ok(context.builder.intrinsic(Intrinsic::MATRIX_EXTRACT, ty, &[matrix, index], &[]).into())
}

/// A cooperative matrix with one of this invocation's elements replaced.
pub(crate) fn matrix_insert(
    context: &mut Context<'_>,
    matrix: Source,
    index: Source,
    element: Source,
) -> Result<Source> {
    let ty = context.builder.ty(matrix);
    let shape = Matrix::of(context, ty)?;
    ensure!(context.builder.ty(element) == shape.element_type(), "an element must be a {}", shape.element);
    Ok(context.builder.intrinsic(Intrinsic::MATRIX_INSERT, ty, &[matrix, element, index], &[]).into())
}
