//! Decides what becomes of each varying between two stages.
//!
//! A variable is *free* if every access to it is to known cells, and the same holds for all that it overlaps
//! in the other stage. Free variables are replaced by [pieces](super::layout). The others keep their
//! declarations in both stages, unless nothing reads them at all.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use nacre_ir::spirv::Decoration;
use nacre_ir::{Block, Body, Function, Shader, Source, Value, Variable};

use super::forward::{Expression, Forwarder};
use super::layout::{self, Class, Piece};
use super::rewrite;
use super::side::{Cell, Side};
use super::{Options, built_ins, lanes};

/// Where the varyings that are left go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrangement {
    InPlace,
    Packed,
}

/// What the consumer reads instead of a cell.
pub(super) enum Substitute {
    /// The producer never writes it, so any value will do.
    Anything,
    Computed(Expression),
    /// Another cell that always holds the same.
    Twin(Cell),
}

/// What is to be done to both stages.
pub(super) struct Plan {
    pub(super) substitutes: BTreeMap<Cell, Substitute>,
    /// The cells that the consumer goes on reading.
    pub(super) read: BTreeSet<Cell>,
    pub(super) pieces: Vec<Piece>,
    /// For each stage, the variables that go. Each cell of theirs is in a piece, or is no longer needed.
    pub(super) removed: [HashSet<Variable>; 2],
}

/// A lane that is stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lane {
    Constant(u64),
    Of(Function, Source),
}

/// One store to a cell. Two cells with the same list of these always hold the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Write {
    place: (Function, Block, u32),
    vertex: Option<Value>,
    lane: Lane,
}

/// Links two neighbouring stages once, and says which of them changed.
pub(super) fn relink(
    [producer, consumer]: [&mut Shader; 2],
    sides: &[Side; 2],
    arrangement: Arrangement,
    options: &Options,
) -> [bool; 2] {
    let [outputs, inputs] = sides;
    let (fixed, read_back) = (fixed_variables(sides), cells_read(producer, outputs));
    let mut read = cells_read(consumer, inputs);
    read.retain(|&cell| !inputs.is_built_in(cell));
    let mut forwarder = Forwarder::new(producer, consumer, options);
    let is_free =
        |cell: Cell| outputs.cells.contains_key(&cell) && !fixed[0].contains(&outputs.variable_at(cell));
    let (writes, mut first_with) = (writes(producer, outputs), HashMap::new());
    let mut substitutes = BTreeMap::new();
    for &cell in &read {
        let Some(output) = outputs.leaf_at(cell) else { continue };
        let has = |mark| output.decorations.has(mark);
        // A load at an unknown cell could not be given the substitute.
        if outputs.usage(output.variable).is_written_anywhere
            || inputs.usage(inputs.variable_at(cell)).is_read_anywhere
        {
            continue;
        }
        let Some((writes, source)) = writes.get(&cell) else {
            substitutes.insert(cell, Substitute::Anything);
            continue;
        };
        // Interpolation rounds even a constant, and an invariant output has to be alike in every pipeline.
        if has(Decoration::Invariant) {
            continue;
        }
        if writes.iter().all(|write| write.lane == writes[0].lane)
            && let Some(expression) = forwarder.expression(consumer, writes[0].place.0, *source)
        {
            substitutes.insert(cell, Substitute::Computed(expression));
        } else if is_free(cell) {
            let is_relaxed = |side: &Side| {
                side.leaf_at(cell).is_some_and(|it| it.decorations.has(Decoration::RelaxedPrecision))
            };
            let likeness = (writes, Class::of(sides, cell), output.scalar, sides.each_ref().map(is_relaxed));
            let first = *first_with.entry(likeness).or_insert(cell);
            substitutes.extend((first != cell).then_some((cell, Substitute::Twin(first))));
        }
    }
    read.retain(|cell| !substitutes.contains_key(cell));

    let needed: BTreeSet<Cell> = read.union(&read_back).copied().collect();
    let removed = removed_variables(sides, &fixed, [&needed, &read]);
    let mut pieces = layout::pieces(sides, &needed.iter().copied().filter(|&cell| is_free(cell)).collect());
    if arrangement == Arrangement::Packed {
        let staying = sides.iter().zip(&removed).flat_map(|(side, removed)| {
            side.cells
                .keys()
                .filter(|&&cell| !removed.contains(&side.variable_at(cell)))
                .map(|cell| cell.location())
        });
        pieces = layout::pack(pieces, &staying.collect());
    }
    let is_idle = |side: &Side, removed: &HashSet<Variable>, needed: &BTreeSet<Cell>| {
        side.cells.keys().any(|&cell| removed.contains(&side.variable_at(cell)) && !needed.contains(&cell))
    };
    let gains = !substitutes.is_empty()
        || is_idle(outputs, &removed[0], &needed)
        || is_idle(inputs, &removed[1], &needed)
        || pieces.iter().any(|piece| piece.start.of_patch(false) != piece.cells[0].of_patch(false));

    let plan = Plan { substitutes, read, pieces, removed };
    if gains {
        rewrite::apply(consumer, sides, &plan, Some(&forwarder));
    }
    forwarder.finish(consumer);
    if gains {
        rewrite::apply(producer, sides, &plan, None);
    }
    [
        built_ins::remove_unread(producer, consumer) || gains,
        built_ins::forward_patch_size(producer, consumer) || gains,
    ]
}

