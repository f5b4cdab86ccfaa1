//! Arithmetic, comparisons and operations on bits.

use nacre_ir::{AluOp, Build, Flags, Instruction, Operation, Source, Swizzle};
use nacre_spirv::Op;

use crate::context::{Context, mismatch};
use crate::error::Result;
use crate::ty::{Sort, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Every operand has the result's type.
    Alike,
    /// Two operands of one type give booleans.
    Compare,
    /// The second operand is a count, of any size.
    Shift,
}

/// An instruction that is one ALU operation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simple {
    pub(crate) op: AluOp,
    /// The sort of its operands.
    pub(crate) sort: Sort,
    pub(crate) form: Form,
    /// Whether the operation takes the two operands the other way round.
    pub(crate) swapped: bool,
}

macro_rules! simple_operations {
    ($($sort:ident $form:ident $swapped:literal { $($spirv:ident $alu:ident,)* })*) => {
        #[inline]
        pub(crate) fn simple_operation(op: Op) -> Option<Simple> {
            Some(match op {
                $($(Op::$spirv => Simple { op: AluOp::$alu, sort: Sort::$sort, form: Form::$form, swapped: $swapped },)*)*
                _ => return None,
            })
        }
    };
}

simple_operations! {
    Integer Alike false {
        SNegate Ineg, IAdd Iadd, ISub Isub, IMul Imul, UDiv Udiv, SDiv Idiv, UMod Umod, SRem Irem, SMod Imod,
        BitwiseOr Ior, BitwiseXor Ixor, BitwiseAnd Iand, Not Inot,
    }
    Integer Shift false { ShiftRightLogical Ushr, ShiftRightArithmetic Ishr, ShiftLeftLogical Ishl, }
    Integer Compare false {
        IEqual Ieq, INotEqual Ine, ULessThan Ult, SLessThan Ilt, UGreaterThanEqual Uge, SGreaterThanEqual Ige,
    }
    Integer Compare true { UGreaterThan Ult, SGreaterThan Ilt, ULessThanEqual Uge, SLessThanEqual Ige, }
    Bool Alike false { LogicalEqual Ieq, LogicalNotEqual Ine, LogicalOr Ior, LogicalAnd Iand, LogicalNot Inot, }
    Float Alike false {
        FNegate Fneg, FAdd Fadd, FSub Fsub, FMul Fmul, FDiv Fdiv, FRem Frem, FMod Fmod, FmaKHR Ffma,
        QuantizeToF16 Fquantize2f16,
    }
    Float Compare false {
        FOrdEqual Feq, FUnordEqual Fequ, FOrdNotEqual Fneo, FUnordNotEqual Fne, LessOrGreater Fneo,
        FOrdLessThan Flt, FUnordLessThan Fltu, FOrdGreaterThanEqual Fge, FUnordGreaterThanEqual Fgeu,
        Ordered Ford, Unordered Funord,
    }
    Float Compare true {
        FOrdGreaterThan Flt, FUnordGreaterThan Fltu, FOrdLessThanEqual Fge, FUnordLessThanEqual Fgeu,
    }
}

/// `source` with its lanes listed, as an ALU instruction stores it.
#[inline]
fn listed(source: Source, lanes: u8) -> Source {
    if source.swizzle == Swizzle::WHOLE {
        Source { swizzle: Swizzle::identity(lanes), ..source }
    } else {
        source
    }
}

