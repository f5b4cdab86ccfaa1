//! Control flow of every shape, interpreted before and after it is lowered.

use fastrand::Rng;
use nacre_interp::Interpreter;
use nacre_ir::spirv::{BuiltIn, Decoration, ExecutionMode, Scope};
use nacre_ir::{
    AddressSpace, Body, Build, Builder, Construct, ConstructKind, EntryPoint, Extent, FunctionData,
    Intrinsic, Module, Operation, Pass, PassContext, Scalar, Slot, Source, Stage, TypeKind, Value, ValueType,
    VariableData,
};
use nacre_lower::{Lowering, has_simple_control_flow};

const INVOCATIONS: u32 = 16;

/// Each invocation keeps a hash of the path that it takes, and of who takes it too.
struct Program<'a> {
    builder: Builder<'a>,
    random: Rng,
    hash: Slot,
    /// Where the hash is stored.
    places: Vec<Value>,
    open: Vec<Construct>,
    buffer: Value,
    invocation: Value,
}

impl Program<'_> {
    fn step(&mut self) -> Source {
        let builder = &mut self.builder;
        let (hash, truth) = (builder.read_slot(self.hash), builder.boolean(true));
        let ballot = builder.intrinsic(
            Intrinsic::BALLOT,
            ValueType::number(32, 4),
            &[truth.into()],
            &[Scope::Subgroup.0],
        );
        let (factor, shift) = (builder.constant(32, &[self.random.u64(..) | 1]), builder.integer(32, 13));
        let sum = builder.iadd(hash, ballot.lane(0));
        let product = builder.imul(sum, factor);
        let high = builder.ushr(product, shift);
        let hash = builder.ixor(product, high);
        builder.write_slot(self.hash, hash);
        builder.store(self.places[self.random.u64(..self.places.len() as u64) as usize], hash);
        hash
    }

    fn choice(&mut self, count: i64) -> Source {
        let (hash, count) = (self.step(), self.builder.integer(32, count));
        self.builder.umod(hash, count)
    }

    fn open_if(&mut self, odds: i64) -> Construct {
        let (choice, zero) = (self.choice(odds), self.builder.integer(32, 0));
        let condition = self.builder.ieq(choice, zero);
        self.builder.open_if(condition)
    }

    fn list(&mut self, depth: u32) {
        let places = self.places.len();
        for _ in 0..self.random.u64(..4) {
            match self.random.u64(..if depth == 0 { 2 } else { 9 }) {
                0 => drop(self.step()),
                1 => self.places.push(self.builder.element(self.buffer, self.invocation)),
                kind => self.construct(kind, depth - 1),
            }
        }
        self.places.truncate(places);
        if self.builder.is_reachable() && self.random.u64(..3) == 0 {
            match self.open.get(self.random.u64(..self.open.len() as u64 + 1) as usize) {
                Some(&target)
                    if self.builder.body().kind(target) == ConstructKind::Loop
                        && self.random.u64(..2) == 0 =>
                {
                    self.builder.continue_loop(target);
                }
                Some(&target) => self.builder.break_from(target),
                None => self.builder.return_void(),
            }
        }
    }

    fn construct(&mut self, kind: u64, depth: u32) {
        if !self.builder.is_reachable() {
            return;
        }
        let mut outlives = None;
        match kind {
            2..=4 => {
                let construct = self.open_if(2);
                self.open.push(construct);
                self.list(depth);
                self.builder.open_else();
                self.list(depth);
            }
            5 | 6 => {
                self.open.push(self.builder.open_scope());
                outlives = Some(self.builder.element(self.buffer, self.invocation));
                self.list(depth);
            }
            7 => {
                let repeat = self.builder.open_loop();
                self.open.push(repeat);
                outlives = Some(self.builder.element(self.buffer, self.invocation));
                self.open_if(3);
                match self.open[self.random.u64(..self.open.len() as u64) as usize] {
                    outer if self.random.u64(..4) == 0 => self.builder.break_from(outer),
                    _ => self.builder.break_from(repeat),
                }
                self.builder.close();
                self.list(depth);
            }
            _ => {
                let selector = self.choice(7);
                self.open.push(self.builder.open_switch(selector));
                let default = self.random.u64(..5);
                for case in 0..4 {
                    self.builder
                        .open_case(&[case, case + 4][..1 + self.random.u64(..2) as usize], case == default);
                    self.list(depth.min(1));
                    if self.random.u64(..3) == 0 {
                        self.builder.fall_through();
                    }
                }
            }
        }
        self.builder.close();
        self.open.pop();
        self.places.extend(outlives);
    }
}

