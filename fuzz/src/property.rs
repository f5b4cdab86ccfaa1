//! The property: any input is an error, or IR that validates and then survives the pipeline.

use nacre::interp::Interpreter;
use nacre::ir::{Module, Target, cache, text};
use nacre::{Error, Input, Options, Pipeline, backend, spirv};

use super::Form;

impl Form {
    /// Whether `bytes` are accepted.
    ///
    /// # Panics
    /// If they break the property.
    pub fn check(self, bytes: &[u8]) -> bool {
        let source = || String::from_utf8_lossy(bytes);
        let module = match self {
            Self::Binary => spirv::decode(bytes).ok().and_then(lower),
            Self::Assembly => spirv::assemble(&source()).ok().and_then(lower),
            Self::Text => text::parse(&source()).ok(),
            Self::Cache => cache::read(&with_checksum(bytes)).ok(),
        };
        module.map(survives).is_some()
    }
}

/// Someone who crafts a cache file makes its checksum fit.
fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    if let Some((start, checked)) = bytes.split_at_mut_checked(12) {
        start[8..].copy_from_slice(&crc32fast::hash(checked).to_le_bytes());
    }
    bytes
}

fn lower(words: Vec<u32>) -> Option<Module> {
    // It need not succeed, only return.
    _ = spirv::disassemble(&words);
    Input::Spirv(words.into()).module(&Options::default()).ok()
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

fn survives(module: Module) {
    validate(&module, "after reading");
    reads_back(&module);
    interpret(&module);
    let targets = [(Target::generic().for_spirv(), true), (Target::minimal(), false), (Target::gpu(), false)];
    for (target, writes_spirv) in targets {
        let mut module = module.clone();
        match Pipeline::for_target(target).set_validation(true).run(&mut module) {
            // A pass may refuse a module that is past a limit, or has what the target lacks.
            Ok(_) | Err(Error::Pass { .. }) => validate(&module, "after the pipeline"),
            Err(error) => panic!("{error}"),
        }
        if writes_spirv {
            _ = backend::write(&module, &backend::Options::default());
        }
        analyse(module);
    }
}
