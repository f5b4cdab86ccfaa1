//! A stage's inputs and outputs, and the built-ins that the interpreter supplies.

use nacre_ir::spirv::{BuiltIn, Decoration};
use nacre_ir::{AddressSpace, Decorations, Type, VariableData};

use crate::datum::{Datum, mask};
use crate::error::{Result, fail};
use crate::group::{ballot, below};
use crate::machine::{Machine, parts};
use crate::memory::Pointer;

/// The most scalars in the inputs, or in the outputs.
pub(crate) const INTERFACE_LIMIT: u64 = 1 << 16;

/// Where a stage's input comes from or its output goes, however variables divide it up.
///
/// A port holds 32-bit words. A narrower scalar takes a word of its own, and a 64-bit one takes
/// two, the low one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Port {
    /// The four components of a location.
    Location(u32),
    /// The same for the second colour of dual-source blending.
    SecondColor(u32),
    /// The scalars of a built-in, in order.
    BuiltIn(BuiltIn),
}

/// A word of a port.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) port: Port,
    pub(crate) word: u32,
}

impl Place {
    /// The place `words` further on, which may be in a later location.
    pub(crate) fn plus(self, words: u32) -> Self {
        let word = self.word.saturating_add(words);
        match self.port {
            Port::Location(at) => Self { port: Port::Location(at.saturating_add(word / 4)), word: word % 4 },
            Port::SecondColor(at) => {
                Self { port: Port::SecondColor(at.saturating_add(word / 4)), word: word % 4 }
            }
            port => Self { port, word },
        }
    }

    fn of(decorations: &Decorations) -> Option<Self> {
        if let Some(built_in) = decorations.built_in() {
            return Some(Self { port: Port::BuiltIn(built_in), word: 0 });
        }
        let port =
            if decorations.get(Decoration::Index) == Some(1) { Port::SecondColor } else { Port::Location };
        let start = Self { port: port(decorations.location()?), word: 0 };
        Some(start.plus(decorations.get(Decoration::Component).unwrap_or(0)))
    }
}

/// Joins one scalar of a variable to a port.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wire {
    place: Place,
    /// Its index among the scalars of its vector.
    lane: usize,
    pointer: Pointer,
    ty: Type,
    bits: u8,
}

