//! The instructions outside the core.

use nacre_ir::{Source, Type};
use nacre_spirv::{Instruction, Op};

use crate::Error;
use crate::context::Context;
use crate::error::Result;

/// Lowers an instruction that the core does not know, or arithmetic on cooperative matrices.
pub(crate) fn lower(_: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    Err(Error::unsupported_op(instruction.op()))
}

/// The cooperative matrix of type `ty` whose elements are all `element`.
pub(crate) fn matrix_splat(_: &mut Context<'_>, _ty: Type, _element: Source) -> Result<Source> {
    Err(Error::unsupported_op(Op::TypeCooperativeMatrixKHR))
}

/// One of this invocation's elements of a cooperative matrix. `index` is a scalar of any size.
pub(crate) fn matrix_extract(_: &mut Context<'_>, _matrix: Source, _index: Source) -> Result<Source> {
    Err(Error::unsupported_op(Op::TypeCooperativeMatrixKHR))
}

/// A cooperative matrix with one of this invocation's elements replaced.
pub(crate) fn matrix_insert(
    _: &mut Context<'_>,
    _matrix: Source,
    _index: Source,
    _element: Source,
) -> Result<Source> {
    Err(Error::unsupported_op(Op::TypeCooperativeMatrixKHR))
}

/// The sampler of type `ty` that an `OpConstantSampler` with these three literals gives.
pub(crate) fn constant_sampler(_: &mut Context<'_>, _ty: Type, _literals: [u32; 3]) -> Result<Source> {
    Err(Error::unsupported_op(Op::ConstantSampler))
}
