//! The shape of a function's control flow.

use nacre_ir::{
    AluOp, Block, Body, Construct, ConstructKind, Deref, Function, Globals, Hint, Instruction, Module,
    Motion, Operation, Role, Target, Terminator, Value,
};

use crate::features::Features;
use crate::memory::{Regions, bounded_length};

/// The most that an `if` may cost, selects included, and still become straight-line code.
const FLATTEN_LIMIT: u64 = 8;
const HINTED_FLATTEN_LIMIT: u64 = 128;
/// Each guard nests all that follows it one level deeper.
const MOST_GUARDS: u8 = 4;

/// What is inside a construct, or a whole function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    /// Instructions, with those of the functions that it calls.
    pub(crate) size: u64,
    /// About how many instructions the target would run, were every arm taken.
    pub(crate) cost: u64,
    pub(crate) written: Regions,
    pub(crate) has_loop: bool,
    /// The length of the longest private array that it indexes by anything but a constant.
    pub(crate) indexed_length: u32,
    /// For a loop, the length of the shortest array that one of its phis indexes.
    pub(crate) counted_length: Option<u32>,
    /// Something leaves it from inside a nested construct, and so needs a real jump.
    pub(crate) left_early: bool,
    /// How many of its exits are from a [`leaving_arm`] directly inside it. They are not early.
    pub(crate) guards: u8,
    /// Something starts a loop's next trip from inside a nested construct.
    pub(crate) repeated_early: bool,
    /// It can be replaced by its arms and selects.
    pub(crate) flattens: bool,
    /// It does nothing at all.
    pub(crate) is_empty: bool,
    /// Every instruction in it may run where it did not.
    speculatable: bool,
    /// The header of the outermost construct that a jump in it names; none for a return.
    outermost_target: Option<Block>,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            size: 0,
            cost: 0,
            written: Regions::empty(),
            has_loop: false,
            indexed_length: 0,
            counted_length: None,
            left_early: false,
            guards: 0,
            repeated_early: false,
            flattens: false,
            is_empty: false,
            speculatable: true,
            outermost_target: Some(Block::from_index(usize::MAX)),
        }
    }
}

impl Shape {
    fn add_contents(&mut self, inner: &Self) {
        self.size = self.size.saturating_add(inner.size);
        self.cost = self.cost.saturating_add(inner.cost);
        self.written |= inner.written;
        self.has_loop |= inner.has_loop;
        self.indexed_length = self.indexed_length.max(inner.indexed_length);
    }
}

#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub(crate) whole: Shape,
    constructs: Vec<Shape>,
}

fn lanes_cost(lanes: u8, native: u8) -> u64 {
    lanes.div_ceil(native.max(1)).max(1).into()
}

fn cost(body: &Body, instruction: &Instruction<'_>, target: &Target) -> u64 {
    match instruction.operation {
        Operation::Alu(op) if op == AluOp::Imov || op.is_vec() => 0,
        Operation::Alu(op) => {
            let first = body.source_type(instruction.operands[0]);
            lanes_cost(first.lanes().max(instruction.ty.lanes()), target.lanes(op, first.bits()))
        }
        Operation::Deref(_) | Operation::Phi => 0,
        _ => 1,
    }
}

fn is_speculatable(instruction: &Instruction<'_>, motion: Motion, target: &Target) -> bool {
    match instruction.operation {
        // Harmless, but far too dear.
        Operation::Alu(op) if op.info().is_library() => false,
        Operation::Phi => true,
        _ => motion.may_speculate(target),
    }
}

/// Whether the jump at the end of `block` gets out of `target`'s arm with no construct in the
/// way, but for scopes that nothing leaves and that a walk drops.
fn is_direct(body: &Body, mut block: Block, target: Option<Construct>, features: Features) -> bool {
    const DEPTH: usize = 4;
    for _ in 0..DEPTH {
        match body.parent(block) {
            parent if parent == target => return true,
            Some(parent)
                if features.contains(Features::PRUNE)
                    && body.kind(parent) == ConstructKind::Scope
                    && !body.is_reachable(body.merge(parent)) =>
            {
                block = body.header(parent);
            }
            _ => break,
        }
    }
    false
}

/// The arm of an `if` that ends by leaving the scope or function directly around it, if only the
/// end of the other arm can lead past the `if`.
pub(crate) fn leaving_arm(body: &Body, branch: Construct) -> Option<usize> {
    let exit = match body.parent(body.header(branch)) {
        None => Terminator::Return,
        Some(scope) if body.kind(scope) == ConstructKind::Scope => Terminator::Break(scope),
        Some(_) => return None,
    };
    let is_end = |&block: &Block| body.parent(block) == Some(branch);
    if body.kind(branch) != ConstructKind::If || !body.predecessors(body.merge(branch)).iter().all(is_end) {
        return None;
    }
    (0..2).find(|&arm| body.terminator(Block::from_index(body.arm_end(branch, arm).index() - 1)) == exit)
}

impl Outline {
    pub(crate) fn shape(&self, construct: Construct) -> &Shape {
        &self.constructs[construct.index()]
    }

    fn shape_mut(&mut self, construct: Option<Construct>) -> &mut Shape {
        construct.map_or(&mut self.whole, |construct| &mut self.constructs[construct.index()])
    }

