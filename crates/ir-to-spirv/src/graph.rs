//! The SPIR-V blocks of a function, here called nodes, with their edges, phis and dominators.
//!
//! A node goes through three stages. It is *added* as soon as something has to name it. It is
//! *opened* once every forward edge into it is known, which fixes its dominator and its place in the
//! output. It is *ended* with an [`Exit`]. Instructions can join it even after that, ahead of the exit.

use nacre_ir::analysis::DominatorTree;
use nacre_ir::{DenseHandle, Handle, SideTable};
use nacre_spirv::{LoopControl, Op, SelectionControl, Writer};

use crate::number::{Id, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node(u32);

impl Node {
    pub(crate) const ENTRY: Self = Self(0);
}

impl Handle for Node {
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl DenseHandle for Node {
    fn from_index(index: usize) -> Self {
        Self(index as u32)
    }
}

/// Where the invocations on an edge are going, if that is further than the edge's end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    Arrived,
    /// To the target of this number.
    To(u32),
    /// To the target whose number this id holds.
    Computed(Id),
}

pub(crate) struct Edge {
    from: Node,
    pub(crate) route: Route,
    /// What the phis at its end take, in their order. By the time that the graph is finished, there
    /// is one for each.
    pub(crate) operands: Words,
}

/// The end of an edge. Only [`Graph::edge`] makes one, so an exit cannot branch along an edge that
/// the phis and the dominators do not know.
#[derive(Clone, Copy)]
pub(crate) struct Successor(Node);

/// The merge instruction of a node that heads a construct.
#[derive(Clone, Copy)]
pub(crate) enum Heading {
    Selection { merge: Node, control: SelectionControl },
    Loop { merge: Node, continuing: Node, control: LoopControl },
}

pub(crate) enum Exit {
    Branch(Successor),
    Conditional {
        condition: Id,
        then: Successor,
        otherwise: Successor,
    },
    /// A case's value takes two words if the selector `is_wide`.
    Switch {
        selector: Id,
        is_wide: bool,
        default: Successor,
        cases: Vec<(u64, Successor)>,
    },
    /// An instruction that names no node, such as a return.
    Leave(Op, Words),
}

struct Phi {
    ty: Id,
    id: Id,
}

#[derive(Default)]
struct NodeData {
    label: Id,
    edges: Vec<Edge>,
    phis: Vec<Phi>,
    instructions: Writer,
    heading: Option<Heading>,
    /// None is `OpUnreachable`.
    exit: Option<Exit>,
}

pub(crate) struct Graph {
    nodes: SideTable<Node, NodeData>,
    /// The open nodes, in the order that they are written in.
    order: Vec<Node>,
    dominators: DominatorTree<Node>,
    current: Node,
    /// Whether an edge passes through a node. Until one does, dominance is as in the IR.
    has_detours: bool,
}

impl Graph {
    /// A graph of its entry, which is open.
    pub(crate) fn new(label: Id) -> Self {
        Self {
            nodes: vec![NodeData { label, ..NodeData::default() }].into(),
            order: vec![Node::ENTRY],
            dominators: DominatorTree::new(),
            current: Node::ENTRY,
            has_detours: false,
        }
    }

    pub(crate) fn add(&mut self, label: Id) -> Node {
        self.nodes.push(NodeData { label, ..NodeData::default() })
    }

    /// Continues in a node, all of whose forward edges are known. One that nothing leads to counts
    /// as dominated by `header`.
    pub(crate) fn open(&mut self, node: Node, header: Node) {
        if self.dominators.add(node, self.nodes[node].edges.iter().map(|edge| edge.from)).is_none() {
            self.dominators.attach(node, header);
        }
        self.order.push(node);
        self.current = node;
    }

    pub(crate) fn current(&self) -> Node {
        self.current
    }

    /// Goes to a node that was opened earlier, and gives the one to come back to.
    pub(crate) fn revisit(&mut self, node: Node) -> Node {
        std::mem::replace(&mut self.current, node)
    }

    /// Whether the current node may use an id from `home`, whose value dominates the use in the IR.
    pub(crate) fn sees(&self, home: Node) -> bool {
        !self.has_detours || self.dominators.dominates(home, self.current)
    }

    /// Whether every path to the current node leads through `home`.
    pub(crate) fn follows(&self, home: Node) -> bool {
        home == self.current || self.dominators.dominates(home, self.current)
    }

    pub(crate) fn instructions(&mut self) -> &mut Writer {
        &mut self.nodes[self.current].instructions
    }

    /// Adds an edge from the current node.
    pub(crate) fn edge(&mut self, to: Node, route: Route, operands: Words) -> Successor {
        self.has_detours |= route != Route::Arrived;
        self.nodes[to].edges.push(Edge { from: self.current, route, operands });
        Successor(to)
    }

    /// Adds an edge to a node without phis.
    pub(crate) fn plain_edge(&mut self, to: Node) -> Successor {
        self.edge(to, Route::Arrived, Words::new())
    }

    /// The edges into the current node.
    pub(crate) fn edges(&self) -> &[Edge] {
        &self.nodes[self.current].edges
    }

    /// Adds a phi to the current node. `fill` gives its operand on each edge that brings none.
    pub(crate) fn add_phi(&mut self, ty: Id, id: Id, mut fill: impl FnMut(Route) -> Id) {
        let node = &mut self.nodes[self.current];
        node.phis.push(Phi { ty, id });
        for edge in node.edges.iter_mut().filter(|edge| edge.operands.len() < node.phis.len()) {
            edge.operands.push(fill(edge.route));
        }
    }

    /// Takes the operands off the current node's edge if it has only one, which then needs no phis.
    pub(crate) fn take_only_operands(&mut self) -> Option<Words> {
        match &mut self.nodes[self.current].edges[..] {
            [] => Some(Words::new()),
            [only] => Some(std::mem::take(&mut only.operands)),
            _ => None,
        }
    }

    pub(crate) fn head(&mut self, heading: Heading) {
        self.nodes[self.current].heading = Some(heading);
    }

    /// Ends the current node, unless an instruction has ended the invocation in it.
    pub(crate) fn end(&mut self, exit: Exit) {
        let own = &mut self.nodes[self.current].exit;
        debug_assert!(matches!(own, None | Some(Exit::Leave(..))), "a node is ended once");
        own.get_or_insert(exit);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.nodes[self.current].exit.is_some()
    }

    /// Writes the nodes, with `locals` at the start of the first.
    pub(crate) fn finish(mut self, mut locals: Writer, words: &mut Writer) {
        debug_assert_eq!(self.order.len(), self.nodes.bound(), "every node is opened");
        for &node in &self.order {
            let data = &self.nodes[node];
            words.instruction(Op::Label, &[data.label]);
            words.append(&mut locals);
            for (position, Phi { ty, id }) in data.phis.iter().enumerate() {
                let mut phi = words.begin(Op::Phi);
                phi.word(*ty).word(*id);
                for edge in &data.edges {
                    phi.word(edge.operands[position]).word(self.nodes[edge.from].label);
                }
            }
            words.append(&mut self.nodes[node].instructions);
            self.write_exit(&self.nodes[node], words);
        }
    }

    fn write_exit(&self, data: &NodeData, words: &mut Writer) {
        let label = |node: Node| self.nodes[node].label;
        match data.heading {
            Some(Heading::Selection { merge, control }) => {
                words.instruction(Op::SelectionMerge, &[label(merge), control.0]);
            }
            Some(Heading::Loop { merge, continuing, control }) => {
                words.instruction(Op::LoopMerge, &[label(merge), label(continuing), control.0]);
            }
            None => {}
        }
        match &data.exit {
            Some(Exit::Branch(to)) => words.instruction(Op::Branch, &[label(to.0)]),
            Some(Exit::Conditional { condition, then, otherwise }) => {
                words.instruction(Op::BranchConditional, &[*condition, label(then.0), label(otherwise.0)]);
            }
            Some(Exit::Switch { selector, is_wide, default, cases }) => {
                let mut switch = words.begin(Op::Switch);
                switch.word(*selector).word(label(default.0));
                for &(value, to) in cases {
                    switch.words(&[value as u32, (value >> 32) as u32][..1 + usize::from(*is_wide)]);
                    switch.word(label(to.0));
                }
            }
            Some(Exit::Leave(op, operands)) => words.instruction(*op, operands),
            None => words.instruction(Op::Unreachable, &[]),
        }
    }
}
