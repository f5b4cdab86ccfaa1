//! What types there are.

use nacre_spirv::{AccessQualifier, CooperativeMatrixUse, Dim, ImageFormat, Scope};

use crate::named::named_enum;
use crate::{AddressSpace, Constant, Decorations, Length, Type};

/// The type of an SSA value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum ValueType {
    /// The instruction defines nothing.
    Void,
    /// Bits, to which each operation gives its own meaning.
    Number {
        /// 1, 8, 16, 32 or 64.
        bits: u8,
        /// 1 to 5, 8 or 16.
        lanes: u8,
    },
    /// A pointer. An untyped one points to [`TypeKind::Void`].
    Pointer {
        /// Where it points.
        space: AddressSpace,
        /// What it points to.
        pointee: Type,
    },
    /// An image, sampler, acceleration structure, cooperative matrix or event.
    Opaque(Type),
}

impl ValueType {
    /// One boolean.
    pub const BOOL: Self = Self::number(1, 1);
    /// One 32-bit number.
    pub const WORD: Self = Self::number(32, 1);

    /// A number of `lanes` lanes of `bits` bits.
    #[inline]
    pub const fn number(bits: u8, lanes: u8) -> Self {
        Self::Number { bits, lanes }
    }

    /// A number's bit size; 0 for anything else.
    #[inline]
    pub const fn bits(self) -> u8 {
        if let Self::Number { bits, .. } = self { bits } else { 0 }
    }

    /// A number's lane count; 0 for anything else.
    #[inline]
    pub const fn lanes(self) -> u8 {
        if let Self::Number { lanes, .. } = self { lanes } else { 0 }
    }

    /// Whether this is a number.
    #[inline]
    pub const fn is_number(self) -> bool {
        matches!(self, Self::Number { .. })
    }

    /// A pointer's address space and pointee.
    #[inline]
    pub const fn pointer(self) -> Option<(AddressSpace, Type)> {
        if let Self::Pointer { space, pointee } = self { Some((space, pointee)) } else { None }
    }

    /// Whether a number may have this many bits.
    pub const fn is_bit_size(bits: u8) -> bool {
        matches!(bits, 1 | 8 | 16 | 32 | 64)
    }

    /// Whether a number may have this many lanes.
    pub const fn is_lane_count(lanes: u8) -> bool {
        matches!(lanes, 1..=5 | 8 | 16)
    }
}

named_enum! {
    /// A scalar in memory.
    Scalar {
        /// A boolean.
        Bool "bool",
        /// A signed 8-bit integer.
        I8 "i8",
        /// A signed 16-bit integer.
        I16 "i16",
        /// A signed 32-bit integer.
        I32 "i32",
        /// A signed 64-bit integer.
        I64 "i64",
        /// An unsigned 8-bit integer.
        U8 "u8",
        /// An unsigned 16-bit integer.
        U16 "u16",
        /// An unsigned 32-bit integer.
        U32 "u32",
        /// An unsigned 64-bit integer.
        U64 "u64",
        /// An IEEE half.
        F16 "f16",
        /// An IEEE single.
        F32 "f32",
        /// An IEEE double.
        F64 "f64",
        /// A bfloat16.
        BFloat16 "bf16",
        /// An 8-bit float with four exponent bits.
        Float8E4M3 "e4m3",
        /// An 8-bit float with five exponent bits.
        Float8E5M2 "e5m2",
    }
}

impl Scalar {
    /// The bit size of its value.
    #[inline]
    pub const fn bits(self) -> u8 {
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 | Self::Float8E4M3 | Self::Float8E5M2 => 8,
            Self::I16 | Self::U16 | Self::F16 | Self::BFloat16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
        }
    }

    /// Whether it is a float, of any format.
    pub const fn is_float(self) -> bool {
        matches!(
            self,
            Self::F16 | Self::F32 | Self::F64 | Self::BFloat16 | Self::Float8E4M3 | Self::Float8E5M2
        )
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The integer of `bits` bits; the boolean for 1 bit.
    pub const fn integer(bits: u8, signed: bool) -> Option<Self> {
        Some(match (bits, signed) {
            (1, _) => Self::Bool,
            (8, true) => Self::I8,
            (16, true) => Self::I16,
            (32, true) => Self::I32,
            (64, true) => Self::I64,
            (8, false) => Self::U8,
            (16, false) => Self::U16,
            (32, false) => Self::U32,
            (64, false) => Self::U64,
            _ => return None,
        })
    }

    /// The IEEE float of `bits` bits.
    pub const fn float(bits: u8) -> Option<Self> {
        match bits {
            16 => Some(Self::F16),
            32 => Some(Self::F32),
            64 => Some(Self::F64),
            _ => None,
        }
    }
}

