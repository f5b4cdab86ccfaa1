//! What a machine needs done to the stages of a pipeline.

/// What a machine needs done to graphics and ray-tracing stages. Nothing is, by default.
///
/// It is plain data, since a target's fingerprint takes it by its `Debug` form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageOptions {}

impl StageOptions {
    /// What the preset `gpu` asks for.
    pub(super) fn gpu() -> Self {
        Self::default()
    }
}
