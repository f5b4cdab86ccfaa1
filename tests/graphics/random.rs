//! Random programs, lowered with all that the preset `gpu` does to stages.

use nacre::Pipeline;
use nacre::ir::{Stage, Target};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::run::{Corners, Device, Outcome};
use crate::setup::{Data, Setup};
use crate::{generator, recipe};

#[test]
fn random_stages_keep_their_results() {
    let wanted: usize = std::env::var("NACRE_CASES").map_or(60, |count| count.parse().expect("a number"));
    let mut target = Target::generic();
    target.stages = Target::gpu().stages;
    let device = Device::new(Corners::Ir, false);
    let (mut runner, mut tried) = (TestRunner::deterministic(), 0);
    while tried < wanted {
        let source = generator::generate(&recipe::recipes().new_tree(&mut runner).unwrap().current());
        let has_work = match source.entry_points()[0].stage {
            Stage::Compute => source.to_string().contains("barrier"),
            stage => stage < Stage::RayGeneration,
        };
        let setup = Setup::new(&source, Data::Generated);
        let Some(expected) = has_work.then(|| Outcome::of(&source, &setup, device).ok()).flatten() else {
            continue;
        };
        let mut lowered = source.clone();
        let done = Pipeline::for_target(target.clone())
            .set_validation(true)
            .run(&mut lowered)
            .map_err(|error| error.to_string());
        let same = done.and_then(|_| expected.compare(&Outcome::of_compiled(&lowered, &setup, device)?));
        same.unwrap_or_else(|error| panic!("program {tried}: {error}\n{source}\n{lowered}"));
        tried += 1;
    }
}
