//! The layer's side of Vulkan's commands.
//!
//! Every unsafe function here has one contract, unless it says more: its arguments are valid as Vulkan
//! defines for the command or structure that they belong to. Nothing that the application owns is written.

#![allow(unsafe_code, reason = "the loader and the application speak through pointers")]

mod device;
mod enabled;
mod loader;
mod objects;
mod pipelines;
mod stage;
#[cfg(test)]
mod tests;

use std::ffi::c_void;
use std::sync::LazyLock;

use ash::vk;

pub use self::loader::{Negotiation, vkNegotiateLoaderLayerInterfaceVersion};
use crate::optimizer::Optimizer;
use crate::settings::Settings;

static OPTIMIZER: LazyLock<Optimizer> =
    LazyLock::new(|| Optimizer::new(Settings::read(|name| std::env::var_os(name))));

/// An array, whose pointer means nothing if its count is zero.
unsafe fn array<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: Vulkan requires `count` elements behind the pointer.
    if first.is_null() || count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// The structures of a `pNext` chain that have the type `kind`.
unsafe fn chained<T>(next: *const c_void, kind: vk::StructureType) -> impl Iterator<Item = *const T> {
    let link = |pointer: *const vk::BaseInStructure<'static>| (!pointer.is_null()).then_some(pointer);
    // SAFETY: every structure of a chain starts with its type and the next pointer.
    let links = std::iter::successors(link(next.cast()), move |&each| link(unsafe { (*each).p_next }));
    // SAFETY: likewise.
    links.filter(move |&each| unsafe { (*each).s_type } == kind).map(<*const _>::cast)
}

unsafe fn find<'a, T: vk::TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    // SAFETY: a structure with this tag is a `T`.
    unsafe { chained::<T>(next, T::STRUCTURE_TYPE).next().map(|found| &*found) }
}

/// Gives this thread the rounding and the denormals that Rust assumes. On Linux a new thread has those of
/// its parent, and games and numerical libraries change them.
pub(crate) fn reset_float_environment() {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" {
            fn fesetenv(environment: *const c_void) -> std::ffi::c_int;
        }
        // SAFETY: all ones is `FE_DFL_ENV` in glibc and musl.
        unsafe { fesetenv(std::ptr::without_provenance(usize::MAX)) };
    }
}
