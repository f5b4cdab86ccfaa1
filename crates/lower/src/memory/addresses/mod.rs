//! Turns derefs into offsets and addresses, in the format that the target gives for each space.
//!
//! ```text
//! %items = member @data, items          %buffer = buffer_descriptor @data
//! %item = element %items, %i      =>    %offset = iadd 16, (imul %i, 8)
//! %x = load %item                       %x = load_buffer %buffer, %offset [alignment=8]
//! ```
//!
//! Pointers that go through phis, selects, calls and memory become numbers too. Shared and scratch
//! variables give way to one array each. The derefs that choose among descriptors stay.

pub(crate) mod atomics;
mod uses;
mod work;

use nacre_ir::spirv::{Decoration, ExecutionMode};
use nacre_ir::{
    AddressFormat, AddressSpace, AluOp, Block, Body, Build, Builder, Deref, Edit, Extent, Flags, Function,
    Instruction, Intrinsic, Linkage, Module, Operation, PassError, Rebuild, Rebuilder, Scalar, SideTable,
    Source, Target, Terminator, TypeKind, Value, ValueType, Variable, VariableData,
};

use self::work::Work;
use super::layout::{self, plain_types, pool_of};
use super::lowered::decompose;
use super::pointer::{Form, MOST_ALIGNMENT, Memory, NULL, Pointer, is_descriptor_array};
use super::sizes::Layouts;
use crate::common::{is_in_use, sweep, unsupported};

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let types = module.globals().types();
    let (is_kernel, address_bits) = (types.is_physical(), types.address_bits());
    let mut is_internal = module.functions().table(false);
    for (function, data) in module.functions().iter() {
        is_internal[function] = data.linkage == Linkage::Internal && data.body.is_some();
    }
    module.entry_points().iter().for_each(|entry| is_internal[entry.function] = false);
    let callbacks = module.functions().bodies().flat_map(nacre_ir::Body::callbacks);
    callbacks.for_each(|callee| is_internal[callee] = false);
    let is_shared = |ty: ValueType| matches!(ty.pointer(), Some((AddressSpace::Workgroup, _)));
    let has_shared_arguments = (module.functions().iter().filter(|it| !is_internal[it.0]))
        .any(|(_, data)| data.parameters.iter().any(|parameter| is_shared(parameter.ty)));
    let mut memory = Memory {
        target,
        is_kernel,
        has_shared_arguments,
        address_bits,
        has_vast_buffers: module
            .entry_points()
            .iter()
            .any(|entry| entry.modes.get(ExecutionMode::Shader64BitIndexingEXT).is_some()),
        is_plain: plain_types(types),
        layouts: Layouts::new(module, target),
        bases: Vec::new(),
    };
    let pooled = add_bases(module, &mut memory)?;

    let (globals, functions) = module.parts_mut();
    let mut bodies = Vec::new();
    for (function, data) in functions.iter() {
        let Some(old) = &data.body else { continue };
        let (memory, takes_numbers, is_internal) = (&memory, is_internal[function], &is_internal);
        if (Work { memory, globals, body: old, takes_numbers, is_internal }).is_left() {
            let mut lowerer = Lowerer {
                memory,
                old,
                pointers: old.value_table(None),
                takes_numbers,
                stand_in: None,
                is_internal,
            };
            let mut body = Rebuilder::new(globals, old).run(&mut lowerer)?;
            sweep(globals, &mut body);
            bodies.push((function, body));
        }
    }
    let mut changed = !bodies.is_empty();
    bodies.into_iter().for_each(|(function, body)| functions[function].body = Some(body));
    for (_, data) in functions.iter_mut().filter(|it| is_internal[it.0]) {
        for ty in data.parameters.iter_mut().map(|parameter| &mut parameter.ty).chain([&mut data.result]) {
            changed |= memory.lowers(globals.types(), *ty);
            *ty = memory.lowered_type(globals.types(), *ty);
        }
    }
    if !changed {
        globals.retain_variables(|variable, _| pooled.iter().all(|pool| pool.0 != variable));
        return Ok(false);
    }
    for (base, members) in pooled {
        for entry in module.entry_points_mut() {
            let before = entry.interface.len();
            entry.interface.retain(|it| members.binary_search_by_key(&it.index(), |it| it.index()).is_err());
            entry.interface.extend((entry.interface.len() != before).then_some(base));
        }
    }
    module.remove_unused_variables(|data| pool_of(data.space).is_some());
    Ok(true)
}

