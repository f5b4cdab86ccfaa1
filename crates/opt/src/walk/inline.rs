//! Inlines calls.
//!
//! ```text
//! function @f(%x) { if %c { return %x }; return 0 }          scope {
//!                                                    =>          if %c { break }
//! %r = call @f(%a)                                           }
//!                                                            %r = phi %a, 0
//! ```
//!
//! The callee is walked in the call's place, so it is simplified for its arguments on the way in.

use nacre_ir::{Block, Body, Build, Construct, Flags, Function, Operation, Swizzle, Value, ValueType};
use smallvec::SmallVec;

use super::guards::Exit;
use super::values::{Cell, Mapped};
use super::{Frame, Step, Walk};

/// A call that is being inlined.
pub(super) struct Call<'a> {
    caller: Frame<'a>,
    block: Block,
    value: Value,
    exit: Option<Exit>,
    /// Where returns leave their value, if there are several.
    cell: Option<Cell>,
    result: Option<Mapped>,
}

impl Call<'_> {
    pub(super) fn add_exit(&mut self, construct: Construct) {
        self.exit = Some(Exit::inside(self.exit, construct));
    }
}

impl<'a> Walk<'a> {
    pub(super) fn enter_call(
        &mut self,
        block: Block,
        value: Value,
        callee: Function,
        body: &'a Body,
    ) -> Step {
        let call = self.frame.body.instruction(value);
        let arguments: SmallVec<[Mapped; 8]> =
            call.operands.iter().map(|operand| self.mapped(operand.value)).collect();
        let frame = self.scratch.push_frame(body, self.survey.outline(callee));
        let caller = std::mem::replace(&mut self.frame, frame);
        let whole = &self.frame.outline.whole;
        let has_results = (whole.left_early || whole.guards > 0) && call.ty != ValueType::Void;
        let cell = has_results.then(|| self.add_cell(call.ty, Flags::NONE));
        let exit = self.open_scope(whole.left_early).map(|scope| Exit::inside(None, scope));
        self.callers.push(Call { caller, block, value, exit, cell, result: None });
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

    /// Carries over a return. Gives whether the function's walk ends here, with no jump.
    pub(super) fn return_from(&mut self, block: Block) -> bool {
        let result = self.frame.body.block_operand(block).map(|operand| self.mapped(operand));
        let Some(call) = self.callers.last_mut() else {
            match result {
                Some(result) => {
                    let result = self.source_of(result, Swizzle::WHOLE);
                    let result = self.out.value(result);
                    self.out.plain().return_value(result);
                }
                None => self.out.plain().return_void(),
            }
            return false;
        };
        call.result = result;
        let (Some(exit), cell) = (call.exit, call.cell) else { return true };
        if let Some((cell, result)) = cell.zip(result) {
            self.write_cell(cell, result);
        }
        self.out.plain().break_from(exit.innermost);
        false
    }

    /// Goes back to the caller, if there is one.
    pub(super) fn leave_call(&mut self) -> Option<Step> {
        let Call { caller, block, value, exit, cell, result } = self.callers.pop()?;
        let callee = std::mem::replace(&mut self.frame, caller);
        self.scratch.pop_frame(&callee);
        if let Some(exit) = exit {
            self.close_exit(exit);
        }
        if !self.out.is_reachable() {
            return Some(Step::EndOfList(block));
        }
        if let Some(result) = exit.and(cell).map(|cell| self.read_cell(cell)).or(result) {
            self.define(value, result);
        }
        Some(Step::Resume(block, self.frame.body.next(value)))
    }
}
