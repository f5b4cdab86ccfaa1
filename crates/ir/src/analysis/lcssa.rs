//! Puts a body into loop-closed SSA form: a value leaves its loop only through a phi.
//!
//! ```text
//! loop {                          loop {
//!   %i = phi ...                    %i = phi ...
//!   if %done { break }     =>       if %done { break as e0 }
//! }                               }
//!                                 %last = phi e0: %i
//! store @out, %i                  store @out, %last
//! ```
//!
//! A value that is uniform in a loop and divergent after it then has a name for each. A logical
//! pointer or a handle may not have a phi, so it is computed again after the loop instead.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Use;
use crate::{
    Block, Body, Construct, Globals, Instruction, Module, Operation, Pass, PassContext, PassError, Source,
    Value,
};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Phi,
    Again,
}

/// How `value` can be had after its loop.
fn way_out(globals: &Globals, body: &Body, value: Value) -> Option<Way> {
    let instruction = body.instruction(value);
    if globals.types().may_have_phi(instruction.ty) || instruction.operation == Operation::Phi {
        return Some(Way::Phi);
    }
    globals.motion(body, &instruction).is_pure().then_some(Way::Again)
}

/// The loop that `value` must leave to be read in `block`, and how.
fn crossing(globals: &Globals, body: &Body, value: Value, block: Block) -> Option<(Construct, Way)> {
    let home = body.loops().innermost(body.block(value)?).filter(|&home| !body.contains(home, block))?;
    Some((home, way_out(globals, body, value)?))
}

impl Body {
    fn open_uses<'a>(&'a self, globals: &'a Globals) -> impl Iterator<Item = Use> + 'a {
        let is_open =
            |&(value, place): &(Value, Use)| crossing(globals, self, value, place.block(self)).is_some();
        self.uses().filter(is_open).map(|(_, place)| place)
    }

    /// Whether the body is in loop-closed SSA form: what a loop defines is read only in the loop,
    /// or by a phi on an edge that leaves it. A logical pointer or a handle that comes from a
    /// call or from writable memory is exempt, since it can neither have a phi nor be recomputed.
    pub fn is_loop_closed(&self, globals: &Globals) -> bool {
        self.open_uses(globals).next().is_none()
    }

    /// Puts the body into [loop-closed](Self::is_loop_closed) form, and returns whether it changed.
    /// Optimizing takes the new phis out again.
    pub fn close_loops(&mut self, globals: &Globals) -> bool {
        let mut pending: Vec<Use> = self.open_uses(globals).collect();
        if pending.is_empty() {
            return false;
        }
        let old_bound = self.value_bound();
        // A copy ranks as its original does in program order.
        let mut ranks = self.value_table(0);
        let in_order = self.blocks().flat_map(|block| self.instructions(block));
        in_order.zip(0u32..).for_each(|(value, rank)| ranks[value] = rank);
        let (mut stand_ins, mut copies) = (HashMap::new(), Vec::new());
        while let Some(place) = pending.pop() {
            let block = place.block(self);
            let source = match place {
                Use::Operand(user, index) => Some(self.operands(user)[index as usize]),
                Use::Terminator(block) => self.block_operand(block).map(Source::from),
            };
            let Some(mut source) = source else { continue };
            while let Some((home, way)) = crossing(globals, self, source.value, block) {
                // Every path from the loop to the use passes this merge block.
                let landing = self.dominance().first_dominator_from(self.merge(home), block);
                let inner = source.value;
                source.value = *stand_ins.entry((inner, landing)).or_insert_with(|| {
                    let outer = self.add_stand_in(inner, landing, way);
                    ranks.push(ranks[inner]);
                    copies.extend((way == Way::Again).then_some((landing, ranks[inner], outer)));
                    pending.extend(
                        (0..self.operands(outer).len() as u32).map(|index| Use::Operand(outer, index)),
                    );
                    outer
                });
            }
            match place {
                Use::Operand(user, index) => self.set_operand(user, index as usize, source),
                Use::Terminator(block) => self.set_block_operand(block, Some(source.value)),
            }
        }
        copies.sort_unstable();
        for group in copies.chunk_by(|left, right| left.0 == right.0) {
            let is_old_code =
                |&value: &Value| value.index() < old_bound && self.operation(value) != Operation::Phi;
            let before = self.instructions(group[0].0).find(is_old_code);
            group.iter().for_each(|&(block, _, copy)| self.move_to(copy, block, before));
        }
        true
    }

    fn add_stand_in(&mut self, value: Value, block: Block, way: Way) -> Value {
        let Instruction { operation, ty, flags, operands, attributes } = self.instruction(value);
        if way == Way::Phi {
            let operands = vec![value.into(); self.predecessors(block).len()];
            let flags = self.flags_for_phi(value);
            return self.insert(
                block,
                self.first(block),
                Instruction::new(Operation::Phi, ty, &operands).with_flags(flags),
            );
        }
        let (operands, attributes) =
            (SmallVec::<[_; 4]>::from(operands), SmallVec::<[_; 4]>::from(attributes));
        let copy = self.insert(
            block,
            None,
            Instruction { operation, ty, flags, operands: &operands, attributes: &attributes },
        );
        if let Some(location) = self.location(value) {
            self.set_location(copy, location);
        }
        copy
    }
}

/// The pass `lcssa`, which calls [`Body::close_loops`] on every function.
#[derive(Clone, Copy, Debug, Default)]
pub struct CloseLoops;

impl Pass for CloseLoops {
    fn name(&self) -> &'static str {
        "lcssa"
    }

    fn summary(&self) -> &'static str {
        "Makes values leave their loops only through phis"
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        let (globals, functions) = module.parts_mut();
        let bodies = functions.bodies_mut();
        Ok(bodies.fold(false, |changed, body| body.close_loops(globals) | changed))
    }
}
