//! Which [`Varying`]s each pointer into an input or an output leads to.

use std::ops::Range;

use hashbrown::HashMap;

use super::Varying;
use crate::{Body, Deref, Globals, Operation, SideTable, Type, Value, Variable};

/// Where a pointer into an input or an output leads.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct VaryingPlace {
    pub variable: Variable,
    /// The positions of the varyings that it may cover.
    pub varyings: Range<usize>,
    /// Whether every index on the way, but that of the vertex, is a constant in range.
    pub is_exact: bool,
    /// The lane, if it is exact and leads to one.
    pub lane: Option<u8>,
    pub vertex: Option<Value>,
    /// The next step chooses the vertex.
    is_arrayed: bool,
}

impl Globals {
    /// The place of each pointer that members and elements lead to from one of `varyings`' variables.
    #[doc(hidden)]
    pub fn varying_places(
        &self,
        body: &Body,
        varyings: &[Varying],
    ) -> SideTable<Value, Option<VaryingPlace>> {
        let mut places = body.value_table(None);
        for (variable, pointer) in body.variables() {
            let start = varyings.partition_point(|it| it.variable.index() < variable.index());
            let end = varyings.partition_point(|it| it.variable.index() <= variable.index());
            places[pointer] = (start < end).then(|| VaryingPlace {
                variable,
                varyings: start..end,
                is_exact: true,
                lane: None,
                vertex: None,
                is_arrayed: varyings[start].vertices.is_some(),
            });
        }
        let mut starts = HashMap::new();
        for value in body.blocks().flat_map(|block| body.instructions(block)) {
            if let Operation::Deref(Deref::Member(_) | Deref::Element) = body.operation(value) {
                places[value] =
                    places[body.operand(value, 0)].clone().map(|it| self.step(body, value, it, &mut starts));
            }
        }
        places
    }

    /// `starts` keeps, for each struct, how many leaves come before each member.
    fn step(
        &self,
        body: &Body,
        deref: Value,
        place: VaryingPlace,
        starts: &mut HashMap<Type, Vec<u64>>,
    ) -> VaryingPlace {
        let types = self.types();
        let [whole, part] =
            [body.operand(deref, 0), deref].map(|it| body.ty(it).pointer().expect("a pointer").1);
        let skipped = match body.operation(deref) {
            _ if place.is_arrayed => {
                return VaryingPlace { vertex: Some(body.operand(deref, 1)), is_arrayed: false, ..place };
            }
            _ if !place.is_exact => return place,
            Operation::Deref(Deref::Member(index)) => {
                let counts = types.members(whole).iter().map(|member| types.leaves(member.ty));
                let sums = counts.scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count)));
                starts.entry(whole).or_insert_with(|| sums.collect())[index as usize]
            }
            _ => match body
                .constant_splat(body.operand(deref, 1))
                .filter(|&it| it < types.part_count(whole).unwrap_or(0).into())
            {
                None => return VaryingPlace { is_exact: false, ..place },
                Some(lane) if types.value_type(whole).is_some() => {
                    return VaryingPlace { lane: Some(lane as u8), ..place };
                }
                Some(index) => index * types.leaves(part),
            },
        };
        let start = place.varyings.start + skipped as usize;
        VaryingPlace { varyings: start..start + types.leaves(part) as usize, ..place }
    }
}

impl Body {
    /// For each value that is no arithmetic, a bit for each lane that one of its uses reads.
    #[doc(hidden)]
    pub fn lanes_used(&self) -> crate::SideTable<Value, u16> {
        let mut used = self.value_table(0);
        let mut note = |source: crate::Source| {
            if !matches!(self.operation(source.value), Operation::Alu(_) | Operation::Constant) {
                used[source.value] |= self.explicit(source).swizzle.mask();
            }
        };
        self.values().for_each(|user| self.operands(user).iter().copied().for_each(&mut note));
        self.blocks().filter_map(|block| self.block_operand(block)).for_each(|value| note(value.into()));
        used
    }
}
