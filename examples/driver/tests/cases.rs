//! Shaders with known results, on the simulated machine.

use std::fs;
use std::path::Path;

use nacre_example_driver::{Layout, compile};

fn words(text: &str, key: &str) -> Vec<u32> {
    let line = text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.split_whitespace().map(|word| u32::from_str_radix(word, 16).unwrap()).collect()
}

#[test]
fn the_cases_of_one_invocation_with_single_floats() {
    let (mut count, mut faults) = (0, Vec::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        if !text.contains("LocalSize 1 1 1")
            || text.contains("OpTypeFloat 16")
            || text.contains("OpTypeFloat 64")
        {
            continue;
        }
        let mut buffers = [words(&text, "; in:")];
        let outcome = compile(text.as_bytes(), "main", Layout::new(&[(0, 0, 1)]))
            .and_then(|program| Ok(program.run(&[0], &mut buffers)?));
        if outcome.is_err() || buffers[0] != words(&text, "; out:") {
            faults.push(format!("{}: {outcome:?} {:x?}", path.display(), buffers[0]));
        }
        count += 1;
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(count >= 42, "only {count} cases ran");
}

const SCALE: &str = "nacre 1
    struct $Word [Block] {
      word: u32 offset 0
    }
    var @result: storage $Word [Binding 0]
    var @factors: storage array<$Word, 2> [Binding 5]
    entry compute @main [LocalSize 1 1 1]
    fn @main() {
      %place = member @result, word
      %which = load %place
      %chosen = element @factors, %which
      %pointer = member %chosen, word
      %factor = load %pointer
      %product = imul %factor, 1000
      %sum = iadd %which, %product
      store %place, %sum
    }";

#[test]
fn descriptors_come_from_the_table_and_arithmetic_is_fused() {
    let program = compile(SCALE.as_bytes(), "main", Layout::new(&[(0, 0, 1), (0, 5, 2)])).unwrap();
    let mut buffers = [vec![7], vec![8], vec![1]];
    program.run(&[2, 1, 0], &mut buffers).unwrap();
    assert_eq!(buffers[2], [7001]);
    let listing = program.to_string();
    assert_eq!(
        [listing.matches("LoadDescriptor").count(), listing.matches("MulAdd").count()],
        [2, 1],
        "{listing}"
    );
}

#[test]
fn what_is_lacking_is_named() {
    let error = compile(SCALE.as_bytes(), "main", Layout::new(&[(0, 0, 1)])).unwrap_err();
    assert!(error.to_string().contains("a buffer that is not in the layout"), "{error}");
    let source = SCALE.replace("imul %factor, 1000", "fsin %factor");
    let error = compile(source.as_bytes(), "main", Layout::new(&[(0, 0, 1), (0, 5, 2)])).unwrap_err();
    assert!(error.to_string().contains("the target has no 32-bit `fsin`"), "{error}");
}
