//! Statements that need whole subgroups: cooperative matrices, and waiting for another subgroup.

use nacre::ir::spirv::{CooperativeMatrixLayout, CooperativeMatrixUse, MemorySemantics, Scope};
use nacre::ir::{
    Access, AddressSpace, AluOp, Build, ConstructKind, Hint, Intrinsic, Scalar, Source, Stage, Type,
    TypeKind, Value, ValueType, VariableData,
};

use super::{Generator, SIGNALS, SUBGROUP_SIZE};

impl Generator<'_> {
    fn matrix_type(&mut self, usage: CooperativeMatrixUse) -> Type {
        let kind = TypeKind::CooperativeMatrix {
            element: Scalar::U32,
            scope: Scope::Subgroup,
            rows: 2,
            columns: 2,
            usage,
        };
        self.builder.globals_mut().types_mut().add(kind)
    }

    fn matrix(&mut self, usage: CooperativeMatrixUse, depth: u8) -> Source {
        use CooperativeMatrixUse as Use;
        let stored = self.matrix_type(usage);
        let ty = ValueType::Opaque(stored);
        let (intrinsic, operands, attributes) = match self.choices.below(if depth == 0 { 2 } else { 8 }) {
            0 => (Intrinsic::MATRIX_SPLAT, vec![self.uniform_word()], vec![]),
            1 => {
                let words = self.member_of(self.world.input, 0);
                let layout = self
                    .choices
                    .pick(&[CooperativeMatrixLayout::RowMajorKHR, CooperativeMatrixLayout::ColumnMajorKHR]);
                let operands = vec![self.builder.part(words, 0).into(), self.constant(32, 2)];
                (Intrinsic::MATRIX_LOAD, operands, vec![0, 0, 0, layout.0])
            }
            2 | 3 if usage == Use::MatrixAccumulatorKHR => {
                let operands =
                    [Use::MatrixAKHR, Use::MatrixBKHR, usage].map(|usage| self.matrix(usage, depth - 1));
                (Intrinsic::MATRIX_MULTIPLY_ADD, operands.into(), vec![0])
            }
            4 => (Intrinsic::MATRIX_SCALE, vec![self.matrix(usage, depth - 1), self.uniform_word()], vec![]),
            5 => {
                let operands =
                    vec![self.matrix(usage, depth - 1), self.known(ValueType::WORD), self.constant(32, 0)];
                (Intrinsic::MATRIX_INSERT, operands, vec![])
            }
            6 => {
                let variable = self
                    .builder
                    .globals_mut()
                    .add_variable(VariableData::new(AddressSpace::Function, stored));
                let (pointer, matrix) = (self.builder.variable(variable), self.matrix(usage, depth - 1));
                self.builder.store(pointer, matrix);
                let word = self.uniform_word();
                let condition = self.resize(word, 1, false);
                self.only_if(condition, |this| {
                    let other = this.matrix(usage, depth - 1);
                    this.builder.store(pointer, other);
                });
                return self.builder.load(pointer).into();
            }
            _ => {
                let op = self.choices.pick(&[AluOp::Iadd, AluOp::Isub, AluOp::Imul]);
                (
                    Intrinsic::MATRIX_BINARY,
                    [(); 2].map(|()| self.matrix(usage, depth - 1)).into(),
                    vec![op as u32],
                )
            }
        };
        self.builder.intrinsic(intrinsic, ty, &operands, &attributes).into()
    }

    /// Computes with matrices in the first subgroup, which is the one that is whole.
    pub(super) fn matrices(&mut self, depth: u8) {
        let is_first = self.with_constant(AluOp::Ult, self.who.into(), SUBGROUP_SIZE.into());
        self.only_if(is_first, |this| {
            let operands =
                [this.matrix(CooperativeMatrixUse::MatrixAccumulatorKHR, depth), this.constant(32, 0)];
            let element = this.builder.intrinsic(Intrinsic::MATRIX_EXTRACT, ValueType::WORD, &operands, &[]);
            this.unrepeatable.push(element);
            let element = this.remember(element);
            this.use_result(element);
            this.settle_under_branches();
        });
    }

    pub(super) fn memory_barrier(&mut self, memory: MemorySemantics) {
        let mut semantics = MemorySemantics::AcquireRelease | memory;
        if self.features.memory_model {
            semantics = semantics | MemorySemantics::MakeAvailable | MemorySemantics::MakeVisible;
        }
        let scope = if self.features.stage == Stage::Compute { Scope::Workgroup } else { Scope::Device };
        self.builder.intrinsic(Intrinsic::MEMORY_BARRIER, ValueType::Void, &[], &[scope.0, semantics.0]);
    }

    /// The attributes of an access that other invocations' accesses are ordered with.
    fn coherent(&self, direction: Access) -> [u32; 3] {
        match self.features.memory_model {
            true => [(Access::NON_PRIVATE | direction).bits(), 0, Scope::Workgroup.0],
            false => [Access::COHERENT.bits(), 0, 0],
        }
    }

    fn load_signal(&mut self, pointer: Value) -> Source {
        let attributes = self.coherent(Access::MAKE_VISIBLE);
        self.builder.intrinsic(Intrinsic::LOAD, ValueType::WORD, &[pointer.into()], &attributes).into()
    }

    fn store_signal(&mut self, pointer: Value, value: Source) {
        let attributes = self.coherent(Access::MAKE_AVAILABLE);
        self.builder.intrinsic(Intrinsic::STORE, ValueType::Void, &[pointer.into(), value], &attributes);
    }

    /// One invocation sends a word and raises a flag, and the other subgroup waits for that.
    pub(super) fn message(&mut self) {
        if self.trips > 1 || self.signals + 2 > SIGNALS {
            return;
        }
        let all = self.member_of(self.world.signals, 0);
        let [word, flag] = [0, 1].map(|index| self.builder.part(all, self.signals + index));
        self.signals += 2;
        let (sender, is_atomic) = (self.choices.pick(&[0, SUBGROUP_SIZE]), self.choices.chance(30));
        let (one, atomic) = (self.constant(32, 1), [Scope::Workgroup.0, 0]);
        let sends = self.with_constant(AluOp::Ieq, self.who.into(), sender.into());
        self.only_if(sends, |this| {
            let value = this.known(ValueType::WORD);
            this.observe(value);
            let value = this.with_constant(AluOp::Ior, value, 1);
            this.store_signal(word, value);
            this.memory_barrier(MemorySemantics::UniformMemory);
            match is_atomic {
                true => {
                    _ = this.builder.intrinsic(
                        Intrinsic::ATOMIC_STORE,
                        ValueType::Void,
                        &[flag.into(), one],
                        &atomic,
                    )
                }
                false => this.store_signal(flag, one),
            }
        });
        let waits = self.with_constant(
            if sender == 0 { AluOp::Uge } else { AluOp::Ult },
            self.who.into(),
            SUBGROUP_SIZE.into(),
        );
        self.only_if(waits, |this| {
            let repeat = this.builder.open(ConstructKind::Loop, None, Hint::Unspecified);
            let seen = match is_atomic {
                true => this
                    .builder
                    .intrinsic(Intrinsic::ATOMIC_LOAD, ValueType::WORD, &[flag.into()], &atomic)
                    .into(),
                false => this.load_signal(flag),
            };
            let is_raised = this.with_constant(AluOp::Ine, seen, 0);
            this.builder.open_if(is_raised);
            this.builder.break_from(repeat);
            this.builder.close();
            this.builder.close();
            this.memory_barrier(MemorySemantics::UniformMemory);
            let received = this.load_signal(word);
            this.observe(received);
        });
    }
}
