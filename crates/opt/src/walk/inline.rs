//! Inlines calls.
//!
//! ```text
//! function @f(%x) { if %c { return %x }; return 0 }          if %c { } else { }
//!                                                    =>      %r = phi %a, 0
//! %r = call @f(%a)
//! ```
//!
//! The callee is walked in the call's place, so it is simplified for its arguments on the way in.
//! If it returns from deep inside, it gets a scope for the returns to leave.

use nacre_ir::{
    Block, Body, Build, Construct, Flags, Function, Location, Operation, Swizzle, Value, ValueType,
};
use smallvec::SmallVec;

use super::control::Became;
use super::frames::Below;
use super::values::{Cell, Mapped};
use super::{Step, Walk};
use crate::features::Features;
use crate::survey::Outline;

/// A call that is being inlined.
struct Call<'a> {
    /// The caller, and the call's place in it.
    caller: (&'a Body, &'a Outline),
    block: Block,
    value: Value,
    /// The caller's tables of values, phis, constructs and threads.
    tables: [Below; 4],
    /// The block of the new body in which the callee starts, if that is in a loop.
    repeated_start: Option<Block>,
    /// What returns leave, unless each is at the end of all that is around it.
    scope: Option<Construct>,
    result: Returned,
    /// Its place in the source, as that is in the new body.
    site: Option<Location>,
}

#[derive(Clone, Copy)]
enum Returned {
    /// The callee has one return, or no result. This is its value once the walk has passed it.
    Once(Option<Mapped>),
    Through(Cell),
}

/// The calls that lead to the function that is being walked, the innermost last.
#[derive(Default)]
pub(super) struct Calls<'a> {
    stack: Vec<Call<'a>>,
    any: bool,
}

impl Calls<'_> {
    pub(super) fn depth(&self) -> usize {
        self.stack.len()
    }

    /// Whether any call has been inlined.
    pub(super) fn have_been_made(&self) -> bool {
        self.any
    }

    /// If a call is being inlined, its place in the source, if that is known.
    pub(super) fn site(&self) -> Option<Option<Location>> {
        self.stack.last().map(|call| call.site)
    }

    pub(super) fn repeated_start(&self) -> Option<Block> {
        self.stack.last()?.repeated_start
    }

    /// Whether a return is to be no jump, but the end of the arms around it.
    pub(super) fn returns_by_nesting(&self) -> bool {
        self.stack.last().is_some_and(|call| call.scope.is_none())
    }
}

impl<'a> Walk<'a> {
    /// Whether a call stands for one instruction, which has only constants for operands.
    pub(super) fn folds(&mut self, call: Value, callee: Function) -> bool {
        let body = self.body;
        // Another shader must get the same bits, whatever it knows of the operands.
        let may_fold =
            self.out.features.contains(Features::FOLD) && !body.flags(call).contains(Flags::INVARIANT);
        may_fold
            && self.functions[callee].native.is_some()
            && body.operands(call).iter().all(|operand| match self.mapped(operand.value) {
                Mapped::Source(source) => self.out.body().constant(source.value).is_some(),
                _ => false,
            })
    }

    #[inline(never)]
    pub(super) fn enter_call(
        &mut self,
        block: Block,
        value: Value,
        callee: Function,
        body: &'a Body,
    ) -> Step {
        let call = self.body.instruction(value);
        let arguments: SmallVec<[Mapped; 8]> =
            call.operands.iter().map(|operand| self.mapped(operand.value)).collect();
        let site = self.location(value).filter(|site| site.context.is_some());
        let caller = (self.body, self.outline);
        (self.body, self.outline) = (body, self.survey.outline(callee));
        let tables = [
            self.values.enter(body),
            self.phis.enter(body),
            self.became.enter(body.constructs().len(), Became::Unreached),
            self.threads.enter(body),
        ];
        let whole = &self.outline.whole;
        let result = if (whole.left_early || whole.has_tail_exits) && call.ty != ValueType::Void {
            Returned::Through(Cell::new(&mut self.out, call.ty, Flags::NONE))
        } else {
            Returned::Once(None)
        };
        let repeated_start = self.out.repeated_block();
        let needs_scope = whole.left_early || whole.has_tail_exits && !self.out.context.fire("nest");
        let scope = self.out.open_scope_if(needs_scope);
        self.calls.any = true;
        self.calls.stack.push(Call { caller, block, value, tables, repeated_start, scope, result, site });
        // Parameters mostly come first, so the search seldom reads the rest. An unused one may be stale.
        let parameters = body.values().filter_map(|value| match body.operation(value) {
            Operation::Parameter(index) if body.use_count(value) > 0 => {
                Some((value, arguments[index as usize]))
            }
            _ => None,
        });
        parameters.take(arguments.len()).for_each(|(value, argument)| self.define(value, argument));
        Step::Block(Block::ENTRY)
    }

    /// Carries over the return that ends `block`.
    pub(super) fn return_from(&mut self, block: Block) {
        let result = self.body.block_operand(block).map(|operand| self.mapped(operand));
        let Some(call) = self.calls.stack.last_mut() else {
            let Some(result) = result else { return self.out.plain().return_void() };
            let result = self.values.source(&mut self.out, result, Swizzle::WHOLE);
            let result = self.out.value(result);
            return self.out.plain().return_value(result);
        };
        match (call.result, result) {
            (Returned::Through(cell), Some(result)) => self.values.write(&mut self.out, cell, result),
            _ => call.result = Returned::Once(result),
        }
        if let Some(scope) = call.scope {
            self.out.plain().break_from(scope);
        }
    }

    /// Goes back to the caller, if there is one.
    pub(super) fn leave_call(&mut self) -> Option<Step> {
        let Call { caller, block, value, tables: [values, phis, became, threads], scope, result, .. } =
            self.calls.stack.pop()?;
        (self.body, self.outline) = caller;
        self.values.leave(values);
        self.phis.leave(phis);
        self.became.leave(became);
        self.threads.leave(threads);
        if scope.is_some() {
            self.out.close();
        }
        if !self.out.is_reachable() {
            return Some(Step::EndOfList(block));
        }
        let result = match result {
            Returned::Once(result) => result,
            Returned::Through(cell) => Some(self.values.read(&mut self.out, cell)),
        };
        if let Some(result) = result {
            self.define(value, result);
        }
        Some(Step::Resume(block, self.body.next(value)))
    }
}
