//! The module under construction: ids, sections and the block that code goes to.
//!
//! The first failure is kept and writing goes on with placeholders, so that emitting code need not
//! pass errors up from every step.

use std::fmt::Display;

use hashbrown::{HashMap, HashSet};
use nacre_ir::{Constant, Flags, Function, Module, Text, Type};
use nacre_spirv::{Capability, Decoration, Extension, FPFastMathMode, Features, Op, Writer};
use smallvec::SmallVec;

use crate::function::{Signature, callback};
use crate::interface::Global;
use crate::number::{Class, Number};
use crate::types::{Layout, TypeFacts};
use crate::{Error, Options};

/// A SPIR-V id.
pub(crate) type Id = u32;
pub(crate) type Words = SmallVec<[u32; 8]>;

/// Something made from a number, which is worth making only once in a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Derived {
    Cast(Class),
    Lanes(u8, [u8; 4]),
}

#[derive(Default)]
pub(crate) struct Sections {
    pub(crate) imports: Writer,
    pub(crate) entry_points: Writer,
    pub(crate) modes: Writer,
    pub(crate) strings: Writer,
    pub(crate) names: Writer,
    pub(crate) annotations: Writer,
    pub(crate) declarations: Writer,
    pub(crate) prototypes: Writer,
    pub(crate) functions: Writer,
}

pub(crate) struct Output<'m> {
    pub(crate) module: &'m Module,
    pub(crate) options: Options,
    /// What the source declared.
    pub(crate) source: Features,
    /// Capabilities that no opcode or operand shows the need for.
    pub(crate) required: Vec<Capability>,
    pub(crate) sections: Sections,
    pub(crate) bound: Id,
    error: Option<Error>,

    interned: HashMap<Words, Id>,
    imports: Vec<(&'static str, Id)>,
    strings: HashMap<Text, Id>,
    pub(crate) facts: Vec<TypeFacts>,
    pub(crate) types: HashMap<(Type, Layout), Id>,
    /// The struct types, in order.
    pub(crate) structs: Vec<Id>,
    pub(crate) constants: HashMap<(Constant, Id), Id>,
    pub(crate) variables: Vec<Option<Global>>,
    pub(crate) signatures: Vec<Option<Signature>>,
    pub(crate) demands: HashMap<Function, callback::Demands>,
    pub(crate) non_uniform: HashSet<Id>,
    /// Whether any input asks for per-sample shading.
    pub(crate) asks_for_samples: bool,

    /// The code of each block of the current function, without phis and terminators.
    pub(crate) blocks: Vec<Writer>,
    pub(crate) current: usize,
    pub(crate) derived: HashMap<(usize, Id, Derived), Number>,
    /// The float restrictions of the instruction that is being written.
    pub(crate) flags: Flags,
    /// The last id defined in a block.
    pub(crate) last_result: Id,
    /// How many ALU operations have been applied, expansions included.
    pub(crate) applied: usize,
}

impl<'m> Output<'m> {
    pub(crate) fn new(module: &'m Module, options: Options) -> Self {
        let header = module.header();
        let mut source = Features::new(header.version);
        source.capabilities.extend(header.capabilities.iter().copied());
        source.extensions.extend(header.extensions.iter().filter_map(|name| Extension::from_name(name)));
        Self {
            module,
            options,
            source,
            required: Vec::new(),
            sections: Sections::default(),
            bound: 1,
            error: None,
            interned: HashMap::new(),
            imports: Vec::new(),
            strings: HashMap::new(),
            facts: TypeFacts::of(module.globals().types()),
            types: HashMap::new(),
            structs: Vec::new(),
            constants: HashMap::new(),
            variables: vec![None; module.globals().variable_bound()],
            signatures: vec![None; module.functions().bound()],
            demands: callback::demands(module),
            non_uniform: HashSet::new(),
            asks_for_samples: false,
            blocks: Vec::new(),
            current: 0,
            derived: HashMap::new(),
            flags: Flags::NONE,
            last_result: 0,
            applied: 0,
        }
    }

    /// Records that something cannot be written, and gives an id to go on with.
    #[cold]
    pub(crate) fn unsupported(&mut self, what: impl Display) -> Id {
        self.error.get_or_insert_with(|| Error::Unsupported(what.to_string()));
        0
    }

