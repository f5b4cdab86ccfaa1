//! `nacre opt`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use nacre::{Error, OptimizeOptions};

use crate::failure::{Failure, Outcome};
use crate::files;
use crate::output::Product;

/// Optimize SPIR-V, with the flags of spirv-opt
#[derive(clap::Args)]
#[command(
    override_usage = "nacre opt [FLAG]... [FILE] -o OUT",
    after_help = "\
Flags:
  -O, -Os, --legalize-hlsl             optimize for speed or size; each also legalizes HLSL
  --target-env=ENV                     refuse a module that is newer than ENV
  --strip-debug, --strip-nonsemantic   leave out debug information; reflection and printing
  --preserve-bindings, --preserve-interface, --preserve-spec-constants
                                       keep what no code uses
  --set-spec-const-default-value \"ID:VALUE ...\", --freeze-spec-const
  --strict-floats                      regroup and fuse no float operation
  -Oconfig=FILE                        read more flags from a file

The layout flags, --skip-validation and the common pass names are taken too. Specialization
constants and debug information are kept unless a flag says otherwise.

Example:
  nacre opt -O --target-env=vulkan1.2 shader.spv -o small.spv"
)]
pub(crate) struct Arguments {
    /// The flags, the module [default: standard input], and `-o OUT`, in any order
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
}

/// The flags whose value may be the next argument.
const TAKE_VALUES: [&str; 3] = ["--target-env", "--set-spec-const-default-value", "--max-id-bound"];

/// A file has flags apart by white space, and comments from `#` to the end of the line.
fn flags_in(path: &Path) -> Outcome<Vec<String>> {
    let text = String::from_utf8_lossy(&files::read(path)?).into_owned();
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or(line));
    Ok(lines.flat_map(str::split_whitespace).map(String::from).collect())
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let (mut flags, mut inputs, mut output) = (Vec::new(), Vec::new(), None);
        let mut arguments = self.arguments.into_iter();
        while let Some(argument) = arguments.next() {
            match argument.to_str() {
                Some("-o") => output = arguments.next().map(PathBuf::from),
                Some("--version") => {
                    return files::print(concat!("nacre ", env!("CARGO_PKG_VERSION"), "\n").as_bytes());
                }
                Some(flag) if let Some(path) = flag.strip_prefix("-Oconfig=") => {
                    flags.extend(flags_in(path.as_ref())?)
                }
                Some(flag) if flag.starts_with('-') && flag != "-" => {
                    flags.push(flag.to_owned());
                    let value = TAKE_VALUES.contains(&flag).then(|| arguments.next()).flatten();
                    flags.extend(value.map(|value| value.to_string_lossy().into_owned()));
                }
                _ => inputs.push(PathBuf::from(argument)),
            }
        }
        let options = OptimizeOptions::from_flags(&flags).map_err(Failure::usage)?;
        let output = output.ok_or_else(|| Failure::usage("name the output with `-o OUT`, or `-o -`"))?;
        if inputs.len() > 1 {
            return Err(Failure::usage("`opt` takes one module; `compile --emit spirv` takes several"));
        }
        let input = inputs.pop().unwrap_or_else(|| "-".into());
        let bytes = files::read(&input)?;
        let words = nacre::spirv::decode(&bytes)
            .map_err(Error::from)
            .and_then(|words| nacre::optimize(&words, &options));
        Product::words(&words.map_err(|error| Failure::of(&input, &bytes, &error))?).write(Some(&output))
    }
}
