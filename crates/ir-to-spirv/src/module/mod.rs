//! The module's writer: ids, sections, and everything that is declared outside a function. It
//! knows nothing of a function's code but the finished words.
//!
//! The first failure is kept and writing goes on with placeholders, so that emitting code need not
//! pass errors up from every step.

mod carrier;
mod constants;
mod debug;
mod facts;
mod header;
mod interface;
mod members;
mod numbers;
mod qualifiers;
mod reflection;
mod symbolic;
mod types;

use std::fmt::Display;

use hashbrown::{HashMap, HashSet};
use nacre_ir::{Constant, Function, Module, SideTable, Text, Type, Variable};
use nacre_spirv::{Capability, Decoration, Op, Writer};

pub(crate) use self::carrier::{Carrier, CarrierKind};
use self::facts::TypeFacts;
pub(crate) use self::types::{Layout, Pointer, PointerType};
use crate::number::{Id, Shape, Words};
use crate::profile::Profile;
use crate::{Error, Options};

/// SPIR-V's limit.
const MOST_IDS: usize = 0x3f_ffff;

#[derive(Default)]
struct Sections {
    imports: Writer,
    entry_points: Writer,
    modes: Writer,
    strings: Writer,
    sources: Writer,
    processes: Writer,
    debug: Writer,
    names: Writer,
    annotations: Writer,
    declarations: Writer,
    prototypes: Writer,
    functions: Writer,
}

pub(crate) struct ModuleWriter<'m> {
    pub(crate) ir: &'m Module,
    pub(crate) profile: &'m Profile,
    pub(crate) options: Options,
    /// Capabilities that no opcode or operand shows the need for.
    required: Vec<Capability>,
    sections: Sections,
    bound: Id,
    error: Option<Error>,

    interned: HashMap<Words, Id>,
    imports: Vec<(Box<str>, Id)>,
    strings: HashMap<Text, Id>,
    facts: SideTable<Type, TypeFacts>,
    members: members::Members,
    debug: debug::Debug<'m>,
    types: HashMap<(Type, Layout), Id>,
    /// The types, constants and global variables, in ascending order, each with its opcode.
    declared: Vec<(Id, Op)>,
    constants: HashMap<(Constant, Id), Id>,
    scalars: HashMap<(Constant, Shape), Id>,
    variables: SideTable<Variable, Option<Pointer>>,
    functions: SideTable<Function, Id>,
    non_uniform: HashSet<Id>,
    named_types: HashSet<Id>,
}

impl<'m> ModuleWriter<'m> {
    pub(crate) fn new(ir: &'m Module, profile: &'m Profile, options: Options) -> Self {
        Self {
            ir,
            profile,
            options,
            required: Vec::new(),
            sections: Sections::default(),
            bound: 1,
            error: None,
            interned: HashMap::new(),
            imports: Vec::new(),
            strings: HashMap::new(),
            facts: TypeFacts::of(ir.globals().types()),
            members: if options.drop_unused_members {
                members::Members::of(ir)
            } else {
                members::Members::default()
            },
            types: HashMap::new(),
            declared: Vec::new(),
            constants: HashMap::new(),
            scalars: HashMap::new(),
            variables: ir.globals().variable_table(None),
            functions: ir.functions().table(0),
            non_uniform: HashSet::new(),
            named_types: HashSet::new(),
            debug: debug::Debug::default(),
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
        self.within(self.bound as usize, MOST_IDS, "ids");
        self.error.clone().map_or(Ok(()), Err)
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
    fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.fresh();
        if let (Op::TypePointer, &[class, pointee]) = (op, operands) {
            self.announce_pointer(id, class, pointee);
        }
        self.sections.declarations.begin(op).words(ty.as_slice()).word(id).words(operands);
        self.declared.push((id, op));
        id
    }

    /// The instruction that declares `id`, unless a function defines it.
    fn declaration(&self, id: Id) -> Option<Op> {
        let position = self.declared.binary_search_by_key(&id, |(id, _)| *id).ok()?;
        Some(self.declared[position].1)
    }

    pub(crate) fn is_constant(&self, id: Id) -> bool {
        self.declaration(id).is_some_and(|op| op != Op::Undef)
    }

    /// Declares something once for each `variant`, and says whether this was the first time.
    fn intern_variant(&mut self, op: Op, ty: Option<Id>, operands: &[u32], variant: [u32; 2]) -> (Id, bool) {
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

    pub(crate) fn import(&mut self, name: &str) -> Id {
        if let Some(&(_, id)) = self.imports.iter().find(|known| *known.0 == *name) {
            return id;
        }
        let id = self.fresh();
        self.sections.imports.begin(Op::ExtInstImport).word(id).string(name);
        self.imports.push((name.into(), id));
        id
    }

    pub(crate) fn string(&mut self, text: Text) -> Id {
        if let Some(&id) = self.strings.get(&text) {
            return id;
        }
        let id = self.fresh();
        self.sections.strings.begin(Op::String).word(id).string(&self.ir.globals()[text]);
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

    /// Says that `id`, or the resource that it stands for, may differ between invocations. This only
    /// restricts a driver, so it is safe on an id that has other users.
    pub(crate) fn mark_non_uniform(&mut self, id: Id) {
        // With descriptor heaps that goes without saying, and the capability may be missing.
        let is_implied = self.profile.has(Capability::DescriptorHeapEXT)
            && !self.profile.has(Capability::ShaderNonUniform);
        if !is_implied && self.declaration(id).is_none() && self.non_uniform.insert(id) {
            self.decorate(&[id], Decoration::NonUniform, &[]);
        }
    }

    pub(crate) fn is_non_uniform(&self, id: Id) -> bool {
        self.non_uniform.contains(&id)
    }

    /// Takes the words of a function, from `OpFunction` to `OpFunctionEnd`.
    pub(crate) fn add_function(&mut self, function: Function, id: Id, mut words: Writer) {
        self.functions[function] = id;
        match self.ir.functions()[function].body {
            Some(_) => self.sections.functions.append(&mut words),
            None => self.sections.prototypes.append(&mut words),
        }
    }
}
