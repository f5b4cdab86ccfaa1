//! Hashes of all that decides what a shader compiles to, for the keys of a driver's cache.

use nacre_spirv_to_ir::Specialization;
use siphasher::sip128::SipHasher13;

use crate::{Options, Pipeline};

// Options are described by their derived `Debug`, so that a new field is in the hash from the start.
fn hash(description: &str) -> u128 {
    SipHasher13::new().hash(description.as_bytes()).as_u128()
}

impl Pipeline {
    /// A hash of Nacre's version, the [target](crate::ir::Target::fingerprint), the limits, the fuel,
    /// the passes in order and the steps that they [skip](Self::skip). It is the same in every process
    /// and on every host. Compute it once, when the pipeline has its shape.
    ///
    /// A driver's own pass counts by its name alone, so the driver adds its own version to the key,
    /// and whatever the pass is given. Validation and counting change no code, and do not count.
    pub fn fingerprint(&self) -> u128 {
        let mut context = self.context().clone();
        let target = std::mem::take(&mut context.target).fingerprint();
        context.counts = None;
        let passes: Vec<_> = self.passes().map(|pass| pass.name()).zip(self.skipped_steps()).collect();
        hash(&format!("{}\n{target:032x}\n{context:?}\n{passes:?}", env!("CARGO_PKG_VERSION")))
    }
}

impl Options {
    /// A hash of the frontend's options, specialization constants included. For one release it is
    /// the same in every process and on every host.
    ///
    /// The registry is the driver's own code, which the driver's version stands for in a key.
    pub fn fingerprint(&self) -> u128 {
        let Self { frontend, registry: _ } = self;
        // All NaNs print alike.
        let float_bits = frontend
            .specializations
            .iter()
            .map(|entry| &entry.1)
            .chain(frontend.named_specializations.iter().map(|entry| &entry.1))
            .filter_map(|value| match value {
                Specialization::Float(value) => Some(value.to_bits()),
                _ => None,
            });
        hash(&format!("{frontend:?}\n{:?}", float_bits.collect::<Vec<_>>()))
    }
}
