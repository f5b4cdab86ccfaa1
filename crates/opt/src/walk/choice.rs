//! What the walk makes of a construct.
//!
//! The walk asks on its way. Afterwards the same question, put about each construct of the new
//! body, tells what the walk had to leave for another round. So a new [`Choice`] gets its later
//! rounds without more ado.

use nacre_ir::{AluOp, Body, Construct, ConstructKind, FloatMode, Operation, Source, Target, Terminator};

use crate::features::Features;
use crate::survey::{Exit, Outline, Tail, falls_through};
use crate::trips::{self, Set, Unroll};

/// For small output, the instructions and blocks that unrolling any loop may add. Many of them fold.
const SMALL_GROWTH: u64 = 24;

#[derive(Debug)]
pub(super) enum Choice {
    /// It does nothing, and goes.
    Drop,
    /// A scope that needs no jump goes, and leaves its contents.
    Dissolve,
    /// Only this arm can run, and only once.
    OneArm(usize),
    Flatten,
    /// An `if` that takes the first of `arms` when the test holds.
    Branch {
        test: Test,
        arms: [usize; 2],
    },
    Unroll(Unroll),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Test {
    /// This boolean, whose negation was the condition.
    Unnegated(Source),
    /// This boolean, which chose the selector.
    Choosing(Source),
    /// The selector is this value.
    Equals(u64),
}

/// What another walk would do for a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Left {
    #[default]
    Nothing,
    /// Only what leads to nothing more, and so can wait for the last walk.
    Tidying,
    Gains,
}

impl Choice {
    /// The name under which it spends fuel.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Drop | Self::OneArm(_) => "prune",
            Self::Dissolve => "nest",
            Self::Flatten => "flatten",
            Self::Branch { test: Test::Unnegated(_), .. } => "swap-arms",
            Self::Branch { .. } => "switch-to-if",
            Self::Unroll(_) => "unroll",
        }
    }
}

/// All that a choice depends on, but for the construct's operand.
pub(super) struct Chooser<'a> {
    pub(super) body: &'a Body,
    pub(super) outline: &'a Outline,
    pub(super) features: Features,
    pub(super) target: &'a Target,
    pub(super) float_mode: FloatMode,
    pub(super) unroll_budget: u64,
    /// What one lane of a value from before the construct may be.
    pub(super) outside: &'a dyn Fn(Source) -> Set,
}

/// The condition and the two constants, if `selector` is one or the other.
fn two_choices(body: &Body, selector: Source) -> Option<(Source, [u64; 2])> {
    let operand = |index: usize| body.operands(selector.value)[index].lane(selector.swizzle.get(0));
    let choices = match body.operation(selector.value) {
        Operation::Alu(AluOp::B2i8 | AluOp::B2i16 | AluOp::B2i32 | AluOp::B2i64) => [1, 0],
        Operation::Alu(AluOp::Bcsel) => [body.constant_splat(operand(1))?, body.constant_splat(operand(2))?],
        _ => return None,
    };
    Some((operand(0), choices))
}

