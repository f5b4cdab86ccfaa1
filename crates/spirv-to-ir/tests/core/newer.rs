//! Valid modules that use recent extensions, as today's compilers write them.

use std::fmt::Write;

use nacre_ir::{Intrinsic, Module, Operation};
use nacre_spirv_to_ir::ErrorKind;

use crate::harness::Shader;

/// How many operands each use of `intrinsic` has.
fn uses(module: &Module, intrinsic: Intrinsic) -> Vec<usize> {
    let body = module.functions().bodies().next().unwrap();
    let values = body.values().filter(|&value| body.operation(value) == Operation::Intrinsic(intrinsic));
    values.map(|value| body.operands(value).len()).collect()
}

#[test]
fn a_capability_may_come_from_the_extension_that_took_it_over() {
    for (capability, extension) in [
        ("SplitBarrierEXT", "SPV_EXT_split_barrier"),
        ("SplitBarrierINTEL", "SPV_INTEL_split_barrier"),
        ("RayTracingOpacityMicromapKHR", "SPV_KHR_opacity_micromap"),
        ("CooperativeMatrixReductionsEXT", "SPV_EXT_cooperative_matrix_maintenance1"),
        ("CooperativeMatrixPerElementOperationsEXT", "SPV_EXT_cooperative_matrix_maintenance1"),
    ] {
        let lower = |capabilities: &str| Shader { capabilities, ..Shader::default() }.lower();
        lower(&format!(r#"OpCapability {capability} OpExtension "{extension}""#)).unwrap();
        assert_eq!(lower(&format!("OpCapability {capability}")).unwrap_err().kind(), ErrorKind::Undeclared);
    }
}

#[test]
fn a_hit_that_is_recorded_from_a_query_keeps_its_kind() {
    let shader = Shader {
        capabilities: r#"OpCapability RayQueryKHR OpCapability ShaderInvocationReorderEXT OpExtension "SPV_KHR_ray_query"
            OpExtension "SPV_KHR_ray_tracing" OpExtension "SPV_EXT_shader_invocation_reorder""#,
        globals: "%Hit = OpTypeHitObjectEXT %to_hit = OpTypePointer Private %Hit %hit = OpVariable %to_hit Private
            %Query = OpTypeRayQueryKHR %to_query = OpTypePointer Private %Query %query = OpVariable %to_query Private
            %to_extra = OpTypePointer HitObjectAttributeEXT %u32 %extra = OpVariable %to_extra HitObjectAttributeEXT",
        code: "OpHitObjectRecordFromQueryEXT %hit %query %a %extra OpHitObjectRecordFromQueryEXT %hit %query %a %extra %b",
        ..Shader::default()
    };
    assert_eq!(uses(&shader.lower().unwrap(), Intrinsic::HIT_RECORD_QUERY), [4, 5]);
}

#[test]
fn geometric_functions_take_long_vectors() {
    for lanes in [5, 8, 16] {
        let shader = Shader {
            capabilities: r#"OpCapability LongVectorEXT OpExtension "SPV_EXT_long_vector" %std = OpExtInstImport "GLSL.std.450""#,
            globals: &format!("%Long = OpTypeVector %f32 {lanes} %zero = OpConstantNull %Long"),
            code: &format!(
                "%x = OpConvertUToF %f32 %a %y = OpConvertUToF %f32 %b
                %half = OpCompositeInsert %Long %x %zero 0 %v = OpCompositeInsert %Long %y %half {last}
                %length = OpExtInst %f32 %std Length %v %l = OpBitcast %u32 %length OpStore %pa %l
                %distance = OpExtInst %f32 %std Distance %v %half %m = OpBitcast %u32 %distance OpStore %pb %m
                %unit = OpExtInst %Long %std Normalize %half %mirrored = OpExtInst %Long %std Reflect %v %unit
                %turned = OpExtInst %Long %std FaceForward %mirrored %v %v
                %first = OpCompositeExtract %f32 %turned 0 %n = OpBitcast %u32 %first OpStore %pc %n
                %end = OpCompositeExtract %f32 %turned {last} %o = OpBitcast %u32 %end OpStore %pd %o",
                last = lanes - 1
            ),
            ..Shader::default()
        };
        assert_eq!(shader.run([4, 3, 0, 0]).map(f32::from_bits), [5.0, 3.0, 4.0, -3.0]);
    }
}

#[test]
fn a_constant_of_descriptor_sizes_is_limited_by_its_depth_and_not_by_its_tree() {
    let lower = |levels: usize| {
        let mut globals =
            "%Buffer = OpTypeBufferEXT StorageBuffer %at0 = OpConstantSizeOfEXT %u32 %Buffer".to_owned();
        for level in 0..levels {
            write!(globals, " %at{} = OpSpecConstantOp %u32 IAdd %at{level} %at{level}", level + 1).unwrap();
        }
        globals += " %Table = OpTypeStruct %Buffer %untyped = OpTypeUntypedPointerKHR UniformConstant
            %heap = OpUntypedVariableKHR %untyped UniformConstant";
        let shader = Shader {
            capabilities: r#"OpCapability UntypedPointersKHR OpCapability DescriptorHeapEXT
                OpExtension "SPV_EXT_descriptor_heap" OpExtension "SPV_KHR_untyped_pointers""#,
            decorations: &format!("OpMemberDecorateIdEXT %Table 0 OffsetIdEXT %at{levels}"),
            globals: &globals,
            code: &format!("%p = OpUntypedAccessChainKHR %untyped %Table %heap %c0 OpStore %pa %at{levels}"),
            ..Shader::default()
        };
        shader.lower()
    };
    let module = lower(64).unwrap();
    assert!(module.functions().bodies().next().unwrap().value_bound() < 100);
    let text = module.to_string();
    assert_eq!(text.parse::<Module>().unwrap().to_string(), text);
    let error = lower(65).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.cause().contains("64 levels"), "{error}");
}
