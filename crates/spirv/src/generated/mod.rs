//! The tables that `cargo xtask grammar` writes. Names are spelled as in the grammar.

#![allow(non_upper_case_globals, non_camel_case_types, clippy::upper_case_acronyms)]

#[rustfmt::skip]
pub(crate) mod enums;
#[rustfmt::skip]
pub(crate) mod extensions;
#[rustfmt::skip]
pub(crate) mod instructions;
#[rustfmt::skip]
pub(crate) mod sets;
