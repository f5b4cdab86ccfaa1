//! The extended instruction sets.

use nacre_spirv::Instruction;

use crate::context::Context;
use crate::error::Result;

/// Lowers an `OpExtInst` that has a meaning.
pub(crate) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let set = context.index.extended_set(instruction.words()[3])?;
    Err(unsupported!("the instructions of {}", set.import_name()))
}
