//! Carrying debug information over. Nothing here builds an instruction or counts a use, so the code
//! is the same without it.

use nacre_ir::debug::{Content, DebugValue};
use nacre_ir::{Block, Build, Construct, Location, Value};

use super::Walk;
use super::values::Mapped;

impl Walk<'_> {
    /// What a location of the body that is being walked becomes. A scope is kept only if the call
    /// that it was inlined at is known.
    #[cold]
    pub(super) fn relocate(&mut self, mut location: Location) -> Location {
        match (location.context, self.calls.site()) {
            (None, _) | (_, None) => {}
            (_, Some(Some(call))) => location = self.out.globals_mut().debug_mut().inline(location, call),
            (_, Some(None)) => location.context = None,
        }
        location
    }

    /// The place in the source of an instruction of that body.
    #[inline]
    pub(super) fn location(&mut self, value: Value) -> Option<Location> {
        self.body.location(value).map(|location| self.relocate(location))
    }

    /// Gives what is built next the place of an instruction of that body.
    #[cold]
    pub(super) fn locate(&mut self, value: Value) {
        let location = self.location(value);
        self.out.plain().set_location(location);
    }

    fn add_note(&mut self, mut note: DebugValue) {
        note.location = self.relocate(note.location);
        if note.location.context.is_some() {
            self.out.plain().add_debug_value(note);
        }
    }

    /// Carries over the notes that follow an instruction, or the phis of `block`.
    #[cold]
    pub(super) fn carry_notes(&mut self, block: Block, after: Option<Value>) {
        for mut note in self.body.notes_after(block, after).cloned() {
            match note.content {
                // An arm that is flattened runs whether or not the source would have run it.
                _ if self.flattened > 0 => note.content = Content::Gone,
                Content::Value(source) => match self.values.peek(source.value) {
                    Some(Mapped::Source(new)) => note.content = Content::Value(new.swizzled(source.swizzle)),
                    Some(lanes @ Mapped::Lanes(_)) => {
                        for (position, lane) in (0..).zip(source.swizzle.iter()) {
                            let mut part = note.clone();
                            part.path = note
                                .path
                                .iter()
                                .copied()
                                .chain((source.swizzle.count() > 1).then_some(position))
                                .collect();
                            part.content = Content::Value(self.values.lane(lanes, lane));
                            self.add_note(part);
                        }
                        continue;
                    }
                    _ => note.content = Content::Gone,
                },
                _ => {}
            }
            self.add_note(note);
        }
    }

    /// Says that what a construct assigns is gone, along with the construct.
    pub(super) fn drop_notes(&mut self, construct: Construct) {
        let body = self.body;
        for block in body.has_debug_values().then(|| body.blocks_in(construct)).into_iter().flatten() {
            for mut note in body.notes_after(block, None).cloned() {
                note.content = Content::Gone;
                self.add_note(note);
            }
        }
    }
}
