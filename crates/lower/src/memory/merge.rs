//! Merges the loads, and the stores, of neighbouring bytes within a block. Loads may overlap too.
//!
//! ```text
//! %a = load_buffer %d, 16               %v:32x2 = load_buffer %d, 16
//! %b = load_buffer %d, 20         =>    %a = %v.x
//!                                       %b = %v.y
//! ```
//!
//! Loads move up to the first, and never past a write. Stores move down to the last, and never past
//! anything that touches memory, other than a store to other bytes from the same base.
//!
//! In a robust buffer one part may be outside and its neighbour inside. Then they merge only if the
//! offset cannot wrap between them, and if the test of the whole does the neighbour no wrong.

use std::cell::OnceCell;

use nacre_ir::attribute::{ACCESS, SCOPE};
use nacre_ir::{
    Access, AddressSpace, Body, Build, Cursor, Edit, Effects, Flags, FloatMode, Globals, Instruction, Module,
    Operation, PassContext, Robustness, SideTable, Source, Target, Value, ValueType,
};

use super::lowered::{BY_DESCRIPTOR, BY_OFFSET, LOADS, Lowered, STORES, decompose};
use super::pointer::MOST_ALIGNMENT;
use super::split::split;
use crate::common::{add_constant, aligned_after, lane_of, may_have, sweep, workgroup_sizes};
use crate::device::ranges::{Range, Ranges};
use crate::formula::Formula;

/// The most accesses that are compared with each other.
const WINDOW: usize = 256;
/// The most that become one.
const MOST_PARTS: usize = 32;

/// What accesses must share to be merged: the intrinsic, the variable or descriptor, the part of the
/// position that is not constant, the bit size and the other attributes.
type Key = (usize, [Option<Value>; 2], Option<Source>, u8, [u32; 3], bool);

#[derive(Clone, Copy)]
struct Candidate {
    key: Key,
    /// The constant in the position, and the displacement.
    offset: i64,
    order: usize,
    value: Value,
    lowered: Lowered,
    is_ordered: bool,
}

impl Candidate {
    fn end(&self) -> i64 {
        self.offset.wrapping_add(self.lowered.access.bytes().into())
    }
}

fn candidate(target: &Target, body: &Body, value: Value, order: usize) -> Option<Candidate> {
    let instruction = body.instruction(value);
    let lowered = Lowered::plain(target, body, &instruction)?;
    let (rest, offset) = decompose(body, instruction.operands[lowered.position]);
    let offset = offset.wrapping_add(lowered.displacement.into());
    // Offsets that are far apart as integers could be near once they wrap.
    if instruction.attribute(ACCESS).contains(Access::VOLATILE) || offset.unsigned_abs() >> 30 != 0 {
        return None;
    }
    let base = lowered.bases(&instruction);
    let (access, non_uniform) = (lowered.access, instruction.flags.contains(Flags::NON_UNIFORM));
    let attributes =
        [instruction.attribute(ACCESS).bits(), instruction.attribute(SCOPE).0, lowered.space as u32];
    let key = (lowered.row, base, rest, access.bits, attributes, non_uniform);
    let is_ordered = instruction.attribute(ACCESS).intersects(Access::ORDERED);
    Some(Candidate { key, offset, order, value, lowered, is_ordered })
}

