//! Joins the accesses of one block to neighbouring components of a location, and narrows each load to the
//! components that are used.
//!
//! ```text
//! store_output %uv, 0 [location=1]                 %all = vec3 %uv.x, %uv.y, %fog
//! store_output %fog, 0 [location=1, component=2]   =>   store_output %all, 0 [location=1]
//! ```
//!
//! Joined loads stand where the first was, and joined stores where the last was. The stores to a built-in are
//! joined four scalars at a time.

use std::collections::BTreeMap;

use nacre_ir::attribute::{Attributes, BUILT_IN, COMPONENT, INDEX, LOCATION};
use nacre_ir::{
    AddressSpace, Block, Body, Build, Cursor, Effects, Flags, Globals, Instruction, Intrinsic, Module,
    Operation, PassContext, SideTable, Source, Value, ValueType,
};

use super::{Kind, with_mask};
use crate::common::sweep;

/// Four components: whether they are a built-in's, the location or the built-in, and which of its colours or
/// of its groups of four.
type Quad = (bool, u32, u32);

/// What accesses to one [`Quad`] must share to be joined: the intrinsic, the size of a lane, and the vertex or
/// the weights.
type Manner = (&'static str, u8, Option<Value>);

struct Access {
    value: Value,
    /// The first component of its quad that it covers, and a bit for each that counts.
    first: u8,
    mask: u8,
}

pub(crate) fn run(module: &mut Module, context: &mut PassContext) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        let used = body.lanes_used();
        let groups: Vec<Vec<Access>> =
            body.blocks().flat_map(|block| groups(globals, body, &used, block)).collect();
        let mut replaced = SideTable::<Value, Option<Value>>::new();
        let mut has_joined = false;
        for group in &groups {
            for run in runs(group.iter().fold(0, |all, access| all | access.mask)) {
                let accesses: Vec<&Access> = group.iter().filter(|access| access.mask & run != 0).collect();
                let is_done =
                    accesses.len() == 1 && lanes_of(body, accesses[0].value) == run.count_ones() as u8;
                if !is_done && context.fire("join-components") {
                    join(globals, body, &accesses, run, &mut replaced);
                    has_joined = true;
                }
            }
        }
        if has_joined {
            body.replace_uses(|value| replaced.get(value).copied().flatten());
            sweep(globals, body);
            changed = true;
        }
    }
    changed
}

fn moved_type(body: &Body, access: Value) -> ValueType {
    body.ty(if body.ty(access) == ValueType::Void { body.operand(access, 0) } else { access })
}

fn lanes_of(body: &Body, access: Value) -> u8 {
    moved_type(body, access).lanes()
}

/// Each run of neighbouring bits in a mask.
fn runs(mut mask: u8) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let rest = mask & mask.checked_add(mask & mask.wrapping_neg()).filter(|_| mask != 0)?;
        Some(std::mem::replace(&mut mask, rest) ^ rest)
    })
}

/// An access that could be joined: one of up to 32 bits a lane, at a known place within one quad.
fn describe(body: &Body, used: u16, value: Value, kind: Kind) -> Option<(Quad, Manner, Access)> {
    let (instruction, ty) = (body.instruction(value), moved_type(body, value));
    let Operation::Intrinsic(intrinsic) = instruction.operation else { return None };
    let slot = body.constant_splat(instruction.operand(kind.slot()))? as u32;
    let (quad, first) = match instruction.find_attribute(LOCATION) {
        Some(location) => {
            let index = instruction.find_attribute(INDEX).unwrap_or(0);
            ((false, location.checked_add(slot)?, index), instruction.attribute(COMPONENT))
        }
        None if kind.is_store => ((true, instruction.attribute(BUILT_IN).0, slot / 4), slot % 4),
        None => return None,
    };
    if ty.bits() > 32 || first > 3 || first + u32::from(ty.lanes()) > 4 {
        return None;
    }
    // A load stays one run of lanes, from the first that is used to the last.
    let lanes = match used {
        _ if kind.is_store => (1 << ty.lanes()) - 1,
        0 => return None,
        used => (2 << used.ilog2()) - (1 << used.trailing_zeros()),
    };
    let manner =
        (intrinsic.info().name(), ty.bits(), instruction.operands.get(kind.slot() + 1).map(|it| it.value));
    Some((quad, manner, Access { value, first: first as u8, mask: lanes << first }))
}

