//! IR text and caches that a release wrote still open, and hold what they held.

use nacre::ir::{Intrinsic, Shape};

fn bytes(hexadecimal: &str) -> Vec<u8> {
    let digits: String = hexadecimal.split_whitespace().collect();
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

#[test]
fn stored_modules_read_as_they_were_written() {
    let samples: Vec<_> = include_str!("modules-0.1.0.txt").split("\n== ").skip(1).collect();
    assert_eq!(samples.len(), 80);
    for sample in samples {
        let (name, rest) = sample.split_once('\n').unwrap();
        let (cache, text) = rest.split_once("\n\n").unwrap();
        for (form, stored) in [("cache", bytes(cache)), ("text", text.into())] {
            let module = nacre::load(stored).unwrap_or_else(|error| panic!("{name}, as {form}: {error}"));
            assert_eq!(module.to_string(), text, "{name}, as {form}");
        }
    }
}

/// The samples do not use every intrinsic. A cache holds operands and attributes by position.
#[test]
fn intrinsics_keep_their_names_operands_and_attributes() {
    for line in include_str!("intrinsics-0.1.0.txt").lines().skip(1) {
        let (name, _) = line.split_once('(').unwrap();
        let info = Intrinsic::from_name(name).unwrap_or_else(|| panic!("`{name}` is gone")).info();
        let signature = |(operands, attributes): (usize, usize)| {
            let operands: Vec<_> = info.operands()[..operands].iter().map(|(name, _)| *name).collect();
            let attributes: Vec<_> = info.attributes()[..attributes].iter().map(|it| it.name()).collect();
            format!("{name}({}) [{}]", operands.join(", "), attributes.join(", "))
        };
        // What may be left out can have been added: attributes at the end, and a list of any length.
        let (operands, attributes) = (info.operands().len(), info.attributes().len());
        let fixed = info.operands().iter().filter(|(_, shape)| *shape != Shape::REST).count();
        let mut earlier =
            (0..=attributes).flat_map(|count| [(operands, count), (fixed, count)]).map(signature);
        assert!(earlier.any(|it| it == line), "{line} is now {}", signature((operands, attributes)));
    }
}
