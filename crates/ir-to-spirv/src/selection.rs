//! Which ALU operations SPIR-V has, and with which signedness it is given their integers.
//!
//! This is the only list of them in the back end. An operation that is not selected here is
//! expanded as lowering would expand it, so a new one needs no change in this crate.

use nacre_ir::{AluOp, Flags};
use nacre_ir_opcodes::expansion::comparison;
use nacre_ir_opcodes::{BaseType, Conversion, Rounding};
use nacre_spirv::{AmdGcnShader, Capability, Extension, GlslStd450 as Glsl, Op};

use crate::number::Class;
use crate::profile::Profile;

/// An instruction that takes an operation's operands as they are.
#[derive(Clone, Copy)]
pub(crate) enum Single {
    Core(Op),
    Glsl(Glsl),
    Gcn(AmdGcnShader),
}

/// How an operation is written.
#[derive(Clone, Copy)]
pub(crate) enum Selection {
    Move,
    Select,
    Logical(Op),
    Single(Single),
    /// `OpAll` or `OpAny` of a comparison.
    Reduction(Op, AluOp),
    /// A clamp to 0 and 1.
    Saturate,
    /// A member of `FrexpStruct`.
    Frexp,
    /// The second member of a result that has a low and a high part.
    HighPart(Op),
    BitField(Op),
    /// A byte or a half-word, as a bit field of this width.
    Extract(Op, u8),
    /// A dot product of fields of this width, each operand's signed or not.
    PackedDot(u8, [bool; 2]),
    /// A conversion that neither saturates nor says how it rounds.
    Convert(Conversion),
    /// From bfloat16 or an 8-bit float to a 32-bit one.
    Decode(Class),
    Encode(Class),
    /// A dot product of small floats, with the classes of its operands. The last is also the result's.
    SmallDot(Op, &'static [Class]),
    /// The same bits in lanes of another size.
    Regroup,
    /// Packs two scalars as half floats, or unpacks one.
    SplitHalves,
}

fn logical(op: AluOp) -> Option<Op> {
    Some(match op {
        AluOp::Iand => Op::LogicalAnd,
        AluOp::Ior => Op::LogicalOr,
        AluOp::Inot => Op::LogicalNot,
        AluOp::Ieq => Op::LogicalEqual,
        AluOp::Ixor | AluOp::Ine => Op::LogicalNotEqual,
        _ => return None,
    })
}

/// The one core instruction that does `op`.
pub(crate) fn core_instruction(op: AluOp) -> Option<Op> {
    use AluOp::*;
    Some(match op {
        Fneg => Op::FNegate,
        Fadd => Op::FAdd,
        Fsub => Op::FSub,
        Fmul => Op::FMul,
        Fdiv => Op::FDiv,
        Fmod => Op::FMod,
        Frem => Op::FRem,
        Fdot2 | Fdot3 | Fdot4 => Op::Dot,
        Fddx => Op::DPdx,
        Fddy => Op::DPdy,
        FddxFine => Op::DPdxFine,
        FddyFine => Op::DPdyFine,
        FddxCoarse => Op::DPdxCoarse,
        FddyCoarse => Op::DPdyCoarse,
        Feq => Op::FOrdEqual,
        Fne => Op::FUnordNotEqual,
        Flt => Op::FOrdLessThan,
        Fge => Op::FOrdGreaterThanEqual,
        Fneo => Op::FOrdNotEqual,
        Fequ => Op::FUnordEqual,
        Fltu => Op::FUnordLessThan,
        Fgeu => Op::FUnordGreaterThanEqual,
        Ineg => Op::SNegate,
        Iadd => Op::IAdd,
        Isub => Op::ISub,
        Imul => Op::IMul,
        Idiv => Op::SDiv,
        Udiv => Op::UDiv,
        Umod => Op::UMod,
        Irem => Op::SRem,
        Imod => Op::SMod,
        Inot => Op::Not,
        Iand => Op::BitwiseAnd,
        Ior => Op::BitwiseOr,
        Ixor => Op::BitwiseXor,
        Ishl => Op::ShiftLeftLogical,
        Ishr => Op::ShiftRightArithmetic,
        Ushr => Op::ShiftRightLogical,
        BitfieldReverse => Op::BitReverse,
        Ieq => Op::IEqual,
        Ine => Op::INotEqual,
        Ilt => Op::SLessThan,
        Ige => Op::SGreaterThanEqual,
        Ult => Op::ULessThan,
        Uge => Op::UGreaterThanEqual,
        _ => return None,
    })
}

fn glsl_instruction(op: AluOp, bits: u8, flags: Flags) -> Option<Glsl> {
    use AluOp::*;
    let keep_nan = flags.contains(Flags::KEEP_NAN);
    Some(match op {
        Ffma => Glsl::Fma,
        Fabs => Glsl::FAbs,
        Fsqrt => Glsl::Sqrt,
        Frsq => Glsl::InverseSqrt,
        Fsign if !keep_nan => Glsl::FSign,
        Ffloor => Glsl::Floor,
        Fceil => Glsl::Ceil,
        Ftrunc => Glsl::Trunc,
        FroundEven => Glsl::RoundEven,
        Ffract => Glsl::Fract,
        Flrp => Glsl::FMix,
        Fexp2 if bits < 64 => Glsl::Exp2,
        Flog2 if bits < 64 => Glsl::Log2,
        Fpow if bits < 64 => Glsl::Pow,
        Fsin if bits < 64 => Glsl::Sin,
        Fcos if bits < 64 => Glsl::Cos,
        ClAsin if bits < 64 => Glsl::Asin,
        ClAcos if bits < 64 => Glsl::Acos,
        ClAtan if bits < 64 => Glsl::Atan,
        ClAtan2 if bits < 64 => Glsl::Atan2,
        Ldexp => Glsl::Ldexp,
        Fmin if keep_nan => Glsl::NMin,
        Fmax if keep_nan => Glsl::NMax,
        Fmin => Glsl::FMin,
        Fmax => Glsl::FMax,
        Iabs => Glsl::SAbs,
        Isign => Glsl::SSign,
        Imin => Glsl::SMin,
        Imax => Glsl::SMax,
        Umin => Glsl::UMin,
        Umax => Glsl::UMax,
        FindLsb if bits == 32 => Glsl::FindILsb,
        UfindMsb if bits == 32 => Glsl::FindUMsb,
        IfindMsb => Glsl::FindSMsb,
        PackHalf2x16 => Glsl::PackHalf2x16,
        PackSnorm2x16 => Glsl::PackSnorm2x16,
        PackUnorm2x16 => Glsl::PackUnorm2x16,
        PackSnorm4x8 => Glsl::PackSnorm4x8,
        PackUnorm4x8 => Glsl::PackUnorm4x8,
        UnpackHalf2x16 => Glsl::UnpackHalf2x16,
        UnpackSnorm2x16 => Glsl::UnpackSnorm2x16,
        UnpackUnorm2x16 => Glsl::UnpackUnorm2x16,
        UnpackSnorm4x8 => Glsl::UnpackSnorm4x8,
        UnpackUnorm4x8 => Glsl::UnpackUnorm4x8,
        _ => return None,
    })
}

/// Whether `op` only regroups bits, so that its operands and its result may be of any class.
pub(crate) fn is_bitcast(op: AluOp) -> bool {
    use AluOp::*;
    matches!(op, Pack32_2x16 | Pack32_4x8 | Pack64_2x32 | Pack64_4x16 | Pack32_2x16Split | Pack64_2x32Split)
        || matches!(op, Unpack32_2x16 | Unpack32_4x8 | Unpack64_2x32 | Unpack64_4x16)
        || matches!(op, Unpack32_2x16SplitX | Unpack32_2x16SplitY | Unpack64_2x32SplitX | Unpack64_2x32SplitY)
}

/// Whether `op` is the same for signed and for unsigned integers. Tools that read SPIR-V into a
/// shading language go by the types, so all its integers get one, whichever that is. Any other
/// operation gets the signedness that the table gives it.
pub(crate) fn is_sign_neutral(op: AluOp) -> bool {
    use AluOp::*;
    matches!(op, Iadd | Isub | Imul | Inot | Iand | Ior | Ixor | Ishl | Ieq | Ine)
        || matches!(op, BitCount | FindLsb | BitfieldReverse | BitfieldInsert)
        || comparison(op).is_some_and(|(compare, _)| matches!(compare, Ieq | Ine))
}

/// Whether an operand counts bits or fields, so that its signedness is its own affair.
pub(crate) fn is_count(op: AluOp, operand: usize) -> bool {
    use AluOp::*;
    match op {
        Ishl | Ishr | Ushr | UbitfieldExtract | IbitfieldExtract => operand > 0,
        ExtractU8 | ExtractI8 | ExtractU16 | ExtractI16 => operand > 0,
        BitfieldInsert => operand > 1,
        _ => false,
    }
}

/// How `op` is written where its unsized operands have `bits` bits; none if it has to be expanded.
pub(crate) fn select(profile: &Profile, op: AluOp, bits: u8, flags: Flags) -> Option<Selection> {
    use AluOp::*;
    let info = op.info();
    // These work at every size, in whatever type holds it.
    match (op, logical(op), comparison(op)) {
        (Imov | Fmov, ..) => return Some(Selection::Move),
        (Bcsel, ..) => return Some(Selection::Select),
        (_, Some(logical), _) if bits == 1 => return Some(Selection::Logical(logical)),
        (_, _, Some((compare, combine))) if info.output().bits() == 1 => {
            return Some(Selection::Reduction(if combine == Iand { Op::All } else { Op::Any }, compare));
        }
        _ if info.is_conversion() => return conversion(profile, Conversion::of(op, bits)?),
        _ if is_bitcast(op) => return Some(Selection::Regroup),
        _ => {}
    }
    if let Some(selection) = small_floats(profile, op) {
        return Some(selection);
    }
    if info.inputs().iter().any(|input| input.bits() == 0 && profile.lacks(input.base(), bits)) {
        return None;
    }
    let has_cubes = profile.features().extensions.contains(Extension::SPV_AMD_gcn_shader);
    Some(match op {
        // Vulkan leaves both undefined for negative operands, where the IR does not. The optimizer
        // makes `irem` of a division, but an `imod` is the source's own `OpSMod`.
        Irem => return None,
        Imod if !profile.has_source() => return None,
        Fquantize2f16 if bits == 32 => Selection::Single(Single::Core(Op::QuantizeToF16)),
        BitCount if bits == 32 => Selection::Single(Single::Core(Op::BitCount)),
        CubeFaceIndex if has_cubes => Selection::Single(Single::Gcn(AmdGcnShader::CubeFaceIndexAMD)),
        CubeFaceCoord if has_cubes => Selection::Single(Single::Gcn(AmdGcnShader::CubeFaceCoordAMD)),
        Fsat => Selection::Saturate,
        FrexpSig | FrexpExp => Selection::Frexp,
        ImulHigh => Selection::HighPart(Op::SMulExtended),
        UmulHigh => Selection::HighPart(Op::UMulExtended),
        UaddCarry => Selection::HighPart(Op::IAddCarry),
        UsubBorrow => Selection::HighPart(Op::ISubBorrow),
        UbitfieldExtract => Selection::BitField(Op::BitFieldUExtract),
        IbitfieldExtract => Selection::BitField(Op::BitFieldSExtract),
        BitfieldInsert => Selection::BitField(Op::BitFieldInsert),
        ExtractU8 if bits == 32 => Selection::Extract(Op::BitFieldUExtract, 8),
        ExtractI8 if bits == 32 => Selection::Extract(Op::BitFieldSExtract, 8),
        ExtractU16 if bits == 32 => Selection::Extract(Op::BitFieldUExtract, 16),
        ExtractI16 if bits == 32 => Selection::Extract(Op::BitFieldSExtract, 16),
        Sdot4x8Iadd | Sdot4x8IaddSat => packed_dot(profile, 8, [true, true])?,
        Udot4x8Uadd | Udot4x8UaddSat => packed_dot(profile, 8, [false, false])?,
        Sudot4x8Iadd | Sudot4x8IaddSat => packed_dot(profile, 8, [true, false])?,
        Sdot2x16Iadd | Sdot2x16IaddSat => packed_dot(profile, 16, [true, true])?,
        Udot2x16Uadd | Udot2x16UaddSat => packed_dot(profile, 16, [false, false])?,
        PackHalf2x16Split | UnpackHalf2x16SplitX | UnpackHalf2x16SplitY => Selection::SplitHalves,
        _ => Selection::Single(
            (glsl_instruction(op, bits, flags).map(Single::Glsl))
                .or(core_instruction(op).map(Single::Core))?,
        ),
    })
}

fn conversion(profile: &Profile, conversion: Conversion) -> Option<Selection> {
    let is_held = [conversion.source(), conversion.destination()].iter().all(|ty| match ty.bits() {
        _ if ty.base() == BaseType::Bool => false,
        8 | 16 => true,
        bits => !profile.lacks(ty.base(), bits),
    });
    let is_plain = conversion.rounding() == Rounding::Unspecified && !conversion.saturates();
    (is_held && is_plain).then_some(Selection::Convert(conversion))
}

/// Whether the dot products of bytes take them packed in a word, rather than as a vector.
pub(crate) fn takes_packed_fields(profile: &Profile, width: u8) -> bool {
    width == 8 && profile.has(Capability::DotProductInput4x8BitPacked)
}

fn packed_dot(profile: &Profile, width: u8, signed: [bool; 2]) -> Option<Selection> {
    let inputs = if width == 8 { Capability::DotProductInput4x8Bit } else { Capability::DotProductInputAll };
    let takes_vectors = profile.computes(Class::Uint, width) && profile.has(inputs);
    let exists =
        profile.has(Capability::DotProduct) && (takes_vectors || takes_packed_fields(profile, width));
    exists.then_some(Selection::PackedDot(width, signed))
}

fn small_floats(profile: &Profile, op: AluOp) -> Option<Selection> {
    use {AluOp::*, Capability as C, Class::*};
    let dot = |capability, op, classes| profile.has(capability).then_some(Selection::SmallDot(op, classes));
    let (has_bfloat, has_float8) = (profile.computes(BFloat, 16), profile.computes(E4m3, 8));
    match op {
        Bf2f => has_bfloat.then_some(Selection::Decode(BFloat)),
        E4m3ToF32 => has_float8.then_some(Selection::Decode(E4m3)),
        E5m2ToF32 => has_float8.then_some(Selection::Decode(E5m2)),
        F2bf => has_bfloat.then_some(Selection::Encode(BFloat)),
        F2e4m3 | F2e4m3Sat => has_float8.then_some(Selection::Encode(E4m3)),
        F2e5m2 | F2e5m2Sat => has_float8.then_some(Selection::Encode(E5m2)),
        Bfdot2 | Bfdot3 | Bfdot4 => dot(C::BFloat16DotProductKHR, Op::Dot, &[BFloat; 2]),
        Fdot2F16F32 => dot(C::DotProductFloat16AccFloat32VALVE, Op::FDot2MixAcc32VALVE, &[Float; 3]),
        Fdot2F16F16 => dot(C::DotProductFloat16AccFloat16VALVE, Op::FDot2MixAcc16VALVE, &[Float; 3]),
        Fdot2BfF32 => dot(C::DotProductBFloat16AccVALVE, Op::FDot2MixAcc32VALVE, &[BFloat, BFloat, Float]),
        Fdot2BfBf => dot(C::DotProductBFloat16AccVALVE, Op::FDot2MixAcc16VALVE, &[BFloat; 3]),
        Fdot4E4m3F32 => dot(C::DotProductFloat8AccFloat32VALVE, Op::FDot4MixAcc32VALVE, &[E4m3, E4m3, Float]),
        Fdot4E5m2F32 => dot(C::DotProductFloat8AccFloat32VALVE, Op::FDot4MixAcc32VALVE, &[E5m2, E5m2, Float]),
        Fdot4E4m3E5m2F32 => {
            dot(C::DotProductFloat8AccFloat32VALVE, Op::FDot4MixAcc32VALVE, &[E4m3, E5m2, Float])
        }
        _ => None,
    }
}
