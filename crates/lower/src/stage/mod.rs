//! What shaders have and plain programs do not: interfaces, built-ins and subgroups.

pub(crate) mod interface;
pub(crate) mod subgroups;
pub(crate) mod system_values;
