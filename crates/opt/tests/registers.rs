//! The optimizer keeps to the target's budget of registers, and to its costs.

use nacre_ir::{Module, Pass, PassContext, Target};
use nacre_opt::Optimize;

fn optimized(code: &str, register_budget: u32) -> Module {
    let mut module: Module =
        format!("nacre 1\n{code}").parse().unwrap_or_else(|error| panic!("{error}\n{code}"));
    let mut target = Target::scalar();
    target.register_budget = register_budget;
    Optimize::default().run(&mut module, &mut PassContext::new(target)).unwrap();
    module.validate().unwrap();
    module
}

fn peak(code: &str, register_budget: u32) -> u32 {
    let module = optimized(code, register_budget);
    module.functions().bodies().map(|body| body.pressure(module.globals()).peak()).max().unwrap()
}

fn count(code: &str, register_budget: u32, word: &str) -> usize {
    optimized(code, register_budget).to_string().matches(word).count()
}

fn repeat(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

const AMPLE: u32 = 1000;
const SHARED: &str = "var @a: workgroup array<u32, 4096>\nvar @b: workgroup array<u32, 4096>\n";

/// A function of `%x` that runs `body` for each `%i` below `%count`.
fn in_loop(body: &str) -> String {
    format!(
        "{SHARED} export fn @f(%x: 32, %count: 32) {{
           loop {{
             %i = phi entry: 0, back: %next
             {body}
             %next = iadd %i, 1
             %done = uge %next, %count
             if %done {{ break }}
           }}
         }}"
    )
}

#[test]
fn hoisting_out_of_a_loop_stops_at_the_budget() {
    let code = in_loop(&repeat(60, |n| {
        format!("%v{n} = ixor %x, {}\n%p{n} = element @a, %v{n}\nstore %p{n}, %i", n + 1)
    }));
    assert!(peak(&code, AMPLE) >= 60);
    assert!((10..=18).contains(&peak(&code, 16)), "{}", optimized(&code, 16));
}

#[test]
fn what_is_dear_is_hoisted_whatever_the_budget() {
    let code = in_loop(&repeat(20, |n| {
        format!("%v{n} = udiv {}, %x\n%p{n} = element @a, {n}\nstore %p{n}, %v{n}", n + 100)
    }));
    let text = optimized(&code, 4).to_string();
    assert_eq!(text.split("loop").next().unwrap().matches("udiv").count(), 20, "{text}");
}

#[test]
fn a_base_plus_a_constant_stays_in_its_loop() {
    let code = in_loop(&repeat(8, |n| {
        format!("%v{n} = iadd %x, {}\n%p{n} = element @a, %v{n}\nstore %p{n}, %i", n + 1)
    }));
    assert!(peak(&code, AMPLE) <= 5);
}

#[test]
fn twins_in_two_arms_are_shared_within_the_budget() {
    let arm = |arm: &str| {
        repeat(60, |n| {
            format!(
                "%{arm}{n} = ixor %x, {}\n%p{arm}{n} = element @{arm}, {n}\nstore %p{arm}{n}, %{arm}{n}",
                n + 1
            )
        })
    };
    let code = format!(
        "{SHARED} export fn @f(%x: 32, %c: 1) {{ if %c {{ {} }} else {{ {} }} }}",
        arm("a"),
        arm("b")
    );
    assert_eq!(count(&code, AMPLE, "ixor"), 60);
    assert!(peak(&code, 16) <= 18, "{}", optimized(&code, 16));
}

#[test]
fn twins_in_two_cases_of_a_switch_are_not_computed_for_the_others() {
    let case = |n| {
        format!("case {n} {{\n%r{n} = fsqrt %x\n%p{n} = element @a, {n}\nstore %p{n}, %r{n}\nbreak ^s }}")
    };
    let code = format!(
        "{SHARED} export fn @f(%x: 32, %k: 32) {{ ^s: switch %k {{ {} default {{ break ^s }} }} }}",
        repeat(2, case)
    );
    assert_eq!(count(&code, AMPLE, "fsqrt"), 2);
}

