//! Reads the original instead of a copy that nothing changes.
//!
//! ```text
//! copy @local, @uniforms.weights
//! %r = load @local[%i]                =>      %r = load @uniforms.weights[%i]
//! ```
//!
//! The copy may be made part by part, as compilers do to change an array's layout. A part that is
//! never written is undefined, so the original's will do for it too.

use nacre_ir::attribute::{ACCESS, ALIGNMENT, SOURCE_ACCESS, SOURCE_ALIGNMENT};
use nacre_ir::{
    Access, AddressSpace, Body, Build, ConstructKind, Cursor, Deref, Globals, Intrinsic, Operation, Type,
    Types, Value,
};

use super::{Accesses, Replacement, Scene, constant_path};
use crate::memory::chain_root;
use crate::survey::Fate;

/// The members and elements from a root to `pointer`, the last first.
fn steps(body: &Body, pointer: Value) -> impl Iterator<Item = Value> {
    let is_step =
        |&step: &Value| matches!(body.operation(step), Operation::Deref(Deref::Member(_) | Deref::Element));
    std::iter::successors(Some(pointer).filter(is_step), move |&step| {
        Some(body.operand(step, 0)).filter(is_step)
    })
}

/// What the variable is a copy of, going by one write: where its source leads once the steps of its
/// target are taken back. For `store @local[2], (load @buffer.rows[2])` that is `@buffer.rows`.
fn original(body: &Body, write: Value) -> Option<Value> {
    let given = body.operand(write, 1);
    let (source, access) = match (body.operation(write), body.operation(given)) {
        (Operation::Intrinsic(Intrinsic::COPY), _) => (given, body.attribute(write, SOURCE_ACCESS)),
        (_, Operation::Intrinsic(Intrinsic::LOAD)) => (body.operand(given, 0), body.attribute(given, ACCESS)),
        _ => return None,
    };
    let constant_index =
        |step: Value| body.operands(step).get(1).map_or(Some(0), |&index| body.constant_signed(index));
    let whole = steps(body, body.operand(write, 0)).try_fold(source, |source, step| {
        let is_alike = body.operation(source) == body.operation(step)
            && constant_index(source)? == constant_index(step)?;
        is_alike.then(|| body.operand(source, 0))
    });
    whole.filter(|_| !access.intersects(Access::ORDERED))
}

/// Whether two types have the same parts, whatever their layouts. Gives up on very many.
fn have_same_shape(types: &Types, first: Type, second: Type) -> bool {
    const MOST_PAIRS: usize = 1024;
    let mut pending = vec![(first, second)];
    for _ in 0..MOST_PAIRS {
        let Some((first, second)) = pending.pop() else { return true };
        let (members, other_members) = (types.members(first), types.members(second));
        match (types.element(first), types.element(second)) {
            _ if first == second => {}
            _ if types.length(first) != types.length(second) => return false,
            _ if types.part_count(first) != types.part_count(second) || members.len() > MOST_PAIRS => {
                return false;
            }
            (Some(element), Some(other)) => pending.push((element, other)),
            (None, None) if !members.is_empty() => {
                pending.extend(members.iter().zip(other_members).map(|(member, other)| (member.ty, other.ty)))
            }
            _ => return false,
        }
    }
    false
}

/// Whether `pointer` points to an array of descriptors, which is indexed by other rules than memory is.
fn is_descriptors(globals: &Globals, body: &Body, pointer: Value) -> bool {
    matches!(body.operation(pointer), Operation::Variable(variable)
        if globals[variable].space == AddressSpace::Uniform && globals.types().element(globals[variable].ty).is_some())
}

pub(super) fn find(scene: &mut Scene<'_>, accesses: &Accesses) -> Option<Replacement> {
    let (body, first) = (scene.body, accesses.writes.first()?);
    let whole = original(body, *first)?;
    let is_same = |other: Value| {
        other == whole
            || constant_path(scene.globals, body, other)
                .is_some_and(|path| Some(path) == constant_path(scene.globals, body, whole))
    };
    if !accesses.writes[1..].iter().all(|&write| original(body, write).is_some_and(is_same))
        || !have_same_shape(
            scene.globals.types(),
            scene.globals[accesses.variable].ty,
            body.ty(whole).pointer()?.1,
        )
        || is_descriptors(scene.globals, body, whole)
    {
        return None;
    }
    let Some((variable, path)) = constant_path(scene.globals, body, whole) else {
        return may_read_through(scene, accesses, whole).then_some(Replacement::Through(whole));
    };
    if variable == accesses.variable {
        return None;
    }
    let never_changes = scene.survey.fate(variable) == Fate::Constant
        || matches!(
            scene.globals[variable].space,
            AddressSpace::Uniform | AddressSpace::PushConstant | AddressSpace::Input | AddressSpace::Constant
        );
    // Another local will do if it has had its last write, and no loop or later call goes back there.
    let has_settled = || {
        accesses.writes.iter().all(|&write| body.operation(write) == Operation::Intrinsic(Intrinsic::COPY))
            && scene.globals[variable].space == AddressSpace::Function
            && scene.globals[accesses.variable].space == AddressSpace::Function
            && scene.variables.get(&variable).is_some_and(|original| {
                original.writes.last().is_none_or(|&last| is_over_before(body, last, *first))
            })
    };
    // Push constants may only be indexed by what all invocations agree on, and a copy by anything.
    let needs_uniform_index =
        scene.globals[variable].space == AddressSpace::PushConstant && !has_uniform_indices(scene, accesses);
    (!needs_uniform_index && (never_changes || has_settled()))
        .then_some(Replacement::Existing(variable, path))
}

