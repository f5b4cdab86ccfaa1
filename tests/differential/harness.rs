//! Runs a property on many programs, and reports the smallest failure that it can find.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::rc::Rc;

use nacre::ir::Module;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use crate::generator::generate;
use crate::recipe::{Choices, recipes};
use crate::reduce::reduce;
use crate::run::{Corners, Device, Outcome};
use crate::setup::{Data, Setup};

/// Something done to a module that must keep its results.
pub(crate) type Transform = Rc<dyn Fn(&mut Module) -> Result<(), String>>;

/// What is wrong with a module, if anything. The words before any colon say what kind of fault.
pub(crate) type Symptom = Box<dyn Fn(&Module) -> Option<String>>;

pub(crate) struct Failure {
    pub(crate) subject: String,
    pub(crate) input: Module,
    /// The symptom of `input`.
    pub(crate) message: String,
    pub(crate) symptom: Symptom,
}

pub(crate) type Verdict<T = ()> = Result<T, Box<Failure>>;

/// A module whose behaviour is defined, with its results.
#[derive(Clone)]
pub(crate) struct Program {
    pub(crate) module: Module,
    pub(crate) setup: Rc<Setup>,
    pub(crate) device: Device,
    pub(crate) expected: Rc<Outcome>,
}

impl Program {
    /// A program that is held to the strict mode if it runs clean there, and else to the ordinary one.
    pub(crate) fn new(module: Module, data: Data, corners: Corners) -> Result<Self, String> {
        let setup = Rc::new(Setup::new(&module, data));
        let device = |is_strict| Device::new(corners, is_strict);
        Self::on(&module, &setup, device(true)).or_else(|_| Self::on(&module, &setup, device(false)))
    }

    pub(crate) fn on(module: &Module, setup: &Rc<Setup>, device: Device) -> Result<Self, String> {
        let expected = Rc::new(Outcome::of(module, setup, device)?);
        Ok(Self { module: module.clone(), setup: setup.clone(), device, expected })
    }

    fn apply(&self, transform: &Transform, device: Device) -> Result<Module, String> {
        let mut module = self.module.clone();
        catch_unwind(AssertUnwindSafe(|| transform(&mut module)))
            .unwrap_or_else(|panic| Err(describe(&*panic)))?;
        module.validate().map_err(|error| format!("invalid output: {error}"))?;
        self.expected.compare(&Outcome::of_compiled(&module, &self.setup, device)?)?;
        Ok(module)
    }

    /// The program after `transform`, if that is valid and gives the same results.
    pub(crate) fn after(&self, subject: &str, transform: Transform) -> Verdict<Self> {
        self.after_for(self.device, subject, transform)
    }

    /// The same, for a transformation whose output is to run on another device.
    pub(crate) fn after_for(&self, device: Device, subject: &str, transform: Transform) -> Verdict<Self> {
        let (setup, before) = (self.setup.clone(), self.device);
        match self.apply(&transform, device) {
            Ok(module) => Ok(Self { module, device, setup, expected: self.expected.clone() }),
            Err(message) => Err(Box::new(Failure {
                message,
                subject: subject.into(),
                input: self.module.clone(),
                symptom: Box::new(move |module| {
                    Self::on(module, &setup, before).ok()?.apply(&transform, device).err()
                }),
            })),
        }
    }
}

pub(crate) fn describe(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    format!("panic: {}", text.unwrap_or_default())
}

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

pub(crate) fn seed() -> u64 {
    setting("NACRE_SEED").unwrap_or(0)
}

pub(crate) fn config(cases: u32) -> Config {
    let cases = setting("NACRE_CASES").map_or(cases, |cases| cases as u32);
    Config {
        cases,
        rng_seed: RngSeed::Fixed(seed()),
        max_global_rejects: cases / 2 + 10,
        max_shrink_iters: 300,
        failure_persistence: None,
        ..Config::default()
    }
}

pub(crate) fn report(failure: Failure, origin: &str) -> ! {
    let Failure { subject, input, message, symptom } = failure;
    let kind = |module: &Module| Some(symptom(module)?.split(':').next()?.to_owned());
    let wanted = kind(&input);
    let input = if wanted.is_some() { reduce(input, |module| kind(module) == wanted) } else { input };
    let message = symptom(&input).unwrap_or(message);
    let heading = format!("{subject} fails, from {origin}\n{message}");
    let text = heading.lines().fold(input.to_string(), |text, line| format!("{text}// {line}\n"));
    let name: String = format!("{subject} {origin}").replace(|letter: char| !letter.is_alphanumeric(), "-");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name + ".nacre");
    std::fs::write(&path, &text).expect("a writable target directory");
    panic!("\n{text}// written to {}", path.display());
}

/// Checks `property` on the saved regressions, and on `cases` random programs.
pub(crate) fn check(cases: u32, corners: Corners, property: impl Fn(&Program, &mut Choices) -> Verdict) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/differential/regressions");
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        let module: Module = std::fs::read_to_string(&path).unwrap().parse().unwrap();
        let name = path.file_stem().unwrap().to_string_lossy();
        let program = Program::new(module, Data::Generated, corners).ok();
        assert!(program.is_some() || corners == Corners::Spirv, "{name} has no defined results");
        if let Some(Err(failure)) = program.map(|program| property(&program, &mut Choices::new(0))) {
            report(*failure, &name);
        }
    }

    let config = config(cases);
    let cases = config.cases;
    // The runs that shrink a failure are not counted.
    let (tried, has_failed) = (Cell::new(0), Cell::new(false));
    let verdict = |recipe: &_| {
        let program = Program::new(generate(recipe), Data::Generated, corners).ok()?;
        Some(property(&program, &mut Choices::new(recipe.seed)))
    };
    let result = TestRunner::new(config).run(&recipes(), |recipe| {
        tried.set(tried.get() + u32::from(!has_failed.get()));
        match verdict(&recipe) {
            None => Err(TestCaseError::reject("undefined behaviour")),
            Some(Ok(())) => Ok(()),
            Some(Err(failure)) => {
                has_failed.set(true);
                Err(TestCaseError::fail(failure.subject))
            }
        }
    });
    match result {
        Ok(()) => println!("{cases} programs passed; {} more had undefined behaviour", tried.get() - cases),
        Err(TestError::Abort(reason)) => panic!("{reason}"),
        Err(TestError::Fail(_, recipe)) => {
            let failure = verdict(&recipe).and_then(Result::err).expect("a failure that repeats");
            report(*failure, &format!("program {} of seed {}", tried.get(), seed()));
        }
    }
}
