//! Splits the loads and stores that the target cannot make in one instruction.
//!
//! ```text
//! %x:64 = load_global %a [alignment=4]    =>    %v:32x2 = load_global %a [alignment=4]
//!                                               %x:64 = pack_64_2x32_split %v.x, %v.y
//! ```
//!
//! Where the target has no access that is small enough, a load reads the aligned word around it, and
//! a store changes its part of that word with two atomics.

use nacre_ir::attribute::{ALIGNMENT, Attributes, OPERATION, SCOPE};
use nacre_ir::spirv::Scope;
use nacre_ir::{
    AluOp, Build, Edit, FloatMode, Instruction, MemoryAccess, Module, PassError, Robustness, Source, Target,
    ValueType,
};

use super::lowered::{ATOMICS, BY_OFFSET, LOADS, Lowered, STORES};
use crate::common::{add_constant, aligned_after, may_have, unsupported};
use crate::formula::{Formula, Term, mask};
use crate::in_place::try_replace;

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    if !may_have(module, &LOADS) && !may_have(module, &STORES) {
        return Ok(false);
    }
    let anything = Target::generic();
    try_replace(
        module,
        |_, body, instruction| {
            Lowered::plain(target, body, instruction).is_some_and(|it| !target.has_access(it.access))
        },
        |builder, _, instruction| {
            let Some(lowered) = Lowered::plain(target, builder.body(), &instruction) else {
                return Ok(Edit::Keep);
            };
            split(builder, &Formula::new(&anything, FloatMode::default()), target, lowered, &instruction)
        },
    )
}

/// The largest legal access within the first `bytes` bytes.
fn largest(target: &Target, whole: Lowered, bytes: u32, alignment: u32) -> Option<MemoryAccess> {
    let shapes = [8, 16, 64, 32, whole.access.bits]
        .into_iter()
        .flat_map(|bits| [1, 2, 3, 4, 8, 16].map(|lanes| (bits, lanes)));
    shapes
        .map(|(bits, lanes)| whole.asked(bits, lanes, alignment))
        .filter(|&access| access.bytes() <= bytes && target.has_access(access))
        .max_by_key(|access| access.bytes())
}

/// `bits` bits from bit `first` of what `pieces` are when laid end to end.
fn extract<'a>(pieces: &[Term<'a>], mut first: u32, bits: u8) -> Term<'a> {
    let mut pieces = pieces;
    while first >= pieces[0].bits.into() {
        (first, pieces) = (first - u32::from(pieces[0].bits), &pieces[1..]);
    }
    let piece = pieces[0];
    if first + u32::from(bits) > piece.bits.into() {
        let [low, high] = [0, bits / 2].map(|at| extract(pieces, first + u32::from(at), bits / 2));
        return match bits {
            64 => low.join(high),
            _ => (low.unsigned(32) | high.unsigned(32) << i64::from(bits / 2)).unsigned(bits),
        };
    }
    match piece.bits {
        size if size == bits => piece,
        64 => extract(&[piece.halves().0, piece.halves().1], first, bits),
        _ => (piece.unsigned(32) >> i64::from(first)).unsigned(bits),
    }
}

fn lanes_of<'a>(pieces: &[Term<'a>], byte: u32, bits: u8, lanes: u8) -> Vec<Term<'a>> {
    (0..u32::from(lanes)).map(|lane| extract(pieces, byte * 8 + lane * u32::from(bits), bits)).collect()
}

