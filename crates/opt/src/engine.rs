//! Runs walks and sweeps over a module, and keeps what each function still has to gain.

use nacre_ir::{Body, Function, Linkage, Module, Operation, PassContext, PassError, SideTable, Variable};

use crate::features::Features;
use crate::survey::{Fate, Survey};
use crate::sweep::{LiveLanes, Sweep, Swept};
use crate::walk::{self, Left, Plan};
use crate::{compare, probe, revisit};

/// Where a function stands.
#[derive(Debug, Default)]
struct Progress {
    /// Whether it stays once calls are inlined.
    is_root: bool,
    /// Whether the whole optimizer has had it, and nothing has changed it since.
    is_settled: bool,
    /// What the last sweep found; none if the body has changed since.
    swept: Option<Swept>,
    /// The lanes that this sweep found to be read.
    live_lanes: LiveLanes,
    /// Whether a sweep has emptied constructs, which the next walk must drop.
    has_dead_constructs: bool,
    /// What is left that a look at the body would not show.
    left: Left,
    /// Whether that takes a walk, and no revisit will do.
    needs_walk: bool,
    unroll_budget: u64,
    /// The body from before the first walk, while that may yet prove to have been as good.
    original: Option<Body>,
}

#[derive(Debug, Default)]
pub(crate) struct Engine {
    survey: Survey,
    scratch: walk::Scratch,
    revisits: revisit::Scratch,
    sweep: Sweep,
    progress: SideTable<Function, Progress>,
    initialized: Vec<Variable>,
    /// Whether the module surely differs from what it was at [`begin`](Self::begin).
    changed: bool,
}

/// The functions that a walk is for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Wanted {
    Unsettled,
    /// Those in which it has at least this much to do.
    With(Left),
    /// Those in which it has anything to do. Where that is nothing to control flow, a revisit does it.
    Unfinished,
}

impl Engine {
    /// Starts on a module. `is_settled` tells which bodies need no first walk.
    pub(crate) fn begin(
        &mut self,
        module: &Module,
        context: &PassContext,
        is_settled: impl Fn(Function) -> bool,
    ) {
        let functions = module.functions();
        self.changed = false;
        for (function, data) in functions.iter() {
            let progress = self.progress.entry(function);
            *progress = Progress {
                is_root: matches!(data.linkage, Linkage::Export | Linkage::LinkOnce),
                is_settled: is_settled(function),
                unroll_budget: context.unroll_budget,
                live_lanes: std::mem::take(&mut progress.live_lanes),
                ..Progress::default()
            };
        }
        let entry_points = module.entry_points().iter().map(|entry| entry.function);
        for root in entry_points.chain(functions.bodies().flat_map(Body::callbacks)) {
            self.progress[root].is_root = true;
        }
    }

    /// Ends the work on a module, and tells whether it has changed. If it has not, it has the very
    /// bodies that it came with.
    pub(crate) fn end(&mut self, module: &mut Module) -> bool {
        for (function, data) in module.parts_mut().1.iter_mut() {
            match (self.progress[function].original.take(), &mut data.body) {
                (Some(original), Some(body)) if !self.changed && compare::is_same(&original, body) => {
                    *body = original
                }
                (Some(_), _) => self.changed = true,
                (None, _) => {}
            }
        }
        self.changed
    }

    /// Notes whether the module has surely changed.
    pub(crate) fn note(&mut self, changed: bool) {
        if changed && !std::mem::replace(&mut self.changed, true) {
            self.progress.values_mut().for_each(|progress| progress.original = None);
        }
    }

    /// Notes that something else has edited the bodies, in a way that a later walk may undo.
    pub(crate) fn note_edit(&mut self, module: &Module) {
        let has_no_original = |(function, _)| self.progress[function].original.is_none();
        self.note(module.functions().iter().filter(|(_, data)| data.body.is_some()).any(has_no_original));
        for (function, _) in module.functions().iter() {
            let progress = &mut self.progress[function];
            (progress.swept, progress.is_settled) = (None, false);
        }
    }

    /// The same, where it takes a walk to make use of the edit.
    pub(crate) fn note_opening(&mut self, module: &Module) {
        self.note_edit(module);
        module.functions().iter().for_each(|(function, _)| self.progress[function].left = Left::Gains);
    }

    /// Surveys the module for a walk with these features.
    pub(crate) fn survey(&mut self, module: &Module, context: &PassContext, features: Features) -> &Survey {
        self.survey.take(module, &context.target, features.in_context(context));
        &self.survey
    }

