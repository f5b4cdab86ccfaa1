//! Images and samplers.

use arrayvec::ArrayVec;
use nacre_ir::TextureOperand::{
    self, Bias, Component, Coordinate, GradientX, Lod, Projector, Reference, Sample, Sampler, Texel,
};
use nacre_ir::attribute::{ACCESS, Attributes, SCOPE};
use nacre_ir::{
    Access, AddressSpace, Build, Intrinsic, Operation, Source, Swizzle, TextureKind, TextureOptions,
    TypeKind, Value, ValueType,
};
use nacre_spirv::{Dim, Instruction, Op, Scope};

use super::image_operands::{Request, dimensions};
use super::{expect_result, pointer_type};
use crate::context::Context;
use crate::error::Result;
use crate::extended::{resize, resize_float};
use crate::ty::{Sort, Ty};

/// The variations of the instructions that read texels.
const EXPLICIT: u16 = 1;
const DEPTH: u16 = 2;
const PROJECTED: u16 = 4;
const SPARSE: u16 = 8;

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    let op = instruction.op();
    // The eight ways to sample are numbered by the three lowest variations.
    let sample = |first: Op| op.0.checked_sub(first.0).filter(|&form| form < SPARSE);
    if let Some(form) = sample(Op::ImageSampleImplicitLod)
        .or_else(|| Some(sample(Op::ImageSparseSampleImplicitLod)? | SPARSE))
    {
        return Some(read(context, instruction, TextureKind::Sample, form));
    }
    Some(match op {
        Op::SampledImage => combine(context, instruction),
        Op::Image => image_of(context, instruction),
        Op::ImageFetch => read(context, instruction, TextureKind::Fetch, 0),
        Op::ImageSparseFetch => read(context, instruction, TextureKind::Fetch, SPARSE),
        Op::ImageGather => read(context, instruction, TextureKind::Gather, 0),
        Op::ImageSparseGather => read(context, instruction, TextureKind::Gather, SPARSE),
        Op::ImageDrefGather => read(context, instruction, TextureKind::Gather, DEPTH),
        Op::ImageSparseDrefGather => read(context, instruction, TextureKind::Gather, DEPTH | SPARSE),
        Op::ImageRead => read(context, instruction, TextureKind::Read, 0),
        Op::ImageSparseRead => read(context, instruction, TextureKind::Read, SPARSE),
        Op::FragmentFetchAMD => read(context, instruction, TextureKind::FragmentFetch, 0),
        Op::FragmentMaskFetchAMD => query(context, instruction, TextureKind::FragmentMaskFetch),
        Op::ImageWrite => write(context, instruction),
        Op::ImageQuerySize | Op::ImageQuerySizeLod => query(context, instruction, TextureKind::Size),
        Op::ImageQueryLod => query(context, instruction, TextureKind::QueryLod),
        Op::ImageQueryLevels => query(context, instruction, TextureKind::Levels),
        Op::ImageQuerySamples => query(context, instruction, TextureKind::Samples),
        Op::ImageQueryFormat => query(context, instruction, TextureKind::Format),
        Op::ImageQueryOrder => query(context, instruction, TextureKind::Order),
        Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT => texel_pointer(context, instruction),
        _ => return None,
    })
}

fn combine(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let arguments = instruction.arguments();
    let ((image, image_type), (sampler, sampler_type)) =
        (context.opaque(arguments[0])?, context.opaque(arguments[1])?);
    let result = expect_result(context, instruction, Sort::Handle)?;
    let ty = context.memory_type(result)?;
    let types = context.builder.globals().types();
    ensure!(types[sampler_type] == TypeKind::Sampler, "%{} is not a sampler", arguments[1]);
    let fits = match (&types[ty], &types[image_type], types.image(ty)) {
        (TypeKind::SampledImage(_), TypeKind::Image(image), Some(wanted)) => {
            (image.texel, image.dimension, image.arrayed) == (wanted.texel, wanted.dimension, wanted.arrayed)
        }
        _ => false,
    };
    ensure!(fits, "%{} is not an image of the result's type", arguments[0]);
    let both = context.builder.intrinsic(
        Intrinsic::COMBINE,
        ValueType::Opaque(ty),
        &[image.into(), sampler.into()],
        &[],
    );
    context.define(instruction, both)
}

fn image_of(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let (both, ty) = context.opaque(instruction.arguments()[0])?;
    let TypeKind::SampledImage(image) = context.builder.globals().types()[ty] else {
        return Err(invalid!("%{} is not a sampled image", instruction.arguments()[0]));
    };
    let image = context.builder.intrinsic(Intrinsic::IMAGE_OF, ValueType::Opaque(image), &[both.into()], &[]);
    context.define(instruction, image)
}

