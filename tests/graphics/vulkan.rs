//! What Vulkan asks of every driver.

use nacre::interp::{Ending, Filter, Image, ImageShape, Interpreter, Port, Ports, Resource, Sampler, Wrap};
use nacre::ir::analysis::ResourceKind;
use nacre::ir::spirv::BuiltIn;
use nacre::ir::{AttachmentLayer, Shader, YcbcrComponent, YcbcrModel, YcbcrSampler};
use nacre::lower::DebugFormats;

use crate::{count, expect, lower, lower_for_gpu, outputs, run, shader, try_lower, words};

fn bound(binding: u32, element: u32) -> Resource {
    Resource::Bound { set: 0, binding, element }
}

#[test]
fn an_input_attachment_is_fetched_at_the_fragment() {
    let source = shader(
        "var @attachments: resource array<image<u32, SubpassData, storage>, 2> [Binding 0, InputAttachmentIndex 0]
        var @out: output u32x4 [Location 0]
        entry fragment @main (@out)
        fn @main() { %p = element @attachments, 1; %i = load %p; %t: 32x4 = texture read image: %i, coordinate: (0, 0); store @out, %t }",
    );
    let read = |shader: &Shader| {
        let set_up = |interpreter: &mut Interpreter<'_>| {
            let image = Image::new(ImageShape::new([8, 8, 1]).with_layers(4), |at| {
                [at.position[0], at.position[1], at.layer, 9]
            });
            interpreter.set_image(bound(0, 1), image.unwrap());
            interpreter
                .set_input(Port::BuiltIn(BuiltIn::FragCoord), &[5.5f32, 2.5, 0.0, 1.0].map(f32::to_bits));
            interpreter.set_input(Port::BuiltIn(BuiltIn::Layer), &[1]);
            interpreter.set_input(Port::BuiltIn(BuiltIn::ViewIndex), &[3]);
        };
        words(&outputs(shader, set_up), Port::Location(0))
    };
    assert_eq!(read(&source), [5, 2, 0, 9]);
    for (layer, expected) in
        [(AttachmentLayer::None, 0), (AttachmentLayer::Layer, 1), (AttachmentLayer::View, 3)]
    {
        let lowered = lower(&source, |options| options.input_attachments = Some(layer));
        assert_eq!((read(&lowered), count(&lowered, "SubpassData")), (vec![5, 2, expected, 9], 0));
        let numbered = lower_for_gpu(&source, |options| options.input_attachments = Some(layer));
        assert_eq!(read(&numbered), read(&lowered));
        assert_eq!(
            [lowered, numbered].map(|it| it.info().resources[0].kind),
            [ResourceKind::InputAttachment; 2]
        );
    }
}

const VIEW: &str = "var @view: input u32 [BuiltIn ViewIndex]\nvar @out: output u32x2 [Location 0]";

