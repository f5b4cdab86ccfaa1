//! `nacre link`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use nacre::ir::{Module, Pass, Shader};
use nacre::lower::Lowering;
use nacre::{Occurrence, link};

use crate::failure::{Failure, Outcome, say, warning};
use crate::job::Job;
use crate::output::{Form, Product};
use crate::profile::Profile;
use crate::settings::{Plan, Settings};
use crate::{dot, files, folder};

/// Vertex, two of tessellation, geometry and fragment.
const MOST_STAGES: usize = 5;

/// Optimize the stages of one graphics pipeline together
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nacre link mesh.vert.spv mesh.frag.spv --emit spirv -o linked/
  nacre link mesh.vert.spv mesh.frag.spv --target gpu --share-uniforms -o linked/
  nacre link all-stages.spv --report -o linked/

Each stage is written under its file's name. A file with several entry points gives a file for each, with
the stage added to the name.")]
pub(crate) struct Arguments {
    /// The stages, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder to write
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// Let the outputs replace their sources
    #[arg(long)]
    in_place: bool,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "ir")]
    emit: Form,
    /// In SPIR-V output, leave out the inputs, outputs and bindings that no code uses
    #[arg(long)]
    drop_unused: bool,
    /// Leave each varying in its location
    #[arg(long)]
    no_pack: bool,
    /// Take it that every stage may read every uniform buffer and push constant
    #[arg(long)]
    share_uniforms: bool,
    /// Show the locations that varyings take before and after, on standard error
    #[arg(long)]
    report: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let plan = self.plan()?;
        let contents = self.files.iter().map(|path| files::read(path)).collect::<Outcome<Vec<_>>>()?;
        let jobs = self.files.iter().zip(&contents).map(|(path, bytes)| Job::new(path, bytes, &plan));
        let jobs = jobs.collect::<Outcome<Vec<_>>>()?;
        let (mut shaders, mut sources, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        for job in &jobs {
            let module = job.load(&mut say)?;
            let count = module.entry_points().len();
            if count == 0 {
                return Err(Failure::in_file(job.path, "the module has no entry point"));
            }
            // Refused before it is copied that often.
            if count > MOST_STAGES {
                let message = format_args!("its {count} entry points are no pipeline; choose with `--entry`");
                return Err(Failure::in_file(job.path, message));
            }
            for shader in (0..count).filter_map(|index| module.clone().into_shader(index)) {
                paths.push(self.output_path(job.path, &shader, count > 1));
                shaders.push(shader);
                sources.push(job);
            }
        }

        self.link(&plan, &mut shaders, &sources)?;
        let (mut profile, mut products) = (Profile::default(), Vec::new());
        for (shader, job) in shaders.into_iter().zip(&sources) {
            let mut module = shader.into_module();
            let finished = profile.run(&self.settings, &mut plan.pipeline()?, &mut module, |_| {});
            finished.map_err(|error| job.refuse(error))?;
            products.push(self.product(job, module)?);
        }
        say(&profile.tables(&self.settings));

        // Nothing is written until every stage has been made, since they only work together.
        let mut claimed = HashMap::new();
        for (path, job) in paths.iter().zip(&sources) {
            if let Some(other) = claimed.insert(path, job.path) {
                let [one, other, path] = [job.path, other, path].map(files::name);
                return Err(Failure::usage(format_args!(
                    "{other} and {one} would both be written to {path}"
                )));
            }
        }
        folder::create(&self.output)?;
        let read: Vec<PathBuf> = sources.iter().map(|job| job.path.to_owned()).collect();
        folder::spare_inputs(
            &read.iter().chain(self.settings.library_paths()).collect::<Vec<_>>(),
            &paths,
            self.in_place,
        )?;
        products.into_iter().zip(&paths).try_for_each(|(product, path)| product.write(Some(path)))
    }

    fn plan(&self) -> Outcome<Plan<'_>> {
        let mut plan = self.settings.plan()?;
        if files::is_standard(&self.output) {
            return Err(Failure::usage("each stage is a file of its own; name a folder with `-o`"));
        } else if self.emit == Form::Html {
            return Err(Failure::usage("`--emit html` shows one module; use it with `nacre compile`"));
        } else if matches!(self.emit, Form::Spirv | Form::Spvasm) {
            plan.aim_at_spirv(self.settings.wants_whole_pipeline());
        } else if self.drop_unused {
            return Err(Failure::usage("`--drop-unused` needs `--emit spirv` or `--emit spvasm`"));
        }
        Ok(plan)
    }

    fn output_path(&self, input: &Path, shader: &Shader, is_one_of_several: bool) -> PathBuf {
        let stage = shader.entry_point().stage.name();
        let mut name =
            PathBuf::from(input.file_name().filter(|_| !files::is_standard(input)).unwrap_or(stage.as_ref()));
        if Form::of_name(&name).is_some() {
            name.set_extension("");
        }
        if is_one_of_several && !files::is_standard(input) {
            name.add_extension(stage);
        }
        self.output.join(name.with_added_extension(self.emit.extensions()[0]))
    }

    fn link(&self, plan: &Plan<'_>, shaders: &mut [Shader], sources: &[&Job<'_>]) -> Outcome {
        let mut options = link::Options::default();
        (options.pack, options.share_uniforms) = (!self.no_pack, self.share_uniforms);
        // The optimizer as the settings have it, without the lowering that comes afterwards.
        let mut optimizer = plan.pipeline()?;
        for lowering in Lowering::ALL {
            _ = optimizer.remove(lowering.name(), Occurrence::Every);
        }
        while optimizer.remove("optimize", Occurrence::Nth(1)).is_ok() {}
        let report = link::link_with(shaders, &mut optimizer, &options).map_err(|error| match error {
            link::Error::Shader { index, cause, .. } => sources[index].refuse(*cause),
            error => Failure::new(error),
        })?;
        for mismatch in &report.warnings {
            say(&warning(format_args!("{mismatch}; no code uses that input")));
        }
        for link::Boundary { producer, consumer, slots_before, slots_after, .. } in
            report.boundaries.iter().filter(|_| self.report)
        {
            say(&format!("{producer} to {consumer}: {slots_before} locations, now {slots_after}\n"));
        }
        Ok(())
    }

    fn product(&self, job: &Job<'_>, module: Module) -> Outcome<Product> {
        Ok(match self.emit {
            Form::Ir | Form::Html => Product::Ir(Box::new(module)),
            Form::Dot => Product::Text(dot::graph(&module)),
            Form::Cache => Product::Binary(nacre::ir::cache::write(&module)),
            Form::Spirv => Product::words(&self.spirv(job, &module)?),
            Form::Spvasm => {
                let text = nacre::spirv::disassemble(&self.spirv(job, &module)?);
                Product::Assembly(text.map_err(|error| Failure::in_file(job.path, error))?)
            }
        })
    }

    fn spirv(&self, job: &Job<'_>, module: &Module) -> Outcome<Vec<u32>> {
        job.spirv(module, &job.spirv_options(self.drop_unused), &mut say)
    }
}
