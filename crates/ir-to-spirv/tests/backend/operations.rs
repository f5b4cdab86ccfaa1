//! A shader for each ALU operation, with inputs and the evaluator's results for them.

use std::fmt::Write;

use nacre_ir::{AluOp, FloatMode, Module};
use nacre_ir_opcodes::{AluOperand, BaseType, evaluate, float_from_bits, float_to_bits};

const SAMPLES: usize = 12;
/// The bytes for one operand of one sample.
const STRIDE: usize = 32;

const FLOATS: [f64; 13] = [0.3, -1.5, 2.5, 0.0, 100.7, -0.6, 1.0, 3.5, 0.001, -7.25, 70000.1, 0.3, -300.2];
const INTEGERS: [i64; 13] =
    [1, 0, -1, 5, 0x7fff_ffff, 0x8000_8000, 0x1234_5678_9abc_def0, 16, -77, 3, i64::MIN, 0x80, 127];

pub(crate) struct Trial {
    pub(crate) op: AluOp,
    pub(crate) bits: u8,
    /// Whether the module may only store narrow types, and has no 64-bit integers.
    pub(crate) restricted: bool,
}

impl Trial {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let ops = AluOp::ALL.iter().copied().filter(|op| {
            let info = op.info();
            let is_wide = info.inputs().iter().chain([&info.output()]).any(|operand| operand.lanes() > 4);
            !info.is_derivative() && !info.is_library() && !is_wide
        });
        let sized = ops.flat_map(|op| [1, 8, 16, 32, 64].map(|bits| (op, bits)));
        let sized =
            sized.filter(
                |(op, bits)| {
                    if op.info().is_unsized() { op.info().supports_bits(*bits) } else { *bits == 32 }
                },
            );
        let trials =
            sized.flat_map(|(op, bits)| [false, true].map(|restricted| Self { op, bits, restricted }));
        trials.filter(|trial| {
            let sizes: Vec<u8> = trial.operands().map(|operand| operand.bits_or(trial.bits)).collect();
            !trial.restricted || sizes.iter().any(|bits| matches!(bits, 8 | 16 | 64))
        })
    }

    pub(crate) fn name(&self) -> String {
        format!("{}.{}{}", self.op, self.bits, if self.restricted { ".restricted" } else { "" })
    }

    /// The inputs, and then the result.
    fn operands(&self) -> impl Iterator<Item = AluOperand> {
        self.op.info().inputs().iter().copied().chain([self.op.info().output()])
    }

    fn lanes(operand: AluOperand) -> usize {
        if operand.lanes() == 0 { 2 } else { operand.lanes().into() }
    }

    fn stored_bits(&self, operand: AluOperand) -> usize {
        Some(operand.bits_or(self.bits)).filter(|bits| *bits != 1).unwrap_or(32).into()
    }

    pub(crate) fn module(&self) -> Module {
        let mut text = String::from(
            "nacre 1\nspirv 1.5\ncapability Shader, Float64, StorageBuffer8BitAccess, StorageBuffer16BitAccess",
        );
        text += if self.restricted { "\n" } else { ", Int8, Int16, Int64, Float16\n" };
        text += "struct $Data [Block] {\n";
        let count = self.op.info().inputs().len();
        for (index, operand) in self.operands().enumerate() {
            let bits = self.stored_bits(operand);
            let kind = match operand.base() {
                BaseType::Float => 'f',
                _ if bits == 64 && self.restricted => 'f',
                BaseType::Int => 'i',
                _ => 'u',
            };
            let lanes = Some(Self::lanes(operand))
                .filter(|lanes| *lanes > 1)
                .map_or(String::new(), |lanes| format!("x{lanes}"));
            let offset = index * SAMPLES * STRIDE;
            writeln!(
                text,
                "m{index}: array<{kind}{bits}{lanes}, {SAMPLES}, stride {STRIDE}> offset {offset}"
            )
            .unwrap();
        }
        text += "}\nvar @data: storage $Data [Binding 0, DescriptorSet 0]\n";
        text += "var @index: input u32 [BuiltIn LocalInvocationIndex]\n";
        writeln!(
            text,
            "entry compute @main (@index) [LocalSize {SAMPLES} 1 1]\nfn @main() {{\n%i = load @index"
        )
        .unwrap();
        for (index, operand) in self.operands().enumerate() {
            writeln!(text, "%m{index} = member @data, m{index}\n%p{index} = element %m{index}, %i").unwrap();
            let is_bit = operand.bits_or(self.bits) == 1;
            if index < count {
                writeln!(
                    text,
                    "%w{index} = load %p{index}\n%v{index} = {} %w{index}",
                    if is_bit { "i2b1" } else { "imov" }
                )
                .unwrap();
            } else {
                let sources: Vec<String> = (0..count).map(|index| format!("%v{index}")).collect();
                writeln!(text, "%r = {} {}", self.op, sources.join(", ")).unwrap();
                writeln!(text, "%s = {} %r\nstore %p{index}, %s\n}}", if is_bit { "b2i32" } else { "imov" })
                    .unwrap();
            }
        }
        let module: Module = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
        module
    }

    /// One lane of an input, which avoids what SPIR-V leaves undefined.
    fn input(&self, index: usize, sample: usize, lane: usize) -> u64 {
        use AluOp::*;
        let (operand, name) = (self.op.info().inputs()[index], self.op.name());
        let (bits, pick) =
            (operand.bits_or(self.bits), (sample * (index + 1) + 5 * lane + 2 * index) % FLOATS.len());
        let mask = u64::MAX >> (64 - bits);
        if operand.base() == BaseType::Float {
            let number = FLOATS[pick];
            let positive = matches!(self.op, Fsqrt | Frsq | Flog2 | Fpow | Frcp)
                || matches!(self.op, Fdiv | Fmod | Frem) && index == 1;
            let is_rounded = self.op.info().is_conversion() && !self.op.info().has_undefined_corner()
                || name.starts_with("f2bf");
            let number = if number.abs() > 10.0 && !is_rounded { number % 8.0 } else { number };
            let number =
                if self.op.info().has_undefined_corner() && (name.starts_with("f2u") || name == "f2i1") {
                    number.abs()
                } else {
                    number
                };
            let number = if name.ends_with('1') && self.op.info().has_undefined_corner() {
                number.fract()
            } else {
                number
            };
            return float_to_bits(if positive { number.abs() + 0.75 } else { number }, bits);
        }
        let number = INTEGERS[pick] as u64 & mask;
        match (self.op, index) {
            _ if operand.base() == BaseType::Bool => (number & 1) * mask,
            (Idiv | Udiv | Umod | Irem | Imod, 1) => (number % 50 + 1) & mask | u64::from(bits == 1),
            (Ldexp, 1) => number % 5,
            (UbitfieldExtract | IbitfieldExtract, 1 | 2) | (BitfieldInsert, 2 | 3) => number % 17,
            _ if name.contains("bf") && bits == 16 => float_to_bits(FLOATS[pick] % 8.0, 32) >> 16,
            _ if name.starts_with("unpack_half") => number & 0xbfff_bfff,
            _ => number,
        }
    }

    pub(crate) fn buffer(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.operands().count() * SAMPLES * STRIDE];
        for (index, &operand) in self.op.info().inputs().iter().enumerate() {
            let size = self.stored_bits(operand) / 8;
            for (sample, lane) in
                (0..SAMPLES).flat_map(|sample| (0..Self::lanes(operand)).map(move |lane| (sample, lane)))
            {
                let start = (index * SAMPLES + sample) * STRIDE + lane * size;
                bytes[start..start + size]
                    .copy_from_slice(&self.input(index, sample, lane).to_le_bytes()[..size]);
            }
        }
        bytes
    }

    /// Compares the buffer after a run with the evaluator.
    pub(crate) fn check(&self, bytes: &[u8]) -> Result<(), String> {
        let info = self.op.info();
        let (output, size) = (info.output(), self.stored_bits(info.output()) / 8);
        for sample in 0..SAMPLES {
            let input = |(index, operand): (usize, &AluOperand)| {
                (0..Self::lanes(*operand)).map(|lane| self.input(index, sample, lane)).collect()
            };
            let inputs: Vec<Vec<u64>> = info.inputs().iter().enumerate().map(input).collect();
            let mut expected = vec![0; Self::lanes(output)];
            evaluate(
                self.op,
                self.bits,
                &inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                &mut expected,
                FloatMode::default(),
            );
            for (lane, &expected) in expected.iter().enumerate() {
                let start = (info.inputs().len() * SAMPLES + sample) * STRIDE + lane * size;
                let found =
                    bytes[start..start + size].iter().rev().fold(0, |all, byte| all << 8 | u64::from(*byte));
                let is_near = output.base() == BaseType::Float && !self.op.name().starts_with("f2f") && {
                    let [found, expected] =
                        [found, expected].map(|lane| float_from_bits(lane, 8 * size as u8));
                    (found - expected).abs() <= (expected.abs() + 1.0) * if size == 2 { 1e-2 } else { 1e-5 }
                };
                if found != expected && !is_near {
                    return Err(format!(
                        "{}: lane {lane} of {inputs:x?} is {found:#x}, not {expected:#x}",
                        self.name()
                    ));
                }
            }
        }
        Ok(())
    }
}