/// The sets of accesses of a block that may be joined, each in program order.
fn groups(globals: &Globals, body: &Body, used: &SideTable<Value, u16>, block: Block) -> Vec<Vec<Access>> {
    let mut loads = BTreeMap::<(Quad, Manner), Vec<Access>>::new();
    let (mut stores, mut done) = (BTreeMap::<Quad, (Manner, Vec<Access>)>::new(), Vec::new());
    for value in body.instructions(block).filter(|&it| !matches!(body.operation(it), Operation::Alu(_))) {
        let instruction = body.instruction(value);
        let kind = Kind::of(&instruction);
        let is_input = kind.is_some_and(|kind| kind.space == AddressSpace::Input);
        match kind
            .filter(|kind| is_input || kind.is_store)
            .and_then(|kind| describe(body, used[value], value, kind))
        {
            Some((quad, manner, access)) if is_input => loads.entry((quad, manner)).or_default().push(access),
            Some((quad, manner, access)) => {
                // Two vertices may be the same one.
                if stores.get(&quad).is_some_and(|open| open.0 != manner) {
                    done.extend(stores.remove(&quad).map(|open| open.1));
                }
                stores.entry(quad).or_insert((manner, Vec::new())).1.push(access);
            }
            None if is_input => {}
            // No store passes what may see or overwrite it.
            None => {
                let is_barrier =
                    globals.effects(body, &instruction).intersects(Effects::BARRIER | Effects::TERMINATES)
                        && !matches!(
                            instruction.operation,
                            Operation::Intrinsic(Intrinsic::STORE_BUFFER | Intrinsic::STORE_GLOBAL)
                        );
                if kind.is_some() || is_barrier {
                    done.extend(std::mem::take(&mut stores).into_values().map(|open| open.1));
                }
            }
        }
    }
    done.into_iter().chain(stores.into_values().map(|open| open.1)).chain(loads.into_values()).collect()
}

/// Makes one access to the components `run`.
fn join(
    globals: &mut Globals,
    body: &mut Body,
    accesses: &[&Access],
    run: u8,
    replaced: &mut SideTable<Value, Option<Value>>,
) {
    let is_store = body.ty(accesses[0].value) == ValueType::Void;
    let (model, slot) =
        (accesses[if is_store { accesses.len() - 1 } else { 0 }].value, usize::from(is_store));
    let (first, count) = (run.trailing_zeros() as u8, run.count_ones() as u8);
    let (old, ty) = (body.instruction(model), ValueType::number(moved_type(body, model).bits(), count));
    let (operation, mut operands, mut attributes): (_, _, Attributes) =
        (old.operation, old.operands.to_vec(), old.copy_attributes());
    let flags =
        accesses.iter().map(|access| body.flags(access.value)).reduce(Flags::merge).unwrap_or_default();
    // Integers that are relaxed with different signs have no type in common.
    let flags =
        if accesses.iter().all(|it| body.flags(it.value) & Flags::RELAXATION == flags & Flags::RELAXATION) {
            flags
        } else {
            flags.without(Flags::RELAXATION)
        };
    if attributes.get(LOCATION).is_some() {
        attributes = with_mask(attributes.with(COMPONENT, first.into()), ty, first.into());
    } else {
        let element = body.constant_splat(operands[slot]).expect("it was described");
        operands[slot] = body.add_constant(32, &[element & !3 | u64::from(first)]).into();
    }
    let mut cursor = Cursor::before(globals, body, model);
    if is_store {
        let latest = |component: u8| {
            let store =
                accesses.iter().rfind(|store| store.mask >> component & 1 == 1).expect("the run is of these");
            cursor.body().operand(store.value, 0).lane(component - store.first)
        };
        let lanes: Vec<Source> = (first..first + count).map(latest).collect();
        operands[0] = cursor.vector(&lanes);
    }
    let result = if is_store { ValueType::Void } else { ty };
    let joined = cursor.instruction(
        Instruction::new(operation, result, &operands).with_attributes(&attributes).with_flags(flags),
    );
    for access in accesses {
        if is_store {
            body.remove(access.value);
            continue;
        }
        // A lane that is outside the run is not used.
        let lanes = (0..lanes_of(body, access.value))
            .map(|lane| (access.first + lane).clamp(first, first + count - 1) - first);
        let lanes: Vec<u8> = lanes.collect();
        let mut cursor = Cursor::before(globals, body, access.value);
        let part = cursor.swizzle(joined, &lanes);
        *replaced.entry(access.value) = Some(cursor.value(part));
    }
}
