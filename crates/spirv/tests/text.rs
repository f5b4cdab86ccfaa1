//! The assembler and the disassembler, and the errors of the reader and the writer.

use nacre_spirv::*;

const SAMPLE: &str = r#"; Version: 1.4
OpCapability Shader
%glsl = OpExtInstImport "GLSL.std.450"
%other = OpExtInstImport "NonSemantic.Other"
OpName %main "a \"b\" \\ ; é"
OpName %x "7"
OpName %y "7"
OpDecorate %x BuiltIn FragCoord
%void = OpTypeVoid
%half = OpTypeFloat 16
%long = OpTypeInt 64 1
%image = OpTypeImage %half 2D 0 0 0 1 Unknown
%x = OpConstant %half -1.5
%y = OpConstant %long -5000000000
%z = OpSpecConstantOp %long CompositeExtract %y 1 2
%main = OpExtInst %half %glsl FMax %x %x
%note = OpExtInst %void %other 12 %x
OpCopyMemory %x %y MakePointerAvailable|Aligned 8 %z Volatile
OpSwitch %z %x -1 %x 0x100000000 %y
"#;

fn body(text: &str) -> Vec<u32> {
    assemble(text).unwrap().split_off(HEADER_WORDS)
}

#[test]
fn disassembly_reads_back() {
    let words = assemble(SAMPLE).unwrap();
    let text = disassemble(&words).unwrap();
    assert_eq!(assemble(&text).unwrap(), words);
    insta::assert_snapshot!(text);
}

#[test]
fn encodings() {
    assert_eq!(body(r#"OpName %a "abcd""#), [0x0004_0005, 1, 0x6463_6261, 0]);
    assert_eq!(body("%t = OpTypeInt 64 0 %c = OpConstant %t 0x100000002")[4..], [0x0005_002b, 1, 2, 2, 1]);
    assert_eq!(body("OpStore %a %b Aligned|Volatile 4"), [0x0005_003e, 1, 2, 3, 4]);
    assert_eq!(body("%r = OpVariable !9 7 %i -1"), [0x0006_003b, 9, 1, 7, 2, u32::MAX]);
    assert_eq!(body("!0x00020011 1"), body("OpCapability Shader"));
    assert_eq!(body("OpUnknown(17, 2) 1"), body("OpCapability Shader"));
}

#[test]
fn numeric_ids_can_be_kept() {
    let mut options = AssembleOptions::default();
    options.preserve_numeric_ids = true;
    let words = assemble_with("OpCopyMemory %name %1 OpBranch %9", &options).unwrap();
    assert_eq!(words[3..], [10, 0, 0x0003_003f, 2, 1, 0x0002_00f9, 9]);
}

#[test]
fn what_has_no_spelling_reads_back_as_raw_words() {
    let words =
        assemble("OpName %1 !0xff %1 = OpTypeInt 8 0 %2 = OpConstant %1 !256 OpUnknown(9999, 2) 5").unwrap();
    assert_eq!(disassemble(&words).unwrap_err().kind(), ReadErrorKind::UnknownOpcode(Op(9999)));
    let mut options = DisassembleOptions::default();
    options.allow_unknown = true;
    assert_eq!(assemble(&disassemble_with(&words, &options).unwrap()).unwrap(), words);
}

#[test]
fn assembly_errors() {
    let texts = [
        "OpNop\n  OpNope",
        "OpTypeVoid",
        "%a = OpReturn",
        "%a OpTypeVoid",
        "%a =",
        "OpCapability Shade",
        "OpCapability Shader Kernel",
        "OpStore %a %b Aligned",
        "OpStore a %b",
        "OpName %a \"open",
        "%t = OpTypeInt 8 0\n%c = OpConstant %t 256",
        "%c = OpConstant %t 1",
        "%s = OpExtInstImport \"GLSL.std.450\"\n%r = OpExtInst %t %s Sine %x",
    ];
    insta::assert_snapshot!(texts.map(|text| assemble(text).unwrap_err().to_string()).join("\n"));
}

#[test]
fn binary_errors() {
    let module = |rest: &[u32]| [&[MAGIC, 0x0001_0000, 0, 9, 0], rest].concat();
    let modules = [
        vec![MAGIC, 0x0001_0000],
        vec![1, 2, 3, 4, 5],
        vec![MAGIC, 0x0002_0000, 0, 9, 0],
        module(&[0, 0x0001_0000]),
        module(&[0x0003_0011, 1]),
        module(&[0x0001_0011]),
        module(&[0x0003_0011, 1, 1]),
        module(&[0x0002_0011, 99999]),
        module(&[0x0003_0005, 1, 0x6161_6161]),
        module(&[0x0004_003e, 1, 2, 2]),
    ];
    insta::assert_snapshot!(modules.map(|words| disassemble(&words).unwrap_err().to_string()).join("\n"));
}

#[test]
fn damaged_words_are_refused_or_read_back() {
    let words = assemble(SAMPLE).unwrap();
    let mut options = DisassembleOptions::default();
    options.raw_ids = true;
    for at in HEADER_WORDS..words.len() {
        for damage in [1, 2, 0x80, 0x1_0000, 0x2_0000] {
            let mut damaged = words.clone();
            damaged[at] ^= damage;
            assert_eq!(disassemble(&damaged).is_ok(), disassemble_with(&damaged, &options).is_ok());
            // No bound admits these two ids.
            let ids_fit = |text: &String| !text.contains("%0") && !text.contains("%4294967295");
            if let Some(text) = disassemble_with(&damaged, &options).ok().filter(ids_fit) {
                assert_eq!(
                    decode(text.as_bytes()).unwrap()[HEADER_WORDS..],
                    damaged[HEADER_WORDS..],
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn an_offset_leads_back_to_its_text() {
    let text = "OpCapability Shader ; why\n%a = OpTypeVoid\n";
    assert_eq!(locate(text, 7).map(|span| &text[span]), Some("%a = OpTypeVoid"));
    assert_eq!(locate(text, 9), None);
}

#[test]
fn the_writer_refuses_an_instruction_that_cannot_be_counted() {
    let mut writer = Writer::new();
    writer.instruction(Op::TypeStruct, &vec![1; 65535]);
    let error = writer.finish(Header { version: Version::V1_0, generator: 0, bound: 2 }).unwrap_err();
    assert_eq!(error.to_string(), "OpTypeStruct would have 65536 words, and SPIR-V allows 65535");
}
