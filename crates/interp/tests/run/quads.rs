use nacre_interp::{Ending, Error, ErrorKind, Interpreter, Outputs, Port, Ports};

use crate::{bytes, floats, parse, run, words};

/// Runs a quad whose `%x` is 1, 3, 11 and 17, and gives its outputs and a counter.
fn shade(code: &str, helpers: &[u32], strict: bool) -> Result<(Outputs, u32), Error> {
    let module = parse(&format!(
        "var @in: input f32 [Location 0]; var @out: output f32 [Location 0]; var @count: storage u32 [Binding 0]
        var @helper: input bool [BuiltIn HelperInvocation]
        entry fragment @main
        fn @main() {{ %x = load @in; %last = feq %x, 17.0; {code}; store @out, %y }}"
    ));
    let mut interpreter = Interpreter::new(&module, 0)?;
    interpreter.set_invocations(4);
    interpreter.set_helpers(helpers);
    interpreter.set_strict(strict);
    interpreter.set_buffer(0, 0, bytes(&[0]));
    (0..)
        .zip([1.0, 3.0, 11.0, 17.0])
        .for_each(|(who, x)| interpreter.set_invocation_inputs(who, floats(&[x])));
    interpreter.dispatch([1, 1, 1])?;
    Ok((interpreter.stage_outputs()[0].clone(), words(&interpreter, 0)[0]))
}

fn colors(outputs: &Outputs) -> Vec<Option<f32>> {
    let color = |ports: &Ports| Some(f32::from_bits(ports.get(Port::Location(0))?[0]?));
    outputs.invocations.iter().map(|invocation| color(&invocation.ports)).collect()
}

#[test]
fn derivatives_and_interpolation() {
    let lowered = "%w: 32x2 = barycentric_at_offset (0.25, -0.5); %y: 32 = load_interpolated_input 0, %w";
    for (code, expected) in [
        ("%y: 32 = ddx_fine %x", [2.0, 2.0, 6.0, 6.0]),
        ("%y: 32 = ddy_fine %x", [10.0, 14.0, 10.0, 14.0]),
        ("%y: 32 = ddx_coarse %x", [2.0; 4]),
        ("%y: 32 = ddy_coarse %x", [10.0; 4]),
        ("%y: 32 = interpolate_at_offset @in, (0.25, -0.5)", [-3.5, -3.5, 7.5, 11.5]),
        (lowered, [-3.5, -3.5, 7.5, 11.5]),
    ] {
        assert_eq!(colors(&shade(code, &[], true).unwrap().0), expected.map(Some), "{code}");
    }
}

#[test]
fn helpers_compute_but_leave_nothing() {
    let code = "if %last { demote }; %old: 32 = atomic @count, 1 [operation=iadd]
        %h = load @helper; %f = b2f32 %h; %y: 32 = ddx_fine %f";
    let (outputs, count) = shade(code, &[0], true).unwrap();
    assert_eq!((colors(&outputs), count), (vec![None, Some(-1.0), Some(1.0), None], 2));
    assert_eq!(outputs.invocations[3].ending, Ending::Discarded);
}

#[test]
fn a_derivative_needs_its_whole_quad() {
    let code = "if %last { terminate; unreachable }; %y: 32 = ddx %x";
    assert_eq!(colors(&shade(code, &[], false).unwrap().0), [None; 4]);
    assert_eq!(shade(code, &[], true).unwrap_err().kind(), ErrorKind::Undefined);
}

#[test]
fn a_compute_shader_s_quads_are_rows_or_squares() {
    for (mode, expected) in [("DerivativeGroupLinearKHR", 2f32), ("DerivativeGroupQuadsKHR", 4.0)] {
        let module = parse(&format!(
            "var @data: storage array<u32, stride 4> [Binding 0]; var @index: input u32 [BuiltIn LocalInvocationIndex]
            entry compute @main [LocalSize 4 2 1, {mode}]
            fn @main() {{ %i = load @index; %f = u2f32 %i; %y: 32 = ddy %f; %own = element @data, %i; store %own, %y }}"
        ));
        assert_eq!(run(&module, &[0; 8]).unwrap(), [expected.to_bits(); 8]);
    }
}
