//! The rules: each on edge and random values, and all together through the compiled matcher.

mod harness;
mod regrouping;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use harness::{Harness, Random, Simplify};
use nacre_ir::AluOp::{self, *};
use nacre_ir::matcher::{FloatRange, IntegerRange, RuleSet};
use nacre_ir::{Build, Flags, FloatMode, Instruction, Module, Operation, Source, Swizzle, Value, ValueType};
use nacre_ir_opcodes::{BaseType, Denormals, Rounding, float_from_bits};
use nacre_rules::{Example, Rules};

static SIMPLIFY: RuleSet = include!(concat!(env!("OUT_DIR"), "/simplify.rs"));
static LATE: RuleSet = include!(concat!(env!("OUT_DIR"), "/late.rs"));
static FUSE: RuleSet = include!(concat!(env!("OUT_DIR"), "/fuse.rs"));

const NOTHING: Simplify = |_, _| None;
const SETS: [(&str, Simplify); 3] = [
    ("simplify", |harness, instruction| SIMPLIFY.apply(harness, instruction)),
    ("late", |harness, instruction| LATE.apply(harness, instruction)),
    ("fuse", |harness, instruction| FUSE.apply(harness, instruction)),
];

fn read(set: &str) -> Rules {
    let mut rules = Rules::default();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("rules").join(set).read_dir().unwrap() {
        let path = entry.unwrap().path();
        rules.add(&path.to_string_lossy(), &std::fs::read_to_string(&path).unwrap()).unwrap();
    }
    rules
}

#[test]
fn every_rule_holds_on_edge_and_random_values() {
    for rule in SETS.iter().flat_map(|set| read(set.0).rules().to_vec()) {
        let applied = |trials| -> u64 {
            let counts = rule.instances().into_iter().map(|instance| instance.sample(trials));
            counts.map(|count| count.unwrap_or_else(|error| panic!("{error}"))).sum()
        };
        assert!(applied(150) > 20 || applied(5000) > 0, "the guards of `{}` never hold", rule.name());
    }
}

/// Builds an example on three lanes, with its inputs and inner results shuffled. `inputs` receives
/// the parameters' lanes, of which the first is the example's value.
fn build(harness: &mut Harness<'_>, example: &Example, lanes: [u8; 3], inputs: &mut [Vec<u64>]) -> Source {
    match *example {
        Example::Input { index, bits, value } => {
            let mut random = Random(value | 1 << 40);
            inputs[index] = vec![value, random.lane(bits), random.lane(bits)];
            let value = harness.parameter(index as u32, ValueType::number(bits, 3));
            Source { value, swizzle: Swizzle::new(&lanes).unwrap() }
        }
        Example::Constant { bits, value } => harness.constant(bits, &[value]).lane(0).splat(0, 3),
        Example::Undef { bits } => harness.undef(ValueType::number(bits, 3)).into(),
        Example::Apply(op, ref operands) => {
            let turned = [lanes[1], lanes[2], lanes[0]];
            let operands: Vec<_> =
                operands.iter().map(|operand| build(harness, operand, turned, inputs)).collect();
            harness.alu(op, &operands).swizzled(Swizzle::new(&[2, 0, 1]).unwrap())
        }
        _ => unreachable!(),
    }
}

/// Rules may exchange one NaN for another.
fn same_lanes(before: &[u64], after: &[u64], bits: u8) -> bool {
    let is_nan = |lane: u64| bits >= 16 && float_from_bits(lane, bits).is_nan();
    before.iter().zip(after).all(|(&a, &b)| a == b || (is_nan(a) && is_nan(b)))
}

