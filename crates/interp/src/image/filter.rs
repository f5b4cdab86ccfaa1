//! From a coordinate to a level, to texels, and to their weighted sum.

use std::cmp::Ordering;

use nacre_ir::{AluOp, FloatMode};
use nacre_ir_opcodes::{evaluate, float_from_bits, float_to_bits};

use super::{Filter, Image, Sampler, Texel, Wrap};

pub(super) type Vector = [f64; 3];

/// Rounds to the eight bits of fraction that devices keep of a position or a level. So a coordinate
/// that was computed with another rounding nearly always gives the same texels and weights.
fn snap(number: f64) -> f64 {
    const FAR: f64 = (1u64 << 40) as f64;
    if number.is_nan() { 0.0 } else { (number.clamp(-FAR, FAR) * 256.0).round() / 256.0 }
}

/// The face of a cube that a direction points at, and the position and gradients on that face.
pub(super) fn project_on_cube(direction: Vector, gradients: [Vector; 2]) -> (u32, Vector, [Vector; 2]) {
    let [x, y, z] = direction.map(f64::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    let is_negative = direction[axis] < 0.0;
    let sign = if is_negative { -1.0 } else { 1.0 };
    let turn = |[x, y, z]: Vector| match axis {
        0 => [-sign * z, -y, sign * x],
        1 => [x, sign * z, sign * y],
        _ => [sign * x, -y, sign * z],
    };
    let [s, t, major] = turn(direction);
    let gradients = gradients.map(turn).map(|[ds, dt, outward]| {
        let slope = |along: f64, change: f64| (major * change - along * outward) / (2.0 * major * major);
        [slope(s, ds), slope(t, dt), 0.0]
    });
    (
        2 * axis as u32 + u32::from(is_negative),
        [(s / major + 1.0) / 2.0, (t / major + 1.0) / 2.0, 0.0],
        gradients,
    )
}

/// A point of an image, and how it is read.
pub(super) struct Lookup<'a> {
    pub(super) image: &'a Image,
    pub(super) sampler: Sampler,
    pub(super) dimensions: usize,
    pub(super) position: Vector,
    pub(super) layer: u32,
    pub(super) reference: Option<f64>,
}

impl Lookup<'_> {
    fn scale(&self, level: u32) -> Vector {
        self.image.shape.size_of(level).map(|size| if self.sampler.normalized { size.into() } else { 1.0 })
    }

    /// The level of detail that gradients ask for, by the longest step along any axis.
    pub(super) fn detail(&self, gradients: [Vector; 2]) -> f64 {
        let scale = self.scale(0);
        let steps =
            gradients.iter().flat_map(|it| (0..self.dimensions).map(move |axis| it[axis] * scale[axis]));
        let (longest, mut logarithm) = (steps.map(f64::abs).fold(0.0, f64::max), [0]);
        // The table's logarithm has the same bits on every machine.
        evaluate(AluOp::Flog2, 64, &[&[longest.to_bits()]], &mut logarithm, FloatMode::default());
        snap(f64::from_bits(logarithm[0]).clamp(-128.0, 128.0))
    }

    /// The level that is read, which has a fraction if two are.
    pub(super) fn level(&self, detail: f64) -> f64 {
        let level = snap(detail).clamp(0.0, (self.image.shape.levels - 1).into());
        if self.sampler.level_filter == Filter::Linear { level } else { (level + 0.5).ceil() - 1.0 }
    }

    /// The position in a level's texels.
    fn texel_position(&self, level: u32, offset: [i64; 3]) -> Vector {
        let scale = self.scale(level);
        [0, 1, 2].map(|axis| snap(self.position[axis] * scale[axis] + offset[axis] as f64))
    }

    fn wrapped(&self, level: u32, position: [i64; 3]) -> [u32; 4] {
        let mut texel = Texel { layer: self.layer, level, ..Texel::default() };
        for (axis, at) in position.into_iter().enumerate().take(self.dimensions) {
            let size = i64::from(self.image.shape.size_of(level)[axis]);
            texel.position[axis] = match self.sampler.wrap {
                Wrap::Repeat => at.rem_euclid(size),
                Wrap::Mirror => at.rem_euclid(2 * size).min((-1 - at).rem_euclid(2 * size)),
                Wrap::Border(border) if !(0..size).contains(&at) => return border,
                Wrap::Edge | Wrap::Border(_) => at.clamp(0, size - 1),
            } as u32;
        }
        self.image.texel(texel).expect("the caller has checked the layer and the level")
    }

    /// A texel, or in its first component the verdict on its depth.
    fn read(&self, level: u32, position: [i64; 3]) -> [u32; 4] {
        let texel = self.wrapped(level, position);
        let Some(reference) = self.reference else { return texel };
        let passes = match reference.partial_cmp(&f32::from_bits(texel[0]).into()) {
            Some(Ordering::Less) => self.sampler.comparison[0],
            Some(Ordering::Equal) => self.sampler.comparison[1],
            Some(Ordering::Greater) => self.sampler.comparison[2],
            None => false,
        };
        [f32::from(u8::from(passes)), 0.0, 0.0, 1.0].map(f32::to_bits)
    }

    /// Corner `index` of the texels around the point, whose bits say on which side of each axis it
    /// is, and its weight.
    pub(super) fn corner(&self, level: u32, offset: [i64; 3], index: usize) -> ([u32; 4], f64) {
        let (point, mut position, mut weight) = (self.texel_position(level, offset), [0; 3], 1.0);
        for axis in 0..self.dimensions {
            let (below, is_above) = ((point[axis] - 0.5).floor(), index >> axis & 1 != 0);
            let fraction = point[axis] - 0.5 - below;
            position[axis] = below as i64 + i64::from(is_above);
            weight *= if is_above { fraction } else { 1.0 - fraction };
        }
        (self.read(level, position), weight)
    }

    pub(super) fn sample(&self, detail: f64, offset: [i64; 3]) -> [u32; 4] {
        let level = self.level(detail);
        let mut taps = Vec::new();
        for (level, share) in [(level as u32, 1.0 - level.fract()), (level as u32 + 1, level.fract())] {
            if share > 0.0 && self.sampler.filter == Filter::Linear {
                let corners = (0..1 << self.dimensions).map(|index| self.corner(level, offset, index));
                taps.extend(corners.map(|(texel, weight)| (texel, weight * share)).filter(|tap| tap.1 > 0.0));
            } else if share > 0.0 {
                taps.push((
                    self.read(level, self.texel_position(level, offset).map(|at| at.floor() as i64)),
                    share,
                ));
            }
        }
        // One texel keeps its bits, which need not be floats.
        if let [(texel, _)] = taps[..] {
            return texel;
        }
        [0, 1, 2, 3].map(|component| {
            let terms =
                taps.iter().map(|(texel, weight)| float_from_bits(texel[component].into(), 32) * weight);
            float_to_bits(terms.sum(), 32) as u32
        })
    }
}
