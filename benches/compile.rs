//! Reading, lowering, each pass and the whole pipeline, each over all the inputs at once.
//!
//! The inputs are the project's own, or the modules in the folder that `NACRE_BENCH_DIR` names.
//!
//! ```text
//! cargo bench -p nacre
//! NACRE_BENCH_DIR=shaders cargo bench -p nacre -- pipeline
//! ```

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use divan::{Bencher, black_box, counter::ItemsCount};
use nacre::frontend::{self, Options};
use nacre::ir::{Module, Target, cache, text};
use nacre::spirv::{self, Reader};
use nacre::{Input, Pipeline};

fn main() {
    eprintln!("{} modules; an item is one SPIR-V instruction of the input", INPUTS.len());
    divan::main();
}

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

fn instructions() -> usize {
    INPUTS.iter().map(|words| Reader::new(black_box(words)).unwrap().count()).sum()
}

fn counted<'a, 'b>(bencher: Bencher<'a, 'b>) -> Bencher<'a, 'b> {
    bencher.counter(ItemsCount::new(instructions()))
}

/// Times `work` on each input. Its results are freed outside the timing.
fn each<T: Sync, R>(bencher: Bencher<'_, '_>, inputs: &[T], work: impl Fn(&T) -> R) {
    counted(bencher).bench_local(|| inputs.iter().map(&work).collect::<Vec<_>>());
}

/// Times `pipeline` on fresh copies of the modules that it can handle.
fn transform(bencher: Bencher<'_, '_>, mut modules: Vec<Module>, mut pipeline: Pipeline) {
    modules.retain(|module| pipeline.run(&mut module.clone()).is_ok());
    counted(bencher).with_inputs(|| modules.clone()).bench_local_refs(|modules| {
        modules.iter_mut().for_each(|module| _ = pipeline.run(module));
    });
}

#[divan::bench]
fn read(bencher: Bencher<'_, '_>) {
    counted(bencher).bench(instructions);
}

#[divan::bench]
fn lower(bencher: Bencher<'_, '_>) {
    let options = Options::default();
    each(bencher, &INPUTS, |words| frontend::lower(words, &options));
}

#[divan::bench]
fn validate(bencher: Bencher<'_, '_>) {
    each(bencher, &lowered(), Module::validate);
}

/// A pass alone, for the minimal target, on the frontend's output after the passes that it requires.
#[divan::bench(args = nacre::passes().into_iter().map(|pass| pass.name()))]
fn pass(bencher: Bencher<'_, '_>, name: &str) {
    let requires =
        |name: &str| nacre::passes().into_iter().find(|pass| pass.name() == name).unwrap().requires();
    let mut order = vec![name];
    for next in 0.. {
        let Some(&name) = order.get(next) else { break };
        order.extend(requires(name));
    }
    let (mut before, mut alone) = (Pipeline::empty(Target::minimal()), Pipeline::empty(Target::minimal()));
    for required in order[1..].iter().rev() {
        before.push_named(required).unwrap();
        alone.assume(required);
    }
    alone.push_named(name).unwrap();
    transform(bencher, after(before), alone);
}

#[divan::bench(args = Target::NAMES)]
fn pipeline(bencher: Bencher<'_, '_>, target: &str) {
    transform(bencher, lowered(), Pipeline::for_target(Target::from_name(target).unwrap()));
}

mod forms {
    use super::{Bencher, INPUTS, Module, Pipeline, after, cache, each, spirv, text};

    #[divan::bench]
    fn disassemble(bencher: Bencher<'_, '_>) {
        each(bencher, &INPUTS, |words| spirv::disassemble(words));
    }

    #[divan::bench]
    fn print_text(bencher: Bencher<'_, '_>) {
        each(bencher, &after(Pipeline::default()), Module::to_string);
    }

    #[divan::bench]
    fn parse_text(bencher: Bencher<'_, '_>) {
        let texts: Vec<_> = after(Pipeline::default()).iter().map(Module::to_string).collect();
        each(bencher, &texts, |source| text::parse(source).unwrap());
    }

    #[divan::bench]
    fn write_cache(bencher: Bencher<'_, '_>) {
        each(bencher, &after(Pipeline::default()), cache::write);
    }

    #[divan::bench]
    fn read_cache(bencher: Bencher<'_, '_>) {
        let stored: Vec<_> = after(Pipeline::default()).iter().map(cache::write).collect();
        each(bencher, &stored, |bytes| cache::read(bytes).unwrap());
    }
}
