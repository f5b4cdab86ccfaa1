//! Does a Y'CbCr sampler's conversion in the shader: samples each plane, expands the range, and applies the
//! colour model.
//!
//! ```text
//! %rgb = texture sample image: @video, ...    =>    %y = texture sample image: @video, ...
//!                                                   %c = texture sample image: @plane1, ...
//!                                                   %rgb = model * (scale * (%c.y, %y.x, %c.x) + bias)
//! ```
//!
//! Each plane is sampled through a new variable, whose `Index` is the plane. That mark also says that its
//! samples are not to be converted again. Chroma is filtered by the sampler that its plane is bound with.

use std::collections::BTreeMap;

use nacre_ir::attribute::Attributes;
use nacre_ir::spirv::Decoration;
use nacre_ir::{
    Body, Build, Builder, Edit, Globals, Instruction, Intrinsic, Module, Operation, PassError, Source,
    TextureKind, TextureOperand as Role, TextureOptions, TypeKind, Value, ValueType, Variable,
    YcbcrComponent, YcbcrModel, YcbcrSampler,
};

use crate::common::{path_of, try_rewrite, unsupported};
use crate::graphics::common::{follow, is_intrinsic, roots};

fn samplers_of<'a>(
    samplers: &'a [YcbcrSampler],
    globals: &Globals,
    variable: Variable,
) -> impl Iterator<Item = &'a YcbcrSampler> + use<'a> {
    let marks = &globals[variable].decorations;
    let binding = marks.binding().filter(|_| !marks.has(Decoration::Index));
    samplers.iter().filter(move |sampler| Some(sampler.binding) == binding)
}

/// The variable that a sample's handle was loaded from, and the steps into it.
fn source_of(body: &Body, sample: &Instruction<'_>) -> Option<(Variable, smallvec::SmallVec<[Value; 4]>)> {
    let handle =
        sample.texture_operand(Role::Image).filter(|&handle| is_intrinsic(body, handle, Intrinsic::LOAD))?;
    path_of(body, body.operand(handle, 0))
}

/// Refuses whatever could sample such an image unseen.
fn check(module: &Module, samplers: &[YcbcrSampler]) -> Result<(), PassError> {
    if samplers.iter().any(|it| !(8..=16).contains(&it.bits) || it.chroma_planes.len() > 2) {
        return unsupported("a Y'CbCr sampler that has more than three planes, or not 8 to 16 bits");
    }
    for body in module.functions().bodies() {
        let roots = roots(body);
        let is_converted = |pointer: Value| {
            roots[pointer].is_some_and(|it| samplers_of(samplers, module.globals(), it).next().is_some())
        };
        let is_handle =
            |value: Value| is_intrinsic(body, value, Intrinsic::LOAD) && is_converted(body.operand(value, 0));
        let is_fine = |user: Value| match body.operation(user) {
            Operation::Texture(texture) if texture.kind() == TextureKind::Sample => {
                !texture.has(Role::Reference)
                    && !texture.has(Role::Sampler)
                    && !texture.options().contains(TextureOptions::SPARSE)
            }
            Operation::Texture(texture) => texture.kind() != TextureKind::Gather,
            Operation::Intrinsic(intrinsic) => {
                matches!(intrinsic, Intrinsic::LOAD | Intrinsic::IMAGE_OF | Intrinsic::DECLARE_RESOURCE)
            }
            _ => roots[user].is_some(),
        };
        let uses =
            |user: Value| body.operands(user).iter().any(|it| is_converted(it.value) || is_handle(it.value));
        let mut returned = body.blocks().filter_map(|block| body.block_operand(block));
        if body.values().any(|user| uses(user) && !is_fine(user))
            || returned.any(|it| is_converted(it) || is_handle(it))
        {
            return unsupported(
                "a Y'CbCr image that is gathered from, compared, or handed on before it is sampled",
            );
        }
    }
    Ok(())
}

