//! The tree seen as a graph, for a back end that lays out blocks and places reconvergence.

use crate::{Block, Body, Construct, SideTable, Terminator};

/// Why control goes from one block to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EdgeKind {
    /// From a header to the start of an arm.
    Enter,
    /// To the merge block of the innermost construct.
    Merge,
    /// To the merge block of a construct that is further out.
    Exit,
    /// To the start of a loop.
    Back,
    /// From one arm of a switch to the next.
    Fallthrough,
}

/// An edge of the control-flow graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// Where it starts.
    pub from: Block,
    /// Where it leads.
    pub to: Block,
    /// Why.
    pub kind: EdgeKind,
    /// Which operand of the phis of `to` belongs to it.
    pub operand: usize,
    /// Whether `from` has other successors and `to` other predecessors, so that neither can hold
    /// the moves for the phis. Only an edge into a case that is also fallen into can be critical.
    pub is_critical: bool,
}

/// The control-flow graph of a body, and where the invocations that part at a branch meet again.
///
/// The order of [`Body::blocks`] is a reverse postorder of this graph.
#[derive(Clone, Debug)]
pub struct ControlFlow {
    edges: Vec<Edge>,
    returns: Vec<Block>,
    merge_points: SideTable<Construct, Option<Block>>,
    is_sealed: SideTable<Construct, bool>,
}

impl Body {
    /// The control-flow graph, with merge points.
    pub fn control_flow(&self) -> &ControlFlow {
        self.analyses.of_control_flow().control_flow.get_or_init(|| ControlFlow::new(self))
    }
}

impl ControlFlow {
    fn new(body: &Body) -> Self {
        let (mut edges, mut returns) = (Vec::new(), Vec::new());
        // The outermost target of a jump in each construct, where `None` is the caller.
        let mut reach: SideTable<Construct, Option<Construct>> = body.constructs().map(Some).collect();
        for from in body.blocks() {
            let (kind, target) = match body.terminator(from) {
                Terminator::Enter(construct) => {
                    let arms = body.arms(construct);
                    edges.extend(arms.iter().map(|&to| {
                        let is_critical = arms.len() > 1 && body.predecessors(to).len() > 1;
                        Edge { from, to, kind: EdgeKind::Enter, operand: 0, is_critical }
                    }));
                    continue;
                }
                Terminator::Unreachable => continue,
                Terminator::Break(target) if body.parent(from) == Some(target) => {
                    (EdgeKind::Merge, Some(target))
                }
                Terminator::Break(target) => (EdgeKind::Exit, Some(target)),
                Terminator::Continue(target) => (EdgeKind::Back, Some(target)),
                Terminator::Fallthrough => (EdgeKind::Fallthrough, body.parent(from)),
                Terminator::Return => (EdgeKind::Exit, None),
            };
            match body.jump(from) {
                Some((to, operand)) => edges.push(Edge { from, to, kind, operand, is_critical: false }),
                None => returns.push(from),
            }
            if let Some(parent) = body.parent(from) {
                reach[parent] = reach[parent].min(target);
            }
        }
        let outer = |construct| body.parent(body.header(construct));
        for construct in body.constructs().rev() {
            if let Some(outer) = outer(construct) {
                reach[outer] = reach[outer].min(reach[construct]);
            }
        }
        let is_sealed: SideTable<Construct, bool> =
            body.constructs().map(|this| reach[this] == Some(this)).collect();
        let mut merge_points = body.construct_table(None);
        for construct in body.constructs() {
            merge_points[construct] = if is_sealed[construct] {
                Some(body.merge(construct)).filter(|&merge| body.is_reachable(merge))
            } else {
                outer(construct).and_then(|outer| merge_points[outer])
            };
        }
        Self { edges, returns, merge_points, is_sealed }
    }

    /// Every edge, in the order of the blocks where they start.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The edges that start at `block`.
    pub fn edges_from(&self, block: Block) -> &[Edge] {
        let rest = &self.edges[self.edges.partition_point(|edge| edge.from < block)..];
        &rest[..rest.partition_point(|edge| edge.from == block)]
    }

    /// The blocks that return.
    pub fn returns(&self) -> &[Block] {
        &self.returns
    }

    /// Whether the only way out of `construct` is to its merge block, short of ending the invocation.
    pub fn is_sealed(&self, construct: Construct) -> bool {
        self.is_sealed[construct]
    }

    /// A block at which all the invocations that entered `construct` are together again, unless
    /// they have ended: the merge block of the innermost sealed construct, this one included.
    /// There is none if they meet only in the caller, or never.
    pub fn merge_point(&self, construct: Construct) -> Option<Block> {
        self.merge_points[construct]
    }
}
