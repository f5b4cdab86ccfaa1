//! The built-in inputs that the interpreter supplies itself.

use nacre_ir::spirv::{BuiltIn, ExecutionMode};

use crate::datum::Datum;
use crate::group::{ballot, below};
use crate::machine::Machine;

impl Machine<'_> {
    /// An invocation's coordinates in its workgroup.
    fn local_id(&self, who: usize) -> [u64; 3] {
        let ([width, height, _], index) = (self.workgroup_size.map(u64::from), who as u64);
        // A quad is four invocations in a row, so where it is a square, squares are what is counted.
        if self.entry.modes.has(ExecutionMode::DerivativeGroupQuadsKHR) && (width | height) % 2 == 0 {
            let (quad, across, down) = (index / 4, width / 2, height / 2);
            return [
                quad % across * 2 + index % 2,
                quad / across % down * 2 + index / 2 % 2,
                quad / across / down,
            ];
        }
        [index % width, index / width % height, index / width / height]
    }

    /// A built-in that says where an invocation is.
    pub(super) fn position(&self, built_in: BuiltIn, who: usize) -> Option<Datum> {
        let (subgroup_size, count) = (self.settings.subgroup_size as usize, self.invocations.len());
        let [size, group, groups] =
            [self.workgroup_size, self.group, self.groups].map(|three| three.map(u64::from));
        let (local, lane) = (self.local_id(who), self.invocations[who].place);
        let global = [0, 1, 2].map(|axis| group[axis] * size[axis] + local[axis]);
        let extent = [0, 1, 2].map(|axis| groups[axis] * size[axis]);
        let number = |number: usize| Datum::scalar(number as u64);
        let flatten = |id: [u64; 3], size: [u64; 3]| {
            let step = |index: u64, axis: usize| index.wrapping_mul(size[axis]).wrapping_add(id[axis]);
            Datum::scalar((0..3).rev().fold(0, step))
        };
        Some(match built_in {
            BuiltIn::LocalInvocationId => Datum::new(&local),
            BuiltIn::LocalInvocationIndex => flatten(local, size),
            BuiltIn::InvocationId => number(who),
            BuiltIn::GlobalInvocationId | BuiltIn::LaunchIdKHR => Datum::new(&global),
            BuiltIn::GlobalLinearId => flatten(global, extent),
            BuiltIn::WorkgroupId => Datum::new(&group),
            BuiltIn::NumWorkgroups => Datum::new(&groups),
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => Datum::new(&size),
            BuiltIn::GlobalSize | BuiltIn::LaunchSizeKHR => Datum::new(&extent),
            BuiltIn::GlobalOffset => Datum::zero(3),
            BuiltIn::WorkDim => number(1 + extent.iter().rposition(|&extent| extent > 1).unwrap_or(0)),
            BuiltIn::PatchVertices => number(*self.settings.vertex_inputs.last_key_value()?.0 as usize + 1),
            // A kernel sees the size of its own subgroup, of which the last may be short.
            BuiltIn::SubgroupSize if self.types.is_physical() => {
                number(subgroup_size.min(count - (who - who % subgroup_size)))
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
            BuiltIn::HelperInvocation => Datum::boolean(self.invocations[who].is_helper()),
            _ => return None,
        })
    }
}
