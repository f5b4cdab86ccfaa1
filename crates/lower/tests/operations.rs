//! Every expansion of an ALU operation against the evaluator.

use fastrand::Rng;
use nacre_ir::AluOp::{self, *};
use nacre_ir::{
    Body, Build, Builder, Flags, FloatMode, FunctionData, Module, Operation, Parameter, Pass, PassContext,
    Source, Target, Value, ValueType,
};
use nacre_ir_opcodes::{AluOperand, BaseType, Denormals, Rounding, evaluate, float_from_bits, float_to_bits};
use nacre_lower::Lowering;

/// A lane, most often at or beside a place where something changes.
fn lane(random: &mut Rng, base: BaseType, bits: u8) -> u64 {
    let mask = u64::MAX >> (64 - bits);
    let sign = |random: &mut Rng| if random.u64(..2) == 0 { 1.0 } else { -1.0 };
    let nudge = random.u64(..3).wrapping_sub(1);
    mask & match (base, random.u64(..8)) {
        (BaseType::Bool, _) => random.u64(..2).wrapping_neg(),
        (BaseType::Float, 0) => {
            let special = [0.0, f64::INFINITY, f64::NAN, 1.0, 448.0, 464.0, 57344.0, 65504.0, 65520.0];
            float_to_bits(special[random.u64(..9) as usize] * sign(random), bits)
        }
        (BaseType::Float, 1) => float_to_bits(random.u64(..600) as f64 / 2.0 * sign(random), bits),
        (BaseType::Float, 2) => {
            float_to_bits(2f64.powi(random.u64(..100) as i32 - 30) * sign(random), bits).wrapping_add(nudge)
        }
        (BaseType::Float, 3 | 4) => {
            let digits = (random.u64(..) >> 11 >> random.u64(..50)) as f64;
            let scale = 2f64.powi(random.u64(..100) as i32 - 30 - digits.max(1.0).log2() as i32);
            float_to_bits(digits * scale * sign(random), bits).wrapping_add(nudge * random.u64(..2))
        }
        (_, 0 | 1) => random.u64(..36),
        (_, 2) => (1u64 << random.u8(..bits)).wrapping_add(nudge),
        (_, 3) => (u64::MAX << random.u8(..bits)).wrapping_add(nudge),
        (_, 4) => (random.u64(..) >> 52).wrapping_sub(2048),
        (_, 5) => (random.u64(..) & mask) >> random.u8(..bits),
        (_, 6) => ((random.u64(..) >> random.u64(..64)) << random.u8(..bits)).wrapping_add(nudge),
        _ => random.u64(..),
    }
}

fn run(body: &Body, arguments: &[Vec<u64>], mode: FloatMode) -> Vec<u64> {
    let mut values = vec![[0; 16]; body.value_bound()];
    let read = |values: &[[u64; 16]], source: Source| -> Vec<u64> {
        let lanes = match body.operation(source.value) {
            Operation::Parameter(index) => &arguments[index as usize][..],
            _ => body.constant(source.value).unwrap_or(&values[source.value.index()]),
        };
        body.explicit(source).swizzle.iter().map(|lane| lanes[usize::from(lane)]).collect()
    };
    let entry = nacre_ir::Block::ENTRY;
    for value in body.instructions(entry) {
        let (op, bits) = operation(body, value);
        let inputs: Vec<Vec<u64>> =
            body.operands(value).iter().map(|&source| read(&values, source)).collect();
        let output = &mut values[value.index()][..body.ty(value).lanes().into()];
        evaluate(op, bits, &inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(), output, mode);
    }
    read(&values, body.block_operand(entry).unwrap().into())
}

fn operation(body: &Body, value: Value) -> (AluOp, u8) {
    let Operation::Alu(op) = body.operation(value) else { panic!("not arithmetic") };
    let position = op.info().inputs().iter().position(|input| input.bits() == 0);
    (op, position.map_or(32, |position| body.ty(body.operand(value, position)).bits()))
}

fn type_of(operand: AluOperand, bits: u8, lanes: u8) -> ValueType {
    ValueType::number(operand.bits_or(bits), if operand.lanes() == 0 { lanes } else { operand.lanes() })
}

