//! `nacre stats`: times the frontend and the passes, and counts what they leave.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nacre::frontend::Frontend;
use nacre::ir::{Module, Stage};
use nacre::lower::Lowering;
use nacre::{Error, Input, Pipeline};

use crate::batch::{self, Done};
use crate::counts::{self, Census, Counts};
use crate::failure::{Failure, Outcome, say};
use crate::job::Job;
use crate::profile::Profile;
use crate::settings::{Plan, Settings};
use crate::{files, folder, heap, table};

/// Time the compiler and count what it leaves: a TSV row for each entry point
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nacre stats shaders/ --jobs 1 --repeat 10 > times.tsv
  nacre stats shaders/ --target minimal --census
  nacre stats shaders/ --time-passes --rule-counts > /dev/null")]
pub(crate) struct Arguments {
    /// The modules, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Report the best of N compiles, after one to warm up
    #[arg(long, value_name = "N", default_value = "3")]
    repeat: NonZeroUsize,
    /// How many files to work on at once; 1 gives the steadiest times [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print instead how often each ALU operation is left
    #[arg(long)]
    census: bool,
    #[command(flatten)]
    settings: Settings,
}

/// What is found out about one file.
#[derive(Default)]
struct Findings {
    rows: String,
    census: Census,
    profile: Profile,
}

/// The columns that hold numbers.
pub(crate) fn figures() -> impl Iterator<Item = &'static str> {
    ["frontend_us", "optimize_us"].into_iter().chain(Counts::COLUMNS).chain(["heap_bytes", "live"])
}

/// A row, which is blank where `numbers` has run out.
fn row(path: &Path, entry: &str, stage: &str, status: &str, numbers: Vec<String>) -> String {
    let mut cells =
        vec![table::cell(&path.to_string_lossy()), table::cell(entry), stage.into(), status.into()];
    cells.extend(numbers.into_iter().chain(std::iter::repeat(String::new())).take(figures().count()));
    table::row(&cells)
}

/// The row of something that gave no figures.
fn status_row(path: &Path, entry: &str, stage: &str, status: &str) -> String {
    row(path, entry, stage, status, Vec::new())
}

/// What the entry points of a module share: its index, or the module itself if it came as IR.
#[allow(clippy::large_enum_variant, reason = "a box would be an allocation in the timed region")]
enum Opened<'a> {
    Spirv(Frontend<'a>),
    Stored(Module),
}

impl<'a> Opened<'a> {
    fn new(job: &'a Job<'_>) -> Result<Self, Error> {
        Ok(match &job.input {
            Input::Spirv(words) => Self::Spirv(Frontend::new(words, &job.plan.options.frontend)?),
            input => Self::Stored(job.specialize(input.module(&job.plan.options)?, &mut |_| {})?),
        })
    }

    fn entry_points(&self) -> Vec<(String, Stage)> {
        match self {
            Self::Spirv(frontend) => {
                frontend.entry_points().iter().map(|entry| (entry.name().into(), entry.stage())).collect()
            }
            Self::Stored(module) => {
                module.entry_points().iter().map(|entry| (entry.name.to_string(), entry.stage)).collect()
            }
        }
    }

