//! What a walk must know about a module before it starts: the shape of each function's control
//! flow, and how each variable is used.

mod flattening;
mod joins;
mod structure;
mod tails;
mod threads;
mod variables;

use nacre_ir::{Function, Hint, Module, SideTable, Target, Variable};

pub(crate) use self::flattening::fallback_arm;
pub(crate) use self::structure::{Outline, Shape, falls_through};
pub(crate) use self::tails::{Exit, Tail};
pub(crate) use self::threads::threaded_arm;
pub(crate) use self::variables::{Fate, Usage};
use crate::calls;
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
    /// The callees that are not inlined, although the others are. Empty if there can be none.
    kept: SideTable<Function, bool>,
    /// Whether the usages and fates take it that some call is inlined, which the next walk must then do.
    pub(crate) counts_on_inlining: bool,
}

impl Survey {
    pub(crate) fn take(&mut self, module: &Module, target: &Target, features: Features) {
        self.order = module.call_order();
        self.kept.clear();
        if features.contains(Features::KEEP_CALLS)
            && self.order.len() > 1
            && !module.globals().types().is_physical()
            && (features.contains(Features::SMALL)
                || module
                    .functions()
                    .iter()
                    .any(|(_, data)| data.inline == Hint::Never || data.native.is_some()))
        {
            self.kept.resize(module.functions().bound(), false);
            calls::decide(module, &self.order, features.contains(Features::SMALL), &mut self.kept);
        }
        self.survey_variables(module, features);
        self.limit_phis(module);
        for &function in &self.order {
            let mut outline = std::mem::take(self.outlines.entry(function));
            outline.take(
                module,
                function,
                (&self.outlines, &self.kept),
                target,
                features,
                self.order.len() > 1,
            );
            self.outlines[function] = outline;
        }
    }

    /// Whether the calls of `function` stay.
    pub(crate) fn keeps(&self, function: Function) -> bool {
        self.kept.get(function) == Some(&true)
    }

    pub(crate) fn keeps_any(&self) -> bool {
        self.kept.values().any(|&kept| kept)
    }

    pub(crate) fn outline(&self, function: Function) -> &Outline {
        &self.outlines[function]
    }
}
