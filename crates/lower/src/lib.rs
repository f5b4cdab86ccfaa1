//! Nacre's passes that make code legal for a [`Target`].
//!
//! Each [`Lowering`] is a [`Pass`] that reads what the machine can do from its context's target.
//! [`rounds`] lists those that a target needs, in order.
//!
//! ```
//! use nacre_ir::{Module, Pass, PassContext, Target};
//!
//! let mut module: Module = "
//!     nacre 1
//!     fn @third(%x: 32) -> 32 {
//!       %q = udiv %x, 3
//!       return %q
//!     }"
//! .parse()?;
//! let mut context = PassContext::new(Target::minimal());
//! for mut pass in nacre_lower::rounds(&context.target).concat() {
//!     pass.run(&mut module, &mut context)?;
//! }
//! assert!(module.to_string().contains("umul_high"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod alu;
mod common;
mod control;
mod formula;
mod graphics;
mod memory;
mod stage;

use nacre_ir::{AddressFormat, AddressSpace, Module, Pass, PassContext, PassError, Target};

use self::alu::Family;
pub use self::control::has_simple_control_flow;
#[allow(unused_imports, unreachable_pub)]
pub use self::graphics::*;
pub use self::memory::constant_data::initial_bytes;

macro_rules! lowerings {
    ($(
        #[doc = $summary:literal]
        $variant:ident $name:literal $(requires $($required:literal)+)? $(includes $($included:literal)+)?
            |$module:pat_param, $context:pat_param| $run:expr;
    )*) => {
        /// A pass that makes code legal for a target.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Lowering {
            $(#[doc = $summary] #[doc = concat!("\n\nIts name is `", $name, "`.")] $variant,)*
        }

        impl Lowering {
            /// Every pass, in an order in which they can all be run.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        impl Pass for Lowering {
            fn name(&self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn summary(&self) -> &'static str {
                match self { $(Self::$variant => $summary.trim_ascii(),)* }
            }

            fn requires(&self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$($($required),+)?],)* }
            }

            fn includes(&self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$($($included),+)?],)* }
            }

            fn run(&mut self, module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
                match self { $(Self::$variant => {
                    let ($module, $context) = (module, context);
                    $run
                })* }
            }
        }
    };
}

graphics::with_graphics_rows! {
    /// Puts the target's descriptor sizes into the layouts that depend on them.
    DescriptorSizes "lower-descriptor-sizes" |module, context| memory::descriptor_sizes::run(module, &context.target);
    /// Moves the private tables that are only read into constant memory.
    ConstantData "lower-constant-data" |module, _| memory::constant_data::run(module);
    /// Turns initializers into stores at the start of each entry point.
    Initializers "lower-initializers" |module, _| memory::initializers::run(module);
    /// Turns whole copies into loads and stores.
    Copies "lower-copies" |module, _| memory::copies::run(module);
    /// Turns a variable index into a small private array, or a lane of an input or output, into selects.
    Indirect "lower-indirect" |module, context| memory::indirect::run(module, &context.target);
    /// Turns inputs and outputs into intrinsics that name a location or a built-in.
    Interface "lower-interface" requires "lower-initializers" "lower-copies" "lower-indirect"
        |module, _| stage::interface::run(module);
    /// Computes the built-in inputs that the target does not supply.
    SystemValues "lower-system-values" requires "lower-interface"
        |module, context| stage::system_values::run(module, &context.target);
    /// Removes the projectors and offsets that the target's texture instructions lack.
    Textures "lower-textures" |module, context| stage::textures::run(module, &context.target);
    /// Gives each shared and scratch variable its offset.
    Layout "lower-layout" |module, context| memory::layout::run(module, &context.target);
    /// Turns derefs into offsets and addresses.
    Addresses "lower-addresses" requires "lower-initializers" "lower-copies" "lower-layout"
        |module, context| memory::addresses::run(module, &context.target);
    /// Merges the loads, and the stores, of neighbouring bytes.
    MergeAccesses "merge-accesses" requires "lower-addresses" |module, context| Ok(memory::merge::run(module, context));
    /// Splits the loads and stores that the target cannot make at once.
    SplitAccesses "split-accesses" requires "lower-addresses" |module, context| memory::split::run(module, &context.target);
    /// Puts a loop around each use of a non-uniform descriptor.
    NonUniform "lower-non-uniform" |module, _| stage::non_uniform::run(module);
    /// Builds the subgroup operations that the target lacks from `ballot` and `shuffle`.
    Subgroups "lower-subgroups" |module, context| stage::subgroups::run(module, &context.target);
    /// Reduces control flow to `if`, `loop`, and jumps to the innermost loop.
    ControlFlow "lower-control-flow" |module, _| Ok(control::run(module));
    /// Expands the compound operations and conversions that the target lacks.
    Compound "lower-compound" |module, context| alu::run(module, &context.target, Some(Family::Compound));
    /// Expands the integer divisions that the target lacks.
    Division "lower-division" |module, context| alu::run(module, &context.target, Some(Family::Division));
    /// Expands the 64-bit integer operations that the target lacks.
    Int64 "lower-int64" |module, context| alu::run(module, &context.target, Some(Family::Int64));
    /// Does in 32 bits what the target cannot do in fewer.
    BitSize "lower-bit-size" |module, context| alu::run(module, &context.target, Some(Family::BitSize));
    /// Expands every ALU operation that the target lacks.
    Operations "lower-operations" includes "lower-compound" "lower-division" "lower-int64" "lower-bit-size"
        |module, context| alu::run(module, &context.target, None);
    /// Splits arithmetic and phis that have too many lanes.
    Width "lower-width" |module, context| alu::width::run(module, &context.target);
    /// Makes every boolean 32 bits wide.
    Booleans "lower-booleans" |module, context| alu::booleans::run(module, &context.target);
}

