//! Specialization constants that stay symbolic.

use nacre::frontend::{self, Options, Specialization};
use nacre::ir::{Module, SpecializeError};

use crate::{assemble, assert_is_stored_whole, compute, listing, optimize, optimized, run};

/// Every place where a constant can stand: operations, a vector, an initializer, the workgroup size
/// and an array's length.
fn shader() -> String {
    compute(
        "OpName %count \"COUNT\"
        OpDecorate %count SpecId 0
        OpDecorate %flip SpecId 1
        OpDecorate %shift SpecId 2
        OpDecorate %unused SpecId 9
        OpDecorate %size BuiltIn WorkgroupSize",
        "%uint2 = OpTypeVector %uint 2
        %uint3 = OpTypeVector %uint 3
        %count = OpSpecConstant %uint 1
        %flip = OpSpecConstantFalse %bool
        %shift = OpSpecConstant %int -3
        %unused = OpSpecConstant %float 0.5
        %length = OpSpecConstantOp %uint IMul %count %u2
        %size = OpSpecConstantComposite %uint3 %count %u1 %u1
        %pair = OpSpecConstantComposite %uint2 %length %u3
        %swapped = OpSpecConstantOp %uint2 VectorShuffle %pair %pair 1 0
        %sum = OpSpecConstantOp %uint2 IAdd %pair %swapped
        %lane = OpSpecConstantOp %uint CompositeExtract %sum 1
        %moved = OpSpecConstantOp %uint IAdd %lane %shift
        %chosen = OpSpecConstantOp %uint Select %flip %moved %length
        %Array = OpTypeArray %uint %length
        %pArray = OpTypePointer Function %Array
        %pLocal = OpTypePointer Function %uint
        %pPair = OpTypePointer Private %uint2
        %global = OpVariable %pPair Private %swapped",
        "%array = OpVariable %pArray Function
        %copy = OpVariable %pArray Function
        %last = OpISub %uint %length %u1
        %end = OpAccessChain %pLocal %array %last
        OpStore %end %chosen
        %all = OpLoad %Array %array
        OpStore %copy %all
        %again = OpAccessChain %pLocal %copy %last
        %value = OpLoad %uint %again
        %first = OpAccessChain %pWord %data %u0 %u0
        OpStore %first %value
        %both = OpLoad %uint2 %global
        %y = OpCompositeExtract %uint %both 1
        %second = OpAccessChain %pWord %data %u0 %u1
        OpStore %second %y",
    )
}

const VALUES: [(u32, Specialization); 3] =
    [(0, Specialization::Integer(4)), (1, Specialization::Bool(true)), (2, Specialization::Integer(-1))];

fn read(words: &[u32], values: &[(u32, Specialization)], keeps: bool) -> Module {
    let mut options = Options::default();
    (options.specializations, options.keep_specialization) = (values.into(), keeps);
    let module = frontend::lower(words, &options).unwrap();
    module.validate().unwrap();
    module
}

fn kept() -> Module {
    optimized(read(&assemble(&shader()), &[], true), |_| {}).unwrap()
}

#[test]
fn the_output_takes_other_values_than_the_defaults() {
    for flags in [&[][..], &["-O"], &["-Os"]] {
        let words = optimize(&shader(), flags);
        assert_eq!(run(&read(&words, &[], false), &[0; 2]), [2, 2]);
        let other = read(&words, &VALUES, false);
        assert_eq!(run(&other, &[0; 2]), [10, 8]);
        assert_eq!(other.entry_points()[0].workgroup_size(), Some([4, 1, 1]));
    }
}

#[test]
fn both_stored_forms_hold_them() {
    assert_is_stored_whole(&read(&assemble(&shader()), &[], true));
    assert_is_stored_whole(&kept());
}

#[test]
fn values_that_come_late_and_in_parts_give_the_same_code() {
    let mut module = kept();
    for value in VALUES {
        assert!(module.require_specialized().is_err());
        assert_eq!(module.specialize(&[value]), Ok(true));
        module = optimized(module, |_| {}).unwrap();
        assert_is_stored_whole(&module);
    }
    assert_eq!(module.specialize(&VALUES), Ok(false));
    assert_eq!(module.specialize_defaults(), Ok(true));
    assert_eq!(module.require_specialized(), Ok(()));
    let early = optimized(read(&assemble(&shader()), &VALUES, false), |_| {}).unwrap();
    assert_eq!(optimized(module, |_| {}).unwrap().to_string(), early.to_string());
}

