//! Whether two bodies hold the same code, however their values are numbered.

use nacre_ir::{Body, Construct, Operation, SideTable, Source, Value};

fn is_same_construct(first: &Body, second: &Body, construct: Construct) -> bool {
    let describe = |body: &Body| {
        (body.kind(construct), body.hint(construct), body.header(construct), body.merge(construct))
    };
    describe(first) == describe(second)
        && first.arms(construct) == second.arms(construct)
        && first.cases(construct) == second.cases(construct)
}

/// The instruction of `second` that stands where each of `first` does, if their blocks are equally long.
fn counterparts(first: &Body, second: &Body) -> Option<SideTable<Value, Option<Value>>> {
    let mut counterparts = first.value_table(None);
    for block in first.blocks() {
        let mut others = second.instructions(block);
        for value in first.instructions(block) {
            counterparts[value] =
                Some(others.next().filter(|&it| second.operation(it) == first.operation(value))?);
        }
        if others.next().is_some() || first.terminator(block) != second.terminator(block) {
            return None;
        }
    }
    Some(counterparts)
}

pub(crate) fn is_same(first: &Body, second: &Body) -> bool {
    if (first.blocks().len(), first.constructs().len()) != (second.blocks().len(), second.constructs().len())
    {
        return false;
    }
    let Some(counterparts) = counterparts(first, second) else { return false };
    let is_same_source = |one: Source, other: Source| {
        let (one, other) = (first.explicit(one), second.explicit(other));
        let has_same_lane = |(at, other_at)| {
            first.constant_splat(one.value.lane(at)) == second.constant_splat(other.value.lane(other_at))
        };
        // What floats is known by what it is, and a constant by the lanes that are read.
        first.source_type(one) == second.source_type(other)
            && match (counterparts[one.value], first.operation(one.value)) {
                (Some(value), _) => other == Source { value, ..one },
                (None, operation) if operation != second.operation(other.value) => false,
                (None, Operation::Constant | Operation::Undef) => {
                    one.swizzle.iter().zip(other.swizzle.iter()).all(has_same_lane)
                }
                (None, _) => one.swizzle == other.swizzle,
            }
    };
    let is_same_instruction = |(value, counterpart): (Value, &Option<Value>)| {
        counterpart.is_none_or(|counterpart| {
            let (one, other) = (first.instruction(value), second.instruction(counterpart));
            (one.ty, one.flags, one.attributes, one.operands.len())
                == (other.ty, other.flags, other.attributes, other.operands.len())
                && one.operands.iter().zip(other.operands).all(|(&one, &other)| is_same_source(one, other))
        })
    };
    let has_same_operand = |block| match (first.block_operand(block), second.block_operand(block)) {
        (Some(one), Some(other)) => is_same_source(one.into(), other.into()),
        (one, other) => one == other,
    };
    counterparts.iter().all(is_same_instruction)
        && first.blocks().all(has_same_operand)
        && first.constructs().all(|construct| is_same_construct(first, second, construct))
}
