//! One thing that linking does, or refuses to do, in each test.

use nacre::ir::spirv::Decoration;
use nacre::ir::{AddressSpace, Shader, Stage, Target};
use nacre::link::{self, Error, Options};

use crate::draw::{Data, compare, draw};
use crate::{compiled, linked, shader, through_spirv};

const UNIFORMS: &str = "struct $Block [Block] {\n a: f32x4 offset 0\n b: f32x4 offset 16\n }
    var @block: uniform $Block [Binding 0, DescriptorSet 0]
    var @push: push_constant $Block";

fn names(declarations: &str) -> String {
    let declared =
        declarations.lines().filter_map(|line| line.trim().strip_prefix("var ")?.split(':').next());
    declared.collect::<Vec<_>>().join(", ")
}

/// A vertex shader whose code has the attribute `%v`.
fn vertex(declarations: &str, code: &str) -> Shader {
    let declarations = format!("var @v: input f32x4 [Location 0]\n{declarations}");
    let modes = if declarations.contains("Xfb") { "[Xfb]" } else { "" };
    let entry = format!("entry vertex @main ({}) {modes}", names(&declarations));
    shader(&format!("nacre 1\n{declarations}\n{entry}\nfn @main() {{ %v = load @v; {code} }}"))
}

/// A fragment shader that writes the `%color` of its code.
fn fragment(declarations: &str, code: &str) -> Shader {
    let declarations = format!("var @color: output f32x4 [Location 0]\n{declarations}");
    let entry = format!("entry fragment @main ({}) [OriginUpperLeft]", names(&declarations));
    shader(&format!("nacre 1\n{declarations}\n{entry}\nfn @main() {{ {code}; store @color, %color }}"))
}

/// Links before and after lowering, checks that both draw the same, and gives the first.
fn checked_with(stages: &[Shader], options: &Options) -> Vec<Shader> {
    let (minimal, expected) = (Target::minimal(), draw(stages, Data::Floats).unwrap());
    let (early, late) =
        (linked(stages, &Target::generic(), options), linked(&compiled(stages, &minimal), &minimal, options));
    for result in [&through_spirv(&early), &late] {
        compare(&expected, &draw(result, Data::Floats).unwrap(), 1e-6).unwrap();
    }
    assert_eq!(outputs(&early[0]), outputs(&late[0]), "lowering makes no difference");
    early
}

fn checked(stages: &[Shader]) -> Vec<Shader> {
    checked_with(stages, &Options::default())
}

/// The location, first component and lanes of each output.
fn outputs(shader: &Shader) -> Vec<(u32, u32, u8)> {
    let all = shader.varyings(shader.entry_point(), AddressSpace::Output).unwrap();
    let mut places: Vec<_> =
        all.iter().filter_map(|it| Some((it.location?, it.component, it.lanes))).collect();
    places.sort_unstable();
    places
}

#[test]
fn unread_components_go_with_what_feeds_them() {
    let stages = checked(&[
        vertex(
            "var @a: output f32x4 [Location 2]\nvar @b: output f32 [Location 5]",
            "%s = fsin %v.x; %e = fexp2 %v.y; %a = vec4 %v.w, %s, %s, %v.z; store @a, %a; store @b, %e",
        ),
        fragment("var @a: input f32x4 [Location 2]", "%a = load @a; %d = fadd %a, %a; %color = imov %d.xwxw"),
    ]);
    assert_eq!(outputs(&stages[0]), [(0, 0, 2)]);
    assert!(!stages[0].to_string().contains("fsin") && !stages[0].to_string().contains("fexp2"));
}

#[test]
fn an_output_that_only_its_own_stage_reads_goes() {
    let stages = checked(&[
        vertex(
            "var @a: output f32 [Location 0]\nvar @b: output f32 [Location 1]",
            "store @a, %v.x; %c = flt %v.y, 1.0; if %c [flatten=never] { store @a, %v.z }; %a = load @a; store @b, %a",
        ),
        fragment("var @b: input f32 [Location 1]", "%b = load @b; %color = imov %b.xxxx"),
    ]);
    assert_eq!(outputs(&stages[0]), [(0, 0, 1)]);
}

