//! Accesses to images.

use nacre_ir::attribute::{ACCESS, SCOPE};
use nacre_ir::{
    Access, Texture, TextureKind as Kind, TextureOperand as Role, TextureOptions, Types, Value, ValueType,
};
use nacre_spirv::{ImageOperands, Op, Version};

use crate::code::FloatUse;
use crate::function::values::{Held, Values};
use crate::number::{Class, Number, Shape};
use crate::number::{Id, Words};

fn uses_sampler(texture: Texture) -> bool {
    matches!(texture.kind(), Kind::Sample | Kind::Gather | Kind::QueryLod)
}

pub(in crate::function) fn is_float_operand(texture: Texture, role: Role) -> bool {
    uses_sampler(texture) && !matches!(role, Role::Component | Role::Offset | Role::Offsets | Role::Sample)
}

/// The class of what an instruction reads or writes.
pub(in crate::function) fn texel_class(types: &Types, texture: Texture, image: ValueType) -> Class {
    match (texture.kind(), image) {
        (Kind::QueryLod, _) => Class::Float,
        (
            Kind::Sample | Kind::Fetch | Kind::Gather | Kind::Read | Kind::Write | Kind::FragmentFetch,
            ValueType::Opaque(ty),
        ) => types.image(ty).and_then(|image| image.texel).map_or(Class::Float, Class::of),
        (Kind::Size | Kind::Levels | Kind::Samples, _) => Class::Int,
        _ => Class::Uint,
    }
}

fn opcode(texture: Texture) -> Op {
    const SAMPLES: [[Op; 8]; 2] = [
        [
            Op::ImageSampleImplicitLod,
            Op::ImageSampleExplicitLod,
            Op::ImageSampleDrefImplicitLod,
            Op::ImageSampleDrefExplicitLod,
            Op::ImageSampleProjImplicitLod,
            Op::ImageSampleProjExplicitLod,
            Op::ImageSampleProjDrefImplicitLod,
            Op::ImageSampleProjDrefExplicitLod,
        ],
        [
            Op::ImageSparseSampleImplicitLod,
            Op::ImageSparseSampleExplicitLod,
            Op::ImageSparseSampleDrefImplicitLod,
            Op::ImageSparseSampleDrefExplicitLod,
            Op::ImageSparseSampleProjImplicitLod,
            Op::ImageSparseSampleProjExplicitLod,
            Op::ImageSparseSampleProjDrefImplicitLod,
            Op::ImageSparseSampleProjDrefExplicitLod,
        ],
    ];
    let sparse = usize::from(texture.options().contains(TextureOptions::SPARSE));
    let has = |role| usize::from(texture.has(role));
    match texture.kind() {
        Kind::Sample => {
            SAMPLES[sparse][4 * has(Role::Projector)
                + 2 * has(Role::Reference)
                + usize::from(!texture.has_implicit_derivatives())]
        }
        Kind::Fetch => [Op::ImageFetch, Op::ImageSparseFetch][sparse],
        Kind::Gather if texture.has(Role::Reference) => {
            [Op::ImageDrefGather, Op::ImageSparseDrefGather][sparse]
        }
        Kind::Gather => [Op::ImageGather, Op::ImageSparseGather][sparse],
        Kind::Read => [Op::ImageRead, Op::ImageSparseRead][sparse],
        Kind::Write => Op::ImageWrite,
        Kind::Size => [Op::ImageQuerySize, Op::ImageQuerySizeLod][has(Role::Lod)],
        Kind::QueryLod => Op::ImageQueryLod,
        Kind::Levels => Op::ImageQueryLevels,
        Kind::Samples => Op::ImageQuerySamples,
        Kind::Format => Op::ImageQueryFormat,
        Kind::Order => Op::ImageQueryOrder,
        Kind::FragmentFetch => Op::FragmentFetchAMD,
        _ => Op::FragmentMaskFetchAMD,
    }
}

