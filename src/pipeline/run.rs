//! Running a pipeline: checking its order, lending it passes, and watching each step.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use nacre_ir::{Module, Pass};
use nacre_opt::Optimize;

use super::effort::History;
use super::{Pipeline, Worker};
use crate::Error;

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

/// What runs at one place of one run.
enum Running<'a> {
    Optimize(&'a mut Optimize),
    Other(&'a mut dyn Pass),
}

impl<'a> Running<'a> {
    /// The lent pass that has the worker's name, or else the worker.
    fn choose(worker: &'a mut Worker, lent: &'a mut [&mut dyn Pass]) -> Self {
        match (lent.iter_mut().find(|pass| pass.name() == worker.pass().name()), worker) {
            (Some(pass), _) => Self::Other(&mut **pass),
            (None, Worker::Optimize(optimize)) => Self::Optimize(optimize),
            (None, Worker::Reserved(reserved)) => Self::Other(reserved),
            (None, Worker::Other(pass)) => Self::Other(&mut **pass),
        }
    }

    fn pass(&mut self) -> &mut dyn Pass {
        match self {
            Self::Optimize(optimize) => &mut **optimize,
            Self::Other(pass) => &mut **pass,
        }
    }
}

impl Pipeline {
    /// Checks that each pass comes after those that it [requires](Pass::requires). Running does too.
    ///
    /// # Errors
    /// For the first that does not.
    pub fn check(&self) -> Result<(), Error> {
        self.check_order(&[])
    }

    fn check_order(&self, lent: &[&mut dyn Pass]) -> Result<(), Error> {
        let mut done: Vec<&str> = self.assumed.iter().map(String::as_str).collect();
        for (entry, own) in self.entries.iter().zip(self.passes()) {
            let pass = lent.iter().find(|pass| pass.name() == own.name()).map_or(own, |pass| &**pass);
            if let Some(required) = pass.requires().iter().find(|name| !done.contains(name)) {
                return Err(Error::Order { pass: pass.name(), required });
            }
            done.push(pass.name());
            done.extend(pass.includes().iter().chain(own.includes()).chain(&entry.stands_for));
        }
        Ok(())
    }

    /// Finds all that is wrong with the pipeline before the module is touched.
    fn prepare(&mut self, lent: &[&mut dyn Pass]) -> Result<(), Error> {
        if self.checked && lent.is_empty() {
            return Ok(());
        }
        for (index, name) in lent.iter().map(|pass| pass.name()).enumerate() {
            if self.passes().all(|pass| pass.name() != name) {
                return Err(Error::UnknownPass(name.into()));
            }
            assert!(
                lent[..index].iter().all(|pass| pass.name() != name),
                "two lent passes are called `{name}`"
            );
        }
        for worker in &self.workers {
            if let Worker::Reserved(reserved) = worker
                && lent.iter().all(|pass| pass.name() != reserved.name())
            {
                return Err(Error::NotLent(reserved.name()));
            }
        }
        self.check_order(lent)?;
        self.share_work();
        self.checked |= lent.is_empty();
        Ok(())
    }

    /// Runs the passes, and returns whether any may have changed the module.
    ///
    /// # Errors
    /// If the order is wrong, a place is [reserved](Self::reserve), a pass gives up, or validation
    /// is on and finds a fault.
    pub fn run(&mut self, module: &mut Module) -> Result<bool, Error> {
        self.run_with(module, &mut [])
    }

    /// Like [`run`](Self::run), with passes that are lent for this run alone. Each runs wherever
    /// the pipeline has a [reserved](Self::reserve) place, or a pass, of its name.
    ///
    /// A lent pass may borrow what belongs to one shader, such as its pipeline layout, and the
    /// caller reads the pass's results from it afterwards.
    ///
    /// # Errors
    /// As for [`run`](Self::run), or if a lent pass has no place.
    ///
    /// # Panics
    /// If two lent passes have the same name.
    pub fn run_with(&mut self, module: &mut Module, lent: &mut [&mut dyn Pass]) -> Result<bool, Error> {
        if self.validation {
            return self.run_observed_with(module, lent, |_| {});
        }
        self.prepare(lent)?;
        let mut history = History::default();
        for entry in &self.entries {
            if !history.needs(entry.effort, module) {
                continue;
            }
            let mut running = Running::choose(&mut self.workers[entry.worker], lent);
            let pass = running.pass();
            let outcome = pass.run(module, &mut self.context);
            history.note(
                pass.name(),
                outcome.map_err(|cause| Error::Pass { pass: pass.name(), cause })?,
                module,
            );
        }
        Ok(history.has_changed())
    }

    /// Like [`run`](Self::run), and calls `observer` after each pass and each step of the optimizer.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_observed(
        &mut self,
        module: &mut Module,
        observer: impl FnMut(Step<'_>),
    ) -> Result<bool, Error> {
        self.run_observed_with(module, &mut [], observer)
    }

    /// [`run_with`](Self::run_with) and [`run_observed`](Self::run_observed) at once.
    ///
    /// # Errors
    /// As for [`run_with`](Self::run_with).
    ///
    /// # Panics
    /// If two lent passes have the same name.
    pub fn run_observed_with(
        &mut self,
        module: &mut Module,
        lent: &mut [&mut dyn Pass],
        mut observer: impl FnMut(Step<'_>),
    ) -> Result<bool, Error> {
        self.prepare(lent)?;
        let (validation, context) = (self.validation, &mut self.context);
        let fault_in = |module: &Module, after| {
            let cause = validation.then(|| module.validate().err()).flatten()?;
            Some(Error::Invalid { after, cause })
        };
        fault_in(module, None).map_or(Ok(()), Err)?;
        let mut history = History::default();
        for entry in &self.entries {
            if !history.needs(entry.effort, module) {
                continue;
            }
            let mut running = Running::choose(&mut self.workers[entry.worker], lent);
            let (pass, mut fault, mut start) = (running.pass().name(), None, Instant::now());
            let mut report = |name, module: &Module, changed| {
                if fault.is_none() {
                    observer(Step { name, pass, module, changed, elapsed: start.elapsed() });
                    fault = fault_in(module, Some(name));
                    start = Instant::now();
                }
            };
            // The optimizer cannot be stopped midway. If a later step panics on invalid IR, the
            // step that made the IR invalid is still the one to blame.
            let outcome = catch_unwind(AssertUnwindSafe(|| match running {
                Running::Optimize(optimize) => optimize.run_observed(module, context, &mut report),
                Running::Other(other) => {
                    other.run(module, context).inspect(|&changed| report(pass, module, changed))
                }
            }));
            fault.map_or(Ok(()), Err)?;
            let outcome = outcome.unwrap_or_else(|panic| resume_unwind(panic));
            history.note(pass, outcome.map_err(|cause| Error::Pass { pass, cause })?, module);
        }
        Ok(history.has_changed())
    }
}
