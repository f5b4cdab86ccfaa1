//! What the fuzz targets and `tests/mutation.rs` share: the seeds, the mutations and the property.

mod mutate;
mod options;
mod property;
mod random;
mod script;
mod seeds;

pub use self::property::with_checksum;
pub use self::random::Random;
pub use self::script::Script;

/// A form that Nacre reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// SPIR-V as words.
    Binary,
    /// SPIR-V assembly.
    Assembly,
    /// IR text.
    Text,
    /// The cache form.
    Cache,
}

impl Form {
    /// Every form.
    pub const ALL: [Self; 4] = [Self::Binary, Self::Assembly, Self::Text, Self::Cache];

    /// The name of its fuzz target.
    pub fn name(self) -> &'static str {
        match self {
            Self::Binary => "binary",
            Self::Assembly => "assembly",
            Self::Text => "text",
            Self::Cache => "cache",
        }
    }
}
