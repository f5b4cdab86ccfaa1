//! Inserting, replacing, removing and lending passes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nacre::ir::{Module, Pass, PassContext, PassError, Target};
use nacre::{Error, Occurrence, Pipeline, Place};

use crate::{TINT, idle};

/// `optimize a b | optimize a | optimize b a`
fn three_rounds() -> Pipeline {
    let mut pipeline = Pipeline::empty(Target::default());
    for round in [&["a", "b"][..], &["a"], &["b", "a"]] {
        pipeline.push_optimizer();
        round.iter().for_each(|name| _ = pipeline.push(idle(name, &[])));
    }
    pipeline
}

/// The passes by round, with `O` for the optimizer. They must be those that a run goes through.
fn outline(pipeline: &mut Pipeline) -> String {
    let mut ran = Vec::new();
    let observer = |step: nacre::Step<'_>| ran.extend((step.pass() != "optimize").then(|| step.pass()));
    pipeline.run_observed(&mut nacre::load(TINT).unwrap(), observer).unwrap();
    assert!(pipeline.passes().map(Pass::name).filter(|&name| name != "optimize").eq(ran));
    let round = |round| pipeline.round(round).map(Pass::name).collect::<String>().replace("optimize", "O");
    (0..pipeline.rounds()).map(round).collect::<Vec<_>>().join(" | ")
}

#[test]
fn a_pass_goes_to_any_place() {
    for (place, expected) in [
        (Place::Before("a", Occurrence::First), "OXab | Oa | Oba"),
        (Place::Before("a", Occurrence::Last), "Oab | Oa | ObXa"),
        (Place::After("a", Occurrence::Nth(1)), "Oab | OaX | Oba"),
        (Place::After("b", Occurrence::InRound(2)), "Oab | Oa | ObXa"),
        (Place::After("a", Occurrence::Every), "OaXb | OaX | ObaX"),
        (Place::Before("optimize", Occurrence::Every), "XOab | XOa | XOba"),
        (Place::InsteadOf("b", Occurrence::Every), "OaX | Oa | OXa"),
        (Place::InsteadOf("optimize", Occurrence::Nth(1)), "Oab | Xa | Oba"),
        (Place::StartOfRound(1), "Oab | XOa | Oba"),
        (Place::EndOfRound(0), "OabX | Oa | Oba"),
        (Place::End, "Oab | Oa | ObaX"),
    ] {
        assert_eq!(outline(three_rounds().insert(place, idle("X", &[])).unwrap()), expected, "{place:?}");
    }
}

#[test]
fn a_round_keeps_its_number_when_its_passes_go() {
    let mut pipeline = three_rounds();
    assert_eq!(outline(pipeline.remove("a", Occurrence::Every).unwrap()), "Ob | O | Ob");
    assert_eq!(outline(pipeline.remove("optimize", Occurrence::InRound(1)).unwrap()), "Ob |  | Ob");
    pipeline.replace("b", Occurrence::InRound(2), idle("X", &[])).unwrap();
    assert_eq!(outline(pipeline.insert(Place::EndOfRound(1), idle("Y", &[])).unwrap()), "Ob | Y | OX");
}

#[test]
fn a_place_that_is_not_there_is_named_and_changes_nothing() {
    let mut pipeline = three_rounds();
    for (place, message) in [
        (Place::After("c", Occurrence::Every), "there is no pass called `c`"),
        (Place::InsteadOf("b", Occurrence::InRound(1)), "the pipeline has no pass `b` in round 1"),
        (Place::Before("b", Occurrence::Nth(2)), "the pipeline has no pass `b` with 2 of its name before it"),
        (Place::EndOfRound(3), "there is no round 3: the pipeline has 3, counted from 0"),
    ] {
        assert_eq!(pipeline.insert(place, idle("X", &[])).unwrap_err().to_string(), message);
    }
    assert!(matches!(pipeline.remove("a", Occurrence::InRound(9)), Err(Error::NoOccurrence { .. })));
    assert_eq!(outline(&mut pipeline), "Oab | Oa | Oba");
}

#[test]
fn a_replacement_meets_the_requirements_that_a_removal_breaks() {
    let run = |pipeline: &mut Pipeline| pipeline.run(&mut nacre::load(TINT).unwrap());
    let mut pipeline = Pipeline::for_target(Target::minimal());
    run(pipeline.replace("lower-layout", Occurrence::Every, idle("own-layout", &[])).unwrap()).unwrap();
    let error = run(pipeline.remove("own-layout", Occurrence::Every).unwrap()).unwrap_err();
    assert!(matches!(error, Error::Order { pass: "lower-addresses", required: "lower-layout", .. }));
}

