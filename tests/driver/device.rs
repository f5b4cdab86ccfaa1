use nacre::interp::Interpreter;
use nacre::ir::spirv::BuiltIn;
use nacre::ir::{Target, TextureChanges};

use crate::{bytes, code, compiled, compute, count};

#[test]
fn the_local_id_is_below_the_size_of_the_workgroup() {
    let text = code(include_str!("faults/local-id-not-bounded-by-workgroup-size.spvasm"), Target::minimal());
    assert!(!text.contains(".y") && !text.contains(".z") && count(&text, "if") == 0, "{text}");
}

#[test]
fn a_sum_of_a_constant_counts_a_ballot() {
    let source = include_str!("faults/subgroup-sum-of-constant-is-a-scan.spvasm");
    assert_eq!(count(&code(source, Target::minimal()), "shuffle"), 0);
    let gpu = code(source, Target::gpu());
    assert!(
        gpu.contains("32 = short_ballot") && count(&gpu, "bit_count") == 1 && count(&gpu, "reduce") == 0,
        "{gpu}"
    );
}

#[test]
fn an_exact_subgroup_size_is_a_constant() {
    let source = compute(
        "var @size: input u32 [BuiltIn SubgroupSize]; var @count: input u32 [BuiltIn NumSubgroups]",
        "%s = load @size; %n = load @count; %both = iadd %s, %n; %out = element @a, 0; store %out, %both",
    );
    let text = code(&source, Target::gpu());
    assert!(text.contains(", 34 [") && count(&text, "load_system_value") == 0, "{text}");
}

#[test]
fn ids_start_at_the_base_workgroup() {
    let source = compute(
        "var @id: input u32x3 [BuiltIn GlobalInvocationId]",
        "%id = load @id; %out = element @a, %who; store %out, %id.x",
    );
    let module = compiled(&source, Target::gpu());
    assert_eq!(count(&module.to_string(), "base_workgroup"), 1);
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_buffer(0, 0, vec![0; 256]);
    interpreter.set_base_workgroup([3, 0, 0]);
    interpreter.dispatch([1, 1, 1]).unwrap();
    assert_eq!(interpreter.buffer(0, 0).unwrap(), bytes(&Vec::from_iter(192..256)));
}

#[test]
fn one_invocation_makes_the_atomics_on_one_address() {
    let elects = |before: &str, index: &str, semantics: &str| {
        let text = format!(
            "{before} {{ %p = element @a, {index}; %old = atomic %p, 1 [scope=Device, operation=iadd{semantics}] }}"
        );
        count(&code(&compute("", &format!("%first = ieq %who, 0; {text}")), Target::gpu()), "elect")
    };
    assert_eq!(elects("scope", "0", ""), 1);
    assert_eq!(elects("scope", "%who", ""), 0);
    assert_eq!(elects("scope", "0", ", semantics=Release|UniformMemory"), 0);
    assert_eq!(elects("if %first", "0", ""), 0, "only one gets there as it is");
}

#[test]
fn a_built_in_is_uniform_where_the_target_says_so() {
    let source = "nacre 1
        var @view: input u32 [BuiltIn ViewIndex, Flat]
        var @images: resource array<image<f32, 2D>, 4> [Binding 0]
        var @color: output f32x4 [Location 0]
        entry fragment @main (@view, @color)
        fn @main() {
          %view = load @view; %p = element @images, %view [non_uniform]; %image = load %p
          %texel: 32x4 = texture fetch image: %image, coordinate: (0, 0), lod: 0
          store @color, %texel
        }";
    let mut target = Target::minimal();
    assert_eq!(count(&code(source, target.clone()), "loop"), 1);
    target.uniform_built_ins.push(BuiltIn::ViewIndex);
    assert_eq!(count(&code(source, target), "loop"), 0);
}

#[test]
fn division_pays_only_for_what_is_asked() {
    let operations = |division: &str, defined_division| {
        let source = format!("nacre 1; export fn @f(%a: 32, %b: 32) -> 32 {{ %r = {division}; return %r }}");
        let mut target = Target::minimal();
        target.defined_division = defined_division;
        code(&source, target).matches(" = ").count()
    };
    assert_eq!(operations("udiv %a, %b", true) - operations("udiv %a, %b", false), 3);
    assert_eq!(operations("idiv %a, 8", true), 4);
    assert!(operations("irem %a, -8", true) <= 6);
}

#[test]
fn relaxed_colours_are_sampled_and_mixed_in_pairs_of_halves() {
    let source = "nacre 1
        var @t: resource sampled<image<f32, 2D>> [Binding 0]
        var @uv: input f32x2 [Location 0]
        var @color: output f32x4 [Location 0]
        entry fragment @main (@uv, @color)
        fn @main() {
          %t = load @t; %uv = load @uv
          %texel: 32x4 = texture sample image: %t, coordinate: %uv [relaxed, as_float]
          %square = fmul %texel, %texel [relaxed]
          %lit = fmax %square, (0.25, 0.5, 0.75, 1.0) [relaxed]
          store @color, %lit
        }";
    let text = code(source, Target::gpu());
    assert!(text.contains("16x4 = texture sample") && count(&text, "f2f16") == 0, "{text}");
    assert_eq!(["16x2 = fmul", "16x2 = fmax"].map(|pair| text.matches(pair).count()), [2, 2], "{text}");
    let mut target = Target::gpu();
    (target.relaxed_floats, target.texture_changes) = (false, TextureChanges::NONE);
    assert!(!code(source, target).contains(": 16"));
}
