//! Nacre's C API. `cargo xtask header` makes `include/nacre.h` from these sources, and `docs/c-api.md`
//! is the manual.
//!
//! Every unsafe function has one contract, which the header opens with: a pointer is null, or points to
//! what its type says, as many as its count says; and a handle is alive and not being changed elsewhere.
//! `boundary` checks all that can be checked of that, and `status::guard` stops panics.

#![allow(unsafe_code, reason = "C speaks through pointers")]
#![allow(clippy::missing_safety_doc, reason = "the contract is stated once")]

pub mod blob;
mod boundary;
pub mod driver;
pub mod engine;
pub mod numbers;
pub mod reflection;
pub mod source;
pub mod status;
pub mod storage;
#[cfg(test)]
mod tests;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn nacre_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// 32 hexadecimal digits that change with any change to the library's sources, dependencies or compiler.
/// Put them in the key of whatever you cache.
#[unsafe(no_mangle)]
pub extern "C" fn nacre_build_id() -> *const c_char {
    concat!(env!("NACRE_BUILD_ID"), "\0").as_ptr().cast()
}
