//! Runs plans beside the graphs that they are made for.

use super::plan::{Step, plan};
use crate::graph::Lists;

fn graph_of(lists: impl IntoIterator<Item = Vec<u32>>) -> Lists {
    let mut graph = Lists::default();
    lists.into_iter().for_each(|list| graph.push(list));
    graph
}

fn opens(step: Step) -> bool {
    matches!(step, Step::OpenScope | Step::OpenLoop | Step::OpenBranch(_) | Step::OpenDispatch)
}

/// For each step, where the constructs around it open.
fn nests(steps: &[Step]) -> Vec<Vec<usize>> {
    let mut open = Vec::new();
    let nest = |(position, &step): (usize, &Step)| {
        let around = open.clone();
        if opens(step) {
            open.push(position);
        } else if step == Step::Close {
            open.pop().unwrap();
        }
        around
    };
    steps.iter().enumerate().map(nest).collect()
}

/// Takes random branches, and checks that the plan gets to the block that the graph does.
fn walk(graph: &Lists, steps: &[Step], random: &mut fastrand::Rng) {
    let nests = nests(steps);
    let inside = |start: usize, wanted: &dyn Fn(Step) -> bool| {
        (start..steps.len()).find(|&at| nests[at].last() == Some(&start) && wanted(steps[at])).unwrap()
    };
    let (mut at, mut expected, mut index, mut chosen) = (0, 0, 0, None);
    for _ in 0..300 {
        at = 1 + match steps[at] {
            Step::Block(block) => {
                assert_eq!(block, expected);
                if graph.of(block).is_empty() {
                    return;
                }
                index = random.u32(..graph.of(block).len() as u32);
                expected = graph.of(block)[index as usize];
                at
            }
            Step::OpenScope | Step::OpenLoop => at,
            Step::OpenBranch(_) => inside(at, &|step| step == Step::Arm(index)),
            Step::OpenDispatch => {
                let wanted = chosen.take().unwrap();
                inside(at, &|step| matches!(step, Step::Case { block, .. } if block == wanted))
            }
            Step::Choose(block) => {
                chosen = Some(block);
                at
            }
            Step::Break(depth) => inside(nests[at][depth as usize], &|step| step == Step::Close),
            Step::Continue(depth) => {
                assert_eq!(steps[nests[at][depth as usize]], Step::OpenLoop);
                nests[at][depth as usize]
            }
            step => panic!("control ran into {step:?}"),
        };
    }
}

#[test]
fn a_plan_takes_the_same_paths_as_its_graph_and_copies_no_block() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut irreducible = 0;
    for round in 0..1500 {
        let count = 2 + round % 23;
        let graph = graph_of((0..count).map(|_| {
            let edges = [0, 1, 1, 2, 2, 2, 2, 4][random.u32(..8) as usize];
            let mut targets: Vec<u32> = (0..edges).map(|_| random.u32(..count)).collect();
            targets.sort_unstable();
            targets.dedup();
            targets
        }));
        let steps = plan(&graph).unwrap();
        let blocks = steps.iter().filter(|step| matches!(step, Step::Block(_))).count();
        assert_eq!(blocks, graph.reverse_postorder(0).len());
        irreducible += usize::from(steps.contains(&Step::OpenDispatch));
        (0..3).for_each(|_| walk(&graph, &steps, &mut random));
    }
    assert!(irreducible > 100, "only {irreducible} graphs were irreducible");
}

#[test]
fn nested_loops_with_several_exits_need_no_dispatch() {
    let steps = plan(&graph_of([vec![1], vec![2, 5], vec![3, 1], vec![2, 4], vec![5], vec![]])).unwrap();
    assert!(!steps.iter().any(|step| matches!(step, Step::Choose(_) | Step::OpenDispatch)));
    let nests = nests(&steps);
    let loops_around = |block| {
        let position = steps.iter().position(|&step| step == Step::Block(block)).unwrap();
        nests[position].iter().filter(|&&start| steps[start] == Step::OpenLoop).count()
    };
    assert_eq!([0, 1, 2, 3, 4, 5].map(loops_around), [0, 1, 2, 2, 0, 0]);
}

#[test]
fn a_long_run_of_early_exits_stays_shallow() {
    let count = 20_000;
    let graph = graph_of((0..=count).map(|block| match count - block {
        0 => vec![],
        1 => vec![count],
        _ => vec![block + 1, count],
    }));
    let depths = plan(&graph).unwrap().into_iter().scan(0, |depth, step| {
        *depth += i32::from(opens(step)) - i32::from(step == Step::Close);
        Some(*depth)
    });
    assert!(depths.max().unwrap() < 40);
}
