use std::ffi::OsString;

use nacre::spirv::{self, Capability};

use super::*;
use crate::shader::Opaque;

/// Stores `%value`, which `code` defines from the specialization constant `%given`, whose default is 1.
pub(crate) fn compute(declarations: &str, code: &str) -> Vec<u8> {
    let text = format!(
        "OpCapability Shader
         OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main \"main\"
         OpExecutionMode %main LocalSize 1 1 1
         OpDecorate %given SpecId 7
         OpDecorate %Data BufferBlock
         OpMemberDecorate %Data 0 Offset 0
         OpDecorate %data DescriptorSet 0
         OpDecorate %data Binding 0
         %void = OpTypeVoid
         %signature = OpTypeFunction %void
         %uint = OpTypeInt 32 0
         %Data = OpTypeStruct %uint
         %to_data = OpTypePointer Uniform %Data
         %to_uint = OpTypePointer Uniform %uint
         %data = OpVariable %to_data Uniform
         %zero = OpConstant %uint 0
         %given = OpSpecConstant %uint 1
         {declarations}
         %main = OpFunction %void None %signature
         %start = OpLabel
         %pointer = OpAccessChain %to_uint %data %zero
         {code}
         OpStore %pointer %value
         OpReturn
         OpFunctionEnd"
    );
    let mut words = spirv::decode(text.as_bytes()).unwrap();
    words[1] = spirv::Version::V1_3.to_word();
    bytes(&words)
}