fn body_of(shader: &Shader, function: Function) -> &Body {
    shader.functions()[function].body.as_ref().expect("an access is in a body")
}

/// The cells of a side whose values its own stage needs.
fn cells_read(shader: &Shader, side: &Side) -> BTreeSet<Cell> {
    let is_read_anywhere = |cell: &Cell| side.usage(side.variable_at(*cell)).is_read_anywhere;
    let mut read: BTreeSet<Cell> = side.cells.keys().copied().filter(is_read_anywhere).collect();
    let mut needed = HashMap::new();
    for load in side.accesses.iter().filter(|access| access.stored.is_none()) {
        let lanes = needed
            .entry(load.function)
            .or_insert_with(|| lanes::needed(body_of(shader, load.function)))[load.value];
        read.extend((0..).zip(&load.cells).filter(|(lane, _)| lanes >> lane & 1 == 1).map(|it| it.1));
    }
    read
}

/// The stores to each cell in program order, and what the first of them stores.
fn writes(producer: &Shader, outputs: &Side) -> BTreeMap<Cell, (Vec<Write>, Source)> {
    let mut all = BTreeMap::new();
    for access in &outputs.accesses {
        let (Some(stored), body) = (access.stored, body_of(producer, access.function)) else { continue };
        for (lane, &cell) in (0..).zip(&access.cells) {
            let source = lanes::origin(body, stored, lane);
            let lane = body.constant_splat(source).map_or(Lane::Of(access.function, source), Lane::Constant);
            let write =
                Write { place: (access.function, access.block, access.epoch), vertex: access.vertex, lane };
            all.entry(cell).or_insert((Vec::new(), source)).0.push(write);
        }
    }
    all
}

/// For each side, the variables that are not free.
fn fixed_variables(sides: &[Side; 2]) -> [HashSet<Variable>; 2] {
    let mut ties = HashMap::<(usize, Variable), Vec<(usize, Variable)>>::new();
    let mut tie = |one, other| {
        ties.entry(one).or_default().push(other);
        ties.entry(other).or_default().push(one);
    };
    for &cell in sides[1].cells.keys().filter(|cell| sides[0].cells.contains_key(cell)) {
        tie((0, sides[0].variable_at(cell)), (1, sides[1].variable_at(cell)));
    }
    let mut pending = Vec::new();
    for (index, side) in sides.iter().enumerate() {
        // One lowered access may be to several variables.
        for pair in
            side.accesses.iter().filter(|access| access.is_lowered).flat_map(|access| access.cells.windows(2))
        {
            tie((index, side.variable_at(pair[0])), (index, side.variable_at(pair[1])));
        }
        pending.extend(side.variables.iter().filter(|&&it| side.usage(it).is_fixed()).map(|&it| (index, it)));
    }
    let mut fixed = [HashSet::new(), HashSet::new()];
    while let Some((index, variable)) = pending.pop() {
        if fixed[index].insert(variable) {
            pending.extend(ties.get(&(index, variable)).into_iter().flatten());
        }
    }
    fixed
}

/// For each side, its free variables and those of which no cell is `needed`.
fn removed_variables(
    [outputs, inputs]: &[Side; 2],
    fixed: &[HashSet<Variable>; 2],
    needed: [&BTreeSet<Cell>; 2],
) -> [HashSet<Variable>; 2] {
    let removed = |side: &Side, fixed: &HashSet<Variable>, needed: &BTreeSet<Cell>| -> HashSet<Variable> {
        let in_use: HashSet<Variable> =
            needed.iter().filter_map(|&cell| Some(side.leaf_at(cell)?.variable)).collect();
        let goes = |variable: &Variable| {
            !fixed.contains(variable) || !in_use.contains(variable) && !side.usage(*variable).is_kept
        };
        side.variables.iter().copied().filter(goes).collect()
    };
    let gone_inputs = removed(inputs, &fixed[1], needed[1]);
    // Each component of an input that stays needs its output, read or not.
    let declared = inputs.cells.keys().filter(|&&cell| !gone_inputs.contains(&inputs.variable_at(cell)));
    [removed(outputs, &fixed[0], &declared.chain(needed[0]).copied().collect()), gone_inputs]
}