    /// Walks the wanted functions of a module that is as it was surveyed. Returns whether there were any.
    pub(crate) fn walk(
        &mut self,
        module: &mut Module,
        context: &mut PassContext,
        features: Features,
        wanted: Wanted,
    ) -> Result<bool, PassError> {
        let mut features = features.in_context(context);
        if self.survey.counts_on_inlining {
            features |= Features::INLINE;
        }
        let inlines = features.contains(Features::INLINE) && self.survey.order.len() > 1;
        let stays =
            |function, progress: &Progress| !inlines || progress.is_root || self.survey.keeps(function);
        if inlines {
            let staying =
                self.survey.order.iter().filter(|&&function| stays(function, &self.progress[function]));
            let sizes = staying.map(|&function| self.survey.outline(function).whole.size);
            if sizes.fold(0, u64::saturating_add) > context.inlined_size_limit {
                let what = "the number of instructions after inlining";
                return Err(PassError::Limit { what, limit: context.inlined_size_limit });
            }
        }
        module.functions_mut().bodies_mut().for_each(Body::settle_debug_values);
        self.initialized.clear();
        let variables = module.globals().variables();
        let initialized = variables.filter(|&(variable, data)| {
            data.initializer.is_some() && self.survey.fate(variable) == Fate::Promoted
        });
        self.initialized.extend(initialized.map(|(variable, _)| variable));

        let mut walked = false;
        // Callers first, so that what they inline is still what was surveyed.
        for &function in self.survey.order.iter().rev() {
            let progress = &mut self.progress[function];
            let plan = Plan {
                function,
                features,
                survey: &self.survey,
                live_lanes: progress.narrows(features).then_some(&progress.live_lanes),
                drops_empty: progress.has_dead_constructs,
                initialized: &self.initialized,
                unroll_budget: progress.unroll_budget,
            };
            let is_wanted = stays(function, progress)
                && !progress.is_settled
                && match wanted {
                    Wanted::Unsettled => true,
                    Wanted::With(least) => {
                        progress.needs_walk(least, module, &plan, context)
                            || progress.has_left(least, module, (function, features), context)
                    }
                    Wanted::Unfinished => progress.needs_walk(Left::Tidying, module, &plan, context),
                };
            if let (Wanted::Unfinished, false) = (wanted, is_wanted)
                && stays(function, progress)
                && !progress.is_settled
                && progress.has_left(Left::Tidying, module, (function, features), context)
            {
                progress.revisit(module, function, features, &mut self.revisits, context);
                self.changed |= progress.original.is_none();
                walked = true;
                continue;
            }
            let (globals, functions) = module.parts_mut();
            if is_wanted
                && let Some(outcome) = walk::walk(globals, functions, &plan, &mut self.scratch, context)
            {
                (progress.left, progress.unroll_budget, progress.swept) =
                    (outcome.left, outcome.unroll_budget, None);
                (progress.has_dead_constructs, progress.needs_walk) = (false, outcome.left == Left::Gains);
                let old = functions[function].body.replace(outcome.body);
                self.changed |= outcome.is_surely_new;
                if !self.changed && progress.original.is_none() {
                    progress.original = old;
                }
                walked = true;
            }
        }
        if module.functions().iter().len() > 1 && features.contains(Features::INLINE) {
            self.note(module.remove_unreachable_functions());
        }
        Ok(walked)
    }

    /// Whether each function has been optimized, has kept its control flow since, and calls no other.
    pub(crate) fn can_revisit(module: &Module) -> bool {
        module.functions().bodies().all(|body| body.is_revisable() && body.callees().next().is_none())
    }

    /// Revisits every function, if it [can](Self::can_revisit). Returns whether it has.
    pub(crate) fn revisit(
        &mut self,
        module: &mut Module,
        context: &mut PassContext,
        features: Features,
    ) -> bool {
        if !Self::can_revisit(module) {
            return false;
        }
        self.note(true);
        for function in module.call_order() {
            let progress = &mut self.progress[function];
            if !progress.is_settled {
                progress.revisit(module, function, features.in_context(context), &mut self.revisits, context);
            }
        }
        true
    }