/// Whether the reads can go through `whole`, a pointer that some index chooses.
///
/// It has to point into one fixed uniform buffer, and each read has to follow a copy from where it
/// points now. That is so if all writes are in one block, and every read comes after them: a path
/// that computed `whole` anew and passed the writes by would be a path to the read without them.
fn may_read_through(scene: &Scene<'_>, accesses: &Accesses, whole: Value) -> bool {
    let (body, last) = (scene.body, accesses.writes[accesses.writes.len() - 1]);
    let Some(block) = body.block(last) else { return false };
    let Operation::Variable(root) = body.operation(chain_root(body, whole).0) else { return false };
    let chooses_buffer = |step| {
        is_descriptors(scene.globals, body, body.operand(step, 0))
            && body.constant(body.operand(step, 1)).is_none()
    };
    // Reads are in program order, so the first stands for all in that block.
    let is_dominated =
        |&read: &Value| body.block(read).is_some_and(|later| body.dominance().dominates(block, later));
    scene.globals[root].space == AddressSpace::Uniform
        && !steps(body, whole).any(chooses_buffer)
        && accesses.writes.iter().all(|&write| body.block(write) == Some(block))
        && accesses.reads.iter().all(is_dominated)
        && accesses.reads.first().is_none_or(|&read| is_before(body, last, read))
}

/// Makes each read of a variable take the same steps from `whole`, and removes the writes.
pub(super) fn read_through(globals: &mut Globals, body: &mut Body, accesses: &Accesses, whole: Value) {
    for &read in &accesses.reads {
        let position = body.operands(read).len() - 1;
        let path: Vec<Value> = steps(body, body.operand(read, position)).collect();
        let mut cursor = Cursor::before(globals, body, read);
        let pointer = path.iter().rfold(whole, |pointer, &step| match cursor.body().operation(step) {
            Operation::Deref(Deref::Member(index)) => cursor.member(pointer, index),
            _ => cursor.element(pointer, cursor.body().operand(step, 1)),
        });
        body.set_operand(read, position, pointer);
        // The original need not be aligned as the copy was.
        body.change_attribute(read, if position == 0 { ALIGNMENT } else { SOURCE_ALIGNMENT }, 0);
    }
    accesses.writes.iter().for_each(|&write| body.remove(write));
}

/// Whether `earlier` is known to stand before `later` in program order.
fn is_before(body: &Body, earlier: Value, later: Value) -> bool {
    const MOST_BETWEEN: usize = 256;
    let mut after = std::iter::successors(Some(earlier), |&value| body.next(value)).take(MOST_BETWEEN);
    let (first, second) = (body.block(earlier), body.block(later));
    first < second || first == second && after.any(|value| value == later)
}

/// Whether every index into a variable is a constant, or a push constant itself.
fn has_uniform_indices(scene: &Scene<'_>, accesses: &Accesses) -> bool {
    let body = scene.body;
    let is_uniform = |index: Value| {
        body.constant(index).is_some()
            || body.operation(index) == Operation::Intrinsic(Intrinsic::LOAD) && {
                let pointer = body.operand(index, 0);
                matches!(body.ty(pointer).pointer(), Some((AddressSpace::PushConstant, _)))
                    && chain_root(body, pointer).1
            }
    };
    accesses.pointers(body).all(|pointer| {
        steps(body, pointer)
            .filter_map(|step| body.operands(step).get(1))
            .all(|index| is_uniform(index.value))
    })
}

/// Whether nothing up to `earlier` in program order can run once `later` has.
fn is_over_before(body: &Body, earlier: Value, later: Value) -> bool {
    let (Some(first), Some(second)) = (body.block(earlier), body.block(later)) else { return false };
    let mut around =
        std::iter::successors(body.parent(second), |&construct| body.parent(body.header(construct)));
    is_before(body, earlier, later)
        && around
            .all(|construct| body.kind(construct) != ConstructKind::Loop || first <= body.header(construct))
}
