//! What the machine that code is compiled for can do.

mod callbacks;
mod costs;
mod descriptors;
mod fingerprint;
mod gpu;
mod machine;
mod matrices;
mod memory;
mod operations;
mod spaces;
mod stages;
mod textures;

use std::sync::Arc;

use nacre_ir_opcodes::AluOp;
use nacre_spirv::BuiltIn;

use self::callbacks::{Callback, DescriptorSizes, Test};
pub use self::descriptors::{DescriptorMemory, DescriptorPlace, DescriptorRequest};
pub use self::matrices::MatrixUnit;
pub use self::memory::{AddressFormat, MemoryAccess};
use self::operations::{EVERY_OPERATION, MINIMAL_OPERATIONS, OPERATIONS, SIZED};
pub use self::spaces::Robustness;
use self::spaces::{Space, VariableLayouts};
pub use self::stages::*;
pub use self::textures::{TextureChanges, TextureForms};
use crate::{AddressSpace, Intrinsic};

const SIZES: [u8; 5] = [1, 8, 16, 32, 64];

/// The position of a bit size in [`SIZES`].
#[inline]
fn size_index(bits: u8) -> usize {
    (bits.trailing_zeros() as usize).saturating_sub(2).min(SIZES.len() - 1)
}

/// What the machine that code is compiled for can do. The optimizer never creates what it lacks,
/// and the lowering passes remove what the source had.
///
/// Start from a preset, and change what differs:
///
/// ```
/// use nacre_ir::{AddressFormat, AddressSpace, AluOp, Target};
///
/// let mut target = Target::minimal();
/// target.set_operations(|op, bits, had| had || op == AluOp::Iadd && bits == 64);
/// target.set_lanes(|_, bits| if bits == 16 { 2 } else { 1 });
/// target.set_address_format(AddressSpace::Storage, AddressFormat::BoundedGlobal);
///
/// assert!(target.has(AluOp::Iadd, 64) && !target.has(AluOp::Imul, 64));
/// assert_eq!((target.lanes(AluOp::Fadd, 16), target.lanes(AluOp::Fadd, 32)), (2, 1));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    /// Whether integer division and conversions from floats are harmless on any operands.
    pub speculate_undefined: bool,
    /// Whether a shift's count is taken modulo the bit size.
    pub shifts_wrap: bool,
    /// Whether `fmin` and `fmax` give the same for a NaN, or zeroes of two signs, in either order.
    pub extremes_commute: bool,
    /// Whether a multiplication and an addition should become `ffma`.
    pub fuse_ffma: bool,
    /// Whether arithmetic and phis should have one lane, whatever else is set.
    pub scalar: bool,
    /// The most trips of a loop that is unrolled without a hint.
    pub unroll_trips: u32,
    /// Whether control flow must be only `if` and `loop`, with jumps to the innermost loop.
    pub simple_control_flow: bool,
    /// Whether a boolean must be 32 bits, all zeroes or all ones.
    pub wide_booleans: bool,
    /// Whether inputs, outputs and built-ins must be intrinsics instead of variables.
    pub explicit_interface: bool,
    /// Whether the invocations of a subgroup may use different descriptors in one instruction.
    pub non_uniform_descriptors: bool,
    /// The texture forms that the machine has.
    pub texture_forms: TextureForms,
    /// The most elements among which an index chooses by selects, rather than through memory, in
    /// an array that is private to the invocation.
    pub select_elements: u32,
    /// The most invocations in a subgroup: a power of two up to 128.
    pub most_subgroup_size: u32,
    /// How many 32-bit words an invocation can keep in registers before fewer invocations run at
    /// once. Past it, the optimizer would rather compute a value again than keep it.
    pub register_budget: u32,
    /// Whether what a whole subgroup agrees on is kept in other registers, outside that budget.
    /// There are taken to be three times as many of those.
    pub uniform_registers: bool,
    /// Whether an integer division by zero must give 0. If not, it may give anything, as in SPIR-V.
    pub defined_division: bool,
    /// Whether a descriptor may be null, and then reads as zero and takes no write.
    pub null_descriptors: bool,
    /// Whether the machine's own test of bounds takes each 32-bit word of an access by itself.
    pub checks_each_word: bool,
    /// Whether an access can take a 64-bit base and a 32-bit offset, as in `load_based`.
    pub based_accesses: bool,
    /// Whether an access can also take a size to test its offset against, as in `load_bounded`.
    pub bounded_accesses: bool,
    /// Whether to take SPIR-V at its word that buffers and images with different bindings overlap only if
    /// they are `Aliased`. GLSL compilers do not say so, and programs that work in place rely on overlap.
    pub separate_buffers: bool,
    /// Whether images, samplers and buffers must be named by descriptors that a pipeline layout places.
    pub numeric_handles: bool,
    /// The exact size of a subgroup, if it is known: a power of two up to 128.
    pub subgroup_size: Option<u32>,
    /// Whether a ballot must have only the words that a subgroup needs, as in `short_ballot`.
    pub short_ballots: bool,
    /// Whether the machine counts workgroups from zero, so that a dispatch's base must be added.
    pub base_workgroup: bool,
    /// Whether a subgroup's atomics on one address should become a single one.
    pub combine_atomics: bool,
    /// The built-in inputs on which a subgroup agrees on this machine, though not on all: `ViewIndex`, say.
    pub uniform_built_ins: Vec<BuiltIn>,
    /// What else the machine wants done to texture instructions.
    pub texture_changes: TextureChanges,
    /// Whether floats of relaxed precision should be computed in 16 bits.
    pub relaxed_floats: bool,
    /// Whether integers of relaxed precision should be computed in 16 bits.
    pub relaxed_integers: bool,
    /// Whether two scalar 16-bit operations should become one, where the [lanes](Self::lanes) allow it.
    pub pair_halves: bool,
    /// Whether cooperative matrices must become plain numbers. That needs a `subgroup_size`.
    pub explicit_matrices: bool,
    /// The multiplications of cooperative matrices that the machine has.
    pub matrix_units: Vec<MatrixUnit>,
    /// Whether phis must become registers.
    pub leave_ssa: bool,
    /// What graphics and ray-tracing stages need.
    pub stages: StageOptions,
    subgroup_operations: Option<Callback<Test<Intrinsic>>>,
    system_values: Option<Callback<Test<BuiltIn>>>,
    accesses: Option<Callback<Test<MemoryAccess>>>,
    descriptor_sizes: Option<Callback<DescriptorSizes>>,
    /// For each operation, the native bit sizes ORed together.
    operations: [u8; OPERATIONS],
    lanes: Option<Arc<[[u8; SIZES.len()]; OPERATIONS]>>,
    phi_lanes: [u8; SIZES.len()],
    costs: Option<Arc<costs::Costs>>,
    intrinsic_costs: Vec<(Intrinsic, u16)>,
    spaces: [Space; AddressSpace::ALL.len()],
    variable_layouts: Option<Arc<VariableLayouts>>,
    address_formats: [AddressFormat; AddressSpace::ALL.len()],
}