/// A member's offset or an array's stride.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Extent {
    /// Not given: the natural layout applies.
    #[default]
    Natural,
    /// This many bytes.
    Bytes(u32),
    /// An expression over the device's descriptor sizes.
    Symbolic(Constant),
}

/// The type of something in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind {
    /// Nothing: what an untyped pointer points to.
    Void,
    /// One number.
    Scalar(Scalar),
    /// Several scalars that are loaded as one value.
    Vector {
        /// A scalar type.
        element: Type,
        /// How many.
        lanes: u8,
        /// The bytes from lane to lane in a column of a row-major matrix; otherwise 0.
        stride: u32,
    },
    /// Columns of vectors.
    Matrix {
        /// A vector type. When the matrix is row-major, its stride is the matrix's.
        column: Type,
        /// How many.
        columns: u8,
        /// The `MatrixStride`, or 0.
        stride: u32,
        /// Whether `stride` separates rows rather than columns.
        row_major: bool,
    },
    /// Elements of one type.
    Array {
        /// Their type.
        element: Type,
        /// How many, unless that is known only at run time.
        length: Option<u32>,
        /// The distance between them.
        stride: Extent,
    },
    /// Members of any types. Two structs are never the same type.
    Struct(Box<Struct>),
    /// A stored pointer. Types have no cycles: one that would close a cycle points to `Void`,
    /// and is cast after it is loaded.
    Pointer {
        /// Where it points.
        space: AddressSpace,
        /// What it points to.
        pointee: Type,
    },
    /// An image.
    Image(Image),
    /// A sampler.
    Sampler,
    /// An image of the given type together with a sampler.
    SampledImage(Type),
    /// A ray-tracing acceleration structure.
    AccelerationStructure,
    /// A ray query, which is used only through pointers.
    RayQuery,
    /// What a ray has hit, which is used only through pointers.
    HitObject,
    /// A matrix that the invocations of a scope hold between them.
    CooperativeMatrix {
        /// The type of its elements.
        element: Scalar,
        /// Who holds it.
        scope: Scope,
        /// Its height.
        rows: u32,
        /// Its width.
        columns: u32,
        /// Its part in a multiplication.
        usage: CooperativeMatrixUse,
    },
    /// The descriptor of a buffer in a descriptor heap.
    Buffer(AddressSpace),
    /// The event of a kernel's asynchronous copy.
    Event,
    /// A kernel's barrier for some of its subgroups.
    NamedBarrier,
    /// A kernel's struct that is declared but not defined.
    Incomplete(Box<str>),
    /// An array whose length depends on specialization constants. A module has one only if it was
    /// read with those kept. [`TypeKind::as_array`] takes both kinds of array.
    #[non_exhaustive]
    SymbolicArray {
        /// The type of its elements.
        element: Type,
        /// How many: a symbolic constant.
        length: Constant,
        /// The distance between them.
        stride: Extent,
    },
    /// A cooperative matrix whose shape does, likewise. [`TypeKind::as_cooperative_matrix`] takes both kinds.
    #[non_exhaustive]
    SymbolicMatrix {
        /// The type of its elements.
        element: Scalar,
        /// Its scope, rows, columns and use, as in SPIR-V. At least one is symbolic.
        shape: [Length; 4],
    },
}

/// A struct type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Struct {
    /// Its name in the source.
    pub name: Option<Box<str>>,
    /// `Block`, `BufferBlock`, `CPacked` and the like.
    pub decorations: Decorations,
    /// Its members.
    pub members: Vec<Member>,
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Member {
    /// Its name in the source.
    pub name: Option<Box<str>>,
    /// Its type, which holds any matrix layout.
    pub ty: Type,
    /// Where it starts.
    pub offset: Extent,
    /// Its other decorations.
    pub decorations: Decorations,
}

impl Member {
    /// A member with no name, offset or decoration.
    pub fn new(ty: Type) -> Self {
        Self { name: None, ty, offset: Extent::Natural, decorations: Decorations::default() }
    }
}

/// An image type, with the operands of `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Image {
    /// The type of a texel's components; a kernel's images have none.
    pub texel: Option<Scalar>,
    /// Its dimensions.
    pub dimension: Dim,
    /// Whether it holds depths, if that is known.
    pub depth: Option<bool>,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples for each texel.
    pub multisampled: bool,
    /// Whether it is sampled rather than a storage image, if that is known.
    pub sampled: Option<bool>,
    /// The format of its texels.
    pub format: ImageFormat,
    /// How a kernel may access it.
    pub access: Option<AccessQualifier>,
}

impl Image {
    /// A plain sampled image.
    pub fn new(texel: Option<Scalar>, dimension: Dim) -> Self {
        Self {
            texel,
            dimension,
            depth: Some(false),
            arrayed: false,
            multisampled: false,
            sampled: Some(true),
            format: ImageFormat::Unknown,
            access: None,
        }
    }
}
