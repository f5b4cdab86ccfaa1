//! Turns `terminate` and `kill` into `demote`, after which the fragment leaves the shader.
//!
//! ```text
//! if %clipped {              if %clipped {
//!   terminate         =>       demote
//!   unreachable                return
//! }                          }
//! ```
//!
//! A function that has not been inlined also sets a flag, on which each of its callers returns in turn.

use nacre_ir::{
    AddressSpace, Block, Body, Build, Builder, ConstantData, Edit, Function, Instruction, Intrinsic, Module,
    Operation, PassError, Rebuild, Rebuilder, Scalar, SideTable, Value, ValueType, Variable, VariableData,
};

use crate::common::{may_have, unsupported};

fn terminates(body: &Body, value: Value) -> bool {
    matches!(body.operation(value), Operation::Intrinsic(Intrinsic::TERMINATE | Intrinsic::KILL))
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    if !may_have(module, &[Intrinsic::TERMINATE, Intrinsic::KILL]) {
        return Ok(false);
    }
    let (order, mut may_end) = (module.call_order(), module.functions().table(false));
    let mut is_called = false;
    for &function in &order {
        let Some(body) = &module.functions()[function].body else { continue };
        if body.callbacks().any(|callee| may_end[callee]) {
            return unsupported("a discard in the function of a cooperative matrix's operation");
        }
        let calls = body.callees().any(|callee| may_end[callee]);
        may_end[function] = calls || body.values().any(|value| terminates(body, value));
        is_called |= calls;
    }
    let (globals, functions) = module.parts_mut();
    let flag = is_called.then(|| {
        let mut data = VariableData::new(AddressSpace::Private, globals.types_mut().vector(Scalar::Bool, 1));
        (data.name, data.initializer) =
            (Some("terminated".into()), Some(globals.add_constant(ConstantData::Zero)));
        globals.add_variable(data)
    });
    for &function in order.iter().filter(|&&function| may_end[function]) {
        let data = &mut functions[function];
        let mut hooks = Demote { may_end: &may_end, flag, result: data.result };
        if let Some(body) = &mut data.body {
            *body = Rebuilder::new(globals, body).run(&mut hooks)?;
        }
    }
    Ok(may_end.values().any(|&ends| ends))
}

struct Demote<'a> {
    may_end: &'a SideTable<Function, bool>,
    flag: Option<Variable>,
    result: ValueType,
}

impl Demote<'_> {
    fn leave(&self, builder: &mut Builder<'_>) {
        if self.result == ValueType::Void {
            return builder.return_void();
        }
        let anything = builder.undef(self.result);
        builder.return_value(anything);
    }
}

impl Rebuild for Demote<'_> {
    type Error = PassError;

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        it: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        if terminates(new.old(), value) {
            new.intrinsic(Intrinsic::DEMOTE, ValueType::Void, &[], &[]);
            if let Some(flag) = self.flag {
                let (flag, truth) = (new.variable(flag), new.boolean(true));
                new.store(flag, truth);
            }
            return Ok(Edit::Remove);
        }
        let Some(flag) =
            self.flag.filter(|_| it.operation.callee().is_some_and(|callee| self.may_end[callee]))
        else {
            return Ok(Edit::Keep);
        };
        let (result, flag) = (new.emit(it), new.variable(flag));
        let has_ended = new.load(flag);
        new.open_if(has_ended);
        self.leave(new);
        new.close();
        Ok(result.into())
    }

    fn terminator(&mut self, new: &mut Rebuilder<'_>, block: Block) -> Result<(), PassError> {
        if new.old().last(block).is_some_and(|last| terminates(new.old(), last)) {
            self.leave(new);
        }
        Ok(())
    }
}
