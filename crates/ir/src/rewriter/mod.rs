//! What a matcher that is generated from rules needs from whoever runs it.

pub mod matcher;

use nacre_ir_opcodes::FloatMode;

use crate::{Build, Source, Target};

/// A builder that rules can rewrite through.
///
/// A matcher is shown an ALU [`Instruction`](crate::Instruction) that does not exist yet, whose
/// operands are values of [`Build::body`]. It builds any replacement through [`Build`], under
/// [`Build::set_flags`], and gives back a source of the instruction's type.
#[doc(hidden)]
pub trait Rewriter: Build {
    /// The machine that code is compiled for.
    fn target(&self) -> &Target;

    /// The rounding and denormal modes of the function.
    fn float_mode(&self) -> FloatMode;

    /// Asks to apply the rule `name`, whose pattern and guard hold. See
    /// [`PassContext::fire`](crate::PassContext::fire).
    fn fire(&mut self, name: &'static str) -> bool;

    /// Whether `operand`, which is an operand of the instruction being matched or of one below
    /// it, seems to have no other use. This is an estimate, fit only for deciding what pays.
    fn is_used_once(&self, operand: Source) -> bool;
}
