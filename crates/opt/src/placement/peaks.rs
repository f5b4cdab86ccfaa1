//! The live words at each point, kept up to date as values move.

use std::ops::Range;

use nacre_ir::analysis::Point;

/// A tree whose leaves are the points. Changing or searching a range takes logarithmic time.
pub(super) struct Peaks {
    /// The root is 1, and the children of `n` are `2n` and `2n + 1`. A node holds by how much the peak
    /// below it passes the peak below its parent, so the sum up to the root is that peak itself.
    nodes: Vec<i64>,
    /// The index of the first leaf. No range includes that leaf or the last.
    leaves: usize,
}

impl Peaks {
    pub(super) fn new(points: Point, live: impl Fn(Point) -> u32) -> Self {
        let leaves = (points as usize + 2).next_power_of_two();
        let mut peaks = Self { nodes: vec![0; 2 * leaves], leaves };
        (0..points).for_each(|point| peaks.nodes[leaves + 1 + point as usize] = live(point).into());
        (1..leaves).rev().for_each(|node| peaks.lift(node));
        peaks
    }

    #[inline]
    fn lift(&mut self, node: usize) {
        let greater = self.nodes[2 * node].max(self.nodes[2 * node + 1]);
        self.nodes[2 * node] -= greater;
        self.nodes[2 * node + 1] -= greater;
        self.nodes[node] += greater;
    }

    /// The leaves on either side of `points`.
    fn around(&self, points: &Range<Point>) -> (usize, usize) {
        (self.leaves + points.start as usize, self.leaves + points.end as usize + 1)
    }

    pub(super) fn add(&mut self, points: Range<Point>, words: i64) {
        if points.is_empty() || words == 0 {
            return;
        }
        let (mut left, mut right) = self.around(&points);
        while left ^ right != 1 {
            self.nodes[left ^ 1] += if left & 1 == 0 { words } else { 0 };
            self.nodes[right ^ 1] += if right & 1 == 1 { words } else { 0 };
            (left, right) = (left / 2, right / 2);
            self.lift(left);
            self.lift(right);
        }
        while left > 1 {
            left /= 2;
            self.lift(left);
        }
    }

    /// The most words that are live at any of `points`; 0 if there are none.
    pub(super) fn peak(&self, points: Range<Point>) -> i64 {
        const NONE: i64 = i64::MIN / 2;
        if points.is_empty() {
            return 0;
        }
        let ((mut left, mut right), mut from_left, mut from_right) = (self.around(&points), NONE, NONE);
        while left ^ right != 1 {
            from_left = from_left.max(if left & 1 == 0 { self.nodes[left ^ 1] } else { NONE });
            from_right = from_right.max(if right & 1 == 1 { self.nodes[right ^ 1] } else { NONE });
            (left, right) = (left / 2, right / 2);
            (from_left, from_right) = (from_left + self.nodes[left], from_right + self.nodes[right]);
        }
        let above = std::iter::successors(Some(left / 2), |&node| (node > 1).then_some(node / 2));
        from_left.max(from_right) + above.map(|node| self.nodes[node]).sum::<i64>()
    }
}

#[cfg(test)]
mod tests {
    use super::Peaks;

    #[test]
    fn it_agrees_with_a_plain_list() {
        for points in 1..20 {
            let mut plain: Vec<i64> = (0..points).map(|point| point * 7 % 5).collect();
            let mut peaks = Peaks::new(points as u32, |point| plain[point as usize] as u32);
            let ranges = || (0..points as usize).flat_map(|end| (0..=end).map(move |start| start..end + 1));
            for (changed, words) in ranges().zip([3, -2, 1, -3, 2].into_iter().cycle()) {
                peaks.add(changed.start as u32..changed.end as u32, words);
                plain[changed].iter_mut().for_each(|live| *live += words);
                for asked in ranges() {
                    let found = peaks.peak(asked.start as u32..asked.end as u32);
                    assert_eq!(Some(&found), plain[asked].iter().max());
                }
            }
        }
    }
}
