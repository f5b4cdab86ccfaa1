//! The ways in which a source language decides something, which jump threading and flattening look for.

use nacre::ir::{AluOp, ConstructKind, Hint, Source, ValueType};

use super::Generator;

impl Generator<'_> {
    /// `a && b` or `a || b`, with a branch around `b`. Either may be another such condition.
    pub(super) fn short_circuit(&mut self, depth: u8) -> Source {
        let nests = depth > 0 && self.choices.chance(35);
        let first = if nests { self.short_circuit(depth - 1) } else { self.known(ValueType::BOOL) };
        let is_and = self.choices.chance(50);
        self.join_with_branch(first, is_and, depth)
    }

    /// The same with `first` for `a`.
    pub(super) fn join_with_branch(&mut self, first: Source, is_and: bool, depth: u8) -> Source {
        let slot = self.builder.add_slot(ValueType::BOOL);
        // glslang's phi takes `a` itself, and DXC's a constant.
        let skipped = if self.choices.chance(50) { first } else { self.constant(1, (!is_and).into()) };
        self.builder.write_slot(slot, skipped);
        let is_open = if is_and { first } else { self.alu(AluOp::Inot, &[first]) };
        self.only_if(is_open, |this| {
            let second = match this.choices.below(2) {
                _ if depth > 0 && this.choices.chance(35) => this.short_circuit(depth - 1),
                0 => this.load(),
                _ => this.input_word(),
            };
            let second = this.convert(second, ValueType::BOOL);
            this.builder.write_slot(slot, second);
            this.maybe_assign();
        });
        self.builder.read_slot(slot)
    }

    /// Gives the decision a side effect, so that other phis stand beside its own.
    fn maybe_assign(&mut self) {
        if self.choices.chance(50) {
            self.assign(0);
        }
    }

    fn test_of_input(&mut self) -> Source {
        let word = if self.choices.chance(50) { self.input_word() } else { self.known(ValueType::WORD) };
        let bound = 1 + self.choices.below(3) as u64;
        self.with_constant(AluOp::Ult, word, bound)
    }

    /// Opens a function that answers a question: `if (...) return false;`, a few times.
    pub(super) fn return_early(&mut self) {
        for _ in 0..=self.choices.below(3) {
            let condition = self.test_of_input();
            self.only_if(condition, |this| {
                if this.choices.chance(30) {
                    let seen = this.known(ValueType::WORD);
                    this.observe(seen);
                }
                let verdict = this.literal(ValueType::BOOL);
                this.builder.return_value(verdict);
            });
        }
    }

    /// A small number that says by which way a scope was left, as a state machine's next state does.
    pub(super) fn way_out(&mut self, bits: u8) -> Source {
        let slot = self.builder.add_slot(ValueType::number(bits, 1));
        let choose = |this: &mut Self| {
            let state = this.choices.below(4) as u64;
            let state = this.constant(bits, state);
            this.builder.write_slot(slot, state);
            this.maybe_assign();
        };
        self.enter(ConstructKind::Scope, None, false);
        let level = self.open.len() - 1;
        for _ in 0..=self.choices.below(2) {
            let condition = self.test_of_input();
            self.only_if(condition, |this| {
                choose(this);
                this.break_from(level);
            });
        }
        choose(self);
        self.close();
        self.builder.read_slot(slot)
    }

    /// A switch whose arms only choose values.
    pub(super) fn small_switch(&mut self) {
        let any = if self.choices.chance(50) { self.input_word() } else { self.known(ValueType::WORD) };
        let selector = self.with_constant(AluOp::Iand, any, 7);
        let (arms, mut unused) = (1 + self.choices.below(4), vec![0, 1, 2, 3, 4, 5, 6, 7]);
        let default = self.choices.below(arms);
        // They are made first, so that no arm has an instruction.
        let mut assignments = Vec::new();
        for _ in 0..=self.choices.below(2) {
            let (slot, ty) = self.choices.pick(&self.slots);
            for arm in 0..arms {
                match self.choices.below(5) {
                    0 => {}
                    1 | 2 => assignments.push((arm, slot, self.literal(ty))),
                    _ => assignments.push((arm, slot, self.known(ty))),
                }
            }
        }
        self.builder.open(ConstructKind::Switch, Some(selector), Hint::Unspecified);
        for arm in 0..arms {
            let count = self.choices.below(2) + usize::from(arm != default);
            let values: Vec<u64> =
                (0..count).map(|_| unused.remove(self.choices.below(unused.len()))).collect();
            self.builder.open_case(&values, arm == default);
            for &(_, slot, value) in assignments.iter().filter(|assignment| assignment.0 == arm) {
                self.builder.write_slot(slot, value);
            }
        }
        self.builder.close();
    }
}
