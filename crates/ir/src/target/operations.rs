//! The presets' tables of native operations, which are worked out at compile time.

use nacre_ir_opcodes::AluOp::{self, *};

pub(super) const OPERATIONS: usize = AluOp::ALL.len();
/// Stands for the bit size of an operation that has no unsized operand.
pub(super) const SIZED: u8 = 128;
const ANY: u8 = u8::MAX;

const fn sizes(op: AluOp) -> u8 {
    let info = op.info();
    if !info.is_unsized() {
        return SIZED;
    }
    let (mut sizes, mut bits) = (0, 64);
    while bits > 0 {
        if info.supports_bits(bits) {
            sizes |= bits;
        }
        bits /= 2;
    }
    sizes
}

const fn minimal(op: AluOp) -> u8 {
    match op {
        _ if op.is_vec() || op.info().is_library() || op.info().is_derivative() => ANY,
        Imov | Fmov | Bcsel | B32csel => ANY,
        Pack64_2x32Split | Unpack64_2x32SplitX | Unpack64_2x32SplitY => ANY,
        Fneg | Fabs | Fadd | Fsub | Fmul | Fdiv | Ffma | Fmin | Fmax => ANY,
        Frcp | Fsqrt | Frsq | Fexp2 | Flog2 | Fsin | Fcos => ANY,
        Ffloor | Fceil | Ftrunc | FroundEven => ANY,
        Feq | Fne | Flt | Fge | Feq32 | Fne32 | Flt32 | Fge32 => ANY,
        F2f16 | F2f32 | F2f64 | F2f16Rtne | F2f32Rtne | F2i32 | F2u32 => ANY,
        Iand | Ior | Ixor | Inot => 1 | 32,
        Iadd | Isub | Ineg | Imul | UmulHigh | Ishl | Ishr | Ushr | Imin | Imax | Umin | Umax => 32,
        Ieq | Ine | Ilt | Ige | Ult | Uge | Ieq32 | Ine32 | Ilt32 | Ige32 | Ult32 | Uge32 => 32,
        I2f32 | U2f32 | I2f64 | U2f64 | U2u8 | U2u16 => 32,
        I2i32 | U2u32 => 8 | 16,
        _ => 0,
    }
}

const fn table(only_minimal: bool) -> [u8; OPERATIONS] {
    let mut table = [0; OPERATIONS];
    let mut index = 0;
    while index < OPERATIONS {
        let op = AluOp::ALL[index];
        table[index] = sizes(op) & if only_minimal { minimal(op) } else { ANY };
        index += 1;
    }
    table
}

pub(super) static EVERY_OPERATION: [u8; OPERATIONS] = table(false);
pub(super) const MINIMAL_OPERATIONS: [u8; OPERATIONS] = table(true);
