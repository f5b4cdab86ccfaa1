//! Structured control flow.
//!
//! SPIR-V can only leave the innermost loop or switch, or repeat the innermost loop. Any other exit
//! takes a detour: it leaves the innermost one, and a phi at that merge block says where it is
//! going, so that tests there send it on. Nothing else runs on the way, so every reconvergence
//! point stays where it was.
//!
//! ```text
//! ^outer: loop {                          loop {
//!   loop { if %c { break ^outer } }   =>    loop { if %c { break } }
//!   ...                                     %leaving = phi true, false
//! }                                         if %leaving { break }
//! ```
//!
//! Values make a detour in variables. Phis at every level would cost their number times the depth.

use std::collections::BTreeSet;

use nacre_ir::{Block, Construct, Hint, Role, Terminator, Value};
use nacre_spirv::{LoopControl, Op, SelectionControl};

use super::Emitter;
use super::graph::Route;
use super::plan::{Form, bare_jump, latch_jump, plan};
use crate::number::{Class, Shape};
use crate::output::{Id, Words};

/// SPIR-V's limits.
const DEEPEST: usize = 1023;
const MOST_CASES: usize = 16383;

/// The end of a jump.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Merge(Construct),
    Repeat(Construct),
}

impl Target {
    /// Never 0, which stands for having arrived.
    fn number(self) -> u32 {
        match self {
            Self::Merge(construct) => 2 * construct.index() as u32 + 1,
            Self::Repeat(construct) => 2 * construct.index() as u32 + 2,
        }
    }
}

/// What can be left without a detour from some place.
#[derive(Clone, Copy, Default)]
struct Reach {
    /// The innermost loop or switch.
    breakable: Option<Construct>,
    looped: Option<Construct>,
    depth: usize,
}

pub(super) struct Frame {
    form: Form,
    inside: Reach,
    /// The node that enters it, which for a loop is also the one that it repeats at.
    header: usize,
    merge: usize,
    /// A loop's continue target, or the merge block of the selection inside a wrapping switch.
    second: usize,
    /// The node of each arm; none for one that is only a branch from the header.
    arms: Vec<Option<usize>>,
    /// The targets of the detours that pass through the merge block.
    passing: BTreeSet<Target>,
}

impl Emitter<'_, '_> {
    pub(super) fn walk(&mut self) {
        let (body, forms) = (self.body, plan(self.body));
        for block in body.blocks() {
            if !self.start_block(block) {
                continue;
            }
            body.instructions(block).skip(body.phis(block).count()).for_each(|value| self.instruction(value));
            match body.terminator(block) {
                Terminator::Enter(construct) => self.enter(construct, forms[construct.index()]),
                Terminator::Break(construct) if self.frames[construct.index()].form == Form::Transparent => {}
                Terminator::Break(_) | Terminator::Continue(_) | Terminator::Fallthrough => {
                    let label = self.jump(block);
                    self.exit(Op::Branch, &[label]);
                }
                Terminator::Return if !self.has_exit() => {
                    let returned = body.block_operand(block).zip(self.result);
                    match returned.map(|(value, carrier)| self.carry(value, carrier)) {
                        Some(id) => self.exit(Op::ReturnValue, &[id]),
                        None => self.exit(Op::Return, &[]),
                    }
                }
                _ => {}
            }
        }
    }

    fn reach(&self, block: Block) -> Reach {
        self.body.parent(block).map_or_else(Reach::default, |parent| self.frames[parent.index()].inside)
    }

    /// Opens the node of a block, unless the block has been written as part of a branch.
    fn start_block(&mut self, block: Block) -> bool {
        match self.body.role(block) {
            Role::Entry => true,
            Role::Arm(construct, arm) => {
                let Frame { form, header, ref arms, .. } = self.frames[construct.index()];
                let Some(node) = arms[arm as usize] else {
                    return matches!(form, Form::Transparent | Form::Body);
                };
                self.open(node, header);
                if !matches!(form, Form::Loop(_)) {
                    let ids = self.merge_operands(block, false);
                    self.define_phis(block, &ids);
                }
                true
            }
            Role::Merge(construct) => self.close(construct, block),
        }
    }

