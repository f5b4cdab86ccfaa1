//! Shader information.

use nacre_ir::analysis::{Interface, ResourceKind, ShaderInfo};
use nacre_ir::spirv::{BuiltIn, ExecutionMode};

fn info(source: &str) -> ShaderInfo {
    crate::parse(source).into_shader(0).unwrap().info()
}

fn locations(interface: &Interface) -> Vec<u32> {
    let listed: Vec<u32> = interface.locations().iter().cloned().flatten().collect();
    assert!((0..64).all(|location| interface.has_location(location) == listed.contains(&location)));
    listed
}

#[test]
fn only_the_locations_that_are_touched_count() {
    let info = info(
        "struct $PerVertex [Block] { position: f32x4 [BuiltIn Position]; size: f32 [BuiltIn PointSize] }
         struct $Varyings [Block] { a: f32; b: matrix<f32x4, 2>; c: f32 [Location 9]; d: f64x4 }
         var @unread: input f32 [Location 0]
         var @fixed: input array<f64x3, 3> [Location 1]
         var @indexed: input array<f32, 2> [Location 10]
         var @vertex: input u32 [BuiltIn VertexIndex]
         var @builtins: output $PerVertex
         var @varyings: output $Varyings [Location 4]
         var @preset: output f32 [Location 20] = zero
         entry vertex @main (@unread, @fixed, @indexed, @vertex, @builtins, @varyings, @preset)
         fn @main() {
           %i = load @vertex
           %wide = element @fixed, 1; %lane = element %wide, 2; %z = load %lane
           %any = element @indexed, %i; %x = load %any
           %position = member @builtins, position; store %position, 0.0
           %size = member @builtins, size
           %b = member @varyings, b; %column = element %b, 1; store %column, 1.0
           %d = member @varyings, d; store %d, 2.0; %back = load %d
         }",
    );
    assert_eq!(locations(&info.inputs), [4, 10, 11]);
    assert_eq!(info.inputs.built_ins(), [BuiltIn::VertexIndex]);
    assert_eq!(locations(&info.outputs), [6, 10, 11, 20]);
    assert_eq!(info.outputs.built_ins(), [BuiltIn::Position]);
    assert_eq!(locations(&info.outputs_read), [10, 11]);
    assert!(!info.writes_memory && info.fragment.is_none());
}

#[test]
fn the_index_of_a_vertex_takes_no_locations() {
    let source = |stage: &str, modes: &str, more: &str| {
        format!(
            "var @each: input array<array<f32, 2>, 3> [Location 0]
             var @patch: output array<f32, 4> [Location 5, Patch]
             entry {stage} @main (@each, @patch) [{modes}]
             fn @main() {{
               %vertex = element @each, 2; %second = element %vertex, 1; %x = load %second
               %third = element @patch, 2; store %third, %x; {more}
             }}"
        )
    };
    let control = info(&source("tess_control", "OutputVertices 4, Quads", "control_barrier"));
    assert_eq!((locations(&control.inputs), locations(&control.outputs)), (vec![1], vec![7]));
    let tessellation = control.tessellation.unwrap();
    assert_eq!((tessellation.patch_vertices, tessellation.domain), (Some(4), Some(ExecutionMode::Quads)));
    assert!(control.has_control_barrier);

    let geometry =
        info(&source("geometry", "Triangles, OutputPoints, OutputVertices 6", "emit_vertex [stream=2]"));
    assert_eq!(locations(&geometry.inputs), [1]);
    let geometry = geometry.geometry.unwrap();
    assert_eq!((geometry.max_vertices, geometry.invocations, geometry.streams), (Some(6), 1, vec![2]));

    let mesh = info(&source("mesh", "OutputTrianglesEXT, OutputPrimitivesEXT 8", ""));
    assert_eq!((locations(&mesh.outputs), mesh.mesh.unwrap().max_primitives), (vec![5], Some(8)));
}

