//! Work on many files at once.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::failure::{Failure, Outcome, say};

/// What became of one file.
#[derive(Default)]
pub(crate) struct Done<T> {
    pub(crate) result: T,
    /// For standard error.
    pub(crate) messages: String,
    pub(crate) failed: bool,
}

impl<T> Done<T> {
    pub(crate) fn fail(&mut self, failure: &Failure) {
        self.messages += failure.report();
        self.failed = true;
    }
}

/// Runs `work` on each file with up to `jobs` threads, and hands the results to `take` in the
/// order of the files. `take` gets `None` if the work panicked. Fails at the end if any file did.
pub(crate) fn run<T: Send>(
    paths: &[PathBuf],
    jobs: Option<NonZeroUsize>,
    work: impl Fn(usize) -> Done<T> + Sync,
    mut take: impl FnMut(&Path, Option<T>) -> Outcome,
) -> Outcome {
    let start = Instant::now();
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} files, {eta} left");
    let bar = if paths.len() > 1 { ProgressBar::new(paths.len() as u64) } else { ProgressBar::hidden() }
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear);
    let attempt = |index| {
        let done = catch_unwind(AssertUnwindSafe(|| work(index))).ok();
        bar.inc(1);
        done
    };
    let mut failed = 0;
    let mut deliver = |index: usize, done: Option<Done<T>>| {
        let path = &paths[index];
        failed += usize::from(done.as_ref().is_none_or(|done| done.failed));
        bar.suspend(|| {
            match &done {
                Some(done) => say(&done.messages),
                None => say(Failure::in_file(path, "Nacre crashed on this file, which is a bug").report()),
            }
            take(path, done.map(|done| done.result))
        })
    };

    let threads =
        jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(paths.len());
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok());
    match pool.flatten() {
        None => (0..paths.len()).try_for_each(|index| deliver(index, attempt(index)))?,
        Some(pool) => pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let attempt = &attempt;
            // The work stops when the receiver is dropped.
            scope.spawn(move |_| {
                _ = (0..paths.len())
                    .par_bridge()
                    .try_for_each(|index| sender.send((index, attempt(index))).ok());
            });
            let (mut early, mut next) = (BTreeMap::new(), 0);
            for (index, done) in receiver {
                early.insert(index, done);
                while let Some(done) = early.remove(&next) {
                    deliver(next, done)?;
                    next += 1;
                }
            }
            Ok(())
        })?,
    }
    bar.finish_and_clear();
    if paths.len() > 1 {
        let (all, seconds) = (paths.len(), start.elapsed().as_secs_f64());
        say(&format!("{all} files in {seconds:.2} s: {} compiled, {failed} failed\n", all - failed));
    }
    if failed > 0 { Err(Failure::Refused(String::new())) } else { Ok(()) }
}
