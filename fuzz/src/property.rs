//! The property: any input is an error, or IR that validates and then survives the pipeline.

use nacre::interp::Interpreter;
use nacre::ir::{Module, PassContext, cache, text};
use nacre::{Error, Pipeline, backend, frontend, spirv};

use super::{Form, Random, options};

impl Form {
    /// Whether `bytes` are accepted.
    ///
    /// # Panics
    /// If they break the property.
    pub fn check(self, bytes: &[u8]) -> bool {
        let source = || String::from_utf8_lossy(bytes);
        // The bytes choose the options, so that an input stays a plain module that the command reads.
        let random = &mut Random(crc32fast::hash(bytes).into());
        let module = match self {
            Self::Binary => spirv::decode(bytes).ok().and_then(|words| lower(&words, random)),
            Self::Assembly => spirv::assemble(&source()).ok().and_then(|words| lower(&words, random)),
            Self::Text => text::parse(&source()).ok(),
            Self::Cache => cache::read(&with_checksum(bytes)).ok(),
        };
        module.map(|module| survives(module, random)).is_some()
    }
}

/// Someone who crafts a cache file makes its checksum fit.
pub fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    if let Some((start, checked)) = bytes.split_at_mut_checked(12) {
        start[8..].copy_from_slice(&crc32fast::hash(checked).to_le_bytes());
    }
    bytes
}

fn lower(words: &[u32], random: &mut Random) -> Option<Module> {
    // It need not succeed, only return.
    _ = spirv::disassemble(words);
    if random.one_in(2) {
        match nacre::optimize(words, &options::optimizing(random)) {
            Err(error @ Error::Invalid { .. }) => panic!("{error}"),
            Err(_) => {}
            Ok(written) => is_readable(&written),
        }
    }
    frontend::lower(words, &options::reading(random)).ok()
}

fn is_readable(written: &[u32]) {
    if let Err(error) = spirv::disassemble(written) {
        panic!("the back end's output is malformed: {error}");
    }
}

fn validate(module: &Module, when: &str) {
    if let Err(error) = module.validate() {
        panic!("{when}: {error}");
    }
}

fn reads_back(module: &Module) {
    let printed = module.to_string();
    let parsed = text::parse(&printed).unwrap_or_else(|error| panic!("the text does not parse: {error}"));
    assert!(parsed.to_string() == printed, "the text reads back changed");
    let loaded =
        cache::read(&cache::write(module)).unwrap_or_else(|error| panic!("the cache does not load: {error}"));
    assert!(loaded.to_string() == printed, "the cache reads back changed");
}

fn analyse(mut module: Module) {
    module.entry_points().iter().for_each(|entry| _ = module.shader_info(entry));
    let (globals, functions) = module.parts_mut();
    for body in functions.iter_mut().filter_map(|(_, function)| function.body.as_mut()) {
        _ = (body.control_flow(), body.liveness(), body.divergence(globals));
        body.close_loops(globals);
        assert!(body.is_loop_closed(globals), "closing loops left one open");
    }
    validate(&module, "after closing loops");
}

/// It need not succeed, only return.
fn interpret(module: &Module) {
    // The interpreter's own limit is more than a fuzzer has.
    let globals = module.globals();
    if globals.variables().any(|(_, variable)| globals.types().size(variable.ty) > 1 << 20) {
        return;
    }
    let Ok(mut interpreter) = Interpreter::new(module, 0) else { return };
    for binding in 0..3 {
        interpreter.set_buffer(0, binding, (0..64u32).flat_map(|word| (word % 5).to_le_bytes()).collect());
    }
    interpreter.set_push_constants(vec![0; 64]);
    interpreter.set_step_budget(2000);
    _ = interpreter.dispatch([1, 1, 1]);
}

/// Whether the module has taken values for some or all of its open constants.
fn specialize(module: &mut Module, random: &mut Random, takes_defaults: bool) -> bool {
    let ids: Vec<u32> = module.globals().open_constants().map(|(_, open)| open.id).collect();
    if ids.is_empty() {
        return true;
    }
    let values = options::values(ids, random);
    if module.specialize(&values).is_err() || takes_defaults && module.specialize_defaults().is_err() {
        return false;
    }
    validate(module, "after specializing");
    true
}

/// Whether the pipeline has taken the module.
fn compile(module: &mut Module, context: PassContext) -> bool {
    let mut pipeline = Pipeline::for_target(context.target.clone());
    *pipeline.set_validation(true).context_mut() = context;
    let outcome = pipeline.run(module);
    match &outcome {
        // A pass may refuse a module that is past a limit, or has what the target lacks.
        Ok(_) | Err(Error::Pass { .. }) => validate(module, "after the pipeline"),
        Err(error) => panic!("{error}"),
    }
    outcome.is_ok()
}

fn write(module: &Module, random: &mut Random) {
    if let Ok(written) = backend::write(module, &options::writing(random)) {
        is_readable(&written);
    }
}

fn survives(module: Module, random: &mut Random) {
    validate(&module, "after reading");
    reads_back(&module);
    interpret(&module);
    if random.one_in(4) {
        write(&module, random);
    }

    let mut optimized = module.clone();
    let is_optimized = compile(&mut optimized, options::for_spirv(random));
    write(&optimized, random);

    // A driver starts from the source, or from what it has optimized ahead.
    let mut lowered = if is_optimized && random.one_in(2) { optimized.clone() } else { module };
    analyse(optimized);
    let takes_defaults = !random.one_in(8);
    if specialize(&mut lowered, random, takes_defaults) {
        compile(&mut lowered, options::for_driver(random));
        match random.below(4) {
            0 => reads_back(&lowered),
            1 => write(&lowered, random),
            2 => interpret(&lowered),
            _ => {}
        }
        analyse(lowered);
    }
}
