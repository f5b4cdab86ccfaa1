use crate::{body_of, for_random_bodies, parse};

/// The live words after each instruction, in program order.
fn words(source: &str) -> Vec<u32> {
    let module = parse(source);
    let (body, pressure) = (body_of(&module), body_of(&module).pressure(module.globals()));
    body.blocks().flat_map(|block| body.instructions(block)).map(|value| pressure.after(value)).collect()
}

#[test]
fn a_value_takes_the_words_of_its_bits() {
    let source = "fn @f(%x: 32) -> 16x2 {
        %wide = u2u64 %x
        %three = vec3 %wide, %wide, %wide
        %short = u2u16 %three.xz
        return %short
    }";
    assert_eq!(words(source), [2, 6, 1]);
}

#[test]
fn what_a_loop_reads_from_before_it_lasts_through_every_trip() {
    let source = "fn @f(%step: 32, %limit: 32) -> 32 {
        loop {
            %i = phi entry: 0, back: %next
            %next = iadd %i, %step
            %done = uge %next, %limit
            if %done { break }
        }
        %result = inot %next
        return %result
    }";
    assert_eq!(words(source), [3, 3, 4, 1]);
}

#[test]
fn a_pointer_takes_a_word_only_if_its_index_is_not_known() {
    let source = "var @a: private array<u32, 4>
    fn @f(%i: 32) {
        %fixed = element @a, 2
        %chosen = element @a, %i
        %x: 32 = load %chosen
        store %fixed, %x
    }";
    assert_eq!(words(source), [1, 1, 1, 0]);
}

#[test]
fn it_covers_all_that_liveness_finds() {
    for_random_bodies(|body| {
        let pressure = body.pressure_by(|_| 1);
        for block in body.blocks().filter(|&block| body.is_reachable(block)) {
            for instruction in body.instructions(block).filter(|&it| !body.phis(block).any(|phi| phi == it)) {
                let point = pressure.range(instruction).start;
                let is_later =
                    |value| body.block(value) == Some(block) && pressure.range(value).start > point;
                for value in body.values().filter(|&it| !is_later(it) && body.is_live_after(it, instruction))
                {
                    assert!(pressure.range(value).contains(&point));
                }
                let live = body.values().filter(|&value| pressure.range(value).contains(&point));
                assert_eq!(pressure.after(instruction), live.count() as u32);
            }
        }
    });
}
