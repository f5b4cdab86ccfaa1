//! Reads numbers, strings and names. Nothing here trusts a length.

use nacre_spirv::Decoration;

use crate::cache::CacheError;
use crate::cache::format::name;
use crate::{Decorations, Hint, Linkage};

pub(super) type Read<T = ()> = Result<T, Box<CacheError>>;

pub(super) struct Input<'a> {
    rest: &'a [u8],
    length: usize,
    pub(super) names: Vec<&'a str>,
    /// Whether the file's version holds reflection.
    pub(super) is_version_2: bool,
}

impl<'a> Input<'a> {
    pub(super) fn new(bytes: &'a [u8], start: usize) -> Self {
        Self {
            rest: &bytes[start..],
            length: bytes.len(),
            names: Vec::with_capacity(32),
            is_version_2: false,
        }
    }

    pub(super) fn remaining(&self) -> usize {
        self.rest.len()
    }

    #[cold]
    pub(super) fn malformed(&self, cause: &'static str) -> Box<CacheError> {
        Box::new(CacheError::Malformed { offset: self.length - self.rest.len(), cause })
    }

    #[inline(always)]
    pub(super) fn wide(&mut self) -> Read<u64> {
        match self.rest {
            [byte @ ..0x80, rest @ ..] => {
                self.rest = rest;
                Ok((*byte).into())
            }
            [low, high @ ..0x80, rest @ ..] => {
                self.rest = rest;
                Ok(u64::from(low & 0x7f) | u64::from(*high) << 7)
            }
            _ => self.long(),
        }
    }

    fn long(&mut self) -> Read<u64> {
        let mut number = 0;
        for (index, &byte) in self.rest.iter().take(10).enumerate() {
            number |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 && (index < 9 || byte <= 1) {
                self.rest = &self.rest[index + 1..];
                return Ok(number);
            }
        }
        Err(self.malformed("a number is cut short or too long"))
    }

    #[inline]
    fn narrow<T: TryFrom<u64>>(&self, number: u64) -> Read<T> {
        number.try_into().map_err(|_| self.malformed("a number is too large"))
    }

    #[inline]
    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Read<T> {
        let number = self.wide()?;
        self.narrow(number)
    }

    #[inline]
    pub(super) fn flag(&mut self) -> Read<bool> {
        let number = self.wide()?;
        if number <= 1 { Ok(number == 1) } else { Err(self.malformed("a flag is neither 0 nor 1")) }
    }

    pub(super) fn optional(&mut self) -> Read<Option<u32>> {
        self.wide()?.checked_sub(1).map(|number| self.narrow(number)).transpose()
    }

    /// The number of some things that follow, each of which takes a byte at least.
    #[inline]
    pub(super) fn count(&mut self) -> Read<usize> {
        let count = self.number()?;
        if count <= self.rest.len() {
            Ok(count)
        } else {
            Err(self.malformed("a list is longer than the rest"))
        }
    }

    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let count = self.count()?;
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    #[inline]
    pub(super) fn look_up<T: Copy>(&self, table: &[T], position: usize) -> Read<T> {
        table
            .get(position)
            .copied()
            .ok_or_else(|| self.malformed("it refers to something that it has not defined"))
    }

    /// The entry of `table` at the position that follows.
    #[inline]
    pub(super) fn one_of<T: Copy>(&mut self, table: &[T]) -> Read<T> {
        let position = self.number()?;
        self.look_up(table, position)
    }

    fn characters(&mut self, length: usize) -> Read<&'a str> {
        let (bytes, rest) =
            self.rest.split_at_checked(length).ok_or_else(|| self.malformed("a string is cut short"))?;
        self.rest = rest;
        str::from_utf8(bytes).map_err(|_| self.malformed("a string is not UTF-8"))
    }

    pub(super) fn string(&mut self) -> Read<&'a str> {
        let length = self.number()?;
        self.characters(length)
    }

    pub(super) fn optional_string(&mut self) -> Read<Option<Box<str>>> {
        self.number::<usize>()?.checked_sub(1).map(|length| Ok(self.characters(length)?.into())).transpose()
    }

    pub(super) fn optional_name<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Read<Option<T>> {
        let spelling = match self.wide()? {
            name::DEFAULT => return Ok(None),
            name::NEW => self.string().inspect(|&spelling| self.names.push(spelling))?,
            known => self.look_up(&self.names, self.narrow(known - name::KNOWN)?)?,
        };
        let unknown = || Box::new(CacheError::UnknownName(spelling.chars().take(100).collect()));
        meaning(spelling).map(Some).ok_or_else(unknown)
    }

    pub(super) fn name<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Read<T> {
        self.optional_name(meaning)?.ok_or_else(|| self.malformed("a name is missing"))
    }

    pub(super) fn hint(&mut self) -> Read<Hint> {
        Ok(self.optional_name(Hint::from_name)?.unwrap_or(Hint::Unspecified))
    }

    pub(super) fn linkage(&mut self) -> Read<Linkage> {
        Ok(self.optional_name(Linkage::from_name)?.unwrap_or(Linkage::Internal))
    }

    pub(super) fn decorations(&mut self) -> Read<Decorations> {
        let (mut decorations, mut last) = (Decorations::default(), None);
        for _ in 0..self.count()? {
            let decoration = Decoration(self.number()?);
            if last.replace(decoration) >= Some(decoration) {
                return Err(self.malformed("decorations are out of order"));
            }
            decorations.set(decoration, self.number()?);
        }
        if self.is_version_2 {
            for _ in 0..self.count()? {
                decorations.add_string(Decoration(self.number()?), self.string()?);
            }
        }
        Ok(decorations)
    }
}
