//! One side of the boundary between two stages: what it declares there, and what its code does with that.
//!
//! Accesses through pointers and lowered ones are described alike, by the [`Cell`] of each lane, so that
//! the rest of linking need not tell them apart.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use nacre_ir::analysis::{Varying, VaryingPlace};
use nacre_ir::attribute::{ACCESS, COMPONENT, LOCATION};
use nacre_ir::spirv::{Decoration, ExecutionMode};
use nacre_ir::{
    AddressSpace, Block, Body, Effects, Function, Globals, Intrinsic, Operation, PassError, Shader, Stage,
    Value, Variable,
};

/// A 32-bit component of a location, counted from the first of location 0. A narrower lane takes a whole
/// one, and a 64-bit lane goes by the first of its two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cell(pub(super) u64);

impl Cell {
    pub(super) fn new(location: u32, component: u32) -> Self {
        Self(u64::from(location) * 4 + u64::from(component))
    }

    /// Set in the cells of a patch, whose locations may have the same numbers as those of its vertices.
    const PATCH: u64 = 1 << 48;

    /// The cell with the same numbers among a patch's, or else among a vertex's.
    pub(super) fn of_patch(self, is_patch: bool) -> Self {
        Self(if is_patch { self.0 | Self::PATCH } else { self.0 & !Self::PATCH })
    }

    pub(super) fn location(self) -> u32 {
        (self.0 / 4) as u32
    }

    pub(super) fn component(self) -> u32 {
        (self.0 % 4) as u32
    }

    /// The cell of lane `lane` of a vector that starts here.
    pub(super) fn lane(self, lane: u8, bits: u8) -> Self {
        Self(self.0 + u64::from(lane) * u64::from(bits.div_ceil(32)))
    }
}

/// The decorations that linking knows how to carry over to a new variable, or may drop.
const UNDERSTOOD: [Decoration; 15] = [
    Decoration::Location,
    Decoration::Component,
    Decoration::RelaxedPrecision,
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::Patch,
    Decoration::PerPrimitiveEXT,
    Decoration::PerVertexKHR,
    Decoration::ExplicitInterpAMD,
    Decoration::Invariant,
    Decoration::Stream,
    Decoration::XfbBuffer,
    Decoration::XfbStride,
];

/// A load, an interpolation or a store whose cells are known.
#[derive(Clone, Debug)]
pub(super) struct Access {
    pub(super) function: Function,
    pub(super) value: Value,
    pub(super) block: Block,
    /// How many instructions before it in its block let another invocation or stage see the outputs.
    pub(super) epoch: u32,
    /// What it stores, if it is a store.
    pub(super) stored: Option<Value>,
    /// The index of the vertex or primitive, where the variable has an element for each.
    pub(super) vertex: Option<Value>,
    /// The cell of each lane. All are declared.
    pub(super) cells: Vec<Cell>,
    pub(super) is_lowered: bool,
}

/// What is known of a variable as a whole.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    pub(super) name: Option<Box<str>>,

    pub(super) is_read: bool,
    /// It is read at cells that are not known.
    pub(super) is_read_anywhere: bool,
    /// It is written at cells that are not known.
    pub(super) is_written_anywhere: bool,
    /// It must stay even if the other stage has no use for it: transform feedback captures it, a pointer to
    /// it is handed on, or it has a decoration that linking does not know.
    pub(super) is_kept: bool,
    /// The stores to cells that are not known.
    pub(super) loose_stores: Vec<(Function, Value)>,
}

impl Usage {
    /// Whether its declaration cannot change, since some access to it could not be rewritten.
    pub(super) fn is_fixed(&self) -> bool {
        self.is_kept || self.is_read_anywhere || self.is_written_anywhere
    }
}

