//! Removes dead code: whatever no effect depends on, lane by lane.
//!
//! ```text
//! %a = fadd %x, %y
//! if %c { %b = fmul %a, %a }       =>      store @out, %x
//! store @out, %x
//! ```
//!
//! Everything is presumed dead until an effect needs it, so dead cycles and whole loops go too. A
//! dead construct is only emptied here. A walk must follow and drop it, since an emptied loop has
//! lost the condition that ended it.

use nacre_ir::{
    Block, Body, Construct, Globals, Intrinsic, Operation, PassContext, Role, SideTable, Source, Swizzle,
    Terminator, Value, ValueType,
};

/// The lanes of each value that are read, a bit for each.
pub(crate) type LiveLanes = SideTable<Value, u16>;

const ALL_LANES: u16 = u16::MAX;

/// The memory of a sweep, which is kept from one to the next to save allocating it.
#[derive(Debug, Default)]
pub(crate) struct Sweep {
    pending: Vec<Value>,
    needed: SideTable<Construct, bool>,
    pending_blocks: Vec<Block>,
    /// The instructions that had a lane unread when the scan passed them, the first last.
    doubtful: Vec<Value>,
}

/// What a sweep has found.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Swept {
    pub(crate) changed: bool,
    pub(crate) has_dead_constructs: bool,
    /// Whether some vector arithmetic has lanes that nothing reads.
    pub(crate) has_dead_lanes: bool,
}

/// Tells `need` the lanes of each operand that these `lanes` of an instruction are made from. Gives
/// the lanes of the instruction that have to stay.
#[inline(always)]
fn inputs(
    operation: Operation,
    operands: &[Source],
    mut lanes: u16,
    mut need: impl FnMut(Value, u16),
) -> u16 {
    match operation {
        Operation::Alu(op) if op.is_vec() => {
            let live = (0..).zip(operands).filter(|(lane, _)| lanes >> lane & 1 != 0);
            live.for_each(|(_, operand)| need(operand.value, 1 << operand.swizzle.get(0)));
        }
        Operation::Alu(op) if operands[0].swizzle.count() == 1 && op.info().output().lanes() == 0 => {
            operands.iter().for_each(|operand| need(operand.value, 1 << operand.swizzle.get(0)));
        }
        Operation::Alu(op) => {
            // A lane that nothing reads may still divide by zero.
            if op.info().output().lanes() != 0 || op.info().has_undefined_corner() {
                lanes = ALL_LANES;
            }
            operands.iter().for_each(|&operand| need(operand.value, lanes_read(operand, lanes)));
        }
        Operation::Phi => operands.iter().for_each(|operand| need(operand.value, lanes)),
        _ => operands.iter().for_each(|operand| need(operand.value, ALL_LANES)),
    }
    lanes
}

/// Goes backwards through `block` up to its phis, whose operands the scan is all still to meet. Gives
/// the last phi, and whether anything is needed.
///
/// It is the sweep's hot loop, and takes its parts one by one so that the compiler knows them apart.
#[inline(never)]
fn scan(
    globals: &Globals,
    body: &Body,
    block: Block,
    live: &mut [u16],
    doubtful: &mut Vec<Value>,
) -> (Option<Value>, bool) {
    let (mut previous, mut is_needed) = (body.last(block), false);
    while let Some(value) = previous {
        let (operation, count, mut lanes) =
            (body.operation(value), body.ty(value).lanes(), live[value.index()]);
        match operation {
            Operation::Phi => break,
            Operation::Alu(_) | Operation::Deref(_) => {}
            _ if lanes.trailing_ones() < count.max(1).into() && is_observable(globals, body, value) => {
                lanes = ALL_LANES
            }
            _ => {}
        }
        if lanes != 0 {
            is_needed = true;
            lanes = inputs(operation, body.operands(value), lanes, |operand, lanes| {
                live[operand.index()] |= lanes
            });
            live[value.index()] = lanes;
        }
        if lanes.trailing_ones() < count.max(1).into() {
            doubtful.push(value);
        }
        previous = body.previous(value);
    }
    (previous, is_needed)
}