    /// An entry point, linked. If `last`, no other will be asked for.
    fn shader(&mut self, job: &Job<'_>, index: usize, last: bool) -> Result<Module, Error> {
        let shader = match self {
            Self::Spirv(frontend) => frontend.shader(index)?,
            Self::Stored(module) => {
                let module = if last { std::mem::take(module) } else { module.clone() };
                module.into_shader(index).expect("the index is that of an entry point")
            }
        };
        let mut module = shader.into_module();
        job.link(&mut module)?;
        Ok(module)
    }
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let plan = self.settings.plan()?;
        let mut paths = Vec::new();
        for path in &self.paths {
            paths.extend(if path.is_dir() { folder::modules_in(path, None)? } else { vec![path.clone()] });
        }
        heap::keep_freed_memory();
        if !self.census {
            files::print(format!(
                "file\tentry\tstage\tstatus\t{}\n",
                figures().collect::<Vec<_>>().join("\t")
            ))?;
        }
        let mut all = Findings::default();
        let work = |index: usize| {
            let mut done = Done::<Findings>::default();
            if let Err((status, failure)) = self.measure_file(&paths[index], &plan, &mut done) {
                done.result.rows += &status_row(&paths[index], "", "", status);
                done.fail(&failure);
            }
            done
        };
        let outcome = batch::run(&paths, self.jobs, work, |path, findings| {
            let findings = findings.unwrap_or_else(|| Findings {
                rows: status_row(path, "", "", "crashed"),
                ..Findings::default()
            });
            all.profile.merge(findings.profile);
            findings.census.into_iter().for_each(|(key, count)| *all.census.entry(key).or_default() += count);
            if self.census { Ok(()) } else { files::print(findings.rows) }
        });
        say(&all.profile.tables(&self.settings));
        if self.census {
            let rows = all
                .census
                .iter()
                .map(|((op, bits, lanes), count)| format!("{op}\t{bits}\t{lanes}\t{count}\n"));
            files::print("op\tbits\tlanes\tcount\n".to_owned() + &rows.collect::<String>())?;
        }
        outcome
    }

    fn measure_file(
        &self,
        path: &Path,
        plan: &Plan<'_>,
        done: &mut Done<Findings>,
    ) -> Result<(), (&'static str, Failure)> {
        let bytes = files::read(path).map_err(|failure| ("invalid", failure))?;
        let job = Job::new(path, &bytes, plan).map_err(|failure| ("invalid", failure))?;
        let mut opened = Opened::new(&job).map_err(|error| ("failed", job.refuse(error)))?;
        let entries = opened.entry_points();
        let chosen = job
            .chosen(entries.iter().map(|(name, _)| name.as_str()))
            .map_err(|error| ("skipped", job.refuse(error)))?;
        if chosen.is_empty() {
            done.result.rows += &status_row(path, "", "", "skipped");
        }
        let mut indexed = false;
        for index in chosen {
            let (name, stage) = &entries[index];
            let mut pipeline = plan.pipeline().map_err(|failure| ("failed", failure))?;
            let entry = Entry { job: &job, index, pays_for_index: !indexed, alone: entries.len() == 1 };
            match self.measure(&entry, &mut opened, &mut pipeline, &mut done.result) {
                Ok(figures) => {
                    done.result.rows += &row(path, name, stage.name(), "ok", figures);
                    indexed = true;
                }
                Err(error) => {
                    done.result.rows += &status_row(path, name, stage.name(), "failed");
                    done.fail(&job.refuse(error));
                }
            }
        }
        if let Opened::Spirv(frontend) = &opened {
            job.warn(frontend, &mut |text| done.messages += text);
        }
        Ok(())
    }

    /// The cells of an entry point's row, from the times on.
    fn measure(
        &self,
        entry: &Entry<'_>,
        opened: &mut Opened<'_>,
        pipeline: &mut Pipeline,
        findings: &mut Findings,
    ) -> Result<Vec<String>, Error> {
        let Entry { job, index, pays_for_index, alone } = *entry;

        // The warm-up is also the run that is validated, profiled and counted.
        let mut module = opened.shader(job, index, false)?;
        findings.profile.run(&self.settings, pipeline, &mut module, |_| {})?;
        if self.census {
            counts::add_to_census(&mut findings.census, &module);
            return Ok(Vec::new());
        }
        Pipeline::empty(job.plan.context.target.clone()).push(Lowering::ControlFlow).run(&mut module)?;
        let counts = Counts::of(&module).cells();
        let live = counts::live_words(&module);
        drop(module);

        pipeline.set_validation(false);
        let (mut frontend_time, mut optimize_time) = (Duration::MAX, Duration::MAX);
        for _ in 0..self.repeat.get() {
            pipeline.context_mut().fuel = job.plan.context.fuel;
            let mut fresh = None;
            let start = Instant::now();
            let mut module = match pays_for_index {
                true => fresh.insert(Opened::new(job)?).shader(job, index, alone)?,
                false => opened.shader(job, index, false)?,
            };
            let middle = Instant::now();
            pipeline.run(&mut module)?;
            let end = Instant::now();
            frontend_time = frontend_time.min(middle - start);
            optimize_time = optimize_time.min(end - middle);
        }
        let heap_bytes = heap::held_by(Box::new(opened.shader(job, index, false)?));
        let times = [frontend_time, optimize_time].map(|time| format!("{:.1}", time.as_secs_f64() * 1e6));
        let numbers = counts.into_iter().chain([heap_bytes, live]).map(|number| number.to_string());
        Ok(times.into_iter().chain(numbers).collect())
    }
}

/// An entry point to measure.
#[derive(Clone, Copy)]
struct Entry<'a> {
    job: &'a Job<'a>,
    index: usize,
    /// Whether its time includes the work that is done once for the module.
    pays_for_index: bool,
    /// Whether the module has no other.
    alone: bool,
}
