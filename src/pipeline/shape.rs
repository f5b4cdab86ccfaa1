//! Changing a pipeline anywhere: inserting, replacing and removing passes.

use std::fmt;

use nacre_ir::Pass;

use super::{Effort, Entry, Pipeline, Reserved, Worker, passes};
use crate::Error;

/// Which of the passes that share a name. The optimizer and some lowerings run in several rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Occurrence {
    /// Each of them.
    Every,
    /// The first.
    First,
    /// The last.
    Last,
    /// The one that has this many before it.
    Nth(usize),
    /// Those in this [round](Pipeline::rounds).
    InRound(usize),
}

impl fmt::Display for Occurrence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Every => formatter.write_str("anywhere"),
            Self::First => formatter.write_str("at its first place"),
            Self::Last => formatter.write_str("at its last place"),
            Self::Nth(before) => write!(formatter, "with {before} of its name before it"),
            Self::InRound(round) => write!(formatter, "in round {round}"),
        }
    }
}

/// Where a pass goes. If that is several places, the one pass runs at each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place<'a> {
    /// Just before a pass of this name, in its round.
    Before(&'a str, Occurrence),
    /// Just after a pass of this name, in its round.
    After(&'a str, Occurrence),
    /// Where a pass of this name is, which is removed. The new pass counts as the old one for those
    /// that [require](Pass::requires) it.
    InsteadOf(&'a str, Occurrence),
    /// Before all the passes of a [round](Pipeline::rounds).
    StartOfRound(usize),
    /// After all the passes of a [round](Pipeline::rounds).
    EndOfRound(usize),
    /// After all passes.
    End,
}

impl Pipeline {
    /// How many rounds there are. A round is one run of the optimizer and the passes that follow it.
    /// They are counted from 0, and keep their numbers when passes are inserted and removed.
    pub fn rounds(&self) -> usize {
        self.rounds
    }

    /// The passes of a round, in order.
    pub fn round(&self, round: usize) -> impl Iterator<Item = &dyn Pass> {
        self.entries
            .iter()
            .zip(self.passes())
            .filter(move |(entry, _)| entry.round == round)
            .map(|(_, pass)| pass)
    }

    /// Adds a pass at a place.
    ///
    /// ```
    /// use nacre::{Occurrence, Pipeline, Place, ir::Target, lower::Lowering};
    ///
    /// let mut pipeline = Pipeline::for_target(Target::minimal());
    /// pipeline.insert(Place::After("optimize", Occurrence::InRound(2)), Lowering::Copies)?;
    /// assert_eq!(pipeline.round(2).nth(1).map(|pass| pass.name()), Some("lower-copies"));
    /// # Ok::<(), nacre::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the pipeline has no such place. It is then unchanged.
    pub fn insert(&mut self, place: Place<'_>, pass: impl Pass + 'static) -> Result<&mut Self, Error> {
        self.put(place, Worker::Other(Box::new(pass)))
    }

    /// Keeps a place for a pass called `name`, which each call of [`run_with`](Self::run_with) lends.
    ///
    /// # Errors
    /// As for [`insert`](Self::insert).
    pub fn reserve(&mut self, place: Place<'_>, name: &'static str) -> Result<&mut Self, Error> {
        self.put(place, Worker::Reserved(Reserved(name)))
    }

    /// Adds a pass before the first one called `name`.
    ///
    /// # Errors
    /// If the pipeline has none of that name.
    pub fn insert_before(&mut self, name: &str, pass: impl Pass + 'static) -> Result<&mut Self, Error> {
        self.insert(Place::Before(name, Occurrence::First), pass)
    }

    /// Adds a pass after the first one called `name`.
    ///
    /// # Errors
    /// If the pipeline has none of that name.
    pub fn insert_after(&mut self, name: &str, pass: impl Pass + 'static) -> Result<&mut Self, Error> {
        self.insert(Place::After(name, Occurrence::First), pass)
    }

    /// Puts a pass [instead of](Place::InsteadOf) those called `name`.
    ///
    /// # Errors
    /// As for [`insert`](Self::insert).
    pub fn replace(
        &mut self,
        name: &str,
        which: Occurrence,
        pass: impl Pass + 'static,
    ) -> Result<&mut Self, Error> {
        self.insert(Place::InsteadOf(name, which), pass)
    }

    /// Takes out passes called `name`. If another requires them, [`assume`](Self::assume) them.
    ///
    /// # Errors
    /// If the pipeline has no such pass. It is then unchanged.
    pub fn remove(&mut self, name: &str, which: Occurrence) -> Result<&mut Self, Error> {
        for position in self.positions(name, which)?.into_iter().rev() {
            self.entries.remove(position);
        }
        Ok(self.tidy())
    }

    /// Leaves out `name` wherever it runs now: as a step of the optimizer, or as a pass of its own.
    /// Returns whether it ran anywhere.
    ///
    /// ```
    /// let mut pipeline = nacre::Pipeline::default();
    /// assert!(pipeline.skip("unroll")?);
    /// assert!(!pipeline.skip("lower-booleans")?, "the generic target has no need of it");
    /// # Ok::<(), nacre::Error>(())
    /// ```
    ///
    /// # Errors
    /// If neither the pipeline nor the built-in [`passes`] have the name.
    pub fn skip(&mut self, name: &str) -> Result<bool, Error> {
        let mut found = self.remove(name, Occurrence::Every).is_ok();
        for optimize in self.workers.iter_mut().filter_map(Worker::optimizer_mut) {
            found |= optimize.skip(name);
        }
        // A later pass may require the step.
        self.checked = false;
        if found || passes().iter().any(|pass| pass.name() == name) {
            Ok(found)
        } else {
            Err(Error::UnknownPass(name.into()))
        }
    }

    /// Where the chosen passes are in `entries`: at least one position, in ascending order.
    fn positions(&self, name: &str, which: Occurrence) -> Result<Vec<usize>, Error> {
        let named = self.passes().enumerate().filter(|(_, pass)| pass.name() == name);
        let all: Vec<usize> = named.map(|(position, _)| position).collect();
        if all.is_empty() {
            return Err(Error::UnknownPass(name.into()));
        }
        let is_chosen = |&(before, &position): &(usize, &usize)| match which {
            Occurrence::Every => true,
            Occurrence::First => before == 0,
            Occurrence::Last => before + 1 == all.len(),
            Occurrence::Nth(wanted) => before == wanted,
            Occurrence::InRound(round) => self.entries[position].round == round,
        };
        let chosen: Vec<usize> =
            all.iter().enumerate().filter(is_chosen).map(|(_, &position)| position).collect();
        if chosen.is_empty() {
            Err(Error::NoOccurrence { pass: name.into(), occurrence: which })
        } else {
            Ok(chosen)
        }
    }

    fn put(&mut self, place: Place<'_>, worker: Worker) -> Result<&mut Self, Error> {
        let index = self.workers.len();
        let new = |round| Entry { worker: index, round, stands_for: Vec::new(), effort: Effort::Always };
        match place {
            Place::End => return Ok(self.append(worker)),
            Place::Before(name, which) | Place::After(name, which) => {
                let offset = usize::from(matches!(place, Place::After(..)));
                for position in self.positions(name, which)?.into_iter().rev() {
                    self.entries.insert(position + offset, new(self.entries[position].round));
                }
            }
            Place::InsteadOf(name, which) => {
                for position in self.positions(name, which)? {
                    let entry = &mut self.entries[position];
                    let old = self.workers[std::mem::replace(&mut entry.worker, index)].pass();
                    entry.stands_for.push(old.name());
                    entry.stands_for.extend(old.includes());
                }
            }
            Place::StartOfRound(round) | Place::EndOfRound(round) => {
                if round >= self.rounds {
                    return Err(Error::NoRound { round, rounds: self.rounds });
                }
                let first_after = round + usize::from(matches!(place, Place::EndOfRound(_)));
                let position = self.entries.partition_point(|entry| entry.round < first_after);
                self.entries.insert(position, new(round));
            }
        }
        self.workers.push(worker);
        Ok(self.tidy())
    }

    /// Ends a change: drops the passes that no longer run anywhere.
    fn tidy(&mut self) -> &mut Self {
        for index in (0..self.workers.len()).rev() {
            if self.entries.iter().all(|entry| entry.worker != index) {
                self.workers.remove(index);
                self.entries.iter_mut().for_each(|entry| entry.worker -= usize::from(entry.worker > index));
            }
        }
        debug_assert!(self.entries.is_sorted_by_key(|entry| entry.round));
        self.checked = false;
        self
    }
}
