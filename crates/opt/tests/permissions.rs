//! A permission belongs to an operation and its type, and reaches no further.

use nacre_ir::{Module, Pass, PassContext, Target};

fn optimized_for(target: Target, body: &str) -> String {
    let text = format!("nacre 1\nexport fn @f(%a: 32, %b: 32, %c: 32) -> 32 {{\n{body}\nreturn %r\n}}");
    let mut module: Module = text.parse().unwrap();
    nacre_opt::Optimize::default().run(&mut module, &mut PassContext::new(target)).unwrap();
    module.validate().unwrap();
    module.to_string()
}

fn optimized(body: &str) -> String {
    optimized_for(Target::generic(), body)
}

#[test]
fn a_select_on_a_float_comparison_keeps_the_bits_that_it_chooses() {
    for (comparison, arms) in [
        ("feq %a, 0.0", "0, %a"),
        ("feq %a, %b", "%a, %b"),
        ("fne %a, %b", "%a, %b"),
        ("flt 0.0, %a", "%a, 0"),
        ("flt %a, %b", "%a, %b"),
        ("fge %a, %b", "%b, %a"),
    ] {
        let text = optimized(&format!("%t = {comparison}\n%r = bcsel %t, {arms}"));
        assert!(text.contains("bcsel"), "{comparison}: {text}");
    }
}

#[test]
fn distributing_takes_more_than_leave_to_regroup() {
    for op in ["fdiv", "fmul"] {
        let count = |flags| {
            let body =
                format!("%x = {op} %a, %c {flags}\n%y = {op} %b, %c {flags}\n%r = fadd %x, %y {flags}");
            optimized(&body).matches(op).count()
        };
        assert_eq!((count(""), count("[no_transform]")), (1, 2), "{op}");
    }
    let regrouped = optimized("%x = fadd %a, 1.0 [no_transform]\n%r = fadd %x, 2.0 [no_transform]");
    assert!(regrouped.contains("3.0"), "{regrouped}");
}

#[test]
fn a_constant_that_no_half_float_holds_ends_the_relaxation() {
    let product = |first, second| {
        optimized(&format!("%x = fmul %a, {first} [relaxed]\n%r = fmul %x, {second} [relaxed]"))
    };
    assert!(product("3.0", "5.0").contains("15.0 [relaxed]"));
    for (first, second) in [("320.0", "256.0"), ("0.001", "0.001")] {
        let text = product(first, second);
        assert!(text.matches("fmul").count() == 1 && !text.contains("relaxed"), "{text}");
    }
}

#[test]
fn regrouped_integers_are_not_relaxed() {
    let text =
        optimized("%x = iadd %a, 30000 [relaxed, as_signed]\n%r = iadd %x, 30000 [relaxed, as_signed]");
    assert!(text.contains("60000") && !text.contains("relaxed"), "{text}");
}

#[test]
fn a_relaxed_variable_gives_its_phis_its_type() {
    for (ty, flag) in [("f32", "as_float"), ("i32", "as_signed"), ("u32", "as_unsigned")] {
        let text = optimized(&format!(
            "var @v: function {ty} [RelaxedPrecision]
             store @v, %a
             %t = ine %c, 0
             if %t {{ store @v, %b }}
             %r = load @v"
        ));
        assert!(text.contains(&format!("[relaxed, {flag}]")), "{text}");
    }
}

#[test]
fn no_signed_remainder_is_made_for_spirv() {
    let body = "%q = idiv %a, 7\n%p = imul %q, 7\n%r = isub %a, %p";
    assert!(optimized(body).contains("irem"));
    assert!(!optimized_for(Target::generic().for_spirv(), body).contains("irem"));
}

#[test]
fn what_is_invariant_is_folded_only_if_all_devices_agree() {
    for (instruction, stays) in
        [("fsin 1.0", true), ("fdiv 1.0, 3.0", true), ("fpow %a, 1.0", true), ("fmul 0.1, 3.0", false)]
    {
        let op = instruction.split(' ').next().unwrap();
        assert_eq!(
            optimized(&format!("%r = {instruction} [precise, invariant]")).contains(op),
            stays,
            "{op}"
        );
        assert!(!optimized(&format!("%r = {instruction} [precise]")).contains(op), "{op}");
    }
}
