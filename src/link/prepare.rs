//! Puts the accesses to an interface in the form that linking can follow.
//!
//! ```text
//! copy @out, @from             =>    store (member @out, 0), (load (member @from, 0)) ...
//!
//! store @out, %x                     store @out, %x; store @shadow, %x
//! %y = load @out               =>    %y = load @shadow
//! ```
//!
//! The optimizer then turns each shadow into values, and nothing keeps an output but the next stage.

use std::collections::{BTreeMap, HashMap};

use nacre_ir::attribute::{ACCESS, SOURCE_ACCESS};
use nacre_ir::{
    Access, AddressSpace, Build, Cursor, Intrinsic, Operation, Shader, Source, Stage, Value, Variable,
    VariableData,
};

use super::rewrite::{Replacements, cursor_at};
use super::side::{Cell, Side};

/// The most values of one copy that is split: more than any device has locations for.
const MOST_SPLIT: u64 = 256;

/// Turns each plain copy to or from `space` into loads and stores. Returns whether there was any.
pub(super) fn split_copies(shader: &mut Shader, space: AddressSpace) -> bool {
    let (globals, functions) = shader.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        let is_wanted = |&value: &Value| {
            let copy = body.instruction(value);
            let pointers = || copy.operands.iter().filter_map(|operand| body.ty(operand.value).pointer());
            copy.operation == Operation::Intrinsic(Intrinsic::COPY)
                && (copy.attribute(ACCESS) | copy.attribute(SOURCE_ACCESS)).without(Access::READ_ONLY).is_empty()
                && pointers().any(|pointer| pointer.0 == space)
                // A load through an address has to state its alignment.
                && pointers().all(|(space, ty)| space != AddressSpace::Physical && globals.types().leaves(ty) <= MOST_SPLIT)
        };
        for copy in body.values().filter(is_wanted).collect::<Vec<_>>() {
            let (to, from) = (body.operand(copy, 0), body.operand(copy, 1));
            copy_parts(&mut Cursor::before(globals, body, copy), to, from);
            body.remove(copy);
            changed = true;
        }
    }
    changed
}

fn copy_parts(cursor: &mut Cursor<'_>, to: Value, from: Value) {
    let (ty, types) = (cursor.ty(from).pointer().expect("a pointer").1, cursor.globals().types());
    if types.value_type(ty).is_some() {
        let value = cursor.load(from);
        return cursor.store(to, value);
    }
    for index in 0..types.part_count(ty).filter(|_| types.leaves(ty) > 0).unwrap_or(0) {
        let (to, from) = (cursor.part(to, index), cursor.part(from, index));
        copy_parts(cursor, to, from);
    }
}

/// Has a stage read private copies instead of its own outputs. Returns whether it read any.
pub(super) fn shadow_outputs(shader: &mut Shader, outputs: &Side) -> bool {
    // In these, one invocation reads what another wrote.
    if matches!(outputs.stage, Stage::TessellationControl | Stage::Mesh | Stage::Task) {
        return false;
    }
    let is_known = |cell: &Cell| !outputs.usage(outputs.variable_at(*cell)).is_written_anywhere;
    let is_replaced =
        |access: &&super::side::Access| access.stored.is_none() && access.cells.iter().all(is_known);
    let mut shadows = BTreeMap::<Cell, Variable>::new();
    for &cell in outputs.accesses.iter().filter(is_replaced).flat_map(|load| &load.cells) {
        shadows.entry(cell).or_insert_with(|| {
            let scalar = outputs.leaves[outputs.cells[&cell].0].scalar;
            let ty = shader.globals_mut().types_mut().vector(scalar, 1);
            shader.globals_mut().add_variable(VariableData::new(AddressSpace::Private, ty))
        });
    }
    let mut replacements: Replacements = HashMap::new();
    for access in &outputs.accesses {
        let mut cursor = cursor_at(shader, access);
        if let Some(stored) = access.stored {
            for (lane, shadow) in
                (0..).zip(&access.cells).filter_map(|(lane, cell)| Some((lane, shadows.get(cell)?)))
            {
                let pointer = cursor.variable(*shadow);
                cursor.store(pointer, stored.lane(lane));
            }
        } else if is_replaced(&access) {
            let load = |cell| {
                let pointer = cursor.variable(shadows[cell]);
                cursor.load(pointer).into()
            };
            let lanes: Vec<Source> = access.cells.iter().map(load).collect();
            let vector = cursor.vector(&lanes);
            replacements.insert((access.function, access.value), Some(cursor.value(vector)));
        }
    }
    super::rewrite::replace(shader, &replacements);
    !shadows.is_empty()
}
