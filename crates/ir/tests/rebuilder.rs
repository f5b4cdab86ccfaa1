//! The rebuilder: each hook, and what it does by itself.

use std::convert::Infallible;

use nacre_ir::link::Importer;
use nacre_ir::{
    AluOp, Block, Build, ConstructKind, Edit, Flags, Instruction, Intrinsic, Module, Operation, Rebuild,
    Rebuilder, Source, Terminator, Value, ValueType, rewrite,
};

type Outcome<T = ()> = Result<T, Infallible>;

fn parse(text: &str) -> Module {
    let module: Module = format!("nacre 1\n{text}").parse().unwrap_or_else(|error| panic!("{error}"));
    module.validate().unwrap();
    module
}

/// Checks that `hooks` turn one module into the other.
#[track_caller]
fn check(hooks: &mut impl Rebuild<Error = Infallible>, before: &str, after: &str) {
    let mut module = parse(before);
    let (globals, functions) = module.parts_mut();
    for body in functions.bodies_mut() {
        let Ok(new) = Rebuilder::new(globals, body).run(hooks);
        *body = new;
    }
    module.validate().unwrap_or_else(|error| panic!("{error}\n{module}"));
    assert!(module.to_string() == parse(after).to_string(), "{module}");
}

#[test]
fn a_plain_copy_keeps_redundant_phis_flags_hints_and_locations() {
    let text = r#"fn @f(%x: 32, %c: 1) -> 32 {
          loop [unroll=never] {
            %same = phi entry: %x, back: %same [relaxed, as_signed, non_uniform] at "a":1:2
            %y = iadd %same, 1 [no_signed_wrap] at "a":3:4
            if %c { break as out }
          }
          %closed = phi out: %y
          switch %x {
            case 1 { fallthrough }
            default { %z = phi entry: 0, fallthrough: %closed; return %z }
          }
        }"#;
    check(&mut (), text, text);
}

/// Lets a fragment go on after the construct in which it was discarded.
struct GoOn;

impl Rebuild for GoOn {
    type Error = Infallible;

    fn instruction(&mut self, new: &mut Rebuilder<'_>, value: Value, it: Instruction<'_>) -> Outcome<Edit> {
        if it.operation == Operation::Intrinsic(Intrinsic::KILL) {
            new.intrinsic(Intrinsic::DEMOTE, ValueType::Void, &[], &[]);
            let construct = new.old().block(value).and_then(|block| new.old().parent(block)).unwrap();
            let copy = new.copy_of(construct);
            new.break_from(copy);
            return Ok(Edit::Remove);
        }
        Ok(Edit::Keep)
    }
}

#[test]
fn a_new_edge_gets_phis_for_numbers_and_has_handles_computed_again() {
    let images = "var @images: resource array<image<f32, 2D>, 4> [Binding 0]";
    check(
        &mut GoOn,
        &format!(
            "{images}
            fn @f(%x: 32, %c: 1) -> 32x4 {{
              if %c {{ kill; unreachable }} else {{
                %lod = fmul %x, %x [relaxed]
                %i = iand %x, 3 [non_uniform]
                %p = element @images, %i
                %image = load %p
              }}
              %old = phi else: %x
              %r: 32x4 = texture fetch image: %image, coordinate: %old.xx, lod: %lod
              return %r
            }}"
        ),
        &format!(
            "{images}
            fn @f(%x: 32, %c: 1) -> 32x4 {{
              if %c {{ demote }} else {{
                %lod = fmul %x, %x [relaxed]
                %i = iand %x, 3 [non_uniform]
                %p = element @images, %i
                %image = load %p
              }}
              %j: 32 = phi then: undef, else: %i [non_uniform]
              %level: 32 = phi then: undef, else: %lod [relaxed, as_float]
              %old: 32 = phi then: undef, else: %x
              %place = imov %old.xx
              %q = element @images, %j
              %again = load %q
              %r: 32x4 = texture fetch image: %again, coordinate: %place, lod: %level
              return %r
            }}"
        ),
    );
}

