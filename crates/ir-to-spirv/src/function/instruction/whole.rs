//! For small output: one load for all the columns of a matrix, and one store for all the parts of a
//! matrix, an array or a struct. The IR has an access for each.

use hashbrown::HashMap;
use nacre_ir::attribute::ACCESS;
use nacre_ir::{Access, Block, Body, Deref, Flags, Intrinsic, Operation, TypeKind, Value};
use nacre_spirv::{Decoration, Op};

use super::native::{matrix, relax};
use crate::function::values::{Held, Matrix, Values};
use crate::number::{Class, Words};

/// The most parts that are stored at once.
const MOST_PARTS: u32 = 64;

/// What becomes of an access that is one of a whole.
pub(super) enum Part {
    /// This column of the matrix, which the first of the loads reads.
    Column { first: Value, column: u8 },
    /// A later store does its work.
    Deferred,
    /// It stores these parts.
    Last(Vec<Value>),
}

#[derive(Default)]
pub(super) struct Wholes(HashMap<Value, Part>);

/// The accesses so far to the parts of one composite, by position.
type Run = HashMap<u32, Value>;

/// The composite that a plain access is to a part of, and that part's position.
fn place(body: &Body, access: Value) -> Option<(Value, u32)> {
    let pointer = body.operand(access, 0);
    let position = match body.operation(pointer) {
        Operation::Deref(Deref::Member(index)) => index,
        Operation::Deref(Deref::Element) => body.constant_splat(body.operand(pointer, 1))?.try_into().ok()?,
        _ => return None,
    };
    let is_plain = body.attribute(access, ACCESS).without(Access::READ_ONLY).is_empty()
        && !(body.flags(access) | body.flags(pointer)).intersects(Flags::NON_UNIFORM | Flags::KEEP_SPECIALS);
    is_plain.then(|| (body.operand(pointer, 0), position))
}

/// How many parts what `whole` points to has, if it may be loaded, or else stored, at once.
fn part_count(values: &Values<'_, '_>, whole: Value, is_load: bool) -> Option<u32> {
    let (space, ty) = values.pointee(whole);
    let fits = match &values.types[ty] {
        TypeKind::Matrix { .. } => true,
        TypeKind::Array { .. } => !is_load,
        TypeKind::Struct(record) => {
            !is_load
                && !record.decorations.has(Decoration::Block)
                && !record.decorations.has(Decoration::BufferBlock)
        }
        _ => false,
    };
    // An address's alignment is known for each part alone.
    let fits =
        fits && space != nacre_ir::AddressSpace::Physical && !values.code.module.has_storage_only_parts(ty);
    values.types.part_count(ty).filter(|&count| fits && count <= MOST_PARTS)
}

impl Wholes {
    pub(super) fn of(values: &Values<'_, '_>) -> Self {
        let mut wholes = Self::default();
        if values.code.module.options.prefers_size {
            values.body.blocks().for_each(|block| wholes.find(values, block));
        }
        wholes
    }

    /// A load moves up to the first of its run, and a store down to the last. So a run ends at
    /// whatever it could not pass.
    fn find(&mut self, values: &Values<'_, '_>, block: Block) {
        let (body, globals) = (values.body, values.code.module.ir.globals());
        let (mut loads, mut stores) = (HashMap::<Value, (Value, Run)>::new(), None::<(Value, Run)>);
        for value in body.instructions(block) {
            let (operation, motion) = (body.operation(value), globals.motion(body, &body.instruction(value)));
            let is_load = operation == Operation::Intrinsic(Intrinsic::LOAD);
            let is_store = operation == Operation::Intrinsic(Intrinsic::STORE)
                && body.ty(body.operand(value, 1)).is_number();
            let part = (is_load || is_store).then(|| place(body, value)).flatten();
            let part = part.and_then(|(whole, at)| {
                Some((whole, at, part_count(values, whole, is_load).filter(|&count| at < count)?))
            });
            if !motion.may_remove() && !loads.is_empty() {
                loads = HashMap::new();
            }
            let continues = |(whole, run): &(Value, Run)| {
                part.is_some_and(|part| is_store && part.0 == *whole && !run.contains_key(&part.1))
            };
            stores = stores.filter(|run| motion.is_pure() || continues(run));
            let Some((whole, position, count)) = part else { continue };
            if is_load {
                let (first, run) = loads.entry(whole).or_insert((value, Run::new()));
                run.entry(position).or_insert(value);
                if run.len() == count as usize {
                    self.0.extend(run.iter().map(|(&column, &load)| {
                        (load, Part::Column { first: *first, column: column as u8 })
                    }));
                }
            } else {
                let (_, run) = stores.get_or_insert((whole, Run::new()));
                run.insert(position, value);
                if run.len() == count as usize {
                    self.0.extend(run.values().map(|&store| (store, Part::Deferred)));
                    self.0.insert(
                        value,
                        Part::Last((0..count).map(|position| body.operand(run[&position], 1)).collect()),
                    );
                }
            }
        }
    }

    pub(super) fn get(&self, access: Value) -> Option<&Part> {
        self.0.get(&access)
    }
}

pub(super) fn write(values: &mut Values<'_, '_>, access: Value, part: &Part) -> Held {
    match part {
        &Part::Column { first, column } => match values.peek(first).filter(|_| access != first) {
            Some(Held::Column(matrix, _)) => Held::Column(matrix, column),
            _ => Held::Column(load(values, access), column),
        },
        Part::Deferred => Held::Nothing,
        Part::Last(parts) => {
            store(values, access, parts);
            Held::Nothing
        }
    }
}

fn load(values: &mut Values<'_, '_>, column: Value) -> Matrix {
    let pointer = values.body.operand(values.body.operand(column, 0), 0);
    let (pointee, ty) = (values.pointee(pointer), values.pointee_type(pointer));
    let (columns, pointer) = (values.types.part_count(pointee.1).unwrap_or(0) as u8, values.handle(pointer));
    let matrix = Matrix {
        id: values.code.op(Op::Load, ty, &[pointer]),
        ty,
        column: values.shape(column, Class::Float),
        columns,
    };
    relax(values, column, matrix);
    matrix
}

fn store(values: &mut Values<'_, '_>, last: Value, parts: &[Value]) {
    let pointer = values.body.operand(values.body.operand(last, 0), 0);
    let (whole, ty) = (values.pointee(pointer).1, values.pointee_type(pointer));
    let object = if matches!(values.types[whole], TypeKind::Matrix { .. }) {
        matrix(values, parts)
    } else {
        let in_its_class = |(position, &part): (u32, &Value)| {
            let shape = values.types.part(whole, position).and_then(|ty| values.code.module.scalar_shape(ty));
            values.number_as(part, shape.map_or(Class::Uint, |shape| shape.class))
        };
        let ids: Words = (0..).zip(parts).map(in_its_class).collect();
        values.code.composite(ty, &ids)
    };
    let pointer = values.handle(pointer);
    values.code.statement(Op::Store, &[pointer, object]);
}
