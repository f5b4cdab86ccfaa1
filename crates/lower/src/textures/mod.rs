//! Turns texture instructions into the forms that the target has.
//!
//! ```text
//! sample %image, coordinate %c, projector %q    =>    %r = frcp %q
//!                                                     sample %image, coordinate (fmul %c, %r)
//! ```
//!
//! Each change is in a file of its own. What one of them builds goes through the others too.

mod bounds;
mod levels;
pub(crate) mod narrow;
mod offsets;
mod sizes;

use nacre_ir::attribute::{ACCESS, Attributes, IN_BOUNDS, SCOPE};
use nacre_ir::spirv::{Dim, ExecutionMode, Scope};
use nacre_ir::{
    Access as Qualities, Body, Build, Builder, Edit, Flags, Globals, Image, Instruction, Intrinsic, Module,
    Operation, PassError, Relaxation, Source, Stage, Target, Texture, TextureChanges as Changes,
    TextureForms, TextureKind, TextureOperand as Role, TextureOptions, TypeKind, ValueType,
};

use crate::common::try_rewrite;

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    if !bounds::tests_bounds(target) && !module.functions().bodies().any(Body::may_have_texture) {
        return Ok(false);
    }
    let (mut is_reached, mut has_quads) = (module.functions().table(false), module.functions().table(false));
    for entry in module.entry_points() {
        let modes = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
        for function in module.functions().reached_from(entry.function) {
            is_reached[function] = true;
            has_quads[function] |=
                entry.stage == Stage::Fragment || modes.into_iter().any(|mode| entry.modes.has(mode));
        }
    }
    let all_have_quads = module.functions().iter().all(|(function, _)| has_quads[function]);
    try_rewrite(
        module,
        |globals, body, instruction| match Access::new(globals, body, instruction, target, all_have_quads) {
            Some(access) => access.needs_change(),
            None => bounds::is_untested_atomic(target, body, instruction),
        },
        |builder, function, instruction| {
            let has_quads = has_quads[function] || !is_reached[function];
            match Access::new(builder.globals(), builder.body(), &instruction, target, has_quads) {
                Some(access) if access.needs_change() => access.lower(builder).map(Edit::from),
                Some(_) => Ok(Edit::Keep),
                None => bounds::test_atomic(builder, target, &instruction).map(Edit::from),
            }
        },
    )
}

/// A texture instruction that is being changed.
#[derive(Clone)]
struct Access<'a> {
    target: &'a Target,
    /// Whether the stage has derivatives.
    has_quads: bool,
    kind: TextureKind,
    options: TextureOptions,
    image: Image,
    ty: ValueType,
    relaxation: Option<Relaxation>,
    attributes: Attributes,
    operands: smallvec::SmallVec<[(Role, Source); 8]>,
}

impl<'a> Access<'a> {
    fn new(
        globals: &Globals,
        body: &Body,
        instruction: &Instruction<'_>,
        target: &'a Target,
        has_quads: bool,
    ) -> Option<Self> {
        let Operation::Texture(texture) = instruction.operation else { return None };
        Some(Self {
            target,
            has_quads,
            kind: texture.kind(),
            options: texture.options(),
            image: globals.image_of(body, instruction)?,
            ty: instruction.ty,
            relaxation: instruction.relaxation(),
            attributes: instruction.copy_attributes(),
            operands: texture.operands().zip(instruction.operands.iter().copied()).collect(),
        })
    }

    fn get(&self, role: Role) -> Option<Source> {
        self.operands.iter().find(|operand| operand.0 == role).map(|operand| operand.1)
    }

    fn has(&self, role: Role) -> bool {
        self.get(role).is_some()
    }

    fn take(&mut self, role: Role) -> Option<Source> {
        let position = self.operands.iter().position(|operand| operand.0 == role)?;
        Some(self.operands.remove(position).1)
    }

    fn set(&mut self, role: Role, source: Source) {
        self.take(role);
        self.operands.push((role, source));
    }

    fn wants(&self, change: Changes) -> bool {
        self.target.texture_changes.contains(change)
    }

    fn lacks(&self, form: TextureForms) -> bool {
        !self.target.texture_forms.contains(form)
    }

