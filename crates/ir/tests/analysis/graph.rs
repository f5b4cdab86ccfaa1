//! Dominance, the graph, loops, users and liveness, each against its definition.

use std::collections::BTreeSet;

use nacre_ir::analysis::{EdgeKind, Use};
use nacre_ir::{AluOp, Block, Body, ConstructKind, Instruction, Operation, Terminator, Value, ValueType};

use crate::{body_of, for_random_bodies, parse};

/// The blocks that control gets to from `start` without passing `avoided`.
fn reached(body: &Body, start: Block, avoided: Option<Block>) -> BTreeSet<Block> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && seen.insert(block) {
            pending.extend(body.successors(block));
        }
    }
    seen
}

#[test]
fn a_dominator_is_on_every_path() {
    for_random_bodies(|body| {
        let (tree, live) = (body.dominance(), reached(body, Block::ENTRY, None));
        for &dominator in &live {
            let bypassed = reached(body, Block::ENTRY, Some(dominator));
            for &block in &live {
                assert_eq!(tree.dominates(dominator, block), !bypassed.contains(&block));
                let mut above = std::iter::successors(Some(block), |&block| tree.immediate_dominator(block));
                let common = above.find(|&above| tree.dominates(above, dominator));
                assert_eq!(Some(tree.common_dominator(dominator, block)), common);
            }
            let children = body.blocks().filter(|&block| tree.immediate_dominator(block) == Some(dominator));
            assert!(tree.children(dominator).eq(children));
            let dominated = body.blocks().filter(|&block| tree.dominates(dominator, block));
            assert_eq!(BTreeSet::from_iter(tree.dominated(dominator).iter().copied()), dominated.collect());
        }
    });
}

#[test]
fn the_graph_has_the_bodys_edges_and_no_path_returns_around_a_merge_point() {
    for_random_bodies(|body| {
        let graph = body.control_flow();
        for block in body.blocks() {
            assert!(graph.edges_from(block).iter().map(|edge| edge.to).eq(body.successors(block)));
            assert_eq!(graph.returns().contains(&block), body.terminator(block) == Terminator::Return);
        }
        for edge in graph.edges() {
            assert_eq!(body.predecessors(edge.to)[edge.operand], edge.from);
            assert_eq!(edge.kind == EdgeKind::Back, edge.to <= edge.from);
            assert_eq!(
                edge.is_critical,
                body.successors(edge.from).count() > 1 && body.predecessors(edge.to).len() > 1
            );
        }
        for construct in body.constructs() {
            let merge = body.merge(construct);
            let to_merge = |exit| body.jump(exit).is_some_and(|(target, _)| target == merge);
            assert_eq!(graph.is_sealed(construct), body.exits(construct).all(to_merge));
            if graph.is_sealed(construct) && body.is_reachable(merge) {
                assert_eq!(graph.merge_point(construct), Some(merge));
            }
            if let Some(point) = graph.merge_point(construct) {
                let before = reached(body, body.header(construct), Some(point));
                assert!(before.iter().all(|block| *block < point && !graph.returns().contains(block)));
            }
        }
    });
}

#[test]
fn loops_nest_as_their_blocks_do() {
    for_random_bodies(|body| {
        let loops = body.loops();
        assert!(
            loops
                .iter()
                .eq(body.constructs().filter(|&construct| body.kind(construct) == ConstructKind::Loop))
        );
        for block in body.blocks() {
            let around: Vec<_> = loops.iter().rev().filter(|&repeat| body.contains(repeat, block)).collect();
            assert_eq!(loops.depth(block) as usize, around.len());
            assert!(std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner)).eq(around));
        }
        for repeat in loops.iter() {
            let latches =
                body.blocks().filter(|&block| body.terminator(block) == Terminator::Continue(repeat));
            assert!(latches.eq(body.latches(repeat).iter().copied()));
        }
    });
}

