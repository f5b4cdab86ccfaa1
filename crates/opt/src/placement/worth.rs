//! What each value takes to keep, and what it would take to keep its operands instead.

use nacre_ir::analysis::{Point, Pressure};
use nacre_ir::{Block, Body, Globals, Instruction, Intrinsic, Operation, SideTable, Target, Value};
use nacre_ir_opcodes::BaseType;

use super::uniformity;
use crate::cost::cost;
use crate::memory::chain_variable;

/// Shares of a register are counted in this fraction of a word.
pub(super) const WHOLE: u32 = 96;
/// How many times as many uniform registers there are.
pub(super) const UNIFORM_PLENTY: u32 = 3;
/// In one block, a value that is live over fewer points is left to the driver's scheduler.
pub(super) const SHORT_LIFE: usize = 32;
/// The most that it may cost, for each word that it saves, to compute a value again in each trip of a loop.
const CHEAP: u32 = 5;
/// The longest chain of operands that is taken to follow a value.
const DEEPEST: u32 = 8;
/// An instruction with more stays where it is. A value has under 65,536 words, so no sum overflows.
const MOST_OPERANDS: usize = 16;

/// A kind of register, as an index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum File {
    #[default]
    Lane,
    Uniform,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Worth {
    pub(super) file: File,
    pub(super) words: u32,
    /// What keeping it takes, in shares.
    kept: u32,
    seems_uniform: bool,
    is_weighed: bool,
    /// The end of its live range, as moves have changed that.
    pub(super) end: Point,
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
    pub(super) cost: u32,
    /// Whether it is worth computing again and again.
    pub(super) is_cheap: bool,
}

impl Worth {
    /// Whether its operands take fewer registers than it does.
    #[inline]
    pub(super) fn saves(&self) -> bool {
        self.is_cheap || self.operands < self.kept
    }

    /// The shares that it would take if it moved as far as it can.
    #[inline]
    pub(super) fn least(&self) -> u32 {
        self.operands.min(if self.is_cheap { self.part } else { self.kept })
    }
}

/// Such a value is in a register when the invocation starts, so reading it later frees none.
fn is_built_in(globals: &Globals, body: &Body, instruction: &Instruction<'_>) -> bool {
    match instruction.operation {
        Operation::Intrinsic(Intrinsic::LOAD) => chain_variable(body, instruction.operand(0))
            .is_some_and(|variable| globals[variable].decorations.built_in().is_some()),
        operation => matches!(operation, Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE)),
    }
}

/// Works out the worths of a body's instructions, which it is given in program order.
pub(super) struct Scales<'a> {
    globals: &'a Globals,
    body: &'a Body,
    target: &'a Target,
    pressure: &'a Pressure,
    pub(super) worths: SideTable<Value, Worth>,
}

impl<'a> Scales<'a> {
    pub(super) fn new(
        globals: &'a Globals,
        body: &'a Body,
        target: &'a Target,
        pressure: &'a Pressure,
    ) -> Self {
        let mut worths =
            body.value_table(Worth { operands: u32::MAX, seems_uniform: true, ..Worth::default() });
        for (variable, pointer) in body.variables() {
            worths[pointer].seems_uniform = uniformity::is_common(&globals[variable]);
        }
        Self { globals, body, target, pressure, worths }
    }

    pub(super) fn add_parameter(&mut self, value: Value) -> &Worth {
        self.size(value, false);
        &self.worths[value]
    }

    /// `end` is the point after `block`.
    #[inline(always)]
    pub(super) fn add(&mut self, value: Value, block: Block, end: Point) -> &Worth {
        let seems_uniform = self.target.uniform_registers
            && uniformity::follows(self.body, block, value, |operand| self.worths[operand].seems_uniform);
        self.size(value, seems_uniform);
        let range = self.pressure.range(value);
        if range.len() >= SHORT_LIFE || range.end >= end {
            self.weigh(value, DEEPEST);
        }
        &self.worths[value]
    }

    /// Notes the kind and number of registers that `value` takes.
    #[inline(always)]
    fn size(&mut self, value: Value, seems_uniform: bool) {
        let (ty, words) = (self.body.ty(value), self.globals.words(self.body, value));
        let is_float = || matches!(self.body.operation(value), Operation::Alu(op) if op.info().output().base() == BaseType::Float);
        // Uniform registers hold a boolean as a bit for each invocation. They seldom have float arithmetic.
        let (file, words, share) = match self.target.uniform_registers {
            true if ty.bits() == 1 => (File::Uniform, 2 * u32::from(ty.lanes()), WHOLE / UNIFORM_PLENTY),
            true if seems_uniform && !is_float() => (File::Uniform, words, WHOLE / UNIFORM_PLENTY),
            _ => (File::Lane, words, WHOLE),
        };
        let worth = &mut self.worths[value];
        (worth.file, worth.words, worth.kept) = (file, words, words * share);
        (worth.seems_uniform, worth.end) = (seems_uniform, self.pressure.range(value).end);
    }

    /// Works out what moving `value` would save, and the same for operands up to `depth` steps before it.
    ///
    /// An operand that is live as long as the value costs nothing. Sharing the others among their users
    /// shows that a word from which many fields are cut is cheaper than the fields.
    fn weigh(&mut self, value: Value, depth: u32) {
        let Self { globals, body, target, .. } = *self;
        self.worths[value].is_weighed = true;
        let instruction = &body.instruction(value);
        if self.worths[value].words == 0
            || instruction.operands.len() > MOST_OPERANDS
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
                self.weigh(operand.value, depth - 1);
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
}
