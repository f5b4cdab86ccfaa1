//! Each program here runs in the ordinary mode. The strict one refuses it, or gives other results.

use nacre_interp::{Error, ErrorKind, Interpreter};
use nacre_ir::Module;

use crate::{bytes, compute, words};

fn prepare<'a>(module: &'a Module, buffer: &[u32]) -> Interpreter<'a> {
    let mut interpreter = Interpreter::new(module, 0).unwrap();
    interpreter.set_buffer(0, 0, bytes(buffer));
    (0..2).for_each(|element| interpreter.set_buffer_element(0, 1, element, bytes(&[10 + element])));
    interpreter.set_push_constants(bytes(&[20, 21]));
    interpreter.set_subgroup_size(4);
    interpreter.set_step_budget(100_000);
    interpreter
}

fn strictly(module: &Module, buffer: &[u32]) -> Result<Vec<u32>, Error> {
    let mut interpreter = prepare(module, buffer);
    interpreter.set_strict(true);
    interpreter.set_spirv_corners(true);
    interpreter.dispatch([1, 1, 1]).map(|()| words(&interpreter, 0))
}

#[track_caller]
fn assert_refused(module: &Module, buffer: &[u32], reason: &str) {
    prepare(module, buffer).dispatch([1, 1, 1]).unwrap();
    let error = strictly(module, buffer).unwrap_err();
    assert!(error.kind() == ErrorKind::Undefined && error.to_string().contains(reason), "{error}");
}

#[test]
fn relaxed_values_have_16_bits() {
    let one_and_a_bit = 1.0001f32.to_bits();
    for (code, input, expected, narrowed) in [
        ("isub %x, 8 [relaxed, as_signed]", 3, -5i32 as u32, false),
        ("isub %x, 8 [relaxed, as_unsigned]", 3, 65531, true),
        ("isub %x, 8 [relaxed]", 0x10008, 0x10000, false),
        ("ushr %x, 16 [relaxed, as_unsigned]", 0x10000, 0, true),
        ("imov %x [relaxed, as_signed]", 0x3fc0_0000, 0, true),
        ("imov %x [relaxed, as_float]", 0x3fc0_0000, 0x3fc0_0000, false),
        ("load %own [relaxed, as_float]", one_and_a_bit, 1f32.to_bits(), true),
        ("fsub %x, 1.0 [relaxed]", one_and_a_bit, 0, true),
        ("fmul %x, 81920.0 [relaxed]", 0.125f32.to_bits(), f32::INFINITY.to_bits(), true),
    ] {
        let module = compute(1, "", &format!("%y = {code}; store %own, %y"));
        let mut interpreter = prepare(&module, &[input]);
        interpreter.set_strict(true);
        interpreter.dispatch([1, 1, 1]).unwrap();
        assert_eq!((words(&interpreter, 0)[0], interpreter.narrowed()), (expected, narrowed), "{code}");
    }
}

const BUFFERS: &str = "struct $B [Block] { word: u32 offset 0 }; var @many: storage array<$B, 2> [Binding 1]";

#[test]
fn a_divergent_descriptor_needs_a_mark() {
    let read = |choice: &str| {
        compute(2, BUFFERS, &format!("{choice}; %p = member %b, word; %y = load %p; store %own, %y"))
    };
    assert_refused(&read("%b = element @many, %x"), &[0, 1], "not marked");
    assert_eq!(strictly(&read("%b = element @many, %x"), &[1, 1]).unwrap(), [11, 11]);
    let marked = read("%b = element @many, %x [non_uniform]");
    assert_eq!(strictly(&marked, &[0, 1]).unwrap(), [10, 11]);

    let merge =
        "%c = ieq %x, 0; if %c { %l = element @many, 0 } else { %r = element @many, 1 }; %b = phi %l, %r";
    assert_refused(&read(merge), &[0, 1], "not marked");
    assert_eq!(strictly(&read(&format!("{merge} [non_uniform]")), &[0, 1]).unwrap(), [10, 11]);

    let mut interpreter = prepare(&marked, &[0, 1]);
    interpreter.set_strict(true);
    interpreter.set_non_uniform_descriptors(false);
    assert!(interpreter.dispatch([1, 1, 1]).unwrap_err().to_string().contains("one at a time"));
}

