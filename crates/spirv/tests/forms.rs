//! A module gives the same words however it was saved.

use nacre_spirv::{DecodeError, Language, assemble, decode};

const TEXT: &str = "; Version: 1.2\n%1 = OpString \"two\nlines\"\n%2 = OpTypeInt 32 0\n";

#[test]
fn every_form_gives_the_same_words() {
    let words = assemble(TEXT).unwrap();
    let little: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let list = |show: fn(&u32) -> String| words.iter().map(show).collect::<String>();
    let bytes = |show: fn(&u8) -> String| little.iter().map(show).collect::<String>();
    let marked = format!("\u{feff}{}", TEXT.replace('\n', "\r\n"));
    let forms: [Vec<u8>; 16] = [
        little.clone(),
        words.iter().flat_map(|word| word.to_be_bytes()).collect(),
        [&little[..], &[0; 13]].concat(),
        marked.clone().into(),
        TEXT.replace('\n', "\r").into(),
        format!("\x1b[1;30m{}", TEXT.replace("32", "\x1b[31m32\x1b[0m")).into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        TEXT.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\t// 16.0\n\t{}", list(|word| format!("{word:#010x},"))).into(),
        format!(
            "#pragma once\nconst uint32_t code_2[13] = {{ /* a */ {} }};",
            list(|word| format!("{word:#x}u,\n"))
        )
        .into(),
        format!("const CODE: [u32; 13] = [{}];", list(|word| format!("{word}, "))).into(),
        list(|word| format!("{word:08x} ")).into(),
        list(|word| format!("{:#x} ", word.swap_bytes())).into(),
        format!("unsigned char code[] = {{{}}};\nint length = 52;", bytes(|byte| format!("{byte:#04x}, ")))
            .into(),
        bytes(|byte| format!("{byte:02x} ")).into(),
    ];
    for form in forms {
        assert_eq!(decode(&form).as_ref(), Ok(&words), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn other_languages_are_named() {
    for (source, language) in [
        (&b"// lit\n#version 450\nvoid main() {}"[..], Language::Glsl),
        (b"float4 main() : SV_Target { return 1; }", Language::Hlsl),
        (b"@compute @workgroup_size(1) fn main() { let a = vec4(1); }", Language::Wgsl),
        (b"kernel void add(global float4 *a) {}", Language::OpenClC),
        (b"DXBC\0\0\0\0", Language::Dxil),
    ] {
        assert_eq!(decode(source), Err(DecodeError::Foreign(language)));
    }
}

#[test]
fn faults() {
    assert_eq!(decode(b" \n"), Err(DecodeError::Empty));
    assert_eq!(decode(b"hello"), Err(DecodeError::UnknownText));
    assert_eq!(decode(b"\x7fELF\0\x01"), Err(DecodeError::UnknownBinary(0x464c_457f)));
    assert_eq!(decode(b"\x03\x02\x23\x07\x01"), Err(DecodeError::PartialWord(5)));
    let error = decode(b"0x07230203,\n  0xZZ").unwrap_err();
    assert_eq!(error.to_string(), "line 2, column 3: expected a number of 32 bits, found `0xZZ`");
}
