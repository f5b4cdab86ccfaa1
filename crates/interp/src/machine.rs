//! The state of a run, and how it is set up.

use std::ops::Range;

use hashbrown::HashMap;
use nacre_ir::spirv::{BuiltIn, Decoration};
use nacre_ir::{
    AddressSpace, Body, Constant, ConstantData, EntryPoint, FloatMode, Function, Linkage, Module, Operation,
    Source, Stage, Type, TypeKind, Types, Value, ValueType, Variable,
};

use crate::datum::{Datum, Register, Registers};
use crate::descriptors::Descriptors;
use crate::error::{Result, fail};
use crate::interpreter::{Outcome, Settings, buffer_name};
use crate::matrix::Matrices;
use crate::memory::{Backing, Bytes, MEMORY_LIMIT, Memory, Pointer, Slot};
use crate::stage::interface::Wires;
use crate::stage::{self, Invocation};
use crate::{Host, Outputs, Resource, alu, strict};

/// The most invocations in a workgroup.
const WORKGROUP_LIMIT: u64 = 1 << 16;
/// The room in the address space of a run-time array of descriptors.
const DESCRIPTORS_SIZE: u64 = 1 << 23;

/// Where a function keeps its state. None calls itself, so the places are fixed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) registers: Vec<Register>,
    /// The register of each parameter that it uses.
    pub(crate) parameters: Vec<(usize, Register)>,
    /// Its variables, in the invocation's memory.
    pub(crate) locals: Range<usize>,
    /// In the strict mode, whether each value is marked as non-uniform.
    pub(crate) non_uniform: Vec<bool>,
}

/// The function that is being run.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    pub(crate) function: Function,
    pub(crate) body: &'a Body,
    pub(crate) mode: FloatMode,
}

