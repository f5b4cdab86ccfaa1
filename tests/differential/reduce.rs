//! Shrinks a failing module further than its recipe can, an instruction at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};

use nacre::ir::{
    AddressSpace, Build, Edit, Effects, Function, Intrinsic, Module, Operation, PassContext, Value,
    ValueType, rebuild,
};

use crate::generator::remove_unused_variables;

/// These only propose a smaller module, so it does no harm if one of them is what is broken.
const HELPERS: [&str; 7] =
    ["inline", "fold", "prune", "simplify-phis", "dead-code", "number-values", "promote"];

#[derive(Clone, Copy)]
enum Change {
    Constant(u64),
    Operand(usize),
}

fn size(module: &Module) -> usize {
    let bodies = module.functions().bodies();
    bodies.flat_map(|body| body.blocks().map(|block| 1 + body.instructions(block).count())).sum()
}

fn remove_unused(module: &mut Module) {
    let (globals, functions) = module.parts_mut();
    for body in functions.bodies_mut() {
        for value in body.values().rev().collect::<Vec<Value>>() {
            let is_idle = || !globals.effects(body, &body.instruction(value)).intersects(Effects::OBSERVABLE);
            if body.block(value).is_some() && body.use_count(value) == 0 && is_idle() {
                body.remove(value);
            }
        }
    }
    module.remove_unreachable_functions();
    remove_unused_variables(module);
}

/// The module with one instruction changed or removed, unless that could make invocations race.
fn changed(module: &Module, function: Function, position: usize, change: Change) -> Option<Module> {
    let body = module.functions().get(function)?.body.as_ref()?;
    let target = body.blocks().flat_map(|block| body.instructions(block)).nth(position)?;
    let instruction = body.instruction(target);
    let operand_type =
        |index: usize| instruction.operands.get(index).map(|&operand| body.source_type(operand));
    let reads_index = matches!(operand_type(0), Some(ValueType::Pointer { space: AddressSpace::Input, .. }));
    let keeps =
        matches!(instruction.operation, Operation::Phi | Operation::Intrinsic(Intrinsic::CONTROL_BARRIER));
    let applies = match change {
        Change::Constant(number) => {
            instruction.ty.is_number() || instruction.ty == ValueType::Void && number == 0
        }
        Change::Operand(index) => instruction.ty.is_number() && operand_type(index) == Some(instruction.ty),
    };
    if reads_index || keeps || !applies {
        return None;
    }
    let mut result = module.clone();
    let new =
        rebuild(result.globals_mut(), body, |builder, old, instruction| match (change, instruction.ty) {
            _ if old != target => Edit::Keep,
            (_, ValueType::Void) => Edit::Remove,
            (Change::Constant(number), ty) => {
                builder.constant(ty.bits(), &vec![number; ty.lanes().into()]).into()
            }
            (Change::Operand(index), _) => instruction.operands[index].into(),
        });
    result.functions_mut()[function].body = Some(new);
    Some(result)
}

pub(crate) fn reduce(mut module: Module, fails: impl Fn(&Module) -> bool) -> Module {
    let offer = |module: &mut Module, mut candidate: Module| {
        remove_unused(&mut candidate);
        let better = size(&candidate) < size(module) && fails(&candidate);
        if better {
            *module = candidate;
        }
        better
    };
    loop {
        let before = size(&module);
        for mut pass in nacre::opt::passes().into_iter().filter(|pass| HELPERS.contains(&pass.name())) {
            let mut candidate = module.clone();
            let run = AssertUnwindSafe(|| pass.run(&mut candidate, &mut PassContext::default()));
            if catch_unwind(run).is_ok() && candidate.validate().is_ok() {
                offer(&mut module, candidate);
            }
        }
        for function in module.call_order().into_iter().rev() {
            for position in (0..size(&module)).rev() {
                let changes = [
                    Change::Constant(0),
                    Change::Constant(1),
                    Change::Operand(0),
                    Change::Operand(1),
                    Change::Operand(2),
                ];
                for change in changes {
                    if changed(&module, function, position, change)
                        .is_some_and(|candidate| offer(&mut module, candidate))
                    {
                        break;
                    }
                }
            }
        }
        if size(&module) == before {
            return module;
        }
    }
}