#[test]
fn no_loop_carries_a_repaired_value_around() {
    let looping =
        |code: &str| format!("fn @f(%x: 32, %c: 1) -> 32 {{ loop {{ {code}; if %c {{ return %z }} }} }}");
    check(
        &mut GoOn,
        &looping("if %c { kill; unreachable } else { %y = ineg %x }; %w = phi else: 7; %z = iadd %y, %w"),
        &looping(
            "if %c { demote } else { %y = ineg %x }
            %v: 32 = phi then: undef, else: %y
            %w: 32 = phi then: undef, else: 7
            %z = iadd %v, %w",
        ),
    );
}

/// Ends control at each `ineg`, and checks that it is offered nothing that lies behind one.
struct Stop;

impl Rebuild for Stop {
    type Error = Infallible;

    fn instruction(&mut self, new: &mut Rebuilder<'_>, _: Value, it: Instruction<'_>) -> Outcome<Edit> {
        assert_ne!(it.operation, Operation::Alu(AluOp::Imul));
        if it.operation == Operation::Alu(AluOp::Ineg) {
            new.unreachable();
        }
        Ok(Edit::Keep)
    }
}

#[test]
fn a_dropped_edge_takes_its_code_and_its_phi_operands_along() {
    check(
        &mut Stop,
        "fn @f(%x: 32, %c: 1) -> 32 {
          if %c {
            %a = ineg %x
            loop { %b = phi entry: %a, back: %d; %d = imul %b, %b; if %c { break } }
          }
          %r = phi then: %d, else: %x
          return %r
        }",
        "fn @f(%x: 32, %c: 1) -> 32 { if %c { unreachable } else { }; %r = phi else: %x; return %r }",
    );
}

/// Has each `return` in a loop repeat it instead, with a new value for its first phi.
struct Repeat;

impl Rebuild for Repeat {
    type Error = Infallible;

    fn terminator(&mut self, new: &mut Rebuilder<'_>, block: Block) -> Outcome {
        let old = new.old();
        if let (Terminator::Return, Some(repeat)) = (old.terminator(block), old.loops().innermost(block)) {
            let (result, copy) = (new.get(old.block_operand(block).unwrap()), new.copy_of(repeat));
            new.give(old.first(old.arms(repeat)[0]).unwrap(), &[result], self);
            new.continue_loop(copy);
        }
        Ok(())
    }
}

#[test]
fn on_a_new_back_edge_a_phi_gets_what_it_is_given_or_stays() {
    check(
        &mut Repeat,
        "fn @f(%c: 1) -> 32 {
          loop { %a = phi entry: 0, back: 1; %b = phi entry: 2, back: 3; if %c { return 9 } }
        }",
        "fn @f(%c: 1) -> 32 {
          loop {
            %a = phi entry: 0, early: 9, back: 1
            %b = phi entry: 2, early: %b, back: 3
            if %c { continue as early }
          }
        }",
    );
}

/// Splits 64-bit numbers into halves, in as many operations as the tests have.
struct Halve;

impl Rebuild for Halve {
    type Error = Infallible;

    fn floating(&mut self, new: &mut Rebuilder<'_>, value: Value) -> Outcome<Edit> {
        if new.old().ty(value).bits() != 64 {
            return Ok(Edit::Keep);
        }
        let whole = new.get(value);
        let halves = [new.unpack_64_2x32_split_x(whole), new.unpack_64_2x32_split_y(whole)];
        Ok(new.split(value, &halves))
    }

    fn phi_types(&mut self, _: &Rebuilder<'_>, _: Value, types: &mut Vec<ValueType>) {
        *types = vec![ValueType::WORD; 2];
    }

    fn instruction(&mut self, new: &mut Rebuilder<'_>, value: Value, it: Instruction<'_>) -> Outcome<Edit> {
        if it.operation != Operation::Alu(AluOp::Inot) {
            return Ok(Edit::Keep);
        }
        let halves = new.parts(new.old().operand(value, 0));
        let halves: Vec<Source> = halves.into_iter().map(|half| new.inot(half)).collect();
        Ok(new.split(value, &halves))
    }

    fn terminator(&mut self, new: &mut Rebuilder<'_>, block: Block) -> Outcome {
        if let (Terminator::Return, Some(result)) =
            (new.old().terminator(block), new.old().block_operand(block))
        {
            let halves = new.parts(result);
            let whole = new.pack_64_2x32_split(halves[0], halves[1]);
            new.return_value(whole);
        }
        Ok(())
    }
}

