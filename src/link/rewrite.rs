//! Carries out a [`Plan`] on one stage: declares the pieces, and points every access at them.
//!
//! ```text
//! var @uv: output f32x4 [Location 3]          var @uv: output f32x2 [Location 0, Component 2]
//! store @uv, %v                         =>    store @uv, %v.xw
//! ```
//!
//! An access keeps its form, lowered or not.

use std::collections::{HashMap, HashSet};

use nacre_ir::analysis::Varying;
use nacre_ir::attribute::{ALIGNMENT, COMPONENT, LOCATION, MASK};
use nacre_ir::spirv::{BuiltIn, Decoration};
use nacre_ir::{
    AddressSpace, Build, Cursor, Extent, Flags, Function, Instruction, Operation, Scalar, Shader, Source,
    TypeKind, Value, ValueType, Variable, VariableData,
};

use super::boundary::{Plan, Substitute};
use super::forward::Forwarder;
use super::layout::Piece;
use super::side::{Access, Cell, Side};

/// The instructions that go, each with what stands for its result.
pub(super) type Replacements = HashMap<(Function, Value), Option<Value>>;

pub(super) fn cursor_at<'a>(shader: &'a mut Shader, access: &Access) -> Cursor<'a> {
    let (globals, functions) = shader.parts_mut();
    Cursor::before(
        globals,
        functions[access.function].body.as_mut().expect("an access is in a body"),
        access.value,
    )
}

/// Makes the replacements, and removes the pointers that are then unused.
pub(super) fn replace(shader: &mut Shader, replacements: &Replacements) {
    for (function, data) in shader.functions_mut().iter_mut() {
        let Some(body) = &mut data.body else { continue };
        body.replace_uses(|value| replacements.get(&(function, value)).copied().flatten());
        let values: Vec<Value> = body.blocks().flat_map(|block| body.instructions(block)).collect();
        for value in values.into_iter().rev() {
            let is_idle = matches!(body.operation(value), Operation::Deref(_)) && body.use_count(value) == 0;
            if is_idle || replacements.contains_key(&(function, value)) {
                body.remove(value);
            }
        }
    }
}

/// Rewrites the consumer if a `forwarder` is given, and otherwise the producer.
pub(super) fn apply(shader: &mut Shader, sides: &[Side; 2], plan: &Plan, forwarder: Option<&Forwarder<'_>>) {
    let index = usize::from(forwarder.is_some());
    let (side, removed) = (&sides[index], &plan.removed[index]);
    let mut rewriter = Rewriter { side, plan, removed, forwarder, homes: HashMap::new() };
    for piece in &plan.pieces {
        if side.space == AddressSpace::Output || piece.cells.iter().any(|cell| plan.read.contains(cell)) {
            let variable = declare(shader, side, piece);
            rewriter
                .homes
                .extend((0..).zip(&piece.cells).map(|(lane, &cell)| (cell, Home { piece, variable, lane })));
        }
    }
    let mut replacements = Replacements::new();
    for access in
        side.accesses.iter().filter(|access| access.cells.iter().any(|&cell| rewriter.changes(cell)))
    {
        let mut cursor = cursor_at(shader, access);
        let result = match access.stored {
            Some(stored) => {
                rewriter.store(&mut cursor, access, stored);
                None
            }
            None => Some(rewriter.load(&mut cursor, access)),
        };
        replacements.insert((access.function, access.value), result);
    }
    let loose = removed.iter().flat_map(|&variable| &side.usage(variable).loose_stores);
    replacements.extend(loose.map(|&store| (store, None)));
    replace(shader, &replacements);

    shader.entry_points_mut()[0].interface.retain(|variable| !removed.contains(variable));
    shader.globals_mut().retain_variables(|variable, _| !removed.contains(&variable));
    let had_samples = side.leaves.iter().any(|leaf| leaf.decorations.has(Decoration::Sample));
    if had_samples && shader.info().fragment.is_some_and(|fragment| !fragment.per_sample) {
        keep_per_sample_shading(shader);
    }
}

fn add_to_interface(shader: &mut Shader, data: VariableData) -> Variable {
    let variable = shader.globals_mut().add_variable(data);
    shader.entry_points_mut()[0].interface.push(variable);
    variable
}

