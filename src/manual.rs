//! Makes the `rust` blocks of the manual doctests.

#[doc = include_str!("../README.md")]
mod readme {}
#[doc = include_str!("../docs/alu.md")]
mod alu {}
#[doc = include_str!("../docs/analyses.md")]
mod analyses {}
#[doc = include_str!("../docs/architecture.md")]
mod architecture {}
#[doc = include_str!("../docs/backend.md")]
mod backend {}
#[doc = include_str!("../docs/command.md")]
mod command {}
#[doc = include_str!("../docs/embedding.md")]
mod embedding {}
#[doc = include_str!("../docs/from-nir.md")]
mod from_nir {}
#[doc = include_str!("../docs/intrinsics.md")]
mod intrinsics {}
#[doc = include_str!("../docs/ir.md")]
mod ir {}
#[doc = include_str!("../docs/passes.md")]
mod passes {}
#[doc = include_str!("../docs/rules.md")]
mod rules {}
