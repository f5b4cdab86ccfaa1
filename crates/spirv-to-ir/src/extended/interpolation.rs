//! Reading an input at another place.
//!
//! Before legalization, an HLSL compiler names a copy of the input. The copy goes into a temporary
//! of its own, where the optimizer finds what it has come from:
//!
//! ```text
//! store @uv, %copy
//! %at = interpolate_at_sample @uv, %sample
//! ```

use nacre_ir::{AddressSpace, Build, Intrinsic, Operation, Source, Swizzle, Value, VariableData};
use nacre_spirv::Op;

use super::Call;
use crate::context::Context;
use crate::error::Result;
use crate::ty::Sort;

/// How far back the variable is looked for that names an interpolated copy.
const LONGEST_PATH: usize = 16;

/// Reads the input that the first operand points to, at the place that `place` gives.
pub(super) fn interpolate(
    call: &mut Call<'_, '_>,
    intrinsic: Intrinsic,
    place: Option<Source>,
) -> Result<()> {
    let result = call.result;
    call.expect_result(
        result.sort == Sort::Float || intrinsic == Intrinsic::INTERPOLATE_AT_VERTEX && result.is_number(),
    )?;
    let (input, lanes) = interpolant(call)?;
    let builder = call.builder();
    let pointee =
        builder.ty(input).pointer().and_then(|(_, pointee)| builder.globals().types().value_type(pointee));
    let ty = pointee.unwrap_or(result.number());
    let value = match place {
        Some(place) => builder.intrinsic(intrinsic, ty, &[input.into(), place], &[]),
        None => builder.intrinsic(intrinsic, ty, &[input.into()], &[]),
    };
    call.define(Source { value, swizzle: lanes })
}

/// The pointer that is to be interpolated, and which lanes of that are wanted.
fn interpolant(call: &mut Call<'_, '_>) -> Result<(Value, Swizzle)> {
    let (context, id) = (&mut *call.context, call.arguments[0]);
    let is_input = |context: &Context<'_>, pointer: Value| {
        matches!(context.builder.ty(pointer).pointer(), Some((AddressSpace::Input, _)))
    };
    let copy = if context.operand(id)?.1.sort == Sort::Pointer {
        let pointer = context.pointer(id)?;
        let pointer = context.typed_pointer(pointer, call.result)?;
        if is_input(context, pointer) {
            return Ok((pointer, Swizzle::WHOLE));
        }
        context.builder.load(pointer).into()
    } else {
        context.like(id, call.result)?
    };
    let body = context.builder.body();
    if body.operation(copy.value) == Operation::Intrinsic(Intrinsic::LOAD)
        && is_input(context, body.operand(copy.value, 0))
    {
        return Ok((body.operand(copy.value, 0), copy.swizzle));
    } else if !context.index.before_legalization {
        return Err(unsupported!(
            "interpolating what is not plainly an input, which needs HLSL legalization"
        ));
    }
    let mut data = VariableData::new(AddressSpace::Function, context.memory_type(call.result)?);
    data.name = Some(origin_name(context, id));
    let variable = context.builder.globals_mut().add_variable(data);
    let temporary = context.builder.variable(variable);
    context.builder.store(temporary, copy);
    Ok((temporary, Swizzle::WHOLE))
}

/// What the source calls the variable that `id` is read from.
fn origin_name(context: &Context<'_>, id: u32) -> Box<str> {
    let index = context.index;
    let step = |&id: &u32| {
        let is_step = matches!(
            index.op_of(id),
            Op::Load
                | Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::CompositeExtract
                | Op::VectorShuffle
                | Op::CopyObject
        );
        is_step.then(|| index.words_of(id)[3]).filter(|&base| index.definition(base).is_ok())
    };
    let named = std::iter::successors(Some(id), step).take(LONGEST_PATH).find_map(|id| index.name(id));
    named.unwrap_or_else(|| format!("%{id}").into())
}
