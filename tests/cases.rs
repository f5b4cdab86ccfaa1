//! Each `cases/NAME.spvasm` is a compute shader that states its buffer before (`; in:`) and after
//! (`; out:`). The interpreter must give that result, whatever has been done to the shader.

use std::error::Error;
use std::path::Path;

use nacre::interp::Interpreter;
use nacre::ir::{AddressSpace, Module, Robustness, Target};
use nacre::{Pipeline, backend};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn words(source: &str, key: &str) -> Result<Vec<u32>> {
    let line = source.lines().find_map(|line| line.strip_prefix(key)).ok_or(format!("no `{key}` line"))?;
    line.split_whitespace().map(|word| Ok(u32::from_str_radix(word, 16)?)).collect()
}

fn run(source: &str, prepare: impl Fn(Module) -> Result<Module>) -> Result<()> {
    let module = prepare(nacre::load(source)?)?;
    let mut interpreter = Interpreter::new(&module, 0)?;
    interpreter.set_buffer(0, 0, words(source, "; in:")?.into_iter().flat_map(u32::to_le_bytes).collect());
    interpreter.set_undefined_fill(0xa5);
    interpreter.dispatch([1, 1, 1])?;
    let (chunks, _) = interpreter.buffer(0, 0).ok_or("no buffer")?.as_chunks();
    let actual: Vec<u32> = chunks.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    if actual == words(source, "; out:")? { Ok(()) } else { Err(format!("gave {actual:08x?}").into()) }
}

fn run_all(prepare: impl Fn(Module) -> Result<Module>) {
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert!(!paths.is_empty());
    let fault = |path: &Path| run(&std::fs::read_to_string(path).unwrap(), &prepare).err();
    let faults: Vec<String> =
        paths.iter().filter_map(|path| Some(format!("{}: {}", path.display(), fault(path)?))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn compiled(mut module: Module, target: Target) -> Result<Module> {
    Pipeline::for_target(target).set_validation(true).run(&mut module)?;
    Ok(module)
}

fn through_spirv(module: Module) -> Result<Module> {
    let words = backend::write(&module, &backend::Options::default())?;
    Ok(nacre::load(words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<u8>>())?)
}

#[test]
fn unoptimized() {
    run_all(Ok);
}

#[test]
fn optimized() {
    run_all(|module| compiled(module, Target::generic()));
}

#[test]
fn scalar() {
    run_all(|module| compiled(module, Target::scalar()));
}

#[test]
fn minimal() {
    run_all(|module| compiled(module, Target::minimal()));
}

#[test]
fn gpu() {
    run_all(|module| compiled(module, Target::gpu()));
}

#[test]
fn gpu_with_tested_bounds_and_registers() {
    let mut target = Target::gpu();
    (target.bounded_accesses, target.leave_ssa) = (false, true);
    target.set_robustness(AddressSpace::Storage, Robustness::Robust2);
    run_all(|module| compiled(module, target.clone()));
}

#[test]
fn through_spirv_unoptimized() {
    run_all(through_spirv);
}

#[test]
fn through_spirv_optimized() {
    run_all(|module| through_spirv(compiled(module, Target::generic().for_spirv())?));
}

#[test]
fn through_spirv_scalar() {
    run_all(|module| through_spirv(compiled(module, Target::scalar().for_spirv())?));
}
