//! Every attribute that a built-in operation has. A name means the same, and has the same type, in
//! each row of the intrinsic table that lists it.

use nacre_ir_opcodes::AluOp;
use nacre_spirv::{
    CooperativeMatrixLayout, CooperativeMatrixOperands, CooperativeMatrixReduce, Dim, GroupOperation,
    ImageFormat, MemorySemantics, SamplerAddressingMode, SamplerFilterMode, Scope,
};

use crate::{Access, AddressSpace, Scalar, Type};

macro_rules! keys {
    ($rows:ident; $($(#[$doc:meta])+ $constant:ident $name:ident: $ty:ty;)*) => {
        $($(#[$doc])+ pub const $constant: $crate::attribute::Key<$ty> = $crate::attribute::Key::new(stringify!($name));)*

        /// Each key's attribute under the name by which a row lists it.
        #[allow(non_upper_case_globals)]
        pub(crate) mod $rows {
            $(pub(crate) const $name: $crate::Attribute = super::$constant.attribute();)*
        }
    };
}

mod stage;

pub use self::stage::*;

pub(crate) mod listed {
    pub(crate) use super::rows::*;
    pub(crate) use super::stage::stage_rows::*;
}

keys! {
    rows;

    /// How memory or an image is accessed; in a copy, how the target is.
    ACCESS access: Access;
    /// A power of two that divides the address in bytes, or 0 if none is stated.
    ALIGNMENT alignment: u32;
    /// The invocations that take part, or that an access is made available or visible to.
    SCOPE scope: Scope;
    /// [`ACCESS`] for the source of a copy.
    SOURCE_ACCESS source_access: Access;
    /// [`ALIGNMENT`] for the source of a copy.
    SOURCE_ALIGNMENT source_alignment: u32;
    /// [`SCOPE`] for the source of a copy.
    SOURCE_SCOPE source_scope: Scope;
    /// Which memory is ordered, and how.
    SEMANTICS semantics: MemorySemantics;
    /// [`SEMANTICS`] for a comparison that fails.
    FAILURE_SEMANTICS failure_semantics: MemorySemantics;
    /// The invocations that a barrier waits for.
    EXECUTION execution: Scope;
    /// The invocations for which a barrier orders memory.
    MEMORY memory: Scope;
    /// What an atomic, a reduction, a scan or a matrix operation computes.
    OPERATION operation: AluOp;
    /// An address space.
    SPACE space: AddressSpace;
    /// The index of a struct's member.
    MEMBER member: u32;
    /// The bytes from one element to the next.
    STRIDE stride: u32;
    /// The type of a descriptor.
    DESCRIPTOR descriptor: Type;

    /// The bytes that an access adds to its offset or address.
    DISPLACEMENT displacement: u32;
    /// Whether a resource may be read.
    READS reads: bool;
    /// Whether a resource may be written.
    WRITES writes: bool;
    /// A descriptor set.
    SET set: u32;
    /// A register of a function that has no phis.
    REGISTER register: u32;

    /// Whether code has tested that a texel is within its image.
    IN_BOUNDS in_bounds: bool;
    /// The dimension of an image that a number names.
    DIMENSION dimension: Dim;
    /// Whether that image has layers.
    ARRAYED arrayed: bool;
    /// Whether it has samples.
    MULTISAMPLED multisampled: bool;
    /// Whether it is a storage image or an input attachment, and so is not sampled.
    STORAGE storage: bool;
    /// The format that the shader declares for it.
    IMAGE_FORMAT image_format: ImageFormat;
    /// Whether its number is a descriptor, and not a place in a table.
    BINDLESS bindless: bool;
    /// The same for the sampler's number.
    BINDLESS_SAMPLER bindless_sampler: bool;

    /// How many neighbouring invocations are combined; 0 is the whole scope.
    CLUSTER cluster: u32;
    /// Whether all invocations count, or those up to or below this one.
    GROUP group: GroupOperation;

    /// A column of a transform.
    COLUMN column: u32;
    /// A vertex of a triangle.
    VERTEX vertex: u32;

    /// The type of a cooperative matrix.
    MATRIX matrix: Type;
    /// A position among the target's matrix units.
    UNIT unit: u32;
    /// How a cooperative matrix lies in memory.
    LAYOUT layout: CooperativeMatrixLayout;
    /// Which matrices of a multiplication are signed, and whether it saturates.
    OPERANDS operands: CooperativeMatrixOperands;
    /// What a conversion reads elements as.
    FROM from: Scalar;
    /// What a conversion makes of them.
    TO to: Scalar;
    /// 0, or one more than an `FPRoundingMode`.
    ROUNDING rounding: u32;
    /// Whether a conversion clamps to the largest finite 8-bit float.
    SATURATE saturate: bool;
    /// Whether rows, columns or squares are combined.
    OVER over: CooperativeMatrixReduce;

    /// What a kernel's sampler does with a coordinate outside the image.
    ADDRESSING addressing: SamplerAddressingMode;
    /// Whether a kernel's sampler takes coordinates from 0 to 1.
    NORMALIZED normalized: bool;
    /// How a kernel's sampler filters.
    FILTER filter: SamplerFilterMode;
}