#[test]
fn a_value_that_does_not_fit_changes_nothing() {
    let (mut module, before) = (kept(), kept().to_string());
    let error = module.specialize(&[(0, Specialization::Float(0.5))]).unwrap_err();
    assert!(matches!(error, SpecializeError::Value { id: 0, .. }), "{error}");
    assert_eq!(module.specialize(&[(0, Specialization::Integer(-2))]), Err(SpecializeError::Size(-4)));
    assert_eq!(module.to_string(), before);
    assert!(module.require_specialized().unwrap_err().to_string().contains("constant 0 \"COUNT\""));
}

#[test]
fn a_name_gives_a_value_even_if_names_are_stripped() {
    let mut options = Options::default();
    options.named_specializations.push(("COUNT".into(), Specialization::Integer(3)));
    options.strip_names = true;
    assert_eq!(run(&frontend::lower(&assemble(&shader()), &options).unwrap(), &[0; 2]), [6, 6]);
}

#[test]
fn flags_change_defaults_freeze_constants_and_keep_unused_ones() {
    assert!(!listing(&shader(), &["-O"]).contains("SpecId 9"));
    assert!(listing(&shader(), &["-O", "--preserve-spec-constants"]).contains("SpecId 9"));
    let set = ["--set-spec-const-default-value", "0:4 1:true 2:-1"];
    assert!(listing(&shader(), &set).contains("SpecId 0"));
    assert_eq!(run(&read(&optimize(&shader(), &set), &[], false), &[0; 2]), [10, 8]);
    let frozen = [set[0], set[1], "--freeze-spec-const"];
    assert!(!listing(&shader(), &frozen).contains("OpSpecConstant"));
    assert_eq!(run(&read(&optimize(&shader(), &frozen), &[], false), &[0; 2]), [10, 8]);
}

fn clustered(scope: &str) -> String {
    compute(
        "OpName %open \"OPEN\"\nOpDecorate %open SpecId 5",
        "%open = OpSpecConstant %uint 2",
        &format!(
            "%word = OpAccessChain %pWord %data %u0 %u0
            %x = OpLoad %uint %word
            %sum = OpGroupNonUniformIAdd %uint {scope} ClusteredReduce %x %open
            OpStore %word %sum"
        ),
    )
}

#[test]
fn a_cluster_size_is_chosen_between() {
    let words = optimize(&clustered("%u3"), &["-O"]);
    let text =
        optimized(read(&words, &[(5, Specialization::Integer(8))], false), |_| {}).unwrap().to_string();
    assert!(text.contains("cluster=8") && text.matches("reduce").count() == 1, "{text}");
}

#[test]
fn no_default_is_taken_where_a_literal_is_needed() {
    let error = crate::try_optimize(&clustered("%open"), &["-O"]).unwrap_err().to_string();
    assert!(error.contains("unsupported: keeping specialization constant 5 \"OPEN\""), "{error}");
}

#[test]
fn a_matrix_gets_its_shape() {
    let mut module: Module = "nacre 1
        constant #ROWS = specialization(0, u32(8))
        var @matrix: private cooperative_matrix<f16, Subgroup, #ROWS, 16, MatrixAKHR> = zero
        var @other: private cooperative_matrix<f16, Subgroup, 32, 16, MatrixAKHR>
        entry compute @main local_size(#ROWS, u32(1), u32(1))
        fn @main() { %m = load @matrix; store @matrix, %m }"
        .parse()
        .unwrap();
    assert_is_stored_whole(&module);
    let text =
        nacre::spirv::disassemble(&nacre::backend::write(&module, &Default::default()).unwrap()).unwrap();
    assert!(text.contains("LocalSizeId %ROWS") && text.contains("%uint_3 %ROWS %uint_16"), "{text}");
    module.specialize(&[(0, Specialization::Integer(32))]).unwrap();
    module.validate().unwrap();
    let types: Vec<_> = module.globals().variables().map(|(_, data)| data.ty).collect();
    assert_eq!(types[0], types[1]);
}
