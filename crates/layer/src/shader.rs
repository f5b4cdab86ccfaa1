//! A stage of a pipeline, copied out of the application's structures.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use nacre::ir::Stage;
use siphasher::sip128::SipHasher13;

/// The words of a module. They may be anything.
#[derive(Debug)]
pub(crate) struct Code {
    pub(crate) words: Box<[u32]>,
    hash: u128,
}

impl Code {
    /// A last word that is not whole is filled with zeroes.
    pub(crate) fn new(bytes: &[u8]) -> Arc<Self> {
        let word = |bytes: &[u8]| u32::from_ne_bytes(std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0)));
        let hash = SipHasher13::new().hash(bytes).as_u128();
        Arc::new(Self { words: bytes.chunks(4).map(word).collect(), hash })
    }

    /// What the log, the saved files and the settings call it: 16 hexadecimal digits.
    pub(crate) fn name(&self) -> String {
        format!("{:016x}", self.hash as u64)
    }
}

impl Hash for Code {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

/// All of a stage that decides what it compiles to.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Shader {
    pub(crate) code: Arc<Code>,
    pub(crate) stage: Stage,
    pub(crate) entry: String,
    /// The bits of each constant by its id, or none if they are no number's.
    pub(crate) specialization: Vec<(u32, Option<u64>)>,
}

impl fmt::Display for Shader {
    /// The fields of a line of the log. The application's names cannot break them apart.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\t{}\t{}\t", self.stage, self.code.name(), self.entry.escape_debug())?;
        let values =
            self.specialization.iter().filter_map(|(id, bits)| Some(format!("{id}={:#x}", (*bits)?)));
        let values = values.collect::<Vec<_>>().join(",");
        formatter.write_str(if values.is_empty() { "-" } else { &values })
    }
}

/// A stage whose code the layer cannot see, or must not change.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opaque {
    pub(crate) stage: Option<Stage>,
    pub(crate) reason: &'static str,
}

pub(crate) type Seen = Result<Shader, Opaque>;

/// What takes a stage's place, or why it is kept.
pub(crate) type Verdict = Result<Swap, String>;

#[derive(Clone, Debug)]
pub(crate) struct Swap {
    pub(crate) words: Arc<[u32]>,
    /// Whether it fits only the other swapped stages of its pipeline.
    pub(crate) linked: bool,
    /// Why it was not linked, though its neighbours were at hand.
    pub(crate) unlinked: Option<String>,
    pub(crate) cached: bool,
}
