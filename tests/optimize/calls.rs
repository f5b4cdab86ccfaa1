//! Calls that stay, and what crosses them.

use nacre::ir::Module;

use crate::{assert_is_stored_whole, optimized};

fn with_calls(text: &str, prefers_size: bool) -> String {
    let module: Module =
        format!("nacre 1\nvar @in: input f32\nvar @out: output f32\nentry fragment @main\n{text}")
            .parse()
            .unwrap();
    let module =
        optimized(module, |context| (context.has_calls, context.prefers_size) = (true, prefers_size))
            .unwrap();
    assert_is_stored_whole(&module);
    module.to_string()
}

const BY_POINTER: &str = "
    fn @square(%p: ptr<function, f32>) -> 32 [inline=never] { %x = load %p; %y = fmul %x, %x; return %y }
    fn @main() {
      var @a: function f32
      var @b: function f32
      %x = load @in
      store @a, %x
      store @b, %x
      %first = call @square, @a
      %second = call @square, @b
      store @b, 3.0
      %unused = call @square, @b
      %sum = fsub %first, 1.0
      %all = fmul %sum, %second
      store @out, %all
    }";

#[test]
fn pure_calls_merge_and_die() {
    let text = with_calls(BY_POINTER, false);
    assert_eq!(text.matches("call @square").count(), 1, "{text}");
    assert!(text.contains("[pure]") && !text.contains("var @a"), "{text}");
}

#[test]
fn without_calls_the_hint_is_not_followed() {
    let module =
        format!("nacre 1\nvar @in: input f32\nvar @out: output f32\nentry fragment @main\n{BY_POINTER}");
    assert!(!optimized(module.parse().unwrap(), |_| {}).unwrap().to_string().contains("call"));
}

#[test]
fn a_callee_with_effects_keeps_its_calls_and_its_variables() {
    let text = with_calls(
        "var @count: private f32
        fn @bump() [inline=never] { %x = load @count; %y = fadd %x, 1.0; store @count, %y }
        fn @main() { store @count, 5.0; call @bump; call @bump; %x = load @count; store @out, %x }",
        false,
    );
    assert_eq!(text.matches("call @bump\n").count(), 2, "{text}");
    assert!(text.contains("store @count, 5.0") && text.matches("load @count").count() == 2, "{text}");
}

#[test]
fn an_argument_that_the_callee_can_change_through_another_stays_a_pointer() {
    let text = with_calls(
        "fn @f(%p: ptr<function, f32>, %q: ptr<function, f32>) -> 32 [inline=never] { store %q, 1.0; %x = load %p; return %x }
        fn @main() {
          var @a: function f32
          store @a, 2.0
          %x = call @f, @a, @a
          store @out, %x
        }",
        false,
    );
    assert!(text.contains("call @f, @a, @a"), "{text}");
}

#[test]
fn precision_crosses_calls_both_ways() {
    let text = with_calls(
        "fn @loose(%x: 32) -> 32 [inline=never] { %y = fadd %x, 1.0; %z = fadd %y, 2.0; return %z }
        fn @tight(%x: 32) -> 32 [inline=never] { %y = fmul %x, %x [precise]; return %y }
        fn @main() {
          %x = load @in
          %a = fadd %x, 3.0
          %b = fadd %a, 4.0
          %c = call @loose, %b
          %d = call @tight, %c
          store @out, %d
        }",
        false,
    );
    assert_eq!(
        text.lines().filter(|line| line.contains("fadd") && line.contains("precise")).count(),
        4,
        "{text}"
    );
}

#[test]
fn for_size_a_callee_stays_only_if_its_copies_are_larger() {
    let steps: String = (0..30)
        .map(|at| format!("%v{} = {} %v{at}\n", at + 1, ["fsin", "fexp2", "ffract"][at % 3]))
        .collect();
    let calls = |name: &str| {
        format!(
            "%{name}0 = call @{name}, %x; %{name}1 = call @{name}, %{name}0; %{name}2 = call @{name}, %{name}1"
        )
    };
    let source = format!(
        "fn @long(%v0: 32) -> 32 {{ {steps} return %v30 }}
        fn @short(%x: 32) -> 32 {{ %y = fcos %x; return %y }}
        fn @main() {{ %x = load @in; {}; {}; %sum = fadd %long2, %short2; store @out, %sum }}",
        calls("long"),
        calls("short")
    );
    let text = with_calls(&source, true);
    assert!(text.matches("call @long").count() == 3 && !text.contains("@short"), "{text}");
    assert!(!with_calls(&source, false).contains("call"));
}

#[test]
fn strict_floats_are_left_as_they_are() {
    let source = "nacre 1
        export fn @f(%x: 32) -> 32 { %a = fmul %x, 3.0; %b = fmul %a, 5.0; %c = fmul %x, 0.0; %d = fadd %b, %c; return %d }";
    let count = |strict| {
        let text =
            optimized(source.parse().unwrap(), |context| context.strict_floats = strict).unwrap().to_string();
        text.matches("fmul").count() + text.matches("fadd").count()
    };
    assert_eq!((count(false), count(true)), (1, 4));
}

/// The callee stays while it has two calls, and is inlined in the next round, once one is dead.
#[test]
fn a_callee_that_is_inlined_late_still_sees_its_argument() {
    let filler: String = (0..99).map(|step| format!("%x{} = fsin %x{step}\n", step + 1)).collect();
    let text = with_calls(
        &format!(
            "fn @pick(%all: ptr<function, array<f32, 2>>, %at: 32) -> 32 {{
              %one = element %all, %at; %x0 = load %one\n{filler} return %x99
            }}
            fn @main() {{
              var @pair: function array<f32, 2>
              %x = load @in
              %first = element @pair, 0; store %first, %x
              %second = element @pair, 1; store %second, 7.5
              %at = f2u32 %x
              %picked = call @pick, @pair, %at
              store @out, %picked
              %never = ieq 1, 2
              if %never {{ %again = call @pick, @pair, %at; store @out, %again }}
            }}"
        ),
        true,
    );
    assert!(!text.contains("call") && text.contains("7.5"), "{text}");
}