pub(crate) fn square() -> Vec<u8> {
    compute("", "%value = OpIMul %uint %given %given")
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

fn seen(bytes: &[u8], stage: Stage, values: &[(u32, Option<u64>)]) -> Seen {
    Ok(Shader { code: Code::new(bytes), stage, entry: "main".into(), specialization: values.into() })
}

fn optimizer(settings: &[(&str, &str)]) -> Optimizer {
    let variable =
        |name: &str| settings.iter().find(|row| name.ends_with(row.0)).map(|row| OsString::from(row.1));
    Optimizer::new(Settings::read(variable))
}

fn alone(optimizer: &Optimizer, stage: Seen) -> Verdict {
    optimizer.judge(&[stage], false, &Features::default()).remove(0)
}

fn listing(verdict: &Verdict) -> String {
    spirv::disassemble(&verdict.as_ref().unwrap().words).unwrap()
}

#[test]
fn the_cache_tells_values_apart() {
    let optimizer = optimizer(&[]);
    for (value, cached) in [(5, false), (6, false), (5, true)] {
        let verdict = alone(&optimizer, seen(&square(), Stage::Compute, &[(7, Some(value)), (8, None)]));
        assert!(listing(&verdict).contains(&format!("_{}\n", value * value)), "{}", listing(&verdict));
        assert_eq!(verdict.unwrap().cached, cached);
    }
}

#[test]
fn what_is_refused_is_kept_with_its_cause() {
    let optimizer = optimizer(&[]);
    let cause = |stage| alone(&optimizer, stage).unwrap_err();
    assert!(cause(seen(&square(), Stage::Compute, &[(7, None)])).contains("specialization constant 7"));
    assert!(cause(seen(&square(), Stage::Vertex, &[])).contains("no such entry point"));
    let whole = square();
    for length in 0..whole.len() - 4 {
        assert!(!cause(seen(&whole[..length], Stage::Compute, &[])).is_empty());
    }
}

#[test]
fn a_panic_is_a_refusal() {
    let outcome = compile::apart(|| panic!("planted {}", 1)).unwrap();
    assert_eq!(outcome.unwrap_err(), "Nacre panicked: planted 1");
}

#[test]
fn bitwise_operations_on_booleans_are_read_as_logical_ones() {
    let declarations = "%bool = OpTypeBool %true = OpConstantTrue %bool %false = OpConstantFalse %bool";
    let rows = [
        ("OpBitwiseAnd %bool %true %false", 0),
        ("OpBitwiseOr %bool %true %false", 9),
        ("OpBitwiseXor %bool %true %true", 0),
        ("OpNot %bool %false", 9),
    ];
    for (operation, stored) in rows {
        let module =
            compute(declarations, &format!("%test = {operation} %value = OpSelect %uint %test %given %zero"));
        let text = listing(&alone(&optimizer(&[]), seen(&module, Stage::Compute, &[(7, Some(9))])));
        assert!(
            text.lines().any(|line| line.contains("OpStore") && line.ends_with(&format!("_{stored}"))),
            "{text}"
        );
    }
}

#[test]
fn an_undeclared_capability_is_added_only_for_a_device_that_has_it() {
    let declarations = "%subgroup = OpConstant %uint 3";
    let module = compute(
        declarations,
        "%old = OpLoad %uint %pointer %value = OpGroupNonUniformIAdd %uint %subgroup Reduce %old",
    );
    let (optimizer, stage) = (optimizer(&[]), [seen(&module, Stage::Compute, &[])]);
    let capabilities = vec![Capability::GroupNonUniform, Capability::GroupNonUniformArithmetic];
    let able = optimizer.judge(&stage, false, &Features { capabilities, ..Features::default() });
    assert!(listing(&able[0]).contains("OpCapability GroupNonUniformArithmetic"));
    let unable = optimizer.judge(&stage, false, &Features::default());
    assert!(unable[0].as_ref().unwrap_err().contains("not known to have enabled"));
}

#[test]
fn chosen_shaders_are_left_alone() {
    let name = Code::new(&square()).name();
    let is_swapped =
        |setting: (&str, &str)| alone(&optimizer(&[setting]), seen(&square(), Stage::Compute, &[])).is_ok();
    for choice in [&name, &name[..3], "compute", "vertex, 0-F", &format!("{}-{}", &name[..2], &name[..1])] {
        assert!(!is_swapped(("SKIP", choice)) && is_swapped(("ONLY", choice)), "{choice}");
    }
    assert!(is_swapped(("SKIP", "vertex")) && !is_swapped(("ONLY", "vertex")));
    assert_ne!(is_swapped(("SKIP", "0-7")), is_swapped(("SKIP", "8-f")));
    assert!(!is_swapped(("SKIP", "pixel")) && !is_swapped(("CACHE", "much")));
}

/// A stage that stores a constant to an output at `location`, or copies an input there to an output.
fn graphics(stage: Stage, location: u32) -> Seen {
    let text = match stage {
        Stage::Vertex => format!(
            "var @out: output f32 [Location {location}]; entry vertex @main (@out); fn @main() {{ store @out, 0.5 }}"
        ),
        _ => format!(
            "var @in: input f32 [Location {location}]; var @out: output f32 [Location 0]
             entry fragment @main (@in, @out) [OriginUpperLeft]
             fn @main() {{ %x = load @in; store @out, %x }}"
        ),
    };
    let words = nacre::backend::write(&nacre::load(format!("nacre 1\n{text}")).unwrap(), &Default::default())
        .unwrap();
    seen(&bytes(&words), stage, &[])
}

#[test]
fn stages_are_linked_only_if_all_are_swapped() {
    let (vertex, fragment) = (graphics(Stage::Vertex, 2), graphics(Stage::Fragment, 2));
    let is_folded = |settings: &[(&str, &str)], others: &[Seen], adjoining: bool| {
        let stages = [std::slice::from_ref(&fragment), others].concat();
        let verdicts = optimizer(settings).judge(&stages, adjoining, &Features::default());
        let is_folded = listing(&verdicts[0]).contains("0.5");
        assert_eq!(verdicts[0].as_ref().unwrap().linked, is_folded);
        is_folded
    };
    let opaque = Err(Opaque { stage: Some(Stage::Geometry), reason: "unseen" });
    assert!(!is_folded(&[], &[vertex.clone(), opaque], true));
    assert!(!is_folded(&[], &[graphics(Stage::Vertex, 3)], true));
    let vertex = [vertex];
    assert!(is_folded(&[], &vertex, true));
    assert!(!is_folded(&[], &vertex, false));
    assert!(!is_folded(&[("SKIP", "vertex")], &vertex, true));
    assert!(!is_folded(&[("LINK", "0")], &vertex, true));
}

#[test]
fn a_name_cannot_forge_a_line_of_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let optimizer = optimizer(&[("LOG", path.to_str().unwrap())]);
    let stage = seen(&square(), Stage::Compute, &[(7, Some(16))])
        .map(|shader| Shader { entry: "a\nswapped\tb".into(), ..shader });
    let verdict = alone(&optimizer, stage.clone());
    optimizer.log.record([(&stage, &verdict)].into_iter(), &crate::log::Times::start());
    let log = std::fs::read_to_string(path).unwrap();
    let fields: Vec<_> = log.split('\t').collect();
    assert_eq!((log.lines().count(), fields.len()), (1, 8));
    assert_eq!(fields[..5], ["kept", "compute", &Code::new(&square()).name(), "a\\nswapped\\tb", "7=0x10"]);
}
