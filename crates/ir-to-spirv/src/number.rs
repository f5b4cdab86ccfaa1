//! Numbers: the IR's untyped bits, held in SPIR-V's types.
//!
//! A module may store 8- or 16-bit values, or hold addresses, without the capability to compute
//! with such types. SPIR-V then allows next to nothing on them, not even a phi or a constant, so
//! they are held in 32-bit types between their loads and stores.

use nacre_ir::{Relaxation, Scalar};
use nacre_ir_opcodes::expansion::mask;
use nacre_ir_opcodes::{BaseType, float_from_bits, float_to_bits};
use smallvec::SmallVec;

/// A SPIR-V id. 0 is none: it stands in for what has been refused.
pub(crate) type Id = u32;
pub(crate) type Words = SmallVec<[u32; 8]>;

/// The SPIR-V type that holds some bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Bool,
    Uint,
    Int,
    Float,
    BFloat,
    E4m3,
    E5m2,
    /// 8 or 16 bits, zero-extended to a 32-bit integer.
    Word,
    /// A half float, as the 32-bit float of the same value.
    Single,
    /// A 64-bit scalar, as two 32-bit integers.
    Pair,
}

impl Class {
    pub(crate) fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool,
            Scalar::BFloat16 => Self::BFloat,
            Scalar::Float8E4M3 => Self::E4m3,
            Scalar::Float8E5M2 => Self::E5m2,
            _ if scalar.is_float() => Self::Float,
            _ if scalar.is_signed() => Self::Int,
            _ => Self::Uint,
        }
    }

    /// The class that an operand of the ALU table names.
    pub(crate) fn of_base(base: BaseType) -> Self {
        match base {
            BaseType::Float => Self::Float,
            BaseType::Int => Self::Int,
            BaseType::Uint | BaseType::Bool => Self::Uint,
        }
    }

    /// The one class in which `RelaxedPrecision` means this.
    pub(crate) fn of_relaxation(relaxation: Relaxation) -> Self {
        match relaxation {
            Relaxation::Signed => Self::Int,
            Relaxation::Unsigned => Self::Uint,
            _ => Self::Float,
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Int)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) class: Class,
    pub(crate) bits: u8,
    pub(crate) lanes: u8,
}

impl Shape {
    pub(crate) const UINT: Self = Self::new(Class::Uint, 32, 1);
    pub(crate) const INT: Self = Self::new(Class::Int, 32, 1);
    pub(crate) const BOOL: Self = Self::new(Class::Bool, 1, 1);

    pub(crate) const fn new(class: Class, bits: u8, lanes: u8) -> Self {
        Self { class: if bits == 1 { Class::Bool } else { class }, bits, lanes }
    }

    pub(crate) const fn with_class(self, class: Class) -> Self {
        Self::new(class, self.bits, self.lanes)
    }

    pub(crate) const fn with_lanes(self, lanes: u8) -> Self {
        Self { lanes, ..self }
    }

    /// The SPIR-V type that stands in for this one.
    pub(crate) fn physical(self) -> Self {
        match self.class {
            Class::Word => Self::UINT.with_lanes(self.lanes),
            Class::Single => Self::new(Class::Float, 32, self.lanes),
            Class::Pair => Self::UINT.with_lanes(2),
            _ => self,
        }
    }

    pub(crate) const fn holding(self, id: Id) -> Number {
        Number { shape: self, content: Content::Id(id) }
    }

    pub(crate) fn constant(self, lane: u64) -> Number {
        Number { shape: self, content: Content::Constant([lane & mask(self.bits); 4]) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Id(Id),
    /// Declared only once the type that it is wanted in is known.
    Constant([u64; 4]),
    Undef,
}

/// Up to four lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Number {
    pub(crate) shape: Shape,
    pub(crate) content: Content,
}

impl Number {
    pub(crate) fn id(self) -> Option<Id> {
        if let Content::Id(id) = self.content { Some(id) } else { None }
    }

    /// The constant in every lane.
    pub(crate) fn splat(self) -> Option<u64> {
        let Content::Constant(lanes) = self.content else { return None };
        lanes[..self.shape.lanes.into()].iter().all(|lane| *lane == lanes[0]).then_some(lanes[0])
    }

    /// The same id, seen as the 32-bit number that it is.
    pub(crate) fn physical(self) -> Self {
        let content = match (self.shape.class, self.content) {
            (Class::Single, Content::Constant(lanes)) => {
                Content::Constant(lanes.map(|lane| float_to_bits(float_from_bits(lane, 16), 32)))
            }
            (Class::Pair, Content::Constant([lane, ..])) => {
                Content::Constant([lane & mask(32), lane >> 32, 0, 0])
            }
            (_, content) => content,
        };
        Self { shape: self.shape.physical(), content }
    }
}

/// The class in which to move several numbers together: that which those with ids share, or the hint.
pub(crate) fn common_class(numbers: &[Number], hint: Class) -> Class {
    let mut classes = numbers.iter().filter(|number| number.id().is_some()).map(|number| number.shape.class);
    classes.next().filter(|first| classes.all(|class| class == *first)).unwrap_or(hint)
}