/// The outputs of a stage, or the inputs.
pub(super) struct Side {
    pub(super) stage: Stage,
    pub(super) space: AddressSpace,
    pub(super) leaves: Vec<Varying>,
    /// The leaf, and its lane, that each cell is.
    pub(super) cells: BTreeMap<Cell, (usize, u8)>,
    /// In program order within each function.
    pub(super) accesses: Vec<Access>,
    /// The variables that have locations, in the module's order.
    pub(super) variables: Vec<Variable>,
    usage: HashMap<Variable, Usage>,
}

impl Side {
    pub(super) fn of(shader: &Shader, space: AddressSpace) -> Result<Self, PassError> {
        let entry = shader.entry_point();
        let mut side = Self {
            stage: entry.stage,
            space,
            leaves: shader.varyings(entry, space)?,
            cells: BTreeMap::new(),
            accesses: Vec::new(),
            variables: Vec::new(),
            usage: HashMap::new(),
        };
        side.check_sizes(shader)?;
        side.declare(shader)?;

        for (function, data) in shader.functions().iter() {
            if let Some(body) = &data.body {
                side.scan(shader.globals(), function, body)?;
            }
        }
        Ok(side)
    }

    pub(super) fn usage(&self, variable: Variable) -> &Usage {
        &self.usage[&variable]
    }

    fn usage_mut(&mut self, variable: Variable) -> &mut Usage {
        self.usage.get_mut(&variable).expect("a variable with locations")
    }

    pub(super) fn leaf_at(&self, cell: Cell) -> Option<&Varying> {
        Some(&self.leaves[self.cells.get(&cell)?.0])
    }

    /// Whether the cell is a built-in that the target takes as a varying. It is the rasterizer that writes those.
    pub(super) fn is_built_in(&self, cell: Cell) -> bool {
        self.leaf_at(cell).is_some_and(|leaf| leaf.built_in().is_some())
    }

    /// The variable of a cell that is declared.
    pub(super) fn variable_at(&self, cell: Cell) -> Variable {
        self.leaves[self.cells[&cell].0].variable
    }

    /// How many locations are declared.
    pub(super) fn slots(&self) -> u32 {
        self.cells.keys().map(|cell| cell.0 / 4).collect::<BTreeSet<_>>().len() as u32
    }

    /// Refuses a variable whose locations are not known, since others could be packed into them.
    fn check_sizes(&self, shader: &Shader) -> Result<(), PassError> {
        let (globals, types) = (shader.globals(), shader.globals().types());
        let is_listed: HashSet<Variable> =
            self.leaves.iter().filter(|leaf| leaf.vertices != Some(0)).map(|leaf| leaf.variable).collect();
        let used = shader.functions().bodies().flat_map(Body::variables).map(|it| it.0);
        for variable in
            used.chain(shader.entry_point().interface.iter().copied()).filter(|it| !is_listed.contains(it))
        {
            let data = &globals[variable];
            let members =
                types.members(types.without_arrays(data.ty)).iter().map(|member| &member.decorations);
            let location = members.chain([&data.decorations]).find_map(|marks| marks.location());
            if let Some(location) = location.filter(|_| data.space == self.space && types.leaves(data.ty) > 0)
            {
                let space = self.space;
                return Err(PassError::Unsupported(format!(
                    "the {space} at location {location}, which has no fixed size or holds more than numbers"
                )));
            }
        }
        Ok(())
    }

