//! Statements and control flow.

use nacre::ir::{AluOp, Build, Construct, ConstructKind, FloatMode, Hint, Source, Stage, Value, ValueType};
use nacre::opcodes::{evaluate, float_to_bits};

use super::Generator;
use crate::recipe::Step;

/// The most times that a statement runs in one call of its function.
const MOST_TRIPS: usize = 40;
/// The most statements that one call statement runs in all.
const MOST_COST: usize = 400;

/// A construct that is being built.
pub(super) struct Open {
    construct: Construct,
    /// Whether a `continue` still lets the loop end.
    repeatable: bool,
    /// Whether the invocations that enter it all take one arm, and leave it only together.
    sealed: bool,
    /// Whether this arm is fallen into, so that nothing says which invocations are together.
    fallen_into: bool,
    /// The values that are defined on every way out of it so far.
    escaping: Option<Vec<Value>>,
    /// The lengths of the pool and of the bounded words on the way in.
    marks: (usize, usize),
}

#[derive(Clone, Copy)]
enum Statement {
    Assign,
    Swap,
    Observe,
    Store,
    Copy,
    Atomic,
    Exchange,
    Subgroup,
    Resource,
    Relaxed,
    OfStage,
    Matrices,
    Message,
    Call,
    If,
    Guard,
    Exit,
    Jump,
    Switch,
    SmallSwitch,
    Loop,
    Scope,
}

fn common_prefix(first: &mut Vec<Value>, second: &[Value]) {
    first.truncate(first.iter().zip(second).take_while(|(left, right)| left == right).count());
}

