//! Tests that a texel is within its image, for a machine that does not.
//!
//! ```text
//! %x = read %image, coordinate %c    =>    if (ult %c, (size %image)) { %y = read %image, coordinate %c [in_bounds=1] }
//!                                          %x = phi %y, 0
//! ```

use nacre_ir::attribute::{Attributes, IN_BOUNDS};
use nacre_ir::spirv::{Dim, ImageFormat, OperandKind};
use nacre_ir::{
    AddressSpace, Body, Build, Builder, Flags, FloatMode, Instruction, Intrinsic, Operation, PassError,
    Robustness, Source, Target, Texture, TextureChanges as Changes, TextureKind, TextureOperand as Role,
    TextureOptions, ValueType,
};

use super::Access;
use crate::common::unsupported;
use crate::formula::Formula;

pub(super) fn tests_bounds(target: &Target) -> bool {
    target.texture_changes.contains(Changes::BOUNDS)
        && target.robustness(AddressSpace::Image) != Robustness::Unchecked
}

/// Closes the `if` of a test, whose result is `outside` where it fails.
fn close(builder: &mut Builder<'_>, inside: Source, outside: Option<Source>) -> Source {
    let Some(outside) = outside else {
        builder.close();
        return inside;
    };
    builder.close_with(inside, outside).into()
}

impl Access<'_> {
    pub(super) fn needs_test(&self) -> bool {
        tests_bounds(self.target)
            && matches!(self.kind, TextureKind::Fetch | TextureKind::Read | TextureKind::Write)
            && !matches!(self.image.dimension, Dim::SubpassData | Dim::TileImageDataEXT)
            && self.attributes.get(IN_BOUNDS) == Some(false)
    }

    /// Opens an `if` for the case that the texel is within the image.
    fn open_test(&self, builder: &mut Builder<'_>) -> Result<(), PassError> {
        let anything = Target::generic();
        let formula = Formula::new(&anything, FloatMode::default());
        let lanes = |builder: &Builder<'_>, source| formula.lanes(builder, source);
        // What is negative is then too large.
        let stated = |builder: &Builder<'_>, role| -> Vec<_> {
            let terms = self.get(role).into_iter().flat_map(|source| lanes(builder, source));
            terms.map(|it| it.resize(true, it.bits.max(32))).collect()
        };
        let (mut is_within, mut level) = (formula.constant(1, 1), None);
        if let Some(&lod) = stated(builder, Role::Lod).first().filter(|lod| lod.known() != Some(0)) {
            let levels = self.ask(builder, TextureKind::Levels, 1, &[])?;
            is_within = lod.ult(lanes(builder, levels)[0].unsigned(lod.bits));
            level = Some(formula.build_vector(builder, &[is_within.select(lod, 0)]));
        }
        if let Some(&sample) = stated(builder, Role::Sample).first().filter(|_| self.image.multisampled) {
            let samples = self.ask(builder, TextureKind::Samples, 1, &[])?;
            is_within = is_within & sample.ult(lanes(builder, samples)[0].unsigned(sample.bits));
        }
        let size = self.size(builder, level)?;
        let mut size = lanes(builder, size);
        if self.image.dimension == Dim::Cube {
            let faces = size.get(2).map_or(size[0].like(6), |&cubes| cubes * 6);
            size.splice(2.., [faces]);
        }
        for (at, size) in stated(builder, Role::Coordinate).into_iter().zip(size) {
            is_within = is_within & at.ult(size.unsigned(at.bits));
        }
        let is_within = formula.build_vector(builder, &[is_within]);
        builder.open_if(is_within);
        Ok(())
    }

    /// Zeroes, with the alpha of 1 that `robustImageAccess2` gives a format that has none.
    fn outside(&self, builder: &mut Builder<'_>) -> Result<Source, PassError> {
        let (bits, mut lanes) = (self.ty.bits(), vec![0; self.ty.lanes().into()]);
        let has_alpha_lane = self.ty.lanes() - u8::from(self.options.contains(TextureOptions::SPARSE)) == 4;
        if self.target.robustness(AddressSpace::Image) == Robustness::Robust2 && has_alpha_lane {
            if self.image.format == ImageFormat::Unknown {
                return unsupported(
                    "robustImageAccess2 by tests in code, on an image whose format the shader does not state",
                );
            }
            if OperandKind::ImageFormat
                .enumerant(self.image.format.0)
                .is_some_and(|it| !it.name().starts_with("Rgb"))
            {
                let is_float = self
                    .image
                    .texel
                    .map_or(self.options.contains(TextureOptions::FLOAT_TEXEL), |it| it.is_float());
                lanes[3] = if is_float { nacre_ir_opcodes::float_to_bits(1.0, bits) } else { 1 };
            }
        }
        Ok(builder.constant(bits, &lanes).into())
    }

    pub(super) fn test_bounds(mut self, builder: &mut Builder<'_>) -> Result<Source, PassError> {
        let outside = self.ty.is_number().then(|| self.outside(builder)).transpose()?;
        self.open_test(builder)?;
        self.attributes = self.attributes.with(IN_BOUNDS, true);
        let inside = self.lower(builder)?;
        Ok(close(builder, inside, outside))
    }
}

pub(super) fn is_untested_atomic(target: &Target, body: &Body, instruction: &Instruction<'_>) -> bool {
    tests_bounds(target)
        && instruction.find_attribute(IN_BOUNDS) == Some(false)
        && matches!(body.ty(instruction.operand(0)).pointer(), Some((AddressSpace::Image, _)))
}

pub(super) fn test_atomic(
    builder: &mut Builder<'_>,
    target: &Target,
    atomic: &Instruction<'_>,
) -> Result<Source, PassError> {
    let (texel, body) = (atomic.operand(0), builder.body());
    let (Operation::Intrinsic(Intrinsic::TEXEL_POINTER), &[image, coordinate, sample]) =
        (body.operation(texel), body.operands(texel))
    else {
        return unsupported("a test of the bounds of a texel whose pointer is selected or passed on");
    };
    builder.set_flags(builder.flags() | builder.body().flags(texel) & Flags::NON_UNIFORM);
    let handle = builder.load(image.value).into();
    let roles = [Role::Image, Role::Coordinate, Role::Sample];
    let texture = Texture::new(TextureKind::Read, TextureOptions::NONE, roles);
    let (operands, attributes) = ([handle, coordinate, sample], Attributes::texture());
    let read = Instruction::new(Operation::Texture(texture), ValueType::WORD, &operands)
        .with_attributes(&attributes);
    Access::new(builder.globals(), builder.body(), &read, target, true)
        .expect("a texel is an image's")
        .open_test(builder)?;
    let inside = builder.instruction(atomic.with_attributes(&atomic.copy_attributes().with(IN_BOUNDS, true)));
    let outside = atomic.ty.is_number().then(|| builder.zero(atomic.ty).into());
    Ok(close(builder, inside, outside))
}
