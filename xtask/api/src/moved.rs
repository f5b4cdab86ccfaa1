//! Lines about an item that has moved to another of Nacre's crates, and is re-exported where it was.

use std::collections::{BTreeMap, BTreeSet};

/// A line without the crates and modules in its paths.
fn bare(line: &str) -> String {
    let pieces =
        line.split_inclusive(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | ':'));
    let without_modules = |mut piece: &str| {
        while let Some((_, rest)) = piece.split_once("::").filter(|_| piece.starts_with(char::is_lowercase)) {
            piece = rest;
        }
        piece.to_owned()
    };
    pieces.map(without_modules).collect()
}

/// Whether `line` of `package` is true of the present `listings`, but for where an item is defined.
pub(crate) fn still_holds(listings: &BTreeMap<String, BTreeSet<String>>, package: &str, line: &str) -> bool {
    let lists = |listing: &BTreeSet<String>| listing.iter().any(|present| bare(present) == bare(line));
    listings.iter().any(|(exporter, listing)| {
        let mut names = listing.iter().filter_map(|line| line.strip_prefix("pub use "));
        if exporter == package {
            let subject = crate::listing::subject(line)
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .next();
            // A line that only mentions the item now names it by its new crate.
            let is_renamed = |name: &str| {
                let mut paths = listings.keys().map(|home| format!("{}::{name}", home.replace('-', "_")));
                paths.any(|path| listing.iter().any(|present| present.replace(&path, name) == line))
            };
            names.clone().any(is_renamed)
                || names.any(|name| Some(name) == subject)
                    && listings.iter().any(|(other, listing)| other != package && lists(listing))
        } else {
            names.any(|name| line.contains(&format!("{}::{name}", exporter.replace('-', "_"))))
                && lists(&listings[package])
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(package: &str, line: &str, old: &[&str]) -> bool {
        let listing = |lines: &[&str]| lines.iter().map(|&line| line.to_owned()).collect();
        let listings = BTreeMap::from([
            ("nacre-old".to_owned(), listing(old)),
            (
                "nacre-new".to_owned(),
                listing(&["pub fn deep::link(&Module) -> deep::Fault", "pub deep::Fault::Bad"]),
            ),
            ("nacre".to_owned(), listing(&["pub Error::Link(nacre_new::Fault)"])),
        ]);
        still_holds(&listings, package, line)
    }

    #[test]
    fn a_moved_item_holds_only_while_it_is_exported_and_unchanged() {
        let exports = ["pub use link", "pub use Fault"];
        for (package, line) in [
            ("nacre-old", "pub fn link(&nacre_new::Module) -> Fault"),
            ("nacre-old", "pub Fault::Bad"),
            ("nacre", "pub Error::Link(nacre_old::Fault)"),
        ] {
            assert!(holds(package, line, &exports), "{line}");
            assert!(!holds(package, line, &[]), "{line}");
        }
        let (before, now) = ("pub Options::fault: Fault", "pub Options::fault: nacre_new::Fault");
        assert!(holds("nacre-old", before, &["pub use Fault", now]));
        assert!(!holds("nacre-old", before, &["pub use link", now]));
        assert!(!holds("nacre-old", "pub Fault::Worse", &exports));
        assert!(!holds("nacre-old", "pub fn link(&mut nacre_new::Module) -> Fault", &exports));
    }
}
