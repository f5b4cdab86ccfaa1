//! Specialization, requirements, source lines and the other options.

use nacre_ir::Scalar;
use nacre_spirv::Capability;
use nacre_spirv_to_ir::{ErrorKind, Frontend, Options, Specialization};

use crate::harness::{Shader, code, run};

fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

const SPECIALIZED: Shader<'static> = Shader {
    capabilities: "",
    decorations: r#"OpName %count "count" OpDecorate %count SpecId 7 OpDecorate %scale SpecId 8 OpDecorate %on SpecId 9"#,
    globals: "%count = OpSpecConstant %u32 3 %scale = OpSpecConstant %f32 1 %on = OpSpecConstantFalse %bool
        %square = OpSpecConstantOp %u32 IMul %count %count %pair = OpSpecConstantComposite %u32x2 %square %c5
        %turned = OpSpecConstantOp %u32x2 VectorShuffle %pair %pair 1 0
        %back = OpSpecConstantOp %u32 CompositeExtract %turned 1
        %above = OpSpecConstantOp %bool UGreaterThan %count %c4 %either = OpSpecConstantOp %bool LogicalOr %on %above
        %chosen = OpSpecConstantOp %u32 Select %either %c1 %c2",
    locals: "",
    code: "%bits = OpBitcast %u32 %scale OpStore %pa %back OpStore %pb %bits OpStore %pc %chosen",
    functions: "",
};

#[test]
fn specialization_converts_values_and_records_defaults() {
    let with = |values: &[(u32, Specialization)]| {
        SPECIALIZED.lower_with(&options(|options| options.specializations = values.into()))
    };
    let plain = with(&[]).unwrap();
    assert_eq!(run(&plain, [0; 4]), [9, 1f32.to_bits(), 2, 0]);
    assert_eq!(plain.header().defaulted_specializations, [7, 8, 9]);
    let converted = with(&[(7, Specialization::Float(6.0)), (8, Specialization::Integer(-2))]).unwrap();
    assert_eq!(run(&converted, [0; 4]), [36, (-2f32).to_bits(), 1, 0]);
    assert_eq!(converted.header().defaulted_specializations, [9]);
    let raw =
        with(&[(8, Specialization::Bits(5)), (9, Specialization::Bits(2)), (99, Specialization::Bool(true))])
            .unwrap();
    assert_eq!(run(&raw, [0; 4]), [9, 5, 1, 0]);
    for value in [Specialization::Float(1.5), Specialization::Integer(1 << 32)] {
        assert_eq!(with(&[(7, value)]).unwrap_err().kind(), ErrorKind::Request);
    }
}

#[test]
fn an_array_of_data_keeps_its_default_or_is_refused() {
    let shader = Shader {
        capabilities: r#"OpCapability ConstantDataKHR OpExtension "SPV_KHR_constant_data""#,
        decorations: "OpDecorate %data SpecId 3",
        globals: "%pair = OpTypeArray %u32 %c2 %data = OpSpecConstantDataKHR %pair 5 7",
        ..code("%second = OpCompositeExtract %u32 %data 1 OpStore %pa %second")
    };
    let module = shader.lower_with(&Options::default()).unwrap();
    assert_eq!(run(&module, [0; 4]), [7, 0, 0, 0]);
    assert_eq!(module.header().defaulted_specializations, [3]);
    let given = options(|options| options.specializations = [(3, Specialization::Bits(1))].into());
    assert_eq!(shader.lower_with(&given).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_frontend_describes_its_module_and_lowers_it_again_and_again() {
    let words = SPECIALIZED.words();
    let mut frontend = Frontend::new(&words, &Options::default()).unwrap();
    let first = &frontend.specialization_constants()[0];
    assert_eq!((first.id(), first.name(), first.scalar(), first.bits()), (7, Some("count"), Scalar::U32, 3));
    assert_eq!(frontend.shader(1).unwrap_err().kind(), ErrorKind::Request);
    let texts = [frontend.shader(0).unwrap().to_string(), frontend.shader(0).unwrap().to_string()];
    assert_eq!(texts, [(); 2].map(|()| frontend.module().unwrap().to_string()));
}

#[test]
fn what_is_undeclared_is_an_error_or_a_warning() {
    let shader = Shader { globals: "%f64 = OpTypeFloat 64", ..Shader::default() };
    assert_eq!(shader.lower().unwrap_err().kind(), ErrorKind::Undeclared);
    let words = shader.words();
    let mut frontend = Frontend::new(&words, &options(|options| options.allow_undeclared = true)).unwrap();
    frontend.module().unwrap();
    let causes: Vec<_> = frontend.warnings().iter().map(|warning| warning.cause()).collect();
    assert_eq!(causes, ["the type f64 needs the capability Float64"]);
}

#[test]
fn what_the_driver_lacks_is_refused() {
    let shader =
        Shader { capabilities: r#"OpCapability Int64 OpExtension "SPV_KHR_multiview""#, ..Shader::default() };
    let with = |capabilities: &[Capability], extensions: &[&str]| {
        let lowered = shader.lower_with(&options(|options| {
            options.capabilities = Some(capabilities.iter().copied().collect());
            options.extensions = Some(extensions.iter().map(|&name| name.into()).collect());
        }));
        lowered.err().map(|error| error.kind())
    };
    assert_eq!(with(&[Capability::Shader, Capability::Int64], &["SPV_KHR_multiview"]), None);
    assert_eq!(with(&[Capability::Shader], &["SPV_KHR_multiview"]), Some(ErrorKind::Unavailable));
    assert_eq!(with(&[Capability::Shader, Capability::Int64], &[]), Some(ErrorKind::Unavailable));
}

#[test]
fn source_lines_are_kept_only_by_option() {
    let shader = Shader {
        decorations: r#"%file = OpString "sum.glsl""#,
        ..code("OpLine %file 12 5 %sum = OpIAdd %u32 %a %b OpNoLine OpStore %pa %sum")
    };
    let lines = |keep| {
        let module = shader.lower_with(&options(|options| options.keep_source_lines = keep)).unwrap();
        let body = module.functions().bodies().next().unwrap();
        let places = body.values().filter_map(|value| body.location(value));
        places
            .map(|at| format!("{}:{}:{}", &module.globals()[at.file], at.line, at.column))
            .collect::<Vec<_>>()
    };
    assert_eq!(lines(true), ["sum.glsl:12:5"]);
    assert!(lines(false).is_empty());
}

#[test]
fn an_invariant_output_makes_all_arithmetic_precise_unless_the_optimizer_is_to_trace_it() {
    let text = r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Vertex %main "main" %out
        OpDecorate %out Invariant OpDecorate %out Location 0
        %void = OpTypeVoid %type = OpTypeFunction %void %f32 = OpTypeFloat 32 %one = OpConstant %f32 1
        %pointer = OpTypePointer Output %f32 %out = OpVariable %pointer Output
        %main = OpFunction %void None %type %top = OpLabel %sum = OpFAdd %f32 %one %one OpReturn OpFunctionEnd"#;
    let words = nacre_spirv::assemble(text).unwrap();
    for is_left in [false, true] {
        let options = options(|options| options.leave_invariance_to_optimizer = is_left);
        let module = nacre_spirv_to_ir::lower(&words, &options).unwrap();
        assert_eq!(module.to_string().contains("[precise]"), !is_left, "{module}");
    }
}
