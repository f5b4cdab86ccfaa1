//! Implicit levels, gradients, and the faces of cubes.
//!
//! ```text
//! sample %t, coordinate %c,                    %longest = the most texels that %x or %y steps along an axis
//!   gradient_x %x, gradient_y %y       =>      sample %t, coordinate %c, lod (flog2 %longest)
//! ```
//!
//! Vulkan allows that estimate of the scale. A level has no direction, so anisotropy is lost.

use nacre_ir::spirv::Dim;
use nacre_ir::{
    AluOp, Build, Builder, FloatMode, PassError, Source, Target, TextureChanges as Changes, TextureKind,
    TextureOperand as Role, TextureOptions,
};

use super::{Access, as_float};
use crate::common::slice;
use crate::formula::{Formula, Term};

type Vector<'a> = [Term<'a>; 3];

/// The face that a direction points at.
struct Face<'a> {
    is_along_z: Term<'a>,
    /// Counts only if it is not along z.
    is_along_y: Term<'a>,
    is_negative: Term<'a>,
}

impl<'a> Face<'a> {
    /// Ties go to z, and then to y, as Vulkan recommends.
    fn of([x, y, z]: Vector<'a>) -> Self {
        let [along_x, along_y, along_z] = [x, y, z].map(|it| it.then(AluOp::Fabs));
        let (is_along_z, is_along_y) = (along_z.fge(along_x.fmax(along_y)), along_y.fge(along_x));
        Self { is_along_z, is_along_y, is_negative: is_along_z.select(z, is_along_y.select(y, x)).flt(0.0) }
    }

