//! What a compiled or uncompiled C program can rely on in the header, a line for each fact.

use std::collections::BTreeSet;

/// cbindgen writes a comment on lines of its own, and a field or a function up to a semicolon.
fn of(header: &str) -> BTreeSet<String> {
    let code = header.split_once("*/").map_or(header, |(_, code)| code);
    let (mut promises, mut pending) = (BTreeSet::new(), String::new());
    let mut open: Option<(String, Vec<String>)> = None;
    for line in code.lines().map(str::trim) {
        if let Some(definition) = line.strip_prefix("#define ") {
            promises.insert(format!("define {definition}"));
        } else if let Some(name) =
            line.strip_prefix("typedef struct ").and_then(|rest| rest.strip_suffix(" {"))
        {
            open = Some((name.into(), Vec::new()));
        } else if line.starts_with('}') {
            if let Some((name, fields)) = open.take() {
                promises.extend(
                    fields
                        .iter()
                        .enumerate()
                        .map(|(index, field)| format!("field {name} {index:02}: {field}")),
                );
                if fields[0] != "size_t size" {
                    promises.insert(format!("field {name} has only {}", fields.len()));
                }
            }
        } else if !["//", "#", "extern \"C\""].iter().any(|start| line.starts_with(start)) {
            pending += &format!(" {line}");
            if let Some(declaration) = pending.trim().strip_suffix(';').map(String::from) {
                pending.clear();
                match &mut open {
                    Some((_, fields)) => fields.push(declaration),
                    None => _ = promises.insert(format!("item {declaration}")),
                }
            }
        }
    }
    promises
}

/// The promises that the header makes, or those of the `earlier` that it breaks.
pub(crate) fn renewed(earlier: &str, header: &str) -> Result<String, Vec<String>> {
    let present = of(header);
    let broken: Vec<_> = earlier.lines().filter(|line| !present.contains(*line)).map(String::from).collect();
    if broken.is_empty() { Ok(present.into_iter().map(|line| line + "\n").collect()) } else { Err(broken) }
}

#[cfg(test)]
mod tests {
    use super::renewed;

    const HEADER: &str = "/* Preamble. */
        #define NACRE_ONE 1
        typedef uint32_t NacreOp;
        typedef struct Growing {
            size_t size;
            // A comment; with a semicolon.
            uint32_t first;
            uint32_t second;
        } Growing;
        typedef struct Row {
            uint32_t only;
        } Row;
        void nacre_call(uint32_t number,
                        Row *row);";

    fn breaks(old: &str, new: &str) -> bool {
        assert!(HEADER.contains(old));
        renewed(&renewed("", HEADER).unwrap(), &HEADER.replace(old, new)).is_err()
    }

    #[test]
    fn additions_and_comments_break_nothing() {
        assert!(!breaks("second;", "second;\nuint32_t third;"));
        assert!(!breaks("ONE 1", "ONE 1\n#define NACRE_TWO 2\nvoid nacre_new(void);"));
        assert!(!breaks("A comment", "Another"));
    }

    #[test]
    fn any_other_change_does() {
        assert!(breaks("ONE 1", "ONE 2"));
        assert!(breaks("uint32_t NacreOp", "uint16_t NacreOp"));
        assert!(breaks("uint32_t first;", "uint32_t zeroth;\nuint32_t first;"));
        assert!(breaks("uint32_t second;", ""));
        assert!(breaks("only;", "only;\nuint32_t more;"));
        assert!(breaks("Row *row", "Row *row, bool more"));
    }
}
