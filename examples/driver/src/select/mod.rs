//! Selects the machine's instructions for a lowered shader.
//!
//! A value is a list of words: one for each lane, or two for a lane of 64 bits. A narrower lane is
//! kept zero-extended. Each block is a label.

mod memory;
mod stages;

use nacre::ir::text::Listing;
use nacre::ir::{
    AddressSpace, AluOp, Block, Body, Operation, Shader, SideTable, Source, Terminator, Value, Variable,
};

use crate::machine::Operand::{self, Immediate, Register};
use crate::machine::{Instruction, OWN_SEGMENTS, Opcode, Program};
use crate::operations::MAD;
use crate::target::opcode;

struct Selector<'a> {
    shader: &'a Shader,
    body: &'a Body,
    program: Program,
    words: SideTable<Value, Vec<Operand>>,
}

pub(crate) fn select(shader: &Shader) -> Result<Program, String> {
    let (function, body) = (shader.entry_point().function, shader.body());
    if shader.entry_point().workgroup_size().is_some_and(|size| size != [1, 1, 1]) {
        return Err("the machine runs workgroups of one invocation".into());
    }
    let mut selector =
        Selector { shader, body, program: Program::default(), words: body.value_table(Vec::new()) };
    for value in body.values() {
        selector.words[value] = selector.declare(value);
    }
    for block in body.blocks() {
        selector.program.labels.push(selector.program.code.len());
        for value in body.instructions(block).filter(|&value| body.operation(value) != Operation::Phi) {
            selector.words[value] = selector.instruction(value).ok_or_else(|| {
                format!("the machine cannot do `{}`", Listing::new(shader).instruction(function, value))
            })?;
        }
        selector.terminator(block);
    }
    Ok(selector.program)
}

impl Selector<'_> {
    fn words_in_lane(&self, value: Value) -> usize {
        if self.body.ty(value).bits() == 64 { 2 } else { 1 }
    }

    fn register(&mut self) -> usize {
        self.program.registers += 1;
        self.program.registers - 1
    }

    /// The words of a value that no instruction of the machine computes.
    fn declare(&mut self, value: Value) -> Vec<Operand> {
        let each = self.words_in_lane(value);
        let count = each * usize::from(self.body.ty(value).lanes());
        match (self.body.operation(value), self.body.constant(value)) {
            (_, Some(lanes)) => {
                (0..count).map(|at| Immediate((lanes[at / each] >> (at % each * 32)) as u32)).collect()
            }
            (Operation::Undef, _) => vec![Immediate(0); count],
            (Operation::Phi, _) => (0..count).map(|_| Register(self.register())).collect(),
            (Operation::Variable(variable), _) if self.body.use_count(value) > 0 => {
                self.segment(variable).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn segment(&mut self, variable: Variable) -> Option<Operand> {
        let globals = self.shader.globals();
        let data = &globals[variable];
        let bytes = match data.space {
            AddressSpace::Constant => nacre::lower::initial_bytes(globals, variable)?,
            AddressSpace::Function | AddressSpace::Private | AddressSpace::Workgroup => {
                vec![0; globals.types().size(data.ty) as usize]
            }
            _ => return None,
        };
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        self.program.segments.push(bytes.chunks(4).map(word).collect());
        Some(Immediate(OWN_SEGMENTS + self.program.segments.len() as u32 - 1))
    }

    fn read(&self, source: Source) -> Vec<Operand> {
        let (words, each) = (&self.words[source.value], self.words_in_lane(source.value));
        match source.swizzle.count() {
            0 => words.clone(),
            _ => source
                .swizzle
                .iter()
                .flat_map(|lane| &words[usize::from(lane) * each..][..each])
                .copied()
                .collect(),
        }
    }

    fn compute(&mut self, opcode: Opcode, operands: &[Operand]) -> Operand {
        let result = self.register();
        self.program.code.push(Instruction::Compute { opcode, result, operands: operands.to_vec() });
        Register(result)
    }

    fn instruction(&mut self, value: Value) -> Option<Vec<Operand>> {
        let instruction = self.body.instruction(value);
        let words: Vec<Operand> = instruction.operands.iter().flat_map(|&source| self.read(source)).collect();
        let word = match (instruction.operation, &words[..]) {
            (Operation::Alu(AluOp::Imov | AluOp::U2u32 | AluOp::Pack64_2x32Split), _) => return Some(words),
            (Operation::Alu(op), _) if op.is_vec() => return Some(words),
            (Operation::Alu(AluOp::Unpack64_2x32SplitX), &[low, _]) => low,
            (Operation::Alu(AluOp::Unpack64_2x32SplitY), &[_, high]) => high,
            (Operation::Alu(AluOp::U2u8), &[word]) => self.compute(Opcode::And, &[word, Immediate(0xff)]),
            (Operation::Alu(AluOp::U2u16), &[word]) => self.compute(Opcode::And, &[word, Immediate(0xffff)]),
            (Operation::Alu(op), _) => self.compute(opcode(op)?, &words),
            (Operation::Extension(MAD), _) => self.compute(Opcode::MulAdd, &words),
            (Operation::Texture(texture), _) => return self.texture(texture, instruction),
            (Operation::Intrinsic(intrinsic), _) => {
                return self
                    .memory(intrinsic, instruction, &words)
                    .or_else(|| self.interface(intrinsic, instruction, &words));
            }
            _ => return None,
        };
        Some(vec![word])
    }

    /// Gives the phis of `target` their operands. All are read before any is written.
    fn copy_to_phis(&mut self, target: Block, edge: usize) {
        let mut moves = Vec::new();
        for phi in self.body.phis(target) {
            for (to, from) in self.read(phi.into()).into_iter().zip(self.read(self.body.operands(phi)[edge]))
            {
                let Register(result) = to else { unreachable!("a phi has registers") };
                let saved = if let Immediate(_) = from { from } else { self.compute(Opcode::Move, &[from]) };
                moves.push(Instruction::Compute { opcode: Opcode::Move, result, operands: vec![saved] });
            }
        }
        self.program.code.extend(moves);
    }

    fn terminator(&mut self, block: Block) {
        if let Terminator::Enter(construct) = self.body.terminator(block) {
            self.body.arms(construct).iter().for_each(|&arm| self.copy_to_phis(arm, 0));
            // The first arm follows. Only an `if` has a second.
            if let (Some(condition), &[_, otherwise]) =
                (self.body.block_operand(block), self.body.arms(construct))
            {
                self.program
                    .code
                    .push(Instruction::JumpUnless(self.read(condition.into())[0], otherwise.index()));
            }
        } else if let Some((target, edge)) = self.body.jump(block) {
            self.copy_to_phis(target, edge);
            if target != block.next() {
                self.program.code.push(Instruction::JumpUnless(Immediate(0), target.index()));
            }
        } else {
            self.program.code.push(Instruction::Halt);
        }
    }
}
