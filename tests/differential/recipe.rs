//! What proptest generates and shrinks: a list of steps, any of which makes a valid program.

use proptest::collection::vec;
use proptest::prelude::*;

/// One statement. A compound one takes the next `span` steps for its body, so deleting it leaves
/// that body in its place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    /// Decides what the statement is.
    pub(crate) seed: u32,
    pub(crate) span: u8,
    /// How deep its expressions may be.
    pub(crate) depth: u8,
}

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// Decides the features, the variables and the input.
    pub(crate) seed: u32,
    /// Each may call those before it.
    pub(crate) functions: Vec<Vec<Step>>,
    pub(crate) main: Vec<Step>,
}

pub(crate) fn recipes() -> impl Strategy<Value = Recipe> {
    let seed = || any::<u32>().no_shrink();
    let step = || (seed(), 0..14u8, 0..4u8).prop_map(|(seed, span, depth)| Step { seed, span, depth });
    (vec(step(), 1..40), vec(vec(step(), 0..12), 0..3), seed()).prop_map(|(main, functions, seed)| Recipe {
        seed,
        functions,
        main,
    })
}

/// The choices that one seed stands for.
#[derive(Clone, Debug)]
pub(crate) struct Choices(fastrand::Rng);

impl Choices {
    pub(crate) fn new(seed: u32) -> Self {
        Self(fastrand::Rng::with_seed(seed.into()))
    }

    pub(crate) fn next(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub(crate) fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub(crate) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// One of the items, more often a late one.
    pub(crate) fn recent<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        let reach = if self.chance(65) { items.len().min(3) } else { items.len() };
        (reach > 0).then(|| items[items.len() - 1 - self.below(reach)])
    }

    pub(crate) fn weighted<T: Copy>(&mut self, items: &[(usize, T)]) -> T {
        let mut left = self.below(items.iter().map(|item| item.0).sum());
        let chosen = items.iter().find(|item| left.checked_sub(item.0).map(|rest| left = rest).is_none());
        chosen.expect("a choice below the total").1
    }

    /// An integer that is likely to matter: small, a power of two, a mask, or an end of a range.
    pub(crate) fn integer(&mut self, bits: u8) -> u64 {
        let power = 1u64 << self.below(bits.into());
        let number = match self.below(12) {
            0..=3 => self.below(3) as u64,
            4 | 5 => self.below(12) as u64,
            6 => power,
            7 => power - 1,
            8 => power.wrapping_neg(),
            9 => self.pick(&[u64::MAX, u64::MAX, 1 << (bits - 1), (1 << (bits - 1)) - 1, 0xff, 0xffff]),
            10 => (self.below(9) as u64).wrapping_neg(),
            _ => self.next(),
        };
        number & u64::MAX >> (64 - bits)
    }
}
