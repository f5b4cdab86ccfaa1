//! The whole optimizer.

use nacre_ir::{Body, Flags, Module, Pass, PassContext, PassError};

use crate::engine::{Engine, Wanted};
use crate::features::Features;
use crate::passes::{self, TABLE};
use crate::settled::Conditions;
use crate::sweep::Swept;
use crate::walk::Left;
use crate::{algebra, calls, legalize, placement, precise, variables};

/// Each round inlines, promotes and unrolls all that it can see. Real shaders settle in two to
/// four; the bound keeps the time in step with the input for the rest.
const ROUNDS: usize = 8;

/// Hears of each step: its name, the module after it, and whether it may have changed anything.
type Observer<'a> = &'a mut dyn FnMut(&'static str, &Module, bool);

/// The whole optimizer, as one pass.
///
/// It reports a change only if the module differs, and it skips a function that it has had before
/// and that nothing has changed since. It keeps scratch memory from one run to the next, so keep
/// one for each thread.
///
/// ```
/// use nacre_ir::{Module, Pass, PassContext, Target};
///
/// let mut module: Module = "nacre 1
///     export fn @twice(%x: 32) -> 32 {
///       %y = imul %x, 2
///       return %y
///     }"
/// .parse()?;
/// let (mut optimize, mut context) = (nacre_opt::Optimize::default(), PassContext::new(Target::scalar()));
/// assert!(optimize.run(&mut module, &mut context)?);
/// assert!(!optimize.run(&mut module, &mut context)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct Optimize {
    engine: Engine,
    skipped: Features,
    turn: Turn,
}

/// Where a run stands among those of a pipeline.
#[derive(Clone, Copy, Debug, Default)]
struct Turn {
    /// An earlier run has had each module, so only what has changed since need be looked at.
    follows: bool,
    /// How many runs will have it after this.
    later: usize,
}

impl Turn {
    /// The steps that are another run's.
    fn left_to_others(self) -> Features {
        match (self.follows, self.later) {
            (false, 0) => Features::empty(),
            (false, _) => Features::PLACE,
            // Sums were regrouped once they were addresses. Expansions leave next to nothing to share.
            (true, 0) => Features::REASSOCIATE,
            (true, 1) => Features::PLACE | Features::LATE_RULES,
            (true, _) => Features::PLACE | Features::LATE_RULES | Features::REASSOCIATE,
        }
    }
}

/// Where the last survey stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Surveyed {
    Fresh,
    Stale,
    /// None has been taken, since control flow and variables stay as they are.
    Needless,
}

/// One run of the optimizer.
struct Run<'a> {
    engine: &'a mut Engine,
    module: &'a mut Module,
    context: &'a mut PassContext,
    enabled: Features,
    turn: Turn,
    observer: Observer<'a>,
}

impl Optimize {
    /// The names of its steps. Each is also one of the [`passes`](crate::passes()).
    pub fn steps() -> impl Iterator<Item = &'static str> {
        TABLE.iter().map(|row| row.name)
    }

    /// Leaves out one of the [`steps`](Self::steps) from now on. Returns false if there is none of that name.
    ///
    /// ```
    /// let mut optimize = nacre_opt::Optimize::default();
    /// assert!(optimize.skip("unroll") && !optimize.skip("unravel"));
    /// assert!(optimize.skipped().eq(["unroll"]));
    /// ```
    pub fn skip(&mut self, step: &str) -> bool {
        TABLE.iter().find(|row| row.name == step).inspect(|row| self.skipped |= row.feature).is_some()
    }

    /// The steps that are left out.
    pub fn skipped(&self) -> impl Iterator<Item = &'static str> + use<> {
        let skipped = self.skipped;
        TABLE.iter().filter(move |row| skipped.contains(row.feature)).map(|row| row.name)
    }

    /// Says whether another run of the optimizer has had each module, so that only what has changed since
    /// need be looked at, and how many more will, to which some steps are left.
    #[doc(hidden)]
    pub fn share_work(&mut self, follows: bool, later: usize) {
        self.turn = Turn { follows, later };
    }

    /// Runs the optimizer, and after each of its steps tells `observer` the step's name, the
    /// module, and whether the step may have changed it.
    ///
    /// # Errors
    /// If inlining would pass [`PassContext::inlined_size_limit`].
    #[doc(hidden)]
    pub fn run_observed(
        &mut self,
        module: &mut Module,
        context: &mut PassContext,
        observer: Observer<'_>,
    ) -> Result<bool, PassError> {
        // These make code longer, to make it faster.
        let for_speed = Features::PLACE | Features::THREAD;
        let enabled = self.skipped.complement().difference(if context.prefers_size {
            for_speed
        } else {
            Features::empty()
        });
        let others = self.turn.left_to_others();
        let is_finished = !others.is_empty() && Conditions::new(context, enabled).are_met(module);
        let enabled = enabled.difference(others);
        let conditions = Conditions::new(context, enabled);
        if is_finished || conditions.are_met(module) {
            return Ok(module.remove_unreachable_functions() | passes::remove_unused_variables(module));
        }
        self.engine.begin(module, context, |function| conditions.is_settled(module, function));
        Run { engine: &mut self.engine, module, context, enabled, turn: self.turn, observer }.run()?;
        let changed = self.engine.end(module);
        module.functions_mut().bodies_mut().for_each(Body::settle_instructions);
        if context.fuel != Some(0) {
            conditions.settle(module);
        }
        Ok(changed)
    }
}