pub(crate) struct Machine<'a> {
    pub(crate) module: &'a Module,
    pub(crate) types: &'a Types,
    pub(crate) entry: &'a EntryPoint,
    pub(crate) settings: &'a Settings,
    pub(crate) memory: &'a mut Memory,
    pub(crate) outcome: &'a mut Outcome,
    pub(crate) observed: bool,
    pub(crate) host: &'a mut dyn Host,
    pub(crate) groups: [u32; 3],
    pub(crate) group: [u32; 3],
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) layouts: Vec<Layout>,
    /// Those of each invocation that has started and not finished.
    pub(crate) registers: Vec<Registers>,
    pub(crate) initial_registers: Registers,
    pub(crate) initial_memory: Bytes,
    /// One for each invocation of the workgroup.
    pub(crate) invocations: Vec<Invocation>,
    pub(crate) inputs: Wires,
    pub(crate) outputs: Wires,
    /// What the present workgroup has left so far.
    pub(crate) produced: Outputs,
    /// How many vertices and primitives the present mesh has, once it has said.
    pub(crate) mesh_counts: Option<[u32; 2]>,
    /// The region of each space that is handed from shader to shader.
    pub(crate) payloads: HashMap<AddressSpace, usize>,
    pub(crate) matrices: Matrices,
    /// Whether the module has a cooperative matrix's type, without which none is looked for.
    pub(crate) has_matrices: bool,
    /// Whether the function of a matrix's callback is being run.
    pub(crate) is_in_callback: bool,
    /// In the strict mode, whether the module may write to the region of each buffer that it declares.
    pub(crate) is_written: HashMap<usize, bool>,
    pub(crate) resources: Vec<Resource>,
    /// The image, coordinate and sample that each pointer to a texel stands for.
    pub(crate) texels: Vec<([Datum; 3], [ValueType; 3])>,
    pub(crate) descriptors: Descriptors,
    /// What each invocation has last written to each register of a function.
    pub(crate) written: HashMap<(usize, Function, u32), Datum>,
    resource_numbers: HashMap<Resource, u64>,
    variables: HashMap<Variable, usize>,
    missing: HashMap<Slot, usize>,
    /// The region of the workgroup's blocks, which all start at the same byte.
    shared_blocks: Option<usize>,
    /// The variables whose initializers are still to be written.
    uninitialized: Vec<(Pointer, Type, Constant)>,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(
        module: &'a Module,
        entry: &'a EntryPoint,
        settings: &'a Settings,
        memory: &'a mut Memory,
        outcome: &'a mut Outcome,
        host: &'a mut dyn Host,
        groups: [u32; 3],
    ) -> Self {
        let types = module.globals().types();
        Self {
            module,
            types,
            entry,
            settings,
            memory,
            outcome,
            observed: host.observes(),
            host,
            groups,
            group: [0; 3],
            workgroup_size: stage::workgroup_size(entry, settings),
            layouts: vec![Layout::default(); module.functions().bound()],
            registers: Vec::new(),
            initial_registers: Registers::default(),
            initial_memory: Bytes::default(),
            invocations: vec![Invocation::default()],
            inputs: Wires::default(),
            outputs: Wires::default(),
            produced: Outputs::default(),
            mesh_counts: None,
            payloads: HashMap::new(),
            matrices: Matrices::default(),
            has_matrices: types.iter().any(|(_, kind)| matches!(kind, TypeKind::CooperativeMatrix { .. })),
            is_in_callback: false,
            is_written: HashMap::new(),
            resources: Vec::new(),
            texels: Vec::new(),
            descriptors: Descriptors::default(),
            written: HashMap::new(),
            resource_numbers: HashMap::new(),
            variables: HashMap::new(),
            missing: HashMap::new(),
            shared_blocks: None,
            uninitialized: Vec::new(),
        }
    }

    pub(crate) fn run(mut self) -> Result {
        let subgroup_size = self.settings.subgroup_size;
        if !subgroup_size.is_power_of_two() || subgroup_size > 128 {
            fail!(Invalid, "the subgroup size {subgroup_size} is not a power of two up to 128");
        }
        let count = self.workgroup_size.iter().fold(1u64, |count, &size| count.saturating_mul(size.into()));
        if !(1..=WORKGROUP_LIMIT).contains(&count) {
            fail!(Limit, "a workgroup has {count} invocations, but must have 1 to {WORKGROUP_LIMIT}");
        }
        if self.entry.stage == Stage::Fragment && count > 1 && (count % 4 != 0 || subgroup_size < 4) {
            fail!(Invalid, "{count} fragments in subgroups of {subgroup_size} do not make whole quads");
        }
        // While things are set up, invocation 0 stands for all.
        self.memory.invocations = vec![Bytes::default()];
        self.lay_out()?;
        self.place_descriptors();
        self.initial_memory = std::mem::take(&mut self.memory.invocations[0]);
        let each = (self.initial_memory.len() + self.initial_registers.len() * 8) as u64;
        if each * count > MEMORY_LIMIT {
            fail!(Limit, "a workgroup's variables and values take more than {MEMORY_LIMIT} bytes");
        }
        self.memory.invocations.resize(count as usize, Bytes::default());
        self.registers.resize(count as usize, Registers::default());
        self.invocations.resize(count as usize, Invocation::default());
        let (initial_shared, initial_matrices) = (self.memory.workgroup.clone(), self.matrices.clone());
        if self.groups.contains(&0) {
            return Ok(());
        }
        for z in 0..self.groups[2] {
            for y in 0..self.groups[1] {
                for x in 0..self.groups[0] {
                    self.group = [0, 1, 2]
                        .map(|axis| [x, y, z][axis].wrapping_add(self.settings.base_workgroup[axis]));
                    self.spend_on_bytes(each * count + initial_shared.len() as u64)?;
                    self.memory.workgroup.clone_from(&initial_shared);
                    self.matrices.clone_from(&initial_matrices);
                    self.start_outputs();
                    self.run_workgroup()?;
                    self.finish_workgroup()?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn spend(&mut self, steps: u64) -> Result {
        self.outcome.steps = self.outcome.steps.saturating_add(steps);
        if self.outcome.steps > self.settings.step_budget {
            fail!(StepBudget, "the budget of {} steps is spent", self.settings.step_budget);
        }
        Ok(())
    }

    /// Charges for moving bytes in bulk, so that the budget bounds time.
    pub(crate) fn spend_on_bytes(&mut self, bytes: u64) -> Result {
        self.spend(bytes / 256)
    }

    pub(crate) fn code(&self, function: Function) -> Result<Code<'a>> {
        let data = &self.module.functions()[function];
        let Some(body) = &data.body else {
            fail!(Missing, "the import {:?} has not been linked", data.name.as_deref().unwrap_or_default());
        };
        Ok(Code { function, body, mode: data.float_mode })
    }

    pub(crate) fn read(&self, code: Code<'_>, who: usize, source: Source) -> Datum {
        let register = self.layouts[code.function.index()].registers[source.value.index()];
        self.registers[who].read(register, source.swizzle)
    }

    pub(crate) fn write(&mut self, code: Code<'_>, who: usize, value: Value, datum: &Datum) {
        self.registers[who].write(self.layouts[code.function.index()].registers[value.index()], datum);
    }

    pub(crate) fn undefined(&self, ty: ValueType) -> Datum {
        Datum::undefined(ty, self.settings.fill)
    }

    /// Gives every value a register and every variable a region.
    fn lay_out(&mut self) -> Result {
        let (mut pending, mut seen) = (vec![self.entry.function], vec![false; self.layouts.len()]);
        while let Some(function) = pending.pop() {
            if let Some(body) = &self.module.functions()[function].body
                && !std::mem::replace(&mut seen[function.index()], true)
            {
                self.layouts[function.index()] = self.lay_out_body(body)?;
                if self.settings.strict {
                    let marks = strict::uniformity::marks(&self.module.functions()[function], body);
                    self.layouts[function.index()].non_uniform = marks;
                }
                pending.extend(body.callees());
            }
        }
        for &variable in &self.entry.interface {
            if self.module.globals()[variable].space == AddressSpace::Output {
                self.global(variable)?;
            }
        }
        self.pass_arguments()?;
        if self.settings.strict {
            self.note_written_buffers();
        }
        let words = self.constant_words();
        while let Some((pointer, ty, constant)) = self.uninitialized.pop() {
            self.initialize(pointer, ty, constant, &words)?;
        }
        if let Some(last) = self.memory.regions.last()
            && (last.base + last.size) >> 1 >> (self.memory.address_bits - 1) != 0
        {
            fail!(Limit, "the buffers and variables do not fit in the address space");
        }
        Ok(())
    }

    fn note_written_buffers(&mut self) {
        // A physical pointer may write to a buffer whatever its descriptor promises.
        if self.types.addressing() != nacre_ir::spirv::AddressingModel::Logical {
            return;
        }
        for (_, variable) in self.module.globals().variables() {
            let Some((set, binding)) = variable.decorations.binding() else { continue };
            for (_, &region) in self.settings.buffers.range((set, binding, 0)..=(set, binding, u32::MAX)) {
                *self.is_written.entry(region).or_default() |= !strict::is_read_only(self.types, variable);
            }
        }
    }

    fn lay_out_body(&mut self, body: &Body) -> Result<Layout> {
        let globals = self.module.globals();
        let mut layout =
            Layout { registers: vec![Register::default(); body.value_bound()], ..Layout::default() };
        let mut locals = HashMap::new();
        layout.locals.start = self.memory.invocations[0].len();
        for (variable, _) in body.variables().filter(|used| globals[used.0].space == AddressSpace::Function) {
            let size = self.types.size(globals[variable].ty);
            locals.insert(variable, self.allocate(self.name(variable), AddressSpace::Function, size)?);
        }
        layout.locals.end = self.memory.invocations[0].len();
        for value in body.values() {
            let (operation, ty) = (body.operation(value), body.ty(value));
            if operation.floats() && body.use_count(value) == 0 {
                continue;
            }
            let register = self.initial_registers.add(ty);
            layout.registers[value.index()] = register;
            let datum = match operation {
                Operation::Constant => Datum::new(body.constant(value).unwrap_or_default()),
                Operation::Undef => self.undefined(ty),
                Operation::Variable(variable) => {
                    let region = locals.get(&variable).copied().map_or_else(|| self.global(variable), Ok)?;
                    self.memory.start(region).into()
                }
                Operation::Parameter(index) => {
                    layout.parameters.push((index as usize, register));
                    continue;
                }
                _ => continue,
            };
            self.initial_registers.write(register, &datum);
        }
        Ok(layout)
    }

    fn name(&self, variable: Variable) -> String {
        let data = &self.module.globals()[variable];
        match &data.name {
            Some(name) => format!("variable {name:?}"),
            None => format!("a {} variable", data.space),
        }
    }

    /// A new region of undefined bytes.
    pub(crate) fn allocate(&mut self, name: String, space: AddressSpace, size: u64) -> Result<usize> {
        let (memory, fill) = (&mut *self.memory, self.settings.fill);
        let backing = match space {
            AddressSpace::Workgroup | AddressSpace::TaskPayload => {
                Backing::Workgroup(memory.workgroup.grow(size, fill)?)
            }
            AddressSpace::Output if stage::shares_outputs(self.entry.stage) => {
                Backing::Workgroup(memory.workgroup.grow(size, fill)?)
            }
            AddressSpace::Global | AddressSpace::Constant | AddressSpace::Resource => {
                Backing::Dispatch(memory.dispatch.grow(size, fill)?)
            }
            _ => Backing::Invocation(memory.invocations[0].grow(size, fill)?),
        };
        Ok(memory.add(name, space, size, backing))
    }

    /// The region of a buffer, which fails when it is accessed if it was not supplied.
    pub(crate) fn buffer(&mut self, slot: Slot) -> usize {
        self.settings.buffers.get(&slot).copied().unwrap_or_else(|| {
            let add = || self.memory.add(buffer_name(slot), AddressSpace::Global, 0, Backing::Missing);
            *self.missing.entry(slot).or_insert_with(add)
        })
    }

    pub(crate) fn push_constants(&mut self) -> usize {
        self.settings.push_constants.unwrap_or_else(|| {
            self.memory.add("the push constant block".into(), AddressSpace::PushConstant, 0, Backing::Missing)
        })
    }

    /// The number by which handles name a resource.
    pub(crate) fn handle(&mut self, resource: Resource) -> u64 {
        *self.resource_numbers.entry(resource).or_insert_with(|| {
            self.resources.push(resource);
            self.resources.len() as u64
        })
    }

    fn is_block(&self, ty: Type) -> bool {
        matches!(&self.types[ty], TypeKind::Struct(record) if record.decorations.has(Decoration::Block))
    }

    /// The region of a variable that is not a function's.
    fn global(&mut self, variable: Variable) -> Result<usize> {
        if let Some(&region) = self.variables.get(&variable) {
            return Ok(region);
        }
        let data = &self.module.globals()[variable];
        let (name, size) = (self.name(variable), self.types.size(data.ty));
        let is_array = matches!(self.types[data.ty], TypeKind::Array { .. });
        let of_structs = self.types.element(data.ty).is_some_and(|ty| !self.types.members(ty).is_empty());
        let is_buffer = matches!(data.space, AddressSpace::Uniform | AddressSpace::Storage);
        let region = match (data.space, data.decorations.binding()) {
            _ if data.linkage == Linkage::Import && data.decorations.built_in().is_none() => {
                self.memory.add(name, data.space, 0, Backing::Missing)
            }
            (_, Some((set, binding))) if is_buffer && !(is_array && of_structs) => {
                self.buffer((set, binding, 0))
            }
            (space, Some((set, binding))) if is_buffer || space == AddressSpace::Resource => {
                self.memory.add(name, space, DESCRIPTORS_SIZE, Backing::Descriptors(set, binding))
            }
            (AddressSpace::Resource, None) if data.decorations.built_in().is_some() => {
                let of_samplers = data.decorations.built_in() == Some(BuiltIn::SamplerHeapEXT);
                self.memory.add(name, data.space, DESCRIPTORS_SIZE, Backing::Heap { of_samplers })
            }
            (
                AddressSpace::TaskPayload
                | AddressSpace::IncomingRayPayload
                | AddressSpace::IncomingCallableData
                | AddressSpace::HitAttribute
                | AddressSpace::ShaderRecord,
                _,
            ) => self.payload_region(data.space)?,
            (AddressSpace::PushConstant, _) => self.push_constants(),
            (AddressSpace::Workgroup, _) if self.is_block(data.ty) => self.shared_blocks()?,
            (space, _) if data.initializer.is_none() && (is_buffer || space == AddressSpace::Resource) => {
                self.memory.add(name, space, 0, Backing::Missing)
            }
            (space, _) => self.allocate(name, space, size)?,
        };
        self.variables.insert(variable, region);
        let pointer = self.memory.start(region);
        self.connect(data, pointer)?;
        if let Some(constant) = data.initializer {
            self.uninitialized.push((pointer, data.ty, constant));
        }
        Ok(region)
    }

    fn shared_blocks(&mut self) -> Result<usize> {
        if let Some(region) = self.shared_blocks {
            return Ok(region);
        }
        let variables = self.module.globals().variables().map(|(_, data)| data);
        let blocks = variables.filter(|data| data.space == AddressSpace::Workgroup && self.is_block(data.ty));
        let size = blocks.map(|data| self.types.size(data.ty)).max().unwrap_or(0);
        let region = self.allocate("the workgroup's blocks".into(), AddressSpace::Workgroup, size)?;
        Ok(*self.shared_blocks.insert(region))
    }

    fn pass_arguments(&mut self) -> Result {
        let function = &self.module.functions()[self.entry.function];
        for (index, register) in self.layouts[self.entry.function.index()].parameters.clone() {
            let ty = function.parameters[index].ty;
            let buffer = self.buffer((0, index as u32, 0));
            let (start, size) = (self.memory.start(buffer), self.memory.regions[buffer].size);
            let argument = match ty {
                ValueType::Pointer {
                    space: space @ (AddressSpace::Workgroup | AddressSpace::Function),
                    ..
                } => {
                    self.memory.bytes(0, start, 0)?;
                    let region = self.allocate(format!("argument {index}"), space, size)?;
                    if space == AddressSpace::Function {
                        self.memory.copy(0, self.memory.start(region), start, size)?;
                    }
                    self.memory.start(region).into()
                }
                ValueType::Pointer { .. } => start.into(),
                ValueType::Number { bits, .. } => {
                    self.load_lanes(0, start, ty, bits.div_ceil(8).into(), None)?
                }
                _ => {
                    Datum::scalar(self.handle(Resource::Bound { set: 0, binding: index as u32, element: 0 }))
                }
            };
            self.initial_registers.write(register, &argument);
        }
        Ok(())
    }

    /// The value of each constant that is one word, a descriptor taking the room of a handle.
    fn constant_words(&self) -> Vec<u64> {
        let mut words: Vec<u64> = Vec::new();
        for (_, constant) in self.module.globals().constants() {
            words.push(match constant {
                ConstantData::Lanes(lanes) => lanes.first().copied().unwrap_or(0),
                ConstantData::DescriptorSize(ty) => self.types.size(*ty),
                ConstantData::Expression(op, parts) => {
                    let inputs: Vec<_> =
                        parts.iter().map(|part| Datum::scalar(words[part.index()])).collect();
                    alu::apply(*op, 32, &inputs, 1, FloatMode::default()).first()
                }
                _ => 0,
            });
        }
        words
    }

    fn initialize(&mut self, pointer: Pointer, ty: Type, constant: Constant, words: &[u64]) -> Result {
        let types = self.types;
        self.spend(1)?;
        match &self.module.globals()[constant] {
            ConstantData::Undef => {}
            ConstantData::Zero => {
                let (bytes, range) = self.memory.bytes(0, pointer, types.size(ty))?;
                bytes.values[range.clone()].fill(0);
                bytes.undefined[range].fill(false);
            }
            ConstantData::Lanes(lanes) if matches!(types[ty], TypeKind::Array { .. }) => {
                let count = types.part_count(ty).unwrap_or(1) as usize;
                for ((offset, element), lanes) in parts(types, ty).zip(lanes.chunks(lanes.len() / count)) {
                    self.spend(1)?;
                    self.store(0, pointer.plus(offset), element, &Datum::new(lanes))?;
                }
            }
            ConstantData::Lanes(lanes) => {
                let matrix = self.constant_matrix(ty, lanes[0])?;
                self.store(0, pointer, ty, &matrix.unwrap_or(Datum::new(lanes)))?;
            }
            ConstantData::Composite(constants) => {
                for ((offset, part), &constant) in parts(types, ty).zip(constants) {
                    self.initialize(pointer.plus(offset), part, constant, words)?;
                }
            }
            &ConstantData::Address { variable, offset } => {
                let region = self.global(variable)?;
                self.store(0, pointer, ty, &self.memory.start(region).plus(offset).into())?;
            }
            _ => self.store(0, pointer, ty, &Datum::scalar(words[constant.index()]))?,
        }
        Ok(())
    }
}

/// The offset and type of each member, element or column.
pub(crate) fn parts(types: &Types, ty: Type) -> impl Iterator<Item = (u64, Type)> {
    let members = types.member_offsets(ty).zip(types.members(ty).iter().map(|member| member.ty));
    let (stride, count) = (types.element_stride(ty).unwrap_or(0), types.part_count(ty).unwrap_or(0));
    let elements = types.element(ty).into_iter();
    members.chain(
        elements.flat_map(move |part| (0..u64::from(count)).map(move |at| (at.wrapping_mul(stride), part))),
    )
}
