//! `--time-passes`, `--rule-counts` and `nacre passes`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use nacre::ir::Module;
use nacre::{Error, Pipeline, Step};

use crate::counts;
use crate::failure::Outcome;
use crate::files;
use crate::settings::Settings;

#[derive(Clone, Copy, Default)]
struct Effect {
    runs: u64,
    changes: u64,
    time: Duration,
    /// The instructions that it added, less those that it removed.
    growth: i64,
}

/// What the passes did, summed over any number of modules.
#[derive(Default)]
pub(crate) struct Profile {
    /// In the order of their first runs.
    passes: Vec<(&'static str, Effect)>,
    rules: BTreeMap<&'static str, u64>,
}

impl Profile {
    /// Runs the pipeline, and keeps the figures that the settings ask for.
    pub(crate) fn run(
        &mut self,
        settings: &Settings,
        pipeline: &mut Pipeline,
        module: &mut Module,
        mut observer: impl FnMut(Step<'_>),
    ) -> Result<(), Error> {
        let mut size = settings.time_passes.then(|| counts::size(module) as i64);
        let outcome = pipeline.run_observed(module, |step| {
            if let Some(before) = size {
                let after = *size.insert(counts::size(step.module()) as i64);
                let effect = Effect {
                    runs: 1,
                    changes: step.changed().into(),
                    time: step.elapsed(),
                    growth: after - before,
                };
                self.add(step.name(), effect);
            }
            observer(step);
        });
        self.add_rules(pipeline.context_mut().counts.take().unwrap_or_default());
        outcome.map(drop)
    }

    fn add(&mut self, name: &'static str, effect: Effect) {
        match self.passes.iter_mut().find(|entry| entry.0 == name) {
            None => self.passes.push((name, effect)),
            Some((_, sum)) => {
                sum.runs += effect.runs;
                sum.changes += effect.changes;
                sum.time += effect.time;
                sum.growth += effect.growth;
            }
        }
    }

    fn add_rules(&mut self, rules: BTreeMap<&'static str, u64>) {
        rules.into_iter().for_each(|(name, count)| *self.rules.entry(name).or_default() += count);
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.passes.into_iter().for_each(|(name, effect)| self.add(name, effect));
        self.add_rules(other.rules);
    }

    /// The tables that the settings ask for.
    pub(crate) fn tables(&self, settings: &Settings) -> String {
        let mut out = String::new();
        if settings.time_passes {
            let total: Duration = self.passes.iter().map(|(_, effect)| effect.time).sum();
            _ = writeln!(out, "{:<24}     runs  changed      time_us  share  instructions", "pass");
            for (name, Effect { runs, changes, time, growth }) in &self.passes {
                let (micros, share) = (time.as_secs_f64() * 1e6, 100.0 * time.div_duration_f64(total));
                _ = writeln!(
                    out,
                    "{name:<24} {runs:>8} {changes:>8} {micros:>12.1} {share:>5.1}% {growth:>+13}"
                );
            }
        }
        if settings.rule_counts {
            let mut rules: Vec<_> = self.rules.iter().collect();
            rules.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            _ = writeln!(out, "   fired  rule");
            rules.iter().for_each(|(name, count)| _ = writeln!(out, "{count:>8}  {name}"));
            _ = writeln!(out, "{:>8}  in all", self.rules.values().sum::<u64>());
        }
        out
    }
}

/// `nacre passes`.
pub(crate) fn list() -> Outcome {
    let passes = nacre::passes();
    let width = passes.iter().map(|pass| pass.name().len()).max().unwrap_or(0);
    let mut out = String::new();
    for pass in passes {
        _ = write!(out, "{:width$}  {}", pass.name(), pass.summary());
        if !pass.requires().is_empty() {
            _ = write!(out, " (after {})", pass.requires().join(", "));
        }
        out.push('\n');
    }
    files::print(out)
}
