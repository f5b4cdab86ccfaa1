//! The operations that mix lanes: dot products, reductions, packing and unpacking.
//!
//! ```text
//! %r = fdot2 %a, %b    =>    %x = fmul %a.x, %b.x
//!                            %y = fmul %a.y, %b.y
//!                            %r = fadd %x, %y
//! ```

use crate::AluOp::{self, *};

use super::formats::to_half;
use super::{Term, mask};

/// Whether `op` is a plain sum of float products.
pub(super) fn is_float_sum(op: AluOp) -> bool {
    matches!(op, Fdot2 | Fdot3 | Fdot4 | Fdot8 | Fdot16 | Fdph | FdphReplicated)
        || matches!(op, FdotReplicated2 | FdotReplicated3 | FdotReplicated4)
}

/// Whether `op` combines all the lanes of two vectors into one answer.
pub fn is_reduction(op: AluOp) -> bool {
    is_float_sum(op) || comparison(op).is_some()
}

/// For a comparison of whole vectors: how lanes are compared, and how the answers are combined.
pub fn comparison(op: AluOp) -> Option<(AluOp, AluOp)> {
    Some(match op {
        BallFequal2 | BallFequal3 | BallFequal4 | B32allFequal2 | B32allFequal3 | B32allFequal4 => {
            (Feq, Iand)
        }
        BanyFnequal2 | BanyFnequal3 | BanyFnequal4 | B32anyFnequal2 | B32anyFnequal3 | B32anyFnequal4 => {
            (Fne, Ior)
        }
        BallIequal2 | BallIequal3 | BallIequal4 | B32allIequal2 | B32allIequal3 | B32allIequal4 => {
            (Ieq, Iand)
        }
        BanyInequal2 | BanyInequal3 | BanyInequal4 | B32anyInequal2 | B32anyInequal3 | B32anyInequal4 => {
            (Ine, Ior)
        }
        FallEqual2 | FallEqual3 | FallEqual4 => (Feq, Iand),
        FanyNequal2 | FanyNequal3 | FanyNequal4 => (Fne, Ior),
        _ => return None,
    })
}

