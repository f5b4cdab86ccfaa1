//! Carrying one instruction over into the new body.

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, Build, Instruction, Intrinsic, Operation, Source, Swizzle, Value, ValueType};
use smallvec::SmallVec;

use super::Walk;
use super::values::Mapped;
use crate::features::Features;
use crate::simplifier::{Sources, unsized_bits};

impl Walk<'_> {
    #[inline]
    pub(super) fn instruction(&mut self, value: Value) {
        let body = self.body;
        let instruction = body.instruction(value);
        let location = self.location(value);
        self.out.plain().set_location(location);
        match instruction.operation {
            Operation::Alu(op) => self.alu(value, op, instruction),
            Operation::Deref(step) => self.deref(value, step, instruction),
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

    #[inline]
    fn alu(&mut self, value: Value, op: AluOp, instruction: Instruction<'_>) {
        let operands = instruction.operands;
        let count = operands[0].swizzle.count();
        if op == AluOp::Imov || op.is_vec() {
            if let Some(mapped) = self.moved_lanes(op, &instruction) {
                return self.define(value, mapped);
            }
        } else if count > 1 && self.out.wants_scalars(op, unsized_bits(self.body, op, operands)) {
            let mapped: ArrayVec<Mapped, 4> =
                operands.iter().map(|operand| self.mapped(operand.value)).collect();
            let operand =
                |index: usize, lane| self.values.lane(mapped[index], operands[index].swizzle.get(lane));
            let lanes = self.out.split(op, &instruction, count, operand);
            let lanes = self.values.join(&lanes);
            return self.define(value, lanes);
        }
        if instruction.ty.lanes() > 1
            && let Some(narrowed) = self.narrow(value, op, &instruction)
        {
            return self.define(value, Mapped::Source(narrowed));
        }
        let mut sources = Sources::new();
        operands.iter().for_each(|&operand| sources.push(self.source(operand)));
        let result = self.out.emit_alu(op, &instruction, &mut sources);
        self.define(value, Mapped::Source(result));
    }

    /// The lanes of a move or a vector, where vectors are only taken apart again.
    fn moved_lanes(&mut self, op: AluOp, instruction: &Instruction<'_>) -> Option<Mapped> {
        if !self.out.wants_scalar_phis(instruction.ty) || !self.out.features.contains(Features::COPIES) {
            return None;
        }
        let mut lanes = Sources::new();
        for operand in instruction.operands {
            let mapped = self.mapped(operand.value);
            if op == AluOp::Imov && matches!(mapped, Mapped::Source(_)) {
                return None;
            }
            lanes.extend(operand.swizzle.iter().map(|lane| self.values.lane(mapped, lane)));
        }
        Some(self.values.join(&lanes))
    }

    /// Builds only the lanes that are read.
    ///
    /// ```text
    /// %a = fadd %x.xyzw, %y.xyzw            %a = fadd %x.yw, %y.yw
    /// store @out, %a.yw              =>     store @out, %a
    /// ```
    fn narrow(&mut self, value: Value, op: AluOp, instruction: &Instruction<'_>) -> Option<Source> {
        let live = *self.live_lanes.filter(|_| self.calls.depth() == 0)?.get(value)?;
        let count = instruction.ty.lanes();
        let is_per_lane = op.info().output().lanes() == 0 && op != AluOp::Imov;
        if live.count_ones() as u8 >= count || live == 0 || count > 5 || !(is_per_lane || op.is_vec()) {
            return None;
        }
        if !self.out.context.fire("narrow") {
            return None;
        }
        let kept: ArrayVec<u8, 5> = (0..count).filter(|lane| live >> lane & 1 != 0).collect();
        let narrowed = if op.is_vec() {
            let scalars: Sources =
                kept.iter().map(|&lane| self.source(instruction.operands[usize::from(lane)])).collect();
            self.out.set_flags(instruction.flags);
            self.out.vector(&scalars)
        } else {
            let swizzle = Swizzle::new(&kept)?;
            let mut sources: Sources =
                instruction.operands.iter().map(|operand| self.source(operand.swizzled(swizzle))).collect();
            let mut narrow = *instruction;
            narrow.ty = ValueType::number(instruction.ty.bits(), swizzle.count());
            self.out.emit_alu(op, &narrow, &mut sources)
        };
        let position = |lane: u8| kept.iter().position(|&other| other == lane).unwrap_or(0) as u8;
        Some(narrowed.swizzled(Swizzle::new(&(0..count).map(position).collect::<ArrayVec<u8, 5>>())?))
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
