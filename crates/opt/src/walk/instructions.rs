//! Carrying one instruction over into the new body.

use nacre_ir::{AluOp, Build, Instruction, Intrinsic, Operation, Source, Swizzle, Value};
use smallvec::SmallVec;

use super::Walk;
use super::values::Mapped;
use crate::features::Features;
use crate::simplifier::{Arithmetic, Narrowing, Sources, Traits};

impl Walk<'_> {
    #[inline(always)]
    pub(super) fn instruction(&mut self, value: Value) {
        let body = self.body;
        match body.operation(value) {
            Operation::Alu(op) => {
                self.alu(value, Arithmetic::new(op, body.ty(value), body.flags(value)), body.operands(value))
            }
            Operation::Deref(step) => self.deref(value, step),
            _ => self.access_or_other(value),
        }
    }

    #[inline(never)]
    fn access_or_other(&mut self, value: Value) {
        let instruction = self.body.instruction(value);
        match instruction.operation {
            Operation::Intrinsic(Intrinsic::LOAD) => {
                let pointer = self.mapped(instruction.operand(0));
                let loaded = self.load(pointer, instruction);
                self.define(value, loaded);
            }
            Operation::Intrinsic(Intrinsic::STORE) => {
                let (pointer, stored) =
                    (self.mapped(instruction.operand(0)), self.mapped(instruction.operand(1)));
                self.store(pointer, stored, instruction);
            }
            Operation::Intrinsic(Intrinsic::COPY) => self.copy(instruction),
            _ => self.other(value, instruction),
        }
    }

    #[inline(always)]
    fn alu(&mut self, value: Value, arithmetic: Arithmetic, operands: &[Source]) {
        if Traits::of(arithmetic.op).contains(Traits::COPIES) {
            if self.out.wants_scalar_phis(arithmetic.ty())
                && let Some(mapped) = self.moved_lanes(arithmetic.op, operands)
            {
                return self.define(value, mapped);
            }
        } else if self.out.splits(arithmetic.op, self.body, operands) {
            return self.split(value, arithmetic, operands);
        }
        if self.live_lanes.is_some()
            && arithmetic.lanes > 1
            && let Some(narrowed) = self.narrow(value, arithmetic, operands)
        {
            return self.define(value, Mapped::Source(narrowed));
        }
        let result = match *operands {
            [only] => {
                let only = self.source(only);
                self.out.emit_unary(arithmetic, only)
            }
            [first, second] => {
                let (first, second) = (self.source(first), self.source(second));
                self.out.emit_binary(arithmetic, first, second)
            }
            [first, second, third] => {
                let mut sources = [self.source(first), self.source(second), self.source(third)];
                self.out.emit_ternary(arithmetic, &mut sources)
            }
            _ => self.emit_many(arithmetic, operands),
        };
        self.define(value, Mapped::Source(result));
    }

    /// Builds arithmetic on what any number of operands of the old body have become.
    #[inline(never)]
    fn emit_many(&mut self, arithmetic: Arithmetic, operands: &[Source]) -> Source {
        let mut sources = Sources::new();
        operands.iter().for_each(|&operand| sources.push(self.source(operand)));
        self.out.emit_many(arithmetic, &mut sources)
    }

    #[inline(never)]
    fn split(&mut self, value: Value, arithmetic: Arithmetic, operands: &[Source]) {
        let (mut mapped, mut lanes) = ([Mapped::Dropped; 4], Sources::new());
        (0..operands.len()).for_each(|index| mapped[index] = self.mapped(operands[index].value));
        let lane_of = |index: usize, lane| self.values.lane(mapped[index], operands[index].swizzle.get(lane));
        self.out.split(arithmetic, operands, lane_of, &mut lanes);
        let lanes = self.values.join(&lanes);
        self.define(value, lanes);
    }

    /// The lanes of a move or a vector, where vectors are only taken apart again.
    #[inline(never)]
    fn moved_lanes(&mut self, op: AluOp, operands: &[Source]) -> Option<Mapped> {
        if !self.out.features.contains(Features::COPIES) {
            return None;
        }
        let mut lanes = Sources::new();
        for operand in operands {
            let mapped = self.mapped(operand.value);
            if op == AluOp::Imov && matches!(mapped, Mapped::Source(_)) {
                return None;
            }
            operand.swizzle.iter().for_each(|lane| lanes.push(self.values.lane(mapped, lane)));
        }
        Some(self.values.join(&lanes))
    }

    /// Builds only the lanes that are read, if that is not all.
    #[inline(never)]
    fn narrow(&mut self, value: Value, arithmetic: Arithmetic, operands: &[Source]) -> Option<Source> {
        let live = *self.live_lanes.filter(|_| self.calls.depth() == 0)?.get(value)?;
        let narrowing = Narrowing::new(arithmetic, live).filter(|_| self.out.context.fire("narrow"))?;
        let mut sources: Sources = narrowing.operands(operands).map(|operand| self.source(operand)).collect();
        Some(self.out.emit_narrowed(narrowing, &mut sources))
    }

    /// An operand of anything but arithmetic.
    #[inline(always)]
    pub(super) fn other_operand(&mut self, operand: Source) -> Source {
        let source = self.source(operand);
        if operand.swizzle == Swizzle::WHOLE {
            let source = self.out.with_facts(source);
            self.out.value(source).into()
        } else {
            self.out.resolve(source)
        }
    }

    pub(super) fn other(&mut self, value: Value, instruction: Instruction<'_>) {
        let mut operands = SmallVec::<[Source; 8]>::new();
        for &operand in instruction.operands {
            operands.push(self.other_operand(operand));
        }
        let result = self.out.emit(instruction.with_operands(&operands));
        self.define(value, Mapped::Source(result));
    }
}
