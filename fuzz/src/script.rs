//! The input of the `calls` target: a seed for each call, and then the modules.

use super::{Form, Random};

/// What stands between two modules.
const SEPARATOR: &[u8] = b"\n=module=\n";
/// How many calls a script makes. Each has its own seed, so that changing one leaves the others alone.
const CALLS: usize = 8;
const MOST_MODULES: usize = 4;

/// Calls of the C API, and the modules that they are made on.
#[derive(Clone, Debug)]
pub struct Script {
    /// A seed for each call. One of 0 makes no call.
    pub calls: [u32; CALLS],
    /// At least one module, in any form.
    pub modules: Vec<Vec<u8>>,
}

impl Script {
    /// Any calls on these modules.
    pub fn new(modules: Vec<Vec<u8>>, random: &mut Random) -> Self {
        Self { calls: std::array::from_fn(|_| random.word()), modules }
    }

    /// The script that these bytes spell, if they are enough.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (seeds, mut rest) = bytes.split_at_checked(4 * CALLS)?;
        let mut modules = Vec::new();
        while modules.len() + 1 < MOST_MODULES
            && let Some(end) = rest.windows(SEPARATOR.len()).position(|window| window == SEPARATOR)
        {
            modules.push(rest[..end].into());
            rest = &rest[end + SEPARATOR.len()..];
        }
        modules.push(rest.into());
        Some(Self {
            calls: std::array::from_fn(|call| u32::from_le_bytes(seeds.as_chunks().0[call])),
            modules,
        })
    }

    /// The bytes that spell it.
    pub fn write(&self) -> Vec<u8> {
        [self.calls.map(u32::to_le_bytes).as_flattened(), &self.modules.join(SEPARATOR)].concat()
    }

    /// Changes a call or a module.
    pub fn mutate(&mut self, random: &mut Random) {
        if random.one_in(3) {
            let index = random.below(self.modules.len());
            let module = &mut self.modules[index];
            let form = match nacre::spirv::decode_text(module) {
                _ if nacre::ir::cache::is_cache(module) => Form::Cache,
                Some(_) => Form::Text,
                None => Form::Binary,
            };
            *module = form.mutate(module, random.word().into());
        } else {
            self.calls[random.below(CALLS)] = if random.one_in(8) { 0 } else { random.word() };
        }
    }
}
