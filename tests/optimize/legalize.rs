//! What HLSL compilers leave to their optimizer.

use nacre::interp::Interpreter;
use nacre::ir::Module;

use crate::{compute, listing, lower, optimize, optimized, run, try_optimize};

/// Legalizes IR, and reads back the SPIR-V of it, which the back end has checked.
fn legalized(text: &str) -> Result<Module, String> {
    let module = optimized(text.parse().unwrap(), |context| context.legalizes = true)
        .map_err(|error| error.to_string())?;
    Ok(lower(&nacre::backend::write(&module, &Default::default()).unwrap()))
}

const BUFFERS: &str = "nacre 1
    capability Shader
    struct $Data [Block] { words: array<u32, stride 4> offset 0 }
    struct $Holder { weight: u32; buffer: ptr<storage, $Data> }
    var @a: storage $Data [DescriptorSet 0, Binding 0]
    var @b: storage $Data [DescriptorSet 0, Binding 1]
    entry compute @main [LocalSize 1 1 1]";

/// Checks that code which starts with a word of `@a` in `%n` does the same to both buffers afterwards.
#[track_caller]
fn assert_keeps_results(code: &str) {
    let text = format!(
        "{BUFFERS}\nfn @main() {{ %all = member @a, words; %first = element %all, 0; %n = load %first\n{code} }}"
    );
    let buffers = |module: &Module, n: u32| {
        let mut interpreter = Interpreter::new(module, 0).unwrap();
        (0..2).for_each(|binding| {
            interpreter.set_buffer(0, binding, [n, 7, 8, 9].into_iter().flat_map(u32::to_le_bytes).collect())
        });
        interpreter.dispatch([1, 1, 1]).unwrap();
        [0, 1].map(|binding| interpreter.buffer(0, binding).unwrap().to_vec())
    };
    let (before, after) = (text.parse().unwrap(), legalized(&text).unwrap());
    (0..3).for_each(|n| assert_eq!(buffers(&before, n), buffers(&after, n), "{n}: {after}"));
}

#[test]
fn pointers_that_swap_in_a_loop() {
    assert_keeps_results(
        "%other = member @b, words
        %start = element %other, %n
        loop {
          %i = phi entry: 0:32, back: %next
          %p: ptr<storage, u32> = phi entry: %first, back: %q
          %q: ptr<storage, u32> = phi entry: %start, back: %p
          %done = uge %i, %n
          if %done { break }
          %x = load %q
          %y = iadd %x, 100
          store %p, %y
          %next = iadd %i, 1
        }
        store %q, 55",
    );
}

#[test]
fn a_choice_of_what_is_derived_from_a_choice() {
    assert_keeps_results(
        "%one = ieq %n, 1
        %two = ieq %n, 2
        %buffer: ptr<storage, $Data> = select %one, @a, @b
        %words = member %buffer, words
        %word = element %words, %n
        %last: ptr<storage, u32> = select %two, %first, %word
        store %last, 42",
    );
}

#[test]
fn a_choice_by_a_wide_boolean() {
    assert_keeps_results(
        "%one = ieq32 %n, 1
        %other = member @b, words
        %second = element %other, %n
        %word: ptr<storage, u32> = select %one, %first, %second
        store %word, 42",
    );
}

#[test]
fn an_array_of_structs_with_an_index_that_varies() {
    assert_keeps_results(
        "var @all: function array<$Holder, 3>
        loop {
          %i = phi entry: 0:32, back: %next
          %done = uge %i, 3
          if %done { break }
          %each = element @all, %i
          %weight = member %each, weight
          store %weight, %i
          %buffer = member %each, buffer
          store %buffer, @b
          %next = iadd %i, 1
        }
        %mine = element @all, %n
        %changed = member %mine, buffer
        store %changed, @a
        %j = ushr %n, 1
        %picked = element @all, %j
        %held = member %picked, buffer
        %target = load %held
        %factor = member %picked, weight
        %value = load %factor
        %words = member %target, words
        %word = element %words, 3
        store %word, %value",
    );
}

const IMAGE: &str = "nacre 1
    capability Shader
    var @albedo: resource sampled<image<f32, 2D>> [DescriptorSet 0, Binding 0]
    var @count: input u32 [Location 0, Flat]
    var @color: output f32x4 [Location 0]
    entry fragment @main (@count, @color) [OriginUpperLeft]";

fn offsets(limit: &str) -> Result<Module, String> {
    legalized(&format!(
        "{IMAGE}
        fn @main() {{
          %n = load @count
          loop [unroll=never] {{
            %i = phi entry: 0:32, back: %next
            %sum: 32x4 = phi entry: 0.0, back: %more
            %done = uge %i, {limit}
            if %done {{ break }}
            %x = iand %i, 7
            %offset = vec2 %x, 1
            %image = load @albedo
            %texel: 32x4 = texture sample image: %image, coordinate: (0.5, 0.5), offset: %offset
            %more = fadd %sum, %texel
            %next = iadd %i, 1
          }}
          store @color, %sum
        }}"
    ))
}

#[test]
fn a_loop_is_unrolled_for_its_offsets_whatever_its_hint() {
    assert!(!offsets("40").unwrap().to_string().contains("loop"));
    assert!(offsets("%n").unwrap_err().contains("an offset into the variable \"albedo\" is no constant"));
}

