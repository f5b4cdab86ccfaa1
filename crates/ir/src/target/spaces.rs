//! What a machine checks, promises and can address in each space.

use std::sync::Arc;

use super::{AddressFormat, Target};
use crate::AddressSpace;
use crate::named::named_enum;

named_enum! {
    /// What an access outside its buffer or image must do.
    Robustness {
        /// Anything: the application promises that there is none.
        Unchecked "unchecked",
        /// No harm, as with `robustBufferAccess` and `robustImageAccess`. Accesses less than 16 bytes
        /// from it may count as outside too.
        Robust "robust",
        /// Read zero and write nothing, as with `robustBufferAccess2` and `robustImageAccess2`.
        Robust2 "robust2",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Space {
    robustness: Robustness,
    bounds_granularity: u32,
    buffer_alignment: u32,
    most_displacement: u32,
}

impl Space {
    pub(super) const USUAL: Self = Self {
        robustness: Robustness::Unchecked,
        bounds_granularity: 4,
        buffer_alignment: 16,
        most_displacement: 0,
    };
}

/// The size and alignment of each number: in shared and in scratch memory, by bytes in a lane, by lanes.
pub(super) type VariableLayouts = [[[(u32, u32); 16]; 4]; 2];

fn assert_is_buffer(space: AddressSpace, bytes: u32) {
    assert!(matches!(space, AddressSpace::Uniform | AddressSpace::Storage), "{space} memory has no buffers");
    assert!(bytes.is_power_of_two() && bytes <= 256, "{bytes} is not a power of two up to 256");
}

impl Target {
    /// What an access outside a buffer of `space`, or for `Image` outside an image, must do.
    #[inline]
    pub fn robustness(&self, space: AddressSpace) -> Robustness {
        self.spaces[space as usize].robustness
    }

    /// Says what an access outside its buffer or image must do. It is `Unchecked` at first.
    ///
    /// ```
    /// use nacre_ir::{AddressSpace, Robustness, Target};
    ///
    /// let mut target = Target::gpu();
    /// target.set_robustness(AddressSpace::Storage, Robustness::Robust2);
    /// assert!(target.checks_bounds(AddressSpace::Storage) && !target.checks_bounds(AddressSpace::Uniform));
    /// ```
    ///
    /// # Panics
    /// Unless the space is `Uniform`, `Storage` or `Image`, the only ones whose bounds Vulkan knows.
    pub fn set_robustness(&mut self, space: AddressSpace, robustness: Robustness) {
        use AddressSpace::*;
        assert!(matches!(space, Uniform | Storage | Image), "{space} memory has no bounds to check");
        self.spaces[space as usize].robustness = robustness;
    }

    /// Whether a valid shader may access memory of `space` that is not there: past the end of what is
    /// robust, or through a null descriptor.
    #[inline]
    pub fn checks_bounds(&self, space: AddressSpace) -> bool {
        use AddressSpace::*;
        matches!(space, Uniform | Storage | Image)
            && (self.null_descriptors || self.robustness(space) != Robustness::Unchecked)
    }

    /// The bytes to a multiple of which a buffer's size is rounded up for checking.
    pub fn bounds_granularity(&self, space: AddressSpace) -> u32 {
        self.spaces[space as usize].bounds_granularity
    }

    /// Gives `robustUniformBufferAccessSizeAlignment` or `robustStorageBufferAccessSizeAlignment`. The
    /// memory up to the rounded size must be there. It is 4 at first.
    ///
    /// # Panics
    /// Unless the space is `Uniform` or `Storage`, and `bytes` a power of two up to 256.
    pub fn set_bounds_granularity(&mut self, space: AddressSpace, bytes: u32) {
        assert_is_buffer(space, bytes);
        self.spaces[space as usize].bounds_granularity = bytes;
    }

    /// A power of two that divides the address at which any buffer of `space` starts.
    pub fn buffer_alignment(&self, space: AddressSpace) -> u32 {
        self.spaces[space as usize].buffer_alignment
    }

    /// Gives `minUniformBufferOffsetAlignment` or `minStorageBufferOffsetAlignment`. It is 16 at first.
    ///
    /// # Panics
    /// Unless the space is `Uniform` or `Storage`, and `bytes` a power of two up to 256.
    pub fn set_buffer_alignment(&mut self, space: AddressSpace, bytes: u32) {
        assert_is_buffer(space, bytes);
        self.spaces[space as usize].buffer_alignment = bytes;
    }

    /// The greatest `displacement` of an access, to a space as [`MemoryAccess`](super::MemoryAccess) names it.
    #[inline]
    pub fn most_displacement(&self, space: AddressSpace) -> u32 {
        self.spaces[space as usize].most_displacement
    }

    /// Says how great a constant an access can add to its offset or address, without wrapping. `Global`
    /// stands for all that is reached by an address, and `Private` for all scratch memory. It is 0 at first.
    pub fn set_most_displacement(&mut self, space: AddressSpace, bytes: u32) {
        self.spaces[space as usize].most_displacement = bytes;
    }

    /// Whether any access can have a `displacement`.
    #[doc(hidden)]
    pub fn has_displacements(&self) -> bool {
        self.spaces.iter().any(|space| space.most_displacement > 0)
    }

    /// Whether the buffers of `space` are reached by an address in the end, but by `load_buffer` and
    /// the like until `lower-buffers`.
    #[doc(hidden)]
    pub fn addresses_buffers_late(&self, space: AddressSpace) -> bool {
        matches!(space, AddressSpace::Uniform | AddressSpace::Storage)
            && matches!(self.address_format(space), AddressFormat::Global | AddressFormat::BoundedGlobal)
            && (self.checks_bounds(space)
                || self.based_accesses
                || self.bounded_accesses
                || self.numeric_handles
                || self.buffer_alignment(space) != Space::USUAL.buffer_alignment)
    }

    /// The size and alignment of a number in `space`, if the target chooses them.
    pub fn variable_layout(&self, space: AddressSpace, bits: u8, lanes: u8) -> Option<(u32, u32)> {
        let pool = match space {
            AddressSpace::Workgroup => 0,
            AddressSpace::Function | AddressSpace::Private => 1,
            _ => return None,
        };
        let sizes = self.variable_layouts.as_ref()?[pool].get((bits / 8).checked_ilog2()? as usize)?;
        sizes.get(usize::from(lanes).checked_sub(1)?).copied()
    }

    /// Asks `layout` for the size and alignment in bytes of each scalar and vector, by bits and lanes,
    /// in shared memory (`Workgroup`) and in scratch (`Private`). Arrays and structs follow from them as
    /// in C. At first a vector is as aligned as one lane, and has no padding.
    ///
    /// ```
    /// use nacre_ir::{AddressSpace, Target};
    ///
    /// let mut target = Target::minimal();
    /// target.set_variable_layouts(|_, bits, lanes| {
    ///     let bytes = u32::from(bits / 8 * lanes);
    ///     (bytes, bytes.next_power_of_two().min(16))
    /// });
    /// assert_eq!(target.variable_layout(AddressSpace::Workgroup, 32, 3), Some((12, 16)));
    /// ```
    ///
    /// # Panics
    /// If a size is too small for the lanes, or an alignment is not a power of two from a lane's size up to 256.
    pub fn set_variable_layouts(&mut self, mut layout: impl FnMut(AddressSpace, u8, u8) -> (u32, u32)) {
        let mut ask = |space, bits: u8, lanes: u8| {
            let ((size, alignment), lane) = (layout(space, bits, lanes), u32::from(bits / 8));
            assert!(
                size >= lane * u32::from(lanes),
                "{lanes} lanes of {bits} bits do not fit in {size} bytes"
            );
            assert!(
                alignment.is_power_of_two() && (lane..=256).contains(&alignment),
                "{bits} bits cannot have the alignment {alignment}"
            );
            (size, alignment)
        };
        let table = [AddressSpace::Workgroup, AddressSpace::Private].map(|space| {
            [8, 16, 32, 64].map(|bits| std::array::from_fn(|at| ask(space, bits, at as u8 + 1)))
        });
        self.variable_layouts = Some(Arc::new(table));
    }
}
