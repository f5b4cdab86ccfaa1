//! Merges the loads, and the stores, of neighbouring bytes within a block.
//!
//! ```text
//! %a = load_buffer %d, 16               %v:32x2 = load_buffer %d, 16
//! %b = load_buffer %d, 20         =>    %a = %v.x
//!                                       %b = %v.y
//! ```
//!
//! Loads move up to the first, and never past a write. Stores move down to the last, and never past
//! anything that touches memory, other than a store to other bytes from the same base.

use nacre_ir::attribute::ACCESS;
use nacre_ir::{
    Access, AluOp, Body, Build, Cursor, Effects, Flags, Globals, MemoryAccess, Module, Operation,
    PassContext, SideTable, Source, Value, ValueType,
};

use super::transfer::Lowered;
use crate::common::{add_constant, lane_of, sweep};

/// The most accesses that are compared with each other.
const WINDOW: usize = 256;

/// What accesses must share to be merged: the intrinsic, the variable or descriptor, the part of the
/// position that is not constant, the bit size and the other attributes.
type Key = (usize, Option<Value>, Option<Source>, u8, u32, u32, bool);

#[derive(Clone, Copy)]
struct Candidate {
    key: Key,
    offset: i64,
    order: usize,
    value: Value,
    lowered: Lowered,
}

impl Candidate {
    fn end(&self) -> i64 {
        self.offset.wrapping_add(self.lowered.access.bytes().into())
    }
}

/// A position as something unknown plus a constant.
fn decompose(body: &Body, position: Source) -> (Option<Source>, i64) {
    let (mut rest, mut offset) = (lane_of(body, position, 0), 0i64);
    for _ in 0..8 {
        if let Some(constant) = body.constant_signed(rest) {
            return (None, offset.wrapping_add(constant));
        }
        let (Operation::Alu(AluOp::Iadd), &[left, right]) =
            (body.operation(rest.value), body.operands(rest.value))
        else {
            break;
        };
        let [left, right] = [left, right].map(|operand| lane_of(body, operand, rest.swizzle.get(0)));
        let (other, constant) = match (body.constant_signed(left), body.constant_signed(right)) {
            (_, Some(constant)) => (left, constant),
            (Some(constant), _) => (right, constant),
            _ => break,
        };
        (rest, offset) = (other, offset.wrapping_add(constant));
    }
    (Some(rest), offset)
}

fn candidate(body: &Body, value: Value, order: usize) -> Option<Candidate> {
    let instruction = body.instruction(value);
    let lowered = Lowered::of(body, &instruction)?;
    let (rest, offset) = decompose(body, instruction.operands[lowered.position]);
    // Offsets that are far apart as integers could be near once they wrap.
    if instruction.attribute(ACCESS).intersects(Access::ORDERED) || offset.unsigned_abs() >> 30 != 0 {
        return None;
    }
    let base = (lowered.position == 1).then(|| instruction.operand(0));
    let (access, non_uniform) = (lowered.access, instruction.flags.contains(Flags::NON_UNIFORM));
    let key = (
        lowered.row,
        base,
        rest,
        access.bits,
        instruction.attribute(ACCESS).bits(),
        access.space as u32,
        non_uniform,
    );
    Some(Candidate { key, offset, order, value, lowered })
}

