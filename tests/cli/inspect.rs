//! `info`, `as`, `dis`, `ops`, `passes` and the help.

use serde_json::{Value, json};

use crate::{POWER, TINT, binary, nacre, piped, source};

fn info(assembly: &str) -> Value {
    serde_json::from_slice(&piped(&["info", "--json", "-"], assembly).ok().bytes).unwrap()
}

#[test]
fn info_lists_resources_constants_and_requirements() {
    let facts = info(&source(POWER));
    assert_eq!(facts["version"], "1.3");
    assert_eq!(
        [&facts["capabilities"], &facts["implied_capabilities"]],
        [&json!(["Shader"]), &json!(["Matrix"])]
    );
    assert_eq!(
        facts["specialization_constants"],
        json!([{"name": "exponent", "id": 0, "type": "u32", "default": 3}])
    );
    let entry = &facts["entry_points"][0];
    assert_eq!(entry["workgroup_size"], json!([4, 1, 1]));
    assert_eq!(entry["inputs"][0]["built_in"], "GlobalInvocationId");
    let buffer = json!({"name": "data", "kind": "storage_buffer", "set": 0, "binding": 0, "type": "$Data", "access": "read_write", "used": true});
    assert_eq!(entry["resources"], json!([buffer]));
}

#[test]
fn info_tells_what_is_unused_or_undeclared() {
    let changed = source(TINT).replace("OpLoad %vec4 %color", "OpUndef %vec4");
    let facts = info(&changed.replace("%vec4 = OpTypeVector", "%long = OpTypeInt 64 0 %vec4 = OpTypeVector"));
    let entry = &facts["entry_points"][0];
    assert_eq!([&entry["inputs"][0]["used"], &entry["outputs"][0]["used"]], [false, true]);
    assert!(facts["undeclared"][0].as_str().unwrap().contains("Int64"));
}

#[test]
fn assembly_makes_a_round_trip() {
    let words = binary(&source(POWER));
    let text = piped(&["dis", "--raw-id"], &words).ok().out;
    assert_eq!(piped(&["as", "--preserve-numeric-ids", "-o", "-"], &text).ok().bytes, words);
    assert_eq!(piped(&["as", "--target-env", "vulkan1.2", "-o", "-"], &text).ok().bytes[5], 5);
    piped(&["as", "-o", "-"], "OpCapability Shader\nOpPolish").fails(1, "standard input:2:1");
    piped(&["as", "-o", "-"], words).fails(1, "this is binary");
}

#[test]
fn the_tables_have_their_rows() {
    assert!(nacre(&["ops"]).ok().out.contains("\nfadd\t0\tfloat\t0,0\tfloat,float\t0\t1\t1\t"));
    assert!(nacre(&["ops", "--conversions"]).ok().out.contains("\nfloat32\tfloat16\trtz\tf2f16_rtz\t"));
}

#[test]
fn every_listed_pass_can_be_run() {
    let list = nacre(&["passes"]).ok().out;
    let names: Vec<_> = list.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert!(names.contains(&"optimize") && names.contains(&"lower-control-flow"));
    let passes = format!("optimize,{}", names.join(","));
    let ran = nacre(&[
        "run",
        POWER,
        "--target",
        "minimal",
        "--validate",
        "--passes",
        &passes,
        "--buffer",
        "0:0=2*4",
    ]);
    assert_eq!(ran.ok().out, "0:0=00000008,00000008,00000008,00000008\n");
}

#[test]
fn each_command_shows_an_example() {
    for name in ["compile", "stats", "run", "info", "report", "as", "dis", "ops", "completions"] {
        assert!(nacre(&[name, "--help"]).ok().out.contains("Example"), "{name}");
    }
    assert!(nacre(&["completions", "zsh"]).ok().out.contains("--print-after"));
}
