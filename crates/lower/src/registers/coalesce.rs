//! Gives each phi a register, and shares it with those of its operands that are never live with it.

use std::cmp::Reverse;

use nacre_ir::{
    Block, Body, ConstructKind, Globals, Operation, PassError, SideTable, Source, Swizzle, Target,
    Terminator, Value, ValueType,
};

use super::copies::{CopySource, RegisterCopy, ordered};
use super::stretches::{Stretches, stretches};
use crate::common::unsupported;

/// The virtual registers that stand for a body's phis, and the copies that are left.
///
/// A back end that selects instructions straight from SSA can use this in place of the pass `leave-ssa`.
/// An instruction's result may have the register of an operand that it reads for the last time.
///
/// ```
/// use nacre_ir::{Block, Module, Target};
/// use nacre_lower::Registers;
///
/// let module: Module = "nacre 1
///     fn @count(%limit: 32) -> 32 {
///       loop {
///         %i = phi entry: 0, back: %next
///         %done = uge %i, %limit
///         if %done { break }
///         %next = iadd %i, 1
///       }
///       return %i
///     }"
/// .parse()?;
/// let body = module.functions().bodies().next().unwrap();
/// let registers = Registers::new(module.globals(), body, &Target::minimal())?;
/// // The counter is set before the loop, and then counts in place.
/// assert_eq!((registers.count(), registers.copies(Block::ENTRY).len()), (1, 1));
/// assert_eq!(body.blocks().map(|block| registers.copies(block).len()).sum::<usize>(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Registers {
    of_values: SideTable<Value, Option<u32>>,
    /// The type of each, and whether one for the whole subgroup will do.
    kinds: Vec<(ValueType, bool)>,
    copies: SideTable<Block, Vec<RegisterCopy>>,
}

/// The only block that `block` leads to, and which operand of its phis belongs to that edge.
fn next_phis(body: &Body, block: Block) -> Option<(Block, usize)> {
    match body.terminator(block) {
        Terminator::Enter(construct) => {
            (body.kind(construct) == ConstructKind::Loop).then(|| (block.next(), 0))
        }
        _ => body.jump(block),
    }
}

/// For each value that a subgroup can keep in one register, the stretch of code in which the same
/// invocations stay together. Sharing a register across two of those would let one arm of a divergent
/// branch overwrite what the other still needs.
fn uniform_regions(globals: &Globals, body: &Body, target: &Target) -> SideTable<Value, Option<Block>> {
    let mut of_values = body.value_table(None);
    if !target.uniform_registers {
        return of_values;
    }
    let (divergence, mut regions) = (body.divergence_on(globals, target), body.block_table(Block::ENTRY));
    for block in body.blocks() {
        regions[block] = match body.parent(block) {
            Some(construct) if divergence.is_divergent_construct(construct) => body.list_start(block),
            Some(construct) => regions[body.header(construct)],
            None => Block::ENTRY,
        };
    }
    for block in body.blocks() {
        let arrive_together =
            body.predecessors(block).iter().all(|&from| !divergence.is_divergent_jump(from));
        for value in body.instructions(block) {
            let stays_uniform = || {
                body.users()
                    .of(value)
                    .iter()
                    .all(|place| !divergence.is_divergent_at(value, place.block(body)))
            };
            let is_uniform = !divergence.is_divergent(value)
                && (arrive_together || body.operation(value) != Operation::Phi);
            of_values[value] = (is_uniform && stays_uniform()).then_some(regions[block]);
        }
    }
    of_values
}

fn root(parents: &mut SideTable<Value, Option<Value>>, mut value: Value) -> Value {
    while let Some(parent) = parents[value] {
        (parents[value], value) = (parents[parent].or(Some(parent)), parent);
    }
    value
}

