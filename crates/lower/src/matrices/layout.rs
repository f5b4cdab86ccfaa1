//! Which invocation holds which element of a matrix, and the code that fetches an element from another.

use hashbrown::HashMap;
use nacre_ir::attribute::{Attributes, SCOPE};
use nacre_ir::spirv::{CooperativeMatrixUse, Scope};
use nacre_ir::{Build, Builder, FloatMode, Intrinsic, MatrixUnit, PassError, Scalar, Source, Target};
use smallvec::SmallVec;

use crate::common::Budget;
use crate::formula::{Formula, Term};

/// A row and a column.
pub(super) type Place = (u32, u32);

pub(super) struct Layout {
    pub(super) element: Scalar,
    pub(super) rows: u32,
    pub(super) columns: u32,
    /// How many elements an invocation holds.
    pub(super) lanes: usize,
    subgroup_size: usize,
    /// By lane, and then by invocation. The last lane may be spare in some.
    places: Vec<Option<Place>>,
    /// For each element, row by row, the invocations that hold it and in which lane.
    holders: Vec<SmallVec<[(u32, u32); 1]>>,
}

/// Whether a unit that takes `taken` can take `given`. An instruction says itself which integers are signed.
pub(super) fn is_alike(taken: Scalar, given: Scalar) -> bool {
    taken == given || !taken.is_float() && !given.is_float() && taken.bits() == given.bits()
}

fn shape_in(unit: &MatrixUnit, usage: CooperativeMatrixUse) -> Option<Place> {
    let [rows, columns, depth] = unit.sizes();
    [(rows, depth), (depth, columns), (rows, columns)].get(usage.0 as usize).copied()
}

impl Layout {
    fn new(
        element: Scalar,
        (rows, columns): Place,
        subgroup_size: usize,
        places: Vec<Option<Place>>,
    ) -> Self {
        let mut holders = vec![SmallVec::new(); (rows * columns) as usize];
        for (at, (row, column)) in places.iter().enumerate().filter_map(|(at, place)| Some((at, (*place)?))) {
            holders[(row * columns + column) as usize]
                .push(((at % subgroup_size) as u32, (at / subgroup_size) as u32));
        }
        Self { element, rows, columns, lanes: places.len() / subgroup_size, subgroup_size, places, holders }
    }

    pub(super) fn in_unit(unit: &MatrixUnit, usage: CooperativeMatrixUse, element: Scalar) -> Option<Self> {
        let places = unit.places(usage).iter().copied().map(Some).collect();
        Some(Self::new(element, shape_in(unit, usage)?, unit.subgroup_size() as usize, places))
    }

    /// That of the first unit that takes such a matrix, or else of one that takes its shape, so that a
    /// conversion moves nothing. Without either, the elements are dealt out in turn, row by row.
    pub(super) fn choose(
        target: &Target,
        subgroup_size: u32,
        element: Scalar,
        shape: Place,
        usage: CooperativeMatrixUse,
    ) -> Self {
        let units = target
            .matrix_units
            .iter()
            .filter(|it| it.subgroup_size() == subgroup_size && shape_in(it, usage) == Some(shape));
        let takes = |unit: &&MatrixUnit| {
            unit.scalars().get(usage.0 as usize).is_some_and(|&taken| is_alike(taken, element))
        };
        let unit = units.clone().find(takes).or(units.clone().next());
        unit.and_then(|unit| Self::in_unit(unit, usage, element)).unwrap_or_else(|| {
            let count = shape.0 * shape.1;
            let places = (0..count.next_multiple_of(subgroup_size))
                .map(|at| (at < count).then(|| (at / shape.1, at % shape.1)));
            Self::new(element, shape, subgroup_size as usize, places.collect())
        })
    }

    /// What each invocation holds in `lane`.
    pub(super) fn lane(&self, lane: usize) -> &[Option<Place>] {
        &self.places[lane * self.subgroup_size..][..self.subgroup_size]
    }

    /// Whether `invocation` is the first that holds what it has in `lane`.
    pub(super) fn owns(&self, invocation: usize, lane: usize) -> bool {
        self.lane(lane)[invocation]
            .is_some_and(|place| self.holders_of(place)[0] == (invocation as u32, lane as u32))
    }

    fn holders_of(&self, (row, column): Place) -> &[(u32, u32)] {
        if row < self.rows && column < self.columns {
            &self.holders[(row * self.columns + column) as usize]
        } else {
            &[]
        }
    }
}

/// Builds the code for one instruction on matrices, and nothing twice.
pub(super) struct Dealer<'a, 'b> {
    pub(super) builder: &'a mut Builder<'b>,
    pub(super) budget: &'a mut Budget,
    /// The invocation's index in its subgroup.
    id: Source,
    numbers: HashMap<Vec<u32>, Source>,
    shuffles: HashMap<(Source, Source), Source>,
}

