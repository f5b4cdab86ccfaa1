//! The interpreter's own images and samplers.

mod filter;
mod instruction;

use crate::error::{Result, fail};

/// The most texels in an image, over all its levels, layers and samples.
const TEXEL_LIMIT: u64 = 1 << 26;

/// How large an [`Image`] is. Whether it is a cube or an array is up to the shader's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageShape {
    /// The width, height and depth of the first level.
    pub size: [u32; 3],
    /// How many layers it has. A cube takes six: +x, -x, +y, -y, +z and -z.
    pub layers: u32,
    /// How many levels it has, each half the size of the one before.
    pub levels: u32,
    /// How many samples a texel has.
    pub samples: u32,
}

impl ImageShape {
    /// One layer, level and sample of this size.
    pub const fn new(size: [u32; 3]) -> Self {
        Self { size, layers: 1, levels: 1, samples: 1 }
    }

    /// The same with so many layers.
    #[must_use]
    pub const fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// The same with so many levels.
    #[must_use]
    pub const fn with_levels(self, levels: u32) -> Self {
        Self { levels, ..self }
    }

    /// The same with so many samples.
    #[must_use]
    pub const fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    fn size_of(&self, level: u32) -> [u32; 3] {
        self.size.map(|size| (size >> level).max(1))
    }
}

/// Where a texel is in its [`Image`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Texel {
    /// Its column, row and slice in its level.
    pub position: [u32; 3],
    /// Its layer.
    pub layer: u32,
    /// Its level.
    pub level: u32,
    /// Its sample.
    pub sample: u32,
}

impl Texel {
    /// A texel of the first layer, level and sample.
    pub const fn at(position: [u32; 3]) -> Self {
        Self { position, layer: 0, level: 0, sample: 0 }
    }
}

/// A sampled image, a storage image, a texel buffer or an input attachment.
///
/// It has no format. A texel is four words, which are floats or integers as the shader's type says;
/// a 64-bit component takes two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    shape: ImageShape,
    /// Each level's texels, by layer, slice, row, column and sample.
    levels: Vec<Vec<[u32; 4]>>,
}

impl Image {
    /// An image whose texels `contents` gives.
    ///
    /// # Errors
    /// If it would be empty, or have more than 32 levels or 2²⁶ texels.
    pub fn new(shape: ImageShape, mut contents: impl FnMut(Texel) -> [u32; 4]) -> Result<Self> {
        let count = |level| {
            let extents = shape.size_of(level).into_iter().chain([shape.layers, shape.samples]);
            extents.fold(1u64, |count, extent| count.saturating_mul(extent.into()))
        };
        if shape.size.contains(&0) || count(0) == 0 || !(1..=32).contains(&shape.levels) {
            fail!(Invalid, "an image needs a size, a layer, a sample and 1 to 32 levels");
        }
        if (0..shape.levels).map(count).fold(0, u64::saturating_add) > TEXEL_LIMIT {
            fail!(Limit, "the image has more than {TEXEL_LIMIT} texels");
        }
        let mut level_of = |level| {
            let texel = |mut index: u32| {
                let mut next = |extent: u32| {
                    let digit = index % extent;
                    index /= extent;
                    digit
                };
                let (sample, position) = (next(shape.samples), shape.size_of(level).map(&mut next));
                contents(Texel { position, layer: next(shape.layers), level, sample })
            };
            (0..count(level) as u32).map(texel).collect()
        };
        Ok(Self { shape, levels: (0..shape.levels).map(&mut level_of).collect() })
    }

    /// How large it is.
    pub fn shape(&self) -> ImageShape {
        self.shape
    }

    /// The words of a texel, if the image has it.
    pub fn texel(&self, texel: Texel) -> Option<[u32; 4]> {
        self.index(texel).map(|index| self.levels[texel.level as usize][index])
    }

    fn texel_mut(&mut self, texel: Texel) -> Option<&mut [u32; 4]> {
        self.index(texel).map(|index| &mut self.levels[texel.level as usize][index])
    }

    fn index(&self, Texel { position: [x, y, z], layer, level, sample }: Texel) -> Option<usize> {
        let ImageShape { layers, levels, samples, .. } = self.shape;
        let [width, height, depth] = (level < levels).then(|| self.shape.size_of(level))?;
        let digits = [(layer, layers), (z, depth), (y, height), (x, width), (sample, samples)];
        let index =
            digits.into_iter().try_fold(0, |index, (at, extent)| (at < extent).then(|| index * extent + at));
        index.map(|index| index as usize)
    }
}

/// How a [`Sampler`] chooses between neighbouring texels or levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// It takes the nearest.
    #[default]
    Nearest,
    /// It weights them by their distances. Integers are never filtered.
    Linear,
}

/// What a [`Sampler`] reads outside its image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wrap {
    /// The image again.
    #[default]
    Repeat,
    /// The image again, flipped every other time.
    Mirror,
    /// The nearest texel of the image.
    Edge,
    /// This texel.
    Border([u32; 4]),
}

/// How an image is sampled. The default takes the nearest texel of the nearest level, and repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampler {
    /// The filter within a level.
    pub filter: Filter,
    /// The filter between levels.
    pub level_filter: Filter,
    /// What is outside the image.
    pub wrap: Wrap,
    /// Whether a depth comparison passes when the reference is less than, equal to and greater than
    /// the texel. The default is less or equal.
    pub comparison: [bool; 3],
    /// Whether coordinates run from 0 to 1, rather than count texels.
    pub normalized: bool,
}

impl Default for Sampler {
    fn default() -> Self {
        let (filter, comparison) = (Filter::Nearest, [true, true, false]);
        Self { filter, level_filter: filter, wrap: Wrap::Repeat, comparison, normalized: true }
    }
}
