//! Splits instructions into typed operands.

use crate::number::NumberType;
use crate::pattern::{Context, Pattern};
use crate::{Category, Instruction, LiteralString, Op, OperandKind, ReadError, ReadErrorKind};

/// One operand of an instruction. A pair counts as two, and each parameter of an enumerant as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<'a> {
    kind: OperandKind,
    words: &'a [u32],
}

impl<'a> Operand<'a> {
    /// What it is.
    pub fn kind(&self) -> OperandKind {
        self.kind
    }

    /// Its words; there is at least one.
    pub fn words(&self) -> &'a [u32] {
        self.words
    }
}

/// Splits instructions into operands, checking them against the grammar.
///
/// Give it a module's instructions in order: the width of a literal depends on an earlier type,
/// and the operands of an extended instruction on an earlier import.
///
/// ```
/// use nacre_spirv::{OperandKind, Parser, Reader, assemble};
/// let words = assemble("OpStore %pointer %value Aligned 4")?;
/// let store = Reader::new(&words)?.next().unwrap()?;
/// let kinds: Vec<_> = Parser::new().operands(&store)?.iter().map(|operand| operand.kind()).collect();
/// assert_eq!(kinds[2..], [OperandKind::MemoryAccess, OperandKind::LiteralInteger]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct Parser<'a> {
    pub(crate) context: Context,
    pattern: Pattern,
    pub(crate) operands: Vec<Operand<'a>>,
}

impl<'a> Parser<'a> {
    /// A parser for one module.
    pub fn new() -> Self {
        Self::default()
    }

    /// The operands of the next instruction, its result type and result included.
    ///
    /// # Errors
    /// If its words do not fit the grammar.
    pub fn operands(&mut self, instruction: &Instruction<'a>) -> Result<&[Operand<'a>], ReadError> {
        self.split(instruction).map_err(|kind| instruction.error(kind))?;
        self.context.record(instruction.op(), instruction.operands());
        Ok(&self.operands)
    }

    fn split(&mut self, instruction: &Instruction<'a>) -> Result<(), ReadErrorKind> {
        let (op, all) = (instruction.op(), instruction.operands());
        self.pattern.reset(instruction.info().ok_or(ReadErrorKind::UnknownOpcode(op))?.operands());
        self.operands.clear();
        let mut rest = all;
        while let Some(&word) = rest.first() {
            let kind = self.pattern.next().ok_or(ReadErrorKind::TooLong(op))?;
            let unknown = |value| ReadErrorKind::UnknownEnumerant { op, kind, value };
            let mut count = 1;
            match kind {
                OperandKind::LiteralString => {
                    count = LiteralString::split(rest)
                        .ok_or(ReadErrorKind::UnterminatedString(op))?
                        .0
                        .word_count();
                }
                OperandKind::LiteralContextDependentNumber => {
                    let untyped = if op == Op::Switch { 1 } else { rest.len() };
                    count = self.context.number_type(all[0]).map_or(untyped, NumberType::word_count);
                }
                OperandKind::LiteralExtInstInteger => {
                    self.pattern.expect_extended(self.context.set(all[2]), word)
                }
                OperandKind::LiteralSpecConstantOpInteger => {
                    let operation = u16::try_from(word).ok();
                    operation
                        .and_then(|code| self.pattern.expect_operation(Op(code)))
                        .ok_or(unknown(word))?;
                }
                _ if matches!(kind.category(), Category::ValueEnum | Category::BitEnum) => {
                    self.pattern.expect_parameters(kind, word).map_err(unknown)?;
                }
                _ => {}
            }
            let words = rest.split_off(..count).ok_or(ReadErrorKind::MissingOperand { op, kind })?;
            self.operands.push(Operand { kind, words });
        }
        self.pattern.required().map_or(Ok(()), |kind| Err(ReadErrorKind::MissingOperand { op, kind }))
    }
}
