//! Where the values that may share a register are live.
//!
//! The code is a line of points. A value starts at the point after its instruction, and ends at the point
//! after its last use. Following each value back from its uses costs the sum of their ranges, which is
//! quadratic if many values cross many blocks. So past a budget, a long range is taken to have no holes:
//! that may cost a copy, but is never wrong.

use std::collections::BTreeMap;

use nacre_ir::analysis::Use;
use nacre_ir::{Block, Body, ConstructKind, Operation, SideTable, Value};

/// The edges that a value may always be followed along, for itself and for each of its uses.
const STEPS_FOR_EACH_USE: usize = 16;
/// The further edges that all the values of a body share: so many for each value, and so many more.
const SHARED_STEPS_FOR_EACH_VALUE: usize = 16;
const SHARED_STEPS: usize = 1 << 15;

/// The stretches in which some values are live: each one's end by its start. They do not overlap.
pub(super) type Stretches = BTreeMap<u32, u32>;

struct Tracer<'a> {
    body: &'a Body,
    /// The point at which each instruction's result starts.
    points: SideTable<Value, u32>,
    /// The point at which each block starts, and that at which it ends.
    spans: SideTable<Block, (u32, u32)>,
    /// The last value that was found live in each block, and up to which point.
    marks: SideTable<Block, Option<(Value, u32)>>,
    pending: Vec<(Block, u32)>,
    reached: Vec<Block>,
    shared_steps: usize,
}

/// Where each phi, and each instruction that a phi reads, is live.
pub(super) fn stretches(body: &Body) -> SideTable<Value, Option<Stretches>> {
    let (mut tracer, mut all) = (Tracer::new(body), body.value_table(None::<Stretches>));
    for phi in body.blocks().flat_map(|block| body.phis(block)) {
        for value in body.operands(phi).iter().map(|it| it.value).chain([phi]) {
            if let (Some(home), None) = (body.block(value), &all[value]) {
                all[value] = Some(tracer.exact(value, home).unwrap_or_else(|| tracer.unbroken(value, home)));
            }
        }
    }
    all
}

impl<'a> Tracer<'a> {
    fn new(body: &'a Body) -> Self {
        let (mut points, mut spans, mut point) = (body.value_table(0), body.block_table((0, 0)), 0);
        for block in body.blocks() {
            let start = point;
            for value in body.instructions(block) {
                point += u32::from(body.operation(value) != Operation::Phi);
                points[value] = point;
            }
            point += 1;
            spans[block] = (start, point);
        }
        let (marks, pending, reached) = (body.block_table(None), Vec::new(), Vec::new());
        let shared_steps = SHARED_STEPS + SHARED_STEPS_FOR_EACH_VALUE * body.value_bound();
        Self { body, points, spans, marks, pending, reached, shared_steps }
    }

    /// The block in which a use needs its value, and up to which point.
    fn need(&self, place: Use) -> (Block, u32) {
        let block = place.block(self.body);
        match place {
            Use::Operand(user, _) if self.body.operation(user) != Operation::Phi => {
                (block, self.points[user])
            }
            _ => (block, self.spans[block].1),
        }
    }

    /// None if it takes too many steps.
    fn exact(&mut self, value: Value, home: Block) -> Option<Stretches> {
        let uses = self.body.users().of(value);
        let mut steps = self.shared_steps + STEPS_FOR_EACH_USE * (uses.len() + 1);
        self.reached.clear();
        self.pending.clear();
        self.pending.push((home, self.points[value] + 1));
        uses.iter().for_each(|&place| self.pending.push(self.need(place)));
        while let Some((block, end)) = self.pending.pop() {
            match &mut self.marks[block] {
                Some((marked, furthest)) if *marked == value => *furthest = end.max(*furthest),
                mark => {
                    *mark = Some((value, end));
                    self.reached.push(block);
                    let before = if block == home { &[] } else { self.body.predecessors(block) };
                    self.shared_steps = self.shared_steps.min(steps.saturating_sub(before.len()));
                    steps = steps.checked_sub(before.len())?;
                    self.pending.extend(before.iter().map(|&from| (from, self.spans[from].1)));
                }
            }
        }
        self.reached.sort_unstable();
        let mut joined: Vec<(u32, u32)> = Vec::new();
        for &block in &self.reached {
            let start = if block == home { self.points[value] } else { self.spans[block].0 };
            let (_, end) = self.marks[block]?;
            match joined.last_mut() {
                Some(last) if last.1 == start => last.1 = end,
                _ => joined.push((start, end)),
            }
        }
        Some(joined.into_iter().collect())
    }

    /// One stretch, up to the last use, or to the end of the loops around that use which the value enters.
    fn unbroken(&self, value: Value, home: Block) -> Stretches {
        let (body, start) = (self.body, self.points[value]);
        let needs = body.users().of(value).iter().map(|&place| self.need(place));
        let (block, end) = needs.fold((home, start + 1), Ord::max);
        let entered = std::iter::successors(body.parent(block), |&inner| body.parent(body.header(inner)))
            .take_while(|&construct| body.header(construct) >= home);
        let outermost = entered.filter(|&construct| body.kind(construct) == ConstructKind::Loop).last();
        [(start, outermost.map_or(end, |construct| self.spans[body.merge(construct)].0))].into()
    }
}

#[cfg(test)]
mod tests {
    use nacre_ir::Module;

    use super::*;

    /// So many values, each read by a phi after all of so many early exits from a loop.
    fn values_across_exits(count: usize) -> Module {
        let each = |line: fn(usize) -> String| (0..count).map(line).collect::<Vec<_>>().join("\n");
        let values = each(|i| format!("%v{i} = iadd %x, {i}"));
        let exits = each(|i| format!("%is{i} = ieq %x, {i}\nif %is{i} {{ return }}"));
        let phis = each(|i| format!("%p{i} = phi entry: %v{i}, back: %x"));
        let code = format!("{values}\nloop {{\n{exits}\nloop {{\n{phis}\nif %is0 {{ break }}\n}}\n}}");
        format!("nacre 1\nfn @f(%x: 32) {{\n{code}\n}}").parse().unwrap()
    }

    #[test]
    fn the_stretches_of_many_values_across_many_exits_are_bounded() {
        let module = values_across_exits(1500);
        let body = module.functions().bodies().next().unwrap();
        let all = stretches(body);
        let count: usize = body.values().filter_map(|value| all[value].as_ref()).map(Stretches::len).sum();
        assert!(count < 1500 * 100, "{count}");
    }

    #[test]
    fn an_unbroken_stretch_holds_the_exact_ones() {
        let module = values_across_exits(3);
        let body = module.functions().bodies().next().unwrap();
        let mut tracer = Tracer::new(body);
        for (value, home) in body.values().filter_map(|value| Some((value, body.block(value)?))) {
            let (start, end) = tracer.unbroken(value, home).pop_first().unwrap();
            let exact = tracer.exact(value, home).unwrap();
            assert!(exact.iter().all(|(&from, &to)| start <= from && to <= end), "{start}..{end}: {exact:?}");
        }
    }
}
