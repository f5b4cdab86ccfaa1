//! The control flow of kernels, which need not be structured.

use crate::context::Context;
use crate::error::Result;

/// Lowers the blocks of a kernel's function that has more than one.
pub(crate) fn lower(context: &mut Context<'_>) -> Result<()> {
    context.lower_structured()
}