    fn by_axis(&self, [x, y, z]: Vector<'a>) -> Term<'a> {
        self.is_along_z.select(z, self.is_along_y.select(y, x))
    }

    /// A vector as its parts across the face, down it, and outward.
    fn turn(&self, [x, y, z]: Vector<'a>) -> Vector<'a> {
        let negated = |term: Term<'a>| term.then(AluOp::Fneg);
        let signed = |term: Term<'a>| self.is_negative.select(negated(term), term);
        [
            self.by_axis([negated(signed(z)), x, signed(x)]),
            self.by_axis([negated(y), signed(z), negated(y)]),
            signed(self.by_axis([x, y, z])),
        ]
    }

    /// Its layer in the cube, as a float.
    fn index(&self, like: Term<'a>) -> Term<'a> {
        self.by_axis([0.0, 2.0, 4.0].map(|first| like.like(first)))
            .fadd(self.is_negative.select(like.like(1.0), 0.0))
    }
}

impl Access<'_> {
    pub(super) fn lacks_derivatives(&self) -> bool {
        self.wants(Changes::IMPLICIT_LEVELS) && !self.has_quads && self.has_implicit_level()
    }

    fn has_direction(&self) -> bool {
        self.image.dimension == Dim::Cube
            && self.is_filtered()
            && !self.options.contains(TextureOptions::FACES)
    }

    pub(super) fn lacks_direction(&self) -> bool {
        self.wants(Changes::CUBE_COORDINATES) && self.has_direction()
    }

    pub(super) fn lacks_gradients(&self) -> bool {
        self.has(Role::GradientX)
            && (self.wants(Changes::GRADIENTS)
                || self.wants(Changes::CUBE_GRADIENTS) && self.image.dimension == Dim::Cube
                || self.wants(Changes::DEPTH_GRADIENTS) && self.has(Role::Reference))
    }

    /// With no neighbours the derivatives are zero, and no bias lifts the level from there.
    pub(super) fn take_first_level(&mut self, builder: &mut Builder<'_>) {
        self.take(Role::Bias);
        let zero = builder.float(32, 0.0).into();
        self.state_level(builder, zero);
    }

    /// A stated level takes no `MinLod`.
    fn state_level(&mut self, builder: &mut Builder<'_>, level: Source) {
        let level = self.take(Role::MinLod).map_or(level, |least| {
            let least = as_float(builder, least, 32);
            builder.fmax(level, least)
        });
        self.set(Role::Lod, level);
    }

    /// A position on a face jumps at the cube's edges, so the level has to come from the direction.
    fn state_derivatives(&mut self, builder: &mut Builder<'_>, direction: Source) -> Result<(), PassError> {
        let bias = self.take(Role::Bias).map(|bias| as_float(builder, bias, 32));
        if let Some(bias) = bias.filter(|_| self.kind == TextureKind::Gather) {
            let implied = self.ask(builder, TextureKind::QueryLod, 2, &[(Role::Coordinate, direction)])?;
            let level = builder.fadd(implied.lane(1), bias);
            self.state_level(builder, level);
            return Ok(());
        }
        let scale = bias.map(|bias| builder.fexp2(bias));
        for (role, derivative) in [(Role::GradientX, AluOp::Fddx), (Role::GradientY, AluOp::Fddy)] {
            let gradient = builder.alu(derivative, &[direction]);
            self.set(role, scale.map_or(gradient, |scale| builder.fmul(gradient, scale)));
        }
        Ok(())
    }

    pub(super) fn remove_direction_and_gradients(
        &mut self,
        builder: &mut Builder<'_>,
    ) -> Result<(), PassError> {
        let Some(coordinate) =
            self.get(Role::Coordinate).filter(|_| self.lacks_direction() || self.lacks_gradients())
        else {
            return Ok(());
        };
        let coordinate = as_float(builder, coordinate, 32);
        if self.lacks_direction() && self.has_implicit_level() {
            let direction = slice(builder, coordinate, 0, 3);
            self.state_derivatives(builder, direction)?;
        }
        let anything = Target::generic();
        let formula = Formula::new(&anything, FloatMode::default());
        let (zero, place) = (formula.constant(32, 0), formula.lanes(builder, coordinate));
        let vector = |lanes: &[_]| [0, 1, 2].map(|axis| lanes.get(axis).copied().unwrap_or(zero));
        let mut gradients = [Role::GradientX, Role::GradientY].map(|role| {
            let gradient = self.get(role).map(|gradient| as_float(builder, gradient, 32));
            gradient.map_or([zero; 3], |gradient| vector(&formula.lanes(builder, gradient)))
        });
        // What is not needed of it is removed afterwards.
        let size = self.size(builder, None)?;
        let size: Vec<_> = formula.lanes(builder, size).into_iter().map(|it| it.then(AluOp::U2f32)).collect();
        if self.has_direction() {
            let face = Face::of(vector(&place));
            let [across, down, outward] = face.turn(vector(&place));
            let inverse = outward.then(AluOp::Frcp);
            let position = [across.fmul(inverse), down.fmul(inverse)];
            gradients =
                gradients.map(|gradient| {
                    let turned = face.turn(gradient);
                    vector(&[0, 1].map(|axis| {
                        turned[axis].fsub(position[axis].fmul(turned[2])).fmul(inverse.fmul(0.5))
                    }))
                });
            if self.lacks_direction() {
                let mut layer = face.index(zero);
                if let (Some(cube), Some(count)) = (place.get(3), size.get(2)) {
                    layer =
                        cube.then(AluOp::FroundEven).fmin(count.fsub(1.0)).fmax(0.0).fmul(6.0).fadd(layer);
                }
                let [across, down] = position.map(|it| it.fmul(0.5).fadd(0.5));
                let terms = [&[across, down, layer], &gradients[0][..2], &gradients[1][..2]].concat();
                let lanes = formula.build(builder, &terms, builder.flags());
                for (role, lanes) in [
                    (Role::Coordinate, &lanes[..3]),
                    (Role::GradientX, &lanes[3..5]),
                    (Role::GradientY, &lanes[5..]),
                ] {
                    if self.has(role) {
                        self.set(role, builder.vector(lanes));
                    }
                }
                self.options |= TextureOptions::FACES;
            }
        }
        if self.lacks_gradients() {
            let steps = (0..usize::from(self.axes())).map(|axis| {
                let step = gradients[0][axis].then(AluOp::Fabs).fmax(gradients[1][axis].then(AluOp::Fabs));
                if self.image.dimension == Dim::Rect { step } else { step.fmul(size[axis]) }
            });
            // The least normal float keeps the logarithm finite.
            let longest = steps.fold(zero.like(f64::from(f32::MIN_POSITIVE)), Term::fmax);
            let level = formula.build_vector(builder, &[longest.then(AluOp::Flog2)]);
            self.operands.retain(|it| !matches!(it.0, Role::GradientX | Role::GradientY));
            self.state_level(builder, level);
        }
        Ok(())
    }
}