/// Every pass.
pub fn passes() -> Vec<Box<dyn Pass>> {
    Lowering::ALL.iter().map(|&pass| Box::new(pass) as Box<dyn Pass>).collect()
}

/// The passes that `target` needs, in order. Optimize before each round, and not after the last.
///
/// There is no round for a target that the optimizer serves by itself, such as the presets `generic`
/// and `scalar`.
pub fn rounds(target: &Target) -> Vec<Vec<Lowering>> {
    use Lowering::*;
    let is_explicit = |space| target.address_format(space) != AddressFormat::Logical;
    let addresses = AddressSpace::ALL.iter().any(|&space| is_explicit(space));
    let (interface, operations) = (target.explicit_interface, !target.has_every_operation());
    let subgroups = !stage::subgroups::EXPANDED.into_iter().all(|it| target.has_subgroup_operation(it));
    let textures = target.texture_forms != Target::generic().texture_forms;
    let (sizes, selects) = (target.descriptor_sizes().is_some(), target.select_elements > 0);
    let (loops, simple, booleans) =
        (!target.non_uniform_descriptors, target.simple_control_flow, target.wide_booleans);
    let tables = is_explicit(AddressSpace::Private) && is_explicit(AddressSpace::Constant);
    let is_narrow = target.limits_lanes() && !target.scalar;
    if ![
        addresses, interface, operations, subgroups, textures, sizes, selects, loops, simple, booleans,
        is_narrow,
    ]
    .contains(&true)
        && !graphics::is_needed(target)
    {
        return Vec::new();
    }
    let rounds: [&[(Lowering, bool)]; 4] = [
        &[
            (DescriptorSizes, sizes),
            (ConstantData, tables),
            (Initializers, addresses || interface),
            (Copies, addresses || interface),
            (Indirect, selects || interface),
            (Interface, interface),
            (SystemValues, interface),
            (Textures, textures),
            (Subgroups, subgroups),
        ],
        // The optimizer makes tables of its own.
        &[
            (ConstantData, tables),
            (Initializers, addresses),
            (Copies, addresses),
            (Layout, addresses),
            (Addresses, addresses),
        ],
        &[(MergeAccesses, addresses), (SplitAccesses, addresses), (Operations, operations)],
        &[
            (NonUniform, loops),
            (Subgroups, loops && subgroups),
            (ControlFlow, simple),
            (Operations, operations),
            (Width, target.limits_lanes()),
            (Booleans, booleans),
        ],
    ];
    let needed =
        |round: &[(Lowering, bool)]| round.iter().filter(|it| it.1).map(|it| it.0).collect::<Vec<_>>();
    let mut rounds: Vec<Vec<Lowering>> = rounds.into_iter().map(needed).collect();
    graphics::add_to_rounds(&mut rounds, target);
    // An empty last round stays, since it stands for optimizing once more.
    let last = rounds.pop();
    rounds.retain(|round| !round.is_empty());
    rounds.extend(last);
    rounds
}