#[test]
fn a_split_value_goes_through_phis_in_parts() {
    check(
        &mut Halve,
        r#"fn @f(%x: 64, %c: 1) -> 64 {
          loop { %a = phi entry: %x, back: %b; %b = inot %a at "a":1:1; if %c { break } }
          return %b
        }"#,
        r#"fn @f(%x: 64, %c: 1) -> 64 {
          %low = unpack_64_2x32_split_x %x
          %high = unpack_64_2x32_split_y %x
          loop {
            %a = phi entry: %low, back: %d
            %b = phi entry: %high, back: %e
            %d = inot %a at "a":1:1
            %e = inot %b at "a":1:1
            if %c { break }
          }
          %r = pack_64_2x32_split %d, %e
          return %r
        }"#,
    );
}

#[test]
#[should_panic = "a value is split, but one of its uses is kept"]
fn keeping_a_use_of_a_split_value_is_caught() {
    check(&mut Halve, "fn @f(%x: 64) -> 64 { %y = ineg %x; return %y }", "");
}

#[test]
fn blocks_can_be_laid_out_in_another_shape() {
    let mut module = parse(
        "fn @f(%x: 32, %c: 1) -> 32 {
          if %c { %a = ineg %x } else { %b = inot %x }
          %r = phi then: %a, else: %b
          return %r
        }",
    );
    let (globals, functions) = module.parts_mut();
    let body = functions.bodies_mut().next().unwrap();
    let [entry, then, otherwise, merge] = body.blocks().collect::<Vec<_>>()[..] else { panic!() };
    let mut new = Rebuilder::new(globals, body);
    let copy = |new: &mut Rebuilder<'_>, block| {
        let (Ok(()), Ok(())) = (new.copy_instructions(block, &mut ()), new.take_edges(block, &mut ()));
    };
    // The second arm always runs, and the first may then overrule it.
    copy(&mut new, entry);
    copy(&mut new, otherwise);
    let condition = new.get(body.block_operand(entry).unwrap());
    new.open(ConstructKind::If, Some(condition), nacre_ir::Hint::Unspecified);
    copy(&mut new, then);
    new.close();
    let (Ok(()), Ok(())) = (new.copy_instructions(merge, &mut ()), new.end_block(merge, &mut ()));
    *body = new.finish();
    let expected = "fn @f(%x: 32, %c: 1) -> 32 {
          %b = inot %x
          if %c { %a = ineg %x }
          %r = phi then: %a, else: %b
          return %r
        }";
    assert_eq!(module.to_string(), parse(expected).to_string());
}

#[test]
fn an_expansion_gets_restrictions_but_no_permissions() {
    let mut module =
        parse("fn @f(%x: 32) -> 32 { %y = fsub %x, 1.0 [relaxed, nan, non_uniform]; return %y }");
    let mut seen = None;
    let changed = rewrite(
        &mut module,
        |_, _| true,
        |builder, _| {
            seen = Some(builder.flags());
            builder.integer(32, 5);
            Edit::Keep
        },
    );
    assert_eq!(seen, Some(Flags::KEEP_NAN | Flags::NON_UNIFORM));
    assert!(!changed, "a constant that nothing uses is no change");
}

#[test]
fn an_import_has_the_handles_of_its_new_module() {
    let code = r#"struct $Pair { a: f32; b: f32 }
        var @left: workgroup $Pair
        var @right: workgroup $Pair
        fn @pick(%c: 1) {
          if %c { debug_printf [format="left", types=""] at "pick.cl":3:1 }
          %p: ptr<workgroup, $Pair> = phi then: @left, else: @right at "other.cl":4:1
          %q = member %p, b
          store %q, 1.0
        }"#;
    let library = parse(code);
    // These come first in the module, so that no handle means there what it does in the library.
    let mut module = Module::default();
    module.globals_mut().add_text("unused");
    module.globals_mut().types_mut().vector(nacre_ir::Scalar::U8, 3);
    let mut importer = Importer::new(&mut module, &library).unwrap();
    importer.function(library.functions().iter().next().unwrap().0).unwrap();
    importer.finish().unwrap();
    module.validate().unwrap();
    assert_eq!(module.to_string(), library.to_string());
}
