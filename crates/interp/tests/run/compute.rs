use std::sync::Arc;

use nacre_interp::{ErrorKind, Host, Interpreter, Request};
use nacre_ir::{IntrinsicInfo, Module, Registry, Shape};

use crate::{bytes, parse, run, words};

fn text(invocations: u32, globals: &str, code: &str) -> String {
    format!(
        "struct $Words [Block] {{ items: array<u32, stride 4> offset 0 }}
        var @data: storage $Words [Binding 0]
        var @index: input u32 [BuiltIn LocalInvocationIndex]
        {globals}
        entry compute @main [LocalSize {invocations} 1 1]
        fn @main() {{
          %i = load @index; %items = member @data, items; %own = element %items, %i; %x = load %own
          {code}
        }}"
    )
}

/// In `code`, `%i` is the invocation's index, `%own` points to its word of the buffer, and `%x` is that word.
fn shader(invocations: u32, globals: &str, code: &str) -> Module {
    parse(&text(invocations, globals, code))
}

#[test]
fn a_barrier_waits_for_every_subgroup() {
    let code = "%mine = element @shared, %i; store %mine, %x
        control_barrier [execution=Workgroup, memory=Workgroup]
        %other = isub 5, %i; %theirs = element @shared, %other; %y = load %theirs; store %own, %y";
    let module = shader(6, "var @shared: workgroup array<u32, 6>", code);
    assert_eq!(run(&module, &[1, 2, 3, 4, 5, 6]).unwrap(), [6, 5, 4, 3, 2, 1]);
}

#[test]
fn subgroups_at_different_barriers_are_an_error() {
    let barrier = "control_barrier [execution=Workgroup, memory=Workgroup]";
    let module = shader(8, "", &format!("%c = ult %i, 4; if %c {{ {barrier} }} else {{ {barrier} }}"));
    assert_eq!(run(&module, &[0; 8]).unwrap_err().kind(), ErrorKind::Undefined);
}

#[test]
fn subgroup_operations() {
    for (operation, expected) in [
        ("reduce %x [scope=Subgroup, operation=iadd]", [15, 15, 15, 15, 48, 48]),
        ("reduce %x [scope=Subgroup, operation=umax, cluster=2]", [2, 2, 8, 8, 32, 32]),
        ("reduce %x [scope=Workgroup, operation=ior]", [63; 6]),
        ("inclusive_scan %x [scope=Subgroup, operation=iadd]", [1, 3, 7, 15, 16, 48]),
        ("exclusive_scan %x [scope=Subgroup, operation=imul]", [1, 1, 2, 8, 1, 16]),
        ("broadcast %x, 1 [scope=Subgroup]", [2, 2, 2, 2, 32, 32]),
        ("broadcast_first %x [scope=Subgroup]", [1, 1, 1, 1, 16, 16]),
        ("shuffle_xor %x, 1 [scope=Subgroup]", [2, 1, 8, 4, 32, 16]),
        ("shuffle_up %x, 1 [scope=Subgroup]", [0, 1, 2, 4, 0, 16]),
        ("rotate %x, 3 [scope=Subgroup]", [8, 1, 2, 4, 0, 16]),
        ("quad_swap %x, 2 [scope=Subgroup]", [8, 4, 2, 1, 0, 0]),
        ("ballot_count (13, 0, 0, 0) [scope=Subgroup, group=ExclusiveScan]", [0, 1, 1, 2, 0, 1]),
        ("ballot_find_msb (0xf6, 0, 0, 1) [scope=Subgroup]", [2; 6]),
    ] {
        let module = shader(6, "", &format!("%y: 32 = {operation}; store %own, %y"));
        assert_eq!(run(&module, &[1, 2, 4, 8, 16, 32]).unwrap(), expected, "{operation}");
    }
}

#[test]
fn invocations_reconverge_at_merges_and_at_each_trip() {
    // Each leaves after `%x` trips. The digits are who is there: on its last trip, as it leaves, and after.
    let code = "loop {
          %n = phi entry: 0, back: %next
          %trip: 32x4 = ballot true [scope=Subgroup]
          %done = ieq %n, %x
          if %done { %leaving: 32x4 = ballot true [scope=Subgroup]; break }
          %next = iadd %n, 1
        }
        %after: 32x4 = ballot true [scope=Subgroup]
        %a = ishl %trip.x, 8; %b = ishl %leaving.x, 4; %c = ior %a, %b; %d = ior %c, %after.x; store %own, %d";
    assert_eq!(run(&shader(4, "", code), &[1, 0, 2, 1]).unwrap(), [0xd9f, 0xf2f, 0x44f, 0xd9f]);
}

