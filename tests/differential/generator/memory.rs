//! Places in memory, and the statements that use them.

use nacre::ir::spirv::{MemorySemantics, Scope};
use nacre::ir::{
    Access, AddressSpace, AluOp, Build, Intrinsic, Scalar, Source, Stage, Type, TypeKind, Types, Value,
    ValueType, Variable, VariableData,
};

use super::world::{INPUT_WORDS, TRACE_WORDS};
use super::{Generator, INVOCATIONS};

/// A pointer from which places are reached.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pointer: Value,
    writable: bool,
}

impl Root {
    pub(super) fn writable(pointer: Value) -> Self {
        Self { pointer, writable: true }
    }

    pub(super) fn read_only(pointer: Value) -> Self {
        Self { pointer, writable: false }
    }
}

/// Whether one type can be copied to the other.
fn alike(types: &Types, left: Type, right: Type) -> bool {
    if types.value_type(left).is_some() {
        return types.value_type(left) == types.value_type(right)
            && types.scalar(left) == types.scalar(right);
    }
    let part = |ty, index| types.part(ty, index).unwrap();
    std::mem::discriminant(&types[left]) == std::mem::discriminant(&types[right])
        && types.part_count(left) == types.part_count(right)
        && (0..types.part_count(left).unwrap_or(0))
            .all(|index| alike(types, part(left, index), part(right, index)))
}

