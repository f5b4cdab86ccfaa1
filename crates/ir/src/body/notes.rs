//! Where the [`DebugValue`]s of a body stand. They are no instructions, and use no value.
//!
//! Each follows an instruction that is no phi, or else the phis of a block. When that instruction
//! moves or goes, they stay where it was. Their values may move or go too, so whether one is still
//! there is decided only when they are read.

use hashbrown::{HashMap, HashSet};

use super::Body;
use crate::debug::{Content, DebugValue};
use crate::{Block, Operation, Source, Value};

/// Past so many, a body has none at all, rather than some that are stale.
const MOST_NOTES: usize = 1 << 20;

/// A block, and the instruction in it that notes follow.
type Anchor = (Block, Option<Value>);

#[derive(Clone, Debug, Default)]
pub(super) struct Notes {
    /// Each with the next at its anchor.
    all: Vec<(DebugValue, Option<u32>)>,
    /// The first and the last at each anchor.
    lists: HashMap<Anchor, (u32, u32)>,
    /// The values that have been given other operands.
    spoiled: HashSet<Value>,
    has_overflowed: bool,
}

impl Notes {
    fn append(&mut self, anchor: Anchor, (first, last): (u32, u32)) {
        let list = self.lists.entry(anchor).or_insert((first, first));
        if list.0 != first {
            self.all[list.1 as usize].1 = Some(first);
        }
        list.1 = last;
    }
}

impl Body {
    fn notes(&self) -> Option<&Notes> {
        self.rare.as_ref()?.notes.as_deref()
    }

    fn notes_mut(&mut self) -> Option<&mut Notes> {
        self.rare.as_mut()?.notes.as_deref_mut()
    }

    /// Whether it may say anything of the values of variables.
    #[doc(hidden)]
    #[inline]
    pub fn has_debug_values(&self) -> bool {
        self.notes().is_some()
    }

    fn anchor(&self, block: Block, after: Option<Value>) -> Anchor {
        (block, after.filter(|&value| self.operation(value) != Operation::Phi))
    }

    /// Adds a note at the present end of `block`. A constant among its values is copied into it.
    #[doc(hidden)]
    pub fn add_debug_value(&mut self, block: Block, mut note: DebugValue) {
        self.copy_constant(&mut note);
        let anchor = self.anchor(block, self.last(block));
        let notes = self.rare.get_or_insert_default().notes.get_or_insert_default();
        if notes.has_overflowed || notes.all.len() == MOST_NOTES {
            **notes = Notes { has_overflowed: true, ..Notes::default() };
            return;
        }
        notes.all.push((note, None));
        notes.append(anchor, (notes.all.len() as u32 - 1, notes.all.len() as u32 - 1));
    }

    /// The notes that follow an instruction, or the phis of `block`, whether or not their values are still there.
    #[doc(hidden)]
    pub fn notes_after(&self, block: Block, after: Option<Value>) -> impl Iterator<Item = &DebugValue> {
        self.notes().into_iter().flat_map(move |notes| {
            let first = notes.lists.get(&(block, after)).map(|list| list.0);
            std::iter::successors(first, |&at| notes.all[at as usize].1).map(|at| &notes.all[at as usize].0)
        })
    }

    /// What the variables come to hold in `block`, in order. Each note has the instruction that it
    /// follows, or none if it comes first after the phis. A value that is not at hand there is
    /// [gone](Content::Gone).
    pub fn debug_values(&self, block: Block) -> Vec<(Option<Value>, DebugValue)> {
        let Some(notes) = self.notes().filter(|_| self.is_reachable(block)) else { return Vec::new() };
        let (mut defined, mut found): (HashSet<Value>, _) = (self.phis(block).collect(), Vec::new());
        for after in [None].into_iter().chain(self.instructions(block).skip(defined.len()).map(Some)) {
            defined.extend(after);
            let is_at_hand = |value: Value| match self.block(value) {
                _ if notes.spoiled.contains(&value) => false,
                Some(home) if home == block => defined.contains(&value),
                Some(home) => self.is_reachable(home) && self.dominance().dominates(home, block),
                None => self.has(value) && self.use_count(value) > 0,
            };
            for mut note in self.notes_after(block, after).cloned() {
                if matches!(note.content, Content::Value(source) if !is_at_hand(source.value)) {
                    note.content = Content::Gone;
                }
                found.push((after, note));
            }
        }
        found
    }

