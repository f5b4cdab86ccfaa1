//! Folders of modules: which files are taken, and where their outputs go.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::failure::{Failure, Outcome};
use crate::files;
use crate::output::{self, Form, Identity};

/// Whether the file's name says that it is a module.
fn is_named_as_module(path: &Path) -> bool {
    matches!(Form::of_name(path), Some(Form::Ir | Form::Spirv | Form::Spvasm | Form::Cache))
}

/// The modules in a folder's tree, sorted: files that are named as one or look like one. Hidden
/// entries and the folder `except` are passed over.
pub(crate) fn modules_in(folder: &Path, except: Option<&Path>) -> Outcome<Vec<PathBuf>> {
    let except = except.and_then(|path| path.canonicalize().ok());
    let wanted = |entry: &walkdir::DirEntry| {
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let excepted =
            || except.is_some() && entry.file_type().is_dir() && entry.path().canonicalize().ok() == except;
        entry.depth() == 0 || !(hidden || excepted())
    };
    let looks_like_module =
        |path: &Path| files::read(path).is_ok_and(|bytes| nacre::Input::recognize(&bytes).is_ok());
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(wanted)
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let path = entry.into_path();
                found.extend((is_named_as_module(&path) || looks_like_module(&path)).then_some(path));
            }
            // What cannot be read is reported in its turn, and the others go on.
            Err(error) if error.loop_ancestor().is_none() => found.extend(error.path().map(Path::to_owned)),
            _ => {}
        }
    }
    if found.is_empty() { Err(Failure::in_file(folder, "the folder holds no module")) } else { Ok(found) }
}

/// The place in the folder `to` of each input, which is given as a relative path. The form's extension replaces
/// one such as `.spv`, unless two inputs would then share a file.
pub(crate) fn output_paths(inputs: &[PathBuf], to: &Path, form: Form) -> Vec<PathBuf> {
    let extension = form.extensions()[0];
    let whole = |input: &PathBuf| to.join(input);
    let long: Vec<_> = inputs.iter().map(|input| whole(input).with_added_extension(extension)).collect();
    let short =
        inputs.iter().map(|input| is_named_as_module(input).then(|| whole(input).with_extension(extension)));
    let short: Vec<_> = short.collect();
    let mut claims = HashMap::<&PathBuf, usize>::new();
    long.iter().chain(short.iter().flatten()).for_each(|path| *claims.entry(path).or_default() += 1);
    let pick = |(short, long): (&Option<PathBuf>, &PathBuf)| {
        short.as_ref().filter(|path| claims[path] == 1).unwrap_or(long).clone()
    };
    short.iter().zip(&long).map(pick).collect()
}

/// Refuses two inputs that would be written to one file.
pub(crate) fn check_distinct(inputs: &[PathBuf], outputs: &[PathBuf]) -> Outcome {
    let mut claims = HashMap::new();
    for (input, output) in inputs.iter().zip(outputs) {
        if let Some(first) = claims.insert(output, input) {
            let [first, second, output] = [first, input, output].map(|path| files::name(path));
            return Err(Failure::usage(format_args!(
                "{first} and {second} would both be written to {output}"
            )));
        }
    }
    Ok(())
}

pub(crate) fn create(folder: &Path) -> Outcome {
    output::create_folder(folder).map_err(|error| {
        Failure::new(format_args!("cannot make the folder {}: {error}", files::name(folder)))
    })
}

/// Refuses outputs that would replace an input, unless it is their own and `in_place` allows that.
///
/// `outputs` go with the first of `inputs`, one for one. The other inputs are libraries.
pub(crate) fn spare_inputs(inputs: &[&PathBuf], outputs: &[PathBuf], in_place: bool) -> Outcome {
    let read: HashMap<_, _> = inputs.iter().filter_map(|&path| Some((Identity::of(path)?, path))).collect();
    for (&input, output) in inputs.iter().zip(outputs) {
        let Some((identity, replaced)) = Identity::of(output).and_then(|it| read.get_key_value(&it)) else {
            continue;
        };
        let (name, is_own) = (files::name(input), Identity::of(input).as_ref() == Some(identity));
        if !is_own {
            return Err(Failure::usage(format_args!(
                "the output for {name} would replace {}, which is an input too; name another folder with `-o`",
                files::name(replaced)
            )));
        } else if !in_place {
            return Err(Failure::usage(format_args!(
                "the output would replace its source, {name}; name another folder with `-o`, or allow it with `--in-place`"
            )));
        }
    }
    Ok(())
}