#[test]
fn invocations_that_return_early_wait_after_the_call() {
    let callee = "fn @count(%c: 1) -> 32 {
          if %c { return 9 }
          %n: 32 = reduce 1 [scope=Subgroup, operation=iadd]; return %n
        }";
    let code = "%c = ieq %x, 0; %n = call @count, %c; %sum: 32 = reduce %n [scope=Subgroup, operation=iadd]; store %own, %sum";
    assert_eq!(run(&shader(4, callee, code), &[1, 0, 1, 1]).unwrap(), [18; 4]);
}

#[test]
fn atomics_run_in_order_across_workgroups() {
    let module =
        shader(2, "", "%p = element %items, 2; %old: 32 = atomic %p, 10 [operation=iadd]; store %own, %old");
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_buffer(0, 0, bytes(&[0, 0, 1]));
    interpreter.dispatch([2, 1, 3]).unwrap();
    assert_eq!(words(&interpreter, 0), [101, 111, 121]);
}

#[test]
fn a_copy_changes_layout_and_leaves_padding() {
    let globals =
        "struct $Rows [Block] { m: matrix<vector<f32, 2, stride 12>, 2, stride 12, row_major> offset 0 }
        var @rows: storage $Rows [Binding 0]
        var @columns: private matrix<f32x2, 2> = (u32(1, 2), u32(3, 4))";
    let module = shader(1, globals, "%m = member @rows, m; copy %m, @columns");
    assert_eq!(run(&module, &[9; 5]).unwrap(), [1, 3, 9, 2, 4]);
}

#[test]
fn physical_pointers_push_constants_and_arrays_of_buffers() {
    let globals = "struct $Push [Block] { address: u64 offset 0 }
        var @push: push_constant $Push
        var @many: storage array<$Words, 2> [Binding 2]";
    let code = "%field = member @push, address; %address = load %field
        %p: ptr<physical, u32> = cast %address; %q = offset %p, 1 [stride=4]; %y = load %q
        %second = element @many, 1; %n: 32 = array_length %second [member=0]; %sum = iadd %y, %n; store %own, %sum";
    let module = shader(1, globals, code);
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_buffer(0, 0, bytes(&[0]));
    interpreter.set_buffer(0, 1, bytes(&[10, 20]));
    interpreter.set_buffer_element(0, 2, 1, bytes(&[0; 3]));
    interpreter.set_push_constants(interpreter.buffer_address(0, 1).unwrap().to_le_bytes().into());
    interpreter.dispatch([1, 1, 1]).unwrap();
    assert_eq!(words(&interpreter, 0), [23]);
}

#[test]
fn lowered_accesses() {
    let code = "%d: 32 = buffer_descriptor @data; %size: 32 = buffer_size %d
        %half: 16 = load_buffer %d, 2 [alignment=2, space=storage]; store_offset @scratch, 0, %half [alignment=2]
        %address: 64 = buffer_address %d; %old: 32 = atomic_global %address, %size [operation=iadd]
        %byte: 8 = load_offset @scratch, 1; store_buffer %d, 5, %byte";
    let module = shader(1, "var @scratch: private u32", code);
    assert_eq!(run(&module, &[0x4433_2211, 0]).unwrap(), [0x4433_2219, 0x4400]);
}

#[test]
fn errors_name_their_instruction() {
    let globals = "var @pairs: private array<array<u32, 2>, 2>; var @absent: storage $Words [Binding 7]";
    for (code, kind, message) in [
        (
            "%p = element %items, 1; store %p, 1",
            ErrorKind::OutOfBounds,
            "4 bytes at offset 4 are out of bounds of buffer 0:0, which has 4, in function \"main\" at\n    store %4, 1",
        ),
        (
            "%p = element @pairs, 0; %q = element %p, 2; %y = load %q",
            ErrorKind::OutOfBounds,
            "%6: 32 = load %5",
        ),
        ("%p = element %items, -1; store %p, 1", ErrorKind::OutOfBounds, "an index is out of bounds"),
        ("%p: ptr<physical, u32> = cast 16:64; store %p, 1", ErrorKind::OutOfBounds, "the address 0x10"),
        (
            "%p = member @absent, items; %q = element %p, 0; store %q, 1",
            ErrorKind::Missing,
            "buffer 0:7 was not supplied",
        ),
        (
            "loop { %y = iadd %x, 1 }",
            ErrorKind::StepBudget,
            "the budget of 100000 steps is spent, in function",
        ),
        ("unreachable", ErrorKind::Undefined, "at the end of block 0"),
        (
            "%d: 32 = buffer_descriptor @data; %y: 16 = load_buffer %d, 2 [alignment=4, space=storage]",
            ErrorKind::Undefined,
            "alignment",
        ),
    ] {
        let error = run(&shader(1, globals, code), &[0]).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(message), "{code}: {error}");
    }
    // A pointer that is out of bounds is harmless until it is used.
    run(&shader(1, globals, "%p = element @pairs, 5"), &[0]).unwrap();
}