#[test]
fn the_modules_that_were_refused_come_out_valid() {
    let returned = listing(include_str!("inputs/returned-image-becomes-phi.spvasm"), &["--legalize-hlsl"]);
    assert_eq!(returned.matches("OpImageSampleExplicitLod").count(), 2, "{returned}");
    assert!(
        !listing(include_str!("inputs/handle-stays-in-local-variable.spvasm"), &["-O"])
            .contains("Variable %_ptr_Function")
    );
    let alias =
        lower(&optimize(include_str!("inputs/buffer-alias-stays-in-local-variable.spvasm"), &["-Os"]));
    assert_eq!(run(&alias, &[4, 0, 0, 0]), [4, 1, 2, 3]);
}

#[test]
fn arguments_of_other_storage_classes_pass_through_several_calls() {
    let source = compute(
        "",
        "%pShared = OpTypePointer Workgroup %uint
        %pLocal = OpTypePointer Function %uint
        %fBump = OpTypeFunction %void %pLocal
        %tile = OpVariable %pShared Workgroup
        %bump = OpFunction %void DontInline %fBump
        %to = OpFunctionParameter %pLocal
        %b0 = OpLabel
        %old = OpLoad %uint %to
        %new = OpIAdd %uint %old %u3
        OpStore %to %new
        OpReturn
        OpFunctionEnd
        %pass = OpFunction %void None %fBump
        %on = OpFunctionParameter %pLocal
        %p0 = OpLabel
        %inner = OpFunctionCall %void %bump %on
        OpReturn
        OpFunctionEnd",
        "%word = OpAccessChain %pWord %data %u0 %u0
        %wrong = OpAccessChain %pLocal %data %u0 %u1
        OpStore %tile %u1
        %c0 = OpFunctionCall %void %pass %tile
        %c1 = OpFunctionCall %void %pass %word
        %x = OpLoad %uint %tile
        OpStore %wrong %x",
    );
    assert_eq!(run(&lower(&optimize(&source, &["--legalize-hlsl"])), &[10, 0]), [13, 4]);
}

/// A function interpolates a parameter, which is given `%copy`.
fn interpolating(copy: &str) -> String {
    format!(
        "OpCapability Shader
        OpCapability InterpolationFunction
        %std = OpExtInstImport \"GLSL.std.450\"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %uv %out
        OpExecutionMode %main OriginUpperLeft
        OpName %uv \"uv\"
        OpName %place \"place\"
        OpDecorate %uv Location 0
        OpDecorate %out Location 0
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %float = OpTypeFloat 32
        %vec2 = OpTypeVector %float 2
        %pIn = OpTypePointer Input %vec2
        %pOut = OpTypePointer Output %vec2
        %pLocal = OpTypePointer Function %vec2
        %fRead = OpTypeFunction %vec2 %pLocal
        %uv = OpVariable %pIn Input
        %out = OpVariable %pOut Output
        %read = OpFunction %vec2 None %fRead
        %place = OpFunctionParameter %pLocal
        %r0 = OpLabel
        %at = OpExtInst %vec2 %std InterpolateAtCentroid %place
        OpReturnValue %at
        OpFunctionEnd
        %main = OpFunction %void None %fn
        %top = OpLabel
        %argument = OpVariable %pLocal Function
        %x = OpLoad %vec2 %uv
        %copy = {copy}
        OpStore %argument %copy
        %result = OpFunctionCall %vec2 %read %argument
        OpStore %out %result
        OpReturn
        OpFunctionEnd"
    )
}

#[test]
fn a_copied_input_is_interpolated_itself() {
    let text = listing(&interpolating("OpVectorShuffle %vec2 %x %x 1 0"), &["--legalize-hlsl"]);
    assert!(text.contains("InterpolateAtCentroid %uv") && text.contains(" 1 0\n"), "{text}");
    let error =
        try_optimize(&interpolating("OpFAdd %vec2 %x %x"), &["--legalize-hlsl"]).unwrap_err().to_string();
    assert!(error.contains("unsupported") && error.contains("\"place\" is interpolated"), "{error}");
}

fn with_materials(count: &str) -> Result<Module, String> {
    legalized(&format!(
        "nacre 1
        capability Shader
        struct $Material {{ maps: array<image<f32, 2D>, 3>; filter: sampler }}
        var @materials: resource array<$Material{count}> [DescriptorSet 1, Binding 10]
        var @which: input u32 [Location 0, Flat]
        var @color: output f32x4 [Location 0]
        entry fragment @main (@which, @color) [OriginUpperLeft]
        fn @main() {{
          %which = load @which
          %chosen = element @materials, %which; %maps = member %chosen, maps; %map = element %maps, %which
          %second = element @materials, 1; %filter = member %second, filter
          %image = load %map; %sampler = load %filter
          %texel: 32x4 = texture sample image: %image, sampler: %sampler, coordinate: (0.0, 0.5)
          store @color, %texel
        }}"
    ))
}

#[test]
fn a_global_struct_of_resources_becomes_bindings() {
    let module = with_materials(", 2").unwrap();
    let bound =
        module.globals().variables().filter_map(|(_, it)| it.name.as_deref().zip(it.decorations.binding()));
    let mut bound: Vec<_> = bound.collect();
    bound.sort_by_key(|it| it.1);
    let expected = [
        ("materials[0].maps", (1, 10)),
        ("materials[0].filter", (1, 13)),
        ("materials[1].maps", (1, 14)),
        ("materials[1].filter", (1, 17)),
    ];
    assert_eq!(bound, expected);
    // An array of descriptors keeps its index.
    assert_eq!(module.to_string().matches("texture sample").count(), 2, "{module}");
    let error = with_materials("").unwrap_err();
    assert!(error.contains("\"materials\" is a struct of resources"), "{error}");
}
