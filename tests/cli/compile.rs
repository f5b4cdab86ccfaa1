//! `compile` and `run` on one file.

use crate::{POWER, THREE_ENTRY_POINTS, TINT, binary, command, finish, mistyped, nacre, piped, source};

#[test]
fn every_form_gives_the_same_ir() {
    let expected = nacre(&["compile", TINT, "--validate"]).ok().out;
    let words = binary(&source(TINT));
    let swapped: Vec<u8> = words.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    let list: String =
        words.as_chunks().0.iter().map(|word| format!("{:#010x},", u32::from_le_bytes(*word))).collect();
    for input in [words, swapped, list.into_bytes()] {
        assert_eq!(piped(&["compile", "-"], input).ok().out, expected);
    }
    let cache = nacre(&["compile", TINT, "--emit", "cache"]).ok().bytes;
    let wide = format!("\u{feff}{}", expected.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for input in [cache, expected.clone().into_bytes(), wide] {
        assert_eq!(piped(&["compile", "-O0", "-"], input).ok().out, expected);
    }
}

#[test]
fn the_last_level_counts() {
    let calls = |flags: &[&str]| nacre(&[&["compile", TINT], flags].concat()).ok().out.contains("call");
    assert!(calls(&["-O0"]) && calls(&["-O", "-O0"]));
    assert!(!calls(&[]) && !calls(&["-O0", "-O"]) && !calls(&["--passes", "inline"]));
}

#[test]
fn wrong_calls_exit_with_two() {
    nacre(&["compile", TINT, "--passes", "polish"]).fails(2, "no pass called `polish`");
    nacre(&["compile", TINT, "--limit", "height=3"]).fails(2, "no limit `height`");
    nacre(&["compile", TINT, "--spec", "0=many"]).fails(2, "must be a number");
    nacre(&["compile", "examples/shaders"]).fails(2, "`-o`");
    nacre(&["run", POWER, "--buffer", "0:0=1,g"]).fails(2, "`g` is not a hexadecimal word");
    nacre(&["run", POWER, "--buffer", "0:0=1", "--buffer", "0:0=2"]).fails(2, "given twice");
}

#[test]
fn refused_input_exits_with_one() {
    nacre(&["compile", "missing.spv"]).fails(1, "cannot read missing.spv");
    piped(&["compile", "-"], "#version 450\nvoid main() {}").fails(1, "looks like GLSL");
    nacre(&["compile", TINT, "--entry", "start"])
        .fails(1, r#"no entry point "start"; the module has ["main"]"#);
    nacre(&["compile", TINT, "--limit", "module_words=10"]).fails(1, "module_words");
    nacre(&["run", TINT]).fails(1, "unsupported");
    nacre(&["run", POWER, "--buffer", "0:0=1"]).fails(1, "load");
}

#[test]
fn an_error_shows_the_instruction() {
    piped(&["compile", "-"], mistyped()).fails(1, "%sum = OpFAdd %vec4 %first %one");
    piped(&["compile", "-"], binary(&mistyped())).fails(1, "= OpFAdd %");
    piped(&["compile", "-"], "nacre 1\nfn @f() {\n  %a = fadd %b, 1.0\n}").fails(1, "standard input:3:");
}

#[test]
fn an_undeclared_capability_can_be_a_warning() {
    let undeclared =
        source(TINT).replace("%vec4 = OpTypeVector", "%double = OpTypeFloat 64 %vec4 = OpTypeVector");
    piped(&["compile", "-"], &undeclared).fails(1, "Float64");
    let warned = piped(&["compile", "-", "--lenient"], &undeclared).ok().errors;
    assert!(warned.starts_with("warning: ") && warned.contains("Float64"), "{warned}");
}

#[test]
fn an_entry_point_is_picked_by_name() {
    let stored = piped(&["compile", "-"], THREE_ENTRY_POINTS).ok().out;
    for input in [THREE_ENTRY_POINTS, &stored] {
        let entries =
            |name| piped(&["compile", "-", "--entry", name], input).ok().out.matches("\nentry ").count();
        assert_eq!([entries("main"), entries("other")], [2, 1]);
    }
}

#[test]
fn buffers_are_printed_after_a_run() {
    for mode in [&["-O0"][..], &["-O"], &["--scalar"], &["--target", "minimal"]] {
        let ran =
            nacre(&[&["run", POWER, "--buffer", "0:0=2,3,0x10,1*4,a", "--groups", "2"], mode].concat()).ok();
        assert_eq!(ran.out, "0:0=00000008,0000001b,00001000,00000001,00000001,00000001,00000001,000003e8\n");
    }
    let fifth = nacre(&["run", POWER, "--spec", "0=5", "--buffer", "0:0=2*4"]).ok();
    assert_eq!(fifth.out, "0:0=00000020,00000020,00000020,00000020\n");
}

#[test]
fn spirv_output_warns_of_defaulted_constants() {
    let defaulted = nacre(&["compile", POWER, "--emit", "spirv"]).ok();
    assert!(defaulted.errors.starts_with("warning: ") && defaulted.errors.contains(r#"0 "exponent""#));
    let chosen = nacre(&["compile", POWER, "--emit", "spirv", "--spec", "0=2"]).ok();
    assert_eq!(chosen.errors, "");
    let squares = piped(&["run", "-", "--buffer", "0:0=1,2,3,4"], chosen.bytes).ok();
    assert_eq!(squares.out, "0:0=00000001,00000004,00000009,00000010\n");
    assert!(
        nacre(&["compile", POWER, "--spec", "9=1"])
            .ok()
            .errors
            .contains("no specialization constant has the id 9")
    );
}

#[test]
fn unused_interface_goes_only_when_asked() {
    let unused = source(TINT).replace("OpLoad %vec4 %color", "OpUndef %vec4");
    let has_input = |flags: &[&str]| {
        piped(&[&["compile", "-", "--emit", "spvasm"], flags].concat(), &unused).ok().out.contains(" Input")
    };
    assert!(has_input(&[]) && !has_input(&["--drop-unused"]));
}

#[test]
fn tuning_reports_go_to_standard_error() {
    let plain = nacre(&["compile", TINT]).ok().out;
    let tuned = nacre(&[
        "compile",
        TINT,
        "--print-after",
        "frontend,simplify,polish",
        "--time-passes",
        "--rule-counts",
    ])
    .ok();
    assert_eq!(tuned.out, plain);
    for part in ["after frontend\n", "after simplify\n", "no step `polish` ran", "time_us", "in all"] {
        assert!(tuned.errors.contains(part), "{part}: {}", tuned.errors);
    }
}

#[test]
fn fuel_limits_what_fires() {
    let with_fuel = |fuel| nacre(&["compile", TINT, "--rule-counts", "--fuel", fuel]).ok();
    assert!(with_fuel("1").errors.ends_with(" 1  in all\n"));
    assert_ne!(with_fuel("0").out, with_fuel("1000").out);
    assert_eq!(with_fuel("1000").out, nacre(&["compile", TINT]).out);
}

#[test]
fn colours_honour_the_environment() {
    let coloured = |variables: &[&str], arguments: &[&str]| {
        let ran = finish(command(arguments).envs(variables.iter().map(|name| (name, "1"))), b"");
        (ran.out + &ran.errors).contains('\x1b')
    };
    for arguments in [["compile", TINT], ["dis", TINT], ["compile", "missing.spv"]] {
        assert!(!coloured(&[], &arguments));
        assert!(coloured(&["CLICOLOR_FORCE"], &arguments));
        assert!(!coloured(&["CLICOLOR_FORCE", "NO_COLOR"], &arguments));
    }
}

#[test]
fn names_stay_text_in_every_output() {
    let named = source(TINT).replace("\"color\"", "\"</pre><script>alert(1)</script>\x1b[2J\\\"]; x [\n\"");
    let page = piped(&["compile", "-", "--emit", "html"], &named).ok().out;
    assert_eq!(page.matches("<script>").count(), 1);
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains('\x1b'));
    let graph = piped(&["compile", "-", "--emit", "dot"], &named).ok().out;
    for line in graph.lines() {
        let quotes = line.replace("\\\\", "").replace("\\\"", "").matches('"').count();
        assert!(matches!(quotes, 0 | 2), "{line}");
    }
    assert!(!piped(&["info", "-"], &named).ok().out.contains('\x1b'));
}

#[test]
fn the_page_marks_what_each_step_changed() {
    let page = nacre(&["compile", TINT, "--emit", "html"]).ok().out;
    assert!(
        page.contains("<button>SPIR-V")
            && page.contains("<button>frontend")
            && page.contains("<button>simplify")
    );
    let line = |word: &str| page.lines().find(|line| line.contains(&format!("<b>{word}</b>"))).unwrap();
    assert!(line("call").contains("class=\"gone\"") && !line("load").contains("class="));
    assert!(!page.contains("src=") && !page.contains("href="));
}

#[test]
fn each_column_of_the_page_opens_on_the_code() {
    let page = nacre(&["compile", TINT, "--emit", "html"]).ok().out;
    let columns: Vec<_> = page.split("<section").skip(1).collect();
    assert!(columns.len() >= 3 && !page.contains("<details open"));
    for column in columns {
        let (folded, shown) = column.split_once("</details>").unwrap();
        let first_line = shown.lines().next().unwrap();
        assert!(first_line.contains("<strong>fn</strong>") || first_line.contains("<b>OpFunction</b>"));
        assert!(folded.contains("Location") && !shown.contains("Location"));
    }
    let no_code =
        piped(&["compile", "-", "--emit", "html"], "nacre 1; var @v: output f32 [Location 0]").ok().out;
    assert!(no_code.contains("Location") && !no_code.contains("<details"));
}

#[test]
fn a_skipped_step_leaves_its_work_undone() {
    let compile = |rest: &[&str]| nacre(&[&["compile", POWER], rest].concat());
    assert!(!compile(&[]).ok().out.contains("loop {"));
    assert!(compile(&["--skip", "sink, unroll"]).ok().out.contains("loop {"));
    assert_eq!(compile(&["--skip", "optimize"]).ok().out, compile(&["-O0"]).out);
    assert_eq!(compile(&["--passes", "unroll", "--skip", "unroll"]).ok().out, compile(&["-O0"]).out);
    assert!(compile(&["--target", "minimal"]).ok().out.contains("load_system_value"));
    let skipped =
        compile(&["--target", "minimal", "--skip", "lower-interface", "--skip", "lower-system-values"]);
    assert!(!skipped.ok().out.contains("load_system_value"));
}

#[test]
fn a_skip_that_cannot_be_made_is_reported() {
    let skip = |target, name| nacre(&["compile", POWER, "--target", target, "--skip", name]);
    skip("generic", "unravel").fails(2, "there is no pass called `unravel`");
    skip("minimal", "lower-layout").fails(2, "`lower-addresses` needs `lower-layout`");
    let warning = "warning: there is no `lower-width` to leave out: these options do not run it\n";
    assert_eq!(skip("generic", "lower-width,lower-width").ok().errors, warning);
    assert!(
        skip("minimal", "lower-division").ok().errors.contains("cannot be left out of `lower-operations`")
    );
}

#[test]
fn results_stay_right_without_any_one_pass() {
    let list = nacre(&["passes"]).ok().out;
    let names: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(names.contains(&"unroll") && names.contains(&"lower-width"));
    for (name, target) in names.iter().flat_map(|&name| [(name, "generic"), (name, "minimal")]) {
        let options = ["--target", target, "--skip", name, "--assume", name, "--validate"];
        let ran = nacre(&[&["run", POWER, "--buffer", "0:0=1,2,3,4"][..], &options].concat());
        assert_eq!(ran.out, "0:0=00000001,00000008,0000001b,00000040\n", "{name}, {target}: {}", ran.errors);
    }
}

#[test]
fn the_graph_has_a_back_edge_for_a_loop() {
    let back_edges =
        |level| nacre(&["compile", POWER, level, "--emit", "dot"]).ok().out.matches("dashed").count();
    assert_eq!([back_edges("-O0"), back_edges("-O")], [1, 0]);
}

#[test]
fn imports_are_resolved_against_a_library() {
    let scratch = tempfile::tempdir().unwrap();
    let library = scratch.path().join("library.nacre");
    std::fs::write(&library, "nacre 1; export fn @seven() -> 32 { return 7 }").unwrap();
    let shader = "nacre 1
        struct $Data [Block] { word: u32 offset 0 }
        var @data: storage $Data [Binding 0, DescriptorSet 0]
        entry compute @main [LocalSize 1 1 1]
        import fn @seven() -> 32
        fn @main() { %word = member @data, word; %seven = call @seven; store %word, %seven }";
    piped(&["run", "-", "--buffer", "0:0=0"], shader).fails(1, "seven");
    let linked = piped(&["run", "-", "--buffer", "0:0=0", "--link", library.to_str().unwrap()], shader);
    assert_eq!(linked.ok().out, "0:0=00000007\n");
}