impl Generator<'_> {
    /// Whether the whole workgroup gets here together.
    pub(super) fn is_uniform(&self) -> bool {
        self.sealed && self.open.iter().all(|open| open.sealed)
    }

    pub(super) fn may_converge(&self) -> bool {
        !self.open.iter().any(|open| open.fallen_into)
    }

    pub(super) fn statements(&mut self, mut steps: &[Step]) {
        while let [step, rest @ ..] = steps
            && self.builder.is_reachable()
        {
            self.choices = crate::recipe::Choices::new(step.seed);
            self.cost += self.trips;
            let body = &rest[..rest.len().min(step.span.into())];
            steps = &rest[self.statement(step.depth, body)..];
        }
    }

    /// Builds a statement, and says how many steps of `body` it took.
    fn statement(&mut self, depth: u8, body: &[Step]) -> usize {
        let features = self.features;
        let when = |condition: bool, weight: usize| if condition { weight } else { 0 };
        let statement = self.choices.weighted(&[
            (22, Statement::Assign),
            (2, Statement::Swap),
            (14, Statement::Observe),
            (features.memory, Statement::Store),
            (features.memory / if features.locals { 2 } else { 4 }, Statement::Copy),
            (when(features.atomics, 8), Statement::Atomic),
            (when(features.barriers, 12), Statement::Exchange),
            (when(features.subgroups, 14), Statement::Subgroup),
            (when(features.resources, 25), Statement::Resource),
            (when(features.relaxed, 15), Statement::Relaxed),
            (when(!matches!(features.stage, Stage::Compute | Stage::Kernel), 25), Statement::OfStage),
            (when(features.matrices, 15), Statement::Matrices),
            (when(features.messages, 10), Statement::Message),
            (when(!self.callees.is_empty(), 10), Statement::Call),
            (features.branches, Statement::If),
            (features.branches / 4, Statement::Guard),
            (features.exits, Statement::Exit),
            (features.exits / 8, Statement::Jump),
            (features.switches, Statement::Switch),
            (features.switches / 2, Statement::SmallSwitch),
            (features.loops, Statement::Loop),
            (features.exits / 4, Statement::Scope),
        ]);
        let few = &body[..body.len() / 4];
        let taken = match statement {
            Statement::If if self.choices.chance(50) => few,
            Statement::Exit | Statement::Guard => few,
            Statement::If | Statement::Switch | Statement::Loop | Statement::Scope => body,
            _ => &[],
        };
        match statement {
            Statement::Swap => self.swap(),
            Statement::Observe => {
                let ty = features.number_type(&mut self.choices);
                let value = self.expression(ty, depth);
                self.observe(value);
            }
            Statement::Store => self.store(depth),
            Statement::Copy => self.copy(),
            Statement::Atomic => self.atomic(depth),
            Statement::Exchange if self.is_uniform() => self.exchange(),
            Statement::Subgroup if self.may_converge() => {
                let value = if self.choices.chance(20) {
                    self.placed_value()
                } else {
                    self.subgroup_operation(depth.min(1))
                };
                let value = self.remember(value);
                self.use_result(value);
            }
            Statement::Resource => {
                let value =
                    if self.choices.chance(30) { self.storage_image() } else { Some(self.read_resource()) };
                value.into_iter().for_each(|value| self.use_result(value));
            }
            Statement::Relaxed => {
                let value = self.through_relaxed(depth);
                let value = self.remember(value);
                self.use_result(value);
            }
            Statement::OfStage => self.stage_statement(),
            Statement::Matrices if self.is_uniform() => self.matrices(depth),
            Statement::Message if self.is_uniform() => self.message(),
            Statement::Call => self.call(depth.min(1)),
            Statement::If => self.branch(depth, taken),
            Statement::Guard => self.guard(taken),
            Statement::Exit => {
                let (condition, sealed) = self.condition(depth);
                self.enter(ConstructKind::If, Some(condition), sealed);
                if self.choices.chance(25) {
                    self.next_arm(None);
                }
                self.nested(taken);
                self.jump();
                self.close();
            }
            Statement::Jump if !self.open.is_empty() => self.jump(),
            Statement::Switch => self.switch(depth, taken),
            Statement::SmallSwitch => self.small_switch(),
            Statement::Loop => self.repeat_loop(taken),
            Statement::Scope => {
                let sealed = self.choices.chance(50);
                self.enter(ConstructKind::Scope, None, sealed);
                self.nested(taken);
                self.close();
            }
            _ => self.assign(depth),
        }
        taken.len()
    }

    /// Builds the statements of an arm, and goes on with the choices of the statement around them.
    fn nested(&mut self, steps: &[Step]) {
        if self.choices.chance(50) {
            self.settle();
        }
        let outer = self.choices.clone();
        self.statements(steps);
        self.choices = outer;
    }

    /// Builds an `if` with one arm, which is not known to be taken by all or none.
    pub(super) fn only_if(&mut self, condition: Source, arm: impl FnOnce(&mut Self)) {
        self.enter(ConstructKind::If, Some(condition), false);
        arm(self);
        self.close();
    }

    /// Shows the newest result whose use was put off, if it is still at hand.
    fn settle(&mut self) {
        if let Some(value) = self.deferred.pop().filter(|value| self.pool.contains(&value.value))
            && self.builder.is_reachable()
        {
            self.observe(value);
        }
    }

    /// Shows each such result, in only some of the invocations.
    pub(super) fn settle_under_branches(&mut self) {
        self.deferred.retain(|value| self.pool.contains(&value.value));
        while !self.deferred.is_empty() {
            let left_out = self.choices.below(4) as u64;
            let condition = self.with_constant(AluOp::Ine, self.who.into(), left_out);
            self.only_if(condition, Self::settle);
        }
    }

    pub(super) fn assign(&mut self, depth: u8) {
        let (slot, ty) = self.choices.pick(&self.slots);
        let mut value = self.expression(ty, depth);
        if ty.bits() > 1 && self.choices.chance(35) {
            let (old, op) =
                (self.builder.read_slot(slot), self.choices.pick(&[AluOp::Iadd, AluOp::Ixor, AluOp::Isub]));
            let combined = self.alu(op, &[old, value]);
            value = self.remember(combined);
        }
        self.builder.write_slot(slot, value);
    }

    /// Exchanges two slots, which makes phis that depend on each other.
    fn swap(&mut self) {
        let (first, second) = (self.choices.pick(&self.slots), self.choices.pick(&self.slots));
        let values = [second, first].map(|slot| self.builder.read_slot(slot.0));
        for ((slot, ty), value) in [first, second].into_iter().zip(values) {
            let value = self.convert(value, ty);
            self.builder.write_slot(slot, value);
        }
    }

    pub(super) fn use_result(&mut self, value: Source) {
        match self.choices.below(5) {
            0 => self.observe(value),
            1 => {
                let (slot, ty) = self.choices.pick(&self.slots);
                let value = self.convert(value, ty);
                self.builder.write_slot(slot, value);
            }
            2 | 3 => self.deferred.push(value),
            // It stays in the pool, where code in another construct may find it.
            _ => {}
        }
    }

    fn call(&mut self, depth: u8) {
        let callee = &self.callees[self.choices.below(self.callees.len())];
        if self.trips * callee.cost > MOST_COST || callee.convergent && !self.may_converge() {
            return;
        }
        self.cost += self.trips * callee.cost;
        self.convergent |= callee.convergent;
        let argument = |&ty: &ValueType| {
            if ty.is_number() { self.expression(ty, depth) } else { self.pointer_argument(ty) }
        };
        let arguments: Vec<Source> = callee.parameters.iter().map(argument).collect();
        let result = self.builder.call(callee.function, callee.result, &arguments);
        if callee.result == ValueType::BOOL && self.choices.chance(60) {
            self.only_if(result.into(), |this| {
                this.assign(depth);
                if this.choices.chance(30) {
                    this.jump();
                }
            });
        } else if callee.result != ValueType::Void {
            let result = self.remember(result);
            self.use_result(result);
        }
    }

    /// A condition, and whether it is sure to be the same in all invocations.
    fn condition(&mut self, depth: u8) -> (Source, bool) {
        let condition = match self.choices.below(100) {
            _ if self.choices.chance(if self.is_uniform() { 50 } else { 8 }) => {
                let word = self.uniform_word();
                let condition = self.resize(word, 1, false);
                return (self.remember(condition), true);
            }
            _ if self.choices.chance(self.features.decisions) => self.short_circuit(depth),
            0..15 => self.repeat(ValueType::BOOL),
            15..27 => self.known(ValueType::BOOL),
            27..50 => {
                let counter = self.choices.recent(&self.bounded).expect("the invocation's index").0;
                self.resize(counter, 1, false)
            }
            _ => self.expression(ValueType::BOOL, depth.clamp(1, 2)),
        };
        (self.remember(condition), false)
    }

    pub(super) fn enter(&mut self, kind: ConstructKind, operand: Option<Source>, sealed: bool) {
        let hint = if self.choices.chance(85) || kind == ConstructKind::Scope {
            Hint::Unspecified
        } else {
            self.choices.pick(Hint::ALL)
        };
        let (sealed, marks) = (sealed && self.is_uniform(), (self.pool.len(), self.bounded.len()));
        let construct = self.builder.open(kind, operand, hint);
        self.open.push(Open {
            construct,
            repeatable: false,
            sealed,
            fallen_into: false,
            escaping: None,
            marks,
        });
    }

    /// Notes that control goes from here to the merge block of the open construct at `level`.
    fn escape(&mut self, level: usize) {
        if self.builder.is_reachable() {
            common_prefix(self.open[level].escaping.get_or_insert_with(|| self.pool.clone()), &self.pool);
        }
    }

    pub(super) fn break_from(&mut self, level: usize) {
        self.escape(level);
        self.builder.break_from(self.open[level].construct);
    }

    /// Opens an `else`, or a case with these values, which may be the default.
    fn next_arm(&mut self, case: Option<(&[u64], bool)>) {
        let level = self.open.len() - 1;
        self.escape(level);
        self.pool.truncate(self.open[level].marks.0);
        self.bounded.truncate(self.open[level].marks.1);
        match case {
            Some((values, default)) => self.builder.open_case(values, default),
            None => self.builder.open_else(),
        }
    }

    pub(super) fn close(&mut self) {
        let level = self.open.len() - 1;
        let (construct, body) = (self.open[level].construct, self.builder.body());
        match body.kind(construct) {
            ConstructKind::Loop => {}
            ConstructKind::If if body.arms(construct).len() == 1 => {
                self.next_arm(None);
                self.escape(level);
            }
            _ => self.escape(level),
        }
        self.builder.close();
        let Open { escaping, marks, .. } = self.open.remove(level);
        self.pool = escaping.unwrap_or_else(|| self.pool[..marks.0].to_vec());
        self.bounded.truncate(marks.1);
    }

    /// Breaks, continues, returns or discards. Invocations that have parted cannot leave what is sealed.
    fn jump(&mut self) {
        if !self.builder.is_reachable() {
            return;
        }
        if self.choices.chance(20) && self.discard() {
            return;
        }
        let outermost =
            if self.is_uniform() { 0 } else { self.open.iter().take_while(|open| open.sealed).count() };
        let is_if =
            |level: &usize| self.builder.body().kind(self.open[*level].construct) == ConstructKind::If;
        let leaves_ifs = self.choices.chance(10);
        let levels: Vec<usize> =
            (outermost..self.open.len()).filter(|level| leaves_ifs || !is_if(level)).collect();
        let may_return = !self.sealed || self.is_uniform();
        if may_return && self.choices.chance(if levels.is_empty() { 70 } else { 15 }) {
            return self.leave(false);
        }
        match self.choices.recent(&levels) {
            Some(level) if self.open[level].repeatable && self.choices.chance(45) => {
                self.builder.continue_loop(self.open[level].construct);
            }
            Some(level) => self.break_from(level),
            None => {}
        }
    }

    fn branch(&mut self, depth: u8, body: &[Step]) {
        let (condition, sealed) = self.condition(depth);
        let (then, otherwise) =
            body.split_at(if self.choices.chance(40) { body.len() } else { body.len() / 2 });
        // A constant left in a slot by each arm is what jump threading looks for.
        let flag = self.choices.chance(30).then(|| self.choices.pick(&self.slots));
        self.enter(ConstructKind::If, Some(condition), sealed);
        for (arm, steps) in [then, otherwise].into_iter().enumerate() {
            if arm == 1 {
                self.next_arm(None);
            }
            self.nested(steps);
            if let Some((slot, ty)) = flag.filter(|_| self.choices.chance(85)) {
                let constant = self.literal(ty);
                self.builder.write_slot(slot, constant);
            }
        }
        self.close();
        if let Some((slot, _)) = flag {
            let merged = self.builder.read_slot(slot);
            self.remember(merged);
        }
    }

    /// A branch that protects an index or a divisor, so what is inside may not be speculated.
    fn guard(&mut self, body: &[Step]) {
        let (word, bound) = (self.known(ValueType::WORD), 1 + self.choices.below(3) as u32);
        let divides = self.choices.chance(40);
        let condition = if divides {
            self.with_constant(AluOp::Ine, word, 0)
        } else {
            self.with_constant(AluOp::Ult, word, bound.into())
        };
        self.enter(ConstructKind::If, Some(condition), false);
        let value = if divides {
            let (dividend, op) =
                (self.known(ValueType::WORD), self.choices.pick(&[AluOp::Udiv, AluOp::Umod]));
            self.alu(op, &[dividend, word])
        } else {
            self.bounded.push((word, bound));
            self.load()
        };
        let (slot, ty) = self.choices.pick(&self.slots);
        let value = self.convert(value, ty);
        self.builder.write_slot(slot, value);
        self.nested(body);
        self.close();
    }

    fn switch(&mut self, depth: u8, body: &[Step]) {
        let bits = if self.features.widths { self.choices.pick(&[8, 16, 32, 32, 64]) } else { 32 };
        let mut selector = self.expression(ValueType::number(bits, 1), depth.min(2));
        if self.choices.chance(self.features.decisions) {
            selector = self.way_out(bits);
        } else if self.choices.chance(70) {
            let mask = self.choices.pick(&[3, 7]);
            selector = self.with_constant(AluOp::Iand, selector, mask);
        }
        let mut unused = vec![0, 1, 2, 3, 4, 5, 6, 7, u64::MAX >> (64 - bits), 1 << (bits - 1)];
        let arms = 1 + self.choices.below(4);
        let default = self.choices.below(arms);
        self.enter(ConstructKind::Switch, Some(selector), false);
        let mut falls = false;
        for arm in 0..arms {
            let count = self.choices.below(2) + usize::from(arm != default);
            let values: Vec<u64> = (0..count)
                .map(|_| {
                    unused.remove(self.choices.below(unused.len()).min(self.choices.below(unused.len())))
                })
                .collect();
            self.next_arm(Some((&values, arm == default)));
            self.open.last_mut().expect("the switch").fallen_into = falls;
            self.nested(&body[body.len() * arm / arms..body.len() * (arm + 1) / arms]);
            if self.builder.is_reachable() && self.choices.chance(40) {
                self.assign(0);
            }
            falls = arm + 1 < arms && self.choices.chance(35);
            if falls {
                self.builder.fall_through();
            } else if self.choices.chance(self.features.exits) {
                self.jump();
            }
        }
        self.close();
    }

    /// A loop with a counter. Its test comes first or last, and its step first or last.
    fn repeat_loop(&mut self, body: &[Step]) {
        let most = (MOST_TRIPS / self.trips).max(1);
        let trips =
            if self.choices.chance(4) { 30 + self.choices.below(5) } else { self.choices.below(6) }.min(most);
        let plain = self.choices.chance(50);
        let (tests_last, steps_first) = (self.choices.chance(30), self.choices.chance(30));
        let counter = if plain { Counter::plain(trips) } else { Counter::odd(self, trips) };
        let dynamic = self.choices.chance(35);
        let uniform = !dynamic || self.choices.chance(40);
        let mut end = self.constant(counter.bits, counter.end);
        if dynamic && plain {
            let any = if uniform { self.uniform_word() } else { self.known(ValueType::WORD) };
            end = self.with_constant(AluOp::Umod, any, trips as u64 + 1);
        }
        let slot = self.builder.add_slot(ValueType::number(counter.bits, 1));
        let start = self.constant(counter.bits, counter.start);
        self.builder.write_slot(slot, start);

        let (outer_trips, sealed) = (self.trips, uniform && self.choices.chance(70));
        self.trips *= trips.max(1);
        self.enter(ConstructKind::Loop, None, sealed);
        let level = self.open.len() - 1;
        let count = self.builder.read_slot(slot);
        self.remember(count);
        let tests_last = tests_last && trips > 0;
        if !tests_last {
            self.exit_test(level, &counter, count, end);
        }
        if plain {
            self.bounded.push((count, trips.max(1) as u32));
        }
        let advance = |this: &mut Self| {
            let next = this.with_constant(counter.step.0, count, counter.step.1);
            this.builder.write_slot(slot, next);
            this.remember(next)
        };
        let next = steps_first.then(|| advance(self));
        self.open[level].repeatable = steps_first && !tests_last;
        // A scope around the body is how a `continue` gets to the step and the test.
        let scoped = self.choices.chance(50);
        if scoped {
            self.enter(ConstructKind::Scope, None, sealed);
        }
        self.nested(body);
        if scoped {
            self.close();
        }
        if self.builder.is_reachable() {
            let next = next.unwrap_or_else(|| advance(self));
            if tests_last {
                self.exit_test(level, &counter, next, end);
            }
        }
        self.close();
        self.trips = outer_trips;
        if self.builder.is_reachable() && self.choices.chance(40) {
            let last = self.builder.read_slot(slot);
            self.use_result(last);
        }
    }

    fn exit_test(&mut self, level: usize, counter: &Counter, count: Source, end: Source) {
        let operands = if counter.swapped { [end, count] } else { [count, end] };
        let mut condition = self.alu(counter.test, &operands);
        let mut exits_if = counter.exits_if;
        if self.choices.chance(15) {
            (condition, exits_if) = (self.alu(AluOp::Inot, &[condition]), !exits_if);
        }
        if !self.open[level].sealed && self.choices.chance(15) {
            let other = self.expression(ValueType::BOOL, 1);
            condition = self.alu(if exits_if { AluOp::Ior } else { AluOp::Iand }, &[condition, other]);
        }
        if !self.open[level].sealed && self.choices.chance(self.features.decisions) {
            condition = self.join_with_branch(condition, !exits_if, 0);
        }
        self.enter(ConstructKind::If, Some(condition), self.open[level].sealed);
        if !exits_if {
            self.next_arm(None);
        }
        self.break_from(level);
        self.close();
    }
}