pub(crate) fn run(module: &mut Module, context: &mut PassContext) -> bool {
    if !may_have(module, &LOADS) && !may_have(module, &STORES) {
        return false;
    }
    let sizes = workgroup_sizes(module);
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (function, data) in functions.iter_mut() {
        let Some(body) = &mut data.body else { continue };
        let (mut runs, ranges) = (Vec::new(), OnceCell::new());
        let range_of = |target: &Target, access: &Candidate| {
            let ranges = ranges.get_or_init(|| Ranges::of(globals, body, target, sizes[function]));
            ranges.get(body, body.operands(access.value)[access.lowered.position])
        };
        let (mut loads, mut stores) = (Vec::new(), Vec::<Candidate>::new());
        for block in body.blocks() {
            for (order, value) in body.instructions(block).enumerate() {
                if let Operation::Alu(_) | Operation::Phi = body.operation(value) {
                    continue;
                }
                let (effects, candidate) = (
                    globals.effects(body, &body.instruction(value)),
                    candidate(&context.target, body, value, order),
                );
                let store = candidate.filter(|it| it.lowered.access.writes);
                let passes = |store: Candidate| {
                    let is_apart =
                        |other: &Candidate| other.end() <= store.offset || store.end() <= other.offset;
                    stores.len() < WINDOW
                        && stores.iter().all(|other| other.key == store.key && is_apart(other))
                };
                if effects.intersects(Effects::OBSERVABLE | Effects::READS) && !store.is_some_and(passes) {
                    find_runs(context, &range_of, &mut stores, &mut runs);
                }
                // A coherent load has to happen, but only a barrier or an atomic orders another after it.
                let is_load = candidate.is_some() && store.is_none();
                if effects.intersects(Effects::OBSERVABLE) && !is_load || loads.len() == WINDOW {
                    find_runs(context, &range_of, &mut loads, &mut runs);
                }
                if store.is_some() { &mut stores } else { &mut loads }.extend(candidate);
            }
            find_runs(context, &range_of, &mut loads, &mut runs);
            find_runs(context, &range_of, &mut stores, &mut runs);
        }
        if runs.is_empty() {
            continue;
        }
        let mut replacements = body.value_table(None);
        runs.iter().for_each(|run| merge(globals, body, &context.target, run, &mut replacements));
        body.replace_uses(|value| replacements.get(value).copied().flatten());
        runs.iter().flatten().for_each(|part| body.remove(part.value));
        sweep(globals, body);
        changed = true;
    }
    changed
}

/// Empties `window`, and keeps each run of neighbours that the target can access at once.
fn find_runs(
    context: &mut PassContext,
    range_of: &impl Fn(&Target, &Candidate) -> Range,
    window: &mut Vec<Candidate>,
    runs: &mut Vec<Vec<Candidate>>,
) {
    if window.len() < 2 {
        return window.clear();
    }
    window.sort_by(|one, other| (&one.key, one.offset).cmp(&(&other.key, other.offset)));
    let mut rest = &window[..];
    while let [first, ..] = rest {
        let (target, mut first, mut end, mut count) = (&context.target, *first, first.offset, 1);
        let size = i64::from(first.lowered.access.bits / 8);
        for (index, next) in rest.iter().enumerate().take(MOST_PARTS) {
            // Loads may overlap, lane for lane, unless each has to happen. Stores that do are never in one window.
            let overlaps = next.offset < end && (next.offset - first.offset) % size == 0 && !first.is_ordered;
            let joins = next.key == first.key && (next.offset == end || overlaps);
            end = end.max(next.end());
            if !joins || end - first.offset > 16 * size {
                break;
            }
            let lanes = ((end - first.offset) / size) as u8;
            if index == 0 || !ValueType::is_lane_count(lanes) {
                continue;
            }
            let fits = |start: Lowered| {
                let merged = start.asked(start.access.bits, lanes, start.alignment);
                (target.has_access(merged) || is_native_in_words(target, start, merged.bytes()))
                    && keeps_bounds(target, start, merged.bytes(), || range_of(target, &first))
            };
            // The arithmetic may show more alignment than the types did.
            let better = || {
                let aligned = |alignment| Lowered { alignment, ..first.lowered };
                // Asking is dear, and a constant offset has been given all its alignment already.
                let may_help = matches!(first.lowered.row, BY_OFFSET | BY_DESCRIPTOR)
                    && first.key.2.is_some()
                    && fits(aligned(MOST_ALIGNMENT));
                let known = may_help.then(|| range_of(target, &first).alignment())?;
                Some(aligned_after(known, first.lowered.displacement.into()))
                    .filter(|&known| known > first.lowered.alignment)
                    .map(aligned)
            };
            if let Some(start) =
                Some(first.lowered).filter(|&it| fits(it)).or_else(|| better().filter(|&it| fits(it)))
            {
                (first.lowered, count) = (start, index + 1);
            }
        }
        if count > 1 && context.fire("merge-accesses") {
            runs.push([&[first], &rest[1..count]].concat());
        }
        rest = &rest[count..];
    }
    window.clear();
}

/// Whether the target can make the access if its lanes are words.
fn is_native_in_words(target: &Target, start: Lowered, bytes: u32) -> bool {
    let words = (bytes / 4) as u8;
    bytes.is_multiple_of(4)
        && ValueType::is_lane_count(words)
        && target.has_access(start.asked(32, words, start.alignment))
}

