//! The instructions outside the core, a file for each family.

mod atomic;
mod callback;
mod dot_product;
mod image;
mod image_operands;
mod intel;
mod kernel;
mod matrix;
mod matrix_arrays;
mod ray;
mod row;
mod subgroup;

use nacre_ir::attribute::{Attributes, STREAM};
use nacre_ir::{AddressSpace, Build, Builder, Intrinsic, Type, Value, ValueType};
use nacre_spirv::{Instruction, MemorySemantics, Op, Scope};

pub(crate) use self::kernel::constant_sampler;
pub(crate) use self::matrix::{matrix_extract, matrix_insert, matrix_length, matrix_splat};
pub(crate) use self::row::checked_intrinsic;
use crate::Error;
use crate::context::Context;
use crate::error::Result;
use crate::index::Kind;
use crate::ty::{Sort, Ty};

/// Lowers an instruction if it belongs to a family.
type Family = fn(&mut Context<'_>, &Instruction<'_>) -> Option<Result<()>>;

/// The rows come last, since a family may have more to check than a row says.
const FAMILIES: [Family; 12] = [
    image::lower,
    atomic::lower,
    stage,
    subgroup::lower,
    dot_product::lower,
    matrix::lower,
    matrix_arrays::lower,
    callback::lower,
    ray::lower,
    kernel::lower,
    intel::lower,
    row::lower,
];

/// Lowers an instruction that the core does not know, or arithmetic on cooperative matrices.
pub(crate) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let outcome = FAMILIES.iter().find_map(|family| family(context, instruction));
    outcome.unwrap_or_else(|| match instruction.op() {
        Op::FunctionParameter => Err(invalid!("a parameter must come before the first block")),
        op => Err(Error::unsupported_op(op)),
    })
}

/// What graphics stages can do that is not exactly one row.
fn stage(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    Some(match instruction.op() {
        Op::Fwidth => width(context, instruction, [Intrinsic::DDX, Intrinsic::DDY]),
        Op::FwidthFine => width(context, instruction, [Intrinsic::DDX_FINE, Intrinsic::DDY_FINE]),
        Op::FwidthCoarse => width(context, instruction, [Intrinsic::DDX_COARSE, Intrinsic::DDY_COARSE]),
        Op::FreezeKHR if !context.result_type(instruction).is_number() => {
            Err(unsupported!("freezing anything but a scalar or a vector"))
        }
        Op::EmitVertex | Op::EmitStreamVertex => on_stream(context, instruction, Intrinsic::EMIT_VERTEX),
        Op::EndPrimitive | Op::EndStreamPrimitive => {
            on_stream(context, instruction, Intrinsic::END_PRIMITIVE)
        }
        _ => return None,
    })
}

fn width(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    derivatives: [Intrinsic; 2],
) -> Result<()> {
    let value = context.float(instruction.arguments()[0])?;
    let builder = &mut context.builder;
    let [across, down] = derivatives.map(|derivative| {
        let slope = builder.intrinsic(derivative, value.ty.number(), &[value.source], &[]);
        builder.fabs(slope)
    });
    let sum = builder.fadd(across, down);
    context.define(instruction, sum)
}

fn on_stream(context: &mut Context<'_>, instruction: &Instruction<'_>, intrinsic: Intrinsic) -> Result<()> {
    let stream = instruction.arguments().first().map_or(Ok(0), |&id| literal(context, id))?;
    context.builder.intrinsic(
        intrinsic,
        ValueType::Void,
        &[],
        &Attributes::new(intrinsic).with(STREAM, stream),
    );
    Ok(())
}

/// A constant that becomes an attribute.
fn literal(context: &Context<'_>, id: u32) -> Result<u32> {
    if is_computed(context, id) {
        return Err(unsupported!("a computed value in place of the constant %{id}"));
    }
    let constant = context.constant(id)?;
    u32::try_from(constant).map_err(|_| invalid!("the constant {constant} is too large"))
}

fn scope(context: &Context<'_>, id: u32) -> Result<Scope> {
    let scope = literal(context, id)?;
    ensure!(Scope(scope).info().is_some(), "{scope} is not a scope");
    Ok(Scope(scope))
}

/// Whether `id` is a value that a kernel computes, where a shader must give a constant.
fn is_computed(context: &Context<'_>, id: u32) -> bool {
    context.index.is_kernel && context.index.expect(id, Kind::Local).is_ok()
}

/// A scope that is not known yet becomes the widest, which serves for any.
fn memory_scope(context: &Context<'_>, id: u32) -> Result<Scope> {
    if is_computed(context, id) { Ok(Scope::CrossDevice) } else { scope(context, id) }
}

/// Semantics that are not known yet become the strongest.
fn semantics(context: &Context<'_>, id: u32) -> Result<MemorySemantics> {
    use MemorySemantics as Bit;
    if is_computed(context, id) {
        return Ok(Bit::SequentiallyConsistent
            | Bit::WorkgroupMemory
            | Bit::CrossWorkgroupMemory
            | Bit::ImageMemory);
    }
    let bits = literal(context, id)?;
    ensure!(
        MemorySemantics(bits).iter().all(|bit| bit.info().is_some()),
        "{bits:#x} is not a memory semantics"
    );
    Ok(MemorySemantics(bits))
}

fn expect_result(context: &Context<'_>, instruction: &Instruction<'_>, sort: Sort) -> Result<Ty> {
    let ty = context.result_type(instruction);
    ensure!(ty.sort == sort, "the result cannot have the type {ty}");
    Ok(ty)
}

pub(crate) fn pointer_type(builder: &Builder<'_>, pointer: Value) -> Result<(AddressSpace, Type)> {
    builder.ty(pointer).pointer().ok_or_else(|| invalid!("a pointer is needed"))
}

pub(crate) fn writable(context: &Context<'_>, pointer: Value) -> Result<()> {
    let (space, _) = pointer_type(&context.builder, pointer)?;
    ensure!(!space.is_read_only(), "{} memory cannot be written", space.storage_class());
    Ok(())
}
