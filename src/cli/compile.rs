//! `nacre compile`.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use nacre::Input;
use nacre::ir::Module;

use crate::batch::{self, Done};
use crate::dot;
use crate::failure::{Failure, Outcome, say};
use crate::files::{self, Product};
use crate::highlight::Code;
use crate::job::Job;
use crate::profile::Profile;
use crate::settings::{Plan, Settings};
use crate::viewer::Viewer;

/// Compile a module, or a folder's tree of them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nacre compile shader.spv --scalar --entry main
  nacre compile shader.spv --spec 0=64 --emit spirv -o small.spv
  nacre compile shader.spv --print-after all --time-passes
  nacre compile shader.spv --emit dot | dot -Tsvg > graph.svg
  nacre compile shaders/ --emit spirv -o optimized/")]
pub(crate) struct Arguments {
    /// The module or folder
    file: PathBuf,
    /// The file or folder to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "ir")]
    emit: Form,
    /// In SPIR-V output, leave out the inputs, outputs and bindings that no code uses
    #[arg(long)]
    drop_unused: bool,
    /// Show the IR on standard error after these passes or steps, the `frontend`, or `all`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    print_after: Vec<String>,
    /// How many files of a folder to compile at once [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    /// IR text
    Ir,
    /// Binary SPIR-V
    Spirv,
    /// SPIR-V assembly
    Spvasm,
    /// The compact stored form of the IR
    Cache,
    /// A page that shows what each pass did
    Html,
    /// The control-flow graph, for Graphviz
    Dot,
}

