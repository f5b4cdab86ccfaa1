//! Turns each use of a resource into its descriptor, where a pipeline layout places that.
//!
//! ```text
//! %p = element @textures, %i                declare_resource @textures [reads=1]
//! %t = load %p                        =>    %at = iadd descriptor_set_address, (u2u64 (imul %i, 64))
//! %c = sample %t, coordinate %uv            %c = sample (load_global %at), sampler (...), coordinate %uv [dimension=2D]
//! ```

mod buffers;
mod choice;
mod handles;
pub(crate) mod non_uniform;
mod places;

use std::fmt;

use nacre_ir::attribute::{Attributes, READS, WRITES};
use nacre_ir::{
    Block, Build, Cursor, DescriptorPlace, DescriptorRequest, Intrinsic, Module, Operation, Pass,
    PassContext, PassError, ValueType,
};

use crate::Lowering;

type Layout<'a> = dyn FnMut(&DescriptorRequest) -> Option<DescriptorPlace> + 'a;

/// The pass `lower-descriptors`, with a driver's pipeline layout. Put it in the place of
/// [`Lowering::Descriptors`], which makes a layout up.
///
/// ```
/// use nacre_ir::{DescriptorPlace, Module, Pass, PassContext};
/// use nacre_lower::LowerDescriptors;
///
/// let mut module: Module = "nacre 1
///     var @data: storage u32 [Binding 3]
///     entry compute @main [LocalSize 1 1 1]
///     fn @main() { %d: 32 = buffer_descriptor @data; store_buffer %d, 0, 7 }"
/// .parse()?;
/// let mut pass = LowerDescriptors::new(|request| Some(DescriptorPlace::Table { first: 10 + request.binding?.1, stride: 1 }));
/// pass.run(&mut module, &mut PassContext::default())?;
/// assert!(module.to_string().contains("store_buffer 13, 0, 7"));
/// assert!(module.shader_info(&module.entry_points()[0]).resources[0].is_written);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LowerDescriptors<F>(F);

impl<F: FnMut(&DescriptorRequest) -> Option<DescriptorPlace>> LowerDescriptors<F> {
    /// `layout` says where the descriptors of a binding are, or that the pipeline layout lacks it.
    pub fn new(layout: F) -> Self {
        Self(layout)
    }
}

impl<F> fmt::Debug for LowerDescriptors<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("LowerDescriptors").finish_non_exhaustive()
    }
}

impl<F: FnMut(&DescriptorRequest) -> Option<DescriptorPlace> + Send> Pass for LowerDescriptors<F> {
    fn name(&self) -> &'static str {
        Lowering::Descriptors.name()
    }

    fn summary(&self) -> &'static str {
        Lowering::Descriptors.summary()
    }

    fn requires(&self) -> &'static [&'static str] {
        Lowering::Descriptors.requires()
    }

    fn includes(&self) -> &'static [&'static str] {
        Lowering::Descriptors.includes()
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        module.require_specialized()?;
        Ok(declare(module) | lower(module, &mut self.0)?)
    }
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let changed = declare(module);
    Ok(lower(module, &mut module.usual_descriptor_layout())? | changed)
}

fn lower(module: &mut Module, layout: &mut Layout<'_>) -> Result<bool, PassError> {
    let places = places::Places::new(module, layout)?;
    Ok(handles::lower(module, &places)? | buffers::lower(module, &places)?)
}

/// Starts each entry point with a `declare_resource` for each resource that it uses.
pub(crate) fn declare(module: &mut Module) -> bool {
    let mut changed = false;
    for index in 0..module.entry_points().len() {
        let entry = &module.entry_points()[index];
        let (function, resources) = (entry.function, module.resources_of(entry));
        let (globals, functions) = module.parts_mut();
        let Some(body) = &mut functions[function].body else { continue };
        let is_declaration =
            |&value: &_| body.operation(value) == Operation::Intrinsic(Intrinsic::DECLARE_RESOURCE);
        let first =
            body.first(Block::ENTRY).filter(|_| body.may_have_intrinsic(&[Intrinsic::DECLARE_RESOURCE]));
        let declared: hashbrown::HashSet<_> = std::iter::successors(first, |&value| body.next(value))
            .filter(is_declaration)
            .map(|it| body.operation(body.operand(it, 0)))
            .collect();
        let mut cursor = match body.first(Block::ENTRY) {
            Some(first) => Cursor::before(globals, body, first),
            None => Cursor::at_end(globals, body, Block::ENTRY),
        };
        for resource in resources.iter().filter(|it| !declared.contains(&Operation::Variable(it.variable))) {
            let attributes = Attributes::new(Intrinsic::DECLARE_RESOURCE)
                .with(READS, resource.is_read)
                .with(WRITES, resource.is_written);
            let variable = cursor.variable(resource.variable);
            cursor.intrinsic(Intrinsic::DECLARE_RESOURCE, ValueType::Void, &[variable.into()], &attributes);
            changed = true;
        }
    }
    changed
}
