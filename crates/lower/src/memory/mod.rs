//! From variables and derefs to addresses.

pub(crate) mod addresses;
pub(crate) mod buffers;
pub(crate) mod constant_data;
pub(crate) mod copies;
pub(crate) mod descriptor_sizes;
pub(crate) mod displacements;
pub(crate) mod hoist;
pub(crate) mod indirect;
pub(crate) mod initializers;
pub(crate) mod layout;
pub(crate) mod lowered;
pub(crate) mod merge;
mod pointer;
pub(crate) mod read_only;
mod sizes;
pub(crate) mod split;
mod transfer;

pub(crate) use pointer::is_descriptor_array;
