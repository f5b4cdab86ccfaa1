//! The frame of the stack that the parts of a shader share, and the variables that move into it.

use hashbrown::HashMap;
use nacre_ir::attribute::{Attributes, PAYLOAD_SIZE, RESUME};
use nacre_ir::{
    AddressSpace, Body, Build, Builder, Deref, Edit, Globals, Instruction, Intrinsic, Operation, PassError,
    Rebuild, Rebuilder, SideTable, Source, Types, Value, ValueType, Variable,
};

use super::{eras, is_call};
use crate::common::{Budget, add_constant, add_scaled, path_of, pieces, slice, sweep, unsupported};
use crate::graphics::common::{is_intrinsic, roots};

const MOST_BYTES: u64 = 1 << 24;

#[derive(Default)]
pub(super) struct Frame {
    size: u32,
    variables: HashMap<Variable, u32>,
}

impl Frame {
    pub(super) fn size(&self) -> u32 {
        self.size
    }

    pub(super) fn holds(&self, variable: Variable) -> bool {
        self.variables.contains_key(&variable)
    }

    /// The offset of `size` more bytes.
    pub(super) fn add(&mut self, size: u64, alignment: u32) -> Result<u32, PassError> {
        let offset = self.size.next_multiple_of(alignment.max(4));
        let end = size.saturating_add(offset.into());
        if end > MOST_BYTES {
            return Err(PassError::Limit { what: "the size of a frame of the stack", limit: MOST_BYTES });
        }
        self.size = end as u32;
        Ok(offset)
    }

    /// Gives a place to each payload and to each variable that is used on both sides of a call. In the new body
    /// they are reached there, and each call suspends the shader.
    pub(super) fn take_variables(
        &mut self,
        globals: &mut Globals,
        body: &Body,
        budget: &mut Budget,
    ) -> Result<Body, PassError> {
        let (roots, eras) = (roots(body), eras(body));
        // The first and last era in which each is used, and whether it is handed to a call.
        let mut uses = globals.variable_table((u32::MAX, 0, false));
        let last_era = eras.values().map(|era| era.1).max().unwrap_or(0);
        for value in body.values().filter(|&value| roots[value].is_none()) {
            for variable in body.operands(value).iter().filter_map(|operand| roots[operand.value]) {
                let (first, mut last, is_payload) = uses[variable];
                // What is done through a pointer that is derived in some other way could be done at any later time.
                if body.ty(value).pointer().is_some() && !is_intrinsic(body, value, Intrinsic::LOAD) {
                    last = last_era;
                }
                uses[variable] = (
                    first.min(eras[value].0),
                    last.max(eras[value].1),
                    is_payload || is_call(body.operation(value)),
                );
            }
        }
        let mut variables: Vec<Variable> = body.variables().map(|it| it.0).collect();
        variables.sort_unstable_by_key(|variable| variable.index());
        for variable in variables {
            let ((first, last, is_payload), data) = (uses[variable], &globals[variable]);
            let is_own = data.space.is_private()
                || matches!(data.space, AddressSpace::RayPayload | AddressSpace::CallableData);
            if is_own && data.initializer.is_none() && (is_payload || first < last) {
                // Another shader gets a payload's address, and may count on a vector's alignment.
                let alignment = if is_payload { 16 } else { globals.types().alignment(data.ty) };
                let offset = self.add(globals.types().size(data.ty), alignment)?;
                self.variables.insert(variable, offset);
            }
        }
        let mut body = Rebuilder::new(globals, body).run(&mut Mover {
            frame: self,
            roots,
            budget,
            calls: 0,
            forwarded: None,
        })?;
        sweep(globals, &mut body);
        Ok(body)
    }
}

/// How many bytes a value takes in the frame, if it can be there. A boolean takes a word.
pub(super) fn size_of(types: &Types, ty: ValueType) -> Option<u64> {
    match ty {
        ValueType::Number { bits, lanes } => {
            Some(u64::from(lanes) * if bits == 1 { 4 } else { u64::from(bits / 8) })
        }
        ValueType::Pointer { space: AddressSpace::Physical, .. } => Some((types.address_bits() / 8).into()),
        _ => None,
    }
}

fn cannot_be_saved<T>() -> Result<T, PassError> {
    unsupported("a ray query, a hit object, a handle or a logical pointer that lives across a shader call")
}