impl Machine<'_> {
    /// Wires up a variable, if it is an input or an output.
    pub(crate) fn connect(&mut self, variable: &VariableData, pointer: Pointer) -> Result {
        let is_input = variable.space == AddressSpace::Input;
        if !is_input && variable.space != AddressSpace::Output {
            return Ok(());
        }
        let mut wires = Vec::new();
        self.wire(&mut wires, &mut Place::of(&variable.decorations), pointer, variable.ty)?;
        if is_input { &mut self.inputs } else { &mut self.outputs }.append(&mut wires);
        Ok(())
    }

    fn wire(
        &mut self,
        wires: &mut Vec<Wire>,
        next: &mut Option<Place>,
        pointer: Pointer,
        ty: Type,
    ) -> Result {
        let types = self.types;
        self.spend(1)?;
        if types.leaves(ty).saturating_add((self.inputs.len() + self.outputs.len()) as u64) > INTERFACE_LIMIT
        {
            fail!(Limit, "the inputs and outputs have more than {INTERFACE_LIMIT} values");
        }
        let Some(number) = types.value_type(ty).filter(|ty| ty.is_number()) else {
            for (index, (offset, part)) in parts(types, ty).enumerate() {
                let own = types.members(ty).get(index).and_then(|member| Place::of(&member.decorations));
                if let (Some(place), Some(_)) = (next.as_mut(), types.members(ty).get(index))
                    && !matches!(place.port, Port::BuiltIn(_))
                {
                    place.word = 0;
                }
                *next = own.or(*next);
                self.wire(wires, next, pointer.plus(offset), part)?;
            }
            return Ok(());
        };
        let Some(start) = *next else { return Ok(()) };
        let (bits, scalar) = (number.bits(), types.element(ty).unwrap_or(ty));
        let words = u32::from(bits.div_ceil(32));
        for lane in 0..u32::from(number.lanes()) {
            let pointer = pointer.plus(u64::from(lane) * types.element_stride(ty).unwrap_or(0));
            wires.push(Wire {
                place: start.plus(lane * words),
                lane: lane as usize,
                pointer,
                ty: scalar,
                bits,
            });
        }
        // The next element of an array is at the same component of the next free location.
        let used = words * u32::from(number.lanes());
        let whole_locations = (start.word + used).next_multiple_of(4);
        *next = Some(start.plus(if let Port::BuiltIn(_) = start.port { used } else { whole_locations }));
        Ok(())
    }

    /// A built-in that says where an invocation is.
    fn position(&self, built_in: BuiltIn, who: usize) -> Option<Datum> {
        let (subgroup_size, count) = (self.settings.subgroup_size as usize, self.registers.len());
        let [size, group, groups] =
            [self.workgroup_size, self.group, self.groups].map(|three| three.map(u64::from));
        let (index, lane) = (who as u64, who % subgroup_size);
        let local = [index % size[0], index / size[0] % size[1], index / size[0] / size[1]];
        let global = [0, 1, 2].map(|axis| group[axis] * size[axis] + local[axis]);
        let extent = [0, 1, 2].map(|axis| groups[axis] * size[axis]);
        let number = |number: usize| Datum::scalar(number as u64);
        Some(match built_in {
            BuiltIn::LocalInvocationId => Datum::new(&local),
            BuiltIn::LocalInvocationIndex => number(who),
            BuiltIn::GlobalInvocationId => Datum::new(&global),
            BuiltIn::GlobalLinearId => Datum::scalar(
                (0..3)
                    .rev()
                    .fold(0, |index: u64, axis| index.wrapping_mul(extent[axis]).wrapping_add(global[axis])),
            ),
            BuiltIn::WorkgroupId => Datum::new(&group),
            BuiltIn::NumWorkgroups => Datum::new(&groups),
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => Datum::new(&size),
            BuiltIn::GlobalSize => Datum::new(&extent),
            BuiltIn::GlobalOffset => Datum::zero(3),
            BuiltIn::WorkDim => number(1 + extent.iter().rposition(|&extent| extent > 1).unwrap_or(0)),
            // A kernel sees the size of its own subgroup, of which the last may be short.
            BuiltIn::SubgroupSize if self.types.is_physical() => {
                number(subgroup_size.min(count - (who - lane)))
            }
            BuiltIn::SubgroupSize | BuiltIn::SubgroupMaxSize => number(subgroup_size),
            BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups => number(count.div_ceil(subgroup_size)),
            BuiltIn::SubgroupId => number(who / subgroup_size),
            BuiltIn::SubgroupLocalInvocationId => number(lane),
            BuiltIn::SubgroupEqMask => ballot(1 << lane),
            BuiltIn::SubgroupLtMask => ballot(below(lane)),
            BuiltIn::SubgroupLeMask => ballot(below(lane + 1)),
            BuiltIn::SubgroupGtMask => ballot(below(subgroup_size) & !below(lane + 1)),
            BuiltIn::SubgroupGeMask => ballot(below(subgroup_size) & !below(lane)),
            BuiltIn::HelperInvocation => Datum::boolean(self.outcome.discarded),
            _ => return None,
        })
    }

    /// The scalar of an input at `place`, which is lane `lane` of its vector, if it is defined.
    pub(crate) fn input(&self, who: usize, place: Place, lane: usize, bits: u8) -> Option<u64> {
        let word =
            |place: Place| Some(u64::from(*self.settings.inputs.get(&place.port)?.get(place.word as usize)?));
        let scalar = match place.port {
            Port::BuiltIn(built_in) if !self.settings.inputs.contains_key(&place.port) => {
                *self.position(built_in, who)?.lanes().get(lane)?
            }
            _ if bits == 64 => word(place.plus(1))? << 32 | word(place)?,
            _ => word(place)?,
        };
        Some(if bits == 1 { u64::from(scalar != 0) } else { scalar & mask(bits) })
    }

    /// Sets the scalar of an output at `place`; `None` is undefined.
    pub(crate) fn set_output(&mut self, place: Place, bits: u8, scalar: Option<u64>) {
        for half in 0..u32::from(bits.div_ceil(32)) {
            let Place { port, word } = place.plus(half);
            let words = self.outcome.outputs.entry(port).or_default();
            words.resize(words.len().max(word as usize + 1), None);
            words[word as usize] = scalar.map(|scalar| (scalar >> (32 * half)) as u32);
        }
    }

    pub(crate) fn load_inputs(&mut self, who: usize) -> Result {
        self.spend(self.inputs.len() as u64)?;
        for index in 0..self.inputs.len() {
            let Wire { place, lane, pointer, ty, bits } = self.inputs[index];
            if let Some(scalar) = self.input(who, place, lane, bits) {
                self.memory.write(who, pointer, self.types.size(ty), (scalar, false))?;
            }
        }
        Ok(())
    }

    pub(crate) fn store_outputs(&mut self, who: usize) -> Result {
        self.spend(self.outputs.len() as u64)?;
        for index in 0..self.outputs.len() {
            let Wire { place, pointer, ty, bits, .. } = self.outputs[index];
            let scalar = self.load(who, pointer, ty)?;
            if !scalar.is_undefined() {
                self.set_output(place, bits, Some(scalar.first()));
            }
        }
        let discarded = self.outcome.discarded;
        self.outcome.outputs.retain(|_, words| {
            words.truncate(words.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
            !words.is_empty() && !discarded
        });
        Ok(())
    }
}