struct Marker<'a> {
    body: &'a Body,
    live: &'a mut LiveLanes,
    sweep: &'a mut Sweep,
    /// The block that the backward scan is in.
    reached: Block,
}

impl Marker<'_> {
    /// Needs lanes of a value, and queues it if the scan has passed it.
    #[inline(always)]
    fn need(&mut self, value: Value, lanes: u16) {
        let live = &mut self.live[value];
        if *live | lanes != *live && self.body.block(value) >= Some(self.reached) {
            self.sweep.pending.push(value);
        }
        *live |= lanes;
    }

    /// Needs what the live lanes of `value`, which is in `block`, are made from.
    fn visit(&mut self, value: Value, block: Block) {
        let (body, lanes) = (self.body, self.live[value]);
        let kept = inputs(body.operation(value), body.operands(value), lanes, |operand, lanes| {
            self.need(operand, lanes)
        });
        self.live[value] |= kept;
        // A phi after a construct needs the way that was taken through it.
        if let Operation::Phi = body.operation(value)
            && let Role::Merge(construct) = body.role(block)
        {
            self.need_construct(construct);
        }
    }

    /// Needs control to get to `block` just when it does now.
    #[inline]
    fn need_block(&mut self, block: Block) {
        if let Some(parent) = self.body.parent(block) {
            self.need_construct(parent);
        }
    }

    #[inline(always)]
    fn need_construct(&mut self, construct: Construct) {
        if !std::mem::replace(&mut self.sweep.needed[construct], true) {
            self.need_control_of(construct);
        }
    }

    #[inline(never)]
    fn need_control_of(&mut self, construct: Construct) {
        let body = self.body;
        let header = body.header(construct);
        if let Some(operand) = body.block_operand(header) {
            self.need(operand, ALL_LANES);
        }
        // The jumps that name it decide what runs in it.
        for block in [body.merge(construct), header.next()] {
            self.sweep.pending_blocks.extend_from_slice(body.predecessors(block));
        }
        self.sweep.pending_blocks.push(header);
    }

    /// Visits what has come to be needed behind the scan.
    fn catch_up(&mut self) {
        loop {
            if let Some(value) = self.sweep.pending.pop() {
                if let Some(block) = self.body.block(value) {
                    self.visit(value, block);
                    self.need_block(block);
                }
            } else if let Some(block) = self.sweep.pending_blocks.pop() {
                self.need_block(block);
            } else {
                return;
            }
        }
    }
}

#[inline(always)]
fn lanes_read(operand: Source, lanes: u16) -> u16 {
    let (swizzle, count) = (operand.swizzle, operand.swizzle.count());
    let all = ALL_LANES >> (16 - count);
    if swizzle == Swizzle::identity(count) {
        lanes & all
    } else if swizzle == Swizzle::splat(swizzle.get(0), count) {
        1 << swizzle.get(0)
    } else {
        (0..count).fold(0, |read, at| read | (lanes >> at & 1) << swizzle.get(at))
    }
}

#[inline(never)]
fn is_observable(globals: &Globals, body: &Body, value: Value) -> bool {
    !globals.motion(body, &body.instruction(value)).may_remove()
}

/// Whether the lanes of `value` come from outside, and so are right whether or not they are read.
fn is_given(body: &Body, value: Value) -> bool {
    match body.operation(value) {
        Operation::Alu(_) | Operation::Phi => false,
        Operation::Intrinsic(Intrinsic::LOAD) => {
            body.has(value)
                && body.ty(body.operand(value, 0)).pointer().is_none_or(|(space, _)| !space.is_private())
        }
        _ => true,
    }
}

