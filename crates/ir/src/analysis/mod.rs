//! Analyses, which a body computes when they are asked for and keeps until they go stale.

mod dominance;

use std::sync::OnceLock;

pub use dominance::Dominance;

/// The analyses that a body has computed. A body that has none pays one word for them, and one
/// test at each change.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cache(OnceLock<Box<Results>>);

#[derive(Clone, Debug, Default)]
struct Results {
    dominance: OnceLock<Dominance>,
}

impl Cache {
    fn results(&self) -> &Results {
        self.0.get_or_init(Box::default)
    }

    /// Called for every instruction that is added or changed, so it must cost next to nothing.
    #[inline]
    pub(crate) fn instructions_changed(&mut self) {}

    #[inline]
    pub(crate) fn control_flow_changed(&mut self) {
        self.0.take();
    }
}
