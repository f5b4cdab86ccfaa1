//! Accesses to images, sampled or not.

use crate::attribute::{ARRAYED, DIMENSION, IMAGE_FORMAT, MULTISAMPLED, STORAGE};
use crate::named::{named_bits, named_enum};
use crate::{Body, Globals, Image, Instruction, Operation, Value, ValueType};

named_enum! {
    /// What a texture instruction does.
    TextureKind {
        /// Filters texels. Without `Lod` or `GradientX` the level of detail is implicit.
        Sample "sample",
        /// Reads one texel of a sampled image.
        Fetch "fetch",
        /// Reads one component of four texels.
        Gather "gather",
        /// Reads a texel of a storage image or an input attachment.
        Read "read",
        /// Writes a texel of a storage image.
        Write "write",
        /// The size, of the level `Lod` if that is given.
        Size "size",
        /// The level of detail that a sample would use.
        QueryLod "query_lod",
        /// The number of levels.
        Levels "levels",
        /// The number of samples.
        Samples "samples",
        /// The channel type of a kernel's image.
        Format "format",
        /// The channel order of a kernel's image.
        Order "order",
        /// Reads a fragment of a compressed multisampled image.
        FragmentFetch "fragment_fetch",
        /// Reads the fragment mask of a compressed multisampled image.
        FragmentMaskFetch "fragment_mask_fetch",
    }
}

named_enum! {
    /// The part that an operand of a texture instruction plays. Operands come in this order.
    TextureOperand {
        /// The handle of an image, or of an image and a sampler together, or a driver's number for it.
        /// Always present.
        Image "image",
        /// The handle of a sampler for an image that has none, or a driver's number for it.
        Sampler "sampler",
        /// The position, with any layer in its last lane.
        Coordinate "coordinate",
        /// What the coordinate and the reference are divided by.
        Projector "projector",
        /// The depth to compare with.
        Reference "reference",
        /// The component to gather.
        Component "component",
        /// What is added to the implicit level of detail.
        Bias "bias",
        /// The level of detail.
        Lod "lod",
        /// The coordinate's derivative in x.
        GradientX "gradient_x",
        /// The coordinate's derivative in y.
        GradientY "gradient_y",
        /// Texels to add to the position.
        Offset "offset",
        /// An offset for each gathered texel: eight lanes, as four pairs.
        Offsets "offsets",
        /// The sample of a multisampled image.
        Sample "sample",
        /// The least level of detail to use.
        MinLod "min_lod",
        /// What to write.
        Texel "texel",
    }
}

named_bits! {
    /// Variations of a texture instruction.
    TextureOptions: u8 {
        /// The result has one more lane, which holds the residency code.
        SPARSE "sparse" = 0,
        /// Integer texels are signed, whatever the image's type says.
        SIGN_EXTEND "sign_extend" = 1,
        /// Integer texels are unsigned, whatever the image's type says.
        ZERO_EXTEND "zero_extend" = 2,
        /// The texels of an image whose type does not say, a kernel's or one that a number names, are floats.
        FLOAT_TEXEL "float_texel" = 3,
        /// The coordinate of a kernel's sample is made of integers.
        INTEGER_COORDINATE "integer_coordinate" = 4,
        /// On a cube, a layer is one face. The coordinate is a position on that face, from 0 to 1, and
        /// the layer as a float; gradients are along the face; a size counts six layers for each cube.
        FACES "faces" = 5,
        /// The size of a multisampled image counts samples, which lie in a grid of 2 by 1, 2 by 2, 4 by 2
        /// or 4 by 4 for each texel.
        SAMPLES "samples" = 6,
    }
}

/// The shape of a texture instruction: its kind, and which operands it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Texture {
    kind: TextureKind,
    options: TextureOptions,
    operands: u16,
}

impl Texture {
    /// A shape with the given operands, in any order.
    pub fn new(
        kind: TextureKind,
        options: TextureOptions,
        operands: impl IntoIterator<Item = TextureOperand>,
    ) -> Self {
        Self { kind, options, operands: operands.into_iter().fold(0, |mask, role| mask | 1 << role as u16) }
    }

    /// What it does.
    #[inline]
    pub const fn kind(self) -> TextureKind {
        self.kind
    }

    /// Its variations.
    #[inline]
    pub const fn options(self) -> TextureOptions {
        self.options
    }

    /// Whether it has this operand.
    #[inline]
    pub const fn has(self, role: TextureOperand) -> bool {
        self.operands >> role as u16 & 1 != 0
    }

    /// The index of this operand among the instruction's.
    #[inline]
    pub fn position(self, role: TextureOperand) -> Option<usize> {
        self.has(role).then(|| (self.operands & ((1 << role as u16) - 1)).count_ones() as usize)
    }

    /// The part that each of the instruction's operands plays.
    pub fn operands(self) -> impl Iterator<Item = TextureOperand> {
        TextureOperand::ALL.iter().copied().filter(move |&role| self.has(role))
    }

    /// Whether it takes derivatives across its quad.
    pub const fn has_implicit_derivatives(self) -> bool {
        match self.kind {
            TextureKind::Sample => !self.has(TextureOperand::Lod) && !self.has(TextureOperand::GradientX),
            TextureKind::Gather => self.has(TextureOperand::Bias),
            TextureKind::QueryLod => true,
            _ => false,
        }
    }
}

impl Instruction<'_> {
    /// The operand that plays `role`, if this is a texture instruction that has one.
    pub fn texture_operand(&self, role: TextureOperand) -> Option<Value> {
        let Operation::Texture(texture) = self.operation else { return None };
        Some(self.operands.get(texture.position(role)?)?.value)
    }

    /// The image that the attributes describe. It counts only where a number names the image.
    #[doc(hidden)]
    pub fn described_image(&self) -> Option<Image> {
        Some(Image {
            arrayed: self.find_attribute(ARRAYED)?,
            multisampled: self.find_attribute(MULTISAMPLED)?,
            sampled: Some(self.find_attribute(STORAGE) == Some(false)),
            format: self.find_attribute(IMAGE_FORMAT)?,
            ..Image::new(None, self.find_attribute(DIMENSION)?)
        })
    }
}

impl Globals {
    /// What kind of image a texture instruction or an image's atomic works on: as the type of its
    /// handle says, or its attributes if that is a number.
    pub fn image_of(&self, body: &Body, instruction: &Instruction<'_>) -> Option<Image> {
        match body.ty(instruction.operands.first()?.value) {
            ValueType::Opaque(handle) => self.types().image(handle).copied(),
            _ => instruction.described_image(),
        }
    }
}
