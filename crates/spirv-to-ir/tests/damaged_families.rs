//! Whatever an instruction's operands are, the answer is an error or IR that validates.

use std::path::Path;

use nacre_spirv::{Op, Reader};
use nacre_spirv_to_ir::{Options, lower};

const TOPICS: [&str; 9] = [
    "atomics",
    "cooperative_matrices",
    "extended",
    "fragment",
    "images",
    "kernels",
    "rays",
    "stages",
    "subgroups",
];
const ROUNDS: usize = 150;

#[test]
fn a_changed_operand_or_opcode_never_gives_invalid_ir() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut below = |bound: usize| random.u32(..bound as u32) as usize;
    let mut options = Options::default();
    options.allow_undeclared = true;
    let snapshots = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/snapshots");
    let files = TOPICS.iter().flat_map(|topic| snapshots.join(topic).read_dir().unwrap());
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spvasm"));
    paths.sort();

    let (mut accepted, mut refused) = (0, 0);
    for path in paths {
        let words = nacre_spirv::assemble(&std::fs::read_to_string(&path).unwrap()).unwrap();
        let instructions = Reader::new(&words).unwrap().map(Result::unwrap);
        let code: Vec<_> = instructions.skip_while(|instruction| instruction.op() != Op::Function).collect();
        for _ in 0..ROUNDS {
            let (mut damaged, victim) = (words.clone(), code[below(code.len())]);
            let position = below(victim.words().len());
            let word = &mut damaged[victim.offset() + position];
            *word = match (position, below(2)) {
                (0, 0) => *word + below(9) as u32 - 4,
                (0, _) => *word & !0xffff | u32::from(Op::all()[below(Op::all().len())].op().0),
                _ => below(words[3] as usize) as u32,
            };
            let Ok(module) = lower(&damaged, &options) else {
                refused += 1;
                continue;
            };
            accepted += 1;
            if let Err(error) = module.validate() {
                panic!(
                    "{}, word {position} of {} at {}: {error}",
                    path.display(),
                    victim.op(),
                    victim.offset()
                );
            }
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}
