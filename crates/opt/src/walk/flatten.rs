//! Replaces a short `if` or `switch` that has no effects with selects.
//!
//! ```text
//! if %c { %a = fadd %x, %y } else { }          %a = fadd %x, %y
//! %r = phi %a, %x                       =>     %r = bcsel %c, %a, %x
//! ```
//!
//! All arms then always run, so each instruction must be safe to speculate: the survey decides.

use nacre_ir::{Build, Construct, ConstructKind, Flags, Source, Swizzle, ValueType};
use smallvec::SmallVec;

use super::values::Mapped;
use super::{Step, Walk};
use crate::simplifier::Sources;
use crate::survey::fallback_arm;

impl Walk<'_> {
    /// Defines the phis after a construct whose arms have all been built. Each arm is left only at
    /// its end, so a phi has an operand for each, in order.
    pub(super) fn select_results(&mut self, construct: Construct, operand: Source) -> Step {
        self.flattened -= 1;
        let body = self.body;
        let (merge, fallback) = (body.merge(construct), fallback_arm(body, construct));
        debug_assert_eq!(body.predecessors(merge).len(), body.arms(construct).len());
        let tested = (0..body.arms(construct).len()).filter(|&arm| arm != fallback);
        let tests: SmallVec<[(usize, Source); 4]> =
            tested.filter_map(|arm| Some((arm, self.takes_arm(construct, operand, arm)?))).collect();
        let mut next = body.first(merge);
        for phi in body.phis(merge) {
            let mut selected = self.mapped(body.operand(phi, fallback));
            for &(arm, condition) in &tests {
                if body.operand(phi, arm) != body.operand(phi, fallback) {
                    let then = self.mapped(body.operand(phi, arm));
                    let flags = body.flags(phi) & Flags::RELAXATION;
                    selected = self.select(condition, [then, selected], body.ty(phi), flags);
                }
            }
            self.define(phi, selected);
            next = body.next(phi);
        }
        Step::Resume(merge, next)
    }

    /// Whether an arm other than the fallback is taken; none if it has no case.
    fn takes_arm(&mut self, construct: Construct, operand: Source, arm: usize) -> Option<Source> {
        if self.body.kind(construct) == ConstructKind::If {
            return Some(operand);
        }
        self.out.set_flags(Flags::NONE);
        let mut any = None;
        for &value in self.body.cases(construct)[arm].values() {
            let value = self.out.constant(self.out.ty(operand).bits(), &[value]);
            let matches = self.out.ieq(operand, value);
            any = Some(any.map_or(matches, |earlier: Source| self.out.ior(earlier, matches)));
        }
        any
    }

    fn select(&mut self, condition: Source, choices: [Mapped; 2], ty: ValueType, flags: Flags) -> Mapped {
        if !self.out.wants_scalar_phis(ty) {
            let [then, otherwise] =
                choices.map(|choice| self.values.source(&mut self.out, choice, Swizzle::WHOLE));
            self.out.set_flags(flags);
            return Mapped::Source(self.out.bcsel(condition, then, otherwise));
        }
        self.out.set_flags(flags);
        let mut lanes = Sources::new();
        for lane in 0..ty.lanes() {
            let [then, otherwise] = choices.map(|choice| self.values.lane(choice, lane));
            lanes.push(self.out.bcsel(condition, then, otherwise).lane(0));
        }
        self.values.join(&lanes)
    }
}
