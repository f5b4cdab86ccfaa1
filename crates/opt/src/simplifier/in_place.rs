//! The simplifier's part in a [revisit](crate::revisit), where instructions already stand in a body.

use nacre_ir::{
    Block, Body, Build, ConstructKind, Deref, Instruction, Intrinsic, Operation, Role, Source, Value,
};

use super::Simplifier;
use super::numbering::Key;
use crate::features::Features;
use crate::memory::Regions;

impl Simplifier<'_> {
    pub(crate) fn into_body(self) -> Body {
        self.builder.into_body()
    }

    /// Starts on the next block of the finished body. Returns whether control gets there.
    pub(crate) fn resume_block(&mut self, block: Block) -> bool {
        let body = self.builder.body();
        let role = body.role(block);
        if matches!(role, Role::Merge(closed) if body.kind(closed) == ConstructKind::Loop) {
            self.state.loop_headers.pop();
        }
        if !body.is_reachable(block) {
            return false;
        }
        self.state.dominators.advance_to(body, block);
        self.state.memory.leave_block();
        self.builder.move_before(block, None);
        let (Role::Arm(construct, arm), body) = (role, self.builder.body()) else { return true };
        match (body.kind(construct), body.block_operand(body.header(construct))) {
            (ConstructKind::Loop, _) => {
                self.state.loop_headers.push(body.header(construct));
                // No survey says what it writes.
                self.clobber(Regions::all(), None);
            }
            (ConstructKind::If, Some(condition)) if body.ty(condition).bits() == 1 || arm == 1 => {
                self.assume(condition.into(), if arm == 0 { u64::MAX } else { 0 });
            }
            (ConstructKind::Switch, Some(selector)) => {
                let case = &body.cases(construct)[arm as usize];
                if let (&[value], false, [_]) = (case.values(), case.is_default(), body.predecessors(block)) {
                    self.assume(selector.into(), value);
                }
            }
            _ => {}
        }
        true
    }

    /// Takes `value` as it is, so that later instructions can share it. Returns false, and does
    /// nothing, if it has a twin or is more than a function of its operands.
    #[inline(always)]
    pub(crate) fn keep(&mut self, value: Value) -> bool {
        let body = self.builder.body();
        // With a known shape, most of the work below is done by the compiler.
        if let (Operation::Alu(op), &[first, second]) = (body.operation(value), body.operands(value)) {
            return self
                .keep_plain(value, Instruction::new(Operation::Alu(op), body.ty(value), &[first, second]));
        }
        self.keep_other(value)
    }

    #[inline(always)]
    fn keep_plain(&mut self, value: Value, instruction: Instruction<'_>) -> bool {
        let key = Key::of(&instruction);
        let is_new = self.twin(key, instruction).is_none();
        if is_new {
            self.remember(key, value, None);
        }
        is_new
    }

    #[inline(never)]
    fn keep_other(&mut self, value: Value) -> bool {
        let body = self.builder.body();
        let instruction = body.instruction(value);
        let is_plain = match instruction.operation {
            Operation::Alu(_) | Operation::Deref(_) => true,
            // What it loads may have become known.
            Operation::Intrinsic(Intrinsic::LOAD) if self.features.contains(Features::FORWARD) => false,
            _ => self.globals().motion(body, &instruction).is_pure(),
        };
        if !is_plain {
            return false;
        }
        let key = Key::of(&instruction);
        if self.twin(key, instruction).is_some() {
            return false;
        }
        self.remember(key, value, None);
        true
    }

    /// What `value`, which is no arithmetic, comes to as `instruction`: itself, if nothing better.
    pub(crate) fn renew(&mut self, value: Value, instruction: Instruction<'_>) -> Source {
        match instruction.operation {
            Operation::Deref(Deref::Member(_) | Deref::Element)
                if self.body().flags(value) == instruction.flags =>
            {
                self.number_inline(instruction, Some(value), |_, _| true).into()
            }
            Operation::Deref(_) | Operation::Extension(_) => self.emit(instruction),
            Operation::Intrinsic(Intrinsic::LOAD) => self.emit_load(instruction, Some(value)),
            Operation::Intrinsic(Intrinsic::STORE) => self.emit_store(instruction, Some(value)).into(),
            _ => {
                let motion = self.globals().motion(self.body(), &instruction);
                let simpler = self.cancel(&instruction);
                simpler.unwrap_or_else(|| self.emit_with_effects(instruction, motion, Some(value))).into()
            }
        }
    }

    #[inline]
    pub(super) fn renew_operands(&mut self, value: Value, operands: &[Source]) -> Value {
        for (index, &operand) in operands.iter().enumerate() {
            if self.body().operands(value)[index] != operand {
                self.body_mut().set_operand(value, index, operand);
            }
        }
        value
    }
}