/// An operation that mixes lanes, given each lane of each operand: the lanes of its result, or one
/// that stands for them all.
pub fn expand<'a>(op: AluOp, operands: &[Vec<Term<'a>>]) -> Option<Vec<Term<'a>>> {
    let (lanes, a, output) = (&operands[0], operands[0][0], op.info().output());
    let pairs = || lanes.iter().copied().zip(operands[1].iter().copied());
    if let Some((compare, combine)) = comparison(op) {
        let truth = pairs().map(|(a, b)| a.with(compare, b)).reduce(|all, one| all.with(combine, one))?;
        return Some(vec![truth.convert(crate::BaseType::Bool, output.base(), output.bits())]);
    }
    if is_float_sum(op) {
        let products = pairs().map(|(a, b)| a.fmul(b)).chain(operands[1].get(lanes.len()).copied());
        return Some(vec![products.reduce(Term::fadd)?]);
    }
    let fused = |widen: AluOp| {
        let start =
            operands.get(2).map_or(a.word(0), |c| if c[0].bits == 32 { c[0] } else { c[0].then(widen) });
        pairs().fold(start, |sum, (a, b)| a.formula.apply(Ffma, &[a.then(widen), b.then(widen), sum]))
    };
    // Each lane's share of a word, when packing and when unpacking.
    let (share, part) = ((32 / lanes.len()) as u8, 32 / output.lanes());
    let pack = |lanes: &[Term<'a>], each: &dyn Fn(Term<'a>) -> Term<'a>| {
        let shifts = (0..32).step_by(32 / lanes.len());
        lanes.iter().zip(shifts).fold(a.word(0), |word, (&lane, at): (_, i64)| word | each(lane) << at)
    };
    let unpack = |each: &dyn Fn(u8) -> Term<'a>| Some((0..32).step_by(part.into()).map(each).collect());
    Some(vec![match op {
        _ if op.name().starts_with("fnoise") => a.like(0),
        Bfdot2 | Bfdot3 | Bfdot4 | Fdot2BfBf => fused(Bf2f).then(F2bf),
        Fdot2BfF32 => fused(Bf2f),
        Fdot2F16F32 => fused(F2f32),
        Fdot2F16F16 => fused(F2f32).float(16),
        CubeFaceIndex | CubeFaceCoord => return Some(cube_face(op, a, lanes[1], lanes[2])),
        Pack32_2x16 => a.with(Pack32_2x16Split, lanes[1]),
        Pack32_4x8 => pack(lanes, &|lane| lane.unsigned(32)),
        Pack64_2x32 => a.join(lanes[1]),
        Pack64_4x16 => a.with(Pack32_2x16Split, lanes[1]).join(lanes[2].with(Pack32_2x16Split, lanes[3])),
        PackUvec2ToUint | PackUvec4ToUint => pack(lanes, &|lane| lane & mask(share) as i64),
        PackHalf2x16 => pack(lanes, &to_half),
        PackHalf2x16Split => pack(&[a, operands[1][0]], &to_half),
        PackUnorm2x16 | PackUnorm4x8 => {
            pack(lanes, &|lane| lane.then(Fsat).fmul(mask(share) as f64).then(FroundEven).then(F2u32))
        }
        PackSnorm2x16 | PackSnorm4x8 => pack(lanes, &|lane| {
            let scaled = lane.fmax(-1.0).fmin(1.0).fmul(mask(share - 1) as f64);
            scaled.then(FroundEven).then(F2i32) & mask(share) as i64
        }),
        Unpack32_2x16 | Unpack32_4x8 => return unpack(&|at| (a >> i64::from(at)).unsigned(part)),
        Unpack64_2x32 => return Some(vec![a.halves().0, a.halves().1]),
        Unpack64_4x16 => {
            let (low, high) = a.halves();
            return Some([low, low >> 16, high, high >> 16].map(|word| word.unsigned(16)).into());
        }
        UnpackHalf2x16 => return Some(vec![a.then(UnpackHalf2x16SplitX), a.then(UnpackHalf2x16SplitY)]),
        UnpackUnorm2x16 | UnpackUnorm4x8 => {
            return unpack(&|at| a.field(false, at, part).then(U2f32).fdiv(mask(part) as f64));
        }
        UnpackSnorm2x16 | UnpackSnorm4x8 => {
            return unpack(&|at| a.field(true, at, part).then(I2f32).fdiv(mask(part - 1) as f64).fmax(-1.0));
        }
        _ => return None,
    }])
}

fn cube_face<'a>(op: AluOp, x: Term<'a>, y: Term<'a>, z: Term<'a>) -> Vec<Term<'a>> {
    let [size_x, size_y, size_z] = [x, y, z].map(|lane| lane.then(Fabs));
    let (is_z, is_y) = (size_z.fge(size_x) & size_z.fge(size_y), size_y.fge(size_x));
    let by_axis = |for_x, for_y, for_z| is_z.select(for_z, is_y.select(for_y, for_x));
    let major = by_axis(x, y, z);
    let negative = major.flt(0.0);
    if op == CubeFaceIndex {
        return vec![by_axis(x.like(0.0), x.like(2.0), x.like(4.0)).fadd(negative.select(x.like(1.0), 0.0))];
    }
    let flipped = |lane: Term<'a>| negative.select(lane.then(Fneg), lane);
    let along =
        [by_axis(flipped(z.then(Fneg)), x, flipped(x)), by_axis(y.then(Fneg), flipped(z), y.then(Fneg))];
    along.map(|coordinate| coordinate.fdiv(major.then(Fabs)).fmul(0.5).fadd(0.5)).into()
}
