//! Shapes whose SSA form could be quadratic stay in step with their source, in size.

use nacre_ir::{Build, Builder, Module, Operation, Pass, PassContext, ValueType};
use nacre_opt::Optimize;

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

fn optimized(globals: &str, main: &str) -> Module {
    let text = format!(
        "nacre 1
        var @out: output u32
        entry vertex @main
        {globals}
        fn @main() {{\n{main}\n}}"
    );
    let mut module: Module = text.parse().unwrap();
    Optimize::default().run(&mut module, &mut PassContext::default()).unwrap();
    module.validate().unwrap();
    module
}

fn operands(module: &Module) -> usize {
    module.functions().bodies().flat_map(|body| body.values().map(|value| body.operands(value).len())).sum()
}

fn private_variables(module: &Module) -> usize {
    module.globals().variables().filter(|(_, data)| data.space.is_private()).count()
}

const READ: &str = "load @out [access=volatile]";

fn declare(count: usize, space: &str) -> String {
    each(count, |i| format!("var @v{i}: {space} u32"))
}

fn write(count: usize, name: &str) -> String {
    each(count, |i| format!("%{name}{i} = {READ}\nstore @v{i}, %{name}{i}"))
}

fn read(count: usize) -> String {
    each(count, |i| format!("%r{i} = load @v{i}\nstore @out, %r{i} [access=volatile]"))
}

fn jump(name: &str, jump: &str) -> String {
    format!("%{name} = {READ}\n%is_{name} = ieq %{name}, 1\nif %is_{name} {{ {jump} }}")
}

/// One jump, new values for all variables, and then as many jumps as there are variables.
fn jumps(count: usize, kind: &str) -> String {
    let later = each(count, |i| jump(&format!("j{i}"), kind));
    format!("{}\n{}\n{later}", jump("first", kind), write(count, "b"))
}

fn shapes(count: usize) -> [(&'static str, Module); 3] {
    let (locals, start, end) = (declare(count, "function"), write(count, "a"), read(count));
    let callee = format!("{}\nfn @callee() {{\n{}\n}}", declare(count, "private"), jumps(count, "return"));
    [
        (
            "breaks",
            optimized("", &format!("{locals}\n{start}\nloop {{\n{}\n}}\n{end}", jumps(count, "break"))),
        ),
        (
            "continues",
            optimized("", &format!("{locals}\n{start}\nloop {{\n{end}\n{}\n}}", jumps(count, "continue"))),
        ),
        ("returns", optimized(&callee, &format!("{start}\ncall @callee\n{end}"))),
    ]
}

#[test]
fn variables_that_cross_very_many_jumps_stay_in_memory() {
    for (name, module) in shapes(700) {
        assert!(operands(&module) < 700 * 40, "{name}: {}", operands(&module));
    }
}

#[test]
fn variables_that_cross_many_jumps_are_promoted() {
    for (name, module) in shapes(100) {
        assert_eq!(private_variables(&module), 0, "{name}");
    }
}

#[test]
fn the_temporaries_of_a_large_switch_are_promoted() {
    let cases = each(1000, |i| {
        format!("case {i} {{\n%a{i} = {READ}\nstore @v{i}, %a{i}\n%b{i} = load @v{i}\nstore @out, %b{i}\n}}")
    });
    let main = format!(
        "{}\n%which = {READ}\nswitch %which {{\n{cases}\ndefault {{ }}\n}}",
        declare(1000, "function")
    );
    assert_eq!(private_variables(&optimized("", &main)), 0);
}

#[test]
fn unrolling_counts_the_operands_of_phis() {
    let main = format!(
        "{}\n{}\nloop [unroll=always] {{
            %i = phi entry: 0, back: %next
            %next = iadd %i, 1
            %done = uge %i, 30
            if %done {{ break }}
            {}
        }}\n{}",
        declare(150, "function"),
        write(150, "a"),
        jumps(150, "break"),
        read(150),
    );
    let module = optimized("", &main);
    assert!(operands(&module) < 2 * 150 * 150, "{}", operands(&module));
}

#[test]
fn a_read_in_nested_loops_makes_one_phi_and_not_one_for_each_loop() {
    let mut module = Module::default();
    let mut builder = Builder::new(module.globals_mut());
    let (slot, seven) = (builder.add_slot(ValueType::number(32, 1)), builder.constant(32, &[7]));
    builder.write_slot(slot, seven);
    (0..100).for_each(|_| _ = builder.open_loop());
    let read = builder.read_slot(slot);
    builder.return_value(read);
    (0..100).for_each(|_| builder.close());
    let body = builder.finish();
    assert!(body.value_bound() < 10, "{} values were made", body.value_bound());
    assert!(body.values().all(|value| body.operation(value) != Operation::Phi));
    assert_eq!(body.blocks().find_map(|block| body.block_operand(block)), Some(seven));
}
