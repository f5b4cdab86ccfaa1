//! Mutations that keep an input's structure, so that many get past the reader to the passes.

use super::random::EDGES;
use super::{Form, Random};

impl Random {
    /// Removes, repeats or moves one of `rows`.
    fn shuffle<T: Clone>(&mut self, rows: &mut Vec<T>) {
        let (from, anywhere) = (self.below(rows.len()), self.below(rows.len()));
        let to = if self.below(2) == 0 { anywhere } else { (from + self.below(9)).saturating_sub(4) };
        let Some(row) = rows.get(from).cloned() else { return };
        let choice = self.below(3);
        if choice != 0 {
            rows.remove(from);
        }
        if choice != 1 {
            rows.insert(to.min(rows.len()), row);
        }
    }
}

fn words(bytes: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    const HEADER: usize = 5;
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (header, mut rest) = words.split_at_checked(HEADER)?;
    let mut rows = Vec::new();
    while let Some(first) = rest.first() {
        let (row, after) = rest.split_at((*first as usize >> 16).clamp(1, rest.len()));
        rows.push(row.to_vec());
        rest = after;
    }
    let (at, donor) = (random.below(rows.len()), random.pick(&rows)?.clone());
    let row = &mut rows[at];
    let operand = (1 + random.below(row.len() - 1)).min(row.len() - 1);
    match random.below(12) {
        0..3 => row[operand] = *random.pick(&donor[1..])?,
        3 | 4 => row[operand] = row[operand].wrapping_add(random.below(7) as u32).wrapping_sub(3),
        5 => row[operand] = *random.pick(&EDGES)?,
        6 => row[0] = row[0].wrapping_add(random.below(9) as u32).wrapping_sub(4),
        7 => row[0] = donor[0],
        8 if row.len() > 1 && random.below(2) == 0 => _ = row.pop(),
        8 => row.push(*random.pick(&donor)?),
        _ => random.shuffle(&mut rows),
    }
    for row in &mut rows {
        row[0] = row[0] & 0xffff | (row.len() as u32) << 16;
    }
    Some(header.iter().chain(rows.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect())
}

fn is_in_token(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_%@$#^-".contains(letter)
}

/// Tokens of one class can often stand for each other.
fn class(token: &str) -> char {
    match token.chars().next() {
        _ if token.starts_with("Op") => 'O',
        Some('0'..='9' | '-') => '0',
        Some('a'..='z') => 'a',
        Some('A'..='Z') => 'A',
        other => other.unwrap_or(' '),
    }
}

fn text(bytes: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let source = str::from_utf8(bytes).ok()?;
    if random.below(4) == 0 {
        let mut lines: Vec<&str> = source.lines().collect();
        random.shuffle(&mut lines);
        return Some(lines.join("\n").into_bytes());
    }
    let code = source.lines().filter(|line| !line.trim_start().starts_with([';', '/']));
    let tokens: Vec<&str> = code
        .flat_map(|line| line.split(|letter| !is_in_token(letter)))
        .filter(|token| !token.is_empty())
        .collect();
    let old = *random.pick(&tokens)?;
    let peers: Vec<&str> = tokens.iter().copied().filter(|&token| class(token) == class(old)).collect();
    let new = match (class(old), random.below(3)) {
        ('0', 0) => random.pick(&EDGES)?.to_string(),
        ('a', 0) if nacre::ir::AluOp::from_name(old).is_some() => {
            random.pick(nacre::ir::AluOp::ALL)?.to_string()
        }
        _ => random.pick(&peers)?.to_string(),
    };
    if random.below(8) == 0 {
        return Some(source.replace(old, &new).into_bytes());
    }
    let start = old.as_ptr().addr() - source.as_ptr().addr();
    Some([&source[..start], &new, &source[start + old.len()..]].concat().into_bytes())
}

fn numbers(bytes: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let (mut bytes, other) = (bytes.to_vec(), *random.pick(bytes)?);
    let at = random.below(bytes.len());
    match random.below(6) {
        0 => bytes[at] = other,
        1 => bytes[at] ^= 1 << random.below(8),
        2 => bytes[at] = bytes[at].wrapping_add(1),
        3 => bytes[at] = bytes[at].wrapping_sub(4),
        4 => bytes[at] = *random.pick(&EDGES)? as u8,
        _ => random.shuffle(&mut bytes),
    }
    Some(bytes)
}

impl Form {
    /// `bytes` with one or two changes, which `seed` chooses.
    pub fn mutate(self, bytes: &[u8], seed: u64) -> Vec<u8> {
        let change = match self {
            Self::Binary => words,
            Self::Assembly | Self::Text => text,
            Self::Cache => numbers,
        };
        let mut random = Random(seed.wrapping_mul(0xd6e8_feb8_6659_fd93));
        (0..=random.below(4) / 3)
            .fold(bytes.to_vec(), |bytes, _| change(&bytes, &mut random).unwrap_or(bytes))
    }

    /// Mutates the first `size` bytes of `buffer` and gives their new size, which is within `limit`.
    /// Every other time it declines, and leaves the choice to the fuzzer.
    pub fn mutate_in(self, buffer: &mut [u8], size: usize, limit: usize, seed: u32) -> Option<usize> {
        let mutant = seed.is_multiple_of(2).then(|| self.mutate(&buffer[..size], seed.into()))?;
        buffer.get_mut(..limit)?.get_mut(..mutant.len())?.copy_from_slice(&mutant);
        Some(mutant.len())
    }
}
