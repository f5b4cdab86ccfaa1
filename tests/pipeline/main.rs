//! The library facade: a driver's passes in a pipeline, and its operations in stored IR.

mod fingerprint;
mod shape;

use std::sync::Arc;

use nacre::interp::Interpreter;
use nacre::ir::{
    Build, Edit, IntrinsicInfo, Module, Operation, Pass, PassContext, PassError, Registry, Shape, Target,
    cache, rewrite,
};
use nacre::opcodes::{Denormals, FloatMode};
use nacre::{Error, Input, Options, Pipeline};

const TINT: &str = include_str!("../../examples/shaders/tint.spvasm");

/// A pass with a name, what it requires, and its work.
struct Own(&'static str, &'static [&'static str], fn(&mut Module) -> Result<bool, PassError>);

impl Pass for Own {
    fn name(&self) -> &'static str {
        self.0
    }

    fn requires(&self) -> &'static [&'static str] {
        self.1
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        (self.2)(module)
    }
}

fn idle(name: &'static str, requires: &'static [&'static str]) -> Own {
    Own(name, requires, |_| Ok(false))
}

#[test]
fn a_pass_must_follow_what_it_requires() {
    let run = |pipeline: &mut Pipeline| pipeline.run(&mut nacre::load(TINT).unwrap());
    let mut pipeline = Pipeline::empty(Target::default());
    assert!(!run(&mut pipeline).unwrap());
    pipeline.push(idle("select", &["inline"]));
    assert!(matches!(run(&mut pipeline), Err(Error::Order { pass: "select", required: "inline", .. })));
    assert!(run(pipeline.push_named("inline").unwrap()).is_err());
    assert!(run(pipeline.assume("inline")).unwrap());
    // The optimizer includes inlining.
    assert!(run(Pipeline::default().push(idle("select", &["inline"]))).unwrap());
}

#[test]
fn the_observer_sees_passes_where_they_were_inserted() {
    let mut pipeline = Pipeline::default();
    pipeline.insert_before("optimize", idle("first", &[])).unwrap().push(idle("last", &[]));
    pipeline.insert_after("optimize", idle("third", &[])).unwrap();
    assert!(matches!(pipeline.insert_after("polish", idle("lost", &[])), Err(Error::UnknownPass(_))));
    let mut seen = Vec::new();
    pipeline.run_observed(&mut nacre::load(TINT).unwrap(), |step| seen.push(step.pass())).unwrap();
    assert!(seen.len() > 4, "the optimizer reports its steps");
    seen.dedup();
    assert_eq!(seen, ["first", "optimize", "third", "last"]);
}

#[test]
fn an_error_names_the_pass_at_fault() {
    let run = |pass| {
        let mut pipeline = Pipeline::empty(Target::default());
        pipeline.push(pass).push_optimizer().set_validation(true);
        pipeline.run(&mut nacre::load(TINT).unwrap()).unwrap_err()
    };
    let drops_arguments = Own("careless", &[], |module| {
        Ok(rewrite(
            module,
            |_, instruction| matches!(instruction.operation, Operation::Call(_)),
            |builder, call| Edit::Replace(builder.emit(call.with_operands(&[]))),
        ))
    });
    assert!(matches!(run(drops_arguments), Error::Invalid { after: Some("careless"), .. }));
    let gives_up = Own("picky", &[], |_| Err(PassError::Unsupported("colour".into())));
    assert_eq!(run(gives_up).to_string(), "unsupported: colour, in the pass `picky`");
}

#[test]
fn the_registry_reaches_every_form() {
    let mut registry = Registry::new();
    registry.add(IntrinsicInfo::new("toy.halt", &[], Shape::VOID));
    let mut options = Options::default();
    options.registry = Some(Arc::new(registry));
    let shader = |bytes: &[u8]| Input::recognize(bytes).unwrap().shader("main", &options).unwrap();

    let text = "nacre 1; entry compute @main; fn @main() { toy.halt }";
    let stored = cache::write(&shader(text.as_bytes()));
    assert!(shader(&stored).to_string().contains("toy.halt"));
    assert!(shader(TINT.as_bytes()).globals().registry().find("toy.halt").is_some());
    assert!(matches!(nacre::load(text), Err(Error::Text(_))));
    assert!(matches!(nacre::load(&stored), Err(Error::Cache(_))));
}

#[test]
fn an_evaluator_is_told_the_operands_types_and_the_float_mode() {
    let mut registry = Registry::new();
    let describe = IntrinsicInfo::alu("toy.describe", &[("a", Shape::FLOAT)], Shape::U32);
    registry.add(describe.with_evaluator(|input, result| {
        let (ty, flushes) = (input.operand_types[0], input.float_mode.denormals(16) == Denormals::Flush);
        result[0] = 1 << 32 | u64::from_le_bytes([ty.bits(), ty.lanes(), flushes.into(), 0, 0, 0, 0, 0]);
    }));
    let text = "nacre 1
        var @word: storage u32 [Binding 0]
        entry compute @main [LocalSize 1 1 1]
        fn @main() {
          %pair: 16x2 = vec2 1, 2
          %facts: 32 = toy.describe %pair.y
          store @word, %facts
        }";
    let mut module = nacre::ir::text::parse_with(text, Arc::new(registry)).unwrap();
    let main = module.entry_points()[0].function;
    module.functions_mut()[main].float_mode = FloatMode::default().with_denormals(16, Denormals::Flush);
    for is_folded in [false, true] {
        assert_eq!(module.to_string().contains("toy.describe"), !is_folded);
        let mut interpreter = Interpreter::new(&module, 0).unwrap();
        interpreter.set_buffer(0, 0, vec![0xff; 4]);
        interpreter.dispatch([1, 1, 1]).unwrap();
        assert_eq!(interpreter.buffer(0, 0).unwrap(), [16, 1, 1, 0]);
        Pipeline::default().run(&mut module).unwrap();
    }
}

#[test]
fn every_built_in_pass_has_a_name_of_its_own_and_is_in_the_manual() {
    let manual = [
        include_str!("../../docs/passes.md"),
        include_str!("../../docs/rules.md"),
        include_str!("../../docs/lowering.md"),
        include_str!("../../docs/graphics.md"),
        include_str!("../../docs/analyses.md"),
    ];
    let mut names = std::collections::BTreeSet::new();
    for name in nacre::passes().iter().map(Pass::name) {
        assert!(names.insert(name), "two passes are called `{name}`");
        assert!(manual.concat().contains(&format!("`{name}`")), "no page mentions `{name}`");
    }
}

#[test]
fn a_zero_byte_in_ir_text_is_blamed_by_its_place() {
    let error = nacre::load("nacre 1\nfn @f() {\0 }\n").unwrap_err().to_string();
    assert!(error.starts_with("line 2, column 10"), "{error}");
}