impl Default for Target {
    fn default() -> Self {
        Self::generic()
    }
}

impl Target {
    /// The names that [`from_name`](Self::from_name) knows.
    pub const NAMES: &[&str] = &["generic", "scalar", "minimal", "gpu"];

    /// A GPU with vectors and every operation, for which nothing is lowered.
    pub fn generic() -> Self {
        Self {
            speculate_undefined: true,
            shifts_wrap: true,
            extremes_commute: true,
            fuse_ffma: false,
            scalar: false,
            unroll_trips: 32,
            simple_control_flow: false,
            wide_booleans: false,
            explicit_interface: false,
            non_uniform_descriptors: true,
            texture_forms: TextureForms::PROJECTOR
                | TextureForms::FETCH_OFFSET
                | TextureForms::SAMPLE_OFFSET
                | TextureForms::GATHER_OFFSETS,
            select_elements: 0,
            most_subgroup_size: 128,
            register_budget: 24,
            uniform_registers: true,
            defined_division: true,
            null_descriptors: false,
            checks_each_word: false,
            based_accesses: false,
            bounded_accesses: false,
            separate_buffers: false,
            numeric_handles: false,
            subgroup_size: None,
            short_ballots: false,
            base_workgroup: false,
            combine_atomics: false,
            uniform_built_ins: Vec::new(),
            texture_changes: TextureChanges::NONE,
            relaxed_floats: false,
            relaxed_integers: false,
            pair_halves: false,
            explicit_matrices: false,
            matrix_units: Vec::new(),
            leave_ssa: false,
            spaces: [Space::USUAL; AddressSpace::ALL.len()],
            variable_layouts: None,
            stages: StageOptions::default(),
            costs: None,
            intrinsic_costs: Vec::new(),
            subgroup_operations: None,
            system_values: None,
            accesses: None,
            descriptor_sizes: None,
            operations: EVERY_OPERATION,
            lanes: None,
            phi_lanes: [16; SIZES.len()],
            address_formats: [AddressFormat::Logical; AddressSpace::ALL.len()],
        }
    }

    /// A GPU with every operation, on one lane.
    pub fn scalar() -> Self {
        Self { scalar: true, ..Self::generic() }
    }

