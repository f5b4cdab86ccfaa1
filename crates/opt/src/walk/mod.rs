//! The walk: one pass over a function, in program order, that builds a better copy of it.
//!
//! Every instruction goes through the [`Simplifier`] with its operands already in their new form.
//! Inlining walks the callee in the call's place, unrolling walks a body again, and pruning skips
//! an arm; so each exposes its constants to all the others at once. Nothing recurses: the walk is
//! a loop over [`Step`]s. `docs/optimizer.md` follows a shader through it.
//!
//! Each part of the walk's state is private to one file, which says what holds of it.

mod choice;
mod control;
mod debug;
mod flatten;
mod frames;
mod guards;
mod inline;
mod instructions;
mod phis;
mod places;
mod promote;
mod thread;
mod unroll;
mod values;

use nacre_ir::{
    Block, Body, Build, Builder, Construct, ConstructKind, FloatMode, Function, Functions, Globals,
    Operation, PassContext, Source, Swizzle, Value, Variable,
};

use self::choice::Chooser;
pub(crate) use self::choice::Left;
use self::control::Became;
use self::frames::Stacked;
use self::guards::Guards;
use self::inline::Calls;
use self::phis::PhiCells;
use self::places::Places;
use self::thread::Threads;
use self::unroll::Unrollings;
use self::values::{Mapped, ValueMap};
use crate::features::Features;
use crate::simplifier::{self, Simplifier};
use crate::survey::{Fate, Outline, Survey};
use crate::sweep::LiveLanes;
use crate::trips::Set;

/// What the walk does next.
#[derive(Clone, Copy, Debug)]
enum Step {
    /// Starts a block.
    Block(Block),
    /// Goes on in a block, from this instruction.
    Resume(Block, Option<Value>),
    /// Goes on after a construct, if control gets there.
    After(Construct),
    /// Ends the list that the block is in.
    EndOfList(Block),
    /// Ends a function.
    Return,
}

/// The memory of a walk, which is kept from one to the next to save allocating it.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    simplifier: simplifier::State,
    values: ValueMap,
    phis: PhiCells,
    became: Stacked<Construct, Became>,
    places: Places,
    unrollings: Unrollings,
    threads: Threads,
}

/// What a walk is to do.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub(crate) function: Function,
    pub(crate) features: Features,
    /// Of the module as it is now.
    pub(crate) survey: &'a Survey,
    /// The lanes that are read, if the others are to go.
    pub(crate) live_lanes: Option<&'a LiveLanes>,
    /// Whether the constructs that do nothing have to go, whatever the features and the fuel.
    pub(crate) drops_empty: bool,
    /// The promoted variables that have initializers.
    pub(crate) initialized: &'a [Variable],
    /// How many instructions unrolling may add.
    pub(crate) unroll_budget: u64,
}

pub(crate) struct Outcome {
    pub(crate) body: Body,
    /// Whether a call or a variable has gone, which nothing brings back.
    pub(crate) is_surely_new: bool,
    /// What it had to leave that no look at the new body shows. [`left`] tells the rest.
    pub(crate) left: Left,
    pub(crate) unroll_budget: u64,
}

struct Walk<'a> {
    out: Simplifier<'a>,
    functions: &'a Functions,
    survey: &'a Survey,
    live_lanes: Option<&'a LiveLanes>,
    drops_empty: bool,
    float_mode: FloatMode,
    /// The function that is being walked: the plan's, or the innermost that is being inlined.
    body: &'a Body,
    outline: &'a Outline,
    calls: Calls<'a>,
    values: ValueMap,
    phis: PhiCells,
    became: Stacked<Construct, Became>,
    places: Places,
    unrollings: Unrollings,
    guards: Guards,
    threads: Threads,
    /// How many constructs around this place are being flattened.
    flattened: u32,
}

/// Builds the better copy of a function, unless it is an import.
pub(crate) fn walk(
    globals: &mut Globals,
    functions: &Functions,
    plan: &Plan<'_>,
    scratch: &mut Scratch,
    context: &mut PassContext,
) -> Option<Outcome> {
    use std::mem::take;

    let Plan { function, features, survey, live_lanes, drops_empty, initialized, unroll_budget } = *plan;
    let (body, float_mode) = (functions[function].body.as_ref()?, functions[function].float_mode);
    let outline = survey.outline(function);
    let growth = if context.target.scalar && !features.contains(Features::LATE_RULES) { 2 } else { 1 };
    let size = body.value_bound().max(outline.whole.size.min(1 << 16) as usize) * growth + 8;
    scratch.values.reset(body);
    scratch.phis.reset(body);
    scratch.became.reset(body.constructs().len(), Became::Unreached);
    scratch.threads.reset(body);
    scratch.places.reset(globals.variable_bound());
    scratch.unrollings.reset(unroll_budget);
    let builder = Builder::with_capacity(globals, size, body.blocks().len());
    let mut walk = Walk {
        out: Simplifier::new(builder, &mut scratch.simplifier, survey, context, features, float_mode, size),
        functions,
        survey,
        live_lanes,
        drops_empty,
        float_mode,
        body,
        outline,
        calls: Calls::default(),
        values: take(&mut scratch.values),
        phis: take(&mut scratch.phis),
        became: take(&mut scratch.became),
        places: take(&mut scratch.places),
        unrollings: take(&mut scratch.unrollings),
        guards: Guards::default(),
        threads: take(&mut scratch.threads),
        flattened: 0,
    };
    walk.initialize(function, initialized);
    walk.run();
    debug_assert!(walk.unrollings.is_empty() && walk.guards.is_empty());
    let is_surely_new = walk.calls.have_been_made() || walk.places.have_been_made();
    let Walk { out, values, phis, became, places, unrollings, threads, .. } = walk;

    // A loop's phi that proves redundant only once the loop is built has hidden its value until then.
    let count_loop_phis = |body: &Body| {
        let loops = body.constructs().filter(|&construct| body.kind(construct) == ConstructKind::Loop);
        loops.flat_map(|construct| body.phis(body.arms(construct)[0])).count()
    };
    let (loop_phis, unroll_budget) = (count_loop_phis(out.body()), unrollings.budget());
    let mut body = out.finish();
    if features.intersects(Features::RULES | Features::LATE_RULES) {
        body.settle_instructions();
    }
    let left = if count_loop_phis(&body) < loop_phis { Left::Gains } else { Left::Nothing };
    (scratch.values, scratch.phis, scratch.became) = (values, phis, became);
    (scratch.places, scratch.unrollings, scratch.threads) = (places, unrollings, threads);
    Some(Outcome { body, is_surely_new, left, unroll_budget })
}

