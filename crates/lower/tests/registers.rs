//! Leaving SSA keeps the results where live ranges are too many and too long to be followed exactly.

use nacre_interp::Interpreter;
use nacre_ir::{Module, PassContext, Target};

const COUNT: usize = 400;

fn each(line: impl Fn(usize) -> String) -> String {
    (0..COUNT).map(line).collect::<Vec<_>>().join("\n")
}

fn result(module: &Module, input: u32) -> Vec<u8> {
    let mut interpreter = Interpreter::new(module, 0).unwrap();
    interpreter.set_buffer(0, 0, input.to_le_bytes().into());
    interpreter.dispatch([1; 3]).unwrap();
    interpreter.buffer(0, 0).unwrap().into()
}

#[test]
fn many_values_that_cross_many_blocks_of_a_loop() {
    // Each value is needed again on the second trip, so the phi that reads it cannot have its register.
    let values = each(|i| format!("%v{i} = iadd %x, {i}"));
    let choices = each(|i| {
        format!(
            "%is{i} = ult %x, {i}
            if %is{i} {{ %w{i} = imul %v{i}, 3 }}
            %p{i} = phi then: %w{i}, else: %v{i}
            %sum{} = iadd %sum{i}, %p{i}",
            i + 1
        )
    });
    let text = format!(
        "nacre 1
        var @data: storage u32 [Binding 0]
        entry compute @main [LocalSize 1 1 1]
        fn @main() {{
          %x = load @data
          {values}
          loop {{
            %trip = phi entry: 0:32, back: %next
            %sum0 = phi entry: 0:32, back: %sum{COUNT}
            {choices}
            %next = iadd %trip, 1
            %done = uge %next, 2
            if %done {{ break }}
          }}
          store @data, %sum{COUNT}
        }}"
    );
    let before: Module = text.parse().unwrap();
    let mut after = before.clone();
    let mut pass = nacre_lower::passes().into_iter().find(|pass| pass.name() == "leave-ssa").unwrap();
    pass.run(&mut after, &mut PassContext::new(Target::minimal())).unwrap();
    after.validate().unwrap();
    for input in [0, 200, 1000] {
        assert_eq!(result(&before, input), result(&after, input), "{input}");
    }
}
