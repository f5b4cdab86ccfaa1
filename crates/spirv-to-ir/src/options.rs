//! What a caller can choose.

use std::fmt;

use nacre_spirv::CapabilitySet;

pub use nacre_ir::Specialization;

/// One of the [`Limits`] that an input can be past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// [`Limits::module_words`].
    ModuleWords,
    /// [`Limits::id_bound`].
    IdBound,
    /// [`Limits::nesting`].
    Nesting,
    /// [`Limits::type_depth`].
    TypeDepth,
    /// [`Limits::expansion`].
    Expansion,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::ModuleWords => "the module's size in words (`module_words`)",
            Self::IdBound => "the id bound (`id_bound`)",
            Self::Nesting => "the nesting of control flow (`nesting`)",
            Self::TypeDepth => "the nesting of types (`type_depth`)",
            Self::Expansion => "the number of values made by splitting and copying (`expansion`)",
        })
    }
}

/// How large an input may be. Past a limit, the answer is an error that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The words of a module: 2²⁴, which is 64 MiB.
    pub module_words: u32,
    /// The id bound in the header: 4,194,303, as in the specification.
    pub id_bound: u32,
    /// How deeply selections and loops nest: 4,096.
    pub nesting: u32,
    /// How deeply arrays and structs nest: 255, as in the specification. The stack that the
    /// frontend needs grows with it.
    pub type_depth: u32,
    /// The values made beyond those that the module spells out, by splitting composites, applying
    /// decoration groups and copying functions for several entry points: 2²¹.
    pub expansion: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            module_words: 1 << 24,
            id_bound: 0x3f_ffff,
            nesting: 4096,
            type_depth: 255,
            expansion: 1 << 21,
        }
    }
}

/// How to lower a module.
///
/// ```
/// use nacre_spirv_to_ir::{Options, Specialization};
///
/// let mut options = Options::default();
/// options.specializations.push((0, Specialization::Integer(64)));
/// options.keep_source_lines = true;
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Values by `SpecId`; the last for an id counts. An id that the module lacks is ignored, and a
    /// constant that is not listed takes its default.
    pub specializations: Vec<(u32, Specialization)>,
    /// Values by name, likewise. A constant that shares its id with the named one gets the value
    /// too, and a value by id wins.
    pub named_specializations: Vec<(String, Specialization)>,
    /// Whether the constants that are given no value stay symbolic, and do not take their defaults.
    /// [`Module::specialize`](nacre_ir::Module::specialize) gives them values later.
    pub keep_specialization: bool,
    /// The driver's capabilities. A module that declares another is refused. `None` allows all.
    pub capabilities: Option<CapabilitySet>,
    /// The names of the driver's SPIR-V extensions, likewise.
    pub extensions: Option<Vec<String>>,
    /// Whether using what the module has not declared is a warning rather than an error.
    pub allow_undeclared: bool,
    /// Whether instructions keep their `OpLine` or `DebugLine`.
    pub keep_source_lines: bool,
    /// Whether to keep all [debug information](nacre_ir::debug): lines, the source's text, and
    /// `NonSemantic.Shader.DebugInfo` with the values of local variables.
    pub keep_debug_information: bool,
    /// Whether to leave out the names of variables, members and functions, which saves time.
    pub strip_names: bool,
    /// Has no effect. The optimizer turns `(A * B) * v` into `A * (B * v)` wherever the
    /// instructions' flags let it.
    pub regroup_matrix_products: bool,
    /// Promises that the optimizer, or its pass `propagate-precise`, is the first to change the
    /// code. That makes precise just what feeds an `Invariant` output. Without the promise, the
    /// frontend makes all arithmetic precise in a module that has one.
    pub leave_invariance_to_optimizer: bool,
    /// Whether `Asin`, `Acos`, `Atan` and `Atan2` become `cl_asin` and its kin rather than
    /// polynomials. Code that goes back to SPIR-V then keeps the driver's own approximations.
    pub keep_inverse_trigonometry: bool,
    /// Whether to keep the source's language and the names of image and sampler types, which only
    /// tools that read SPIR-V output look at.
    pub keep_source_description: bool,
    /// Whether matrix products, and the functions of `GLSL.std.450` that take several operations,
    /// become pure calls, which the back end writes as the instructions that they were. That is for
    /// small output: optimize with [`has_calls`](nacre_ir::PassContext::has_calls), or they are inlined.
    pub keep_compound_instructions: bool,
    /// Whether to take the interpolation of a copy of an input, as HLSL compilers write it. The
    /// optimizer must then [legalize](nacre_ir::PassContext::legalizes) the module.
    pub before_legalization: bool,
    /// How large an input may be.
    pub limits: Limits,
}