impl Context<'_> {
    #[inline]
    pub(super) fn simple(&mut self, simple: Simple, ty: Ty, words: &[u32]) -> Result<Source> {
        let first = self.leaf(words[3])?;
        let fits = match simple.form {
            Form::Compare => ty.sort == Sort::Bool && ty.lanes == first.ty.lanes,
            _ => first.ty.is_like(ty),
        };
        if !fits || first.ty.sort != simple.sort {
            return Err(invalid!("this cannot take the {} %{} and give {ty}", first.ty, words[3]));
        }
        let (count, mut operands) = (simple.op.info().inputs().len(), [listed(first.source, ty.lanes); 3]);
        for (operand, &id) in operands[1..count].iter_mut().zip(&words[4..]) {
            let source =
                if simple.form == Form::Shift { self.shift_count(id, ty)? } else { self.like(id, first.ty)? };
            *operand = listed(source, ty.lanes);
        }
        if simple.swapped {
            operands.swap(0, 1);
        }
        // The instruction's own definition says what it does with NaN, or that it rounds once.
        let flags = match (simple.sort, simple.form, simple.op) {
            (Sort::Float, Form::Compare, _) => self.builder.flags() | Flags::KEEP_NAN,
            (Sort::Float, _, AluOp::Ffma) => self.builder.flags() | Flags::PRECISE,
            (Sort::Float, ..) => self.builder.flags(),
            _ => self.builder.flags().without(Flags::EXACT),
        };
        let instruction = Instruction::new(Operation::Alu(simple.op), ty.number(), &[]).with_flags(flags);
        Ok(match count {
            2 => self.builder.emit_shaped(instruction.with_operands(&operands[..2])),
            _ => self.builder.emit(instruction.with_operands(&operands[..count])),
        })
    }

    fn shift_count(&mut self, id: u32, ty: Ty) -> Result<Source> {
        let count = self.integer(id)?;
        if count.ty.lanes != ty.lanes {
            return Err(mismatch(id, count.ty, &format_args!("a count for {ty}")));
        }
        Ok(self.resize(count.source, 32, false))
    }

    /// `OpFRem` and `OpFMod` in a kernel, where they may not round the quotient.
    pub(super) fn exact_remainder(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Source> {
        ensure!(ty.sort == Sort::Float, "a remainder cannot have the type {ty}");
        let (dividend, divisor) = (self.like(words[3], ty)?, self.like(words[4], ty)?);
        let exact = if op == Op::FRem { AluOp::ClFmod } else { AluOp::ClMod };
        Ok(self.builder.alu(exact, &[dividend, divisor]))
    }

    /// The two members that `OpIAddCarry` and its kin give.
    pub(super) fn extended_arithmetic(&mut self, op: Op, words: &[u32]) -> Result<[Source; 2]> {
        let left = self.integer(words[3])?;
        let operands = [left.source, self.like(words[4], left.ty)?];
        let halves = match op {
            Op::IAddCarry => [AluOp::Iadd, AluOp::UaddCarry],
            Op::ISubBorrow => [AluOp::Isub, AluOp::UsubBorrow],
            Op::UMulExtended => [AluOp::Imul, AluOp::UmulHigh],
            _ => [AluOp::Imul, AluOp::ImulHigh],
        };
        self.builder.set_flags(Flags::NONE);
        Ok(halves.map(|op| self.builder.alu(op, &operands)))
    }

    /// `OpAny` and `OpAll`.
    pub(super) fn reduce_booleans(&mut self, op: Op, id: u32) -> Result<Source> {
        let vector = self.leaf(id)?;
        if vector.ty.sort != Sort::Bool {
            return Err(mismatch(id, vector.ty, &"a vector of booleans"));
        }
        let (is_all, lanes) = (op == Op::All, vector.ty.lanes);
        let reductions = [
            [AluOp::BanyInequal2, AluOp::BallIequal2],
            [AluOp::BanyInequal3, AluOp::BallIequal3],
            [AluOp::BanyInequal4, AluOp::BallIequal4],
        ];
        if let Some(reduction) = reductions.get(usize::from(lanes).wrapping_sub(2)) {
            let truth = Source::from(self.builder.boolean(is_all)).splat(0, lanes);
            return Ok(self.builder.alu(reduction[usize::from(is_all)], &[vector.source, truth]));
        }
        let join = if is_all { AluOp::Iand } else { AluOp::Ior };
        Ok((1..lanes).fold(vector.source.lane(0), |all, lane| {
            self.builder.alu(join, &[all, vector.source.lane(lane)])
        }))
    }

    /// `OpIsNan` and its kin.
    pub(super) fn classify(&mut self, op: Op, id: u32) -> Result<Source> {
        let operand = self.float(id)?;
        let (number, bits) = (operand.source, operand.ty.bits);
        self.add_flags(Flags::KEEP_NAN | Flags::KEEP_INFINITY);
        let builder = &mut self.builder;
        if op == Op::IsNan {
            return Ok(builder.fne(number, number));
        }
        if op == Op::SignBitSet {
            let zero = builder.integer(bits, 0);
            return Ok(builder.ilt(number, zero));
        }
        let (size, infinity) = (builder.fabs(number), builder.float(bits, f64::INFINITY));
        if op == Op::IsInf {
            return Ok(builder.feq(size, infinity));
        }
        let is_finite = builder.flt(size, infinity);
        if op == Op::IsFinite {
            return Ok(is_finite);
        }
        let fraction_bits = match bits {
            16 => 10,
            32 => 23,
            _ => 52,
        };
        let least = builder.integer(bits, 1 << fraction_bits);
        let is_large = builder.fge(size, least);
        Ok(builder.iand(is_finite, is_large))
    }

    /// The table has bit fields of 32 bits. Narrower ones are widened, and those of 64 bits shifted.
    pub(super) fn bit_field(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Source> {
        ensure!(ty.sort == Sort::Integer, "a bit field cannot have the type {ty}");
        let is_insert = op == Op::BitFieldInsert;
        let base = self.like(words[3], ty)?;
        let inserted = if is_insert { self.like(words[4], ty)? } else { base };
        let mut word = |position: usize| -> Result<Source> {
            let number = self.scalar_integer(words[position + usize::from(is_insert)])?;
            Ok(self.resize(number.source, 32, false))
        };
        let (offset, count) = (word(4)?, word(5)?);
        if ty.bits == 64 {
            return Ok(self.wide_bit_field(op, base, inserted, offset, count));
        }
        let base = self.resize(base, 32, false);
        let field = match op {
            Op::BitFieldUExtract => self.builder.ubitfield_extract(base, offset, count),
            Op::BitFieldSExtract => self.builder.ibitfield_extract(base, offset, count),
            _ => {
                let inserted = self.resize(inserted, 32, false);
                self.builder.bitfield_insert(base, inserted, offset, count)
            }
        };
        Ok(self.resize(field, ty.bits, false))
    }

    /// No shift here is by 64, even for a count of 0.
    fn wide_bit_field(
        &mut self,
        op: Op,
        base: Source,
        inserted: Source,
        offset: Source,
        count: Source,
    ) -> Source {
        let builder = &mut self.builder;
        builder.set_flags(Flags::NONE);
        let (none, last) = (builder.integer(32, 0), builder.integer(32, 63));
        let (is_empty, negated, offset) =
            (builder.ieq(count, none), builder.ineg(count), builder.iand(offset, last));
        let spare = builder.iand(negated, last);
        if op == Op::BitFieldInsert {
            let ones = builder.integer(64, -1);
            let low_mask = builder.ushr(ones, spare);
            let (mask, moved) = (builder.ishl(low_mask, offset), builder.ishl(inserted, offset));
            let difference = builder.ixor(base, moved);
            let change = builder.iand(difference, mask);
            let changed = builder.ixor(base, change);
            return builder.bcsel(is_empty, base, changed);
        }
        let low = builder.ushr(base, offset);
        let high = builder.ishl(low, spare);
        let field =
            builder.alu(if op == Op::BitFieldSExtract { AluOp::Ishr } else { AluOp::Ushr }, &[high, spare]);
        let zero = builder.integer(64, 0);
        builder.bcsel(is_empty, zero, field)
    }

    /// `OpBitCount` and `OpBitReverse`.
    pub(super) fn count_or_reverse(&mut self, op: Op, ty: Ty, id: u32) -> Result<Source> {
        ensure!(ty.sort == Sort::Integer, "the result cannot have the type {ty}");
        if op == Op::BitCount {
            let number = self.integer(id)?.source;
            let count = self.builder.bit_count(number);
            return Ok(self.resize(count, ty.bits, false));
        }
        let number = self.like(id, ty)?;
        if ty.bits == 64 {
            let halves =
                [self.builder.unpack_64_2x32_split_y(number), self.builder.unpack_64_2x32_split_x(number)];
            let [low, high] = halves.map(|half| self.builder.bitfield_reverse(half));
            return Ok(self.builder.pack_64_2x32_split(low, high));
        }
        let word = self.resize(number, 32, false);
        let mut reversed = self.builder.bitfield_reverse(word);
        if ty.bits < 32 {
            let spare = self.builder.integer(32, (32 - ty.bits).into());
            reversed = self.builder.ushr(reversed, spare);
        }
        Ok(self.resize(reversed, ty.bits, false))
    }
}
