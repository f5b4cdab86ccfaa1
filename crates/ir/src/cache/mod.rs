//! The cache form: a module as compact bytes, for a driver's pipeline cache.
//!
//! Enums are stored by name or by SPIR-V's numbers, so every later release reads what this one
//! writes. Reading checks everything: any bytes give either an error or a valid module.
//!
//! ```
//! use nacre_ir::{Module, cache};
//!
//! let module: Module = "nacre 1; entry compute @main; fn @main() { }".parse()?;
//! let mut bytes = cache::write(&module);
//! assert_eq!(cache::read(&bytes)?.to_string(), module.to_string());
//!
//! bytes[20] ^= 1;
//! assert_eq!(cache::read(&bytes).unwrap_err(), cache::CacheError::Damaged);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod format;
mod read;
mod write;

use std::sync::Arc;

use self::format::{CHECKED_FROM, MAGIC};
use crate::{Module, Registry, ValidationError};

/// The newest version of the cache form. Every earlier one is still read, and a module is written
/// in the earliest that can hold it.
pub const VERSION: u32 = 2;

/// Why bytes could not be read as a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CacheError {
    /// They do not start as the cache form does.
    #[error("this is not Nacre's cache form")]
    NotACache,
    /// They have been changed, cut short or added to.
    #[error("the cache is damaged: its checksum does not match")]
    Damaged,
    /// A later release wrote them.
    #[error("unsupported version {0} of the cache form; the newest is {VERSION}")]
    Version(u32),
    /// They name something that neither this release nor the given registry has.
    #[error("unsupported name {0:?} in the cache")]
    UnknownName(String),
    /// The checksum matches, but they make no sense.
    #[error("the cache is malformed at byte {offset}: {cause}")]
    #[non_exhaustive]
    Malformed {
        /// How far they had been read.
        offset: usize,
        /// What is wrong.
        cause: &'static str,
    },
    /// They hold a module that is not valid.
    #[error("the cache holds {0}")]
    Invalid(ValidationError),
}

/// Whether `bytes` start as the cache form does.
pub fn is_cache(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC)
}

/// The bytes of a module, without the types, constants and strings that it does not use.
///
/// # Panics
/// It may if the module is not [valid](Module::validate).
pub fn write(module: &Module) -> Vec<u8> {
    let mut bytes = write::module(module);
    let checksum = crc32fast::hash(&bytes[CHECKED_FROM..]);
    bytes[MAGIC.len()..CHECKED_FROM].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

/// Reads a module, and validates it. See [the module's example](self).
///
/// # Errors
/// If the bytes are anything but a valid module in a version that this release knows.
pub fn read(bytes: &[u8]) -> Result<Module, CacheError> {
    check_and_read(bytes, None)
}

/// Reads a module that may use a driver's own operations, and validates it.
///
/// # Errors
/// As [`read()`].
pub fn read_with(bytes: &[u8], registry: Arc<Registry>) -> Result<Module, CacheError> {
    check_and_read(bytes, Some(registry))
}

fn check_and_read(bytes: &[u8], registry: Option<Arc<Registry>>) -> Result<Module, CacheError> {
    let rest = bytes.strip_prefix(&MAGIC).ok_or(CacheError::NotACache)?;
    let (checksum, checked) = rest.split_first_chunk().ok_or(CacheError::Damaged)?;
    if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
        return Err(CacheError::Damaged);
    }
    let module = read::module(bytes, registry).map_err(|error| *error)?;
    module.validate().map_err(CacheError::Invalid)?;
    Ok(module)
}