pub(crate) fn run(module: &mut Module, samplers: &[YcbcrSampler]) -> Result<bool, PassError> {
    if samplers.is_empty() {
        return Ok(false);
    }
    check(module, samplers)?;
    let mut planes = BTreeMap::new();
    try_rewrite(
        module,
        |globals, body, sample| {
            matches!(sample.operation, Operation::Texture(texture) if texture.kind() == TextureKind::Sample)
                && source_of(body, sample)
                    .is_some_and(|it| samplers_of(samplers, globals, it.0).next().is_some())
        },
        |builder, _, sample| {
            let Some((variable, steps)) = source_of(builder.body(), &sample) else { return Ok(Edit::Keep) };
            let element = steps.last().map_or(Some(0), |&step| {
                builder.body().constant_splat(builder.body().operands(step).get(1).copied()?)
            });
            if element.is_none()
                && samplers_of(samplers, builder.globals(), variable).any(|it| it.element.is_some())
            {
                return unsupported("a variable index into an array of Y'CbCr samplers that differ");
            }
            let is_meant =
                |sampler: &&YcbcrSampler| sampler.element.is_none_or(|own| Some(own.into()) == element);
            let Some(sampler) = samplers_of(samplers, builder.globals(), variable).find(is_meant) else {
                return Ok(Edit::Keep);
            };
            let mut texels = Vec::new();
            for (plane, &(set, binding)) in (0..).zip([sampler.binding].iter().chain(&sampler.chroma_planes))
            {
                let own = *planes.entry((variable.index(), plane, set, binding)).or_insert_with(|| {
                    let mut data = builder.globals()[variable].clone();
                    let marks = [
                        (Decoration::DescriptorSet, set),
                        (Decoration::Binding, binding),
                        (Decoration::Index, plane),
                    ];
                    marks.into_iter().for_each(|(mark, literal)| data.decorations.set(mark, literal));
                    builder.globals_mut().add_variable(data)
                });
                let pointer = follow(builder, own, &steps);
                let handle = builder.load(pointer);
                texels.push(sample_plane(
                    builder,
                    &sample,
                    handle,
                    if plane > 0 { sampler.is_cosited } else { [false; 2] },
                ));
            }
            let color = convert(builder, sampler, &texels);
            let color = builder.vector(&color[..sample.ty.lanes().into()]);
            Ok(if sample.ty.bits() == 16 { builder.f2f16(color) } else { color }.into())
        },
    )
}

fn sample_plane(
    builder: &mut Builder<'_>,
    sample: &Instruction<'_>,
    handle: Value,
    is_cosited: [bool; 2],
) -> Source {
    let Operation::Texture(texture) = sample.operation else { unreachable!("only samples are converted") };
    let mut operands: Vec<(Role, Source)> = texture.operands().zip(sample.operands.iter().copied()).collect();
    operands[0].1 = handle.into();
    if let (Some(position), true) = (texture.position(Role::Coordinate), is_cosited.contains(&true)) {
        // Such a texel's centre lies a quarter of its width before where a sampler takes it to be.
        let (coordinate, size) = (operands[position].1, size_of(builder, handle));
        let lanes = (0..builder.ty(coordinate).lanes()).map(|axis| {
            if is_cosited.get(usize::from(axis)) != Some(&true) {
                return coordinate.lane(axis);
            }
            let (quarter, texels) = (builder.float(32, 0.25), builder.u2f32(size.lane(axis)));
            let mut shift = builder.fdiv(quarter, texels);
            if builder.ty(coordinate).bits() == 16 {
                shift = builder.f2f16(shift);
            }
            if let Some(projector) = sample.texture_operand(Role::Projector) {
                shift = builder.fmul(shift, projector);
            }
            builder.fadd(coordinate.lane(axis), shift)
        });
        let lanes: Vec<Source> = lanes.collect();
        operands[position].1 = builder.vector(&lanes);
    }
    builder
        .texture_with(
            TextureKind::Sample,
            texture.options(),
            ValueType::number(32, 4),
            &operands,
            sample.attributes,
        )
        .into()
}