#[test]
fn equal_outputs_become_one_unless_they_are_interpolated_differently() {
    let pair = |marks: &str| {
        checked(&[
            vertex(
                "var @a: output f32x2 [Location 0]\nvar @b: output f32x2 [Location 1]",
                "store @a, %v.xy; store @b, %v.yx",
            ),
            fragment(
                &format!("var @a: input f32x2 [Location 0]\nvar @b: input f32x2 [Location 1{marks}]"),
                "%a = load @a; %b = load @b; %color = vec4 %a.x, %a.y, %b.x, %b.y",
            ),
        ])
    };
    assert_eq!(outputs(&pair("")[0]), [(0, 0, 2)]);
    for marks in [", Flat", ", NoPerspective", ", Centroid", ", Sample"] {
        assert_eq!(outputs(&pair(marks)[0]), [(0, 0, 2), (1, 0, 2)], "{marks}");
    }
}

#[test]
fn four_vectors_of_three_take_three_locations() {
    let declare = |space| {
        (0..4).map(|at| format!("var @n{at}: {space} f32x3 [Location {}]\n", at * 2)).collect::<String>()
    };
    let stores: String =
        (0..4).map(|at| format!("%n{at} = fadd %v.xyz, {at}.5; store @n{at}, %n{at};")).collect();
    let code = "%a = load @n0; %b = load @n1; %c = load @n2; %d = load @n3
        %e = ffma %a, %b, %c; %f = fsub %e, %d; %color = imov %f.xyzz";
    let stages = [vertex(&declare("output"), &stores), fragment(&declare("input"), code)];
    assert_eq!(
        outputs(&checked(&stages)[0]),
        [(0, 0, 3), (0, 3, 1), (1, 0, 3), (1, 3, 1), (2, 0, 3), (2, 3, 1)]
    );
    let mut in_place = Options::default();
    in_place.pack = false;
    assert_eq!(outputs(&checked_with(&stages, &in_place)[0]), [(0, 0, 3), (2, 0, 3), (4, 0, 3), (6, 0, 3)]);
}

#[test]
fn flat_floats_and_integers_share_a_location() {
    let stages = checked(&[
        vertex(
            "var @a: output f32 [Location 0]\nvar @b: output i32 [Location 1]",
            "store @a, %v.x; store @b, %v.y",
        ),
        fragment(
            "var @a: input f32 [Location 0, Flat]\nvar @b: input i32 [Location 1, Flat]",
            "%a = load @a; %b = load @b; %color = vec4 %a, %a, %b, %b",
        ),
    ]);
    assert_eq!(outputs(&stages[0]), [(0, 0, 1), (0, 1, 1)]);
    assert!(stages[1].to_string().contains("@a: input u32"));
}

#[test]
fn uniform_expressions_move_only_to_a_stage_that_can_read_them() {
    let slots = |from: &str, read: &str, share_uniforms| {
        let mut options = Options::default();
        options.share_uniforms = share_uniforms;
        let stages = [
            vertex(
                &format!("{UNIFORMS}\nvar @gain: output f32 [Location 0]"),
                &format!("%p = member {from}; %u = load %p; %g = fmul %u.y, 3.0; store @gain, %g"),
            ),
            fragment(
                &format!("{UNIFORMS}\nvar @gain: input f32 [Location 0]"),
                &format!("%g = load @gain; %p = member {read}; %u = load %p; %color = fmul %u, %g"),
            ),
        ];
        outputs(&checked_with(&stages, &options)[0]).len()
    };
    assert_eq!(slots("@block, a", "@block, b", false), 0);
    assert_eq!(slots("@block, a", "@push, a", false), 1, "the layout may hide the buffer");
    assert_eq!(slots("@block, a", "@push, a", true), 0);
    assert_eq!(slots("@push, b", "@push, b", false), 0);
    assert_eq!(slots("@push, a", "@push, b", false), 1, "the stage's range may start at 16");
    assert_eq!(slots("@push, a", "@block, b", true), 0);
}

