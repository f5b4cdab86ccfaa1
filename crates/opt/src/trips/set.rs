//! Sets of integers, as a few ranges.

use arrayvec::ArrayVec;
use nacre_ir::matcher::IntegerRange;
use nacre_ir::{AluOp, Body, Source};

/// What one lane of an integer may be. It may hold more than that, but never less.
#[derive(Clone, Debug)]
pub(crate) struct Set {
    /// Inclusive and unsigned.
    ranges: ArrayVec<(u64, u64), 4>,
    mask: u64,
}

impl Set {
    pub(crate) fn any(bits: u8) -> Self {
        let mask = u64::MAX >> (64 - bits);
        Self { ranges: [(0, mask)].into_iter().collect(), mask }
    }

    /// What is known of the first lane of `source`.
    pub(crate) fn of(body: &Body, source: Source) -> Self {
        let mut set = Self::any(body.ty(source.value).bits());
        if let Some(constant) = body.constant_splat(source) {
            set.keep(constant, constant);
        } else if set.mask > 1 {
            let known = IntegerRange::of(body, source);
            set.keep(*known.unsigned().start(), *known.unsigned().end());
            set.keep(*known.signed().start() as u64, *known.signed().end() as u64);
        }
        set
    }

    pub(super) fn only(&self) -> Option<u64> {
        if let [(first, last)] = self.ranges[..] { (first == last).then_some(first) } else { None }
    }

    pub(super) fn size(&self) -> u128 {
        self.ranges.iter().map(|&(first, last)| u128::from(last - first) + 1).sum()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Keeps what lies from `first` up to `last`, wrapping around.
    fn keep(&mut self, first: u64, last: u64) {
        let (first, last) = (first & self.mask, last & self.mask);
        let pieces = if first <= last { [(first, last), (1, 0)] } else { [(0, last), (first, self.mask)] };
        let common = self
            .ranges
            .iter()
            .flat_map(|range| pieces.map(|piece| (range.0.max(piece.0), range.1.min(piece.1))));
        let common: ArrayVec<_, 8> = common.filter(|range| range.0 <= range.1).collect();
        if let Ok(ranges) = common[..].try_into() {
            self.ranges = ranges;
        }
    }

    /// Keeps each `x` for which comparing `x + offset` with `constant` gives `truth`. The constant
    /// is the comparison's second operand, unless `swapped`.
    pub(super) fn keep_if(&mut self, offset: u64, op: AluOp, constant: u64, swapped: bool, truth: bool) {
        let least = if matches!(op, AluOp::Ilt | AluOp::Ige) { self.mask / 2 + 1 } else { 0 };
        let most = least.wrapping_sub(1) & self.mask;
        let (before, after) = (constant.wrapping_sub(1), constant.wrapping_add(1));
        let range = match op {
            AluOp::Ieq | AluOp::Ine if truth == (op == AluOp::Ieq) => Some((constant, constant)),
            AluOp::Ieq | AluOp::Ine => Some((after, before)),
            AluOp::Ult | AluOp::Ilt | AluOp::Uge | AluOp::Ige => {
                match (truth == matches!(op, AluOp::Ult | AluOp::Ilt), swapped) {
                    (true, false) => (constant != least).then_some((least, before)),
                    (true, true) => (constant != most).then_some((after, most)),
                    (false, false) => Some((constant, most)),
                    (false, true) => Some((least, constant)),
                }
            }
            _ => return,
        };
        match range {
            Some((first, last)) => self.keep(first.wrapping_sub(offset), last.wrapping_sub(offset)),
            None => self.ranges.clear(),
        }
    }
}

#[cfg(test)]
mod tests {
    use nacre_ir::FloatMode;
    use nacre_ir_opcodes::evaluate;

    use super::{AluOp::*, Set};

    #[test]
    fn a_comparison_keeps_exactly_the_bytes_that_pass_it() {
        let edges = [0, 1, 5, 127, 128, 129, 254, 255];
        for op in [Ieq, Ine, Ult, Uge, Ilt, Ige] {
            for (offset, constant) in
                edges.into_iter().flat_map(|offset| edges.map(|constant| (offset, constant)))
            {
                for (swapped, truth) in [(false, false), (false, true), (true, false), (true, true)] {
                    let mut set = Set::any(8);
                    set.keep_if(offset, op, constant, swapped, truth);
                    for byte in 0..256 {
                        let (mut inputs, mut result) = ([&[(byte + offset) & 255][..], &[constant]], [0]);
                        inputs.rotate_left(swapped.into());
                        evaluate(op, 8, &inputs, &mut result, FloatMode::default());
                        let kept = set.ranges.iter().any(|range| (range.0..=range.1).contains(&byte));
                        assert_eq!(kept, (result[0] != 0) == truth, "{op:?} {byte}+{offset}, {constant}");
                    }
                }
            }
        }
    }
}