/// Writes a value at `offset`: up to four words at once, and narrower lanes one by one.
pub(super) fn save(builder: &mut Builder<'_>, offset: Source, mut value: Source) -> Result<(), PassError> {
    let types = builder.globals().types();
    size_of(types, builder.ty(value)).map_or_else(cannot_be_saved, Ok)?;
    if !builder.ty(value).is_number() {
        let address = ValueType::number(types.address_bits(), 1);
        value = builder.intrinsic(Intrinsic::ADDRESS_OF, address, &[value], &[]).into();
    } else if builder.ty(value).bits() == 1 {
        value = builder.b2i32(value);
    }
    let ty = builder.ty(value);
    for (first, count) in pieces(ty.lanes(), if ty.bits() == 32 { 4 } else { 1 }) {
        let mut part = slice(builder, value, first, count);
        if ty.bits() == 64 {
            let (low, high) = (builder.unpack_64_2x32_split_x(part), builder.unpack_64_2x32_split_y(part));
            part = builder.vec2(low, high);
        }
        let place = add_constant(builder, offset, i64::from(first) * i64::from(ty.bits() / 8));
        builder.intrinsic(Intrinsic::STORE_STACK, ValueType::Void, &[place, part], &[]);
    }
    Ok(())
}

/// Reads what [`save`] wrote.
pub(super) fn restore(builder: &mut Builder<'_>, offset: Source, ty: ValueType) -> Result<Source, PassError> {
    size_of(builder.globals().types(), ty).map_or_else(cannot_be_saved, Ok)?;
    let (bits, count) = match ty.bits() {
        0 => (builder.globals().types().address_bits(), 1),
        1 => (32, ty.lanes()),
        bits => (bits, ty.lanes()),
    };
    let mut lanes = Vec::new();
    for (first, count) in pieces(count, if bits == 32 { 4 } else { 1 }) {
        let place = add_constant(builder, offset, i64::from(first) * i64::from(bits / 8));
        let stored = if bits == 64 { ValueType::number(32, 2) } else { ValueType::number(bits, count) };
        let part = builder.intrinsic(Intrinsic::LOAD_STACK, stored, &[place], &[]);
        match bits {
            64 => lanes.push(builder.pack_64_2x32_split(part.lane(0), part.lane(1))),
            _ => lanes.extend((0..count).map(|lane| part.lane(lane))),
        }
    }
    let (value, zero) = (builder.vector(&lanes), builder.integer(32, 0));
    Ok(match ty.pointer() {
        Some((space, pointee)) => builder.cast(value, space, pointee, 0).into(),
        None if ty.bits() == 1 => builder.ine(value, zero),
        None => value,
    })
}

struct Mover<'a> {
    frame: &'a mut Frame,
    roots: SideTable<Value, Option<Variable>>,
    budget: &'a mut Budget,
    calls: u32,
    /// The offset and the size of the place where an incoming payload waits while it is handed on.
    forwarded: Option<(u32, u64)>,
}

impl Mover<'_> {
    /// The offset of a pointer of the new body, into a variable of the frame.
    fn offset_of(&self, builder: &mut Builder<'_>, pointer: Value) -> Result<Source, PassError> {
        let Some((variable, steps)) = path_of(builder.body(), pointer) else { return cannot_be_saved() };
        let mut offset = builder.integer(32, self.frame.variables[&variable].into()).into();
        for step in steps {
            let (body, types) = (builder.body(), builder.globals().types());
            let whole = body.ty(body.operand(step, 0)).pointer().expect("a pointer").1;
            offset = match body.operation(step) {
                Operation::Deref(Deref::Member(index)) => {
                    add_constant(builder, offset, types.member_offset(whole, index).unwrap_or(0) as i64)
                }
                _ => add_scaled(
                    builder,
                    offset,
                    body.operands(step)[1],
                    types.element_stride(whole).unwrap_or(0),
                ),
            };
        }
        Ok(offset)
    }

    fn suspend(
        &mut self,
        builder: &mut Builder<'_>,
        call: &Instruction<'_>,
        is_in_frame: bool,
    ) -> Result<(), PassError> {
        let (mut operands, pointer) = (call.operands.to_vec(), call.operands[call.operands.len() - 1].value);
        let Some((_, ty)) = builder.ty(pointer).pointer() else {
            return unsupported("a shader that has been split before");
        };
        let size = builder.globals().types().size(ty);
        let offset = if is_in_frame {
            self.offset_of(builder, pointer)?
        } else {
            // A shader may hand on the payload that it was given.
            let place = match self.forwarded.filter(|place| place.1 >= size) {
                Some(place) => place,
                None => (self.frame.add(size, 16)?, size),
            };
            builder.integer(32, self.forwarded.insert(place).0.into()).into()
        };
        operands.pop();
        let intrinsic =
            if operands.len() == 1 { Intrinsic::CALL_AND_SUSPEND } else { Intrinsic::TRACE_AND_SUSPEND };
        operands.insert(operands.len().min(10), offset);
        self.calls += 1;
        let attributes = Attributes::new(intrinsic).with(RESUME, self.calls).with(PAYLOAD_SIZE, size as u32);

        if !is_in_frame {
            exchange(builder, pointer, offset, true, self.budget)?;
        }
        builder.intrinsic(intrinsic, ValueType::Void, &operands, &attributes);
        if is_in_frame { Ok(()) } else { exchange(builder, pointer, offset, false, self.budget) }
    }
}

