//! Replaces a short `if` that has no effects with selects.
//!
//! ```text
//! if %c { %a = fadd %x, %y } else { }          %a = fadd %x, %y
//! %r = phi %a, %x                       =>     %r = bcsel %c, %a, %x
//! ```
//!
//! Both arms then always run, so each instruction must be safe to speculate: the survey decides.

use nacre_ir::{Build, Construct, Flags, Source, Swizzle};

use super::values::Mapped;
use super::{Step, Walk};
use crate::simplifier::Sources;

impl Walk<'_> {
    /// Defines the phis after an `if` whose two arms have both been built.
    pub(super) fn select_results(&mut self, construct: Construct, condition: Source) -> Step {
        let body = self.frame.body;
        let merge = body.merge(construct);
        let mut next = body.first(merge);
        for phi in body.phis(merge) {
            let (ty, flags) = (body.ty(phi), body.flags(phi) & Flags::RELAXATION);
            let [then, otherwise] = [0, 1].map(|edge| self.mapped(body.operand(phi, edge)));
            let selected = if self.out.wants_scalar_phis(ty) {
                self.out.set_flags(flags);
                let mut lanes = Sources::new();
                for lane in 0..ty.lanes() {
                    let (then, otherwise) = (self.lane_of(then, lane), self.lane_of(otherwise, lane));
                    lanes.push(self.out.bcsel(condition, then, otherwise).lane(0));
                }
                self.lanes(&lanes)
            } else {
                let [then, otherwise] =
                    [then, otherwise].map(|mapped| self.source_of(mapped, Swizzle::WHOLE));
                self.out.set_flags(flags);
                Mapped::Source(self.out.bcsel(condition, then, otherwise))
            };
            self.define(phi, selected);
            next = body.next(phi);
        }
        Step::Resume(merge, next)
    }
}
