//! What the output must say, or must not, although a lenient driver runs it either way.

use nacre_ir::Module;
use nacre_ir_to_spirv::{Options, write};

use crate::listing;

const BUFFER: &str = "
    struct $Data [Block] { u: u32 offset 0, i: i32 offset 4, f: f32 offset 8, d: f64 offset 16 }
    var @data: storage $Data [Binding 0, DescriptorSet 0]";

fn module(text: &str) -> Module {
    format!("nacre 1\n{text}").parse().unwrap_or_else(|error| panic!("{error}"))
}

/// A compute shader that has loaded `%u`, `%i` and `%f` through `%pu`, `%pi` and `%pf`.
fn compute(header: &str, modes: &str, code: &str) -> Output {
    Output::of(&format!(
        "{header}{BUFFER}
        entry compute @main [LocalSize 1 1 1{modes}]
        fn @main() {{
          %pu = member @data, u
          %pi = member @data, i
          %pf = member @data, f
          %u = load %pu
          %i = load %pi
          %f = load %pf
          {code}
        }}"
    ))
}

/// A disassembly, as the words of each line.
#[derive(Debug)]
struct Output(Vec<Vec<String>>);

impl Output {
    fn of(text: &str) -> Self {
        let listing = listing(&module(text), &Options::default());
        Self(listing.lines().map(|line| line.split_whitespace().map(String::from).collect()).collect())
    }

    fn all(&self, word: &str) -> Vec<&[String]> {
        self.0.iter().filter(|line| line.iter().any(|each| each == word)).map(Vec::as_slice).collect()
    }

    /// The one line that has this word.
    #[track_caller]
    fn only(&self, word: &str) -> &[String] {
        let [only] = self.all(word)[..] else { panic!("not one `{word}` in {self:?}") };
        only
    }

    fn type_of(&self, id: &str) -> Option<&str> {
        let line = self.0.iter().find(|line| line[0] == id && !line[2].starts_with("OpType"))?;
        line.get(3).map(String::as_str).filter(|ty| ty.starts_with('%'))
    }

    /// The types of an instruction's result and of its operands.
    #[track_caller]
    fn types(&self, word: &str) -> String {
        self.only(word).iter().filter_map(|id| self.type_of(id)).collect::<Vec<_>>().join(" ")
    }

    fn has(&self, id: &str, decoration: &str) -> bool {
        self.all(decoration).iter().any(|line| line[0] == "OpDecorate" && line[1] == id)
    }

    /// The opcode and type of each instruction with this decoration.
    fn decorated(&self, decoration: &str) -> Vec<String> {
        let lines = self.0.iter().filter(|line| self.has(&line[0], decoration));
        lines.map(|line| line[2..4].join(" ")).collect()
    }
}

#[test]
fn an_operation_with_a_sign_gets_operands_of_that_sign() {
    for (code, instruction, types) in [
        ("i2f32 %u", "OpConvertSToF", "%float %int"),
        ("u2f32 %i", "OpConvertUToF", "%float %uint"),
        ("f2i32 %f", "OpConvertFToS", "%int %float"),
        ("ishr %u, %u", "OpShiftRightArithmetic", "%int %int %uint"),
        ("ushr %i, 1", "OpShiftRightLogical", "%uint %uint %uint"),
        ("idiv %u, 3", "OpSDiv", "%int %int %int"),
        ("udiv %i, %u", "OpUDiv", "%uint %uint %uint"),
        ("imin %u, 5", "SMin", "%int %int %int"),
        ("umax %i, 5", "UMax", "%uint %uint %uint"),
        ("iabs %u", "SAbs", "%int %int"),
        ("ineg %u", "OpSNegate", "%int %int"),
        ("ifind_msb %u", "FindSMsb", "%int %int"),
        ("ldexp %f, %u", "Ldexp", "%float %float %int"),
        ("ibitfield_extract %u, 1, 2", "OpBitFieldSExtract", "%int %int %int %int"),
        ("extract_u8 %i, 1", "OpBitFieldUExtract", "%uint %uint %uint %uint"),
        ("ilt %u, 0", "OpSLessThan", "%bool %int %int"),
        ("uge %i, %u", "OpUGreaterThanEqual", "%bool %uint %uint"),
        ("i2i64 %u", "OpSConvert", "%long %int"),
        ("u2u64 %i", "OpUConvert", "%ulong %uint"),
    ] {
        assert_eq!(compute("", "", &format!("%r = {code}")).types(instruction), types, "{code}");
    }
}