pub(super) fn texture(values: &mut Values<'_, '_>, value: Value, texture: Texture) -> Held {
    let instruction = values.body.instruction(value);
    let (image, kind) = (instruction.operand(0), texture.kind());
    let handles = [Some(image), instruction.texture_operand(Role::Sampler)];
    if handles.into_iter().flatten().any(|handle| values.body.ty(handle).is_number())
        || texture.options().intersects(TextureOptions::FACES | TextureOptions::SAMPLES)
    {
        return values.fail(value, "a texture instruction that has been lowered for a driver");
    }
    let class = texel_class(values.types, texture, values.body.ty(image));
    let mut operands = Words::from_slice(&[texture_handle(values, value, texture)]);
    if let Some(coordinate) = instruction.texture_operand(Role::Coordinate) {
        operands.push(match instruction.texture_operand(Role::Projector) {
            Some(projector) => {
                let parts = [values.number(coordinate), values.number(projector)];
                let whole = values.code.construct(&parts, Class::Float);
                values.code.id(whole)
            }
            None => texture_operand(values, texture, Role::Coordinate, coordinate),
        });
    }
    let own = match kind {
        Kind::Size => Role::Lod,
        Kind::FragmentFetch => Role::Sample,
        Kind::Gather if !texture.has(Role::Reference) => Role::Component,
        _ => Role::Reference,
    };
    match instruction.texture_operand(own) {
        Some(operand) => operands.push(texture_operand(values, texture, own, operand)),
        None if own == Role::Component => operands.push(values.code.module.index(0)),
        None => {}
    }
    operands.extend(instruction.texture_operand(Role::Texel).map(|texel| values.number_as(texel, class)));
    if matches!(kind, Kind::Sample | Kind::Fetch | Kind::Gather | Kind::Read | Kind::Write) {
        operands.extend(image_operands(values, value, texture));
    }
    if kind == Kind::Write {
        values.code.statement(Op::ImageWrite, &operands);
        return Held::Nothing;
    }

    let is_sparse = texture.options().contains(TextureOptions::SPARSE);
    let wanted = instruction.ty.lanes() - u8::from(is_sparse);
    let lanes = match kind {
        Kind::Sample if texture.has(Role::Reference) => 1,
        Kind::Sample | Kind::Fetch | Kind::Gather | Kind::Read | Kind::FragmentFetch => 4,
        Kind::QueryLod => 2,
        _ => wanted,
    };
    let shape = Shape::new(class, instruction.ty.bits(), lanes);
    if !is_sparse {
        let texel = values.code.result(opcode(texture), shape, &operands);
        values.own(value, Held::Number(texel), FloatUse::Moves);
        return Held::Number(values.code.swizzle(texel, &[0, 1, 2, 3][..wanted.min(lanes).into()]));
    }
    let members = [Shape::INT, shape].map(|shape| values.code.module.number_type(shape));
    let ty = values.code.module.intern_type(Op::TypeStruct, &members);
    let pair = values.code.op(opcode(texture), ty, &operands);
    let texel = values.code.result(Op::CompositeExtract, shape, &[pair, 1]);
    let code = values.code.result(Op::CompositeExtract, Shape::INT, &[pair, 0]);
    let code = match shape.bits {
        16 => values.alu().apply(nacre_ir::AluOp::U2u16, &[code]),
        64 => values.alu().apply(nacre_ir::AluOp::U2u64, &[code]),
        _ => code,
    };
    let mut all: Vec<Number> = (0..wanted).map(|lane| values.code.lane(texel, lane)).collect();
    all.push(code);
    Held::Wide(all.into())
}

fn texture_handle(values: &mut Values<'_, '_>, value: Value, texture: Texture) -> Id {
    let instruction = values.body.instruction(value);
    let image = instruction.operand(0);
    let id = match (uses_sampler(texture), instruction.texture_operand(Role::Sampler)) {
        (true, Some(sampler)) => {
            let operands = [values.image(image), values.handle(sampler)];
            let mut ty = values.carrier(values.plain_image(image)).ty;
            if !is_sampled_image(values, values.plain_image(image)) {
                ty = values.code.module.intern_type(Op::TypeSampledImage, &[ty]);
            }
            let combined = values.code.op(Op::SampledImage, ty, &operands);
            values.inherit(combined, instruction.flags, &operands)
        }
        (true, None) => values.handle(image),
        (false, _) => values.image(image),
    };
    values.inherit(id, instruction.flags, &[])
}

fn is_sampled_image(values: &Values<'_, '_>, handle: Value) -> bool {
    matches!(values.body.ty(handle), ValueType::Opaque(ty) if matches!(values.types[ty], nacre_ir::TypeKind::SampledImage(_)))
}