/// A function that is one operation. Its last operand is `constant`, if that is given.
fn module_of(op: AluOp, bits: u8, lanes: u8, constant: Option<&[u64]>, mode: FloatMode) -> Module {
    let mut module = Module::default();
    let mut function = FunctionData::default();
    function.parameters =
        op.info().inputs().iter().map(|&it| Parameter::new(type_of(it, bits, lanes))).collect();
    let mut builder = Builder::new(module.globals_mut());
    builder.set_flags(Flags::EXACT);
    let mut sources: Vec<Source> =
        (0..).zip(&function.parameters).map(|(index, it)| builder.parameter(index, it.ty).into()).collect();
    if let (Some(lanes), Some(last)) = (constant, sources.last_mut()) {
        *last = builder.constant(builder.ty(*last).bits(), lanes).into();
    }
    let result = builder.alu(op, &sources);
    (function.result, function.float_mode) = (builder.ty(result), mode);
    builder.return_value(result);
    function.body = Some(builder.finish());
    module.functions_mut().add(function);
    module
}

struct Trial {
    target: Target,
    mode: FloatMode,
    lanes: u8,
    samples: usize,
    constant: bool,
    /// The operations whose expansion rounds differently on this target.
    inexact: fn(AluOp, u8) -> bool,
}

impl Trial {
    fn minimal() -> Self {
        let inexact = |op, _| op == Fpow;
        Self {
            target: Target::minimal(),
            mode: FloatMode::default(),
            lanes: 1,
            samples: 150,
            constant: false,
            inexact,
        }
    }