/// `table[id]`, if each bit of the id adds a fixed amount.
fn by_bits<'a>(id: Term<'a>, table: &[u32]) -> Option<Term<'a>> {
    let weights: Vec<u32> =
        (0..table.len().ilog2()).map(|bit| table[1 << bit].wrapping_sub(table[0])).collect();
    let sum = |at: usize| {
        (0..)
            .zip(&weights)
            .filter(|(bit, _)| at >> bit & 1 != 0)
            .fold(table[0], |sum, (_, &it)| sum.wrapping_add(it))
    };
    (0..table.len()).all(|at| sum(at) == table[at]).then(|| {
        let (mut total, mut first) = (id.like(0), 0);
        for run in weights.chunk_by(|low, high| low.wrapping_mul(2) == *high) {
            total = total + id.field(false, first, run.len() as u8) * i64::from(run[0]);
            first += run.len() as u8;
        }
        total + i64::from(table[0])
    })
}

/// `table[id]` for any table: each bit of the result is a bit of a mask over the invocations.
fn by_masks<'a>(id: Term<'a>, table: &[u32]) -> Term<'a> {
    let used = table.iter().fold(0, |all, entry| all | entry);
    (0..32).filter(|bit| used >> bit & 1 != 0).fold(id.like(0), |total, bit: i64| {
        let words = table.chunks(32).map(|entries| {
            entries.iter().rev().fold(0, |mask, entry| mask << 1 | i64::from(entry >> bit & 1))
        });
        let mask = (0..)
            .zip(words)
            .fold(id.like(0), |lower, (at, word): (i64, _)| id.uge(at * 32).select(id.like(word), lower));
        total | (mask >> id & 1) << bit
    })
}

impl<'a, 'b> Dealer<'a, 'b> {
    pub(super) fn new(builder: &'a mut Builder<'b>, budget: &'a mut Budget, id: Source) -> Self {
        Self { builder, budget, id, numbers: HashMap::new(), shuffles: HashMap::new() }
    }

    /// Builds the 32-bit number that `table` gives for each invocation.
    pub(super) fn number(&mut self, table: impl Iterator<Item = u32>) -> Source {
        let Self { builder, id, numbers, .. } = self;
        *numbers.entry(table.collect()).or_insert_with_key(|table| {
            let anything = Target::generic();
            let formula = Formula::new(&anything, FloatMode::default());
            let id = formula.input(*builder, *id);
            formula.build_vector(*builder, &[by_bits(id, table).unwrap_or_else(|| by_masks(id, table))])
        })
    }

    /// Builds the boolean that `table` gives for each invocation.
    pub(super) fn truth(&mut self, table: impl Iterator<Item = bool>) -> Source {
        let (number, zero) = (self.number(table.map(u32::from)), self.builder.integer(32, 0));
        self.builder.ine(number, zero)
    }

    /// Gives each invocation the element that it wants of a matrix, whose lanes are `parts`. One that
    /// wants none, or one that the matrix lacks, gets any of them.
    pub(super) fn fetch(
        &mut self,
        layout: &Layout,
        parts: &[Source],
        wanted: impl Iterator<Item = Option<Place>>,
    ) -> Result<Source, PassError> {
        let holder = |(own, place): (u32, Option<Place>)| {
            let holders = layout.holders_of(place?);
            holders.iter().find(|holder| holder.0 == own).or(holders.first()).copied()
        };
        let holders: Vec<Option<(u32, u32)>> = (0..).zip(wanted).map(holder).collect();
        let mut lanes: Vec<u32> = holders.iter().flatten().map(|holder| holder.1).collect();
        lanes.sort_unstable();
        lanes.dedup();
        let invocations = || (0..).zip(&holders).map(|(own, holder)| holder.map_or(own, |holder| holder.0));
        let from = (!invocations().eq(0..holders.len() as u32)).then(|| self.number(invocations()));
        let mut fetched = None;
        for lane in lanes {
            self.budget.spend()?;
            let (mut value, builder) = (parts[lane as usize], &mut *self.builder);
            if let Some(from) = from {
                value = *self.shuffles.entry((value, from)).or_insert_with(|| {
                    let attributes = Attributes::new(Intrinsic::SHUFFLE).with(SCOPE, Scope::Subgroup);
                    builder
                        .intrinsic(Intrinsic::SHUFFLE, builder.ty(value), &[value, from], &attributes)
                        .into()
                });
            }
            fetched = Some(fetched.map_or(value, |others| {
                let is_this =
                    self.truth(holders.iter().map(|holder| holder.is_some_and(|holder| holder.1 == lane)));
                self.builder.bcsel(is_this, value, others)
            }));
        }
        Ok(fetched.unwrap_or(parts[0]))
    }

    /// The lanes of a matrix in the layout `to`, each element of which comes from the place that `source` gives.
    pub(super) fn rearranged(
        &mut self,
        from: &Layout,
        parts: &[Source],
        to: &Layout,
        source: impl Fn(Place) -> Place,
    ) -> Result<Vec<Source>, PassError> {
        (0..to.lanes)
            .map(|lane| self.fetch(from, parts, to.lane(lane).iter().map(|place| place.map(&source))))
            .collect()
    }
}
