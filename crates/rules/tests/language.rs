//! The rule language: what it accepts, what it refuses, and what sampling finds.

use nacre_rules::Rules;

fn parse(text: &str) -> Rules {
    Rules::parse("test.rules", text).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn alternatives_advance_together_and_name_their_rules() {
    let rules =
        parse("unit: {iadd|imul}(a@[8|16], {0|1}) => a // a comment\n\nown: {iand|ior}({}(a, a), a) => a");
    let listed: Vec<_> =
        rules.rules().iter().map(|rule| format!("{}: {}", rule.name(), rule.text())).collect();
    assert_eq!(listed.len(), 6);
    assert_eq!(listed[1], "unit.iadd.2: iadd(a@16, 0) => a");
    assert_eq!(listed[2], "unit.imul.1: imul(a@8, 1) => a");
    assert_eq!(listed[5], "own.ior: ior(ior(a, a), a) => a");
}

#[test]
fn sizes_are_inferred() {
    for (text, count) in [
        ("iadd(a, 0) => a", 5),
        ("iadd(a@wide, 0) => a", 4),
        ("iand(a, 0x1ff) => a", 3),
        ("fadd(a, 0.0) => a", 3),
        ("fadd(a, 16777216.0) => a", 2),
        ("bcsel(c, true, b) => ior(c, b)", 1),
        ("f2f(b2f(a)) => b2f(a)", 9),
        ("i2i(a) => a", 4),
    ] {
        assert_eq!(parse(&format!("r: {text}")).rules()[0].instances().len(), count, "{text}");
    }
}

#[test]
fn faults_are_named() {
    let deep = format!("r: {}a{} => a", "ineg(".repeat(100), ")".repeat(100));
    for (text, message) in [
        ("iadd(a, 0) => a", "expected `:`, found `(`"),
        ("r: iadd(a, 0)", "r: expected `=>`, found the end of the line"),
        ("r: plus(a, 0) => a", "r: `plus` is not an operation"),
        ("r: iadd(a) => a", "r: `iadd` takes 2 inputs, not 1"),
        ("r: iadd(a, 0) => b", "r: `b` is not bound by the pattern"),
        ("r: iadd(a, undef(b)) => a", "r: `b` is not bound by the pattern"),
        ("r: a => a", "r: a pattern starts with an operation, with no name or `!`"),
        ("r: fadd(a, 0) => a", "r: `fadd` takes float here: a float is written with a point"),
        ("r: flt(a, b) => a", "r: a value cannot have both 1 and 16 or 32 or 64 bits"),
        ("r: fdot2(a, b) => a", "r: `fdot2` does not work lane by lane, so rules cannot use it"),
        (
            "r: ineg(a) => a if ieq(a, 0)",
            "r: a guard can read `a` only if it is a constant, or through a fact",
        ),
        (
            "r: ineg(a) => ones(a)",
            "r: a fact belongs in a guard; only `bits` may also stand in a replacement",
        ),
        ("r: fneg(a) => a unless fast", "r: `fast` is not a float restriction or mode"),
        ("r: {iadd|ior}(a, {0|0|0}) => a", "each `{}` of a line must hold 2 alternatives, as the first does"),
        ("r: {iadd|ior(a, 0) => a", "`{` is not closed"),
        ("r: ineg(é) => a", "r: expected a name, found `é`"),
        ("r: ineg(a) => a\nr: inot(a) => a", "there is already a rule `r`"),
        ("op mad(a: int) -> int", "`mad` needs a namespace, as in `driver.mad`"),
        (
            "op t.f(a: int) -> int = ineg(b)\nr: t.f(a) => a",
            "r: in the meaning of `t.f`: `b` is not an input",
        ),
        ("op t.f(a: int) -> int = t.f(a)\nr: t.f(a) => a", "the expression is too large"),
        (&deep, "r: the expression is too large"),
    ] {
        let error = Rules::parse("test.rules", text).unwrap_err();
        assert!(error.message().ends_with(message), "{text}: {error}");
        assert_eq!(error.line(), text.lines().count());
    }
}

#[test]
fn sampling_refutes_wrong_rules_and_accepts_their_mended_forms() {
    for (wrong, mend) in [
        ("ilt(a, iadd(a, 1)) => true", "if ilt(imost(a), greatest)"),
        ("idiv(a, 2) => ishr(a, 1)", "if ige(ileast(a), 0)"),
        ("fadd(a, 0.0) => a unless flush", "zero"),
        ("fmul(a, 1.0) => a", "unless flush"),
        ("inot(flt(a, b)) => fge(a, b)", "unless nan"),
        ("fdiv(1.0, frcp(a)) => a unless zero nan inf flush", "inexact"),
        ("f2f16(a@32) => f2f16_rtne(a)", "unless rtz"),
        ("ishl(a@32, iand(b, 31)) => ishl(a, b)", "unless corners"),
    ] {
        let sample = |text: String| {
            parse(&text).rules()[0]
                .instances()
                .iter()
                .map(|instance| instance.sample(500))
                .sum::<Result<u64, _>>()
        };
        let counterexample = sample(format!("r: {wrong}")).expect_err(wrong);
        assert!(counterexample.to_string().contains("a@"), "{counterexample}");
        assert!(sample(format!("r: {wrong} {mend}")).unwrap() > 0, "{wrong}");
    }
}

#[test]
fn commuted_orders_are_generated_once_each() {
    for (text, forms) in [
        ("isub(a, 0) => a", 1),
        ("iadd(a, 0) => a", 2),
        ("iand(a, a) => a", 1),
        ("iadd(imul(a, b), imul(a, c)) => imul(a, iadd(b, c))", 4),
        ("ffma(a, 1.0, c) => fadd(a, c)", 2),
    ] {
        let code = parse(&format!("r: {text}")).to_rust("nacre_ir").unwrap();
        assert_eq!(code.matches("Form::new").count(), forms, "{text}");
    }
}

#[test]
fn a_query_speaks_of_the_declared_meaning() {
    let rules = parse("op toy.twice(a: int8) -> int8 = iadd(a, a)\nr: ishl(a, 1) => toy.twice(a)");
    let query = rules.rules()[0].instances()[0].query();
    assert!(query.is_complete());
    insta::assert_snapshot!(query.text(), @r"
    (declare-const ?a (_ BitVec 8))
    (define-fun t0 () (_ BitVec 32) (_ bv1 32))
    (define-fun t1 () (_ BitVec 8) (bvshl ?a (bvand ((_ extract 7 0) t0) (_ bv7 8))))
    (define-fun t2 () (_ BitVec 8) (bvadd ?a ?a))
    (assert (distinct t1 t2))
    ");
    let opaque = parse("op toy.twice(a: int8) -> int8\nr: ishl(a, 1) => toy.twice(a)");
    assert!(!opaque.rules()[0].instances()[0].query().is_complete());
}
