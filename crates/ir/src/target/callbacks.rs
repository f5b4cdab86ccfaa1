//! The questions that a driver answers with a closure, since a table will not do.

use std::fmt;
use std::sync::Arc;

use nacre_spirv::BuiltIn;

use super::{MemoryAccess, Target};
use crate::{Intrinsic, TypeKind};

pub(super) type Test<T> = dyn Fn(T) -> bool + Send + Sync;
pub(super) type DescriptorSizes = dyn Fn(&TypeKind) -> u32 + Send + Sync;

pub(super) struct Callback<F: ?Sized>(pub(super) Arc<F>);

impl<F: ?Sized> Clone for Callback<F> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<F: ?Sized> fmt::Debug for Callback<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}

impl Target {
    /// Whether the machine has a subgroup operation.
    pub fn has_subgroup_operation(&self, intrinsic: Intrinsic) -> bool {
        self.subgroup_operations.as_ref().is_none_or(|native| native.0(intrinsic))
    }

    /// Says which subgroup operations the machine has. It must have `ballot` and `shuffle`.
    pub fn set_subgroup_operations(&mut self, native: impl Fn(Intrinsic) -> bool + Send + Sync + 'static) {
        self.subgroup_operations = Some(Callback(Arc::new(native)));
    }

    /// Whether the machine supplies a built-in input that could be computed from others.
    pub fn has_system_value(&self, built_in: BuiltIn) -> bool {
        self.system_values.as_ref().is_none_or(|native| native.0(built_in))
    }

    /// Says which built-in inputs the machine supplies.
    pub fn set_system_values(&mut self, native: impl Fn(BuiltIn) -> bool + Send + Sync + 'static) {
        self.system_values = Some(Callback(Arc::new(native)));
    }

    /// Whether the machine can make a load or store in one instruction.
    pub fn has_access(&self, access: MemoryAccess) -> bool {
        self.accesses.as_ref().map_or(access.bytes() <= 128, |native| native.0(access))
    }

    /// Says which loads and stores are one instruction.
    ///
    /// ```
    /// use nacre_ir::{AddressSpace, MemoryAccess, Target};
    ///
    /// fn target_for(widest_access: u32) -> Target {
    ///     let mut target = Target::minimal();
    ///     target.set_accesses(move |access| access.bytes() <= widest_access.min(access.alignment));
    ///     target
    /// }
    /// let load = MemoryAccess::new(AddressSpace::Storage, false, 32, 4, 16);
    /// assert!(target_for(16).has_access(load) && !target_for(8).has_access(load));
    /// ```
    pub fn set_accesses(&mut self, native: impl Fn(MemoryAccess) -> bool + Send + Sync + 'static) {
        self.accesses = Some(Callback(Arc::new(native)));
    }

    /// What gives the bytes of a descriptor in a heap, if the target knows them.
    pub fn descriptor_sizes(&self) -> Option<&(dyn Fn(&TypeKind) -> u32 + Send + Sync)> {
        self.descriptor_sizes.as_ref().map(|sizes| &*sizes.0 as _)
    }

    /// Gives the bytes of a descriptor in a heap, for an image, sampler, buffer or acceleration structure.
    pub fn set_descriptor_sizes(&mut self, size: impl Fn(&TypeKind) -> u32 + Send + Sync + 'static) {
        self.descriptor_sizes = Some(Callback(Arc::new(size)));
    }
}
