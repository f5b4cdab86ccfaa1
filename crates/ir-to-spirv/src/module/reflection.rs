//! What only tools read: string decorations, counters and the names of types.

use nacre_ir::{Decorations, VariableData};
use nacre_spirv::{Decoration, Op};

use super::{Layout, ModuleWriter};
use crate::number::Id;

/// The extensions that bring nothing but reflection.
pub(super) const EXTENSIONS: [&str; 3] =
    ["SPV_GOOGLE_decorate_string", "SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"];

impl ModuleWriter<'_> {
    pub(super) fn decorate_with_strings(&mut self, target: &[u32], decorations: &Decorations) {
        let op = if target.len() == 1 { Op::DecorateString } else { Op::MemberDecorateString };
        for (decoration, text) in decorations.strings().filter(|_| !self.options.strip_reflection) {
            self.sections.annotations.begin(op).words(target).word(decoration.0).string(text);
        }
    }

    /// Names a variable's image or sampler type. Equal types are one, which takes the first name.
    pub(super) fn name_type_of(&mut self, data: &VariableData) {
        if let Some(name) = &data.type_name {
            let ty = self.ty(self.ir.globals().types().without_arrays(data.ty), Layout::AsGiven);
            if self.named_types.insert(ty) {
                self.name(&[ty], Some(name));
            }
        }
    }

    /// The counter of a buffer, which the buffer keeps in the output. An id that decorates a
    /// variable has to be defined before it, so the counter is declared first.
    pub(super) fn counter_of(&mut self, data: &VariableData) -> Option<Id> {
        let counter = data.counter.filter(|_| !self.options.strip_reflection)?;
        self.ir.globals()[counter].counter.is_none().then(|| self.global(counter).id)
    }

    pub(super) fn set_counter(&mut self, buffer: Id, counter: Id) {
        self.sections
            .annotations
            .instruction(Op::DecorateId, &[buffer, Decoration::CounterBuffer.0, counter]);
    }
}
