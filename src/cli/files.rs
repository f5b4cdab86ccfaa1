//! Reading input, naming files in messages, and printing.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::failure::{Failure, Outcome};

/// The most bytes that are read from one input, so that an endless stream ends in an error.
const INPUT_LIMIT: u64 = 1 << 28;

pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call an input.
pub(crate) fn name(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { printable(&path.to_string_lossy()) }
}

/// Text with its control characters escaped, so that it cannot break a row or steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        // Some readers also end a line at Unicode's line and paragraph separators.
        if letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}') {
            shown.extend(letter.escape_default())
        } else {
            shown.push(letter)
        }
    }
    shown
}

pub(crate) fn read(path: &Path) -> Outcome<Vec<u8>> {
    let too_large = || io::Error::other(format!("its size is over the limit of {INPUT_LIMIT} bytes"));
    let read = || {
        let mut bytes = Vec::new();
        if is_standard(path) {
            io::stdin().take(INPUT_LIMIT + 1).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            if size > INPUT_LIMIT {
                return Err(too_large());
            }
            bytes.try_reserve_exact(size as usize)?;
            file.take(INPUT_LIMIT + 1).read_to_end(&mut bytes)?;
        }
        if bytes.len() as u64 > INPUT_LIMIT { Err(too_large()) } else { Ok(bytes) }
    };
    read().map_err(|error| Failure::new(format_args!("cannot read {}: {error}", name(path))))
}

/// Writes to standard output.
pub(crate) fn print(bytes: impl AsRef<[u8]>) -> Outcome {
    let mut out = io::stdout().lock();
    let written = out.write_all(bytes.as_ref()).and_then(|()| out.flush());
    written.map_err(|error| Failure::of_writing("to standard output", &error))
}