#[test]
fn views_are_drawn_as_instances() {
    let vertex = shader(&format!(
        "{VIEW}\nvar @instance: input u32 [BuiltIn InstanceIndex]\nentry vertex @main (@out)
        fn @main() {{ %v = load @view; %i = load @instance; %both = vec2 %v, %i; store @out, %both }}"
    ));
    let reader = |entry: &str, end: &str| {
        shader(&format!("{VIEW}\nentry {entry}\nfn @main() {{ %v = load @view; store @out, %v.xx; {end} }}"))
    };
    let geometry =
        reader("geometry @main (@out) [InputPoints, OutputPoints, OutputVertices 1]", "emit_vertex");
    for mask in [0b11, 0b100, 0b1011_0010, 0x8000_0001] {
        let [vertex, geometry, fragment] = [&vertex, &geometry, &reader("fragment @main (@out)", "")]
            .map(|it| lower(it, |options| options.view_mask = Some(mask)));
        let views: Vec<u32> = (0..32).filter(|bit| mask >> bit & 1 == 1).collect();
        for (drawn, (instance, &view)) in
            (7..).zip((7..10).flat_map(|instance| views.iter().map(move |view| (instance, view))))
        {
            let first = outputs(&vertex, |interpreter| {
                interpreter.set_input(Port::BuiltIn(BuiltIn::BaseInstance), &[7]);
                interpreter.set_input(Port::BuiltIn(BuiltIn::InstanceIndex), &[drawn]);
            });
            assert_eq!(
                (words(&first, Port::Location(0)), words(&first, Port::BuiltIn(BuiltIn::Layer))),
                (vec![view, instance], vec![view])
            );
            let second = outputs(&geometry, |it| it.set_vertex_inputs(0, first.invocations[0].ports.clone()));
            let emitted = &second.strips[0].vertices[0];
            assert_eq!(emitted.get(Port::Location(0)), Some(&[Some(view); 2][..]));
            let layer: Ports = emitted.iter().filter(|it| it.0 == Port::BuiltIn(BuiltIn::Layer)).collect();
            assert_eq!(
                words(&outputs(&fragment, |it| it.set_invocation_inputs(0, layer)), Port::Location(0)),
                [view; 2]
            );
        }
    }
    // Through tessellation, the view travels with the control points.
    let control = shader("entry tess_control @main [OutputVertices 2]; fn @main() { }");
    let [control, evaluation] = [&control, &reader("tess_eval @main (@out) [Triangles]", "")]
        .map(|it| lower_for_gpu(it, |options| options.view_mask = Some(0b110)));
    let mut point = Ports::default();
    point.set(Port::BuiltIn(BuiltIn::ViewIndex), &[2]);
    let patch = outputs(&control, |it| it.set_vertex_inputs(0, point));
    let last = outputs(&evaluation, |it| it.set_vertex_inputs(0, patch.vertices[1].clone()));
    assert_eq!(
        (words(&last, Port::Location(0)), words(&last, Port::BuiltIn(BuiltIn::Layer))),
        (vec![2, 2], vec![2])
    );

    let single = lower(&vertex, |options| options.view_mask = Some(0));
    assert_eq!(count(&single, "built_in=ViewIndex") + count(&single, "built_in=Layer"), 0);
    let mesh = shader("entry mesh @main; fn @main() { }");
    assert!(
        try_lower(&mesh, |options| options.view_mask = Some(3))
            .unwrap_err()
            .to_string()
            .contains("unsupported: multiview")
    );
}

const VIDEO: &str = "var @video: resource sampled<image<f32, 2D>> [Binding 0]
    var @uv: input f32x2 [Location 0]
    var @out: output f32x4 [Location 0]
    entry fragment @main (@uv, @out)
    fn @main() { %i = load @video; %uv = load @uv; %t: 32x4 = texture sample image: %i, coordinate: %uv, lod: 0.0; store @out, %t }";

/// The colour at `u` of planes that are one texel high, and whose texels are given as codes.
fn converted(sampler: &YcbcrSampler, planes: &[&[[u32; 4]]], u: f32) -> Vec<f32> {
    let lowered = lower(&shader(VIDEO), |options| options.ycbcr_samplers.push(sampler.clone()));
    let top = ((1 << sampler.bits) - 1) as f32;
    let set_up = |interpreter: &mut Interpreter<'_>| {
        for (binding, texels) in (0..).zip(planes) {
            let texel = |at: nacre::interp::Texel| {
                texels[at.position[0] as usize].map(|code| (code as f32 / top).to_bits())
            };
            interpreter.set_image(
                bound(binding, 0),
                Image::new(ImageShape::new([texels.len() as u32, 1, 1]), texel).unwrap(),
            );
            let mut linear = Sampler::default();
            (linear.filter, linear.wrap) = (Filter::Linear, Wrap::Edge);
            interpreter.set_sampler(bound(binding, 0), linear);
        }
        interpreter.set_input(Port::Location(0), &[u, 0.5].map(f32::to_bits));
    };
    let color = |shader: &Shader| -> Vec<f32> {
        words(&outputs(shader, set_up), Port::Location(0)).into_iter().map(f32::from_bits).collect()
    };
    let numbered = lower_for_gpu(&shader(VIDEO), |options| options.ycbcr_samplers.push(sampler.clone()));
    expect_color(color(&numbered), color(&lowered).try_into().unwrap());
    color(&lowered)
}

#[track_caller]
fn expect_color(actual: Vec<f32>, expected: [f32; 4]) {
    assert!(
        actual.iter().zip(expected).all(|(one, other)| (one - other).abs() < 0.006),
        "{actual:?} is not {expected:?}"
    );
}

