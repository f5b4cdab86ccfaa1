//! Variables.

use nacre_ir::{AddressSpace, ConstantData, Decorations, Linkage, Type, TypeKind, Variable, VariableData};
use nacre_spirv::{Decoration, FunctionParameterAttribute, LinkageType, LiteralString, Op, StorageClass};

use super::Importer;
use crate::context::mismatch;
use crate::error::Result;
use crate::index::{Index, Kind, Note};
use crate::ty::{Sort, Ty};

impl Index<'_> {
    /// The name and the way by which other modules see `id`, if they do.
    pub(crate) fn linkage(&self, id: u32) -> Result<Option<(Box<str>, Linkage)>> {
        let Some(operands) = self.decoration(id, Decoration::LinkageAttributes) else { return Ok(None) };
        let Some((name, &[kind, ..])) = LiteralString::split(operands) else {
            return Err(invalid!("the linkage of %{id} lacks a name or a type"));
        };
        let linkage = match LinkageType(kind) {
            LinkageType::Export => Linkage::Export,
            LinkageType::Import => Linkage::Import,
            LinkageType::LinkOnceODR => Linkage::LinkOnce,
            other => return Err(unsupported!("the linkage type {other}")),
        };
        Ok(Some((name.to_text().into(), linkage)))
    }

    /// The decorations of a variable or a parameter.
    pub(super) fn decorations(&self, id: u32) -> Result<Decorations> {
        let mut decorations = Decorations::default();
        for note in self.notes(id).filter(|note| note.member == Note::WHOLE) {
            match note.decoration {
                Decoration::AlignmentId => {
                    decorations.set(Decoration::Alignment, self.word_constant(self.note_operands(note)[0])?);
                }
                // A parameter may have several of these, but there is room for one.
                Decoration::FuncParamAttr => match FunctionParameterAttribute(self.note_operands(note)[0]) {
                    FunctionParameterAttribute::NoAlias => decorations.set(Decoration::Restrict, 0),
                    FunctionParameterAttribute::NoWrite => decorations.set(Decoration::NonWritable, 0),
                    FunctionParameterAttribute::ByVal => {
                        decorations.set(Decoration::FuncParamAttr, FunctionParameterAttribute::ByVal.0)
                    }
                    _ => {}
                },
                _ => self.keep(note, &mut decorations),
            }
        }
        for (_, decoration, text) in self.string_decorations(id) {
            decorations.add_string(decoration, &text);
        }
        Ok(decorations)
    }

    /// What the variable `id` holds, if that is stated, and the id of its initializer.
    pub(crate) fn variable_content(&self, id: u32) -> Result<(Option<Ty>, Option<u32>)> {
        let words = self.words_of(id);
        if self.op_of(id) == Op::Variable {
            return Ok((self.pointee(self.definitions[id as usize].ty), words.get(4).copied()));
        }
        Ok((words.get(4).map(|&content| self.ty(content)).transpose()?, words.get(5).copied()))
    }
}

impl Importer<'_> {
    /// The IR's type for `ty`, which a private variable is to hold.
    pub(crate) fn sized_type(&mut self, ty: Ty) -> Result<Type> {
        let (made, types) = (self.ty(ty.id)?, self.globals.types());
        let has_size = !matches!(types[made], TypeKind::Void | TypeKind::Incomplete(_))
            && types.leaves(made) != u64::MAX;
        if has_size {
            Ok(made)
        } else {
            Err(unsupported!("a variable of the type {ty}, which has no fixed size"))
        }
    }

    /// The global variable `id`.
    #[inline]
    pub(crate) fn variable(&mut self, id: u32) -> Result<Variable> {
        if let Some(place) = self.made(id) {
            return Ok(self.tables.variables[place as usize].1);
        }
        let variable = self.new_variable(id).map_err(|error| self.blame(id, error))?;
        self.remember(id, self.tables.variables.len());
        self.tables.variables.push((id, variable));
        Ok(variable)
    }

    /// A new variable for `id`, global or not. A global one gets its initializer later.
    pub(crate) fn new_variable(&mut self, id: u32) -> Result<Variable> {
        let index = self.index;
        let (content, initializer) = index.variable_content(id)?;
        let space = index.space(StorageClass(index.words_of(id)[3]), content)?;
        let ty = match content {
            Some(content) if space.is_private() => self.sized_type(content)?,
            Some(content) => self.ty(content.id)?,
            None if space.is_private() => return Err(invalid!("a {space} variable needs a data type")),
            None => self.globals.types_mut().add(TypeKind::Void),
        };
        let mut data = VariableData::new(space, ty);
        (data.name, data.decorations) = (index.name(id), index.decorations(id)?);
        if let (true, Some(content)) = (index.keep_source_description, content) {
            let inner = index.without_arrays(content)?;
            data.type_name = if inner.sort == Sort::Handle { index.name(inner.id) } else { None };
        }
        let is_global = space != AddressSpace::Function;
        // A kernel declares its built-ins as imports, but no module defines them.
        if is_global
            && data.decorations.built_in().is_none()
            && let Some((name, linkage)) = index.linkage(id)?
        {
            ensure!(
                linkage != Linkage::Import || initializer.is_none(),
                "an import cannot have an initializer"
            );
            (data.name, data.linkage) = (Some(name), linkage);
        }
        let variable = self.globals.add_variable(data);
        if is_global && initializer.is_some() {
            self.tables.uninitialized.push((id, variable));
        }
        Ok(variable)
    }

    /// Gives the global variables their initializers, and makes those that these point to.
    pub(crate) fn initialize_variables(&mut self) -> Result<()> {
        while let Some((id, variable)) = self.tables.uninitialized.pop() {
            self.initialize(id, variable).map_err(|error| self.blame(id, error))?;
        }
        Ok(())
    }

    /// Follows each `CounterBuffer`, where the module has come to hold both buffers.
    pub(crate) fn connect_counters(&mut self) {
        if !self.index.has_counters {
            return;
        }
        for &(id, variable) in &self.tables.variables {
            let counter = self.index.literal(id, Decoration::CounterBuffer);
            let counter =
                counter.filter(|&counter| self.index.definitions[counter as usize].kind == Kind::Variable);
            self.globals[variable].counter =
                counter.and_then(|id| self.made(id)).map(|place| self.tables.variables[place as usize].1);
        }
    }

    fn initialize(&mut self, id: u32, variable: Variable) -> Result<()> {
        let (Some(content), Some(initializer)) = self.index.variable_content(id)? else { return Ok(()) };
        let definition = self.index.definition(initializer)?;
        if !self.index.same_type(definition.ty, content) {
            return Err(mismatch(initializer, definition.ty, &content));
        }
        let constant = if definition.kind == Kind::Variable {
            let target = self.variable(initializer)?;
            self.globals.add_constant(ConstantData::Address { variable: target, offset: 0 })
        } else {
            self.constant(self.index.constant(initializer)?.0, content)?
        };
        self.globals[variable].initializer = Some(constant);
        Ok(())
    }
}
