//! Gathering the operands of a texture instruction.

use arrayvec::ArrayVec;
use nacre_ir::TextureOperand::{Bias, GradientX, GradientY, Lod, MinLod, Offset, Offsets, Sample};
use nacre_ir::{Access, Build, Image, Source, Swizzle, TextureKind, TextureOperand, TextureOptions};
use nacre_spirv::{Dim, ImageOperands, Scope};

use crate::context::Context;
use crate::error::Result;
use crate::ty::Sort;

/// A texture instruction in the making.
pub(super) struct Request {
    pub(super) kind: TextureKind,
    pub(super) image: Image,
    pub(super) options: TextureOptions,
    pub(super) operands: ArrayVec<(TextureOperand, Source), 16>,
    pub(super) access: Access,
    pub(super) scope: Scope,
}

/// How many lanes name a place within one layer.
pub(super) fn dimensions(image: &Image) -> u8 {
    match image.dimension {
        Dim::Dim1D | Dim::Buffer => 1,
        Dim::Dim3D | Dim::Cube => 3,
        _ => 2,
    }
}

impl Request {
    pub(super) fn has(&self, role: TextureOperand) -> bool {
        self.operands.iter().any(|operand| operand.0 == role)
    }

    /// Adds the first `lanes` lanes of `id`, which may have more.
    pub(super) fn add(
        &mut self,
        context: &mut Context<'_>,
        role: TextureOperand,
        id: u32,
        sort: Sort,
        lanes: u8,
    ) -> Result<()> {
        let operand = context.number(id)?;
        ensure!(
            operand.ty.sort == sort && operand.ty.lanes >= lanes,
            "%{id}, of the type {}, cannot be its {role}",
            operand.ty
        );
        ensure!(!self.has(role), "it has more than one {role}");
        let mut source = operand.source;
        if operand.ty.lanes > lanes {
            source = source.swizzled(Swizzle::identity(lanes));
        }
        self.operands.push((role, source));
        Ok(())
    }

    /// The optional operands that an instruction of this kind may have.
    fn allowed(&self) -> ImageOperands {
        use ImageOperands as Bit;
        let hints =
            Bit::SignExtend | Bit::ZeroExtend | Bit::Nontemporal | Bit::NonPrivateTexel | Bit::VolatileTexel;
        let common = hints | Bit::Lod | Bit::Offset | Bit::ConstOffset;
        match self.kind {
            TextureKind::Sample => common | Bit::Bias | Bit::Grad | Bit::MinLod,
            TextureKind::Gather => common | Bit::Bias | Bit::MinLod | Bit::ConstOffsets | Bit::Offsets,
            TextureKind::Fetch => common | Bit::Sample,
            TextureKind::Read => common | Bit::Sample | Bit::MakeTexelVisible,
            TextureKind::Write => common | Bit::Sample | Bit::MakeTexelAvailable,
            _ => Bit::None,
        }
    }

    /// Adds what a mask of image operands and the ids after it say.
    pub(super) fn add_optional(&mut self, context: &mut Context<'_>, words: &[u32]) -> Result<()> {
        let Some((&mask, ids)) = words.split_first() else { return Ok(()) };
        let mut ids = ids.iter().copied();
        let dimensions = dimensions(&self.image);
        for bit in ImageOperands(mask).iter() {
            let Some(info) = bit.info() else { return Err(unsupported!("the image operand {:#x}", bit.0)) };
            ensure!(self.allowed().contains(bit), "it cannot have the image operand {bit}");
            context.require(info.requirements(), bit)?;
            let mut next = || ids.next().ok_or_else(|| invalid!("the image operand {bit} lacks its value"));
            match bit {
                ImageOperands::Bias => self.add(context, Bias, next()?, Sort::Float, 1)?,
                ImageOperands::Lod => {
                    let filters = matches!(self.kind, TextureKind::Sample | TextureKind::Gather);
                    self.add(context, Lod, next()?, if filters { Sort::Float } else { Sort::Integer }, 1)?;
                }
                ImageOperands::Grad => {
                    self.add(context, GradientX, next()?, Sort::Float, dimensions)?;
                    self.add(context, GradientY, next()?, Sort::Float, dimensions)?;
                }
                ImageOperands::ConstOffset | ImageOperands::Offset => {
                    self.add(context, Offset, next()?, Sort::Integer, dimensions)?;
                }
                ImageOperands::ConstOffsets | ImageOperands::Offsets => {
                    ensure!(!self.has(Offsets), "it has two sets of offsets");
                    self.operands.push((Offsets, four_offsets(context, next()?)?));
                }
                ImageOperands::Sample => self.add(context, Sample, next()?, Sort::Integer, 1)?,
                ImageOperands::MinLod => self.add(context, MinLod, next()?, Sort::Float, 1)?,
                ImageOperands::MakeTexelAvailable | ImageOperands::MakeTexelVisible => {
                    self.access |= if self.kind == TextureKind::Write {
                        Access::MAKE_AVAILABLE
                    } else {
                        Access::MAKE_VISIBLE
                    };
                    self.scope = super::scope(context, next()?)?;
                }
                ImageOperands::NonPrivateTexel => self.access |= Access::NON_PRIVATE,
                ImageOperands::VolatileTexel => self.access |= Access::VOLATILE,
                ImageOperands::Nontemporal => self.access |= Access::NONTEMPORAL,
                ImageOperands::SignExtend => self.options |= TextureOptions::SIGN_EXTEND,
                _ => self.options |= TextureOptions::ZERO_EXTEND,
            }
        }
        ensure!(ids.next().is_none(), "it has more image operands than its mask names");
        let count = |roles: &[TextureOperand]| roles.iter().filter(|&&role| self.has(role)).count();
        ensure!(count(&[Bias, Lod, GradientX]) <= 1, "Bias, Lod and Grad exclude each other");
        ensure!(count(&[Offset, Offsets]) <= 1, "one offset and four offsets exclude each other");
        let extensions = TextureOptions::SIGN_EXTEND | TextureOptions::ZERO_EXTEND;
        ensure!(!self.options.contains(extensions), "SignExtend and ZeroExtend exclude each other");
        Ok(())
    }
}

/// An array of four pairs as one vector, which is a constant if they all are.
fn four_offsets(context: &mut Context<'_>, id: u32) -> Result<Source> {
    let (pairs, ty) = context.parts(id)?;
    let pair = context.index.part_type(ty, 0)?;
    let fits = ty.sort == Sort::Array && pairs.len() == 4 && pair.sort == Sort::Integer && pair.lanes == 2;
    ensure!(fits, "%{id} is not an array of four offsets");
    let builder = &mut context.builder;
    let lanes: ArrayVec<Source, 8> = pairs.iter().flat_map(|pair| [pair.lane(0), pair.lane(1)]).collect();
    let constants: Option<ArrayVec<u64, 8>> =
        lanes.iter().map(|&lane| builder.body().constant_splat(lane)).collect();
    Ok(match constants {
        Some(constants) => builder.constant(pair.bits, &constants).into(),
        None => builder.vector(&lanes),
    })
}
