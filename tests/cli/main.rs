//! The `nacre` command, as a user calls it.

mod compile;
mod folders;
mod inspect;
mod opt;
mod output;
mod stats;
mod strict;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const TINT: &str = "examples/shaders/tint.spvasm";
const POWER: &str = "examples/shaders/power.spvasm";

/// Two entry points that share a name, and a third.
const THREE_ENTRY_POINTS: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %vertex "main"
    OpEntryPoint Fragment %fragment "main"
    OpEntryPoint GLCompute %compute "other"
    OpExecutionMode %fragment OriginUpperLeft
    OpExecutionMode %compute LocalSize 1 1 1
    %void = OpTypeVoid
    %type = OpTypeFunction %void
    %vertex = OpFunction %void None %type  %1 = OpLabel OpReturn OpFunctionEnd
    %fragment = OpFunction %void None %type  %2 = OpLabel OpReturn OpFunctionEnd
    %compute = OpFunction %void None %type  %3 = OpLabel OpReturn OpFunctionEnd
"#;

struct Ran {
    status: i32,
    bytes: Vec<u8>,
    out: String,
    errors: String,
}

impl Ran {
    #[track_caller]
    fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{}", self.errors);
        self
    }

    #[track_caller]
    fn fails(self, status: i32, saying: &str) -> Self {
        assert_eq!(self.status, status, "{}", self.errors);
        assert!(self.errors.contains("error: ") && self.errors.contains(saying), "{}", self.errors);
        self
    }
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nacre"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR"));
    command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    // A wrong call ends before it reads.
    _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    Ran {
        status: output.status.code().expect("no signal ends the command"),
        out: String::from_utf8_lossy(&output.stdout).into(),
        errors: String::from_utf8_lossy(&output.stderr).into(),
        bytes: output.stdout,
    }
}

fn nacre(arguments: &[&str]) -> Ran {
    piped(arguments, "")
}

fn nacre_in(folder: &Path, arguments: &[&str]) -> Ran {
    finish(command(arguments).current_dir(folder), b"")
}

/// A scratch folder with the tint shader, as a binary, under each of these names.
fn scratch_with(names: &[&str]) -> tempfile::TempDir {
    let (scratch, shader) = (tempfile::tempdir().unwrap(), binary(&source(TINT)));
    for path in names.iter().map(|name| scratch.path().join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, &shader).unwrap();
    }
    scratch
}

fn piped(arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    finish(&mut command(arguments), input.as_ref())
}

fn source(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn binary(assembly: &str) -> Vec<u8> {
    piped(&["as", "-o", "-"], assembly).ok().bytes
}

/// The tint shader with an addition of two types that do not match.
fn mistyped() -> String {
    source(TINT).replace("OpFAdd %vec4 %first %same", "OpFAdd %vec4 %first %one")
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| text(path.strip_prefix(folder).unwrap()).replace('\\', "/");
    files.map(|file| (name(file.path()), fs::read(file.path()).unwrap())).collect()
}