#[test]
fn every_pattern_is_matched_through_swizzles_and_none_starts_a_loop() {
    for (set, simplify) in SETS {
        for rule in read(set).rules() {
            let instances = rule.instances();
            let examples = instances.iter().flat_map(|instance| instance.examples(400).take(3));
            for example in examples {
                let run = |simplify, flags| {
                    let (mut globals, mut inputs) =
                        (Module::default().globals().clone(), vec![Vec::new(); 8]);
                    let mut harness = Harness::new(&mut globals, simplify);
                    harness.set_flags(flags);
                    let result = build(&mut harness, &example, [0, 1, 2], &mut inputs);
                    assert!(!harness.looped, "`{}` starts a loop: {:?}", rule.name(), harness.fired);
                    (harness.lanes(result, &inputs), harness.ty(result).bits(), harness.fired)
                };
                // Nothing is known about a parameter, so a guard on its facts may fail.
                let asks = ["ones(", "least(", "most(", "number(", "integral("]
                    .map(|fact| rule.text().contains(fact));
                let fired = run(simplify, Flags::NONE).2;
                assert!(asks.contains(&true) || !fired.is_empty(), "`{}` misses {example:?}", rule.name());
                if !rule.text().contains("undef(") {
                    let ((before, bits, _), (after, _, fired)) =
                        (run(NOTHING, Flags::EXACT), run(simplify, Flags::EXACT));
                    assert!(same_lanes(&before, &after, bits), "{fired:?} change {example:?}");
                }
            }
        }
    }
}

/// What `value` takes to compute, in whole multiplications.
fn dear_cost(harness: &Harness<'_>, value: Value, seen: &mut HashSet<Value>) -> u32 {
    let (Operation::Alu(op), true) = (harness.body().operation(value), seen.insert(value)) else { return 0 };
    let own = harness.target.cost(op, 32) / harness.target.cost(Imul, 32);
    own + harness.body().operands(value).iter().map(|it| dear_cost(harness, it.value, seen)).sum::<u32>()
}

#[test]
fn no_rule_makes_cheap_operations_into_dear_ones() {
    let mut dearer = BTreeSet::new();
    for (set, simplify) in SETS {
        for rule in read(set).rules() {
            let instances = rule.instances();
            let examples = instances.iter().flat_map(|instance| instance.examples(400).take(3));
            for (example, used_once) in
                examples.flat_map(|example| [(example.clone(), true), (example, false)])
            {
                let (mut globals, mut inputs) = (Module::default().globals().clone(), vec![Vec::new(); 8]);
                let mut harness = Harness::new(&mut globals, NOTHING);
                let root = build(&mut harness, &example, [0, 1, 2], &mut inputs).value;
                let (operation, ty) = (harness.body().operation(root), harness.body().ty(root));
                let operands = harness.body().operands(root).to_vec();
                (harness.simplify, harness.used_once) = (simplify, used_once);
                let Some(result) = simplify(&mut harness, &Instruction::new(operation, ty, &operands)) else {
                    continue;
                };
                // Operands that have other uses stay.
                let kept = operands.iter().filter(|_| !used_once).chain([&result]);
                let mut seen = HashSet::new();
                let after: u32 = kept.map(|source| dear_cost(&harness, source.value, &mut seen)).sum();
                if after > dear_cost(&harness, root, &mut HashSet::new()) {
                    dearer.insert(harness.fired[0]);
                }
            }
        }
    }
    assert_eq!(dearer, BTreeSet::new());
}

#[test]
fn a_loop_is_noticed() {
    let mut globals = Module::default().globals().clone();
    let mut harness = Harness::new(&mut globals, |harness, instruction| {
        Some(harness.iadd(instruction.operands[1], instruction.operands[0]))
    });
    let [a, b] = [0, 1].map(|index| harness.parameter(index, ValueType::number(32, 1)));
    harness.iadd(a, b);
    assert!(harness.looped);
}

const INTEGER: &[AluOp] = &[
    Iadd,
    Iadd,
    Isub,
    Imul,
    Ineg,
    Iabs,
    Isign,
    Iand,
    Iand,
    Ior,
    Ixor,
    Inot,
    Ishl,
    Ishr,
    Ushr,
    Imin,
    Imax,
    Umin,
    Umax,
    Udiv,
    Umod,
    Idiv,
    Irem,
    Imod,
    Bcsel,
    Bcsel,
    B2i32,
    F2i32,
    F2u32,
    BitCount,
    UfindMsb,
    ExtractI8,
    U2u32,
    I2i32,
    UbitfieldExtract,
];
const FLOAT: &[AluOp] = &[
    Fadd, Fadd, Fsub, Fmul, Fmul, Fdiv, Ffma, Flrp, Fneg, Fabs, Fmin, Fmax, Fsat, Fsign, Ffloor, Fceil,
    Ffract, Fsqrt, Frcp, Fexp2, Bcsel, Bcsel, B2f32, I2f32, U2f32,
];
const BOOLEAN: &[AluOp] = &[Iand, Ior, Ixor, Inot, Bcsel, Ieq, Ine, Ilt, Ige, Ult, Uge, Feq, Fne, Flt, Fge];

