//! Passes tell the truth about what they change, and every step can be held back.

use nacre_ir::{Module, Pass, PassContext, Target};
use nacre_opt::Optimize;

fn inputs() -> impl Iterator<Item = (String, Module)> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "nacre")).map(|path| {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        (name, std::fs::read_to_string(path).unwrap().parse().unwrap())
    })
}

fn input(name: &str) -> Module {
    inputs().find(|input| input.0 == name).unwrap().1
}

/// Runs a pass, and checks what it reports against the text.
fn run(pass: &mut dyn Pass, module: &mut Module, context: &mut PassContext) -> bool {
    let before = module.to_string();
    let changed = pass.run(module, context).unwrap();
    module.validate().unwrap_or_else(|error| panic!("after {}: {error}\n{module}", pass.name()));
    let after = module.to_string();
    assert_eq!(changed, before != after, "{}:\n{before}\n{after}", pass.name());
    changed
}

#[test]
fn each_pass_reports_just_what_it_changes_and_comes_to_an_end() {
    for (name, module) in inputs() {
        for mut pass in nacre_opt::passes() {
            let (mut module, mut context) = (module.clone(), PassContext::default());
            let ends = (0..8).any(|_| !run(&mut pass, &mut module, &mut context));
            assert!(ends, "{} never ends on {name}", pass.name());
        }
    }
}

#[test]
fn a_progress_loop_over_all_passes_ends() {
    for skip in [0, 1] {
        for (name, mut module) in inputs() {
            let (mut passes, mut context) = (nacre_opt::passes(), PassContext::new(Target::scalar()));
            // It undoes `hoist`, unless `optimize` has settled the body.
            passes.retain(|pass| skip == 0 || pass.name() != "rematerialize");
            let mut round = |_| {
                passes[skip..].iter_mut().fold(false, |any, pass| run(pass, &mut module, &mut context) | any)
            };
            assert!(!(0..12).all(&mut round), "no end on {name}: {module}");
        }
    }
}

#[test]
fn optimized_code_that_is_read_back_is_not_said_to_change() {
    for (name, mut module) in inputs() {
        let mut context = PassContext::default();
        let ends = (0..3).any(|_| {
            module = module.to_string().parse().unwrap();
            !run(&mut Optimize::default(), &mut module, &mut context)
        });
        assert!(ends, "{name}");
    }
}

#[test]
fn a_settled_body_is_walked_again_only_if_it_or_the_target_has_changed() {
    let walks = |module: &mut Module, target| {
        let mut walks = 0;
        let mut count = |step, _: &Module, _| walks += u32::from(step == "simplify");
        Optimize::default().run_observed(module, &mut PassContext::new(target), &mut count).unwrap();
        walks
    };
    let mut module = input("scalarize");
    assert!(walks(&mut module, Target::generic()) > 0);
    assert_eq!(walks(&mut module, Target::generic()), 0);
    assert!(walks(&mut module, Target::scalar()) > 0);
    assert_eq!(walks(&mut module, Target::scalar()), 0);

    let body = module.parts_mut().1.bodies_mut().next().unwrap();
    let first = body.first(nacre_ir::Block::ENTRY).unwrap();
    body.set_flags(first, nacre_ir::Flags::EXACT);
    assert!(walks(&mut module, Target::scalar()) > 0);
}

#[test]
fn without_fuel_only_what_is_required_is_done() {
    for (name, mut module) in inputs() {
        let mut context = PassContext::default();
        context.fuel = Some(0);
        for mut pass in nacre_opt::passes() {
            if Optimize::default().includes().contains(&pass.name()) {
                run(&mut pass, &mut module, &mut context);
            }
        }
        // A walk leaves out the phis that choose between one value and itself.
        while run(
            &mut nacre_opt::passes().into_iter().find(|pass| pass.name() == "promote").unwrap(),
            &mut module,
            &mut context,
        ) {}
        assert!(!run(&mut Optimize::default(), &mut module, &mut context), "{name}: {module}");
    }
}

#[test]
fn fuel_may_run_out_anywhere() {
    for (_, module) in inputs() {
        let runs_out = |&fuel: &u64| {
            let mut context = PassContext::default();
            context.fuel = Some(fuel);
            run(&mut Optimize::default(), &mut module.clone(), &mut context);
            context.fuel == Some(0)
        };
        assert!((0..40).take_while(runs_out).count() > 0);
    }
}

#[test]
fn each_step_can_be_left_out() {
    for step in Optimize::steps() {
        let mut without = Optimize::default();
        assert!(without.skip(step));
        let differs = inputs().filter(|(_, module)| {
            let mut target = Target::scalar();
            target.set_operations(|op, _, had| had && op != nacre_ir::AluOp::Udiv);
            [Target::generic(), target].into_iter().any(|target| {
                let (mut all, mut some, mut context) =
                    (module.clone(), module.clone(), PassContext::new(target));
                run(&mut Optimize::default(), &mut all, &mut context);
                run(&mut without, &mut some, &mut context);
                all.to_string() != some.to_string()
            })
        });
        assert!(differs.count() > 0, "nothing shows that {step} is left out");
    }
}

#[test]
fn a_dead_loop_goes_or_keeps_its_end() {
    let text = "nacre 1
        export fn @f(%count: 32) {
          loop {
            %i = phi entry: 0, back: %next
            %next = iadd %i, 1
            %done = uge %next, %count
            if %done { break }
          }
        }";
    let mut without_pruning = Optimize::default();
    without_pruning.skip("prune");
    for fuel in 0..6 {
        for optimize in [&mut Optimize::default(), &mut without_pruning] {
            let (mut module, mut context) = (text.parse().unwrap(), PassContext::default());
            context.fuel = Some(fuel);
            run(optimize, &mut module, &mut context);
            let text = module.to_string();
            assert_eq!(text.contains("loop"), text.contains("uge"), "{text}");
        }
    }
}