/// An input marked `Sample` makes the shader run for each sample, read or not. So does the sample's index,
/// which takes no location.
fn keep_per_sample_shading(shader: &mut Shader) {
    let mut data =
        VariableData::new(AddressSpace::Input, shader.globals_mut().types_mut().vector(Scalar::I32, 1));
    data.decorations =
        [(Decoration::BuiltIn, BuiltIn::SampleId.0), (Decoration::Flat, 0)].into_iter().collect();
    add_to_interface(shader, data);
}

fn declare(shader: &mut Shader, side: &Side, piece: &Piece) -> Variable {
    let old: Vec<&Varying> = piece.cells.iter().filter_map(|&cell| side.leaf_at(cell)).collect();
    let types = shader.globals_mut().types_mut();
    let mut ty = types.vector(piece.scalar, piece.cells.len() as u8);
    if let Some(length) = old.iter().filter_map(|leaf| leaf.vertices).max() {
        ty = types.add(TypeKind::Array { element: ty, length: Some(length), stride: Extent::Natural });
    }
    let mut data = VariableData::new(side.space, ty);
    data.name.clone_from(&side.usage(old[0].variable).name);
    data.decorations = piece.decorations(&old, side.space == AddressSpace::Input);
    add_to_interface(shader, data)
}

/// Where a cell is now.
#[derive(Clone, Copy)]
struct Home<'a> {
    piece: &'a Piece,
    variable: Variable,
    lane: u8,
}

struct Rewriter<'a> {
    side: &'a Side,
    plan: &'a Plan,
    removed: &'a HashSet<Variable>,
    forwarder: Option<&'a Forwarder<'a>>,
    homes: HashMap<Cell, Home<'a>>,
}