impl Run<'_> {
    fn run(&mut self) -> Result<(), PassError> {
        // Another pass may have given a callee more to do.
        if self.module.functions().bodies().any(|body| body.possible_flags().intersects(Flags::SUMMARY))
            && calls::summarize(self.module)
        {
            self.engine.note_edit(self.module);
        }
        let has_news = || !self.turn.follows || precise::has_news(self.module);
        if self.enabled.contains(Features::PRECISE)
            && (self.context.strict_floats || precise::is_wanted(self.module) && has_news())
        {
            // A call that stays would make all arithmetic invariant, which costs more than it saves.
            let may_keep_calls = !precise::has_invariant_output(self.module.globals());
            if !(self.turn.follows && Engine::can_revisit(self.module)) {
                self.small_only_if(may_keep_calls, |run| {
                    run.survey(Features::PREPARE);
                    run.walk("prepare", Features::PREPARE, Wanted::Unsettled)
                })?;
            }
            self.edit(Features::PRECISE, Engine::note_edit);
        }
        let mut surveyed = self.simplify()?;
        if self.context.legalizes && self.enabled.contains(Features::PREPARE) && self.legalize()? {
            surveyed = Surveyed::Stale;
        }
        self.finish(surveyed)?;
        if self.enabled.intersects(Features::PLACE) {
            let changed = placement::place(self.module, self.context, self.enabled);
            if changed {
                self.engine.note_edit(self.module);
            }
            (self.observer)("sink", self.module, changed);
        }
        Ok(())
    }

    /// Regroups arithmetic, and brings it to its last form.
    fn finish(&mut self, surveyed: Surveyed) -> Result<(), PassError> {
        // These leave what they have brought together to the last walk. They change no shape that it uses.
        for feature in [Features::NEGATIONS, Features::FACTOR, Features::REASSOCIATE] {
            self.edit(feature, Engine::note_opening);
        }
        if surveyed == Surveyed::Stale {
            self.survey(Features::MAIN);
        }
        let has_finished = if surveyed == Surveyed::Needless {
            let revisited =
                self.engine.finish_in_place(self.module, self.context, Features::LATE & self.enabled);
            if revisited {
                (self.observer)("finish", self.module, true);
            }
            revisited
        } else {
            self.walk("finish", Features::LATE, Wanted::Unfinished)?
        };
        if has_finished {
            let mut swept = self.sweep();
            if self.engine.needs_walk(self.module) {
                self.survey(Features::LATE);
                self.walk("finish", Features::LATE, Wanted::With(Left::Tidying))?;
                swept = self.sweep();
            }
            if swept.has_dead_constructs {
                self.survey(Features::empty());
                self.walk("finish", Features::empty(), Wanted::With(Left::Tidying))?;
            }
        }
        Ok(())
    }

    /// Simplifies until nothing is left to gain.
    fn simplify(&mut self) -> Result<Surveyed, PassError> {
        let bodies = self.module.functions().bodies().filter(|_| self.turn.follows);
        let opened = bodies.fold(Features::empty(), |all, body| {
            body.touched().fold(all, |all, value| all | algebra::opened_by(body, value))
        });
        if !(self.turn.follows
            && self.engine.revisit(self.module, self.context, Features::MAIN & self.enabled))
        {
            // Code that arrives as scalars is then walked once, and in its shorter form.
            self.edit(Features::FACTOR, Engine::note_edit);
            return self.rounds(0);
        }
        // Lowering makes no product of matrices.
        self.enabled -= Features::FACTOR;
        self.enabled -= (Features::NEGATIONS | Features::REASSOCIATE) - opened;
        (self.observer)("simplify", self.module, true);
        self.sweep();
        // Addresses can make a construct cheap enough to flatten or unroll. What comes after them cannot.
        let has_constructs = |body: &Body| body.constructs().len() > 0;
        let may_restructure = self.engine.needs_walk(self.module)
            || self.turn.later > 0 && self.module.functions().bodies().any(has_constructs)
            || self.module.globals().variables().any(|(_, data)| data.space.is_private());
        if !may_restructure {
            return Ok(Surveyed::Needless);
        }
        self.rounds(1)
    }

    /// Walks and sweeps, from round `first` on. Round 0 walks every function that is not settled.
    fn rounds(&mut self, first: usize) -> Result<Surveyed, PassError> {
        for round in first..ROUNDS {
            let survey = self.engine.survey(self.module, self.context, Features::MAIN & self.enabled);
            let keeps_calls = survey.keeps_any();
            let mut is_stale =
                round > 0 && variables::improve(self.module, survey, self.context, self.enabled);
            if keeps_calls && round > 0 {
                let is_improved = calls::pass_by_value(self.module, |function| survey.keeps(function));
                is_stale |= calls::summarize(self.module) | is_improved;
            }
            if is_stale {
                (self.observer)("variables", self.module, true);
                self.engine.note_opening(self.module);
                self.survey(Features::MAIN);
            }
            if !self.walk(
                "simplify",
                Features::MAIN,
                if round == 0 { Wanted::Unsettled } else { Wanted::With(Left::Gains) },
            )? {
                return Ok(Surveyed::Fresh);
            }
            self.sweep();
        }
        Ok(Surveyed::Stale)
    }

    /// Takes each step of legalization that is needed, and cleans up after it. Returns whether any was.
    fn legalize(&mut self) -> Result<bool, PassError> {
        if !legalize::is_wanted(self.module) {
            return Ok(false);
        }
        for step in legalize::STEPS {
            if step(self.module, self.context)? {
                (self.observer)("legalize", self.module, true);
                self.engine.note(true);
                self.engine.note_opening(self.module);
                // A loop that has to be unrolled is, however large.
                self.small_only_if(!legalize::has_varying_offset(self.module), |run| run.rounds(0))?;
            }
        }
        legalize::check(self.module, self.context).map(|()| true)
    }

    /// Does some work, with the aim of small output set aside unless `condition` holds.
    fn small_only_if<T>(&mut self, condition: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let prefers_size = self.context.prefers_size;
        self.context.prefers_size &= condition;
        let outcome = work(self);
        self.context.prefers_size = prefers_size;
        outcome
    }

    fn survey(&mut self, features: Features) {
        self.engine.survey(self.module, self.context, features & self.enabled);
    }

    fn walk(&mut self, name: &'static str, features: Features, wanted: Wanted) -> Result<bool, PassError> {
        let walked = self.engine.walk(self.module, self.context, features & self.enabled, wanted)?;
        if walked {
            (self.observer)(name, self.module, true);
        }
        Ok(walked)
    }

    fn sweep(&mut self) -> Swept {
        let Turn { follows, later } = self.turn;
        // Dead lanes matter to what comes before the last run only if the target has vectors.
        let is_light = follows && later > 0 && self.context.target.scalar && self.context.fuel != Some(0);
        let swept = match self.enabled.contains(Features::DEAD_CODE) {
            true if is_light => self.engine.sweep_lightly(self.module),
            true => self.engine.sweep(self.module, self.context),
            false => Swept::default(),
        };
        let removed = passes::remove_unused_variables(self.module);
        self.engine.note(removed);
        (self.observer)("sweep", self.module, swept.changed || removed);
        swept
    }

    /// Runs a step that edits bodies in place.
    fn edit(&mut self, feature: Features, note: fn(&mut Engine, &Module)) {
        if !self.enabled.contains(feature) {
            return;
        }
        let (name, edit) = passes::edit_of(feature);
        let changed = edit(self.module, self.context);
        if changed {
            note(self.engine, self.module);
        }
        (self.observer)(name, self.module, changed);
    }
}

impl Pass for Optimize {
    fn name(&self) -> &'static str {
        "optimize"
    }

    fn summary(&self) -> &'static str {
        "the whole optimizer"
    }

    fn includes(&self) -> &'static [&'static str] {
        match [Features::INLINE, Features::PROMOTE, Features::PRECISE]
            .map(|step| !self.skipped.contains(step))
        {
            [true, true, true] => &["inline", "promote", "propagate-precise"],
            [true, true, false] => &["inline", "promote"],
            [true, false, true] => &["inline", "propagate-precise"],
            [true, false, false] => &["inline"],
            [false, true, _] => &["promote"],
            [false, false, _] => &[],
        }
    }

    fn run(&mut self, module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
        self.run_observed(module, context, &mut |_, _, _| {})
    }
}
