//! What a pass can change while a body is rebuilt.

use std::convert::Infallible;

use super::Rebuilder;
use crate::{Block, Construct, Instruction, Location, Source, Value, ValueType};

/// What becomes of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edit {
    /// Keeps it, after whatever has been built.
    Keep,
    /// Removes it. Any use of its result becomes undefined.
    Remove,
    /// Removes it, and uses this source for its result. The type must be the same, unless the
    /// [hooks](Rebuild) change every use to suit.
    Replace(Source),
}

impl From<Source> for Edit {
    fn from(source: Source) -> Self {
        Self::Replace(source)
    }
}

impl From<Value> for Edit {
    fn from(value: Value) -> Self {
        Self::Replace(value.into())
    }
}

/// The hooks of a [`Rebuilder`]. Each copies by default, so a pass writes only those that it needs,
/// and `()` is a plain copy.
///
/// The [`Value`]s, [`Block`]s and [`Construct`]s that a hook is given belong to
/// [the old body](Rebuilder::old), and the [`Source`]s to the new one. No hook is called for code
/// that control can no longer reach. The first error ends the rebuilding; the old body is unharmed.
///
/// After [`start`](Self::start) and [`floating`](Self::floating), each block in program order gets:
///
/// 1. [`phi`](Self::phi) for each of its phis, once all are made;
/// 2. [`after`](Self::after), if it follows a construct;
/// 3. [`instruction`](Self::instruction) for each other instruction;
/// 4. [`terminator`](Self::terminator), and unless that has ended the block,
///    [`phi_operand`](Self::phi_operand) for each phi that the block leads to;
/// 5. [`open`](Self::open), if it enters a construct.
#[allow(unused_variables, clippy::missing_errors_doc, clippy::ptr_arg)]
pub trait Rebuild {
    /// Why a hook may give up: [`Infallible`] if none does.
    type Error;

    /// False if [`instruction`](Self::instruction) keeps all arithmetic, which is then copied faster.
    #[doc(hidden)]
    #[inline(always)]
    fn edits_arithmetic(&self) -> bool {
        true
    }

    /// Builds what goes before all of the old code.
    fn start(&mut self, rebuilder: &mut Rebuilder<'_>) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Says what stands for a constant, undef, parameter or variable that is in use. Code that this
    /// builds goes at the start of the body.
    fn floating(&mut self, rebuilder: &mut Rebuilder<'_>, value: Value) -> Result<Edit, Self::Error> {
        Ok(Edit::Keep)
    }

    /// Says what becomes of `value`. `instruction` is that instruction with its new operands, ready to
    /// be [emitted](crate::Build::emit); for a [split](Rebuilder::split) operand it has the first part.
    ///
    /// What this builds gets the instruction's source location, and the flags that restrict it. It
    /// does not get the [permissions](crate::Flags::PERMISSIONS): that a sample may be computed with
    /// 16 bits says nothing about the arithmetic on its coordinates.
    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        value: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, Self::Error> {
        Ok(Edit::Keep)
    }

    /// Changes the type of a phi, or splits it. `types` holds its old type, and each type that is
    /// left there gets a phi. This is asked once, before anything else about the phi.
    fn phi_types(&mut self, rebuilder: &Rebuilder<'_>, phi: Value, types: &mut Vec<ValueType>) {}

    /// Changes what `phi` is given for its old `operand`, by code at the end of the block that jumps.
    /// `sources` holds the operand's [parts](Rebuilder::parts), and must be left with one source of
    /// each of the phi's [types](Self::phi_types).
    fn phi_operand(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        phi: Value,
        operand: Value,
        sources: &mut Vec<Source>,
    ) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Says what the uses of `phi` get. The new phis are its [parts](Rebuilder::parts).
    fn phi(&mut self, rebuilder: &mut Rebuilder<'_>, phi: Value) -> Result<Edit, Self::Error> {
        Ok(Edit::Keep)
    }

    /// Builds what goes at the end of `block`. If that ends with a jump or a return, it takes the
    /// place of the block's own terminator. [`Rebuilder::copy_of`] gives the targets of jumps.
    fn terminator(&mut self, rebuilder: &mut Rebuilder<'_>, block: Block) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Opens the copy of `construct`, which must be of the same kind, and gives it. `operand` is the
    /// new condition or selector. Other constructs may be opened around it, for
    /// [`after`](Self::after) to close.
    fn open(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        construct: Construct,
        operand: Option<Source>,
    ) -> Result<Construct, Self::Error> {
        let old = rebuilder.old();
        Ok(rebuilder.open(old.kind(construct), operand, old.hint(construct)))
    }

    /// Builds what goes directly after a construct that [`open`](Self::open) has opened. This is
    /// called even if nothing leaves the construct.
    fn after(&mut self, rebuilder: &mut Rebuilder<'_>, construct: Construct) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Changes a source location, whose file has another handle in another module.
    fn location(&mut self, location: Location) -> Location {
        location
    }
}

impl Rebuild for () {
    type Error = Infallible;

    fn edits_arithmetic(&self) -> bool {
        false
    }
}
