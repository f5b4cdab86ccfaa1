//! Where registers are short, kept up to date as values move.

use std::ops::Range;

use nacre_ir::analysis::{Point, Pressure};
use nacre_ir::{Block, Body, Globals, Operation, SideTable, Target, Value};

use super::peaks::Peaks;
use super::worth::{File, SHORT_LIFE, Scales, UNIFORM_PLENTY, WHOLE, Worth};

/// The most that the copies of an instruction may cost together, for each word of its result, and the
/// same where the peak is three times the budget.
const COPYING: u32 = 2;
const URGENT_COPYING: u32 = 12;
/// A peak is left alone unless at least this part of it can go, since registers are handed out in groups.
const LEAST_GAIN: u32 = 16;

/// One kind of register.
struct Registers {
    live: Peaks,
    /// More live words than this are too many: the budget, or the peak that no moving gets below.
    limit: u32,
    /// What copies may cost for each word that they save. The shorter registers are, the more.
    copying: u32,
}

/// Its points are those that the body had before anything moved.
pub(super) struct Crowding {
    pressure: Pressure,
    /// By [`File`]; none where there are enough.
    files: [Option<Registers>; 2],
    worths: SideTable<Value, Worth>,
}

/// For each [`File`] in turn: the live words, and the shares that would be left if all moved that can.
type Tally = [u32; 4];

/// Adds up live values, point after point.
struct Count {
    /// Up to the present point, what is live at each. After it, what ends at each.
    points: Vec<Tally>,
    live: Tally,
    peaks: Tally,
}

impl Count {
    #[inline(always)]
    fn start(&mut self, worth: &Worth) {
        let (words, least) = (worth.words, worth.least());
        let own = if worth.file == File::Lane { [words, least, 0, 0] } else { [0, 0, words, least] };
        for total in [&mut self.live, &mut self.points[worth.end as usize]] {
            *total = std::array::from_fn(|at| total[at].wrapping_add(own[at]));
        }
    }

    #[inline(always)]
    fn pass(&mut self, point: Point) {
        let here = &mut self.points[point as usize];
        self.live = std::array::from_fn(|at| self.live[at].wrapping_sub(here[at]));
        self.peaks = std::array::from_fn(|at| self.peaks[at].max(self.live[at]));
        *here = self.live;
    }
}

impl Crowding {
    /// If no value need move for the sake of registers, the words that the body has to spare.
    pub(super) fn find(globals: &Globals, body: &Body, target: &Target) -> Result<Self, u32> {
        let pressure = body.pressure(globals);
        if let Some(spare) = target.register_budget.checked_sub(pressure.peak()) {
            return Err(spare);
        }
        let points = body.blocks().next_back().map_or(0, |block| pressure.points(block).end);
        let mut scales = Scales::new(globals, body, target, &pressure);
        let mut count = Count { points: vec![[0; 4]; points as usize + 1], live: [0; 4], peaks: [0; 4] };
        for value in body.values_with(|operation| matches!(operation, Operation::Parameter(_))) {
            count.start(scales.add_parameter(value));
        }
        count.pass(0);
        for block in body.blocks() {
            let points = pressure.points(block);
            for (point, value) in points.clone().zip(body.instructions(block)) {
                count.start(scales.add(value, block, points.end));
                count.pass(point);
            }
            count.pass(points.end - 1);
        }
        let files = [(File::Lane, 1), (File::Uniform, UNIFORM_PLENTY)].map(|(file, plenty)| {
            let at = 2 * file as usize;
            let (peak, least) = (count.peaks[at], count.peaks[at + 1] / (WHOLE / plenty));
            let budget = target.register_budget.saturating_mul(plenty).max(1);
            let (limit, copying) =
                (least.max(budget), if peak / budget < 3 { COPYING } else { URGENT_COPYING });
            (limit < peak - peak / LEAST_GAIN).then(|| Registers {
                live: Peaks::new(points, |point| count.points[point as usize][at]),
                limit,
                copying,
            })
        });
        if files.iter().all(Option::is_none) {
            return Err(target.register_budget.saturating_sub(count.peaks[0]));
        }
        let worths = scales.worths;
        Ok(Self { pressure, files, worths })
    }

