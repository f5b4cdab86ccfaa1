//! Turns rustdoc's description of a crate into lines, such that a break changes or removes one.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use rustdoc_types::{Attribute, Crate, FORMAT_VERSION, Id, Item, ItemEnum, StructKind, VariantKind};

use crate::Result;

/// Traits that the compiler implements by itself, and about which Nacre promises nothing.
const UNPROMISED: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

/// The lines for the crate that the JSON file at `path` describes.
pub(crate) fn of(path: &Path) -> Result<BTreeSet<String>> {
    let json: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
    if json["format_version"] != FORMAT_VERSION {
        return Err(format!("this rustdoc writes format {}: use Rust 1.95", json["format_version"]).into());
    }
    let description: Crate = serde_json::from_value(json)?;
    let index = &description.index;
    let name = index[&description.root].name.as_deref().unwrap_or_default();
    let api = public_api::Builder::from_rustdoc_json(path).omit_blanket_impls(true).build()?;

    let mut lines = BTreeSet::new();
    for entry in api.items() {
        let item = index.get(&entry.id());
        if item.is_some_and(|item| promises_nothing(item, entry.parent_id().and_then(|id| index.get(&id)))) {
            continue;
        }
        let line = shorten(&without_layout(&entry.to_string()), name)?;
        if let Some(item) = item {
            let promises = closed_promises(item, index).into_iter();
            lines.extend(promises.map(|promise| format!("{} {promise}", subject(&line))));
        }
        lines.insert(line);
    }
    Ok(lines)
}

fn promises_nothing(item: &Item, parent: Option<&Item>) -> bool {
    match (&item.inner, parent.map(|parent| &parent.inner)) {
        (ItemEnum::Impl(block), _) => {
            let is_promised = |path: &rustdoc_types::Path| !UNPROMISED.contains(&&*path.path);
            block.is_negative || !block.trait_.as_ref().is_some_and(is_promised)
        }
        // The trait gives the signature.
        (ItemEnum::Function(_), Some(ItemEnum::Impl(block))) => block.trait_.is_some(),
        _ => false,
    }
}

/// What a user may rely on to be complete, so that an addition is a break too.
fn closed_promises(item: &Item, index: &HashMap<Id, Item>) -> Vec<String> {
    let list = |verb: &str, members: &[Id]| {
        let mut names: Vec<_> = members.iter().filter_map(|id| index[id].name.as_deref()).collect();
        names.sort_unstable();
        format!("{verb} only [{}]", names.join(", "))
    };
    let only = |members: &[Id]| vec![list("has", members)];
    let tuple = |fields: &[Option<Id>]| fields.iter().copied().collect::<Option<Vec<_>>>();
    match &item.inner {
        _ if item.attrs.contains(&Attribute::NonExhaustive) => Vec::new(),
        ItemEnum::Enum(data) if !data.has_stripped_variants => only(&data.variants),
        ItemEnum::Struct(data) => match &data.kind {
            StructKind::Unit => only(&[]),
            StructKind::Tuple(fields) => tuple(fields).as_deref().map(only).unwrap_or_default(),
            StructKind::Plain { fields, has_stripped_fields: false } => only(fields),
            StructKind::Plain { .. } => Vec::new(),
        },
        // The line of a unit or tuple variant shows its fields already.
        ItemEnum::Variant(data) => match &data.kind {
            VariantKind::Struct { fields, has_stripped_fields: false } => only(fields),
            _ => Vec::new(),
        },
        ItemEnum::Trait(data) => {
            let is_required = |id: &Id| match &index[id].inner {
                ItemEnum::Function(function) => !function.has_body,
                ItemEnum::AssocConst { value, .. } => value.is_none(),
                _ => true,
            };
            let required: Vec<_> = data.items.iter().copied().filter(is_required).collect();
            let as_object = data.is_dyn_compatible.then(|| "is dyn compatible".into());
            std::iter::once(list("requires", &required)).chain(as_object).collect()
        }
        _ => Vec::new(),
    }
}

/// How an enum is laid out is no promise.
fn without_layout(line: &str) -> String {
    let words = line.split(' ').filter(|word| !word.starts_with("#[repr(u"));
    words.collect::<Vec<_>>().join(" ")
}

fn is_in_path(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | ':')
}

/// Takes out of each path the modules of other crates, which may be private and move.
///
/// # Errors
/// If a path leads into a dependency, whose next version would then break Nacre's users.
fn shorten(line: &str, own_crate: &str) -> Result<String> {
    let mut short = String::new();
    for piece in line.split_inclusive(|letter| !is_in_path(letter)) {
        let (Some((root, rest)), Some((_, last))) = (piece.split_once("::"), piece.rsplit_once("::")) else {
            short += piece;
            continue;
        };
        match root {
            _ if root == own_crate => short += rest,
            "core" | "alloc" | "std" => short += last,
            "bool" | "u8" | "u16" | "u32" | "u64" | "i32" => short += piece,
            _ if root.starts_with("nacre") => short += &format!("{root}::{last}"),
            _ if root.starts_with(char::is_lowercase) => {
                return Err(format!("the dependency `{root}` shows in `{line}`").into());
            }
            _ => short += piece,
        }
    }
    Ok(short)
}

/// The path of the item that a line is about, by which lines are sorted.
pub(crate) fn subject(line: &str) -> &str {
    const KEYWORDS: [&str; 11] =
        ["", "const", "enum", "fn", "macro", "mod", "pub", "static", "struct", "trait", "type"];
    let line = line.rsplit_once(" for ").or(line.split_once("pub ")).map_or(line, |(_, rest)| rest);
    let word = line.split(|letter| !is_in_path(letter)).find(|word| !KEYWORDS.contains(word));
    word.unwrap_or(line).trim_end_matches(':')
}
