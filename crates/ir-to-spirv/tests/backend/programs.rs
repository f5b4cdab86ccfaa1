//! Seeded programs that jump every way the IR can, and record the path that they take.

use nacre_ir::{Build, Builder, Construct, ConstructKind, Module, Slot, Source, Value, ValueType};

/// The words of the buffer.
pub(crate) const WORDS: usize = 4;

const SHELL: &str = "nacre 1
struct $Data [Block] { words: array<u32, 4, stride 4> offset 0 }
var @data: storage $Data [Binding 0, DescriptorSet 0]
entry compute @main [LocalSize 1 1 1]
fn @main() {}
";

struct Generator<'a> {
    builder: Builder<'a>,
    random: fastrand::Rng,
    slots: [Slot; 3],
    /// Counts the trips of all loops, so that each ends.
    trips: Slot,
    /// The constructs that a jump may name.
    open: Vec<Construct>,
    /// How many times those have been set aside.
    nesting: u32,
    words: Value,
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.random.u32(..bound as u32) as usize
    }

    fn number(&mut self, bound: usize) -> Value {
        let number = self.below(bound);
        self.builder.integer(32, number as i64)
    }

    fn any(&mut self) -> Source {
        let slot = self.slots[self.below(3)];
        self.builder.read_slot(slot)
    }

    fn bits(&mut self, mask: i64) -> Source {
        let (source, shift, mask) = (self.any(), self.number(20), self.builder.integer(32, mask));
        let shifted = self.builder.ushr(source, shift);
        self.builder.iand(shifted, mask)
    }

    fn condition(&mut self) -> Source {
        let bit = self.bits(1);
        self.builder.i2b1(bit)
    }

    fn mix(&mut self) {
        let (slot, other, salt) = (self.slots[self.below(3)], self.any(), self.number(1 << 30));
        let (old, factor) = (self.builder.read_slot(slot), self.builder.integer(32, 0x9e37_79b1));
        let (product, salted) = (self.builder.imul(old, factor), self.builder.ixor(other, salt));
        let new = self.builder.iadd(product, salted);
        self.builder.write_slot(slot, new);
    }

    fn finish(&mut self) {
        for (index, slot) in (0..).zip(self.slots) {
            let (pointer, value) = (self.builder.part(self.words, index), self.builder.read_slot(slot));
            self.builder.store(pointer, value);
        }
    }

    fn jump(&mut self) {
        let choice = self.below(4 * self.open.len() + 1);
        match self.open.get(choice / 4) {
            Some(&target)
                if choice.is_multiple_of(2) && self.builder.body().kind(target) == ConstructKind::Loop =>
            {
                self.builder.continue_loop(target)
            }
            Some(&target) => self.builder.break_from(target),
            None => {
                self.finish();
                self.builder.return_void();
            }
        }
    }

    fn list(&mut self) {
        for _ in 0..self.below(4) {
            if self.builder.is_reachable() {
                self.statement();
            }
        }
        if self.builder.is_reachable() && !self.open.is_empty() && self.below(5) == 0 {
            self.jump();
        }
    }

    fn inside(&mut self, construct: Construct, fill: impl FnOnce(&mut Self)) {
        self.open.push(construct);
        fill(self);
        self.open.pop();
        self.builder.close();
    }

    fn scope(&mut self) {
        let construct = self.builder.open_scope();
        self.inside(construct, Self::list);
    }

    fn leave_if(&mut self, condition: Source, leave: impl FnOnce(&mut Self)) {
        self.builder.open_if(condition);
        leave(self);
        self.builder.close();
    }

    /// Statements that jump only among themselves, or return.
    fn self_contained(&mut self) {
        if self.nesting < 2 {
            let outer = std::mem::take(&mut self.open);
            self.nesting += 1;
            self.list();
            self.nesting -= 1;
            self.open = outer;
        }
    }

    fn repeat(&mut self) {
        let construct = self.builder.open_loop();
        self.inside(construct, |this| {
            let (trips, one, most) =
                (this.builder.read_slot(this.trips), this.builder.integer(32, 1), this.number(40));
            let (next, done) = (this.builder.iadd(trips, one), this.builder.ult(most, trips));
            this.builder.write_slot(this.trips, next);
            this.leave_if(done, |this| this.builder.break_from(construct));
            if this.below(2) == 0 {
                return this.list();
            }
            // The shape of a loop with a continue construct.
            this.scope();
            if this.builder.is_reachable() {
                this.mix();
                this.self_contained();
                if this.builder.is_reachable() && this.below(2) == 0 {
                    let condition = this.condition();
                    this.leave_if(condition, |this| this.builder.break_from(construct));
                }
            }
        });
    }

    fn statement(&mut self) {
        match self.below(if self.open.len() < 5 - self.nesting as usize { 8 } else { 4 }) {
            0..=2 => self.mix(),
            3 => {
                let condition = self.condition();
                self.leave_if(condition, Self::jump);
            }
            4 => self.scope(),
            5 => self.repeat(),
            6 => {
                let condition = self.condition();
                let construct = self.builder.open_if(condition);
                self.inside(construct, |this| {
                    this.list();
                    this.builder.open_else();
                    this.list();
                });
            }
            _ => {
                let (selector, default) = (self.bits(3), self.below(3));
                let construct = self.builder.open_switch(selector);
                self.inside(construct, |this| {
                    for case in 0..3 {
                        this.builder.open_case(&[case as u64], case == default);
                        this.list();
                        if case < 2 && this.builder.is_reachable() && this.below(3) == 0 {
                            this.builder.fall_through();
                        }
                    }
                });
            }
        }
    }
}

pub(crate) fn program(seed: u64) -> Module {
    let mut module: Module = SHELL.parse().unwrap();
    let (data, main) = (module.globals().variables().next().unwrap().0, module.entry_points()[0].function);
    let mut builder = Builder::new(module.globals_mut());
    let block = builder.variable(data);
    let words = builder.member(block, 0);
    let [first, second, third, trips] = [0, 1, 2, 3].map(|index| {
        let (slot, pointer) = (builder.add_slot(ValueType::WORD), builder.part(words, index));
        let word = builder.load(pointer);
        builder.write_slot(slot, word);
        slot
    });
    let mut generator = Generator {
        builder,
        random: fastrand::Rng::with_seed(seed),
        slots: [first, second, third],
        trips,
        open: Vec::new(),
        nesting: 0,
        words,
    };
    for _ in 0..6 {
        if generator.builder.is_reachable() {
            generator.statement();
        }
    }
    if generator.builder.is_reachable() {
        generator.finish();
    }
    let body = generator.builder.finish();
    module.functions_mut()[main].body = Some(body);
    module
}

/// The buffer before a run.
pub(crate) fn input(seed: u64) -> Vec<u8> {
    let words: [u32; WORDS] = [0x9e37_79b9, 0x85eb_ca6b, 0xc2b2_ae35, 0];
    words.iter().flat_map(|word| word.wrapping_mul(2 * seed as u32 + 1).to_le_bytes()).collect()
}
