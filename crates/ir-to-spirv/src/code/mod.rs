//! The instructions of one function, as they are added to the current node of its graph.

mod memo;
mod numbers;

use hashbrown::HashSet;
use nacre_ir::{Flags, Relaxation};
use nacre_spirv::{Capability, Decoration, FPFastMathMode, Op, StorageClass, Writer};

use self::memo::Memo;
use crate::graph::{Exit, Graph, Node};
use crate::module::{Carrier, ModuleWriter, Pointer};
use crate::number::{Class, Id, Number, Shape, Words};
use crate::profile::Profile;

/// Something made from a number, which is worth making only once in a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Derived {
    Cast(Class),
    Lanes(u8, [u8; 4]),
    Regrouped(Shape),
}

/// What an instruction does with floats, which decides what can be said of its restrictions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FloatUse {
    /// It computes a float that could be contracted with another operation.
    Computes,
    /// It compares or converts, or has other effects.
    Reads,
    /// It hands a float on unchanged.
    Moves,
}

pub(crate) struct Code<'a, 'm> {
    pub(crate) module: &'a mut ModuleWriter<'m>,
    pub(crate) profile: &'m Profile,
    pub(crate) graph: Graph,
    locals: Writer,
    derived: Memo<(Id, Derived), Number>,
    shared: Memo<Words, Id>,
    /// The results that have `RelaxedPrecision`, which passes to their swizzles.
    relaxed: HashSet<Id>,
}

impl<'a, 'm> Code<'a, 'm> {
    pub(crate) fn new(module: &'a mut ModuleWriter<'m>) -> Self {
        let crosses_blocks = module.options.prefers_size;
        let graph = Graph::new(module.fresh());
        Self {
            profile: module.profile,
            module,
            graph,
            locals: Writer::new(),
            derived: Memo::new(crosses_blocks),
            shared: Memo::new(crosses_blocks),
            relaxed: HashSet::new(),
        }
    }

    /// Appends the function's blocks to `words`.
    pub(crate) fn finish(self, words: &mut Writer) {
        self.graph.finish(self.locals, words);
    }

    /// A node that is not open yet.
    pub(crate) fn node(&mut self) -> Node {
        self.graph.add(self.module.fresh())
    }

    /// Adds an instruction without a result.
    pub(crate) fn statement(&mut self, op: Op, operands: &[u32]) {
        self.graph.instructions().instruction(op, operands);
    }

    /// Adds an instruction with a result.
    pub(crate) fn op(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.module.fresh();
        self.graph.instructions().begin(op).word(ty).word(id).words(operands);
        id
    }

    /// The same for one that depends on its operands alone, unless it is at hand.
    pub(crate) fn shared(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let key: Words = [op.0.into(), ty].iter().chain(operands).copied().collect();
        self.shared.get(&self.graph, key.clone()).unwrap_or_else(|| {
            let id = self.op(op, ty, operands);
            self.shared.insert(&self.graph, key, id);
            id
        })
    }

    /// A composite of these parts, which is a constant if they all are.
    pub(crate) fn composite(&mut self, ty: Id, parts: &[Id]) -> Id {
        if parts.iter().all(|&part| self.module.is_constant(part)) {
            self.module.composite(ty, parts)
        } else {
            self.shared(Op::CompositeConstruct, ty, parts)
        }
    }

    /// Adds an instruction of an extended set.
    pub(crate) fn extended(&mut self, set: &'static str, number: u32, ty: Id, operands: &[u32]) -> Id {
        let words: Words = [self.module.import(set), number].iter().chain(operands).copied().collect();
        self.op(Op::ExtInst, ty, &words)
    }

    /// Ends the current node with an instruction that leaves the function, or ends the invocation.
    pub(crate) fn leave(&mut self, op: Op, operands: &[u32]) {
        self.graph.end(Exit::Leave(op, operands.into()));
    }

    /// A variable of this function.
    pub(crate) fn local(&mut self, pointee: Id) -> Pointer {
        let (ty, id) = (self.module.pointer_type(StorageClass::Function, pointee, 0), self.module.fresh());
        self.locals.instruction(Op::Variable, &[ty.id, id, StorageClass::Function.0]);
        Pointer { id, ty }
    }

    /// A variable that takes a value from one node to another.
    pub(crate) fn temporary(&mut self, carrier: Carrier) -> Id {
        let id = self.local(carrier.ty).id;
        if carrier.is_physical_pointer() {
            self.module.decorate(&[id], Decoration::AliasedPointer, &[]);
        }
        id
    }

    /// Lets a device compute `number` with 16 bits, if it has the very type that is relaxed: in any
    /// other, the decoration would cut off other bits. Its id must be the result of the one
    /// instruction that has the permission, and must stand for nothing else.
    pub(crate) fn relax(&mut self, number: Number, relaxation: Option<Relaxation>) {
        let Shape { class, bits, .. } = number.shape;
        if let (Some(id), 32) = (number.id(), bits)
            && relaxation.map(Class::of_relaxation) == Some(class)
        {
            self.mark_relaxed(id);
        }
    }

    fn mark_relaxed(&mut self, id: Id) {
        if self.relaxed.insert(id) {
            self.module.decorate(&[id], Decoration::RelaxedPrecision, &[]);
        }
    }

    /// Marks an instruction on floats with its restrictions, as far as the source's capabilities can.
    pub(crate) fn restrict(&mut self, id: Id, flags: Flags, usage: FloatUse) {
        if !self.profile.has(Capability::FloatControls2) {
            if usage == FloatUse::Computes && flags.intersects(Flags::PRECISE) {
                self.module.decorate(&[id], Decoration::NoContraction, &[]);
            }
            return;
        }
        // The decoration takes the place of the entry point's default, which may be stricter than
        // the flags of a move are: passes that make one need not give it any.
        let flags = match usage {
            FloatUse::Moves if flags.intersects(Flags::KEEP_SPECIALS) => Flags::EXACT,
            FloatUse::Moves => Flags::NONE,
            _ => flags,
        };
        if flags.intersects(Flags::EXACT) {
            let freedoms = [
                (Flags::KEEP_NAN, FPFastMathMode::NotNaN),
                (Flags::KEEP_INFINITY, FPFastMathMode::NotInf),
                (Flags::KEEP_SIGNED_ZERO, FPFastMathMode::NSZ),
                (Flags::NO_TRANSFORM, FPFastMathMode::AllowRecip),
                (Flags::NO_CONTRACTION, FPFastMathMode::AllowContract),
                (Flags::NO_REASSOCIATION, FPFastMathMode::AllowReassoc),
                (Flags::PRECISE, FPFastMathMode::AllowTransform),
            ];
            let allowed = freedoms.iter().filter(|(restriction, _)| !flags.intersects(*restriction));
            let mode = allowed.fold(0, |mode, (_, freedom)| mode | freedom.0);
            self.module.decorate(&[id], Decoration::FPFastMathMode, &[mode]);
        }
    }
}