    fn declare(&mut self, shader: &Shader) -> Result<(), PassError> {
        let captures = shader.entry_point().modes.has(ExecutionMode::Xfb);
        let mut first = 0;
        for leaves in self.leaves.chunk_by(|one, other| one.variable == other.variable) {
            let (variable, start) = (leaves[0].variable, first);
            first += leaves.len();
            if leaves.iter().all(|leaf| leaf.location.is_none()) {
                continue;
            }
            let data = &shader.globals()[variable];
            let is_special = |leaf: &Varying| {
                let is_unknown = |(mark, _)| !UNDERSTOOD.contains(&mark) && mark != Decoration::Offset;
                captures && leaf.feedback_offset.is_some()
                    || leaf.location.is_none()
                    || leaf.lanes > 4
                    || leaf.decorations.iter().any(is_unknown)
            };
            let usage = Usage {
                name: data.name.clone(),

                is_kept: leaves.iter().any(is_special),
                is_written_anywhere: data.initializer.is_some(),
                ..Usage::default()
            };
            self.usage.insert(variable, usage);
            self.variables.push(variable);
            for (index, leaf) in (start..).zip(leaves) {
                let Some(location) = leaf.location else { continue };
                for lane in 0..leaf.lanes {
                    let cell = Cell::new(location, leaf.component).lane(lane, leaf.scalar.bits());
                    if cell.0 >= u64::from(u32::MAX) {
                        return Err(PassError::Limit { what: "a location", limit: u64::from(u32::MAX / 4) });
                    } else if self.cells.insert(cell.of_patch(leaf.is_patch()), (index, lane)).is_some() {
                        let (space, location) = (self.space, cell.location());
                        return Err(PassError::Unsupported(format!(
                            "two {space}s that overlap at location {location}"
                        )));
                    }
                }
            }
        }
        Ok(())
    }

    fn scan(&mut self, globals: &Globals, function: Function, body: &Body) -> Result<(), PassError> {
        let mut places = globals.varying_places(body, &self.leaves);
        places.values_mut().for_each(|place| _ = place.take_if(|it| !self.usage.contains_key(&it.variable)));
        for block in body.blocks() {
            let mut epoch = 0;
            for value in body.instructions(block).filter(|&value| places[value].is_none()) {
                let instruction = body.instruction(value);
                let mut access = Access {
                    function,
                    value,
                    block,
                    epoch,
                    stored: None,
                    vertex: None,
                    cells: Vec::new(),
                    is_lowered: false,
                };
                let mut pointers = instruction.operands.iter().map(|operand| places[operand.value].as_ref());
                let is_plain = instruction
                    .find_attribute(ACCESS)
                    .is_none_or(|it| it.without(nacre_ir::Access::READ_ONLY).is_empty());
                if is_pointer_access(instruction.operation) && is_plain {
                    if let Some(place) = pointers.next().flatten() {
                        access.stored = instruction
                            .operands
                            .get(1)
                            .filter(|_| is_store(instruction.operation))
                            .map(|it| it.value);
                        self.through_pointer(body, access, place);
                    }
                } else if let Some(slot) = self.slot_operand(instruction.operation) {
                    access.is_lowered = true;
                    self.by_location(body, access, slot)?;
                } else if globals
                    .effects(body, &instruction)
                    .intersects(Effects::BARRIER | Effects::TERMINATES)
                {
                    epoch += 1;
                }
                pointers.flatten().for_each(|place| self.escape(place.variable));
            }
            if let Some(place) = body.block_operand(block).and_then(|returned| places[returned].as_ref()) {
                self.escape(place.variable);
            }
        }
        Ok(())
    }

    fn escape(&mut self, variable: Variable) {
        let usage = self.usage_mut(variable);
        (usage.is_kept, usage.is_read, usage.is_read_anywhere, usage.is_written_anywhere) =
            (true, true, true, true);
    }

    /// Notes an access whose cells are not known.
    fn loose(&mut self, variable: Variable, access: &Access) {
        let usage = self.usage_mut(variable);
        if access.stored.is_some() {
            usage.is_written_anywhere = true;
            usage.loose_stores.push((access.function, access.value));
        } else {
            (usage.is_read, usage.is_read_anywhere) = (true, true);
        }
    }

    fn add(&mut self, access: Access) {
        for &cell in access.cells.iter().filter(|_| access.stored.is_none()) {
            self.usage_mut(self.variable_at(cell)).is_read = true;
        }
        self.accesses.push(access);
    }

