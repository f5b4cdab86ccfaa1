//! Jumps, and the detours that stand for those which SPIR-V lacks.
//!
//! SPIR-V can only leave the innermost loop or switch, or repeat the innermost loop. Any other exit
//! takes a detour: it leaves the innermost one, and a phi at that merge block says where it is
//! going, so that tests there send it on. Nothing else runs on the way, so every reconvergence
//! point stays where it was.
//!
//! ```text
//! ^outer: loop {                          loop {
//!   loop { if %c { break ^outer } }   =>    loop { if %c { break } }
//!   ...                                     %leaving = phi true, false
//! }                                         if %leaving { break }
//! ```

use nacre_ir::{Block, Construct, Role};
use nacre_spirv::Op;

use super::frames::{Frames, Target, destination, direct_targets, reach};
use super::phis::Phis;
use super::plan::Form;
use crate::function::values::Values;
use crate::graph::{Exit, Route, Successor};
use crate::number::{Id, Shape, Words};

pub(super) struct Jumps<'c, 'a, 'm> {
    pub(super) values: &'c mut Values<'a, 'm>,
    pub(super) frames: &'c mut Frames,
    pub(super) phis: &'c mut Phis,
}

/// What tells the edges into a merge block apart.
#[derive(Clone, Copy)]
enum Routes {
    /// All pass on, to one target.
    Same,
    /// A phi that is true for those which pass on, all to one target.
    Flag(Id),
    /// A phi of each one's target's number.
    Numbers(Id),
}

impl Jumps<'_, '_, '_> {
    /// Adds the edge for the jump that ends `block` to the current node.
    pub(super) fn jump(&mut self, block: Block) -> Successor {
        let body = self.values.body;
        let (end, edge) = body.jump(block).expect("the block ends with a jump");
        let (node, route) = match (Target::of(body, block), body.role(end)) {
            (Some(target), _) => match self.detour(block, target) {
                Some(passed) => {
                    self.frames[passed].passing.insert(target);
                    (self.frames[passed].merge, Route::To(target.number()))
                }
                None => (destination(self.frames, body, target).0, Route::Arrived),
            },
            (None, Role::Arm(switch, arm)) => {
                (self.frames[switch].arms[arm as usize].expect("each case has a node"), Route::Arrived)
            }
            (None, _) => unreachable!("a block falls through to a case"),
        };
        let operands = self.phis.send(self.values, self.frames, (end, edge), route != Route::Arrived);
        self.values.code.graph.edge(node, route, operands)
    }

    /// The construct that a jump from `block` has to leave on its way to `target`, if any.
    fn detour(&self, block: Block, target: Target) -> Option<Construct> {
        let (reach, form) =
            (reach(self.frames, self.values.body, block), self.frames[target.construct()].form);
        let is_direct = match target {
            // Only its own arms leave a plain selection, and only a continue construct's end repeats.
            Target::Merge(_) => form == Form::Selection,
            Target::Repeat(_) => form != Form::Loop(None),
        };
        reach.breakable.filter(|_| !is_direct && direct_targets(self.frames, reach).all(|to| to != target))
    }

    /// Sends on the detours that pass through a construct's merge block, which is the current node,
    /// and goes on where the others do.
    pub(super) fn dispatch(&mut self, construct: Construct) {
        let (body, mut passing) = (self.values.body, std::mem::take(&mut self.frames[construct].passing));
        let any_arrive = || self.values.code.graph.edges().iter().any(|edge| edge.route == Route::Arrived);
        let (routes, any_arrive) = match passing.len() {
            0 => return,
            1 if !any_arrive() => (Routes::Same, false),
            1 => (Routes::Flag(self.route_phi(Shape::BOOL)), true),
            _ => {
                let any_arrive = any_arrive();
                (Routes::Numbers(self.route_phi(Shape::INT)), any_arrive)
            }
        };
        let reach = reach(self.frames, body, body.merge(construct));
        for target in direct_targets(self.frames, reach) {
            if passing.remove(&target) {
                let (node, block) = destination(self.frames, body, target);
                let operands = self.phis.arrive(self.values, self.frames, block);
                let to = self.values.code.graph.edge(node, Route::Arrived, operands);
                self.send(to, routes, Some(target), any_arrive || !passing.is_empty());
            }
        }
        let (Some(first), Some(breakable)) = (passing.first(), reach.breakable) else { return };
        let onward = match routes {
            Routes::Numbers(id) if passing.len() > 1 => Route::Computed(id),
            _ => Route::To(first.number()),
        };
        let frame = &mut self.frames[breakable];
        // The smaller set moves, so that deep nests stay cheap.
        if frame.passing.len() < passing.len() {
            std::mem::swap(&mut frame.passing, &mut passing);
        }
        frame.passing.extend(passing);
        let to = self.values.code.graph.edge(frame.merge, onward, Words::new());
        self.send(to, routes, None, any_arrive);
    }

    /// Ends the current node with a branch for those that go to `target`, or with none for all that
    /// have not arrived. If `others_remain`, they go on in a new node.
    fn send(&mut self, to: Successor, routes: Routes, target: Option<Target>, others_remain: bool) {
        let code = &mut self.values.code;
        let condition = match routes {
            Routes::Flag(id) if others_remain => id,
            Routes::Numbers(id) if others_remain => {
                let (op, number) = target.map_or((Op::INotEqual, 0), |target| (Op::IEqual, target.number()));
                let (ty, number) = (code.module.number_type(Shape::BOOL), code.module.index(number));
                code.op(op, ty, &[id, number])
            }
            _ => return code.graph.end(Exit::Branch(to)),
        };
        let (here, next) = (code.graph.current(), code.node());
        let otherwise = code.graph.plain_edge(next);
        code.graph.end(Exit::Conditional { condition, then: to, otherwise });
        code.graph.open(next, here);
    }

    fn route_phi(&mut self, shape: Shape) -> Id {
        let code = &mut self.values.code;
        let (ty, id) = (code.module.number_type(shape), code.module.fresh());
        code.graph.add_phi(ty, id, |route| match route {
            Route::Arrived => code.module.constant(shape, &[0]),
            Route::To(number) => {
                code.module.constant(shape, &[if shape == Shape::BOOL { 1 } else { number.into() }])
            }
            Route::Computed(id) => id,
        });
        id
    }
}
