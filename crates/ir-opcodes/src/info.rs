//! What the table says about an operation, apart from its meaning.

use std::fmt;

use crate::AluOp;
use crate::table::INFO;

pub(crate) mod flag {
    pub(crate) const CONVERSION: u16 = 1;
    pub(crate) const COMMUTATIVE: u16 = 1 << 1;
    pub(crate) const ASSOCIATIVE: u16 = 1 << 2;
    /// The first two inputs commute, though the operation is not flagged commutative.
    pub(crate) const COMMUTES: u16 = 1 << 3;
    /// Associative to the last bit.
    pub(crate) const ASSOCIATES: u16 = 1 << 4;
    pub(crate) const DERIVATIVE: u16 = 1 << 5;
    pub(crate) const CORNER: u16 = 1 << 6;
    pub(crate) const LIBRARY: u16 = 1 << 7;
    pub(crate) const FROM_8_BITS: u16 = 1 << 8;
    pub(crate) const FROM_16_BITS: u16 = 1 << 9;
}

/// How an operation reads or writes the bits of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BaseType {
    /// A two's-complement integer.
    Int,
    /// An unsigned integer, or plain bits.
    Uint,
    /// An IEEE 754 binary float.
    Float,
    /// False as 0, true as all ones.
    Bool,
}

impl BaseType {
    /// The bit sizes that the type comes in.
    pub const fn sizes(self) -> &'static [u8] {
        match self {
            BaseType::Int | BaseType::Uint => &[1, 8, 16, 32, 64],
            BaseType::Float => &[16, 32, 64],
            BaseType::Bool => &[1, 32],
        }
    }
}

impl fmt::Display for BaseType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            BaseType::Int => "int",
            BaseType::Uint => "uint",
            BaseType::Float => "float",
            BaseType::Bool => "bool",
        })
    }
}

/// A base type and a bit size. It displays as `float32`, or `float` if unsized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AluType {
    base: BaseType,
    bits: u8,
}

impl AluType {
    /// A type of `bits` bits; 0 is unsized.
    pub const fn new(base: BaseType, bits: u8) -> Self {
        AluType { base, bits }
    }

    /// How the bits are read.
    #[inline]
    pub const fn base(self) -> BaseType {
        self.base
    }

    /// The bit size; 0 is unsized.
    #[inline]
    pub const fn bits(self) -> u8 {
        self.bits
    }
}

impl fmt::Display for AluType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.base.fmt(f)?;
        if self.bits == 0 { Ok(()) } else { write!(f, "{}", self.bits) }
    }
}

/// An input or the output of an operation. It displays as its [`AluType`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AluOperand {
    ty: AluType,
    lanes: u8,
}

impl AluOperand {
    /// An operand; see [`bits`](Self::bits) and [`lanes`](Self::lanes) for the meaning of 0.
    pub const fn new(base: BaseType, bits: u8, lanes: u8) -> Self {
        AluOperand { ty: AluType::new(base, bits), lanes }
    }

    /// The lane count; 0 is per lane, as wide as the result.
    #[inline]
    pub const fn lanes(self) -> u8 {
        self.lanes
    }

    /// The bit size; 0 is unsized. All unsized operands of an operation share one size.
    #[inline]
    pub const fn bits(self) -> u8 {
        self.ty.bits
    }

    /// The bit size, where the unsized operands have `unsized_bits`.
    #[inline]
    pub const fn bits_or(self, unsized_bits: u8) -> u8 {
        if self.ty.bits == 0 { unsized_bits } else { self.ty.bits }
    }

    /// How the bits are read.
    #[inline]
    pub const fn base(self) -> BaseType {
        self.ty.base
    }

    /// The base type and bit size together.
    pub const fn ty(self) -> AluType {
        self.ty
    }
}

impl fmt::Display for AluOperand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ty.fmt(f)
    }
}

/// The signature and flags of an operation.
#[derive(Debug)]
pub struct AluInfo {
    name: &'static str,
    description: &'static str,
    inputs: &'static [AluOperand],
    output: AluOperand,
    flags: u16,
    /// The legal unsized sizes, ORed together; 0 if no operand is unsized.
    sizes: u8,
}

