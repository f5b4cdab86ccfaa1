//! Sums up on each call what its callee does, so that pure calls merge, and unused ones go.
//!
//! ```text
//! %a = call @square, %x                %a = call @square, %x [pure]
//! %b = call @square, %x        =>      %b = call @square, %x [pure]
//! ```

use nacre_ir::{
    AddressSpace, Body, ConstructKind, Effects, Flags, FunctionData, Globals, Intrinsic, Module, Operation,
    Terminator, Value,
};

use crate::memory::chain_variable;

/// Whether an instruction only accesses the variables of its own call.
fn is_local_access(globals: &Globals, body: &Body, value: Value) -> bool {
    let is_local =
        |pointer| chain_variable(body, pointer).is_some_and(|it| globals[it].space == AddressSpace::Function);
    matches!(body.operation(value), Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::STORE))
        && is_local(body.operand(value, 0))
}

fn summary(globals: &Globals, data: &FunctionData) -> Flags {
    let Some(body) = &data.body else { return Flags::NONE };
    // No effect says that a call reads its caller's variables, or that it may never return.
    let sees_caller = data.parameters.iter().any(|parameter| parameter.ty.pointer().is_some())
        || body.variables().any(|(variable, _)| {
            let space = globals[variable].space;
            space != AddressSpace::Function && (space.is_private() || space == AddressSpace::Output)
        });
    let never_ends =
        |construct| body.kind(construct) == ConstructKind::Loop && !body.is_reachable(body.merge(construct));
    let stops = |block| body.is_reachable(block) && body.terminator(block) == Terminator::Unreachable;
    let may_hang = body.constructs().any(never_ends) || body.blocks().any(stops);
    let instructions =
        body.values().filter(|&value| body.block(value).is_some() && !is_local_access(globals, body, value));
    let effects =
        instructions.fold(Effects::NONE, |all, value| all | globals.effects(body, &body.instruction(value)));
    match effects.without(Effects::SPECULATABLE) {
        effects if sees_caller || may_hang || effects.intersects(Effects::OBSERVABLE) => Flags::NONE,
        Effects::NONE => Flags::PURE,
        _ => Flags::READS_ONLY,
    }
}

/// Returns whether any call's summary has changed.
pub(crate) fn summarize(module: &mut Module) -> bool {
    let (order, mut summaries, mut changed) =
        (module.call_order(), module.functions().table(Flags::NONE), false);
    let (globals, functions) = module.parts_mut();
    for function in order {
        if let Some(body) = functions[function].body.as_mut().filter(|body| body.callees().next().is_some()) {
            for value in (0..body.value_bound()).map(Value::from_index) {
                if let (true, Operation::Call(callee)) = (body.has(value), body.operation(value))
                    && body.flags(value) & Flags::SUMMARY != summaries[callee]
                {
                    body.set_flags(value, body.flags(value).without(Flags::SUMMARY) | summaries[callee]);
                    changed = true;
                }
            }
        }
        summaries[function] = summary(globals, &functions[function]);
    }
    changed
}
