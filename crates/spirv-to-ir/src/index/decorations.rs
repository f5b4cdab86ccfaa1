//! Decorations, members' names and execution modes: the notes on an id, kept as a linked list.

use nacre_ir::Flags;
use nacre_spirv::{BuiltIn, Decoration, Op};

use super::{Index, Indexer, Kind, Marks};
use crate::error::Result;

/// An instruction that says something of an id.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Note {
    /// The id's previous note, counted from 1.
    previous: u32,
    /// Where the instruction starts.
    offset: u32,
    /// The member that it is about, or [`Note::WHOLE`].
    pub(crate) member: u32,
    /// Where its operands start, after the decoration.
    operands: u8,
    /// What it decorates with, or [`Note::OTHER`].
    pub(crate) decoration: Decoration,
}

impl Note {
    pub(crate) const WHOLE: u32 = u32::MAX;
    /// Stands for a member's name or an execution mode.
    pub(crate) const OTHER: Decoration = Decoration(u32::MAX);
}

impl Marks {
    /// The memory qualifier that a decoration is, if any.
    #[inline]
    pub(crate) fn of(decoration: Decoration) -> Self {
        match decoration {
            Decoration::Volatile => Self::VOLATILE,
            Decoration::Coherent => Self::COHERENT,
            Decoration::NonWritable => Self::NON_WRITABLE,
            Decoration::Restrict => Self::RESTRICT,
            _ => Self::empty(),
        }
    }
}

impl<'a> Index<'a> {
    /// The notes on `id`, latest first.
    #[inline]
    pub(crate) fn notes(&self, id: u32) -> impl Iterator<Item = &Note> {
        let at = |position: u32| self.notes.get((position as usize).wrapping_sub(1));
        let first = at(self.definitions[id as usize].notes);
        std::iter::successors(first, move |note| at(note.previous))
    }

    /// The words of a note's instruction.
    #[inline]
    pub(crate) fn note_words(&self, note: &Note) -> &'a [u32] {
        self.words_at(note.offset)
    }

    /// A decoration's operands, of which there are as many as the grammar asks for.
    #[inline]
    pub(crate) fn note_operands(&self, note: &Note) -> &'a [u32] {
        &self.note_words(note)[note.operands.into()..]
    }

    /// The operands of a decoration of `id`.
    #[inline]
    pub(crate) fn decoration(&self, id: u32, decoration: Decoration) -> Option<&'a [u32]> {
        let note = self.notes(id).find(|note| note.decoration == decoration && note.member == Note::WHOLE)?;
        Some(self.note_operands(note))
    }

    /// The one operand of a decoration of `id`.
    #[inline]
    pub(crate) fn literal(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.decoration(id, decoration)?.first().copied()
    }
}

impl Indexer<'_, '_> {
    /// Notes a member's name or an execution mode.
    pub(super) fn note(&mut self, id: u32, offset: u32) -> Result<()> {
        let words = self.index.words_at(offset);
        let member = if Op(words[0] as u16) == Op::MemberName { words[2] } else { Note::WHOLE };
        self.attach(id, Note { previous: 0, offset, member, operands: 3, decoration: Note::OTHER })
    }

    pub(super) fn decorate(&mut self, words: &[u32], of_member: bool) -> Result<()> {
        ensure!(!self.has_types, "decorations must come before types");
        let operands = 3 + u8::from(of_member);
        let decoration = Decoration(words[usize::from(operands) - 1]);
        let info = decoration.info();
        let bit = 1u64.checked_shl(decoration.0).unwrap_or(0);
        if self.checked[0] & bit == 0 {
            self.require_enumerant("decoration", decoration.0, info)?;
            self.checked[0] |= bit;
        }
        let wanted = info.map_or(0, |info| info.parameters().len());
        ensure!(
            words.len() >= usize::from(operands) + wanted,
            "the decoration {decoration} lacks an operand"
        );
        if decoration == Decoration::BuiltIn {
            let built_in = BuiltIn(words[usize::from(operands)]);
            // A block lists built-ins that the shader may not use, and only a use needs the capability.
            let exempt = of_member || matches!(built_in, BuiltIn::ClipDistance | BuiltIn::CullDistance);
            if !exempt || built_in.info().is_none() {
                self.require_enumerant("built-in", built_in.0, built_in.info())?;
            }
        }
        let member = if of_member { words[2] } else { Note::WHOLE };
        ensure!(!of_member || member != Note::WHOLE, "no struct has a member {member}");
        self.attach(words[1], Note { previous: 0, offset: self.offset as u32, member, operands, decoration })
    }

    pub(super) fn apply_group(&mut self, words: &[u32], to_members: bool) -> Result<()> {
        ensure!(!self.has_types, "decorations must come before types");
        self.index.expect(words[1], Kind::Group)?;
        let notes: Vec<Note> = self.index.notes(words[1]).copied().collect();
        self.spend(notes.len() as u64 * words.len() as u64)?;
        for target in words[2..].chunks_exact(1 + usize::from(to_members)) {
            let member = target.get(1).copied().unwrap_or(Note::WHOLE);
            for &note in notes.iter().rev().filter(|note| note.decoration != Note::OTHER) {
                self.attach(target[0], Note { member, ..note })?;
            }
        }
        Ok(())
    }

    #[inline]
    fn attach(&mut self, id: u32, note: Note) -> Result<()> {
        let mut marks = Marks::of(note.decoration);
        self.index.qualifiers |= marks;
        let mut flags = Flags::NONE;
        match note.decoration {
            Decoration::RelaxedPrecision => {
                (flags, self.index.has_relaxed) = (Flags::RELAXED_PRECISION, true)
            }
            Decoration::NoContraction => flags = Flags::PRECISE,
            Decoration::NoSignedWrap => flags = Flags::NO_SIGNED_WRAP,
            Decoration::NoUnsignedWrap => flags = Flags::NO_UNSIGNED_WRAP,
            Decoration::NonUniform => (flags, self.index.has_non_uniform) = (Flags::NON_UNIFORM, true),
            Decoration::CounterBuffer => self.index.has_counters = true,
            Decoration::UserSemantic | Decoration::UserTypeGOOGLE => self.index.has_string_decorations = true,
            Decoration::BufferBlock => self.has_buffer_blocks = true,
            Decoration::FPFastMathMode => marks = Marks::FAST_MATH,
            Decoration::Invariant => self.index.has_invariant = !self.options.leave_invariance_to_optimizer,
            Decoration::WeightTextureQCOM
            | Decoration::BlockMatchTextureQCOM
            | Decoration::BlockMatchSamplerQCOM => self.image_processing.push((id, note)),
            _ => {}
        }
        self.add_note(id, note)?;
        let definition = &mut self.index.definitions[id as usize];
        definition.flags |= flags;
        definition.marks |= marks;
        Ok(())
    }

    #[inline]
    pub(super) fn add_note(&mut self, id: u32, mut note: Note) -> Result<()> {
        let position = self.index.notes.len() as u32 + 1;
        note.previous = std::mem::replace(&mut self.slot(id)?.notes, position);
        self.index.notes.push(note);
        Ok(())
    }
}
