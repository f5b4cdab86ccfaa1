//! Where each value is used, and the order of instructions, while instructions move.

use nacre_ir::analysis::{Point, Pressure, Use};
use nacre_ir::{Block, Body, SideTable, Value};

/// A place in the body as it is now. Its high bits are the [`Point`] of the first instruction at or
/// after it that has not moved, less one if it lies before that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Order(u64);

/// What a move leaves below the place that it takes, if there is that much, for the moves that follow.
const STEP: u64 = 1 << 16;

impl Order {
    fn of(point: Point) -> Self {
        Self(u64::from(point) << 32)
    }

    pub(super) fn point(self) -> Point {
        (self.0 >> 32) as Point
    }
}

/// A place before which a value has to be computed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub(super) order: Order,
    pub(super) block: Block,
    /// None for the end of the block.
    pub(super) before: Option<Value>,
    pub(super) place: Use,
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    order: Order,
    /// The latest of its uses, as one more than an index into `uses`.
    latest_use: u32,
    must_stay_in_block: bool,
}

/// Within a block, orders rise strictly from each instruction to the next, and then to its end.
pub(super) struct Sites {
    values: SideTable<Value, Entry>,
    /// For each block, the order that all its instructions are above, and that of its end.
    blocks: SideTable<Block, [Order; 2]>,
    /// Each use that the scan has passed, with the one before it of the same value.
    uses: Vec<(Use, u32)>,
}

impl Sites {
    /// Starts with the uses by phis and terminators, which never move.
    pub(super) fn new(body: &Body, pressure: &Pressure) -> Self {
        let entry = |index| Entry {
            order: Order::of(pressure.range(Value::from_index(index)).start),
            ..Entry::default()
        };
        let bounds =
            |block| [pressure.points(block).start - 1, pressure.points(block).end - 1].map(Order::of);
        let (values, blocks) =
            ((0..body.value_bound()).map(entry).collect(), body.blocks().map(bounds).collect());
        let mut sites = Self { values, blocks, uses: Vec::with_capacity(2 * body.value_bound()) };
        for block in body.blocks() {
            body.block_operand(block)
                .into_iter()
                .for_each(|operand| sites.note(operand, Use::Terminator(block)));
            for phi in body.phis(block) {
                (0..)
                    .zip(body.operands(phi))
                    .for_each(|(edge, operand)| sites.note(operand.value, Use::Operand(phi, edge)));
            }
        }
        sites
    }

    #[inline]
    fn note(&mut self, value: Value, place: Use) {
        let latest = &mut self.values[value].latest_use;
        self.uses.push((place, *latest));
        *latest = self.uses.len() as u32;
    }

    #[inline]
    pub(super) fn note_operand(
        &mut self,
        operand: Value,
        user: Value,
        index: usize,
        must_stay_in_block: bool,
    ) {
        self.note(operand, Use::Operand(user, index as u32));
        self.values[operand].must_stay_in_block |= must_stay_in_block;
    }

    pub(super) fn must_stay_in_block(&self, value: Value) -> bool {
        self.values[value].must_stay_in_block
    }

    /// The order of an instruction, or else of the end of `block`.
    #[inline]
    pub(super) fn order(&self, block: Block, instruction: Option<Value>) -> Order {
        instruction.map_or(self.blocks[block][1], |value| self.values[value].order)
    }

    /// The uses of `value`, in no order.
    pub(super) fn of(&self, body: &Body, value: Value) -> impl Iterator<Item = Site> {
        let at = |link: u32| link.checked_sub(1).map(|index| self.uses[index as usize]);
        std::iter::successors(at(self.values[value].latest_use), move |&(_, link)| at(link)).map(
            move |(place, _)| {
                let block = place.block(body);
                let before = match place {
                    Use::Operand(user, _) if body.operation(user) != nacre_ir::Operation::Phi => Some(user),
                    _ => None,
                };
                Site { order: self.order(block, before), block, before, place }
            },
        )
    }

    fn gap(&self, block: Block, after: Option<Value>, before: Option<Value>) -> (u64, u64) {
        (after.map_or(self.blocks[block][0], |value| self.values[value].order).0, self.order(block, before).0)
    }

    /// Whether there is an order left for one more instruction at this place.
    pub(super) fn has_room(&self, body: &Body, block: Block, before: Option<Value>) -> bool {
        let (low, high) =
            self.gap(block, before.map_or(body.last(block), |value| body.previous(value)), before);
        high - low > 1
    }

    /// Gives an order to an instruction that has been put at a place with room.
    pub(super) fn note_place(&mut self, body: &Body, value: Value) {
        let block = body.block(value).expect("it has just been put into one");
        let (low, high) = self.gap(block, body.previous(value), body.next(value));
        debug_assert!(high - low > 1);
        self.values.entry(value).order = Order(high - STEP.min((high - low) / 2));
    }
}
