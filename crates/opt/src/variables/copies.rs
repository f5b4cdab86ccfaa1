//! Reads the original instead of a copy that nothing changes.
//!
//! ```text
//! copy @local, @uniforms.weights
//! %r = load @local[%i]                =>      %r = load @uniforms.weights[%i]
//! ```

use nacre_ir::{Access, AddressSpace, Body, ConstructKind, Intrinsic, Operation, Value};

use super::{Accesses, Replacement, Scene, constant_path};
use crate::memory::chain_root;
use crate::survey::Fate;

pub(super) fn find(scene: &mut Scene<'_>, accesses: &Accesses) -> Option<Replacement> {
    let body = scene.body;
    let source = |&write: &Value| {
        let is_whole_copy = body.operation(write) == Operation::Intrinsic(Intrinsic::COPY)
            && matches!(body.operation(body.operand(write, 0)), Operation::Variable(_))
            && !Access::from_attribute(body.attributes(write)[3]).intersects(Access::ORDERED);
        is_whole_copy.then(|| constant_path(scene.globals, body, body.operand(write, 1)))?
    };
    let (first, others) = accesses.writes.split_first()?;
    let (variable, path) = source(first)?;
    if variable == accesses.variable
        || !others
            .iter()
            .all(|other| source(other).is_some_and(|other| other.0 == variable && other.1 == path))
    {
        return None;
    }
    let never_changes = scene.survey.fate(variable) == Fate::Constant
        || matches!(
            scene.globals[variable].space,
            AddressSpace::Uniform | AddressSpace::PushConstant | AddressSpace::Input | AddressSpace::Constant
        );
    // Another local will do if it has had its last write, and no loop or later call goes back there.
    let has_settled = || {
        scene.globals[variable].space == AddressSpace::Function
            && scene.globals[accesses.variable].space == AddressSpace::Function
            && scene.variables.get(&variable).is_some_and(|original| {
                original.writes.last().is_none_or(|&last| is_over_before(body, last, *first))
            })
    };
    // An array of descriptors is indexed by other rules than memory is.
    let is_descriptors = scene.globals[variable].space == AddressSpace::Uniform
        && path.is_empty()
        && scene.globals.types().element(scene.globals[variable].ty).is_some();
    // Push constants may only be indexed by what all invocations agree on, and a copy by anything.
    let needs_uniform_index =
        scene.globals[variable].space == AddressSpace::PushConstant && !has_uniform_indices(scene, accesses);
    (!is_descriptors && !needs_uniform_index && (never_changes || has_settled()))
        .then_some(Replacement::Existing(variable, path))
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
        let steps = std::iter::successors(Some(pointer), |&step| Some(body.operands(step).first()?.value));
        steps.filter_map(|step| body.operands(step).get(1)).all(|index| is_uniform(index.value))
    })
}

/// Whether nothing up to `earlier` in program order can run once `later` has.
fn is_over_before(body: &Body, earlier: Value, later: Value) -> bool {
    let (Some(first), Some(second)) = (body.block(earlier), body.block(later)) else { return false };
    let mut around =
        std::iter::successors(body.parent(second), |&construct| body.parent(body.header(construct)));
    let mut after = std::iter::successors(Some(earlier), |&value| body.next(value)).take(256);
    (first < second || first == second && after.any(|value| value == later))
        && around
            .all(|construct| body.kind(construct) != ConstructKind::Loop || first <= body.header(construct))
}