/// The size of the first level, which is the only one that such an image has.
fn size_of(builder: &mut Builder<'_>, mut handle: Value) -> Source {
    let ValueType::Opaque(ty) = builder.ty(handle) else { unreachable!("an image is a handle") };
    let layers = builder.globals().types().image(ty).is_some_and(|image| image.arrayed);
    if let TypeKind::SampledImage(image) = builder.globals().types()[ty] {
        handle = builder.intrinsic(Intrinsic::IMAGE_OF, ValueType::Opaque(image), &[handle.into()], &[]);
    }
    let operands = [(Role::Image, handle.into()), (Role::Lod, builder.integer(32, 0).into())];
    let ty = ValueType::number(32, 2 + u8::from(layers));
    builder
        .texture_with(TextureKind::Size, TextureOptions::NONE, ty, &operands, &Attributes::texture())
        .into()
}

/// Red, green, blue and alpha, from the texel of each plane.
fn convert(builder: &mut Builder<'_>, sampler: &YcbcrSampler, texels: &[Source]) -> [Source; 4] {
    let [zero, one] = [0.0, 1.0].map(|number| Source::from(builder.float(32, number)));
    let stored = match *texels {
        [luma, chroma] => [chroma.lane(1), luma.lane(0), chroma.lane(0), one],
        [luma, blue, red] => [red.lane(0), luma.lane(0), blue.lane(0), one],
        _ => [0, 1, 2, 3].map(|lane| texels[0].lane(lane)),
    };
    let [red, green, blue, alpha] = sampler.components.map(|component| match component {
        YcbcrComponent::Red => stored[0],
        YcbcrComponent::Green => stored[1],
        YcbcrComponent::Blue => stored[2],
        YcbcrComponent::Alpha => stored[3],
        YcbcrComponent::Zero => zero,
        _ => one,
    });
    // The weights of red and of blue in luma.
    let weights = match sampler.model {
        YcbcrModel::RgbIdentity => return [red, green, blue, alpha],
        YcbcrModel::Bt601 => Some((0.299, 0.114)),
        YcbcrModel::Bt709 => Some((0.2126, 0.0722)),
        YcbcrModel::Bt2020 => Some((0.2627, 0.0593)),
        _ => None,
    };
    let scaled = |builder: &mut Builder<'_>, value: Source, factor: f64, addend: Source| {
        let factor = builder.float(32, factor);
        let product = builder.fmul(value, factor);
        builder.fadd(product, addend)
    };
    // The greatest code, and the codes in one step of an 8-bit signal.
    let (top, step) = (f64::from((1u32 << sampler.bits) - 1), f64::from(1u32 << (sampler.bits - 8)));
    let (black, luma_span, chroma_span) =
        if sampler.is_narrow { (16.0 * step, 219.0 * step, 224.0 * step) } else { (0.0, top, top) };
    let ranges =
        [(red, 128.0 * step, chroma_span), (green, black, luma_span), (blue, 128.0 * step, chroma_span)];
    let [cr, luma, cb] = ranges.map(|(value, origin, span)| {
        let bias = builder.float(32, -origin / span).into();
        scaled(builder, value, top / span, bias)
    });
    let Some((of_red, of_blue)) = weights else { return [cr, luma, cb, alpha] };
    let (to_red, to_blue, of_green) = (2.0 - 2.0 * of_red, 2.0 - 2.0 * of_blue, 1.0 - of_red - of_blue);
    let less_red = scaled(builder, cr, -to_red * of_red / of_green, luma);
    let green = scaled(builder, cb, -to_blue * of_blue / of_green, less_red);
    [scaled(builder, cr, to_red, luma), green, scaled(builder, cb, to_blue, luma), alpha]
}