/// Loads or stores what `pointer` leads to, at `offset` of the frame instead. The lanes of a column may lie apart.
fn transfer(
    builder: &mut Builder<'_>,
    pointer: Value,
    offset: Source,
    stored: Option<Source>,
) -> Result<Source, PassError> {
    let (pointee, types) = (builder.ty(pointer).pointer().expect("a pointer").1, builder.globals().types());
    let Some(ty) = types.value_type(pointee) else { return cannot_be_saved() };
    let scalar = ValueType::number(ty.bits(), 1);
    let Some(stride) = types.element_stride(pointee).filter(|&stride| Some(stride) != size_of(types, scalar))
    else {
        return match stored {
            Some(value) => save(builder, offset, value).map(|()| value),
            None => restore(builder, offset, ty),
        };
    };
    let mut lanes = Vec::new();
    for lane in 0..ty.lanes() {
        let place = add_constant(builder, offset, (stride * u64::from(lane)) as i64);
        match stored {
            Some(value) => save(builder, place, value.lane(lane))?,
            None => lanes.push(restore(builder, place, scalar)?),
        }
    }
    Ok(stored.unwrap_or_else(|| builder.vector(&lanes)))
}

/// Copies all that `pointer` leads to into the frame, or out of it.
fn exchange(
    builder: &mut Builder<'_>,
    pointer: Value,
    offset: Source,
    saves: bool,
    budget: &mut Budget,
) -> Result<(), PassError> {
    budget.spend()?;
    let (ty, types) = (builder.ty(pointer).pointer().expect("a pointer").1, builder.globals().types());
    if types.value_type(ty).is_some() {
        let stored = saves.then(|| builder.load(pointer).into());
        let value = transfer(builder, pointer, offset, stored)?;
        if !saves {
            builder.store(pointer, value);
        }
        return Ok(());
    }
    (0..types.part_count(ty).unwrap_or(0)).try_for_each(|index| {
        let types = builder.globals().types();
        let within = types
            .element_stride(ty)
            .map(|stride| stride * u64::from(index))
            .or(types.member_offset(ty, index));
        let (part, offset) =
            (builder.part(pointer, index), add_constant(builder, offset, within.unwrap_or(0) as i64));
        exchange(builder, part, offset, saves, budget)
    })
}

impl Rebuild for Mover<'_> {
    type Error = PassError;

    fn phi_operand(
        &mut self,
        _: &mut Rebuilder<'_>,
        _: Value,
        operand: Value,
        _: &mut Vec<Source>,
    ) -> Result<(), PassError> {
        if self.roots[operand].is_some_and(|variable| self.frame.holds(variable)) {
            cannot_be_saved()
        } else {
            Ok(())
        }
    }

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        it: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        let old = new.old();
        let is_moved =
            |operand: &Source| self.roots[operand.value].is_some_and(|variable| self.frame.holds(variable));
        let moved = old.operands(value).iter().rposition(is_moved);
        if is_call(it.operation) {
            return self.suspend(new, &it, moved.is_some()).map(|()| Edit::Remove);
        } else if moved.is_none() || self.roots[value].is_some() {
            return Ok(Edit::Keep);
        } else if moved != Some(0)
            || !is_intrinsic(old, value, Intrinsic::LOAD) && !is_intrinsic(old, value, Intrinsic::STORE)
        {
            return cannot_be_saved();
        }
        let offset = self.offset_of(new, it.operand(0))?;
        transfer(new, it.operand(0), offset, it.operands.get(1).copied()).map(Edit::Replace)
    }
}
