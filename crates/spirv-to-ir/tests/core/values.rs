//! Operations that are expanded, and composites on both sides of the size at which they are split.

use nacre_spirv_to_ir::{Options, lower};

use crate::harness::{Shader, run};

const WIDE: Shader<'static> = Shader {
    capabilities: "OpCapability Int64 OpCapability Int16 OpCapability Int8",
    decorations: "",
    globals:
        "%u64 = OpTypeInt 64 0 %u16 = OpTypeInt 16 0 %u8 = OpTypeInt 8 0 %u8x4 = OpTypeVector %u8 4
        %u16x2 = OpTypeVector %u16 2 %u8x2 = OpTypeVector %u8 2 %pattern = OpConstant %u64 0x0123456789abcdef",
    locals: "",
    code: "",
    functions: "",
};

/// Applies `operation` to the 64 bits `%x` of the first two words, and gives its 64 bits.
fn wide(operation: &str) -> impl Fn(u64, u32, u32) -> u64 {
    let code = format!(
        "%pair = OpCompositeConstruct %u32x2 %a %b %x = OpBitcast %u64 %pair
        %y = {operation} %halves = OpBitcast %u32x2 %y
        %low = OpCompositeExtract %u32 %halves 0 %high = OpCompositeExtract %u32 %halves 1
        OpStore %pa %low OpStore %pb %high"
    );
    let module = Shader { code: &code, ..WIDE }.lower().unwrap();
    move |x, c, d| {
        let [low, high, ..] = run(&module, [x as u32, (x >> 32) as u32, c, d]);
        u64::from(high) << 32 | u64::from(low)
    }
}

#[test]
fn bit_fields_of_64_bits_match_their_definitions() {
    let (unsigned, signed) =
        (wide("OpBitFieldUExtract %u64 %x %c %d"), wide("OpBitFieldSExtract %u64 %x %c %d"));
    let insert = wide("OpBitFieldInsert %u64 %x %pattern %c %d");
    let x = 0xf0e1_d2c3_b4a5_9687_u64;
    for (offset, count) in [(0, 0), (64, 0), (0, 64), (4, 8), (28, 8), (63, 1), (1, 63), (8, 3)] {
        let mask = ((1u128 << count) - 1) as u64;
        let field = (u128::from(x) >> offset) as u64 & mask;
        let is_negative = count > 0 && field >> (count - 1) == 1;
        assert_eq!(unsigned(x, offset, count), field);
        assert_eq!(signed(x, offset, count), if is_negative { field | !mask } else { field });
        let shifted = |bits: u64| (u128::from(bits) << offset) as u64;
        assert_eq!(insert(x, offset, count), x & !shifted(mask) | shifted(0x0123_4567_89ab_cdef & mask));
    }
    assert_eq!(wide("OpBitReverse %u64 %x")(x, 0, 0), x.reverse_bits());
    assert_eq!(wide("OpBitCount %u64 %x")(x, 0, 0), x.count_ones().into());
}

#[test]
fn bitcasts_put_the_lowest_lane_first() {
    let code = "%bytes = OpBitcast %u8x4 %a %turned = OpVectorShuffle %u8x4 %bytes %bytes 1 2 3 0
        %shorts = OpBitcast %u16x2 %turned %word = OpBitcast %u32 %shorts OpStore %pb %word
        %short = OpCompositeExtract %u16 %shorts 1 %two = OpBitcast %u8x2 %short
        %byte = OpCompositeExtract %u8 %two 1 %third = OpUConvert %u32 %byte OpStore %pc %third
        %reversed = OpBitReverse %u16 %short %fourth = OpUConvert %u32 %reversed OpStore %pd %fourth";
    let expected = [0x4433_2211, 0x1144_3322, 0x11, 0x1144_u16.reverse_bits().into()];
    assert_eq!(Shader { code, ..WIDE }.run([0x4433_2211, 0, 0, 0]), expected);
}

#[test]
fn small_and_large_composites_are_values_alike() {
    for length in [4, 1000] {
        let globals = format!(
            "%length = OpConstant %u32 {length} %array = OpTypeArray %u32 %length %null = OpConstantNull %array
            %local_array = OpTypePointer Function %array %bump_type = OpTypeFunction %array %array"
        );
        let shader = Shader {
            globals: &globals,
            locals: "%kept = OpVariable %local_array Function",
            // Two arrays swap on each round, and one is changed by a call as it goes.
            code: "%first = OpCompositeInsert %array %a %null 3 OpStore %kept %first
                %loaded = OpLoad %array %kept %lane = OpAccessChain %local_word %kept %c3 OpStore %lane %c9
                %second = OpCompositeInsert %array %b %loaded 3 OpBranch %head
                %head = OpLabel %i = OpPhi %u32 %c0 %start %next %head
                %x = OpPhi %array %loaded %start %y %head %y = OpPhi %array %second %start %bumped %head
                %bumped = OpFunctionCall %array %bump %x
                %next = OpIAdd %u32 %i %c1 %more = OpULessThan %bool %i %c
                OpLoopMerge %done %head None OpBranchConditional %more %head %done
                %done = OpLabel %flag = OpINotEqual %bool %d %c0 %chosen = OpSelect %array %flag %x %y
                %ra = OpCompositeExtract %u32 %x 3 %rb = OpCompositeExtract %u32 %y 3
                %rc = OpCompositeExtract %u32 %chosen 3 %rd = OpCompositeExtract %u32 %loaded 3
                OpStore %pa %ra OpStore %pb %rb OpStore %pc %rc OpStore %pd %rd",
            functions: "%bump = OpFunction %array None %bump_type %given = OpFunctionParameter %array
                %body = OpLabel %old = OpCompositeExtract %u32 %given 3 %new = OpIAdd %u32 %old %c1
                %changed = OpCompositeInsert %array %new %given 3 OpReturnValue %changed OpFunctionEnd",
            ..Shader::default()
        };
        assert_eq!(shader.run([100, 200, 0, 1]), [100, 200, 100, 100], "{length}");
        assert_eq!(shader.run([100, 200, 3, 0]), [201, 102, 102, 100], "{length}");
    }
}

