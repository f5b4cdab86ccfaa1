//! Proves the optimizer's rules with Z3, and samples those that it cannot.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use nacre_ir_opcodes::{AluOp, BaseType, Denormals, FloatMode, Rounding, float_to_bits};
use nacre_rules::smt::{Query, agreement};
use nacre_rules::{Rule, Rules};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Z3's own measure of work for one query. Unlike time, it gives every machine the same verdicts.
const WORK_LIMIT: u64 = 1_500_000;
/// Samples for each size at which a rule is not proved. Up to 16 bits of input, that is every value.
const SAMPLES: u64 = 1 << 16;

/// Rules with a fault each, which the prover must refute.
const WRONG_RULES: &str = "
    overflow: ilt(iadd(a, 1), a) => false
    signed: idiv(a@8, 2) => ishr(a, 1)
    signed_zero: fadd(a, 0.0) => a unless flush
    nan: inot(flt(a, b)) => fge(a, b)
    infinity: fsub(a, a) => 0.0 unless zero
    denormal: fmax(a, a) => a
    loose_guard: ult(a, #c) => true if uge(c, umost(a))
    algebra: fadd(fmul(a, b), fmul(a, c)) => fmul(a, fsub(b, c)) unless reassoc
    domain: fmul(a, b) => fdiv(a, frcp(b)) unless inexact";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Exact,
    Real,
    Narrow,
    Sampled,
}

impl Class {
    fn description(self) -> &'static str {
        match self {
            Class::Exact => "proved bit for bit at every size",
            Class::Real => "proved over the reals",
            Class::Narrow => "proved at the narrower sizes, sampled at the others",
            Class::Sampled => "sampled only",
        }
    }
}

enum Verdict {
    Holds,
    Refuted(String),
    Unknown,
}

fn z3(script: &str) -> Result<String> {
    let mut child = (Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn())
        .map_err(|error| format!("cannot run z3: {error}"))?;
    let mut input = child.stdin.take().ok_or("z3 has no input")?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(script.as_bytes()));
        child.wait_with_output()
    })?;
    Ok(String::from_utf8(output.stdout)?)
}

fn solve(query: &Query) -> Result<Verdict> {
    let script = format!("(set-option :rlimit {WORK_LIMIT})\n{}(check-sat)\n", query.text());
    match z3(&script)?.trim() {
        "unsat" => Ok(Verdict::Holds),
        "sat" if query.is_complete() => {
            let model = z3(&format!("{script}(get-value (true {}))", query.inputs().join(" ")))?;
            let model = model.split_whitespace().skip(3).collect::<Vec<_>>().join(" ");
            Ok(Verdict::Refuted(model.strip_suffix(')').unwrap_or(&model).to_owned()))
        }
        "sat" | "unknown" => Ok(Verdict::Unknown),
        answer if answer.contains("resource limit") || answer.contains("canceled") => Ok(Verdict::Unknown),
        answer => Err(format!("z3 answered {answer} to\n{script}").into()),
    }
}

/// Once a size is too hard, the wider ones are sampled without asking.
fn classify(rule: &Rule) -> Result<Class> {
    let mut instances = rule.instances();
    instances.sort_by_key(|instance| instance.width(rule));
    let (mut proved, mut stuck) = (false, false);
    for instance in instances {
        match if stuck { Verdict::Unknown } else { solve(&instance.query())? } {
            Verdict::Holds => proved |= instance.width(rule) != 1,
            Verdict::Refuted(model) => return Err(format!("rule `{}` is wrong: {model}", rule.name()).into()),
            Verdict::Unknown => {
                stuck = true;
                instance.sample(SAMPLES)?;
            }
        }
    }
    Ok(match stuck {
        false if rule.is_exact() => Class::Exact,
        false => Class::Real,
        true if proved => Class::Narrow,
        true => Class::Sampled,
    })
}

