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

mod uses;

use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressFormat, AddressSpace, AluOp, Body, Build, Builder, Deref, Extent, Flags, Instruction, Intrinsic,
    Linkage, Module, Operation, PassError, Scalar, Source, Target, TypeKind, Value, ValueType, Variable,
    VariableData,
};

use super::layout::{self, plain_types, pool_of};
use super::pointer::{Form, MOST_ALIGNMENT, Memory, NULL, Pointer, is_descriptor_array};
use crate::common::{lane_of, sweep, unsupported};
use crate::retype::{Retype, retype};

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let types = module.globals().types();
    let (is_kernel, address_bits) = (types.is_physical(), types.address_bits());
    let mut is_internal = vec![false; module.functions().bound()];
    for (function, data) in module.functions().iter() {
        is_internal[function.index()] = data.linkage == Linkage::Internal && data.body.is_some();
    }
    module.entry_points().iter().for_each(|entry| is_internal[entry.function.index()] = false);
    let callbacks = module.functions().bodies().flat_map(nacre_ir::Body::callbacks);
    callbacks.for_each(|callee| is_internal[callee.index()] = false);
    let is_shared = |ty: ValueType| matches!(ty.pointer(), Some((AddressSpace::Workgroup, _)));
    let has_shared_arguments = (module.functions().iter().filter(|it| !is_internal[it.0.index()]))
        .any(|(_, data)| data.parameters.iter().any(|parameter| is_shared(parameter.ty)));
    let mut memory = Memory {
        target,
        is_kernel,
        has_shared_arguments,
        address_bits,
        is_plain: plain_types(types),
        bases: Vec::new(),
    };
    let pooled = add_bases(module, &mut memory)?;

    let (globals, functions) = module.parts_mut();
    let mut bodies = Vec::new();
    for (function, data) in functions.iter() {
        let Some(old) = &data.body else { continue };
        if old
            .values()
            .any(|value| memory.lowers(globals.types(), old.ty(value)) && is_left_to_lower(old, value))
        {
            let (pointers, takes_numbers) = (vec![None; old.value_bound()], is_internal[function.index()]);
            let mut lowerer =
                Lowerer { memory: &memory, old, pointers, takes_numbers, is_internal: &is_internal };
            let mut body = retype(globals, old, &mut lowerer)?;
            if !takes_numbers {
                lowerer.return_pointers(globals, &mut body, data.result)?;
            }
            sweep(globals, &mut body);
            bodies.push((function, body));
        }
    }
    let changed = !bodies.is_empty();
    bodies.into_iter().for_each(|(function, body)| functions[function].body = Some(body));
    for (_, data) in functions.iter_mut().filter(|it| is_internal[it.0.index()]) {
        for ty in data.parameters.iter_mut().map(|parameter| &mut parameter.ty).chain([&mut data.result]) {
            *ty = memory.lowered_type(globals.types(), *ty);
        }
    }
    for (base, members) in pooled {
        for entry in module.entry_points_mut() {
            let before = entry.interface.len();
            entry.interface.retain(|it| members.binary_search_by_key(&it.index(), |it| it.index()).is_err());
            entry.interface.extend((entry.interface.len() != before).then_some(base));
        }
    }
    if changed {
        module.remove_unused_variables(|data| pool_of(data.space).is_some());
    }
    Ok(changed)
}

fn is_left_to_lower(body: &Body, value: Value) -> bool {
    body.block(value).is_some() || body.use_count(value) > 0
}

