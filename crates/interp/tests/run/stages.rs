use nacre_interp::{Error, Interpreter, Outputs, Port, Ports};
use nacre_ir::AddressSpace;
use nacre_ir::spirv::BuiltIn;

use crate::{parse, ports};

fn word(location: u32, word: u32) -> Ports {
    ports(&[(Port::Location(location), &[word])])
}

/// Runs a stage strictly, on vertices that hold 10, 11 and 12.
fn stage(text: &str, setup: impl FnOnce(&mut Interpreter<'_>)) -> Result<Outputs, Error> {
    let module = parse(text);
    let mut interpreter = Interpreter::new(&module, 0)?;
    (0..3).for_each(|vertex| interpreter.set_vertex_inputs(vertex, word(0, 10 + vertex)));
    interpreter.set_strict(true);
    setup(&mut interpreter);
    interpreter.dispatch([1, 1, 1])?;
    Ok(interpreter.stage_outputs()[0].clone())
}

#[test]
fn a_geometry_shader_emits_strips() {
    let text = "var @in: input array<u32, 3> [Location 0]; var @id: input u32 [BuiltIn InvocationId]
        var @first: output u32 [Location 0]; var @second: output u32 [Location 1, Stream 1]
        entry geometry @main [Invocations 2, OutputVertices 4]
        fn @main() {
          %id = load @id; %p = element @in, %id; %x = load %p
          store @first, %x; store @second, 0; emit_vertex
          store @second, %id; emit_vertex [stream=1]
          emit_vertex; end_primitive
          store @first, 5; emit_vertex
        }";
    let strips = stage(text, |_| {}).unwrap().strips;
    let strips: Vec<_> = strips.into_iter().map(|it| (it.invocation, it.stream, it.vertices)).collect();
    let of = |id| {
        [
            (id, 0, vec![word(0, 10 + id), Ports::default()]),
            (id, 0, vec![word(0, 5)]),
            (id, 1, vec![word(1, id)]),
        ]
    };
    assert_eq!(strips, [of(0), of(1)].concat());
    let error = stage(&text.replace("OutputVertices 4", "OutputVertices 3"), |_| {}).unwrap_err();
    assert!(error.to_string().contains("more than the 3 vertices"), "{error}");
}

#[test]
fn a_patch_goes_from_one_tessellation_stage_to_the_next() {
    let control = "var @in: input array<u32, 32> [Location 0]; var @id: input u32 [BuiltIn InvocationId]
        var @out: output array<u32, 2> [Location 0]; var @patch: output array<u32, 2> [Location 1, Patch]
        entry tess_control @main [OutputVertices 2]
        fn @main() {
          %id = load @id; %p = element @in, %id; %x = load %p; %own = element @out, %id; store %own, %x
          control_barrier [execution=Workgroup, memory=Invocation]
          %other = ixor %id, 1; %q = element @out, %other; %y = load %q; %r = element @patch, %id; store %r, %y
        }";
    let patch = stage(control, |interpreter| interpreter.set_subgroup_size(1)).unwrap();
    assert_eq!(patch.vertices, [word(0, 10), word(0, 11)]);
    assert_eq!(patch.shared, ports(&[(Port::Location(1), &[11]), (Port::Location(2), &[10])]));

    let evaluation = "entry tess_eval @main
        fn @main() {
          %x: 32 = load_input 0, 1; %y: 32 = load_input 1 [location=1]; %z = imul %x, %y; store_output %z, 0
        }";
    let outputs = stage(evaluation, |interpreter| {
        (0..).zip(patch.vertices).for_each(|(vertex, ports)| interpreter.set_vertex_inputs(vertex, ports));
        interpreter.set_invocation_inputs(0, patch.shared);
    });
    assert_eq!(outputs.unwrap().invocations[0].ports, word(0, 110));
}

fn mesh(start: &str) -> String {
    format!(
        "capability MeshShadingEXT
        var @payload: task_payload array<u32, 2>; var @index: input u32 [BuiltIn LocalInvocationIndex]
        var @out: output array<u32, 4> [Location 0]
        var @lines: output array<u32x2, 4> [BuiltIn PrimitiveLineIndicesEXT]
        entry mesh @main [LocalSize 2 1 1, OutputVertices 4, OutputPrimitivesEXT 4]
        fn @main() {{
          {start}; %i = load @index; %p = element @payload, %i; %x = load %p; %own = element @out, %i; store %own, %x
          %line = element @lines, 0; store %line, (1, 0)
        }}"
    )
}

#[test]
fn a_task_hands_its_payload_to_a_mesh() {
    let task =
        "var @payload: task_payload array<u32, 2>; var @index: input u32 [BuiltIn LocalInvocationIndex]
        entry task @main [LocalSize 2 1 1]
        fn @main() {
          %i = load @index; %p = element @payload, %i; %x = iadd %i, 7; store %p, %x
          emit_mesh_tasks 3, 2, 1, @payload; unreachable
        }";
    let task = stage(task, |_| {}).unwrap();
    assert_eq!(task.mesh_tasks, Some([3, 2, 1]));
    let hand_over =
        |interpreter: &mut Interpreter<'_>| interpreter.set_payload(AddressSpace::TaskPayload, &task.payload);
    let outputs = stage(&mesh("set_mesh_outputs 2, 1"), hand_over).unwrap();
    assert_eq!(outputs.vertices, [word(0, 7), word(0, 8)]);
    assert_eq!(outputs.primitives, [ports(&[(Port::BuiltIn(BuiltIn::PrimitiveLineIndicesEXT), &[1, 0])])]);
}

#[test]
fn a_mesh_keeps_to_its_counts() {
    for (start, reason) in [
        ("", "before its counts are set"),
        ("set_mesh_outputs 1, 1", "vertex 1 is written"),
        ("set_mesh_outputs 2, 0", "primitive 0 is written"),
        ("set_mesh_outputs 5, 1", "may have only 4"),
    ] {
        let error = stage(&mesh(start), |_| {}).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}
