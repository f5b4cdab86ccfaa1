//! Removes the projectors and offsets that the target's texture instructions lack.
//!
//! ```text
//! sample %image, coordinate %c, projector %q    =>    %r = frcp %q
//!                                                     sample %image, coordinate (fmul %c, %r)
//! ```
//!
//! The offset of a filtered sample becomes a fraction of the size of one level: the nearest, or the
//! first where there are gradients. Between two levels that is an approximation.

use nacre_ir::attribute::Attributes;
use nacre_ir::spirv::Dim;
use nacre_ir::{
    Build, Builder, Edit, Instruction, Intrinsic, Module, Operation, PassError, Source, Target, Texture,
    TextureForms, TextureKind, TextureOperand as Role, TextureOptions, TypeKind, ValueType,
};

use crate::common::{in_place_of, lane_of, resize, slice, try_rewrite};

fn lacks_offset(forms: TextureForms, kind: TextureKind) -> bool {
    let is_filtered = matches!(kind, TextureKind::Sample | TextureKind::Gather);
    !forms.contains(if is_filtered { TextureForms::SAMPLE_OFFSET } else { TextureForms::FETCH_OFFSET })
}

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let forms = target.texture_forms;
    let is_wanted = |texture: Texture| {
        texture.has(Role::Projector) && !forms.contains(TextureForms::PROJECTOR)
            || texture.has(Role::Offsets) && !forms.contains(TextureForms::GATHER_OFFSETS)
            || texture.has(Role::Offset) && lacks_offset(forms, texture.kind())
    };
    try_rewrite(
        module,
        |_, _, it| matches!(it.operation, Operation::Texture(texture) if is_wanted(texture)),
        |builder, _, instruction| {
            let Operation::Texture(texture) = instruction.operation else { return Ok(Edit::Keep) };
            let operands = texture.operands().zip(instruction.operands.iter().copied()).collect();
            Ok(Access { texture, instruction, operands }.lower(builder, forms).into())
        },
    )
}

#[derive(Clone)]
struct Access<'a> {
    texture: Texture,
    instruction: Instruction<'a>,
    operands: Vec<(Role, Source)>,
}

impl Access<'_> {
    fn get(&self, role: Role) -> Option<Source> {
        self.operands.iter().find(|operand| operand.0 == role).map(|operand| operand.1)
    }

    fn take(&mut self, role: Role) -> Option<Source> {
        let position = self.operands.iter().position(|operand| operand.0 == role)?;
        Some(self.operands.remove(position).1)
    }

    fn lower(mut self, builder: &mut Builder<'_>, forms: TextureForms) -> Source {
        if !forms.contains(TextureForms::GATHER_OFFSETS)
            && let Some(offsets) = self.take(Role::Offsets)
        {
            return self.gather_each(builder, forms, offsets);
        }
        let moves = self.get(Role::Offset).is_some() && lacks_offset(forms, self.texture.kind());
        if (moves || !forms.contains(TextureForms::PROJECTOR))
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
            let moved = self.move_by(builder, coordinate, offset);
            self.take(Role::Coordinate);
            self.operands.push((Role::Coordinate, moved));
        }
        let (kind, options, Instruction { ty, attributes, .. }) =
            (self.texture.kind(), self.texture.options(), self.instruction);
        in_place_of(builder, &self.instruction, |builder| {
            builder.texture_with(kind, options, ty, &self.operands, attributes).into()
        })
    }

    /// Four gathers, from each of which the texel at the offset itself is taken: the last.
    fn gather_each(self, builder: &mut Builder<'_>, forms: TextureForms, offsets: Source) -> Source {
        let gathers = [0, 2, 4, 6].map(|first| {
            let mut one = self.clone();
            one.operands.push((Role::Offset, slice(builder, offsets, first, 2)));
            one.lower(builder, forms)
        });
        let mut lanes = gathers.map(|gather| gather.lane(3)).to_vec();
        if self.texture.options().contains(TextureOptions::SPARSE) {
            lanes.push(gathers[1..].iter().fold(gathers[0].lane(4), |code, gather| {
                let is_resident =
                    builder.intrinsic(Intrinsic::TEXELS_RESIDENT, ValueType::BOOL, &[code], &[]);
                builder.bcsel(is_resident, gather.lane(4), code)
            }));
        }
        builder.vector(&lanes)
    }

    fn move_by(&self, builder: &mut Builder<'_>, coordinate: Source, offset: Source) -> Source {
        let (ty, count) = (builder.ty(coordinate), builder.ty(offset).lanes());
        let place = slice(builder, coordinate, 0, count);
        let is_float = matches!(self.texture.kind(), TextureKind::Sample | TextureKind::Gather)
            && !self.texture.options().contains(TextureOptions::INTEGER_COORDINATE);
        let moved = if is_float {
            let mut step = builder.i2f32(offset);
            if let Some(size) = self.size(builder, place) {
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
        builder.vector(&lanes.collect::<Vec<_>>())
    }

    /// The size of the level that is sampled at `place`, unless coordinates count texels.
    fn size(&self, builder: &mut Builder<'_>, place: Source) -> Option<Source> {
        let mut handle = self.get(Role::Image)?;
        let ValueType::Opaque(ty) = builder.ty(handle) else { return None };
        let image = *builder.globals().types().image(ty).filter(|image| image.dimension != Dim::Rect)?;
        if let TypeKind::SampledImage(inner) = builder.globals().types()[ty] {
            handle = builder.intrinsic(Intrinsic::IMAGE_OF, ValueType::Opaque(inner), &[handle], &[]).into();
        }
        let query = |builder: &mut Builder<'_>, kind, lanes: u8, operands: &[(Role, Source)]| -> Source {
            builder
                .texture_with(
                    kind,
                    TextureOptions::NONE,
                    ValueType::number(32, lanes),
                    operands,
                    &Attributes::texture(),
                )
                .into()
        };
        let mut lod = self.get(Role::Lod).map(|lod| as_float(builder, lod, 32));
        if self.texture.has_implicit_derivatives() {
            let handles =
                self.operands.iter().copied().filter(|it| matches!(it.0, Role::Image | Role::Sampler));
            let implied = query(
                builder,
                TextureKind::QueryLod,
                2,
                &handles.chain([(Role::Coordinate, place)]).collect::<Vec<_>>(),
            );
            lod = Some(self.get(Role::Bias).map_or(implied.lane(0), |bias| {
                let bias = as_float(builder, bias, 32);
                builder.fadd(implied.lane(1), bias)
            }));
        }
        let mut level = builder.integer(32, 0).into();
        if let Some(lod) = lod {
            let levels = query(builder, TextureKind::Levels, 1, &[(Role::Image, handle)]);
            let (nearest, last) =
                (builder.fround_even(lod), crate::common::add_constant(builder, levels, -1));
            let nearest = builder.f2i32_sat(nearest);
            level = builder.imed3(nearest, level, last);
        }
        let count = builder.ty(place).lanes();
        let size = query(
            builder,
            TextureKind::Size,
            count + u8::from(image.arrayed),
            &[(Role::Image, handle), (Role::Lod, level)],
        );
        Some(slice(builder, size, 0, count))
    }
}

fn as_float(builder: &mut Builder<'_>, source: Source, bits: u8) -> Source {
    match bits {
        _ if builder.ty(source).bits() == bits => source,
        16 => builder.f2f16(source),
        32 => builder.f2f32(source),
        _ => builder.f2f64(source),
    }
}
