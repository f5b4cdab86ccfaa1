//! Carrying control flow over, and pruning it.
//!
//! ```text
//! if true { %a = ... } else { %b = ... }            %a = ...
//! %r = phi %a, %b                            =>     store @out, %a
//! store @out, %r
//! ```
//!
//! A construct with one arm left, or a loop that never repeats, is dropped; a scope takes its place
//! if something leaves it early.

use nacre_ir::{Block, Build, Construct, ConstructKind, Flags, Role, Source, Terminator};

use super::choice::{Choice, Chooser, Test};
use super::unroll::Level;
use super::values::Mapped;
use super::{Step, Walk};
use crate::survey::{Exit, Tail};
use crate::trips::Set;

/// What a construct of the old body has become, while it is being walked.
#[derive(Clone, Copy, Debug)]
pub(super) enum Became {
    Unreached,
    /// An `if` on `condition`, with the start of the arm that is still to be walked.
    Branch {
        new: Construct,
        condition: Source,
        second: Option<Block>,
    },
    Switch {
        new: Construct,
        selector: Source,
    },
    Loop(Construct),
    /// Just its one arm, inside this scope if it needs one.
    OneArm(Option<Construct>),
    /// An `if` whose first arm leaves, and whose second will take in all that follows.
    Guard {
        condition: Source,
        second: Block,
    },
    /// All its arms, and selects on this condition or selector.
    Flattened(Source),
    Unrolled(Level),
}

