//! Tells Nacre what the machine can do.

use nacre::ir::{AddressFormat, AddressSpace, AluOp, Robustness, Target};

use crate::machine::Opcode;

/// The instruction for an operation on 32-bit operands.
pub(crate) fn opcode(op: AluOp) -> Option<Opcode> {
    Some(match op {
        AluOp::Iadd => Opcode::Add,
        AluOp::Isub => Opcode::Sub,
        AluOp::Imul => Opcode::Mul,
        AluOp::UmulHigh => Opcode::MulHigh,
        AluOp::Iand => Opcode::And,
        AluOp::Ior => Opcode::Or,
        AluOp::Ixor => Opcode::Xor,
        AluOp::Ishl => Opcode::ShiftLeft,
        AluOp::Ushr => Opcode::ShiftRight,
        AluOp::Ishr => Opcode::ShiftRightSigned,
        AluOp::Ieq => Opcode::Equal,
        AluOp::Ilt => Opcode::LessSigned,
        AluOp::Ult => Opcode::Less,
        AluOp::Bcsel => Opcode::Select,
        AluOp::Fadd => Opcode::FloatAdd,
        AluOp::Fmul => Opcode::FloatMul,
        AluOp::Fdiv => Opcode::FloatDiv,
        AluOp::Ffma => Opcode::FloatFma,
        AluOp::Fmin => Opcode::FloatMin,
        AluOp::Fmax => Opcode::FloatMax,
        AluOp::Fsqrt => Opcode::FloatSqrt,
        AluOp::Ftrunc => Opcode::FloatTrunc,
        AluOp::Feq => Opcode::FloatEqual,
        AluOp::Flt => Opcode::FloatLess,
        AluOp::Fge => Opcode::FloatAtLeast,
        AluOp::I2f32 => Opcode::SignedToFloat,
        AluOp::U2f32 => Opcode::UnsignedToFloat,
        AluOp::F2i32 => Opcode::FloatToSigned,
        AluOp::F2u32 => Opcode::FloatToUnsigned,
        _ => return None,
    })
}

pub(crate) fn target() -> Target {
    let mut target = Target::minimal();
    target.set_operations(|op, bits, _| match op {
        // These only rename registers, or mask one.
        _ if op.is_vec() => true,
        AluOp::Imov | AluOp::Pack64_2x32Split | AluOp::Unpack64_2x32SplitX | AluOp::Unpack64_2x32SplitY => {
            true
        }
        AluOp::U2u32 => bits < 32,
        AluOp::U2u8 | AluOp::U2u16 => bits == 32,
        // A boolean is a register that holds 0 or 1.
        AluOp::Iand | AluOp::Ior | AluOp::Ixor | AluOp::Ieq => bits == 1 || bits == 32,
        _ => bits == 32 && opcode(op).is_some(),
    });
    target.set_accesses(|access| access.bits == 32 && access.lanes == 1 && access.alignment >= 4);
    // A resource is a number, which the layout gives. A buffer is reached by its address and an offset, and since the
    // machine checks no bounds, Nacre puts tests in the code.
    (target.numeric_handles, target.based_accesses) = (true, true);
    for space in [AddressSpace::Uniform, AddressSpace::Storage] {
        target.set_address_format(space, AddressFormat::Global);
        target.set_robustness(space, Robustness::Robust2);
    }
    // The machine has only 32-bit words in its records.
    target.stages.split_64_bit_components = true;
    target
}
