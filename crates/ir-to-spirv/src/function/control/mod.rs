//! Structured control flow: the SPIR-V construct for each of the IR's.

mod frames;
mod jumps;
mod phis;
mod plan;

use std::collections::BTreeSet;

use nacre_ir::{AluOp, Block, Construct, Hint, Role, Terminator};
use nacre_ir_opcodes::BaseType;
use nacre_spirv::{LoopControl, Op, SelectionControl};

use self::frames::{Frame, Frames, Reach, Target, direct_targets, reach};
use self::jumps::Jumps;
use self::phis::Phis;
use self::plan::{Form, bare_jump, latch_jump, plan};
use super::instruction::Instructions;
use super::signature::Signatures;
use super::values::Values;
use crate::graph::{Exit, Heading, Node, Route, Successor};
use crate::module::Carrier;
use crate::number::{Class, Id};

/// SPIR-V's limits.
const DEEPEST: usize = 1023;
const MOST_CASES: usize = 16383;

struct Control<'v, 'a, 'm> {
    values: &'v mut Values<'a, 'm>,
    frames: Frames,
    phis: Phis,
}

/// Writes the blocks of a function whose result goes in this carrier.
pub(super) fn write(values: &mut Values<'_, '_>, signatures: &Signatures, result: Option<Carrier>) {
    let (body, forms) = (values.body, plan(values.body));
    let mut instructions = Instructions::new(values, signatures);
    let mut control = Control { values, frames: Frames::new(), phis: Phis::default() };
    for block in body.blocks() {
        if !control.start_block(block) {
            if let Role::Arm(construct, _) | Role::Merge(construct) = body.role(block) {
                instructions.skip_block(control.values, block, control.frames[construct].header);
            }
            continue;
        }
        instructions.write_block(control.values, block);
        match body.terminator(block) {
            Terminator::Enter(construct) => control.enter(construct, forms[construct]),
            Terminator::Break(construct) if forms[construct] == Form::Transparent => {}
            Terminator::Break(_) | Terminator::Continue(_) | Terminator::Fallthrough => {
                let to = control.jumps().jump(block);
                control.end(Exit::Branch(to));
            }
            Terminator::Return if !control.values.code.graph.has_ended() => {
                let returned = body.block_operand(block).zip(result);
                match returned.map(|(value, carrier)| control.values.carry(value, carrier)) {
                    Some(id) => control.values.code.leave(Op::ReturnValue, &[id]),
                    None => control.values.code.leave(Op::Return, &[]),
                }
            }
            _ => {}
        }
    }
}