    fn enter(&mut self, construct: Construct, form: Form) {
        let (body, block) = (self.body, self.body.header(construct));
        let outside = self.reach(block);
        let mut inside = Reach { breakable: Some(construct), depth: outside.depth + 1, ..outside };
        match form {
            Form::Transparent | Form::Body | Form::Latch => inside = outside,
            Form::Selection => inside.breakable = outside.breakable,
            Form::WrappedSelection => inside.depth += 1,
            Form::Loop(_) => inside.looped = Some(construct),
            Form::Switch | Form::Once => {}
        }
        self.out.within(inside.depth, DEEPEST, "levels of nested control flow");
        let merge = match (form, outside.looped) {
            (Form::Body, Some(looped)) => self.frames[looped.index()].second,
            (Form::Transparent | Form::Latch, _) => 0,
            _ => self.node(),
        };
        let arms = vec![None; body.arms(construct).len()];
        self.frames.push(Frame {
            form,
            inside,
            header: self.out.current,
            merge,
            second: merge,
            arms,
            passing: BTreeSet::new(),
        });
        match form {
            Form::Transparent | Form::Body => {}
            Form::Latch => {
                let condition = self.condition(block);
                let [then, otherwise] =
                    [0, 1].map(|arm| latch_jump(body, construct, arm).map_or(0, |block| self.jump(block)));
                self.exit(Op::BranchConditional, &[condition, then, otherwise]);
            }
            Form::Once => self.frames[construct.index()].arms[0] = Some(self.single_case(merge)),
            Form::Selection => self.selection(construct),
            Form::WrappedSelection => {
                let case = self.single_case(merge);
                self.open(case, case);
                self.frames[construct.index()].second = self.node();
                self.selection(construct);
            }
            Form::Switch => self.switch(construct),
            Form::Loop(_) => self.enter_loop(construct),
        }
    }

    fn condition(&mut self, block: Block) -> Id {
        self.body.block_operand(block).map_or(0, |value| self.truth(value))
    }

    /// A boolean, which may have been lowered to 32 bits, as SPIR-V's.
    pub(super) fn truth(&mut self, value: Value) -> Id {
        let (number, out) = (self.number(value), &mut *self.out);
        let truth = if number.shape.bits == 1 { number } else { alu!(out, Ine(number, int(0))) };
        out.id(truth)
    }

    fn selection_merge(&mut self, merge: usize, hint: Hint) {
        let control = match hint {
            Hint::Always => SelectionControl::Flatten,
            Hint::Never => SelectionControl::DontFlatten,
            _ => SelectionControl::None,
        };
        self.exit(Op::SelectionMerge, &[self.nodes[merge].label, control.0]);
    }

    /// Ends the current node with a switch of one case, and gives the node of that case.
    fn single_case(&mut self, merge: usize) -> usize {
        let case = self.node();
        let operands = [self.out.word(0), self.plain_edge(case)];
        self.selection_merge(merge, Hint::Unspecified);
        self.exit(Op::Switch, &operands);
        case
    }

