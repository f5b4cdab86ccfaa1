//! Decides for each callee whether it is inlined, where the target has calls.
//!
//! It stays if it is one SPIR-V instruction, if the source asks for that, or, for small output, if
//! its calls are smaller than its copies. The decision is made anew in each round, on the code as it
//! has become.

use nacre_ir::{AddressSpace, Body, Function, Globals, Hint, Module, Operation, SideTable, Value, ValueType};

use crate::legalize::holds_resources;

/// About the words of a function with no code, and of each parameter.
const FUNCTION_WORDS: u64 = 16;
const PARAMETER_WORDS: u64 = 4;
/// About the words of a call, of an argument, and of the variable that an argument points to.
const CALL_WORDS: u64 = 4;
const POINTER_WORDS: u64 = 12;
/// The share of a callee, in tenths, that is expected to be left of each copy.
const LEFT_OF_COPY: u64 = 7;

#[derive(Clone, Copy, Default)]
struct Callee {
    /// About the words of one copy.
    words: u64,
    /// The calls that name it.
    sites: u64,
    /// How often it would be copied, and how many of the arguments would be constants.
    copies: u64,
    constants: u64,
    /// It, or what it calls, uses a private variable, which it would keep in memory.
    shares_variables: bool,
    /// Vulkan's SPIR-V has no call for some of its arguments.
    must_go: bool,
}

fn can_be_passed(globals: &Globals, body: &Body, argument: Value) -> bool {
    use AddressSpace::{Function, Physical, Private, Resource, Workgroup};
    let is_declared = matches!(body.operation(argument), Operation::Variable(_) | Operation::Parameter(_));
    match body.ty(argument) {
        ValueType::Pointer { space: Physical, .. } => true,
        ValueType::Pointer { space: Function | Private, pointee } => {
            is_declared && !holds_resources(globals.types(), pointee)
        }
        ValueType::Pointer { space: Workgroup | Resource, .. } => is_declared,
        ty => globals.types().may_have_phi(ty) && ty.lanes() <= 4,
    }
}

fn call_words(parameters: impl Iterator<Item = ValueType>) -> u64 {
    CALL_WORDS + parameters.map(|ty| if ty.is_number() { 1 } else { POINTER_WORDS }).sum::<u64>()
}

fn calls(body: &Body) -> impl Iterator<Item = (Value, Function)> {
    let values = body.callees().next().map(|_| body.values()).into_iter().flatten();
    values.filter_map(|value| {
        if let Operation::Call(callee) = body.operation(value) { Some((value, callee)) } else { None }
    })
}

/// Sets `kept` for each function of `order`, which has callees first.
pub(crate) fn decide(
    module: &Module,
    order: &[Function],
    prefers_size: bool,
    kept: &mut SideTable<Function, bool>,
) {
    let (globals, functions) = (module.globals(), module.functions());
    let bodies = || order.iter().filter_map(|&function| Some((function, functions[function].body.as_ref()?)));
    let cost_of_call = |callee: Function| call_words(functions[callee].parameters.iter().map(|it| it.ty));
    let mut all = functions.table(Callee::default());
    for (body, (value, callee)) in bodies().flat_map(|(_, body)| calls(body).map(move |call| (body, call))) {
        all[callee].sites += 1;
        all[callee].must_go |= !globals.types().may_have_phi(body.ty(value))
            || !body.operands(value).iter().all(|argument| can_be_passed(globals, body, argument.value));
    }
    for (function, body) in bodies().filter(|_| prefers_size) {
        let is_shared = |(variable, _): (nacre_ir::Variable, Value)| {
            globals[variable].space == AddressSpace::Private && globals[variable].initializer.is_none()
        };
        let mut own = Callee {
            shares_variables: body.variables().any(is_shared),
            words: 4 * (body.blocks().len() as u64 - 1),
            ..all[function]
        };
        for value in body.values().filter(|&value| body.block(value).is_some()) {
            own.words = own.words.saturating_add(match body.operation(value) {
                Operation::Call(callee) if functions[callee].native.is_none() => {
                    own.shares_variables |= all[callee].shares_variables;
                    if all[callee].sites == 1 {
                        all[callee].words
                    } else {
                        all[callee].words.min(2 * cost_of_call(callee))
                    }
                }
                _ => 3 + body.operands(value).len() as u64,
            });
        }
        all[function] = own;
    }
    for (function, body) in bodies().rev() {
        let (data, own) = (&functions[function], all[function]);
        let (parameters, copies) = (data.parameters.len() as u64, own.copies);
        // Constant arguments fold much of a copy away.
        let share = LEFT_OF_COPY
            - LEFT_OF_COPY * own.constants / (2 * (copies * parameters).max(own.constants).max(1));
        let as_copies = own.words.saturating_mul(copies).saturating_mul(share) / 10;
        let as_calls = own
            .words
            .saturating_add(FUNCTION_WORDS + PARAMETER_WORDS * parameters + copies * cost_of_call(function));
        kept[function] = data.native.is_some()
            || !own.must_go
                && match data.inline {
                    Hint::Never => true,
                    Hint::Always => false,
                    _ => prefers_size && !own.shares_variables && as_calls < as_copies,
                };
        let times = if kept[function] { 1 } else { copies.max(1) };
        for (value, callee) in calls(body) {
            let constants =
                body.operands(value).iter().filter(|it| body.constant(it.value).is_some()).count() as u64;
            // The bound keeps the products above in range.
            let add = |count: u64, more: u64| count.saturating_add(more).min(1 << 20);
            (all[callee].copies, all[callee].constants) =
                (add(all[callee].copies, times), add(all[callee].constants, times * constants));
        }
    }
}
