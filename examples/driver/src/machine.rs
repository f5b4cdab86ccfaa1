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
    /// The bytes in a segment.
    Size,
    /// The word at a segment and an offset.
    Load,
    /// This channel of the image of a descriptor, at two coordinates.
    Sample(u8),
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

/// The segments of an invocation's inputs and outputs. Lower numbers are the buffers of the descriptor table.
pub(crate) const INPUT: u32 = 1 << 16;
pub(crate) const OUTPUT: u32 = INPUT + 1;
/// The number of a program's first segment of its own.
pub(crate) const OWN_SEGMENTS: u32 = INPUT + 2;

/// The inputs or outputs of a vertex or a fragment: four words for the position, and four for each location.
pub type Record = [u32; 4 + 4 * 8];

/// An entry of the descriptor table.
#[derive(Clone, Debug, PartialEq)]
pub enum Descriptor {
    /// The words of a buffer.
    Buffer(Vec<u32>),
    /// A square image with one level. It repeats, and is filtered linearly.
    Image {
        /// Its width and height.
        side: usize,
        /// Its texels, row by row.
        texels: Vec<[f32; 4]>,
    },
}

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
