//! The walk: one pass over a function, in program order, that builds a better copy of it.
//!
//! Every instruction goes through the [`Simplifier`] with its operands already in their new form.
//! Inlining walks the callee in the call's place, unrolling walks a body again, and pruning skips
//! an arm; so each exposes its constants to all the others at once. Nothing recurses: the walk is
//! a loop over [`Step`]s.

mod control;
mod flatten;
mod guards;
mod inline;
mod instructions;
mod promote;
mod unroll;
mod values;

use hashbrown::HashMap;
use nacre_ir::{
    Block, Body, Build, Builder, Construct, ConstructKind, FloatMode, Function, Functions, Globals,
    Operation, PassContext, Source, Value, Variable,
};

use self::control::Became;
pub(crate) use self::control::{falls_through, two_choices};
use self::inline::Call;
use self::promote::Place;
use self::unroll::Unrolling;
use self::values::{Cell, Mapped};
use crate::features::Features;
use crate::simplifier::{self, Simplifier};
use crate::survey::{Outline, Survey};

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

/// A function that is being walked, and where its side tables start in [`Tables`].
#[derive(Clone, Copy)]
struct Frame<'a> {
    body: &'a Body,
    outline: &'a Outline,
    values: usize,
    blocks: usize,
    constructs: usize,
}

#[derive(Debug, Default)]
struct Tables {
    /// By value, block and construct of each frame.
    values: Vec<Mapped>,
    first_phi_cell: Vec<u32>,
    constructs: Vec<Became>,
    lanes: Vec<Source>,
    places: Vec<Place>,
    phi_cells: Vec<Cell>,
    /// By instance and leaf of a promoted variable.
    cells: HashMap<u64, Cell>,
    unrolling: Vec<Unrolling>,
}

impl Tables {
    fn clear(&mut self) {
        self.values.clear();
        self.first_phi_cell.clear();
        self.constructs.clear();
        self.lanes.clear();
        self.places.clear();
        self.phi_cells.clear();
        self.cells.clear();
        self.cells.shrink_to(64);
    }

    fn push_frame<'a>(&mut self, body: &'a Body, outline: &'a Outline) -> Frame<'a> {
        let (values, blocks, constructs) =
            (self.values.len(), self.first_phi_cell.len(), self.constructs.len());
        self.values.resize(values + body.value_bound(), Mapped::Unset);
        self.first_phi_cell.resize(blocks + body.blocks().len(), 0);
        self.constructs.resize(constructs + body.constructs().len(), Became::Dropped(None));
        Frame { body, outline, values, blocks, constructs }
    }

    fn pop_frame(&mut self, frame: &Frame<'_>) {
        self.values.truncate(frame.values);
        self.first_phi_cell.truncate(frame.blocks);
        self.constructs.truncate(frame.constructs);
    }
}

/// The memory of a walk, which is kept from one to the next to save allocating it.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    tables: Tables,
    simplifier: simplifier::State,
}

/// What a walk is to do.
pub(crate) struct Plan<'a> {
    pub(crate) function: Function,
    pub(crate) features: Features,
    pub(crate) survey: &'a Survey,
    /// By value, the lanes that are read; or nothing, to keep all.
    pub(crate) live_lanes: &'a [u16],
    /// The promoted variables that have initializers.
    pub(crate) initialized: &'a [Variable],
    /// How many instructions unrolling may add.
    pub(crate) unroll_budget: u64,
}

pub(crate) struct Outcome {
    pub(crate) body: Body,
    /// Whether a loop's phi proved redundant only once the loop was built, and so hid something.
    pub(crate) unsettled: bool,
    pub(crate) unroll_budget: u64,
}

struct Walk<'a> {
    out: Simplifier<'a>,
    scratch: &'a mut Tables,
    functions: &'a Functions,
    survey: &'a Survey,
    live_lanes: &'a [u16],
    float_mode: FloatMode,
    frame: Frame<'a>,
    callers: Vec<Call<'a>>,
    /// How many copies of promoted local variables there have been.
    instances: u32,
    unroll_budget: u64,
}

/// Builds the better copy of a function, unless it is an import.
pub(crate) fn walk(
    globals: &mut Globals,
    functions: &Functions,
    plan: &Plan<'_>,
    scratch: &mut Scratch,
    context: &mut PassContext,
) -> Option<Outcome> {
    let Plan { function, features, survey, live_lanes, initialized, unroll_budget } = *plan;
    let (body, float_mode) = (functions[function].body.as_ref()?, functions[function].float_mode);
    let outline = survey.outline(function);
    let growth = if context.target.scalar && !features.contains(Features::LATE_RULES) { 2 } else { 1 };
    let size = body.value_bound().max(outline.whole.size.min(1 << 16) as usize) * growth + 8;
    let builder = Builder::with_capacity(globals, size, body.blocks().len());
    scratch.tables.clear();
    let mut walk = Walk {
        out: Simplifier::new(builder, &mut scratch.simplifier, survey, context, features, float_mode, size),
        frame: scratch.tables.push_frame(body, outline),
        scratch: &mut scratch.tables,
        functions,
        survey,
        live_lanes,
        float_mode,
        callers: Vec::new(),
        instances: 0,
        unroll_budget,
    };
    walk.initialize(initialized);
    walk.run();
    let count_loop_phis = |body: &Body| {
        let loops = body.constructs().filter(|&construct| body.kind(construct) == ConstructKind::Loop);
        loops.flat_map(|construct| body.phis(body.arms(construct)[0])).count()
    };
    let (loop_phis, unroll_budget) = (count_loop_phis(walk.out.body()), walk.unroll_budget);
    let body = walk.out.finish();
    Some(Outcome { unsettled: count_loop_phis(&body) < loop_phis, unroll_budget, body })
}

impl Walk<'_> {
    fn run(&mut self) {
        let mut step = Step::Block(Block::ENTRY);
        loop {
            step = match step {
                Step::Block(block) => Step::Resume(block, self.read_phis(block)),
                Step::Resume(block, next) => self.block_from(block, next),
                Step::After(construct) if self.out.is_reachable() => {
                    Step::Block(self.frame.body.merge(construct))
                }
                Step::After(construct) => Step::EndOfList(self.frame.body.merge(construct)),
                Step::EndOfList(block) => self.end_of_list(block),
                Step::Return => match self.leave_call() {
                    Some(step) => step,
                    None => return,
                },
            };
        }
    }

    fn block_from(&mut self, block: Block, mut next: Option<Value>) -> Step {
        let body = self.frame.body;
        while let Some(value) = next {
            if let Operation::Call(callee) = body.operation(value)
                && self.out.features.contains(Features::INLINE)
                && let Some(callee_body) = &self.functions[callee].body
            {
                return self.enter_call(block, value, callee, callee_body);
            }
            self.instruction(value);
            next = body.next(value);
        }
        self.terminator(block)
    }
}