#[test]
fn a_load_is_not_forwarded_past_more_values_than_registers_hold() {
    let sum = |pass: &str, start: &str| {
        let step = |n| {
            let before = if n == 0 { start.to_owned() } else { format!("%s{pass}{}", n - 1) };
            format!(
                "%p{pass}{n} = element @a, {n}\n%v{pass}{n}: 32 = load %p{pass}{n}\n%s{pass}{n} = fpow {before}, %v{pass}{n}"
            )
        };
        repeat(40, step)
    };
    let code = format!(
        "{SHARED} export fn @f(%x: 32) -> 32 {{ {} {} return %sy39 }}",
        sum("x", "%x"),
        sum("y", "%sx39")
    );
    assert_eq!((count(&code, AMPLE, "load"), count(&code, 8, "load")), (40, 80));
    assert!(peak(&code, 8) <= 8);
}

#[test]
fn sinking_does_not_keep_many_loads_for_the_sake_of_their_sum() {
    let step =
        |n| format!("%p{n} = element @a, {n}\n%v{n}: 32 = load %p{n}\n%s{} = fpow %s{n}, %v{n}", n + 1);
    let code = format!(
        "{SHARED} export fn @f(%s0: 32, %c: 1) {{ {} if %c {{ %q = element @b, 0\nstore %q, %s40 }} }}",
        repeat(40, step)
    );
    assert!(peak(&code, 12) <= 16, "{}", optimized(&code, 12));
}

#[test]
fn a_loop_is_not_unrolled_to_put_an_array_in_more_registers_than_there_are() {
    let filling = repeat(20, |n| format!("%v{} = fsin %v{n}", n + 1));
    let code = format!(
        "export fn @f(%x: 32x4) -> 32x4 {{
           var @array: function array<f32x4, 32>
           loop {{
             %i = phi entry: 0, back: %next
             %v0 = fmul %x, %i.xxxx
             {filling}
             %p = element @array, %i
             store %p, %v20
             %next = iadd %i, 1
             %done = uge %next, 16
             if %done {{ break }}
           }}
           %q = element @array, 7
           %r: 32x4 = load %q
           return %r
         }}"
    );
    assert_eq!((count(&code, 32, "loop"), count(&code, 8, "loop")), (0, 1));
}

#[test]
fn a_loop_whose_trips_would_still_jump_stays_a_loop() {
    let code = |exit: &str| {
        let stores = repeat(6, |n| {
            format!(
                "%v{n} = ixor %i, %x\n%w{n} = iadd %v{n}, {n}\n%p{n} = element @a, %w{n}\nstore %p{n}, %i"
            )
        });
        let body = format!(
            "%q = element @b, %i\n%y: 32 = load %q\n%d = ieq %y, %x\n%c = ult %y, 9\n{exit}\n{stores}"
        );
        in_loop(&body).replace("uge %next, %count", "uge %next, 8")
    };
    assert_eq!(count(&code("if %d { break }"), AMPLE, "loop"), 0);
    assert_eq!(count(&code("if %c { store %q, 1\nif %d { break }\nstore %q, 2 }"), AMPLE, "loop"), 1);
}

#[test]
fn the_returns_of_a_call_are_threaded_rather_than_selected() {
    let code = format!(
        "{SHARED} fn @find(%x: 32) -> 1 {{
           %p = element @a, %x
           %y: 32 = load %p
           %c = ult %y, 9
           if %c {{
             store %p, 1
             %d = ieq %y, %x
             if %d {{ return false }}
             store %p, 2
           }}
           return true
         }}
         export fn @f(%x: 32) -> 32 {{
           %found: 1 = call @find, %x
           if %found {{ %z = inot %x }}
           %r = phi then: %z, else: %x
           return %r
         }}"
    );
    assert_eq!(count(&code, AMPLE, "bcsel"), 0, "{}", optimized(&code, AMPLE));
}
