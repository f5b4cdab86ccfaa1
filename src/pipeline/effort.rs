//! How the runs of the optimizer share the work, since together they are most of the cost of lowering.

use nacre_ir::{AluOp, Body, ConstructKind, Module, Operation, Pass};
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
    /// The same, before other stock passes. They gain from it only through simpler arithmetic.
    BeforeAccesses,
}

fn has_new_arithmetic(body: &Body) -> bool {
    let computes = |value| match body.operation(value) {
        Operation::Alu(op) => !op.is_vec() && op != AluOp::Imov,
        operation => operation == Operation::Constant,
    };
    !body.is_revisable() || body.touched().any(computes)
}

impl Effort {
    /// `last_change` names the pass that has changed the module last.
    pub(super) fn is_needed(self, module: &Module, last_change: &str) -> bool {
        let has_loop = |body: &Body| body.constructs().any(|it| body.kind(it) == ConstructKind::Loop);
        match self {
            Self::Whole | Self::Interim => true,
            Self::BeforeAddresses => {
                module.globals().variables().any(|(_, data)| data.space.is_private())
                    || last_change == Lowering::FoldIds.name() && module.functions().bodies().any(has_loop)
            }
            Self::BeforeAccesses => module.functions().bodies().any(has_new_arithmetic),
        }
    }
}

impl Pipeline {
    /// Gives each place its effort. Call it whenever the passes have changed.
    pub(super) fn share_work(&mut self) {
        let is_optimizer =
            |position: &usize| matches!(self.workers[self.entries[*position].worker], Worker::Optimize(_));
        let runs: Vec<usize> = (0..self.entries.len()).filter(is_optimizer).collect();
        self.entries.iter_mut().for_each(|entry| entry.effort = Effort::Whole);
        let mut has_descriptors = false;
        for (earlier, pair) in runs.windows(2).enumerate().filter(|_| self.shares_work) {
            let names: Vec<_> = self.passes().take(pair[1]).skip(pair[0] + 1).map(Pass::name).collect();
            let is_stock = names.iter().all(|&name| Lowering::ALL.iter().any(|stock| stock.name() == name));
            self.entries[pair[0]].effort = match earlier {
                0 => Effort::Interim,
                _ if !is_stock => Effort::Interim,
                _ if names.contains(&Lowering::Addresses.name()) => Effort::BeforeAddresses,
                // Each use of a resource has loaded its own descriptor, and only accesses by one merge.
                _ if has_descriptors => Effort::Interim,
                _ => Effort::BeforeAccesses,
            };
            has_descriptors = !is_stock || names.contains(&Lowering::Descriptors.name());
        }
        for (earlier, &position) in runs.iter().enumerate() {
            let entry = &self.entries[position];
            if let Worker::Optimize(optimize) = &mut self.workers[entry.worker] {
                optimize.share_work(self.shares_work && earlier > 0, entry.effort != Effort::Whole);
            }
        }
    }
}
