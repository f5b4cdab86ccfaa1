//! The layout of versions 1 and 2. A number that is given here never changes its meaning.
//!
//! ```text
//! file        = magic, CRC-32 of the rest, version, header, counts of variables and functions,
//!               definition*, END, variable*, function*, list of entry points
//! definition  = a type, constant or string, which refers only to earlier ones
//! function    = signature, counts of values and blocks, list of floating values, step*
//! step        = the end of a block | a source location | a template, operand*
//! template    = operation, result type, flags, number of operands, attributes
//! ```
//!
//! Numbers are unsigned LEB128, and a list starts with its length. An enum's name and a template
//! are spelled out where they first occur, and are a number from then on. The blocks that control
//! reaches come in program order, and their ends imply the tree.
//!
//! Version 2 adds reflection. The header ends with the source's language, a list of decorations is
//! followed by one of string decorations, and a variable ends with its counter and its type's name.
//! An entry point ends with its symbolic workgroup size. A location ends with its context, a function
//! starts with its debug node, a step may be a note on a variable, and debug information comes last.

/// The first version that holds reflection, debug information and a symbolic workgroup size.
pub(super) const VERSION_2: u32 = 2;

pub(super) const MAGIC: [u8; 8] = *b"\x89Nacre\r\n";
/// Where the bytes that the checksum covers start.
pub(super) const CHECKED_FROM: usize = MAGIC.len() + 4;

macro_rules! tags {
    ($($(#[$doc:meta])* $group:ident { $($name:ident = $value:literal,)* })*) => {$(
        $(#[$doc])*
        pub(super) mod $group {
            $(pub(in crate::cache) const $name: u64 = $value;)*
        }
    )*};
}

tags! {
    definition {
        END = 0,
        STRING = 1,
        VOID = 2,
        SCALAR = 3,
        VECTOR = 4,
        MATRIX = 5,
        ARRAY = 6,
        STRUCT = 7,
        POINTER = 8,
        IMAGE = 9,
        SAMPLER = 10,
        SAMPLED_IMAGE = 11,
        ACCELERATION_STRUCTURE = 12,
        RAY_QUERY = 13,
        COOPERATIVE_MATRIX = 14,
        BUFFER = 15,
        EVENT = 16,
        INCOMPLETE = 17,
        HIT_OBJECT = 18,
        NAMED_BARRIER = 19,
        SYMBOLIC_ARRAY = 20,
        SYMBOLIC_MATRIX = 21,
        ZERO = 64,
        UNDEF = 65,
        LANES = 66,
        COMPOSITE = 67,
        ADDRESS = 68,
        DESCRIPTOR_SIZE = 69,
        EXPRESSION = 70,
        OPEN = 71,
        COMPUTED = 72,
    }
    /// From `KNOWN` on, the number of an earlier name.
    name {
        DEFAULT = 0,
        NEW = 1,
        KNOWN = 2,
    }
    extent {
        NATURAL = 0,
        BYTES = 1,
        SYMBOLIC = 2,
    }
    value_type {
        VOID = 0,
        NUMBER = 1,
        POINTER = 2,
        OPAQUE = 3,
    }
    /// `REVERSED` has the bits of each lane reversed, which makes most floats short.
    floating {
        NUMBER = 0,
        REVERSED = 1,
        NULL = 2,
        UNDEF = 3,
        PARAMETER = 4,
        VARIABLE = 5,
        SYMBOLIC = 6,
    }
    operation {
        ALU = 0,
        INTRINSIC = 1,
        EXTENSION = 2,
        TEXTURE = 3,
        CALL = 4,
        PHI = 5,
        MEMBER = 6,
        ELEMENT = 7,
        OFFSET = 8,
        CAST = 9,
        CALLBACK = 10,
    }
    /// From `TEMPLATE` on, the number of an earlier template. A jump is followed by how many
    /// constructs lie between it and its target.
    step {
        IF = 0,
        SWITCH = 1,
        LOOP = 2,
        SCOPE = 3,
        BREAK = 4,
        CONTINUE = 5,
        FALLTHROUGH = 6,
        RETURN = 7,
        RETURN_VALUE = 8,
        UNREACHABLE = 9,
        LOCATION = 10,
        NEW_TEMPLATE = 11,
        NOTE = 12,
        TEMPLATE = 16,
    }
    debug_operand {
        NONE = 0,
        VOID = 1,
        NODE = 2,
        TEXT = 3,
        NUMBER = 4,
        CONSTANT = 5,
        VARIABLE = 6,
    }
    content {
        GONE = 0,
        VALUE = 1,
        CONSTANT = 2,
    }
    /// The low bits of an operand. The rest is a floating value's position in its list, or else how
    /// many results back the value is, or for a phi, which result of the function it is.
    operand {
        IS_FLOATING = 1,
        HAS_SWIZZLE = 2,
        SHIFT = 2,
    }
}

/// A swizzle is the position of its length here, in three bits, and then four bits for each lane.
/// Of 8 or 16 lanes, two tell the rest.
pub(super) const LANE_COUNTS: [u8; 7] = [1, 2, 3, 4, 5, 8, 16];

pub(super) const FLOAT_WIDTHS: [u8; 3] = [16, 32, 64];

pub(super) fn reverse(lane: u64, bits: u8) -> u64 {
    lane.reverse_bits() >> (64 - bits)
}
