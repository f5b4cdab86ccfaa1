//! Makes the IR's types, variables, constants and functions from the index, each on first use.

mod constants;
mod debug;
mod entry_point;
mod signature;
mod types;
mod variables;

use hashbrown::HashMap;
use nacre_ir::{Block, Constant, Function, Globals, Text, Type, ValueType, Variable};

use crate::context::{Entry, Held};
use crate::error::Result;
use crate::extended::NativeKey;
use crate::id_table::IdTable;
use crate::index::{Index, Kind, KnownId};
use crate::ty::Ty;
use crate::{Error, Limit};

/// What has been made of an id: a place in the table of its kind, valid while its stamp is current.
#[derive(Clone, Copy, Debug, Default)]
struct Made {
    stamp: u32,
    place: u32,
}

/// A function whose signature has been made, and whose body has not.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queued {
    pub(crate) id: u32,
    pub(crate) function: Function,
    pub(crate) is_entry_point: bool,
}

/// What changes while a module is lowered. The tables by id are stamped instead of cleared, so
/// starting a function or a shader costs nothing for the ids that it does not use.
#[derive(Debug)]
pub(crate) struct Tables {
    /// By id, for the present function.
    pub(crate) entries: IdTable<Entry>,
    /// The present function's stamp, which is the latest that has been given out.
    pub(crate) stamp: u32,
    /// The parts of the present function's composite values.
    pub(crate) parts: Vec<Held>,
    pub(crate) queue: Vec<Queued>,
    pub(crate) warnings: Vec<Error>,
    /// The functions that stand for instructions, for the present entry points.
    pub(crate) natives: HashMap<NativeKey, Function>,
    /// The copies of functions whose arguments have other types than their parameters.
    variants: HashMap<(u32, Vec<ValueType>), Function>,
    /// By id, for the present module.
    made: IdTable<Made>,
    module_stamp: u32,
    /// The stamp of the functions that the present entry points may share.
    functions_stamp: u32,
    /// The global variables, each with its id.
    variables: Vec<(u32, Variable)>,
    functions: Vec<Function>,
    /// The variables that wait for their initializers, which may point to other variables.
    uninitialized: Vec<(u32, Variable)>,
    constants: HashMap<(KnownId, u32), Constant>,
    /// The private variables that hold constant composites.
    constant_variables: HashMap<(KnownId, u32), Variable>,
    /// How much more may be made: the limit on expansion, and what the module spells out.
    allowance: u64,
}

impl Tables {
    pub(crate) fn new(ids: usize, warnings: Vec<Error>) -> Self {
        let entry = Entry { stamp: 0, block: Block::ENTRY, ty: Ty::NONE, held: Held::Parts(0) };
        Self {
            entries: IdTable::new(entry, ids),
            stamp: 0,
            parts: Vec::new(),
            queue: Vec::new(),
            warnings,
            natives: HashMap::new(),
            variants: HashMap::new(),
            made: IdTable::new(Made::default(), ids),
            module_stamp: 0,
            functions_stamp: 0,
            variables: Vec::new(),
            functions: Vec::new(),
            uninitialized: Vec::new(),
            constants: HashMap::new(),
            constant_variables: HashMap::new(),
            allowance: 0,
        }
    }

    pub(crate) fn start_module(&mut self, index: &Index<'_>) {
        if self.stamp > u32::MAX / 2 {
            *self = Self::new(self.entries.dense_count(), std::mem::take(&mut self.warnings));
        }
        self.forget_functions();
        self.module_stamp = self.stamp;
        self.queue.clear();
        self.variables.clear();
        self.variables.reserve(index.variables.len().min(32));
        self.functions.clear();
        self.uninitialized.clear();
        self.constants = HashMap::new();
        self.constant_variables = HashMap::new();
        self.allowance =
            (u64::from(index.limits.expansion) + index.words.len() as u64).saturating_sub(index.expansion);
    }

    /// From now on, calls get new copies of the functions that have bodies.
    pub(crate) fn forget_functions(&mut self) {
        self.stamp += 1;
        self.functions_stamp = self.stamp;
        self.natives.clear();
        self.variants.clear();
    }

    pub(crate) fn queue_entry_point(&mut self, id: u32, function: Function) {
        self.queue.push(Queued { id, function, is_entry_point: true });
    }

    /// Counts work that is not in step with the module's words against the limit on expansion.
    #[inline]
    pub(crate) fn spend(&mut self, index: &Index<'_>, amount: u64) -> Result<()> {
        let left = self.allowance.checked_sub(amount);
        self.allowance =
            left.ok_or_else(|| Error::limit(Limit::Expansion, index.limits.expansion as usize))?;
        Ok(())
    }
}

/// The way to the IR's types, variables and constants.
pub(crate) struct Importer<'a> {
    pub(crate) index: &'a Index<'a>,
    pub(crate) tables: &'a mut Tables,
    pub(crate) globals: &'a mut Globals,
}

impl Importer<'_> {
    #[inline]
    fn made(&self, id: u32) -> Option<u32> {
        let made = self.tables.made[id as usize];
        (made.stamp == self.tables.module_stamp).then_some(made.place)
    }

    #[inline]
    fn remember(&mut self, id: u32, place: usize) {
        self.tables.made[id as usize] = Made { stamp: self.tables.module_stamp, place: place as u32 };
    }

    /// Blames the definition of `id`.
    fn blame(&self, id: u32, error: Error) -> Error {
        error.at(self.index.words, self.index.definitions[id as usize].offset as usize)
    }

    /// The IR's type for the type `id`, which the index has checked to be one.
    #[inline]
    pub(crate) fn ty(&mut self, id: u32) -> Result<Type> {
        match self.made(id) {
            Some(place) => Ok(Type::from_index(place as usize)),
            None => self.new_type(id),
        }
    }

    /// The text of an `OpString`.
    pub(crate) fn text(&mut self, id: u32) -> Result<Text> {
        self.index.expect(id, Kind::String)?;
        if let Some(place) = self.made(id) {
            return Ok(Text::from_index(place as usize));
        }
        let text = self.globals.add_text(&self.index.string(id)?);
        self.remember(id, text.index());
        Ok(text)
    }
}
