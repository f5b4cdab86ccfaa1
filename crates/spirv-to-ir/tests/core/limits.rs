//! Deep and large inputs are lowered on a small stack, or refused by the limit that they are past.

use nacre_spirv_to_ir::{ErrorKind, Limit, Limits, Options, lower};

use crate::harness::{Shader, code, run};

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(512 << 10).spawn(test).unwrap().join().unwrap();
}

fn refusal(shader: Shader<'_>, change: impl FnOnce(&mut Limits)) -> Option<ErrorKind> {
    let mut options = Options::default();
    change(&mut options.limits);
    shader.lower_with(&options).err().map(|error| error.kind())
}

#[test]
fn deep_selections_need_no_stack() {
    on_a_small_stack(|| {
        let open = |n| {
            format!("OpSelectionMerge %m{n} None OpBranchConditional %flag %t{n} %m{n} %t{n} = OpLabel\n")
        };
        let close = |n| format!("OpBranch %m{n} %m{n} = OpLabel\n");
        let (opened, closed): (String, String) =
            ((0..1000).map(open).collect(), (0..1000).rev().map(close).collect());
        let text = format!("%flag = OpIEqual %bool %a %c1 {opened} OpStore %pb %c7 {closed}");
        assert_eq!(code(&text).run([1, 0, 0, 0])[1], 7);
        assert_eq!(
            refusal(code(&text), |limits| limits.nesting = 999),
            Some(ErrorKind::Limit(Limit::Nesting))
        );
    });
}

#[test]
fn deep_calls_need_no_stack() {
    on_a_small_stack(|| {
        let function = |n: u32| {
            let call =
                if n == 0 { String::new() } else { format!("%r{n} = OpFunctionCall %void %g{}", n - 1) };
            format!(
                "%g{n} = OpFunction %void None %main_type %l{n} = OpLabel {call} OpReturn OpFunctionEnd\n"
            )
        };
        let functions: String = (0..5000).map(function).collect();
        let module =
            Shader { functions: &functions, ..code("%r = OpFunctionCall %void %g4999") }.lower().unwrap();
        assert_eq!(module.functions().iter().len(), 5001);
    });
}

#[test]
fn the_deepest_type_fits_a_small_stack() {
    on_a_small_stack(|| {
        let level = |n: u32| {
            format!("%t{n} = OpTypeStruct %t{} %k{n} = OpConstantComposite %t{n} %k{}\n", n - 1, n - 1)
        };
        let levels: String = (2..=255).map(level).collect();
        let globals = format!(
            "%t1 = OpTypeStruct %u32 %k1 = OpConstantComposite %t1 %c4 {levels}
            %pointer = OpTypePointer Private %t255 %deep = OpVariable %pointer Private %k255"
        );
        let path = " 0".repeat(255);
        let text = format!(
            "%old = OpLoad %t255 %deep %new = OpCompositeInsert %t255 %a %old {path} OpStore %deep %new"
        );
        let shader = Shader { globals: &globals, ..code(&text) };
        assert_eq!(refusal(shader, |_| ()), None);
        assert_eq!(
            refusal(shader, |limits| limits.type_depth = 254),
            Some(ErrorKind::Limit(Limit::TypeDepth))
        );
    });
}

#[test]
fn a_huge_composite_is_copied_and_never_spelled_out() {
    let globals = "%length = OpConstant %u32 0x10000000 %array = OpTypeArray %u32 %length
        %pointer = OpTypePointer Function %array %null = OpConstantNull %array";
    let shader = Shader {
        globals,
        locals: "%x = OpVariable %pointer Function %null",
        ..code("%y = OpLoad %array %x")
    };
    assert!(shader.lower().unwrap().functions().bodies().all(|body| body.value_bound() < 50));
    let replicated = Shader {
        capabilities: r#"OpCapability ReplicatedCompositesEXT OpExtension "SPV_EXT_replicated_composites""#,
        code: "%y = OpCompositeConstructReplicateEXT %array %a",
        ..shader
    };
    assert_eq!(refusal(replicated, |_| ()), Some(ErrorKind::Limit(Limit::Expansion)));
}

#[test]
fn the_size_and_the_id_bound_are_limited() {
    assert_eq!(
        refusal(code(""), |limits| limits.module_words = 50),
        Some(ErrorKind::Limit(Limit::ModuleWords))
    );
    assert_eq!(refusal(code(""), |limits| limits.id_bound = 10), Some(ErrorKind::Limit(Limit::IdBound)));
}

#[test]
fn ids_may_be_far_apart() {
    let mut words = code("%sum = OpIAdd %u32 %a %b OpStore %pc %sum").words();
    // The module ends with the five words of the sum, the three of the store, and two more.
    let end = words.len();
    (words[end - 8], words[end - 3]) = (4_000_000, 4_000_000);
    words[3] = 4_000_001;
    assert_eq!(run(&lower(&words, &Options::default()).unwrap(), [2, 3, 0, 0])[2], 5);
}

#[test]
fn locals_that_cross_very_many_exits_stay_in_memory() {
    let lowered = |count: u32| {
        let each = |line: &dyn Fn(u32) -> String| (0..count).map(line).collect::<Vec<_>>().join("\n");
        let locals = each(&|n| format!("%v{n} = OpVariable %local_word Function"));
        let [zeroes, writes] = ["%c0", "%c7"].map(|value| each(&|n| format!("OpStore %v{n} {value}")));
        let exits = each(&|n| format!("OpBranchConditional %flag %out %stay{n} %stay{n} = OpLabel"));
        let reads = each(&|n| format!("%r{n} = OpLoad %u32 %v{n} OpStore %pb %r{n}"));
        let text = format!(
            "%flag = OpIEqual %bool %a %c1 %never = OpIEqual %bool %a %c2 {zeroes} OpBranch %head
            %head = OpLabel OpLoopMerge %out %next None OpBranchConditional %never %out %inside
            %inside = OpLabel {writes} {exits} OpBranch %next
            %next = OpLabel OpBranch %head
            %out = OpLabel {reads}"
        );
        let module = Shader { locals: &locals, ..code(&text) }.lower().unwrap();
        assert_eq!([1, 2].map(|a| run(&module, [a, 9, 0, 0])[1]), [7, 0]);
        module.globals().variables().filter(|(_, data)| data.space.is_private()).count()
    };
    assert_eq!([100, 600].map(lowered), [0, 600]);
}
