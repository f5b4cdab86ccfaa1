//! Keeps variables in memory where their phis would outgrow the function.
//!
//! A thousand variables that are live across a thousand exits of a loop take a million operands.
//! A write costs at most an operand for each edge into the joins of the constructs around it, so
//! this adds those up. No real shader comes near the budget, and nearly all are told so at once.

use nacre_ir::{
    AddressSpace, Block, Body, Construct, ConstructKind, Deref, Function, Intrinsic, Module, Operation,
    SideTable, Terminator, Value, Variable,
};

use super::{Fate, Survey, Usage};

/// The operands that any module may have.
const FREE_OPERANDS: u64 = 1 << 18;
/// Past that, the operands that a variable may have for each access to it.
const OPERANDS_PER_ACCESS: u64 = 16;
/// A module with no more blocks than this has few edges around any write.
const FEW_BLOCKS: usize = 64;

/// The edges into the joins around each place of a function.
#[derive(Clone, Debug, Default)]
struct Edges {
    /// Of each construct and those around it.
    around: SideTable<Construct, u64>,
    returns: u64,
    /// The most that are around a place in it or in its callees, with the returns.
    within: u64,
    /// The most that are around a call of it.
    outside: u64,
}

impl Edges {
    fn at(&self, body: &Body, block: Block) -> u64 {
        body.parent(block).map_or(0, |construct| self.around[construct])
    }
}

/// What the accesses to one variable add up to.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    accesses: u64,
    written_leaves: u64,
    operands: u64,
    /// The function, and the first and last block that access it, if it is a local.
    span: Option<(Function, Block, Block)>,
}

fn calls(body: &Body) -> impl Iterator<Item = (Block, Function)> {
    body.values().filter_map(|value| match body.operation(value) {
        Operation::Call(callee) => Some((body.block(value)?, callee)),
        _ => None,
    })
}

fn variable_of(body: &Body, mut pointer: Value) -> Option<Variable> {
    loop {
        match body.operation(pointer) {
            Operation::Deref(Deref::Member(_) | Deref::Element) => pointer = body.operand(pointer, 0),
            Operation::Variable(variable) => return Some(variable),
            _ => return None,
        }
    }
}

