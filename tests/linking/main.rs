//! Linking: what it saves, what it refuses, and that whole pipelines draw the same before and after.

mod cases;
#[cfg(feature = "cli")]
mod command;
mod corpus;
mod draw;
mod random;

use nacre::Pipeline;
use nacre::ir::{Shader, Target};
use nacre::link::{self, Options};

use crate::draw::{Data, compare, draw};

fn shader(text: &str) -> Shader {
    nacre::load(text).unwrap_or_else(|error| panic!("{error}\n{text}")).into_shader(0).unwrap()
}

/// Each stage by itself, through the whole pipeline of passes.
fn compiled(stages: &[Shader], target: &Target) -> Vec<Shader> {
    let (mut stages, mut pipeline) = (stages.to_vec(), Pipeline::for_target(target.clone()));
    pipeline.set_validation(true);
    stages
        .iter_mut()
        .for_each(|stage| _ = pipeline.run(stage).unwrap_or_else(|error| panic!("{error}\n{}", **stage)));
    stages
}

fn linked(stages: &[Shader], target: &Target, options: &Options) -> Vec<Shader> {
    let (mut stages, mut optimizer) = (stages.to_vec(), Pipeline::empty(target.clone()));
    optimizer.push_optimizer().set_validation(true);
    link::link_with(&mut stages, &mut optimizer, options).unwrap_or_else(|error| panic!("{error}"));
    stages
}

fn through_spirv(stages: &[Shader]) -> Vec<Shader> {
    let reload = |stage: &Shader| {
        let words = nacre::backend::write(stage, &Default::default()).unwrap();
        nacre::Input::Spirv(words.into()).shader(&stage.entry_point().name, &Default::default()).unwrap()
    };
    stages.iter().map(reload).collect()
}

#[test]
fn random_pipelines_draw_the_same() {
    let (generic, minimal, lowering) = (Target::generic().for_spirv(), Target::minimal(), Target::gpu());
    let (plain, mut sharing, mut in_place) = (Options::default(), Options::default(), Options::default());
    (sharing.share_uniforms, in_place.pack) = (true, false);
    for seed in 0..random::cases(40) {
        let stages = random::pipeline(seed);
        let expected = draw(&stages, Data::Floats).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(expected["fragment 0 Location(0)"].iter().all(Option::is_some), "seed {seed} draws nothing");
        let together = linked(&stages, &generic, &plain);
        let variants = [
            ("as SPIR-V", through_spirv(&together)),
            ("in place", linked(&stages, &Target::scalar(), &in_place)),
            ("linked and then lowered", compiled(&linked(&stages, &lowering, &sharing), &lowering)),
            ("lowered and then linked", linked(&compiled(&stages, &minimal), &minimal, &sharing)),
            (
                "lowered for a GPU and then linked",
                compiled(&linked(&compiled(&stages, &lowering), &lowering, &plain), &lowering),
            ),
        ];
        for (name, variant) in variants {
            if let Err(error) =
                draw(&variant, Data::Floats).and_then(|actual| compare(&expected, &actual, 0.0))
            {
                let text =
                    |stages: &[Shader]| stages.iter().map(|stage| stage.to_string()).collect::<String>();
                panic!("seed {seed}, {name}: {error}\n{}\nbecame\n{}", text(&stages), text(&variant));
            }
        }
        let again = link::link(&mut together.clone(), &generic, &plain).unwrap();
        assert!(again.warnings.is_empty(), "seed {seed}: the stages no longer match");
        assert!(again.slots_after() <= again.slots_before(), "seed {seed}");
    }
}
