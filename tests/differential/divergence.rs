//! The divergence analysis, against what really diverges.

use std::collections::HashMap;

use nacre::interp::Host;
use nacre::ir::text::Listing;
use nacre::ir::{AluOp, Block, Function, Instruction, Module, Operation, Value};

use crate::harness::{Failure, Program, Verdict};
use crate::run::{Device, Outcome};
use crate::setup::Setup;

/// Finds the first value that is claimed to be uniform, but is not.
struct Witness {
    /// For each value that is claimed to be uniform, the value of the program that it shows.
    claims: HashMap<(Function, Value), (Value, Block)>,
    broken: Option<(Function, (Value, Block))>,
}

impl Host for Witness {
    fn observes(&self) -> bool {
        true
    }

    fn observe(&mut self, function: Function, value: Value, results: &[Option<&[u64]>]) {
        let defined: Vec<_> = results.iter().flatten().collect();
        if defined.windows(2).any(|pair| pair[0] != pair[1]) {
            self.broken = self.broken.or(self.claims.get(&(function, value)).map(|&claim| (function, claim)));
        }
    }
}

fn symptom(module: &Module, setup: &Setup, device: Device) -> Option<String> {
    let (mut probed, mut claims) = (module.clone(), HashMap::new());
    for (function, data) in probed.functions_mut().iter_mut() {
        let (old, body) = (module.functions()[function].body.as_ref()?, data.body.as_mut()?);
        let divergence = module.divergence(function)?;
        for block in old.blocks() {
            let uniform = old.instructions(block).filter(|&value| !divergence.is_divergent(value));
            claims.extend(uniform.map(|value| ((function, value), (value, block))));
            // A copy shows what a value from another block is here, such as after its loop.
            let users = old.instructions(block).filter(|&user| old.operation(user) != Operation::Phi);
            let read = users.flat_map(|user| old.operands(user)).map(|operand| operand.value);
            for value in read.chain(old.block_operand(block)) {
                let is_foreign = old.block(value).is_some_and(|home| home != block);
                if is_foreign && old.ty(value).is_number() && !divergence.is_divergent_at(value, block) {
                    let operands = [old.explicit(value.into())];
                    let copy = Instruction::new(Operation::Alu(AluOp::Imov), old.ty(value), &operands);
                    claims.insert((function, body.insert(block, None, copy)), (value, block));
                }
            }
        }
    }
    let mut witness = Witness { claims, broken: None };
    Outcome::observed(&probed, setup, device, &mut witness).ok()?;
    let (function, (value, block)) = witness.broken?;
    let text = Listing::new(module).instruction(function, value);
    Some(format!("divergent: `{text}` is claimed to be uniform in block {}", block.index()))
}

pub(crate) fn is_sound(program: &Program) -> Verdict {
    let (setup, device) = (program.setup.clone(), program.device);
    let symptom = move |module: &Module| symptom(module, &setup, device);
    let Some(message) = symptom(&program.module) else { return Ok(()) };
    let (subject, input) = ("the divergence analysis".into(), program.module.clone());
    Err(Box::new(Failure { subject, input, message, symptom: Box::new(symptom) }))
}
