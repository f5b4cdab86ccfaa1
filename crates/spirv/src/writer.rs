//! Writes instructions as words.

use crate::{Header, MAGIC, Op};

/// An instruction needs more than the 65,535 words that SPIR-V can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{op} would have {count} words, and SPIR-V allows 65535")]
pub struct InstructionTooLong {
    op: Op,
    count: usize,
}

/// A run of instructions: a whole module, or a section to be joined to others.
///
/// ```
/// use nacre_spirv::{Capability, Header, Op, Version, Writer};
/// let mut writer = Writer::new();
/// writer.instruction(Op::Capability, &[Capability::Shader.0]);
/// writer.begin(Op::Name).word(1).string("main");
/// let words = writer.finish(Header { version: Version::V1_3, generator: 0, bound: 2 })?;
/// assert_eq!(words.len(), 5 + 2 + 4);
/// # Ok::<(), nacre_spirv::InstructionTooLong>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Writer {
    words: Vec<u32>,
    error: Option<InstructionTooLong>,
}

impl Writer {
    /// An empty run.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an instruction; `operands` include the result type and the result.
    pub fn instruction(&mut self, op: Op, operands: &[u32]) {
        self.begin(op).words(operands);
    }

    /// Starts an instruction, which ends when the returned value is dropped.
    pub fn begin(&mut self, op: Op) -> InstructionWriter<'_> {
        let start = self.words.len();
        self.words.push(op.0.into());
        InstructionWriter { writer: self, start }
    }

    /// Moves another run's instructions to the end of this one.
    pub fn append(&mut self, other: &mut Self) {
        self.words.append(&mut other.words);
        self.error = self.error.or(other.error.take());
    }

    /// The words so far, without a header.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The module: the header, and then the instructions.
    ///
    /// # Errors
    /// If an instruction had more than 65,535 words.
    pub fn finish(mut self, header: Header) -> Result<Vec<u32>, InstructionTooLong> {
        self.words.splice(..0, header.to_words());
        self.error.map_or(Ok(self.words), Err)
    }
}

impl Header {
    pub(crate) fn to_words(self) -> [u32; 5] {
        [MAGIC, self.version.to_word(), self.generator, self.bound, 0]
    }
}

/// Adds operands to the instruction that [`Writer::begin`] started.
#[derive(Debug)]
pub struct InstructionWriter<'a> {
    writer: &'a mut Writer,
    start: usize,
}

impl InstructionWriter<'_> {
    /// Adds a word.
    pub fn word(&mut self, word: u32) -> &mut Self {
        self.writer.words.push(word);
        self
    }

    /// Adds words.
    pub fn words(&mut self, words: &[u32]) -> &mut Self {
        self.writer.words.extend_from_slice(words);
        self
    }

    /// Adds a string, up to its first zero byte if it has one.
    pub fn string(&mut self, text: &str) -> &mut Self {
        push_string(&mut self.writer.words, text);
        self
    }
}

impl Drop for InstructionWriter<'_> {
    fn drop(&mut self) {
        let count = self.writer.words.len() - self.start;
        let first = &mut self.writer.words[self.start];
        match u16::try_from(count) {
            Ok(count) => *first |= u32::from(count) << 16,
            Err(_) => {
                _ = self.writer.error.get_or_insert(InstructionTooLong { op: Op(*first as u16), count })
            }
        }
    }
}

/// Appends a literal string's words, ending it at its first zero byte if it has one.
pub fn push_string(words: &mut Vec<u32>, text: &str) {
    let (whole, rest) = text.split('\0').next().unwrap_or(text).as_bytes().as_chunks();
    words.extend(whole.iter().copied().map(u32::from_le_bytes));
    words.push(rest.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte)));
}