/// How a loop counts: it ends when `test` of the count and `end` gives `exits_if`.
struct Counter {
    bits: u8,
    start: u64,
    step: (AluOp, u64),
    end: u64,
    test: AluOp,
    swapped: bool,
    exits_if: bool,
}

impl Counter {
    /// Up from zero, which makes the count an index.
    fn plain(trips: usize) -> Self {
        let (test, exits_if) = [(AluOp::Ult, false), (AluOp::Ilt, false), (AluOp::Uge, true)][trips % 3];
        Self { bits: 32, start: 0, step: (AluOp::Iadd, 1), end: trips as u64, test, swapped: false, exits_if }
    }

    /// Any start, step and test that happen to end the loop after `trips` trips, wrapping or not.
    fn odd(generator: &mut Generator<'_>, trips: usize) -> Self {
        use AluOp::*;
        let choices = &mut generator.choices;
        let floats = generator.features.floats && choices.chance(40);
        let bits = if generator.features.widths && !floats { choices.pick(&[8, 8, 16, 32, 64]) } else { 32 };
        let apply = |op, left: u64, right: u64| {
            let mut result = [0];
            evaluate(op, bits, &[&[left], &[right]], &mut result, FloatMode::default());
            result[0]
        };
        loop {
            let (mut start, any) = (choices.integer(bits), choices.integer(bits));
            let mut step = choices.pick(&[
                (Iadd, 1),
                (Iadd, 2),
                (Iadd, u64::MAX),
                (Iadd, any),
                (Isub, 1),
                (Isub, 3),
                (Ishl, 1),
                (Ushr, 1),
                (Imul, 3),
            ]);
            let mut tests = [Ieq, Ine, Ilt, Ige, Ult, Uge];
            if floats {
                let [first, stride] =
                    [(); 2].map(|()| float_to_bits(choices.pick(&[-1.0, 0.1, 0.25, 1.0, 3.0]), 32));
                (start, step, tests) =
                    (first, (choices.pick(&[Fadd, Fsub]), stride), [Flt, Flt, Fge, Fge, Feq, Fne]);
            }
            let counts: Vec<u64> =
                std::iter::successors(Some(start), |&count| Some(apply(step.0, count, step.1)))
                    .take(trips + 1)
                    .collect();
            let end = apply(Iadd, counts[trips], choices.pick(&[0, 0, 1, u64::MAX]));
            let (test, swapped) = (choices.pick(&tests), choices.chance(40));
            let verdict =
                |count: u64| if swapped { apply(test, end, count) } else { apply(test, count, end) } != 0;
            let exits_if = verdict(counts[trips]);
            if counts[..trips].iter().all(|&count| verdict(count) != exits_if) {
                return Self { bits, start, step, end, test, swapped, exits_if };
            }
        }
    }
}