/// Checks the SMT meaning of an operation against the evaluator, and returns whether it has one.
fn check_meaning(op: AluOp) -> Result<bool> {
    let info = op.info();
    let edge = |base: BaseType, bits: u8, index: usize| {
        let floats = [
            0.0,
            -0.0,
            1.0,
            -1.5,
            2.5,
            0.1,
            -0.7,
            300.3,
            -3e9,
            1e30,
            f64::INFINITY,
            -f64::INFINITY,
            f64::NAN,
        ];
        let top = 1u64 << (bits - 1);
        let integers =
            [0, 1, 2, 7, 8, 31, 32, top, top - 1, u64::MAX, u64::MAX - 6, 0x1234_5678_9abc_def1, 17];
        match index % 15 {
            13 => 3 & u64::MAX >> (64 - bits),
            14 => top | 1,
            index if base == BaseType::Float => float_to_bits(floats[index], bits),
            index => integers[index] & u64::MAX >> (64 - bits),
        }
    };
    let strict = |mode: FloatMode, bits| {
        mode.with_rounding(bits, Rounding::TowardZero).with_denormals(bits, Denormals::Flush)
    };
    let modes = [FloatMode::default(), [16, 32, 64].into_iter().fold(FloatMode::default(), strict)];
    let has_floats =
        [info.inputs()[0], info.output()].iter().any(|operand| operand.base() == BaseType::Float);
    let sizes = [32, 1, 8, 16, 64].into_iter().filter(|&bits| info.supports_bits(bits));
    let mut script = String::new();
    for bits in sizes.take(if info.is_unsized() { 5 } else { 1 }) {
        let case = |n: usize| {
            let index = |input: usize| {
                n + (n / 15) * (2 * input + usize::from(input > 0)) + 4 * input.saturating_sub(1)
            };
            info.inputs()
                .iter()
                .zip(0..)
                .map(|(ty, input)| edge(ty.base(), ty.bits_or(bits), index(input)))
                .collect()
        };
        let cases: Vec<Vec<u64>> = (0..if info.inputs().len() == 1 { 15 } else { 75 }).map(case).collect();
        for &mode in &modes[..1 + usize::from(has_floats)] {
            if let Some(query) = agreement(op, bits, mode, &cases) {
                script += &format!("(push)\n{}(check-sat-using (then simplify smt))\n(pop)\n", query.text());
            }
        }
    }
    let answers = if script.is_empty() { return Ok(false) } else { z3(&script)? };
    if answers.lines().filter(|&answer| answer == "unsat").count() != script.matches("check-sat").count() {
        return Err(format!("the SMT meaning of `{op}` differs from the evaluator: {answers}").into());
    }
    Ok(true)
}

/// Applies `work` to each item on all cores.
fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(worker)).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("a worker does not panic")).collect()
    });
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

fn read_rules(folder: &Path, rules: &mut Rules) -> Result<()> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            read_rules(&path, rules)?;
        } else if path.extension().is_some_and(|extension| extension == "rules") {
            rules.add(&path.to_string_lossy(), &std::fs::read_to_string(&path)?)?;
        }
    }
    Ok(())
}

fn check_prover() -> Result<()> {
    let meanings =
        in_parallel(AluOp::ALL, |&op| check_meaning(op)).into_iter().collect::<Result<Vec<_>>>()?;
    println!("{} operations agree with the evaluator", meanings.iter().filter(|&&known| known).count());
    for rule in Rules::parse("wrong rules", WRONG_RULES)?.rules() {
        match solve(&rule.instances()[0].query())? {
            Verdict::Refuted(model) => println!("refuted, as it should be: {}, by {model}", rule.text()),
            _ => return Err(format!("the wrong rule `{}` is not refuted", rule.name()).into()),
        }
    }
    Ok(())
}

/// With no arguments, checks the prover and all rules. An argument is a `.rules` file to prove
/// instead of the optimizer's, or the start of the names to prove.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let (files, names): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|argument| argument.ends_with(".rules"));
    let mut rules = Rules::default();
    for file in &files {
        rules.add(file, &std::fs::read_to_string(file).map_err(|error| format!("{file}: {error}"))?)?;
    }
    if files.is_empty() {
        read_rules(&root.join("crates/opt/rules"), &mut rules)?;
    }
    let wanted = |rule: &&Rule| names.is_empty() || names.iter().any(|name| rule.name().starts_with(*name));
    let chosen: Vec<&Rule> = rules.rules().iter().filter(wanted).collect();
    if chosen.is_empty() {
        return Err("there is no such rule".into());
    }
    if arguments.is_empty() {
        check_prover()?;
    }
    let verdicts = in_parallel(&chosen, |rule| {
        let start = Instant::now();
        (classify(rule), start.elapsed().as_secs_f64())
    });
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for (rule, (verdict, seconds)) in chosen.iter().zip(verdicts) {
        match verdict {
            Ok(class) => {
                *counts.entry(class).or_insert(0) += 1;
                if class > Class::Real || seconds > 1.0 {
                    println!("{}: {} ({seconds:.1} s)", rule.name(), class.description());
                }
            }
            Err(fault) => faults.push(fault.to_string()),
        }
    }
    for (class, count) in counts {
        println!("{count:5} {}", class.description());
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}