/// Adds the arrays that stand for shared and scratch memory. Gives each with its members.
fn add_bases(
    module: &mut Module,
    memory: &mut Memory<'_>,
) -> Result<Vec<(Variable, Vec<Variable>)>, PassError> {
    let mut pooled = Vec::new();
    for (pool, name) in [(AddressSpace::Workgroup, "shared"), (AddressSpace::Private, "scratch")] {
        let members = layout::members(module, memory.target, pool);
        let (mut size, mut alignment) = (4, 16);
        for &member in &members {
            let data = &module.globals()[member];
            let (Some(offset), None) = (data.decorations.get(Decoration::Offset), data.initializer) else {
                return unsupported(format!(
                    "a variable in {name} memory that has an initializer, or no place yet"
                ));
            };
            size = module.globals().types().size(data.ty).saturating_add(offset.into()).max(size);
            alignment = layout::alignment(module.globals(), member).max(alignment);
        }
        let points_here = |ty: ValueType| {
            memory.lowers(module.globals().types(), ty)
                && ty.pointer().is_some_and(|it| pool_of(it.0) == Some(pool))
        };
        if module
            .functions()
            .bodies()
            .any(|body| body.values().any(|it| points_here(body.ty(it)) && is_left_to_lower(body, it)))
        {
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
        if let (AddressFormat::Offset, Some((only, _)), None) =
            (memory.format(space), variables.next(), variables.next())
        {
            memory.bases.push((space, only));
        }
    }
    Ok(pooled)
}

struct Lowerer<'a> {
    memory: &'a Memory<'a>,
    old: &'a Body,
    /// What has become of each old pointer, unless it stays a deref.
    pointers: Vec<Option<Pointer>>,
    /// Whether this function's own signature changes.
    takes_numbers: bool,
    is_internal: &'a [bool],
}

