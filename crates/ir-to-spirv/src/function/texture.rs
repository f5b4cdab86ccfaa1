//! Accesses to images.

use nacre_ir::{
    Access, Texture, TextureKind as Kind, TextureOperand as Role, TextureOptions, Types, Value, ValueType,
};
use nacre_spirv::{ImageOperands, MemoryModel, Op, Version};

use super::Emitter;
use super::value::Held;
use crate::number::{Class, Number, Shape};
use crate::output::{Id, Words};

fn uses_sampler(texture: Texture) -> bool {
    matches!(texture.kind(), Kind::Sample | Kind::Gather | Kind::QueryLod)
}

pub(super) fn is_float_operand(texture: Texture, role: Role) -> bool {
    uses_sampler(texture) && !matches!(role, Role::Component | Role::Offset | Role::Offsets | Role::Sample)
}

/// The class of what an instruction reads or writes.
pub(super) fn texel_class(types: &Types, texture: Texture, image: ValueType) -> Class {
    match (texture.kind(), image) {
        (Kind::QueryLod, _) => Class::Float,
        (
            Kind::Sample | Kind::Fetch | Kind::Gather | Kind::Read | Kind::Write | Kind::FragmentFetch,
            ValueType::Opaque(ty),
        ) => types.image(ty).and_then(|image| image.texel).map_or(Class::Float, Class::of),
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

impl Emitter<'_, '_> {
    pub(super) fn texture(&mut self, value: Value, texture: Texture) -> Held {
        let instruction = self.body.instruction(value);
        let (image, kind) = (instruction.operand(0), texture.kind());
        let class = texel_class(self.types, texture, self.body.ty(image));
        let mut operands = Words::from_slice(&[self.texture_handle(value, texture)]);
        if let Some(coordinate) = instruction.texture_operand(Role::Coordinate) {
            operands.push(match instruction.texture_operand(Role::Projector) {
                Some(projector) => {
                    let parts = [self.number(coordinate), self.number(projector)];
                    let whole = self.out.construct(&parts, Class::Float);
                    self.out.id(whole)
                }
                None => self.texture_operand(texture, Role::Coordinate, coordinate),
            });
        }
        let own = match kind {
            Kind::Size => Role::Lod,
            Kind::FragmentFetch => Role::Sample,
            Kind::Gather if !texture.has(Role::Reference) => Role::Component,
            _ => Role::Reference,
        };
        match instruction.texture_operand(own) {
            Some(operand) => operands.push(self.texture_operand(texture, own, operand)),
            None if own == Role::Component => operands.push(self.out.word(0)),
            None => {}
        }
        operands.extend(instruction.texture_operand(Role::Texel).map(|texel| self.number_as(texel, class)));
        if matches!(kind, Kind::Sample | Kind::Fetch | Kind::Gather | Kind::Read | Kind::Write) {
            operands.extend(self.image_operands(value, texture));
        }
        if kind == Kind::Write {
            self.out.statement(Op::ImageWrite, &operands);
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
        let is_query = matches!(kind, Kind::Size | Kind::Levels | Kind::Samples);
        let class = if is_query && self.classes[value.index()] == Class::Int { Class::Int } else { class };
        let shape = Shape::new(class, instruction.ty.bits(), lanes);
        if !is_sparse {
            let texel = self.out.result(opcode(texture), shape, &operands);
            return Held::Number(self.out.swizzle(texel, &[0, 1, 2, 3][..wanted.min(lanes).into()]));
        }
        let members = [Shape::UINT, shape].map(|shape| self.out.number_type(shape));
        let ty = self.out.intern_type(Op::TypeStruct, &members);
        let pair = self.out.op(opcode(texture), ty, &operands);
        let texel = self.out.result(Op::CompositeExtract, shape, &[pair, 1]);
        let code = self.out.result(Op::CompositeExtract, Shape::UINT, &[pair, 0]);
        let code = match shape.bits {
            16 => self.out.apply(nacre_ir::AluOp::U2u16, &[code]),
            64 => self.out.apply(nacre_ir::AluOp::U2u64, &[code]),
            _ => code,
        };
        let mut all: Vec<Number> = (0..wanted).map(|lane| self.out.lane(texel, lane)).collect();
        all.push(code);
        Held::Wide(all.into())
    }

    fn texture_handle(&mut self, value: Value, texture: Texture) -> Id {
        let instruction = self.body.instruction(value);
        let image = instruction.operand(0);
        let id = match (uses_sampler(texture), instruction.texture_operand(Role::Sampler)) {
            (true, Some(sampler)) => {
                let operands = [self.image(image), self.handle(sampler)];
                let mut ty = self.carrier(self.plain_image(image)).ty;
                if !self.is_sampled_image(self.plain_image(image)) {
                    ty = self.out.intern_type(Op::TypeSampledImage, &[ty]);
                }
                let combined = self.out.op(Op::SampledImage, ty, &operands);
                self.inherit(combined, instruction.flags, &operands)
            }
            (true, None) => self.handle(image),
            (false, _) => self.image(image),
        };
        self.inherit(id, instruction.flags, &[])
    }

    fn is_sampled_image(&self, handle: Value) -> bool {
        matches!(self.body.ty(handle), ValueType::Opaque(ty) if matches!(self.types[ty], nacre_ir::TypeKind::SampledImage(_)))
    }

    fn texture_operand(&mut self, texture: Texture, role: Role, operand: Value) -> Id {
        match role {
            Role::Offsets => {
                let pairs = [0, 2, 4, 6].map(|first| {
                    let pair = self.lanes(operand, &[first, first + 1]);
                    self.out.id_as(pair, Class::Int)
                });
                let array =
                    [self.out.number_type(self.shape(operand, Class::Int).with_lanes(2)), self.out.word(4)];
                let ty = self.out.intern_type(Op::TypeArray, &array);
                match self.body.constant(operand).is_some() {
                    true => self.out.intern_constant(Op::ConstantComposite, ty, &pairs),
                    false => self.out.op(Op::CompositeConstruct, ty, &pairs),
                }
            }
            _ if is_float_operand(texture, role) => self.number_as(operand, Class::Float),
            _ => self.integer(operand, Class::Int),
        }
    }

    /// The mask of optional operands, and those operands in the order of its bits.
    fn image_operands(&mut self, value: Value, texture: Texture) -> Words {
        let instruction = self.body.instruction(value);
        let is_constant = |role| {
            instruction.texture_operand(role).is_some_and(|operand| self.body.constant(operand).is_some())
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
            (bit, operand.map(|(role, operand)| self.texture_operand(texture, role, operand)))
        })
        .to_vec();

        let (access, options) = (Access::from_attribute(instruction.attributes[0]), texture.options());
        let has_model = self.out.module.header().memory_model == MemoryModel::Vulkan;
        let scope = match texture.kind() {
            Kind::Write if access.contains(Access::MAKE_AVAILABLE) => Some(ImageOperands::MakeTexelAvailable),
            Kind::Read if access.contains(Access::MAKE_VISIBLE) => Some(ImageOperands::MakeTexelVisible),
            _ => None,
        };
        let scope = scope.filter(|_| has_model);
        parameters.extend(scope.map(|bit| (bit, Some(self.out.word(instruction.attributes[1])))));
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
                access.contains(Access::NONTEMPORAL) && self.out.source.version >= Version::V1_6,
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
}
