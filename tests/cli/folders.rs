//! Compiling a folder.

use std::fs;

use crate::{POWER, TINT, binary, contents, mistyped, nacre, nacre_in, scratch_with, source, text};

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
fn sources_are_replaced_only_on_request() {
    let scratch = scratch_with(&["in/a.spv", "in/deep/b.spv"]);
    let (root, before) = (scratch.path(), contents(scratch.path()));
    let absolute = root.join("in");
    let mut spellings = vec!["in", "in/", "./in/.", "in/deep/..", "in/new/..", text(&absolute)];
    #[cfg(unix)]
    {
        use std::os::unix::fs::symlink;
        symlink("in", root.join("link")).unwrap();
        // Only one of the outputs leads back to a source.
        fs::create_dir(root.join("partly")).unwrap();
        symlink("../in/deep", root.join("partly/deep")).unwrap();
        fs::create_dir(root.join("files")).unwrap();
        symlink("../in/a.spv", root.join("files/a.spv")).unwrap();
        spellings.extend(["link", "link/", "partly", "files"]);
    }
    for output in spellings {
        nacre_in(root, &["compile", "in", "--emit", "spirv", "-o", output])
            .fails(2, "would replace its source");
        assert_eq!(contents(root), before, "{output}");
    }
    nacre_in(root, &["compile", "in", "--emit", "spirv", "-o", "in", "--in-place"]).ok();
    let optimized = nacre(&["compile", TINT, "--emit", "spirv"]).ok().bytes;
    assert!(
        contents(root).keys().eq(before.keys()) && contents(root).values().all(|bytes| *bytes == optimized)
    );
}

#[test]
fn no_output_replaces_another_input_or_a_library() {
    let scratch = scratch_with(&["in/a.spv", "in/in/a.spv", "out/a.spv"]);
    let (root, before) = (scratch.path(), contents(scratch.path()));
    for rest in [&["-o", "."][..], &["-o", "out", "--link", "out/a.spv"]] {
        let arguments = [&["compile", "in", "--emit", "spirv", "--in-place"], rest].concat();
        nacre_in(root, &arguments).fails(2, "a.spv, which is an input too");
        assert_eq!(contents(root), before);
    }
}

#[test]
fn outputs_may_lie_beside_their_sources_or_replace_hard_links_to_them() {
    let scratch = scratch_with(&["in/a.spv"]);
    let (root, shader) = (scratch.path(), binary(&source(TINT)));
    fs::create_dir(root.join("copy")).unwrap();
    fs::hard_link(root.join("in/a.spv"), root.join("copy/a.spv")).unwrap();
    nacre_in(root, &["compile", "in", "--emit", "spirv", "-o", "copy"]).ok();
    nacre_in(root, &["compile", "in", "-o", "in"]).ok();
    let after = contents(root);
    assert!(after.keys().eq(["copy/a.spv", "in/a.nacre", "in/a.spv"]));
    assert!(after["in/a.spv"] == shader && after["copy/a.spv"] != shader);
}

#[test]
fn the_output_folder_is_made_where_its_name_leads() {
    let scratch = scratch_with(&["in/a.spv", "taken"]);
    let root = scratch.path();
    nacre_in(root, &["compile", "in", "-o", "taken"]).fails(1, "the folder taken: a file has that name");
    #[cfg(unix)]
    for (link, output, target) in [("one", "one", "first/deep"), ("two", "two/", "second")] {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
        nacre_in(root, &["compile", "in", "-o", output]).ok();
        assert!(root.join(link).is_symlink() && root.join(target).join("a.nacre").is_file());
    }
}
