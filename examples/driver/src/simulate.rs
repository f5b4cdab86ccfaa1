//! Runs a program. Nothing here comes from Nacre.

use crate::machine::{
    Descriptor, INPUT, Instruction, OUTPUT, OWN_SEGMENTS, Opcode, Operand, Program, Record,
};

const MOST_STEPS: u32 = 10_000_000;

impl Program {
    /// Runs one invocation with a table of descriptors, and gives its outputs. `input` is a vertex's record of
    /// attributes; for a fragment, it is the records of three vertices and then the weights of the last two.
    ///
    /// # Errors
    /// If the program reaches outside its memory, uses a descriptor that is not there, or does not end.
    pub fn run(&self, table: &mut [Descriptor], input: &[u32]) -> Result<Record, &'static str> {
        let mut memory = Memory { table, input: input.to_vec(), output: [0; _], own: self.segments.clone() };
        let (mut registers, mut position) = (vec![0; self.registers], 0);
        for _ in 0..MOST_STEPS {
            let read = |operand: &Operand| match *operand {
                Operand::Register(register) => registers[register],
                Operand::Immediate(word) => word,
            };
            position += 1;
            match &self.code[position - 1] {
                Instruction::Compute { opcode, result, operands } => {
                    let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or(0, read));
                    registers[*result] = match *opcode {
                        Opcode::Size => 4 * memory.segment(a)?.len() as u32,
                        Opcode::Load => *memory.word(a, b)?,
                        Opcode::Sample(channel) => {
                            memory.sample(a, [b, c].map(f32::from_bits), channel)?.to_bits()
                        }
                        opcode => compute(opcode, a, b, c),
                    };
                }
                Instruction::Store { segment, offset, value } => {
                    *memory.word(read(segment), read(offset))? = read(value)
                }
                Instruction::JumpUnless(condition, label) if read(condition) == 0 => {
                    position = self.labels[*label]
                }
                Instruction::JumpUnless(..) => {}
                Instruction::Halt => return Ok(memory.output),
            }
        }
        Err("the program does not end")
    }
}

struct Memory<'a> {
    table: &'a mut [Descriptor],
    input: Vec<u32>,
    output: Record,
    own: Vec<Vec<u32>>,
}

impl Memory<'_> {
    fn segment(&mut self, number: u32) -> Result<&mut [u32], &'static str> {
        match (number, self.table.get_mut(number as usize)) {
            (INPUT, _) => Ok(&mut self.input),
            (OUTPUT, _) => Ok(&mut self.output),
            (OWN_SEGMENTS.., _) => {
                Ok(self.own.get_mut((number - OWN_SEGMENTS) as usize).ok_or("no such segment")?)
            }
            (_, Some(Descriptor::Buffer(words))) => Ok(words),
            _ => Err("no such buffer"),
        }
    }

    /// The machine checks no bounds for a program: it faults.
    fn word(&mut self, segment: u32, offset: u32) -> Result<&mut u32, &'static str> {
        self.segment(segment)?.get_mut(offset as usize / 4).ok_or("an access outside its segment")
    }

    /// One channel of an image that repeats, filtered between four texels.
    fn sample(&self, descriptor: u32, coordinate: [f32; 2], channel: u8) -> Result<f32, &'static str> {
        let Some(Descriptor::Image { side, texels }) = self.table.get(descriptor as usize) else {
            return Err("no such image");
        };
        let [x, y] = coordinate.map(|along| along * *side as f32 - 0.5);
        let wrap = |at: f32| (at.floor() as i64).rem_euclid(*side as i64) as usize;
        let texel = |x: f32, y: f32| texels[wrap(y) * side + wrap(x)][usize::from(channel)];
        let mix = |first: f32, second: f32, at: f32| first + (second - first) * (at - at.floor());
        let row = |y: f32| mix(texel(x, y), texel(x + 1.0, y), x);
        Ok(mix(row(y), row(y + 1.0), y))
    }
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
        Opcode::Size | Opcode::Load | Opcode::Sample(_) => unreachable!("it is no arithmetic"),
    }
}