/// Makes the operands of a vector undefined, but for those of these `lanes`. Returns whether any has changed.
fn clear_dead_lanes(body: &mut Body, vector: Value, lanes: u16, context: &mut PassContext) -> bool {
    let (ty, mut changed) = (body.ty(vector), false);
    let undef = body.add_floating(Operation::Undef, ValueType::number(ty.bits(), 1));
    for lane in (0..usize::from(ty.lanes())).filter(|lane| lanes >> lane & 1 == 0) {
        let operand = body.operand(vector, lane);
        if operand != undef && (!body.operation(operand).floats() || context.fire("dead-lane")) {
            body.set_operand(vector, lane, undef.lane(0));
            changed = true;
        }
    }
    changed
}

impl Sweep {
    /// Sweeps `body`, and leaves in `live` the lanes of each value that are read.
    pub(crate) fn run(
        &mut self,
        globals: &Globals,
        body: &mut Body,
        live: &mut LiveLanes,
        context: &mut PassContext,
    ) -> Swept {
        live.reset(body.value_bound(), 0);
        self.needed.reset(body.constructs().len(), false);
        self.doubtful.clear();
        self.mark(globals, body, live);

        let mut swept = Swept::default();
        // What is dead may use what else is, so it all goes in one step.
        let is_dead = |value: Value| body.block(value).is_some() && live[value] == 0;
        if context.is_accounting()
            && (body.values().any(is_dead) || self.needed.values().any(|&needed| !needed))
            && !context.fire("dead-code")
        {
            return swept;
        }
        // A lane that nothing reads may come to hold anything, unless it is read from outside.
        body.forget_debug_values(|body, source| {
            !is_given(body, source.value) && source.swizzle.mask() & !live[source.value] != 0
        });
        for construct in body.constructs().filter(|&construct| !self.needed[construct]) {
            swept.has_dead_constructs = true;
            let header = body.header(construct);
            if let Some(operand) =
                body.block_operand(header).filter(|&it| body.block(it).is_some() && live[it] == 0)
            {
                let zero = body.add_floating(Operation::Constant, body.ty(operand));
                body.set_block_operand(header, Some(zero));
            }
        }
        for &value in self.doubtful.iter().rev() {
            let (lanes, count) = (live[value], body.ty(value).lanes());
            if lanes == 0 {
                body.remove(value);
                swept.changed = true;
            } else if lanes.trailing_ones() < count.into()
                && let Operation::Alu(op) = body.operation(value)
            {
                swept.has_dead_lanes = true;
                swept.changed |= op.is_vec() && clear_dead_lanes(body, value, lanes, context);
            }
        }
        swept
    }

    /// One backward scan meets each value after its uses, but for what a loop carries round.
    fn mark(&mut self, globals: &Globals, body: &Body, live: &mut LiveLanes) {
        let mut marker = Marker { body, live, sweep: self, reached: Block::ENTRY };
        for block in body.blocks().rev() {
            marker.reached = block;
            let mut is_needed = false;
            match (body.terminator(block), body.role(block)) {
                // A loop that never ends is kept, and so is any construct that nothing gets past.
                (_, Role::Merge(construct)) if !body.is_reachable(block) => marker.need_construct(construct),
                (Terminator::Return | Terminator::Unreachable, _) => {
                    is_needed = true;
                    body.block_operand(block).into_iter().for_each(|result| marker.live[result] = ALL_LANES);
                }
                _ => {}
            }
            let live = marker.live.values_mut().into_slice();
            let (last_phi, has_needed) = scan(globals, body, block, live, &mut marker.sweep.doubtful);
            is_needed |= has_needed;
            for phi in std::iter::successors(last_phi, |&phi| body.previous(phi)) {
                if marker.live[phi] == 0 {
                    marker.sweep.doubtful.push(phi);
                } else {
                    is_needed = true;
                    marker.visit(phi, block);
                }
            }
            if is_needed {
                marker.need_block(block);
            }
            marker.catch_up();
        }
    }
}
