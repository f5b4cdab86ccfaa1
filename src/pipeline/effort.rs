//! How the runs of the optimizer share the work, since together they are most of the cost of lowering.

use nacre_ir::{Body, ConstructKind, Module, Pass};
use nacre_lower::Lowering;

use super::{Pipeline, Worker};

/// What one place of a pipeline has to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effort {
    Whole,
    /// The optimizer, with a later run to finish its work.
    Interim,
    /// The same, before stock passes that make addresses. They gain from it only through the
    /// private variables that it may yet promote, and the loops that folded ids let it unroll.
    BeforeAddresses,
}

impl Effort {
    /// `last_change` names the pass that has changed the module last.
    pub(super) fn is_needed(self, module: &Module, last_change: &str) -> bool {
        let has_loop = |body: &Body| body.constructs().any(|it| body.kind(it) == ConstructKind::Loop);
        self != Self::BeforeAddresses
            || module.globals().variables().any(|(_, data)| data.space.is_private())
            || last_change == Lowering::FoldIds.name() && module.functions().bodies().any(has_loop)
    }
}

impl Pipeline {
    /// Gives each place its effort. Call it whenever the passes have changed.
    pub(super) fn share_work(&mut self) {
        let is_optimizer =
            |position: &usize| matches!(self.workers[self.entries[*position].worker], Worker::Optimize(_));
        let runs: Vec<usize> = (0..self.entries.len()).filter(is_optimizer).collect();
        self.entries.iter_mut().for_each(|entry| entry.effort = Effort::Whole);
        // The first run places too: its order lasts, and leaves the last run less to compute twice.
        for pair in runs.windows(2).skip(1).filter(|_| self.shares_work) {
            let names: Vec<_> = self.passes().take(pair[1]).skip(pair[0] + 1).map(Pass::name).collect();
            let only_makes_addresses = names.contains(&Lowering::Addresses.name())
                && names.iter().all(|&name| Lowering::ALL.iter().any(|stock| stock.name() == name));
            self.entries[pair[0]].effort =
                if only_makes_addresses { Effort::BeforeAddresses } else { Effort::Interim };
        }
        for (earlier, &position) in runs.iter().enumerate() {
            let entry = &self.entries[position];
            if let Worker::Optimize(optimize) = &mut self.workers[entry.worker] {
                optimize.share_work(self.shares_work && earlier > 0, entry.effort != Effort::Whole);
            }
        }
    }
}
