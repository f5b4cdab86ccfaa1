//! What a walk must know about a module before it starts: the shape of each function's control
//! flow, and how each variable is used.

mod flattening;
mod structure;
mod tails;
mod threads;
mod variables;

use nacre_ir::{Function, Module, SideTable, Target, Variable};

pub(crate) use self::flattening::fallback_arm;
pub(crate) use self::structure::{Outline, Shape, falls_through};
pub(crate) use self::tails::{Exit, Tail};
pub(crate) use self::threads::threaded_arm;
pub(crate) use self::variables::{Fate, Usage};
use crate::features::Features;

#[derive(Debug, Default)]
pub(crate) struct Survey {
    /// The functions that are reached, each after those that it calls.
    pub(crate) order: Vec<Function>,
    outlines: SideTable<Function, Outline>,
    usages: SideTable<Variable, Usage>,
    fates: SideTable<Variable, Fate>,
    /// How each function uses what its parameters point to.
    parameters: SideTable<Function, Vec<Usage>>,
}

impl Survey {
    pub(crate) fn take(&mut self, module: &Module, target: &Target, features: Features) {
        self.order = module.call_order();
        self.survey_variables(module, features);
        for &function in &self.order {
            let mut outline = std::mem::take(self.outlines.entry(function));
            outline.take(module, function, &self.outlines, target, features, self.order.len() > 1);
            self.outlines[function] = outline;
        }
    }

    pub(crate) fn outline(&self, function: Function) -> &Outline {
        &self.outlines[function]
    }
}
