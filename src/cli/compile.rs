//! `nacre compile`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use nacre::Input;
use nacre::ir::Module;

use crate::batch::{self, Done};
use crate::failure::{Failure, Outcome, say};
use crate::highlight::Code;
use crate::job::Job;
use crate::output::{Form, Product};
use crate::profile::Profile;
use crate::settings::{Plan, Settings};
use crate::viewer::Viewer;
use crate::{dot, files, folder};

/// Compile a module, a list of them, or a folder's tree of them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nacre compile shader.spv --scalar --entry main
  nacre compile shader.spv --spec 0=64 --emit spirv -o small.spv
  nacre compile shader.spv --print-after all --time-passes
  nacre compile shader.spv --emit dot | dot -Tsvg > graph.svg
  nacre compile shaders/ --emit spirv -o optimized/")]
pub(crate) struct Arguments {
    /// The module, several modules, or a folder
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The file or folder to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Let the outputs for a folder replace their sources, as with `compile DIR -o DIR`
    #[arg(long)]
    in_place: bool,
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

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let mut plan = self.settings.plan()?;
        plan.leaves_ir_open = self.settings.changes_nothing();
        if matches!(self.emit, Form::Spirv | Form::Spvasm) {
            plan.aim_at_spirv(self.settings.wants_whole_pipeline());
        } else if self.drop_unused {
            return Err(Failure::usage("`--drop-unused` needs `--emit spirv` or `--emit spvasm`"));
        }
        let mut profile = Profile::default();
        let outcome = if self.files.len() > 1 || is_folder(&self.files[0]) {
            self.compile_folder(&plan, &mut profile)
        } else {
            self.compile_file(&plan, &mut profile)
        };
        say(&profile.tables(&self.settings));
        outcome
    }

    fn compile_file(&self, plan: &Plan<'_>, profile: &mut Profile) -> Outcome {
        let product = self.compile(&self.files[0], plan, profile, &mut say)?;
        product.write(self.output.as_deref())?;
        self.emit.warn_if_misnamed(self.output.as_deref());
        Ok(())
    }

    fn compile_folder(&self, plan: &Plan<'_>, profile: &mut Profile) -> Outcome {
        let Some(to) = self.output.as_deref().filter(|path| !files::is_standard(path)) else {
            let what =
                if self.files.len() > 1 { "there are several inputs" } else { "the input is a folder" };
            return Err(Failure::usage(format_args!("{what}; name a folder for the output with `-o`")));
        };
        // Each module, and its place below the output's folder.
        let (mut inputs, mut places) = (Vec::new(), Vec::new());
        for path in &self.files {
            let (found, root) = if is_folder(path) {
                (folder::modules_in(path, Some(to))?, path.as_path())
            } else {
                (vec![path.clone()], path.parent().unwrap_or(path))
            };
            places.extend(found.iter().map(|input| input.strip_prefix(root).unwrap_or(input).to_owned()));
            inputs.extend(found);
        }
        let outputs = folder::output_paths(&places, to, self.emit);
        folder::check_distinct(&inputs, &outputs)?;
        // First, since a path such as `in/new/..` leads nowhere until then.
        folder::create(to)?;
        let read: Vec<_> = inputs.iter().chain(self.settings.library_paths()).collect();
        folder::spare_inputs(&read, &outputs, self.in_place)?;
        let work = |index: usize| {
            let mut done = Done::<Profile>::default();
            let product =
                self.compile(&inputs[index], plan, &mut done.result, &mut |text| done.messages += text);
            let written = product.and_then(|product| {
                folder::create(outputs[index].parent().unwrap_or(to))?;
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
        let mut options = job.spirv_options(self.drop_unused);
        options.drop_unused_members = self.drop_unused && options.prefers_size;
        job.spirv(module, &options, say)
    }
}

fn is_folder(path: &Path) -> bool {
    path.is_dir() && !files::is_standard(path)
}

fn assembly_of(input: &Input<'_>) -> Option<String> {
    let Input::Spirv(words) = input else { return None };
    let mut options = nacre::spirv::DisassembleOptions::default();
    (options.allow_unknown, options.no_indent) = (true, true);
    nacre::spirv::disassemble_with(words, &options).ok()
}
