//! The table of transform feedback.

use std::collections::BTreeMap;

use nacre_spirv::{BuiltIn, Decoration};

use super::Varying;

/// What transform feedback captures of a stage's outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FeedbackInfo {
    /// The buffers, in order.
    pub buffers: Vec<FeedbackBuffer>,
    /// The outputs, in order of buffer and offset.
    pub outputs: Vec<FeedbackOutput>,
}

/// A buffer of transform feedback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FeedbackBuffer {
    /// Its number.
    pub buffer: u32,
    /// The bytes from one vertex's record to the next.
    pub stride: u32,
    /// The stream whose vertices it takes.
    pub stream: u32,
}

/// Neighbouring lanes of one location or built-in, and where they are captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FeedbackOutput {
    /// The number of the buffer.
    pub buffer: u32,
    /// The bytes from the start of a vertex's record.
    pub offset: u32,
    /// The location, unless it is a built-in.
    pub location: Option<u32>,
    /// The built-in, if it is one.
    pub built_in: Option<BuiltIn>,
    /// The first 32-bit component of the location, or the first scalar of the built-in.
    pub component: u32,
    /// How many lanes.
    pub lanes: u8,
    /// The size of a lane.
    pub bits: u8,
}

impl FeedbackInfo {
    pub(super) fn new(varyings: &[Varying]) -> Self {
        let (mut buffers, mut outputs) = (BTreeMap::new(), Vec::new());
        for varying in varyings {
            let (Some(buffer), Some(offset)) =
                (varying.decorations.get(Decoration::XfbBuffer), varying.feedback_offset)
            else {
                continue;
            };
            let entry = buffers.entry(buffer).or_insert(FeedbackBuffer {
                buffer,
                stride: 0,
                stream: varying.stream(),
            });
            entry.stride = varying.decorations.get(Decoration::XfbStride).unwrap_or(entry.stride);
            let Varying { location, component, lanes, .. } = *varying;
            let (built_in, bits) = (varying.built_in(), varying.scalar.bits());
            let whole = FeedbackOutput { buffer, offset, location, built_in, component, lanes, bits };
            if bits == 64 && lanes > 2 && location.is_some() {
                let (offset, location) = (offset.saturating_add(16), location.map(|it| it.saturating_add(1)));
                outputs.extend([
                    FeedbackOutput { lanes: 2, ..whole },
                    FeedbackOutput { offset, location, lanes: lanes - 2, ..whole },
                ]);
            } else {
                outputs.push(whole);
            }
        }
        outputs.sort_by_key(|output| (output.buffer, output.offset));
        Self { buffers: buffers.into_values().collect(), outputs }
    }
}