impl Form {
    fn extension(self) -> &'static str {
        match self {
            Self::Ir => "nacre",
            Self::Spirv => "spv",
            Self::Spvasm => "spvasm",
            Self::Cache => "ncache",
            Self::Html => "html",
            Self::Dot => "dot",
        }
    }
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let mut plan = self.settings.plan()?;
        if matches!(self.emit, Form::Spirv | Form::Spvasm) {
            plan.context.target = plan.context.target.for_spirv();
            plan.options.frontend.keep_inverse_trigonometry = true;
        } else if self.drop_unused {
            return Err(Failure::usage("`--drop-unused` needs `--emit spirv` or `--emit spvasm`"));
        }
        let mut profile = Profile::default();
        let outcome = if self.file.is_dir() && !files::is_standard(&self.file) {
            self.compile_folder(&plan, &mut profile)
        } else {
            let product = self.compile(&self.file, &plan, &mut profile, &mut say);
            product.and_then(|product| product.write(self.output.as_deref()))
        };
        say(&profile.tables(&self.settings));
        outcome
    }

    fn compile_folder(&self, plan: &Plan<'_>, profile: &mut Profile) -> Outcome {
        let Some(folder) = self.output.as_deref().filter(|path| !files::is_standard(path)) else {
            return Err(Failure::usage("the input is a folder; name a folder for the output with `-o`"));
        };
        let inputs = batch::modules_in(&self.file, Some(folder))?;
        let outputs = self.output_paths(&inputs, folder);
        let create = |folder: &Path| {
            std::fs::create_dir_all(folder).map_err(|error| {
                Failure::new(format_args!("cannot make the folder {}: {error}", files::name(folder)))
            })
        };
        create(folder)?;
        let work = |index: usize| {
            let mut done = Done::<Profile>::default();
            let product =
                self.compile(&inputs[index], plan, &mut done.result, &mut |text| done.messages += text);
            let written = product.and_then(|product| {
                create(outputs[index].parent().unwrap_or(folder))?;
                product.write(Some(&outputs[index]))
            });
            written.unwrap_or_else(|failure| done.fail(&failure));
            done
        };
        batch::run(&inputs, self.jobs, work, |_, done| {
            profile.merge(done.unwrap_or_default());
            Ok(())
        })
    }

    /// Each input's place in `folder`. The new extension replaces one such as `.spv`, unless two
    /// inputs would then share a file.
    fn output_paths(&self, inputs: &[PathBuf], folder: &Path) -> Vec<PathBuf> {
        let extension = self.emit.extension();
        let whole = |input: &PathBuf| folder.join(input.strip_prefix(&self.file).unwrap_or(input));
        let long: Vec<_> = inputs.iter().map(|input| whole(input).with_added_extension(extension)).collect();
        let short = inputs
            .iter()
            .map(|input| batch::is_named_as_module(input).then(|| whole(input).with_extension(extension)));
        let short: Vec<_> = short.collect();
        let mut claims = HashMap::<&PathBuf, usize>::new();
        long.iter().chain(short.iter().flatten()).for_each(|path| *claims.entry(path).or_default() += 1);
        let pick = |(short, long): (&Option<PathBuf>, &PathBuf)| {
            short.as_ref().filter(|path| claims[path] == 1).unwrap_or(long).clone()
        };
        short.iter().zip(&long).map(pick).collect()
    }

    fn compile(
        &self,
        path: &Path,
        plan: &Plan<'_>,
        profile: &mut Profile,
        say: &mut dyn FnMut(&str),
    ) -> Outcome<Product> {
        let bytes = files::read(path)?;
        let job = Job::new(path, &bytes, plan)?;
        let mut module = job.load(say)?;
        let (mut steps, mut printed) = (Vec::new(), String::new());
        let mut print_after = |names: [&'static str; 2], module: &Module| {
            steps.extend(names);
            let asked = |name: &str| self.print_after.iter().any(|wanted| wanted == name);
            if asked(names[0]) || asked(names[1]) || asked("all") {
                let code = Code::of_module(module);
                let heading = format!("// {} after {}", files::name(path), names[0]);
                if code.text() != printed {
                    say(&format!("{heading}\n{}\n", code.for_terminal()));
                    code.text().clone_into(&mut printed);
                } else {
                    say(&format!("{heading}: no change\n\n"));
                }
            }
        };
        print_after(["frontend"; 2], &module);
        let mut viewer =
            (self.emit == Form::Html).then(|| Viewer::new(assembly_of(&job.input).as_deref(), &module));
        let observer = |step: nacre::Step<'_>| {
            print_after([step.name(), step.pass()], step.module());
            viewer.iter_mut().for_each(|viewer| viewer.observe(step));
        };
        profile
            .run(&self.settings, &mut plan.pipeline()?, &mut module, observer)
            .map_err(|error| job.refuse(error))?;
        steps.sort_unstable();
        steps.dedup();
        for name in self.print_after.iter().filter(|name| *name != "all" && !steps.contains(&name.as_str())) {
            say(&job.warning(format_args!("no step `{name}` ran, only {}", steps.join(", "))));
        }
        if let Some(viewer) = viewer {
            return Ok(Product::Text(viewer.finish(&files::name(path), &module)));
        }
        Ok(match self.emit {
            Form::Ir | Form::Html => Product::Ir(Box::new(module)),
            Form::Dot => Product::Text(dot::graph(&module)),
            Form::Cache => Product::Binary(nacre::ir::cache::write(&module)),
            Form::Spirv => Product::words(&self.spirv(&job, &module, say)?),
            Form::Spvasm => {
                let text = nacre::spirv::disassemble(&self.spirv(&job, &module, say)?);
                Product::Assembly(text.map_err(|error| Failure::in_file(path, error))?)
            }
        })
    }

    fn spirv(&self, job: &Job<'_>, module: &Module, say: &mut dyn FnMut(&str)) -> Outcome<Vec<u32>> {
        let mut options = nacre::backend::Options::default();
        options.drop_unused_interface = self.drop_unused;
        options.strip_names = self.settings.strip_names;
        // Stored IR may have been optimized for hardware, whose shifts wrap.
        options.wrap_shifts = !matches!(job.input, Input::Spirv(_)) || !job.plan.libraries.is_empty();
        let words = nacre::backend::write(module, &options).map_err(|error| job.refuse(error))?;
        let defaulted = &module.header().defaulted_specializations;
        if !defaulted.is_empty() {
            say(&job.warning(format_args!(
                "these specialization constants are now fixed at their defaults: {}; choose values with `--spec ID=VALUE`",
                job.describe_constants(defaulted)
            )));
        }
        Ok(words)
    }
}

fn assembly_of(input: &Input<'_>) -> Option<String> {
    let Input::Spirv(words) = input else { return None };
    let mut options = nacre::spirv::DisassembleOptions::default();
    (options.allow_unknown, options.no_indent) = (true, true);
    nacre::spirv::disassemble_with(words, &options).ok()
}
