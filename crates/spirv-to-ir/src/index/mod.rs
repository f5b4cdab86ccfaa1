//! What one pass over a module learns: where each id is defined, its type and decorations, the
//! values of constants, and each function's blocks. The index never changes afterwards, and holds
//! no IR.

mod constants;
mod crowding;
mod declarations;
mod decorations;
mod functions;
mod image_processing;
mod provenance;
mod specialize;
mod symbolic;
mod types;

use std::fmt;

use nacre_ir::{Access, Flags, FloatMode};
use nacre_spirv::{
    AddressingModel, Capability, ExtendedSet, Features, Instruction, LiteralString, MemoryModel, Missing, Op,
    Reader, Requirements, SourceLanguage,
};

pub(crate) use self::constants::{Known, KnownId};
pub use self::declarations::EntryPointInfo;
pub(crate) use self::decorations::Note;
pub(crate) use self::functions::{BlockInfo, FunctionInfo, Move};
pub use self::specialize::SpecializationConstant;
pub(crate) use self::types::Facts;
use crate::error::Result;
use crate::id_table::IdTable;
use crate::ty::Ty;
use crate::{Error, ErrorKind, Limit, Limits, Options};

/// Past this many, further warnings are dropped.
const MOST_WARNINGS: usize = 100;

/// What an id names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Undefined,
    Type,
    Constant,
    /// A variable outside any function.
    Variable,
    /// A result inside a function.
    Local,
    Label,
    Function,
    String,
    Set,
    Group,
    /// The result of an instruction that is skipped.
    Skipped,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Undefined => "undefined",
            Self::Type => "a type",
            Self::Constant => "a constant",
            Self::Variable => "a global variable",
            Self::Local => "a function's value",
            Self::Label => "a label",
            Self::Function => "a function",
            Self::String => "a string",
            Self::Set => "an instruction set",
            Self::Group => "a decoration group",
            Self::Skipped => "debug information",
        })
    }
}

bitflags::bitflags! {
    /// What is known of an id without a look at its decorations.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Marks: u8 {
        const VOLATILE = 1;
        const COHERENT = 2;
        const NON_WRITABLE = 4;
        const RESTRICT = 8;
        /// Its uses are watched, on behalf of the id in `data`: it is a local variable that may
        /// become slots, a pointer into one, or a load that may become a copy.
        const TRACKED = 16;
        /// Some use rules that out.
        const ESCAPES = 32;
        /// It has an `FPFastMathMode`.
        const FAST_MATH = 64;
        /// It is a load that the next instruction stores.
        const STORED_NEXT = 128;

        const ORDERED = 1 | 2;
        /// The qualifiers that allow something, and so may be lost on the way to an access.
        const PROMISES = 4 | 8;
    }
}

impl Marks {
    /// How memory with these qualifiers is accessed. Without `Restrict`, another binding may write
    /// what this one only reads.
    #[inline]
    pub(crate) fn access(self) -> Access {
        if self.intersects(Self::ORDERED) {
            let when = |mark, access| if self.contains(mark) { access } else { Access::NONE };
            when(Self::VOLATILE, Access::VOLATILE) | when(Self::COHERENT, Access::COHERENT)
        } else if self.contains(Self::NON_WRITABLE | Self::RESTRICT) {
            Access::READ_ONLY
        } else {
            Access::NONE
        }
    }
}

/// What is known of an id.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition {
    /// Where its instruction starts.
    pub(crate) offset: u32,
    /// Its latest note, counted from 1.
    notes: u32,
    /// Where its `OpName` starts, or 0.
    name: u32,
    /// Its place in the table of its kind: facts, constants, blocks, functions or phis.
    pub(crate) data: u32,
    /// A type itself, or a value's type.
    pub(crate) ty: Ty,
    /// What its decorations ask of the instructions that compute it. `RELAXED_PRECISION` has no
    /// type here, and is not for the builder: see `function/relaxed.rs`.
    pub(crate) flags: Flags,
    pub(crate) kind: Kind,
    pub(crate) marks: Marks,
}

const UNDEFINED: Definition = Definition {
    offset: 0,
    notes: 0,
    name: 0,
    data: 0,
    ty: Ty::NONE,
    flags: Flags::NONE,
    kind: Kind::Undefined,
    marks: Marks::empty(),
};

