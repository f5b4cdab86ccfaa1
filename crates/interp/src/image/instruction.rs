//! Texture instructions on the interpreter's own images.

use nacre_ir::spirv::{BuiltIn, Dim, SamplerAddressingMode, SamplerFilterMode};
use nacre_ir::{
    AddressSpace, Robustness, Texture, TextureChanges, TextureKind, TextureOperand as Role, TextureOptions,
};
use nacre_ir_opcodes::{float_from_bits, float_to_bits};

use super::filter::{Lookup, Vector, project_on_cube};
use super::{Filter, Image, Sampler, Texel, Wrap};
use crate::datum::{Datum, sign_extend};
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;
use crate::stage::interface::Place;
use crate::stage::quad::{ACROSS, DOWN, neighbours};
use crate::{Port, Resource};

/// The corners in the order in which a gather gives them: counterclockwise from the lower left.
const GATHERED_CORNERS: [usize; 4] = [0b10, 0b11, 0b01, 0b00];

/// A texture instruction of one invocation.
struct Access<'a> {
    texture: Texture,
    step: &'a Step<'a>,
    ty: nacre_ir::Image,
}

impl Access<'_> {
    fn operand(&self, role: Role) -> Option<(&Datum, u8)> {
        self.texture.position(role).map(|at| (&self.step.operands[at], self.step.types[at].bits()))
    }

    /// A lane that an operand lacks is 0.
    fn integer(&self, role: Role, lane: usize) -> i64 {
        self.operand(role).map_or(0, |(datum, bits)| sign_extend(datum.lanes[lane], bits))
    }

    fn float(&self, role: Role, lane: usize) -> Option<f64> {
        self.operand(role).map(|(datum, bits)| self.number(role, datum.lanes[lane], bits))
    }

    fn number(&self, role: Role, lane: u64, bits: u8) -> f64 {
        let is_integer = self.texture.options().contains(TextureOptions::INTEGER_COORDINATE);
        match role == Role::Coordinate && is_integer || bits < 16 {
            true => sign_extend(lane, bits) as f64,
            false => float_from_bits(lane, bits),
        }
    }

    fn is_cube(&self) -> bool {
        self.ty.dimension == Dim::Cube
    }

    /// Whether its coordinate is a direction, and a layer is a whole cube.
    fn counts_cubes(&self) -> bool {
        self.is_cube() && !self.texture.options().contains(TextureOptions::FACES)
    }

    /// How many axes a layer has.
    fn dimensions(&self) -> usize {
        match self.ty.dimension {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    fn has_floats(&self) -> bool {
        self.ty.texel.map_or(self.texture.options().contains(TextureOptions::FLOAT_TEXEL), |it| it.is_float())
    }

    /// The lanes of the result, which are followed by a residency code of 0 if it is sparse.
    fn result(&self, words: [u32; 4]) -> Datum {
        let ty = self.step.instruction.ty;
        let count = ty.lanes() - u8::from(self.texture.options().contains(TextureOptions::SPARSE));
        let lane = |lane: usize| match ty.bits() {
            32 => words[lane].into(),
            16.. if self.has_floats() => float_to_bits(float_from_bits(words[lane].into(), 32), ty.bits()),
            64 if lane < 2 => u64::from(words[2 * lane + 1]) << 32 | u64::from(words[2 * lane]),
            64 => 0,
            _ => words[lane].into(),
        };
        Datum::new(&[0, 1, 2, 3].map(lane)[..count.min(4).into()]).fit(ty)
    }

    /// Replaces the components that a write gives.
    fn store(&self, words: &mut [u32; 4]) {
        let Some((datum, bits)) = self.operand(Role::Texel) else { return };
        let options = self.texture.options();
        let is_signed = options.contains(TextureOptions::SIGN_EXTEND)
            || !options.contains(TextureOptions::ZERO_EXTEND)
                && self.ty.texel.is_some_and(|it| it.is_signed());
        for (index, &lane) in datum.lanes().iter().enumerate().take(4) {
            match bits {
                32 => words[index] = lane as u32,
                16.. if self.has_floats() => {
                    words[index] = float_to_bits(float_from_bits(lane, bits), 32) as u32
                }
                64 if index < 2 => {
                    (words[2 * index], words[2 * index + 1]) = (lane as u32, (lane >> 32) as u32)
                }
                64 => {}
                _ => words[index] = if is_signed { sign_extend(lane, bits) as u32 } else { lane as u32 },
            }
        }
    }

    fn size(&self, image: &Image) -> Option<Datum> {
        let level =
            u32::try_from(self.integer(Role::Lod, 0)).ok().filter(|&level| level < image.shape.levels)?;
        let mut size = Datum::new(&image.shape.size_of(level).map(u64::from)[..self.dimensions()]);
        if self.ty.arrayed {
            size.lanes[self.dimensions()] =
                (image.shape.layers / if self.counts_cubes() { 6 } else { 1 }).into();
        }
        if self.texture.options().contains(TextureOptions::SAMPLES) {
            let doublings = image.shape.samples.ilog2();
            size.lanes[0] <<= doublings.div_ceil(2);
            size.lanes[1] <<= doublings / 2;
        }
        Some(size)
    }
}

impl Machine<'_> {
    /// The result of a texture instruction, unless it is left to the host.
    pub(crate) fn texture(
        &mut self,
        texture: Texture,
        ty: nacre_ir::Image,
        step: &Step<'_>,
    ) -> Result<Option<Datum>> {
        if texture.kind() == TextureKind::Write && self.invocations[step.who].is_helper() {
            return Ok(Some(Datum::VOID));
        }
        let (request, result_type) = (step.request(&self.resources), step.instruction.ty);
        let (Some(resource), target) = (request.image(), &self.settings.target) else { return Ok(None) };
        let Some(image) = self.memory.images.get(&resource) else {
            return Ok(target.null_descriptors.then(|| Datum::zero(result_type.lanes())));
        };
        // A machine that leaves the test to the code makes none.
        let is_robust = target.robustness(AddressSpace::Image) != Robustness::Unchecked
            && !target.texture_changes.contains(TextureChanges::BOUNDS);
        let access = Access { texture, step, ty };
        let result = match texture.kind() {
            TextureKind::Size => access.size(image),
            TextureKind::Levels => Some(Datum::scalar(image.shape.levels.into())),
            TextureKind::Samples => Some(Datum::scalar(image.shape.samples.into())),
            // No image is compressed, so sample n is fragment n.
            TextureKind::FragmentMaskFetch => Some(Datum::scalar(0x7654_3210)),
            TextureKind::Fetch | TextureKind::Read | TextureKind::FragmentFetch => {
                let words = self.addressed(&access).and_then(|texel| image.texel(texel));
                words.or(is_robust.then_some([0; 4])).map(|words| access.result(words))
            }
            TextureKind::Write => {
                self.outcome.acted_on_undefined |= step.has_undefined_operand();
                let texel = self.addressed(&access).zip(self.memory.images.get_mut(&resource));
                if let Some(words) = texel.and_then(|(texel, image)| image.texel_mut(texel)) {
                    access.store(words);
                }
                Some(Datum::VOID)
            }
            TextureKind::Sample | TextureKind::Gather | TextureKind::QueryLod => {
                if access.is_cube() && image.shape.layers < 6 {
                    fail!(
                        Invalid,
                        "the image for {resource:?} is sampled as a cube, but has under six layers"
                    );
                }
                self.filtered(&access, image, self.sampler(request.sampler())?)
            }
            _ => return Ok(None),
        };
        let result = result.map(|result| result.fit(result_type).tainted(step.has_undefined_operand()));
        Ok(Some(result.unwrap_or(self.undefined(result_type))))
    }

    fn sampler(&self, resource: Option<Resource>) -> Result<Sampler> {
        if let Some(Resource::LiteralSampler { addressing, normalized, filter }) = resource {
            let wrap = match addressing {
                SamplerAddressingMode::Repeat => Wrap::Repeat,
                SamplerAddressingMode::RepeatMirrored => Wrap::Mirror,
                SamplerAddressingMode::Clamp => Wrap::Border([0; 4]),
                _ => Wrap::Edge,
            };
            let filter = if filter == SamplerFilterMode::Linear { Filter::Linear } else { Filter::Nearest };
            return Ok(Sampler { filter, wrap, normalized, ..Sampler::default() });
        }
        match (resource, resource.and_then(|resource| self.settings.samplers.get(&resource))) {
            (_, Some(&sampler)) => Ok(sampler),
            (Some(resource), _) => fail!(Missing, "the sampler for {resource:?} was not supplied"),
            _ => fail!(Undefined, "the handle is of no sampler"),
        }
    }

    /// The texel that integer coordinates name, unless one is negative or too large for any image.
    fn addressed(&self, access: &Access<'_>) -> Option<Texel> {
        let index = |role, lane| u32::try_from(access.integer(role, lane)).ok();
        let mut texel =
            Texel { level: index(Role::Lod, 0)?, sample: index(Role::Sample, 0)?, ..Texel::default() };
        for axis in 0..access.dimensions() {
            let mut at =
                access.integer(Role::Coordinate, axis).checked_add(access.integer(Role::Offset, axis))?;
            if access.ty.dimension == Dim::SubpassData {
                let place = Place::start(Port::BuiltIn(BuiltIn::FragCoord)).plus(axis as u32);
                at = at
                    .checked_add(float_from_bits(self.input(access.step.who, place, axis, 32)?, 32) as i64)?;
            }
            texel.position[axis] = at.try_into().ok()?;
        }
        if access.ty.arrayed || access.is_cube() {
            texel.layer = index(Role::Coordinate, access.dimensions())?;
        }
        Some(texel)
    }

    /// The projected coordinate in any invocation, if it is defined.
    fn coordinate(&self, access: &Access<'_>, who: usize) -> Option<Vector> {
        let Step { code, instruction, types, .. } = access.step;
        let read = |role| {
            let at = access.texture.position(role)?;
            let datum = self.read(*code, who, instruction.operands[at]);
            Some(
                (!datum.is_undefined())
                    .then(|| [0, 1, 2].map(|it| access.number(role, datum.lanes[it], types[at].bits()))),
            )
        };
        let projector = read(Role::Projector).unwrap_or(Some([1.0; 3]))?[0];
        Some(read(Role::Coordinate)??.map(|lane| lane / projector))
    }

    fn gradients(&self, access: &Access<'_>) -> Option<[Vector; 2]> {
        if !self.has_implicit_level(access.texture) || !self.has_quads() {
            let stated = |role| [0, 1, 2].map(|axis| access.float(role, axis).unwrap_or(0.0));
            return Some([Role::GradientX, Role::GradientY].map(stated));
        }
        let slope = |direction| {
            let [first, second] = neighbours(access.step.active, access.step.who, direction)?;
            let (first, second) = (self.coordinate(access, first)?, self.coordinate(access, second)?);
            Some([0, 1, 2].map(|axis| second[axis] - first[axis]))
        };
        Some([slope(ACROSS)?, slope(DOWN)?])
    }

    /// The result of an instruction that takes a sampler, if it is defined.
    fn filtered(&self, access: &Access<'_>, image: &Image, mut sampler: Sampler) -> Option<Datum> {
        let (mut position, mut gradients) =
            (self.coordinate(access, access.step.who)?, self.gradients(access)?);
        let (dimensions, kind) = (access.dimensions(), access.texture.kind());
        let (faces, mut layer) = (if access.counts_cubes() { 6 } else { 1 }, 0);
        if access.counts_cubes() {
            (layer, position, gradients) = project_on_cube(position, gradients);
        }
        if access.is_cube() {
            sampler.wrap = Wrap::Edge;
        }
        if (access.ty.arrayed || access.is_cube() != access.counts_cubes()) && kind != TextureKind::QueryLod {
            let stated = access.float(Role::Coordinate, dimensions + usize::from(access.counts_cubes()))?;
            layer += faces * (stated.round_ties_even() as u32).min(image.shape.layers / faces - 1);
        }
        sampler.normalized &= access.ty.dimension != Dim::Rect;
        if !access.has_floats() {
            (sampler.filter, sampler.level_filter) = (Filter::Nearest, Filter::Nearest);
        }
        let projector = access.float(Role::Projector, 0).unwrap_or(1.0);
        let reference = access.float(Role::Reference, 0).map(|depth| ((depth / projector) as f32).into());
        let lookup = Lookup { image, sampler, dimensions, position, layer, reference };

        let detail = access.float(Role::Lod, 0).unwrap_or_else(|| lookup.detail(gradients));
        let detail = detail + access.float(Role::Bias, 0).unwrap_or(0.0);
        let detail = access.float(Role::MinLod, 0).map_or(detail, |least| detail.max(least));
        let offset = [0, 1, 2].map(|axis| access.integer(Role::Offset, axis));
        Some(match kind {
            TextureKind::QueryLod => {
                let bits = access.step.instruction.ty.bits().max(16);
                Datum::new(&[lookup.level(detail), detail].map(|number| float_to_bits(number, bits)))
            }
            TextureKind::Gather => {
                let level = (lookup.level(detail) + 0.5).ceil() as u32 - 1;
                let component = if reference.is_some() { 0 } else { access.integer(Role::Component, 0) };
                let component = usize::try_from(component).ok().filter(|&component| component < 4)?;
                access.result([0, 1, 2, 3].map(|lane| {
                    let (offset, corner) = match access.texture.has(Role::Offsets) {
                        true => (
                            [
                                access.integer(Role::Offsets, 2 * lane),
                                access.integer(Role::Offsets, 2 * lane + 1),
                                0,
                            ],
                            0,
                        ),
                        false => (offset, GATHERED_CORNERS[lane]),
                    };
                    lookup.corner(level, offset, corner).0[component]
                }))
            }
            _ => access.result(lookup.sample(detail, offset)),
        })
    }
}
