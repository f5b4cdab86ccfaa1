//! Getting bytes to a path, whatever it names: a file, a link, a device or an open descriptor.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files;

/// The most links in a row that are followed. Linux stops at as many.
const MOST_LINKS: usize = 40;

/// Writes to `path`. A file gets all its new contents or, on an error, stays as it was.
pub(super) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = follow_links(path)?;
    #[cfg(unix)]
    if let Some(number) = descriptor::number(&path) {
        return descriptor::open(&path, number)?.write_all(bytes);
    }
    match fs::metadata(&path) {
        Ok(metadata) if metadata.is_dir() => Err(io::Error::other("it is a folder")),
        Ok(metadata) if metadata.is_file() => replace(&path, Some(metadata), bytes),
        // A device or a pipe must be written to, not renamed over.
        Ok(_) => fs::write(&path, bytes),
        Err(_) => replace(&path, None, bytes),
    }
}

/// Makes a folder and those above it, unless they exist. A dangling link says where.
pub(crate) fn create_folder(path: &Path) -> io::Result<()> {
    // With a separator at its end, a link would not be seen as one.
    let folder = follow_links(path.components().as_path())?;
    if folder.exists() && !folder.is_dir() {
        return Err(io::Error::other("a file has that name"));
    }
    fs::create_dir_all(folder)
}

/// Where a chain of links ends, which need not exist. The name of a descriptor ends it too.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MOST_LINKS {
        #[cfg(unix)]
        if descriptor::number(&path).is_some() {
            return Ok(path);
        }
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other(format!("its links form a loop, or a chain of more than {MOST_LINKS}")))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a new file beside `path`, which is no link, and renames it.
fn replace(path: &Path, existing: Option<Metadata>, bytes: &[u8]) -> io::Result<()> {
    // The last component leaves out a `/` or `/.` at the end.
    let written = path.as_os_str().as_encoded_bytes();
    if path.file_name().is_none_or(|name| !written.ends_with(name.as_encoded_bytes())) {
        return Err(io::Error::other("that is a folder's name, and the output is one file"));
    }
    let folder = folder_of(path);
    // Opened here, since the errors of `tempfile` name the temporary file and hide the cause.
    let create = |name: &Path| File::create_new(name);
    let mut file = tempfile::Builder::new().prefix(".nacre").make_in(folder, create).map_err(|error| {
        let name = files::name(folder);
        io::Error::other(match error.kind() {
            io::ErrorKind::NotFound if !folder.exists() => format!("the folder {name} does not exist"),
            io::ErrorKind::NotADirectory => format!("{name} is not a folder"),
            _ => format!("no file can be made in the folder {name}: {error}"),
        })
    })?;
    if let Some(metadata) = existing {
        // Only the superuser may give a file away; for anyone else the new file is their own.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            _ = fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        }
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Equal for two paths if writing to one would replace what is read from the other. That is so for
/// any spelling of a folder and for symbolic links, but not for hard links in different folders.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Identity(
    /// The device and inode of the folder and of the file, which see through a second mount.
    #[cfg(unix)]
    [(u64, u64); 2],
    #[cfg(not(unix))] PathBuf,
);

impl Identity {
    /// `None` unless the path leads to a file.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let path = fs::canonicalize(path).ok().filter(|path| path.is_file())?;
        #[cfg(unix)]
        return Some(Self([inode(folder_of(&path))?, inode(&path)?]));
        #[cfg(not(unix))]
        return Some(Self(path));
    }
}

#[cfg(unix)]
fn inode(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Paths such as `/dev/fd/3`, to which `/dev/stdout` and its like are links.
///
/// One looks like a link to a file, but stands for a position in it: what others write through the
/// same descriptor before and after must stay. So the file is neither replaced nor opened afresh.
#[cfg(unix)]
mod descriptor {
    use std::fs::File;
    use std::io;
    use std::os::fd::{BorrowedFd, RawFd};
    use std::path::Path;

    use super::{folder_of, inode};

    pub(super) fn number(path: &Path) -> Option<RawFd> {
        let number = path.file_name()?.to_str()?.parse().ok().filter(|&number| number >= 0)?;
        let folder = folder_of(path).canonicalize().ok()?;
        (folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd"))
            .then_some(number)
    }

    pub(super) fn open(path: &Path, number: RawFd) -> io::Result<File> {
        let Some(file) = inode(path) else {
            return Err(io::Error::other(format!("the descriptor {number} is not open")));
        };
        // The path may be another process's, such as the shell's. If this one has not inherited
        // that descriptor, the end of the file is the one position that loses nothing.
        if inode(&Path::new("/dev/fd").join(number.to_string())) != Some(file) {
            return File::options().append(true).open(path);
        }
        // SAFETY: the descriptor was just seen to be open, and the command closes none that it inherits.
        #[allow(unsafe_code, reason = "only the first three descriptors have a safe name")]
        let inherited = unsafe { BorrowedFd::borrow_raw(number) };
        inherited.try_clone_to_owned().map(File::from)
    }
}
