//! Operands: a value, and which of its lanes are read.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::Value;

/// A choice of lanes.
///
/// Up to five lanes are chosen freely. Eight or sixteen are either consecutive or all the same;
/// any other wide shuffle is a `vec8` or `vec16`. That keeps an operand in eight bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Swizzle(u32);

/// Four bits for each of the first five lanes, and then the count.
const FREE_LANES: u8 = 5;
const COUNT_SHIFT: u32 = 24;

/// By count. Nearly every operand is compared with one of these.
static IDENTITIES: [Swizzle; 256] = {
    let (mut all, mut count) = ([Swizzle::WHOLE; 256], 0);
    while count < all.len() {
        all[count] = Swizzle::pack(0x43210, count as u8);
        count += 1;
    }
    all
};

impl Swizzle {
    /// The whole value as it is, whatever its type. It has no count of its own.
    pub const WHOLE: Self = Self(0);

    #[inline]
    const fn pack(nibbles: u32, count: u8) -> Self {
        let kept = if count < FREE_LANES { count } else { FREE_LANES };
        Self(nibbles & ((1 << (4 * kept)) - 1) | (count as u32) << COUNT_SHIFT)
    }

    /// The first `count` lanes in order.
    #[inline]
    pub const fn identity(count: u8) -> Self {
        IDENTITIES[count as usize]
    }

    /// One lane, `count` times.
    #[inline]
    pub const fn splat(lane: u8, count: u8) -> Self {
        Self::pack(0x11111 * (lane as u32 & 15), count)
    }

    /// These lanes, unless there is no such swizzle.
    #[inline]
    pub fn new(lanes: &[u8]) -> Option<Self> {
        if !matches!(lanes.len(), 1..=5 | 8 | 16) || lanes.iter().any(|&lane| lane > 15) {
            return None;
        }
        if lanes.len() > FREE_LANES.into() {
            let step = lanes[1].wrapping_sub(lanes[0]);
            if step > 1 || lanes.windows(2).any(|pair| pair[1] != pair[0] + step) {
                return None;
            }
        }
        let nibbles =
            lanes.iter().take(FREE_LANES.into()).rev().fold(0, |all, &lane| all << 4 | u32::from(lane));
        Some(Self::pack(nibbles, lanes.len() as u8))
    }

    /// How many lanes are read; 0 for [`WHOLE`](Self::WHOLE).
    #[inline]
    pub const fn count(self) -> u8 {
        (self.0 >> COUNT_SHIFT) as u8
    }

    /// The lane that is read in position `position`.
    #[inline]
    pub const fn get(self, position: u8) -> u8 {
        if self.0 == 0 {
            position
        } else if position < FREE_LANES {
            (self.0 >> (4 * position)) as u8 & 15
        } else {
            let (first, second) = (self.0 as u8 & 15, (self.0 >> 4) as u8 & 15);
            if first == second { first } else { first + position }
        }
    }

    /// The lanes that are read, in order.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = u8> + Clone {
        (0..self.count()).map(move |position| self.get(position))
    }

    /// A bit for each lane that is read.
    #[inline]
    pub fn mask(self) -> u16 {
        self.iter().fold(0, |mask, lane| mask | 1 << lane)
    }

    /// What `outer` reads when it is applied to the result of this swizzle.
    #[inline(always)]
    #[must_use]
    pub fn then(self, outer: Self) -> Self {
        if self == Self::WHOLE {
            return outer;
        }
        if outer == Self::WHOLE {
            return self;
        }
        if outer.count() == 1 {
            return Self(u32::from(self.get(outer.0 as u8 & 15)) | 1 << COUNT_SHIFT);
        }
        if self == Self::identity(self.count()) { outer } else { self.compose(outer) }
    }

    fn compose(self, outer: Self) -> Self {
        let positions = 0..outer.count().min(FREE_LANES);
        let nibbles = positions.fold(0, |all, at| all | u32::from(self.get(outer.get(at))) << (4 * at));
        Self::pack(nibbles, outer.count())
    }
}

impl fmt::Debug for Swizzle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

/// A value seen through a swizzle.
///
/// In a body, the operands of ALU instructions list their lanes, and all other operands are
/// [`Swizzle::WHOLE`]. A builder accepts either kind anywhere, and adds a move where it must.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    /// What is read.
    pub value: Value,
    /// Which of its lanes.
    pub swizzle: Swizzle,
}

impl Source {
    /// One lane of this source.
    #[inline]
    #[must_use]
    pub fn lane(self, position: u8) -> Self {
        Self { value: self.value, swizzle: Swizzle(u32::from(self.swizzle.get(position)) | 1 << COUNT_SHIFT) }
    }

    /// One lane of this source, `count` times.
    #[inline]
    #[must_use]
    pub fn splat(self, position: u8, count: u8) -> Self {
        Self { value: self.value, swizzle: Swizzle::splat(self.swizzle.get(position), count) }
    }

    /// This source seen through another swizzle.
    #[inline]
    #[must_use]
    pub fn swizzled(self, outer: Swizzle) -> Self {
        Self { value: self.value, swizzle: self.swizzle.then(outer) }
    }
}

impl Hash for Source {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.swizzle.0) << 32 | self.value.index() as u64);
    }
}

impl From<Value> for Source {
    #[inline]
    fn from(value: Value) -> Self {
        Self { value, swizzle: Swizzle::WHOLE }
    }
}

impl Value {
    /// One lane of this value.
    #[inline]
    pub fn lane(self, lane: u8) -> Source {
        Source::from(self).lane(lane)
    }
}

#[cfg(test)]
mod tests {
    use super::Swizzle;

    #[test]
    fn composing_is_indexing_one_list_by_the_other() {
        let sixteen: Vec<u8> = (0..16).collect();
        let lists: [&[u8]; 8] =
            [&[3], &[1, 0], &[2, 2, 0], &[4, 3, 2, 1, 0], &[1; 8], &sixteen[8..], &sixteen[..8], &sixteen];
        for inner in lists {
            for outer in
                lists.into_iter().filter(|outer| outer.iter().all(|&at| usize::from(at) < inner.len()))
            {
                let expected: Vec<u8> = outer.iter().map(|&at| inner[usize::from(at)]).collect();
                let composed = Swizzle::new(inner).unwrap().then(Swizzle::new(outer).unwrap());
                assert_eq!(composed.iter().collect::<Vec<_>>(), expected);
                assert_eq!(Some(composed), Swizzle::new(&expected));
            }
        }
    }

    #[test]
    fn an_irregular_wide_shuffle_is_no_swizzle() {
        assert_eq!(Swizzle::new(&[0, 1, 2, 3, 4, 5, 7, 6]), None);
        assert_eq!(Swizzle::new(&[0, 1, 2, 3, 4, 5]), None);
    }
}
