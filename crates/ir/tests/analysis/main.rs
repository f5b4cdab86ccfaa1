//! The analyses.

mod divergence;
mod graph;
mod info;
mod lcssa;
mod pressure;
mod random;

use nacre_ir::{Body, Module};

fn parse(source: &str) -> Module {
    format!("nacre 1\n{source}").parse().unwrap_or_else(|error| panic!("{error}\n{source}"))
}

fn body_of(module: &Module) -> &Body {
    module.functions().bodies().next().unwrap()
}

fn for_random_bodies(check: impl Fn(&Body)) {
    (0..150).for_each(|seed| check(body_of(&random::module(seed))));
}

fn snapshot(name: &str, text: &str) {
    insta::with_settings!({ snapshot_path => ".", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, text);
    });
}