#[test]
fn users_are_the_operands_turned_around() {
    for_random_bodies(|body| {
        for value in body.values() {
            assert_eq!(body.users().of(value).len(), body.use_count(value) as usize);
            for &place in body.users().of(value) {
                match place {
                    Use::Operand(user, index) => assert_eq!(body.operand(user, index as usize), value),
                    Use::Terminator(block) => assert_eq!(body.block_operand(block), Some(value)),
                }
            }
        }
    });
}

#[test]
fn liveness_solves_the_dataflow_equations() {
    for_random_bodies(|body| {
        let tracked =
            |value: &Value| !matches!(body.operation(*value), Operation::Constant | Operation::Undef);
        let mut live_in = vec![BTreeSet::new(); body.blocks().len()];
        let mut settled = false;
        loop {
            let before = live_in.clone();
            for block in body.blocks().rev() {
                let mut live: BTreeSet<Value> =
                    body.successors(block).flat_map(|next| live_in[next.index()].clone()).collect();
                if let Some((target, edge)) = body.jump(block) {
                    live.extend(body.phis(target).map(|phi| body.operand(phi, edge)).filter(tracked));
                }
                if let Terminator::Enter(construct) = body.terminator(block) {
                    let phis = body.arms(construct).iter().flat_map(|&arm| body.phis(arm));
                    live.extend(phis.map(|phi| body.operand(phi, 0)).filter(tracked));
                }
                assert!(!settled || live.iter().eq(body.liveness().live_out(block)));
                live.extend(body.block_operand(block).filter(tracked));
                for value in body.instructions(block).collect::<Vec<_>>().into_iter().rev() {
                    assert!(!settled || body.is_live_after(value, value) == live.contains(&value));
                    live.remove(&value);
                    if body.operation(value) != Operation::Phi {
                        live.extend(body.operands(value).iter().map(|operand| operand.value).filter(tracked));
                    }
                }
                assert!(!settled || live.iter().eq(body.liveness().live_in(block)));
                live_in[block.index()] = live;
            }
            if settled {
                break;
            }
            settled = before == live_in;
        }
    });
}

#[test]
fn an_edit_drops_only_what_it_makes_stale() {
    let mut body = body_of(&parse("fn @f(%x: 32, %c: 1) { %y = ineg %x; if %c { } }")).clone();
    let (negated, last) = (body.first(Block::ENTRY).unwrap(), body.blocks().last().unwrap());
    assert!(body.users().of(negated).is_empty() && body.liveness().live_in(last).is_empty());
    let tree = body.dominance().dominated(Block::ENTRY).as_ptr();

    let operands = [negated.lane(0)];
    let user =
        body.insert(last, None, Instruction::new(Operation::Alu(AluOp::Inot), ValueType::WORD, &operands));
    assert_eq!(body.users().of(negated), [Use::Operand(user, 0)]);
    assert_eq!(body.liveness().live_in(last), [negated]);
    body.remove(user);
    assert!(body.users().of(negated).is_empty());
    assert_eq!(body.dominance().dominated(Block::ENTRY).as_ptr(), tree);
}

#[test]
fn long_and_deep_bodies_take_no_stack() {
    let work = || {
        let breaks = format!(
            "loop {{\n%i = phi entry: 0, back: %n\n%n = iadd %i, 1\n{}}}",
            "if %c { break }\n".repeat(5000)
        );
        let nest = format!("{}%n = ineg 1\n{}", "loop {\n".repeat(1000), "if %c { break }\n}\n".repeat(1000));
        for code in [breaks, nest] {
            let module = parse(&format!("fn @f(%c: 1) -> 32 {{\n{code}\nreturn %n\n}}"));
            let mut body = body_of(&module).clone();
            let last = body.blocks().last().unwrap();
            let result = body.block_operand(last).unwrap();
            assert!(body.dominance().dominates(body.block(result).unwrap(), last));
            assert!(body.liveness().is_live_in(result, last));
            assert_eq!(body.control_flow().returns(), [last]);
            assert!(body.divergence(module.globals()).is_divergent_at(result, last));
            assert!(body.close_loops(module.globals()));
        }
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
}
