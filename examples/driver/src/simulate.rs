//! Runs a program. Nothing here comes from Nacre.

use crate::machine::{Instruction, OWN_SEGMENTS, Opcode, Operand, Program};

const MOST_STEPS: u32 = 10_000_000;

impl Program {
    /// Runs one invocation. Each entry of the descriptor table is a position in `buffers`.
    ///
    /// # Errors
    /// If the program uses a descriptor or a buffer that is not there, or does not end.
    pub fn run(&self, table: &[u32], buffers: &mut [Vec<u32>]) -> Result<(), &'static str> {
        let (mut registers, mut own) = (vec![0; self.registers], self.segments.clone());
        let mut position = 0;
        for _ in 0..MOST_STEPS {
            let read = |operand: &Operand| match *operand {
                Operand::Register(register) => registers[register],
                Operand::Immediate(word) => word,
            };
            position += 1;
            match &self.code[position - 1] {
                Instruction::Compute { opcode, result, operands } => {
                    let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or(0, read));
                    registers[*result] = match opcode {
                        Opcode::LoadDescriptor => *table.get(a as usize).ok_or("no such descriptor")?,
                        Opcode::Size => 4 * find(buffers, &mut own, a)?.len() as u32,
                        Opcode::Load => find(buffers, &mut own, a)?.get(b as usize / 4).copied().unwrap_or(0),
                        _ => compute(*opcode, a, b, c),
                    };
                }
                Instruction::Store { segment, offset, value } => {
                    if let Some(word) =
                        find(buffers, &mut own, read(segment))?.get_mut(read(offset) as usize / 4)
                    {
                        *word = read(value);
                    }
                }
                Instruction::JumpUnless(condition, label) if read(condition) == 0 => {
                    position = self.labels[*label]
                }
                Instruction::JumpUnless(..) => {}
                Instruction::Halt => return Ok(()),
            }
        }
        Err("the program does not end")
    }
}

fn find<'a>(
    buffers: &'a mut [Vec<u32>],
    own: &'a mut [Vec<u32>],
    segment: u32,
) -> Result<&'a mut Vec<u32>, &'static str> {
    match segment.checked_sub(OWN_SEGMENTS) {
        Some(index) => own.get_mut(index as usize),
        None => buffers.get_mut(segment as usize),
    }
    .ok_or("no such buffer")
}

fn compute(opcode: Opcode, a: u32, b: u32, c: u32) -> u32 {
    let [x, y, z] = [a, b, c].map(f32::from_bits);
    match opcode {
        Opcode::Move => a,
        Opcode::Add => a.wrapping_add(b),
        Opcode::Sub => a.wrapping_sub(b),
        Opcode::Mul => a.wrapping_mul(b),
        Opcode::MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Opcode::MulAdd => a.wrapping_mul(b).wrapping_add(c),
        Opcode::And => a & b,
        Opcode::Or => a | b,
        Opcode::Xor => a ^ b,
        Opcode::ShiftLeft => a.wrapping_shl(b),
        Opcode::ShiftRight => a.wrapping_shr(b),
        Opcode::ShiftRightSigned => (a as i32).wrapping_shr(b) as u32,
        Opcode::Equal => (a == b).into(),
        Opcode::Less => (a < b).into(),
        Opcode::LessSigned => ((a as i32) < b as i32).into(),
        Opcode::Select if a == 0 => c,
        Opcode::Select => b,
        Opcode::FloatAdd => (x + y).to_bits(),
        Opcode::FloatMul => (x * y).to_bits(),
        Opcode::FloatDiv => (x / y).to_bits(),
        Opcode::FloatFma => x.mul_add(y, z).to_bits(),
        // Of two zeroes, the negative one is the lesser.
        Opcode::FloatMin if x == y => a | b,
        Opcode::FloatMax if x == y => a & b,
        Opcode::FloatMin => x.min(y).to_bits(),
        Opcode::FloatMax => x.max(y).to_bits(),
        Opcode::FloatSqrt => x.sqrt().to_bits(),
        Opcode::FloatTrunc => x.trunc().to_bits(),
        Opcode::FloatEqual => (x == y).into(),
        Opcode::FloatLess => (x < y).into(),
        Opcode::FloatAtLeast => (x >= y).into(),
        Opcode::SignedToFloat => (a as i32 as f32).to_bits(),
        Opcode::UnsignedToFloat => (a as f32).to_bits(),
        Opcode::FloatToSigned => x as i32 as u32,
        Opcode::FloatToUnsigned => x as u32,
        Opcode::LoadDescriptor | Opcode::Size | Opcode::Load => unreachable!("it is no arithmetic"),
    }
}
