//! Passes a number in place of a pointer to one that the callee only reads.
//!
//! ```text
//! fn @f(%p: ptr<function, f32>) { %x = load %p ... }        fn @f(%x: 32) { ... }
//!                                                    =>
//! call @f, @argument                                        %a = load @argument
//!                                                           call @f, %a
//! ```
//!
//! GLSL compilers pass everything by pointer. A call that stays would keep each such variable in
//! memory, and could not be pure.

use std::convert::Infallible;

use nacre_ir::attribute::ACCESS;
use nacre_ir::{
    Access, AddressSpace, Body, Build, Deref, Edit, Function, Globals, Instruction, Intrinsic, Linkage,
    Module, Operation, Parameter, Rebuild, Rebuilder, SideTable, Source, Value, VariableData,
};

use crate::memory::chain_root;

/// For each parameter of a function, whether it is to take a number.
type Chosen = SideTable<Function, Vec<bool>>;

/// Rules out the parameters of a body that anything but plain loads use.
fn keep_read_only(body: &Body, chosen: &mut [bool]) {
    let mut rule_out = |pointer| {
        if let Operation::Parameter(index) = body.operation(chain_root(body, pointer).0) {
            chosen[index as usize] = false;
        }
    };
    for value in body.values() {
        match body.operation(value) {
            Operation::Deref(Deref::Element) => {}
            Operation::Intrinsic(Intrinsic::LOAD) if body.attribute(value, ACCESS) == Access::NONE => {}
            _ => body.operands(value).iter().for_each(|operand| rule_out(operand.value)),
        }
    }
    body.blocks().filter_map(|block| body.block_operand(block)).for_each(rule_out);
}

/// Rules out the arguments of a call that the callee could change through another.
fn keep_unshared(body: &Body, call: Value, chosen: &mut [bool]) {
    let pointers = body
        .operands(call)
        .iter()
        .map(|operand| body.ty(operand.value).pointer().map(|_| chain_root(body, operand.value).0));
    let roots: Vec<Option<Value>> = pointers.collect();
    let mut counts = hashbrown::HashMap::<Value, u32>::new();
    roots.iter().flatten().for_each(|&root| *counts.entry(root).or_default() += 1);
    let is_variable = |root| matches!(body.operation(root), Operation::Variable(_));
    let all_are_known = counts
        .keys()
        .all(|&root| is_variable(root) || matches!(body.operation(root), Operation::Parameter(_)));
    for (chosen, root) in chosen.iter_mut().zip(roots) {
        *chosen &= all_are_known && root.is_some_and(|root| is_variable(root) && counts[&root] == 1);
    }
}

fn choose(module: &Module, is_wanted: impl Fn(Function) -> bool) -> Chosen {
    let (types, functions) = (module.globals().types(), module.functions());
    let mut chosen: Chosen = functions.table(Vec::new());
    for (function, data) in
        functions.iter().filter(|&(function, data)| is_wanted(function) && data.linkage == Linkage::Internal)
    {
        let fits = |parameter: &Parameter| matches!(parameter.ty.pointer(), Some((AddressSpace::Function, pointee)) if types.value_type(pointee).is_some_and(|it| it.is_number()));
        if let Some(body) =
            data.body.as_ref().filter(|_| !types.is_physical() && data.parameters.iter().any(fits))
        {
            chosen[function] = data.parameters.iter().map(fits).collect();
            keep_read_only(body, &mut chosen[function]);
        }
    }
    for body in functions.bodies().filter(|body| body.callees().next().is_some()) {
        for value in body.values() {
            match body.operation(value) {
                Operation::Call(callee) if chosen[callee].contains(&true) => {
                    keep_unshared(body, value, &mut chosen[callee])
                }
                Operation::Callback(_, callee) => chosen[callee].clear(),
                _ => {}
            }
        }
    }
    chosen
}

struct ByValue<'a> {
    chosen: &'a Chosen,
    function: Function,
}

fn number_behind(globals: &Globals, pointer: nacre_ir::ValueType) -> (nacre_ir::Type, nacre_ir::ValueType) {
    let pointee = pointer.pointer().map(|(_, pointee)| pointee);
    pointee
        .and_then(|ty| Some((ty, globals.types().value_type(ty)?)))
        .expect("a chosen parameter points to a number")
}

impl Rebuild for ByValue<'_> {
    type Error = Infallible;

    /// The callee reads a variable of its own, which the next walk promotes.
    fn floating(&mut self, new: &mut Rebuilder<'_>, value: Value) -> Result<Edit, Infallible> {
        let Operation::Parameter(index) = new.old().operation(value) else { return Ok(Edit::Keep) };
        if self.chosen[self.function].get(index as usize) != Some(&true) {
            return Ok(Edit::Keep);
        }
        let (pointee, number) = number_behind(new.globals(), new.old().ty(value));
        let variable = new.globals_mut().add_variable(VariableData::new(AddressSpace::Function, pointee));
        let (pointer, number) = (new.variable(variable), new.parameter(index, number));
        new.store(pointer, number);
        Ok(pointer.into())
    }

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        _: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        let Operation::Call(callee) = instruction.operation else { return Ok(Edit::Keep) };
        let mut operands: Vec<Source> = instruction.operands.into();
        for (operand, _) in operands.iter_mut().zip(&self.chosen[callee]).filter(|(_, chosen)| **chosen) {
            *operand = new.load(operand.value).into();
        }
        Ok(new.emit(instruction.with_operands(&operands)).into())
    }
}

/// Does so for the functions that are wanted, and returns whether any has changed.
pub(crate) fn pass_by_value(module: &mut Module, is_wanted: impl Fn(Function) -> bool) -> bool {
    let chosen = choose(module, is_wanted);
    let changes = |function: Function| chosen[function].contains(&true);
    let (globals, functions) = module.parts_mut();
    for (function, data) in functions.iter_mut() {
        if let Some(body) = data.body.as_mut().filter(|body| changes(function) || body.callees().any(changes))
        {
            let Ok(new) = Rebuilder::new(globals, body).run(&mut ByValue { chosen: &chosen, function });
            *body = new;
        }
        for (parameter, _) in data.parameters.iter_mut().zip(&chosen[function]).filter(|(_, chosen)| **chosen)
        {
            *parameter = {
                let mut by_value = Parameter::new(number_behind(globals, parameter.ty).1);
                by_value.name = parameter.name.take();
                by_value
            };
        }
    }
    functions.iter().any(|(function, _)| changes(function))
}