#[test]
fn a_skipped_step_is_left_out_however_it_was_added() {
    let mut pipeline = three_rounds();
    pipeline.push(nacre::opt::Optimize::default()).push_named("inline").unwrap();
    assert!(pipeline.skip("inline").unwrap() && pipeline.skip("a").unwrap());
    assert!(matches!(pipeline.skip("a"), Err(Error::UnknownPass(_))));
    assert_eq!(outline(&mut pipeline), "Ob | O | ObO");
    let mut module = nacre::load(TINT).unwrap();
    pipeline.run(&mut module).unwrap();
    assert!(module.to_string().contains("call"));

    let mut pipeline = Pipeline::default();
    pipeline.push(idle("select", &["inline"])).run(&mut module).unwrap();
    pipeline.skip("inline").unwrap();
    assert!(matches!(pipeline.run(&mut module), Err(Error::Order { required: "inline", .. })));
}

#[test]
fn one_pass_runs_at_all_its_places_and_is_dropped_with_the_last() {
    struct Count(Arc<AtomicUsize>);
    impl Pass for Count {
        fn name(&self) -> &'static str {
            "count"
        }

        fn run(&mut self, _: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
            self.0.fetch_add(1, Ordering::Relaxed);
            Ok(false)
        }
    }
    let (runs, mut pipeline) = (Arc::new(AtomicUsize::new(0)), three_rounds());
    pipeline.insert(Place::After("optimize", Occurrence::Every), Count(Arc::clone(&runs))).unwrap();
    pipeline.remove("count", Occurrence::First).unwrap().run(&mut Module::default()).unwrap();
    assert_eq!(runs.load(Ordering::Relaxed), 2);
    pipeline.remove("count", Occurrence::Every).unwrap();
    assert_eq!(Arc::strong_count(&runs), 1);
}

/// Borrows a list of names, and finds those that the module's variables have.
struct Find<'a> {
    wanted: &'a [&'a str],
    found: Vec<&'a str>,
    requires: &'static [&'static str],
}

impl<'a> Find<'a> {
    fn new(wanted: &'a [&'a str]) -> Self {
        Self { wanted, found: Vec::new(), requires: &[] }
    }
}

impl Pass for Find<'_> {
    fn name(&self) -> &'static str {
        "find"
    }

    fn requires(&self) -> &'static [&'static str] {
        self.requires
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        let text = module.to_string();
        self.found.extend(self.wanted.iter().filter(|name| text.contains(&format!("var @{name}:"))));
        Ok(false)
    }
}

#[test]
fn a_lent_pass_borrows_and_hands_back_a_result() {
    let mut pipeline = Pipeline::default();
    pipeline.reserve(Place::End, "find").unwrap();
    for (validation, name) in [(false, "color"), (true, "tinted")] {
        let wanted = vec!["missing", name];
        let mut find = Find::new(&wanted);
        pipeline
            .set_validation(validation)
            .run_with(&mut nacre::load(TINT).unwrap(), &mut [&mut find])
            .unwrap();
        assert_eq!(find.found, [name]);
    }
}

#[test]
fn a_lent_pass_stands_in_for_one_of_its_name_for_one_run() {
    let (mut pipeline, mut module) = (Pipeline::default(), nacre::load(TINT).unwrap());
    pipeline.run_with(&mut module, &mut [&mut idle("optimize", &[])]).unwrap();
    assert!(module.to_string().contains("call"));
    pipeline.run(&mut module).unwrap();
    assert!(!module.to_string().contains("call"));
}

#[test]
fn a_wrong_loan_is_refused_before_the_module_is_touched() {
    let (mut pipeline, mut module) = (Pipeline::default(), nacre::load(TINT).unwrap());
    let before = module.to_string();
    let error = pipeline.run_with(&mut module, &mut [&mut Find::new(&[])]).unwrap_err();
    assert!(matches!(error, Error::UnknownPass(name) if name == "find"));
    pipeline.reserve(Place::End, "find").unwrap();
    pipeline.run_with(&mut Module::default(), &mut [&mut Find::new(&[])]).unwrap();
    assert!(matches!(pipeline.run(&mut module), Err(Error::NotLent("find"))));
    let mut early = Find { requires: &["lower-layout"], ..Find::new(&[]) };
    assert!(matches!(
        pipeline.run_with(&mut module, &mut [&mut early]),
        Err(Error::Order { pass: "find", .. })
    ));
    assert_eq!(module.to_string(), before);
}
