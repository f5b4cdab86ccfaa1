//! A list of passes, with what they are told.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use nacre_ir::analysis::CloseLoops;
use nacre_ir::{Module, Pass, PassContext, Target};
use nacre_opt::Optimize;

use crate::Error;

/// Every built-in pass: those of [`opt`](crate::opt), those of [`lower`](crate::lower), and
/// [`lcssa`](CloseLoops).
pub fn passes() -> Vec<Box<dyn Pass>> {
    let mut all = nacre_opt::passes();
    all.extend(nacre_lower::passes());
    all.push(Box::new(CloseLoops));
    all
}

/// Passes to run in order.
///
/// A pipeline keeps its passes' scratch memory, so keep one for each thread and use it again.
///
/// ```
/// use nacre::{Pipeline, ir::Target};
/// # let bytes = include_bytes!("../examples/shaders/tint.spvasm");
/// let mut module = nacre::load(bytes)?;
/// let mut pipeline = Pipeline::for_target(Target::scalar());
/// pipeline.set_validation(true);
/// pipeline.run_observed(&mut module, |step| {
///     if step.changed() {
///         println!("after {}:\n{}", step.name(), step.module());
///     }
/// })?;
/// # Ok::<(), nacre::Error>(())
/// ```
pub struct Pipeline {
    stages: Vec<Stage>,
    context: PassContext,
    assumed: Vec<String>,
    validation: bool,
    /// Whether the order has been checked since it last changed.
    checked: bool,
}

/// The optimizer is kept apart because it can report each of its steps.
enum Stage {
    Optimize(Box<Optimize>),
    Other(Box<dyn Pass>),
}

impl Stage {
    fn pass(&self) -> &dyn Pass {
        match self {
            Self::Optimize(optimize) => &**optimize,
            Self::Other(pass) => &**pass,
        }
    }

    fn pass_mut(&mut self) -> &mut dyn Pass {
        match self {
            Self::Optimize(optimize) => &mut **optimize,
            Self::Other(pass) => &mut **pass,
        }
    }
}

/// A pass, or a step of the optimizer, that has just run.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    name: &'static str,
    pass: &'static str,
    module: &'a Module,
    changed: bool,
    elapsed: Duration,
}

impl<'a> Step<'a> {
    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name of the pass that it is a step of, which is its own unless that is the optimizer.
    pub fn pass(&self) -> &'static str {
        self.pass
    }

    /// The module as it left it, not yet validated.
    pub fn module(&self) -> &'a Module {
        self.module
    }

    /// Whether it may have changed anything.
    pub fn changed(&self) -> bool {
        self.changed
    }

    /// How long it took, without validation and the observer.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

impl Pipeline {
    /// A pipeline with no passes.
    pub fn empty(target: Target) -> Self {
        let context = PassContext::new(target);
        Self { stages: Vec::new(), context, assumed: Vec::new(), validation: false, checked: true }
    }

    /// The whole pipeline: the optimizer and, for a target that lacks something, the passes that
    /// make code legal for it, in [rounds](crate::lower::rounds) with the optimizer before each.
    pub fn for_target(target: Target) -> Self {
        let rounds = nacre_lower::rounds(&target);
        let mut pipeline = Self::empty(target);
        if rounds.is_empty() {
            pipeline.push_optimizer();
        }
        for round in rounds {
            pipeline.push_optimizer();
            round.into_iter().for_each(|lowering| _ = pipeline.push(lowering));
        }
        pipeline
    }

    fn insert(&mut self, position: usize, stage: Stage) -> &mut Self {
        self.stages.insert(position, stage);
        self.checked = false;
        self
    }

    /// Adds a pass at the end.
    pub fn push(&mut self, pass: impl Pass + 'static) -> &mut Self {
        self.insert(self.stages.len(), Stage::Other(Box::new(pass)))
    }

    /// Adds the whole optimizer at the end, so that an observer sees each of its steps.
    pub fn push_optimizer(&mut self) -> &mut Self {
        self.insert(self.stages.len(), Stage::Optimize(Box::default()))
    }

    /// Adds one of the built-in [`passes`] at the end.
    ///
    /// # Errors
    /// If none has this name.
    pub fn push_named(&mut self, name: &str) -> Result<&mut Self, Error> {
        if name == Optimize::default().name() {
            return Ok(self.push_optimizer());
        }
        let pass = passes().into_iter().find(|pass| pass.name() == name);
        let pass = pass.ok_or_else(|| Error::UnknownPass(name.into()))?;
        Ok(self.insert(self.stages.len(), Stage::Other(pass)))
    }

    /// Adds a pass before the first one called `name`.
    ///
    /// # Errors
    /// If the pipeline has none of that name.
    pub fn insert_before(&mut self, name: &str, pass: impl Pass + 'static) -> Result<&mut Self, Error> {
        Ok(self.insert(self.position(name)?, Stage::Other(Box::new(pass))))
    }

