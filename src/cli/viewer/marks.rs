//! Which lines a step added and removed.
//!
//! Printing numbers values afresh, so one removed instruction renames all that follow it. Lines are
//! therefore compared with each value standing for the operation that defines it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use nacre::ir::text::Token;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::highlight::Code;

/// The most lines that are aligned in order, which takes quadratic time at worst.
const ALIGNED_LINES: usize = 4000;

/// Two flags for each line of a text.
pub(super) struct Marks {
    /// The text before lacks it.
    pub(super) new: Vec<bool>,
    /// The text after lacks it.
    pub(super) gone: Vec<bool>,
}

impl Marks {
    /// The marks that any of these lines has, as classes of the style sheet.
    pub(super) fn class(&self, lines: Range<usize>) -> &'static str {
        match (self.new[lines.clone()].contains(&true), self.gone[lines].contains(&true)) {
            (true, true) => "new gone",
            (true, false) => "new",
            (false, true) => "gone",
            (false, false) => "",
        }
    }
}

pub(super) fn between<'a>(texts: impl Iterator<Item = &'a Code>) -> Vec<Marks> {
    let keys: Vec<_> = texts.map(keys).collect();
    let unmarked = |keys: &Vec<u64>| Marks { new: vec![false; keys.len()], gone: vec![false; keys.len()] };
    let mut marks: Vec<_> = keys.iter().map(unmarked).collect();
    for (index, [before, after]) in keys.array_windows().enumerate() {
        if before.len().max(after.len()) > ALIGNED_LINES {
            marks[index].gone = unmatched(before, after);
            marks[index + 1].new = unmatched(after, before);
            continue;
        }
        for change in capture_diff_slices(Algorithm::Myers, before, after) {
            if change.tag() != DiffTag::Equal {
                marks[index].gone[change.old_range()].fill(true);
                marks[index + 1].new[change.new_range()].fill(true);
            }
        }
    }
    marks
}

/// For each key, whether `others` has run out of its like.
fn unmatched(keys: &[u64], others: &[u64]) -> Vec<bool> {
    let mut left = HashMap::<u64, isize>::new();
    others.iter().for_each(|key| *left.entry(*key).or_default() += 1);
    keys.iter().map(|key| *left.entry(*key).and_modify(|count| *count -= 1).or_insert(-1) < 0).collect()
}

fn keys(code: &Code) -> Vec<u64> {
    let mut keys = Vec::new();
    let mut operations = HashMap::new();
    for (index, line) in code.lines().enumerate() {
        if code.starts_function(index) {
            operations = HashMap::new();
        }
        let mut hasher = DefaultHasher::new();
        for (token, piece) in line.clone() {
            match token {
                Token::Definition(number) => {
                    operations.insert(
                        number,
                        line.clone().find(|piece| piece.0 == Token::Operation).map(|piece| piece.1),
                    );
                }
                Token::Use(number) => operations.get(&number).hash(&mut hasher),
                Token::Label => {}
                _ if piece.trim().is_empty() => {}
                _ => piece.trim().hash(&mut hasher),
            }
        }
        keys.push(hasher.finish());
    }
    keys
}
