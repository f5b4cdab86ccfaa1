//! `nacre link`.

use std::path::Path;
use std::process::Command;

const VERTEX: &str = "var @shade: output f32 [Location 3]
    entry vertex @vertex (@shade)
    fn @vertex() { store @shade, 0.5 }";
const FRAGMENT: &str = "var @taken: input f32 [Location 3]
    var @color: output f32 [Location 0]
    entry fragment @fragment (@taken, @color) [OriginUpperLeft]
    fn @fragment() { %shade = load @taken; store @color, %shade }";

/// The exit status and standard error of `nacre link`, in a folder that has the two stages.
fn link(folder: &Path, arguments: &str) -> (i32, String) {
    let files = [
        ("a.vert", VERTEX.into()),
        ("a.frag.nacre", FRAGMENT.into()),
        ("both.nacre", format!("{VERTEX}\n{FRAGMENT}")),
        ("other.frag", FRAGMENT.replace("Location 3", "Location 4")),
    ];
    files
        .iter()
        .for_each(|(name, text)| std::fs::write(folder.join(name), format!("nacre 1\n{text}")).unwrap());
    let done = Command::new(env!("CARGO_BIN_EXE_nacre"))
        .current_dir(folder)
        .arg("link")
        .args(arguments.split(' '))
        .output()
        .unwrap();
    (done.status.code().unwrap(), String::from_utf8(done.stderr).unwrap())
}

fn written(folder: &Path, name: &str) -> String {
    nacre::load(std::fs::read(folder.join(name)).unwrap()).unwrap().to_string()
}

#[test]
fn each_stage_is_written_under_its_own_name() {
    let folder = tempfile::tempdir().unwrap();
    let done = link(folder.path(), "a.frag.nacre a.vert --emit spirv --report -o out");
    assert_eq!(done, (0, "vertex to fragment: 1 locations, now 0\n".into()));
    assert!(written(folder.path(), "out/a.frag.spv").contains("store @color, 0.5"));
    assert!(!written(folder.path(), "out/a.vert.spv").contains("store"));

    assert_eq!(link(folder.path(), "both.nacre --target minimal -o lowered").0, 0);
    assert!(written(folder.path(), "lowered/both.fragment.nacre").contains("store_output"));
    assert!(!written(folder.path(), "lowered/both.vertex.nacre").contains("store"));
}

#[test]
fn a_failure_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (status, message) = link(folder.path(), "a.vert other.frag -o out");
    assert!(status == 1 && message.starts_with("error: the stages do not match at location 4"), "{message}");
    assert!(!folder.path().join("out").exists());

    let (status, message) = link(folder.path(), "a.vert a.frag.nacre -o .");
    assert!(status == 2 && message.contains("--in-place"), "{message}");
    assert!(!folder.path().join("a.vert.nacre").exists());
}
