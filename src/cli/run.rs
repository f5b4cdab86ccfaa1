//! `nacre run`: interprets a compute shader or a kernel.

use std::fmt::Write;
use std::path::PathBuf;

use nacre::Input;
use nacre::interp::Interpreter;
use nacre::ir::{Module, Pass, Stage, Target};
use nacre::lower::Lowering;

use crate::failure::{Failure, Outcome, say};
use crate::files;
use crate::job::Job;
use crate::profile::Profile;
use crate::settings::Settings;

/// Interpret a compute shader or a kernel, and print its buffers afterwards
#[derive(clap::Args)]
#[command(after_help = "\
Words are hexadecimal, and `HEX*N` stands for N of the same. A kernel's argument i is the buffer 0:i.

Examples:
  nacre run examples/shaders/power.spvasm --buffer 0:0=1,2,3,4
  nacre run sum.spv --buffer 0:0=3f800000*256 --buffer 0:1=0 --groups 4")]
pub(crate) struct Arguments {
    /// The module
    file: PathBuf,
    /// A buffer's words at the start
    #[arg(long = "buffer", value_name = "SET:BINDING=HEX,...", value_parser = buffer)]
    buffers: Vec<Buffer>,
    /// The words of the push constants
    #[arg(long, value_name = "HEX,...", value_parser = words)]
    push: Option<Box<[u8]>>,
    /// How many workgroups to run
    #[arg(long, value_name = "X,Y,Z", value_parser = size, default_value = "1,1,1")]
    groups: [u32; 3],
    /// The workgroup size of a kernel that does not fix one
    #[arg(long, value_name = "X,Y,Z", value_parser = size)]
    workgroup_size: Option<[u32; 3]>,
    /// The invocations in a subgroup
    #[arg(long, value_name = "N", value_parser = subgroup_size)]
    subgroup_size: Option<u32>,
    /// The most instructions to execute
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Take every liberty that a device may, and fail on what Vulkan forbids
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone)]
struct Buffer {
    set: u32,
    binding: u32,
    bytes: Box<[u8]>,
}

const MOST_WORDS: usize = 1 << 24;

fn buffer(text: &str) -> Result<Buffer, String> {
    let parts = || {
        let (place, contents) = text.split_once('=')?;
        let (set, binding) = place.split_once(':')?;
        Some((set.trim().parse().ok()?, binding.trim().parse().ok()?, contents))
    };
    let (set, binding, contents) = parts().ok_or("expected SET:BINDING=HEX,HEX,..., such as 0:0=1,ff")?;
    Ok(Buffer { set, binding, bytes: words(contents)? })
}

fn words(text: &str) -> Result<Box<[u8]>, String> {
    let mut bytes = Vec::new();
    for item in text.split([',', ' ', '\n']).filter(|item| !item.is_empty()) {
        let (digits, count) = item.split_once('*').unwrap_or((item, "1"));
        let word = u32::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16)
            .map_err(|_| format!("`{digits}` is not a hexadecimal word of 32 bits"))?;
        let count: usize = count.parse().map_err(|_| format!("`{count}` is not a count"))?;
        if count > MOST_WORDS - bytes.len() / 4 {
            return Err(format!("the buffer is over the limit of {MOST_WORDS} words"));
        }
        bytes.extend(word.to_le_bytes().repeat(count));
    }
    Ok(bytes.into())
}

