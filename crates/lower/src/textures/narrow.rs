//! Gives texture instructions 16-bit coordinates and results, where that saves conversions.
//!
//! ```text
//! %c:32x2 = f2f32 %half
//! %x:32x4 = sample %t, coordinate %c    =>    %y:16x4 = sample %t, coordinate %half
//! %y:16x4 = f2f16 %x
//! ```
//!
//! Machines have one size for the coordinate and all that chooses a level or a sample, so those
//! change together or not at all.

use nacre_ir::analysis::Use;
use nacre_ir::spirv::Dim;
use nacre_ir::{
    AluOp, Body, Build, Edit, Flags, FloatMode, Globals, Instruction, Module, Operation, Source, Target,
    TextureChanges as Changes, TextureKind, TextureOperand as Role, TextureOptions, Value, ValueType,
    rebuild,
};
use nacre_ir_opcodes::{Denormals, Rounding, float_from_bits, float_to_bits};
use smallvec::SmallVec;

use crate::common::{lane_of, sweep};

/// Whether `instruction` is a texture instruction whose 32-bit floats the target can give in 16 bits.
pub(crate) fn has_half_result(
    globals: &Globals,
    body: &Body,
    target: &Target,
    instruction: &Instruction<'_>,
) -> bool {
    let Operation::Texture(texture) = instruction.operation else { return false };
    let texel = || globals.image_of(body, instruction).and_then(|image| image.texel);
    target.texture_changes.contains(Changes::HALF_RESULTS)
        && instruction.ty.bits() == 32
        && matches!(
            texture.kind(),
            TextureKind::Sample | TextureKind::Gather | TextureKind::Fetch | TextureKind::Read
        )
        && !texture.options().contains(TextureOptions::SPARSE)
        && texel().map_or(texture.options().contains(TextureOptions::FLOAT_TEXEL), |it| it.is_float())
}

fn is_position(role: Role) -> bool {
    matches!(
        role,
        Role::Coordinate
            | Role::Bias
            | Role::Lod
            | Role::GradientX
            | Role::GradientY
            | Role::Sample
            | Role::MinLod
    )
}

/// A 16-bit lane that means the same as a 32-bit one.
#[derive(Clone, Copy)]
enum Half {
    Lane(Source),
    Constant(u64),
}

fn half_of(body: &Body, lane: Source, is_float: bool) -> Option<Half> {
    if let Some(known) = body.constant_splat(lane) {
        let half = if is_float { float_to_bits(float_from_bits(known, 32), 16) } else { known & 0x7fff };
        let back = if is_float { float_to_bits(float_from_bits(half, 16), 32) } else { half };
        return (back == known).then_some(Half::Constant(half));
    }
    let widens =
        body.operation(lane.value) == Operation::Alu(if is_float { AluOp::F2f32 } else { AluOp::I2i32 });
    let narrow = widens.then(|| lane_of(body, body.operands(lane.value)[0], lane.swizzle.get(0)))?;
    (body.ty(narrow.value).bits() == 16).then_some(Half::Lane(narrow))
}

/// For each operand that says where to access, its index and its 16-bit lanes; none unless all have them.
fn half_positions(
    globals: &Globals,
    body: &Body,
    instruction: &Instruction<'_>,
) -> Option<Vec<(usize, SmallVec<[Half; 4]>)>> {
    let Operation::Texture(texture) = instruction.operation else { return None };
    let is_float =
        matches!(texture.kind(), TextureKind::Sample | TextureKind::Gather | TextureKind::QueryLod);
    // A buffer has more texels than 16 bits can count.
    if !texture.has(Role::Coordinate)
        || texture.has(Role::Projector)
        || texture.options().contains(TextureOptions::INTEGER_COORDINATE)
        || globals.image_of(body, instruction)?.dimension == Dim::Buffer
    {
        return None;
    }
    let halves = |(index, _): (usize, Role)| {
        let (operand, ty) = (instruction.operands[index], body.ty(instruction.operand(index)));
        let lanes = (0..ty.lanes())
            .map(|lane| half_of(body, lane_of(body, operand, lane), is_float).filter(|_| ty.bits() == 32));
        Some((index, lanes.collect::<Option<SmallVec<_>>>()?))
    };
    let all: Vec<_> =
        texture.operands().enumerate().filter(|it| is_position(it.1)).map(halves).collect::<Option<_>>()?;
    all.iter().flat_map(|it| &it.1).any(|half| matches!(half, Half::Lane(_))).then_some(all)
}

fn narrow(globals: &mut Globals, body: &mut Body, target: &Target, mode: FloatMode) -> bool {
    let takes_halves = target.texture_changes.contains(Changes::HALF_COORDINATES);
    // A sampler rounds as it likes, and keeps denormals.
    if mode.rounding(16) != Rounding::Unspecified || mode.denormals(16) == Denormals::Flush {
        return false;
    }
    let (mut gives_halves, mut has_work) = (body.value_table(false), false);
    for value in body.values().filter(|&it| matches!(body.operation(it), Operation::Texture(_))) {
        let narrows = |place: &Use| matches!(*place, Use::Operand(user, _) if body.operation(user) == Operation::Alu(AluOp::F2f16));
        gives_halves[value] = body.may_have(AluOp::F2f16)
            && body.use_count(value) > 0
            && has_half_result(globals, body, target, &body.instruction(value))
            && body.users().of(value).iter().all(narrows);
        has_work |= gives_halves[value]
            || takes_halves && half_positions(globals, body, &body.instruction(value)).is_some();
    }
    if !has_work {
        return false;
    }
    let old: &Body = body;
    *body = rebuild(globals, old, |builder, value: Value, mut instruction| {
        if instruction.operation == Operation::Alu(AluOp::F2f16) && gives_halves[old.operand(value, 0)] {
            return instruction.operands[0].into();
        }
        let positions =
            takes_halves.then(|| half_positions(builder.globals(), builder.body(), &instruction)).flatten();
        if positions.is_none() && !gives_halves[value] {
            return Edit::Keep;
        }
        let mut operands = instruction.operands.to_vec();
        for (index, halves) in positions.into_iter().flatten() {
            let lane = |half| match half {
                Half::Lane(lane) => lane,
                Half::Constant(bits) => builder.constant(16, &[bits]).lane(0),
            };
            let lanes: SmallVec<[Source; 4]> = halves.into_iter().map(lane).collect();
            operands[index] = builder.vector(&lanes);
        }
        if gives_halves[value] {
            (instruction.ty, instruction.flags) =
                (ValueType::number(16, instruction.ty.lanes()), instruction.flags.without(Flags::RELAXATION));
        }
        builder.instruction(instruction.with_operands(&operands)).into()
    });
    sweep(globals, body);
    true
}

pub(crate) fn run(module: &mut Module, target: &Target) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (_, function) in functions.iter_mut() {
        if let Some(body) = &mut function.body {
            changed |= narrow(globals, body, target, function.float_mode);
        }
    }
    changed
}