impl AluInfo {
    pub(crate) const fn new(
        name: &'static str,
        description: &'static str,
        inputs: &'static [AluOperand],
        output: AluOperand,
        flags: u16,
    ) -> Self {
        let mut sizes = 0;
        let mut index = 0;
        while index < inputs.len() {
            if inputs[index].bits() == 0 {
                sizes = match inputs[index].base() {
                    BaseType::Float => 16 | 32 | 64,
                    BaseType::Bool => 1 | 32,
                    _ if flags & flag::FROM_16_BITS != 0 => 16 | 32 | 64,
                    _ if flags & flag::FROM_8_BITS != 0 => 8 | 16 | 32 | 64,
                    _ => 1 | 8 | 16 | 32 | 64,
                };
            }
            index += 1;
        }
        let name = if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name };
        AluInfo { name, description: description.trim_ascii(), inputs, output, flags, sizes }
    }

    /// One line on what the operation computes, with the inputs named `a`, `b`, `c` and `d`.
    pub const fn description(&self) -> &'static str {
        self.description
    }

    /// The inputs, in order.
    #[inline]
    pub const fn inputs(&self) -> &'static [AluOperand] {
        self.inputs
    }

    /// The result.
    #[inline]
    pub const fn output(&self) -> AluOperand {
        self.output
    }

    /// Whether the [conversion selector](crate::Conversion) can choose the operation to change a type.
    #[inline]
    pub const fn is_conversion(&self) -> bool {
        self.flags & flag::CONVERSION != 0
    }

    /// NIR's flag. [`first_two_commute`](Self::first_two_commute) holds for more operations.
    pub const fn is_commutative(&self) -> bool {
        self.flags & flag::COMMUTATIVE != 0
    }

    /// NIR's flag, which disregards rounding: see
    /// [`is_exactly_associative`](Self::is_exactly_associative).
    pub const fn is_associative(&self) -> bool {
        self.flags & flag::ASSOCIATIVE != 0
    }

    /// Whether swapping the first two inputs never changes a bit of the result.
    #[inline]
    pub const fn first_two_commute(&self) -> bool {
        self.flags & (flag::COMMUTATIVE | flag::COMMUTES) != 0
    }

    /// Whether regrouping never changes a bit of the result.
    pub const fn is_exactly_associative(&self) -> bool {
        self.flags & flag::ASSOCIATES != 0
    }

    /// Whether any operand is unsized.
    #[inline]
    pub const fn is_unsized(&self) -> bool {
        self.sizes != 0
    }

    /// Whether the unsized operands may have this size. True of every size if there are none.
    #[inline]
    pub const fn supports_bits(&self, bits: u8) -> bool {
        self.sizes == 0 || (bits.is_power_of_two() && self.sizes & bits != 0)
    }

    /// Whether the result depends on neighbouring invocations. The IR holds these as intrinsics.
    #[inline]
    pub const fn is_derivative(&self) -> bool {
        self.flags & flag::DERIVATIVE != 0
    }

    /// Whether some inputs are undefined behaviour in SPIR-V (integer division, float to integer),
    /// so that the operation is speculated only if the target allows it.
    #[inline]
    pub const fn has_undefined_corner(&self) -> bool {
        self.flags & flag::CORNER != 0
    }

    /// Whether this is an OpenCL function that a driver takes from its precise math library.
    #[inline]
    pub const fn is_library(&self) -> bool {
        self.flags & flag::LIBRARY != 0
    }
}

const fn precedes(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut index = 0;
    while index < a.len() && index < b.len() {
        if a[index] != b[index] {
            return a[index] < b[index];
        }
        index += 1;
    }
    a.len() < b.len()
}

/// The operations in the order of their names, by insertion sort at compile time.
static BY_NAME: [AluOp; AluOp::ALL.len()] = {
    let mut sorted = [AluOp::Imov; AluOp::ALL.len()];
    let mut count = 0;
    while count < sorted.len() {
        let op = AluOp::ALL[count];
        let mut place = count;
        while place > 0 && precedes(op.name(), sorted[place - 1].name()) {
            sorted[place] = sorted[place - 1];
            place -= 1;
        }
        sorted[place] = op;
        count += 1;
    }
    sorted
};

impl AluOp {
    /// The signature and flags.
    #[inline]
    pub const fn info(self) -> &'static AluInfo {
        &INFO[self as usize]
    }

    /// The name in IR text, such as `fround_even`.
    pub const fn name(self) -> &'static str {
        self.info().name
    }

    /// The operation of this name.
    pub fn from_name(name: &str) -> Option<AluOp> {
        BY_NAME.binary_search_by(|op| op.name().cmp(name)).ok().map(|index| BY_NAME[index])
    }

    /// The operation that builds a vector of `lanes` scalars. There is none for one lane.
    #[inline]
    pub const fn vec(lanes: u8) -> Option<AluOp> {
        Some(match lanes {
            2 => AluOp::Vec2,
            3 => AluOp::Vec3,
            4 => AluOp::Vec4,
            5 => AluOp::Vec5,
            8 => AluOp::Vec8,
            16 => AluOp::Vec16,
            _ => return None,
        })
    }

    /// Whether the operation builds a vector of scalars.
    #[inline]
    pub const fn is_vec(self) -> bool {
        matches!(self, AluOp::Vec2 | AluOp::Vec3 | AluOp::Vec4 | AluOp::Vec5 | AluOp::Vec8 | AluOp::Vec16)
    }
}

impl fmt::Display for AluOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
