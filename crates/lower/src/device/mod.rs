//! Folds what is known of the device and of the invocations that run together.

pub(crate) mod atomics;
pub(crate) mod base;
pub(crate) mod ids;
pub(crate) mod ranges;
pub(crate) mod uniform;
