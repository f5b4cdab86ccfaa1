use nacre_interp::{ErrorKind, Interpreter};

use crate::{bytes, parse, run, words};

#[test]
fn arguments_and_generic_pointers() {
    for bits in [32, 64] {
        let module = parse(&format!(
            "addressing Physical{bits}
            var @id: input u{bits}x3 [BuiltIn GlobalInvocationId]
            entry kernel @main
            fn @main(%out: ptr<global, u32>, %scale: 16, %local: ptr<workgroup, u32>) {{
              var @cell: function ptr<generic, u32>
              %ids = load @id; %id = imov %ids.x; %narrow = u2u32 %id; %first = ieq %narrow, 0
              %a: ptr<generic, u32> = cast %local; %b: ptr<generic, u32> = cast %out
              %chosen: ptr<generic, u32> = select %first, %a, %b; store @cell, %chosen; %again = load @cell
              %is_local: 1 = points_into %again [space=workgroup]; %flag = b2i32 %is_local
              %wide = u2u32 %scale; %product = imul %narrow, %wide; %sum = iadd %product, %flag
              %own = offset %b, %id [stride=4]; store %own, %sum
            }}"
        ));
        let mut interpreter = Interpreter::new(&module, 0).unwrap();
        interpreter.set_buffer(0, 0, bytes(&[9; 4]));
        assert_eq!(interpreter.dispatch([1, 1, 1]).unwrap_err().kind(), ErrorKind::Missing);
        interpreter.set_buffer(0, 1, vec![10, 0]);
        interpreter.set_buffer(0, 2, vec![0; 4]);
        interpreter.set_workgroup_size([2, 1, 1]);
        interpreter.dispatch([2, 1, 1]).unwrap();
        assert_eq!(words(&interpreter, 0), [1, 10, 20, 30]);
    }
}

#[test]
fn an_asynchronous_copy_strides_through_global_memory() {
    let module = parse(
        "addressing Physical64
        var @local: workgroup array<u32, 3>
        entry kernel @main [LocalSize 6 1 1]
        fn @main(%data: ptr<global, u32>) {
          var @events: function event
          %start = element @local, 0
          %in: event = async_copy %start, %data, 3, 2, null:event [scope=Workgroup]
          store @events, %in; wait_events 1, @events [scope=Workgroup]
          %out: event = async_copy %data, %start, 3, 1, %in [scope=Workgroup]
        }",
    );
    assert_eq!(run(&module, &[1, 2, 3, 4, 5]).unwrap(), [1, 3, 5, 4, 5]);
}

#[test]
fn printf_and_pointers_in_constants() {
    let string = |text: &str| {
        let letters: Vec<String> = text.bytes().chain([0]).map(|byte| byte.to_string()).collect();
        format!("constant array<u8, {}> = u8({})", letters.len(), letters.join(", "))
    };
    let module = parse(&format!(
        "addressing Physical64
        var @format: {}; var @name: {}
        var @tail: constant ptr<constant, u8> = address(@name, 2)
        entry kernel @main
        fn @main() {{
          %tail = load @tail; %root: 32x2 = cl_cbrt (8.0, -27.0)
          %status: 32 = printf @format, %tail, -3, %root [types=\"pointer i32 f32\"]
        }}",
        string("%s: %+03d%% %.1v2hlf\n"),
        string("nacre"),
    ));
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.dispatch([1, 1, 1]).unwrap();
    assert_eq!(interpreter.printed(), "cre: -03% 2.0,-3.0\n");
}
