use std::sync::Arc;

use nacre::ir::{
    Build, DescriptorPlace, Edit, Effects, Intrinsic, IntrinsicInfo, Module, Operation, Pass, PassContext,
    Registry, Shape, Target, ValueType, rewrite,
};
use nacre::lower::{LowerDescriptors, Lowering};
use nacre::{Occurrence, Pipeline};

use crate::{code, compiled, count};

/// Samples two arrays at one non-uniform index, the second where the first says.
const MATERIALS: &str = "nacre 1
    var @maps: resource array<sampled<image<f32, 2D>>> [Binding 0, DescriptorSet 1]
    var @colors: resource array<sampled<image<f32, 2D>>, 8> [Binding 1]
    var @unused: resource sampler [Binding 2]
    var @counts: resource image<u32, 2D, storage, format R32ui> [Binding 3]
    var @material: input u32 [Location 0, Flat]
    var @color: output f32x4 [Location 0]
    entry fragment @main (@material, @color)
    fn @main() {
      %i = load @material
      %p = element @maps, %i [non_uniform]; %map = load %p
      %place: 32x4 = texture sample image: %map, coordinate: (0.5, 0.5), lod: 0.0
      %uv = fmul %place.xy, 2.0
      %q = element @colors, %i [non_uniform]; %colors = load %q
      %color: 32x4 = texture sample image: %colors, coordinate: %uv, lod: 0.0
      store @color, %color
      %at = vec2 %i, 0
      %texel: ptr<image, u32> = texel_pointer @counts, %at, 0
      %old = atomic %texel, 1 [scope=Device, operation=iadd]
    }";

#[test]
fn neighbours_share_a_loop_that_compares_only_their_index() {
    for target in [Target::minimal(), Target::gpu()] {
        let text = code(MATERIALS, target);
        assert_eq!(
            ["loop", "broadcast_first", "non_uniform"].map(|word| count(&text, word)),
            [1, 1, 0],
            "{text}"
        );
    }
}

#[test]
fn no_use_names_a_resource_and_their_list_is_the_same() {
    let resources = |module: &Module| {
        let all = module.shader_info(&module.entry_points()[0]).resources;
        all.into_iter()
            .map(|it| (it.binding, it.kind, it.count, it.is_read, it.is_written))
            .collect::<Vec<_>>()
    };
    let lowered = compiled(MATERIALS, Target::gpu());
    let text = code(MATERIALS, Target::gpu());
    assert!(
        text.lines().skip(1).all(|line| !line.contains('@') || line.contains("declare_resource")),
        "{text}"
    );
    assert_eq!(count(&text, "atomic_image"), 1);
    assert_eq!(resources(&lowered), resources(&compiled(MATERIALS, Target::generic())));
    assert_eq!(resources(&lowered).len(), 3);
}

#[test]
fn a_binding_that_the_layout_lacks_is_named() {
    let mut pipeline = Pipeline::for_target(Target::gpu());
    let layout = LowerDescriptors::new(|it| {
        (it.binding?.0 == 0).then_some(DescriptorPlace::Table { first: 0, stride: 1 })
    });
    pipeline.replace("lower-descriptors", Occurrence::First, layout).unwrap();
    let error = pipeline.run(&mut nacre::load(MATERIALS).unwrap()).unwrap_err().to_string();
    assert!(error.contains("\"maps\" at set 1, binding 0, which the pipeline layout lacks"), "{error}");
}

/// The driver makes each handle from its index, with an operation of its own.
#[test]
fn handles_of_a_driver_get_their_loop() {
    let mut module = compiled(MATERIALS, Target::generic());
    let mut registry = Registry::default();
    let handle_at = registry.add(
        IntrinsicInfo::new("own.handle", &[("index", Shape::U32)], Shape::OPAQUE).with_effects(Effects::NONE),
    );
    module.globals_mut().set_registry(Arc::new(registry));
    rewrite(
        &mut module,
        |_, it| {
            it.operation == Operation::Intrinsic(Intrinsic::LOAD) && matches!(it.ty, ValueType::Opaque(_))
        },
        |builder, load| {
            let (index, mark) =
                (builder.body().operands(load.operand(0))[1], builder.body().flags(load.operand(0)));
            builder.set_flags(mark);
            Edit::from(builder.extension(handle_at, load.ty, &[index], &[]))
        },
    );
    Lowering::NonUniform.run(&mut module, &mut PassContext::new(Target::minimal())).unwrap();
    module.validate().unwrap();
    let text = module.to_string();
    let inside = &text[text.find("loop").unwrap()..];
    assert_eq!([count(&text, "loop"), count(&text, "handle"), count(inside, "handle")], [1, 2, 2], "{text}");
}
