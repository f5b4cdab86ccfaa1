//! Computes in 16 bits what has relaxed precision.
//!
//! ```text
//! %r = fmul %a, %b [relaxed]    =>    %h:16 = fmul (f2f16 %a), (f2f16 %b)
//!                                     %r = f2f32 %h
//! ```
//!
//! The optimizer then cancels the conversions between two such operations, so a chain of them, and a
//! phi that carries it round a loop, stays in 16 bits.

use std::convert::Infallible;

use nacre_ir::AluOp::{self, *};
use nacre_ir::{
    Body, Build, Edit, Flags, Globals, Instruction, Module, Operation, Rebuild, Rebuilder, Relaxation,
    SideTable, Source, Target, Value, ValueType,
};
use nacre_ir_opcodes::{AluOperand, BaseType};
use smallvec::SmallVec;

use crate::textures::narrow::has_half_result;

/// The conversions to 16 bits and back.
fn conversions(relaxation: Relaxation) -> [AluOp; 2] {
    match relaxation {
        Relaxation::Float => [F2f16, F2f32],
        Relaxation::Signed => [U2u16, I2i32],
        _ => [U2u16, U2u32],
    }
}

/// Whether `op` in 16 bits gives what it gives in 32 on operands that are cut to 16, cut itself.
fn keeps_meaning(op: AluOp, relaxation: Relaxation) -> bool {
    let info = op.info();
    let is_float = |side: &AluOperand| side.base() == BaseType::Float && side.bits() == 0;
    match (op, relaxation) {
        (Bcsel | B32csel, _) => true,
        (_, Relaxation::Float) => {
            info.inputs().iter().all(is_float)
                && (is_float(&info.output()) || info.output().base() == BaseType::Bool)
                && !info.is_library()
                && op != Fmov
        }
        (Iadd | Isub | Imul | Ineg | Iand | Ior | Ixor | Inot | Ieq | Ine, _) => true,
        (Imin | Imax | Iabs | Ilt | Ige, Relaxation::Signed)
        | (Umin | Umax | Ult | Uge, Relaxation::Unsigned) => true,
        _ => false,
    }
}

/// How `value` is to be narrowed, if it is.
fn narrowing(globals: &Globals, body: &Body, target: &Target, value: Value) -> Option<Relaxation> {
    let instruction = body.instruction(value);
    // Another shader has to get the same bits, and may not have the same marks.
    let relaxation = instruction.relaxation().filter(|_| !instruction.flags.contains(Flags::INVARIANT))?;
    let is_wanted =
        if relaxation == Relaxation::Float { target.relaxed_floats } else { target.relaxed_integers };
    let has_words = instruction.operands.last().is_some_and(|last| body.ty(last.value).bits() == 32);
    let fits = match instruction.operation {
        Operation::Alu(op) => has_words && keeps_meaning(op, relaxation) && target.has(op, 16),
        Operation::Phi => has_words,
        _ => relaxation == Relaxation::Float && has_half_result(globals, body, target, &instruction),
    };
    (is_wanted && fits).then_some(relaxation)
}

struct Narrower(SideTable<Value, Option<Relaxation>>);

fn convert(builder: &mut impl Build, op: AluOp, source: Source) -> Source {
    builder.set_flags(builder.flags() & Flags::NON_UNIFORM);
    builder.alu(op, &[source])
}

impl Rebuild for Narrower {
    type Error = Infallible;

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        mut instruction: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        let Some([narrow, widen]) = self.0[value].map(conversions) else { return Ok(Edit::Keep) };
        let (mut operands, mut gives_numbers) = (SmallVec::<[Source; 8]>::from(instruction.operands), true);
        if let Operation::Alu(op) = instruction.operation {
            for (operand, _) in operands.iter_mut().zip(op.info().inputs()).filter(|it| it.1.bits() == 0) {
                *operand = convert(new.builder(), narrow, *operand);
            }
            gives_numbers = op.info().output().bits() == 0;
        }
        if gives_numbers {
            instruction.ty = ValueType::number(16, instruction.ty.lanes());
        }
        // What did not overflow in 32 bits may in 16.
        let flags = instruction.flags.without(Flags::PERMISSIONS);
        let result = new.instruction(instruction.with_operands(&operands).with_flags(flags));
        Ok(if gives_numbers { convert(new.builder(), widen, result) } else { result }.into())
    }

    fn phi_types(&mut self, _: &Rebuilder<'_>, phi: Value, types: &mut Vec<ValueType>) {
        if self.0[phi].is_some() {
            types[0] = ValueType::number(16, types[0].lanes());
        }
    }

    fn phi_operand(
        &mut self,
        new: &mut Rebuilder<'_>,
        phi: Value,
        _: Value,
        sources: &mut Vec<Source>,
    ) -> Result<(), Infallible> {
        if let Some([narrow, _]) = self.0[phi].map(conversions) {
            sources[0] = convert(new.builder(), narrow, sources[0]);
        }
        Ok(())
    }

    fn phi(&mut self, new: &mut Rebuilder<'_>, phi: Value) -> Result<Edit, Infallible> {
        let Some([_, widen]) = self.0[phi].map(conversions) else { return Ok(Edit::Keep) };
        let narrow = new.get(phi);
        let flags = new.body().flags(narrow.value).without(Flags::PERMISSIONS);
        new.body_mut().set_flags(narrow.value, flags);
        Ok(convert(new.builder(), widen, narrow).into())
    }
}

pub(crate) fn run(module: &mut Module, target: &Target) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut().filter(|body| body.possible_flags().contains(Flags::RELAXED_PRECISION))
    {
        let mut plan = body.value_table(None);
        body.values().for_each(|value| plan[value] = narrowing(globals, body, target, value));
        if plan.values().any(Option::is_some) {
            let Ok(narrowed) = Rebuilder::new(globals, body).run(&mut Narrower(plan));
            *body = narrowed;
            changed = true;
        }
    }
    changed
}