    /// Revisits each function in which there is anything to do to single instructions. Returns whether any was.
    pub(crate) fn finish_in_place(
        &mut self,
        module: &mut Module,
        context: &mut PassContext,
        features: Features,
    ) -> bool {
        let (features, mut revisited) = (features.in_context(context), false);
        for function in module.call_order() {
            let progress = &mut self.progress[function];
            if !progress.is_settled && progress.has_left(Left::Tidying, module, (function, features), context)
            {
                progress.revisit(module, function, features, &mut self.revisits, context);
                revisited = true;
            }
        }
        revisited
    }

    /// Whether a revisit or a sweep has left something to a walk.
    pub(crate) fn needs_walk(&self, module: &Module) -> bool {
        let mut all = module.functions().iter().map(|(function, _)| &self.progress[function]);
        all.any(|progress| progress.needs_walk || progress.has_dead_constructs)
    }

    /// Sweeps each function that has changed since its last sweep.
    pub(crate) fn sweep(&mut self, module: &mut Module, context: &mut PassContext) -> Swept {
        let (globals, functions) = module.parts_mut();
        let mut all = Swept::default();
        for (function, data) in functions.iter_mut() {
            let progress = &mut self.progress[function];
            if let Some(body) =
                data.body.as_mut().filter(|_| progress.swept.is_none() && !progress.is_settled)
            {
                let swept = self.sweep.run(globals, body, &mut progress.live_lanes, context);
                progress.swept = Some(swept);
                progress.has_dead_constructs |= swept.has_dead_constructs;
                self.changed |= swept.changed && progress.original.is_none();
                all.changed |= swept.changed;
                all.has_dead_constructs |= swept.has_dead_constructs;
                all.has_dead_lanes |= swept.has_dead_lanes;
            }
        }
        all
    }

    /// The same at a fraction of the cost, for a run that another follows. It leaves dead lanes, cycles and constructs.
    pub(crate) fn sweep_lightly(&mut self, module: &mut Module) -> Swept {
        let (globals, functions) = module.parts_mut();
        let changed =
            functions.bodies_mut().fold(false, |changed, body| globals.remove_unused(body) | changed);
        self.note(changed);
        Swept { changed, ..Swept::default() }
    }
}

impl Progress {
    fn narrows(&self, features: Features) -> bool {
        features.contains(Features::NARROW) && self.swept.is_some_and(|it| it.has_dead_lanes)
    }

    fn revisit(
        &mut self,
        module: &mut Module,
        function: Function,
        features: Features,
        scratch: &mut revisit::Scratch,
        context: &mut PassContext,
    ) {
        let (globals, functions) = module.parts_mut();
        let data = &mut functions[function];
        let Some(body) = data.body.take() else { return };
        let live_lanes = self.narrows(features).then_some(&self.live_lanes);
        let outcome =
            revisit::revisit(globals, (body, data.float_mode), (features, live_lanes), scratch, context);
        data.body = Some(outcome.body);
        (self.left, self.needs_walk, self.swept) = (Left::Nothing, outcome.needs_walk, None);
    }

    /// Whether a walk by `plan` has at least so much to do that a revisit cannot. The cheaper questions come first.
    fn needs_walk(&self, least: Left, module: &Module, plan: &Plan<'_>, context: &PassContext) -> bool {
        let Some(body) = &module.functions()[plan.function].body else { return false };
        let is_inlined = |callee| !plan.survey.keeps(callee) && module.functions()[callee].body.is_some();
        let has_call_to_inline = || {
            body.callees().next().is_some()
                && body.values().any(
                    |value| matches!(body.operation(value), Operation::Call(callee) if is_inlined(callee)),
                )
        };
        self.needs_walk
            || plan.features.contains(Features::KEEP_CALLS | Features::INLINE) && has_call_to_inline()
            || self.has_dead_constructs && least <= Left::Tidying
            || walk::left(module.functions(), plan, context) >= least
    }

    /// Whether there is at least so much to do to single instructions.
    fn has_left(
        &self,
        least: Left,
        module: &Module,
        (function, features): (Function, Features),
        context: &PassContext,
    ) -> bool {
        // On a scalar target the only vectors left are those that a load or a store needs.
        let narrows = self.narrows(features) && !context.target.scalar;
        let data = &module.functions()[function];
        let has_late_rule =
            |body| probe::late_rule_matches(module.globals(), body, &context.target, data.float_mode);
        self.left >= least
            || narrows && least <= Left::Tidying
            || features.contains(Features::LATE_RULES) && data.body.as_ref().is_some_and(has_late_rule)
    }
}
