//! Runs walks and sweeps over a module, and knows what each function still has to gain.

use nacre_ir::{
    AluOp, Body, ConstructKind, Function, Linkage, Module, Operation, PassContext, PassError, Variable,
};

use crate::features::Features;
use crate::survey::{Fate, Survey};
use crate::sweep::{Sweep, Swept};
use crate::walk::{self, Plan, falls_through};
use crate::{probe, trips};

/// Where a function stands.
#[derive(Debug, Default)]
struct Progress {
    /// By value, the lanes that the last sweep found to be read.
    live_lanes: Vec<u16>,
    swept: Swept,
    /// Whether something has changed it in ways that only a walk makes use of.
    unsettled: bool,
    unroll_budget: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Engine {
    survey: Survey,
    scratch: walk::Scratch,
    sweep: Sweep,
    /// By function.
    progress: Vec<Progress>,
    /// The functions that stay once calls are inlined, by function.
    roots: Vec<bool>,
    initialized: Vec<Variable>,
}

/// Picks the functions to walk.
pub(crate) type Wanted = fn(&Engine, &Module, &PassContext, Function) -> bool;

impl Engine {
    pub(crate) fn always(&self, _: &Module, _: &PassContext, _: Function) -> bool {
        true
    }

    /// Starts on a module.
    pub(crate) fn begin(&mut self, module: &Module, context: &PassContext) {
        let functions = module.functions();
        self.roots.clear();
        self.roots.resize(functions.bound(), false);
        module.entry_points().iter().for_each(|entry| self.roots[entry.function.index()] = true);
        if self.progress.len() < functions.bound() {
            self.progress.resize_with(functions.bound(), Progress::default);
        }
        for (function, data) in functions.iter() {
            self.roots[function.index()] |= matches!(data.linkage, Linkage::Export | Linkage::LinkOnce);
            data.body.iter().flat_map(Body::callbacks).for_each(|callee| self.roots[callee.index()] = true);
            let progress = &mut self.progress[function.index()];
            progress.live_lanes.clear();
            (progress.swept, progress.unsettled, progress.unroll_budget) =
                (Swept::default(), false, context.unroll_budget);
        }
    }

    /// Surveys the module for a walk with these features.
    pub(crate) fn survey(&mut self, module: &Module, context: &PassContext, features: Features) -> &Survey {
        self.survey.take(module, &context.target, features);
        &self.survey
    }

    /// Walks each surveyed function that `wanted` picks. Returns whether it picked any.
    pub(crate) fn walk(
        &mut self,
        module: &mut Module,
        context: &mut PassContext,
        features: Features,
        wanted: Wanted,
    ) -> Result<bool, PassError> {
        let inlines = features.contains(Features::INLINE) && self.survey.order.len() > 1;
        let stays = |function: &Function| !inlines || self.roots[function.index()];
        if inlines {
            let sizes = self
                .survey
                .order
                .iter()
                .filter(|function| stays(function))
                .map(|&function| self.survey.outline(function).whole.size);
            if sizes.fold(0, u64::saturating_add) > context.inlined_size_limit {
                let what = "the number of instructions after inlining";
                return Err(PassError::Limit { what, limit: context.inlined_size_limit });
            }
        }
        self.initialized.clear();
        let variables = module.globals().variables();
        let initialized = variables.filter(|&(variable, data)| {
            data.initializer.is_some() && self.survey.fate(variable) == Fate::Promoted
        });
        self.initialized.extend(initialized.map(|(variable, _)| variable));

        let mut walked = false;
        // Callers first, so that what they inline is still what was surveyed.
        for &function in self.survey.order.iter().rev().filter(|function| stays(function)) {
            if !wanted(self, module, context, function) {
                continue;
            }
            let progress = &mut self.progress[function.index()];
            let narrows = features.contains(Features::NARROW) && progress.swept.has_dead_lanes;
            let plan = Plan {
                function,
                features,
                survey: &self.survey,
                live_lanes: if narrows { &progress.live_lanes } else { &[] },
                initialized: &self.initialized,
                unroll_budget: progress.unroll_budget,
            };
            let (globals, functions) = module.parts_mut();
            if let Some(outcome) = walk::walk(globals, functions, &plan, &mut self.scratch, context) {
                (progress.unsettled, progress.unroll_budget) = (outcome.unsettled, outcome.unroll_budget);
                progress.swept = Swept::default();
                progress.live_lanes.clear();
                functions[function].body = Some(outcome.body);
                walked = true;
            }
        }
        if module.functions().iter().len() > 1 && features.contains(Features::INLINE) {
            module.remove_unreachable_functions();
        }
        Ok(walked)
    }

