//! Reads instructions in place from a module's words.

use std::fmt;

use crate::{InstructionInfo, Op, OperandKind, Version};

/// The first word of every module.
pub const MAGIC: u32 = 0x0723_0203;

/// The number of words before the first instruction.
pub const HEADER_WORDS: usize = 5;

/// The first words of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The version of SPIR-V.
    pub version: Version,
    /// The tool that wrote the module in the high half, and its version in the low half.
    pub generator: u32,
    /// Every id is less than this. The module only claims so: do not allocate by it unchecked.
    pub bound: u32,
}

/// Why words are not a well-formed module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at word {offset}: {kind}")]
pub struct ReadError {
    offset: usize,
    kind: ReadErrorKind,
}

impl ReadError {
    pub(crate) fn new(offset: usize, kind: ReadErrorKind) -> Self {
        Self { offset, kind }
    }

    /// The index of the faulty header word, or of the faulty instruction's first word.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The cause.
    pub fn kind(&self) -> ReadErrorKind {
        self.kind
    }
}

/// The cause of a [`ReadError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadErrorKind {
    /// The module has fewer than five words.
    #[error("the module ends inside its five-word header")]
    ShortHeader,
    /// The first word, which is not the magic number.
    #[error("the magic number is {0:#010x}, not 0x07230203")]
    Magic(u32),
    /// The version word, which has bits set outside its two numbers.
    #[error("the version word {0:#010x} is malformed")]
    MalformedVersion(u32),
    /// A version that the grammar does not have.
    #[error("SPIR-V {0} is unsupported; versions 1.0 to {latest} are known", latest = Version::LATEST)]
    UnknownVersion(Version),
    /// The header's reserved word, which is not 0.
    #[error("the header's reserved word is {0}, not 0")]
    Schema(u32),
    /// An instruction claims to have no words.
    #[error("{0} has a word count of zero")]
    ZeroWordCount(Op),
    /// An instruction runs past the end of the module.
    #[error("{op} has {count} words, but the module ends after {left}")]
    Truncated {
        /// The instruction's opcode.
        op: Op,
        /// Its word count.
        count: usize,
        /// The words from its start to the end of the module.
        left: usize,
    },
    /// An instruction is shorter than the grammar allows.
    #[error("{op} has {count} words, but needs at least {least}")]
    TooShort {
        /// The instruction's opcode.
        op: Op,
        /// Its word count.
        count: usize,
        /// The fewest words that it may have.
        least: usize,
    },
    /// A string runs to the end of its instruction.
    #[error("{0} has a string with no terminating zero")]
    UnterminatedString(Op),
    /// An instruction ends before an operand that it needs.
    #[error("{op} lacks an operand of the kind {kind}")]
    MissingOperand {
        /// The instruction's opcode.
        op: Op,
        /// The operand's kind.
        kind: OperandKind,
    },
    /// Words are left after the last operand.
    #[error("{0} has more words than its operands take")]
    TooLong(Op),
    /// An opcode that the grammar does not have.
    #[error("the opcode {} is unknown", .0.0)]
    UnknownOpcode(Op),
    /// An operand has a value that the grammar does not have.
    #[error("{op} has the unknown {kind} {value}")]
    UnknownEnumerant {
        /// The instruction's opcode.
        op: Op,
        /// The operand's kind.
        kind: OperandKind,
        /// Its value.
        value: u32,
    },
}

/// An iterator over a module's instructions that borrows them and allocates nothing.
///
/// It checks the header and each word count, against the grammar's minimum too. Unknown opcodes
/// are passed on. Zero words after the last instruction are padding. It ends after an error.
///
/// ```
/// use nacre_spirv::{Capability, MAGIC, Op, Reader};
/// let words = [MAGIC, 0x0001_0300, 0, 1, 0, 0x0002_0011, 1];
/// let first = Reader::new(&words)?.next().unwrap()?;
/// assert_eq!((first.op(), Capability(first.operands()[0])), (Op::Capability, Capability::Shader));
/// # Ok::<(), nacre_spirv::ReadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    words: &'a [u32],
    offset: usize,
    header: Header,
}

impl<'a> Reader<'a> {
    /// Checks the header of a module in the host's byte order.
    ///
    /// # Errors
    /// If it is cut short or malformed, or has an unknown version.
    pub fn new(words: &'a [u32]) -> Result<Self, ReadError> {
        let fail = |offset, kind| Err(ReadError { offset, kind });
        if let Some(&magic) = words.first().filter(|magic| **magic != MAGIC) {
            return fail(0, ReadErrorKind::Magic(magic));
        }
        let &[_, version, generator, bound, schema, ..] = words else {
            return fail(words.len(), ReadErrorKind::ShortHeader);
        };
        let Some(version) = Version::from_word(version) else {
            return fail(1, ReadErrorKind::MalformedVersion(version));
        };
        if !(Version::V1_0..=Version::LATEST).contains(&version) {
            return fail(1, ReadErrorKind::UnknownVersion(version));
        }
        if schema != 0 {
            return fail(4, ReadErrorKind::Schema(schema));
        }
        Ok(Self { words, offset: HEADER_WORDS, header: Header { version, generator, bound } })
    }

    /// The module's header.
    pub fn header(&self) -> Header {
        self.header
    }

