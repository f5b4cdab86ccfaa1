//! What a pointer or a handle inherits from where it came from: `Volatile`, `Coherent`, `NonUniform`.
//!
//! ```text
//! %p = OpAccessChain %flags 0      member 0 is Volatile, so %p is
//! %q = OpSelect %c %p %other       and so is %q
//!      OpFunctionCall %f %q        and every parameter or phi of that storage class may be
//! ```
//!
//! The answers go into each id's [`Definition`], as if it had been decorated. Lowering then asks
//! only the operand of an access. A module that has none of these decorations skips this pass.

use hashbrown::HashMap;
use nacre_ir::Flags;
use nacre_spirv::{Capability, Decoration, Instruction, Op, Scope, StorageClass};

use super::{Definition, Index, Kind, Marks, Note};
use crate::ty::{Sort, Ty};

/// The memory that a value may lead to: that of one storage class, or any.
type Reach = Option<StorageClass>;

#[derive(Clone, Copy)]
struct Heritage {
    /// `VOLATILE` and `COHERENT`.
    marks: Marks,
    is_non_uniform: bool,
}

impl Heritage {
    const NONE: Self = Self { marks: Marks::empty(), is_non_uniform: false };

    fn of(definition: &Definition) -> Self {
        Self {
            marks: definition.marks & Marks::ORDERED,
            is_non_uniform: definition.flags.contains(Flags::NON_UNIFORM),
        }
    }

    fn with(self, other: Self) -> Self {
        Self { marks: self.marks | other.marks, is_non_uniform: self.is_non_uniform || other.is_non_uniform }
    }
}

struct Tracer<'i, 'a> {
    index: &'i mut Index<'a>,
    /// With descriptor heaps, any descriptor that is not a fixed one may differ between invocations.
    has_heaps: bool,
    /// The qualifiers of the values that have gone where they are not followed.
    escaped: Vec<(Reach, Marks)>,
    /// The qualifiers of each member, for the structs that have any.
    members: HashMap<u32, Vec<Marks>>,
}

impl Index<'_> {
    /// Completes the qualifiers and the `NON_UNIFORM` of each pointer and handle in the functions.
    pub(super) fn trace_provenance(&mut self) {
        let has_heaps = self.features.capabilities.contains(Capability::DescriptorHeapEXT);
        if !(has_heaps || self.has_non_uniform || self.qualifiers.intersects(Marks::ORDERED)) {
            return;
        }
        let mut tracer = Tracer { index: self, has_heaps, escaped: Vec::new(), members: HashMap::new() };
        for position in 0..tracer.index.variables.len() {
            tracer.escape_initializer(tracer.index.variables[position]);
        }
        // What has escaped may turn up earlier in the module. Each further visit needs a qualifier
        // that is new to a storage class, so there are few: one without any escape, and mostly two.
        loop {
            let before = tracer.escaped.clone();
            tracer.visit_functions();
            if tracer.escaped == before {
                return;
            }
        }
    }
}

impl Tracer<'_, '_> {
    fn visit_functions(&mut self) {
        for position in 0..self.index.functions.len() {
            let words = self.index.functions[position].words.clone();
            let code = self.index.reader.at(words.start as usize).flatten();
            code.take_while(|instruction| instruction.offset() < words.end as usize)
                .for_each(|instruction| self.visit(&instruction));
        }
        // Last, since a phi may stand before the values that it takes.
        for position in 0..self.index.moves.len() {
            self.escape(self.index.moves[position].value);
        }
    }

    fn definition(&self, id: u32) -> &Definition {
        &self.index.definitions[id as usize]
    }

    /// Whether a value of `ty` is a pointer or a handle, or holds one.
    fn leads_to_memory(&self, ty: Ty) -> bool {
        match ty.sort {
            Sort::Pointer | Sort::Handle => true,
            Sort::Array | Sort::Struct => self.index.facts(ty).has_pointers || !self.index.facts(ty).is_plain,
            _ => false,
        }
    }