    /// Surveys `function`. Code outside all constructs matters only if there are `calls`.
    pub(super) fn take(
        &mut self,
        module: &Module,
        function: Function,
        callees: &[Self],
        target: &Target,
        features: Features,
        calls: bool,
    ) {
        self.whole = Shape::default();
        self.constructs.clear();
        let Some(body) = &module.functions()[function].body else {
            self.whole.written = Regions::all();
            return;
        };
        self.constructs.resize(body.constructs().len(), Shape::default());
        for block in body.blocks() {
            let parent = body.parent(block);
            if let Role::Merge(construct) = body.role(block) {
                self.close(body, construct, target, features);
            }
            if parent.is_some() || calls {
                for value in body.instructions(block) {
                    add_instruction(self.shape_mut(parent), module.globals(), body, value, callees, target);
                    if let Operation::Deref(Deref::Element) = body.operation(value) {
                        self.note_index(module.globals(), body, value, parent);
                    }
                }
            }
            let reach = match body.terminator(block) {
                Terminator::Break(construct) => {
                    self.note_exit(body, block, Some(construct), features);
                    Some(body.header(construct))
                }
                Terminator::Continue(construct) => {
                    self.shape_mut(Some(construct)).repeated_early |=
                        !is_direct(body, block, Some(construct), features);
                    Some(body.header(construct))
                }
                Terminator::Return => {
                    self.note_exit(body, block, None, features);
                    None
                }
                Terminator::Unreachable if body.is_reachable(block) => None,
                _ => continue,
            };
            let shape = self.shape_mut(parent);
            shape.outermost_target = shape.outermost_target.min(reach);
        }
        // Even a call of nothing is work.
        self.whole.size = self.whole.size.saturating_add(body.blocks().len() as u64);
    }

    /// Notes that `block` leaves a construct, or else the function.
    fn note_exit(&mut self, body: &Body, block: Block, left: Option<Construct>, features: Features) {
        if is_direct(body, block, left, features) {
            return;
        }
        let is_guard =
            |branch| body.parent(body.header(branch)) == left && leaving_arm(body, branch).is_some();
        let shape = self.shape_mut(left);
        if features.contains(Features::PRUNE)
            && shape.guards < MOST_GUARDS
            && body.parent(block).is_some_and(is_guard)
        {
            shape.guards += 1;
        } else {
            shape.left_early = true;
        }
    }

    fn note_index(&mut self, globals: &Globals, body: &Body, element: Value, parent: Option<Construct>) {
        let (array, index) = (body.operand(element, 0), body.operand(element, 1));
        let Some((defined_in, length)) = body.block(index).zip(bounded_length(globals, body, array)) else {
            return;
        };
        if Regions::of(body.ty(array)) == Regions::PRIVATE {
            let shape = self.shape_mut(parent);
            shape.indexed_length = shape.indexed_length.max(length);
        }
        if let (Operation::Phi, Role::Arm(repeated, _)) = (body.operation(index), body.role(defined_in)) {
            let counted = &mut self.shape_mut(Some(repeated)).counted_length;
            *counted = Some(counted.map_or(length, |shortest| shortest.min(length)));
        }
    }

    /// Judges a construct whose blocks have all been seen, and adds it to the one around it.
    fn close(&mut self, body: &Body, construct: Construct, target: &Target, features: Features) {
        let (kind, merge) = (body.kind(construct), body.merge(construct));
        let shape = self.shape_mut(Some(construct));
        let self_contained =
            shape.outermost_target >= Some(body.header(construct)) && body.is_reachable(merge);
        shape.is_empty = self_contained && shape.size == 0 && body.phis(merge).next().is_none();
        if kind == ConstructKind::If
            && features.contains(Features::FLATTEN)
            && body
                .block_operand(body.header(construct))
                .is_some_and(|condition| body.ty(condition).bits() == 1)
            && self_contained
            && shape.speculatable
            && !shape.left_early
        {
            let limit = match body.hint(construct) {
                Hint::Never => 0,
                Hint::Always => HINTED_FLATTEN_LIMIT,
                _ => FLATTEN_LIMIT,
            };
            let select = |phi: Value| match body.ty(phi) {
                ty if ty.is_number() && target.has(AluOp::Bcsel, ty.bits()) => {
                    lanes_cost(ty.lanes(), target.lanes(AluOp::Bcsel, ty.bits()))
                }
                _ => u64::MAX,
            };
            let cost = body.phis(merge).map(select).fold(shape.cost, u64::saturating_add);
            shape.flattens = cost <= limit;
            if shape.flattens {
                shape.cost = cost;
            }
        }
        let inner = *shape;
        let outer = self.shape_mut(body.parent(merge));
        outer.add_contents(&inner);
        outer.has_loop |= kind == ConstructKind::Loop && !inner.is_empty;
        outer.speculatable &= inner.flattens || inner.is_empty;
        outer.outermost_target = outer.outermost_target.min(inner.outermost_target);
        // A loop that never ends does something, though it has no instruction.
        outer.size =
            outer.size.saturating_add(u64::from(kind == ConstructKind::Loop && !body.is_reachable(merge)));
    }
}

#[inline]
fn add_instruction(
    shape: &mut Shape,
    globals: &Globals,
    body: &Body,
    value: Value,
    callees: &[Outline],
    target: &Target,
) {
    let instruction = body.instruction(value);
    shape.size = shape.size.saturating_add(1);
    shape.cost = shape.cost.saturating_add(cost(body, &instruction, target));
    if let Operation::Call(callee) = instruction.operation {
        shape.add_contents(&callees[callee.index()].whole);
        shape.speculatable = false;
        return;
    }
    let motion = globals.motion(body, &instruction);
    shape.written |= Regions::written(body, &instruction, motion.effects());
    shape.speculatable = shape.speculatable && is_speculatable(&instruction, motion, target);
}
