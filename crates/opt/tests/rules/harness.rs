//! A small rewriter that applies one set of rules and nothing else, and an evaluator of its code.

use std::collections::HashMap;

use nacre_ir::{
    Body, Build, Builder, Flags, FloatMode, Globals, Instruction, Operation, Rewriter, Source, Target,
    ValueType,
};
use nacre_ir_opcodes::evaluate;

pub(crate) type Simplify = fn(&mut Harness<'_>, &Instruction<'_>) -> Option<Source>;

/// Rules that nest deeper than this are taken to loop.
const DEEPEST: u32 = 24;

pub(crate) struct Harness<'a> {
    builder: Builder<'a>,
    numbered: HashMap<(Operation, Vec<Source>), Source>,
    depth: u32,
    pub(crate) simplify: Simplify,
    pub(crate) target: Target,
    pub(crate) mode: FloatMode,
    pub(crate) used_once: bool,
    pub(crate) fired: Vec<&'static str>,
    pub(crate) looped: bool,
}

impl<'a> Harness<'a> {
    pub(crate) fn new(globals: &'a mut Globals, simplify: Simplify) -> Self {
        Harness {
            builder: Builder::new(globals),
            numbered: HashMap::new(),
            depth: 0,
            simplify,
            target: Target::generic(),
            mode: FloatMode::default(),
            used_once: true,
            fired: Vec::new(),
            looped: false,
        }
    }

    pub(crate) fn lanes(&self, source: Source, inputs: &[Vec<u64>]) -> Vec<u64> {
        lanes(self.body(), self.mode, source, inputs)
    }
}

/// The lanes of `source`, where parameter `i` is `inputs[i]` and an undef is zero.
pub(crate) fn lanes(body: &Body, mode: FloatMode, source: Source, inputs: &[Vec<u64>]) -> Vec<u64> {
    let instruction = body.instruction(source.value);
    let whole = match instruction.operation {
        Operation::Parameter(index) => inputs[index as usize].clone(),
        Operation::Alu(_) => compute(body, mode, &instruction, inputs),
        _ => body.constant(source.value).unwrap_or(&[0; 16]).to_vec(),
    };
    body.explicit(source).swizzle.iter().map(|lane| whole[usize::from(lane)]).collect()
}

fn compute(body: &Body, mode: FloatMode, instruction: &Instruction<'_>, inputs: &[Vec<u64>]) -> Vec<u64> {
    let Operation::Alu(op) = instruction.operation else { panic!("only ALU instructions are built") };
    let read: Vec<_> =
        instruction.operands.iter().map(|&operand| lanes(body, mode, operand, inputs)).collect();
    let is_unsized = op.info().inputs().iter().position(|input| input.bits() == 0);
    let bits = is_unsized.map_or(0, |index| body.source_type(instruction.operands[index]).bits());
    for (input, &operand) in op.info().inputs().iter().zip(instruction.operands) {
        let count = if input.lanes() == 0 { instruction.ty.lanes() } else { input.lanes() };
        assert_eq!(
            body.source_type(operand),
            ValueType::number(input.bits_or(bits), count),
            "an operand of {op}"
        );
    }
    let mut result = vec![0; instruction.ty.lanes().into()];
    evaluate(op, bits, &read.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut result, mode);
    result
}

impl Build for Harness<'_> {
    fn body(&self) -> &Body {
        self.builder.body()
    }

    fn body_mut(&mut self) -> &mut Body {
        self.builder.body_mut()
    }

    fn globals(&self) -> &Globals {
        self.builder.globals()
    }

    fn globals_mut(&mut self) -> &mut Globals {
        self.builder.globals_mut()
    }

    fn flags(&self) -> Flags {
        self.builder.flags()
    }

    fn set_flags(&mut self, flags: Flags) {
        self.builder.set_flags(flags);
    }

    fn emit(&mut self, instruction: Instruction<'_>) -> Source {
        if instruction.operands.iter().all(|operand| self.body().constant(operand.value).is_some()) {
            let lanes = compute(self.body(), self.mode, &instruction, &[]);
            let constant = self.constant(instruction.ty.bits(), &lanes);
            return self.body().explicit(constant.into());
        }
        self.looped |= self.depth == DEEPEST;
        self.depth += 1;
        let simpler = if self.looped { None } else { (self.simplify)(self, &instruction) };
        self.depth -= 1;
        if let Some(simpler) = simpler {
            assert_eq!(self.ty(simpler), instruction.ty, "after {:?}", self.fired);
            return simpler;
        }
        let key = (instruction.operation, instruction.operands.to_vec());
        *self.numbered.entry(key).or_insert_with(|| self.builder.emit(instruction))
    }
}

impl Rewriter for Harness<'_> {
    fn target(&self) -> &Target {
        &self.target
    }

    fn float_mode(&self) -> FloatMode {
        self.mode
    }

    fn fire(&mut self, name: &'static str) -> bool {
        self.fired.push(name);
        true
    }

    fn is_used_once(&self, _: Source) -> bool {
        self.used_once
    }
}

/// A xorshift generator.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next() as usize % choices.len()]
    }

    /// A lane that is often an edge of the integers or the floats.
    pub(crate) fn lane(&mut self, bits: u8) -> u64 {
        let float = self.pick(&[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -2.5, 1e-6, 6e4, f64::INFINITY, f64::NAN]);
        let (top, any) = (1 << (bits - 1), self.next());
        let float = nacre_ir_opcodes::float_to_bits(float, bits.max(16));
        self.pick(&[0, 1, u64::MAX, any % 40, any % 9, 255, top, top - 1, any, float, float])
            & u64::MAX >> (64 - bits)
    }
}
