//! What has no effect is not thereby free to move, merge or go.

use nacre_ir::{Module, Pass, PassContext, Target};

const DECLARATIONS: &str = "nacre 1
    struct $Words [Block] { words: array<u32, 4, stride 4> offset 0 }
    struct $Vector [Block] { vector: u32x4 offset 0 }
    var @out: storage $Words [Binding 0, DescriptorSet 0]
    var @uniforms: uniform array<$Vector, 4> [Binding 1, DescriptorSet 0]
    var @pushed: push_constant $Words
    var @helper: input bool [BuiltIn HelperInvocation]
    var @lane: input u32 [BuiltIn SubgroupLocalInvocationId]
    var @data: callable_data u32";

/// The optimized body of a function that has `%p`, a pointer into a buffer, and `%c`, a condition.
fn optimized(body: &str) -> String {
    let text = format!(
        "{DECLARATIONS}
        export fn @f(%i: 32, %c: 1) {{
          %words = member @out, words
          %p = element %words, %i
          {body}
        }}"
    );
    let mut module: Module = text.parse().unwrap();
    nacre_opt::Optimize::default().run(&mut module, &mut PassContext::new(Target::generic())).unwrap();
    module.validate().unwrap();
    module.to_string().split_once("fn @f").unwrap().1.to_owned()
}

#[track_caller]
fn assert_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("`{part}` is out of order in {text}")).1;
    }
}

#[test]
fn a_descriptor_access_stays_in_the_loop_that_makes_its_index_uniform() {
    let text = optimized(
        "loop {
           %first = broadcast_first %i [scope=Subgroup]
           %mine = ieq %first, %i
           if %mine {
             %buffer = element @uniforms, %first
             %vector = member %buffer, vector
             %v = load %vector
             break
           }
         }
         if %c {
           %x = imov %v.x
           store %p, %x
         }",
    );
    assert_order(&text, &["loop", "load", "break", "store"]);
}

#[test]
fn what_depends_on_the_place_in_the_subgroup_does_not_pass_a_shader_call() {
    for (read, name) in [
        ("load @lane", "load"),
        ("ballot_count %ballot [scope=Subgroup, group=ExclusiveScan]", "ballot_count"),
    ] {
        let start = format!("%ballot: 32x4 = ballot %c [scope=Subgroup]\n%before: 32 = {read}");
        let sunk = optimized(&format!("{start}\nexecute_callable 0, @data\nif %c {{ store %p, %before }}"));
        assert_order(&sunk, &[name, "execute_callable"]);

        let twice = |between| {
            let again = format!("%after: 32 = {read}\n%sum = ixor %before, %after\nstore %p, %sum");
            optimized(&format!("{start}\nstore @data, %before\n{}", str::replace(between, "AGAIN", &again)))
        };
        assert_eq!(twice("control_barrier [execution=Workgroup]\nAGAIN").matches(name).count(), 1);
        assert_order(&twice("execute_callable 0, @data\nAGAIN"), &[name, "execute_callable", name]);
        let repeated = twice("loop {\nAGAIN\nexecute_callable 0, @data\nif %c { break }\n}");
        assert_order(&repeated, &[name, "loop", name]);
    }
}

#[test]
fn whether_it_is_a_helper_is_read_again_after_a_demotion() {
    let start = "%before = load @helper\n%b = b2i32 %before";
    assert_order(&optimized(&format!("{start}\ndemote\nif %c {{ store %p, %b }}")), &["load", "demote"]);
    let again = "%after = load @helper\n%a = b2i32 %after\n%sum = isub %a, %b\nstore %p, %sum";
    assert_order(&optimized(&format!("{start}\nif %c {{ demote }}\n{again}")), &["load", "demote", "load"]);
    let repeated = optimized(&format!("{start}\nloop {{\n{again}\ndemote\nif %c {{ break }}\n}}"));
    assert_order(&repeated, &["load", "loop", "load"]);
    assert!(!optimized(&format!("{start}\n{again}")).contains("load"));
}

#[test]
fn a_wait_loop_stays() {
    for access in ["coherent", "volatile", "non_private|make_visible, scope=Device"] {
        let text = optimized(&format!(
            "loop {{\n%flag = load %p [access={access}]\n%set = ine %flag, 0\nif %set {{ break }}\n}}"
        ));
        assert_order(&text, &["loop", "load", "break"]);
    }
}

#[test]
fn a_load_from_a_uniform_buffer_is_not_widened() {
    let lane = "%buffer = element @uniforms, 0\n%vector = member %buffer, vector\n%q = element %vector, 0";
    let text = optimized(&format!("{lane}\n%x = load %q\nstore %p, %x"));
    assert!(text.contains("32 = load") && !text.contains("32x4 = load"), "{text}");
}

#[test]
fn push_constants_get_no_index_that_may_differ() {
    let keeps_copy = |index| {
        let text = optimized(&format!(
            "var @local: function array<u32, 4, stride 4>
             %all = member @pushed, words
             copy @local, %all
             %first = element %all, 0
             %agreed = load %first
             %q = element @local, {index}
             %x = load %q
             store %p, %x"
        ));
        text.contains("@local")
    };
    assert_eq!((keeps_copy("%i"), keeps_copy("%agreed")), (true, false));
}