fn texture_operand(values: &mut Values<'_, '_>, texture: Texture, role: Role, operand: Value) -> Id {
    match role {
        Role::Offset | Role::Component if let Some(lanes) = values.symbolic_lanes(operand) => {
            values.symbolic_integers(&lanes)
        }
        Role::Offsets => {
            let symbolic = values.symbolic_lanes(operand);
            let pairs = [0, 2, 4, 6].map(|first| {
                if let Some(lanes) = &symbolic {
                    return values.symbolic_integers(&lanes[first.into()..][..2]);
                }
                let pair = values.lanes(operand, &[first, first + 1]);
                values.code.id_as(pair, Class::Int)
            });
            let array = [
                values.code.module.number_type(values.shape(operand, Class::Int).with_lanes(2)),
                values.code.module.word(4),
            ];
            let ty = values.code.module.intern_type(Op::TypeArray, &array);
            match values.body.constant(operand).is_some() || symbolic.is_some() {
                true => values.code.module.composite(ty, &pairs),
                false => values.code.op(Op::CompositeConstruct, ty, &pairs),
            }
        }
        _ if is_float_operand(texture, role) => values.number_as(operand, Class::Float),
        _ => {
            let integers = values.integers(operand);
            values.code.id_as(integers, Class::Int)
        }
    }
}

/// The mask of optional operands, and those operands in the order of its bits.
fn image_operands(values: &mut Values<'_, '_>, value: Value, texture: Texture) -> Words {
    let instruction = values.body.instruction(value);
    let is_constant = |role| {
        instruction.texture_operand(role).is_some_and(|operand| {
            values.body.constant(operand).is_some() || values.symbolic_lanes(operand).is_some()
        })
    };
    let mut parameters = [
        (Role::Bias, ImageOperands::Bias),
        (Role::Lod, ImageOperands::Lod),
        (Role::GradientX, ImageOperands::Grad),
        (Role::GradientY, ImageOperands::Grad),
        (
            Role::Offset,
            if is_constant(Role::Offset) { ImageOperands::ConstOffset } else { ImageOperands::Offset },
        ),
        (
            Role::Offsets,
            if is_constant(Role::Offsets) { ImageOperands::ConstOffsets } else { ImageOperands::Offsets },
        ),
        (Role::Sample, ImageOperands::Sample),
        (Role::MinLod, ImageOperands::MinLod),
    ]
    .map(|(role, bit)| (bit, instruction.texture_operand(role).map(|operand| (role, operand))))
    .map(|(bit, operand)| {
        (bit, operand.map(|(role, operand)| texture_operand(values, texture, role, operand)))
    })
    .to_vec();

    let (access, options) = (instruction.attribute(ACCESS), texture.options());
    let has_model = values.profile.has_vulkan_memory_model();
    let scope = match texture.kind() {
        Kind::Write if access.contains(Access::MAKE_AVAILABLE) => Some(ImageOperands::MakeTexelAvailable),
        Kind::Read if access.contains(Access::MAKE_VISIBLE) => Some(ImageOperands::MakeTexelVisible),
        _ => None,
    };
    let scope = scope.filter(|_| has_model);
    parameters.extend(scope.map(|bit| (bit, Some(values.code.module.word(instruction.attribute(SCOPE).0)))));
    parameters.retain(|(_, id)| id.is_some());
    parameters.sort_by_key(|(bit, _)| *bit);
    let flags = [
        (
            scope.is_some() || has_model && access.contains(Access::NON_PRIVATE),
            ImageOperands::NonPrivateTexel,
        ),
        (has_model && access.contains(Access::VOLATILE), ImageOperands::VolatileTexel),
        (options.contains(TextureOptions::SIGN_EXTEND), ImageOperands::SignExtend),
        (options.contains(TextureOptions::ZERO_EXTEND), ImageOperands::ZeroExtend),
        (
            access.contains(Access::NONTEMPORAL) && values.profile.version() >= Version::V1_6,
            ImageOperands::Nontemporal,
        ),
    ];
    let bits = flags
        .iter()
        .filter(|(is_set, _)| *is_set)
        .map(|(_, bit)| bit)
        .chain(parameters.iter().map(|(bit, _)| bit));
    let mask = Some(bits.fold(0, |mask, bit| mask | bit.0)).filter(|mask| *mask != 0);
    mask.into_iter().chain(parameters.iter().filter_map(|(_, id)| *id)).collect()
}