/// The codes are those of the standards' colour bars.
#[test]
fn ycbcr_samples_are_converted() {
    let mut sampler = YcbcrSampler::new((0, 0), YcbcrModel::Bt601);
    expect_color(converted(&sampler, &[&[[255, 76, 85, 51]]], 0.5), [1.0, 0.0, 0.0, 0.2]);
    (sampler.is_narrow, sampler.chroma_planes) = (true, vec![(0, 1)]);
    expect_color(converted(&sampler, &[&[[145; 4]], &[[54, 34, 0, 0]]], 0.5), [0.0, 1.0, 0.0, 1.0]);
    (sampler.model, sampler.chroma_planes) = (YcbcrModel::Bt709, vec![(0, 1), (0, 2)]);
    expect_color(converted(&sampler, &[&[[32; 4]], &[[240; 4]], &[[118; 4]]], 0.5), [0.0, 0.0, 1.0, 1.0]);
    (sampler.model, sampler.bits) = (YcbcrModel::Bt2020, 10);
    expect_color(converted(&sampler, &[&[[294; 4]], &[[387; 4]], &[[960; 4]]], 0.5), [1.0, 0.0, 0.0, 1.0]);
    (sampler.model, sampler.components) = (
        YcbcrModel::YcbcrIdentity,
        [YcbcrComponent::Blue, YcbcrComponent::Green, YcbcrComponent::Red, YcbcrComponent::Zero],
    );
    expect_color(converted(&sampler, &[&[[940; 4]], &[[64; 4]], &[[960; 4]]], 0.5), [-0.5, 1.0, 0.5, 0.0]);
}

#[test]
fn cosited_chroma_lies_on_even_texels() {
    let mut sampler = YcbcrSampler::new((0, 0), YcbcrModel::RgbIdentity);
    sampler.chroma_planes = vec![(0, 1)];
    let (planes, third): ([&[[u32; 4]]; 2], _) = ([&[[0; 4]; 4], &[[0; 4], [255; 4]]], 2.5 / 4.0);
    expect_color(converted(&sampler, &planes, third), [0.75, 0.0, 0.75, 1.0]);
    sampler.is_cosited = [true; 2];
    expect_color(converted(&sampler, &planes, third), [1.0, 0.0, 1.0, 1.0]);

    let gather = shader(&VIDEO.replace("sample image", "gather image").replace("lod: 0.0", "component: 0"));
    assert!(
        try_lower(&gather, |options| options.ycbcr_samplers.push(sampler))
            .unwrap_err()
            .to_string()
            .contains("gathered")
    );
}

#[test]
fn built_ins_are_read_from_their_locations() {
    let source = shader(
        "var @point: input f32x2 [BuiltIn PointCoord]
        var @front: input bool [BuiltIn FrontFacing]
        var @own: input f32 [Location 2]
        var @out: output f32 [Location 0]
        entry fragment @main (@point, @front, @own, @out)
        fn @main() { %p = load @point; %f = load @front; %x = bcsel %f, %p.x, %p.y; store @out, %x }",
    );
    let lowered = lower(&source, |it| {
        (it.built_in_varyings, it.interface_marks) =
            (vec![(BuiltIn::PointCoord, 30), (BuiltIn::FrontFacing, 31)], true)
    });
    expect(&lowered, &["barycentric_pixel\n", "[location=31, mask=1, flat=1]"]);
    assert!(lowered.info().inputs.built_ins().is_empty());
    for (front, expected) in [(5, 11), (0, 12)] {
        let set_up = |interpreter: &mut Interpreter<'_>| {
            interpreter.set_input(Port::Location(30), &[11, 12]);
            interpreter.set_input(Port::Location(31), &[front]);
        };
        assert_eq!(words(&outputs(&lowered, set_up), Port::Location(0)), [expected]);
    }
    let mut stages = [shader("entry vertex @main; fn @main() { }"), lowered];
    let report = nacre::link::link(&mut stages, &Default::default(), &Default::default()).unwrap();
    assert_eq!(
        (report.warnings.len(), count(&stages[1], "location=3")),
        (1, 2),
        "the rasterizer gives these, and no stage"
    );
    let error =
        try_lower(&source, |options| options.built_in_varyings = vec![(BuiltIn::PointCoord, 2)]).unwrap_err();
    assert!(error.to_string().contains("location 2"));
}