impl Rewriter<'_> {
    fn substitute(&self, cell: Cell) -> Option<&Substitute> {
        self.forwarder.and(self.plan.substitutes.get(&cell))
    }

    fn stays(&self, cell: Cell) -> bool {
        !self.removed.contains(&self.side.variable_at(cell))
    }

    fn changes(&self, cell: Cell) -> bool {
        !self.stays(cell) || self.substitute(cell).is_some()
    }

    fn load(&self, cursor: &mut Cursor<'_>, access: &Access) -> Value {
        let bits = cursor.ty(access.value).bits();
        let (mut lanes, mut loaded) = (Vec::new(), HashMap::<Option<Variable>, Value>::new());
        for (lane, &cell) in (0..).zip(&access.cells) {
            let cell = if let Some(Substitute::Twin(twin)) = self.substitute(cell) { *twin } else { cell };
            lanes.push(match (self.substitute(cell), self.forwarder, self.homes.get(&cell)) {
                (Some(Substitute::Computed(expression)), Some(forwarder), _) => {
                    Some(forwarder.build(cursor, expression))
                }
                (Some(_), ..) => Some(cursor.integer(bits, 0).into()),
                (None, _, Some(&home)) => {
                    let count = home.piece.cells.len() as u8;
                    let whole = || self.emit(cursor, access, Home { lane: 0, ..home }, count, None);
                    Some(loaded.entry(Some(home.variable)).or_insert_with(whole).lane(home.lane))
                }
                (None, ..) if self.stays(cell) && access.is_lowered => {
                    Some(emit_lowered(cursor, access, cell, ValueType::number(bits, 1), None, true).into())
                }
                (None, ..) if self.stays(cell) => {
                    let again = || {
                        let (ty, operands) =
                            (cursor.ty(access.value), cursor.body().operands(access.value).to_vec());
                        let attributes = cursor.body().instruction(access.value).copy_attributes();
                        emit_like(cursor, access, ty, &operands, &attributes, true)
                    };
                    Some(loaded.entry(None).or_insert_with(again).lane(lane))
                }
                (None, ..) => None,
            });
        }
        // Nothing depends on the other lanes. A copy of one that is there costs no instruction.
        let filler = lanes.iter().flatten().next().copied().unwrap_or_else(|| cursor.integer(bits, 0).into());
        let vector =
            cursor.vector(&lanes.iter().map(|lane| lane.unwrap_or(filler).lane(0)).collect::<Vec<_>>());
        cursor.value(vector)
    }

    fn store(&self, cursor: &mut Cursor<'_>, access: &Access, stored: Value) {
        let lanes = || (0..).zip(&access.cells).map(|(lane, &cell)| (stored.lane(lane), cell));
        // Only a lowered store can be to both a variable that stays and one that goes.
        for (value, cell) in lanes().filter(|it| self.stays(it.1)) {
            emit_lowered(cursor, access, cell, ValueType::Void, Some(value), true);
        }
        let moved: Vec<(Source, Home<'_>)> =
            lanes().filter_map(|(value, cell)| Some((value, *self.homes.get(&cell)?))).collect();
        // The lanes of a piece are in the order that they had, so those of one store are consecutive in it.
        for run in moved.chunk_by(|one, next| one.1.variable == next.1.variable) {
            if access.is_lowered || run.len() == run[0].1.piece.cells.len() {
                let value = cursor.vector(&run.iter().map(|it| it.0).collect::<Vec<_>>());
                self.emit(cursor, access, run[0].1, run.len() as u8, Some(value));
            } else {
                run.iter().for_each(|&(value, home)| _ = self.emit(cursor, access, home, 1, Some(value)));
            }
        }
    }

    /// An access like `access` to `count` lanes from `home` on. Through a pointer, that is one or all.
    fn emit(
        &self,
        cursor: &mut Cursor<'_>,
        access: &Access,
        home: Home<'_>,
        count: u8,
        stored: Option<Source>,
    ) -> Value {
        let Home { piece, variable, lane } = home;
        let bits = piece.scalar.bits();
        let ty = if stored.is_some() { ValueType::Void } else { ValueType::number(bits, count) };
        // The permission holds for the lanes that the old access had, in the type that they had.
        let is_same = |cell| {
            access.cells.contains(cell)
                && self.side.leaf_at(*cell).is_some_and(|it| it.scalar == piece.scalar)
        };
        let is_alike = piece.cells.iter().all(is_same);
        if access.is_lowered {
            return emit_lowered(cursor, access, piece.start.lane(lane, bits), ty, stored, is_alike);
        }
        let mut pointer = cursor.variable(variable);
        if let Some(vertex) = access.vertex {
            pointer = cursor.element(pointer, vertex);
        }
        if usize::from(count) < piece.cells.len() {
            pointer = cursor.part(pointer, lane.into());
        }
        let old = cursor.body().instruction(access.value);
        let (mut operands, attributes) =
            (old.operands.to_vec(), old.copy_attributes().with_if_listed(ALIGNMENT, 0));
        operands[0] = pointer.into();
        if let Some(stored) = stored {
            operands[1] = stored;
        }
        emit_like(cursor, access, ty, &operands, &attributes, is_alike)
    }
}

fn emit_lowered(
    cursor: &mut Cursor<'_>,
    access: &Access,
    start: Cell,
    ty: ValueType,
    stored: Option<Source>,
    is_alike: bool,
) -> Value {
    let slot = cursor.integer(32, 0).into();
    let old = cursor.body().instruction(access.value);
    let rest = &old.operands[usize::from(stored.is_some()) + 1..];
    let operands: Vec<Source> = stored.into_iter().chain([slot]).chain(rest.iter().copied()).collect();
    let mut attributes =
        old.copy_attributes().with(LOCATION, start.location()).with(COMPONENT, start.component());
    if old.attribute(MASK) != 0 {
        let moved = stored.map_or(ty, |value| cursor.ty(value));
        attributes = attributes
            .with(MASK, ((1 << (moved.lanes() * moved.bits().div_ceil(32))) - 1) << start.component());
    }
    emit_like(cursor, access, ty, &operands, &attributes, is_alike)
}

/// The operation of `access` with other operands. It stays relaxed only if it `is_alike`.
fn emit_like(
    cursor: &mut Cursor<'_>,
    access: &Access,
    ty: ValueType,
    operands: &[Source],
    attributes: &[u32],
    is_alike: bool,
) -> Value {
    let (operation, flags) = (cursor.body().operation(access.value), cursor.body().flags(access.value));
    let flags = if is_alike { flags } else { flags.without(Flags::RELAXATION) };
    cursor
        .instruction(Instruction::new(operation, ty, operands).with_attributes(attributes).with_flags(flags))
        .value
}
