//! Control flow that the common compilers do not write.

use nacre_ir::{ConstructKind, Module};

use crate::harness::{Shader, code, run};

fn scopes(module: &Module) -> usize {
    let body = module.functions().bodies().next().unwrap();
    body.constructs().filter(|&construct| body.kind(construct) == ConstructKind::Scope).count()
}

/// A loop over `%i` below `%a`, whose body is given. `%sum` ends in the first word.
fn counted(body: &str) -> Module {
    let code = format!(
        "OpBranch %head
        %head = OpLabel %i = OpPhi %u32 %c0 %start %next %step
        %more = OpULessThan %bool %i %a %skips = OpIEqual %bool %i %b
        OpLoopMerge %done %step None OpBranchConditional %more %body %done
        %body = OpLabel {body}
        %add = OpLabel %old = OpLoad %u32 %sum %new = OpIAdd %u32 %old %i OpStore %sum %new OpBranch %step
        %step = OpLabel %next = OpIAdd %u32 %i %c1 OpBranch %head
        %done = OpLabel %total = OpLoad %u32 %sum OpStore %pa %total"
    );
    Shader { locals: "%sum = OpVariable %local_word Function %c0", code: &code, ..Shader::default() }
        .lower()
        .unwrap()
}

#[test]
fn a_loop_has_a_scope_only_if_it_continues_early() {
    let breaks = counted("OpBranchConditional %skips %done %add");
    assert_eq!((scopes(&breaks), run(&breaks, [6, 4, 0, 0])[0]), (0, 6));
    let continues = counted("OpBranchConditional %skips %step %add");
    assert_eq!((scopes(&continues), run(&continues, [6, 4, 0, 0])[0]), (1, 11));
}

/// Cases 1, 2 and the default, each of which appends its digit to the last word.
fn switch(targets: &str, [one, two, default]: [&str; 3]) -> Module {
    let append = |digit| {
        format!(
            "%x{digit} = OpLoad %u32 %pd %y{digit} = OpIMul %u32 %x{digit} %ten %z{digit} = OpIAdd %u32 %y{digit} %c{digit} OpStore %pd %z{digit}"
        )
    };
    let code = format!(
        "%flag = OpINotEqual %bool %b %c0 OpSelectionMerge %done None OpSwitch %a {targets}
        %two = OpLabel {} {two} %default = OpLabel {} {default} %one = OpLabel {} {one} %done = OpLabel",
        append(2),
        append(9),
        append(1),
    );
    Shader { globals: "%ten = OpConstant %u32 10", code: &code, ..Shader::default() }.lower().unwrap()
}

#[test]
fn cases_fall_through_in_any_order_of_blocks_and_targets() {
    for targets in ["%default 1 %one 2 %two", "%default 2 %two 1 %one"] {
        let module =
            switch(targets, ["OpBranch %default", "OpBranch %done", "OpBranchConditional %flag %two %done"]);
        assert_eq!(scopes(&module), 0);
        let results = [[1, 1], [1, 0], [2, 1], [7, 1]].map(|[a, b]| run(&module, [a, b, 0, 0])[3]);
        assert_eq!(results, [192, 19, 2, 92]);
    }
}

#[test]
fn a_case_may_fall_through_from_inside_a_selection() {
    let one = "OpSelectionMerge %rest None OpBranchConditional %flag %inner %rest
        %inner = OpLabel OpBranch %two %rest = OpLabel OpBranch %done";
    let module = switch("%default 1 %one 2 %two", [one, "OpBranch %done", "OpBranch %done"]);
    let results = [[1, 1], [1, 0], [2, 0], [0, 0]].map(|[a, b]| run(&module, [a, b, 0, 0])[3]);
    assert_eq!(results, [12, 1, 2, 9]);
}

#[test]
fn a_value_outlives_an_arm_whose_sibling_returns() {
    let shader = code(
        "%small = OpULessThan %bool %a %c5 OpSelectionMerge %done None OpBranchConditional %small %then %else
        %then = OpLabel %twice = OpIAdd %u32 %a %a OpBranch %done
        %else = OpLabel OpReturn
        %done = OpLabel OpStore %pb %twice",
    );
    assert_eq!([shader.run([3, 0, 0, 0])[1], shader.run([7, 0, 0, 0])[1]], [6, 0]);
}

#[test]
fn a_loop_header_may_choose_between_two_bodies() {
    let shader = code(
        "OpBranch %head
        %head = OpLabel %i = OpPhi %u32 %c0 %start %next %step %early = OpULessThan %bool %i %a
        OpLoopMerge %done %step None OpBranchConditional %early %first %second
        %first = OpLabel OpStore %pb %i OpBranch %step
        %second = OpLabel OpStore %pc %i OpBranch %step
        %step = OpLabel %next = OpIAdd %u32 %i %c1 %more = OpULessThan %bool %next %c6
        OpBranchConditional %more %head %done
        %done = OpLabel",
    );
    assert_eq!(shader.run([3, 0, 0, 0]), [3, 2, 5, 0]);
}

#[test]
fn paths_may_join_before_their_merge_block() {
    let shader = code(
        "%first = OpINotEqual %bool %a %c0 %second = OpINotEqual %bool %b %c0 %third = OpINotEqual %bool %c %c0
        OpSelectionMerge %done None OpBranchConditional %first %early %test
        %test = OpLabel OpBranchConditional %second %early %other
        %other = OpLabel OpBranchConditional %third %late %done
        %early = OpLabel %x = OpPhi %u32 %c1 %start %c2 %test OpBranch %late
        %late = OpLabel %y = OpPhi %u32 %x %early %c3 %other OpBranch %done
        %done = OpLabel %z = OpPhi %u32 %y %late %c4 %other OpStore %pd %z",
    );
    let inputs = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0; 4]];
    assert_eq!(inputs.map(|input| shader.run(input)[3]), [1, 2, 3, 4]);
}

#[test]
fn a_branch_to_a_join_needs_no_merge_block() {
    let module = counted(
        "OpSelectionMerge %add None OpBranchConditional %skips %left %right
        %left = OpLabel OpBranch %join %right = OpLabel %low = OpULessThan %bool %i %c
        OpBranchConditional %low %join %step %join = OpLabel OpBranch %add",
    );
    assert_eq!(run(&module, [9, 7, 3, 0])[0], 1 + 2 + 7);
}