    fn reach(&self, ty: Ty) -> Reach {
        match ty.sort {
            Sort::Handle => Some(StorageClass::UniformConstant),
            // A kernel casts between storage classes.
            Sort::Pointer if !self.index.is_kernel => Some(self.index.storage_class(ty)),
            _ => None,
        }
    }

    fn escape(&mut self, id: u32) {
        let definition = self.definition(id);
        let marks = definition.marks & Marks::ORDERED;
        if marks.is_empty() || definition.kind == Kind::Type || !self.leads_to_memory(definition.ty) {
            return;
        }
        let reach = self.reach(definition.ty);
        match self.escaped.iter_mut().find(|entry| entry.0 == reach) {
            Some(entry) => entry.1 |= marks,
            None => self.escaped.push((reach, marks)),
        }
    }

    fn escape_initializer(&mut self, variable: u32) {
        if let Ok((_, Some(initializer))) = self.index.variable_content(variable) {
            self.escape(initializer);
        }
    }

    /// What has to be assumed of a `ty` whose origin is not followed.
    fn unknown(&self, ty: Ty) -> Heritage {
        let reach = self.reach(ty);
        let alike =
            self.escaped.iter().filter(|entry| reach.is_none() || entry.0.is_none() || entry.0 == reach);
        Heritage { marks: alike.map(|entry| entry.1).collect(), is_non_uniform: false }
    }

