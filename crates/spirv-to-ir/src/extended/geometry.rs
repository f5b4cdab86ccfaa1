//! Functions of whole vectors and square matrices.

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, Build, Flags, Source};

use super::common::{float_like, multiply_add, resize_float, scale};

/// The columns of a square matrix.
pub(super) type Columns = ArrayVec<Source, 4>;

/// The dot product of two floats or vectors of one type.
pub(crate) fn dot(builder: &mut impl Build, left: Source, right: Source) -> Source {
    let op = match builder.ty(left).lanes() {
        2 => AluOp::Fdot2,
        3 => AluOp::Fdot3,
        4 => AluOp::Fdot4,
        8 => AluOp::Fdot8,
        16 => AluOp::Fdot16,
        1 => AluOp::Fmul,
        lanes => {
            let scalars: ArrayVec<Source, 16> = (0..lanes).map(|lane| left.lane(lane)).collect();
            return combine(builder, &scalars, right);
        }
    };
    builder.alu(op, &[left, right])
}

/// The sum of each column times its lane of `weights`.
pub(crate) fn combine(builder: &mut impl Build, columns: &[Source], weights: Source) -> Source {
    let last = columns.len() - 1;
    let mut sum = builder.fmul(columns[last], weights.lane(last as u8));
    for (position, &column) in columns[..last].iter().enumerate().rev() {
        sum = multiply_add(builder, column, weights.lane(position as u8), sum);
    }
    sum
}

pub(super) fn length(builder: &mut impl Build, x: Source) -> Source {
    if builder.ty(x).lanes() == 1 {
        return builder.fabs(x);
    }
    let square = dot(builder, x, x);
    builder.fsqrt(square)
}

pub(super) fn normalize(builder: &mut impl Build, x: Source) -> Source {
    if builder.ty(x).lanes() == 1 {
        return builder.fsign(x);
    }
    let square = dot(builder, x, x);
    let factor = builder.frsq(square);
    builder.fmul(x, factor)
}

/// `left[first] * right[second] - left[second] * right[first]`, lane by lane.
fn minors(builder: &mut impl Build, left: Source, right: Source, first: &[u8], second: &[u8]) -> Source {
    let [main, other] = [(first, second), (second, first)].map(|(of_left, of_right)| {
        let (left, right) = (builder.swizzle(left, of_left), builder.swizzle(right, of_right));
        builder.fmul(left, right)
    });
    builder.fsub(main, other)
}

/// The cross product of the first three lanes.
pub(super) fn cross(builder: &mut impl Build, left: Source, right: Source) -> Source {
    minors(builder, left, right, &[1, 2, 0], &[2, 0, 1])
}

/// The same with one rounding less, if contraction is allowed.
pub(super) fn fused_cross(builder: &mut impl Build, [left, right]: [Source; 2]) -> Source {
    if builder.flags().contains(Flags::NO_CONTRACTION) {
        return cross(builder, left, right);
    }
    let [left_ahead, right_ahead] = [left, right].map(|side| builder.swizzle(side, &[1, 2, 0]));
    let [left_behind, right_behind] = [left, right].map(|side| builder.swizzle(side, &[2, 0, 1]));
    let other = builder.fmul(left_behind, right_ahead);
    let negated = builder.fneg(other);
    multiply_add(builder, left_ahead, right_behind, negated)
}

/// `flushes` says that a denormal result must become zero, which a select does not see to.
pub(super) fn face_forward(
    builder: &mut impl Build,
    [normal, incident, reference]: [Source; 3],
    flushes: bool,
) -> Source {
    let (alignment, zero) = (dot(builder, reference, incident), float_like(builder, normal, 0.0));
    let facing = builder.flt(alignment, zero);
    if flushes {
        let [forward, backward] = [1.0, -1.0].map(|sign| float_like(builder, normal, sign));
        let sign = builder.bcsel(facing, forward, backward);
        return builder.fmul(normal, sign);
    }
    let flipped = builder.fneg(normal);
    builder.bcsel(facing, normal, flipped)
}

pub(super) fn reflect(builder: &mut impl Build, [incident, normal]: [Source; 2]) -> Source {
    let alignment = dot(builder, normal, incident);
    let factor = scale(builder, alignment, -2.0);
    multiply_add(builder, normal, factor, incident)
}

