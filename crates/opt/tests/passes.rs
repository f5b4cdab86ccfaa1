//! Each pass on IR text: `tests/passes/PASS.nacre` or `PASS--topic.nacre`, beside its snapshot.
//!
//! Dead code is removed afterwards, so that a snapshot shows only what the pass has decided.

use nacre_ir::{Module, PassContext, Target};

fn run(name: &str, module: &mut Module, context: &mut PassContext) {
    let mut pass = nacre_opt::passes().into_iter().find(|pass| pass.name() == name).unwrap();
    pass.run(module, context).unwrap();
    module.validate().unwrap_or_else(|error| panic!("after {name}: {error}\n{module}"));
}

#[test]
fn snapshots() {
    insta::glob!("passes/*.nacre", |path| {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let text = std::fs::read_to_string(path).unwrap();
        let mut module: Module = text.parse().unwrap_or_else(|error| panic!("{stem}: {error}"));
        let target =
            if stem.ends_with("for-spirv") { Target::generic().for_spirv() } else { Target::generic() };
        let mut context = PassContext::new(target);
        run(stem.split("--").next().unwrap(), &mut module, &mut context);
        run("dead-code", &mut module, &mut context);
        insta::with_settings!(
            { snapshot_path => "passes", prepend_module_to_snapshot => false, snapshot_suffix => "", omit_expression => true },
            { insta::assert_snapshot!(stem, module) }
        );
    });
}

#[test]
fn every_pass_has_an_input() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    for pass in nacre_opt::passes() {
        assert!(folder.join(format!("{}.nacre", pass.name())).exists(), "{} has no input", pass.name());
    }
}

/// Each function calls the one before it twice.
fn call_tree(depth: usize) -> Module {
    let mut text =
        String::from("nacre 1\nvar @out: output u32\nentry vertex @main\nfn @f0() { store @out, 1 }\n");
    for level in 1..=depth {
        text += &format!("fn @f{level}() {{\n call @f{0}\n call @f{0}\n}}\n", level - 1);
    }
    (text + &format!("fn @main() {{ call @f{depth} }}")).parse().unwrap()
}

#[test]
fn inlining_stops_at_its_limit_and_leaves_the_module_valid() {
    use nacre_ir::{Pass, PassError};
    let mut module = call_tree(60);
    let outcome = nacre_opt::Optimize::default().run(&mut module, &mut PassContext::default());
    assert!(matches!(outcome, Err(PassError::Limit { limit: 1_048_576, .. })), "{outcome:?}");
    module.validate().unwrap();

    let mut module = call_tree(6);
    run("optimize", &mut module, &mut PassContext::default());
    assert_eq!(module.to_string().matches("store").count(), 1);
}

#[test]
fn unrolling_stops_at_its_budget() {
    let text =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes/unroll.nacre")).unwrap();
    let mut module: Module = text.parse().unwrap();
    let mut context = PassContext::default();
    context.unroll_budget = 2;
    run("unroll", &mut module, &mut context);
    assert_eq!(
        module.to_string().matches("loop").count(),
        text.matches("loop {").count() + text.matches("loop [").count()
    );
}

#[test]
fn fuel_limits_how_much_fires() {
    let text =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes/optimize.nacre")).unwrap();
    for fuel in 0..12 {
        let mut context = PassContext::default();
        (context.fuel, context.counts) = (Some(fuel), Some(Default::default()));
        run("optimize", &mut text.parse().unwrap(), &mut context);
        assert_eq!(context.counts.unwrap().values().sum::<u64>(), fuel);
    }
}
