//! What shaders have and plain programs do not: interfaces, textures and subgroups.

pub(crate) mod interface;
pub(crate) mod non_uniform;
pub(crate) mod subgroups;
pub(crate) mod system_values;
pub(crate) mod textures;
