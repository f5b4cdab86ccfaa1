//! What the layer leaves in files: a line for each stage, and the modules that it sees.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::shader::{Code, Seen, Verdict};

/// Tells the user on standard error. Unlike `eprintln!` it does not panic if that is closed.
pub(crate) fn warn(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "nacre layer: {message}");
}

#[derive(Debug)]
pub(crate) struct Log(Option<File>);

impl Log {
    pub(crate) fn open(path: Option<&Path>) -> Self {
        Self(path.and_then(|path| {
            let file = File::options().append(true).create(true).open(path);
            file.inspect_err(|error| warn(format_args!("cannot write {}: {error}", path.display()))).ok()
        }))
    }

    /// The stages of one call. They go in one write to a file that is open for appending, so that the
    /// lines of threads and processes stay whole.
    pub(crate) fn record<'a>(
        &self,
        stages: impl Iterator<Item = (&'a Seen, &'a Verdict)> + Clone,
        times: &Times,
    ) {
        let Some(mut file) = self.0.as_ref() else { return };
        // Each stage gets an even share, so that a column's sum is the whole.
        let count = stages.clone().count().max(1) as u128;
        let (whole, driver) = (times.start.elapsed(), times.driver.get());
        let shares = [whole.saturating_sub(driver), driver].map(|time| time.as_micros() / count);
        let lines: String = stages.map(|(seen, verdict)| line(seen, verdict, shares)).collect();
        _ = file.write_all(lines.as_bytes());
    }
}

/// How long a call has taken, and how much of that was spent beneath the layer.
pub(crate) struct Times {
    start: Instant,
    driver: Cell<Duration>,
}

impl Times {
    pub(crate) fn start() -> Self {
        Self { start: Instant::now(), driver: Cell::default() }
    }

    pub(crate) fn in_driver<T>(&self, call: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = call();
        self.driver.set(self.driver.get() + start.elapsed());
        result
    }
}

fn line(seen: &Seen, verdict: &Verdict, [layer, driver]: [u128; 2]) -> String {
    let (shader, before) = match seen {
        Ok(shader) => (shader.to_string(), shader.code.words.len()),
        Err(opaque) => (format!("{}\t-\t-\t-", opaque.stage.map_or("-", |stage| stage.name())), 0),
    };
    let (outcome, note) = match verdict {
        Ok(swap) => {
            let mut note = format!("{before} to {} words", swap.words.len());
            note.extend(swap.linked.then_some(", linked"));
            note.extend(swap.cached.then_some(", cached"));
            note.extend(swap.unlinked.iter().map(|cause| format!(", alone: {cause}")));
            ("swapped", note)
        }
        Err(cause) => ("kept", cause.clone()),
    };
    format!("{outcome}\t{shader}\t{layer}\t{driver}\t{}\n", note.replace(char::is_control, " "))
}

/// A folder of modules, each in a file that is named for its content.
#[derive(Debug)]
pub(crate) struct Corpus {
    folder: PathBuf,
    warned: Once,
    drafts: AtomicU64,
}

impl Corpus {
    pub(crate) fn new(folder: &Path) -> Self {
        // The application may change its directory later.
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
        // If this fails, so does the first file, which says so.
        _ = fs::create_dir_all(&folder);
        Self { folder, warned: Once::new(), drafts: AtomicU64::new(0) }
    }

    pub(crate) fn save(&self, code: &Code) {
        let path = self.folder.join(code.name()).with_extension("spv");
        if path.exists() {
            return;
        }
        // A reader, or another process that saves the same module, never meets half a file.
        let number = self.drafts.fetch_add(1, Ordering::Relaxed);
        let draft = path.with_extension(format!("{}-{number}.draft", std::process::id()));
        let bytes: Vec<u8> = code.words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        if let Err(error) = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &path)) {
            _ = fs::remove_file(&draft);
            self.warned.call_once(|| warn(format_args!("cannot write {}: {error}", path.display())));
        }
    }
}
