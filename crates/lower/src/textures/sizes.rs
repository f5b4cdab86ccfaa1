//! Sizes that the machine gives in another unit or for another level, and fetches of samples.
//!
//! ```text
//! %s = size %t, lod %level    =>    %first = size %t, lod 0
//!                                   %s = umax (ushr %first, %level), 1
//! ```

use nacre_ir::spirv::Dim;
use nacre_ir::{
    AluOp, Builder, FloatMode, PassError, Source, Target, TextureChanges as Changes, TextureKind,
    TextureOperand as Role, TextureOptions, ValueType,
};

use super::Access;
use crate::formula::Formula;

impl Access<'_> {
    fn lacks_cube_count(&self) -> bool {
        self.wants(Changes::CUBE_SIZES)
            && self.image.dimension == Dim::Cube
            && self.image.arrayed
            && !self.options.contains(TextureOptions::FACES)
    }

    fn lacks_texel_count(&self) -> bool {
        self.wants(Changes::MULTISAMPLED_SIZES)
            && self.image.multisampled
            && !self.options.contains(TextureOptions::SAMPLES)
    }

    pub(super) fn lacks_size(&self) -> bool {
        let lacks_level = self.wants(Changes::LEVEL_SIZES) && self.has(Role::Lod);
        self.kind == TextureKind::Size && (lacks_level || self.lacks_cube_count() || self.lacks_texel_count())
    }

    pub(super) fn derive_size(mut self, builder: &mut Builder<'_>) -> Result<Source, PassError> {
        let (in_faces, in_samples, ty) = (self.lacks_cube_count(), self.lacks_texel_count(), self.ty);
        let level = if self.wants(Changes::LEVEL_SIZES) { self.take(Role::Lod) } else { None };
        for (is_set, option) in [(in_faces, TextureOptions::FACES), (in_samples, TextureOptions::SAMPLES)] {
            self.options |= if is_set { option } else { TextureOptions::NONE };
        }
        (self.ty, self.relaxation) = (ValueType::number(32, ty.lanes()), None);
        let anything = Target::generic();
        let formula = Formula::new(&anything, FloatMode::default());
        let size = self.build(builder);
        let mut lanes = formula.lanes(builder, size);
        let (axes, layers) = lanes.split_at_mut(self.axes().min(ty.lanes()).into());
        if in_samples {
            let samples = self.ask(builder, TextureKind::Samples, 1, &[])?;
            let doublings = formula.input(builder, samples).umax(1).then(AluOp::UfindMsb);
            axes.iter_mut()
                .zip([doublings + 1, doublings])
                .for_each(|(size, count)| *size = *size >> (count >> 1));
        }
        if let Some(level) =
            level.map(|level| formula.input(builder, level).unsigned(32)).filter(|it| it.known() != Some(0))
        {
            for size in axes {
                // A null descriptor has the size 0 at every level.
                let least = if self.target.null_descriptors { size.umin(1) } else { size.like(1) };
                *size = (*size >> level).umax(least);
            }
        }
        layers.iter_mut().filter(|_| in_faces).for_each(|count| *count = count.with(AluOp::Udiv, 6));
        let lanes: Vec<_> = lanes.into_iter().map(|lane| lane.unsigned(ty.bits())).collect();
        Ok(formula.build_vector(builder, &lanes))
    }

    pub(super) fn lacks_samples(&self) -> bool {
        self.wants(Changes::FRAGMENT_MASKS)
            && self.kind == TextureKind::Fetch
            && self.has(Role::Sample)
            && !self.has(Role::Lod)
            && !self.options.contains(TextureOptions::SPARSE)
    }

    /// The mask has four bits for each of up to eight samples, which say which fragment holds it.
    pub(super) fn find_fragment(&mut self, builder: &mut Builder<'_>) -> Result<(), PassError> {
        let (Some(coordinate), Some(sample)) = (self.get(Role::Coordinate), self.get(Role::Sample)) else {
            return Ok(());
        };
        let mask = self.ask(builder, TextureKind::FragmentMaskFetch, 1, &[(Role::Coordinate, coordinate)])?;
        let anything = Target::generic();
        let formula = Formula::new(&anything, FloatMode::default());
        let sample = formula.input(builder, sample).unsigned(32);
        // A sample that the image lacks has to stay outside it.
        let fragment = sample.ult(8).select(formula.input(builder, mask) >> (sample << 2) & 15, sample);
        self.set(Role::Sample, formula.build_vector(builder, &[fragment]));
        self.kind = TextureKind::FragmentFetch;
        Ok(())
    }
}
