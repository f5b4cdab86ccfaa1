//! Builds only the lanes of a vector that are read.
//!
//! ```text
//! %a = fadd %x.xyzw, %y.xyzw            %a = fadd %x.yw, %y.yw
//! store @out, %a.yw              =>     store @out, %a
//! ```

use nacre_ir::{AluOp, Build, Source, Swizzle};

use super::{Arithmetic, Simplifier};

/// A swizzle can choose freely among so many lanes.
const MOST_LANES: usize = 5;

/// Arithmetic of which fewer lanes will do.
#[derive(Clone, Copy)]
pub(crate) struct Narrowing {
    whole: Arithmetic,
    /// The lanes that are read.
    kept: Swizzle,
    /// Where each lane of the whole is among those.
    places: Swizzle,
}

impl Narrowing {
    /// `live` has a bit for each lane that is read.
    #[inline]
    pub(crate) fn new(whole: Arithmetic, live: u16) -> Option<Self> {
        let (op, count) = (whole.op, usize::from(whole.lanes));
        if live.trailing_ones() as usize >= count || live == 0 || count > MOST_LANES {
            return None;
        }
        if !(op.info().output().lanes() == 0 && op != AluOp::Imov || op.is_vec()) {
            return None;
        }
        let (mut kept, mut places, mut found) = ([0; MOST_LANES], [0; MOST_LANES], 0);
        for lane in (0..count).filter(|lane| live >> lane & 1 != 0) {
            (kept[found], places[lane]) = (lane as u8, found as u8);
            found += 1;
        }
        Some(Self { whole, kept: Swizzle::new(&kept[..found])?, places: Swizzle::new(&places[..count])? })
    }

    /// What is still needed of the whole's operands.
    pub(crate) fn operands(self, operands: &[Source]) -> impl Iterator<Item = Source> {
        let is_vector = self.whole.op.is_vec();
        let count = if is_vector { self.kept.count() } else { operands.len() as u8 };
        (0..count).map(move |index| match is_vector {
            true => operands[usize::from(self.kept.get(index))],
            false => operands[usize::from(index)].swizzled(self.kept),
        })
    }
}

impl Simplifier<'_> {
    /// Builds the narrow form on its [operands](Narrowing::operands), and gives what stands for the whole.
    pub(crate) fn emit_narrowed(&mut self, narrowing: Narrowing, operands: &mut [Source]) -> Source {
        let Narrowing { whole, kept, places } = narrowing;
        let narrowed = if whole.op.is_vec() {
            self.set_flags(whole.flags);
            self.vector(operands)
        } else {
            self.emit_many(Arithmetic { lanes: kept.count(), ..whole }, operands)
        };
        narrowed.swizzled(places)
    }
}
