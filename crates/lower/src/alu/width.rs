//! Splits arithmetic and phis that have more lanes than the target does at once.
//!
//! ```text
//! %r:16x3 = fadd %a, %b    =>    %p:16x2 = fadd %a.xy, %b.xy
//!                                %q:16   = fadd %a.z, %b.z
//!                                %r:16x3 = vec3 %p.x, %p.y, %q
//! ```
//!
//! Dot products and comparisons of whole vectors that are too wide become scalar.

use arrayvec::ArrayVec;
use nacre_ir::{
    AluOp, Body, Build, Cursor, Edit, Flags, Globals, Instruction, Module, Operation, PassError, Source,
    Swizzle, Target, Value, ValueType, rebuild,
};
use nacre_ir_opcodes::expansion::is_reduction;

use super::operation_of;
use crate::common::{lane_of, pieces, slice, sweep};

/// How many lanes of an instruction the target does at once, if that is too few.
fn limit(globals: &Globals, target: &Target, body: &Body, instruction: &Instruction<'_>) -> Option<u8> {
    let (most, lanes) = match (instruction.operation, operation_of(body, instruction)) {
        (_, Some((op, bits))) if is_reduction(op) => (target.lanes(op, bits), op.info().inputs()[0].lanes()),
        (_, Some((op, bits))) if op.info().output().lanes() == 0 && op != AluOp::Imov => {
            (target.lanes(op, bits), instruction.ty.lanes())
        }
        (Operation::Extension(extension), _) if target.scalar => {
            let info = &globals.registry()[extension];
            let per_lane = info.result().lanes() == 0 && info.operands().iter().all(|it| it.1.lanes() == 0);
            (1, if info.is_alu() && per_lane { instruction.ty.lanes() } else { 0 })
        }
        _ => return None,
    };
    (lanes > most).then_some(most)
}

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (_, function) in functions.iter_mut() {
        let Some(body) = &mut function.body else { continue };
        let mut touched = split_phis(globals, target, body);
        let has_lanes = |&value: &Value| {
            body.ty(value).lanes() > 1
                || !matches!(body.operation(value), Operation::Alu(op) if !is_reduction(op))
        };
        if body
            .values_with(|operation| matches!(operation, Operation::Alu(_) | Operation::Extension(_)))
            .filter(has_lanes)
            .any(|value| limit(globals, target, body, &body.instruction(value)).is_some())
        {
            let mut failure = None;
            *body = rebuild(globals, body, |builder, _, instruction| {
                match (limit(builder.globals(), target, builder.body(), &instruction), instruction.operation)
                {
                    (None, _) => Edit::Keep,
                    (_, Operation::Alu(op)) if is_reduction(op) => {
                        let sum = super::replace(builder, target, function.float_mode, &instruction);
                        sum.map_err(|error| failure = Some(error)).map_or(Edit::Keep, Edit::Replace)
                    }
                    (Some(most), _) => split(builder, &instruction, most).into(),
                }
            });
            failure.map_or(Ok(()), Err)?;
            touched = true;
        }
        if touched {
            forward_moves(body);
            sweep(globals, body);
        }
        changed |= touched;
    }
    Ok(changed)
}

/// Has each operand read the part that its lanes come from, so that most whole vectors go unused.
pub(super) fn forward_moves(body: &mut Body) {
    for user in (0..body.value_bound()).map(Value::from_index) {
        for index in 0..body.operands(user).len() {
            let source = body.explicit(body.operands(user)[index]);
            let lanes: ArrayVec<Source, 16> =
                (0..source.swizzle.count()).map(|lane| lane_of(body, source, lane)).collect();
            let Some(value) = lanes.first().map(|lane| lane.value).filter(|&it| it != source.value) else {
                continue;
            };
            let positions: ArrayVec<u8, 16> = lanes.iter().map(|lane| lane.swizzle.get(0)).collect();
            let is_plain = lanes.iter().all(|lane| lane.value == value)
                && !body.flags(source.value).contains(Flags::NON_UNIFORM);
            let Some(part) =
                Swizzle::new(&positions).filter(|_| is_plain).map(|swizzle| Source { value, swizzle })
            else {
                continue;
            };
            if matches!(body.operation(user), Operation::Alu(_)) {
                body.set_operand(user, index, part);
            } else if body.whole(part).is_some() && body.operands(user)[index].swizzle == Swizzle::WHOLE {
                body.set_operand(user, index, value);
            }
        }
    }
}

fn split(builder: &mut impl Build, instruction: &Instruction<'_>, most: u8) -> Source {
    let mut lanes = Vec::new();
    for (first, count) in pieces(instruction.ty.lanes(), most) {
        let operands: Vec<Source> =
            instruction.operands.iter().map(|&it| slice(builder, it, first, count)).collect();
        let mut part = instruction.with_operands(&operands);
        part.ty = ValueType::number(instruction.ty.bits(), count);
        let part = builder.instruction(part);
        lanes.extend((0..count).map(|lane| part.lane(lane)));
    }
    builder.vector(&lanes)
}

fn split_phis(globals: &mut Globals, target: &Target, body: &mut Body) -> bool {
    let mut wholes: Vec<Option<Value>> = Vec::new();
    let mut parts = Vec::new();
    for block in body.blocks() {
        let is_wide = |&phi: &Value| body.ty(phi).lanes() > target.phi_lanes(body.ty(phi).bits());
        let wide: Vec<Value> = body.phis(block).filter(is_wide).collect();
        let rest = body.instructions(block).find(|&value| body.operation(value) != Operation::Phi);
        for phi in wide {
            let (ty, flags, mut lanes) = (body.ty(phi), body.flags(phi), Vec::new());
            for (first, count) in pieces(ty.lanes(), target.phi_lanes(ty.bits())) {
                let part = Instruction::new(Operation::Phi, ValueType::number(ty.bits(), count), &[]);
                let part = body.insert(block, Some(phi), part.with_flags(flags));
                lanes.extend((0..count).map(|lane| part.lane(lane)));
                parts.push((block, phi, part, first, count));
            }
            let mut cursor = match rest {
                Some(next) => Cursor::before(globals, body, next),
                None => Cursor::at_end(globals, body, block),
            };
            cursor.set_flags(flags & Flags::NON_UNIFORM);
            let whole = cursor.vector(&lanes).value;
            wholes.resize(wholes.len().max(phi.index() + 1), None);
            wholes[phi.index()] = Some(whole);
        }
    }
    if parts.is_empty() {
        return false;
    }
    body.replace_uses(|value| wholes.get(value.index()).copied().flatten());
    for &(block, phi, part, first, count) in &parts {
        let mut sources = Vec::new();
        for edge in 0..body.predecessors(block).len() {
            let (source, from) = (body.operands(phi)[edge], body.predecessors(block)[edge]);
            sources.push(match count {
                1 => lane_of(body, source, first),
                _ => slice(&mut Cursor::at_end(globals, body, from), source, first, count),
            });
        }
        body.set_phi_sources(part, &sources);
    }
    parts.iter().filter(|part| part.3 == 0).for_each(|part| body.remove(part.1));
    true
}