    /// A small scalar machine: 32-bit integer arithmetic with no division, no compound float
    /// operation, explicit addresses and locations, and only `if`, `loop` and innermost jumps.
    pub fn minimal() -> Self {
        let mut target = Self {
            simple_control_flow: true,
            explicit_interface: true,
            non_uniform_descriptors: false,
            texture_forms: TextureForms::SAMPLE_OFFSET,
            select_elements: 8,
            most_subgroup_size: 64,
            register_budget: 32,
            uniform_registers: false,
            operations: MINIMAL_OPERATIONS,
            ..Self::scalar()
        };
        target.set_subgroup_operations(|intrinsic| {
            matches!(intrinsic, Intrinsic::BALLOT | Intrinsic::SHUFFLE | Intrinsic::BROADCAST_FIRST)
        });
        target.set_system_values(|_| false);
        target.set_accesses(|access| match access.bits {
            32 => access.lanes <= 4 && access.alignment >= 4,
            bits => bits < 32 && access.lanes == 1 && access.alignment >= access.bytes(),
        });
        target.set_descriptor_sizes(|_| 32);
        use AddressSpace::*;
        for space in [Function, Private, Workgroup, PushConstant] {
            target.set_address_format(space, AddressFormat::Offset);
        }
        for space in [Uniform, Storage] {
            target.set_address_format(space, AddressFormat::IndexOffset);
        }
        for space in [Physical, Global, Constant, Generic] {
            target.set_address_format(space, AddressFormat::Global);
        }
        target
    }

    /// The preset called `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "generic" => Some(Self::generic()),
            "scalar" => Some(Self::scalar()),
            "minimal" => Some(Self::minimal()),
            "gpu" => Some(Self::gpu()),
            _ => None,
        }
    }

    /// The same target for code that goes back to SPIR-V, which promises nothing about undefined corners.
    #[must_use]
    pub fn for_spirv(self) -> Self {
        Self { speculate_undefined: false, shifts_wrap: false, extremes_commute: false, ..self }
    }

    /// The most invocations that a subgroup can have, by all that the target says.
    pub fn subgroup_bound(&self) -> u32 {
        self.subgroup_size.unwrap_or(self.most_subgroup_size)
    }

    /// Whether the machine has `op` where its unsized operands have `bits` bits. If it has none,
    /// `bits` does not matter.
    #[inline]
    pub fn has(&self, op: AluOp, bits: u8) -> bool {
        self.operations[op as usize] & (bits | SIZED) != 0
    }

    /// Whether the machine has `op` at every size.
    #[doc(hidden)]
    #[inline]
    pub fn has_at_every_size(&self, op: AluOp) -> bool {
        self.operations[op as usize] == EVERY_OPERATION[op as usize]
    }

    /// Whether the machine has every operation at every size.
    pub fn has_every_operation(&self) -> bool {
        self.operations == EVERY_OPERATION
    }

    /// Asks `native` about each operation at each of its sizes, or at 32 if it has no unsized
    /// operand. The last argument is the answer so far.
    pub fn set_operations(&mut self, mut native: impl FnMut(AluOp, u8, bool) -> bool) {
        for &op in AluOp::ALL {
            let info = op.info();
            self.operations[op as usize] = if info.is_unsized() {
                let sizes = SIZES.into_iter().filter(|&bits| info.supports_bits(bits));
                sizes.filter(|&bits| native(op, bits, self.has(op, bits))).sum()
            } else if native(op, 32, self.has(op, 32)) {
                SIZED
            } else {
                0
            };
        }
    }

    /// The most lanes on which the machine does `op` at once.
    #[inline]
    pub fn lanes(&self, op: AluOp, bits: u8) -> u8 {
        match &self.lanes {
            _ if self.scalar => 1,
            Some(table) => table[op as usize][size_index(bits)],
            None => 16,
        }
    }

    /// The most lanes of a phi of `bits` bits.
    #[inline]
    pub fn phi_lanes(&self, bits: u8) -> u8 {
        if self.scalar { 1 } else { self.phi_lanes[size_index(bits)] }
    }

    /// Whether any operation or phi is limited to fewer than 16 lanes.
    pub fn limits_lanes(&self) -> bool {
        self.scalar || self.lanes.is_some()
    }

    /// Asks `lanes` for the width of each operation at each size, and clears
    /// [`scalar`](Self#structfield.scalar). Phis are as wide as `bcsel`.
    pub fn set_lanes(&mut self, mut lanes: impl FnMut(AluOp, u8) -> u8) {
        let table = std::array::from_fn(|op| SIZES.map(|bits| lanes(AluOp::ALL[op], bits).clamp(1, 16)));
        self.phi_lanes = table[AluOp::Bcsel as usize];
        self.lanes = Some(Arc::new(table));
        self.scalar = false;
    }

    /// What pointers into `space` become.
    #[inline]
    pub fn address_format(&self, space: AddressSpace) -> AddressFormat {
        self.address_formats[space as usize]
    }

    /// Says what pointers into `space` become.
    ///
    /// # Panics
    /// Unless the format [suits](AddressFormat::suits) the space.
    pub fn set_address_format(&mut self, space: AddressSpace, format: AddressFormat) {
        assert!(format.suits(space), "{space} memory cannot have the address format {format}");
        self.address_formats[space as usize] = format;
    }
}