impl Lowerer<'_> {
    fn define(&mut self, old: Value, pointer: Pointer) -> Source {
        self.pointers[old.index()] = Some(pointer);
        pointer.number
    }

    fn space(&self, old: Value) -> AddressSpace {
        self.old.ty(old).pointer().expect("a pointer").0
    }

    fn lowers(&self, builder: &impl Build, old: Value) -> bool {
        self.memory.lowers(builder.globals().types(), self.old.ty(old))
    }

    /// Notes that `number` is the pointer `old` in its usual form, if that is one to lower.
    fn receive(&mut self, builder: &impl Build, old: Value, number: Source) -> Result<Source, PassError> {
        if self.lowers(builder, old) {
            self.define(old, Pointer::unknown(number, self.memory.usual_form(self.space(old))?));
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
                let zero = builder.integer(32, 0);
                Pointer::start(builder.vec2(descriptor, zero), Form::Buffer, MOST_ALIGNMENT)
            }
            // A kernel's argument by value is the caller's memory, not scratch.
            _ if space == AddressSpace::Function && matches!(operation, Operation::Parameter(_)) => {
                Pointer::unknown(self.memory.address_of(builder, deref), Form::Global)
            }
            form => {
                let address = Pointer::unknown(self.memory.address_of(builder, deref), Form::Global);
                self.memory.convert(builder, address, form)?
            }
        };
        Ok(self.define(old, pointer))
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
        Ok(self.define(old, start.plus(builder, offset.into())))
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
        let pointer = match (self.pointers[parent.index()], from) {
            (Some(pointer), _) => pointer,
            (None, None) if self.lowers(builder, old) => Pointer::unknown(it.operands[0], Form::Global),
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
        let types = builder.globals().types();
        let pointer = match (step, from) {
            (Deref::Member(member), Some((_, whole))) => {
                let is_packed = pointer.is_packed
                    || matches!(&types[whole], TypeKind::Struct(it) if it.decorations.has(Decoration::CPacked));
                let offset = types.member_offset(whole, member).unwrap_or(0);
                Pointer { is_packed, ..pointer.plus(builder, offset as i64) }
            }
            (Deref::Element, Some((space, whole))) if is_descriptor_array(types, space, whole) => {
                return unsupported("a buffer that is cast to an array of buffers");
            }
            (Deref::Element, Some((_, whole))) => {
                pointer.indexed(builder, it.operands[1], types.element_stride(whole).unwrap_or(0))
            }
            (Deref::Offset(stride), _) => pointer.indexed(builder, it.operands[1], stride.into()),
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
        Ok(self.define(old, pointer))
    }

    fn lowered(&self, old: Value) -> Result<Pointer, PassError> {
        self.pointers[old.index()]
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

    /// Makes a function whose signature stays return a deref again.
    fn return_pointers(
        &self,
        globals: &mut nacre_ir::Globals,
        body: &mut Body,
        result: ValueType,
    ) -> Result<(), PassError> {
        let Some((space, _)) = result.pointer().filter(|_| self.memory.lowers(globals.types(), result))
        else {
            return Ok(());
        };
        for block in body.blocks() {
            if let (nacre_ir::Terminator::Return, Some(number)) =
                (body.terminator(block), body.block_operand(block))
            {
                let pointer = Pointer::unknown(number.into(), self.memory.usual_form(space)?);
                let deref = self.memory.to_deref(
                    &mut nacre_ir::Cursor::at_end(globals, body, block),
                    pointer,
                    result,
                );
                body.set_block_operand(block, Some(deref.value));
            }
        }
        Ok(())
    }
}

impl Retype for Lowerer<'_> {
    fn phi_type(&mut self, builder: &Builder<'_>, phi: Value) -> ValueType {
        self.memory.lowered_type(builder.globals().types(), self.old.ty(phi))
    }

    fn phi_made(&mut self, builder: &Builder<'_>, old: Value, new: Source) -> Result<(), PassError> {
        self.receive(builder, old, new).map(drop)
    }

    fn floating(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Source, PassError> {
        if !self.lowers(builder, value) {
            return Ok(builder.body_mut().import_floating(self.old, value).into());
        }
        let ty = self.phi_type(builder, value);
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

    fn instruction(
        &mut self,
        builder: &mut Builder<'_>,
        old: Value,
        mut it: Instruction<'_>,
    ) -> Result<Source, PassError> {
        let old_operands = self.old.operands(old);
        let first = old_operands.first().and_then(|operand| self.pointers[operand.value.index()]);
        if first.is_some_and(|pointer| pointer.form == Form::Buffer) {
            // What marks a descriptor as non-uniform may be any step of the chain.
            let inherited = builder.body().flags(it.operand(0))
                | builder.body().flags(lane_of(builder.body(), it.operands[0], 0).value);
            builder.set_flags(builder.flags() | inherited & Flags::NON_UNIFORM);
        }
        if let Operation::Deref(step) = it.operation {
            return self.deref(builder, old, step, it);
        }
        if let Some(result) =
            first.map(|pointer| self.intrinsic(builder, old, pointer, it)).transpose()?.flatten()
        {
            return Ok(result);
        }
        let takes_numbers = match it.operation {
            Operation::Call(callee) => self.is_internal[callee.index()],
            Operation::Intrinsic(Intrinsic::SELECT) => self.lowers(builder, old),
            _ => false,
        };
        let mut operands = smallvec::SmallVec::<[Source; 8]>::from_slice(it.operands);
        for (operand, before) in operands.iter_mut().zip(old_operands) {
            match self.pointers[before.value.index()] {
                _ if takes_numbers && self.lowers(builder, before.value) => {
                    *operand = self.usual(builder, before.value)?.number
                }
                Some(pointer) => *operand = self.memory.to_deref(builder, pointer, self.old.ty(before.value)),
                None => {}
            }
        }
        if !takes_numbers {
            let result = builder.instruction(it.with_operands(&operands));
            return if self.lowers(builder, old) { self.adopt(builder, old, result) } else { Ok(result) };
        }
        it.ty = self.phi_type(builder, old);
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

    fn handed_over(
        &mut self,
        builder: &mut impl Build,
        old: Value,
        new: Source,
    ) -> Result<Source, PassError> {
        match self.pointers[old.index()] {
            _ if self.lowers(builder, old) => Ok(self.usual(builder, old)?.number),
            Some(pointer) => Ok(self.memory.to_deref(builder, pointer, self.old.ty(old))),
            None => Ok(new),
        }
    }
}