    fn through_pointer(&mut self, body: &Body, mut access: Access, place: &VaryingPlace) {
        let ty = body.ty(access.stored.unwrap_or(access.value));
        let leaf = self.leaves.get(place.varyings.start).filter(|_| place.is_exact);
        let Some((location, leaf)) = leaf.and_then(|leaf| Some((leaf.location?, leaf))) else {
            return self.loose(place.variable, &access);
        };
        let start = Cell::new(location, leaf.component).of_patch(leaf.is_patch());
        access.cells =
            (0..ty.lanes()).map(|lane| start.lane(place.lane.unwrap_or(0) + lane, ty.bits())).collect();
        access.vertex = place.vertex;
        self.add(access);
    }

    /// Which operand is the `slot`, if this is a lowered access to this side.
    fn slot_operand(&self, operation: Operation) -> Option<usize> {
        let Operation::Intrinsic(intrinsic) = operation else { return None };
        match (self.space, intrinsic) {
            (AddressSpace::Input, Intrinsic::LOAD_INPUT | Intrinsic::LOAD_INTERPOLATED_INPUT)
            | (AddressSpace::Output, Intrinsic::LOAD_OUTPUT) => Some(0),
            (AddressSpace::Output, Intrinsic::STORE_OUTPUT) => Some(1),
            _ => None,
        }
    }

    fn by_location(&mut self, body: &Body, mut access: Access, slot: usize) -> Result<(), PassError> {
        let instruction = body.instruction(access.value);
        access.stored = (slot == 1).then(|| instruction.operand(0));
        access.vertex = instruction.operands.get(slot + 1).map(|operand| operand.value);
        let (ty, known) =
            (body.ty(access.stored.unwrap_or(access.value)), body.constant_splat(instruction.operand(slot)));
        let location = instruction.attribute(LOCATION).wrapping_add(known.unwrap_or(0) as u32);
        let is_patch = access.vertex.is_none()
            && matches!(
                (self.stage, self.space),
                (Stage::TessellationControl, AddressSpace::Output)
                    | (Stage::TessellationEvaluation, AddressSpace::Input)
            );
        let [start, first, last] = [instruction.attribute(COMPONENT), 0, 3]
            .map(|component| Cell::new(location, component).of_patch(is_patch));
        access.cells = (0..ty.lanes()).map(|lane| start.lane(lane, ty.bits())).collect();
        let is_declared =
            |cell: &Cell| self.leaf_at(*cell).is_some_and(|leaf| leaf.scalar.bits() == ty.bits());
        if known.is_some() && access.cells.iter().all(is_declared) {
            self.add(access);
            return Ok(());
        }
        // The slot is variable, or a 64-bit lane is accessed in halves.
        let location_cells = self.cells.range(first..=last);
        let variables: Vec<Variable> = location_cells.map(|(_, at)| self.leaves[at.0].variable).collect();
        if variables.is_empty() {
            let space = self.space;
            return Err(PassError::Unsupported(format!(
                "an access to location {location}, which no {space} variable declares"
            )));
        }
        for &variable in &variables {
            // One store may be to several, so that it cannot go with any one of them.
            if variables.iter().any(|&other| other != variable) {
                self.usage_mut(variable).is_kept |= access.stored.is_some();
            }
            self.loose(variable, &access);
        }
        Ok(())
    }
}

fn is_store(operation: Operation) -> bool {
    operation == Operation::Intrinsic(Intrinsic::STORE)
}

fn is_pointer_access(operation: Operation) -> bool {
    matches!(
        operation,
        Operation::Intrinsic(
            Intrinsic::LOAD
                | Intrinsic::STORE
                | Intrinsic::INTERPOLATE_AT_CENTROID
                | Intrinsic::INTERPOLATE_AT_SAMPLE
                | Intrinsic::INTERPOLATE_AT_OFFSET
                | Intrinsic::INTERPOLATE_AT_VERTEX
        )
    )
}
