//! The preset for a typical desktop GPU.

use nacre_ir_opcodes::AluOp::{self, *};
use nacre_spirv::{BuiltIn, CooperativeMatrixUse};

use super::{AddressFormat, MatrixUnit, StageOptions, Target, TextureChanges};
use crate::{AddressSpace, Intrinsic, Scalar};

const SUBGROUP_SIZE: u32 = 32;

/// What such a machine has beyond `minimal`.
fn is_native(op: AluOp, bits: u8) -> bool {
    match op {
        Fsat | Ffract | Ldexp | FrexpExp | FrexpSig | F2f16Rtz | B2f16 | B2f32 | B2i16 | B2i32 => true,
        PackHalf2x16Split | UnpackHalf2x16SplitX | UnpackHalf2x16SplitY => true,
        Pack32_2x16Split | Unpack32_2x16SplitX | Unpack32_2x16SplitY => true,
        Sdot4x8Iadd | Udot4x8Uadd | Sudot4x8Iadd => true,
        BitCount | FindLsb | UfindMsb | IfindMsb | BitfieldReverse | Ubfe | Ibfe | Bfi | Bfm => bits == 32,
        ImulHigh | UaddCarry | UsubBorrow => bits == 32,
        Iabs | UaddSat | UsubSat | IaddSat | IsubSat => matches!(bits, 16 | 32),
        Ieq | Ine | Ilt | Ige | Ult | Uge | I2f16 | U2f16 | F2i16 | F2u16 | Iand | Ior | Ixor | Inot => {
            bits == 16
        }
        _ => bits == 16 && is_packed(op),
    }
}

/// What it does to two 16-bit lanes at once.
fn is_packed(op: AluOp) -> bool {
    matches!(op, Fadd | Fsub | Fmul | Ffma | Fmin | Fmax | Fneg | Fabs | Fsat)
        || matches!(op, Iadd | Isub | Ineg | Imul | Imin | Imax | Umin | Umax | Ishl | Ishr | Ushr)
}

/// An invocation holds half a row of the left matrix, and half a column of the others.
fn matrix_unit(factor: Scalar, sum: Scalar) -> MatrixUnit {
    MatrixUnit::new([16; 3], [factor, factor, sum, sum], SUBGROUP_SIZE, [8; 3], |usage, invocation, lane| {
        let (line, along) = (invocation % 16, invocation / 16 * 8 + lane);
        if usage == CooperativeMatrixUse::MatrixAKHR { (line, along) } else { (along, line) }
    })
}

impl Target {
    /// What a typical desktop driver asks for: `minimal` with richer arithmetic, bindless descriptors,
    /// addressing modes, 16-bit pairs, subgroups of 32 and matrix units. Nothing is robust at first.
    pub fn gpu() -> Self {
        use AddressSpace::*;
        use TextureChanges as Changes;
        let units = [(Scalar::F16, Scalar::F16), (Scalar::F16, Scalar::F32), (Scalar::I8, Scalar::I32)];
        let mut target = Self {
            fuse_ffma: true,
            uniform_registers: true,
            defined_division: false,
            checks_each_word: true,
            based_accesses: true,
            bounded_accesses: true,
            numeric_handles: true,
            subgroup_size: Some(SUBGROUP_SIZE),
            short_ballots: true,
            base_workgroup: true,
            combine_atomics: true,
            uniform_built_ins: vec![
                BuiltIn::ViewIndex,
                BuiltIn::DrawIndex,
                BuiltIn::BaseVertex,
                BuiltIn::BaseInstance,
            ],
            texture_changes: Changes::CUBE_GRADIENTS
                | Changes::CUBE_SIZES
                | Changes::IMPLICIT_LEVELS
                | Changes::HALF_RESULTS
                | Changes::HALF_COORDINATES,
            relaxed_floats: true,
            relaxed_integers: true,
            pair_halves: true,
            explicit_matrices: true,
            matrix_units: units.map(|(factor, sum)| matrix_unit(factor, sum)).into(),
            stages: StageOptions::gpu(),
            ..Self::minimal()
        };
        target.set_operations(|op, bits, had| had || is_native(op, bits));
        target.set_lanes(|op, bits| if bits == 16 && is_packed(op) { 2 } else { 1 });
        target.set_subgroup_operations(|intrinsic| {
            use Intrinsic as I;
            matches!(intrinsic, I::BALLOT | I::SHUFFLE | I::BROADCAST | I::BROADCAST_FIRST | I::ELECT)
                || matches!(intrinsic, I::VOTE_ALL | I::VOTE_ANY | I::QUAD_BROADCAST | I::QUAD_SWAP)
                || matches!(intrinsic, I::REDUCE | I::INCLUSIVE_SCAN | I::EXCLUSIVE_SCAN)
        });
        target.set_accesses(|access| match access.bits {
            // The constant cache serves a whole descriptor at once.
            32 if matches!(access.space, Uniform | Global) && !access.writes && access.lanes == 8 => {
                access.alignment >= 32
            }
            32 => access.lanes <= 4 && access.alignment >= 4,
            bits => bits < 32 && access.lanes == 1 && access.alignment >= access.bytes(),
        });
        target.set_address_format(Storage, AddressFormat::Global);
        for space in [
            TaskPayload,
            RayPayload,
            IncomingRayPayload,
            HitAttribute,
            CallableData,
            IncomingCallableData,
            ShaderRecord,
        ] {
            target.set_address_format(space, AddressFormat::Offset);
        }
        target.set_buffer_alignment(Uniform, 64);
        for (space, bits) in
            [(Uniform, 16), (Workgroup, 16), (PushConstant, 16), (Constant, 16), (Private, 12), (Global, 23)]
        {
            target.set_most_displacement(space, (1 << bits) - 1);
        }
        target.set_variable_layouts(|_, bits, lanes| {
            // Three lanes are not padded: shared memory is scarcer than load instructions.
            let bytes = u32::from(bits / 8) * u32::from(lanes);
            (bytes, (1 << bytes.trailing_zeros()).min(16))
        });
        target
    }
}
