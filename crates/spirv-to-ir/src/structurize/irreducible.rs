//! Finds the cycles that can be entered at more than one block.

use crate::graph::Lists;

/// Each level of nesting costs a walk over what is inside it. This many walks over the whole
/// function are allowed, on top of an amount that no small function can use up.
const WALKS: usize = 32;
const FREE_STEPS: usize = 1 << 22;

/// Stands for a node that is not in the region, or whose component is complete.
const DONE: u32 = u32::MAX;

/// The entries of each cycle that has several, or nothing if that is too much work. No block is in
/// two sets, and the graph is reducible once each set is entered through one new node.
pub(super) fn entry_sets(successors: &Lists) -> Option<Vec<Vec<u32>>> {
    let reached = successors.reverse_postorder(0);
    let predecessors = successors.reversed(reached.iter().copied());
    let cost = |nodes: &[u32]| -> usize {
        nodes.iter().map(|&node| 1 + successors.of(node).len() + predecessors.of(node).len()).sum()
    };
    let mut budget = FREE_STEPS + WALKS * cost(&reached);
    let mut numbers = vec![DONE; successors.len()];
    let mut member_of = vec![0; successors.len()];
    let (mut sets, mut regions, mut cycles) = (Vec::new(), vec![reached], 0_u32);
    while let Some(region) = regions.pop() {
        budget = budget.checked_sub(cost(&region))?;
        for cycle in components(successors, &region, &mut numbers) {
            cycles += 1;
            cycle.iter().for_each(|&node| member_of[node as usize] = cycles);
            let (mut entries, inside): (Vec<u32>, Vec<u32>) = cycle.iter().partition(|&&node| {
                node == 0 || predecessors.of(node).iter().any(|&from| member_of[from as usize] != cycles)
            });
            if entries.len() > 1 {
                entries.sort_unstable();
                sets.push(entries);
            }
            regions.push(inside);
        }
    }
    Some(sets)
}

/// The strongly connected components of `region` that have several nodes, by Tarjan's algorithm.
/// `numbers` is all `DONE`, before and after.
fn components(successors: &Lists, region: &[u32], numbers: &mut [u32]) -> Vec<Vec<u32>> {
    const NEW: u32 = DONE - 1;
    region.iter().for_each(|&node| numbers[node as usize] = NEW);
    let (mut found, mut pending, mut path) = (Vec::new(), Vec::new(), Vec::new());
    for &root in region {
        let mut arrived = (numbers[root as usize] == NEW).then_some(root);
        loop {
            if let Some(node) = arrived.take() {
                // A node's number is its place among the pending ones.
                let number = pending.len() as u32;
                numbers[node as usize] = number;
                pending.push(node);
                path.push((number, number, successors.of(node).iter()));
            }
            let Some((number, lowest, edges)) = path.last_mut() else { break };
            match edges.next() {
                Some(&next) if numbers[next as usize] == NEW => arrived = Some(next),
                Some(&next) => *lowest = numbers[next as usize].min(*lowest),
                None => {
                    let (number, lowest) = (*number, *lowest);
                    path.pop();
                    if lowest == number {
                        let component = &pending[number as usize..];
                        component.iter().for_each(|&node| numbers[node as usize] = DONE);
                        found.extend((component.len() > 1).then(|| component.to_vec()));
                        pending.truncate(number as usize);
                    } else if let Some(above) = path.last_mut() {
                        above.1 = above.1.min(lowest);
                    }
                }
            }
        }
    }
    found
}