    pub(super) fn pressure(&self) -> &Pressure {
        &self.pressure
    }

    /// The points at which `value` is live now.
    pub(super) fn range(&self, value: Value) -> Range<Point> {
        self.pressure.range(value).start..self.worths[value].end
    }

    /// Whether the kind of register that holds `value` is short at any of `points`.
    #[inline]
    pub(super) fn is_crowded(&self, value: Value, points: Range<Point>) -> bool {
        let registers = self.files[self.worths[value].file as usize].as_ref();
        registers.is_some_and(|registers| registers.live.peak(points) > registers.limit.into())
    }

    /// Whether registers are shorter on the way from `value` to `point` than they are there. If not, to
    /// move it there within its block would only shuffle what is all needed at once.
    pub(super) fn passes_peak(&self, value: Value, point: Point) -> bool {
        let Some(Registers { live, limit, .. }) = &self.files[self.worths[value].file as usize] else {
            return false;
        };
        live.peak(self.range(value).start..point)
            > live.peak(point.saturating_sub(1)..point).max((*limit).into())
    }

    /// Whether it could free a register where that matters to move `value`, which is in `home`.
    #[inline]
    pub(super) fn may_gain(&self, value: Value, home: Block) -> bool {
        let range = self.range(value);
        let lasts = || {
            range.len() >= SHORT_LIFE || self.is_cheap(value) && range.end >= self.pressure.points(home).end
        };
        self.saves(value)
            && (self.is_left_behind(value) || lasts() && self.is_crowded(value, self.range(value)))
    }

    /// Whether a user has moved down, and counts on `value` to follow.
    pub(super) fn is_left_behind(&self, value: Value) -> bool {
        self.worths[value].end > self.pressure.range(value).end
    }

    /// How many more words may be live at all of `points`, if the registers of lanes are short anywhere.
    pub(super) fn spare(&self, points: Range<Point>) -> Option<i64> {
        let registers = self.files[File::Lane as usize].as_ref()?;
        Some(i64::from(registers.limit) - registers.live.peak(points))
    }

    /// Whether its operands take fewer registers than `value` does.
    #[inline]
    pub(super) fn saves(&self, value: Value) -> bool {
        self.worths[value].saves()
    }

    /// Whether it costs little, and its part of its operands takes clearly fewer registers than it does.
    pub(super) fn is_cheap(&self, value: Value) -> bool {
        self.worths[value].is_cheap
    }

    /// What it costs to compute `value` again, with the operands that would be computed again for it.
    pub(super) fn cost(&self, value: Value) -> u32 {
        self.worths[value].cost
    }

    /// The most that the copies of `value` may cost together.
    pub(super) fn most_copying(&self, value: Value) -> u32 {
        let Worth { file, words, .. } = self.worths[value];
        self.files[file as usize].as_ref().map_or(0, |registers| registers.copying * words)
    }

    /// Notes that `value` is live at `points` too, or with a `sign` of -1 that it no longer is.
    pub(super) fn note_live(&mut self, value: Value, points: Range<Point>, sign: i64) {
        let Worth { file, words, .. } = self.worths[value];
        if let Some(registers) = &mut self.files[file as usize] {
            registers.live.add(points, sign * i64::from(words));
        }
    }

    /// Notes that the operands of `user` are needed up to `end`.
    pub(super) fn keep_operands(&mut self, body: &Body, user: Value, end: Point) {
        for operand in body.operands(user) {
            let had = self.worths[operand.value].end;
            if had < end && self.worths[operand.value].words > 0 {
                self.worths[operand.value].end = end;
                self.note_live(operand.value, had..end, 1);
            }
        }
    }

    /// Notes that `value` has moved down to `point`, and into no loop.
    pub(super) fn note_move(&mut self, body: &Body, value: Value, point: Point) {
        self.note_live(value, self.range(value).start..point, -1);
        self.keep_operands(body, value, point);
    }
}
