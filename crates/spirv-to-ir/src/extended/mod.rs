//! The extended instruction sets.

mod amd;
mod common;
mod geometry;
mod glsl;
mod interpolation;
mod kernel_math;
mod kernel_memory;
mod native;
mod opencl;
mod printf;
mod transcendental;

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, Build, Builder, Flags, Source};
use nacre_ir_opcodes::{AluOperand, BaseType};
use nacre_spirv::{ExtendedSet, GlslStd450, Instruction, OpenClStd, Quantifier};

pub(crate) use self::common::{resize, resize_float};
pub(crate) use self::geometry::{combine, dot};
pub(crate) use self::kernel_math::{distance_between, trailing_zeros};
pub(crate) use self::native::Key as NativeKey;
use crate::context::Context;
use crate::error::Result;
use crate::index::Index;
use crate::ty::{Sort, Ty};

/// Lowers an `OpExtInst` that has a meaning.
pub(crate) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let &[set, number, ref arguments @ ..] = instruction.arguments() else {
        return Err(invalid!("it names no instruction"));
    };
    let set = context.index.extended_set(set)?;
    let Some(info) = set.instruction(number) else {
        return Err(unsupported!("instruction {number} of {}", set.import_name()));
    };
    let required = info.parameters().iter().filter(|operand| operand.quantifier() == Quantifier::One).count();
    let open_ended = required < info.parameters().len();
    ensure!(
        arguments.len() == required || open_ended && arguments.len() > required,
        "{} takes {required} operands, but has {}",
        info.name(),
        arguments.len()
    );
    context.require(info.requirements(), info.name())?;
    // What is promised of the result does not hold for each step of an expansion.
    let flags = context.builder.flags().without(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP);
    context.builder.set_flags(flags);
    let result = context.result_type(instruction);
    let call = &mut Call { context, instruction, name: info.name(), arguments, result };
    match set {
        ExtendedSet::GlslStd450 => glsl::lower(call, GlslStd450(number)),
        ExtendedSet::OpenClStd => opencl::lower(call, OpenClStd(number)),
        ExtendedSet::DebugPrintf => printf::debug(call),
        _ => amd::lower(call, set, number),
    }
}

/// Whether the steps of the `OpExtInst` with these words may be relaxed when it is.
pub(crate) fn has_relaxable_steps(index: &Index<'_>, words: &[u32]) -> bool {
    match index.extended_set(words[3]) {
        Ok(ExtendedSet::GlslStd450) => {
            glsl::has_relaxable_steps(GlslStd450(words[4]), index.keep_inverse_trigonometry)
        }
        set => matches!(set, Ok(ExtendedSet::AmdShaderTrinaryMinmax)),
    }
}

/// An extended instruction that has as many operands as the grammar says.
struct Call<'c, 'a> {
    context: &'c mut Context<'a>,
    instruction: &'c Instruction<'c>,
    name: &'static str,
    arguments: &'c [u32],
    result: Ty,
}

impl<'a> Call<'_, 'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.context.builder
    }

    fn define(&mut self, result: impl Into<Source>) -> Result<()> {
        self.context.define(self.instruction, result)
    }

    fn expect_result(&self, fits: bool) -> Result<()> {
        ensure!(fits, "{} cannot give {}", self.name, self.result);
        Ok(())
    }

    fn expect_operand(&self, ty: Ty, fits: bool) -> Result<()> {
        ensure!(fits, "{} cannot take {ty} here", self.name);
        Ok(())
    }

    /// The first `N` operands, which have the type of the result, which is of this sort.
    fn alike<const N: usize>(&mut self, sort: Sort) -> Result<[Source; N]> {
        self.expect_result(self.result.sort == sort)?;
        let mut sources = [self.context.like(self.arguments[0], self.result)?; N];
        for (source, &id) in sources.iter_mut().zip(self.arguments).skip(1) {
            *source = self.context.like(id, self.result)?;
        }
        Ok(sources)
    }

    /// Operand `position`: integers of any size, in as many lanes as the result has.
    fn integers(&mut self, position: usize) -> Result<Source> {
        let operand = self.context.integer(self.arguments[position])?;
        self.expect_operand(operand.ty, operand.ty.lanes == self.result.lanes)?;
        Ok(operand.source)
    }

    /// The same, or one integer for all lanes, as some OpenCL compilers pass an exponent.
    fn integers_or_scalar(&mut self, position: usize) -> Result<Source> {
        let operand = self.context.integer(self.arguments[position])?;
        if operand.ty.lanes == 1 { Ok(operand.source) } else { self.integers(position) }
    }

    /// Defines the result by `expansion` of operands that have its type.
    fn expand<const N: usize>(
        &mut self,
        sort: Sort,
        expansion: impl FnOnce(&mut Builder<'a>, [Source; N]) -> Source,
    ) -> Result<()> {
        let operands = self.alike(sort)?;
        let result = expansion(self.builder(), operands);
        self.define(result)
    }

    fn floats<const N: usize>(
        &mut self,
        expansion: impl FnOnce(&mut Builder<'a>, [Source; N]) -> Source,
    ) -> Result<()> {
        self.expand(Sort::Float, expansion)
    }

    fn float(&mut self, expansion: impl FnOnce(&mut Builder<'a>, Source) -> Source) -> Result<()> {
        self.expand(Sort::Float, |builder, [x]| expansion(builder, x))
    }

    /// Defines the result by one operation, whose signature says what the operands must be.
    fn alu(&mut self, op: AluOp) -> Result<()> {
        let sort =
            |side: AluOperand| if side.base() == BaseType::Float { Sort::Float } else { Sort::Integer };
        let mut sources = ArrayVec::<Source, 3>::new();
        for (&input, &id) in op.info().inputs().iter().zip(self.arguments) {
            let operand = self.context.leaf(id)?;
            self.expect_operand(operand.ty, operand.ty.sort == sort(input))?;
            sources.push(operand.source);
        }
        self.expect_result(self.result.sort == sort(op.info().output()))?;
        let result = self.context.checked_alu(op, &sources)?;
        self.define(result)
    }

    /// Defines the result by an operation that gives 32-bit integers, whatever size it takes.
    fn count(&mut self, op: AluOp, operand: Source) -> Result<()> {
        self.expect_result(self.result.sort == Sort::Integer)?;
        let (count, bits) = (self.context.checked_alu(op, &[operand])?, self.result.bits);
        let result = resize(self.builder(), count, bits, true);
        self.define(result)
    }

    /// Defines the result as a scalar that `measure` finds from a vector, or from the difference of two.
    fn measure(&mut self, measure: impl FnOnce(&mut Builder<'a>, Source) -> Source) -> Result<()> {
        let first = self.context.float(self.arguments[0])?;
        self.expect_result(self.result.sort == Sort::Float)?;
        let mut vector = first.source;
        if let Some(&second) = self.arguments.get(1) {
            let second = self.context.like(second, first.ty)?;
            vector = self.builder().fsub(vector, second);
        }
        let result = measure(self.builder(), vector);
        self.define(result)
    }

    /// Defines the result, and stores a second one through the last operand.
    fn define_and_store(&mut self, [result, mut second]: [Source; 2], sort: Sort) -> Result<()> {
        let pointer = self.arguments[self.arguments.len() - 1];
        let ty = self.context.operand(pointer)?.1;
        if let Some(pointee) = self.context.index.pointee(ty) {
            self.expect_operand(ty, pointee.sort == sort)?;
            if sort == Sort::Integer {
                second = resize(self.builder(), second, pointee.bits, true);
            }
        }
        self.context.store_leaf(pointer, second)?;
        self.define(result)
    }
}
