//! Decides where each block goes in the tree.

use nacre_ir::analysis::DominatorTree;

use super::irreducible::entry_sets;
use crate::graph::Lists;

/// Below this depth a branch keeps both its arms inside it; past it, the larger one moves out.
const COMFORTABLE_DEPTH: u32 = 32;

/// One thing to build. A construct is named by how many others are open around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// The instructions of a block, and its return if it has one.
    Block(u32),
    OpenScope,
    OpenLoop,
    /// Opens the `if` or `switch` that ends this block.
    OpenBranch(u32),
    /// Starts the arm that leads to the successor of this index.
    Arm(u32),
    /// Opens a `switch` on the block that was chosen last.
    OpenDispatch,
    /// Starts the arm of a dispatch that leads to `block`.
    Case {
        block: u32,
        default: bool,
    },
    /// Says where the next dispatch goes.
    Choose(u32),
    Break(u32),
    Continue(u32),
    Close,
}

/// The steps for a function whose blocks have these distinct successors, and start with block 0.
/// There are none if irreducible cycles are nested so deep that finding them is too much work.
pub(super) fn plan(successors: &Lists) -> Option<Vec<Step>> {
    let shape = match Shape::new(successors, &[]) {
        Some(shape) => shape,
        None => Shape::new(successors, &entry_sets(successors)?)?,
    };
    Some(Planner::new(&shape, successors).run())
}

#[derive(Clone, Copy)]
enum Node {
    Start,
    Block(u32),
    Dispatch,
}

/// A reducible graph, numbered in reverse postorder.
struct Shape {
    nodes: Vec<Node>,
    successors: Lists,
    predecessors: Lists,
    dominators: DominatorTree<u32>,
}

impl Shape {
    /// The graph with a dispatch in front of each set of blocks, unless it is irreducible.
    fn new(blocks: &Lists, sets: &[Vec<u32>]) -> Option<Self> {
        let count = blocks.len() as u32;
        let mut way_in: Vec<u32> = (0..count).collect();
        for (dispatch, set) in (count..).zip(sets) {
            set.iter().for_each(|&block| way_in[block as usize] = dispatch);
        }
        let mut graph = Lists::default();
        (0..count).for_each(|block| graph.push(blocks.of(block).iter().map(|&to| way_in[to as usize])));
        sets.iter().for_each(|set| graph.push(set.iter().copied()));
        let start = graph.len() as u32;
        graph.push([0]);

        let order = graph.reverse_postorder(start);
        let mut numbers = vec![0; graph.len()];
        (0..).zip(&order).for_each(|(number, &node)| numbers[node as usize] = number);
        let mut successors = Lists::default();
        order.iter().for_each(|&node| successors.push(graph.of(node).iter().map(|&to| numbers[to as usize])));
        let all = 0..order.len() as u32;
        let predecessors = successors.reversed(all.clone());

        // Back edges change no dominator of a reducible graph, and in no other do all lead to one.
        let mut dominators = DominatorTree::with_capacity(order.len());
        for node in all.clone().skip(1) {
            let earlier = predecessors.of(node).iter().copied().filter(|&from| from < node);
            dominators.add(node, earlier)?;
        }
        for node in all {
            let mut latches = predecessors.of(node).iter().filter(|&&from| from >= node);
            if latches.any(|&from| !dominators.dominates(node, from)) {
                return None;
            }
        }
        let kind = |&node: &u32| match node {
            _ if node < count => Node::Block(node),
            _ if node == start => Node::Start,
            _ => Node::Dispatch,
        };
        Some(Self { nodes: order.iter().map(kind).collect(), successors, predecessors, dominators })
    }

    fn is_header(&self, node: u32) -> bool {
        self.predecessors.of(node).last().is_some_and(|&from| from >= node)
    }

    fn is_join(&self, node: u32) -> bool {
        self.predecessors.of(node).get(1).is_some_and(|&from| from < node)
    }