impl<'a, 'm> Control<'_, 'a, 'm> {
    fn jumps(&mut self) -> Jumps<'_, 'a, 'm> {
        Jumps { values: self.values, frames: &mut self.frames, phis: &mut self.phis }
    }

    fn open(&mut self, node: Node, header: Node) {
        self.values.code.graph.open(node, header);
    }

    fn end(&mut self, exit: Exit) {
        self.values.code.graph.end(exit);
    }

    /// The edge by which a construct is entered at the arm that `block` starts.
    fn entering_edge(&mut self, node: Node, block: Block) -> Successor {
        let operands = self.phis.send(self.values, &self.frames, (block, 0), false);
        self.values.code.graph.edge(node, Route::Arrived, operands)
    }

    /// Opens the node of a block, unless the block has been written as part of a branch.
    fn start_block(&mut self, block: Block) -> bool {
        match self.values.body.role(block) {
            Role::Entry => true,
            Role::Arm(construct, arm) => {
                let Frame { form, header, ref arms, .. } = self.frames[construct];
                let Some(node) = arms[arm as usize] else {
                    return matches!(form, Form::Transparent | Form::Body);
                };
                self.open(node, header);
                if !matches!(form, Form::Loop(_)) {
                    self.phis.define(self.values, &self.frames, block, false);
                }
                true
            }
            Role::Merge(construct) => self.close(construct, block),
        }
    }

    fn enter(&mut self, construct: Construct, form: Form) {
        let (body, header) = (self.values.body, self.values.code.graph.current());
        let outside = reach(&self.frames, body, body.header(construct));
        let mut inside = Reach { breakable: Some(construct), depth: outside.depth + 1, ..outside };
        match form {
            Form::Transparent | Form::Body | Form::Latch => inside = outside,
            Form::Selection => inside.breakable = outside.breakable,
            Form::WrappedSelection => inside.depth += 1,
            Form::Loop(_) => inside.looped = Some(construct),
            Form::Switch | Form::Once => {}
        }
        self.values.code.module.within(inside.depth, DEEPEST, "levels of nested control flow");
        let merge = match (form, outside.looped) {
            (Form::Body, Some(looped)) => self.frames[looped].second,
            (Form::Transparent | Form::Latch, _) => header,
            _ => self.values.code.node(),
        };
        let arms = vec![None; body.arms(construct).len()];
        let pushed = self.frames.push(Frame {
            form,
            inside,
            header,
            merge,
            second: merge,
            arms,
            passing: BTreeSet::new(),
        });
        debug_assert_eq!(pushed, construct);
        match form {
            Form::Transparent | Form::Body => {}
            Form::Latch => {
                let condition = self.condition(construct);
                let [then, otherwise] = [0, 1].map(|arm| {
                    self.jumps()
                        .jump(latch_jump(body, construct, arm).expect("each arm of a latch only jumps"))
                });
                self.end(Exit::Conditional { condition, then, otherwise });
            }
            Form::Once => self.frames[construct].arms[0] = Some(self.single_case(merge)),
            Form::Selection => self.selection(construct),
            Form::WrappedSelection => {
                let case = self.single_case(merge);
                self.open(case, header);
                self.frames[construct].second = self.values.code.node();
                self.selection(construct);
            }
            Form::Switch => self.switch(construct),
            Form::Loop(_) => self.enter_loop(construct),
        }
    }

    fn condition(&mut self, construct: Construct) -> Id {
        let body = self.values.body;
        self.values.truth(body.block_operand(body.header(construct)).expect("an `if` has a condition"))
    }

    fn head_selection(&mut self, merge: Node, hint: Hint) {
        let control = match hint {
            Hint::Always => SelectionControl::Flatten,
            Hint::Never => SelectionControl::DontFlatten,
            _ => SelectionControl::None,
        };
        self.values.code.graph.head(Heading::Selection { merge, control });
    }

    /// Ends the current node with a switch of one case, and gives the node of that case.
    fn single_case(&mut self, merge: Node) -> Node {
        let code = &mut self.values.code;
        let (case, selector) = (code.node(), code.module.index(0));
        let default = code.graph.plain_edge(case);
        self.head_selection(merge, Hint::Unspecified);
        self.end(Exit::Switch { selector, is_wide: false, default, cases: Vec::new() });
        case
    }

    fn selection(&mut self, construct: Construct) {
        let (body, condition) = (self.values.body, self.condition(construct));
        let Frame { form, second: merge, inside, .. } = self.frames[construct];
        let own = Terminator::Break(construct);
        let mut bare = [0, 1].map(|arm| bare_jump(body, construct, arm).filter(|_| form == Form::Selection));
        // A choice between going on and leaving a loop or a switch needs no construct.
        let is_exit =
            |block: Block| direct_targets(&self.frames, inside).any(|to| Target::of(body, block) == Some(to));
        let is_plain_branch = match bare {
            [Some(then), Some(otherwise)] => [(then, otherwise), (otherwise, then)]
                .iter()
                .any(|&(a, b)| is_exit(a) && body.terminator(b) == own),
            _ => false,
        };
        if !is_plain_branch {
            bare = bare.map(|block| block.filter(|block| body.terminator(*block) == own));
            bare[0] = bare[0].filter(|_| bare[1].is_none());
        }
        let [then, otherwise] = [0, 1].map(|arm| match bare[arm] {
            Some(block) => self.jumps().jump(block),
            None => {
                let node = self.values.code.node();
                self.frames[construct].arms[arm] = Some(node);
                self.values.code.graph.plain_edge(node)
            }
        });
        if !is_plain_branch {
            self.head_selection(merge, body.hint(construct));
        }
        self.end(Exit::Conditional { condition, then, otherwise });
    }

    fn switch(&mut self, construct: Construct) {
        let (body, values) = (self.values.body, &mut *self.values);
        let mut selector =
            values.number(body.block_operand(body.header(construct)).expect("a switch has a selector"));
        if selector.shape.bits < 32 && values.profile.lacks(BaseType::Uint, selector.shape.bits) {
            selector = values.alu().apply(AluOp::U2u32, &[selector]);
        }
        // A narrow signed literal would have to be sign-extended.
        let bits = selector.shape.bits;
        let selector = if bits < 32 {
            values.code.id_as(selector, Class::Uint)
        } else {
            values.code.integer_id(selector, Class::Int)
        };
        let (mut default, mut cases) = (None, Vec::new());
        for (arm, (case, &block)) in body.cases(construct).iter().zip(body.arms(construct)).enumerate() {
            let node = self.values.code.node();
            self.frames[construct].arms[arm] = Some(node);
            if case.is_default() {
                default = Some(self.entering_edge(node, block));
            } else if !case.values().is_empty() {
                let to = self.entering_edge(node, block);
                cases.extend(case.values().iter().map(|value| (*value, to)));
            }
        }
        self.values.code.module.within(cases.len(), MOST_CASES, "cases in a switch");
        self.head_selection(self.frames[construct].merge, body.hint(construct));
        self.end(Exit::Switch {
            selector,
            is_wide: bits == 64,
            default: default.expect("a switch has a default"),
            cases,
        });
    }

    fn enter_loop(&mut self, construct: Construct) {
        let (body, first) = (self.values.body, self.values.body.arms(construct)[0]);
        let [header, start, continuing] = [(); 3].map(|()| self.values.code.node());
        let to = self.entering_edge(header, first);
        self.end(Exit::Branch(to));
        self.open(header, header);
        self.phis.define(self.values, &self.frames, first, true);
        let frame = &mut self.frames[construct];
        (frame.header, frame.second, frame.arms[0]) = (header, continuing, Some(start));
        let control = match body.hint(construct) {
            Hint::Always => LoopControl::Unroll,
            Hint::Never => LoopControl::DontUnroll,
            _ => LoopControl::None,
        };
        let graph = &mut self.values.code.graph;
        graph.head(Heading::Loop { merge: frame.merge, continuing, control });
        let to = graph.plain_edge(start);
        graph.end(Exit::Branch(to));
    }

    /// Ends a construct and opens its merge block, unless that has been written as part of a branch.
    fn close(&mut self, construct: Construct, block: Block) -> bool {
        let body = self.values.body;
        let Frame { form, header, merge, second, .. } = self.frames[construct];
        match form {
            Form::Latch => return false,
            Form::Transparent => {
                for phi in body.phis(block) {
                    let held = self.values.held(body.operand(phi, 0));
                    self.values.define(phi, held);
                }
                return body.is_reachable(block);
            }
            Form::WrappedSelection => self.open(second, header),
            Form::Loop(None) => {
                self.open(second, header);
                let operands = self.phis.merge(self.values, &self.frames, body.arms(construct)[0], false);
                let to = self.values.code.graph.edge(header, Route::Arrived, operands);
                self.end(Exit::Branch(to));
            }
            _ => {}
        }
        self.open(merge, header);
        self.phis.define(self.values, &self.frames, block, false);
        self.jumps().dispatch(construct);
        true
    }
}