/// Starts a request on the handle `id`, looking through the instructions that join an image with a
/// sampler and part them again.
fn request(context: &mut Context<'_>, kind: TextureKind, id: u32) -> Result<Request> {
    let (mut handle, ty) = context.opaque(id)?;
    let (body, types) = (context.builder.body(), context.builder.globals().types());
    let Some(&image) = types.image(ty) else { return Err(invalid!("%{id} is not an image")) };
    let filters = matches!(kind, TextureKind::Sample | TextureKind::Gather | TextureKind::QueryLod);
    ensure!(!filters || matches!(types[ty], TypeKind::SampledImage(_)), "%{id} has no sampler");

    let mut operands = ArrayVec::new();
    if body.operation(handle) == Operation::Intrinsic(Intrinsic::IMAGE_OF) {
        handle = body.operand(handle, 0);
    }
    if body.operation(handle) == Operation::Intrinsic(Intrinsic::COMBINE) {
        if filters {
            operands.push((Sampler, body.operand(handle, 1).into()));
        }
        handle = body.operand(handle, 0);
    }
    operands.push((TextureOperand::Image, handle.into()));
    let is_memory = matches!(kind, TextureKind::Read | TextureKind::Write);
    let access = if is_memory { context.access_through(id).access() } else { Access::NONE };
    Ok(Request { kind, image, options: TextureOptions::NONE, operands, access, scope: Scope::CrossDevice })
}

fn add_coordinate(context: &mut Context<'_>, request: &mut Request, id: u32, projected: bool) -> Result<()> {
    let (coordinate, image) = (context.number(id)?, request.image);
    let (sort, layers) = match request.kind {
        TextureKind::QueryLod => (Sort::Float, false),
        TextureKind::Sample if context.index.is_kernel && coordinate.ty.sort == Sort::Integer => {
            request.options |= TextureOptions::INTEGER_COORDINATE;
            (Sort::Integer, image.arrayed)
        }
        TextureKind::Sample | TextureKind::Gather => (Sort::Float, image.arrayed),
        // Unfiltered, a cube's faces and layers are counted together.
        _ => (Sort::Integer, image.arrayed && image.dimension != Dim::Cube),
    };
    let lanes = dimensions(&image) + u8::from(layers);
    request.add(context, Coordinate, id, sort, lanes)?;
    if projected {
        ensure!(coordinate.ty.lanes > lanes, "the coordinate has no lane to divide by");
        request.operands.push((Projector, coordinate.source.lane(lanes)));
    }
    Ok(())
}

fn check_texel(request: &mut Request, texel: Ty) -> Result<()> {
    let is_float = texel.sort == Sort::Float;
    let fits = (is_float || texel.sort == Sort::Integer) && texel.lanes <= 4;
    ensure!(
        fits && request.image.texel.is_none_or(|own| own.is_float() == is_float),
        "a texel of this image cannot be {texel}"
    );
    if is_float && request.image.texel.is_none() {
        request.options |= TextureOptions::FLOAT_TEXEL;
    }
    Ok(())
}

fn build(context: &mut Context<'_>, request: &Request, ty: ValueType) -> Value {
    let attributes = Attributes::texture().with(ACCESS, request.access).with(SCOPE, request.scope);
    context.builder.texture_with(request.kind, request.options, ty, &request.operands, &attributes)
}