#[test]
fn what_is_too_large_is_refused() {
    let huge = shader(1, "var @huge: private array<array<u32, 100000>, 100000>", "%p = element @huge, 0");
    assert_eq!(run(&huge, &[0]).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(run(&shader(1 << 20, "", ""), &[0]).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn undefined_values_are_followed() {
    let code = "%u = load @never; %v = vec2 %u, %x; %w = iadd %v, 1; %c = ieq %i, 0; %y = bcsel %c, %w.x, %w.y; store %own, %y";
    for (more, acted) in [("", false), ("; %d = ieq %u, 0; if %d { }", true)] {
        let module = shader(2, "var @never: private u32", &format!("{code}{more}"));
        let mut interpreter = Interpreter::new(&module, 0).unwrap();
        interpreter.set_buffer(0, 0, bytes(&[0, 5]));
        interpreter.set_undefined_fill(0x11);
        interpreter.dispatch([1, 1, 1]).unwrap();
        assert_eq!(words(&interpreter, 0), [0x1111_1112, 6]);
        assert_eq!(interpreter.undefined_bytes(0, 0).unwrap(), [[true; 4], [false; 4]].concat());
        assert_eq!(interpreter.acted_on_undefined(), acted);
    }
}

#[test]
fn spirv_corners_fail_only_on_request() {
    for (operation, x, fails) in [
        ("udiv 1, %x", 0, true),
        ("idiv %x, -1", 1 << 31, true),
        ("udiv %x, -1", 1 << 31, false),
        ("udiv %x, undef", 1, true),
        ("f2u32 %x", (-1.0f32).to_bits(), true),
        ("f2u32 %x", (-0.5f32).to_bits(), false),
    ] {
        let module = shader(1, "", &format!("%y = {operation}"));
        let mut interpreter = Interpreter::new(&module, 0).unwrap();
        interpreter.set_buffer(0, 0, bytes(&[x]));
        interpreter.dispatch([1, 1, 1]).unwrap();
        interpreter.set_spirv_corners(true);
        assert_eq!(interpreter.dispatch([1, 1, 1]).is_err(), fails, "{operation}");
    }
}

#[test]
fn a_driver_operation_runs_by_its_evaluator_or_its_host() {
    struct Counter(u64);
    impl Host for Counter {
        fn execute(&mut self, request: &Request<'_>, result: &mut [u64]) -> bool {
            self.0 += request.operand(0).unwrap()[0];
            result[0] = self.0;
            true
        }
    }

    let mut registry = Registry::new();
    let triple = IntrinsicInfo::alu("acme.triple", &[("a", Shape::U32)], Shape::U32);
    registry.add(triple.with_evaluator(|input, result| result[0] = 3 * input.operands[0][0]));
    registry.add(IntrinsicInfo::new("acme.count", &[("a", Shape::U32)], Shape::U32));
    let text =
        text(2, "", "%y: 32 = acme.triple %x; %z: 32 = acme.count %y; store %own, %z").replace("; ", "\n");
    let module = nacre_ir::text::parse_with(&format!("nacre 1\n{text}"), Arc::new(registry)).unwrap();
    assert_eq!(run(&module, &[1, 2]).unwrap_err().kind(), ErrorKind::Unsupported);
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_buffer(0, 0, bytes(&[1, 2]));
    interpreter.dispatch_with([1, 1, 1], &mut Counter(0)).unwrap();
    assert_eq!(words(&interpreter, 0), [3, 9]);
}

#[test]
fn deep_calls_and_nesting_need_no_stack() {
    let link = |n: u32| {
        format!("fn @f{n}(%a: 32) -> 32 {{ %b = iadd %a, 1; %c = call @f{}, %b; return %c }}\n", n + 1)
    };
    let chain: String = (0..5000).map(link).chain(["fn @f5000(%a: 32) -> 32 { return %a }".into()]).collect();
    let nest = format!(
        "%c = ieq %x, 0; {} %y = call @f0, %x; store %own, %y {}",
        "if %c { ".repeat(1000),
        "} ".repeat(1000)
    );
    let module = shader(1, &chain, &nest);
    let small = std::thread::Builder::new().stack_size(256 << 10);
    assert_eq!(small.spawn(move || run(&module, &[0])).unwrap().join().unwrap().unwrap(), [5000]);
}
