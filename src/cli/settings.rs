//! The options that `compile`, `stats` and `run` share.

use std::collections::BTreeSet;
use std::path::PathBuf;

use nacre::Pipeline;
use nacre::frontend::Specialization;
use nacre::ir::{Module, PassContext};

use crate::failure::{Failure, Outcome, say, warning};
use crate::files;
use crate::target::TargetOptions;

#[derive(clap::Args)]
pub(crate) struct Settings {
    /// Run the whole pipeline, as by default; -Os aims for the smallest output; -O0 runs no pass
    #[arg(short = 'O', overrides_with_all = ["optimize", "level_zero", "level_size"], help_heading = PASSES)]
    optimize: bool,
    /// `-O0` is read as `-O -0`.
    #[arg(short = '0', hide = true, overrides_with_all = ["level_zero", "level_size"])]
    level_zero: bool,

    /// `-Os` is read as `-O -s`.
    #[arg(short = 's', hide = true, overrides_with_all = ["level_zero", "level_size"])]
    level_size: bool,

    /// Keep every float operation as it is written: regroup and fuse none
    #[arg(long, help_heading = PASSES)]
    strict_floats: bool,
    /// Run just these passes, in order; `nacre passes` lists them
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = PASSES)]
    passes: Vec<String>,
    /// Leave out these passes, or steps of the optimizer; `nacre passes` lists them
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = PASSES)]
    skip: Vec<String>,
    /// Take it that these passes have already run on the input
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = PASSES)]
    assume: Vec<String>,
    #[command(flatten)]
    target: TargetOptions,
    /// Run the validator after the frontend and after each pass
    #[arg(long, help_heading = PASSES)]
    pub(crate) validate: bool,
    /// Make only the first N optional transformations, to bisect a miscompile
    #[arg(long, value_name = "N", help_heading = PASSES)]
    fuel: Option<u64>,
    /// Show how often each rule and transformation fired, on standard error
    #[arg(long, help_heading = PASSES)]
    pub(crate) rule_counts: bool,
    /// Show each pass's time and effect, on standard error
    #[arg(long, help_heading = PASSES)]
    pub(crate) time_passes: bool,

    /// Take only this entry point [default: all]
    #[arg(long, value_name = "NAME", help_heading = INPUT)]
    pub(crate) entry: Option<String>,
    /// The value of a specialization constant, by id or name: a number, true or false; 0x... gives its bits
    #[arg(long = "spec", value_name = "ID=VALUE", value_parser = specialization, help_heading = INPUT)]
    specializations: Vec<(String, Specialization)>,

    /// Keep the other specialization constants symbolic, rather than give them their defaults
    #[arg(long, help_heading = INPUT)]
    keep_specialization: bool,
    /// Resolve imports against this library; several are tried in order
    #[arg(long = "link", value_name = "FILE", help_heading = INPUT)]
    libraries: Vec<PathBuf>,
    /// Take a kernel's precise math functions from this library, such as libclc
    #[arg(long, value_name = "FILE", help_heading = INPUT)]
    link_math: Option<PathBuf>,
    /// Only warn of a capability or an extension that is used but not declared
    #[arg(long, help_heading = INPUT)]
    lenient: bool,
    /// Keep debug information: lines, the source's text, scopes, and the values of variables
    #[arg(long, short = 'g', help_heading = INPUT)]
    debug_information: bool,

    /// Keep just the source lines on instructions
    #[arg(long, help_heading = INPUT)]
    source_lines: bool,
    /// Leave out the names of variables, members and functions
    #[arg(long, help_heading = INPUT)]
    pub(crate) strip_names: bool,
    /// Change a limit: module_words, id_bound, nesting, type_depth, expansion, inlined_size, unroll_budget
    #[arg(long = "limit", value_name = "NAME=N", value_parser = limit, help_heading = INPUT)]
    limits: Vec<(String, u32)>,
}

pub(crate) const PASSES: &str = "Passes";
const INPUT: &str = "Input";

fn specialization(text: &str) -> Result<(String, Specialization), &'static str> {
    let parts = text.rsplit_once('=').filter(|(id, _)| !id.trim().is_empty());
    let (id, value) =
        parts.ok_or("expected ID=VALUE or NAME=VALUE, such as 0=64; `nacre info` lists them")?;
    Ok((id.trim().into(), Specialization::parse(value).ok_or("the value must be a number, true or false")?))
}

fn limit(text: &str) -> Result<(String, u32), &'static str> {
    let parts =
        text.split_once('=').and_then(|(name, most)| Some((name.replace('-', "_"), most.parse().ok()?)));
    parts.ok_or("expected NAME=N, such as nesting=100")
}

/// The names in a list such as `a, b,`.
fn names(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|name| name.trim()).filter(|name| !name.is_empty())
}

/// The settings, checked and in the library's terms.
pub(crate) struct Plan<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) options: nacre::Options,
    pub(crate) context: PassContext,
    pub(crate) libraries: Vec<Module>,
    pub(crate) math: Option<Module>,
    /// Whether stored IR keeps its open constants, whatever the options.
    pub(crate) leaves_ir_open: bool,
}

