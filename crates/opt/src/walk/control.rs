//! Carrying control flow over, and pruning it.
//!
//! ```text
//! if true { %a = ... } else { %b = ... }            %a = ...
//! %r = phi %a, %b                            =>     store @out, %a
//! store @out, %r
//! ```
//!
//! A construct with one arm left, or a loop that never repeats, is dropped; a scope takes its place
//! if something leaves it early. Phis go through cells, so they follow whatever shape results.

use nacre_ir::{
    AluOp, Block, Body, Build, Construct, ConstructKind, Flags, Hint, Operation, Role, Source, Terminator,
};

use super::guards::Exit;
use super::unroll::Unrolling;
use super::{Step, Walk};
use crate::features::Features;

/// What a construct of the old body has become, while it is being walked.
#[derive(Clone, Copy, Debug)]
pub(super) enum Became {
    /// An `if` on `condition`, with the arm that is still to be walked.
    Branch {
        new: Construct,
        condition: Source,
        second: Option<u32>,
    },
    Switch {
        new: Construct,
        selector: Source,
    },
    Loop(Construct),
    /// Just its one arm, inside a scope if it needs one, or inside the guards that stand for a scope.
    Dropped(Option<Exit>),
    /// An `if` whose first arm leaves, and whose second will take in all that follows.
    Guard {
        condition: Source,
        second: u32,
    },
    /// Both arms and selects.
    Flattened(Source),
    /// The innermost of the loops that are being unrolled, or one around it.
    Unrolled(u32),
}

pub(crate) fn falls_through(body: &Body, switch: Construct) -> bool {
    body.arms(switch).iter().any(|&arm| body.predecessors(arm).len() > 1)
}

/// The condition and the two constants, if `selector` is one or the other.
pub(crate) fn two_choices(body: &Body, selector: Source) -> Option<(Source, [u64; 2])> {
    let operand = |index: usize| body.operands(selector.value)[index].lane(selector.swizzle.get(0));
    let choices = match body.operation(selector.value) {
        Operation::Alu(AluOp::B2i8 | AluOp::B2i16 | AluOp::B2i32 | AluOp::B2i64) => [1, 0],
        Operation::Alu(AluOp::Bcsel) => [body.constant_splat(operand(1))?, body.constant_splat(operand(2))?],
        _ => return None,
    };
    Some((operand(0), choices))
}

