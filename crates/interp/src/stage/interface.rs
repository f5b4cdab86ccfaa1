//! Joins a stage's input and output variables to its ports.

use hashbrown::HashMap;
use nacre_ir::spirv::{BuiltIn, Decoration};
use nacre_ir::{AddressSpace, Decorations, Stage, Type, TypeKind, Types, VariableData};

use super::ports::{Port, Ports};
use super::quad::Sampling;
use super::shares_outputs;
use crate::datum::mask;
use crate::error::{Result, fail};
use crate::machine::{Machine, parts};
use crate::memory::Pointer;

/// The most scalars in the inputs, or in the outputs.
pub(crate) const INTERFACE_LIMIT: u64 = 1 << 16;

/// A word of a port.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) port: Port,
    pub(crate) word: u32,
    /// Whose port it is, where each vertex or primitive has one.
    pub(crate) vertex: Option<u32>,
    /// In an array of both kinds of distance, how many are for clipping. [`plus`](Self::plus) tells them apart.
    pub(super) clips: Option<u32>,
}

impl Place {
    pub(crate) fn start(port: Port) -> Self {
        Self { port, word: 0, vertex: None, clips: None }
    }

    /// The place `words` further on, which may be in a later location.
    pub(crate) fn plus(self, words: u32) -> Self {
        let word = self.word.saturating_add(words);
        if let Some(cull) = self.clips.and_then(|clips| word.checked_sub(clips)) {
            return Self { port: Port::BuiltIn(BuiltIn::CullDistance), word: cull, clips: None, ..self };
        }
        let (port, word) = match self.port {
            Port::Location(at) => (Port::Location(at.saturating_add(word / 4)), word % 4),
            Port::SecondColor(at) => (Port::SecondColor(at.saturating_add(word / 4)), word % 4),
            port => (port, word),
        };
        Self { port, word, ..self }
    }

    fn of(decorations: &Decorations) -> Option<Self> {
        if let Some(built_in) = decorations.built_in() {
            return Some(Self::start(Port::BuiltIn(built_in)));
        }
        let port =
            if decorations.get(Decoration::Index) == Some(1) { Port::SecondColor } else { Port::Location };
        let start = Self::start(port(decorations.location()?));
        Some(start.plus(decorations.get(Decoration::Component).unwrap_or(0)))
    }
}

/// What a scalar inherits from its variable and from the members that it is in.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Qualifiers {
    vertex: Option<u32>,
    pub(super) sampling: Sampling,
    pub(super) is_per_primitive: bool,
    pub(super) stream: u32,
}

impl Qualifiers {
    fn with(self, decorations: &Decorations) -> Self {
        let is_indices = matches!(
            decorations.built_in(),
            Some(
                BuiltIn::PrimitivePointIndicesEXT
                    | BuiltIn::PrimitiveLineIndicesEXT
                    | BuiltIn::PrimitiveTriangleIndicesEXT
            )
        );
        Self {
            vertex: self.vertex,
            sampling: Sampling::of(decorations).unwrap_or(self.sampling),
            is_per_primitive: self.is_per_primitive
                || is_indices
                || decorations.has(Decoration::PerPrimitiveEXT),
            stream: decorations.get(Decoration::Stream).unwrap_or(self.stream),
        }
    }
}

/// Joins one scalar of a variable to a port.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wire {
    pub(super) place: Place,
    /// Its index among the scalars of its vector.
    pub(super) lane: usize,
    pub(super) pointer: Pointer,
    pub(super) ty: Type,
    pub(super) bits: u8,
    pub(super) qualifiers: Qualifiers,
}

/// The wires of all inputs, or of all outputs.
#[derive(Debug, Default)]
pub(crate) struct Wires {
    pub(super) all: Vec<Wire>,
    by_address: HashMap<u64, usize>,
    by_port: HashMap<Port, Qualifiers>,
}

impl Wires {
    fn add(&mut self, wire: Wire) {
        self.by_address.insert(wire.pointer.address, self.all.len());
        self.by_port.insert(wire.place.port, wire.qualifiers);
        self.all.push(wire);
    }

    pub(super) fn at(&self, pointer: Pointer) -> Option<Wire> {
        Some(self.all[*self.by_address.get(&pointer.address)?])
    }

    /// Lowered code names only a port, and its variable stays in the interface to give these.
    pub(super) fn qualifiers(&self, port: Port) -> Qualifiers {
        self.by_port.get(&port).copied().unwrap_or_default()
    }
}

