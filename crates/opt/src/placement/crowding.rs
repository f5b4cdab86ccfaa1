//! Where registers are short, and what moving each instruction would save there.

use std::ops::Range;

use nacre_ir::analysis::{Point, Pressure};
use nacre_ir::{Block, Body, Globals, Instruction, Intrinsic, Operation, SideTable, Target, Value};
use nacre_ir_opcodes::BaseType;

use super::peaks::Peaks;
use super::uniformity;
use crate::cost::cost;
use crate::memory::chain_variable;

/// Shares of a register are counted in this fraction of a word.
const WHOLE: u32 = 96;
/// How many times as many uniform registers there are.
const UNIFORM_PLENTY: u32 = 3;
/// The most that it may cost, for each word that it saves, to compute a value again in each trip of a loop.
const CHEAP: u32 = 5;
/// The most that the copies of an instruction may cost together, for each word of its result, and the
/// same where the peak is three times the budget.
const COPYING: u32 = 2;
const URGENT_COPYING: u32 = 12;
/// A peak is left alone unless at least this part of it can go, since registers are handed out in groups.
const LEAST_GAIN: u32 = 16;

/// In one block, a value that is live over fewer points is left to the driver's scheduler.
const SHORT_LIFE: usize = 32;
/// The longest chain of operands that is taken to follow a value.
const DEEPEST: u32 = 8;

/// A kind of register, as an index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum File {
    #[default]
    Lane,
    Uniform,
}

#[derive(Clone, Copy, Debug, Default)]
struct Worth {
    file: File,
    words: u32,
    /// What keeping it takes, in shares.
    kept: u32,
    seems_uniform: bool,
    is_weighed: bool,
    /// The end of its live range, as moves have changed that.
    end: Point,
    /// What keeping its operands in its place would take, in shares. Those that would follow it count
    /// for what they would keep in turn.
    operands: u32,
    /// The same if all users of an operand move, and each pays its part.
    part: u32,
    /// Both hold up to here, where the first operand ends that they take to be live anyway.
    holds_until: Point,
    /// What `part` comes to after that.
    part_later: u32,
    /// What computing it again costs, with its part of the operands that are computed again too.
    cost: u32,
    /// Whether it is worth computing again and again.
    is_cheap: bool,
}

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

