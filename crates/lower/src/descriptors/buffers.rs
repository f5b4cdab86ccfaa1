//! The descriptors of buffers.
//!
//! Each access reads its own, since the choice of a buffer may have been made where it is not valid;
//! the optimizer merges the reads. With variable pointers, an access does not know its binding. The
//! number that travels with such a pointer is then an index and a tag, and the access selects by the tag.

use nacre_ir::analysis::ResourceKind;
use nacre_ir::attribute::SPACE;
use nacre_ir::{
    AddressSpace, Block, Body, Build, Cursor, Flags, Function, Intrinsic, Module, Operation, PassError,
    Source, Value, Variable,
};

use super::places::{Path, Places, describe, descriptor, type_of};
use crate::common::{lane_of, sweep, unsupported};
use crate::in_place::pick;

/// The most variables that pointers may choose among.
const MOST_TAGS: usize = 63;

/// Whether the first operand is a buffer's descriptor.
fn takes_buffer(operation: Operation) -> bool {
    use Intrinsic as I;
    matches!(operation, Operation::Intrinsic(it) if matches!(it, I::BUFFER_START | I::BUFFER_SIZE | I::BUFFER_ADDRESS)
        || matches!(it, I::LOAD_BUFFER | I::STORE_BUFFER | I::ATOMIC_BUFFER | I::COMPARE_EXCHANGE_BUFFER))
}

fn path_of(places: &Places, body: &Body, value: Value) -> Option<Path> {
    let is_start = body.operation(value) == Operation::Intrinsic(Intrinsic::BUFFER_DESCRIPTOR);
    is_start.then(|| places.path(body, body.operand(value, 0)))?
}

fn give(cursor: &mut Cursor<'_>, user: Value, descriptor: Source, mark: Flags) {
    let (descriptor, flags) = (cursor.value(descriptor), cursor.body().flags(user) | mark);
    cursor.body_mut().set_operand(user, 0, descriptor);
    cursor.body_mut().set_flags(user, flags);
}

pub(super) fn lower(module: &mut Module, places: &Places) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let (mut changed, mut unsure, mut escaped) = (false, Vec::<(Function, Value)>::new(), Vec::new());
    for (function, data) in functions.iter_mut() {
        let Some(body) = &mut data.body else { continue };
        // For each buffer, the descriptor that was loaded last, and where.
        let (mut loaded, mut has_changed) =
            (hashbrown::HashMap::<Value, (Block, Value, Flags)>::new(), false);
        for user in pick(body, |value| takes_buffer(body.operation(value))) {
            let (start, block) =
                (lane_of(body, body.operands(user)[0], 0).value, body.block(user).unwrap_or(Block::ENTRY));
            let mut cursor = Cursor::before(globals, body, user);
            let (found, mark) = match loaded.get(&start) {
                Some(&(home, found, mark)) if home == block => (found, mark),
                _ => {
                    let Some(path) = path_of(places, cursor.body(), start) else {
                        unsure.push((function, user));
                        continue;
                    };
                    let index = places.index(&mut cursor, &path);
                    let found = descriptor(&mut cursor, &places.of(path.variable)[0].1, index)?;
                    let found = cursor.value(found);
                    loaded.insert(start, (block, found, path.mark));
                    (found, path.mark)
                }
            };
            give(&mut cursor, user, found.into(), mark);
            has_changed = true;
        }
        if has_changed {
            sweep(globals, body);
        }
        changed |= has_changed;
        escaped.extend(
            body.values_with(|it| matches!(it, Operation::Intrinsic(Intrinsic::BUFFER_DESCRIPTOR)))
                .filter_map(|value| Some((function, value, path_of(places, body, value)?))),
        );
    }
    if escaped.is_empty() {
        return Ok(changed);
    }

    let mut tags: Vec<Variable> = escaped.iter().map(|it| it.2.variable).collect();
    tags.sort_unstable_by_key(|variable| variable.index());
    tags.dedup();
    if tags.len() > MOST_TAGS {
        return Err(PassError::Limit {
            what: "the number of buffers that variable pointers choose among",
            limit: MOST_TAGS as u64,
        });
    }
    // The tag of all ones is left to null pointers.
    let tag_bits = (tags.len() + 1).next_power_of_two().ilog2();
    let mut numbers = functions.table(hashbrown::HashMap::new());
    for (function, value, path) in &escaped {
        let Some(body) = &mut functions[*function].body else { continue };
        let mut cursor = Cursor::before(globals, body, *value);
        let (index, shift) = (places.index(&mut cursor, path), cursor.integer(32, tag_bits.into()));
        let tag = cursor.integer(32, tags.partition_point(|it| it.index() < path.variable.index()) as i64);
        let shifted = cursor.ishl(index, shift);
        numbers[*function].insert(*value, cursor.ior(shifted, tag).value);
    }
    for (function, user) in unsure {
        let Some(body) = functions[function].body.as_mut().filter(|body| body.has(user)) else { continue };
        let space = body.instruction(user).find_attribute(SPACE).or(body.ty(user).pointer().map(|it| it.0));
        let other_kind = if space == Some(AddressSpace::Uniform) {
            ResourceKind::StorageBuffer
        } else {
            ResourceKind::UniformBuffer
        };
        let mut cursor = Cursor::before(globals, body, user);
        let (number, zero) = (cursor.body().operands(user)[0], cursor.integer(32, 0));
        let (shift, low_bits) =
            (cursor.integer(32, tag_bits.into()), cursor.integer(32, (1 << tag_bits) - 1));
        let (tag, index) = (cursor.iand(number, low_bits), cursor.ushr(number, shift));
        let mut chosen: Option<Source> = None;
        for (own, &variable) in (0..).zip(&tags).filter(|it| places.of(*it.1)[0].0.kind != other_kind) {
            let place = &places.of(variable)[0].1;
            if chosen.is_some_and(|others| cursor.ty(others) != type_of(place)) {
                let name = describe(cursor.globals(), variable);
                return unsupported(format!(
                    "a pointer that chooses between {name} and a buffer with another type of descriptor"
                ));
            }
            let own = cursor.integer(32, own);
            let is_own = cursor.ieq(tag, own);
            // Another binding's index may be outside this one.
            let index = cursor.bcsel(is_own, index, zero);
            let found = descriptor(&mut cursor, place, index)?;
            let others = chosen.unwrap_or_else(|| cursor.zero(type_of(place)).into());
            chosen = Some(cursor.bcsel(is_own, found, others));
        }
        if let Some(chosen) = chosen {
            give(&mut cursor, user, chosen, Flags::NONE);
        }
    }
    for (function, data) in functions.iter_mut().filter(|it| !numbers[it.0].is_empty()) {
        let Some(body) = &mut data.body else { continue };
        body.replace_uses(|value| numbers[function].get(&value).copied());
        sweep(globals, body);
    }
    Ok(true)
}
