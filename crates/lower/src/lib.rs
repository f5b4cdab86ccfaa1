//! Nacre's passes that make code legal for a [`Target`](nacre_ir::Target).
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
mod descriptors;
mod device;
mod formula;
mod graphics;
mod in_place;
mod matrices;
mod memory;
mod registers;
mod rounds;
mod stage;
mod textures;

use nacre_ir::{Module, Pass, PassContext, PassError};

use self::alu::Family;
pub use self::control::has_simple_control_flow;
pub use self::descriptors::LowerDescriptors;
pub use self::graphics::{DebugFormats, DebugLog, DebugMessage, ShaderParts, split_at_calls};
pub use self::memory::constant_data::initial_bytes;
pub use self::registers::{CopySource, RegisterCopy, Registers};
pub use self::rounds::rounds;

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
                module.require_specialized()?;
                match self { $(Self::$variant => {
                    let ($module, $context) = (module, context);
                    $run
                })* }
            }
        }
    };
}

// A pass that joins the pipeline of an existing target requires nothing, or else a program that
// leaves out the required pass would stop working.
graphics::with_graphics_rows! {
    /// Puts the target's descriptor sizes into the layouts that depend on them.
    DescriptorSizes "lower-descriptor-sizes" |module, context| memory::descriptor_sizes::run(module, &context.target);
    /// Moves the private tables that are only read into constant memory.
    ConstantData "lower-constant-data" |module, _| memory::constant_data::run(module);
    /// Turns initializers into stores at the start of each entry point.
    Initializers "lower-initializers" |module, _| memory::initializers::run(module);
    /// Turns whole copies into loads and stores.
    Copies "lower-copies" |module, _| memory::copies::run(module);
    /// Turns cooperative matrices into the numbers that each invocation holds.
    Matrices "lower-matrices" requires "lower-initializers" |module, context| matrices::run(module, &context.target);
    /// Marks the loads from buffers and images that nothing in the shader can write.
    ReadOnly "mark-read-only" |module, context| Ok(memory::read_only::run(module, &context.target));
    /// Turns a variable index into a small private array, or a lane of an input or output, into selects.
    Indirect "lower-indirect" |module, context| memory::indirect::run(module, &context.target);
    /// Turns inputs and outputs into intrinsics that name a location or a built-in.
    Interface "lower-interface" requires "lower-initializers" "lower-copies" "lower-indirect"
        |module, _| stage::interface::run(module);
    /// Computes the built-in inputs that the target does not supply.
    SystemValues "lower-system-values" requires "lower-interface"
        |module, context| stage::system_values::run(module, &context.target);
    /// Adds the base of a dispatch to the workgroup's id.
    BaseWorkgroup "lower-base-workgroup" requires "lower-system-values"
        |module, context| device::base::run(module, &context.target);
    /// Folds what the sizes of the workgroup and the subgroup say about ids.
    FoldIds "fold-ids" |module, context| Ok(device::ids::run(module, &context.target));
    /// Simplifies the subgroup operations on uniform values.
    FoldUniform "fold-uniform" |module, context| Ok(device::uniform::run(module, &context.target));
    /// Has one invocation make a subgroup's atomics on one address.
    CombineAtomics "combine-atomics" |module, context| Ok(device::atomics::run(module, &context.target));
    /// Turns texture instructions into the forms that the target has.
    Textures "lower-textures" |module, context| textures::run(module, &context.target);
    /// Gives each shared and scratch variable its offset.
    Layout "lower-layout" |module, context| memory::layout::run(module, &context.target);
    /// Turns derefs into offsets and addresses.
    Addresses "lower-addresses" requires "lower-initializers" "lower-copies" "lower-layout"
        |module, context| memory::addresses::run(module, &context.target);
    /// Notes which resources each entry point uses, so that the list outlives their lowering.
    DeclareResources "declare-resources" requires "lower-addresses" |module, _| Ok(descriptors::declare(module));
    /// Turns each use of a resource into its descriptor, in a layout of its own.
    Descriptors "lower-descriptors" requires "lower-addresses" includes "declare-resources"
        |module, _| descriptors::run(module);
    /// Moves loads that give the same on every trip out of their loops.
    HoistLoads "hoist-loads" |module, context| Ok(memory::hoist::run(module, context));
    /// Merges the loads, and the stores, of neighbouring bytes.
    MergeAccesses "merge-accesses" requires "lower-addresses" |module, context| Ok(memory::merge::run(module, context));
    /// Splits the loads and stores that the target cannot make at once.
    SplitAccesses "split-accesses" requires "lower-addresses" |module, context| memory::split::run(module, &context.target);
    /// Moves constants into displacements, and 32-bit offsets out of addresses.
    FoldDisplacements "fold-displacements" requires "lower-addresses"
        |module, context| Ok(memory::displacements::run(module, &context.target));
    /// Turns accesses to buffers into accesses by address, with a size where they are robust.
    Buffers "lower-buffers" requires "lower-addresses" |module, context| memory::buffers::run(module, &context.target);
    /// Puts a test around each bounded access.
    Bounds "lower-bounds" requires "lower-buffers" |module, context| memory::buffers::test_bounds(module, &context.target);
    /// Puts a loop around each use of a non-uniform descriptor.
    NonUniform "lower-non-uniform" |module, context| descriptors::non_uniform::run(module, &context.target);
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
    /// Computes in 16 bits what has relaxed precision.
    Precision "lower-precision" |module, context| Ok(alu::precision::run(module, &context.target));
    /// Gives texture instructions 16-bit coordinates and results.
    NarrowTextures "narrow-textures" |module, context| Ok(textures::narrow::run(module, &context.target));
    /// Splits arithmetic and phis that have too many lanes.
    Width "lower-width" |module, context| alu::width::run(module, &context.target);
    /// Joins two scalar 16-bit operations into one of two lanes.
    PairHalves "pair-halves" |module, context| Ok(alu::pairs::run(module, context));
    /// Makes every boolean 32 bits wide.
    Booleans "lower-booleans" |module, context| alu::booleans::run(module, &context.target);
    /// Replaces phis with registers.
    LeaveSsa "leave-ssa" requires "lower-control-flow" |module, context| registers::run(module, &context.target);
}

/// Every pass.
pub fn passes() -> Vec<Box<dyn Pass>> {
    Lowering::ALL.iter().map(|&pass| Box::new(pass) as Box<dyn Pass>).collect()
}