impl Chooser<'_> {
    /// What to make of `construct`; none to keep it. `operand` is its condition or selector as that
    /// stands in `code`, the body that is being built.
    pub(super) fn choose(
        &self,
        construct: Construct,
        code: &Body,
        operand: Option<Source>,
    ) -> Option<Choice> {
        let (body, shape) = (self.body, self.outline.shape(construct));
        let prunes = self.features.contains(Features::PRUNE);
        match (body.kind(construct), operand) {
            _ if prunes && shape.is_empty => Some(Choice::Drop),
            (ConstructKind::Loop, _) if body.predecessors(body.arms(construct)[0]).len() == 1 => {
                prunes.then_some(Choice::OneArm(0))
            }
            (ConstructKind::Loop, _) => self.unroll(construct).map(Choice::Unroll),
            (_, None) => (prunes && !shape.left_early).then_some(Choice::Dissolve),
            (_, Some(operand)) => match prunes.then(|| self.prune(construct, code, operand)).flatten() {
                Some(Choice::OneArm(arm)) => Some(Choice::OneArm(arm)),
                branch if self.may_thread_later(construct, code, operand) => branch,
                _ if shape.flattens && self.features.contains(Features::FLATTEN) => Some(Choice::Flatten),
                branch => branch,
            },
        }
    }

    /// Whether the operand is what an inlined call chose among its returns. The next round sees those.
    fn may_thread_later(&self, construct: Construct, code: &Body, operand: Source) -> bool {
        let asked = self.body.block_operand(self.body.header(construct));
        asked.is_some_and(|asked| matches!(self.body.operation(asked), Operation::Call(_)))
            && code.operation(operand.value) == Operation::Phi
            && self.features.contains(Features::THREAD)
    }

    fn unroll(&self, repeated: Construct) -> Option<Unroll> {
        if !self.features.contains(Features::UNROLL) {
            return None;
        }
        let limit =
            trips::limit(self.body, self.outline, repeated, self.target, self.float_mode, self.outside)?;
        let shape = self.outline.shape(repeated);
        let budget = match self.features.contains(Features::SMALL) {
            // A loop is worth its own words, and an array that becomes values those of its accesses.
            true => {
                self.unroll_budget.min(SMALL_GROWTH + if shape.indexed_length > 0 { shape.size } else { 0 })
            }
            false => self.unroll_budget,
        };
        Unroll::new(self.body, repeated, shape, limit, budget)
    }

    /// What is left of an `if` or a `switch` without the arms that cannot run.
    fn prune(&self, construct: Construct, code: &Body, operand: Source) -> Option<Choice> {
        let body = self.body;
        // Such an arm does nothing but promise that it is never taken.
        let is_never_taken = |arm: usize| {
            let start = body.arms(construct)[arm];
            body.terminator(start) == Terminator::Unreachable
                && body.first(start).is_none()
                && body.predecessors(start).len() == 1
        };
        let mut taken = (0..body.arms(construct).len()).filter(|&arm| !is_never_taken(arm));
        let (first, second, third) = (taken.next().unwrap_or(0), taken.next(), taken.next());
        if let Some(selector) = code.constant_splat(operand) {
            return Some(Choice::OneArm(body.arm_for(construct, selector)));
        }
        let Some(second) = second else { return Some(Choice::OneArm(first)) };
        match (body.kind(construct), code.operation(operand.value)) {
            (_, Operation::Undef) => Some(Choice::OneArm(body.arm_for(construct, 0))),
            (ConstructKind::If, Operation::Alu(AluOp::Inot)) => {
                let negated = code.operands(operand.value)[0].lane(operand.swizzle.get(0));
                Some(Choice::Branch { test: Test::Unnegated(negated), arms: [1, 0] })
            }
            (ConstructKind::Switch, _) if !falls_through(body, construct) => match two_choices(code, operand)
            {
                Some((condition, choices)) => {
                    Some(match choices.map(|choice| body.arm_for(construct, choice)) {
                        [one, other] if one == other => Choice::OneArm(one),
                        arms => Choice::Branch { test: Test::Choosing(condition), arms },
                    })
                }
                None if third.is_none() && self.target.has(AluOp::Ieq, code.ty(operand.value).bits()) => {
                    [[first, second], [second, first]].into_iter().find_map(|arms| {
                        let case = &body.cases(construct)[arms[0]];
                        let (&[value], false) = (case.values(), case.is_default()) else { return None };
                        Some(Choice::Branch { test: Test::Equals(value), arms })
                    })
                }
                None => None,
            },
            _ => None,
        }
    }

    /// The construct after `first`, if the jumps out of `first` are to be threaded through it.
    /// `is_nested` tells whether the exits of a scope or function are made without jumps.
    pub(super) fn thread(&self, first: Construct, is_nested: impl Fn(Exit) -> bool) -> Option<Construct> {
        if !self.outline.shape(first).threads || !self.features.contains(Features::THREAD) {
            return None;
        }
        let Terminator::Enter(second) = self.body.terminator(self.body.merge(first)) else { return None };
        // Inside the first, an exit would no longer be at the end of all that is around it.
        let shape = self.outline.shape(second);
        match shape.tail {
            Tail::Whole(exit) | Tail::Guard(exit, _) if shape.has_tail_exits && is_nested(exit) => None,
            _ => Some(second),
        }
    }

    /// What a walk of the body would do to its constructs.
    pub(super) fn left(&self) -> Left {
        let (body, outline) = (self.body, self.outline);
        let is_nested = |exit| matches!(exit, Exit::Scope(scope) if !outline.shape(scope).left_early);
        let mut left = Left::Nothing;
        for construct in body.constructs() {
            let operand = body.block_operand(body.header(construct)).map(|operand| operand.lane(0));
            left = left.max(match self.choose(construct, body, operand) {
                _ if self.thread(construct, is_nested).is_some() => Left::Gains,
                None => Left::Nothing,
                Some(Choice::Drop | Choice::Branch { test: Test::Unnegated(_), .. }) => Left::Tidying,
                Some(Choice::Dissolve) if !outline.shape(construct).has_tail_exits => Left::Tidying,
                Some(_) => Left::Gains,
            });
            if left == Left::Gains {
                break;
            }
        }
        left
    }
}