#[test]
fn the_size_of_a_patch_becomes_a_constant() {
    let text = "var @count: input u32 [BuiltIn PatchVertices]; var @out: output u32 [Location 0, Patch]
        entry STAGE @main (@count, @out) [OutputVertices 4]; fn @main() { %n = load @count; store @out, %n }";
    let [control, evaluation] =
        ["tess_control", "tess_eval"].map(|stage| shader(&text.replace("STAGE", stage)));
    for (source, expected) in [(&control, "store @out, 16"), (&evaluation, "store @out, 4")] {
        expect(
            &lower(source, |it| {
                (it.control_patch_vertices, it.evaluation_patch_vertices) = (Some(16), Some(4))
            }),
            &[expected],
        );
    }
    let mut stages = [control, evaluation];
    nacre::link::link(&mut stages, &Default::default(), &Default::default()).unwrap();
    expect(&stages[1], &["store @out, 4"]);
}

/// A fragment shader with the input `%x` and the pointer `@word` into a buffer.
fn discarding(functions: &str, code: &str) -> Shader {
    shader(&format!(
        "var @in: input f32 [Location 0]; var @out: output f32 [Location 0]; var @word: storage u32 [Binding 0]
        entry fragment @main (@in, @out)\n{functions}\nfn @main() {{ %x = load @in\n{code}\n}}"
    ))
}

/// What a quad leaves, of which the second and the last fragment have an input below a half.
fn quad(shader: &Shader) -> (nacre::interp::Outputs, Vec<u8>) {
    let done = run(shader, |interpreter| {
        interpreter.set_invocations(4);
        interpreter.set_buffer(0, 0, vec![0; 4]);
        for (who, input) in (0..).zip([1.0f32, 0.25, 2.0, 0.0]) {
            let mut ports = Ports::default();
            ports.set(Port::Location(0), &[input.to_bits()]);
            interpreter.set_invocation_inputs(who, ports);
        }
    });
    (done.stage_outputs()[0].clone(), done.buffer(0, 0).unwrap().to_vec())
}

#[test]
fn a_terminated_fragment_becomes_a_helper_that_leaves() {
    // A helper that went on would never leave the loop.
    let source = discarding(
        "fn @clip(%x: 32) -> 32 [inline=never] { %c = flt %x, 0.5; if %c { terminate; unreachable }; return %x }",
        "%y = call @clip, %x
         loop { %s = phi entry: %y, back: %t; %t = fmul %s, 2.0; %done = flt 9.0, %t; if %done { break } }
         store @out, %t",
    );
    let (mut lowered, mut context) = (source.clone(), nacre::ir::PassContext::default());
    assert_eq!(
        nacre::ir::Pass::run(&mut nacre::lower::Lowering::Terminate, &mut lowered, &mut context),
        Ok(true)
    );
    for lowered in [lowered, lower(&source, |options| options.terminate_as_demote = true)] {
        assert_eq!((count(&lowered, "  terminate"), quad(&lowered)), (0, quad(&source)));
        assert_eq!(quad(&lowered).0.invocations[3].ending, Ending::Discarded);
    }
}

#[test]
fn a_discard_moves_above_only_what_it_may() {
    let comes_first = |work: &str, discard: &str| {
        let source = discarding(
            "",
            &format!("{work}\nstore @out, %w\n%h = fmul %x, 3.0; %c = flt %h, 1.5\nif %c {{ {discard} }}"),
        );
        let (lowered, mut alone) = (lower(&source, |options| options.early_discards = true), source.clone());
        nacre::Pipeline::empty(Default::default())
            .push(nacre::lower::Lowering::EarlyDiscards)
            .set_validation(true)
            .run(&mut alone)
            .unwrap();
        assert_eq!([quad(&lowered), quad(&alone)], [quad(&source), quad(&source)], "{}", *alone);
        let text = alone.to_string();
        text.find(&discard[..6]).unwrap() < text.find("fsin").unwrap()
    };
    let terminate = "terminate; unreachable";
    let repeat = "loop { %s = phi entry: %x, back: %w; %v = fsin %s; %w = fadd %v, %s; %done = fge %w, 0.0; if %done { break } }";
    assert!(comes_first(repeat, "demote") && comes_first(repeat, terminate));
    let slope = "%s = fsin %x; %w: 32 = ddx %s";
    assert!(comes_first(slope, "demote") && !comes_first(slope, terminate));
    for obstacle in [
        "%old = atomic @word, 1 [scope=Device, operation=iadd]",
        "%e = feq %x, 0.0; if %e { return }",
        "%v: 1 = is_helper",
    ] {
        assert!(!comes_first(&format!("%w = fsin %x; {obstacle}"), "demote"), "{obstacle}");
    }
}

