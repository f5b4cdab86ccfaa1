//! Divergence. In these shaders a value is named `%d...` if it is divergent, and else `%u...`.

use nacre_ir::spirv::{BuiltIn, Decoration};
use nacre_ir::{Block, ValueType};

use crate::{body_of, parse};

const START: &str = "
    struct $Data [Block] { count: u32 offset 0 }
    var @data: storage $Data [Binding 0]
    var @index: input u32 [BuiltIn LocalInvocationIndex]
    var @group: input u32x3 [BuiltIn WorkgroupId]
    var @own: private u32
    var @attachment: resource image<f32, SubpassData, storage>
    fn @main() {
      %d = load @index
      %u_pointer = member @data, count
      %u = load %u_pointer
      %d_test = ult %d, 5
      %u_test = ult %u, 5
";

fn check(code: &str) {
    let source = format!("{START}{code}\n}}");
    let module = parse(&source);
    let body = body_of(&module);
    let divergence = body.divergence(module.globals());
    let statements = source.split(['\n', ';', '{']).map(str::trim);
    let names: Vec<_> =
        statements.filter(|line| line.starts_with('%')).filter_map(|line| line.split(' ').next()).collect();
    let values = body.blocks().flat_map(|block| body.instructions(block));
    let values: Vec<_> = values.filter(|&value| body.ty(value) != ValueType::Void).collect();
    assert_eq!(names.len(), values.len());
    for (name, value) in names.into_iter().zip(values) {
        assert_eq!(divergence.is_divergent(value), name.starts_with("%d"), "{name} in\n{code}");
    }
}

#[test]
fn it_starts_at_what_each_invocation_has_for_itself() {
    check(
        "%d1 = load @own
         %u1 = element @group, 1; %u2 = load %u1
         %d2 = element @group, %d; %d3 = load %d2
         %d4 = load %u_pointer [access=volatile]
         %d5 = atomic %u_pointer, 1 [operation=iadd]
         %u3: 32x3 = load_system_value [built_in=NumWorkgroups]
         %d6: 32x3 = load_system_value [built_in=LocalInvocationId]
         %u4 = load @attachment; %d7: 32x4 = texture read image: %u4, coordinate: (0, 0)",
    );
}

#[test]
fn it_ends_at_operations_across_the_subgroup() {
    check(
        "%u1 = broadcast_first %d [scope=Subgroup]
         %u2 = ballot %d_test [scope=Subgroup]
         %u3 = reduce %d [scope=Subgroup, operation=iadd]
         %d1 = reduce %d [scope=Subgroup, operation=iadd, cluster=4]
         %d2 = inclusive_scan %u [scope=Subgroup, operation=iadd]
         %u4: 32 = ballot_count %u2 [scope=Subgroup, group=Reduce]
         %d3: 32 = ballot_count %u2 [scope=Subgroup, group=InclusiveScan]",
    );
}

#[test]
fn a_phi_diverges_if_invocations_come_by_different_edges() {
    check("if %u_test { }; %u1 = phi 1, 2");
    check("if %d_test { %u1 = ineg %u }; %d1 = phi 1, 2; %u2 = phi %u, %u");
    check("if %d_test { if %u_test { }; %u1 = phi 1, 2 }");
    check("switch %d { case 1 { fallthrough } default { %d1 = phi 1, 2 } }");
    check("scope { if %u_test { break }; if %d_test { return } }; %u1 = phi 1, 2");
    check("scope { if %d_test { break } }; %d1 = phi 1, 2");
}

#[test]
fn a_uniform_jump_is_partial_while_others_wait() {
    check("^a: scope { scope { if %d_test { break }; if %u_test { break ^a } } }; %d1 = phi 1, 2");
    check("^a: scope { scope { if %u_test { break ^a }; if %d_test { break } } }; %u1 = phi 1, 2");
    check("^a: scope { loop { if %u_test { break ^a }; if %d_test { break } } }; %d1 = phi 1, 2");
}

#[test]
fn a_counter_is_uniform_in_its_loop_and_divergent_after_a_divergent_exit() {
    let counted = |inside: &str, back: &str, after: &str| {
        check(&format!("loop {{ %u1 = phi 0, {back}; %u2 = iadd %u1, 1; {inside} }}; {after} = ineg %u1"));
    };
    counted("if %u_test { break }", "%u2", "%u3");
    counted("if %d_test { break }", "%u2", "%d1");
    counted("if %d_test { break }; if %u_test { continue }", "%u2, %u1", "%d1");
    counted("if %u_test { break }; if %d_test { continue }", "%u2, %u2", "%u3");
    counted("if %d_test { continue }; if %u_test { break }", "%u2, %u2", "%d1");
    counted("if %u_test { break }; scope { if %d_test { break } }", "%u2", "%u3");
    counted("if %u_test { break }; if %d_test { return }", "%u2", "%u3");
    check("loop { %d1 = phi 0, 1, 2; if %u_test { break }; if %d_test { continue } }");
}

#[test]
fn it_spreads_around_loops_and_out_of_several_at_once() {
    check(
        "loop { %d1 = phi 0, %d2; %d2 = phi 0, %d; %d3 = ieq %d1, 1; %u1 = ineg %u; if %d3 { break } }; %d4 = ineg %u1",
    );
    check(
        "^a: loop { %u1 = ineg %u; loop { if %d_test { break ^a }; if %u_test { break } } }; %d1 = ineg %u1",
    );
    check("loop { %d1 = phi 0, %u1; loop { %u1 = ineg %u; if %d_test { break } }; if %u_test { break } }");
    check("loop { %u2 = ineg %u; loop { if %d_test { break } }; if %u_test { break } }; %u3 = ineg %u2");
}

#[test]
fn constructs_and_jumps_say_whether_invocations_part() {
    let module = parse(&format!("{START}loop {{ if %u_test {{ continue }}; if %d_test {{ break }} }} }}"));
    let body = body_of(&module);
    let divergence = body.divergence(module.globals());
    let parts: Vec<_> =
        body.constructs().map(|construct| divergence.is_divergent_construct(construct)).collect();
    assert_eq!(parts, [true, false, true]);
    let first_arms =
        body.constructs().skip(1).map(|branch| divergence.is_divergent_jump(body.arms(branch)[0]));
    assert!(first_arms.eq([false, true]));
}

#[test]
fn what_is_outside_the_body_cannot_make_it_stale() {
    let mut module = parse(
        "var @id: input u32 [BuiltIn SubgroupId]
         entry kernel @main
         fn @main(%size: 32) { %id = load @id; %negated = ineg %size }",
    );
    let (function, body) = (module.entry_points()[0].function, body_of(&module));
    let (id, negated) = (body.first(Block::ENTRY).unwrap(), body.last(Block::ENTRY).unwrap());
    assert!(!body.divergence(module.globals()).is_divergent(id));
    assert!(body.divergence(module.globals()).is_divergent(negated));
    assert!(!module.divergence(function).unwrap().is_divergent(negated));

    let (variable, _) = module.globals().variables().next().unwrap();
    module.globals_mut()[variable].decorations.set(Decoration::BuiltIn, BuiltIn::LocalInvocationIndex.0);
    assert!(body_of(&module).divergence(module.globals()).is_divergent(id));
}