impl Registers {
    /// Coalesces the phis of `body`. If the target has uniform registers, no register is shared by a
    /// uniform value and one that is not.
    ///
    /// # Errors
    /// If an arm of a `switch` has a phi, whose copies would have no block to go in. `lower-control-flow`
    /// leaves none.
    pub fn new(globals: &Globals, body: &Body, target: &Target) -> Result<Self, PassError> {
        let mut edges: Vec<(Block, Value, Source)> = Vec::new();
        for (block, phi) in body.blocks().flat_map(|block| body.phis(block).map(move |phi| (block, phi))) {
            for (&from, &source) in body.predecessors(block).iter().zip(body.operands(phi)) {
                if next_phis(body, from).is_none() {
                    return unsupported(
                        "registers for a phi in an arm of a branch: lower control flow first",
                    );
                }
                edges.push((from, phi, source));
            }
        }
        let (mut live, regions, mut parents) =
            (stretches(body), uniform_regions(globals, body, target), body.value_table(None));
        let is_whole = |source: Source| !body.ty(source.value).is_number() || body.whole(source).is_some();
        // The copies that run most often get the first chance to go.
        let mut wanted: Vec<_> =
            edges.iter().filter(|it| is_whole(it.2) && body.block(it.2.value).is_some()).collect();
        wanted.sort_by_key(|it| Reverse(body.loops().depth(it.0)));
        for &(_, phi, source) in wanted.into_iter().filter(|it| regions[it.1] == regions[it.2.value]) {
            let mut pair = [phi, source.value].map(|value| root(&mut parents, value));
            pair.sort_by_key(|&value| live[value].as_ref().map(Stretches::len));
            let (Some(few), Some(many)) = (&live[pair[0]], &live[pair[1]]) else { continue };
            let overlaps = |(&start, &end): (&u32, &u32)| {
                many.range(..end).next_back().is_some_and(|(_, &other_end)| other_end > start)
            };
            if pair[0] != pair[1] && !few.iter().any(overlaps) {
                let few = live[pair[0]].take().into_iter().flatten();
                live[pair[1]].get_or_insert_default().extend(few);
                parents[pair[0]] = Some(pair[1]);
            }
        }

        let mut registers = Self {
            of_values: body.value_table(None),
            kinds: Vec::new(),
            copies: body.block_table(Vec::new()),
        };
        for phi in body.blocks().flat_map(|block| body.phis(block)) {
            registers.of_values[root(&mut parents, phi)].get_or_insert_with(|| {
                registers.kinds.push((body.ty(phi), regions[phi].is_some()));
                registers.kinds.len() as u32 - 1
            });
        }
        body.values()
            .for_each(|value| registers.of_values[value] = registers.of_values[root(&mut parents, value)]);
        for (from, phi, source) in
            edges.into_iter().filter(|it| body.operation(it.2.value) != Operation::Undef)
        {
            let Some(to) = registers.of(phi) else { unreachable!("each phi has a register") };
            let swizzle = if is_whole(source) { Swizzle::WHOLE } else { source.swizzle };
            let source = registers
                .of(source.value)
                .map_or(CopySource::Value(source), |register| CopySource::Register(register, swizzle));
            if source != CopySource::Register(to, Swizzle::WHOLE) {
                registers.copies[from].push(RegisterCopy { to, from: source });
            }
        }
        let Self { kinds, copies, .. } = &mut registers;
        for parallel in copies.values_mut() {
            *parallel = ordered(parallel, |like| {
                kinds.push(kinds[like as usize]);
                kinds.len() as u32 - 1
            });
        }
        Ok(registers)
    }

    /// How many registers there are. They are numbered from 0.
    pub fn count(&self) -> u32 {
        self.kinds.len() as u32
    }

    /// The register that holds `value`, if it is a phi or shares one's register.
    pub fn of(&self, value: Value) -> Option<u32> {
        self.of_values.get(value).copied().flatten()
    }

    /// The type of what a register holds.
    pub fn ty(&self, register: u32) -> ValueType {
        self.kinds[register as usize].0
    }

    /// Whether one register for the whole subgroup will do.
    pub fn is_uniform(&self, register: u32) -> bool {
        self.kinds[register as usize].1
    }

    /// The moves at the end of `block`, before its jump, in order.
    pub fn copies(&self, block: Block) -> &[RegisterCopy] {
        &self.copies[block]
    }
}
