//! How the passes of a stock pipeline share the work, so that little is looked at twice.

use nacre_ir::{AluOp, Body, ConstructKind, Module, Operation, Pass};
use nacre_lower::Lowering;

use super::{Pipeline, Worker};

/// When one place of a pipeline has something to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effort {
    Always,
    /// The optimizer, before stock passes that make addresses. They gain from it only through the
    /// private variables that it may yet promote, and the loops that folded ids let it unroll.
    BeforeAddresses,
    /// The optimizer, before other stock passes. They gain from it only through simpler arithmetic.
    BeforeAccesses,
    /// `fold-ids` once more, for the tests that are left of a loop that has since been unrolled.
    AfterUnrolling,
}

/// What has happened to one module so far.
#[derive(Debug, Default)]
pub(super) struct History {
    /// The pass that has changed it last.
    last_change: Option<&'static str>,
    /// How many loops it had when ids were folded.
    loops: Option<usize>,
}

fn count_loops(module: &Module) -> usize {
    let count = |body: &Body| body.constructs().filter(|&it| body.kind(it) == ConstructKind::Loop).count();
    module.functions().bodies().map(count).sum()
}

fn has_new_arithmetic(body: &Body) -> bool {
    let computes = |value| match body.operation(value) {
        Operation::Alu(op) => !op.is_vec() && op != AluOp::Imov,
        operation => operation == Operation::Constant,
    };
    !body.is_revisable() || body.touched().any(computes)
}

impl History {
    pub(super) fn needs(&self, effort: Effort, module: &Module) -> bool {
        match effort {
            Effort::Always => true,
            Effort::BeforeAddresses => {
                module.globals().variables().any(|(_, data)| data.space.is_private())
                    || self.last_change == Some(Lowering::FoldIds.name()) && count_loops(module) > 0
            }
            Effort::BeforeAccesses => module.functions().bodies().any(has_new_arithmetic),
            Effort::AfterUnrolling => self.loops != Some(count_loops(module)),
        }
    }

    pub(super) fn note(&mut self, pass: &'static str, changed: bool, module: &Module) {
        if changed {
            self.last_change = Some(pass);
        }
        if pass == Lowering::FoldIds.name() {
            self.loops = Some(count_loops(module));
        }
    }

    pub(super) fn has_changed(&self) -> bool {
        self.last_change.is_some()
    }
}

impl Pipeline {
    /// Gives each place its effort. Call it whenever the passes have changed.
    pub(super) fn share_work(&mut self) {
        let names: Vec<_> = self.passes().map(Pass::name).collect();
        let is_optimizer =
            |position: &usize| matches!(self.workers[self.entries[*position].worker], Worker::Optimize(_));
        let runs: Vec<usize> = (0..self.entries.len()).filter(is_optimizer).collect();
        let are_stock =
            |names: &[&str]| names.iter().all(|&name| Lowering::ALL.iter().any(|stock| stock.name() == name));
        self.entries.iter_mut().for_each(|entry| entry.effort = Effort::Always);
        for window in runs.windows(3).filter(|_| self.shares_work) {
            let (before, after) = (&names[window[0] + 1..window[1]], &names[window[1] + 1..window[2]]);
            if !are_stock(after) {
                continue;
            }
            if after.contains(&Lowering::Addresses.name()) {
                self.entries[window[1]].effort = Effort::BeforeAddresses;
                if let Some(offset) = after.iter().position(|&name| name == Lowering::FoldIds.name()) {
                    self.entries[window[1] + 1 + offset].effort = Effort::AfterUnrolling;
                }
            // Accesses merge only once they share a descriptor, and lowering loads one for each use.
            } else if are_stock(before) && !before.contains(&Lowering::Descriptors.name()) {
                self.entries[window[1]].effort = Effort::BeforeAccesses;
            }
        }
        for (earlier, &position) in runs.iter().enumerate() {
            if let Worker::Optimize(optimize) = &mut self.workers[self.entries[position].worker] {
                let later = if self.shares_work { runs.len() - 1 - earlier } else { 0 };
                optimize.share_work(self.shares_work && earlier > 0, later);
            }
        }
    }
}
