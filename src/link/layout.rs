//! Gives the varyings that are left their locations and components, and says how each is declared.
//!
//! What is left of one vector stays together as a *piece*, which becomes one variable in each stage, so that
//! it is still stored and loaded at once. Pieces share a location if they are of one [`Class`]. A piece is
//! cut only where that saves a location: four vectors of three lanes take three.

use std::collections::{BTreeMap, BTreeSet};

use nacre_ir::analysis::Varying;
use nacre_ir::spirv::Decoration;
use nacre_ir::{Decorations, Scalar, Stage};

use super::side::{Cell, Side};

/// What decides how a fragment shader reads an input.
const INTERPOLATION: [Decoration; 6] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::PerVertexKHR,
    Decoration::ExplicitInterpAMD,
];

/// What the varyings of one location have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Class {
    /// The marks of the output that say how many there are: one for each patch or primitive, in some stream.
    rate: Vec<(Decoration, u32)>,
    interpolation: Vec<Decoration>,
    /// None for 32-bit lanes that are only copied, which can be of any type.
    scalar: Option<Scalar>,
}

impl Class {
    /// The class of a cell that the producer declares.
    pub(super) fn of([outputs, inputs]: &[Side; 2], cell: Cell) -> Self {
        let output = &outputs.leaves[outputs.cells[&cell].0];
        let is_rate = |&(mark, literal): &(Decoration, u32)| {
            matches!(mark, Decoration::Patch | Decoration::PerPrimitiveEXT)
                || mark == Decoration::Stream && literal != 0
        };
        let input = inputs.leaf_at(cell).filter(|_| inputs.stage == Stage::Fragment);
        let has = |mark: &Decoration| input.is_some_and(|input| input.decorations.has(*mark));
        let mut interpolation: Vec<Decoration> = INTERPOLATION.into_iter().filter(has).collect();
        if has(&Decoration::Flat) {
            interpolation.retain(|mark| {
                !matches!(*mark, Decoration::NoPerspective | Decoration::Centroid | Decoration::Sample)
            });
        }
        let is_copied =
            inputs.stage != Stage::Fragment || has(&Decoration::Flat) || has(&Decoration::PerVertexKHR);
        Self {
            rate: output.decorations.iter().filter(is_rate).collect(),
            interpolation,
            scalar: Some(output.scalar).filter(|scalar| scalar.bits() != 32 || !is_copied),
        }
    }
}

/// Some lanes of one output, side by side in one location.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    /// Where each lane was.
    pub(super) cells: Vec<Cell>,
    /// Where the first is now.
    pub(super) start: Cell,
    pub(super) scalar: Scalar,
    class: Class,
}

impl Piece {
    /// The decorations of its variable in the stage that has `old` for one of its cells.
    pub(super) fn decorations(&self, old: &[&Varying], is_input: bool) -> Decorations {
        let rate = self.class.rate.iter().copied().filter(|mark| !is_input || mark.0 != Decoration::Stream);
        // Vulkan goes by the input's marks alone. Some others want these three on both sides.
        let is_shown = |mark: &&Decoration| {
            is_input || matches!(**mark, Decoration::Flat | Decoration::NoPerspective | Decoration::Centroid)
        };
        let interpolation = self.class.interpolation.iter().filter(is_shown).map(|&mark| (mark, 0));
        let mut decorations: Decorations = rate.chain(interpolation).collect();
        decorations.set(Decoration::Location, self.start.location());
        if self.start.component() != 0 {
            decorations.set(Decoration::Component, self.start.component());
        }
        if old.iter().any(|leaf| leaf.decorations.has(Decoration::Invariant)) {
            decorations.set(Decoration::Invariant, 0);
        }
        if old
            .iter()
            .all(|leaf| leaf.scalar == self.scalar && leaf.decorations.has(Decoration::RelaxedPrecision))
        {
            decorations.set(Decoration::RelaxedPrecision, 0);
        }
        decorations
    }
}

/// The pieces that `cells` make, each starting where its first lane is. So none overlaps another.
pub(super) fn pieces(sides: &[Side; 2], cells: &BTreeSet<Cell>) -> Vec<Piece> {
    let (outputs, mut pieces) = (&sides[0], Vec::<Piece>::new());
    for &cell in cells {
        let (leaf, class) = (outputs.cells[&cell].0, Class::of(sides, cell));
        match pieces.last_mut() {
            Some(last)
                if outputs.cells[&last.start].0 == leaf
                    && last.start.location() == cell.location()
                    && last.class == class =>
            {
                last.cells.push(cell)
            }
            _ => pieces.push(Piece {
                cells: vec![cell],
                start: cell,
                scalar: outputs.leaves[leaf].scalar,
                class,
            }),
        }
    }
    pieces
}

/// Moves the pieces into the fewest and lowest locations that are not `taken`.
pub(super) fn pack(pieces: Vec<Piece>, taken: &BTreeSet<u32>) -> Vec<Piece> {
    let mut classes = BTreeMap::<Class, Vec<Piece>>::new();
    pieces.into_iter().for_each(|piece| classes.entry(piece.class.clone()).or_default().push(piece));
    let mut slots: Vec<Vec<Piece>> = classes.into_values().flat_map(fill).collect();
    // What was first stays first.
    slots.sort_by_key(|slot| slot.iter().map(|piece| piece.cells[0]).min());
    let locations = (0..).filter(|location| !taken.contains(location));
    let mut packed = Vec::new();
    for (slot, location) in slots.into_iter().zip(locations) {
        // A location has one type. An integer one keeps every bit of a float.
        let is_mixed = slot.iter().any(|piece| piece.scalar != slot[0].scalar);
        let mut next = Cell::new(location, 0);
        for piece in slot {
            let (start, scalar) = (next, if is_mixed { Scalar::U32 } else { piece.scalar });
            next = next.lane(piece.cells.len() as u8, scalar.bits());
            packed.push(Piece { start, scalar, ..piece });
        }
    }
    packed
}

/// Shares the pieces of one class out among as few locations as their lanes need.
fn fill(mut pieces: Vec<Piece>) -> Vec<Vec<Piece>> {
    let capacity = if pieces[0].scalar.bits() == 64 { 2 } else { 4 };
    let count = pieces.iter().map(|piece| piece.cells.len()).sum::<usize>().div_ceil(capacity);
    let mut slots = vec![Vec::new(); count];
    // The slots that have room for each number of lanes.
    let mut with_room: [Vec<usize>; 5] = Default::default();
    with_room[capacity] = (0..count).rev().collect();
    // The largest first, each into the fullest slot that takes it. Those that none takes wait until the end.
    pieces.sort_by_key(|piece| (std::cmp::Reverse(piece.cells.len()), piece.scalar));
    let mut place = |piece: &mut Piece, may_cut: bool| {
        let lanes = piece.cells.len();
        let smaller = (1..lanes).rev().filter(|_| may_cut);
        let (room, slot) =
            (lanes..=capacity).chain(smaller).find_map(|room| Some((room, with_room[room].pop()?)))?;
        let cells: Vec<Cell> = piece.cells.drain(..lanes.min(room)).collect();
        with_room[room - cells.len()].push(slot);
        slots[slot].push(Piece { cells, ..piece.clone() });
        Some(())
    };
    pieces.iter_mut().for_each(|piece| _ = place(piece, false));
    for piece in &mut pieces {
        while !piece.cells.is_empty() {
            place(piece, true).expect("the slots have room for every lane");
        }
    }
    slots
}
