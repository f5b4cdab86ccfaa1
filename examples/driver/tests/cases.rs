//! Shaders with known results, on the simulated machine.

use std::fs;
use std::path::Path;

use nacre_example_driver::{Descriptor::Buffer, Layout, compile};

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
        let mut buffers = [Buffer(words(&text, "; in:"))];
        let outcome = compile(text.as_bytes(), &Layout::new(&[(0, 0, 1)]))
            .and_then(|program| Ok(program.run(&mut buffers, &[]).map(drop)?));
        if outcome.is_err() || buffers[0] != Buffer(words(&text, "; out:")) {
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
    let program = compile(SCALE.as_bytes(), &Layout::new(&[(0, 0, 1), (0, 5, 2)])).unwrap();
    let mut table = [1, 8, 7].map(|word| Buffer(vec![word]));
    program.run(&mut table, &[]).unwrap();
    assert_eq!(table[0], Buffer(vec![7001]));
    assert_eq!(program.to_string().matches("MulAdd").count(), 1, "{program}");
}

#[test]
fn buffers_are_robust() {
    let program = compile(SCALE.as_bytes(), &Layout::new(&[(0, 0, 1), (0, 5, 2)])).unwrap();
    let mut table = [vec![1], vec![8], vec![]].map(Buffer);
    program.run(&mut table, &[]).unwrap();
    assert_eq!(table[0], Buffer(vec![1]), "the factor reads as 0");
    table[0] = Buffer(Vec::new());
    assert!(program.run(&mut table, &[]).is_ok(), "the store is dropped");
}

#[test]
fn what_is_lacking_is_named() {
    let error = compile(SCALE.as_bytes(), &Layout::new(&[(0, 0, 1)])).unwrap_err();
    assert!(error.to_string().contains("layout"), "{error}");
    let source = SCALE.replace("imul %factor, 1000", "fsin %factor");
    let error = compile(source.as_bytes(), &Layout::new(&[(0, 0, 1), (0, 5, 2)])).unwrap_err();
    assert!(error.to_string().contains("the target has no 32-bit `fsin`"), "{error}");
}