/// Adds the arrays that stand for shared and scratch memory. Gives each with its members.
fn add_bases(
    module: &mut Module,
    memory: &mut Memory<'_>,
) -> Result<Vec<(Variable, Vec<Variable>)>, PassError> {
    let mut pooled = Vec::new();
    for pool in [AddressSpace::Workgroup, AddressSpace::Private] {
        let (members, name) = (layout::members(module, memory.target, pool), layout::name_of(pool));
        if let Some(base) = layout::gathered(module.globals(), pool, &members) {
            memory.bases.push((pool, base));
            continue;
        }
        let (mut size, mut alignment) = (4, 16);
        for &member in &members {
            let data = &module.globals()[member];
            let (Some(offset), None) = (data.decorations.get(Decoration::Offset), data.initializer) else {
                return unsupported(format!(
                    "a variable in {name} memory that has an initializer, or no place yet"
                ));
            };
            size = memory
                .layouts
                .size(module.globals().types(), data.space, data.ty)
                .saturating_add(offset.into())
                .max(size);
            alignment = layout::alignment(module.globals(), &memory.layouts, member).max(alignment);
        }
        let may_give_pointer = |operation| !matches!(operation, Operation::Alu(_));
        let points_here = |ty: ValueType| {
            ty.pointer().is_some_and(|it| pool_of(it.0) == Some(pool))
                && memory.lowers(module.globals().types(), ty)
        };
        if module.functions().bodies().any(|body| {
            body.values_with(may_give_pointer).any(|it| points_here(body.ty(it)) && is_in_use(body, it))
        }) {
            let (globals, length) = (module.globals_mut(), u32::try_from(size.div_ceil(4)).ok());
            let element = globals.types_mut().vector(Scalar::U32, 1);
            let ty = globals.types_mut().add(TypeKind::Array { element, length, stride: Extent::Natural });
            let mut data = VariableData::new(pool, ty);
            data.name = Some(name.into());
            data.decorations.set(Decoration::Alignment, alignment);
            let base = globals.add_variable(data);
            memory.bases.push((pool, base));
            pooled.push((base, members));
        }
    }
    for &space in AddressSpace::ALL.iter().filter(|&&space| pool_of(space).is_none()) {
        let mut variables = module.globals().variables().filter(|it| it.1.space == space);
        if memory.format(space) == AddressFormat::Offset
            && let (Some((only, _)), None) = (variables.next(), variables.next())
        {
            memory.bases.push((space, only));
        }
    }
    Ok(pooled)
}

/// More derefs than any array of descriptors has levels. It bounds the work on a long chain.
const MOST_CHOOSING_STEPS: usize = 64;

struct Lowerer<'a> {
    memory: &'a Memory<'a>,
    old: &'a Body,
    /// What has become of each old pointer, unless it stays a deref.
    pointers: SideTable<Value, Option<Pointer>>,
    /// Whether this function's own signature changes.
    takes_numbers: bool,
    stand_in: Option<Value>,
    is_internal: &'a SideTable<Function, bool>,
}