/// Such a value is in a register when the invocation starts, so reading it later frees none.
fn is_built_in(globals: &Globals, body: &Body, instruction: &Instruction<'_>) -> bool {
    match instruction.operation {
        Operation::Intrinsic(Intrinsic::LOAD) => chain_variable(body, instruction.operand(0))
            .is_some_and(|variable| globals[variable].decorations.built_in().is_some()),
        operation => matches!(operation, Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE)),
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
        let start = Worth { operands: u32::MAX, seems_uniform: true, ..Worth::default() };
        let mut crowding = Self { pressure, files: [None, None], worths: body.value_table(start) };
        // For each point and file: the live words, and the shares that would be left if all moved that can.
        let mut live = vec![[[0_u32; 2]; 2]; points as usize + 1];
        let mut add = |crowding: &Self, value: Value| {
            let (worth, range) = (&crowding.worths[value], crowding.range(value));
            let least = worth.operands.min(if worth.is_cheap { worth.part } else { worth.kept });
            for (at, size) in [worth.words, least].into_iter().enumerate() {
                let mut change = |point: Point, by: u32| {
                    let total = &mut live[point as usize][worth.file as usize][at];
                    *total = total.wrapping_add(by);
                };
                change(range.start, size);
                change(range.end, size.wrapping_neg());
            }
        };
        for value in body.values().filter(|&value| matches!(body.operation(value), Operation::Parameter(_))) {
            crowding.size(globals, body, value, false, target);
            add(&crowding, value);
        }
        for (variable, pointer) in body.variables() {
            crowding.worths[pointer].seems_uniform = uniformity::is_common(&globals[variable]);
        }
        for block in body.blocks() {
            let end = crowding.pressure.points(block).end;
            for value in body.instructions(block) {
                let seems_uniform = target.uniform_registers
                    && uniformity::follows(body, block, value, |operand| {
                        crowding.worths[operand].seems_uniform
                    });
                crowding.size(globals, body, value, seems_uniform, target);
                let range = crowding.range(value);
                if range.len() >= SHORT_LIFE || range.end >= end {
                    crowding.weigh(globals, body, value, target, DEEPEST);
                }
                add(&crowding, value);
            }
        }
        let (mut total, mut peaks) = ([0_u32; 4], [0; 4]);
        for live in &mut live {
            for (at, live) in live.as_flattened_mut().iter_mut().enumerate() {
                total[at] = total[at].wrapping_add(*live);
                (*live, peaks[at]) = (total[at], peaks[at].max(total[at]));
            }
        }
        for (file, plenty) in [1, UNIFORM_PLENTY].into_iter().enumerate() {
            let (peak, least) = (peaks[2 * file], peaks[2 * file + 1] / (WHOLE / plenty));
            let budget = target.register_budget.saturating_mul(plenty).max(1);
            let (limit, copying) =
                (least.max(budget), if peak / budget < 3 { COPYING } else { URGENT_COPYING });
            if limit < peak - peak / LEAST_GAIN {
                let live = Peaks::new(points, |point| live[point as usize][file][0]);
                crowding.files[file] = Some(Registers { live, limit, copying });
            }
        }
        let spare = target.register_budget.saturating_sub(peaks[0]);
        if crowding.files.iter().any(Option::is_some) { Ok(crowding) } else { Err(spare) }
    }

    /// Notes the kind and number of registers that `value` takes.
    #[inline(always)]
    fn size(&mut self, globals: &Globals, body: &Body, value: Value, seems_uniform: bool, target: &Target) {
        let (ty, words) = (body.ty(value), globals.words(body, value));
        let is_float = || matches!(body.operation(value), Operation::Alu(op) if op.info().output().base() == BaseType::Float);
        // Uniform registers hold a boolean as a bit for each invocation. They seldom have float arithmetic.
        let (file, words, share) = match target.uniform_registers {
            true if ty.bits() == 1 => (File::Uniform, 2 * u32::from(ty.lanes()), WHOLE / UNIFORM_PLENTY),
            true if seems_uniform && !is_float() => (File::Uniform, words, WHOLE / UNIFORM_PLENTY),
            _ => (File::Lane, words, WHOLE),
        };
        let end = self.pressure.range(value).end;
        self.worths[value] =
            Worth { file, words, kept: words * share, seems_uniform, end, ..self.worths[value] };
    }

    /// Works out what moving `value` would save, and the same for operands up to `depth` steps before it.
    ///
    /// An operand that is live as long as the value costs nothing. Sharing the others among their users
    /// shows that a word from which many fields are cut is cheaper than the fields.
    fn weigh(&mut self, globals: &Globals, body: &Body, value: Value, target: &Target, depth: u32) {
        self.worths[value].is_weighed = true;
        let instruction = &body.instruction(value);
        if self.worths[value].words == 0
            || matches!(instruction.operation, Operation::Phi | Operation::Parameter(_))
        {
            return;
        }
        let mut own = Worth { operands: 0, holds_until: Point::MAX, ..self.worths[value] };
        for &operand in instruction.operands {
            let worth = &self.worths[operand.value];
            if worth.words == 0 {
                continue;
            }
            if !worth.is_weighed && worth.end < own.end && depth > 0 {
                self.weigh(globals, body, operand.value, target, depth - 1);
            }
            let (worth, users) = (&self.worths[operand.value], body.use_count(operand.value));
            let read = u32::from(body.source_type(operand).lanes().max(1)) * WHOLE * 2;
            let share = |whole: u32| whole.div_ceil(users).min(read);
            let is_copied = worth.is_cheap && worth.part_later < worth.kept;
            let part_later = share(if is_copied { worth.part_later } else { worth.kept });
            own.part_later += part_later;
            if worth.end >= own.end {
                own.holds_until = own.holds_until.min(worth.end);
                continue;
            }
            let holds = worth.holds_until >= own.end;
            let follows = holds && users == 1 && worth.operands < worth.kept;
            own.operands += if follows { worth.operands } else { worth.kept };
            own.part += if holds && worth.is_cheap { share(worth.part) } else { part_later };
            own.cost += if is_copied || holds && worth.is_cheap { worth.cost / users } else { 0 };
            if follows || holds && worth.is_cheap {
                own.holds_until = own.holds_until.min(worth.holds_until);
            }
        }
        // The users of a float seldom all move, as those of a word with fields do.
        let reads_floats = matches!(instruction.operation, Operation::Alu(op) if op.info().inputs()[0].base() == BaseType::Float);
        let saves_much = own.part <= if reads_floats { own.kept / 4 } else { own.kept * 3 / 4 };
        if (saves_much || own.operands < own.kept)
            && let motion = globals.motion(body, instruction)
            && motion.may_change_block()
            && !is_built_in(globals, body, instruction)
        {
            own.cost += cost(body, instruction, target);
            own.is_cheap = saves_much && motion.is_pure() && own.cost <= CHEAP * own.words;
            self.worths[value] = own;
        }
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
        let worth = &self.worths[value];
        worth.is_cheap || worth.operands < worth.kept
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