impl Walk<'_> {
    pub(super) fn became(&mut self, construct: Construct) -> &mut Became {
        &mut self.scratch.constructs[self.frame.constructs + construct.index()]
    }

    pub(super) fn open_scope(&mut self, needed: bool) -> Option<Construct> {
        needed.then(|| self.out.open(ConstructKind::Scope, None, Hint::Unspecified))
    }

    /// Carries over the end of `block`.
    pub(super) fn terminator(&mut self, block: Block) -> Step {
        let body = self.frame.body;
        if let Some((target, edge)) = body.jump(block) {
            let is_flattened =
                body.parent(block).is_some_and(|parent| matches!(self.became(parent), Became::Flattened(_)));
            if !is_flattened {
                self.write_phis(target, edge);
            }
        }
        match body.terminator(block) {
            Terminator::Enter(construct) => return self.enter(construct),
            Terminator::Break(construct) => {
                self.leave_unrolled(construct, true);
                match *self.became(construct) {
                    Became::Branch { new, .. }
                    | Became::Switch { new, .. }
                    | Became::Loop(new)
                    | Became::Dropped(Some(Exit { innermost: new, .. })) => {
                        self.out.plain().break_from(new);
                    }
                    Became::Guard { .. } => unreachable!("a guard's first arm leaves it another way"),
                    Became::Dropped(None) => return Step::After(construct),
                    Became::Flattened(_) => {}
                    Became::Unrolled(index) => match self.scratch.unrolling[index as usize] {
                        Unrolling { rest: Some(new), .. } | Unrolling { exits: Some(new), .. } => {
                            self.out.plain().break_from(new)
                        }
                        _ => return self.finish_unrolling(construct),
                    },
                }
            }
            Terminator::Continue(construct) => {
                self.leave_unrolled(construct, false);
                match *self.became(construct) {
                    Became::Unrolled(index) => match self.scratch.unrolling[index as usize] {
                        Unrolling { trip: Some(new), .. } => self.out.plain().break_from(new),
                        Unrolling { rest: Some(new), .. } => self.out.plain().continue_loop(new),
                        _ => return self.next_trip(construct),
                    },
                    Became::Loop(new) => self.out.plain().continue_loop(new),
                    _ => unreachable!("a loop that repeats is kept or unrolled"),
                }
            }
            Terminator::Fallthrough => match body.parent(block).map(|parent| *self.became(parent)) {
                Some(Became::Switch { .. }) => self.out.plain().fall_through(),
                _ => return Step::Block(block.next()),
            },
            Terminator::Return => {
                if self.return_from(block) {
                    return Step::Return;
                }
            }
            _ => self.out.plain().unreachable(),
        }
        Step::EndOfList(block)
    }

    /// Whether the arm does nothing but promise that it is never taken.
    fn is_never_taken(&self, construct: Construct, arm: usize) -> bool {
        let body = self.frame.body;
        let start = body.arms(construct)[arm];
        self.out.features.contains(Features::PRUNE)
            && body.terminator(start) == Terminator::Unreachable
            && body.first(start).is_none()
            && body.predecessors(start).len() == 1
    }

    fn enter(&mut self, construct: Construct) -> Step {
        let body = self.frame.body;
        let shape = *self.frame.outline.shape(construct);
        let prunes = self.out.features.contains(Features::PRUNE);
        if shape.is_empty && prunes {
            return Step::Block(body.merge(construct));
        }
        self.add_phi_cells(body.merge(construct));
        let kind = body.kind(construct);
        for &arm in body.arms(construct) {
            if body.phis(arm).next().is_some() {
                self.add_phi_cells(arm);
                self.write_phis(arm, 0);
            }
        }
        let Some(operand) = body.block_operand(body.header(construct)) else {
            let start = body.arms(construct)[0];
            if kind == ConstructKind::Loop && (body.predecessors(start).len() > 1 || !prunes) {
                return self.enter_loop(construct);
            }
            return self.keep_one_arm(construct, 0, !prunes);
        };
        let operand = self.source(operand);
        let operand = self.out.resolve(operand);
        let mut taken = (0..body.arms(construct).len()).filter(|&arm| !self.is_never_taken(construct, arm));
        let (first, second, third) = (taken.next().unwrap_or(0), taken.next(), taken.next());
        let known = match self.out.body().operation(operand.value) {
            Operation::Constant => {
                self.out.body().constant_splat(operand).map(|selector| body.arm_for(construct, selector))
            }
            _ if second.is_none() => Some(first),
            Operation::Undef => Some(body.arm_for(construct, 0)),
            _ => None,
        };
        if let Some(arm) =
            self.decided_arm(construct).or(known.filter(|_| prunes && self.out.context.fire("prune")))
        {
            return self.keep_one_arm(construct, arm, false);
        }
        if shape.flattens && self.out.context.fire("flatten") {
            *self.became(construct) = Became::Flattened(operand);
            return Step::Block(body.arms(construct)[0]);
        }
        if kind == ConstructKind::If {
            return self
                .open_guard(construct, operand)
                .unwrap_or_else(|| self.branch(construct, operand, [0, 1]));
        }
        if prunes && !falls_through(body, construct) {
            if let Some((condition, choices)) = two_choices(self.out.body(), operand)
                && self.out.context.fire("switch-to-if")
            {
                return match choices.map(|choice| body.arm_for(construct, choice)) {
                    [one, other] if one == other => self.keep_one_arm(construct, one, false),
                    arms => self.branch(construct, condition, arms),
                };
            }
            if let (Some(second), None) = (second, third)
                && let Some(step) = self.switch_as_branch(construct, operand, [first, second])
            {
                return step;
            }
        }
        let new = self.out.open(kind, Some(operand), body.hint(construct));
        *self.became(construct) = Became::Switch { new, selector: operand };
        self.open_case(construct, operand, 0)
    }

    fn enter_loop(&mut self, construct: Construct) -> Step {
        if let Some(step) = self.start_unrolling(construct) {
            return step;
        }
        let body = self.frame.body;
        let new = self.out.open(ConstructKind::Loop, None, body.hint(construct));
        self.out.clobber(self.frame.outline.shape(construct).written, None);
        *self.became(construct) = Became::Loop(new);
        Step::Block(body.arms(construct)[0])
    }

    fn keep_one_arm(&mut self, construct: Construct, arm: usize, keep_scope: bool) -> Step {
        let body = self.frame.body;
        let scope = self.open_scope(keep_scope || self.frame.outline.shape(construct).left_early);
        *self.became(construct) = Became::Dropped(scope.map(|scope| Exit::inside(None, scope)));
        Step::Block(body.arms(construct)[arm])
    }

    /// Opens an `if` that takes the first of `arms` when `condition` holds.
    fn branch(&mut self, construct: Construct, mut condition: Source, mut arms: [usize; 2]) -> Step {
        let new_body = self.out.body();
        if self.out.features.contains(Features::PRUNE)
            && new_body.operation(condition.value) == Operation::Alu(AluOp::Inot)
        {
            condition = new_body.operands(condition.value)[0].lane(condition.swizzle.get(0));
            arms.reverse();
        }
        let body = self.frame.body;
        let new = self.out.open(ConstructKind::If, Some(condition), body.hint(construct));
        self.out.assume(condition, u64::MAX);
        *self.became(construct) = Became::Branch { new, condition, second: Some(arms[1] as u32) };
        Step::Block(body.arms(construct)[arms[0]])
    }

    /// A switch with two arms, one of them for a single value, is an `if`.
    fn switch_as_branch(
        &mut self,
        construct: Construct,
        selector: Source,
        mut arms: [usize; 2],
    ) -> Option<Step> {
        let body = self.frame.body;
        let single = |arm: usize| match body.cases(construct)[arm].values() {
            &[value] if !body.cases(construct)[arm].is_default() => Some(value),
            _ => None,
        };
        if single(arms[0]).is_none() {
            arms.reverse();
        }
        let value = single(arms[0])?;
        let bits = self.out.ty(selector).bits();
        if !self.out.context.target.has(AluOp::Ieq, bits) || !self.out.context.fire("switch-to-if") {
            return None;
        }
        self.out.set_flags(Flags::NONE);
        let value = self.out.constant(bits, &[value]);
        let condition = self.out.ieq(selector, value);
        Some(self.branch(construct, condition, arms))
    }

    fn open_case(&mut self, construct: Construct, selector: Source, arm: usize) -> Step {
        let body = self.frame.body;
        let (case, start) = (&body.cases(construct)[arm], body.arms(construct)[arm]);
        self.out.open_case(case.values(), case.is_default());
        if let ([value], false, [_]) = (case.values(), case.is_default(), body.predecessors(start)) {
            self.out.assume(selector, *value);
        }
        Step::Block(start)
    }

    /// Goes on from the end of the list that `block` is in.
    pub(super) fn end_of_list(&mut self, block: Block) -> Step {
        let body = self.frame.body;
        let Role::Arm(construct, arm) = body.role(body.list_start(block)) else { return Step::Return };
        let next_arm = arm as usize + 1;
        match *self.became(construct) {
            Became::Branch { new, condition, second: Some(second) } => {
                self.out.open_else();
                self.out.assume(condition, 0);
                *self.became(construct) = Became::Branch { new, condition, second: None };
                return Step::Block(body.arms(construct)[second as usize]);
            }
            Became::Guard { condition, second } => {
                self.out.open_else();
                self.out.assume(condition, 0);
                *self.became(construct) = Became::Dropped(None);
                return Step::Block(body.arms(construct)[second as usize]);
            }
            Became::Dropped(Some(exit)) => self.close_exit(exit),
            Became::Switch { selector, .. } if next_arm < body.arms(construct).len() => {
                return self.open_case(construct, selector, next_arm);
            }
            Became::Flattened(_) if next_arm == 1 => return Step::Block(body.arms(construct)[1]),
            Became::Flattened(condition) => return self.select_results(construct, condition),
            Became::Unrolled(_) => return self.next_trip(construct),
            Became::Branch { .. } | Became::Switch { .. } | Became::Loop(_) => self.out.close(),
            Became::Dropped(None) => {}
        }
        Step::After(construct)
    }
}
