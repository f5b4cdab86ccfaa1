//! The builder: inferred sizes, control flow, slots, and editing a finished body.

use nacre_ir::{
    AluOp, Body, Build, Builder, Cursor, Edit, Flags, FunctionData, Intrinsic, Linkage, Module, Operation,
    Parameter, Source, ValueType, rewrite,
};

/// A validated module whose one function takes a condition and a word, and returns a word.
fn module(build: impl FnOnce(&mut Builder<'_>, Source, Source) -> Source) -> Module {
    let mut module = Module::default();
    let mut builder = Builder::new(module.globals_mut());
    let (condition, word) = (builder.parameter(0, ValueType::BOOL), builder.parameter(1, ValueType::WORD));
    let result = build(&mut builder, condition.into(), word.into());
    builder.return_value(result);
    let mut function = FunctionData::default();
    function.body = Some(builder.finish());
    function.parameters = vec![Parameter::new(ValueType::BOOL), Parameter::new(ValueType::WORD)];
    (function.name, function.result, function.linkage) = (Some("f".into()), ValueType::WORD, Linkage::Export);
    module.functions_mut().add(function);
    module.validate().unwrap();
    module
}

fn body(module: &Module) -> &Body {
    module.functions().bodies().next().unwrap()
}

fn phi_count(module: &Module) -> usize {
    body(module).blocks().flat_map(|block| body(module).phis(block)).count()
}

#[test]
fn sizes_come_from_the_table() {
    module(|builder, condition, word| {
        let halves = builder.constant(16, &[1, 2, 3]);
        let shifted = builder.ishl(halves, word);
        assert_eq!(builder.ty(shifted), ValueType::number(16, 3));
        let less = builder.ult(shifted, halves);
        assert_eq!(builder.ty(less), ValueType::number(1, 3));
        let chosen = builder.bcsel(condition, shifted, halves);
        let wide = builder.u2f64(chosen);
        let dot = builder.fdot3(wide, wide);
        assert_eq!(builder.ty(dot), ValueType::number(64, 1));
        builder.f2u32(dot)
    });
}

#[test]
fn a_derivative_is_an_intrinsic_and_only_floats_are_restricted() {
    module(|builder, _, word| {
        builder.set_flags(Flags::EXACT);
        let slope = builder.fddx(word);
        assert_eq!(builder.body().operation(slope.value), Operation::Intrinsic(Intrinsic::DDX));
        let (float, integer) = (builder.fneg(slope), builder.ineg(slope));
        assert_eq!(
            [float, integer].map(|source| builder.body().flags(source.value)),
            [Flags::EXACT, Flags::NONE]
        );
        integer
    });
}

#[test]
fn slots_become_phis_only_where_paths_disagree() {
    let module = module(|builder, condition, word| {
        let [changing, steady, unread] = [(); 3].map(|()| builder.add_slot(ValueType::WORD));
        [changing, steady].into_iter().for_each(|slot| builder.write_slot(slot, word));
        let repeat = builder.open_loop();
        builder.open_switch(word);
        builder.open_case(&[1], false);
        let (old, step) = (builder.read_slot(changing), builder.read_slot(steady));
        let sum = builder.iadd(old, step);
        builder.write_slot(changing, sum);
        builder.write_slot(unread, sum);
        builder.fall_through();
        builder.open_case(&[2], false);
        builder.open_if(condition);
        builder.break_from(repeat);
        builder.close();
        builder.close();
        builder.close();
        builder.read_slot(changing)
    });
    insta::assert_snapshot!(module);
    assert_eq!(phi_count(&module), 3);
}

#[test]
fn a_long_row_of_conditional_writes_needs_no_stack() {
    let build = || {
        module(|builder, condition, word| {
            let slot = builder.add_slot(ValueType::WORD);
            builder.write_slot(slot, word);
            for number in 0..20_000 {
                builder.open_if(condition);
                let number = builder.integer(32, number);
                builder.write_slot(slot, number);
                builder.close();
            }
            builder.read_slot(slot)
        })
    };
    let module = std::thread::Builder::new().stack_size(128 << 10).spawn(build).unwrap().join().unwrap();
    assert_eq!(phi_count(&module), 20_000);
}

#[test]
fn what_follows_a_jump_is_left_out() {
    let module = module(|builder, condition, word| {
        builder.return_value(word);
        let never = builder.open_if(condition);
        let negated = builder.ineg(word);
        builder.break_from(never);
        builder.close();
        negated
    });
    assert_eq!(body(&module).blocks().len(), 1);
    assert_eq!(body(&module).blocks().flat_map(|block| body(&module).instructions(block)).count(), 0);
}

#[test]
fn a_rewrite_can_insert_control_flow() {
    let mut module = module(|builder, _, word| {
        let quotient = builder.udiv(word, word);
        builder.ineg(quotient)
    });
    let guard = |module: &mut Module, op| {
        rewrite(
            module,
            |_, instruction| instruction.operation == Operation::Alu(op),
            |builder, instruction| {
                let zero = builder.integer(32, 0);
                let safe = builder.ine(instruction.operands[1], zero);
                builder.open_if(safe);
                let quotient = builder.emit(instruction);
                Edit::from(builder.close_with(quotient, zero))
            },
        )
    };
    assert!(!guard(&mut module, AluOp::Idiv));
    assert!(guard(&mut module, AluOp::Udiv));
    module.validate().unwrap();
    insta::assert_snapshot!(module);
}

#[test]
fn edits_keep_use_counts_exact() {
    let mut module = module(|builder, _, word| {
        let square = builder.imul(word, word);
        builder.iadd(square, square)
    });
    let (globals, functions) = module.parts_mut();
    let body = functions.iter_mut().next().unwrap().1.body.as_mut().unwrap();
    let square = body.first(nacre_ir::Block::ENTRY).unwrap();
    let word = body.operand(square, 0);
    let negated = Cursor::before(globals, body, square).ineg(word).value;
    body.replace_uses(|value| (value == square).then_some(negated));
    body.remove(square);
    assert_eq!([word, negated].map(|value| body.use_count(value)), [1, 2]);
    assert!(!body.has(square));
    module.validate().unwrap();
}

#[test]
fn a_constant_is_made_once_however_the_body_grows() {
    let mut module = Module::default();
    let mut builder = Builder::new(module.globals_mut());
    let mut made = Vec::new();
    for number in 0..100 {
        made.push(builder.integer(32, number));
        let again: Vec<_> = (0..=number).map(|earlier| builder.integer(32, earlier)).collect();
        assert_eq!(again, made);
    }
    assert_eq!(builder.finish().value_bound(), 100);
}