#[test]
fn an_index_is_uniform_only_inside_the_loop_that_made_it_so() {
    let access = "%b = element @many, %first; %p = member %b, word; %y = load %p; store %own, %y";
    let program = |inside: &str, after: &str| {
        let head = "%first: 32 = broadcast_first %x [scope=Subgroup]; %mine = ieq %x, %first";
        compute(2, BUFFERS, &format!("loop {{ {head}; if %mine {{ {inside}; break }} }}; {after}"))
    };
    assert_eq!(strictly(&program(access, ""), &[1, 0]).unwrap(), [11, 10]);
    assert_refused(&program("", access), &[1, 0], "not marked");
}

#[test]
fn push_constants_need_a_uniform_index() {
    let module = compute(
        2,
        "var @push: push_constant array<u32, 2, stride 4>",
        "%p = element @push, %x [non_uniform]; %y = load %p; store %own, %y",
    );
    assert_eq!(strictly(&module, &[1, 1]).unwrap(), [21, 21]);
    assert_refused(&module, &[0, 1], "push constants");
}

#[test]
fn convergent_operations_need_everyone() {
    let matrix = "cooperative_matrix<u32, Subgroup, 2, 2, MatrixAccumulatorKHR>";
    for (code, reason) in [
        (
            "control_barrier [execution=Workgroup, memory=Workgroup]".into(),
            "3 of the 4 invocations of a workgroup",
        ),
        (format!("%m: {matrix} = matrix_splat %x"), "3 of the 4 invocations of a subgroup"),
    ] {
        let module = compute(4, "", &format!("%c = ine %x, 0; if %c {{ {code} }}"));
        assert_eq!(strictly(&module, &[1; 4]).unwrap(), [1; 4]);
        assert_refused(&module, &[1, 1, 0, 1], reason);
    }
    let module = compute(2, "", "%y: 32 = broadcast %i, %x [scope=Subgroup]; store %own, %y");
    assert_refused(&module, &[0, 1], "must be uniform");
}

#[test]
fn poison_may_be_made_but_not_used() {
    for (code, harmless, harmful) in [
        ("irem %x, 7", 9, -9i32 as u32),
        ("ishl 1, %x", 31, 32),
        ("iadd %x, 1 [no_signed_wrap]", u32::MAX, i32::MAX as u32),
        ("isub %x, 1 [no_unsigned_wrap]", 1 << 31, 0),
        ("imul %x, 2 [no_signed_wrap]", 0xc000_0000, 0x4000_0000),
    ] {
        let program = |then: &str| compute(1, "", &format!("%y = {code}; {then}"));
        strictly(&program("store %own, %y"), &[harmless]).unwrap();
        assert_eq!(strictly(&program("%z = bcsel false, %y, 5; store %own, %z"), &[harmful]).unwrap(), [5]);
        assert_refused(&program("store %own, %y"), &[harmful], "writes an undefined value");
        assert_refused(&program("%c = ieq %y, 0; if %c { store %own, 0 }"), &[harmful], "decides");
    }
}

#[test]
fn a_read_only_buffer_is_not_written() {
    let module = compute(
        1,
        "var @given: storage u32 [Binding 1, NonWritable]",
        "%y: 32 = atomic @given, 0 [operation=ior]",
    );
    assert_refused(&module, &[0], "read-only");
}

#[test]
fn a_wait_loop_ends_only_if_its_store_is_made() {
    let program = |waiter: u32, wait: &str, signal: &str| {
        let code = format!(
            "%flag = element @data, 8; %message = element @data, 9; %group = ushr %i, 2; %waits = ieq %group, {waiter}
            if %waits {{ {wait}; %y = load %message; store %own, %y }} else {{ store %message, 7; {signal} }}"
        );
        strictly(&compute(8, "", &code), &[0; 10]).map(|words| words[4 * waiter as usize])
    };
    let wait = "loop { %f = load %flag [access=coherent]; %set = ine %f, 0; if %set { break } }";
    for waiter in [0, 1] {
        assert_eq!(program(waiter, wait, "store %flag, 1"), Ok(7));
        assert_eq!(program(waiter, "", "store %flag, 1"), Ok(0));
        assert_eq!(program(waiter, wait, "").unwrap_err().kind(), ErrorKind::StepBudget);
    }
}
