//! Following single lanes through a body: where one comes from, and whether anything needs it.

use nacre_ir::{AluOp, Body, Operation, SideTable, Source, Value};

/// The lane that lane `lane` of `value` is a copy of.
pub(super) fn origin(body: &Body, value: Value, lane: u8) -> Source {
    let mut source = value.lane(lane);
    loop {
        let (operands, lane) = (body.operands(source.value), source.swizzle.get(0));
        source = match body.operation(source.value) {
            Operation::Alu(AluOp::Imov) => operands[0].lane(lane),
            Operation::Alu(op) if op.is_vec() => operands[usize::from(lane)].lane(0),
            _ => return source,
        };
    }
}

/// For each value, a bit for each lane that an effect or a branch may depend on.
pub(super) fn needed(body: &Body) -> SideTable<Value, u16> {
    let mut needed = body.value_table(0u16);
    // Only arithmetic and phis work lane by lane. All else needs its operands whole.
    let is_lanewise = |value| match body.operation(value) {
        // A lane that nothing needs can still divide by zero.
        Operation::Alu(op) => !op.info().has_undefined_corner(),
        operation => operation == Operation::Phi,
    };
    let mut pending: Vec<(Value, u16)> = Vec::new();
    for value in body.values().filter(|&value| !is_lanewise(value)) {
        pending.extend(
            body.operands(value)
                .iter()
                .map(|&operand| (operand.value, body.explicit(operand).swizzle.mask())),
        );
    }
    pending.extend(body.blocks().filter_map(|block| Some((body.block_operand(block)?, u16::MAX))));
    while let Some((value, lanes)) = pending.pop() {
        let new = lanes & !needed[value];
        needed[value] |= new;
        if new == 0 || !is_lanewise(value) {
            continue;
        }
        for (index, &operand) in body.operands(value).iter().enumerate() {
            let swizzle = body.explicit(operand).swizzle;
            let lanes = match body.operation(value) {
                Operation::Alu(op) if op.is_vec() => {
                    if new >> index & 1 == 1 {
                        swizzle.mask()
                    } else {
                        0
                    }
                }
                Operation::Alu(op)
                    if op.info().inputs()[index].lanes() != 0 || op.info().output().lanes() != 0 =>
                {
                    swizzle.mask()
                }
                _ => (0..)
                    .zip(swizzle.iter())
                    .fold(0, |all, (position, lane)| all | (new >> position & 1) << lane),
            };
            pending.push((operand.value, lanes));
        }
    }
    needed
}
