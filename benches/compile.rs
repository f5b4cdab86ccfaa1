//! Reading, lowering, each pass and the whole pipeline, each over all the inputs at once.
//!
//! The inputs are the project's own, or the modules in the folder that `NACRE_BENCH_DIR` names.
//! An element of throughput is one SPIR-V instruction of the input.
//!
//! ```text
//! cargo bench -p nacre -- --save-baseline before
//! NACRE_BENCH_DIR=shaders cargo bench -p nacre -- pipeline
//! ```

use std::cell::{LazyCell, RefCell};
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BatchSize, BenchmarkGroup, Criterion, SamplingMode, Throughput};
use nacre::frontend::{self, Options};
use nacre::ir::{Module, Target, cache, text};
use nacre::spirv::{self, Reader};
use nacre::{Input, Pipeline};

type Group<'a> = BenchmarkGroup<'a, WallTime>;

/// The words of each module that compiles.
static INPUTS: LazyLock<Vec<Vec<u32>>> = LazyLock::new(|| {
    let own = ["examples/shaders", "tests/snapshots", "tests/cases"]
        .map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let folders =
        std::env::var_os("NACRE_BENCH_DIR").map_or(own.to_vec(), |folder| vec![PathBuf::from(folder)]);
    let words = |path: &Path| {
        let bytes = std::fs::read(path).ok()?;
        let Input::Spirv(words) = Input::recognize(&bytes).ok()? else { return None };
        let compiled = nacre::load(&bytes).and_then(|mut module| Pipeline::default().run(&mut module));
        compiled.map_err(|error| eprintln!("left out: {}: {error}", path.display())).ok()?;
        Some(words.into_owned())
    };
    let files = folders
        .iter()
        .flat_map(|folder| walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name());
    let inputs: Vec<_> = files.flatten().filter_map(|file| words(file.path())).collect();
    assert!(!inputs.is_empty(), "there is no module that compiles in {folders:?}");
    inputs
});

fn lowered() -> Vec<Module> {
    INPUTS.iter().map(|words| frontend::lower(words, &Options::default()).unwrap()).collect()
}

/// The modules on which `pipeline` succeeds, after it.
fn after(mut pipeline: Pipeline) -> Vec<Module> {
    lowered()
        .into_iter()
        .filter_map(|mut module| pipeline.run(&mut module).is_ok().then_some(module))
        .collect()
}

fn optimized() -> Vec<Module> {
    after(Pipeline::default())
}

fn instructions(words: &[u32]) -> u64 {
    Reader::new(black_box(words)).unwrap().count() as u64
}

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    let total = INPUTS.iter().map(|words| instructions(words)).sum();
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(total));
    group
}

/// Times `work` on each input. The inputs are made only if the benchmark is chosen, and the results
/// are freed outside the timing.
fn each<T, R>(group: &mut Group<'_>, name: &str, inputs: impl FnOnce() -> Vec<T>, work: impl Fn(&T) -> R) {
    let inputs = LazyCell::new(inputs);
    group.bench_function(name, |bencher| {
        let all = |inputs: &Vec<T>| inputs.iter().map(&work).collect::<Vec<_>>();
        bencher.iter_batched(|| &*inputs, all, BatchSize::PerIteration);
    });
}

/// Times `pipeline` on fresh copies of the modules that it can handle.
fn transform(group: &mut Group<'_>, name: &str, modules: impl Fn() -> Vec<Module>, mut pipeline: Pipeline) {
    let mut handled = None;
    group.bench_function(name, |bencher| {
        let handled: &Vec<Module> = handled.get_or_insert_with(|| {
            modules().into_iter().filter(|module| pipeline.run(&mut module.clone()).is_ok()).collect()
        });
        let all = |modules: &mut Vec<Module>| modules.iter_mut().for_each(|module| _ = pipeline.run(module));
        bencher.iter_batched_ref(|| handled.clone(), all, BatchSize::PerIteration);
    });
}

fn reading(group: &mut Group<'_>) {
    let options = Options::default();
    each(group, "read", || INPUTS.clone(), |words| instructions(words));
    each(group, "lower", || INPUTS.clone(), |words| frontend::lower(words, &options));
    each(group, "validate", lowered, Module::validate);
}

/// Each pass alone, for the minimal target, on the frontend's output after the passes that it requires.
fn passes(group: &mut Group<'_>) {
    let all = nacre::passes();
    for pass in &all {
        let mut order = vec![pass.name()];
        for next in 0.. {
            let Some(&name) = order.get(next) else { break };
            order.extend(all.iter().filter(|pass| pass.name() == name).flat_map(|pass| pass.requires()));
        }
        let prepared = || {
            let mut before = Pipeline::empty(Target::minimal());
            order[1..].iter().rev().for_each(|required| _ = before.push_named(required).unwrap());
            after(before)
        };
        let mut alone = Pipeline::empty(Target::minimal());
        order[1..].iter().for_each(|required| _ = alone.assume(required));
        alone.push_named(pass.name()).unwrap();
        transform(group, pass.name(), prepared, alone);
    }
}

fn pipelines(group: &mut Group<'_>) {
    for name in Target::NAMES {
        transform(group, name, lowered, Pipeline::for_target(Target::from_name(name).unwrap()));
    }
}

/// The modules that have specialization constants: from SPIR-V, and from a copy that was optimized ahead.
fn specializing(group: &mut Group<'_>) {
    let (fixed, mut open) = (Options::default(), Options::default());
    open.keep_specialization = true;
    let inputs = LazyCell::new(|| {
        let ahead = |words: &Vec<u32>| {
            let mut module = frontend::lower(words, &open).ok()?;
            Pipeline::default().run(&mut module).ok()?;
            module.require_specialized().is_err().then(|| (words.clone(), module))
        };
        INPUTS.iter().filter_map(ahead).collect::<Vec<_>>()
    });
    let pipeline = RefCell::new(Pipeline::default());
    let finish = |mut module: Module| pipeline.borrow_mut().run(&mut module).map(|_| module);
    each(
        group,
        "from_spirv",
        || inputs.clone(),
        |(words, _)| finish(frontend::lower(words, &fixed).unwrap()),
    );
    each(
        group,
        "from_optimized",
        || inputs.clone(),
        |(_, ahead)| {
            let mut copy = ahead.clone();
            copy.specialize_defaults().unwrap();
            finish(copy)
        },
    );
}

fn forms(group: &mut Group<'_>) {
    let texts = || optimized().iter().map(Module::to_string).collect();
    let caches = || optimized().iter().map(cache::write).collect();
    each(group, "disassemble", || INPUTS.clone(), |words| spirv::disassemble(words));
    each(group, "print_text", optimized, Module::to_string);
    each(group, "parse_text", texts, |source| text::parse(source).unwrap());
    each(group, "write_cache", optimized, cache::write);
    each(group, "read_cache", caches, |bytes| cache::read(bytes).unwrap());
}

fn main() {
    // There are many benchmarks, so each is short unless the command line says otherwise.
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    reading(&mut group(&mut criterion, "frontend"));
    passes(&mut group(&mut criterion, "pass"));
    pipelines(&mut group(&mut criterion, "pipeline"));
    specializing(&mut group(&mut criterion, "specialize"));
    forms(&mut group(&mut criterion, "forms"));
    criterion.final_summary();
}
