//! The hashes that make up the key of a driver's cache.

use std::collections::HashMap;

use nacre::frontend::Specialization;
use nacre::ir::Target;
use nacre::opt::Optimize;
use nacre::{Occurrence, Options, Pipeline, Place};

use crate::{TINT, idle};

/// Each change must give a hash of its own, and the same one each time.
#[track_caller]
fn all_differ<T>(new: fn() -> T, hash: fn(&T) -> u128, changes: &[fn(&mut T)]) {
    let mut seen = HashMap::from([(hash(&new()), None)]);
    for (index, change) in changes.iter().enumerate() {
        let [first, second] = [new(), new()].map(|mut subject| {
            change(&mut subject);
            hash(&subject)
        });
        assert_eq!(first, second, "change {index} gives two hashes");
        assert_eq!(seen.insert(first, Some(index)), None, "change {index} has the hash of an earlier one");
    }
}

#[test]
fn whatever_shapes_a_pipeline_is_in_its_hash() {
    all_differ(
        Pipeline::default,
        Pipeline::fingerprint,
        &[
            |pipeline| pipeline.context_mut().target = Target::scalar(),
            |pipeline| pipeline.context_mut().unroll_budget = 1,
            |pipeline| pipeline.context_mut().inlined_size_limit = 1,
            |pipeline| pipeline.context_mut().fuel = Some(1),
            |pipeline| _ = pipeline.push(idle("own", &[])),
            |pipeline| _ = pipeline.push(idle("other", &[])),
            |pipeline| _ = pipeline.insert(Place::StartOfRound(0), idle("own", &[])).unwrap(),
            |pipeline| _ = pipeline.skip("unroll").unwrap(),
            |pipeline| _ = pipeline.skip("hoist").unwrap(),
            |pipeline| _ = pipeline.push(Optimize::default()),
            |pipeline| {
                let mut optimize = Optimize::default();
                optimize.skip("hoist");
                pipeline.push(optimize);
            },
            |pipeline| _ = pipeline.remove("optimize", Occurrence::Every).unwrap(),
        ],
    );
}

#[test]
fn running_counting_and_validating_leave_the_hash_alone() {
    let mut pipeline = Pipeline::default();
    pipeline.set_validation(true).context_mut().counts = Some(Default::default());
    pipeline.run(&mut nacre::load(TINT).unwrap()).unwrap();
    assert_eq!(pipeline.fingerprint(), Pipeline::default().fingerprint());
}

#[test]
fn the_frontends_options_are_in_their_hash() {
    fn specialize(options: &mut Options, id: u32, value: f64) {
        options.frontend.specializations.push((id, Specialization::Float(value)));
    }
    all_differ(
        Options::default,
        Options::fingerprint,
        &[
            |options| options.frontend.keep_source_lines = true,
            |options| options.frontend.leave_invariance_to_optimizer = true,
            |options| options.frontend.limits.nesting = 9,
            |options| options.frontend.capabilities = Some(Default::default()),
            |options| specialize(options, 0, 0.0),
            |options| specialize(options, 1, 0.0),
            |options| specialize(options, 0, -0.0),
            |options| specialize(options, 0, f64::NAN),
            |options| specialize(options, 0, -f64::NAN),
        ],
    );
}
