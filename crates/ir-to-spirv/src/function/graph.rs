//! The SPIR-V blocks of a function, here called nodes, with their edges, phis and dominators.

use nacre_ir::{Block, Flags};
use nacre_spirv::{Op, Writer};

use super::Emitter;
use super::value::Carrier;
use crate::output::{Id, Words};

/// Where the invocations on an edge are going, if that is further than the edge's end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Arrived,
    /// To the target of this number.
    To(u32),
    /// To the target whose number this id holds.
    Computed(Id),
}

pub(super) struct Edge {
    pub(super) from: usize,
    pub(super) route: Route,
    /// What the phis take; nothing if the edge only passes through.
    pub(super) operands: Words,
}

#[derive(Default)]
pub(super) struct Node {
    pub(super) label: Id,
    pub(super) edges: Vec<Edge>,
    pub(super) phis: Vec<(Carrier, Id)>,
    /// Its merge instruction and its terminator.
    pub(super) exit: Writer,
    dominator: usize,
    /// A further dominator, placed so that any is reached in logarithmically many steps.
    shortcut: usize,
    depth: u32,
}

impl Emitter<'_, '_> {
    pub(super) fn start(&mut self) {
        self.out.blocks.clear();
        self.out.derived = Default::default();
        self.out.current = self.node();
        self.order.push(0);
    }

    pub(super) fn node(&mut self) -> usize {
        self.nodes.push(Node { label: self.out.fresh(), ..Node::default() });
        self.out.blocks.push(Writer::new());
        self.nodes.len() - 1
    }

    /// Adds an edge from the current node, and gives the label to branch to.
    pub(super) fn edge(&mut self, to: usize, route: Route, operands: Words) -> Id {
        self.nodes[to].edges.push(Edge { from: self.out.current, route, operands });
        self.nodes[to].label
    }

    pub(super) fn plain_edge(&mut self, to: usize) -> Id {
        self.edge(to, Route::Arrived, Words::new())
    }

    pub(super) fn exit(&mut self, op: Op, operands: &[u32]) {
        self.nodes[self.out.current].exit.instruction(op, operands);
    }

    pub(super) fn has_exit(&self) -> bool {
        !self.nodes[self.out.current].exit.words().is_empty()
    }

    /// Continues in a node, all of whose forward edges are known. One that nothing leads to counts
    /// as dominated by `header`.
    pub(super) fn open(&mut self, node: usize, header: usize) {
        let sources = self.nodes[node].edges.iter().map(|edge| edge.from);
        let dominator =
            sources.reduce(|first, second| self.common_dominator(first, second)).unwrap_or(header);
        let above = &self.nodes[dominator];
        let far = &self.nodes[above.shortcut];
        let is_even = above.depth - far.depth == far.depth - self.nodes[far.shortcut].depth;
        let (shortcut, depth) = (if is_even { far.shortcut } else { dominator }, above.depth + 1);
        let opened = &mut self.nodes[node];
        (opened.dominator, opened.shortcut, opened.depth) = (dominator, shortcut, depth);
        self.order.push(node);
        self.out.current = node;
        self.location = None;
    }

    fn dominator_at(&self, mut node: usize, depth: u32) -> usize {
        while self.nodes[node].depth > depth {
            let Node { shortcut, dominator, .. } = self.nodes[node];
            node = if self.nodes[shortcut].depth >= depth { shortcut } else { dominator };
        }
        node
    }

    pub(super) fn dominates(&self, first: usize, second: usize) -> bool {
        self.dominator_at(second, self.nodes[first].depth) == first
    }

    fn common_dominator(&self, first: usize, second: usize) -> usize {
        let depth = self.nodes[first].depth.min(self.nodes[second].depth);
        let (mut first, mut second) = (self.dominator_at(first, depth), self.dominator_at(second, depth));
        while first != second {
            let (left, right) = (&self.nodes[first], &self.nodes[second]);
            let meet = left.shortcut == right.shortcut;
            (first, second) =
                if meet { (left.dominator, right.dominator) } else { (left.shortcut, right.shortcut) };
        }
        first
    }

    /// The ids that the current node's edges give for the phis of `block`.
    pub(super) fn merge_operands(&mut self, block: Block, has_back_edge: bool) -> Words {
        let node = self.out.current;
        let mut ids = Words::new();
        for (index, phi) in self.body.phis(block).enumerate() {
            let carrier = self.carrier(phi);
            ids.push(match &self.nodes[node].edges[..] {
                [] => self.undefined(carrier),
                [only] if !has_back_edge => {
                    only.operands.get(index).copied().unwrap_or_else(|| self.undefined(carrier))
                }
                _ => {
                    let id = self.out.fresh();
                    self.nodes[node].phis.push((carrier, id));
                    let flags = self.body.flags(phi);
                    self.mark(
                        id,
                        if self.body.ty(phi).bits() == 32 { flags } else { flags & Flags::NON_UNIFORM },
                    );
                    id
                }
            });
        }
        ids
    }

    pub(super) fn define_phis(&mut self, block: Block, ids: &[Id]) {
        for (phi, id) in self.body.phis(block).zip(ids) {
            self.values[phi.index()] = (self.carrier(phi).holding(*id), self.out.current);
        }
    }

    pub(super) fn finish(mut self, code: &mut Writer) {
        let labels: Vec<Id> = self.nodes.iter().map(|node| node.label).collect();
        for index in std::mem::take(&mut self.order) {
            let mut node = std::mem::take(&mut self.nodes[index]);
            code.instruction(Op::Label, &[node.label]);
            code.append(&mut self.locals);
            for (position, &(carrier, id)) in node.phis.iter().enumerate() {
                let mut phi = code.begin(Op::Phi);
                phi.word(carrier.ty).word(id);
                for edge in &node.edges {
                    let operand = edge.operands.get(position).copied().filter(|id| *id != 0);
                    phi.word(operand.unwrap_or_else(|| self.undefined(carrier))).word(labels[edge.from]);
                }
            }
            code.append(&mut self.out.blocks[index]);
            if node.exit.words().is_empty() {
                node.exit.instruction(Op::Unreachable, &[]);
            }
            code.append(&mut node.exit);
        }
    }
}