/// What a walk by `plan` would do to the function's variables and constructs.
pub(crate) fn left(functions: &Functions, plan: &Plan<'_>, context: &PassContext) -> Left {
    let Plan { function, features, survey, unroll_budget, .. } = *plan;
    let Some(body) = &functions[function].body else { return Left::Nothing };
    let vanishes = |variable| !matches!(survey.fate(variable), Fate::Kept | Fate::Constant);
    if body.variables().any(|(variable, _)| vanishes(variable)) {
        return Left::Gains;
    }
    let (outline, float_mode) = (survey.outline(function), functions[function].float_mode);
    let outside = &|source| Set::of(body, source);
    Chooser { body, outline, features, target: &context.target, float_mode, unroll_budget, outside }.left()
}

impl Walk<'_> {
    fn run(&mut self) {
        let mut step = Step::Block(Block::ENTRY);
        loop {
            step = match step {
                Step::Block(block) => Step::Resume(block, self.read_phis(block)),
                Step::Resume(block, next) => self.block_from(block, next),
                Step::After(construct) => self.after(construct),
                Step::EndOfList(block) => self.end_of_list(block),
                Step::Return => match self.leave_call() {
                    Some(step) => step,
                    None => return,
                },
            };
        }
    }

    #[inline(never)]
    fn block_from(&mut self, block: Block, mut next: Option<Value>) -> Step {
        let (body, has_notes) = (self.body, self.body.has_debug_values());
        if has_notes {
            // What comes before is a call that has been inlined, or else the phis.
            let before = next.map_or(body.last(block), |next| body.previous(next));
            self.carry_notes(block, before.filter(|&before| body.operation(before) != Operation::Phi));
        }
        let is_located = body.has_locations();
        while let Some(value) = next {
            if let Operation::Call(callee) = body.operation(value)
                && self.out.features.contains(Features::INLINE)
                && let Some(callee_body) = &self.functions[callee].body
                && (!self.survey.keeps(callee) || self.folds(value, callee))
            {
                return self.enter_call(block, value, callee, callee_body);
            }
            if is_located {
                self.locate(value);
            } else {
                self.out.plain().set_location(None);
            }
            self.instruction(value);
            if has_notes {
                self.carry_notes(block, Some(value));
            }
            next = body.next(value);
        }
        self.terminator(block)
    }

    /// What a value of the old body has become.
    #[inline(always)]
    fn mapped(&mut self, value: Value) -> Mapped {
        match self.values.get(&mut self.out, value) {
            Some(mapped) => mapped,
            None => self.import(value),
        }
    }

    #[inline(never)]
    fn import(&mut self, value: Value) -> Mapped {
        let mapped = match self.body.operation(value) {
            Operation::Variable(variable) => self.map_variable(variable),
            operation if operation.floats() => {
                Mapped::Source(self.out.body_mut().import_floating(self.body, value).into())
            }
            // Only a phi's operand on an edge that has been pruned comes to this.
            _ => return Mapped::Source(self.out.undef(self.body.ty(value)).into()),
        };
        self.values.set(value, mapped);
        mapped
    }

    #[inline(always)]
    fn define(&mut self, value: Value, mapped: Mapped) {
        self.values.define(&mut self.out, value, self.body.use_count(value), mapped);
    }

    /// What an operand of the old body reads.
    #[inline(always)]
    fn source(&mut self, operand: impl Into<Source>) -> Source {
        let operand = operand.into();
        // By far the most common case, which is worth keeping out of the calls below.
        if let Some(Mapped::Source(source)) = self.values.peek(operand.value) {
            return source.swizzled(operand.swizzle);
        }
        self.other_source(operand.value, operand.swizzle)
    }

    #[inline(never)]
    fn other_source(&mut self, value: Value, swizzle: Swizzle) -> Source {
        let mapped = self.mapped(value);
        self.values.source(&mut self.out, mapped, swizzle)
    }
}
