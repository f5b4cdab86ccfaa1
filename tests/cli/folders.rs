//! Folders, and what happens to output.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::{POWER, TINT, binary, command, finish, mistyped, nacre, piped, source};

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| text(path.strip_prefix(folder).unwrap()).replace('\\', "/");
    files.map(|file| (name(file.path()), fs::read(file.path()).unwrap())).collect()
}

#[test]
fn a_folder_goes_on_past_a_bad_file_with_any_number_of_jobs() {
    let scratch = tempfile::tempdir().unwrap();
    let input = scratch.path().join("in");
    fs::create_dir_all(input.join("deep")).unwrap();
    for (name, bytes) in [
        ("bad.spv", binary(&mistyped())),
        ("deep/power.comp.bin", binary(&source(POWER))),
        ("notes.txt", b"Not a shader.".to_vec()),
        ("one.spv", binary(&source(TINT))),
        ("twin.spv", binary(&source(TINT))),
        ("twin.spvasm", source(POWER).into_bytes()),
    ] {
        fs::write(input.join(name), bytes).unwrap();
    }
    // The last two write into the input, and do not take their own output for more of it.
    let outputs = [("1", "one"), ("4", "in/out"), ("2", "in/out")].map(|(jobs, name)| {
        let output = scratch.path().join(name);
        let ran = nacre(&["compile", text(&input), "-o", text(&output), "--jobs", jobs]).fails(1, "bad.spv");
        assert!(ran.errors.ends_with("4 compiled, 1 failed\n"), "{}", ran.errors);
        contents(&output)
    });
    let names: Vec<_> = outputs[0].keys().collect();
    assert_eq!(names, ["deep/power.comp.bin.nacre", "one.nacre", "twin.spv.nacre", "twin.spvasm.nacre"]);
    assert_eq!(outputs[0]["one.nacre"], nacre(&["compile", TINT]).bytes);
    assert!(outputs.iter().all(|output| *output == outputs[0]));
}

#[test]
fn a_failed_run_leaves_the_output_as_it_was() {
    let scratch = tempfile::tempdir().unwrap();
    let output = scratch.path().join("out");
    fs::write(&output, "earlier").unwrap();
    piped(&["compile", "-", "-o", text(&output)], mistyped()).fails(1, "OpFAdd");
    assert_eq!(contents(scratch.path()), BTreeMap::from([("out".into(), b"earlier".to_vec())]));
    nacre(&["compile", TINT, "-o", text(&scratch.path().join("missing/out"))]).fails(1, "cannot write");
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
    assert_eq!(finish(command(&["compile", "missing.spv"]).stderr(full()), b"").status, 1);
}