    /// Says for good that a value is gone where it is not at hand.
    #[doc(hidden)]
    pub fn settle_debug_values(&mut self) {
        if self.notes().is_some_and(|notes| !notes.has_overflowed) {
            let mut settled = Notes::default();
            for (block, (after, note)) in self
                .blocks()
                .flat_map(|block| self.debug_values(block).into_iter().map(move |it| (block, it)))
            {
                settled.all.push((note, None));
                settled.append((block, after), (settled.all.len() as u32 - 1, settled.all.len() as u32 - 1));
            }
            self.rare.get_or_insert_default().notes = Some(Box::new(settled));
        }
    }

    /// Says that the values which `is_gone` picks are gone.
    #[doc(hidden)]
    pub fn forget_debug_values(&mut self, is_gone: impl Fn(&Self, Source) -> bool) {
        let Some(mut notes) = self.rare.as_mut().and_then(|rare| rare.notes.take()) else { return };
        for (note, _) in &mut notes.all {
            if matches!(note.content, Content::Value(source) if is_gone(self, source)) {
                note.content = Content::Gone;
            }
        }
        self.rare.get_or_insert_default().notes = Some(notes);
    }

    /// Every note, in no order.
    pub(crate) fn all_notes(&self) -> impl Iterator<Item = &DebugValue> {
        self.notes().into_iter().flat_map(|notes| &notes.all).map(|(note, _)| note)
    }

    pub(crate) fn is_spoiled(&self, value: Value) -> bool {
        self.notes().is_some_and(|notes| notes.spoiled.contains(&value))
    }

    pub(crate) fn clear_debug_values(&mut self) {
        self.rare.iter_mut().for_each(|rare| rare.notes = None);
    }

    /// Leaves the notes that follow `value` where it has been.
    #[cold]
    pub(super) fn hand_notes_back(&mut self, block: Block, value: Value, previous: Option<Value>) {
        let anchor = self.anchor(block, previous);
        if let Some(notes) = self.notes_mut()
            && let Some(list) = notes.lists.remove(&(block, Some(value)))
        {
            notes.append(anchor, list);
        }
    }

    /// An ALU instruction with other operands may well have another value.
    pub(super) fn spoil_notes(&mut self, value: Value) {
        if matches!(self.operation(value), Operation::Alu(_)) {
            self.notes_mut().into_iter().for_each(|notes| _ = notes.spoiled.insert(value));
        }
    }

    /// Has the notes speak of what replaces each value, if anything does.
    #[doc(hidden)]
    pub fn replace_in_notes(&mut self, mut replacement: impl FnMut(Value) -> Option<Source>) {
        for (note, _) in self.notes_mut().into_iter().flat_map(|notes| &mut notes.all) {
            if let Content::Value(source) = &mut note.content {
                *source = replacement(source.value).map_or(*source, |new| new.swizzled(source.swizzle));
            }
        }
        // Such a value may be a constant that nothing uses.
        if let Some(mut notes) = self.rare.as_mut().and_then(|rare| rare.notes.take()) {
            notes.all.iter_mut().for_each(|(note, _)| self.copy_constant(note));
            self.rare.get_or_insert_default().notes = Some(notes);
        }
    }

    fn copy_constant(&self, note: &mut DebugValue) {
        let Content::Value(source) = note.content else { return };
        let source = self.explicit(source);
        note.content = match (self.operation(source.value), self.constant(source.value)) {
            _ if self.ty(source.value).bits() != note.scalar.bits() => Content::Gone,
            (_, Some(lanes)) => {
                Content::Constant(source.swizzle.iter().map(|lane| lanes[usize::from(lane)]).collect())
            }
            (Operation::Undef, _) => Content::Gone,
            _ => Content::Value(source),
        };
    }
}
