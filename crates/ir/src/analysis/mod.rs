//! Analyses, which a body computes when they are asked for and keeps until they go stale.

/// The analyses that a body has computed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cache {}

impl Cache {
    /// Called for every instruction that is added or changed, so it must cost next to nothing.
    #[inline]
    pub(crate) fn instructions_changed(&mut self) {}

    #[inline]
    pub(crate) fn control_flow_changed(&mut self) {}
}
