//! What happens to an output file.

use std::collections::BTreeMap;
use std::fs;

use crate::{POWER, TINT, command, contents, finish, mistyped, nacre, nacre_in, piped, scratch_with, text};

#[test]
fn a_failed_run_leaves_the_output_as_it_was() {
    let scratch = tempfile::tempdir().unwrap();
    let output = scratch.path().join("out");
    fs::write(&output, "earlier").unwrap();
    piped(&["compile", "-", "-o", text(&output)], mistyped()).fails(1, "OpFAdd");
    assert_eq!(contents(scratch.path()), BTreeMap::from([("out".into(), b"earlier".to_vec())]));
}

#[cfg(unix)]
#[test]
fn replacing_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let scratch = tempfile::tempdir().unwrap();
    let (file, link) = (scratch.path().join("file"), scratch.path().join("link"));
    fs::write(&file, "earlier").unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    nacre(&["compile", TINT, "-o", text(&link)]).ok();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&file).unwrap(), nacre(&["compile", TINT]).bytes);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for arguments in [&["ops"][..], &["compile", TINT], &["stats", TINT, POWER], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(finish(command(arguments).stdout(writer), b"").ok().errors, "");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = || fs::File::options().write(true).open("/dev/full").unwrap();
    finish(command(&["compile", TINT]).stdout(full()), b"").fails(1, "cannot write to standard output");
    nacre(&["compile", TINT, "-o", "/dev/full"]).fails(1, "cannot write /dev/full: No space left");
    assert_eq!(finish(command(&["compile", "missing.spv"]).stderr(full()), b"").status, 1);
}

#[test]
fn a_path_that_cannot_be_a_file_is_explained() {
    let scratch = scratch_with(&["a.spv", "folder/b.spv"]);
    let before = contents(scratch.path());
    for (output, cause) in [
        ("missing/out", "the folder missing does not exist"),
        ("folder/missing/deep/out", "the folder folder/missing/deep does not exist"),
        ("folder", "it is a folder"),
        ("new/", "that is a folder's name"),
        ("new/.", "that is a folder's name"),
        #[cfg(unix)]
        ("a.spv/out", "a.spv is not a folder"),
    ] {
        for command in ["compile", "dis"] {
            let message = format!("cannot write {output}: {cause}");
            nacre_in(scratch.path(), &[command, "a.spv", "-o", output]).fails(1, &message);
        }
    }
    assert_eq!(contents(scratch.path()), before);
}

#[test]
fn a_name_that_promises_another_form_gets_a_warning() {
    let scratch = scratch_with(&["a.spv"]);
    let errors = |line: &str| nacre_in(scratch.path(), &line.split(' ').collect::<Vec<_>>()).ok().errors;
    assert_eq!(
        errors("compile a.spv -o b.spv"),
        "warning: b.spv now holds IR text, though its name says binary SPIR-V; `compile --emit spirv` writes that\n"
    );
    assert_eq!(contents(scratch.path())["b.spv"], nacre(&["compile", TINT]).bytes);
    for (line, advice) in [
        ("compile a.spv -o b.SPIRV", "--emit spirv"),
        ("compile a.spv -o b.html", "--emit html"),
        ("compile a.spv --emit spirv -o b.spvasm", "--emit spvasm"),
        ("compile a.spv --emit cache -o b.nacre", "--emit ir"),
        ("dis a.spv -o text.spv", "--emit spirv"),
        ("as text.spv -o b.spvasm", "--emit spvasm"),
    ] {
        assert!(errors(line).contains(advice), "{line}");
    }
    for line in
        ["compile a.spv -o b.txt", "compile a.spv -o b.spv.nacre", "compile a.spv --emit spirv -o a.spv"]
    {
        assert_eq!(errors(line), "", "{line}");
    }
}

#[cfg(unix)]
#[test]
fn a_dangling_link_gets_its_file() {
    use std::os::unix::fs::symlink;
    let scratch = scratch_with(&["deep/a.spv"]);
    let root = scratch.path();
    // Each link is relative to its own folder.
    let links =
        [("first", "deep/second"), ("deep/second", "made"), ("lost", "missing/made"), ("loop", "loop")];
    links.iter().for_each(|(link, target)| symlink(target, root.join(link)).unwrap());
    let compile_to = |output| nacre_in(root, &["compile", "deep/a.spv", "-o", output]);
    compile_to("first").ok();
    assert_eq!(contents(root)["deep/made"], nacre(&["compile", TINT]).bytes);
    compile_to("lost").fails(1, "cannot write lost: the folder missing does not exist");
    compile_to("loop").fails(1, "its links form a loop");
    assert!(links.iter().all(|(link, _)| root.join(link).is_symlink()));
}

#[cfg(target_os = "linux")]
mod descriptors {
    use std::process::{Command, Stdio};

    use super::*;

    /// Runs a line of the shell, in which `compile` takes an output, and returns the file `log`.
    fn log_of(line: &str) -> String {
        let scratch = scratch_with(&["a.spv"]);
        let script = format!("set -e; compile() {{ \"$0\" compile a.spv -o \"$1\"; }}; {line}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_nacre")]).current_dir(&scratch);
        finish(shell.stdin(Stdio::piped()).stderr(Stdio::piped()), b"").ok();
        fs::read_to_string(scratch.path().join("log")).unwrap()
    }

    #[test]
    fn what_else_is_written_to_a_descriptor_stays() {
        let expected = format!("before\n{}after\n", nacre(&["compile", TINT]).out);
        for (number, path) in [
            (1, "/dev/stdout"),
            (1, "/dev/fd/1"),
            (1, "/dev/../dev/stdout"),
            (1, "/proc/thread-self/fd/1"),
            (1, "/proc/$$/fd/1"),
            (2, "/dev/stderr"),
            (7, "/dev/fd/7"),
            (7, "/proc/self/fd/7"),
            (7, "link"),
        ] {
            for redirect in [">", ">>"] {
                let group = format!("echo before >&{number}; compile {path}; echo after >&{number}");
                let line = format!("ln -s /dev/fd/7 link; {{ {group}; }} {number}{redirect}log");
                assert_eq!(log_of(&line), expected, "{line}");
            }
        }
        // The shell's descriptor, which the command does not inherit.
        let line = "exec 7>>log; echo before >&7; (exec 7>&-; compile /proc/$$/fd/7); echo after >&7";
        assert_eq!(log_of(line), expected);
    }

    #[test]
    fn pipes_and_devices_are_written_to() {
        let expected = nacre(&["compile", TINT]).out;
        assert_eq!(log_of("compile /dev/null; compile /dev/stdout | cat >log"), expected);
        assert_eq!(log_of("mkfifo pipe; cat pipe >log & compile pipe; wait; test -p pipe"), expected);
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            finish(command(&["compile", TINT, "-o", "/dev/stdout"]).stdout(writer), b"").ok().errors,
            ""
        );
    }

    #[test]
    fn a_descriptor_that_cannot_be_written_is_an_error() {
        nacre(&["compile", TINT, "-o", "/dev/fd/987"]).fails(1, "the descriptor 987 is not open");
        assert_eq!(log_of("echo input >log; if compile /dev/stdin <log; then exit 1; fi"), "input\n");
    }
}