fn read(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    kind: TextureKind,
    form: u16,
) -> Result<()> {
    let arguments = instruction.arguments();
    let mut request = request(context, kind, arguments[0])?;
    add_coordinate(context, &mut request, arguments[1], form & PROJECTED != 0)?;
    let third = match kind {
        _ if form & DEPTH != 0 => Some((Reference, Sort::Float)),
        TextureKind::Gather => Some((Component, Sort::Integer)),
        TextureKind::FragmentFetch => Some((Sample, Sort::Integer)),
        _ => None,
    };
    if let Some((role, sort)) = third {
        request.add(context, role, arguments[2], sort, 1)?;
    }
    request.add_optional(context, &arguments[2 + usize::from(third.is_some())..])?;
    let explicit = request.has(Lod) || request.has(GradientX);
    ensure!(
        kind != TextureKind::Sample || explicit == (form & EXPLICIT != 0),
        "Lod or Grad goes with an explicit level of detail, and only with that"
    );

    let has_levels = matches!(request.image.dimension, Dim::Dim2D | Dim::Cube);
    let is_plain_gather = kind == TextureKind::Gather && form & DEPTH == 0 && !explicit && !request.has(Bias);
    if is_plain_gather && has_levels && context.frame.environment.gathers_at_implicit_level {
        // In the IR it is a bias that says that a gather takes derivatives.
        request.operands.push((Bias, context.builder.float(32, 0.0).into()));
    }

    let result = context.result_type(instruction);
    if form & SPARSE == 0 {
        check_texel(&mut request, result)?;
        let texel = build(context, &request, result.number());
        return context.define(instruction, texel);
    }
    ensure!(result.sort == Sort::Struct, "the result cannot have the type {result}");
    let (code_type, texel_type) = (context.index.part_type(result, 0)?, context.index.part_type(result, 1)?);
    check_texel(&mut request, texel_type)?;
    request.options |= TextureOptions::SPARSE;
    // The code shares the texel's vector, and needs 32 bits.
    let both = Source::from(build(
        context,
        &request,
        ValueType::number(texel_type.bits.max(32), texel_type.lanes + 1),
    ));
    let (builder, wide) = (&mut context.builder, both.swizzled(Swizzle::identity(texel_type.lanes)));
    let texel = match texel_type.sort {
        Sort::Float => resize_float(builder, wide, texel_type.bits),
        _ => resize(builder, wide, texel_type.bits, false),
    };
    let code = resize(builder, both.lane(texel_type.lanes), code_type.bits, false);
    context.define_parts(instruction, &[code, texel])
}

fn write(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let arguments = instruction.arguments();
    let mut request = request(context, TextureKind::Write, arguments[0])?;
    add_coordinate(context, &mut request, arguments[1], false)?;
    let texel = context.number(arguments[2])?;
    check_texel(&mut request, texel.ty)?;
    request.operands.push((Texel, texel.source));
    request.add_optional(context, &arguments[3..])?;
    build(context, &request, ValueType::Void);
    Ok(())
}

fn query(context: &mut Context<'_>, instruction: &Instruction<'_>, kind: TextureKind) -> Result<()> {
    let arguments = instruction.arguments();
    let mut request = request(context, kind, arguments[0])?;
    let image = request.image;
    let (sort, lanes) = match kind {
        TextureKind::Size if image.dimension == Dim::Cube => (Sort::Integer, 2 + u8::from(image.arrayed)),
        TextureKind::Size => (Sort::Integer, dimensions(&image) + u8::from(image.arrayed)),
        TextureKind::QueryLod => (Sort::Float, 2),
        _ => (Sort::Integer, 1),
    };
    let result = expect_result(context, instruction, sort)?;
    ensure!(result.lanes == lanes, "the result needs {lanes} lanes, but is {result}");
    match instruction.op() {
        Op::ImageQuerySizeLod => request.add(context, Lod, arguments[1], Sort::Integer, 1)?,
        Op::ImageQueryLod | Op::FragmentMaskFetchAMD => {
            add_coordinate(context, &mut request, arguments[1], false)?
        }
        _ => {}
    }
    let answer = build(context, &request, result.number());
    context.define(instruction, answer)
}

fn texel_pointer(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let untyped = instruction.op() != Op::ImageTexelPointer;
    let arguments = &instruction.arguments()[usize::from(untyped)..];
    let pointer = context.pointer(arguments[0])?;
    let declared = if untyped { Some(context.ty(instruction.arguments()[0])?) } else { pointer.pointee };
    let handle =
        context.typed_pointer(pointer, declared.ok_or_else(|| invalid!("the image has no type"))?)?;
    let pointee = pointer_type(&context.builder, handle)?.1;
    let Some(texel) = context.builder.globals().types().image(pointee).and_then(|image| image.texel) else {
        return Err(invalid!("%{} does not point to an image with typed texels", arguments[0]));
    };
    let result = expect_result(context, instruction, Sort::Pointer)?;
    let Some((space @ AddressSpace::Image, mut pointee)) = context.value_type(result)?.pointer() else {
        return Err(invalid!("the result must have the storage class Image"));
    };
    if context.index.pointee(result).is_none() {
        pointee = context.builder.globals_mut().types_mut().add(TypeKind::Scalar(texel));
    }
    let operands =
        [handle.into(), context.integer(arguments[1])?.source, context.scalar_integer(arguments[2])?.source];
    let texel = context.builder.intrinsic(
        Intrinsic::TEXEL_POINTER,
        ValueType::Pointer { space, pointee },
        &operands,
        &[],
    );
    context.define(instruction, texel)
}
