//! `nacre layer`: runs a program under the Vulkan layer.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{self, Path, PathBuf};
use std::process::{self, Child, Command, ExitStatus};

use serde_json::json;

use crate::failure::{Failure, Outcome, say, warning};

const NAME: &str = "VK_LAYER_NACRE_optimizer";

/// Run a program under Nacre's Vulkan layer, which optimizes its shaders
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nacre layer -- vkcube
  nacre layer --log shaders.tsv --save corpus/ -- ./game --level 3
  nacre layer --skip 0-7,fragment -- ./game

A choice of SHADERS is a list of stages, of the first digits of modules' names in the log, and of
ranges of those. The exit status is the program's.")]
pub(crate) struct Arguments {
    /// Append a line for each stage of each pipeline: whether it was swapped or kept, and why
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Save the program's modules in this folder
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Leave these shaders alone
    #[arg(long, value_name = "SHADERS")]
    skip: Option<String>,
    /// Leave all other shaders alone
    #[arg(long, value_name = "SHADERS")]
    only: Option<String>,
    /// Optimize each stage by itself
    #[arg(long)]
    no_link: bool,
    /// The most that the cache may hold, in mebibytes [default: 64]
    #[arg(long, value_name = "N")]
    cache: Option<u32>,
    /// Break every shader on purpose, to see that the program's tests notice
    #[arg(long)]
    plant_fault: bool,
    /// The layer's library [default: beside this command, or in ../lib]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// Print the layer's manifest for the Vulkan loader, and run nothing
    #[arg(long, conflicts_with = "program")]
    manifest: bool,
    /// The program and its arguments
    #[arg(required_unless_present = "manifest", trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let manifest = manifest(&self.find_library()?)?;
        if self.manifest {
            return crate::files::print(manifest);
        }
        let scratch =
            tempfile::tempdir().map_err(|error| Failure::of_writing("a temporary folder", &error))?;
        fs::write(scratch.path().join("nacre.json"), manifest)
            .map_err(|error| Failure::of_writing("the layer's manifest", &error))?;
        let inherited = env::var_os("NACRE_LAYER_LOG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let log = absolute(&self.log.clone().or(inherited).unwrap_or_else(|| scratch.path().join("log")))?;
        let unwritable = |error| Failure::of_writing(log.display(), &error);
        let earlier = File::options().append(true).create(true).open(&log).and_then(|file| file.metadata());
        let earlier = earlier.map_err(unwritable)?;

        let program = Path::new(&self.program[0]);
        let status = (self.command(scratch.path(), &log)?.spawn().and_then(wait))
            .map_err(|error| Failure::new(format_args!("cannot run {}: {error}", program.display())))?;
        // A terminal or a pipe cannot be read again, and the user has seen its lines.
        if earlier.is_file() {
            summarize(&log, earlier.len());
        }
        drop(scratch);
        process::exit(exit_code(status))
    }

    fn find_library(&self) -> Outcome<PathBuf> {
        if let Some(path) = &self.library {
            return if path.is_file() {
                absolute(path)
            } else {
                Err(Failure::in_file(path, "there is no such file"))
            };
        }
        let name = format!("{}nacre_layer{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
        let command = env::current_exe().unwrap_or_default();
        let places = [command.with_file_name(&name), command.with_file_name("../lib").join(&name)];
        places.into_iter().find(|path| path.is_file()).ok_or_else(|| {
            Failure::new(format_args!(
                "{name} is neither beside {} nor in ../lib; install it with `crates/layer/install`, or name it with `--library`",
                command.display()
            ))
        })
    }

    fn command(&self, manifests: &Path, log: &Path) -> Outcome<Command> {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).env("NACRE_LAYER_LOG", log);
        // The loader ignores the second of these if the first is set.
        let search =
            if env::var_os("VK_LAYER_PATH").is_some() { "VK_LAYER_PATH" } else { "VK_ADD_LAYER_PATH" };
        // The first layer is nearest to the program, so any others see the optimized shaders.
        for (variable, first) in [(search, manifests), ("VK_INSTANCE_LAYERS", Path::new(NAME))] {
            let others = env::var_os(variable).unwrap_or_default();
            let others = env::split_paths(&others).filter(|each| each != first && each != Path::new(""));
            command.env(
                variable,
                env::join_paths([first.into()].into_iter().chain(others)).map_err(Failure::new)?,
            );
        }
        let settings = [
            ("SAVE", self.save.as_deref().map(absolute).transpose()?.map(OsString::from)),
            ("SKIP", self.skip.as_ref().map(OsString::from)),
            ("ONLY", self.only.as_ref().map(OsString::from)),
            ("CACHE", self.cache.map(|size| size.to_string().into())),
            ("LINK", self.no_link.then(|| "0".into())),
            ("PLANT_FAULT", self.plant_fault.then(|| "1".into())),
        ];
        command.envs(
            settings.into_iter().filter_map(|(name, value)| Some((format!("NACRE_LAYER_{name}"), value?))),
        );
        Ok(command)
    }
}

/// The program may change its directory.
fn absolute(path: &Path) -> Outcome<PathBuf> {
    path::absolute(path).map_err(|error| Failure::in_file(path, error))
}

fn manifest(library: &Path) -> Outcome<String> {
    let path =
        library.to_str().ok_or_else(|| Failure::in_file(library, "the loader needs a path in UTF-8"))?;
    let layer = json!({
        "name": NAME,
        "type": "GLOBAL",
        "library_path": path,
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Optimizes shaders with Nacre",
    });
    Ok(format!("{:#}\n", json!({ "file_format_version": "1.2.0", "layer": layer })))
}

/// Ctrl-C reaches the program too. This command outlasts it, to sum up and to remove its files.
fn wait(mut child: Child) -> std::io::Result<ExitStatus> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "the standard library cannot ignore a signal")]
    // SAFETY: no handler is installed, and the child has already started with its own dispositions.
    unsafe {
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::signal(libc::SIGQUIT, libc::SIG_IGN);
    }
    child.wait()
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

/// Counts the lines that the log has gained since it had `start` bytes.
fn summarize(log: &Path, start: u64) {
    let (mut swapped, mut kept) = (0, 0);
    if let Ok(mut file) = File::open(log)
        && file.seek(SeekFrom::Start(start)).is_ok()
    {
        for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
            swapped += u64::from(line.starts_with(b"swapped\t"));
            kept += u64::from(line.starts_with(b"kept\t"));
        }
    }
    say(&if swapped + kept == 0 {
        warning("the layer saw no shader: the program made no pipeline, or it bypasses Vulkan's loader")
    } else {
        format!("nacre layer: {swapped} shaders swapped, {kept} kept\n")
    });
}