    /// For each node, the header of the innermost loop around it other than its own, or else 0.
    fn enclosing_loops(&self) -> Vec<u32> {
        let count = self.nodes.len() as u32;
        let mut enclosing = vec![0; self.nodes.len()];
        // Leads to the outermost loop that is known so far to hold a node.
        let mut collapsed: Vec<u32> = (0..count).collect();
        let mut pending = Vec::new();
        for header in (0..count).rev() {
            pending.extend(self.predecessors.of(header).iter().filter(|&&from| from > header));
            while let Some(mut node) = pending.pop() {
                while collapsed[node as usize] != node {
                    collapsed[node as usize] = collapsed[collapsed[node as usize] as usize];
                    node = collapsed[node as usize];
                }
                if node != header {
                    collapsed[node as usize] = header;
                    enclosing[node as usize] = header;
                    pending.extend(self.predecessors.of(node).iter().filter(|&&from| from < node));
                }
            }
        }
        enclosing
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Right where its one predecessor goes to it.
    Inline,
    /// After the branch of this node, its immediate dominator.
    AfterBranch(u32),
    /// After the loop of this header, the outermost one that it is an exit of.
    AfterLoop(u32),
}

enum Task {
    /// A node with the loop that it heads, at a depth.
    Node(u32, u32),
    /// A node within that loop, at a depth.
    Inside(u32, u32),
    /// The way to a node's successor of an index, at a depth.
    Jump(u32, u32, u32),
    Close,
}

struct Planner<'a> {
    shape: &'a Shape,
    blocks: &'a Lists,
    places: Vec<Place>,
    after_branch: Lists,
    after_loop: Lists,
    /// How many nodes each one dominates.
    weights: Vec<u32>,
    /// The construct whose end leads to each node, and the loop that starts with it.
    exits: Vec<u32>,
    loops: Vec<u32>,
    tasks: Vec<Task>,
    steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    fn new(shape: &'a Shape, blocks: &'a Lists) -> Self {
        let count = shape.nodes.len();
        let enclosing = shape.enclosing_loops();
        let mut nest = DominatorTree::with_capacity(count);
        let mut places = vec![Place::Inline; count];
        for node in 1..count as u32 {
            let (around, dominator) = (enclosing[node as usize], shape.dominators.parent(node));
            nest.attach(node, around);
            let left = if shape.is_header(dominator) { dominator } else { enclosing[dominator as usize] };
            if left != around {
                places[node as usize] = Place::AfterLoop(nest.ancestor(left, nest.depth(around) + 1));
            } else if shape.is_join(node) {
                places[node as usize] = Place::AfterBranch(dominator);
            }
        }
        let mut weights = vec![1; count];
        for node in (1..count).rev() {
            weights[shape.dominators.parent(node as u32) as usize] += weights[node];
        }
        let placed = |owner: fn(Place) -> Option<u32>| {
            Lists::group(count, (0..).zip(&places).filter_map(|(node, &place)| Some((owner(place)?, node))))
        };
        Self {
            after_branch: placed(
                |place| if let Place::AfterBranch(node) = place { Some(node) } else { None },
            ),
            after_loop: placed(|place| if let Place::AfterLoop(node) = place { Some(node) } else { None }),
            shape,
            blocks,
            places,
            weights,
            exits: vec![0; count],
            loops: vec![0; count],
            tasks: vec![Task::Node(shape.successors.of(0)[0], 0)],
            steps: Vec::with_capacity(4 * count),
        }
    }

    fn run(mut self) -> Vec<Step> {
        let mut followers = Vec::new();
        while let Some(task) = self.tasks.pop() {
            followers.clear();
            match task {
                Task::Node(node, depth) if self.shape.is_header(node) => {
                    followers.extend(self.after_loop.of(node));
                    let depth = self.open(Step::OpenLoop, &followers, depth);
                    self.loops[node as usize] = depth - 1;
                    self.tasks.push(Task::Inside(node, depth));
                }
                Task::Node(node, depth) | Task::Inside(node, depth) => {
                    self.branch(node, depth, &mut followers)
                }
                Task::Jump(node, index, depth) => self.jump(node, index, depth),
                Task::Close => self.steps.push(Step::Close),
            }
        }
        self.steps
    }

    /// Opens a construct that the first follower comes after, inside a scope for each of the
    /// others. Returns the depth within it.
    fn open(&mut self, construct: Step, followers: &[u32], mut depth: u32) -> u32 {
        for (position, &follower) in followers.iter().enumerate().rev() {
            self.exits[follower as usize] = depth;
            self.tasks.push(Task::Node(follower, depth));
            if position > 0 {
                self.steps.push(Step::OpenScope);
                self.tasks.push(Task::Close);
                depth += 1;
            }
        }
        self.steps.push(construct);
        self.tasks.push(Task::Close);
        depth + 1
    }

    fn branch(&mut self, node: u32, mut depth: u32, followers: &mut Vec<u32>) {
        let successors = self.shape.successors.of(node);
        let construct = match self.shape.nodes[node as usize] {
            Node::Block(block) => {
                self.steps.push(Step::Block(block));
                Step::OpenBranch(block)
            }
            _ => Step::OpenDispatch,
        };
        if successors.len() > 1 {
            // A run of early exits stays flat, rather than each holding all the rest.
            if self.after_branch.of(node).is_empty() || depth > COMFORTABLE_DEPTH {
                let inline =
                    successors.iter().filter(|&&to| to > node && self.places[to as usize] == Place::Inline);
                followers.extend(inline.max_by_key(|&&to| self.weights[to as usize]));
                followers.iter().for_each(|&to| self.places[to as usize] = Place::AfterBranch(node));
            }
            followers.extend(self.after_branch.of(node));
            depth = self.open(construct, followers, depth);
        }
        self.tasks.extend((0..successors.len() as u32).rev().map(|index| Task::Jump(node, index, depth)));
    }

    fn jump(&mut self, node: u32, index: u32, depth: u32) {
        let successors = self.shape.successors.of(node);
        let target = successors[index as usize];
        match (self.shape.nodes[node as usize], self.shape.nodes[target as usize]) {
            (Node::Block(from), kind) => {
                let to = self.blocks.of(from)[index as usize];
                self.steps.extend((successors.len() > 1).then_some(Step::Arm(index)));
                self.steps.extend(matches!(kind, Node::Dispatch).then_some(Step::Choose(to)));
            }
            (_, Node::Block(block)) => {
                self.steps.push(Step::Case { block, default: index as usize + 1 == successors.len() });
            }
            _ => unreachable!("a dispatch leads to blocks"),
        }
        if target <= node {
            self.steps.push(Step::Continue(self.loops[target as usize]));
        } else if self.places[target as usize] == Place::Inline {
            self.tasks.push(Task::Node(target, depth));
        } else {
            self.steps.push(Step::Break(self.exits[target as usize]));
        }
    }
}