    /// Sweeps each function that has been walked since its last sweep.
    pub(crate) fn sweep(&mut self, module: &mut Module) -> Swept {
        let (globals, functions) = module.parts_mut();
        let mut all = Swept::default();
        for (function, data) in functions.iter_mut() {
            let progress = &mut self.progress[function.index()];
            if let Some(body) = data.body.as_mut().filter(|_| progress.live_lanes.is_empty()) {
                progress.swept = self.sweep.run(globals, body, &mut progress.live_lanes);
                all.removed |= progress.swept.removed;
                all.has_dead_constructs |= progress.swept.has_dead_constructs;
                all.has_dead_lanes |= progress.swept.has_dead_lanes;
            }
        }
        all
    }

    /// Forgets what was known about the functions, after something else has changed them.
    pub(crate) fn invalidate(&mut self, module: &Module) {
        for (function, _) in module.functions().iter() {
            let progress = &mut self.progress[function.index()];
            progress.live_lanes.clear();
            (progress.swept, progress.unsettled) = (Swept::default(), true);
        }
    }

    /// Whether the last walk would do anything for a surveyed function.
    pub(crate) fn has_leftovers(&self, module: &Module, context: &PassContext, function: Function) -> bool {
        let data = &module.functions()[function];
        let Some(body) = &data.body else { return false };
        let (outline, progress) = (self.survey.outline(function), &self.progress[function.index()]);
        progress.unsettled
            || progress.swept.has_dead_constructs
            || progress.swept.has_dead_lanes && !context.target.scalar
            || body.constructs().any(|construct| {
                match body.kind(construct) {
                    ConstructKind::Scope => !outline.shape(construct).left_early,
                    // Swapping the arms saves the negation.
                    ConstructKind::If => body
                        .block_operand(body.header(construct))
                        .is_some_and(|condition| body.operation(condition) == Operation::Alu(AluOp::Inot)),
                    _ => false,
                }
            })
            || probe::late_rule_matches(module.globals(), body, &context.target, data.float_mode)
    }

    /// Whether another round would do more for a surveyed function than the last walk can.
    pub(crate) fn has_more_to_gain(
        &self,
        module: &Module,
        context: &PassContext,
        function: Function,
    ) -> bool {
        let data = &module.functions()[function];
        let Some(body) = &data.body else { return false };
        let (outline, progress) = (self.survey.outline(function), &self.progress[function.index()]);
        let unrolls = |construct| {
            let outside = |source| trips::Set::of(body, source);
            let limit = trips::limit(body, outline, construct, &context.target, data.float_mode, &outside);
            limit.is_some_and(|limit| {
                outline.shape(construct).size.saturating_mul(limit.repeats.into())
                    < progress.unroll_budget / 2
            })
        };
        body.variables()
            .any(|(variable, _)| matches!(self.survey.fate(variable), Fate::Promoted | Fate::Dropped))
            || progress.unsettled
            || body.constructs().any(|construct| {
                let shape = outline.shape(construct);
                let header = body.header(construct);
                !shape.is_empty
                    && (shape.flattens
                        || body.block_operand(header).is_some_and(|operand| {
                            body.constant(operand).is_some()
                                || body.kind(construct) == ConstructKind::Switch
                                    && walk::two_choices(body, operand.into()).is_some()
                                    && !falls_through(body, construct)
                        })
                        || body.kind(construct) == ConstructKind::Loop
                            && (body.predecessors(header.next()).len() == 1 || unrolls(construct)))
            })
    }
}
