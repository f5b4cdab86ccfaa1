//! The short form of a [`Rebuilder`], for passes that replace instructions one at a time.

use std::convert::Infallible;

use super::{Edit, Rebuild, Rebuilder};
use crate::{Body, Build, Builder, Globals, Instruction, Module, Operation, SideTable, Value};

/// Offers `edit` each instruction that `wanted` picks, other than phis, in program order. Returns
/// whether any was removed or replaced, or had something built before it.
///
/// `edit` builds in the instruction's place, with the flags that restrict it: any instructions, and
/// any control flow that it closes again. The body is rebuilt on the way, so the operands that `edit`
/// sees are values of [`Build::body`], and older handles lose their meaning. A body in which nothing
/// is wanted is left alone. To change types, phis or jumps, use a [`Rebuilder`].
///
/// ```
/// use nacre_ir::{AluOp, Build, Edit, Module, Operation, rewrite};
///
/// fn lower_subtraction(module: &mut Module) -> bool {
///     rewrite(
///         module,
///         |_, instruction| instruction.operation == Operation::Alu(AluOp::Fsub),
///         |builder, instruction| {
///             let negated = builder.fneg(instruction.operands[1]);
///             Edit::Replace(builder.fadd(instruction.operands[0], negated))
///         },
///     )
/// }
/// assert!(!lower_subtraction(&mut Module::default()));
/// ```
///
/// # Panics
/// If `edit` leaves a construct open.
pub fn rewrite(
    module: &mut Module,
    mut wanted: impl FnMut(&Body, &Instruction<'_>) -> bool,
    mut edit: impl FnMut(&mut Builder<'_>, Instruction<'_>) -> Edit,
) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        let mut picked = SideTable::<Value, bool>::new();
        for value in body.values() {
            let is_offered = body.block(value).is_some() && body.operation(value) != Operation::Phi;
            if is_offered && wanted(body, &body.instruction(value)) {
                *picked.entry(value) = true;
            }
        }
        if picked.bound() == 0 {
            continue;
        }
        *body = rebuild(globals, body, |builder, old, instruction| {
            if picked.get(old) != Some(&true) {
                return Edit::Keep;
            }
            let place = |builder: &Builder<'_>| {
                builder.current_block().map(|block| (block, builder.body().last(block)))
            };
            let before = place(builder);
            let outcome = edit(builder, instruction);
            changed |= outcome != Edit::Keep || place(builder) != before;
            outcome
        });
    }
    changed
}

/// A compact copy of `old` in which `edit` has had its way with every instruction but the phis,
/// as in [`rewrite`]. It is also told the instruction's handle in `old`, for the analyses there.
///
/// # Panics
/// If `edit` leaves a construct open.
pub fn rebuild(
    globals: &mut Globals,
    old: &Body,
    edit: impl FnMut(&mut Builder<'_>, Value, Instruction<'_>) -> Edit,
) -> Body {
    let Ok(body) = Rebuilder::new(globals, old).run(&mut EachInstruction(edit));
    body
}

struct EachInstruction<F>(F);

impl<F: FnMut(&mut Builder<'_>, Value, Instruction<'_>) -> Edit> Rebuild for EachInstruction<F> {
    type Error = Infallible;

    #[inline]
    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        value: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        Ok(self.0(rebuilder, value, instruction))
    }
}
