//! Random bodies with every kind of control flow, for checking analyses against their definitions.

use nacre_ir::{Build, Builder, Construct, ConstructKind, FunctionData, Module, Parameter, Slot, ValueType};

struct Generator<'a> {
    builder: Builder<'a>,
    random: fastrand::Rng,
    slots: Vec<Slot>,
    open: Vec<Construct>,
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.random.u32(..bound as u32) as usize
    }

    fn slot(&mut self) -> Slot {
        let index = self.below(self.slots.len());
        self.slots[index]
    }

    fn arm(&mut self) {
        for _ in 0..=self.below(3) {
            self.statement();
        }
        if self.open.is_empty() || !self.builder.is_reachable() {
            return;
        }
        let index = self.below(self.open.len());
        let target = self.open[index];
        match self.below(12) {
            0..4 => self.builder.break_from(target),
            4 | 5 if self.builder.body().kind(target) == ConstructKind::Loop => {
                self.builder.continue_loop(target)
            }
            6 => self.builder.return_void(),
            _ => {}
        }
    }

    fn statement(&mut self) {
        if !self.builder.is_reachable() {
            return;
        }
        let (left, right, result) = (self.slot(), self.slot(), self.slot());
        let (left, right) = (self.builder.read_slot(left), self.builder.read_slot(right));
        let construct = match if self.open.len() < 4 { self.below(9) } else { 9 } {
            0..3 => {
                let condition = self.builder.ult(left, right);
                self.builder.open_if(condition)
            }
            3 => self.builder.open_loop(),
            4 => self.builder.open_scope(),
            5 => self.builder.open_switch(left),
            _ => {
                let sum = self.builder.iadd(left, right);
                return self.builder.write_slot(result, sum);
            }
        };
        self.open.push(construct);
        match self.builder.body().kind(construct) {
            ConstructKind::If => {
                self.arm();
                self.builder.open_else();
                self.statement();
            }
            ConstructKind::Switch => (0..2).for_each(|case| {
                self.builder.open_case(&[case], false);
                self.arm();
                if self.below(2) == 0 {
                    self.builder.fall_through();
                }
            }),
            _ => self.arm(),
        }
        self.open.pop();
        self.builder.close();
    }
}

/// A module of one function.
pub(crate) fn module(seed: u64) -> Module {
    let mut module = Module::default();
    let mut builder = Builder::new(module.globals_mut());
    let slots: Vec<Slot> = (0..3).map(|_| builder.add_slot(ValueType::WORD)).collect();
    for (index, &slot) in (0..).zip(&slots) {
        let start =
            if index == 0 { builder.parameter(0, ValueType::WORD) } else { builder.integer(32, index) };
        builder.write_slot(slot, start);
    }
    let mut generator =
        Generator { builder, random: fastrand::Rng::with_seed(seed), slots, open: Vec::new() };
    (0..3).for_each(|_| generator.arm());
    let mut function = FunctionData::default();
    function.parameters.push(Parameter::new(ValueType::WORD));
    function.body = Some(generator.builder.finish());
    module.functions_mut().add(function);
    module.validate().unwrap();
    module
}