/// Builds the random program `seed` on two lanes, and returns each result with its kind.
fn program(harness: &mut Harness<'_>, seed: u64) -> Vec<(BaseType, Source)> {
    let mut random = Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1);
    let kinds = [BaseType::Int, BaseType::Float, BaseType::Bool];
    let size = |kind| if kind == BaseType::Bool { 1 } else { 32 };
    let mut values: Vec<(BaseType, Source)> = (0..6)
        .map(|index| {
            (
                kinds[index % 3],
                harness.parameter(index as u32, ValueType::number(size(kinds[index % 3]), 2)).into(),
            )
        })
        .collect();
    let favourite = random.pick(&kinds);
    for _ in 0..12 {
        let other = random.pick(&kinds);
        let kind = random.pick(&[favourite, favourite, other]);
        let op =
            random.pick([INTEGER, FLOAT, BOOLEAN][kinds.iter().position(|&known| known == kind).unwrap()]);
        let mut operands = Vec::new();
        for input in op.info().inputs() {
            let wanted = match input.base() {
                BaseType::Int | BaseType::Uint if matches!(op, Bcsel | Iand | Ior | Ixor | Inot) => kind,
                BaseType::Uint => BaseType::Int,
                base => base,
            };
            let recent: Vec<_> = values.iter().rev().filter(|value| value.0 == wanted).take(3).collect();
            let lanes = [random.lane(size(wanted)), random.lane(size(wanted))];
            let constant = harness.constant(size(wanted), &lanes).into();
            let choices = [constant, random.pick(&recent).1, recent[0].1];
            let swizzle = random.pick(&[[0, 1], [0, 1], [1, 0], [0, 0]]);
            let swizzle = if random.next() & 3 == 0 { [0, 0] } else { swizzle };
            operands.push(random.pick(&choices).swizzled(Swizzle::new(&swizzle).unwrap()));
        }
        values.push((kind, harness.alu(op, &operands)));
    }
    values
}

#[test]
fn random_programs_keep_their_values_and_stay_within_their_ranges() {
    let strict =
        FloatMode::default().with_rounding(32, Rounding::TowardZero).with_denormals(32, Denormals::Flush);
    let (mut random, mut fired) = (Random(1), 0);
    for seed in 0..std::env::var("PROPTEST_CASES").map_or(1500, |cases| cases.parse().unwrap()) {
        let mut globals = [(); 3].map(|()| Module::default().globals().clone());
        let [plain, exact, loose] = &mut globals;
        let mut harnesses =
            [Harness::new(plain, NOTHING), Harness::new(exact, SETS[0].1), Harness::new(loose, SETS[0].1)];
        harnesses[1].set_flags(Flags::EXACT);
        let [before, after, _] = harnesses.each_mut().map(|harness| {
            harness.mode = if seed % 4 == 0 { strict } else { FloatMode::default() };
            harness.used_once = seed % 3 != 0;
            let results = program(harness, seed);
            assert!(!harness.looped, "program {seed} loops: {:?}", harness.fired);
            results
        });
        let [plain, exact, _] = &harnesses;
        fired += exact.fired.len();
        for _ in 0..3 {
            let inputs: Vec<Vec<u64>> =
                [32, 32, 1, 32, 32, 1].map(|bits| vec![random.lane(bits), random.lane(bits)]).into();
            for (&(kind, old), &(_, new)) in before.iter().zip(&after) {
                let (expected, found) = (plain.lanes(old, &inputs), exact.lanes(new, &inputs));
                let same = if kind == BaseType::Float {
                    same_lanes(&expected, &found, 32)
                } else {
                    expected == found
                };
                assert!(same, "program {seed}, by {:?}", exact.fired);
                assert!(
                    in_range(plain, kind, old, expected[0]),
                    "program {seed}: {:?}",
                    plain.body().operation(old.value)
                );
            }
        }
    }
    assert!(fired > 500, "only {fired} rules fired");
}

