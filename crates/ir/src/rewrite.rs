//! The helper for passes that replace instructions one at a time.

use smallvec::SmallVec;

use crate::{Body, Build, Builder, Flags, Globals, Instruction, Module, Operation, Source, Value};

/// What [`rewrite`] does with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edit {
    /// Keeps it, after whatever has been built.
    Keep,
    /// Removes it. Any use of its result becomes undefined.
    Remove,
    /// Removes it, and uses this source of the same type for its result.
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

/// Offers `edit` each instruction that `wanted` picks, other than phis, in program order. Returns
/// whether any was removed or replaced, or had something built before it.
///
/// `edit` builds in the instruction's place, with its flags: any instructions, and any control
/// flow that it closes again and that control can get past. The body is rebuilt on the way, so the
/// operands that `edit` sees are values of [`Build::body`], and older handles lose their meaning.
/// A body in which nothing is wanted is left alone.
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
/// If `edit` leaves a construct open, or builds something that control cannot get past.
pub fn rewrite(
    module: &mut Module,
    mut wanted: impl FnMut(&Body, &Instruction<'_>) -> bool,
    mut edit: impl FnMut(&mut Builder<'_>, Instruction<'_>) -> Edit,
) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        let mut picks = |value: Value| body.block(value).is_some() && wanted(body, &body.instruction(value));
        let picked: Vec<Value> = body
            .values()
            .filter(|&value| body.operation(value) != Operation::Phi)
            .filter(|&value| picks(value))
            .collect();
        if picked.is_empty() {
            continue;
        }
        *body = rebuild(globals, body, |builder, old, instruction| {
            if picked.binary_search(&old).is_err() {
                return Edit::Keep;
            }
            let before = builder.body().value_bound();
            let outcome = edit(builder, instruction);
            changed |= outcome != Edit::Keep || builder.body().value_bound() != before;
            outcome
        });
    }
    changed
}

/// A compact copy of `old` in which `edit` has had its way with every instruction but the phis,
/// as in [`rewrite`]. It is also told the instruction's handle in `old`, for the analyses there.
///
/// # Panics
/// If `edit` leaves a construct open, or builds something that control cannot get past.
pub fn rebuild(
    globals: &mut Globals,
    old: &Body,
    mut edit: impl FnMut(&mut Builder<'_>, Value, Instruction<'_>) -> Edit,
) -> Body {
    let mut builder = Builder::with_capacity(globals, old.value_bound(), old.blocks().len());
    let mut copies: Vec<Option<Source>> = vec![None; old.value_bound()];
    let copy = |builder: &mut Builder<'_>, copies: &mut [Option<Source>], source: Source| {
        let import = || builder.body_mut().import_floating(old, source.value).into();
        copies[source.value.index()].get_or_insert_with(import).swizzled(source.swizzle)
    };
    let (mut constructs, mut phis) = (Vec::new(), Vec::new());
    let mut operands = SmallVec::<[Source; 8]>::new();
    for block in old.blocks() {
        builder.copy_role(old, block);
        let mut last_phi = None;
        for value in old.instructions(block) {
            let instruction = old.instruction(value);
            if instruction.operation == Operation::Phi {
                let start = builder.current_block().expect("control gets past every edit");
                let phi = builder.body_mut().add_phi(start, last_phi, instruction.ty);
                builder.body_mut().set_flags(phi, instruction.flags);
                copies[value.index()] = Some(phi.into());
                phis.push((value, phi));
                last_phi = Some(phi);
                continue;
            }
            builder.set_flags(instruction.flags.without(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP));
            builder.set_location(old.location(value));
            operands.clear();
            for &operand in instruction.operands {
                let source = copy(&mut builder, &mut copies, operand);
                operands.push(if operand == operand.value.into() {
                    builder.value(source).into()
                } else {
                    source
                });
            }
            let instruction = instruction.with_operands(&operands);
            copies[value.index()] = match edit(&mut builder, value, instruction) {
                Edit::Keep => Some(builder.emit(instruction)),
                Edit::Replace(source) => Some(source),
                Edit::Remove => (old.use_count(value) > 0).then(|| builder.undef(instruction.ty).into()),
            };
        }
        let operand = old.block_operand(block).map(|operand| copy(&mut builder, &mut copies, operand.into()));
        builder.copy_terminator(old, block, operand, &mut constructs);
    }
    for (value, phi) in phis {
        operands.clear();
        operands.extend(old.operands(value).iter().map(|&operand| copy(&mut builder, &mut copies, operand)));
        builder.body_mut().set_phi_sources(phi, &operands);
    }
    builder.finish()
}
