//! Recognizes a module by its content, however it was saved.

use std::borrow::Cow;
use std::fmt;

use crate::lexer::{Lexer, TextError};
use crate::{AssembleOptions, MAGIC, Reader, assemble_with, word_list};

/// Why a file is not SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// There is nothing in it but space and comments.
    #[error("the input is empty")]
    Empty,
    /// It is binary SPIR-V that ends inside a word.
    #[error("the module is cut short: its {0} bytes are not a whole number of words")]
    PartialWord(usize),
    /// It is assembly or a list of words, with a fault.
    #[error(transparent)]
    Text(#[from] TextError),
    /// It is a shader in another language.
    #[error("this looks like {0}, not SPIR-V; {advice}", advice = .0.advice())]
    Foreign(Language),
    /// It is binary, and starts with this word.
    #[error("this is not SPIR-V: it starts with {0:#010x}, not with the magic number 0x07230203")]
    UnknownBinary(u32),
    /// It is text of no known kind.
    #[error("this text is neither SPIR-V assembly nor a list of words that starts with 0x07230203")]
    UnknownText,
}

/// A shading language or format that is mistaken for SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// GLSL source.
    Glsl,
    /// HLSL or Slang source.
    Hlsl,
    /// WGSL source.
    Wgsl,
    /// Metal source.
    Metal,
    /// OpenCL C source.
    OpenClC,
    /// A DirectX container of DXIL or DXBC.
    Dxil,
    /// LLVM bitcode.
    LlvmBitcode,
}

impl Language {
    /// How to get SPIR-V instead.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Glsl => "compile it with `glslang -V FILE -o out.spv` or `glslc FILE -o out.spv`",
            Self::Hlsl => {
                "compile it with `dxc -spirv -T PROFILE -E ENTRY FILE -Fo out.spv`, or with `slangc`"
            }
            Self::Wgsl => "translate it with `naga FILE out.spv`",
            Self::Metal => "compile the GLSL, HLSL or Slang that it came from to SPIR-V instead",
            Self::OpenClC => "compile it with `clang -c --target=spirv64 FILE -o out.spv`",
            Self::Dxil => "compile its HLSL again with `dxc -spirv`, or translate it with `dxil-spirv`",
            Self::LlvmBitcode => "translate it with `llvm-spirv FILE -o out.spv`",
        }
    }

    fn of_text(text: &str) -> Option<Self> {
        // In order: the later marks also occur in the earlier languages.
        const MARKS: [(Language, &[&str]); 7] = [
            (Language::Glsl, &["#version"]),
            (Language::Dxil, &["dx.op.", "!dx."]),
            (Language::Metal, &["metal_stdlib", "namespace metal"]),
            (Language::Wgsl, &["@vertex", "@fragment", "@compute", "@group(", "@location("]),
            (Language::OpenClC, &["__kernel", "kernel void", "get_global_id"]),
            (
                Language::Hlsl,
                &["SV_", "[numthreads", "cbuffer", ": register", "[shader(", "float4", "float3"],
            ),
            (Language::Glsl, &["gl_", "layout(", "layout (", "void main", "vec4", "vec3"]),
        ];
        MARKS
            .iter()
            .find(|(_, marks)| marks.iter().any(|mark| text.contains(mark)))
            .map(|(language, _)| *language)
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Glsl => "GLSL",
            Self::Hlsl => "HLSL",
            Self::Wgsl => "WGSL",
            Self::Metal => "Metal",
            Self::OpenClC => "OpenCL C",
            Self::Dxil => "DXIL or DXBC",
            Self::LlvmBitcode => "LLVM bitcode",
        })
    }
}

/// The words of a module, from a file as people save them.
///
/// That is binary in either byte order, with or without zero padding; assembly, whose numeric ids
/// are kept; or a list or C array of words or bytes. Text is read by [`decode_text`].
///
/// ```
/// use nacre_spirv::{MAGIC, decode};
/// let words = decode(b"const uint32_t code[] = { 0x07230203, 0x00010000, 0, 1, 0 };")?;
/// assert_eq!(words, [MAGIC, 0x0001_0000, 0, 1, 0]);
/// assert!(decode(b"#version 450\nvoid main() {}").unwrap_err().to_string().contains("GLSL"));
/// # Ok::<(), nacre_spirv::DecodeError>(())
/// ```
///
/// # Errors
/// If the bytes are not SPIR-V in any form, or are faulty assembly.
pub fn decode(bytes: &[u8]) -> Result<Vec<u32>, DecodeError> {
    if let Some(words) = binary(bytes) {
        return words;
    }
    match bytes {
        [b'D', b'X', b'B' | b'I', b'C' | b'L', ..] => return Err(DecodeError::Foreign(Language::Dxil)),
        [b'B', b'C', 0xc0, 0xde, ..] => return Err(DecodeError::Foreign(Language::LlvmBitcode)),
        _ => {}
    }
    let Some(text) = decode_text(bytes) else {
        let first = bytes.iter().take(4).rev().fold(0, |word, byte| word << 8 | u32::from(*byte));
        return Err(DecodeError::UnknownBinary(first));
    };
    if is_assembly(&text) {
        let options = AssembleOptions { preserve_numeric_ids: true, ..AssembleOptions::default() };
        return Ok(assemble_with(&text, &options)?);
    }
    if let Some(words) = word_list::parse(&text)?.as_deref().and_then(binary) {
        return words;
    }
    Err(match Language::of_text(&text) {
        Some(language) => DecodeError::Foreign(language),
        None if Lexer::new(&text).next().is_none() => DecodeError::Empty,
        None => DecodeError::UnknownText,
    })
}

