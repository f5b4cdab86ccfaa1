//! What HLSL compilers write: reflection, and code that is not legalized yet.

use nacre_ir::spirv::{Decoration, SourceLanguage};
use nacre_spirv_to_ir::{ErrorKind, Options};

use crate::harness::Shader;

#[test]
fn reflection_is_kept() {
    let shader = Shader {
        capabilities: r#"OpExtension "SPV_GOOGLE_user_type""#,
        decorations: r#"OpSource HLSL 600 OpName %count "count" OpName %buffer "data" OpName %filter "filter"
            OpName %Sampler "type.sampler" OpDecorateId %buffer CounterBuffer %count
            OpDecorateString %buffer UserTypeGOOGLE "rwstructuredbuffer" OpDecorateString %buffer UserSemantic "A"
            OpMemberDecorateString %Block 0 UserSemantic "B""#,
        globals: "%count = OpVariable %block_pointer StorageBuffer %Sampler = OpTypeSampler
            %Samplers = OpTypeArray %Sampler %c2 %to_samplers = OpTypePointer UniformConstant %Samplers
            %filter = OpVariable %to_samplers UniformConstant",
        ..Shader::default()
    };
    for is_described in [false, true] {
        let mut options = Options::default();
        options.keep_source_description = is_described;
        let module = shader.lower_with(&options).unwrap();
        let globals = module.globals();
        let named = |name| globals.variables().find(|(_, data)| data.name.as_deref() == Some(name)).unwrap();
        let data = named("data").1;
        assert_eq!(data.counter, Some(named("count").0));
        let strings: Vec<_> = data.decorations.strings().collect();
        assert_eq!(
            strings,
            [(Decoration::UserTypeGOOGLE, "rwstructuredbuffer"), (Decoration::UserSemantic, "A")]
        );
        assert!(
            globals.types().members(data.ty)[0].decorations.strings().eq([(Decoration::UserSemantic, "B")])
        );
        assert_eq!(module.header().source, is_described.then_some((SourceLanguage::HLSL, 600)));
        assert_eq!(named("filter").1.type_name.as_deref(), is_described.then_some("type.sampler"));
    }
}

#[test]
fn a_loaded_input_is_interpolated_where_it_came_from() {
    let lower = |code: &str| {
        let shader = Shader {
            capabilities: r#"OpCapability InterpolationFunction %std = OpExtInstImport "GLSL.std.450""#,
            decorations: r#"OpName %place "place""#,
            globals: "%to_input = OpTypePointer Input %f32x2 %place = OpVariable %to_input Input
                %to_local = OpTypePointer Function %f32x2",
            locals: "%copy = OpVariable %to_local Function",
            code: &format!(
                "%loaded = OpLoad %f32x2 %place OpStore %copy %loaded %again = OpLoad %f32x2 %copy {code}
                %r = OpExtInst %f32 %std InterpolateAtCentroid %x %bits = OpBitcast %u32 %r OpStore %pa %bits"
            ),
            ..Shader::default()
        };
        shader.lower()
    };
    let text = lower("%x = OpCompositeExtract %f32 %again 1").unwrap().to_string();
    assert!(text.contains("32x2 = interpolate_at_centroid @place") && text.contains(".y"), "{text}");
    let error = lower("%y = OpCompositeExtract %f32 %again 1 %x = OpFAdd %f32 %y %y").unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.cause().contains("legalization"), "{error}");
}

#[test]
fn a_callee_takes_the_storage_class_of_its_argument() {
    let shader = Shader {
        decorations: r#"OpName %pa "first""#,
        globals: "%taker = OpTypeFunction %void %local_word",
        code: "%nothing = OpFunctionCall %void %take %pa",
        functions: "%take = OpFunction %void None %taker %to = OpFunctionParameter %local_word
            %top = OpLabel OpReturn OpFunctionEnd",
        ..Shader::default()
    };
    let text = shader.lower().unwrap().to_string();
    assert!(text.contains("(%0: ptr<storage, u32>)"), "{text}");
}
