//! The description of a stage's inputs and outputs, and the passes that shape them.

use nacre::interp::{Interpreter, Port, Ports};
use nacre::ir::analysis::Interface;
use nacre::ir::spirv::BuiltIn;
use nacre::ir::{Shader, StageOptions};

use crate::{count, expect, lower, outputs, shader};

fn seed(interpreter: &mut Interpreter<'_>, first: u32) {
    (0..8).for_each(|at| interpreter.set_input(Port::Location(at), &[first, at + 10, at + 20, at + 30]));
}

/// Lowers, and checks that the outputs are as they were.
fn checked(source: &Shader, choose: impl FnOnce(&mut StageOptions)) -> Shader {
    let lowered = lower(source, choose);
    for first in 0..3 {
        assert_eq!(
            outputs(&lowered, |it| seed(it, first)),
            outputs(source, |it| seed(it, first)),
            "{}",
            *lowered
        );
    }
    lowered
}

fn masks(interface: &Interface) -> Vec<(u32, u8)> {
    interface.slots().iter().map(|slot| (slot.location, slot.mask)).collect()
}

const MESH: &str = "var @color: output array<u32x3, 2> [Location 0]
    var @id: output array<u32x2, 2> [Location 1, Component 2, PerPrimitiveEXT, Flat]
    var @layer: output array<u32, 2> [BuiltIn Layer, PerPrimitiveEXT]
    struct $Task { a: u32x4; b: u32 }
    var @task: task_payload $Task
    entry mesh @main (@color, @id, @layer, @task) [LocalSize 1 1 1, OutputVertices 2, OutputPrimitivesEXT 2, OutputPoints]
    fn @main() {
      set_mesh_outputs 2, 2
      %c = element @color, 1; %y = element %c, 1; store %y, 5
      %i = element @id, 1; store %i, (6, 7)
      %l = element @layer, 1; store %l, 3
    }";

#[test]
fn lowered_accesses_and_the_information_carry_masks_and_marks() {
    let source = shader(MESH);
    let lowered = checked(&source, |options| options.interface_marks = true);
    expect(
        &lowered,
        &[
            "[component=1, mask=2]",
            "[location=1, component=2, mask=12, per_primitive=1, flat=1]",
            "[built_in=Layer, per_primitive=1]",
        ],
    );
    for info in [source.info(), lowered.info()] {
        assert_eq!(masks(&info.outputs), [(0, 2), (1, 12)]);
        assert_eq!(
            info.outputs.slots().iter().map(|it| (it.per_primitive, it.flat)).collect::<Vec<_>>(),
            [(false, false), (true, true)]
        );
        assert_eq!(info.task_payload_size, 20);
    }

    let evaluation = shader(
        "var @level: input u32x4 [Location 2, Patch]
        var @out: output u32 [Location 0]
        entry tess_eval @main (@level, @out)
        fn @main() { %l = load @level; %s = iadd %l.y, %l.w; store @out, %s }",
    );
    let lowered = checked(&evaluation, |options| options.interface_marks = true);
    expect(&lowered, &["patch=1"]);
    for inputs in [evaluation.info().inputs, lowered.info().inputs] {
        assert_eq!((masks(&inputs), inputs.slots()[0].patch), (vec![(2, 10)], true));
    }
}

const STREAMS: &str = "struct $Vertex [Block] { position: f32x4 offset 16 [BuiltIn Position]; size: f32 [BuiltIn PointSize] }
    var @vertex: output $Vertex [XfbBuffer 0, XfbStride 32]
    var @wide: output f64x3 [Location 1, Stream 1, XfbBuffer 2, XfbStride 40, Offset 8]
    var @list: output array<u32, 2> [Location 4, Component 1, Stream 1, XfbBuffer 2, XfbStride 40, Offset 32]
    var @in: input array<u32, 1> [Location 0]
    entry geometry @main (@vertex, @wide, @list, @in) [InputPoints, OutputPoints, OutputVertices 4, Xfb]
    fn @main() {
      %first = element @in, 0; %x = load %first; %i = iand %x, 1
      %p = member @vertex, position; store %p, (1, 2, 3, 4); %old = load %p; %new = iadd %old, %x; store %p, %new
      emit_vertex
      %a = element @list, 0; store %a, 1; %b = element @list, 1; store %b, 2; %c = element @list, %i; store %c, 9
      store @wide, (1.0, 2.0, 3.0):64
      emit_vertex [stream=1]
    }";

#[test]
fn the_table_of_transform_feedback() {
    let source = shader(STREAMS);
    let lowered = checked(&source, |options| *options = nacre::ir::Target::gpu().stages);
    let feedback = source.info().feedback.unwrap();
    assert_eq!(Some(&feedback), lowered.info().feedback.as_ref());
    assert_eq!(
        feedback.buffers.iter().map(|it| (it.buffer, it.stride, it.stream)).collect::<Vec<_>>(),
        [(0, 32, 0), (2, 40, 1)]
    );
    assert_eq!(
        feedback
            .outputs
            .iter()
            .map(|it| (it.buffer, it.offset, it.location, it.component, it.lanes, it.bits))
            .collect::<Vec<_>>(),
        [
            (0, 16, None, 0, 4, 32),
            (2, 8, Some(1), 0, 2, 64),
            (2, 24, Some(2), 0, 1, 64),
            (2, 32, Some(4), 1, 1, 32),
            (2, 36, Some(5), 1, 1, 32)
        ]
    );
    assert_eq!(feedback.outputs[0].built_in, Some(BuiltIn::Position));
    expect(&lowered, &["[location=1, mask=15, stream=1]", "[location=2, mask=3, stream=1]"]);
    assert_eq!((count(&lowered, "load_built_in_output"), count(&lowered, "store_built_in_output")), (0, 1));
    assert!(shader(MESH).info().feedback.is_none());
}

