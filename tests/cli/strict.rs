//! `nacre run --strict`.

use crate::{command, finish};

fn shader(code: &str) -> String {
    format!(
        "nacre 1
        struct $Word [Block] {{ word: u32 offset 0 }}
        var @data: storage $Word [Binding 0]
        var @push: push_constant array<u32, 2, stride 4>
        var @index: input u32 [BuiltIn LocalInvocationIndex]
        entry compute @main [LocalSize 2 1 1]
        fn @main() {{ %own = member @data, word; %x = load %own; {code} }}"
    )
}

#[test]
fn relaxed_values_are_cut() {
    let text = shader("%y = isub %x, 8 [relaxed, as_unsigned]; store %own, %y");
    let run = |options: &[&str]| {
        let arguments = [&["run", "-", "--buffer", "0:0=3"], options].concat();
        finish(&mut command(&arguments), text.as_bytes()).ok().out
    };
    assert_eq!(run(&[]), "0:0=fffffffb\n");
    assert_eq!(run(&["--strict", "-O0"]), "0:0=0000fffb\n");
}

#[test]
fn a_fault_of_the_input_is_reported_though_the_optimizer_removes_it() {
    let text = shader("%i = load @index; %p = element @push, %i; %unused = load %p");
    let arguments = ["run", "-", "--buffer", "0:0=0", "--push", "1,2", "--strict"];
    finish(&mut command(&arguments[..6]), text.as_bytes()).ok();
    finish(&mut command(&arguments), text.as_bytes()).fails(1, "push constants differently");
}
