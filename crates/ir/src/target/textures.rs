//! What a machine's texture instructions lack, and what more they can do.

use crate::named::named_bits;

named_bits! {
    /// The forms of texture instruction that a machine may lack.
    TextureForms: u8 {
        /// A `Projector`.
        PROJECTOR "projector" = 0,
        /// An `Offset` on a fetch, a read or a write.
        FETCH_OFFSET "fetch_offset" = 1,
        /// An `Offset` on a gather, or on a sample.
        SAMPLE_OFFSET "sample_offset" = 2,
        /// The four `Offsets` of a gather.
        GATHER_OFFSETS "gather_offsets" = 3,
    }
}

named_bits! {
    /// The changes to texture instructions that a machine may ask for.
    TextureChanges: u32 {
        /// Gradients become a level.
        GRADIENTS "gradients" = 0,
        /// Gradients become a level on cubes.
        CUBE_GRADIENTS "cube_gradients" = 1,
        /// Gradients become a level where there is a `Reference`.
        DEPTH_GRADIENTS "depth_gradients" = 2,
        /// A direction into a cube becomes a position on a [face](crate::TextureOptions::FACES).
        CUBE_COORDINATES "cube_coordinates" = 3,
        /// The size of an array of cubes is asked for in [faces](crate::TextureOptions::FACES).
        CUBE_SIZES "cube_sizes" = 4,
        /// In a stage that has no derivatives, an implicit level becomes level 0.
        IMPLICIT_LEVELS "implicit_levels" = 5,
        /// Only the size of level 0 is asked for.
        LEVEL_SIZES "level_sizes" = 6,
        /// The size of a multisampled image is asked for in [samples](crate::TextureOptions::SAMPLES).
        MULTISAMPLED_SIZES "multisampled_sizes" = 7,
        /// A fetch of a sample goes through the image's fragment mask.
        FRAGMENT_MASKS "fragment_masks" = 8,
        /// Where images are robust, code tests the coordinates of fetches, reads, writes and atomics.
        BOUNDS "bounds" = 9,
        /// A result that is only wanted in 16 bits has 16.
        HALF_RESULTS "half_results" = 10,
        /// Coordinates that all come from 16 bits have 16.
        HALF_COORDINATES "half_coordinates" = 11,
    }
}
