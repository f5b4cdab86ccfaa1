//! Replacing instructions where they stand, which is far cheaper than rebuilding their body.

use nacre_ir::{
    Body, Build, Cursor, Edit, Flags, Function, Globals, Instruction, Module, Operation, PassError, Source,
    Swizzle, Value,
};
use smallvec::SmallVec;

use crate::common::{is_intrinsic_or_texture, sweep};

/// [`try_rewrite`](crate::common::try_rewrite) for an edit that adds no control flow.
pub(crate) fn try_replace(
    module: &mut Module,
    wanted: impl Fn(&Globals, &Body, &Instruction<'_>) -> bool,
    mut edit: impl FnMut(&mut Cursor<'_>, Function, Instruction<'_>) -> Result<Edit, PassError>,
) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (function, data) in functions.iter_mut() {
        let Some(body) = &mut data.body else { continue };
        let picked = pick(body, |value| {
            is_intrinsic_or_texture(body.operation(value)) && wanted(globals, body, &body.instruction(value))
        });
        if replace(globals, body, &picked, &mut |cursor, instruction| edit(cursor, function, instruction))? {
            sweep(globals, body);
            changed = true;
        }
    }
    Ok(changed)
}

/// The wanted instructions, each after its operands.
pub(crate) fn pick(body: &Body, is_wanted: impl Fn(Value) -> bool) -> Vec<Value> {
    let mut picked = Vec::new();
    for block in body.blocks() {
        body.instructions(block).filter(|&value| is_wanted(value)).for_each(|value| picked.push(value));
    }
    picked
}

type EditFn<'a> = dyn FnMut(&mut Cursor<'_>, Instruction<'_>) -> Result<Edit, PassError> + 'a;

/// Offers each of `picked` to `edit`, with operands that have been replaced already. None may be a phi.
/// Returns whether any was replaced. After an error the code is as it was.
pub(crate) fn replace(
    globals: &mut Globals,
    body: &mut Body,
    picked: &[Value],
    edit: &mut EditFn<'_>,
) -> Result<bool, PassError> {
    if picked.is_empty() {
        return Ok(false);
    }
    let (start, mut replacements) = (body.value_bound(), body.value_table::<Option<Source>>(None));
    let mut replaced = Vec::with_capacity(picked.len());
    for &value in picked {
        let (old, before) = (body.instruction(value), body.value_bound());
        debug_assert!(old.operation != Operation::Phi, "nothing can be built before a phi");
        let (bare, attributes) =
            (Instruction::new(old.operation, old.ty, &[]).with_flags(old.flags), old.copy_attributes());
        let mut operands: SmallVec<[Source; 8]> = old.operands.into();
        let mut cursor = Cursor::before(globals, body, value);
        cursor.set_flags(bare.flags.without(Flags::PERMISSIONS));
        for operand in &mut operands {
            if let Some(&Some(new)) = replacements.get(operand.value) {
                *operand = operand_for(&mut cursor, *operand, new);
            }
        }
        let new = match edit(&mut cursor, bare.with_operands(&operands).with_attributes(&attributes)) {
            Ok(Edit::Replace(source)) => Some(source),
            Ok(Edit::Remove) => {
                (body.use_count(value) > 0).then(|| body.add_floating(Operation::Undef, bare.ty).into())
            }
            Ok(_) => {
                remove_from(body, before);
                continue;
            }
            Err(error) => {
                remove_from(body, start);
                return Err(error);
            }
        };
        replacements[value] = new;
        replaced.push(value);
    }
    if replaced.is_empty() {
        return Ok(false);
    }
    // A swizzled replacement is read through one move, which stands where the old value did.
    let mut moves = Vec::new();
    for &value in &replaced {
        if let Some(new) = replacements[value].filter(|it| it.swizzle != Swizzle::WHOLE) {
            let mut cursor = Cursor::before(globals, body, value);
            cursor.set_flags(cursor.body().flags(value).without(Flags::PERMISSIONS));
            let whole = cursor.value(new);
            replacements[value] = Some(whole.into());
            moves.extend((whole != new.value && body.block(whole).is_some()).then_some(whole));
        }
    }
    body.replace_uses(|value| Some(replacements.get(value)?.as_ref()?.value));
    replaced.into_iter().for_each(|value| body.remove(value));
    if !moves.is_empty() {
        see_through(body, &moves);
    }
    Ok(true)
}

/// What reads `new` as `operand` read the old value. Only arithmetic reads through a swizzle.
fn operand_for(cursor: &mut Cursor<'_>, operand: Source, new: Source) -> Source {
    if operand.swizzle == Swizzle::WHOLE { cursor.value(new).into() } else { new.swizzled(operand.swizzle) }
}

/// Has arithmetic read what `moves`, which are in ascending order, read.
fn see_through(body: &mut Body, moves: &[Value]) {
    for user in pick(body, |value| matches!(body.operation(value), Operation::Alu(_))) {
        for index in 0..body.operands(user).len() {
            let operand = body.operands(user)[index];
            if operand.value >= moves[0] && moves.binary_search(&operand.value).is_ok() {
                body.set_operand(user, index, body.operands(operand.value)[0].swizzled(operand.swizzle));
            }
        }
    }
    for &value in moves {
        if body.use_count(value) == 0 {
            body.remove(value);
        }
    }
}

/// Takes back the instructions that were added once the body had `bound` values.
fn remove_from(body: &mut Body, bound: usize) {
    for value in (bound..body.value_bound()).rev().map(Value::from_index) {
        if body.block(value).is_some() {
            body.remove(value);
        }
    }
}