#[test]
fn a_stored_load_that_has_another_use_keeps_its_value() {
    let shader = Shader {
        globals: "%array = OpTypeArray %u32 %c2 %local_array = OpTypePointer Function %array",
        locals: "%x = OpVariable %local_array Function %y = OpVariable %local_array Function",
        code: "%place = OpAccessChain %local_word %x %a OpStore %place %b
            %whole = OpLoad %array %x OpStore %y %whole OpStore %place %c
            %before = OpCompositeExtract %u32 %whole 1 OpStore %pd %before",
        ..Shader::default()
    };
    assert_eq!(shader.run([1, 5, 6, 0])[3], 5);
}

#[test]
fn a_local_of_no_type_is_accepted_but_cannot_be_loaded() {
    let shader = Shader {
        globals: "%local_void = OpTypePointer Function %void",
        locals: "%nothing = OpVariable %local_void Function",
        code: "OpStore %pd %a",
        ..Shader::default()
    };
    assert_eq!(shader.run([1, 2, 3, 4]), [1, 2, 3, 1]);
    assert!(Shader { code: "%loaded = OpLoad %void %nothing", ..shader }.lower().is_err());
}

#[test]
fn a_logical_copy_keeps_the_addresses_in_a_composite_of_any_size() {
    for length in [4, 400] {
        let globals = format!(
            "%length = OpConstant %u32 {length} OpTypeForwardPointer %link PhysicalStorageBuffer
            %links = OpTypeArray %link %length %Node = OpTypeStruct %links %u32
            %link = OpTypePointer PhysicalStorageBuffer %Node
            %other_links = OpTypeArray %link %length %Other = OpTypeStruct %other_links %u32
            %nothing = OpUndef %Node"
        );
        let shader = Shader {
            capabilities: "OpCapability PhysicalStorageBufferAddresses",
            globals: &globals,
            code: "%address = OpCompositeConstruct %u32x2 %a %b %pointer = OpBitcast %link %address
                %linked = OpCompositeInsert %Node %pointer %nothing 0 3 %node = OpCompositeInsert %Node %c %linked 1
                %copy = OpCopyLogical %Other %node %kept = OpCompositeExtract %link %copy 0 3
                %halves = OpBitcast %u32x2 %kept %low = OpCompositeExtract %u32 %halves 0
                %count = OpCompositeExtract %u32 %copy 1 OpStore %pc %low OpStore %pd %count",
            ..Shader::default()
        };
        let text = shader.text().replace("Logical GLSL450", "PhysicalStorageBuffer64 GLSL450");
        let module = lower(&nacre_spirv::assemble(&text).unwrap(), &Options::default()).unwrap();
        module.validate().unwrap();
        assert_eq!(run(&module, [16, 0, 7, 0]), [16, 0, 16, 7], "{length}");
    }
}

#[test]
fn an_insertion_reuses_a_large_value_only_if_nothing_can_read_it_again() {
    let read = "%x = OpCompositeExtract %u32 %new 0 0 OpStore %pa %x";
    let insert = "%new = OpCompositeInsert %Rows %b %old 0 0";
    let read_old = "%y = OpCompositeExtract %u32 %old 0 0 OpStore %pb %y";
    // Each with the temporaries that it needs, and what it leaves in the first two words.
    let cases = [
        (format!("{read_old} {insert} {read}"), 1, [2, 1]),
        (format!("{insert} {read} {read_old}"), 2, [2, 1]),
        (format!("%row = OpCompositeExtract %Row %old 0 {insert} {read} %y = OpCompositeExtract %u32 %row 0 OpStore %pb %y"), 2, [2, 1]),
        (format!("%twin = OpCopyObject %Rows %old {insert} {read} %y = OpCompositeExtract %u32 %twin 0 0 OpStore %pb %y"), 2, [2, 1]),
        (
            format!(
                "%less = OpULessThan %bool %a %b OpSelectionMerge %end None OpBranchConditional %less %then %end
                %then = OpLabel OpBranch %end %end = OpLabel {read_old} {insert} {read}"
            ),
            1,
            [2, 1],
        ),
        (
            format!(
                "OpBranch %head %head = OpLabel %trip = OpPhi %u32 %c0 %start %next %head {read_old} {insert} {read}
                %next = OpIAdd %u32 %trip %c1 %again = OpULessThan %bool %next %c2
                OpLoopMerge %end %head None OpBranchConditional %again %head %end %end = OpLabel"
            ),
            2,
            [2, 1],
        ),
    ];
    for (code, temporaries, expected) in cases {
        let shader = Shader {
            globals: "%many = OpConstant %u32 200 %Row = OpTypeArray %u32 %many %Rows = OpTypeArray %Row %c2
                %blank = OpUndef %Rows",
            code: &format!(
                "%first = OpCompositeInsert %Rows %c %blank 1 1 %old = OpCompositeInsert %Rows %a %first 0 0 {code}"
            ),
            ..Shader::default()
        };
        let module = shader.lower().unwrap();
        assert_eq!(module.globals().variables().count() - 1, temporaries, "{code}");
        assert_eq!(shader.run([1, 2, 3, 4])[..2], expected, "{code}");
    }
}