pub(super) fn refract(builder: &mut impl Build, incident: Source, normal: Source, ratio: Source) -> Source {
    let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|number| float_like(builder, normal, number));
    let (cosine, ratio_squared) = (dot(builder, normal, incident), builder.fmul(ratio, ratio));
    let minus_sine_squared = multiply_add(builder, cosine, cosine, minus_one);
    let remainder = multiply_add(builder, ratio_squared, minus_sine_squared, one);
    let root = builder.fsqrt(remainder);
    let factor = multiply_add(builder, ratio, cosine, root);
    let (along, factor) = (builder.fmul(incident, ratio), builder.fneg(factor));
    let (refracted, reflected) = (multiply_add(builder, normal, factor, along), builder.flt(remainder, zero));
    builder.bcsel(reflected, zero, refracted)
}

/// The six minors of two columns of four lanes: of rows 01, 02 and 03, and of rows 23, 31 and 12.
fn wedge(builder: &mut impl Build, left: Source, right: Source) -> [Source; 2] {
    [
        minors(builder, left, right, &[0, 0, 0], &[1, 2, 3]),
        minors(builder, left, right, &[2, 3, 1], &[3, 1, 2]),
    ]
}

/// The vector whose dot product with `x` is the determinant of `x`, `column` and the two columns
/// of a wedge; or its negation.
fn complement(builder: &mut impl Build, column: Source, [near, far]: [Source; 2], negate: bool) -> Source {
    let rest = builder.swizzle(column, &[1, 2, 3]);
    let mut first = builder.fdot3(rest, far);
    let (turned, scaled) = (cross(builder, near, rest), builder.fmul(far, column.lane(0)));
    let others = if negate {
        first = builder.fneg(first);
        builder.fadd(turned, scaled)
    } else {
        let negated = builder.fneg(turned);
        builder.fsub(negated, scaled)
    };
    builder.vector(&[first, others.lane(0), others.lane(1), others.lane(2)])
}

pub(super) fn determinant(builder: &mut impl Build, columns: &[Source]) -> Source {
    match *columns {
        [a, b] => minors(builder, a, b, &[0], &[1]),
        [a, b, c] => {
            let normal = cross(builder, b, c);
            builder.fdot3(a, normal)
        }
        _ => {
            let last = wedge(builder, columns[2], columns[3]);
            let normal = complement(builder, columns[1], last, false);
            builder.fdot4(columns[0], normal)
        }
    }
}

/// The adjugate over the determinant.
pub(super) fn inverse(builder: &mut impl Build, columns: &[Source]) -> Columns {
    let mut rows = Columns::new();
    match *columns {
        [a, b] => {
            let (top, bottom) = (builder.fneg(b.lane(0)), builder.fneg(a.lane(1)));
            rows.extend([builder.vector(&[b.lane(1), top]), builder.vector(&[bottom, a.lane(0)])]);
        }
        [a, b, c] => rows.extend([(b, c), (c, a), (a, b)].map(|(left, right)| cross(builder, left, right))),
        _ => {
            let (first, last) =
                (wedge(builder, columns[0], columns[1]), wedge(builder, columns[2], columns[3]));
            for (column, others, negate) in
                [(1, last, false), (0, last, true), (3, first, false), (2, first, true)]
            {
                rows.push(complement(builder, columns[column], others, negate));
            }
        }
    }
    let determinant = dot(builder, columns[0], rows[0]);
    let factor = builder.frcp(determinant);
    let column = |index| {
        let lanes: Columns = rows.iter().map(|row| row.lane(index)).collect();
        let adjugate = builder.vector(&lanes);
        builder.fmul(adjugate, factor)
    };
    (0..columns.len() as u8).map(column).collect()
}

/// The inverse of a square matrix, or its determinant alone. The cofactors of half floats cancel to
/// a few bits, so they are computed in 32.
pub(super) fn of_square(builder: &mut impl Build, inverts: bool, columns: &[Source]) -> Columns {
    let bits = builder.ty(columns[0]).bits();
    let wide: Columns = columns.iter().map(|&column| resize_float(builder, column, bits.max(32))).collect();
    let parts =
        if inverts { inverse(builder, &wide) } else { Columns::from_iter([determinant(builder, &wide)]) };
    parts.iter().map(|&part| resize_float(builder, part, bits)).collect()
}