#[test]
fn captured_and_invariant_outputs_keep_their_meaning() {
    let stages = checked(&[
        vertex(
            "var @kept: output f32x4 [Location 0, XfbBuffer 1, XfbStride 16, Offset 0]
             var @idle: output f32x4 [Location 1, XfbBuffer 1, XfbStride 16]
             var @same: output f32 [Location 4, Invariant]",
            "store @kept, %v; store @idle, %v; store @same, 0.5",
        ),
        fragment("var @same: input f32 [Location 4]", "%s = load @same; %color = imov %s.xxxx"),
    ]);
    assert_eq!(outputs(&stages[0]), [(0, 0, 4), (1, 0, 1)]);
    assert!(stages[0].globals().variables().any(|(_, it)| it.decorations.has(Decoration::Invariant)));
}

#[test]
fn a_shader_still_runs_for_each_sample_without_its_input() {
    let stages = checked(&[
        vertex("var @a: output f32 [Location 0]", "store @a, 1.0"),
        fragment("var @a: input f32 [Location 0, Sample]", "%a = load @a; %color = imov %a.xxxx"),
    ]);
    assert_eq!(outputs(&stages[0]), []);
    assert!(through_spirv(&stages)[1].info().fragment.unwrap().per_sample);
}

#[test]
fn an_array_with_a_variable_index_stays_and_the_rest_pack_around_it() {
    let declare = |space| {
        format!("var @list: {space} array<f32, 2> [Location 1]\nvar @i: {space} u32 [Location 7, Flat]")
    };
    let stages = checked(&[
        vertex(
            &declare("output"),
            "%a = element @list, 0; store %a, %v.x; %b = element @list, 1; store %b, %v.y; store @i, %v.z",
        ),
        fragment(
            &declare("input"),
            "%i = load @i; %j = ushr %i, 31; %p = element @list, %j; %x = load %p; %color = imov %x.xxxx",
        ),
    ]);
    assert_eq!(outputs(&stages[0]), [(0, 0, 1), (1, 0, 1), (2, 0, 1)]);
    assert!(stages[0].to_string().contains("array<f32, 2> [Location 1]"));
}

#[test]
fn a_position_goes_only_where_the_rasterizer_does_not_take_it() {
    let position = vertex("var @position: output f32x4 [BuiltIn Position]", "store @position, %v");
    let geometry =
        shader("nacre 1; entry geometry @main [Triangles, OutputPoints, OutputVertices 1]; fn @main() { }");
    let stores = |next| {
        linked(&[position.clone(), next], &Target::generic(), &Options::default())[0]
            .to_string()
            .contains("store")
    };
    assert!(!stores(geometry));
    assert!(stores(fragment("", "%color = imov (0, 0, 0, 0)")));
}

#[test]
fn a_mismatch_names_its_location_and_changes_nothing() {
    let error = |input: &str| {
        let mut stages = [
            fragment(&format!("var @in: input {input}"), "%in = load @in; %color = imov %in.xxxx"),
            vertex("var @out: output f32x2 [Location 3]", "store @out, %v.xy"),
        ];
        let before = stages.each_ref().map(|stage| stage.to_string());
        let error = link::link(&mut stages, &Target::generic(), &Options::default()).unwrap_err();
        assert_eq!(stages.map(|stage| stage.to_string()), before);
        error.to_string()
    };
    assert_eq!(
        error("f32x2 [Location 4]"),
        "the stages do not match at location 4: the fragment shader takes f32x2 \"in\", but the vertex shader has no output there"
    );
    assert!(error("u32x2 [Location 3, Flat]").contains(
        "location 3: the fragment shader takes u32x2 \"in\", but the vertex shader has f32x2 \"out\""
    ));
    assert!(error("f32x3 [Location 3]").contains("location 3, component 2"));
    assert!(error("f32x2 [Location 3, PerPrimitiveEXT]").contains("for each primitive"));
}

