//! Exactly what an `Invariant` output depends on becomes precise.

use nacre_ir::{Flags, Module, Operation, Pass, PassContext};

/// Code in which each `fexp2` feeds `@position`, and no `flog2` does.
const CASES: [&str; 8] = [
    // A branch that chooses the value.
    "%e = fexp2 %x; %c = flt %e, %y; if %c { %a = fexp2 %y }; %p = phi then: %a, else: %x; store @position, %p
    %l = flog2 %x; %d = flt %l, %y; if %d { store @other, %e }",
    // A return that keeps an earlier value, and one that comes too late.
    "store @position, %x; %e = fexp2 %x; %c = flt %e, %y; if %c { return }; store @position, %y
    %l = flog2 %x; %d = flt %l, %y; if %d { return }; store @other, %x",
    // The exit of a loop.
    "loop { %p = phi entry: %x, back: %n; %n = fadd %p, 1.0; %e = fexp2 %n; %c = flt %y, %e; if %c { break } }
    store @position, %n",
    // One of two arrays that are indexed.
    "%e = fexp2 %x; %l = flog2 %x; %a = element @first, %i; store %a, %e; %b = element @second, %i; store %b, %l
    %c = element @first, %j; %p = load %c; store @position, %p; %d = element @second, %j; %q = load %d; store @other, %q",
    // One member of an array of structs.
    "%e = fexp2 %x; %l = flog2 %x; %s = element @pairs, %i; %a = member %s, 0; store %a, %e; %b = member %s, 1; store %b, %l
    %t = element @pairs, %j; %c = member %t, 0; %p = load %c; store @position, %p
    %d = member %t, 1; %q = load %d; store @other, %q",
    // Another output that is read back.
    "%e = fexp2 %x; store @other, %e; %p = load @other; store @position, %p",
    // A buffer.
    "%e = fexp2 %x; %a = member @buffer, 0; store %a, %e; %b = member @buffer, 1; %p = load %b; store @position, %p",
    // One of two calls of a function.
    "%e = fexp2 %x; %p = call @twice %e; store @position, %p; %l = flog2 %x; %q = call @twice %l; store @other, %q",
];

fn module(header: &str, code: &str) -> Module {
    let text = format!(
        "nacre 1\n{header}\nstruct $Pair {{ f32; f32 }}\nstruct $Block [Block] {{ f32 offset 0; f32 offset 4 }}
        var @in: input f32x2; var @indices: input u32x2; var @position: output f32 [Invariant]; var @other: output f32
        var @first: private array<f32, 8>; var @second: private array<f32, 8>; var @pairs: private array<$Pair, 8>
        var @buffer: storage $Block
        entry vertex @main
        fn @main() {{
          %in = load @in; %x = imov %in.x; %y = imov %in.y; %both = load @indices; %i = imov %both.x; %j = imov %both.y
          {code}
        }}
        fn @twice(%v: 32) -> 32 {{ %sum = fadd %v, %v; return %sum }}"
    );
    text.parse().unwrap_or_else(|error| panic!("{code}: {error}"))
}

/// The flags of each ALU instruction of this name.
fn flags(module: &Module, name: &str) -> Vec<Flags> {
    let instructions =
        module.functions().bodies().flat_map(|body| body.values().map(|value| body.instruction(value)));
    let named = instructions.filter(|each| matches!(each.operation, Operation::Alu(op) if op.name() == name));
    named.map(|instruction| instruction.flags).collect()
}

fn run(name: &str, mut module: Module) -> Module {
    let mut pass: Box<dyn Pass> = nacre_opt::passes().into_iter().find(|pass| pass.name() == name).unwrap();
    pass.run(&mut module, &mut PassContext::default()).unwrap();
    module.validate().unwrap();
    module
}

const INVARIANT: Flags = Flags::PRECISE.with(Flags::INVARIANT);

#[test]
fn the_optimizer_restricts_what_feeds_the_output_and_nothing_else() {
    for code in CASES {
        let module = run("optimize", module("", code));
        assert_eq!(flags(&module, "fexp2"), vec![INVARIANT; code.matches("fexp2").count()], "{module}");
        assert_eq!(flags(&module, "flog2"), vec![Flags::NONE; code.matches("flog2").count()], "{module}");
    }
}

#[test]
fn with_calls_left_everything_is_restricted() {
    let module = run("propagate-precise", module("", CASES[7]));
    assert!(["fexp2", "flog2", "fadd"].iter().all(|name| flags(&module, name) == [INVARIANT]), "{module}");
}

#[test]
fn a_product_and_sum_does_not_become_the_instruction_that_promises_one_rounding() {
    let code = "%p = ffma %x, %y, %x; %q = ffma %p, %y, %x [precise]; store @position, %q";
    for (header, fused) in [("", 2), ("capability Shader, FMAKHR", 1)] {
        let module = run("propagate-precise", module(header, code));
        assert_eq!(
            (flags(&module, "ffma"), flags(&module, "fmul")),
            (vec![INVARIANT; fused], vec![INVARIANT; 2 - fused])
        );
    }
}
