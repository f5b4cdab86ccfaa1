//! Proves the optimizer's rules with Z3, and samples those that it cannot.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use nacre_ir_opcodes::{AluOp, BaseType, Denormals, FloatMode, Rounding, float_to_bits};
use nacre_rules::smt::{Query, agreement};
use nacre_rules::{Rule, Rules};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Z3's own measure of work for one query. Unlike time, it gives every machine the same verdicts.
const WORK_LIMIT: u64 = 3_000_000;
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
    integer_select: bcsel(feq(a, b), a, b) => b unless zero flush
    integer_magnitude: bcsel(flt(a, 0.0), fneg(a), a) => fabs(a) unless zero flush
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

/// A running Z3, since starting one takes longer than most queries.
struct Solver {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Solver {
    fn start() -> Result<Solver> {
        let mut child = (Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn())
            .map_err(|error| format!("cannot run z3: {error}"))?;
        let output = BufReader::new(child.stdout.take().ok_or("z3 has no output")?);
        Ok(Solver { child, output })
    }

    fn ask(&mut self, script: &str) -> Result<String> {
        let input = self.child.stdin.as_mut().ok_or("z3 has no input")?;
        input.write_all(format!("{script}\n(echo \"end\")\n").as_bytes())?;
        let mut answer = String::new();
        while !answer.ends_with("end\n") {
            if self.output.read_line(&mut answer)? == 0 {
                return Err(format!("z3 stopped on\n{script}").into());
            }
        }
        Ok(answer.trim_end_matches("end\n").trim().to_owned())
    }

    /// Whether rewriting alone, which is quick, shows that there is no counterexample.
    fn simplifies_away(&mut self, query: &Query) -> Result<bool> {
        let tactic = "(then simplify (using-params simplify :som true :sort_sums true :bv_sort_ac true))";
        let text = if query.text().contains("bvmul") || query.text().contains("bvshl") {
            query.with_shifts_as_products().text().to_owned()
        } else {
            query.text().to_owned()
        };
        Ok(self.ask(&format!("(push)\n{text}(check-sat-using {tactic})\n(pop)"))? == "unsat")
    }

    fn search(&mut self, query: &Query) -> Result<Verdict> {
        // The reset keeps one query from affecting the work that the next one takes.
        let answer =
            self.ask(&format!("(reset)\n(set-option :rlimit {WORK_LIMIT})\n{}(check-sat)", query.text()))?;
        let verdict = match answer.as_str() {
            "unsat" => Verdict::Holds,
            "sat" if query.is_complete() => {
                let model = self.ask(&format!("(get-value ({}))", query.inputs().join(" ")))?;
                Verdict::Refuted(model.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            "sat" | "unknown" => Verdict::Unknown,
            _ if answer.contains("resource limit") || answer.contains("canceled") => Verdict::Unknown,
            _ => return Err(format!("z3 answered {answer} to\n{}", query.text()).into()),
        };
        self.ask("(reset)\n(set-option :rlimit 0)")?;
        Ok(verdict)
    }

    fn solve(&mut self, query: &Query) -> Result<Verdict> {
        for case in query.cases() {
            if !self.simplifies_away(&case)? {
                return self.search(query);
            }
        }
        Ok(Verdict::Holds)
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

/// Once a size is too hard, the wider ones are sampled without asking.
fn classify(solver: &mut Solver, rule: &Rule) -> Result<Class> {
    let mut instances = rule.instances();
    instances.sort_by_key(|instance| instance.width(rule));
    let (mut proved, mut stuck) = (false, false);
    for instance in instances {
        match if stuck { Verdict::Unknown } else { solver.solve(&instance.query())? } {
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
fn check_meaning(solver: &mut Solver, op: AluOp) -> Result<bool> {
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
    let answers = if script.is_empty() { return Ok(false) } else { solver.ask(&script)? };
    if answers.lines().filter(|&answer| answer == "unsat").count() != script.matches("check-sat").count() {
        return Err(format!("the SMT meaning of `{op}` differs from the evaluator: {answers}").into());
    }
    Ok(true)
}

/// Applies `work` to each item on all cores, each with a solver of its own.
fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&mut Solver, &T) -> U + Sync) -> Result<Vec<U>> {
    let next = AtomicUsize::new(0);
    let worker = |mut solver: Solver| {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(&mut solver, items.get(index)?)))).collect::<Vec<_>>()
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let solvers = (0..cores).map(|_| Solver::start()).collect::<Result<Vec<_>>>()?;
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = solvers.into_iter().map(|solver| scope.spawn(move || worker(solver))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("a worker does not panic")).collect()
    });
    results.sort_by_key(|result| result.0);
    Ok(results.into_iter().map(|result| result.1).collect())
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
    let meanings = in_parallel(AluOp::ALL, |solver, &op| check_meaning(solver, op))?
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    println!("{} operations agree with the evaluator", meanings.iter().filter(|&&known| known).count());
    for rule in Rules::parse("wrong rules", WRONG_RULES)?.rules() {
        match Solver::start()?.solve(&rule.instances()[0].query())? {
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
    let verdicts = in_parallel(&chosen, |solver, rule| classify(solver, rule))?;
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for (rule, verdict) in chosen.iter().zip(verdicts) {
        match verdict {
            Ok(class) => {
                *counts.entry(class).or_insert(0) += 1;
                if class > Class::Real {
                    println!("{}: {}", rule.name(), class.description());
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
