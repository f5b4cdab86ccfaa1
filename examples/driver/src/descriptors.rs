//! Finds each buffer's descriptor in the one table that the machine has.
//!
//! ```text
//! %p = element @buffers, %i
//! %d = buffer_descriptor %p     =>    %d = toy.load_descriptor %i [first=2]
//! ```

use nacre::ir::attribute::Attributes;
use nacre::ir::{
    Build, Builder, Deref, Edit, Intrinsic, Module, Operation, Pass, PassContext, PassError, Value,
    ValueType, rewrite,
};

use crate::operations::{FIRST, LOAD_DESCRIPTOR};

/// The order of the descriptor table.
#[derive(Clone, Debug)]
pub struct Layout(Vec<(u32, u32, u32)>);

impl Layout {
    /// A table that holds, for each `(set, binding, count)` in turn, `count` descriptors.
    pub fn new(bindings: &[(u32, u32, u32)]) -> Self {
        Self(bindings.to_vec())
    }

    fn first_entry(&self, wanted: (u32, u32)) -> Option<u32> {
        let position = self.0.iter().position(|&(set, binding, _)| (set, binding) == wanted)?;
        Some(self.0[..position].iter().map(|&(.., count)| count).sum())
    }

    fn load_descriptor(&self, builder: &mut Builder<'_>, mut buffer: Value) -> Option<Value> {
        let mut index = builder.integer(32, 0);
        if builder.body().operation(buffer) == Operation::Deref(Deref::Element) {
            (buffer, index) = (builder.body().operand(buffer, 0), builder.body().operand(buffer, 1));
        }
        let Operation::Variable(variable) = builder.body().operation(buffer) else { return None };
        let first = self.first_entry(builder.globals()[variable].decorations.binding()?)?;
        let index = builder.u2u32(index);
        let attributes =
            Attributes::described(&builder.globals().registry()[LOAD_DESCRIPTOR]).with(FIRST, first);
        Some(builder.extension(LOAD_DESCRIPTOR, ValueType::WORD, &[index], &attributes))
    }
}

pub(crate) struct LowerDescriptors(pub(crate) Layout);

impl Pass for LowerDescriptors {
    fn name(&self) -> &'static str {
        "toy-lower-descriptors"
    }

    fn requires(&self) -> &'static [&'static str] {
        &["lower-addresses"]
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        let mut missing = false;
        let changed = rewrite(
            module,
            |_, instruction| instruction.operation == Operation::Intrinsic(Intrinsic::BUFFER_DESCRIPTOR),
            |builder, instruction| {
                let descriptor = self.0.load_descriptor(builder, instruction.operand(0));
                missing |= descriptor.is_none();
                descriptor.map_or(Edit::Keep, Edit::from)
            },
        );
        if missing {
            Err(PassError::Unsupported("a buffer that is not in the layout".into()))
        } else {
            Ok(changed)
        }
    }
}
