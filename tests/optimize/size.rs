//! `-Os`.

use std::path::Path;

use crate::{compute, listing, lower, optimize, run};

#[test]
fn the_cases_keep_their_results() {
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let sources: Vec<String> =
        folder.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    assert!(!sources.is_empty());
    for source in sources {
        let words = |key| -> Vec<u32> {
            let line = source.lines().find_map(|line| line.strip_prefix(key)).unwrap();
            line.split_whitespace().map(|word| u32::from_str_radix(word, 16).unwrap()).collect()
        };
        let small = lower(&optimize(&source, &["-Os", "--preserve-bindings"]));
        assert_eq!(run(&small, &words("; in:")), words("; out:"), "{source}");
    }
}

/// Products of a matrix in a buffer that has a member to spare.
fn products() -> String {
    let members = "OpDecorate %Block Block
        OpDecorate %block DescriptorSet 0
        OpDecorate %block Binding 0
        OpMemberDecorate %Block 0 Offset 0
        OpMemberDecorate %Block 1 Offset 16
        OpMemberDecorate %Block 1 ColMajor
        OpMemberDecorate %Block 1 MatrixStride 8
        OpMemberDecorate %Block 2 Offset 32";
    compute(
        members,
        "%vec2 = OpTypeVector %float 2
        %mat2 = OpTypeMatrix %vec2 2
        %Block = OpTypeStruct %float %mat2 %vec2
        %pBlock = OpTypePointer StorageBuffer %Block
        %pMatrix = OpTypePointer StorageBuffer %mat2
        %pVector = OpTypePointer StorageBuffer %vec2
        %block = OpVariable %pBlock StorageBuffer
        %two = OpConstant %float 2
        %twos = OpConstantComposite %vec2 %two %two",
        "%pm = OpAccessChain %pMatrix %block %u1
        %pv = OpAccessChain %pVector %block %u2
        %m = OpLoad %mat2 %pm
        %v = OpLoad %vec2 %pv
        %t = OpTranspose %mat2 %m
        %square = OpMatrixTimesMatrix %mat2 %m %t
        %moved = OpMatrixTimesVector %vec2 %square %v
        %twin = OpMatrixTimesVector %vec2 %square %v
        %dead = OpExtInst %vec2 %std Normalize %v
        %known = OpExtInst %vec2 %std Step %twos %twos
        %bounced = OpExtInst %vec2 %std Reflect %moved %known
        %sum = OpFAdd %vec2 %bounced %twin
        OpStore %pm %square
        OpStore %pv %sum",
    )
}

#[test]
fn compound_instructions_stay_whole_and_still_merge_die_and_fold() {
    let text = listing(&products(), &["-Os"]);
    let count = |word| text.matches(word).count();
    let counts =
        ["OpTranspose", "OpMatrixTimesMatrix", "OpMatrixTimesVector", "Reflect", "Normalize", "Step"]
            .map(count);
    assert_eq!(counts, [1, 1, 1, 1, 0, 0], "{text}");
    assert_eq!(
        ["OpLoad", "OpStore", "OpFunctionEnd", "OpCompositeConstruct"].map(count),
        [2, 2, 1, 0],
        "{text}"
    );
    let input = [0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0, 1.0, -1.0].map(f32::to_bits);
    assert_eq!(
        run(&lower(&optimize(&products(), &["-Os"])), &input),
        run(&lower(&crate::assemble(&products())), &input)
    );
}

#[test]
fn unused_members_go_unless_bindings_are_preserved() {
    assert!(!listing(&products(), &["-Os"]).contains("Offset 0"));
    assert!(
        listing(&products(), &["-Os", "--preserve-bindings"]).contains("OpTypeStruct %float %mat2v2float")
    );
}

#[test]
fn a_loop_stays_if_its_trips_are_larger() {
    let source = compute(
        "",
        "%trips = OpConstant %uint 16",
        "OpBranch %head
        %head = OpLabel
        %i = OpPhi %uint %u0 %top %next %body
        %go = OpULessThan %bool %i %trips
        OpLoopMerge %done %body None
        OpBranchConditional %go %body %done
        %body = OpLabel
        %word = OpAccessChain %pWord %data %u0 %i
        OpStore %word %i
        %next = OpIAdd %uint %i %u1
        OpBranch %head
        %done = OpLabel",
    );
    assert!(
        listing(&source, &["-Os"]).contains("OpLoopMerge")
            && !listing(&source, &["-O"]).contains("OpLoopMerge")
    );
}