#[test]
fn an_operation_without_a_sign_gets_one_type() {
    for (op, instruction) in [("iand", "OpBitwiseAnd"), ("iadd", "OpIAdd"), ("imul", "OpIMul")] {
        let types = |operands, target| {
            compute("", "", &format!("%r = {op} {operands}\nstore {target}, %r")).types(instruction)
        };
        assert_eq!(types("%i, 2", "%pu"), "%int %int %int");
        assert_eq!(types("%u, 2", "%pi"), "%uint %uint %uint");
        assert_eq!(types("%u, %i", "%pi"), "%int %int %int");
        assert_eq!(types("%i, %u", "%pu"), "%uint %uint %uint");
    }
}

#[test]
fn a_shader_of_signed_integers_computes_with_no_others() {
    let output = Output::of(
        "struct $Block [Block] { table: array<f32, 4, stride 16> offset 0 }
        var @block: uniform $Block [Binding 0, DescriptorSet 0]
        var @out: output f32 [Location 0]
        entry fragment @main (@out) [OriginUpperLeft]
        fn @main() {
          %table = member @block, table
          loop {
            %i = phi entry: 0, back: %next
            %at = element %table, %i
            %x = load %at
            store @out, %x
            %next = iadd %i, 1
            %done = ieq %next, 4
            if %done { break }
          }
        }",
    );
    let code = output.0.iter().skip_while(|line| !line.contains(&"OpFunction".into()));
    assert!(code.flatten().all(|word| !word.starts_with("%uint")), "{output:?}");
}

#[test]
fn relaxed_precision_is_written_only_on_the_type_that_is_relaxed() {
    let relaxed = |code: &str| compute("", "", code).decorated("RelaxedPrecision");
    let select = |flags| relaxed(&format!("%c = ieq %u, 0\n%r = bcsel %c, %u, %i [{flags}]\nstore %pu, %r"));
    assert_eq!(select("relaxed, as_float"), ["OpSelect %float"]);
    assert_eq!(select("relaxed, as_signed"), ["OpSelect %int"]);
    assert!(select("relaxed").is_empty());
    assert_eq!(relaxed("%r = isub %u, 8 [relaxed, as_signed]\nstore %pu, %r"), ["OpISub %int"]);
    assert_eq!(relaxed("%r = isub %i, 8 [relaxed, as_unsigned]\nstore %pi, %r"), ["OpISub %uint"]);
    assert!(relaxed("%r = ishr %u, 1 [relaxed, as_unsigned]").is_empty());
    assert!(relaxed("%r = load %pu [relaxed, as_float]").is_empty());
    assert_eq!(relaxed("%r = load %pf [relaxed, as_float]"), ["OpLoad %float"]);
    let phi = "%c = ieq %u, 0\nif %c { store %pu, 1 }\n%r = phi then: %u, else: 1 [relaxed, as_float]\nstore %pu, %r";
    assert_eq!(relaxed(phi), ["OpPhi %float"]);
}

#[test]
fn relaxed_precision_reaches_no_step_and_no_shared_swizzle() {
    let relaxed = |code: &str| compute("", "", code).decorated("RelaxedPrecision");
    assert!(relaxed("%r = iadd_sat %i, %i [relaxed, as_signed]").is_empty());
    assert!(relaxed("%r = fsign %f [relaxed, nan]").is_empty());
    assert!(relaxed("%v = vec2 %f, 1.0\n%r = imov %v.x [relaxed, as_float]\n%s = fadd %v.x, %f").is_empty());
    assert_eq!(relaxed("%r = frcp %f [relaxed]"), ["OpFDiv %float"]);
}

#[test]
fn a_remainder_that_may_be_negative_is_made_of_a_division() {
    let output = compute("capability Shader, Float64", "", "%r = irem %i, 7");
    assert!(output.all("OpSRem").is_empty() && output.all("OpSDiv").len() == 1);
    assert!(compute("", "", "%r = imod %i, 7").all("OpSMod").is_empty());
}

#[test]
fn only_a_precise_multiply_add_is_the_fused_instruction() {
    let output = compute(
        "capability Shader, Float64, FMAKHR\nextension \"SPV_KHR_fma\"",
        "",
        "%r = ffma %f, %f, %f [precise]\n%d = f2f64 %f\n%s = ffma %d, %d, %d",
    );
    assert_eq!(output.only("OpFmaKHR")[3], "%float");
    assert_eq!(output.only("Fma")[3], "%double");
}