    /// What the pointers and handles among `ids` pass on.
    fn union<'w>(&self, ids: impl IntoIterator<Item = &'w u32>) -> Heritage {
        let definitions = ids.into_iter().map(|&id| self.definition(id));
        let sources = definitions.filter(|definition| self.leads_to_memory(definition.ty));
        sources.map(Heritage::of).fold(Heritage::NONE, Heritage::with)
    }

    fn visit(&mut self, instruction: &Instruction<'_>) {
        let (op, arguments) = (instruction.op(), instruction.arguments());
        match op {
            Op::Store => self.escape(arguments[1]),
            Op::FunctionCall | Op::ReturnValue | Op::ConvertPtrToU => {
                arguments.iter().for_each(|&id| self.escape(id))
            }
            Op::Bitcast if self.definition(instruction.words()[2]).ty.sort != Sort::Pointer => {
                self.escape(arguments[0])
            }
            Op::Variable | Op::UntypedVariableKHR => self.escape_initializer(instruction.words()[2]),
            _ => {}
        }
        let Some(id) = instruction.result() else { return };
        let ty = self.definition(id).ty;
        if self.leads_to_memory(ty) {
            let heritage = self.heritage(op, id, ty, arguments);
            let definition = &mut self.index.definitions[id as usize];
            definition.marks |= heritage.marks;
            if heritage.is_non_uniform {
                definition.flags |= Flags::NON_UNIFORM;
            }
        }
    }

    /// What the result `id` of an instruction inherits.
    fn heritage(&mut self, op: Op, id: u32, ty: Ty, arguments: &[u32]) -> Heritage {
        let (heritage, is_chosen) = match op {
            Op::AccessChain | Op::InBoundsAccessChain => return self.chain(id, None, arguments, false),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => return self.chain(id, None, arguments, true),
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                return self.chain(id, self.index.ty(arguments[0]).ok(), &arguments[1..], false);
            }
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                return self.chain(id, self.index.ty(arguments[0]).ok(), &arguments[1..], true);
            }
            Op::Variable | Op::UntypedVariableKHR | Op::Undef => (Heritage::NONE, false),
            Op::Load => {
                let (pointer, source) = (self.definition(arguments[0]).ty, self.union(&arguments[..1]));
                match self.reach(pointer) {
                    Some(StorageClass::UniformConstant) => (source, false),
                    // The qualifiers of a handle's variable are its image's; those of a pointer's are not.
                    _ if ty.sort == Sort::Handle => (source.with(self.unknown(ty)), true),
                    _ => (Heritage { is_non_uniform: source.is_non_uniform, ..self.unknown(ty) }, true),
                }
            }
            Op::CompositeExtract => (self.union(&arguments[..1]), false),
            Op::CompositeInsert => (self.union(&arguments[..2]), false),
            Op::Select => (self.union(arguments), true),
            Op::Phi => (self.union(arguments).with(self.unknown(ty)), true),
            Op::FunctionParameter | Op::FunctionCall | Op::ConvertUToPtr => (self.unknown(ty), true),
            Op::Bitcast if self.definition(arguments[0]).ty.sort != Sort::Pointer => (self.unknown(ty), true),
            // Copies, casts, constructions, and what joins or parts images and samplers.
            _ => (self.union(arguments), false),
        };
        let has_descriptor = matches!(
            self.reach(ty),
            None | Some(StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer)
        );
        let may_differ = is_chosen && has_descriptor && self.differs_by_default(id);
        Heritage { is_non_uniform: heritage.is_non_uniform || may_differ, ..heritage }
    }

    /// Whether `id`, which chooses a descriptor, may differ within a subgroup with no `NonUniform`.
    fn differs_by_default(&self, id: u32) -> bool {
        let index = &*self.index;
        let is_shared =
            |scope: u32| index.word_constant(scope).is_ok_and(|scope| Scope(scope) != Scope::Invocation);
        self.has_heaps
            && self.definition(id).kind != Kind::Constant
            && index.decoration(id, Decoration::Uniform).is_none()
            && !index.literal(id, Decoration::UniformId).is_some_and(is_shared)
    }

    /// An access chain `id`, whose `operands` are its base and its indices. `viewed_as` is the
    /// type that an untyped one indexes; with `has_element`, the first index steps over that.
    fn chain(&mut self, id: u32, viewed_as: Option<Ty>, operands: &[u32], has_element: bool) -> Heritage {
        let base = self.definition(operands[0]).ty;
        let mut heritage = self.union(&operands[..1]);
        let pointee = (base.sort == Sort::Pointer).then(|| self.index.pointee(base)).flatten();
        // Lowering reports a chain that makes no sense.
        let Some(mut ty) = viewed_as.or(pointee) else { return heritage };
        for (step, &position) in operands[1..].iter().enumerate() {
            if step > 0 || !has_element {
                let member = self.index.integer_if_constant(position).unwrap_or(0) as u32;
                let Ok(part) = self.index.part_type(ty, member) else { break };
                if ty.sort == Sort::Struct {
                    heritage.marks |= self.member_marks(ty, member);
                }
                ty = part;
            }
            heritage.is_non_uniform |= Heritage::of(self.definition(position)).is_non_uniform
                || self.differs_by_default(position)
                    && self.differs_by_default(id)
                    && self.is_descriptor(base, ty);
        }
        heritage
    }

    /// Whether an index that leads to a `ty`, through a pointer of the type `pointer`, chooses a descriptor.
    fn is_descriptor(&self, pointer: Ty, ty: Ty) -> bool {
        match self.reach(pointer) {
            Some(StorageClass::UniformConstant) => true,
            Some(StorageClass::Uniform | StorageClass::StorageBuffer) => self.index.facts(ty).is_block,
            _ => false,
        }
    }

    fn member_marks(&mut self, record: Ty, member: u32) -> Marks {
        let index = &*self.index;
        if index.facts(record).marks.is_empty() {
            return Marks::empty();
        }
        let members = self.members.entry(record.id).or_insert_with(|| {
            let mut members = vec![Marks::empty(); index.part_count(record) as usize];
            for note in index.notes(record.id).filter(|note| note.member != Note::WHOLE) {
                if let Some(marks) = members.get_mut(note.member as usize) {
                    *marks |= Marks::of(note.decoration) & Marks::ORDERED;
                }
            }
            members
        });
        members[member as usize]
    }
}