pub(super) fn split<'a>(
    builder: &mut impl Build,
    formula: &'a Formula<'a>,
    target: &Target,
    lowered: Lowered,
    model: &Instruction<'_>,
) -> Result<Edit, PassError> {
    let whole = lowered.access;
    let mut pieces =
        if whole.writes { formula.lanes(builder, model.operands[lowered.position + 1]) } else { Vec::new() };
    let mut start = add_constant(builder, model.operands[lowered.position], lowered.displacement.into());
    let is_one_part = largest(target, lowered, whole.bytes(), lowered.alignment)
        .is_some_and(|it| it.bytes() == whole.bytes());
    if lowered.robustness(target) != Robustness::Unchecked
        && lowered.alignment < whole.bytes()
        && !is_one_part
    {
        // The later parts of an access just below 0 must not wrap around into the buffer.
        let far_outside = builder.constant(32, &[0xffff_ff00]);
        start = builder.umin(start, far_outside);
    }
    let is_displaced = is_one_part
        || lowered.displacement.saturating_add(whole.bytes() - 1) <= target.most_displacement(whole.space);
    let mut done = 0;
    while done < whole.bytes() {
        let (left, alignment) = (whole.bytes() - done, aligned_after(lowered.alignment, done.into()));
        let position = add_constant(builder, start, done.into());
        if let Some(part) = largest(target, lowered, left, alignment) {
            let stored = whole
                .writes
                .then(|| formula.build_vector(builder, &lanes_of(&pieces, done, part.bits, part.lanes)));
            let result = lowered.rebuild(
                builder,
                model,
                if is_displaced {
                    (model.operands[lowered.position], lowered.displacement + done, alignment)
                } else {
                    (position, 0, alignment)
                },
                (ValueType::number(part.bits, part.lanes), stored),
            );
            if !whole.writes {
                pieces.extend(formula.lanes(builder, result));
            }
            done += part.bytes();
            continue;
        }
        if !target.has_access(MemoryAccess::new(whole.space, whole.writes, 32, 1, 4)) {
            return unsupported(format!("the target cannot access a word of {} memory", whole.space));
        }
        if lowered.robustness(target) != Robustness::Unchecked && target.bounds_granularity(lowered.space) < 4
            || lowered.start_alignment < 4
        {
            return unsupported(
                "part of a word in a buffer that may start or end within that word, on a target that accesses only words",
            );
        }
        let bits = if left.min(alignment) >= 2 { 16 } else { 8 };
        let position = formula.input(builder, position);
        let shift = if alignment >= 4 { position.word(0) } else { (position.unsigned(32) & 3) << 3 };
        let word = formula.build_vector(builder, &[if alignment >= 4 { position } else { position & !3 }]);
        if whole.writes {
            let (value, kept) = (
                extract(&pieces, done * 8, bits).unsigned(32) << shift,
                !(shift.like(mask(bits) as i64) << shift),
            );
            store_within_word(builder, formula, lowered, model, word, [kept, value]);
        } else {
            let loaded = lowered.rebuild(builder, model, (word, 0, 4), (ValueType::WORD, None));
            pieces.push((formula.input(builder, loaded) >> shift).unsigned(bits));
        }
        done += u32::from(bits / 8);
    }
    Ok(if whole.writes {
        Edit::Remove
    } else {
        formula.build_vector(builder, &lanes_of(&pieces, 0, whole.bits, whole.lanes)).into()
    })
}

fn store_within_word<'a>(
    builder: &mut impl Build,
    formula: &'a Formula<'a>,
    lowered: Lowered,
    model: &Instruction<'_>,
    word: Source,
    [kept, value]: [Term<'a>; 2],
) {
    let mut operands = model.operands[..lowered.position].to_vec();
    operands.push(word);
    if lowered.access.space.is_private() {
        let load = LOADS[lowered.row];
        let old =
            builder.intrinsic(load, ValueType::WORD, &operands, &Attributes::new(load).with(ALIGNMENT, 4));
        let new = formula.build_vector(builder, &[formula.input(builder, old.into()) & kept | value]);
        lowered.rebuild(builder, model, (word, 0, 4), (ValueType::WORD, Some(new)));
        return;
    }
    let scope = if lowered.row == BY_OFFSET { Scope::Workgroup } else { Scope::Device };
    let attributes = Attributes::new(ATOMICS[lowered.row]).with(SCOPE, scope);
    for (op, term) in [(AluOp::Iand, kept), (AluOp::Ior, value)] {
        operands.truncate(lowered.position + 1);
        operands.push(formula.build_vector(builder, &[term]));
        builder.intrinsic(ATOMICS[lowered.row], ValueType::WORD, &operands, &attributes.with(OPERATION, op));
    }
}