impl Walk<'_> {
    /// Carries over the end of `block`.
    #[inline(never)]
    pub(super) fn terminator(&mut self, block: Block) -> Step {
        let body = self.body;
        let parent = body.parent(block).map(|parent| self.became[parent]);
        if let Some(Became::Flattened(_)) = parent
            && let Terminator::Break(_) = body.terminator(block)
        {
            return Step::EndOfList(block);
        }
        if let Some((target, edge)) = body.jump(block) {
            self.write_phis(target, edge);
        }
        match body.terminator(block) {
            Terminator::Enter(construct) => return self.enter(construct),
            Terminator::Break(construct) => {
                self.leave_unrolled(construct);
                return self
                    .thread_jump(block, construct)
                    .unwrap_or_else(|| self.break_from(block, construct));
            }
            Terminator::Continue(construct) => {
                self.leave_unrolled(Construct::from_index(construct.index() + 1));
                match self.became[construct] {
                    Became::Unrolled(level) => return self.continue_unrolled(block, level),
                    Became::Loop(new) => self.out.plain().continue_loop(new),
                    _ => unreachable!("a loop that repeats is kept or unrolled"),
                }
            }
            Terminator::Fallthrough => match parent {
                Some(Became::Switch { .. }) => self.out.plain().fall_through(),
                _ => return Step::Block(block.next()),
            },
            Terminator::Return => self.return_from(block),
            _ => self.out.plain().unreachable(),
        }
        Step::EndOfList(block)
    }

    #[inline]
    fn leave_unrolled(&mut self, outermost: Construct) {
        self.unrollings.save_escaping(
            &mut self.out,
            &mut self.values,
            (self.body, self.calls.depth()),
            outermost,
        );
    }

    /// Carries over a jump out of `construct`, whose phis have their operands.
    pub(super) fn break_from(&mut self, block: Block, construct: Construct) -> Step {
        match self.became[construct] {
            Became::Unrolled(level) => return self.break_from_unrolled(block, level),
            Became::OneArm(None) => {}
            // The end of an arm needs no jump, and guards may be open in between.
            Became::Branch { .. } | Became::Switch { .. } if self.body.parent(block) == Some(construct) => {}
            Became::Branch { new, .. }
            | Became::Switch { new, .. }
            | Became::Loop(new)
            | Became::OneArm(Some(new)) => {
                self.out.plain().break_from(new);
            }
            Became::Guard { .. } | Became::Flattened(_) | Became::Unreached => {
                unreachable!("nothing jumps out of such a construct")
            }
        }
        Step::EndOfList(block)
    }

    /// Whether the exits of a scope or function are made by nesting what follows them, not by jumps.
    fn is_nested(&self, exit: Exit) -> bool {
        match exit {
            Exit::Function => self.calls.returns_by_nesting(),
            Exit::Scope(scope) => matches!(self.became[scope], Became::OneArm(None)),
        }
    }

    /// What to make of `construct`, and the construct to thread it through, as far as the fuel goes.
    fn choose(
        &mut self,
        construct: Construct,
        operand: Option<Source>,
    ) -> (Option<Choice>, Option<Construct>) {
        let (body, depth) = (self.body, self.calls.depth());
        let outside = |source: Source| match self.values.peek(source.value) {
            Some(mapped @ (Mapped::Source(_) | Mapped::Lanes(_))) => {
                let lane = self.values.lane(mapped, source.swizzle.get(0));
                Set::of(self.out.body(), self.out.with_facts(lane))
            }
            _ if body.constant(source.value).is_some() => Set::of(body, source),
            _ => Set::any(body.ty(source.value).bits()),
        };
        let chooser = Chooser {
            body,
            outline: self.outline,
            features: self.out.features,
            target: &self.out.context.target,
            float_mode: self.float_mode,
            unroll_budget: self.unrollings.budget(),
            outside: &outside,
        };
        // An unrolled loop relies on its exit's staying where it is.
        let second = (chooser.thread(construct, |exit| self.is_nested(exit)))
            .filter(|&second| self.unrollings.limiting_exit(depth) != Some(second))
            .filter(|&second| self.threads.admits(body, construct, second));
        let decided = self.unrollings.decided_arm(depth, construct);
        let choice = match decided.or(self.threads.decided_arm(construct)) {
            Some(arm) => Some(Choice::OneArm(arm)),
            None => chooser
                .choose(construct, self.out.body(), operand)
                .filter(|it| self.out.context.fire(it.name())),
        };
        (choice, second.filter(|_| self.out.context.fire("thread")))
    }

    fn enter(&mut self, construct: Construct) -> Step {
        let (body, shape) = (self.body, self.outline.shape(construct));
        if shape.is_empty && self.drops_empty {
            self.drop_notes(construct);
            return Step::After(construct);
        }
        let operand = body.block_operand(body.header(construct)).map(|operand| {
            let operand = self.source(operand);
            self.out.resolve(operand)
        });
        let (choice, second) = self.choose(construct, operand);
        if let Some(Choice::Drop) = choice {
            self.drop_notes(construct);
            return Step::After(construct);
        }
        if !self.threads.is_second(construct) {
            self.phis.add(&mut self.out, body, body.merge(construct));
        }
        if let Some(second) = second {
            self.start_threading(construct, second);
        }
        for &arm in body.arms(construct) {
            if body.phis(arm).next().is_some() {
                self.phis.add(&mut self.out, body, arm);
                self.write_phis(arm, 0);
            }
        }
        match (choice, operand, shape.tail) {
            (Some(Choice::Dissolve), ..) => self.keep_one_arm(construct, 0, false),
            (Some(Choice::OneArm(arm)), ..) => self.keep_one_arm(construct, arm, shape.left_early),
            (Some(Choice::Unroll(plan)), ..) => self.start_unrolling(construct, plan),
            (Some(Choice::Flatten), Some(operand), _) => {
                self.became[construct] = Became::Flattened(operand);
                self.flattened += 1;
                Step::Block(body.arms(construct)[0])
            }
            (_, Some(condition), Tail::Guard(exit, leaving))
                if shape.has_tail_exits && self.is_nested(exit) =>
            {
                self.open_guard(construct, condition, leaving.into())
            }
            (Some(Choice::Branch { test, arms }), Some(operand), _) => {
                let condition = self.build_test(test, operand);
                self.branch(construct, condition, arms)
            }
            _ => self.keep(construct, operand),
        }
    }

    fn keep(&mut self, construct: Construct, operand: Option<Source>) -> Step {
        let (kind, hint) = (self.body.kind(construct), self.body.hint(construct));
        match (kind, operand) {
            (ConstructKind::If, Some(condition)) => self.branch(construct, condition, [0, 1]),
            (_, Some(selector)) => {
                let new = self.out.open(kind, operand, hint);
                self.became[construct] = Became::Switch { new, selector };
                self.open_case(construct, selector, 0)
            }
            (ConstructKind::Loop, None) => {
                self.became[construct] = Became::Loop(self.out.open(kind, None, hint));
                self.out.clobber(self.outline.shape(construct).written, None);
                Step::Block(self.body.arms(construct)[0])
            }
            (_, None) => self.keep_one_arm(construct, 0, true),
        }
    }

    fn keep_one_arm(&mut self, construct: Construct, arm: usize, needs_scope: bool) -> Step {
        self.became[construct] = Became::OneArm(self.out.open_scope_if(needs_scope));
        Step::Block(self.body.arms(construct)[arm])
    }

    fn build_test(&mut self, test: Test, operand: Source) -> Source {
        match test {
            Test::Unnegated(condition) | Test::Choosing(condition) => condition,
            Test::Equals(value) => {
                self.out.set_flags(Flags::NONE);
                let value = self.out.constant(self.out.ty(operand).bits(), &[value]);
                self.out.ieq(operand, value)
            }
        }
    }

    /// Opens an `if` that takes the first of `arms` when `condition` holds.
    fn branch(&mut self, construct: Construct, condition: Source, arms: [usize; 2]) -> Step {
        let [first, second] = arms.map(|arm| self.body.arms(construct)[arm]);
        let new = self.out.open(ConstructKind::If, Some(condition), self.body.hint(construct));
        self.out.assume(condition, u64::MAX);
        self.became[construct] = Became::Branch { new, condition, second: Some(second) };
        Step::Block(first)
    }

    fn open_case(&mut self, construct: Construct, selector: Source, arm: usize) -> Step {
        let body = self.body;
        let (case, start) = (&body.cases(construct)[arm], body.arms(construct)[arm]);
        self.out.open_case(case.values(), case.is_default());
        if let ([value], false, [_]) = (case.values(), case.is_default(), body.predecessors(start)) {
            self.out.assume(selector, *value);
        }
        Step::Block(start)
    }

    /// Goes on from the end of the list that `block` is in. If control gets here in the new body,
    /// it is on its way out of the construct around, or out of the scope or function whose tail this is.
    pub(super) fn end_of_list(&mut self, block: Block) -> Step {
        let body = self.body;
        let list = body.list_start(block);
        self.close_guards(list);
        let Role::Arm(construct, arm) = body.role(list) else { return Step::Return };
        let next_arm = body.arms(construct).get(arm as usize + 1).copied();
        match (self.became[construct], next_arm) {
            (Became::Branch { new, condition, second: Some(second) }, _) => {
                self.became[construct] = Became::Branch { new, condition, second: None };
                return self.open_else(condition, second);
            }
            (Became::Guard { condition, second }, _) => {
                self.became[construct] = Became::OneArm(None);
                return self.open_else(condition, second);
            }
            (Became::Switch { selector, .. }, Some(_)) => {
                return self.open_case(construct, selector, arm as usize + 1);
            }
            (Became::Flattened(_), Some(next)) => return Step::Block(next),
            (Became::Flattened(operand), None) => return self.select_results(construct, operand),
            (Became::Unrolled(_), _) => return self.next_trip(construct),
            (
                Became::Branch { .. } | Became::Switch { .. } | Became::Loop(_) | Became::OneArm(Some(_)),
                _,
            ) => {
                self.out.close();
            }
            (Became::OneArm(None), _) => {
                // The arm that is left of a guard is the one that skips what follows.
                if matches!(self.outline.shape(construct).tail, Tail::Guard(_, leaving) if u32::from(leaving) == arm)
                    && self.out.is_reachable()
                {
                    return Step::EndOfList(body.merge(construct));
                }
            }
            (Became::Unreached, _) => unreachable!("a list ends after its construct has been entered"),
        }
        Step::After(construct)
    }

    fn open_else(&mut self, condition: Source, start: Block) -> Step {
        self.out.open_else();
        self.out.assume(condition, 0);
        Step::Block(start)
    }

    /// Goes on after `construct`, which is closed.
    pub(super) fn after(&mut self, construct: Construct) -> Step {
        let merge = self.body.merge(construct);
        self.after_threaded(construct).unwrap_or_else(|| {
            if self.out.is_reachable() && self.body.is_reachable(merge) {
                return Step::Block(merge);
            }
            debug_assert!(!self.out.is_reachable() || self.outline.shape(construct).has_tail_exits);
            Step::EndOfList(merge)
        })
    }
}