/// What one pass over a module learns.
#[derive(Debug)]
pub(crate) struct Index<'a> {
    pub(crate) words: &'a [u32],
    pub(crate) reader: Reader<'a>,
    pub(crate) features: Features,
    pub(crate) limits: Limits,
    pub(crate) keep_source_lines: bool,
    /// If debug information is kept, where each instruction outside functions that holds any starts.
    pub(crate) debug: Option<Vec<u32>>,
    pub(crate) keep_specialization: bool,
    pub(crate) keep_compound_instructions: bool,
    pub(crate) before_legalization: bool,
    pub(crate) keep_inverse_trigonometry: bool,
    pub(crate) keep_source_description: bool,
    /// The language and its version, from the first `OpSource`, if that is kept.
    pub(crate) source: Option<(SourceLanguage, u32)>,
    pub(crate) strip_names: bool,
    allow_undeclared: bool,
    pub(crate) addressing: AddressingModel,
    pub(crate) memory_model: MemoryModel,
    /// Whether the module holds kernels rather than shaders.
    pub(crate) is_kernel: bool,
    pub(crate) capabilities: Vec<Capability>,
    pub(crate) extensions: Vec<Box<str>>,
    pub(crate) entry_points: Vec<EntryPointInfo>,
    pub(crate) specializations: Vec<SpecializationConstant>,
    /// The `SpecId` of each array of data.
    pub(crate) defaulted_data: Vec<u32>,
    pub(crate) definitions: IdTable<Definition>,
    notes: Vec<Note>,
    facts: Vec<Facts>,
    known: Vec<Known>,
    known_lanes: Vec<u64>,
    known_parts: Vec<KnownId>,
    pub(crate) variables: Vec<u32>,
    pub(crate) functions: Vec<FunctionInfo>,
    pub(crate) blocks: Vec<BlockInfo>,
    pub(crate) successors: Vec<u32>,
    pub(crate) moves: Vec<Move>,
    /// Every memory qualifier that anything is decorated with.
    pub(crate) qualifiers: Marks,
    /// Whether anything is `Invariant`, and it falls to the frontend to protect that.
    pub(crate) has_invariant: bool,
    has_non_uniform: bool,
    pub(crate) has_counters: bool,
    pub(crate) has_string_decorations: bool,
    pub(crate) has_relaxed: bool,
    /// The constant that is the built-in `WorkgroupSize`.
    pub(crate) workgroup_size: Option<u32>,
    /// How much of the limit on expansion the index has used.
    pub(crate) expansion: u64,
    pub(crate) warnings: Vec<Error>,
}

#[cold]
pub(crate) fn undeclared(what: &dyn fmt::Display, missing: &Missing) -> Error {
    Error::new(ErrorKind::Undeclared, format_args!("{what} {missing}"))
}

/// The state of the pass that makes an index.
struct Indexer<'a, 'o> {
    index: Index<'a>,
    options: &'o Options,
    /// Where the present instruction starts.
    offset: usize,
    has_memory_model: bool,
    /// Whether a type has been declared, after which nothing may be decorated.
    has_types: bool,
    has_buffer_blocks: bool,
    /// Whether an extension of AMD's allows 16-bit integers, and 16-bit floats, with no capability.
    has_narrow_types: [bool; 2],
    /// A bit for each of the first decorations and storage classes whose requirements are met.
    checked: [u64; 2],
    /// The functions that each function calls, by id, with the place of the call.
    calls: Vec<(u32, u32)>,
    /// The places of the present function's phis.
    phis: Vec<u32>,
    /// How many of the present function's variables may become slots.
    locals: usize,
    /// The ids of `OpTypeForwardPointer`s.
    forward_pointers: Vec<u32>,
    /// The decorations of QCOM's image processing, with their targets.
    image_processing: Vec<(u32, Note)>,
    /// The entry points' different float modes, once a constant has needed them.
    float_modes: Vec<FloatMode>,
    /// The values that the options give by name, by id, the last first.
    named: Vec<(u32, crate::Specialization)>,
}