impl Lowerer<'_> {
    /// Notes what has become of `old`. Gives a stand-in for it, since its users all look it up here.
    fn define(&mut self, builder: &mut impl Build, old: Value, mut pointer: Pointer) -> Source {
        pointer.is_non_uniform |= pointer.form == Form::Buffer && self.is_non_uniform(old);
        self.pointers[old] = Some(pointer);
        (*self.stand_in.get_or_insert_with(|| builder.undef(ValueType::BOOL))).into()
    }

    /// Whether `old` is marked as non-uniform, or takes a pointer into a buffer that is.
    fn is_non_uniform(&self, old: Value) -> bool {
        let inherits = |operand: &Source| self.pointers[operand.value].is_some_and(|it| it.is_non_uniform);
        self.old.flags(old).contains(Flags::NON_UNIFORM) || self.old.operands(old).iter().any(inherits)
    }

    /// Whether any of the derefs that choose the buffer `old`, or any of their indices, is marked.
    fn is_chosen_non_uniformly(&self, old: Value) -> bool {
        let parent = |&step: &Value| {
            let is_step = matches!(
                self.old.operation(step),
                Operation::Deref(_) | Operation::Intrinsic(Intrinsic::BUFFER_POINTER)
            );
            is_step.then(|| self.old.operand(step, 0))
        };
        let operands = std::iter::successors(Some(old), parent)
            .take(MOST_CHOOSING_STEPS)
            .flat_map(|step| self.old.operands(step));
        operands
            .map(|operand| operand.value)
            .chain([old])
            .any(|value| self.old.flags(value).contains(Flags::NON_UNIFORM))
    }

    fn space(&self, old: Value) -> AddressSpace {
        self.old.ty(old).pointer().expect("a pointer").0
    }

    fn lowers(&self, builder: &impl Build, old: Value) -> bool {
        self.memory.lowers(builder.globals().types(), self.old.ty(old))
    }

    /// Notes that `number` is the pointer `old` in its usual form, if that is one to lower.
    fn receive(&mut self, builder: &mut impl Build, old: Value, number: Source) -> Result<Source, PassError> {
        if self.lowers(builder, old) {
            let pointer = Pointer::unknown(builder, number, self.memory.usual_form(self.space(old))?);
            self.define(builder, old, pointer);
        }
        Ok(number)
    }

    /// Makes a number of a pointer that is still a deref.
    fn adopt(&mut self, builder: &mut Builder<'_>, old: Value, deref: Source) -> Result<Source, PassError> {
        let (space, operation) = (self.space(old), self.old.operation(old));
        let pointer = match self.memory.usual_form(space)? {
            Form::Buffer
                if matches!(
                    operation,
                    Operation::Parameter(_) | Operation::Call(_) | Operation::Intrinsic(Intrinsic::LOAD)
                ) =>
            {
                return unsupported(
                    "a pointer into a buffer that comes from memory or code that is not lowered",
                );
            }
            Form::Buffer => {
                let descriptor =
                    builder.intrinsic(Intrinsic::BUFFER_DESCRIPTOR, ValueType::WORD, &[deref], &[]);
                let start = Pointer::start_of_buffer(builder, descriptor.into());
                Pointer { is_non_uniform: self.is_chosen_non_uniformly(old), ..start }
            }
            // A kernel's argument by value is the caller's memory, not scratch.
            _ if space == AddressSpace::Function && matches!(operation, Operation::Parameter(_)) => {
                let address = self.memory.address_of(builder, deref);
                Pointer::unknown(builder, address, Form::Global)
            }
            form => {
                let address = self.memory.address_of(builder, deref);
                let address = Pointer::unknown(builder, address, Form::Global);
                self.memory.convert(builder, address, form)?
            }
        };
        Ok(self.define(builder, old, pointer))
    }

    fn variable(
        &mut self,
        builder: &mut Builder<'_>,
        old: Value,
        variable: Variable,
    ) -> Result<Source, PassError> {
        let data = &builder.globals()[variable];
        let (space, offset) = (data.space, data.decorations.get(Decoration::Offset).unwrap_or(0));
        if self.memory.format(space) != AddressFormat::Offset {
            let deref = builder.variable(variable);
            return self.adopt(builder, old, deref.into());
        }
        let (base, offset) =
            if pool_of(space).is_some() { (self.memory.base(space), offset) } else { (None, 0) };
        let zero = builder.integer(32, 0).into();
        let start = Pointer::start(zero, Form::Offset(base.unwrap_or(variable)), MOST_ALIGNMENT);
        let start = if self.memory.keeps_apart(space, start.form) { start.keeping_apart() } else { start };
        let pointer = start.plus(builder, offset.into());
        Ok(self.define(builder, old, pointer))
    }

    fn deref(
        &mut self,
        builder: &mut Builder<'_>,
        old: Value,
        step: Deref,
        it: Instruction<'_>,
    ) -> Result<Source, PassError> {
        let parent = self.old.operand(old, 0);
        let (from, to) = (self.old.ty(parent).pointer(), self.space(old));
        let pointer = match (self.pointers[parent], from) {
            (Some(pointer), _) => pointer,
            (None, None) if self.lowers(builder, old) => {
                Pointer::unknown(builder, it.operands[0], Form::Global)
            }
            (None, _) => {
                let deref = builder.instruction(it);
                let types = builder.globals().types();
                let starts_buffer =
                    from.is_some_and(|(space, whole)| is_descriptor_array(types, space, whole));
                return if starts_buffer && self.lowers(builder, old) {
                    self.adopt(builder, old, deref)
                } else {
                    Ok(deref)
                };
            }
        };
        let pointer =
            if self.memory.keeps_apart(to, pointer.form) { pointer.keeping_apart() } else { pointer };
        let (types, layouts) = (builder.globals().types(), &self.memory.layouts);
        let longest_step = |stride: u64, count: Option<u32>| {
            let index = builder.body().constant_signed(it.operands[1]).map(i64::unsigned_abs);
            index.or(count.map(u64::from)).map(|steps| steps.saturating_mul(stride))
        };
        let pointer = match (step, from) {
            (Deref::Member(member), Some((space, whole))) => {
                let is_packed = pointer.is_packed
                    || matches!(&types[whole], TypeKind::Struct(it) if it.decorations.has(Decoration::CPacked));
                let offset = layouts.member_offset(types, space, whole, member);
                self.memory.check_reach(to, Some(offset))?;
                Pointer { is_packed, ..pointer.plus(builder, offset as i64) }
            }
            (Deref::Element, Some((space, whole))) if is_descriptor_array(types, space, whole) => {
                return unsupported("a buffer that is cast to an array of buffers");
            }
            (Deref::Element, Some((space, whole))) => {
                let stride = layouts.stride(types, space, whole);
                self.memory.check_reach(to, longest_step(stride, types.part_count(whole)))?;
                match decompose(builder.body(), it.operands[1]) {
                    // If the sum overflowed it would be negative, and so outside the array.
                    (Some(index), steps @ 1..0x1_0000)
                        if space == AddressSpace::Physical && builder.ty(index).bits() >= 32 =>
                    {
                        pointer
                            .indexed(builder, index, stride)
                            .plus(builder, steps.wrapping_mul(stride as i64))
                    }
                    _ => pointer.indexed(builder, it.operands[1], stride),
                }
            }
            (Deref::Offset(stride), _) => {
                self.memory.check_reach(to, longest_step(stride.into(), None))?;
                // This step may be negative, so an offset is whole before it and after it.
                let is_wide = builder.ty(pointer.position).bits() == 64;
                Pointer { apart: pointer.apart.filter(|_| is_wide), ..pointer }.indexed(
                    builder,
                    it.operands[1],
                    stride.into(),
                )
            }
            (Deref::Cast(_), _) if self.memory.format(to) == AddressFormat::Logical => {
                return Ok(self.memory.to_deref(builder, pointer, it.ty));
            }
            (Deref::Cast(known), _) => {
                let keeps_form = from.is_some_and(|(space, _)| space == to || to == AddressSpace::Generic);
                let form = if keeps_form { pointer.form } else { self.memory.usual_form(to)? };
                let pointer = self.memory.convert(builder, pointer, form)?;
                if known > pointer.alignment() {
                    Pointer { modulus: known, residue: 0, ..pointer }
                } else {
                    pointer
                }
            }
            _ => return unsupported("this kind of deref"),
        };
        Ok(self.define(builder, old, pointer))
    }

    fn lowered(&self, old: Value) -> Result<Pointer, PassError> {
        self.pointers[old]
            .map_or_else(|| unsupported("a pointer into a variable that also holds a handle"), Ok)
    }

    /// The pointer `old`, to be put where only its type says what it points into.
    fn movable(&self, old: Value) -> Result<Pointer, PassError> {
        let pointer = self.lowered(old)?;
        if pointer.form == Form::Global && self.space(old) == AddressSpace::Function {
            return unsupported(
                "a pointer to a kernel's argument by value that is stored, selected or passed on",
            );
        }
        Ok(pointer)
    }

    /// The pointer `old` in the form that phis and parameters have.
    fn usual(&self, builder: &mut impl Build, old: Value) -> Result<Pointer, PassError> {
        self.memory.convert(builder, self.movable(old)?, self.memory.usual_form(self.space(old))?)
    }

    fn lowered_type(&self, builder: &impl Build, old: Value) -> ValueType {
        self.memory.lowered_type(builder.globals().types(), self.old.ty(old))
    }

    /// What a phi is given, or the caller, for the pointer `old`, if that has become a number.
    fn handed_over(&self, builder: &mut impl Build, old: Value) -> Result<Option<Source>, PassError> {
        Ok(match self.pointers[old] {
            _ if self.lowers(builder, old) => Some(self.usual(builder, old)?.number(builder)),
            Some(pointer) => Some(self.memory.to_deref(builder, pointer, self.old.ty(old))),
            None => None,
        })
    }

    fn floating_pointer(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Source, PassError> {
        let ty = self.lowered_type(builder, value);
        let number = match self.old.operation(value) {
            Operation::Variable(variable) => return self.variable(builder, value, variable),
            Operation::Parameter(_) if !self.takes_numbers => {
                let deref = builder.body_mut().import_floating(self.old, value);
                return self.adopt(builder, value, deref.into());
            }
            Operation::Constant
                if !matches!(self.memory.usual_form(self.space(value))?, Form::Global | Form::Generic) =>
            {
                builder.constant(32, &[NULL as u64; 2][..ty.lanes().into()])
            }
            operation => builder.body_mut().add_floating(operation, ty),
        };
        self.receive(builder, value, number.into())
    }

    fn lower(
        &mut self,
        builder: &mut Builder<'_>,
        old: Value,
        mut it: Instruction<'_>,
    ) -> Result<Source, PassError> {
        let old_operands = self.old.operands(old);
        let first = old_operands.first().and_then(|operand| self.pointers[operand.value]);
        // What marks a descriptor as non-uniform may be any step of the chain.
        builder.set_flags(if self.is_non_uniform(old) { Flags::NON_UNIFORM } else { Flags::NONE });
        if let Operation::Deref(step) = it.operation {
            return self.deref(builder, old, step, it);
        }
        // It names a variable, and reaches no memory.
        if it.operation == Operation::Intrinsic(Intrinsic::DECLARE_RESOURCE) {
            let resource = builder.body_mut().import_floating(self.old, old_operands[0].value);
            return Ok(builder.instruction(it.with_operands(&[resource.into()])));
        }
        if let Some(result) =
            first.map(|pointer| self.intrinsic(builder, old, pointer, it)).transpose()?.flatten()
        {
            return Ok(result);
        }
        let takes_numbers = match it.operation {
            Operation::Call(callee) => self.is_internal[callee],
            Operation::Intrinsic(Intrinsic::SELECT) => self.lowers(builder, old),
            _ => false,
        };
        let mut operands = smallvec::SmallVec::<[Source; 8]>::from_slice(it.operands);
        for (operand, before) in operands.iter_mut().zip(old_operands) {
            match self.pointers[before.value] {
                _ if takes_numbers && self.lowers(builder, before.value) => {
                    *operand = self.usual(builder, before.value)?.number(builder)
                }
                Some(pointer) => *operand = self.memory.to_deref(builder, pointer, self.old.ty(before.value)),
                None => {}
            }
        }
        if !takes_numbers {
            let result = builder.instruction(it.with_operands(&operands));
            return if self.lowers(builder, old) { self.adopt(builder, old, result) } else { Ok(result) };
        }
        it.ty = self.lowered_type(builder, old);
        let result = match it.operation {
            Operation::Call(_) => builder.instruction(it.with_operands(&operands)),
            _ => {
                if builder.ty(operands[0]).bits() != 1 {
                    operands[0] = builder.i2b1(operands[0]);
                }
                builder.alu(AluOp::Bcsel, &operands)
            }
        };
        self.receive(builder, old, result)
    }
}

