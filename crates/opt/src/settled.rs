//! Knows a body that the whole optimizer has had, and that nothing has changed since.
//!
//! Such a body carries a stamp, which any edit takes off. The stamp is a hash of whatever else the
//! result depended on, so a body is optimized again for another target, or once one of its
//! variables has another initializer. A stamp only ever saves work that would have been optional.

use std::hash::{Hash, Hasher};

use nacre_ir::{Function, FunctionData, Globals, Module, PassContext};

use crate::features::Features;
use crate::mixer::Mixer;

/// The part of a stamp that all functions of a run share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conditions(Mixer);

impl Conditions {
    pub(crate) fn new(context: &PassContext, features: Features) -> Self {
        let mut mixer = Mixer::default();
        context.target.hash_for_optimizer(&mut mixer);
        (features, context.unroll_budget).hash(&mut mixer);
        [context.prefers_size, context.has_calls, context.strict_floats, context.legalizes].hash(&mut mixer);
        Self(mixer)
    }

    /// None for a body that calls another, whose changes it would not see.
    fn stamp(self, globals: &Globals, data: &FunctionData) -> Option<u64> {
        let body = data.body.as_ref().filter(|body| body.callees().next().is_none())?;
        let mut mixer = self.0;
        data.float_mode.hash(&mut mixer);
        for (variable, _) in body.variables() {
            let data = &globals[variable];
            (data.initializer, data.linkage, data.decorations.iter().count()).hash(&mut mixer);
        }
        Some(mixer.finish())
    }

    pub(crate) fn is_settled(self, module: &Module, function: Function) -> bool {
        let data = &module.functions()[function];
        let stamp = data.body.as_ref().and_then(|body| body.stamp());
        stamp.is_some() && stamp == self.stamp(module.globals(), data)
    }

    /// Whether every body is settled.
    pub(crate) fn are_met(self, module: &Module) -> bool {
        module
            .functions()
            .iter()
            .all(|(function, data)| data.body.is_none() || self.is_settled(module, function))
    }

    pub(crate) fn settle(self, module: &mut Module) {
        let (globals, functions) = module.parts_mut();
        for (_, data) in functions.iter_mut() {
            if let Some((stamp, body)) = self.stamp(globals, data).zip(data.body.as_mut()) {
                body.set_stamp(stamp);
            }
        }
    }
}