fn size(text: &str) -> Result<[u32; 3], &'static str> {
    let mut size = [1; 3];
    for (axis, part) in text.split(',').enumerate() {
        *size.get_mut(axis).ok_or("expected at most three numbers")? =
            part.trim().parse().map_err(|_| "expected whole numbers, such as 4,2,1")?;
    }
    Ok(size)
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    let size = text.parse().ok().filter(|size: &u32| size.is_power_of_two() && *size <= 128);
    size.ok_or("expected a power of two, up to 128")
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        for (index, Buffer { set, binding, .. }) in self.buffers.iter().enumerate() {
            if self.buffers[..index].iter().any(|other| (other.set, other.binding) == (*set, *binding)) {
                return Err(Failure::usage(format_args!("the buffer {set}:{binding} is given twice")));
            }
        }
        let plan = self.settings.plan()?;
        let bytes = files::read(&self.file)?;
        let job = Job::new(&self.file, &bytes, &plan)?;
        let mut module = job.load(&mut say)?;
        let mut pipeline = plan.pipeline()?;
        // Code for an exact size of subgroup runs at no other.
        let target = &mut pipeline.context_mut().target;
        target.subgroup_size = target.subgroup_size.map(|size| self.subgroup_size.unwrap_or(size));
        let target = target.clone();
        // Compiling may hide what is wrong with the input, so the strict mode runs that first. Only
        // there do SPIR-V's corners hold, since passes rely on the IR's defining them.
        if self.strict {
            let mut interpreter = self.interpreter(&module, &target)?;
            interpreter.set_spirv_corners(!matches!(job.input, Input::Text(_) | Input::Cache(_)));
            if let Err(error) = interpreter.dispatch(self.groups) {
                show_printed(&interpreter);
                return Err(Failure::in_file(&self.file, error));
            }
        }
        let mut profile = Profile::default();
        profile.run(&self.settings, &mut pipeline, &mut module, |_| {}).map_err(|error| job.refuse(error))?;
        say(&profile.tables(&self.settings));

        let mut interpreter = self.interpreter(&module, &target)?;
        interpreter.set_non_uniform_descriptors(
            pipeline.passes().all(|pass| pass.name() != Lowering::NonUniform.name()),
        );
        let outcome = interpreter.dispatch(self.groups);
        show_printed(&interpreter);
        outcome.map_err(|error| Failure::in_file(&self.file, error))?;

        let mut out = String::new();
        for &Buffer { set, binding, .. } in &self.buffers {
            let words = interpreter.buffer(set, binding).unwrap_or_default().as_chunks().0.iter();
            let words: Vec<_> = words.map(|word| format!("{:08x}", u32::from_le_bytes(*word))).collect();
            _ = writeln!(out, "{set}:{binding}={}", words.join(","));
        }
        files::print(out)
    }

    /// An interpreter for the one entry point that can be run, with all that the options say.
    fn interpreter<'a>(&self, module: &'a Module, target: &Target) -> Outcome<Interpreter<'a>> {
        let runnable = module.entry_points().iter().enumerate();
        let runnable: Vec<_> =
            runnable.filter(|(_, entry)| matches!(entry.stage, Stage::Compute | Stage::Kernel)).collect();
        let entry = match runnable[..] {
            [(index, _)] => index,
            [] => {
                return Err(Failure::in_file(
                    &self.file,
                    "unsupported: only a compute shader or a kernel can be run",
                ));
            }
            _ => {
                let names: Vec<_> = runnable.iter().map(|(_, entry)| &entry.name).collect();
                return Err(Failure::usage(format_args!(
                    "choose one of the entry points {names:?} with `--entry`"
                )));
            }
        };

        let mut interpreter =
            Interpreter::new(module, entry).map_err(|error| Failure::in_file(&self.file, error))?;
        interpreter.set_target(target);
        for Buffer { set, binding, bytes } in &self.buffers {
            interpreter.set_buffer(*set, *binding, bytes.to_vec());
        }
        if let Some(bytes) = &self.push {
            interpreter.set_push_constants(bytes.to_vec());
        }
        if let Some(size) = self.workgroup_size {
            interpreter.set_workgroup_size(size);
        }
        if let Some(size) = self.subgroup_size {
            interpreter.set_subgroup_size(size);
        }
        if let Some(steps) = self.steps {
            interpreter.set_step_budget(steps);
        }
        interpreter.set_strict(self.strict);
        Ok(interpreter)
    }
}

fn show_printed(interpreter: &Interpreter<'_>) {
    interpreter.printed().lines().for_each(|line| say(&(files::printable(line) + "\n")));
}