impl Rebuild for Lowerer<'_> {
    type Error = PassError;

    fn edits_arithmetic(&self) -> bool {
        false
    }

    fn floating(&mut self, rebuilder: &mut Rebuilder<'_>, value: Value) -> Result<Edit, PassError> {
        let is_pointer = self.lowers(rebuilder.builder(), value);
        Ok(if is_pointer { self.floating_pointer(rebuilder, value)?.into() } else { Edit::Keep })
    }

    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        value: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        let has_pointers = || {
            self.lowers(&**rebuilder, value)
                || self.old.operands(value).iter().any(|operand| self.pointers[operand.value].is_some())
        };
        if !matches!(instruction.operation, Operation::Call(_)) && !has_pointers() {
            return Ok(Edit::Keep);
        }
        self.lower(rebuilder, value, instruction).map(Edit::Replace)
    }

    fn phi_types(&mut self, rebuilder: &Rebuilder<'_>, _: Value, types: &mut Vec<ValueType>) {
        types[0] = self.memory.lowered_type(rebuilder.globals().types(), types[0]);
    }

    fn phi_operand(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        _: Value,
        operand: Value,
        sources: &mut Vec<Source>,
    ) -> Result<(), PassError> {
        sources[0] = self.handed_over(rebuilder.builder(), operand)?.unwrap_or(sources[0]);
        Ok(())
    }

    fn phi(&mut self, rebuilder: &mut Rebuilder<'_>, phi: Value) -> Result<Edit, PassError> {
        let number = rebuilder.get(phi);
        self.receive(rebuilder.builder(), phi, number).map(Edit::Replace)
    }

    fn terminator(&mut self, rebuilder: &mut Rebuilder<'_>, block: Block) -> Result<(), PassError> {
        if let (Terminator::Return, Some(old)) = (self.old.terminator(block), self.old.block_operand(block))
            && let Some(mut result) = self.handed_over(rebuilder.builder(), old)?
        {
            // A function whose signature stays returns a deref again.
            if !self.takes_numbers && self.lowers(rebuilder.builder(), old) {
                let pointer =
                    Pointer::unknown(rebuilder.builder(), result, self.memory.usual_form(self.space(old))?);
                result = self.memory.to_deref(rebuilder.builder(), pointer, self.old.ty(old));
            }
            rebuilder.return_value(result);
        }
        Ok(())
    }
}
