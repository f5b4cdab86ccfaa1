//! Passes `RelaxedPrecision` from an instruction to what it has become.
//!
//! ```text
//! %r = OpExtInst %f32 Log %x       =>     %l = flog2 %x [relaxed]
//!                                         %r = fmul %l, 0.693 [relaxed]
//! %r = OpExtInst %f32 Tanh %x      =>     no step is relaxed: exp2 would overflow a half float
//! ```
//!
//! The permission belongs to an operation and its type, so everything is first built without it.
//! Then the steps that are known to be safe in 16 bits get it. To leave it off is never wrong.

use nacre_ir::{AluOp, Body, Build, Class, Effects, Flags, Intrinsic, Operation, Relaxation, Scalar, Value};
use nacre_ir_opcodes::BaseType;
use nacre_spirv::{Instruction, Op};

use super::simple_operation;
use crate::context::{Context, Held};
use crate::extended;
use crate::ty::{Sort, Ty};

/// Whether `op` on integers of this signedness gives in 16 bits what it gives in 32, for operands
/// and results that fit.
fn suits_integers(op: AluOp, relaxation: Relaxation) -> bool {
    use AluOp::*;
    match op {
        Iadd | Isub | Imul | Ineg | Inot | Iand | Ior | Ixor | Ishl | Ieq | Ine => true,
        Idiv | Irem | Imod | Ishr | Ilt | Ige | Imin | Imax | Iabs | Isign | F2i32 => {
            relaxation == Relaxation::Signed
        }
        Udiv | Umod | Ushr | Ult | Uge | Umin | Umax | F2u32 => relaxation == Relaxation::Unsigned,
        _ => false,
    }
}

/// Whether the ALU step `value` works on 32-bit numbers of the relaxed type, and on no others.
fn suits(body: &Body, value: Value, op: AluOp, relaxation: Relaxation) -> bool {
    let operands = body.operands(value).iter().map(|operand| operand.value);
    if !operands.chain([value]).all(|value| matches!(body.ty(value).bits(), 1 | 32)) {
        return false;
    }
    if op.is_vec() || op == AluOp::Bcsel {
        return body.ty(value).bits() == 32;
    }
    if relaxation != Relaxation::Float {
        return suits_integers(op, relaxation);
    }
    // The word that an unpacking takes needs all its bits.
    matches!(op, AluOp::I2f32 | AluOp::U2f32 | AluOp::B2f32)
        || op.info().inputs().iter().all(|input| input.base() == BaseType::Float)
}

impl Context<'_> {
    /// How a value of `ty` is relaxed, if it is made of one kind of 32-bit number.
    fn relaxation_of(&self, mut ty: Ty) -> Option<Relaxation> {
        while ty.sort == Sort::Array {
            ty = self.index.part_type(ty, 0).ok()?;
        }
        match ty.scalar {
            _ if ty.lanes == 0 => None,
            Scalar::F32 => Some(Relaxation::Float),
            Scalar::I32 => Some(Relaxation::Signed),
            Scalar::U32 => Some(Relaxation::Unsigned),
            _ => None,
        }
    }

    /// Makes the place of the phi or local variable `id`, whose phis are relaxed if that is.
    #[inline]
    pub(super) fn new_place_for(&mut self, id: u32, ty: Ty) -> crate::error::Result<Held> {
        let mut flags = self.index.definitions[id as usize].flags;
        if flags.contains(Flags::RELAXED_PRECISION) {
            flags = flags.without(Flags::RELAXED_PRECISION)
                | self.relaxation_of(ty).map_or(Flags::NONE, Relaxation::flags);
        }
        self.builder.set_flags(flags);
        let place = self.new_place(ty);
        self.builder.set_flags(Flags::NONE);
        place
    }

    /// Whether the ALU steps of `instruction` need no more range or precision than it does.
    fn has_safe_steps(&self, instruction: &Instruction<'_>) -> bool {
        match instruction.op() {
            Op::ExtInst => extended::has_relaxable_steps(self.index, instruction.words()),
            Op::Select
            | Op::CompositeConstruct
            | Op::CompositeInsert
            | Op::VectorShuffle
            | Op::VectorExtractDynamic
            | Op::VectorInsertDynamic
            | Op::Transpose
            | Op::VectorTimesScalar
            | Op::MatrixTimesScalar
            | Op::VectorTimesMatrix
            | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix
            | Op::OuterProduct
            | Op::Dot
            | Op::ConvertFToU
            | Op::ConvertFToS
            | Op::ConvertSToF
            | Op::ConvertUToF
            | Op::Fwidth
            | Op::FwidthFine
            | Op::FwidthCoarse => true,
            op => simple_operation(op).is_some(),
        }
    }

    /// Relaxes the steps of the instruction that has just been lowered, if it is so decorated.
    #[inline(never)]
    pub(super) fn relax(&mut self, instruction: &Instruction<'_>) {
        let Some(id) = instruction.result() else { return };
        let definition = &self.index.definitions[id as usize];
        if !definition.flags.contains(Flags::RELAXED_PRECISION) {
            return;
        }
        // A comparison is relaxed in the type of what it compares.
        let compares = definition.ty.sort == Sort::Bool && simple_operation(instruction.op()).is_some();
        let ty =
            if compares { self.index.definitions[instruction.words()[3] as usize].ty } else { definition.ty };
        let Some(relaxation) = self.relaxation_of(ty) else { return };
        let has_safe_steps = self.has_safe_steps(instruction);
        let result = match self.tables.entries[id as usize].held {
            Held::Leaf(source) => Some(source.value),
            _ => None,
        };
        for value in (self.frame.first_step..self.builder.body().value_bound()).map(Value::from_index) {
            let body = self.builder.body();
            let is_word = body.ty(value).bits() == 32;
            let is_safe = match body.operation(value) {
                // The lane that an index names is found by comparing all of that index.
                Operation::Alu(AluOp::Ieq) if !compares => false,
                Operation::Alu(op) => has_safe_steps && suits(body, value, op, relaxation),
                Operation::Intrinsic(Intrinsic::LOAD) => is_word && instruction.op() == Op::Load,
                Operation::Intrinsic(intrinsic) => {
                    let info = intrinsic.info();
                    let is_step = has_safe_steps && info.result().class() == Class::Float;
                    is_word
                        && (is_step || result == Some(value))
                        && !info.effects().intersects(Effects::OBSERVABLE)
                }
                Operation::Call(_) | Operation::Texture(_) => is_word && result == Some(value),
                _ => false,
            };
            if is_safe {
                let flags = body.instruction(value).with_relaxation(Some(relaxation)).flags;
                self.builder.body_mut().set_flags(value, flags);
            }
        }
    }
}