    /// Whether `count` is within a limit; records an error if not.
    pub(crate) fn within(&mut self, count: usize, limit: usize, what: &'static str) -> bool {
        if count > limit {
            self.error.get_or_insert(Error::Limit { what, limit });
        }
        count <= limit
    }

    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.within(self.bound as usize, 0x3f_ffff, "ids");
        self.error.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.source.capabilities.contains(capability)
    }

    /// Whether the output may use a capability: the source declared it, or there was no source.
    pub(crate) fn may_use(&self, capability: Capability) -> bool {
        self.has(capability) || self.module.header().capabilities.is_empty()
    }

    pub(crate) fn require(&mut self, capability: Capability) {
        if !self.required.contains(&capability) {
            self.required.push(capability);
        }
    }

    pub(crate) fn fresh(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    /// Declares a type, or with `ty` a constant or variable, under a new id.
    pub(crate) fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.fresh();
        if let (Op::TypePointer, &[class, pointee]) = (op, operands) {
            self.announce_pointer(id, class, pointee);
        }
        self.sections.declarations.begin(op).words(ty.as_slice()).word(id).words(operands);
        id
    }

    /// Declares something once for each `variant`, and says whether this was the first time.
    pub(crate) fn intern_variant(
        &mut self,
        op: Op,
        ty: Option<Id>,
        operands: &[u32],
        variant: [u32; 2],
    ) -> (Id, bool) {
        let key: Words =
            [op.0.into(), variant[0], variant[1]].iter().chain(&ty).chain(operands).copied().collect();
        if let Some(&known) = self.interned.get(&key) {
            return (known, false);
        }
        let id = self.declare(op, ty, operands);
        self.interned.insert(key, id);
        (id, true)
    }

    pub(crate) fn intern_type(&mut self, op: Op, operands: &[u32]) -> Id {
        self.intern_variant(op, None, operands, [0; 2]).0
    }

    pub(crate) fn intern_constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.intern_variant(op, Some(ty), operands, [0; 2]).0
    }

    pub(crate) fn import(&mut self, name: &'static str) -> Id {
        if let Some(&(_, id)) = self.imports.iter().find(|known| known.0 == name) {
            return id;
        }
        let id = self.fresh();
        self.sections.imports.begin(Op::ExtInstImport).word(id).string(name);
        self.imports.push((name, id));
        id
    }

    pub(crate) fn imports(&self) -> impl Iterator<Item = &'static str> {
        self.imports.iter().map(|import| import.0)
    }

    pub(crate) fn string(&mut self, text: Text) -> Id {
        if let Some(&id) = self.strings.get(&text) {
            return id;
        }
        let id = self.fresh();
        self.sections.strings.begin(Op::String).word(id).string(&self.module.globals()[text]);
        self.strings.insert(text, id);
        id
    }

    /// Names an id, or with two words a member.
    pub(crate) fn name(&mut self, target: &[u32], name: Option<&str>) {
        if let Some(name) = name.filter(|_| !self.options.strip_names) {
            let op = if target.len() == 1 { Op::Name } else { Op::MemberName };
            self.sections.names.begin(op).words(target).string(name);
        }
    }

    /// Decorates an id, or with two words a member.
    pub(crate) fn decorate(&mut self, target: &[u32], decoration: Decoration, literals: &[u32]) {
        let op = if target.len() == 1 { Op::Decorate } else { Op::MemberDecorate };
        self.sections.annotations.begin(op).words(target).word(decoration.0).words(literals);
    }

    /// Adds an instruction without a result to the current block.
    pub(crate) fn statement(&mut self, op: Op, operands: &[u32]) {
        self.blocks[self.current].instruction(op, operands);
    }

    /// Adds an instruction with a result to the current block.
    pub(crate) fn op(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.fresh();
        self.blocks[self.current].begin(op).word(ty).word(id).words(operands);
        self.last_result = id;
        id
    }

    /// Adds an instruction of an extended set to the current block.
    pub(crate) fn extended(&mut self, set: &'static str, number: u32, ty: Id, operands: &[u32]) -> Id {
        let words: Words = [self.import(set), number].iter().chain(operands).copied().collect();
        self.op(Op::ExtInst, ty, &words)
    }

    /// Marks a float operation with the current restrictions, as far as the source's capabilities can.
    pub(crate) fn restrict(&mut self, id: Id, is_arithmetic: bool) {
        let flags = self.flags;
        if self.has(Capability::FloatControls2) && flags.intersects(Flags::EXACT) {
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
            self.decorate(&[id], Decoration::FPFastMathMode, &[mode]);
        } else if is_arithmetic && flags.intersects(Flags::PRECISE) {
            self.decorate(&[id], Decoration::NoContraction, &[]);
        }
    }
}
