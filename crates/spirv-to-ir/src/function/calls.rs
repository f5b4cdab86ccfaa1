//! Parameters, calls and returns, as the importer lays out signatures.

use nacre_ir::{AddressSpace, Build, Function, Source, Value, ValueType};
use nacre_spirv::{Decoration, FunctionParameterAttribute, StorageClass};
use smallvec::SmallVec;

use super::MemoryOperands;

use crate::context::{Context, Held};
use crate::error::Result;
use crate::import::{Importer, Queued};
use crate::ty::{Sort, Ty};

impl Context<'_> {
    pub(super) fn bind_parameters(&mut self, queued: Queued) -> Result<()> {
        let is_entry_point = queued.is_entry_point;
        let (index, mut count) = (self.index, 0);
        let mut next = |context: &mut Self, ty: ValueType| {
            count += 1;
            // A variant's parameter has its argument's type.
            let ty =
                context.functions[queued.function].parameters.get(count as usize - 1).map_or(ty, |it| it.ty);
            Source::from(context.builder.parameter(count - 1, ty))
        };
        for (id, ty) in index.parameters(self.frame.function) {
            let mut held = if ty.is_composite() && (is_entry_point || !index.is_small(ty)) {
                let passed = self.importer().passed_type(ty)?;
                Held::Memory(next(self, passed).value)
            } else {
                self.of_leaves(ty, &mut next)?
            };
            if let Held::Pointer(pointer, _) = &mut held {
                let mut attributes =
                    index.notes(id).filter(|note| note.decoration == Decoration::FuncParamAttr);
                let is_by_value = attributes
                    .any(|note| index.note_operands(note)[0] == FunctionParameterAttribute::ByVal.0);
                if let (true, Some(content)) = (is_by_value, index.pointee(ty)) {
                    ensure!(
                        index.storage_class(ty) == StorageClass::Function,
                        "only a function's memory can be passed by value"
                    );
                    self.importer().check_loadable(content)?;
                    *pointer = self.in_temporary(Held::Memory(*pointer), content)?;
                }
            }
            self.bind(id, ty, held);
        }
        let result = self.frame.result_type;
        if result.is_composite() {
            let passed = self.importer().passed_type(result)?;
            self.frame.result_pointer = Some(next(self, passed).value);
        }
        Ok(())
    }

    pub(crate) fn callee(&mut self, id: u32) -> Result<Function> {
        let (index, globals) = (self.index, self.builder.globals_mut());
        Importer { index, tables: self.tables, globals }.function(id, self.functions, false)
    }

    /// The result of a call, unless it is void.
    pub(super) fn call(&mut self, ty: Ty, words: &[u32]) -> Result<Option<Held>> {
        let (index, id, given) = (self.index, words[3], &words[4..]);
        index.function(id)?;
        let wanted = &index.words_of(index.definitions[id as usize].ty.id)[3..];
        ensure!(given.len() >= wanted.len(), "the call has too few arguments: %{id} takes {}", wanted.len());
        ensure!(given.len() == wanted.len(), "the call has too many arguments: %{id} takes {}", wanted.len());
        let result = index.result_of(id)?;
        ensure!(index.same_type(result, ty), "%{id} returns {result}, not {ty}");
        let (mut arguments, mut needs_variant) = (SmallVec::<[Source; 8]>::new(), false);
        for (&argument, &parameter) in given.iter().zip(wanted) {
            let parameter = index.ty(parameter)?;
            if parameter.sort == Sort::Pointer
                && let Some(pointer) = self.foreign_pointer(argument, parameter)?
            {
                arguments.push(pointer.into());
                needs_variant = true;
                continue;
            }
            let held = self.typed(argument, parameter)?;
            if index.is_small(parameter) {
                self.each_leaf(held, parameter, &mut |_, source| arguments.push(source))?;
                continue;
            }
            let passed = self.importer().passed_type(parameter)?;
            arguments.push(Source::from(match held {
                Held::Memory(pointer) if self.builder.ty(pointer) == passed => pointer,
                _ => self.in_temporary(held, parameter)?,
            }));
        }
        let callee = if needs_variant {
            let types = arguments.iter().map(|&argument| self.builder.ty(argument)).collect();
            Importer { index, tables: self.tables, globals: self.builder.globals_mut() }.variant(
                id,
                self.functions,
                types,
            )?
        } else {
            self.callee(id)?
        };
        if !ty.is_composite() {
            let value = self.builder.call(callee, self.functions[callee].result, &arguments);
            return Ok((ty.sort != Sort::Void).then(|| self.held_leaf(value.into(), ty)));
        }
        let temporary = self.temporary_for(result)?;
        arguments.push(temporary.into());
        self.builder.call(callee, ValueType::Void, &arguments);
        if index.is_small(ty) {
            self.read_memory(temporary, ty, MemoryOperands::default()).map(Some)
        } else {
            Ok(Some(Held::Memory(temporary)))
        }
    }

    /// An argument for a `Function` pointer that points into another space, or to the same parts in
    /// another layout, as HLSL compilers write on purpose.
    fn foreign_pointer(&mut self, argument: u32, parameter: Ty) -> Result<Option<Value>> {
        let index = self.index;
        if index.storage_class(parameter) != StorageClass::Function || index.is_kernel {
            return Ok(None);
        }
        let (Held::Pointer(pointer, _), given) = self.operand(argument)? else { return Ok(None) };
        let is_local = matches!(self.builder.ty(pointer).pointer(), Some((AddressSpace::Function, _)));
        if index.same_type(given, parameter)
            && (is_local && !index.before_legalization
                || self.builder.ty(pointer) == self.value_type(parameter)?)
        {
            return Ok(None);
        }
        let Some((given, wanted)) = index.pointee(given).zip(index.pointee(parameter)) else {
            return Ok(None);
        };
        Ok(self.are_alike(given, wanted)?.then_some(pointer))
    }

    /// Whether two types have the same parts, whatever their layouts. Recurses as deeply as they nest.
    pub(super) fn are_alike(&mut self, one: Ty, other: Ty) -> Result<bool> {
        let index = self.index;
        if index.same_type(one, other) {
            return Ok(true);
        }
        let has_parts = matches!(one.sort, Sort::Array | Sort::RuntimeArray | Sort::Struct);
        if !has_parts || (one.sort, index.part_count(one)) != (other.sort, index.part_count(other)) {
            return Ok(false);
        }
        if index.facts(one).is_symbolic
            && one.sort == Sort::Array
            && index.words_of(one.id)[3] != index.words_of(other.id)[3]
        {
            return Ok(false);
        }
        for position in 0..if one.sort == Sort::Struct { index.part_count(one) } else { 1 } {
            self.spend(1)?;
            if !self.are_alike(index.part_type(one, position)?, index.part_type(other, position)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn return_from(&mut self, id: Option<u32>) -> Result<()> {
        let ty = self.frame.result_type;
        ensure!(id.is_some() == (ty.sort != Sort::Void), "this does not fit a function that returns {ty}");
        if let Some(id) = id {
            let held = self.typed(id, ty)?;
            match self.frame.result_pointer {
                Some(pointer) => self.write_memory(pointer, held, ty, MemoryOperands::default())?,
                None => {
                    self.each_leaf(held, ty, &mut |context, source| context.builder.return_value(source))?
                }
            }
        }
        self.builder.return_void();
        Ok(())
    }
}