    fn run(self) {
        let mut random = Rng::with_seed(1);
        let mut context = PassContext::new(self.target.clone());
        let mut faults = Vec::new();
        for &op in AluOp::ALL.iter().filter(|op| !op.info().is_derivative()) {
            let sizes = [1, 8, 16, 32, 64].into_iter();
            for bits in
                sizes.filter(
                    |&bits| if op.info().is_unsized() { op.info().supports_bits(bits) } else { bits == 32 },
                )
            {
                let rounds = if self.constant && op.info().inputs().len() > 1 {
                    6
                } else {
                    usize::from(!self.constant)
                };
                faults.extend((0..rounds).find_map(|_| {
                    self.check(op, bits, &mut context, &mut random)
                        .err()
                        .map(|it| format!("{op} {bits}: {it}"))
                }));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    fn check(&self, op: AluOp, bits: u8, context: &mut PassContext, random: &mut Rng) -> Result<(), String> {
        let inexact = (self.inexact)(op, bits);
        let mut sample = || -> Vec<Vec<u64>> {
            let lanes = |&input: &AluOperand| {
                let ty = type_of(input, bits, self.lanes);
                let tame =
                    |random: &mut Rng| float_to_bits(0.5 + random.u64(..400) as f64 / 128.0, ty.bits());
                let is_tame = inexact && input.base() == BaseType::Float;
                (0..ty.lanes())
                    .map(|_| if is_tame { tame(random) } else { lane(random, input.base(), ty.bits()) })
                    .collect()
            };
            op.info().inputs().iter().map(lanes).collect()
        };
        let constant = sample().pop().filter(|_| self.constant);
        let original = module_of(op, bits, self.lanes, constant.as_deref(), self.mode);
        let mut module = original.clone();
        let mut changed = false;
        for mut pass in [Lowering::Operations, Lowering::Width] {
            changed |= pass.run(&mut module, context).map_err(|error| error.to_string())?;
            module.validate().map_err(|error| error.to_string())?;
        }
        let [before, after] = [&original, &module].map(|module| module.functions().bodies().next().unwrap());
        for value in after.instructions(nacre_ir::Block::ENTRY) {
            let (left, size) = operation(after, value);
            let fits = left == Imov
                || left.info().output().lanes() != 0
                || after.ty(value).lanes() <= self.target.lanes(left, size);
            if !self.target.has(left, size) || !fits {
                return Err(format!("leaves {left} {size}"));
            }
        }
        let output = op.info().output();
        for _ in 0..if changed { self.samples } else { 0 } {
            let arguments = sample();
            let [expected, actual] = [before, after].map(|body| run(body, &arguments, self.mode));
            let agree = |(&expected, &actual): (&u64, &u64)| {
                let [a, b] = [expected, actual].map(|lane| float_from_bits(lane, output.bits_or(bits)));
                let tolerance = if output.bits_or(bits) == 16 { 4e-3 } else { 1e-5 };
                expected == actual
                    || output.base() == BaseType::Float
                        && (a.is_nan() && b.is_nan()
                            || inexact && (a - b).abs() <= tolerance * a.abs().max(1.0))
            };
            if expected.len() != actual.len() || !expected.iter().zip(&actual).all(agree) {
                return Err(format!("{arguments:x?} {constant:x?} gives {actual:x?}, not {expected:x?}"));
            }
        }
        Ok(())
    }
}

fn without(mut target: Target, lacked: impl Fn(AluOp, u8) -> bool) -> Target {
    target.set_operations(|op, bits, had| had && !lacked(op, bits));
    target
}

#[test]
fn minimal_target() {
    Trial::minimal().run();
}

#[test]
fn constant_operands() {
    Trial { constant: true, samples: 10, ..Trial::minimal() }.run();
}

#[test]
fn vectors_in_pairs() {
    let mut target = Target::minimal();
    target.set_lanes(|_, _| 2);
    Trial { target, lanes: 5, samples: 3, ..Trial::minimal() }.run();
}

#[test]
fn other_float_modes() {
    let mode = [16, 32, 64]
        .into_iter()
        .fold(FloatMode::default(), |mode, bits| mode.with_rounding(bits, Rounding::TowardZero));
    // These are defined to round to nearest on the way, whatever the mode.
    let inexact = |op: AluOp, _| op == Fpow || op.name().contains("norm") || op.name().contains("dot");
    let target = {
        let mut target = Target::minimal();
        target.set_operations(|op, bits, had| had || inexact(op, bits));
        target
    };
    Trial { mode, samples: 30, target, ..Trial::minimal() }.run();
    Trial {
        mode: FloatMode::default().with_denormals(16, Denormals::Flush),
        samples: 30,
        ..Trial::minimal()
    }
    .run();
}

#[test]
fn a_machine_with_less_still() {
    let mut target = without(Target::minimal(), |op, bits| {
        matches!(
            op,
            UmulHigh | Isub | Ineg | Inot | Imin | Imax | Umin | Umax | Ine | Ige | Uge | I2i32 | Fsub | Fne
        ) || matches!(
            op,
            Fneg | Fabs | Ffloor | Fceil | Ftrunc | FroundEven | Frcp | Frsq | F2f16Rtne | ClRound
        ) || matches!(op, Ieq32 | Ult32 | Flt32 | B32csel)
            || op == Bcsel && bits != 32
    });
    target.shifts_wrap = false;
    Trial { target, samples: 30, inexact: |op, _| matches!(op, Fpow | Frsq), ..Trial::minimal() }.run();
}

#[test]
fn no_half_float_arithmetic() {
    let target = without(Target::minimal(), |op, bits| {
        bits == 16 && op.info().inputs()[0].base() == BaseType::Float && !matches!(op, F2f32 | ClNextafter)
    });
    let inexact = |op: AluOp, bits| {
        op == Fpow
            || bits == 16
                && (op.info().is_library() || matches!(op, Ffma | Frsq | Fexp2 | Flog2 | Fsin | Fcos))
    };
    Trial { target, samples: 20, inexact, ..Trial::minimal() }.run();
}

#[test]
fn what_cannot_be_expanded_is_named() {
    let mut context = PassContext::new(without(Target::minimal(), |op, _| op == Fexp2));
    let mut module = module_of(Fpow, 32, 1, None, FloatMode::default());
    let error = Lowering::Compound.run(&mut module, &mut context).unwrap_err();
    assert_eq!(error.to_string(), "unsupported: the target has no 32-bit `fexp2`, which `fpow` needs");
}

#[test]
fn each_family_leaves_the_others() {
    let families = [
        (Lowering::Compound, Flrp, 32),
        (Lowering::Division, Udiv, 64),
        (Lowering::Int64, Iadd, 64),
        (Lowering::BitSize, Iadd, 8),
    ];
    for (mut pass, ..) in families {
        for (owner, op, bits) in families {
            let mut module = module_of(op, bits, 1, None, FloatMode::default());
            assert_eq!(pass.run(&mut module, &mut PassContext::new(Target::minimal())), Ok(pass == owner));
        }
    }
}
