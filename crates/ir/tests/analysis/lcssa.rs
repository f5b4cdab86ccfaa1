//! Loop-closed form.

use nacre_ir::analysis::CloseLoops;
use nacre_ir::{Body, Module, Operation, Pass, PassContext, Value};

use crate::{body_of, parse, random, snapshot};

fn close(module: &mut Module) -> bool {
    let changed = CloseLoops.run(module, &mut PassContext::default()).unwrap();
    module.validate().unwrap();
    changed
}

/// The old value that a new phi stands for, on every one of its edges.
fn original(body: &Body, value: Value, old_bound: usize) -> Value {
    if value.index() < old_bound {
        return value;
    }
    assert_eq!(body.operation(value), Operation::Phi);
    let mut originals = body.operands(value).iter().map(|operand| original(body, operand.value, old_bound));
    let first = originals.next().unwrap();
    assert!(originals.all(|other| other == first));
    first
}

#[test]
fn every_use_reads_what_it_did_but_from_outside_the_loop() {
    let mut changed = 0;
    for seed in 0..500 {
        let mut module = random::module(seed);
        let old = body_of(&module).clone();
        let was_closed = old.is_loop_closed(module.globals());
        assert_eq!(close(&mut module), !was_closed);
        changed += usize::from(!was_closed);
        let body = body_of(&module);
        for value in body.values() {
            let home = body.block(value).and_then(|block| body.loops().innermost(block));
            let inside = |block| home.is_none_or(|home| body.contains(home, block));
            assert!(body.users().of(value).iter().all(|place| inside(place.block(body))));
        }
        for value in old.values() {
            let now =
                body.operands(value).iter().map(|operand| original(body, operand.value, old.value_bound()));
            assert!(now.eq(old.operands(value).iter().map(|operand| operand.value)));
        }
        assert!(!close(&mut module));
    }
    assert!(changed > 20, "only {changed} bodies had anything to close");
}

#[test]
fn nested_loops_get_phis_and_pointers_are_computed_again() {
    let mut module = parse(
        "var @grid: private array<array<u32, 4>, 4>
         var @images: resource array<image<u32, 2D, storage>, 4>
         fn @f(%c: 1) {
           ^outer: loop {
             %i = phi entry: 0, back: %next
             %row = element @grid, %i
             loop {
               %j = ineg %i
               %cell = element %row, %j
               %slot = element @images, %j [non_uniform]
               %image = load %slot
               if %c { break ^outer }
               if %c { break }
             }
             %next = iadd %j, 1
             if %c { break }
           }
           store %cell, %j
           texture write image: %image, coordinate: (0, 0), texel: %i
         }",
    );
    assert!(close(&mut module) && !close(&mut module));
    snapshot("lcssa", &module.to_string());
}