/// Whether one access of `bytes` bytes from `start` on is as robust as its parts were.
fn keeps_bounds(target: &Target, start: Lowered, bytes: u32, range: impl FnOnce() -> Range) -> bool {
    /// How near to an access outside the buffer another must be to count as outside too.
    const NEAR: u32 = 16;
    let (robustness, block) = (start.robustness(target), bytes.next_power_of_two());
    if robustness == Robustness::Unchecked
        || block <= start.alignment.min(target.bounds_granularity(start.space))
    {
        return true;
    }
    let is_tested_by_code = start.access.space == AddressSpace::Global && !target.bounded_accesses;
    let by_words =
        target.checks_each_word && !is_tested_by_code && start.access.bits >= 32 && start.alignment >= 4;
    (by_words || robustness == Robustness::Robust && bytes <= NEAR)
        && (block <= start.alignment
            || range().most + u64::from(start.displacement) + u64::from(bytes) <= 1 << 32)
}

/// Replaces an access that has just been built by one of words, if the target has only that.
fn in_native_lanes(cursor: &mut Cursor<'_>, target: &Target, merged: Source) -> Source {
    let model = cursor.body().instruction(merged.value);
    let Some(lowered) = Lowered::of(target, cursor.body(), &model).filter(|it| !target.has_access(it.access))
    else {
        return merged;
    };
    let (operands, attributes, anything) =
        (model.operands.to_vec(), model.copy_attributes(), Target::generic());
    let model = Instruction::new(model.operation, model.ty, &operands)
        .with_attributes(&attributes)
        .with_flags(model.flags);
    let edit = split(cursor, &Formula::new(&anything, FloatMode::default()), target, lowered, &model);
    cursor.body_mut().remove(merged.value);
    match edit.expect("the target has the access in words") {
        Edit::Replace(loaded) => loaded,
        _ => merged,
    }
}

fn merge(
    globals: &mut Globals,
    body: &mut Body,
    target: &Target,
    run: &[Candidate],
    replacements: &mut SideTable<Value, Option<Value>>,
) {
    let (first, access) = (run[0], run[0].lowered.access);
    let ends = (run.iter().min_by_key(|it| it.order), run.iter().max_by_key(|it| it.order));
    let Some(anchor) = (if access.writes { ends.1 } else { ends.0 }) else { return };
    let model = body.instruction(anchor.value);
    let (operands, attributes) = (model.operands.to_vec(), model.attributes.to_vec());
    let model = Instruction::new(model.operation, model.ty, &operands)
        .with_attributes(&attributes)
        .with_flags(model.flags & Flags::NON_UNIFORM);
    let mut cursor = Cursor::before(globals, body, anchor.value);
    let (displacement, constant) =
        (first.lowered.displacement, first.offset - i64::from(first.lowered.displacement));
    let position = match first.key.2 {
        _ if first.order <= anchor.order => cursor.body().operands(first.value)[first.lowered.position],
        Some(rest) => add_constant(&mut cursor, rest, constant),
        None => cursor.integer(cursor.ty(operands[first.lowered.position]).bits(), constant).into(),
    };
    let lane_at = |offset: i64| ((offset - first.offset) / i64::from(access.bits / 8)) as u8;
    let ty = ValueType::number(access.bits, run.iter().map(|it| lane_at(it.end())).max().unwrap_or(1));
    let stored = access.writes.then(|| {
        let body = cursor.body();
        let lanes_of = |part: &Candidate| {
            let value = body.operands(part.value)[part.lowered.position + 1];
            (0..part.lowered.access.lanes).map(move |lane| lane_of(body, value, lane))
        };
        let lanes: Vec<Source> = run.iter().flat_map(lanes_of).collect();
        cursor.vector(&lanes)
    });
    let merged = first.lowered.rebuild(
        &mut cursor,
        &model,
        (position, displacement, first.lowered.alignment),
        (ty, stored),
    );
    let merged = in_native_lanes(&mut cursor, target, merged);
    for part in run.iter().filter(|_| !access.writes) {
        cursor.set_flags(cursor.body().flags(part.value) & Flags::NON_UNIFORM);
        let lanes =
            crate::common::slice(&mut cursor, merged, lane_at(part.offset), part.lowered.access.lanes);
        let mov = cursor.imov(lanes);
        replacements[part.value] = Some(mov.value);
    }
}