#[test]
fn moves_of_floats_stay_strict() {
    let header =
        "spirv 1.6\ncapability Shader, Float64, FloatControls2\nextension \"SPV_KHR_float_controls2\"";
    let code = "%c = ieq %u, 0\n%r = bcsel %c, 0.0, -0.0 [signed_zero]\nstore %pf, %r";
    let output = compute(header, ", FPFastMathDefault 32 0", code);
    assert_eq!(output.only("FPFastMathDefault")[3..], ["%float", "%uint_0"]);
    assert_eq!(compute(header, "", code).decorated("FPFastMathMode"), ["OpSelect %float"]);
}

#[test]
fn an_undefined_address_is_zero() {
    let output = compute("", "", "%p: ptr<physical, $Data> = cast undef:64\n%q = member %p, u\nstore %q, 1");
    assert_eq!(output.all("OpConvertUToPtr").len(), 1);
    let output = compute("", "", "%q = member undef:ptr<physical, $Data>, u\nstore %q, 1");
    assert!(output.all("OpUndef").is_empty() && output.all("OpConvertUToPtr").len() == 1);
}

#[test]
fn an_output_that_only_its_initializer_writes_is_used() {
    let text = "var @white: output f32 [Location 0] = f32(1.0)
        var @idle: output f32 [Location 1]
        entry fragment @main (@white, @idle) [OriginUpperLeft]
        fn @main() {}";
    let mut options = Options::default();
    options.drop_unused_interface = true;
    let listing = listing(&module(text), &options);
    assert!(listing.contains("\"main\" %white\n") && !listing.contains("%idle"), "{listing}");
}

const RESOURCES: &str = "
    struct $Word [Block] { word: u32 offset 0 }
    var @buffers: storage array<$Word, 2> [Binding 0, DescriptorSet 0]
    var @images: resource array<image<u32, 2D, storage, format R32ui>, 2> [Binding 1, DescriptorSet 0]
    var @index: input u32 [BuiltIn LocalInvocationIndex]";

/// A compute shader with two `%buffer` pointers and two `%image` handles to choose from by `%odd`.
fn with_resources(header: &str, code: &str) -> String {
    format!(
        "{header}{RESOURCES}
        entry compute @main (@index) [LocalSize 4 1 1]
        fn @main() {{
          %index = load @index
          %odd = ieq %index, 1
          %block0 = element @buffers, 0
          %block1 = element @buffers, 1
          %buffer0 = member %block0, word
          %buffer1 = member %block1, word
          %slot0 = element @images, 0
          %slot1 = element @images, 1
          %image0 = load %slot0
          %image1 = load %slot1
          {code}
        }}"
    )
}

#[test]
fn an_unknown_capability_is_refused() {
    let module = module("capability Shader, 999999\nentry vertex @main\nfn @main() {}");
    let error = write(&module, &Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "unsupported in SPIR-V output: the unknown capability 999999");
}

#[test]
fn a_handle_or_a_pointer_that_vulkan_cannot_hold_is_refused() {
    let refusal = |header, code: &str| {
        let module = module(&with_resources(header, code));
        module.validate().unwrap();
        write(&module, &Options::default())
            .err()
            .map(|error| error.to_string().split_once(": ").unwrap().1.to_owned())
    };
    let phi = |name| format!("if %odd {{ store %buffer0, 1 }}\n%r = phi then: %{name}0, else: %{name}1");
    let (plain, variable) = ("capability Shader", "capability Shader, VariablePointers");
    let chosen_image = "an image or a sampler that is chosen by a branch or a select";
    assert_eq!(refusal(plain, &phi("image")).unwrap(), chosen_image);
    assert_eq!(refusal(variable, "%r = select %odd, %image0, %image1").unwrap(), chosen_image);
    assert!(
        refusal(plain, &phi("buffer"))
            .unwrap()
            .contains("without the capability VariablePointersStorageBuffer")
    );
    assert_eq!(refusal(variable, &phi("buffer")), None);
    assert_eq!(
        refusal(variable, &phi("slot")).unwrap(),
        "a pointer into UniformConstant memory that is chosen by a branch or a select"
    );
    let image = "capability Shader\nvar @local: function image<u32, 2D, storage, format R32ui>";
    assert_eq!(
        refusal(image, "store @local, %image0").unwrap(),
        "an image or a sampler that is stored to memory"
    );
    let pointer = "capability Shader\nvar @local: function ptr<storage, u32>";
    assert!(refusal(pointer, "store @local, %buffer0").unwrap().ends_with("that is kept in a variable"));
}

