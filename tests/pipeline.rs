//! The library facade: a driver's passes in a pipeline, and its operations in stored IR.

use std::sync::Arc;

use nacre::ir::{
    Build, Edit, IntrinsicInfo, Module, Operation, Pass, PassContext, PassError, Registry, Shape, Target,
    cache, rewrite,
};
use nacre::{Error, Input, Options, Pipeline};

const TINT: &str = include_str!("../examples/shaders/tint.spvasm");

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
    assert!(matches!(run(&mut pipeline), Err(Error::Order { pass: "select", required: "inline" })));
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
