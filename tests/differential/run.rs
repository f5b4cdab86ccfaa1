//! Runs a module on fixed input, and compares what two modules give.

use nacre::interp::{Error, Host, Interpreter, Port};
use nacre::ir::Module;

use crate::generator::SUBGROUP_SIZE;
use crate::recipe::Choices;

const BUFFER_WORDS: usize = 2048;

/// Words for all invocations, and then four for each: small, equal, and at the ends of ranges.
const INPUT: [[u32; 4]; 7] = [
    [0, 3, 0x8000_0001, 0x3fc0_0006],
    [0, 1, 0xffff_ffff, 0x4049_0fdb],
    [1, 1, 0x8000_0000, 0x1234_5678],
    [2, 7, 0x7fff_ffff, 0xffff_fffd],
    [3, 0, 0x7f80_0000, 0xc020_80ff],
    [5, 32, 0x0001_0002, 0x7fc0_7c01],
    [0, 2, 0x3f80_0000, 0xdead_beef],
];

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// What a program leaves in its buffer and its outputs.
pub(crate) struct Outcome {
    bytes: Vec<u8>,
    undefined: Vec<bool>,
    outputs: Vec<(Port, usize, u32)>,
    discarded: bool,
    acted_on_undefined: bool,
}

/// Whose rules hold for division by zero and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Corners {
    Ir,
    Spirv,
}

fn run(module: &Module, corners: Corners, budget: u64, host: &mut dyn Host) -> Result<Outcome, Error> {
    let mut interpreter = Interpreter::new(module, 0)?;
    let mut choices = Choices::new(0);
    interpreter.set_buffer(0, 0, bytes((0..BUFFER_WORDS).map(|_| choices.integer(32) as u32)));
    interpreter.set_buffer(0, 1, bytes(INPUT.into_iter().flat_map(|words| [words, [0; 4]]).flatten()));
    let address = interpreter.buffer_address(0, 0).expect("it was set");
    interpreter.set_push_constants(bytes([
        1,
        2,
        0xffff_fffe,
        0x105,
        0,
        0,
        0,
        0,
        address as u32,
        (address >> 32) as u32,
    ]));
    interpreter.set_input(Port::Location(0), &[2]);
    for location in 1..16 {
        interpreter.set_input(Port::Location(location), &[(); 4].map(|()| choices.integer(32) as u32));
    }
    interpreter.set_subgroup_size(SUBGROUP_SIZE);
    interpreter.set_undefined_fill(0xa5);
    interpreter.set_spirv_corners(corners == Corners::Spirv);
    interpreter.set_step_budget(budget);
    interpreter.dispatch_with([1, 1, 1], host)?;
    let words = interpreter
        .outputs()
        .flat_map(|(port, words)| words.iter().enumerate().map(move |word| (port, word)));
    Ok(Outcome {
        outputs: words.filter_map(|(port, (index, word))| Some((port, index, (*word)?))).collect(),
        discarded: interpreter.discarded(),
        bytes: interpreter.buffer(0, 0).expect("it was set").to_vec(),
        undefined: interpreter.undefined_bytes(0, 0).expect("it was set").to_vec(),
        acted_on_undefined: interpreter.acted_on_undefined(),
    })
}

impl Outcome {
    /// What `module` gives, unless its behaviour is undefined.
    pub(crate) fn of(module: &Module, corners: Corners) -> Result<Self, String> {
        Self::observed(module, corners, &mut ())
    }

    pub(crate) fn observed(module: &Module, corners: Corners, host: &mut dyn Host) -> Result<Self, String> {
        match run(module, corners, 1_000_000, host) {
            Ok(outcome) if outcome.acted_on_undefined => Err("it acts on an undefined value".into()),
            outcome => outcome.map_err(|error| error.to_string()),
        }
    }

    /// Checks that `module` gives the same, wherever this is defined.
    pub(crate) fn compare(&self, module: &Module, corners: Corners) -> Result<(), String> {
        // Lowered division and 64-bit arithmetic take a hundred steps for one.
        let actual =
            run(module, corners, 100_000_000, &mut ()).map_err(|error| format!("does not run: {error}"))?;
        if actual.discarded != self.discarded {
            return Err("wrong result: only one of the two discards its fragment".into());
        }
        if let Some((port, index, word)) = self.outputs.iter().find(|output| !actual.outputs.contains(output))
        {
            return Err(format!("wrong result: word {index} of {port:?} is not {word:#x}"));
        }
        let differs = |&at: &usize| self.bytes[at] != actual.bytes[at] && !self.undefined[at];
        let Some(at) = (0..self.bytes.len()).find(differs).map(|at| at & !3) else { return Ok(()) };
        let word = |bytes: &[u8]| u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes"));
        Err(format!(
            "wrong result: the word at byte {at} is {:#x}, not {:#x}",
            word(&actual.bytes),
            word(&self.bytes)
        ))
    }
}
