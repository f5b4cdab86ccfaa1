//! What a walk must know about a module before it starts: the shape of each function's control
//! flow, and how each variable is used.

mod structure;
mod variables;

use nacre_ir::{Function, Module, Target};

pub(crate) use self::structure::{Outline, Shape, leaving_arm};
pub(crate) use self::variables::{Fate, Usage};
use crate::features::Features;

#[derive(Debug, Default)]
pub(crate) struct Survey {
    /// The functions that are reached, each after those that it calls.
    pub(crate) order: Vec<Function>,
    outlines: Vec<Outline>,
    /// By variable.
    usages: Vec<Usage>,
    fates: Vec<Fate>,
    /// By function and parameter.
    parameters: Vec<Vec<Usage>>,
}

impl Survey {
    pub(crate) fn take(&mut self, module: &Module, target: &Target, features: Features) {
        self.order = module.call_order();
        let bound = self.order.iter().map(|function| function.index() + 1).max().unwrap_or(0);
        if self.outlines.len() < bound {
            self.outlines.resize_with(bound, Outline::default);
            self.parameters.resize_with(bound, Vec::new);
        }
        self.survey_variables(module, features);
        for &function in &self.order {
            let mut outline = std::mem::take(&mut self.outlines[function.index()]);
            outline.take(module, function, &self.outlines, target, features, self.order.len() > 1);
            self.outlines[function.index()] = outline;
        }
    }

    pub(crate) fn outline(&self, function: Function) -> &Outline {
        &self.outlines[function.index()]
    }
}
