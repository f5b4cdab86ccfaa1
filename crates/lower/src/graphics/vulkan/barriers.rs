//! Makes one barrier of those that have no access to memory between them.
//!
//! ```text
//! memory_barrier [memory=Device, semantics=Release|UniformMemory]
//! control_barrier [execution=Workgroup, memory=Workgroup, semantics=AcquireRelease|WorkgroupMemory]
//!     =>    control_barrier [execution=Workgroup, memory=Device,
//!                            semantics=AcquireRelease|UniformMemory|WorkgroupMemory]
//! ```

use crate::common::may_have;
use nacre_ir::attribute::{EXECUTION, MEMORY, SEMANTICS};
use nacre_ir::spirv::{MemorySemantics as Semantics, Scope};
use nacre_ir::{Body, Effects, Intrinsic, Module, Operation, PassContext, Value};

/// From the fewest invocations to the most. Those of a shader call are no part of this order.
const SCOPES: [Scope; 6] = [
    Scope::Invocation,
    Scope::Subgroup,
    Scope::Workgroup,
    Scope::QueueFamily,
    Scope::Device,
    Scope::CrossDevice,
];

fn wider(one: Scope, other: Scope) -> Option<Scope> {
    let rank = |scope| SCOPES.iter().position(|&it| it == scope);
    Some(if one == other { one } else { SCOPES[rank(one)?.max(rank(other)?)] })
}

/// Semantics that say all that both do, with only one of the four orders.
fn union(one: Semantics, other: Semantics) -> Semantics {
    let (all, one_way) = (one.0 | other.0, Semantics::Acquire.0 | Semantics::Release.0);
    Semantics(if all & Semantics::SequentiallyConsistent.0 != 0 {
        all & !(one_way | Semantics::AcquireRelease.0)
    } else if all & Semantics::AcquireRelease.0 != 0 || all & one_way == one_way {
        all & !one_way | Semantics::AcquireRelease.0
    } else {
        all
    })
}

pub(crate) fn run(module: &mut Module, context: &mut PassContext) -> bool {
    if !may_have(module, &[Intrinsic::MEMORY_BARRIER, Intrinsic::CONTROL_BARRIER]) {
        return false;
    }
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        for block in body.blocks() {
            let (mut open, mut next) = (None, body.first(block));
            while let Some(value) = next {
                next = body.next(value);
                if matches!(
                    body.operation(value),
                    Operation::Intrinsic(Intrinsic::MEMORY_BARRIER | Intrinsic::CONTROL_BARRIER)
                ) {
                    let combined = open.and_then(|earlier| combine(body, earlier, value, context));
                    changed |= combined.is_some();
                    open = combined.or(Some(value));
                } else if globals
                    .effects(body, &body.instruction(value))
                    .intersects(Effects::READS | Effects::OBSERVABLE)
                {
                    open = None;
                }
            }
        }
    }
    changed
}

/// Gives one of two barriers the work of both, removes the other, and says which is left.
fn combine(body: &mut Body, earlier: Value, later: Value, context: &mut PassContext) -> Option<Value> {
    let [(one, its), (other, others)] =
        [earlier, later].map(|it| (body.attribute(it, MEMORY), body.attribute(it, SEMANTICS)));
    // The scope of a barrier that orders nothing does not count.
    let memory = if its.0 == 0 {
        other
    } else if others.0 == 0 {
        one
    } else {
        wider(one, other)?
    };
    let (kept, removed, execution) =
        match [earlier, later].map(|it| body.instruction(it).find_attribute(EXECUTION)) {
            [Some(one), Some(other)] => (earlier, later, Some(wider(one, other)?)),
            [None, Some(_)] => (later, earlier, None),
            _ => (earlier, later, None),
        };
    context.fire("combine-barriers").then_some(())?;
    body.change_attribute(kept, MEMORY, memory);
    body.change_attribute(kept, SEMANTICS, union(its, others));
    if let Some(execution) = execution {
        body.change_attribute(kept, EXECUTION, execution);
    }
    body.remove(removed);
    Some(kept)
}