#[test]
fn lowered_inputs_and_outputs_count_too() {
    let info = info(
        "var @indexed: input array<f32, 3> [Location 4]
         entry vertex @main (@indexed)
         fn @main() {
           %i: 32 = load_system_value [built_in=InstanceIndex]
           %x: 32 = load_input %i [location=4]
           %wide: 64x3 = load_input 1 [location=0]
           store_output %x, 2 [location=1]
           store_built_in_output %x, 0 [built_in=PointSize]
         }",
    );
    assert_eq!((locations(&info.inputs), locations(&info.outputs)), (vec![1, 2, 4, 5, 6], vec![3]));
    assert!(
        info.inputs.has_built_in(BuiltIn::InstanceIndex) && info.outputs.has_built_in(BuiltIn::PointSize)
    );
}

#[test]
fn sizes_and_resources_are_those_that_the_entry_point_reaches() {
    let info = info(
        "struct $Data [Block] { x: u32 offset 0 }
         struct $Push [Block] { x: u32 offset 16 }
         var @written: storage $Data [Binding 3]
         var @read: storage array<$Data> [Binding 2]
         var @passed: storage $Data [Binding 0, DescriptorSet 1]
         var @unused: uniform $Data [Binding 9]
         var @images: resource array<image<u32, 2D, storage>, 8> [Binding 0]
         var @push: push_constant $Push
         var @bytes: workgroup array<u8, 3>
         var @words: workgroup array<u32, 10>
         var @idle: workgroup u64
         entry compute @main [LocalSize 8 2 1]
         fn @helper(%data: ptr<storage, $Data>) {
           var @local: function array<f32x4, 2>
           %a = element @local, 0; %b = element @bytes, 0; %c = element @words, 0
         }
         fn @unreached() { store @idle, 0 }
         fn @main() {
           %p = member @push, x; %i = load %p
           %block = element @read, %i; %r = member %block, x; %x = load %r
           %w = member @written, x; store %w, %x
           %slot = element @images, %i; %image = load %slot
           texture write image: %image, coordinate: (0, 0), texel: %x
           %sum = reduce %x [scope=Subgroup, operation=iadd]
           call @helper, @passed
         }",
    );
    assert_eq!(info.workgroup_size, Some([8, 2, 1]));
    assert_eq!((info.shared_size, info.scratch_size, info.push_constant_size), (44, 32, 20));
    let resources =
        info.resources.iter().map(|it| (it.binding.unwrap(), it.kind, it.count, it.is_read, it.is_written));
    let expected = [
        ((0, 0), ResourceKind::StorageImage, Some(8), false, true),
        ((0, 2), ResourceKind::StorageBuffer, None, true, false),
        ((0, 3), ResourceKind::StorageBuffer, Some(1), false, true),
        ((1, 0), ResourceKind::StorageBuffer, Some(1), true, true),
    ];
    assert_eq!(resources.collect::<Vec<_>>(), expected);
    assert!(info.writes_memory && info.has_subgroup_operations && !info.has_derivatives);
}

#[test]
fn a_fragment_shader_has_its_flags() {
    let plain = info("entry fragment @main; fn @main() { }").fragment.unwrap();
    assert!(!(plain.discards || plain.writes_depth || plain.per_sample || plain.early_fragment_tests));
    let info = info(
        "var @sample: input u32 [BuiltIn SampleId]
         var @depth: output f32 [BuiltIn FragDepth]
         var @mask: output array<u32, 1> [BuiltIn SampleMask]
         entry fragment @main (@sample, @depth, @mask) [DepthLess, EarlyFragmentTests]
         fn @main() { %slope = ddx 1.0; store @depth, %slope; demote }",
    );
    assert!(info.has_derivatives && info.inputs.built_ins().is_empty());
    let fragment = info.fragment.unwrap();
    assert!(fragment.discards && fragment.demotes && fragment.writes_depth && fragment.early_fragment_tests);
    assert!(fragment.per_sample && !fragment.writes_sample_mask);
    assert_eq!(fragment.depth_promise, Some(ExecutionMode::DepthLess));
}
