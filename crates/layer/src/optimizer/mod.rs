//! Decides what becomes of the stages of a pipeline.

#![forbid(unsafe_code)]

mod cache;
mod compile;
mod fault;
mod repair;
#[cfg(test)]
pub(crate) mod tests;

use std::sync::Arc;

use nacre::ir::Stage;

use self::cache::{Cache, Compiled};
use self::compile::Job;
use crate::features::Features;
use crate::log::{Corpus, Log, warn};
use crate::settings::Settings;
use crate::shader::{Code, Seen, Shader, Swap, Verdict};

/// All that the devices of a process share. Any thread may call it, and no lock is held while compiling.
#[derive(Debug)]
pub(crate) struct Optimizer {
    settings: Settings,
    cache: Cache,
    corpus: Option<Corpus>,
    pub(crate) log: Log,
}

impl Optimizer {
    pub(crate) fn new(settings: Settings) -> Self {
        if let Some(fault) = &settings.fault {
            warn(format_args!("{fault}, so every shader is kept"));
        }
        Self {
            cache: Cache::new(settings.cache_bytes),
            corpus: settings.save.as_deref().map(Corpus::new),
            log: Log::open(settings.log.as_deref()),
            settings,
        }
    }

    /// Takes a copy of a module that the application hands over.
    pub(crate) fn see(&self, bytes: &[u8]) -> Arc<Code> {
        let code = Code::new(bytes);
        self.corpus.iter().for_each(|corpus| corpus.save(&code));
        code
    }

    /// A verdict for each stage. `adjoining` promises that these are graphics stages which will always
    /// run together, with no other between them. Linked stages are all swapped, or none is.
    pub(crate) fn judge(&self, stages: &[Seen], adjoining: bool, features: &Features) -> Vec<Verdict> {
        let chosen: Vec<Result<&Shader, &str>> = (stages.iter())
            .map(|seen| {
                let shader = seen.as_ref().map_err(|opaque| opaque.reason)?;
                self.settings.spares(shader).map_or(Ok(shader), Err)
            })
            .collect();
        let mut unlinked = None;
        if adjoining
            && self.settings.link
            && let Ok(shaders) = chosen.iter().copied().collect::<Result<Vec<_>, _>>()
            && shaders.iter().filter(|shader| shader.stage != Stage::Task).count() > 1
        {
            match self.swap(&shaders, features) {
                Ok(swaps) => return swaps.into_iter().map(Ok).collect(),
                Err(cause) => unlinked = Some(cause),
            }
        }
        let alone = |shader: Result<&Shader, &str>| {
            let swap = self.swap(&[shader?], features)?.remove(0);
            Ok(Swap { unlinked: unlinked.clone(), ..swap })
        };
        chosen.into_iter().map(alone).collect()
    }

    /// A swap for each shader. Several are linked.
    fn swap(&self, shaders: &[&Shader], features: &Features) -> Result<Vec<Swap>, String> {
        // Sorted, so that the application's order does not count in the key.
        let mut sorted = shaders.to_vec();
        sorted.sort_by_key(|shader| shader.stage);
        let job = Job { shaders: &sorted, robust: features.robust, plant_fault: self.settings.plant_fault };
        let key = cache::key(&job);
        let found = self.cache.get(key);
        let cached = found.is_some();
        let compiled: Compiled = match found {
            Some(compiled) => compiled,
            None => {
                let compiled = compile::apart(|| job.run())?;
                self.cache.put(key, compiled.clone());
                compiled
            }
        };
        let compiled = compiled?;
        let swap = |shader: &&Shader| {
            let words = Arc::clone(&compiled[sorted.partition_point(|each| each.stage < shader.stage)]);
            // After the cache, which devices with other features share.
            features.check(&shader.code.words, &words)?;
            Ok(Swap { words, linked: shaders.len() > 1, unlinked: None, cached })
        };
        shaders.iter().map(swap).collect()
    }
}