    fn is_filtered(&self) -> bool {
        matches!(self.kind, TextureKind::Sample | TextureKind::Gather)
    }

    fn has_implicit_level(&self) -> bool {
        Texture::new(self.kind, self.options, self.operands.iter().map(|it| it.0)).has_implicit_derivatives()
    }

    /// How many axes one layer, or one face, has.
    fn axes(&self) -> u8 {
        match self.image.dimension {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    fn needs_change(&self) -> bool {
        self.has(Role::Projector) && self.lacks(TextureForms::PROJECTOR)
            || self.has(Role::Offsets) && self.lacks(TextureForms::GATHER_OFFSETS)
            || self.lacks_offset()
            || self.lacks_derivatives()
            || self.lacks_direction()
            || self.lacks_gradients()
            || self.lacks_size()
            || self.lacks_samples()
            || self.needs_test()
    }

    fn lower(mut self, builder: &mut Builder<'_>) -> Result<Source, PassError> {
        if self.lacks(TextureForms::GATHER_OFFSETS)
            && let Some(offsets) = self.take(Role::Offsets)
        {
            return self.gather_each(builder, offsets);
        }
        if self.lacks_derivatives() {
            if self.kind == TextureKind::QueryLod {
                return Ok(builder.zero(self.ty).into());
            }
            self.take_first_level(builder);
        }
        self.remove_projector_and_offset(builder)?;
        if self.needs_test() {
            return self.test_bounds(builder);
        }
        self.remove_direction_and_gradients(builder)?;
        if self.lacks_size() {
            return self.derive_size(builder);
        }
        if self.lacks_samples() {
            self.find_fragment(builder)?;
        }
        Ok(self.build(builder))
    }

    /// Builds it as it now is. That gives the original's own value, so it may be relaxed like it.
    fn build(&self, builder: &mut Builder<'_>) -> Source {
        let flags = builder.flags();
        builder.set_flags(flags | self.relaxation.map_or(Flags::NONE, Relaxation::flags));
        let result = builder.texture_with(self.kind, self.options, self.ty, &self.operands, &self.attributes);
        builder.set_flags(flags);
        result.into()
    }

    /// Builds another instruction on the same image, which gives `lanes` words. Only that for a level
    /// of detail takes the sampler.
    fn ask(
        &self,
        builder: &mut Builder<'_>,
        kind: TextureKind,
        lanes: u8,
        more: &[(Role, Source)],
    ) -> Result<Source, PassError> {
        let is_kept = |role| role == Role::Image || role == Role::Sampler && kind == TextureKind::QueryLod;
        let mut query = Self {
            kind,
            options: TextureOptions::NONE,
            ty: ValueType::number(32, lanes),
            relaxation: None,
            attributes: self
                .attributes
                .with(ACCESS, Qualities::NONE)
                .with(SCOPE, Scope(0))
                .with(IN_BOUNDS, false),
            operands: self.operands.iter().filter(|it| is_kept(it.0)).chain(more).copied().collect(),
            ..*self
        };
        if let Some(handle) = self.get(Role::Image).filter(|_| kind != TextureKind::QueryLod)
            && let ValueType::Opaque(ty) = builder.ty(handle)
            && let TypeKind::SampledImage(inner) = builder.globals().types()[ty]
        {
            query.set(
                Role::Image,
                builder.intrinsic(Intrinsic::IMAGE_OF, ValueType::Opaque(inner), &[handle], &[]).into(),
            );
        }
        query.lower(builder)
    }

    /// Whether the image's size is asked for with a level.
    fn has_levels(&self) -> bool {
        self.image.sampled != Some(false)
            && !self.image.multisampled
            && !matches!(self.image.dimension, Dim::Buffer | Dim::Rect)
    }

    /// Builds the size of a level, or of the first, and after it the count of any layers.
    fn size(&self, builder: &mut Builder<'_>, level: Option<Source>) -> Result<Source, PassError> {
        let level = level.or_else(|| self.has_levels().then(|| builder.integer(32, 0).into()));
        let lanes = self.axes() + u8::from(self.image.arrayed);
        self.ask(builder, TextureKind::Size, lanes, level.map(|level| (Role::Lod, level)).as_slice())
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