/// Whether a variable is an array with an element for each vertex or primitive, which takes the
/// locations of one element only.
fn is_arrayed(types: &Types, stage: Stage, variable: &VariableData) -> bool {
    let mut innermost = variable.ty;
    while let TypeKind::Array { element, .. } = types[innermost] {
        innermost = element;
    }
    let is_patch = variable.decorations.has(Decoration::Patch)
        || types.members(innermost).iter().any(|member| member.decorations.has(Decoration::Patch));
    let built_in = variable.decorations.built_in();
    let is_of_patch = is_patch || matches!(built_in, Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner));
    innermost != variable.ty
        && match (stage, variable.space) {
            (Stage::Mesh, AddressSpace::Output) => built_in != Some(BuiltIn::PrimitiveIndicesNV),
            (Stage::Fragment, AddressSpace::Input) => variable.decorations.has(Decoration::PerVertexKHR),
            (Stage::TessellationControl, _)
            | (Stage::TessellationEvaluation | Stage::Geometry, AddressSpace::Input) => !is_of_patch,
            _ => false,
        }
}

impl Machine<'_> {
    /// Wires up a variable, if it is an input or an output.
    pub(crate) fn connect(&mut self, variable: &VariableData, pointer: Pointer) -> Result {
        let is_input = variable.space == AddressSpace::Input;
        if !is_input && variable.space != AddressSpace::Output {
            return Ok(());
        }
        let wired = (self.inputs.all.len() + self.outputs.all.len()) as u64;
        if self.types.leaves(variable.ty).saturating_add(wired) > INTERFACE_LIMIT {
            fail!(Limit, "the inputs and outputs have more than {INTERFACE_LIMIT} values");
        }
        let (start, qualifiers) =
            (Place::of(&variable.decorations), Qualifiers::default().with(&variable.decorations));
        let mut wires = Vec::new();
        if is_arrayed(self.types, self.entry.stage, variable) {
            for ((offset, element), vertex) in parts(self.types, variable.ty).zip(0..) {
                let qualifiers = Qualifiers { vertex: Some(vertex), ..qualifiers };
                self.wire(&mut wires, &mut { start }, qualifiers, pointer.plus(offset), element)?;
            }
        } else {
            self.wire(&mut wires, &mut { start }, qualifiers, pointer, variable.ty)?;
        }
        let all = if is_input { &mut self.inputs } else { &mut self.outputs };
        wires.into_iter().for_each(|wire| all.add(wire));
        Ok(())
    }

    fn wire(
        &mut self,
        wires: &mut Vec<Wire>,
        next: &mut Option<Place>,
        qualifiers: Qualifiers,
        pointer: Pointer,
        ty: Type,
    ) -> Result {
        let types = self.types;
        self.spend(1)?;
        let Some(number) = types.value_type(ty).filter(|ty| ty.is_number()) else {
            for (index, (offset, part)) in parts(types, ty).enumerate() {
                let decorations = types.members(ty).get(index).map(|member| &member.decorations);
                if let (Some(place), Some(_)) = (next.as_mut(), decorations)
                    && !matches!(place.port, Port::BuiltIn(_))
                {
                    place.word = 0;
                }
                *next = decorations.and_then(Place::of).or(*next);
                let qualifiers = decorations.map_or(qualifiers, |own| qualifiers.with(own));
                self.wire(wires, next, qualifiers, pointer.plus(offset), part)?;
            }
            return Ok(());
        };
        let Some(start) = *next else { return Ok(()) };
        let (bits, scalar) = (number.bits(), types.element(ty).unwrap_or(ty));
        let words = u32::from(bits.div_ceil(32));
        for lane in 0..u32::from(number.lanes()) {
            wires.push(Wire {
                place: Place { vertex: qualifiers.vertex, ..start.plus(lane * words) },
                lane: lane as usize,
                pointer: pointer.plus(u64::from(lane) * types.element_stride(ty).unwrap_or(0)),
                ty: scalar,
                bits,
                qualifiers,
            });
        }
        // The next element of an array is at the same component of the next free location.
        let used = words * u32::from(number.lanes());
        let whole_locations = (start.word + used).next_multiple_of(4);
        *next = Some(start.plus(if let Port::BuiltIn(_) = start.port { used } else { whole_locations }));
        Ok(())
    }

    /// The words that the caller gave for a port: the vertex's, else the invocation's, else everyone's.
    fn given(&self, who: usize, place: Place) -> Option<&[Option<u32>]> {
        let of_vertex = place.vertex.and_then(|vertex| self.settings.vertex_inputs.get(&vertex));
        let of_invocation = self.settings.invocation_inputs.get(&(who as u32));
        let mut sources = of_vertex.into_iter().chain(of_invocation).chain([&self.settings.inputs]);
        sources.find_map(|ports| ports.get(place.port))
    }

    /// The scalar of an input at `place`, which is lane `lane` of its vector, if it is defined.
    pub(crate) fn input(&self, who: usize, place: Place, lane: usize, bits: u8) -> Option<u64> {
        let word = |place: Place| self.given(who, place)?.get(place.word as usize)?.map(u64::from);
        let scalar = match (place.port, self.invocations[who].nearest_hit) {
            (Port::BuiltIn(BuiltIn::RayTmaxKHR), Some(distance)) => distance.into(),
            (Port::BuiltIn(built_in), _) if self.given(who, place).is_none() => {
                *self.position(built_in, who)?.lanes().get(lane)?
            }
            _ if bits == 64 => word(place.plus(1))? << 32 | word(place)?,
            _ => word(place)?,
        };
        Some(if bits == 1 { u64::from(scalar != 0) } else { scalar & mask(bits) })
    }

    /// The word that lowered code has written to an output.
    pub(crate) fn output(&self, who: usize, place: Place) -> Option<u32> {
        let ports = match place.vertex {
            _ if !shares_outputs(self.entry.stage) => &self.invocations[who].ports,
            Some(vertex) => self.produced.vertices.get(vertex as usize)?,
            None => &self.produced.shared,
        };
        ports.word(place.port, place.word)
    }

    /// Sets the scalar of an output at `place`; `None` is undefined.
    pub(crate) fn set_output(&mut self, who: usize, place: Place, bits: u8, scalar: Option<u64>) -> Result {
        let vertices = &mut self.produced.vertices;
        let ports = match place.vertex {
            _ if !shares_outputs(self.entry.stage) => &mut self.invocations[who].ports,
            Some(vertex) if u64::from(vertex) >= INTERFACE_LIMIT => {
                fail!(OutOfBounds, "vertex {vertex} is out of bounds of any output")
            }
            Some(vertex) => {
                vertices.resize(vertices.len().max(vertex as usize + 1), Ports::default());
                &mut vertices[vertex as usize]
            }
            None => &mut self.produced.shared,
        };
        if ports.len() as u64 > INTERFACE_LIMIT {
            fail!(Limit, "there are more than {INTERFACE_LIMIT} outputs");
        }
        for half in 0..u32::from(bits.div_ceil(32)) {
            let Place { port, word, .. } = place.plus(half);
            ports.set_word(port, word, scalar.map(|scalar| (scalar >> (32 * half)) as u32));
        }
        // A port is as long as its last word, and outputs are kept, so that room is charged for.
        self.spend(u64::from(place.word) + 8)
    }

    /// Fills the input variables. It is done again when a built-in changes.
    pub(crate) fn load_inputs(&mut self, who: usize) -> Result {
        self.spend(self.inputs.all.len() as u64)?;
        for index in 0..self.inputs.all.len() {
            let wire = self.inputs.all[index];
            if let Some(scalar) = self.wired_input(who, wire) {
                self.memory.write(who, wire.pointer, self.types.size(wire.ty), (scalar, false))?;
            }
        }
        Ok(())
    }

    /// Copies what is defined in the output variables to their ports.
    pub(super) fn store_outputs(&mut self, who: usize) -> Result {
        self.spend(self.outputs.all.len() as u64)?;
        for index in 0..self.outputs.all.len() {
            let Wire { place, pointer, ty, bits, .. } = self.outputs.all[index];
            let scalar = self.load(who, pointer, ty)?;
            if !scalar.is_undefined() {
                self.set_output(who, place, bits, Some(scalar.first()))?;
            }
        }
        Ok(())
    }

    /// An invocation's outputs, whether they are in variables or were lowered.
    pub(super) fn take_own_outputs(&mut self, who: usize) -> Result<Ports> {
        self.store_outputs(who)?;
        let mut ports = std::mem::take(&mut self.invocations[who].ports);
        ports.trim();
        Ok(ports)
    }

    /// Makes the chosen scalars of the output variables undefined.
    pub(super) fn forget_outputs(&mut self, who: usize, is_chosen: impl Fn(Place) -> bool) -> Result {
        self.spend(self.outputs.all.len() as u64)?;
        for wire in self.outputs.all.iter().filter(|wire| is_chosen(wire.place)) {
            let (bytes, range) = self.memory.bytes(who, wire.pointer, self.types.size(wire.ty))?;
            bytes.forget(range, self.settings.fill);
        }
        Ok(())
    }
}