    /// Adds a pass after the first one called `name`.
    ///
    /// # Errors
    /// If the pipeline has none of that name.
    pub fn insert_after(&mut self, name: &str, pass: impl Pass + 'static) -> Result<&mut Self, Error> {
        Ok(self.insert(self.position(name)? + 1, Stage::Other(Box::new(pass))))
    }

    fn position(&self, name: &str) -> Result<usize, Error> {
        self.passes().position(|pass| pass.name() == name).ok_or_else(|| Error::UnknownPass(name.into()))
    }

    /// Promises that the pass `name` has run on every module before it gets here.
    pub fn assume(&mut self, name: &str) -> &mut Self {
        self.assumed.push(name.into());
        self
    }

    /// Whether to validate the module at the start and after each step. It is off at first.
    pub fn set_validation(&mut self, on: bool) -> &mut Self {
        self.validation = on;
        self
    }

    /// The passes, in order.
    pub fn passes(&self) -> impl ExactSizeIterator<Item = &dyn Pass> {
        self.stages.iter().map(Stage::pass)
    }

    /// The target, the limits, and the fuel and counts so far.
    pub fn context(&self) -> &PassContext {
        &self.context
    }

    /// The context, to change it. Fuel and counts carry over from run to run.
    pub fn context_mut(&mut self) -> &mut PassContext {
        &mut self.context
    }

    /// Checks that each pass comes after those that it [requires](Pass::requires). Running does too.
    ///
    /// # Errors
    /// For the first that does not.
    pub fn check(&self) -> Result<(), Error> {
        let mut done: Vec<&str> = self.assumed.iter().map(String::as_str).collect();
        for pass in self.passes() {
            if let Some(required) = pass.requires().iter().find(|name| !done.contains(name)) {
                return Err(Error::Order { pass: pass.name(), required });
            }
            done.push(pass.name());
            done.extend(pass.includes());
        }
        Ok(())
    }

    fn check_once(&mut self) -> Result<(), Error> {
        if !self.checked {
            self.check()?;
            self.checked = true;
        }
        Ok(())
    }

    /// Runs the passes, and returns whether any may have changed the module.
    ///
    /// # Errors
    /// If the order is wrong, a pass gives up, or validation is on and finds a fault.
    pub fn run(&mut self, module: &mut Module) -> Result<bool, Error> {
        if self.validation {
            return self.run_observed(module, |_| {});
        }
        self.check_once()?;
        let mut changed = false;
        for pass in self.stages.iter_mut().map(Stage::pass_mut) {
            changed |= pass
                .run(module, &mut self.context)
                .map_err(|cause| Error::Pass { pass: pass.name(), cause })?;
        }
        Ok(changed)
    }

    /// Like [`run`](Self::run), and calls `observer` after each pass and each step of the optimizer.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_observed(
        &mut self,
        module: &mut Module,
        mut observer: impl FnMut(Step<'_>),
    ) -> Result<bool, Error> {
        self.check_once()?;
        let (validation, context) = (self.validation, &mut self.context);
        let fault_in = |module: &Module, after| {
            let cause = validation.then(|| module.validate().err()).flatten()?;
            Some(Error::Invalid { after, cause })
        };
        fault_in(module, None).map_or(Ok(()), Err)?;
        let mut changed = false;
        for stage in &mut self.stages {
            let (pass, mut fault, mut start) = (stage.pass().name(), None, Instant::now());
            let mut report = |name, module: &Module, changed| {
                if fault.is_none() {
                    observer(Step { name, pass, module, changed, elapsed: start.elapsed() });
                    fault = fault_in(module, Some(name));
                    start = Instant::now();
                }
            };
            // The optimizer cannot be stopped midway. If a later step panics on invalid IR, the
            // step that made the IR invalid is still the one to blame.
            let outcome = catch_unwind(AssertUnwindSafe(|| match stage {
                Stage::Optimize(optimize) => optimize.run_observed(module, context, &mut report),
                Stage::Other(other) => {
                    other.run(module, context).inspect(|&changed| report(pass, module, changed))
                }
            }));
            fault.map_or(Ok(()), Err)?;
            changed |= outcome
                .unwrap_or_else(|panic| resume_unwind(panic))
                .map_err(|cause| Error::Pass { pass, cause })?;
        }
        Ok(changed)
    }
}

impl Default for Pipeline {
    /// The whole pipeline for the generic target.
    fn default() -> Self {
        Self::for_target(Target::default())
    }
}

impl Extend<Box<dyn Pass>> for Pipeline {
    fn extend<I: IntoIterator<Item = Box<dyn Pass>>>(&mut self, passes: I) {
        self.stages.extend(passes.into_iter().map(Stage::Other));
        self.checked = false;
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.passes().map(Pass::name).collect();
        formatter
            .debug_struct("Pipeline")
            .field("passes", &names)
            .field("context", &self.context)
            .finish_non_exhaustive()
    }
}
