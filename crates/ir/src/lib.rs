//! Nacre's SSA IR: types, builder, validator, analyses, text and cache forms.

#![forbid(unsafe_code)]
