//! The instructions outside functions.

use nacre_ir::Stage;
use nacre_spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, ExtendedSet, Extension,
    Instruction, MemoryModel, Op, SourceLanguage, StorageClass,
};

use super::{Index, Indexer, Kind, Marks};
use crate::error::Result;
use crate::ty::{Sort, Ty};
use crate::{Error, ErrorKind};

/// An entry point that a module declares.
#[derive(Clone, Debug)]
pub struct EntryPointInfo {
    name: Box<str>,
    stage: Stage,
    /// Where its `OpEntryPoint` starts.
    pub(crate) offset: u32,
    /// Where the ids of its interface start, in that instruction.
    pub(crate) interface: usize,
}

impl EntryPointInfo {
    /// The name that an application selects it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its stage.
    pub fn stage(&self) -> Stage {
        self.stage
    }
}

impl Index<'_> {
    /// Whether the instructions of the set `id` have no meaning.
    #[inline]
    pub(crate) fn is_skipped_set(&self, id: u32) -> Result<bool> {
        Ok(self.expect(id, Kind::Set)?.marks.contains(Marks::ESCAPES))
    }
}

impl Indexer<'_, '_> {
    pub(super) fn declaration(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (op, words) = (instruction.op(), instruction.words());
        if let Some(debug) = &mut self.index.debug
            && matches!(
                op,
                Op::Source
                    | Op::SourceContinued
                    | Op::SourceExtension
                    | Op::ModuleProcessed
                    | Op::ExtInst
                    | Op::ExtInstWithForwardRefsKHR
            )
        {
            debug.push(self.offset as u32);
        }
        match op {
            Op::Capability | Op::Extension | Op::MemoryModel => {
                ensure!(!self.has_memory_model, "this must not come after OpMemoryModel");
                match op {
                    Op::Capability => self.capability(Capability(words[1])),
                    Op::Extension => self.extension(instruction),
                    _ => self.memory_model(AddressingModel(words[1]), MemoryModel(words[2])),
                }
            }
            Op::ExtInstImport => self.import_set(instruction),
            _ if !self.has_memory_model => Err(invalid!("the module lacks an OpMemoryModel before this")),
            Op::Name => {
                instruction.string(1)?;
                self.slot(words[1])?.name = self.offset as u32;
                Ok(())
            }
            Op::MemberName => {
                instruction.string(2)?;
                if self.index.strip_names { Ok(()) } else { self.note(words[1], self.offset as u32) }
            }
            Op::Decorate | Op::DecorateId | Op::DecorateString => self.decorate(words, false),
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                self.decorate(words, true)
            }
            Op::DecorationGroup => self.define(words[1], Kind::Group, Ty::NONE, 0),
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                self.apply_group(words, op == Op::GroupMemberDecorate)
            }
            Op::EntryPoint => self.entry_point(instruction),
            Op::ExecutionMode | Op::ExecutionModeId => {
                let info = ExecutionMode(words[2]).info();
                self.require_enumerant("execution mode", words[2], info)?;
                let operands = info.map_or(0, |info| info.parameters().len());
                ensure!(words.len() - 3 == operands, "this execution mode takes {operands} operands");
                self.note(words[1], self.offset as u32)
            }
            Op::String => {
                instruction.string(1)?;
                self.define(words[1], Kind::String, Ty::NONE, 0)
            }
            // A language that the grammar lacks could not be written again.
            Op::Source if self.index.keep_source_description && SourceLanguage(words[1]).info().is_some() => {
                self.index.source.get_or_insert((SourceLanguage(words[1]), words[2]));
                Ok(())
            }
            Op::Nop
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::ModuleProcessed
            | Op::Line
            | Op::NoLine => Ok(()),
            Op::Variable | Op::UntypedVariableKHR => self.global_variable(op, words),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                ensure!(self.index.is_skipped_set(words[3])?, "this instruction must be inside a function");
                self.define(words[2], Kind::Skipped, Ty::NONE, 0)
            }
            Op::TypeForwardPointer => self.forward_pointer(words),
            _ => self.type_or_constant(instruction),
        }
    }

    fn type_or_constant(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let op = instruction.op();
        let name = op.name().unwrap_or_default();
        if !std::mem::replace(&mut self.has_types, true) {
            self.resolve_names();
        }
        match (instruction.result_type(), instruction.result()) {
            (None, Some(_)) if name.starts_with("OpType") => self.declare_type(instruction),
            (Some(_), Some(_))
                if name.starts_with("OpConstant")
                    || name.starts_with("OpSpecConstant")
                    || matches!(op, Op::Undef | Op::PoisonKHR) =>
            {
                self.declare_constant(op, instruction.words())
            }
            _ if instruction.info().is_some_and(|info| info.first_version().is_none()) => {
                Err(Error::unsupported_op(op))
            }
            _ => Err(invalid!("this instruction must be inside a function")),
        }
    }

    fn capability(&mut self, capability: Capability) -> Result<()> {
        if !self.index.features.capabilities.insert(capability) {
            return Err(unsupported!("the unknown capability {}", capability.0));
        }
        if self.options.capabilities.is_some_and(|offered| !offered.contains(capability)) {
            let cause = format_args!("the capability {capability} is unsupported by the driver");
            return Err(Error::new(ErrorKind::Unavailable, cause));
        }
        if !self.index.capabilities.contains(&capability) {
            self.index.capabilities.push(capability);
        }
        Ok(())
    }

    fn extension(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let name = instruction.string(0)?.0.to_text();
        if self.options.extensions.as_ref().is_some_and(|offered| !offered.contains(&name)) {
            let cause = format_args!("the extension {name:?} is unsupported by the driver");
            return Err(Error::new(ErrorKind::Unavailable, cause));
        }
        self.has_narrow_types[0] |= name == "SPV_AMD_gpu_shader_int16";
        self.has_narrow_types[1] |= name == "SPV_AMD_gpu_shader_half_float";
        if let Some(extension) = Extension::from_name(&name) {
            if self.index.features.extensions.contains(extension) {
                return Ok(());
            }
            self.index.features.extensions.insert(extension);
        }
        self.index.extensions.push(name.into());
        Ok(())
    }

    fn memory_model(&mut self, addressing: AddressingModel, memory: MemoryModel) -> Result<()> {
        self.has_memory_model = true;
        // Extensions come after the capabilities that need them.
        for position in 0..self.index.capabilities.len() {
            let capability = self.index.capabilities[position];
            self.require_enumerant("capability", capability.0, capability.info())?;
        }
        self.require_enumerant("addressing model", addressing.0, addressing.info())?;
        self.require_enumerant("memory model", memory.0, memory.info())?;
        (self.index.addressing, self.index.memory_model) = (addressing, memory);
        self.index.is_kernel = memory == MemoryModel::OpenCL;
        Ok(())
    }

    fn import_set(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let name = instruction.string(1)?.0;
        let set = ExtendedSet::ALL.iter().position(|set| match set.import_name() {
            versioned if versioned.ends_with('.') => name.starts_with(versioned),
            exact => name == exact,
        });
        let skipped = match set.map(|position| ExtendedSet::ALL[position]) {
            Some(ExtendedSet::DebugPrintf) => false,
            Some(ExtendedSet::DebugInfo | ExtendedSet::OpenClDebugInfo) => true,
            _ => name.starts_with("NonSemantic."),
        };
        let id = instruction.words()[1];
        self.define(id, Kind::Set, Ty::NONE, set.map_or(u32::MAX, |position| position as u32))?;
        self.slot(id)?.marks.set(Marks::ESCAPES, skipped);
        Ok(())
    }

    fn entry_point(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let model = ExecutionModel(instruction.words()[1]);
        self.require_enumerant("execution model", model.0, model.info())?;
        let stage = Stage::of(model).ok_or_else(|| unsupported!("the execution model {model}"))?;
        let name = instruction.string(2)?.0;
        self.index.entry_points.push(EntryPointInfo {
            name: super::name_of(&instruction.words()[3..]).unwrap_or_default(),
            stage,
            offset: self.offset as u32,
            interface: 3 + name.word_count(),
        });
        Ok(())
    }

    /// The type of the pointer that a variable is, once that is known to fit its storage class.
    pub(super) fn variable_type(&self, op: Op, words: &[u32]) -> Result<Ty> {
        let ty = self.index.ty(words[1])?;
        ensure!(ty.sort == Sort::Pointer, "a variable's type must be a pointer, not {ty}");
        ensure!(self.index.facts(ty).is_complete, "the pointer type %{} is not defined yet", ty.id);
        ensure!(
            self.index.storage_class(ty).0 == words[3],
            "the storage class is not that of the pointer type"
        );
        ensure!(
            self.index.pointee(ty).is_some() == (op == Op::Variable),
            "this kind of variable cannot be a {ty}"
        );
        if let (Op::UntypedVariableKHR, Some(&content)) = (op, words.get(4)) {
            self.index.ty(content)?;
        }
        Ok(ty)
    }

    fn global_variable(&mut self, op: Op, words: &[u32]) -> Result<()> {
        let ty = self.variable_type(op, words)?;
        let class = StorageClass(words[3]);
        let allowed = !matches!(
            class,
            StorageClass::Function
                | StorageClass::Generic
                | StorageClass::PhysicalStorageBuffer
                | StorageClass::Image
        );
        ensure!(allowed, "a global variable cannot have the storage class {class}");
        if let Some(&initializer) = words.get(if op == Op::Variable { 4 } else { 5 }) {
            let kind = self.index.definition(initializer)?.kind;
            ensure!(
                matches!(kind, Kind::Constant | Kind::Variable),
                "the initializer %{initializer} is {kind}"
            );
        }
        self.index.variables.push(words[2]);
        self.define(words[2], Kind::Variable, ty, 0)
    }

    /// Checks what could not be checked before the module's end.
    pub(super) fn finish(&mut self) -> Result<()> {
        let index = &self.index;
        ensure!(self.has_memory_model, "the module ends with no OpMemoryModel");
        for &id in &self.forward_pointers {
            ensure!(
                index.facts(index.ty(id)?).is_complete,
                "the pointer type %{id} is declared but never defined"
            );
        }
        for entry in &index.entry_points {
            let place = |error: Error| error.at(index.words, entry.offset as usize);
            let id = index.words_at(entry.offset)[2];
            let function = &index.functions[index.expect(id, Kind::Function).map_err(place)?.data as usize];
            if function.blocks.is_empty() {
                return Err(place(invalid!("the entry point's function %{id} has no body")));
            }
        }
        let is_library = index.features.capabilities.contains(Capability::Linkage);
        ensure!(
            is_library || !index.entry_points.is_empty(),
            "the module has no entry point, and is no library"
        );
        for function in index.functions.iter().filter(|function| function.blocks.is_empty()) {
            if index.decoration(function.id, Decoration::LinkageAttributes).is_none() {
                let error = invalid!("the function has no body, and is not imported");
                return Err(error.at(index.words, function.words.start as usize));
            }
        }
        self.check_calls()
    }
}