impl Generator<'_> {
    pub(super) fn types(&self) -> &Types {
        self.builder.globals().types()
    }

    fn pointee(&self, pointer: Value) -> Type {
        self.builder.ty(pointer).pointer().expect("a pointer").1
    }

    pub(super) fn member_of(&mut self, variable: Variable, member: u32) -> Value {
        let block = self.builder.variable(variable);
        self.builder.member(block, member)
    }

    /// The invocation's record, through any view of the buffer.
    fn own_record(&mut self) -> Value {
        let view = self.choices.pick(&self.world.buffers);
        let mut block = self.builder.variable(view);
        if self.features.pointers && self.features.stage != Stage::Kernel && self.choices.chance(30) {
            let field = self.member_of(self.world.push_constants, 1);
            let address = self.builder.load(field);
            block = self.builder.cast(address, AddressSpace::Physical, self.pointee(block), 32);
        }
        let records = self.builder.member(block, 1);
        self.builder.element(records, self.who)
    }

    pub(super) fn add_global_roots(&mut self) {
        let table = self.builder.variable(self.world.table);
        self.roots.push(Root { pointer: table, writable: false });
        for &variable in &self.world.private {
            if self.choices.chance(50) {
                let pointer = self.builder.variable(variable);
                self.roots.push(Root::writable(pointer));
            }
        }
        let member = 1 + self.choices.below(self.world.types.len()) as u32;
        for _ in 0..1 + self.choices.below(3) {
            let record = self.own_record();
            let member =
                if self.choices.chance(70) { member } else { 1 + member % self.world.types.len() as u32 };
            let pointer = self.builder.member(record, member);
            self.roots.push(Root::writable(pointer));
        }
        self.add_stage_roots();
        if self.features.barriers {
            let shared = self.builder.variable(self.world.shared);
            let pointer = self.builder.element(shared, self.who);
            if self.is_main {
                self.fill(pointer, false);
            }
            self.roots.push(Root::writable(pointer));
        }
    }

    pub(super) fn add_locals(&mut self) {
        let (least, favorite) =
            (2 * usize::from(self.features.locals), self.choices.pick(&self.world.types[1..]));
        for _ in 0..if self.features.memory > 0 { least + self.choices.below(4 - least) } else { 0 } {
            let boolean = self.builder.globals_mut().types_mut().vector(Scalar::Bool, 1);
            let ty = match self.choices.below(10) {
                0 => boolean,
                1..7 if self.features.locals => favorite,
                _ => self.choices.pick(&self.world.types),
            };
            let pointer = self.new_variable(AddressSpace::Function, ty);
            // One that is never written again is a table.
            self.roots.push(Root { pointer, writable: self.choices.chance(70) });
        }
        if self.features.memory > 0 && self.choices.chance(15) {
            self.add_copy_of_uniforms();
        }
    }

    /// A local copy may be indexed by anything, unlike push constants themselves.
    fn add_copy_of_uniforms(&mut self) {
        let block =
            self.choices.pick(&[self.world.input, self.world.push_constants, self.world.push_constants]);
        let (words, types) = (self.member_of(block, 0), self.builder.globals_mut().types_mut());
        let element = types.vector(Scalar::U32, 1);
        let ty =
            types.add(TypeKind::Array { element, length: Some(INPUT_WORDS), stride: Default::default() });
        let copy = self.builder.globals_mut().add_variable(VariableData::new(AddressSpace::Function, ty));
        let copy = self.builder.variable(copy);
        if self.choices.chance(60) {
            self.emit_copy(copy, words);
        } else {
            for index in 0..INPUT_WORDS {
                let (target, source) = (self.builder.part(copy, index), self.builder.part(words, index));
                let word = self.builder.load(source);
                self.builder.store(target, word);
            }
        }
        self.roots.push(Root::read_only(copy));
    }

    fn new_variable(&mut self, space: AddressSpace, ty: Type) -> Value {
        let variable = self.builder.globals_mut().add_variable(VariableData::new(space, ty));
        let pointer = self.builder.variable(variable);
        let constants = self.choices.chance(50);
        match self.place_like(ty, false).filter(|_| self.choices.chance(40)) {
            Some(source) => self.emit_copy(pointer, source),
            None if self.features.undefined && self.choices.chance(30) => {}
            None => self.fill(pointer, constants),
        }
        pointer
    }

    /// Stores to every part of a place.
    pub(super) fn fill(&mut self, pointer: Value, constants: bool) {
        let ty = self.pointee(pointer);
        if let Some(number) = self.types().value_type(ty) {
            let value = if constants { self.literal(number) } else { self.known(number) };
            return self.builder.store(pointer, value);
        }
        for index in 0..self.types().part_count(ty).unwrap_or(0) {
            let part = self.builder.part(pointer, index);
            self.fill(part, constants);
        }
    }

    /// A word that differs between invocations, and that no optimizer can know.
    pub(super) fn input_word(&mut self) -> Source {
        let inputs = self.member_of(self.world.input, 1);
        let own = self.builder.element(inputs, self.who);
        let word = self.builder.part(own, self.choices.below(INPUT_WORDS as usize) as u32);
        self.builder.load(word).into()
    }

    /// A word that is the same in all invocations.
    pub(super) fn uniform_word(&mut self) -> Source {
        let block = self.choices.pick(&[self.world.input, self.world.push_constants]);
        let words = self.member_of(block, 0);
        let word = self.builder.part(words, self.choices.below(INPUT_WORDS as usize) as u32);
        self.builder.load(word).into()
    }

    pub(super) fn index(&mut self, count: u32) -> Source {
        let fitting: Vec<(Source, u32)> =
            self.bounded.iter().copied().filter(|known| known.1 <= count).collect();
        if let Some((index, bound)) = self.choices.recent(&fitting).filter(|_| self.choices.chance(65)) {
            let (last, room) =
                (self.constant(32, u64::from(count) - 1), self.choices.below((count - bound) as usize + 1));
            return match self.choices.below(10) {
                0 | 1 => self.alu(AluOp::Isub, &[last, index]),
                2..6 if room > 0 => self.with_constant(AluOp::Iadd, index, room as u64),
                6 if self.features.widths => {
                    let bits = self.choices.pick(&[16, 64]);
                    self.resize(index, bits, false)
                }
                _ => index,
            };
        }
        if !self.choices.chance(self.features.dynamic_indices) {
            let index = self.choices.below(count as usize);
            return self.constant(32, index as u64);
        }
        let any = self.known(ValueType::WORD);
        // An index that never gets to the end lets an array shrink.
        let count = if self.choices.chance(20) { count.min(2) } else { count };
        let index = match self.choices.below(3) {
            0 => self.with_constant(AluOp::Umin, any, u64::from(count) - 1),
            _ if count.is_power_of_two() => self.with_constant(AluOp::Iand, any, u64::from(count) - 1),
            _ => self.with_constant(AluOp::Umod, any, count.into()),
        };
        self.bounded.push((index, count));
        index
    }

    fn descend(&mut self, pointer: Value) -> Value {
        let ty = self.pointee(pointer);
        let count = self.types().part_count(ty).expect("something with parts");
        if let TypeKind::Struct(_) = self.types()[ty] {
            return self.builder.member(pointer, self.choices.below(count as usize) as u32);
        }
        let index = self.index(count);
        self.builder.element(pointer, index)
    }

    /// A scalar or a vector inside `pointer`, and now and then one lane.
    fn leaf(&mut self, mut pointer: Value) -> Value {
        loop {
            match self.types().value_type(self.pointee(pointer)) {
                Some(number) if number.lanes() == 1 || self.choices.chance(65) => return pointer,
                _ => pointer = self.descend(pointer),
            }
        }
    }

    fn root(&mut self, writable: bool) -> Value {
        let roots = self.roots.iter().filter(|root| root.writable || !writable);
        let mut pointers: Vec<Value> = roots.map(|root| root.pointer).collect();
        let is_private = |pointer: &Value| {
            self.builder.ty(*pointer).pointer().is_some_and(|(space, _)| space.is_private())
        };
        if self.features.locals && self.choices.chance(85) && pointers.iter().any(is_private) {
            pointers.retain(is_private);
        }
        self.choices.recent(&pointers).expect("the buffer is a root")
    }

    /// Whether `whole` is, or has a part that is, like `wanted`.
    fn holds(&self, whole: Type, wanted: Type) -> bool {
        let types = self.types();
        let mut parts =
            types.element(whole).into_iter().chain(types.members(whole).iter().map(|member| member.ty));
        alike(types, whole, wanted) || parts.any(|part| self.holds(part, wanted))
    }

    pub(super) fn place_like(&mut self, wanted: Type, writable: bool) -> Option<Value> {
        for _ in 0..4 {
            let mut pointer = self.root(writable);
            while self.holds(self.pointee(pointer), wanted) {
                if alike(self.types(), self.pointee(pointer), wanted) {
                    return Some(pointer);
                }
                pointer = self.descend(pointer);
            }
        }
        None
    }

    pub(super) fn load(&mut self) -> Source {
        let root = self.root(false);
        let pointer = self.leaf(root);
        let pointer = self.reroute(pointer, false);
        let ty = self.types().value_type(self.pointee(pointer)).expect("a number");
        let attributes = self.access_to(pointer);
        let value = self.builder.intrinsic(Intrinsic::LOAD, ty, &[pointer.into()], &attributes);
        self.remember(value)
    }

    /// The attributes of a load or a store, which for a buffer may make it volatile.
    fn access_to(&mut self, pointer: Value) -> [u32; 3] {
        let space = self.builder.ty(pointer).pointer().expect("a pointer").0;
        let is_buffer = matches!(space, AddressSpace::Storage | AddressSpace::Physical);
        [if is_buffer { self.maybe_volatile() } else { Access::NONE }.bits(), 0, 0]
    }

    pub(super) fn maybe_volatile(&mut self) -> Access {
        if self.features.volatile && self.choices.chance(50) { Access::VOLATILE } else { Access::NONE }
    }

    pub(super) fn store(&mut self, depth: u8) {
        let root = self.root(true);
        let pointer = self.leaf(root);
        let pointer = self.reroute(pointer, true);
        let ty = self.types().value_type(self.pointee(pointer)).expect("a number");
        let mut value = self.expression(ty, depth);
        if self.choices.chance(25) {
            let old = self.builder.load(pointer).into();
            let op = if ty.bits() == 1 { AluOp::Ixor } else { AluOp::Iadd };
            value = if self.choices.chance(15) { old } else { self.alu(op, &[old, value]) };
        }
        let attributes = self.access_to(pointer);
        self.builder.intrinsic(Intrinsic::STORE, ValueType::Void, &[pointer.into(), value], &attributes);
    }

    fn emit_copy(&mut self, target: Value, source: Value) {
        self.builder.intrinsic(Intrinsic::COPY, ValueType::Void, &[target.into(), source.into()], &[0; 6]);
    }

    pub(super) fn copy(&mut self) {
        let mut target = self.root(true);
        while self.types().value_type(self.pointee(target)).is_none() && self.choices.chance(35) {
            target = self.descend(target);
        }
        if let Some(source) = self.place_like(self.pointee(target), false) {
            self.emit_copy(target, source);
        }
    }

    /// A whole variable to pass for a pointer parameter. One may be passed twice.
    pub(super) fn pointer_argument(&mut self, ty: ValueType) -> Source {
        let fitting = self.roots.iter().filter(|root| root.writable && self.builder.ty(root.pointer) == ty);
        let fitting: Vec<Value> = fitting.map(|root| root.pointer).collect();
        let (space, pointee) = ty.pointer().expect("a pointer");
        let pointer = self.choices.recent(&fitting).unwrap_or_else(|| {
            let pointer = self.new_variable(space, pointee);
            // Further on, it is known to be initialized only if this code always runs.
            if self.open.is_empty() {
                self.roots.push(Root::writable(pointer));
            }
            pointer
        });
        pointer.into()
    }

    /// Makes all of `value`, or some of its lanes, part of the program's result.
    pub(super) fn observe(&mut self, value: Source) {
        let (ty, record) = (self.builder.ty(value), self.own_record());
        let trace = self.builder.member(record, 0);
        let pointer = self.builder.part(trace, self.choices.below(TRACE_WORDS as usize) as u32);
        let mut hash = self.choices.chance(85).then(|| self.builder.load(pointer).into());
        for lane in 0..ty.lanes() {
            if lane > 0 && self.choices.chance(25) {
                continue;
            }
            let mut halves = vec![value.lane(lane)];
            if ty.bits() == 64 {
                halves.push(self.with_constant(AluOp::Ushr, halves[0], 32));
            }
            for half in halves {
                let word = self.resize(half, 32, false);
                hash = Some(hash.map_or(word, |hash| {
                    let spread = self.with_constant(AluOp::Imul, hash, 31);
                    self.alu(AluOp::Iadd, &[spread, word])
                }));
            }
        }
        self.builder.store(pointer, hash.expect("the first lane counts"));
    }

    pub(super) fn atomic(&mut self, depth: u8) {
        let value = self.expression(ValueType::WORD, depth);
        let attributes = |op: AluOp| [Scope::Device.0, 0, op as u32];
        let commutative = [AluOp::Iadd, AluOp::Ixor, AluOp::Umax, AluOp::Imin];
        if self.choices.chance(30) {
            let (view, which) = (self.choices.pick(&self.world.buffers), self.choices.below(4));
            let counters = self.member_of(view, 0);
            let counter = self.builder.part(counters, which as u32).into();
            self.builder.intrinsic(
                Intrinsic::ATOMIC,
                ValueType::WORD,
                &[counter, value],
                &attributes(commutative[which]),
            );
            return;
        }
        let word = self.builder.globals_mut().types_mut().vector(Scalar::U32, 1);
        let is_shared = |ty: ValueType| {
            ty.pointer().is_some_and(|(space, _)| {
                matches!(space, AddressSpace::Storage | AddressSpace::Physical | AddressSpace::Workgroup)
            })
        };
        let pointer = self.place_like(word, true).filter(|&pointer| is_shared(self.builder.ty(pointer)));
        let pointer = Source::from(pointer.unwrap_or_else(|| {
            let record = self.own_record();
            let trace = self.builder.member(record, 0);
            self.descend(trace)
        }));
        let old = if self.choices.chance(25) {
            let expected = self.known(ValueType::WORD);
            let operands = [pointer, value, expected];
            self.builder.intrinsic(
                Intrinsic::ATOMIC_COMPARE_EXCHANGE,
                ValueType::WORD,
                &operands,
                &[Scope::Device.0, 0, 0],
            )
        } else {
            let op = self.choices.pick(&[
                AluOp::Iadd,
                AluOp::Imov,
                AluOp::Iand,
                AluOp::Ior,
                AluOp::Umin,
                AluOp::Imax,
            ]);
            self.builder.intrinsic(Intrinsic::ATOMIC, ValueType::WORD, &[pointer, value], &attributes(op))
        };
        self.remember(old);
    }

    fn barrier(&mut self) {
        let semantics = MemorySemantics::AcquireRelease
            | MemorySemantics::WorkgroupMemory
            | MemorySemantics::UniformMemory;
        let attributes = [Scope::Workgroup.0, Scope::Workgroup.0, semantics.0];
        self.builder.intrinsic(Intrinsic::CONTROL_BARRIER, ValueType::Void, &[], &attributes);
    }

    /// The part of `twin` that `part` is of `whole`.
    fn same_part(&mut self, part: Value, whole: Value, twin: Value) -> Value {
        if part == whole {
            return twin;
        }
        let body = self.builder.body();
        let (operation, ty, mut operands) =
            (body.operation(part), body.ty(part), body.operands(part).to_vec());
        operands[0] = self.same_part(operands[0].value, whole, twin).into();
        self.builder.emit(nacre::ir::Instruction::new(operation, ty, &operands)).value
    }

    /// Reads what another invocation has written, between two barriers, and maybe again.
    pub(super) fn exchange(&mut self) {
        let distance = 1 + self.choices.below(2) as u64 * 3;
        // The optimizer can tell the next record from its own, so only a barrier holds it back.
        let reads_next = self.choices.chance(40);
        let other = if reads_next {
            self.with_constant(AluOp::Iadd, self.who.into(), 1)
        } else if self.choices.chance(70) {
            let beyond = self.with_constant(AluOp::Iadd, self.who.into(), distance);
            self.with_constant(AluOp::Umod, beyond, INVOCATIONS.into())
        } else {
            self.constant(32, distance)
        };
        let all = match reads_next || self.choices.chance(70) {
            true => self.builder.variable(self.world.shared),
            false => self.member_of(self.world.buffers[0], 1),
        };
        let (record, own_record) = (self.builder.element(all, other), self.builder.element(all, self.who));
        let theirs = self.leaf(record);
        let own = self.same_part(theirs, record, own_record);
        let ty = self.types().value_type(self.pointee(own)).expect("a number");
        for _ in 0..=self.choices.below(2) {
            if self.choices.chance(70) {
                let offer = self.expression(ty, 1);
                self.builder.store(own, offer);
            }
            self.barrier();
            let value = self.builder.load(theirs);
            self.barrier();
            self.unrepeatable.push(value);
            // Nothing is ever written to the spare record after the last.
            let exists = self.with_constant(AluOp::Ult, other, INVOCATIONS.into());
            let fallback = self.literal(ty);
            let value = self.alu(AluOp::Bcsel, &[exists, value.into(), fallback]);
            let value = self.remember(value);
            self.observe(value);
        }
    }
}