#[test]
fn outputs_are_stored_once_and_never_read() {
    let source = shader(
        "struct $Vertex [Block] { position: f32x4 [BuiltIn Position]; size: f32 [BuiltIn PointSize] }
        var @vertex: output $Vertex
        var @out: output u32x4 [Location 1]
        var @in: input u32x4 [Location 0]
        entry vertex @main (@vertex, @out, @in)
        fn @main() {
          %v = load @in; %p = member @vertex, position; store %p, %v; store @out, %v
          %none = ieq %v.x, 0
          if %none { return }
          loop {
            %o = load @out; %n = iadd %o, %v.x; store @out, %n
            %done = uge %n.x, 7
            if %done { break }
          }
          %y = element %p, 1; store %y, 0
        }",
    );
    let lowered = checked(&source, |options| options.output_temporaries = true);
    assert_eq!(
        ["store_output", "store_built_in_output", "load_output"].map(|it| count(&lowered, it)),
        [1, 1, 0]
    );
    assert!(!lowered.info().outputs.has_built_in(BuiltIn::PointSize));
}

#[test]
fn neighbouring_components_are_joined() {
    let source = shader(
        "var @a: input u32 [Location 0]
        var @b: input u32x3 [Location 0, Component 1]
        var @c: output u32x2 [Location 2]
        var @d: output u32 [Location 2, Component 2]
        var @e: output u32 [Location 3]
        var @f: output u32 [Location 3, Component 2]
        entry vertex @main (@a, @b, @c, @d, @e, @f)
        fn @main() { %a = load @a; %b = load @b; store @d, %a; store @e, %a; store @c, %b.yx; store @f, %b.x }",
    );
    let lowered =
        checked(&source, |options| (options.join_components, options.interface_marks) = (true, true));
    expect(&lowered, &["32x3 = load_input 0 [mask=7]", "[location=2, mask=7]"]);
    assert_eq!(
        (count(&lowered, "load_input"), count(&lowered, "store_output")),
        (1, 3),
        "a gap is not written"
    );
}

#[test]
fn stores_are_not_joined_past_one_that_may_be_to_the_same_vertex() {
    let source = shader(
        "var @in: input array<u32, 3> [Location 0]
        var @out: output array<u32x2, 3> [Location 0]
        entry mesh @main (@in, @out) [LocalSize 1 1 1, OutputVertices 3, OutputPrimitivesEXT 1, OutputPoints]
        fn @main() {
          set_mesh_outputs 3, 0
          %first = element @in, 0; %i = load %first
          %a = element @out, 1; %ax = element %a, 0; store %ax, 1
          %b = element @out, %i; store %b, (2, 3)
          %ay = element %a, 1; store %ay, 4
        }",
    );
    assert_eq!(count(&checked(&source, |options| options.join_components = true), "store_output"), 3);
}

#[test]
fn wide_components_are_split() {
    let source = shader(
        "var @in: input u64x3 [Location 0]
        var @out: output u64x3 [Location 2]
        entry vertex @main (@in, @out)
        fn @main() { %x = load @in; %y = iadd %x.zxy, 0xffffffff; store @out, %y }",
    );
    let lowered = checked(&source, |options| options.split_64_bit_components = true);
    expect(&lowered, &["32x4 = load_input 0\n", "32x2 = load_input 0 [location=1]"]);
    assert_eq!(masks(&lowered.info().outputs), [(2, 15), (3, 3)]);
}

#[test]
fn cull_distances_follow_the_clip_distances() {
    let text = |clips: &str| {
        format!(
            "var @clip: output array<f32, 3> [BuiltIn ClipDistance]
            var @cull: output array<f32, 2> [BuiltIn CullDistance]
            var @in: input u32 [Location 0]
            entry vertex @main (@clip, @cull, @in)
            fn @main() {{ %x = load @in; {clips}; %a = element @cull, 0; store %a, 1.0; %i = iand %x, 1; %b = element @cull, %i; store %b, %x }}"
        )
    };
    let both = checked(&shader(&text("%c = element @clip, 2; store %c, 2.0")), |it| {
        (it.merge_distances, it.join_components) = (true, true)
    });
    expect(&both, &[", 2 [built_in=ClipDistance, merged=1, clips=3]"]);
    assert_eq!((count(&both, "built_in=CullDistance"), count(&both, "store_built_in_output")), (0, 2));
    assert_eq!((both.info().outputs.clip_distances(), both.info().outputs.cull_distances()), (3, 2));
    let culls = checked(&shader(&text("")), |options| options.merge_distances = true);
    expect(&culls, &[", 0 [built_in=ClipDistance, merged=1]"]);
    assert_eq!((culls.info().outputs.clip_distances(), culls.info().outputs.cull_distances()), (0, 2));

    let reader = shader(
        "var @cull: input array<f32, 2> [BuiltIn CullDistance]
        var @out: output f32 [Location 0]
        entry fragment @main (@cull, @out)
        fn @main() { %p = element @cull, 1; %d = load %p; store @out, %d }",
    );
    expect(&lower(&reader, |options| options.merge_distances = true), &["built_in=CullDistance"]);
    let told =
        lower(&reader, |options| (options.merge_distances, options.input_clip_distances) = (true, Some(3)));
    expect(&told, &["load_built_in_input 4 "]);
    let mut ports = Ports::default();
    ports.set(Port::BuiltIn(BuiltIn::CullDistance), &[5, 6]);
    assert_eq!(
        crate::words(&outputs(&told, |it| it.set_invocation_inputs(0, ports)), Port::Location(0)),
        [6]
    );
}
