//! Parameters, calls and returns, as the importer lays out signatures.

use nacre_ir::{Build, Function, Source, ValueType};
use nacre_spirv::{Decoration, FunctionParameterAttribute, StorageClass};
use smallvec::SmallVec;

use super::MemoryOperands;
use crate::Error;
use crate::context::{Context, Held};
use crate::error::Result;
use crate::import::Importer;
use crate::ty::{Sort, Ty};

impl Context<'_> {
    pub(super) fn bind_parameters(&mut self, is_entry_point: bool) -> Result<()> {
        let (index, mut count) = (self.index, 0);
        let mut next = |context: &mut Self, ty: ValueType| {
            count += 1;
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
        let callee = self.callee(id)?;
        let wanted = &index.words_of(index.definitions[id as usize].ty.id)[3..];
        ensure!(given.len() >= wanted.len(), "the call has too few arguments: %{id} takes {}", wanted.len());
        ensure!(given.len() == wanted.len(), "the call has too many arguments: %{id} takes {}", wanted.len());
        let result = index.result_of(id)?;
        ensure!(index.same_type(result, ty), "%{id} returns {result}, not {ty}");
        let mut arguments = SmallVec::<[Source; 8]>::new();
        for (&argument, &parameter) in given.iter().zip(wanted) {
            let parameter = index.ty(parameter)?;
            let held =
                self.typed(argument, parameter).map_err(|error| self.explain(error, argument, parameter))?;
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

    /// The error for an argument that does not fit, which HLSL compilers write on purpose if it is
    /// only in another storage class.
    #[cold]
    fn explain(&self, error: Error, argument: u32, parameter: Ty) -> Error {
        let (index, given) = (self.index, self.index.definitions[argument as usize].ty);
        if given.sort != Sort::Pointer || parameter.sort != Sort::Pointer {
            return error;
        }
        let (class, wanted) = (index.storage_class(given), index.storage_class(parameter));
        if class == wanted || wanted != StorageClass::Function {
            return error;
        }
        let name = index.name(argument).map_or_else(|| format!("%{argument}"), |name| format!("{name:?}"));
        unsupported!("passing {name}, a {class} pointer, for a {wanted} one, which needs HLSL legalization")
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
