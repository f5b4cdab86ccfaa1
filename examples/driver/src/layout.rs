//! The pipeline layout: where each binding is in the one table of descriptors that the machine has.

use nacre::ir::{DescriptorPlace, DescriptorRequest};

/// The order of the descriptor table.
#[derive(Clone, Debug)]
pub struct Layout(Vec<(u32, u32, u32)>);

impl Layout {
    /// A table that holds, for each `(set, binding, count)` in turn, `count` descriptors.
    pub fn new(bindings: &[(u32, u32, u32)]) -> Self {
        Self(bindings.to_vec())
    }

    /// Answers Nacre's question about a binding. An image and its sampler get the same entry.
    pub(crate) fn place(&self, request: &DescriptorRequest) -> Option<DescriptorPlace> {
        let position =
            self.0.iter().position(|&(set, binding, _)| Some((set, binding)) == request.binding)?;
        Some(DescriptorPlace::Table {
            first: self.0[..position].iter().map(|&(.., count)| count).sum(),
            stride: 1,
        })
    }
}
