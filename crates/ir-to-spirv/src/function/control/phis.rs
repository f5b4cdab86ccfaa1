//! Phis: as `OpPhi`, or as variables where those serve better.
//!
//! A value that makes a detour does so in a variable, since phis at every level would cost their
//! number times the depth. The phis after a switch in a loop are variables too. Drivers turn a
//! switch into a chain of tests, which has a path through no case. On that path a phi keeps its value
//! from the last trip, and so takes a register round the whole loop. A variable can be cleared:
//!
//! ```text
//!                                        store %v, undef
//! switch %s { ... }                      switch %s { ... store %v, %a ... store %v, %b }
//! %r = phi %a, %b                  =>    %r = load %v
//! ```

use hashbrown::HashMap;
use nacre_ir::{Block, Body, Role, Value};
use nacre_spirv::Op;

use super::frames::{Frame, Frames};
use super::plan::Form;
use crate::code::FloatUse;
use crate::function::values::{Held, Values};
use crate::module::CarrierKind;
use crate::number::{Id, Words};

#[derive(Default)]
pub(super) struct Phis {
    variables: HashMap<Value, Id>,
}

/// The frame of the construct that a block follows or starts.
fn frame_of<'f>(frames: &'f Frames, body: &Body, block: Block) -> Option<&'f Frame> {
    match body.role(block) {
        Role::Merge(construct) | Role::Arm(construct, _) => Some(&frames[construct]),
        Role::Entry => None,
    }
}

/// The phis of a block, each with whether it is only ever a variable, which no edge has an operand for.
fn phis_of<'b>(
    frames: &Frames,
    body: &'b Body,
    block: Block,
) -> impl Iterator<Item = (Value, bool)> + use<'b> {
    let follows_switch_in_loop = matches!(body.role(block), Role::Merge(_))
        && body.predecessors(block).len() > 1
        && frame_of(frames, body, block)
            .is_some_and(|frame| frame.form == Form::Switch && frame.inside.looped.is_some());
    body.phis(block).map(move |phi| (phi, follows_switch_in_loop && body.ty(phi).is_number()))
}

impl Phis {
    /// In a loop the variable is cleared as its construct is entered, so that it is live only inside.
    fn variable(&mut self, values: &mut Values<'_, '_>, frames: &Frames, block: Block, phi: Value) -> Id {
        *self.variables.entry(phi).or_insert_with(|| {
            let carrier = values.carrier(phi);
            let variable = values.code.temporary(carrier);
            let frame = frame_of(frames, values.body, block).filter(|frame| frame.inside.looped.is_some());
            if let (Some(frame), CarrierKind::Number(_)) = (frame, carrier.kind) {
                let (undefined, current) =
                    (values.undefined(carrier), values.code.graph.revisit(frame.header));
                values.code.statement(Op::Store, &[variable, undefined]);
                values.code.graph.revisit(current);
            }
            variable
        })
    }

    fn load(&mut self, values: &mut Values<'_, '_>, frames: &Frames, block: Block, phi: Value) -> Id {
        let (variable, carrier) = (self.variable(values, frames, block, phi), values.carrier(phi));
        values.code.op(Op::Load, carrier.ty, &[variable])
    }

    /// Sends what the phis of `block` take on one of its edges, and gives the operands of that edge.
    /// A detour has none.
    pub(super) fn send(
        &mut self,
        values: &mut Values<'_, '_>,
        frames: &Frames,
        (block, edge): (Block, usize),
        is_detour: bool,
    ) -> Words {
        let mut operands = Words::new();
        for (phi, is_variable) in phis_of(frames, values.body, block) {
            let carrier = values.carrier(phi);
            let id = values.carry(values.body.operand(phi, edge), carrier);
            if is_variable || is_detour {
                let variable = self.variable(values, frames, block, phi);
                values.code.statement(Op::Store, &[variable, id]);
            } else {
                operands.push(id);
            }
        }
        operands
    }

    /// The operands of the edge by which a detour arrives at `block`.
    pub(super) fn arrive(&mut self, values: &mut Values<'_, '_>, frames: &Frames, block: Block) -> Words {
        let phis = phis_of(frames, values.body, block).filter(|(_, is_variable)| !is_variable);
        phis.map(|(phi, _)| self.load(values, frames, block, phi)).collect()
    }

    /// The ids that the current node's edges give for the phis of `block`.
    pub(super) fn merge(
        &mut self,
        values: &mut Values<'_, '_>,
        frames: &Frames,
        block: Block,
        has_back_edge: bool,
    ) -> Words {
        let only = if has_back_edge { None } else { values.code.graph.take_only_operands() };
        let (mut ids, mut position) = (Words::new(), 0);
        for (phi, is_variable) in phis_of(frames, values.body, block) {
            let carrier = values.carrier(phi);
            let id = match &only {
                _ if is_variable => self.load(values, frames, block, phi),
                Some(operands) => {
                    operands.get(position).copied().unwrap_or_else(|| values.undefined(carrier))
                }
                None => {
                    let id = values.code.module.fresh();
                    values.code.graph.add_phi(carrier.ty, id, |_| values.code.module.undefined(carrier));
                    id
                }
            };
            if is_variable || only.is_none() {
                values.own(phi, Held::of(carrier, id), FloatUse::Moves);
            }
            position += usize::from(!is_variable);
            ids.push(id);
        }
        ids
    }

    /// Merges the phis of `block`, and gives them to the code that follows.
    pub(super) fn define(
        &mut self,
        values: &mut Values<'_, '_>,
        frames: &Frames,
        block: Block,
        has_back_edge: bool,
    ) {
        let (body, ids) = (values.body, self.merge(values, frames, block, has_back_edge));
        for (phi, id) in body.phis(block).zip(ids) {
            let carrier = values.carrier(phi);
            values.define(phi, Held::of(carrier, id));
        }
    }
}