impl Survey {
    fn bodies<'a>(&self, module: &'a Module) -> impl DoubleEndedIterator<Item = (Function, &'a Body)> {
        self.order
            .iter()
            .filter_map(|&function| Some((function, module.functions()[function].body.as_ref()?)))
    }

    /// The edges of each function, and how many there are in all.
    fn count_edges(&self, module: &Module) -> (SideTable<Function, Edges>, u64) {
        let (mut all, mut total) = (module.functions().table(Edges::default()), 0);
        for (function, body) in self.bodies(module) {
            let returns = body.blocks().filter(|&block| body.terminator(block) == Terminator::Return).count();
            let mut edges = Edges { returns: returns.saturating_sub(1) as u64, ..Edges::default() };
            total += edges.returns;
            for construct in body.constructs() {
                let has_inner_joins =
                    matches!(body.kind(construct), ConstructKind::Loop | ConstructKind::Switch);
                let arms = body.arms(construct).iter().filter(|_| has_inner_joins);
                let joins =
                    arms.copied().chain([body.merge(construct)]).map(|join| body.predecessors(join).len());
                let own = joins.filter(|&count| count > 1).sum::<usize>() as u64;
                edges.around.push(edges.at(body, body.header(construct)) + own);
                total += own;
            }
            let deepest = calls(body).map(|(block, callee)| edges.at(body, block) + all[callee].within);
            edges.within = edges.returns + deepest.chain(edges.around.values().copied()).max().unwrap_or(0);
            all[function] = edges;
        }
        for (function, body) in self.bodies(module).rev() {
            for (block, callee) in calls(body) {
                let here = all[function].outside + all[function].returns + all[function].at(body, block);
                all[callee].outside = all[callee].outside.max(here);
            }
        }
        (all, total)
    }

    fn tally(&self, module: &Module, edges: &SideTable<Function, Edges>) -> SideTable<Variable, Tally> {
        let (globals, mut tallies) = (module.globals(), SideTable::<Variable, Tally>::new());
        for (function, body) in self.bodies(module) {
            for (value, block) in body.values().filter_map(|value| Some((value, body.block(value)?))) {
                let operation = body.operation(value);
                if !matches!(operation, Operation::Intrinsic(_) | Operation::Call(_)) {
                    continue;
                }
                for (index, pointer) in body.operands(value).iter().map(|it| it.value).enumerate() {
                    let variable = variable_of(body, pointer).filter(|&it| self.fate(it) == Fate::Promoted);
                    let Some((variable, (space, pointee))) = variable.zip(body.ty(pointer).pointer()) else {
                        continue;
                    };
                    let (tally, own) = (tallies.entry(variable), &edges[function]);
                    let mut around = own.at(body, block);
                    if space == AddressSpace::Function {
                        let (_, first, last) = tally.span.unwrap_or((function, block, block));
                        tally.span = Some((function, first.min(block), last.max(block)));
                    } else {
                        around += own.outside + own.returns;
                    }
                    let writes = match operation {
                        Operation::Call(callee) => {
                            around += edges[callee].within;
                            self.parameters[callee].get(index).is_some_and(|it| it.contains(Usage::WRITTEN))
                        }
                        _ => index == 0 && operation != Operation::Intrinsic(Intrinsic::LOAD),
                    };
                    let leaves = globals.types().leaves(pointee);
                    tally.accesses = tally.accesses.saturating_add(leaves);
                    if writes {
                        tally.written_leaves = tally.written_leaves.saturating_add(leaves);
                        tally.operands = tally.operands.saturating_add(around.saturating_mul(leaves));
                    }
                }
            }
        }
        tallies
    }

    /// Takes the promotion back from the costly variables, if all together pass the budget.
    pub(super) fn limit_phis(&mut self, module: &Module) {
        if self.bodies(module).map(|it| it.1.blocks().len()).sum::<usize>() <= FEW_BLOCKS
            || self.fates.values().all(|&fate| fate != Fate::Promoted)
        {
            return;
        }
        let (edges, total) = self.count_edges(module);
        let size: u64 = self.bodies(module).map(|it| it.1.value_bound() as u64).sum();
        if self.order.iter().all(|&function| edges[function].within.saturating_mul(size) <= FREE_OPERANDS) {
            return;
        }
        let (mut costly, mut excess) = (Vec::new(), 0u64);
        let tallies = self.tally(module, &edges);
        for (variable, tally) in
            module.globals().variables().filter_map(|it| Some((it.0, tallies.get(it.0)?)))
        {
            let allowed = tally.accesses.saturating_mul(OPERANDS_PER_ACCESS);
            if tally.operands <= allowed {
                continue;
            }
            // A temporary needs no phi in the constructs that hold all its accesses.
            let spared = tally.span.map_or(0, |(function, first, last)| {
                let body = module.functions()[function].body.as_ref().expect("it has an access");
                let mut around =
                    std::iter::successors(body.parent(first), |&it| body.parent(body.header(it)));
                around.find(|&it| body.contains(it, last)).map_or(0, |it| edges[function].around[it])
            });
            let leaves = module.globals().types().leaves(module.globals()[variable].ty);
            let operands = tally.operands.saturating_sub(spared.saturating_mul(tally.written_leaves));
            let operands = operands.min(total.saturating_mul(leaves));
            if operands > allowed {
                costly.push(variable);
                excess = excess.saturating_add(operands - allowed);
            }
        }
        if excess > FREE_OPERANDS {
            costly.into_iter().for_each(|variable| self.fates[variable] = Fate::Kept);
        }
    }
}
