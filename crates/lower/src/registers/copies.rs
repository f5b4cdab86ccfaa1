//! Orders the copies that stand for the phis of one edge, which take their values all at once.

use hashbrown::HashMap;
use nacre_ir::{Source, Swizzle};

/// What a copy reads. It is exhaustive, since a back end has to handle every kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopySource {
    /// A value that has no register, such as a constant.
    Value(Source),
    /// These lanes of a register.
    Register(u32, Swizzle),
}

/// A move at the end of a block. It reads all its lanes before it writes any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterCopy {
    /// The register that it writes.
    pub to: u32,
    /// What it reads.
    pub from: CopySource,
}

impl RegisterCopy {
    /// The register that it reads, if that is not the one that it writes.
    fn other_register(self) -> Option<u32> {
        if let CopySource::Register(from, _) = self.from {
            Some(from).filter(|&from| from != self.to)
        } else {
            None
        }
    }
}

/// Puts `parallel`, whose targets all differ, in an order in which none overwrites what a later one
/// reads. `spare` gives a new register like a given one, to break a cycle with.
pub(super) fn ordered(parallel: &[RegisterCopy], mut spare: impl FnMut(u32) -> u32) -> Vec<RegisterCopy> {
    let mut readers = HashMap::<u32, usize>::new();
    parallel
        .iter()
        .filter_map(|copy| copy.other_register())
        .for_each(|from| *readers.entry(from).or_default() += 1);
    let mut waiting: HashMap<u32, RegisterCopy> = parallel.iter().map(|&copy| (copy.to, copy)).collect();
    let (mut order, mut saved) = (Vec::new(), HashMap::new());
    // Once all that are free have gone, only cycles are left.
    for breaks_cycles in [false, true] {
        for start in parallel.iter().map(|copy| copy.to) {
            if breaks_cycles && waiting.contains_key(&start) {
                let to = *saved.entry(start).insert(spare(start)).get();
                order.push(RegisterCopy { to, from: CopySource::Register(start, Swizzle::WHOLE) });
                readers.remove(&start);
            }
            let mut next = Some(start);
            while let Some(mut copy) = next
                .filter(|to| readers.get(to).is_none_or(|&count| count == 0))
                .and_then(|to| waiting.remove(&to))
            {
                next = copy.other_register();
                if let (Some(from), CopySource::Register(register, _)) = (next, &mut copy.from) {
                    readers.entry(from).and_modify(|count| *count -= 1);
                    *register = saved.get(&from).copied().unwrap_or(from);
                }
                order.push(copy);
            }
        }
    }
    order
}
