//! How a machine reaches memory.

use crate::AddressSpace;
use crate::named::named_enum;

named_enum! {
    /// What the pointers into an address space become.
    AddressFormat {
        /// They stay derefs.
        Logical "logical",
        /// A variable and a 32-bit offset, as in `load_offset`.
        Offset "offset",
        /// A buffer's descriptor and a 32-bit offset, as in `load_buffer`.
        IndexOffset "index_offset",
        /// An address, as in `load_global`.
        Global "global",
        /// An address that is used only if it is within its buffer. Otherwise a read gives zero
        /// and a write does nothing.
        BoundedGlobal "bounded_global",
    }
}

impl AddressFormat {
    /// Whether pointers into `space` can have this format.
    pub const fn suits(self, space: AddressSpace) -> bool {
        use AddressSpace::*;
        match self {
            Self::Logical => true,
            Self::Offset => {
                matches!(space, Function | Private | Workgroup | PushConstant | TaskPayload | ShaderRecord)
                    || matches!(
                        space,
                        RayPayload | IncomingRayPayload | HitAttribute | CallableData | IncomingCallableData
                    )
            }
            Self::IndexOffset | Self::BoundedGlobal => matches!(space, Uniform | Storage),
            Self::Global => matches!(space, Uniform | Storage | Physical | Global | Constant | Generic),
        }
    }
}

/// A load or store that a [`Target`](crate::Target) is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryAccess {
    /// The memory; `Global` for anything that is reached by an address.
    pub space: AddressSpace,
    /// Whether it is a store.
    pub writes: bool,
    /// The size of a lane: 8, 16, 32 or 64.
    pub bits: u8,
    /// How many consecutive lanes.
    pub lanes: u8,
    /// A power of two that divides the address.
    pub alignment: u32,
}

impl MemoryAccess {
    /// An access.
    pub const fn new(space: AddressSpace, writes: bool, bits: u8, lanes: u8, alignment: u32) -> Self {
        Self { space, writes, bits, lanes, alignment }
    }

    /// How many bytes it covers.
    pub const fn bytes(self) -> u32 {
        self.bits as u32 / 8 * self.lanes as u32
    }
}