pub(crate) fn run(module: &mut Module, context: &mut PassContext) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        let mut runs = Vec::new();
        for block in body.blocks() {
            let (mut loads, mut stores) = (Vec::new(), Vec::<Candidate>::new());
            for (order, value) in body.instructions(block).enumerate() {
                let (effects, candidate) =
                    (globals.effects(body, &body.instruction(value)), candidate(body, value, order));
                let store = candidate.filter(|it| it.lowered.access.writes);
                let passes = |store: Candidate| {
                    let is_apart =
                        |other: &Candidate| other.end() <= store.offset || store.end() <= other.offset;
                    stores.len() < WINDOW
                        && stores.iter().all(|other| other.key == store.key && is_apart(other))
                };
                if effects.intersects(Effects::OBSERVABLE | Effects::READS) && !store.is_some_and(passes) {
                    find_runs(context, &mut stores, &mut runs);
                }
                if effects.intersects(Effects::OBSERVABLE) || loads.len() == WINDOW {
                    find_runs(context, &mut loads, &mut runs);
                }
                if store.is_some() { &mut stores } else { &mut loads }.extend(candidate);
            }
            find_runs(context, &mut loads, &mut runs);
            find_runs(context, &mut stores, &mut runs);
        }
        if runs.is_empty() {
            continue;
        }
        let mut replacements = body.value_table(None);
        runs.iter().for_each(|run| merge(globals, body, run, &mut replacements));
        body.replace_uses(|value| replacements.get(value).copied().flatten());
        runs.iter().flatten().for_each(|part| body.remove(part.value));
        sweep(globals, body);
        changed = true;
    }
    changed
}

/// Empties `window`, and keeps each run of neighbours that the target can access at once.
fn find_runs(context: &mut PassContext, window: &mut Vec<Candidate>, runs: &mut Vec<Vec<Candidate>>) {
    window.sort_by_key(|it| (it.key, it.offset));
    let mut rest = &window[..];
    while let [first, ..] = rest {
        let (start, mut lanes, mut count) = (first.lowered.access, 0, 1);
        for (index, next) in rest.iter().enumerate().take(16) {
            lanes += next.lowered.access.lanes;
            if lanes > 16 || index > 0 && (next.key != first.key || rest[index - 1].end() != next.offset) {
                break;
            }
            let merged = MemoryAccess::new(start.space, start.writes, start.bits, lanes, start.alignment);
            if ValueType::is_lane_count(lanes) && context.target.has_access(merged) {
                count = index + 1;
            }
        }
        if count > 1 && context.fire("merge-accesses") {
            runs.push(rest[..count].to_vec());
        }
        rest = &rest[count..];
    }
    window.clear();
}

fn merge(
    globals: &mut Globals,
    body: &mut Body,
    run: &[Candidate],
    replacements: &mut SideTable<Value, Option<Value>>,
) {
    let (first, access) = (run[0], run[0].lowered.access);
    let ends = (run.iter().min_by_key(|it| it.order), run.iter().max_by_key(|it| it.order));
    let Some(anchor) = (if access.writes { ends.1 } else { ends.0 }) else { return };
    let model = body.instruction(anchor.value);
    let (operands, attributes) = (model.operands.to_vec(), model.attributes.to_vec());
    let model = nacre_ir::Instruction::new(model.operation, model.ty, &operands)
        .with_attributes(&attributes)
        .with_flags(model.flags & Flags::NON_UNIFORM);
    let mut cursor = Cursor::before(globals, body, anchor.value);
    let position = match first.key.2 {
        _ if first.order <= anchor.order => cursor.body().operands(first.value)[first.lowered.position],
        Some(rest) => add_constant(&mut cursor, rest, first.offset),
        None => cursor.integer(cursor.ty(operands[first.lowered.position]).bits(), first.offset).into(),
    };
    let ty = ValueType::number(access.bits, run.iter().map(|it| it.lowered.access.lanes).sum());
    let stored = access.writes.then(|| {
        let body = cursor.body();
        let lanes_of = |part: &Candidate| {
            let value = body.operands(part.value)[part.lowered.position + 1];
            (0..part.lowered.access.lanes).map(move |lane| lane_of(body, value, lane))
        };
        let lanes: Vec<Source> = run.iter().flat_map(lanes_of).collect();
        cursor.vector(&lanes)
    });
    let merged = first.lowered.rebuild(&mut cursor, &model, (position, access.alignment), (ty, stored));
    let mut lane = 0;
    for part in run.iter().filter(|_| !access.writes) {
        cursor.set_flags(cursor.body().flags(part.value) & Flags::NON_UNIFORM);
        let lanes = crate::common::slice(&mut cursor, merged, lane, part.lowered.access.lanes);
        let mov = cursor.imov(lanes);
        replacements[part.value] = Some(mov.value);
        lane += part.lowered.access.lanes;
    }
}