impl<'a> Index<'a> {
    pub(crate) fn new(words: &'a [u32], options: &Options) -> Result<Self> {
        let limits = options.limits;
        if words.len() > limits.module_words as usize {
            return Err(Error::limit(Limit::ModuleWords, limits.module_words as usize));
        }
        let mut reader = Reader::new(words)?;
        let header = reader.header();
        if header.bound > limits.id_bound {
            return Err(Error::limit(Limit::IdBound, limits.id_bound as usize).at(words, 3));
        }
        // The bound is only a claim, so the array is no larger than the module warrants.
        let ids = words.len().min(header.bound as usize);
        let index = Index {
            words,
            reader: reader.clone(),
            features: Features::new(header.version),
            limits,
            keep_source_lines: options.keep_source_lines || options.keep_debug_information,
            debug: options.keep_debug_information.then(Vec::new),
            keep_specialization: options.keep_specialization,
            keep_compound_instructions: options.keep_compound_instructions,
            before_legalization: options.before_legalization,
            keep_inverse_trigonometry: options.keep_inverse_trigonometry,
            keep_source_description: options.keep_source_description || options.keep_debug_information,
            source: None,
            strip_names: options.strip_names,
            allow_undeclared: options.allow_undeclared,
            addressing: AddressingModel::Logical,
            memory_model: MemoryModel::GLSL450,
            is_kernel: false,
            capabilities: Vec::new(),
            extensions: Vec::new(),
            entry_points: Vec::with_capacity(1),
            specializations: Vec::new(),
            defaulted_data: Vec::new(),
            definitions: IdTable::new(UNDEFINED, ids),
            notes: Vec::with_capacity(ids.min(64)),
            facts: Vec::with_capacity(ids.min(48)),
            known: constants::first_known(ids.min(60)),
            known_lanes: Vec::new(),
            known_parts: Vec::new(),
            variables: Vec::with_capacity(ids.min(16)),
            functions: Vec::new(),
            blocks: Vec::with_capacity(ids / 16 + 1),
            successors: Vec::new(),
            moves: Vec::new(),
            qualifiers: Marks::empty(),
            has_invariant: false,
            has_non_uniform: false,
            has_counters: false,
            has_string_decorations: false,
            has_relaxed: false,
            workgroup_size: None,
            expansion: 0,
            warnings: Vec::new(),
        };
        let mut indexer = Indexer {
            index,
            options,
            offset: 0,
            has_memory_model: false,
            has_types: false,
            has_buffer_blocks: false,
            has_narrow_types: [false; 2],
            checked: [0; 2],
            calls: Vec::new(),
            phis: Vec::new(),
            locals: 0,
            forward_pointers: Vec::new(),
            image_processing: Vec::new(),
            float_modes: Vec::new(),
            named: Vec::new(),
        };
        while let Some(instruction) = indexer.next(&mut reader)? {
            let done = if instruction.op() == Op::Function {
                indexer.function(&instruction, &mut reader)
            } else {
                indexer.declaration(&instruction)
            };
            done.map_err(|error| error.at(words, indexer.offset))?;
        }
        indexer.finish()?;
        indexer.move_image_processing_decorations()?;
        indexer.index.trace_provenance();
        Ok(indexer.index)
    }

    /// The words of the instruction at `offset`.
    #[inline]
    pub(crate) fn words_at(&self, offset: u32) -> &'a [u32] {
        let rest = &self.words[offset as usize..];
        &rest[..(rest[0] >> 16) as usize]
    }

    /// The words of the instruction that defines `id`, which must be defined.
    #[inline]
    pub(crate) fn words_of(&self, id: u32) -> &'a [u32] {
        self.words_at(self.definitions[id as usize].offset)
    }

    /// The opcode of the instruction that defines `id`, which must be defined.
    #[inline]
    pub(crate) fn op_of(&self, id: u32) -> Op {
        Op(self.words[self.definitions[id as usize].offset as usize] as u16)
    }

    #[inline]
    pub(crate) fn definition(&self, id: u32) -> Result<&Definition> {
        match &self.definitions[id as usize] {
            definition if definition.kind != Kind::Undefined => Ok(definition),
            _ => Err(self.not_a(id, Kind::Undefined)),
        }
    }

    /// The definition of `id`, which must be of this kind.
    #[inline]
    pub(crate) fn expect(&self, id: u32, kind: Kind) -> Result<&Definition> {
        match &self.definitions[id as usize] {
            definition if definition.kind == kind => Ok(definition),
            _ => Err(self.not_a(id, kind)),
        }
    }

    #[cold]
    fn not_a(&self, id: u32, wanted: Kind) -> Error {
        match self.definitions[id as usize].kind {
            _ if id == 0 => invalid!("0 is not an id"),
            Kind::Undefined if wanted == Kind::Undefined => invalid!("%{id} is not defined"),
            Kind::Undefined => invalid!("%{id} should be {wanted}, but is not defined at this point"),
            kind => invalid!("%{id} is {kind}, not {wanted}"),
        }
    }

    /// The text of an `OpString`.
    pub(crate) fn string(&self, id: u32) -> Result<String> {
        self.expect(id, Kind::String)?;
        Ok(text_of(&self.words_of(id)[2..]))
    }

    /// What `OpName` calls `id`.
    pub(crate) fn name(&self, id: u32) -> Option<Box<str>> {
        if self.strip_names { None } else { self.given_name(id) }
    }

    /// The same, even if names are left out.
    fn given_name(&self, id: u32) -> Option<Box<str>> {
        let offset = self.definitions[id as usize].name;
        if offset == 0 { None } else { name_of(&self.words_at(offset)[2..]) }
    }

    /// The set that an `OpExtInstImport` names.
    #[inline]
    pub(crate) fn extended_set(&self, id: u32) -> Result<ExtendedSet> {
        let known = ExtendedSet::ALL.get(self.expect(id, Kind::Set)?.data as usize);
        known
            .copied()
            .ok_or_else(|| unsupported!("the instruction set {:?}", text_of(&self.words_of(id)[2..])))
    }

    /// Keeps the error for something undeclared as a warning, if the options allow that.
    #[cold]
    pub(crate) fn excuse(&self, error: Error, warnings: &mut Vec<Error>) -> Result<()> {
        if !self.allow_undeclared {
            return Err(error);
        }
        if warnings.len() < MOST_WARNINGS && warnings.iter().all(|known| known.cause() != error.cause()) {
            warnings.push(error);
        }
        Ok(())
    }
}