#[test]
fn the_operand_of_a_non_uniform_access_is_decorated() {
    let header = "spirv 1.5\ncapability Shader, VariablePointers, ShaderNonUniform";
    let is_marked = |header, code: &str| {
        let output = Output::of(&with_resources(header, code));
        output.has(&output.only("OpStore")[1], "NonUniform")
    };
    let dynamic = "%block = element @buffers, %index\n%p = member %block, word\nstore %p, 1 [non_uniform]";
    assert!(is_marked(header, dynamic));
    assert!(is_marked(header, "%p = select %odd, %buffer0, %buffer1\nstore %p, 1 [non_uniform]"));
    assert!(is_marked(
        header,
        "if %odd {}\n%p = phi then: %buffer0, else: %buffer1\nstore %p, 1 [non_uniform]"
    ));
    assert!(is_marked(
        header,
        "if %odd {}\n%b = phi then: %block0, else: %block1 [non_uniform]\n%p = member %b, word\nstore %p, 1"
    ));
    assert!(!is_marked(header, "store %buffer0, %index [non_uniform]"));
    let heaps = "spirv 1.5\ncapability Shader, DescriptorHeapEXT\nextension \"SPV_EXT_descriptor_heap\"";
    assert!(!is_marked(heaps, dynamic));
}

#[test]
fn a_coherent_access_makes_its_variable_coherent() {
    let decorated = |code: &str, decoration| {
        let output = Output::of(&with_resources("capability Shader, VariablePointers", code));
        ["%buffers", "%images"].map(|variable| output.has(variable, decoration))
    };
    assert_eq!(decorated("store %buffer0, 1", "Coherent"), [false, false]);
    assert_eq!(
        decorated("%p = select %odd, %buffer0, %buffer1\nstore %p, 1 [access=coherent]", "Coherent"),
        [true, false]
    );
    let write = "texture write image: %image1, coordinate: (0, 0), texel: (1, 1, 1, 1) [access=volatile]";
    assert_eq!(decorated(write, "Volatile"), [false, true]);
}

/// The `if` is written inside a switch, and nothing reaches its own merge block.
#[test]
fn a_continue_construct_has_no_dead_end() {
    let output = compute(
        "",
        "",
        "%c = ieq %u, 0
        loop {
          ^body: scope {
            if %c { break ^body }
            store %pu, 1
          }
          ^outer: if %c {
            if %c { break ^outer }
            store %pu, 2
          }
          if %c { break }
        }",
    );
    let continuing = &output.only("OpLoopMerge")[2];
    let construct = output.0.iter().skip_while(|line| line[0] != *continuing);
    assert_eq!(output.all("OpUnreachable").len(), 1);
    assert!(construct.flatten().all(|word| word != "OpUnreachable"), "{output:?}");
}

#[test]
fn a_phi_after_a_switch_in_a_loop_is_a_variable_that_is_cleared() {
    let switch = "switch %u {
          case 1 { store %pi, 1 }
          default { store %pi, 2 }
        }
        %r = phi %f, 1.0
        store %pf, %r";
    assert_eq!(compute("", "", switch).all("OpPhi").len(), 1);
    let output = compute("", "", &format!("%c = ieq %u, 0\nloop {{\n{switch}\nif %c {{ break }}\n}}"));
    assert!(output.all("OpPhi").is_empty());
    let position = output.0.iter().position(|line| line[0] == "OpSwitch").unwrap();
    assert_eq!(output.0[position - 2][2], output.only("OpUndef")[0]);
}

#[test]
fn a_float_that_is_not_finite_is_no_literal() {
    for bits in ["0x7fc00000", "0xff800000"] {
        let output = compute("", "", &format!("%sum = fadd %f, {bits}\nstore %pf, %sum"));
        assert_eq!(output.types("OpBitcast"), "%float %uint");
        assert!(output.all("OpConstant").iter().all(|line| line[3] != "%float"), "{output:?}");
    }
    assert!(compute("", "", "%sum = fadd %f, 0x7f7fffff\nstore %pf, %sum").all("OpBitcast").is_empty());
}

#[test]
fn a_hit_kind_is_unsigned() {
    let output = Output::of(
        "spirv 1.6
        var @hit: private hit_object
        var @query: private ray_query
        var @attributes: hit_object_attribute u32
        entry raygen @main
        fn @main() { hit_record_query @hit, @query, 0, @attributes, 5 }",
    );
    assert!(output.types("OpHitObjectRecordFromQueryEXT").ends_with(" %uint"), "{output:?}");
}
