//! Analyses, which a body computes when they are asked for and keeps until they go stale.
//!
//! Each is a method of [`Body`](crate::Body) and borrows it, so a stale result cannot be used. They
//! all expect a finished, valid body.
//!
//! ```
//! let module = nacre_ir::text::parse(
//!     "nacre 1
//!      fn @count(%limit: 32) -> 32 {
//!        loop {
//!          %i = phi entry: 0, back: %next
//!          %done = uge %i, %limit
//!          if %done { break }
//!          %next = iadd %i, 1
//!        }
//!        return %i
//!      }",
//! )?;
//! let body = module.functions().bodies().next().unwrap();
//! let repeat = body.loops().iter().next().unwrap();
//! let (start, after) = (body.arms(repeat)[0], body.merge(repeat));
//! let counter = body.first(start).unwrap();
//!
//! assert!(body.dominance().dominates(start, after));
//! assert_eq!(body.users().of(counter).len(), 3);
//! assert_eq!(body.liveness().live_in(after), [counter]);
//!
//! // Invocations count in step, but stop at different times.
//! let divergence = body.divergence(module.globals());
//! assert!(!divergence.is_divergent(counter));
//! assert!(divergence.is_divergent_at(counter, after));
//! # Ok::<(), nacre_ir::text::ParseError>(())
//! ```

mod control_flow;
mod divergence;
mod dominance;
mod dominator_tree;
mod info;
mod lcssa;
mod liveness;
mod loops;
mod pressure;
mod users;

use std::num::NonZeroU64;
use std::sync::OnceLock;

pub use control_flow::{ControlFlow, Edge, EdgeKind};
pub use divergence::DivergenceMap;
pub use dominance::Dominance;
pub use dominator_tree::DominatorTree;
pub use info::*;
pub use lcssa::CloseLoops;
pub use liveness::Liveness;
pub use loops::Loops;
pub use pressure::{Point, Pressure};
pub use users::{Use, Users};

/// The analyses that a body has computed. A body that has none pays one test at each change.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cache {
    results: OnceLock<Box<OfControlFlow>>,
    /// See [`Body::stamp`](crate::Body::stamp).
    pub(crate) stamp: Option<NonZeroU64>,
}

#[derive(Clone, Debug, Default)]
struct OfControlFlow {
    dominance: OnceLock<Dominance>,
    control_flow: OnceLock<ControlFlow>,
    loops: OnceLock<Loops>,
    instructions: OnceLock<Box<OfInstructions>>,
}

#[derive(Clone, Debug, Default)]
struct OfInstructions {
    users: OnceLock<Users>,
    liveness: OnceLock<Liveness>,
    divergence: OnceLock<DivergenceMap>,
}

impl Cache {
    fn of_control_flow(&self) -> &OfControlFlow {
        self.results.get_or_init(Box::default)
    }

    fn of_instructions(&self) -> &OfInstructions {
        self.of_control_flow().instructions.get_or_init(Box::default)
    }

    /// Called for every instruction that is added or changed, so it must cost next to nothing.
    #[inline]
    pub(crate) fn instructions_changed(&mut self) {
        self.stamp = None;
        if let Some(results) = self.results.get_mut() {
            clear(&mut results.instructions);
        }
    }

    #[inline]
    pub(crate) fn control_flow_changed(&mut self) {
        self.stamp = None;
        clear(&mut self.results);
    }
}

/// Keeps the code that frees results out of every caller.
#[inline]
fn clear<T>(cell: &mut OnceLock<T>) {
    #[cold]
    #[inline(never)]
    fn free<T>(cell: &mut OnceLock<T>) {
        cell.take();
    }

    if cell.get_mut().is_some() {
        free(cell);
    }
}

/// A list for each of some indices, all in one allocation.
#[derive(Clone, Debug)]
struct Lists<T> {
    ends: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Groups items by their indices, which are below `bound`, and keeps their order.
    fn new(bound: usize, entries: &[(u32, T)]) -> Self {
        let mut ends = vec![0; bound];
        entries.iter().for_each(|&(index, _)| ends[index as usize] += 1);
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut items: Vec<T> = entries.iter().map(|entry| entry.1).collect();
        for &(index, item) in entries {
            items[ends[index as usize]] = item;
            ends[index as usize] += 1;
        }
        Self { ends, items }
    }

    fn get(&self, index: usize) -> &[T] {
        &self.items[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}