    /// The offset of the next instruction.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// A reader of the same module that continues at `offset`, an instruction's first word.
    #[inline]
    #[must_use]
    pub fn at(&self, offset: usize) -> Self {
        Self { offset, ..*self }
    }

    #[cold]
    fn stop(&mut self, op: Op, count: usize, least: usize) -> Option<ReadError> {
        let offset = std::mem::replace(&mut self.offset, self.words.len());
        let rest = &self.words[offset..];
        let kind = match count {
            0 if rest.iter().all(|word| *word == 0) => return None,
            0 => ReadErrorKind::ZeroWordCount(op),
            _ if count > rest.len() => ReadErrorKind::Truncated { op, count, left: rest.len() },
            _ => ReadErrorKind::TooShort { op, count, least },
        };
        Some(ReadError { offset, kind })
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = Result<Instruction<'a>, ReadError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset;
        let first = *self.words.get(offset)?;
        let (op, count) = (Op(first as u16), (first >> 16) as usize);
        let info = op.info();
        let least = info.map_or(1, InstructionInfo::min_word_count);
        match self.words.get(offset..offset + count) {
            Some(words) if count >= least => {
                self.offset += count;
                Some(Ok(Instruction { words, offset, info }))
            }
            _ => self.stop(op, count, least).map(Err),
        }
    }
}

/// One instruction, with at least the words that the grammar demands of its opcode.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    words: &'a [u32],
    offset: usize,
    info: Option<&'static InstructionInfo>,
}

impl<'a> Instruction<'a> {
    /// The opcode.
    #[inline]
    pub fn op(&self) -> Op {
        Op(self.words[0] as u16)
    }

    /// What the grammar says of the opcode.
    #[inline]
    pub fn info(&self) -> Option<&'static InstructionInfo> {
        self.info
    }

    /// The index of its first word in the module.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// All its words, the opcode's included.
    #[inline]
    pub fn words(&self) -> &'a [u32] {
        self.words
    }

    /// The words after the opcode's.
    #[inline]
    pub fn operands(&self) -> &'a [u32] {
        &self.words[1..]
    }

    /// The id of the result's type.
    #[inline]
    pub fn result_type(&self) -> Option<u32> {
        self.info.filter(|info| info.has_result_type()).map(|_| self.words[1])
    }

    /// The id that it defines.
    #[inline]
    pub fn result(&self) -> Option<u32> {
        self.info
            .filter(|info| info.has_result())
            .map(|info| self.words[1 + usize::from(info.has_result_type())])
    }

    /// The words after the result type and the result.
    #[inline]
    pub fn arguments(&self) -> &'a [u32] {
        let skipped =
            |info: &InstructionInfo| usize::from(info.has_result_type()) + usize::from(info.has_result());
        &self.words[1 + self.info.map_or(0, skipped)..]
    }

    /// The string that starts at `operands()[index]`, and the words after it.
    ///
    /// # Errors
    /// If the instruction ends before the string does.
    pub fn string(&self, index: usize) -> Result<(LiteralString<'a>, &'a [u32]), ReadError> {
        LiteralString::split(self.operands().get(index..).unwrap_or_default())
            .ok_or_else(|| self.error(ReadErrorKind::UnterminatedString(self.op())))
    }

    pub(crate) fn error(&self, kind: ReadErrorKind) -> ReadError {
        ReadError::new(self.offset, kind)
    }
}

impl fmt::Debug for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} at word {}", self.op(), self.operands(), self.offset)
    }
}

/// A string still packed in its words. It compares with `str` and displays as lossy UTF-8.
#[derive(Clone, Copy)]
pub struct LiteralString<'a> {
    words: &'a [u32],
    length: usize,
}

impl<'a> LiteralString<'a> {
    /// The string at the start of `words`, and the words after it; `None` if it never ends.
    #[inline]
    pub fn split(words: &'a [u32]) -> Option<(Self, &'a [u32])> {
        // The lowest set bit of this marks the first zero byte.
        let zeros = |word: u32| word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080;
        let last = words.iter().position(|word| zeros(*word) != 0)?;
        let length = 4 * last + zeros(words[last]).trailing_zeros() as usize / 8;
        Some((Self { words: &words[..=last], length }, &words[last + 1..]))
    }

    /// Its length in bytes, without the terminating zero.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The number of words that it takes.
    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// Its bytes, without the terminating zero.
    pub fn bytes(&self) -> impl Iterator<Item = u8> + use<'a> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).take(self.length)
    }

    /// Whether it begins with `prefix`.
    pub fn starts_with(&self, prefix: &str) -> bool {
        self.bytes().take(prefix.len()).eq(prefix.bytes())
    }

    /// Copies it out in one allocation, replacing what is not UTF-8.
    pub fn to_text(&self) -> String {
        let mut bytes = Vec::with_capacity(4 * self.words.len());
        self.words.iter().for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()));
        bytes.truncate(self.length);
        String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

impl PartialEq<str> for LiteralString<'_> {
    fn eq(&self, other: &str) -> bool {
        self.length == other.len() && self.starts_with(other)
    }
}

impl PartialEq<&str> for LiteralString<'_> {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl fmt::Display for LiteralString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_text())
    }
}

impl fmt::Debug for LiteralString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_text(), f)
    }
}
