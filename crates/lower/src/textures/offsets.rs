//! Projectors, offsets, and the four offsets of a gather.
//!
//! The offset of a filtered sample becomes a fraction of the size of one level: the nearest, or the
//! first where there are gradients. Between two levels that is an approximation.

use nacre_ir::spirv::Dim;
use nacre_ir::{
    Build, Builder, Intrinsic, PassError, Source, TextureForms, TextureKind, TextureOperand as Role,
    TextureOptions, ValueType,
};

use super::{Access, as_float};
use crate::common::{add_constant, lane_of, resize, slice};

impl Access<'_> {
    pub(super) fn lacks_offset(&self) -> bool {
        let form = if self.is_filtered() { TextureForms::SAMPLE_OFFSET } else { TextureForms::FETCH_OFFSET };
        self.has(Role::Offset) && (self.lacks(form) || self.needs_test() || self.lacks_samples())
    }

    pub(super) fn remove_projector_and_offset(&mut self, builder: &mut Builder<'_>) -> Result<(), PassError> {
        let moves = self.lacks_offset();
        if (moves || self.lacks(TextureForms::PROJECTOR))
            && let Some(projector) = self.take(Role::Projector)
        {
            let factor = builder.frcp(projector);
            for (_, source) in
                self.operands.iter_mut().filter(|it| matches!(it.0, Role::Coordinate | Role::Reference))
            {
                let factor = as_float(builder, factor, builder.ty(*source).bits());
                *source = builder.fmul(*source, factor);
            }
        }
        if moves
            && let (Some(offset), Some(coordinate)) = (self.take(Role::Offset), self.get(Role::Coordinate))
        {
            let moved = self.move_by(builder, coordinate, offset)?;
            self.set(Role::Coordinate, moved);
        }
        Ok(())
    }

    /// Four gathers, from each of which the texel at the offset itself is taken: the last.
    pub(super) fn gather_each(self, builder: &mut Builder<'_>, offsets: Source) -> Result<Source, PassError> {
        let gather = |first| {
            let mut one = self.clone();
            one.set(Role::Offset, slice(builder, offsets, first, 2));
            one.lower(builder)
        };
        let gathers = [0, 2, 4, 6].into_iter().map(gather).collect::<Result<Vec<_>, _>>()?;
        let mut lanes: Vec<Source> = gathers.iter().map(|gather| gather.lane(3)).collect();
        if self.options.contains(TextureOptions::SPARSE) {
            lanes.push(gathers[1..].iter().fold(gathers[0].lane(4), |code, gather| {
                let is_resident =
                    builder.intrinsic(Intrinsic::TEXELS_RESIDENT, ValueType::BOOL, &[code], &[]);
                builder.bcsel(is_resident, gather.lane(4), code)
            }));
        }
        Ok(builder.vector(&lanes))
    }

    fn move_by(
        &self,
        builder: &mut Builder<'_>,
        coordinate: Source,
        offset: Source,
    ) -> Result<Source, PassError> {
        let (ty, count) = (builder.ty(coordinate), builder.ty(offset).lanes());
        let place = slice(builder, coordinate, 0, count);
        let moved = if self.is_filtered() && !self.options.contains(TextureOptions::INTEGER_COORDINATE) {
            let mut step = builder.i2f32(offset);
            // A rectangle's coordinates count texels.
            if self.image.dimension != Dim::Rect {
                let size = self.sampled_size(builder, place)?;
                let size = builder.i2f32(size);
                step = builder.fdiv(step, size);
            }
            let step = as_float(builder, step, ty.bits());
            builder.fadd(place, step)
        } else {
            let offset = resize(builder, offset, true, ty.bits());
            builder.iadd(place, offset)
        };
        let lanes = (0..ty.lanes())
            .map(|lane| lane_of(builder.body(), if lane < count { moved } else { coordinate }, lane));
        Ok(builder.vector(&lanes.collect::<Vec<_>>()))
    }

    /// The size of the level that is sampled at `place`.
    fn sampled_size(&self, builder: &mut Builder<'_>, place: Source) -> Result<Source, PassError> {
        let mut lod = self.get(Role::Lod).map(|lod| as_float(builder, lod, 32));
        if self.has_implicit_level() {
            let implied = self.ask(builder, TextureKind::QueryLod, 2, &[(Role::Coordinate, place)])?;
            lod = Some(self.get(Role::Bias).map_or(implied.lane(0), |bias| {
                let bias = as_float(builder, bias, 32);
                builder.fadd(implied.lane(1), bias)
            }));
        }
        let mut level = builder.integer(32, 0).into();
        if let Some(lod) = lod {
            let levels = self.ask(builder, TextureKind::Levels, 1, &[])?;
            let (nearest, last) = (builder.fround_even(lod), add_constant(builder, levels, -1));
            let nearest = builder.f2i32_sat(nearest);
            level = builder.imed3(nearest, level, last);
        }
        let size = self.size(builder, Some(level))?;
        Ok(slice(builder, size, 0, builder.ty(place).lanes()))
    }
}
