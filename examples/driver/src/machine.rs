//! The machine: one thread, any number of 32-bit registers, and segments of memory that are read and
//! written a word at a time.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Opcode {
    Move,
    Add,
    Sub,
    Mul,
    MulHigh,
    MulAdd,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Equal,
    Less,
    LessSigned,
    Select,
    FloatAdd,
    FloatMul,
    FloatDiv,
    FloatFma,
    FloatMin,
    FloatMax,
    FloatSqrt,
    FloatTrunc,
    FloatEqual,
    FloatLess,
    FloatAtLeast,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    /// An entry of the descriptor table, which is the number of a segment.
    LoadDescriptor,
    /// The bytes in a segment.
    Size,
    /// The word at a segment and an offset, or 0 if there is none.
    Load,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operand {
    Register(usize),
    Immediate(u32),
}

#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    Compute {
        opcode: Opcode,
        result: usize,
        operands: Vec<Operand>,
    },
    Store {
        segment: Operand,
        offset: Operand,
        value: Operand,
    },
    /// Jumps to a label if the operand is 0.
    JumpUnless(Operand, usize),
    Halt,
}

/// The number of a program's first segment of its own. Lower numbers are the caller's buffers.
pub(crate) const OWN_SEGMENTS: u32 = 1 << 16;

/// A compiled shader. It displays as assembly.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub(crate) code: Vec<Instruction>,
    /// The position of each label.
    pub(crate) labels: Vec<usize>,
    pub(crate) registers: usize,
    /// What scratch, shared and constant memory hold at first.
    pub(crate) segments: Vec<Vec<u32>>,
}

impl fmt::Debug for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => write!(formatter, "r{register}"),
            Self::Immediate(word) => write!(formatter, "{word:#x}"),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, instruction) in self.code.iter().enumerate() {
            write!(formatter, "{position:4}  ")?;
            match instruction {
                Instruction::Compute { opcode, result, operands } => {
                    writeln!(formatter, "r{result} = {opcode:?} {operands:?}")
                }
                Instruction::Store { segment, offset, value } => {
                    writeln!(formatter, "Store {:?}", [segment, offset, value])
                }
                Instruction::JumpUnless(condition, label) => {
                    writeln!(formatter, "JumpUnless {condition:?}, {}", self.labels[*label])
                }
                Instruction::Halt => writeln!(formatter, "Halt"),
            }?;
        }
        Ok(())
    }
}
