//! A list of passes, with what they are told.

mod effort;
mod run;
mod shape;

use std::any::Any;
use std::fmt;

use nacre_ir::analysis::CloseLoops;
use nacre_ir::{Module, Pass, PassContext, PassError, Target};
use nacre_opt::Optimize;

use self::effort::Effort;
pub use self::run::Step;
pub use self::shape::{Occurrence, Place};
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
/// # let bytes = include_bytes!("../../examples/shaders/tint.spvasm");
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
    /// What runs, in order. Rounds never go down along it.
    entries: Vec<Entry>,
    /// Each is named by at least one entry, and by several if one pass was put in several places.
    workers: Vec<Worker>,
    /// How many rounds have been opened. A round keeps its number even if it loses all its passes.
    rounds: usize,
    context: PassContext,
    assumed: Vec<String>,
    validation: bool,
    /// Whether the order has been checked, with no pass lent, since it last changed.
    checked: bool,
    /// Whether runs of the optimizer may leave work to later ones.
    shares_work: bool,
}

/// One run of one pass.
struct Entry {
    /// Its pass, as an index into `workers`.
    worker: usize,
    round: usize,
    /// The passes that it has replaced, which count as having run after it.
    stands_for: Vec<&'static str>,
    effort: Effort,
}

enum Worker {
    /// The optimizer, where an observer is to see each of its steps.
    Optimize(Box<Optimize>),
    Reserved(Reserved),
    Other(Box<dyn OwnedPass>),
}

/// A pass whose type can be asked for, since it may be an optimizer with options.
trait OwnedPass: Pass + Any {}

impl<P: Pass + Any> OwnedPass for P {}

impl Worker {
    fn pass(&self) -> &dyn Pass {
        match self {
            Self::Optimize(optimize) => &**optimize,
            Self::Reserved(reserved) => reserved,
            Self::Other(pass) => &**pass,
        }
    }

    fn optimizer(&self) -> Option<&Optimize> {
        match self {
            Self::Optimize(optimize) => Some(optimize),
            Self::Reserved(_) => None,
            Self::Other(pass) => (&**pass as &dyn Any).downcast_ref(),
        }
    }

    fn optimizer_mut(&mut self) -> Option<&mut Optimize> {
        match self {
            Self::Optimize(optimize) => Some(optimize),
            Self::Reserved(_) => None,
            Self::Other(pass) => (&mut **pass as &mut dyn Any).downcast_mut(),
        }
    }
}

/// Holds the place of a pass that is lent for each run.
struct Reserved(&'static str);

impl Pass for Reserved {
    fn name(&self) -> &'static str {
        self.0
    }

    fn run(&mut self, _: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        unreachable!("a run does not start unless each reserved place has a pass")
    }
}

impl Pipeline {
    /// A pipeline with no passes.
    pub fn empty(target: Target) -> Self {
        Self {
            entries: Vec::new(),
            workers: Vec::new(),
            rounds: 1,
            context: PassContext::new(target),
            assumed: Vec::new(),
            validation: false,
            checked: true,
            shares_work: false,
        }
    }

    /// The whole pipeline: the optimizer and, for a target that lacks something, the passes that
    /// make code legal for it, in [rounds](crate::lower::rounds) with the optimizer before each.
    /// Only its first and last runs fuse and place instructions.
    pub fn for_target(target: Target) -> Self {
        let rounds = nacre_lower::rounds(&target);
        let mut pipeline = Self { shares_work: true, ..Self::empty(target) };
        if rounds.is_empty() {
            pipeline.push_optimizer();
        }
        for round in rounds {
            pipeline.push_optimizer();
            round.into_iter().for_each(|lowering| _ = pipeline.push(lowering));
        }
        pipeline
    }

    fn append(&mut self, worker: Worker) -> &mut Self {
        self.entries.push(Entry {
            worker: self.workers.len(),
            round: self.rounds - 1,
            stands_for: Vec::new(),
            effort: Effort::Always,
        });
        self.workers.push(worker);
        self.checked = false;
        self
    }

    /// Adds a pass at the end.
    pub fn push(&mut self, pass: impl Pass + 'static) -> &mut Self {
        self.append(Worker::Other(Box::new(pass)))
    }

    /// Adds the whole optimizer at the end, so that an observer sees each of its steps. It opens a
    /// new [round](Self::rounds), unless it is the first pass.
    pub fn push_optimizer(&mut self) -> &mut Self {
        self.rounds += usize::from(!self.entries.is_empty());
        self.append(Worker::Optimize(Box::default()))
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
        Ok(self.push(pass))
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
        self.entries.iter().map(|entry| self.workers[entry.worker].pass())
    }

    /// For each pass in order, the steps that it leaves out.
    pub(crate) fn skipped_steps(&self) -> impl Iterator<Item = Vec<&'static str>> {
        let optimizers = self.entries.iter().map(|entry| self.workers[entry.worker].optimizer());
        optimizers.map(|optimize| optimize.into_iter().flat_map(Optimize::skipped).collect())
    }

    /// The target, the limits, and the fuel and counts so far.
    pub fn context(&self) -> &PassContext {
        &self.context
    }

    /// The context, to change it. Fuel and counts carry over from run to run.
    pub fn context_mut(&mut self) -> &mut PassContext {
        &mut self.context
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
        passes.into_iter().for_each(|pass| _ = self.push(pass));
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