fn module_of(seed: u64, build: impl FnOnce(&mut Program<'_>)) -> Module {
    let mut module = Module::default();
    let types = module.globals_mut().types_mut();
    let element = types.vector(Scalar::U32, 1);
    let words = types.add(TypeKind::Array { element, length: Some(INVOCATIONS), stride: Extent::Bytes(4) });
    let mut buffer = VariableData::new(AddressSpace::Storage, words);
    buffer.decorations.set(Decoration::Binding, 0);
    let buffer = module.globals_mut().add_variable(buffer);
    let mut builder = Builder::new(module.globals_mut());
    let invocation = builder.intrinsic(
        Intrinsic::LOAD_SYSTEM_VALUE,
        ValueType::WORD,
        &[],
        &[BuiltIn::LocalInvocationIndex.0],
    );
    let (hash, buffer) = (builder.add_slot(ValueType::WORD), builder.variable(buffer));
    builder.write_slot(hash, invocation);
    let places = vec![builder.element(buffer, invocation)];
    let mut program =
        Program { builder, random: Rng::with_seed(seed), hash, places, open: Vec::new(), buffer, invocation };
    build(&mut program);
    program.step();
    let mut main = FunctionData::default();
    main.body = Some(program.builder.finish());
    let mut entry = EntryPoint::new("main", Stage::Compute, module.functions_mut().add(main));
    entry.modes.add(ExecutionMode::LocalSize, &[INVOCATIONS, 1, 1]);
    module.entry_points_mut().push(entry);
    module
}

fn outcome(module: &Module) -> Vec<u8> {
    let mut interpreter = Interpreter::new(module, 0).unwrap_or_else(|error| panic!("{error}\n{module}"));
    interpreter.set_buffer(0, 0, vec![0; 4 * INVOCATIONS as usize]);
    interpreter.dispatch([1, 1, 1]).unwrap();
    assert!(!interpreter.acted_on_undefined(), "{module}");
    interpreter.buffer(0, 0).unwrap().to_vec()
}

fn body(module: &Module) -> &Body {
    module.functions().bodies().next().unwrap()
}

fn check(original: &Module) -> Module {
    let mut module = original.clone();
    Lowering::ControlFlow.run(&mut module, &mut PassContext::default()).unwrap();
    let (before, after) = (body(original), body(&module));
    let loops = |body: &Body| body.constructs().filter(|&it| body.kind(it) == ConstructKind::Loop).count();
    assert!(has_simple_control_flow(after), "{module}");
    assert_eq!(loops(after), loops(before));
    assert!(!after.values().any(|it| after.operation(it) == Operation::Phi && !after.ty(it).is_number()));
    assert!(outcome(&module) == outcome(original), "{original}\n{module}");
    module
}

#[test]
fn random_shapes_keep_their_results_and_their_reconvergence() {
    for seed in 0..600 {
        check(&module_of(seed, |program| {
            (0..2).for_each(|kind| program.construct(2 + (seed + kind) % 7, 3))
        }));
    }
}

/// Lowers on a small stack, and checks that the result grows in step with the input.
fn check_large(build: fn(&mut Program<'_>)) {
    let work = move || {
        let original = module_of(0, build);
        let module = check(&original);
        assert!(body(&module).values().count() < 2 * body(&original).values().count());
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn many_early_returns() {
    check_large(|program| {
        for _ in 0..5000 {
            program.open_if(2000);
            program.builder.return_void();
            program.builder.close();
        }
    });
}

#[test]
fn many_cases() {
    check_large(|program| {
        let selector = program.choice(5100);
        program.builder.open_switch(selector);
        for case in 0..5000 {
            program.builder.open_case(&[case], case == 77);
            program.step();
            if case % 5 == 1 || case > 4000 {
                program.builder.fall_through();
            }
        }
        program.builder.close();
    });
}

#[test]
fn deep_nesting() {
    check_large(|program| {
        for _ in 0..1000 {
            program.open_if(300);
            program.builder.open_else();
            program.open_if(500);
            program.builder.return_void();
            program.builder.close();
        }
        for _ in 0..1000 {
            program.step();
            program.builder.close();
        }
    });
}

/// Long runs of exits inside other constructs, which is where nesting has to be cut short.
#[test]
fn long_random_lists() {
    for seed in 0..20 {
        check(&module_of(seed, |program| {
            program.open.push(program.builder.open_scope());
            program.open.push(program.builder.open_scope());
            for _ in 0..120 {
                let guard = program.open_if(30);
                program.open.push(guard);
                program.list(1);
                program.open.pop();
                program.builder.close();
            }
            for _ in 0..2 {
                program.builder.close();
                program.step();
            }
        }));
    }
}