impl Settings {
    pub(crate) fn wants_whole_pipeline(&self) -> bool {
        self.passes.is_empty() && !self.level_zero
    }

    /// Whether IR input is to come out as it went in.
    pub(crate) fn changes_nothing(&self) -> bool {
        self.level_zero && self.passes.is_empty() && self.specializations.is_empty()
    }

    /// The files that are read beside the input.
    pub(crate) fn library_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.libraries.iter().chain(&self.link_math)
    }

    pub(crate) fn plan(&self) -> Outcome<Plan<'_>> {
        let mut context = PassContext::new(self.target.target());
        context.fuel = self.fuel;
        (context.prefers_size, context.strict_floats) = (self.level_size, self.strict_floats);

        let mut options = nacre::Options::default();
        let frontend = &mut options.frontend;
        frontend.allow_undeclared = self.lenient;
        frontend.keep_source_lines = self.source_lines;
        frontend.keep_debug_information = self.debug_information;
        for (name, most) in &self.limits {
            match (name.as_str(), *most) {
                ("module_words", most) => frontend.limits.module_words = most,
                ("id_bound", most) => frontend.limits.id_bound = most,
                ("nesting", most) => frontend.limits.nesting = most,
                ("type_depth", most) => frontend.limits.type_depth = most,
                ("expansion", most) => frontend.limits.expansion = most,
                ("inlined_size", most) => context.inlined_size_limit = most.into(),
                ("unroll_budget", most) => context.unroll_budget = most.into(),
                _ => {
                    return Err(Failure::usage(format_args!(
                        "there is no limit `{name}`; `--help` lists them"
                    )));
                }
            }
        }
        let library = |path: &PathBuf| {
            let bytes = files::read(path)?;
            let module = nacre::Input::recognize(&bytes).and_then(|input| input.module(&options));
            module.map_err(|error| Failure::of(path, &bytes, &error))
        };
        let libraries = self.libraries.iter().map(library).collect::<Outcome<_>>()?;
        let math = self.link_math.as_ref().map(library).transpose()?;
        for (key, value) in &self.specializations {
            match key.parse() {
                Ok(id) => options.frontend.specializations.push((id, *value)),
                Err(_) => options.frontend.named_specializations.push((key.clone(), *value)),
            }
        }
        options.frontend.keep_specialization = self.keep_specialization;
        options.frontend.strip_names = self.strip_names;
        options.frontend.leave_invariance_to_optimizer = self.wants_whole_pipeline();

        let plan = Plan { settings: self, options, context, libraries, math, leaves_ir_open: false };
        if !self.passes.is_empty() || !self.skip.is_empty() {
            plan.pipeline_with(&mut say)?;
        }
        Ok(plan)
    }
}

impl Plan<'_> {
    /// Sets what SPIR-V output needs. Only a run that `optimizes` can legalize what it reads.
    pub(crate) fn aim_at_spirv(&mut self, optimizes: bool) {
        let (context, frontend) = (&mut self.context, &mut self.options.frontend);
        context.target = context.target.clone().for_spirv();
        // Lowering for a target that lacks something needs every call inlined.
        context.has_calls = nacre::lower::rounds(&context.target).is_empty();
        context.legalizes = true;
        frontend.keep_inverse_trigonometry = true;
        frontend.keep_source_description = true;
        frontend.before_legalization = optimizes;
        frontend.keep_compound_instructions = context.prefers_size && context.has_calls;
    }

    pub(crate) fn pipeline(&self) -> Outcome<Pipeline> {
        // Its warnings were given when the plan was made.
        self.pipeline_with(&mut |_| {})
    }

    fn pipeline_with(&self, say: &mut dyn FnMut(&str)) -> Outcome<Pipeline> {
        let (settings, target) = (self.settings, self.context.target.clone());
        let whole = settings.wants_whole_pipeline();
        let mut pipeline = if whole { Pipeline::for_target(target) } else { Pipeline::empty(target) };
        pipeline.context_mut().clone_from(&self.context);
        pipeline.context_mut().counts = settings.rule_counts.then(Default::default);
        pipeline.set_validation(settings.validate);
        let unknown = |error| Failure::usage(format_args!("{error}; `nacre passes` lists them"));
        if settings.strict_floats && !whole {
            pipeline.push_named("propagate-precise").map_err(unknown)?;
        }
        for name in names(&settings.passes) {
            pipeline.push_named(name).map_err(unknown)?;
        }
        for name in names(&settings.skip).collect::<BTreeSet<_>>() {
            if !pipeline.skip(name).map_err(unknown)? {
                say(&warning(match pipeline.passes().find(|pass| pass.includes().contains(&name)) {
                    Some(whole) => {
                        format!("`{name}` cannot be left out of `{}`, which does its work", whole.name())
                    }
                    None => format!("there is no `{name}` to leave out: these options do not run it"),
                }));
            }
        }
        for name in names(&settings.assume) {
            pipeline.assume(name);
        }
        pipeline
            .check()
            .map_err(|error| Failure::usage(format_args!("{error}; if it has, say so with `--assume`")))?;
        Ok(pipeline)
    }
}
