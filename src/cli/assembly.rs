//! `nacre as` and `nacre dis`.

use std::path::PathBuf;

use nacre::spirv::{self, AssembleOptions, DisassembleOptions, Version};

use crate::failure::{Failure, Outcome};
use crate::files;
use crate::output::{Form, Product};

/// Assemble SPIR-V, like spirv-as
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nacre as shader.spvasm --target-env vulkan1.1 -o shader.spv")]
pub(crate) struct Assemble {
    /// The assembly
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the binary
    #[arg(short, long, value_name = "OUT", default_value = "out.spv")]
    output: PathBuf,
    /// The version to write, such as spv1.3 or vulkan1.2 [default: that of a `; Version:` comment, or 1.6]
    #[arg(long, value_name = "ENV", value_parser = version)]
    target_env: Option<Version>,
    /// Give `%7` the id 7, instead of numbering ids in order of appearance
    #[arg(long)]
    preserve_numeric_ids: bool,
}

fn version(name: &str) -> Result<Version, &'static str> {
    Version::from_target_env(name).ok_or("expected a name such as spv1.3, vulkan1.2, opencl2.2 or opengl4.5")
}

impl Assemble {
    pub(crate) fn run(self) -> Outcome {
        let bytes = files::read(&self.file)?;
        let Some(text) = spirv::decode_text(&bytes) else {
            return Err(Failure::in_file(
                &self.file,
                "this is binary, not assembly; `nacre dis` reads binaries",
            ));
        };
        let mut options = AssembleOptions::default();
        (options.version, options.preserve_numeric_ids) = (self.target_env, self.preserve_numeric_ids);
        let words = spirv::assemble_with(&text, &options).map_err(|error| match spirv::decode(&bytes) {
            Err(foreign @ spirv::DecodeError::Foreign(_)) => Failure::in_file(&self.file, foreign),
            _ => Failure::in_text(&self.file, error.message(), &text, error.span()),
        })?;
        Product::words(&words).write(Some(&self.output))?;
        Form::Spirv.warn_if_misnamed(Some(&self.output));
        Ok(())
    }
}

/// Disassemble SPIR-V, like spirv-dis
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nacre dis shader.spv --raw-id -o shader.spvasm")]
pub(crate) struct Disassemble {
    /// The module
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the assembly [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Show ids as numbers, not as names
    #[arg(long)]
    raw_id: bool,
    /// Leave out the opening comment
    #[arg(long)]
    no_header: bool,
    /// Start each line in the first column
    #[arg(long)]
    no_indent: bool,
    /// Show each instruction's offset in bytes
    #[arg(long)]
    offsets: bool,
    /// Show an instruction that does not fit the grammar as OpUnknown, instead of failing
    #[arg(long)]
    handle_unknown_opcodes: bool,
}

impl Disassemble {
    pub(crate) fn run(self) -> Outcome {
        let bytes = files::read(&self.file)?;
        let words = spirv::decode(&bytes).map_err(|error| Failure::of(&self.file, &bytes, &error.into()))?;
        let mut options = DisassembleOptions::default();
        options.raw_ids = self.raw_id;
        options.no_header = self.no_header;
        options.no_indent = self.no_indent;
        options.offsets = self.offsets;
        options.allow_unknown = self.handle_unknown_opcodes;
        let text = spirv::disassemble_with(&words, &options)
            .map_err(|error| Failure::at_word(&self.file, error, &bytes, error.offset()))?;
        Product::Assembly(text).write(self.output.as_deref())?;
        Form::Spvasm.warn_if_misnamed(self.output.as_deref());
        Ok(())
    }
}