#[test]
fn an_unused_input_without_an_output_is_a_warning() {
    let mut stages =
        [vertex("", ""), fragment("var @in: input f32 [Location 6]", "%color = imov (0, 0, 0, 0)")];
    let report = link::link(&mut stages, &Target::generic(), &Options::default()).unwrap();
    assert_eq!(report.warnings.iter().map(|warning| warning.location).collect::<Vec<_>>(), [6]);
    assert!(!stages[1].to_string().contains("@in"));
}

#[test]
fn stages_that_are_no_pipeline_are_refused() {
    let error = |stages: [&str; 2]| {
        let mut stages =
            stages.map(|stage| shader(&format!("nacre 1; entry {stage} @main; fn @main() {{ }}")));
        link::link(&mut stages, &Target::generic(), &Options::default()).unwrap_err()
    };
    assert!(matches!(error(["vertex", "compute"]), Error::NotGraphics(Stage::Compute)));
    assert!(matches!(error(["vertex", "vertex"]), Error::Twice(Stage::Vertex)));
    assert!(matches!(error(["mesh", "vertex"]), Error::NotNeighbours(Stage::Vertex, Stage::Mesh)));
    assert!(matches!(error(["tess_control", "fragment"]), Error::NotNeighbours(..)));
}

#[test]
fn a_vast_interface_is_refused() {
    let vast = vertex("var @out: output array<array<f32, 60000>, 60000> [Location 0]", "");
    let error = link::link(
        &mut [vast, fragment("", "%color = imov (0, 0, 0, 0)")],
        &Target::generic(),
        &Options::default(),
    );
    assert!(error.unwrap_err().to_string().contains("over the limit of 65536"));
}

#[test]
fn a_pipeline_compiles_from_spirv_in_one_call() {
    let words = [
        vertex("var @a: output f32 [Location 0]", "store @a, 2.0"),
        fragment("var @a: input f32 [Location 0]", "%a = load @a; %color = imov %a.xxxx"),
    ]
    .map(|stage| nacre::backend::write(&stage, &Default::default()).unwrap());
    let stages =
        link::compile(&[(&words[1], "main"), (&words[0], "main")], Target::minimal(), &Options::default())
            .unwrap();
    assert!(stages[0].to_string().contains("store_output") && stages[0].info().inputs.locations().is_empty());
}

#[test]
fn a_patch_and_its_vertices_may_have_the_same_location() {
    let stages = [
        vertex("var @a: output f32 [Location 0]", "store @a, %v.x"),
        shader(
            "nacre 1
            var @a: input array<f32, 3> [Location 0]; var @who: input u32 [BuiltIn InvocationId]
            var @own: output array<f32, 3> [Location 0]; var @all: output f32 [Location 0, Patch]
            entry tess_control @main (@a, @who, @own, @all) [OutputVertices 3]
            fn @main() {
              %who = load @who; %p = element @a, %who; %a = load %p; %q = element @own, %who; store %q, %a
              %r = element @a, 2; %b = load %r; store @all, %b
            }",
        ),
        shader(
            "nacre 1
            var @own: input array<f32, 3> [Location 0]; var @all: input f32 [Location 0, Patch]; var @b: output f32 [Location 0]
            entry tess_eval @main (@own, @all, @b) [Triangles]
            fn @main() { %p = element @own, 1; %x = load %p; %y = load @all; %b = fsub %x, %y; store @b, %b }",
        ),
        fragment("var @b: input f32 [Location 0]", "%b = load @b; %color = imov %b.xxxx"),
    ];
    assert_eq!(outputs(&checked(&stages)[1]), [(0, 0, 1), (1, 0, 1)]);
    let marked = compiled(&stages, &Target::gpu());
    assert_eq!(marked[2].to_string().matches("patch=1").count(), 1);
    assert_eq!(
        marked[2].info().inputs.slots().iter().map(|slot| slot.patch).collect::<Vec<_>>(),
        [false, true]
    );
}
