//! Which instructions have changed since the optimizer had them, so that it can revisit only those.
//!
//! These marks only ever save optional work. A wrong one cannot make code wrong.

use super::{Body, State};
use crate::Value;

impl Body {
    /// Says that the optimizer has had every instruction, in this control flow.
    #[doc(hidden)]
    pub fn settle_instructions(&mut self) {
        self.contents.is_revisable = true;
        for record in self.records.iter_mut().filter(|record| record.state == State::Touched) {
            record.state = State::Settled;
        }
    }

    /// Whether the instructions have been settled, in this body or in one that it is a copy of, block for block.
    #[doc(hidden)]
    pub fn is_revisable(&self) -> bool {
        self.contents.is_revisable
    }

    /// The values that have since been added to a block, been changed, or taken another's place.
    #[doc(hidden)]
    #[inline]
    pub fn touched(&self) -> impl Iterator<Item = Value> {
        let touched = self.records.iter().enumerate().filter(|(_, record)| record.state == State::Touched);
        touched.map(|(index, _)| Value::from_index(index))
    }

    #[inline]
    pub(crate) fn touch(&mut self, value: Value) {
        let state = &mut self.records[value.index()].state;
        if *state == State::Settled {
            *state = State::Touched;
        }
    }

    #[inline]
    pub(crate) fn is_touched(&self, value: Value) -> bool {
        self.record(value).state == State::Touched
    }

    #[inline]
    pub(crate) fn settle(&mut self, value: Value) {
        self.records[value.index()].state = State::Settled;
    }

    /// Says that this is a copy of `old`, block for block.
    pub(crate) fn copy_revisability(&mut self, old: &Self) {
        self.contents.is_revisable = old.contents.is_revisable;
    }
}