/// Whether text starts as assembly does, with an opcode or with `%name =`.
pub fn is_assembly(text: &str) -> bool {
    let mut tokens = Lexer::new(text);
    match (tokens.next(), tokens.next()) {
        (Some(first), _) if first.is_opcode() || first.text.starts_with("!0") => true,
        (Some(first), Some(second)) => first.text.starts_with('%') && second.text == "=",
        _ => false,
    }
}

fn binary(bytes: &[u8]) -> Option<Result<Vec<u32>, DecodeError>> {
    let (whole, rest) = bytes.as_chunks();
    let mut words: Vec<u32> = match *whole.first()? {
        first if first == MAGIC.to_le_bytes() => whole.iter().map(|word| u32::from_le_bytes(*word)).collect(),
        first if first == MAGIC.to_be_bytes() => whole.iter().map(|word| u32::from_be_bytes(*word)).collect(),
        _ => return None,
    };
    if rest.iter().any(|byte| *byte != 0) {
        return Some(Err(DecodeError::PartialWord(bytes.len())));
    }
    // Only a walk tells padding from a last operand that is zero. Faults are left to the next reader.
    if let (Some(0), Ok(mut reader)) = (words.last(), Reader::new(&words)) {
        let start = reader.offset();
        if let Some(end) = reader.try_fold(start, |end, next| Some(end + next.ok()?.words().len())) {
            words.truncate(end);
        }
    }
    Some(Ok(words))
}

/// Where UTF-8 text starts: after its byte-order mark, if it has one. Each reader of text starts
/// here and counts its spans from byte 0, so that they fit the text as it was given.
#[doc(hidden)]
pub fn text_start(text: impl AsRef<[u8]>) -> usize {
    const MARK: &str = "\u{feff}";
    if text.as_ref().starts_with(MARK.as_bytes()) { MARK.len() } else { 0 }
}

/// The text in a file, or `None` if it is binary.
///
/// Reads UTF-8 and UTF-16 of either byte order, and drops a byte-order mark, trailing zeros and a
/// terminal's colour codes. Lines that all end in a lone CR get LF instead.
/// If the first line ends in CR LF, so that the file was saved that way, every CR LF becomes LF.
pub fn decode_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = bytes.as_chunks().0.iter().map(|pair| unit(*pair));
        let mut text = char::decode_utf16(units).collect::<Result<String, _>>().ok()?;
        text.truncate(text.trim_end_matches('\0').len());
        Some(Cow::Owned(text))
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes)?,
        [1..=127, 0, 1..=127, 0, ..] => wide(bytes, u16::from_le_bytes)?,
        [0, 1..=127, 0, 1..=127, ..] => wide(bytes, u16::from_be_bytes)?,
        [0, ..] => return None,
        _ => {
            let bytes = &bytes[text_start(bytes)..];
            let bytes = &bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
            if bytes.contains(&0) {
                return None;
            }
            // A comment in another encoding is no reason to refuse a file.
            String::from_utf8_lossy(bytes)
        }
    };
    // An escape before any quote cannot be part of a string.
    let is_coloured = text.split('"').next().is_some_and(|start| start.contains("\x1b["));
    let text = if is_coloured { Cow::Owned(without_colours(&text)) } else { text };
    if text.contains('\0') || text.starts_with(|first: char| first.is_control() && !first.is_whitespace()) {
        return None;
    }
    if text.contains('\r') && !text.contains('\n') {
        return Some(Cow::Owned(text.replace('\r', "\n")));
    }
    let saved_with_returns = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    Some(if saved_with_returns { Cow::Owned(text.replace("\r\n", "\n")) } else { text })
}

fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.trim_start_matches(|each: char| each.is_ascii_digit() || each == ';').strip_prefix('m') {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", part]),
        }
    }
    plain
}