fn in_range(harness: &Harness<'_>, kind: BaseType, source: Source, lane: u64) -> bool {
    if kind == BaseType::Float {
        let (range, value) = (FloatRange::of(harness.body(), source), float_from_bits(lane, 32));
        let is_whole = !range.is_integral() || value.trunc() == value;
        return if value.is_nan() { range.may_be_nan() } else { range.bounds().contains(&value) && is_whole };
    }
    let range = IntegerRange::of(harness.body(), source);
    let signed = if kind == BaseType::Bool { -(lane as i64) } else { (lane as i32).into() };
    lane & !range.possible_ones() == 0 && range.unsigned().contains(&lane) && range.signed().contains(&signed)
}

#[test]
fn a_rule_does_not_create_what_the_target_lacks() {
    for has_saturate in [true, false] {
        let mut globals = Module::default().globals().clone();
        let mut harness = Harness::new(&mut globals, SETS[0].1);
        harness.target.set_operations(|op, _, had| had && (has_saturate || op != Fsat));
        let (x, zero, one) =
            (harness.parameter(0, ValueType::number(32, 1)), harness.float(32, 0.0), harness.float(32, 1.0));
        let raised = harness.fmax(zero, x);
        let clamped = harness.fmin(raised, one);
        assert_eq!(
            harness.body().operation(clamped.value),
            Operation::Alu(if has_saturate { Fsat } else { Fmin })
        );
    }
}

#[test]
fn each_restriction_forbids_the_rules_that_name_it() {
    let flush = FloatMode::default().with_denormals(32, Denormals::Flush);
    let survives = |flags, mode, op, constant| {
        let mut globals = Module::default().globals().clone();
        let mut harness = Harness::new(&mut globals, SETS[0].1);
        harness.mode = mode;
        harness.set_flags(flags);
        let (x, constant) = (harness.parameter(0, ValueType::number(32, 1)), harness.float(32, constant));
        let inner = harness.alu(op, &[x.into(), constant.into()]);
        // A restriction on any matched instruction counts, not only on the last.
        harness.set_flags(Flags::NONE);
        let first = harness.fired.is_empty();
        harness.fsub(inner, x);
        (first, harness.fired.is_empty())
    };
    let plain = FloatMode::default();
    for (flags, op, constant) in [
        (Flags::KEEP_SIGNED_ZERO, Fadd, 0.0),
        (Flags::KEEP_INFINITY, Fmul, 0.0),
        (Flags::KEEP_NAN, Fmul, 0.0),
        (Flags::NO_TRANSFORM, Fpow, 2.0),
    ] {
        assert!(
            !survives(Flags::NONE, plain, op, constant).0 && survives(flags, plain, op, constant).0,
            "{flags:?}"
        );
    }
    assert!(survives(Flags::NONE, flush, Fmul, 1.0).0 && !survives(Flags::EXACT, plain, Fmul, 1.0).0);
    for flags in [Flags::NO_REASSOCIATION, Flags::NO_CONTRACTION] {
        assert!(
            survives(flags, plain, Fadd, 3.0).1 && !survives(Flags::NONE, plain, Fadd, 3.0).1,
            "{flags:?}"
        );
    }
}

#[test]
fn a_set_runs_over_a_module_with_exact_use_counts() {
    let mut module: Module = "nacre 1
        export fn @f(%a: 32, %b: 32) -> 32x2 {
          %once = fmul %a, %b
          %first = fadd %once, %a
          %twice = fmul %first, %b
          %second = fadd %twice, %b
          %both = vec2 %second, %twice
          return %both
        }"
    .parse()
    .unwrap();
    let mut context = nacre_ir::PassContext::default();
    assert!(FUSE.run(&mut module, &mut context));
    module.validate().unwrap();
    let text = module.to_string();
    assert_eq!(["ffma", "fmul", "fadd"].map(|op| text.matches(op).count()), [1, 1, 1], "{text}");
    assert!(!FUSE.run(&mut module, &mut context));
}