    fn selection(&mut self, construct: Construct) {
        let body = self.body;
        let condition = self.condition(body.header(construct));
        let Frame { form, second: merge, .. } = self.frames[construct.index()];
        let own = Terminator::Break(construct);
        let mut bare = [0, 1].map(|arm| bare_jump(body, construct, arm).filter(|_| form == Form::Selection));
        // A choice between going on and leaving a loop or a switch needs no construct.
        let is_exit = |block: Block| {
            body.terminator(block) != own
                && self.target(block).is_some_and(|to| self.is_direct(to, self.reach(block)))
        };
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
            Some(block) => self.jump(block),
            None => {
                let node = self.node();
                self.frames[construct.index()].arms[arm] = Some(node);
                self.plain_edge(node)
            }
        });
        if !is_plain_branch {
            self.selection_merge(merge, body.hint(construct));
        }
        self.exit(Op::BranchConditional, &[condition, then, otherwise]);
    }

    fn switch(&mut self, construct: Construct) {
        let body = self.body;
        let Some(selector) = body.block_operand(body.header(construct)) else { return };
        let (mut selector, out) = (self.number(selector), &mut *self.out);
        if selector.shape.bits < 32
            && (selector.shape.bits == 1 || !out.computes(Class::Uint, selector.shape.bits))
        {
            selector = alu!(out, U2u32(selector));
        }
        // A narrow signed literal would have to be sign-extended.
        let bits = selector.shape.bits;
        let selector =
            if bits < 32 { out.id_as(selector, Class::Uint) } else { out.integer_id(selector, Class::Uint) };
        let mut operands = vec![selector, 0];
        let mut count = 0;
        for (arm, (case, &block)) in body.cases(construct).iter().zip(body.arms(construct)).enumerate() {
            let node = self.node();
            self.frames[construct.index()].arms[arm] = Some(node);
            if !case.is_default() && case.values().is_empty() {
                continue;
            }
            let phi_operands = self.phi_operands(block, 0);
            let label = self.edge(node, Route::Arrived, phi_operands);
            if case.is_default() {
                operands[1] = label;
                continue;
            }
            count += case.values().len();
            for &value in case.values() {
                operands.extend(
                    [value as u32]
                        .into_iter()
                        .chain((bits == 64).then_some((value >> 32) as u32))
                        .chain([label]),
                );
            }
        }
        self.out.within(count, MOST_CASES, "cases in a switch");
        self.selection_merge(self.frames[construct.index()].merge, body.hint(construct));
        self.exit(Op::Switch, &operands);
    }

    fn enter_loop(&mut self, construct: Construct) {
        let first = self.body.arms(construct)[0];
        let (header, start, second) = (self.node(), self.node(), self.node());
        let operands = self.phi_operands(first, 0);
        let label = self.edge(header, Route::Arrived, operands);
        self.exit(Op::Branch, &[label]);
        self.open(header, header);
        let ids = self.merge_operands(first, true);
        self.define_phis(first, &ids);
        let frame = &mut self.frames[construct.index()];
        (frame.header, frame.second, frame.arms[0]) = (header, second, Some(start));
        let merge = frame.merge;
        let control = match self.body.hint(construct) {
            Hint::Always => LoopControl::Unroll,
            Hint::Never => LoopControl::DontUnroll,
            _ => LoopControl::None,
        };
        self.exit(Op::LoopMerge, &[self.nodes[merge].label, self.nodes[second].label, control.0]);
        let label = self.plain_edge(start);
        self.exit(Op::Branch, &[label]);
    }

    fn target(&self, block: Block) -> Option<Target> {
        match self.body.terminator(block) {
            Terminator::Break(construct) => Some(Target::Merge(construct)),
            Terminator::Continue(construct) => Some(Target::Repeat(construct)),
            _ => None,
        }
    }

    /// The targets that a branch may name from a place, apart from the innermost selection's end.
    fn direct_targets(&self, reach: Reach) -> impl Iterator<Item = Target> + use<> {
        let repeat = reach.looped.map(|looped| match self.frames[looped.index()].form {
            Form::Loop(Some(scope)) => Target::Merge(scope),
            _ => Target::Repeat(looped),
        });
        [reach.breakable.map(Target::Merge), reach.looped.map(Target::Merge), repeat].into_iter().flatten()
    }

    fn is_direct(&self, target: Target, reach: Reach) -> bool {
        self.direct_targets(reach).any(|direct| direct == target)
    }

    /// The node that a jump to `target` branches to, and the block whose phis it feeds.
    fn destination(&self, target: Target) -> (usize, Block) {
        match target {
            Target::Merge(construct) => (self.frames[construct.index()].merge, self.body.merge(construct)),
            Target::Repeat(construct) => {
                let frame = &self.frames[construct.index()];
                (
                    if frame.form == Form::Loop(None) { frame.second } else { frame.header },
                    self.body.arms(construct)[0],
                )
            }
        }
    }

    fn phi_operands(&mut self, block: Block, edge: usize) -> Words {
        let body = self.body;
        let operand = |phi| {
            let carrier = self.carrier(phi);
            self.carry(body.operand(phi, edge), carrier)
        };
        body.phis(block).map(operand).collect()
    }

    fn phi_variable(&mut self, phi: Value) -> Id {
        let carrier = self.carrier(phi);
        let variable = self.phi_variables.get(&phi).copied().unwrap_or_else(|| self.temporary(carrier));
        self.phi_variables.insert(phi, variable);
        variable
    }

    /// Adds the edge for the jump that ends `block` to the current node, and gives its label.
    fn jump(&mut self, block: Block) -> Id {
        let Some((destination, edge)) = self.body.jump(block) else { return 0 };
        let operands = self.phi_operands(destination, edge);
        let Some(target) = self.target(block) else {
            let Role::Arm(construct, arm) = self.body.role(destination) else { return 0 };
            return self.edge(
                self.frames[construct.index()].arms[arm as usize].unwrap_or(0),
                Route::Arrived,
                operands,
            );
        };
        let reach = self.reach(block);
        let is_always_direct = match target {
            Target::Merge(construct) => self.frames[construct.index()].form == Form::Selection,
            Target::Repeat(construct) => self.frames[construct.index()].form != Form::Loop(None),
        };
        let Some(breakable) = reach.breakable.filter(|_| !is_always_direct && !self.is_direct(target, reach))
        else {
            return self.edge(self.destination(target).0, Route::Arrived, operands);
        };
        for (phi, id) in self.body.phis(destination).zip(operands) {
            let variable = self.phi_variable(phi);
            self.out.statement(Op::Store, &[variable, id]);
        }
        self.has_detours = true;
        let frame = &mut self.frames[breakable.index()];
        frame.passing.insert(target);
        let merge = frame.merge;
        self.edge(merge, Route::To(target.number()), Words::new())
    }

    /// Ends a construct and opens its merge block, unless that has been written as part of a branch.
    fn close(&mut self, construct: Construct, block: Block) -> bool {
        let body = self.body;
        let Frame { form, header, merge, second, .. } = self.frames[construct.index()];
        match form {
            Form::Latch => return false,
            Form::Transparent => {
                for phi in body.phis(block) {
                    self.values[phi.index()] = (self.held(body.operand(phi, 0)), self.out.current);
                }
                return body.is_reachable(block);
            }
            Form::WrappedSelection => self.open(second, header),
            Form::Loop(None) => {
                self.open(second, header);
                let operands = self.merge_operands(body.arms(construct)[0], false);
                let label = self.edge(header, Route::Arrived, operands);
                self.exit(Op::Branch, &[label]);
            }
            _ => {}
        }
        self.open(merge, header);
        let ids = self.merge_operands(block, false);
        self.define_phis(block, &ids);
        let passing = std::mem::take(&mut self.frames[construct.index()].passing);
        if !passing.is_empty() {
            self.dispatch(passing, self.reach(block));
        }
        true
    }

    /// The phi that says where each edge into the current node is going: a target's number, or a
    /// boolean if there is only one target.
    fn route_phi(&mut self, shape: Shape) -> Id {
        let node = self.out.current;
        let (position, carrier, id) =
            (self.nodes[node].phis.len(), self.out.number_carrier(shape), self.out.fresh());
        self.nodes[node].phis.push((carrier, id));
        for edge in &mut self.nodes[node].edges {
            edge.operands.resize(position, 0);
            edge.operands.push(match edge.route {
                Route::Arrived => self.out.constant(shape, &[0]),
                Route::To(number) => {
                    self.out.constant(shape, &[if shape == Shape::BOOL { 1 } else { number.into() }])
                }
                Route::Computed(id) => id,
            });
        }
        id
    }

    /// Sends on the detours that pass through the current node, and goes on where the others do.
    fn dispatch(&mut self, mut passing: BTreeSet<Target>, reach: Reach) {
        let any_arrive = self.nodes[self.out.current].edges.iter().any(|edge| edge.route == Route::Arrived);
        let shape = if passing.len() == 1 { Shape::BOOL } else { Shape::UINT };
        let route = if any_arrive || shape != Shape::BOOL { self.route_phi(shape) } else { 0 };
        // `number` is that of the target, or none for all that are left.
        let send = |emitter: &mut Self, label: Id, number: Option<u32>, is_last: bool| {
            let (here, next) = (emitter.out.current, (!is_last || any_arrive).then(|| emitter.node()));
            let Some(next) = next else { return emitter.exit(Op::Branch, &[label]) };
            let mut condition = route;
            if shape != Shape::BOOL {
                let (op, operands) = (
                    if number.is_some() { Op::IEqual } else { Op::INotEqual },
                    [route, emitter.out.word(number.unwrap_or(0))],
                );
                condition = emitter.out.result(op, Shape::BOOL, &operands).id().unwrap_or(0);
            }
            let onward = emitter.plain_edge(next);
            emitter.exit(Op::BranchConditional, &[condition, label, onward]);
            emitter.open(next, here);
        };
        for target in self.direct_targets(reach) {
            if passing.remove(&target) {
                let (node, block) = self.destination(target);
                let phis = self.body.phis(block);
                let load = |phi| {
                    let (variable, carrier) = (self.phi_variable(phi), self.carrier(phi));
                    self.out.op(Op::Load, carrier.ty, &[variable])
                };
                let operands = phis.map(load).collect();
                let label = self.edge(node, Route::Arrived, operands);
                send(self, label, Some(target.number()), passing.is_empty());
            }
        }
        let (Some(first), Some(breakable)) = (passing.first(), reach.breakable) else { return };
        let onward = if passing.len() == 1 { Route::To(first.number()) } else { Route::Computed(route) };
        let frame = &mut self.frames[breakable.index()];
        // The smaller set moves, so that deep nests stay cheap.
        if frame.passing.len() < passing.len() {
            std::mem::swap(&mut frame.passing, &mut passing);
        }
        frame.passing.extend(passing);
        let merge = frame.merge;
        let label = self.edge(merge, onward, Words::new());
        send(self, label, None, true);
    }
}