/// The string at the start of `words`; empty if it does not end.
pub(crate) fn text_of(words: &[u32]) -> String {
    LiteralString::split(words).map(|(text, _)| text.to_text()).unwrap_or_default()
}

/// The same, unless it is empty, in an allocation of exactly its size.
pub(crate) fn name_of(words: &[u32]) -> Option<Box<str>> {
    let (text, _) = LiteralString::split(words).filter(|(text, _)| !text.is_empty())?;
    let mut buffer = [0; 64];
    if text.word_count() <= buffer.len() / 4 {
        for (bytes, word) in buffer.chunks_exact_mut(4).zip(&words[..text.word_count()]) {
            bytes.copy_from_slice(&word.to_le_bytes());
        }
        if let Ok(name) = str::from_utf8(&buffer[..text.len()]) {
            return Some(name.into());
        }
    }
    Some(text.to_text().into())
}

impl<'a> Indexer<'a, '_> {
    /// The next instruction, once the module is known to have declared it.
    #[inline(always)]
    fn next(&mut self, reader: &mut Reader<'a>) -> Result<Option<Instruction<'a>>> {
        let Some(instruction) = reader.next().transpose()? else { return Ok(None) };
        self.offset = instruction.offset();
        let Some(info) = instruction.info() else {
            let error = unsupported!("the unknown opcode {}", instruction.op().0);
            return Err(error.at(self.index.words, self.offset));
        };
        self.require(info.requirements(), "this instruction")?;
        Ok(Some(instruction))
    }

    #[inline]
    fn require(&mut self, needs: &Requirements, what: impl fmt::Display) -> Result<()> {
        match self.index.features.check(needs) {
            Ok(()) => Ok(()),
            // The LLVM translator still writes instructions that SPIR-V 1.4 removed.
            Err(Missing::Removed(_)) if self.index.is_kernel => Ok(()),
            Err(missing) => self.excuse(undeclared(&what, &missing)),
        }
    }

    /// Checks an enumerant, which `noun` describes and the grammar must know.
    #[inline]
    fn require_enumerant(
        &mut self,
        noun: &str,
        value: u32,
        info: Option<&nacre_spirv::Enumerant>,
    ) -> Result<()> {
        let Some(info) = info else { return Err(unsupported!("the unknown {noun} {value}")) };
        self.require(info.requirements(), format_args!("the {noun} {}", info.name()))
    }

    #[cold]
    fn excuse(&mut self, error: Error) -> Result<()> {
        let mut warnings = std::mem::take(&mut self.index.warnings);
        let excused = self.index.excuse(error.at(self.index.words, self.offset), &mut warnings);
        self.index.warnings = warnings;
        excused
    }

    /// The place for what is known of `id`, defined or not.
    #[inline]
    fn slot(&mut self, id: u32) -> Result<&mut Definition> {
        if id == 0 || id as usize >= self.index.definitions.dense_count() {
            self.check_id(id)?;
        }
        Ok(&mut self.index.definitions[id as usize])
    }

    #[cold]
    fn check_id(&self, id: u32) -> Result<()> {
        let bound = self.index.reader.header().bound;
        ensure!(id != 0, "0 is not an id");
        ensure!(id < bound, "%{id} is not below the header's id bound of {bound}");

        Ok(())
    }

    /// Says that the present instruction defines `id`.
    #[inline]
    fn define(&mut self, id: u32, kind: Kind, ty: Ty, data: u32) -> Result<()> {
        let offset = self.offset as u32;
        let definition = self.slot(id)?;
        ensure!(definition.kind == Kind::Undefined, "%{id} is defined twice");
        (definition.offset, definition.kind, definition.ty, definition.data) = (offset, kind, ty, data);
        Ok(())
    }

    fn spend(&mut self, amount: u64) -> Result<()> {
        self.index.expansion += amount;
        let most = self.index.limits.expansion;
        if self.index.expansion > most.into() {
            Err(Error::limit(Limit::Expansion, most as usize))
        } else {
            Ok(())
        }
    }
}
