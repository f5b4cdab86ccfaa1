//! The scalars and vectors that a stage declares as its inputs or outputs, each at its place.

use nacre_spirv::{BuiltIn, Decoration};

use super::interface::locations_of;
use crate::{
    AddressSpace, Body, Decorations, EntryPoint, Extent, Module, PassError, Scalar, Type, Types, Variable,
};

/// The most parts of one stage's inputs, or outputs, that are gone through. Devices have some 32 locations.
const MOST_PARTS: u64 = 1 << 16;

/// One scalar or vector of an input or an output: the whole variable, or a member, element or column.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Varying {
    /// The variable that it is part of.
    pub variable: Variable,
    /// Its location. A built-in has none, unless a target takes it as a varying.
    pub location: Option<u32>,
    /// Its first 32-bit component in that location, or its first scalar in the built-in.
    pub component: u32,
    /// The type of its lanes.
    pub scalar: Scalar,
    /// How many lanes it has. Three or four of 64 bits run on into the next location.
    pub lanes: u8,
    /// The length of the array around it, where there is one of it for each vertex or primitive.
    pub vertices: Option<u32>,
    /// The decorations of the variable, and of the members on the way to it.
    pub decorations: Decorations,
    /// Where transform feedback would put it: its bytes from the start of a vertex's record.
    pub feedback_offset: Option<u32>,
}

impl Varying {
    /// The built-in that it is, or is part of.
    pub fn built_in(&self) -> Option<BuiltIn> {
        self.decorations.built_in()
    }

    /// How many components each lane takes: two for 64 bits, and otherwise one.
    #[doc(hidden)]
    pub fn lane_width(&self) -> u32 {
        self.scalar.bits().div_ceil(32).into()
    }
}

impl Module {
    /// What an entry point declares or uses in `space`, which is that of inputs or of outputs.
    ///
    /// Variables come in the module's order, and the parts of each in theirs: as many as [`Types::leaves`] counts, not
    /// counting an array with an element for each vertex. A variable that holds anything but numbers,
    /// in arrays of known lengths, is left out.
    ///
    /// ```
    /// use nacre_ir::{AddressSpace, Module};
    ///
    /// let module: Module = "nacre 1
    ///     var @basis: output matrix<f32x3, 2> [Location 4]
    ///     entry vertex @main (@basis)
    ///     fn @main() { }"
    ///     .parse()?;
    /// let columns = module.varyings(&module.entry_points()[0], AddressSpace::Output)?;
    /// assert_eq!((columns[1].location, columns[1].lanes), (Some(5), 3));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If they have more than 65,536 parts.
    pub fn varyings(&self, entry: &EntryPoint, space: AddressSpace) -> Result<Vec<Varying>, PassError> {
        let (globals, types) = (self.globals(), self.globals().types());
        let mut lister = Lister { types, all: Vec::new(), left: MOST_PARTS };
        for variable in self.variables_of(entry).into_iter().filter(|&it| globals[it].space == space) {
            let data = &globals[variable];
            let element = types.element(data.ty).filter(|_| data.is_arrayed(types, entry.stage));
            let mut next = Varying {
                variable,
                location: data.decorations.location(),
                component: data.decorations.get(Decoration::Component).unwrap_or(0),
                scalar: Scalar::U32,
                lanes: 1,
                vertices: element.map(|_| types.part_count(data.ty).unwrap_or(0)),
                decorations: data.decorations.clone(),
                feedback_offset: data.decorations.get(Decoration::Offset),
            };
            let start = lister.all.len();
            if !lister.list(element.unwrap_or(data.ty), &mut next)? {
                lister.all.truncate(start);
            }
        }
        Ok(lister.all)
    }

    /// The variables that an entry point declares or uses, in the module's order.
    pub(super) fn variables_of(&self, entry: &EntryPoint) -> Vec<Variable> {
        let used = self.bodies_of(entry).flat_map(Body::variables).map(|it| it.0);
        let mut own: Vec<Variable> = used.chain(entry.interface.iter().copied()).collect();
        own.sort_unstable();
        own.dedup();
        own
    }

    /// The code that an entry point reaches.
    pub(super) fn bodies_of(&self, entry: &EntryPoint) -> impl Iterator<Item = &Body> {
        let reached = self.functions().reached_from(entry.function);
        reached.into_iter().filter_map(|function| self.functions()[function].body.as_ref())
    }
}

fn is_block(types: &Types, ty: Type) -> bool {
    matches!(&types[ty], crate::TypeKind::Struct(it) if it.decorations.has(Decoration::Block))
}

struct Lister<'a> {
    types: &'a Types,
    all: Vec<Varying>,
    left: u64,
}

impl Lister<'_> {
    /// Lists the parts of `ty` from the place `next` on, and moves that past them. Says whether all are numbers.
    fn list(&mut self, ty: Type, next: &mut Varying) -> Result<bool, PassError> {
        let limit = PassError::Limit { what: "the number of parts of an interface", limit: MOST_PARTS };
        self.left = self.left.checked_sub(1).ok_or(limit)?;
        let types = self.types;
        if let Some(value) = types.value_type(ty) {
            let Some(scalar) = types.scalar(ty) else { return Ok(false) };
            self.add(scalar, value.lanes(), next);
            return Ok(true);
        }
        let Some(count) = types.part_count(ty) else { return Ok(false) };
        if let Some(element) = types.element(ty) {
            for _ in 0..count {
                if !self.list(element, next)? {
                    return Ok(false);
                }
                // Each block of an array is captured in the next buffer.
                if let Some(buffer) =
                    next.decorations.get(Decoration::XfbBuffer).filter(|_| is_block(types, element))
                {
                    next.decorations.set(Decoration::XfbBuffer, buffer.saturating_add(1));
                }
            }
            return Ok(true);
        }
        let outer = next.decorations.clone();
        for member in types.members(ty) {
            let own = &member.decorations;
            next.decorations.clone_from(&outer);
            own.iter().for_each(|(decoration, literal)| next.decorations.set(decoration, literal));
            next.location = own.location().or(next.location);
            next.component = own.get(Decoration::Component).unwrap_or(0);
            let stated = if let Extent::Bytes(offset) = member.offset { Some(offset) } else { None };
            // The members of a block are captured one by one, and those of a plain struct all together.
            if is_block(types, ty) {
                next.feedback_offset =
                    stated.or(next.feedback_offset.filter(|_| outer.has(Decoration::Offset)));
            }
            if !self.list(member.ty, next)? {
                return Ok(false);
            }
        }
        next.decorations = outer;
        Ok(true)
    }

    fn add(&mut self, scalar: Scalar, lanes: u8, next: &mut Varying) {
        let bytes = u32::from(scalar.bits().div_ceil(8));
        let offset = next.feedback_offset.map(|it| it.checked_next_multiple_of(bytes).unwrap_or(u32::MAX));

        self.all.push(Varying { scalar, lanes, feedback_offset: offset, ..next.clone() });
        next.feedback_offset = offset.map(|it| it.saturating_add(bytes * u32::from(lanes)));
        if next.built_in().is_some() {
            next.component = next.component.saturating_add(lanes.into());
        } else {
            let count = locations_of(scalar.bits(), lanes, next.component);
            next.location = next.location.map(|location| location.saturating_add(count));
        }
    }
}
