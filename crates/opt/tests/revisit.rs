//! A run that follows another looks only at what has changed, and misses nothing that this opens up.

use nacre_ir::{
    Build, Builder, Edit, Intrinsic, Module, Operation, Pass, PassContext, Source, Target, rebuild,
};
use nacre_opt::Optimize;

/// Optimizes `body`, has `new` replace each load of `@hole`, and gives the code after a run that follows.
/// A run that starts afresh must come to the same.
fn after(body: &str, new: fn(&mut Builder<'_>, Source) -> Source) -> String {
    let text = format!(
        "nacre 1
         var @hole: input u32 [Location 0, Flat]
         var @out: output u32 [Location 0]
         export fn @f(%x: 32, %y: 32) {{ %hole = load @hole; {body} }}"
    );
    let (mut module, mut context): (Module, _) = (text.parse().unwrap(), PassContext::new(Target::scalar()));
    let mut first = Optimize::default();
    first.share_work(false, 1);
    first.run(&mut module, &mut context).unwrap();
    let (globals, functions) = module.parts_mut();
    let old = functions.bodies_mut().next().unwrap();
    *old = rebuild(globals, old, |builder, _, instruction| match instruction.operation {
        Operation::Intrinsic(Intrinsic::LOAD) => {
            let x = builder.parameter(0, instruction.ty);
            new(builder, x.into()).into()
        }
        _ => Edit::Keep,
    });
    assert!(old.is_revisable());
    let mut afresh: Module = module.to_string().parse().unwrap();
    Optimize::default().run(&mut afresh, &mut context).unwrap();
    let mut second = Optimize::default();
    second.share_work(true, 0);
    assert!(second.run(&mut module, &mut context).unwrap());
    module.validate().unwrap();
    assert_eq!(module.to_string(), afresh.to_string());
    let text = module.to_string();
    text[text.find("export fn").unwrap()..].lines().skip(1).map(str::trim).collect::<Vec<_>>().join("; ")
}

fn seven(builder: &mut Builder<'_>, _: Source) -> Source {
    builder.integer(32, 7).into()
}

#[test]
fn a_new_constant_folds_through_a_chain_of_old_instructions() {
    let chain =
        "%a = imul %hole, %hole; %b = ixor %a, %hole; %c = umin %b, 99; %d = iadd %c, %a; store @out, %d";
    assert_eq!(after(chain, seven), "store @out, 103; }");
}

#[test]
fn a_rule_sees_new_arithmetic_under_an_old_instruction() {
    let plus_four = |builder: &mut Builder<'_>, x| {
        let four = builder.integer(32, 4);
        builder.iadd(x, four)
    };
    assert_eq!(
        after("%a = iadd %hole, 3; store @out, %a", plus_four),
        "%2: 32 = iadd %0, 7; store @out, %2; }"
    );
}

#[test]
fn an_old_instruction_meets_a_new_twin() {
    let code =
        after("%a = bit_count %x; %b = isub %a, %hole; store @out, %b", |builder, x| builder.bit_count(x));
    assert_eq!(code, "store @out, 0; }");
}

#[test]
fn a_branch_that_has_become_constant_goes() {
    let branch = "%c = ieq %hole, 7; if %c { store @out, %x } else { store @out, %y }";
    assert_eq!(after(branch, seven), "store @out, %0; }");
}

#[test]
fn a_branch_whose_work_has_died_goes() {
    let branch = "%c = ult %x, %y
                  if %c { %q = udiv %x, %y; %r = udiv %y, %q }
                  %p = phi then: %r, else: %x
                  %rest = isub %hole, 7; %none = imul %p, %rest; store @out, %none";
    assert_eq!(after(branch, seven), "store @out, 0; }");
}
