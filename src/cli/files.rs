//! Reading input and writing output.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use nacre::ir::Module;

use crate::failure::{Failure, Outcome};
use crate::highlight::Code;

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
        if letter.is_control() { shown.extend(letter.escape_default()) } else { shown.push(letter) }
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
    out.write_all(bytes.as_ref()).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::new(format_args!("cannot write to standard output: {error}")),
    })
}

/// What a command makes. A terminal shows IR and assembly in colour.
pub(crate) enum Product {
    Ir(Box<Module>),
    Assembly(String),
    Text(String),
    Binary(Vec<u8>),
}

impl Product {
    pub(crate) fn words(words: &[u32]) -> Self {
        Self::Binary(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Ir(module) => module.to_string().into(),
            Self::Assembly(text) | Self::Text(text) => text.into(),
            Self::Binary(bytes) => bytes,
        }
    }

    /// Writes it to a file, or to standard output for `-` or none.
    pub(crate) fn write(self, path: Option<&Path>) -> Outcome {
        let colours = || anstream::stdout().current_choice() != anstream::ColorChoice::Never;
        match (self, path) {
            (product, Some(path)) if !is_standard(path) => replace(path, &product.into_bytes())
                .map_err(|error| Failure::new(format_args!("cannot write {}: {error}", name(path)))),
            (Self::Binary(_), None) if io::stdout().is_terminal() => {
                Err(Failure::usage("the output is binary; name a file with `-o`, or `-o -` for the terminal"))
            }
            (Self::Ir(module), _) if colours() => print(Code::of_module(&module).for_terminal()),
            (Self::Assembly(text), _) if colours() => print(Code::of_assembly(&text).for_terminal()),
            (product, _) => print(product.into_bytes()),
        }
    }
}

/// Gives a file all its new contents or, on an error, leaves it as it was.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe must be written to, not renamed over.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    // A link keeps pointing to the file.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    // The kind alone, since the full error names the temporary file.
    let mut file =
        builder.prefix(".nacre").tempfile_in(path.parent().unwrap_or(&path)).map_err(|error| error.kind())?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
