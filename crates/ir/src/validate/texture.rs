//! Texture instructions.

use nacre_spirv::Dim;

use super::intrinsic::is_attribute;
use super::{Check, Shown, operation};
use crate::TextureOperand::{
    Bias, Component, Coordinate, GradientX, GradientY, Image, Lod, MinLod, Offset, Offsets, Projector,
    Reference, Sample, Sampler, Texel,
};
use crate::{
    Body, Globals, Instruction, Texture, TextureKind, TextureOperand, TextureOptions, TypeKind, ValueType,
};

/// The operands that a kind must have, and those that it may have, besides its image.
fn roles(kind: TextureKind) -> (&'static [TextureOperand], &'static [TextureOperand]) {
    match kind {
        TextureKind::Sample => {
            (&[Coordinate], &[Sampler, Projector, Reference, Bias, Lod, GradientX, GradientY, Offset, MinLod])
        }
        TextureKind::Gather => {
            (&[Coordinate], &[Sampler, Reference, Component, Bias, Lod, Offset, Offsets, MinLod])
        }
        TextureKind::Fetch => (&[Coordinate], &[Lod, Offset, Sample]),
        TextureKind::Read => (&[], &[Coordinate, Lod, Offset, Sample]),
        TextureKind::Write => (&[Coordinate, Texel], &[Lod, Offset, Sample]),
        TextureKind::Size => (&[], &[Lod]),
        TextureKind::QueryLod => (&[Coordinate], &[Sampler]),
        TextureKind::FragmentFetch => (&[Coordinate, Sample], &[]),
        TextureKind::FragmentMaskFetch => (&[Coordinate], &[]),
        TextureKind::Levels | TextureKind::Samples | TextureKind::Format | TextureKind::Order => (&[], &[]),
    }
}

pub(super) fn check(
    globals: &Globals,
    body: &Body,
    texture: Texture,
    instruction: &Instruction<'_>,
) -> Check {
    let (types, kind, result) = (globals.types(), texture.kind(), instruction.ty);
    operation::operand_count(instruction, texture.operands().count())?;
    let (listed, words) = (instruction.operation.listed_attributes(), instruction.attributes);
    require!(
        (2..=listed.len()).contains(&words.len())
            && listed.iter().zip(words).all(|(attribute, &word)| is_attribute(
                globals,
                attribute.kind(),
                word
            )),
        "its attributes must be an access and a scope, and may describe its image"
    );
    let handle = match instruction.texture_operand(Image).map(|image| body.ty(image)) {
        Some(ValueType::Opaque(handle)) => Some(handle),
        Some(ty) if ty.bits() >= 8 => None,
        _ => return Err("it needs the handle of an image".into()),
    };
    let image = globals.image_of(body, instruction).ok_or("`image` is not an image")?;
    let dimensions = match image.dimension {
        Dim::Cube => 3,
        other => [1, 2, 3].get(other.0 as usize).copied().unwrap_or(1),
    };

    let (required, optional) = roles(kind);
    for role in required {
        require!(texture.has(*role), "{kind} needs `{role}`");
    }
    for (role, operand) in texture.operands().zip(instruction.operands).skip(1) {
        require!(required.contains(&role) || optional.contains(&role), "{kind} takes no `{role}`");
        let ty = body.ty(operand.value);
        let fits = match role {
            Sampler if ty.bits() >= 8 => true,
            Sampler => matches!(ty, ValueType::Opaque(sampler) if types[sampler] == TypeKind::Sampler),
            _ if ty.bits() < 8 => false,
            Coordinate => ty.lanes() >= dimensions,
            GradientX | GradientY | Offset | Texel => ty.lanes() <= 4,
            Offsets => ty.lanes() == 8,
            _ => ty.lanes() == 1,
        };
        require!(fits, "`{role}` cannot be {}", Shown(ty));
    }

    let count = |roles: &[TextureOperand]| roles.iter().filter(|&&role| texture.has(role)).count();
    require!(texture.has(GradientX) == texture.has(GradientY), "gradients come in pairs");
    require!(count(&[Bias, Lod, GradientX]) <= 1, "a bias, a level and gradients exclude each other");
    require!(count(&[Offset, Offsets]) <= 1, "`offset` and `offsets` exclude each other");
    require!(
        texture.has(Coordinate) || kind != TextureKind::Read || image.dimension == Dim::TileImageDataEXT,
        "read needs `coordinate`"
    );
    // A number may stand for an image and a sampler together.
    if let Some(handle) = handle.filter(|_| optional.contains(&Sampler)) {
        let combined = matches!(types[handle], TypeKind::SampledImage(_));
        require!(combined != texture.has(Sampler), "{kind} needs exactly one sampler");
    }

    let has = |option| texture.options().contains(option);
    let is_filtered = matches!(kind, TextureKind::Sample | TextureKind::Gather);
    require!(
        !has(TextureOptions::FACES)
            || image.dimension == Dim::Cube && (is_filtered || kind == TextureKind::Size),
        "only a cube's samples, gathers and size count faces"
    );
    require!(
        !has(TextureOptions::SAMPLES) || image.multisampled && kind == TextureKind::Size,
        "only the size of a multisampled image counts samples"
    );

    let sparse = texture.options().contains(TextureOptions::SPARSE);
    let gives_texels =
        matches!(kind, TextureKind::Sample | TextureKind::Gather | TextureKind::Fetch | TextureKind::Read);
    require!(gives_texels || !sparse, "{kind} cannot be sparse");
    let lanes = result.lanes().saturating_sub(sparse.into());
    let fits = match kind {
        TextureKind::Write => result == ValueType::Void,
        _ => result.bits() >= 8 && (1..=4).contains(&lanes),
    };
    require!(fits, "the result cannot be {}", Shown(result));
    Ok(())
}
