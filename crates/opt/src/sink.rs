//! Moves an instruction into the one arm that needs it.
//!
//! ```text
//! %a = fsqrt %x                          if %c {
//! if %c { store @out, %a }       =>          %a = fsqrt %x
//!                                            store @out, %a
//!                                        }
//! ```
//!
//! With the hoisting that value numbering does, this is global code motion. Nothing goes into a
//! loop, and nothing moves that has effects or depends on the other invocations.

use nacre_ir::{Block, Body, ConstructKind, Globals, Operation, PassContext, Role, Value};

/// How many levels of nesting an instruction is moved through.
const DEPTH: usize = 16;

/// The start of the innermost conditional arm after `home` that holds the blocks `first` to `last`.
fn arm_around(body: &Body, home: Block, (first, last): (Block, Block)) -> Option<Block> {
    let (mut list, mut found) = (body.list_start(first), None);
    for _ in 0..DEPTH {
        let Role::Arm(construct, arm) = body.role(list) else { return found };
        if list <= home {
            return found;
        }
        match body.kind(construct) {
            ConstructKind::Loop => found = None,
            ConstructKind::Scope => {}
            _ => found = found.or((last < body.arm_end(construct, arm as usize)).then_some(list)),
        }
        list = body.list_start(body.header(construct));
    }
    None
}

fn stays_in_its_loop(body: &Body, home: Block, block: Block) -> bool {
    body.loops().innermost(home).is_none_or(|repeated| body.contains(repeated, block))
}

pub(crate) fn sink(globals: &Globals, body: &mut Body, context: &mut PassContext) -> bool {
    if body.blocks().len() == 1 {
        return false;
    }
    // The first and last block in which each value is used.
    let mut spans: Vec<Option<(Block, Block)>> = vec![None; body.value_bound()];
    let note = |spans: &mut [Option<(Block, Block)>], value: Value, block: Block| {
        let span = spans[value.index()].get_or_insert((block, block));
        *span = (span.0.min(block), span.1.max(block));
    };
    let mut last_phis = vec![None; body.blocks().len()];
    for block in body.blocks() {
        body.block_operand(block).into_iter().for_each(|operand| note(&mut spans, operand, block));
        for phi in body.phis(block) {
            last_phis[block.index()] = Some(phi);
            for (operand, &from) in body.operands(phi).iter().zip(body.predecessors(block)) {
                note(&mut spans, operand.value, from);
            }
        }
    }
    let mut changed = false;
    for home in body.blocks().rev() {
        let mut previous = body.last(home);
        while let Some(value) = previous.filter(|&value| !matches!(body.operation(value), Operation::Phi)) {
            previous = body.previous(value);
            let mut block = home;
            if let Some(arm) = spans[value.index()]
                .filter(|span| span.0 > home)
                .and_then(|span| arm_around(body, home, span))
                && let motion = globals.motion(body, &body.instruction(value))
                && motion.is_pure()
                && (motion.may_leave_loop() || stays_in_its_loop(body, home, arm))
                && context.fire("sink")
            {
                body.move_to(
                    value,
                    arm,
                    last_phis[arm.index()].map_or(body.first(arm), |phi| body.next(phi)),
                );
                (block, changed) = (arm, true);
            }
            body.operands(value).iter().for_each(|operand| note(&mut spans, operand.value, block));
        }
    }
    changed
}