#[test]
fn availability_and_visibility_become_barriers_that_are_combined() {
    let source = shader(
        "memory_model Vulkan
        var @data: storage u32 [Binding 0]; var @flag: storage u32 [Binding 1]; var @shared: workgroup u32
        var @other: storage u32 [Binding 2]
        entry compute @main [LocalSize 1 1 1]
        fn @main() {
          store @shared, 7 [access=non_private|make_available, scope=Workgroup]
          control_barrier [execution=Workgroup, memory=Workgroup, semantics=AcquireRelease|WorkgroupMemory]
          %a = load @data [access=non_private|make_visible, scope=Workgroup]
          %b = load @other [access=non_private|make_visible, scope=Workgroup]
          %c = load @shared [access=non_private|make_visible, scope=Workgroup]
          %sum = iadd %a, %b; %x = iadd %sum, %c
          store @data, %x [access=non_private|make_available, scope=QueueFamily]
          store @other, %a [access=non_private|make_available, scope=QueueFamily]
          %old = atomic @flag, 1 [scope=Device, semantics=AcquireRelease|ImageMemory, operation=iadd]
        }",
    );
    let apart = lower(&source, |options| options.visibility_as_barriers = true);
    assert_eq!(
        (count(&apart, "memory_barrier"), count(&apart, "make_")),
        (4, 0),
        "neighbours share theirs, and shared memory needs none"
    );
    let combined = lower(&source, |it| (it.visibility_as_barriers, it.combine_barriers) = (true, true));
    let text = combined.to_string();
    let barriers: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| line.contains("barrier") || line.contains("atomic"))
        .collect();
    assert_eq!(
        barriers,
        [
            "control_barrier [execution=Workgroup, memory=Workgroup, semantics=AcquireRelease|UniformMemory|WorkgroupMemory|MakeVisible]",
            "memory_barrier [memory=Device, semantics=Release|UniformMemory|ImageMemory|MakeAvailable]",
            "%5: 32 = atomic @flag, 1 [scope=Device, operation=iadd]",
            "memory_barrier [memory=Device, semantics=Acquire|UniformMemory|ImageMemory]",
        ]
    );
    let done = run(&combined, |interpreter| {
        (0..3).for_each(|binding| interpreter.set_buffer(0, binding, vec![0; 4]))
    });
    assert_eq!(done.buffer(0, 0).unwrap(), [7, 0, 0, 0]);
}

#[test]
fn debug_messages_come_back_from_a_buffer() {
    let source = shader(
        r#"var @who: input u32 [BuiltIn LocalInvocationIndex]
        entry compute @main [LocalSize 2 1 1]
        fn @main() {
          %who = load @who; %half = u2f16 %who; %pair = vec2 %half, 0.5; %wide = u2u64 %who; %far = ishl %wide, 40
          debug_printf %who, %pair [format="%u has %.1v2f\n", types="u32 f16"]
          debug_printf %far [format="%lx\n", types="u64"]
        }"#,
    );
    let mut formats = DebugFormats::default();
    formats.add(&source).unwrap();
    let lowered = lower_for_gpu(&lower(&source, |options| options.printf_buffer = Some((3, 1))), |_| {});
    let printed = |words: usize| {
        let done = run(&lowered, |interpreter| interpreter.set_buffer(3, 1, vec![0; 4 * words]));
        let log = formats.read(done.buffer(3, 1).unwrap());
        let text =
            log.messages.iter().map(|it| Interpreter::format_message(it.format, &it.arguments).unwrap());
        (text.collect::<String>(), log.is_complete)
    };
    assert_eq!(printed(15), (run(&source, |_| {}).printed().to_owned(), true));
    assert_eq!(printed(14), ("0 has 0.0, 0.5\n1 has 1.0, 0.5\n0\n".into(), false));
    assert_eq!(printed(1), (String::new(), false));
    assert!(!formats.read(&[1, 0, 0, 0, 9, 9, 9, 9]).is_complete, "that format is not known");
}
