//! Shrinks an array to the elements and lanes that are read.
//!
//! ```text
//! var @a: array<f32x4, 16>                var @a: array<f32x2, 4>
//! %i = iand %n, 3                 =>      %i = iand %n, 3
//! %v = load @a[%i]                        %v = load @a[%i]
//! %r = fadd %v.x, %v.w                    %r = fadd %v.x, %v.y
//! ```

use nacre_ir::matcher::IntegerRange;
use nacre_ir::{Body, Build, Builder, Extent, Intrinsic, Operation, SideTable, Source, TypeKind, Value};

use super::{Accesses, Replacement, Scene};

/// The index, if `access` is a load or store of a whole element.
fn index_of(body: &Body, access: Value) -> Option<Value> {
    let pointer = body.operand(access, 0);
    let &[array, index] = body.operands(pointer) else { return None };
    let is_direct = matches!(body.operation(array.value), Operation::Variable(_));
    (is_direct && body.operation(access) != Operation::Intrinsic(Intrinsic::COPY)).then_some(index.value)
}

/// By value, the lanes that its users read.
fn lanes_read(body: &Body) -> SideTable<Value, u16> {
    let mut lanes = body.value_table(0);
    let block_operands = body.blocks().filter_map(|block| body.block_operand(block)).map(Source::from);
    for operand in body.values().flat_map(|user| body.operands(user)).copied().chain(block_operands) {
        lanes[operand.value] |= body.explicit(operand).swizzle.mask();
    }
    lanes
}

pub(super) fn find(scene: &mut Scene<'_>, accesses: &Accesses) -> Option<Replacement> {
    let (body, mut data) = (scene.body, scene.globals[accesses.variable].clone());
    let types = scene.globals.types();
    let TypeKind::Array { element, length: Some(length), .. } = types[data.ty] else { return None };
    let width = types.value_type(element).map(|ty| ty.lanes()).filter(|width| (1..=4).contains(width))?;
    let end = |index: Value| {
        IntegerRange::of(body, index.lane(0)).unsigned().end().saturating_add(1).min(length.into()) as u32
    };
    let (mut needed, mut read) = (1, 0);
    for &load in &accesses.reads {
        needed = needed.max(end(index_of(body, load)?));
        read |= if width > 1 { scene.lanes_read.get_or_init(|| lanes_read(body))[load] } else { 1 };
    }
    // A store to a known place past the end is dropped; any other must stay in bounds.
    for &store in &accesses.writes {
        let index = index_of(body, store)?;
        if body.constant(index).is_none() {
            needed = needed.max(end(index));
        }
    }
    let lanes: Vec<u8> = (0..width).filter(|lane| read >> lane & 1 != 0).collect();
    if lanes.is_empty() || needed == length && lanes.len() == usize::from(width) {
        return None;
    }
    let scalar = types.scalar(element)?;
    let types = scene.globals.types_mut();
    let element = types.vector(scalar, lanes.len() as u8);
    data.ty = types.add(TypeKind::Array { element, length: Some(needed), stride: Extent::Natural });
    Some(Replacement::Smaller(scene.globals.add_variable(data), lanes))
}

/// Whether `pointer` is to an element that its array no longer has.
pub(super) fn is_past_the_end(builder: &Builder<'_>, pointer: Value) -> bool {
    let body = builder.body();
    let array = body.ty(body.operand(pointer, 0)).pointer();
    let length = array.and_then(|(_, ty)| builder.globals().types().part_count(ty));
    body.constant_splat(body.operand(pointer, 1)).is_some_and(|index| Some(index) >= length.map(u64::from))
}
