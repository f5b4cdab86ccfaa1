//! Runs a module, and compares what two modules give.

use nacre::interp::{Error, Host, Interpreter, Outputs, Ports, Request, Texel};
use nacre::ir::{DescriptorPlace, DescriptorRequest, Function, Module, Target, Value};

use crate::setup::{Data, Oracle, Setup, plain};

/// Whose rules hold for division by zero and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Corners {
    Ir,
    Spirv,
}

/// A target by its name, with any pipeline layout.
#[derive(Debug)]
pub(crate) struct Machine {
    pub(crate) name: &'static str,
    pub(crate) target: Target,
    pub(crate) layout: Option<fn(&DescriptorRequest) -> Option<DescriptorPlace>>,
}

/// What a program is run on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Device {
    pub(crate) corners: Corners,
    pub(crate) is_strict: bool,
    /// Whether an instruction may use several descriptors, which it may not once that is lowered.
    pub(crate) non_uniform_descriptors: bool,
    /// The target that it is, if that matters.
    pub(crate) machine: Option<&'static Machine>,
}

impl Device {
    pub(crate) fn new(corners: Corners, is_strict: bool) -> Self {
        Self { corners, is_strict, non_uniform_descriptors: true, machine: None }
    }
}

/// Everything that a run leaves.
pub(crate) struct Outcome {
    /// Named words, of which those that are undefined may become anything.
    pub(crate) words: Vec<(String, Vec<Option<u32>>)>,
    /// What has to be just the same: how invocations ended, how much they emitted, and what they printed.
    shape: String,
    /// There may come to be more, since an access can be split, or taken for volatile to be safe.
    pub(crate) volatile_accesses: u64,
    acted_on_undefined: bool,
    narrowed: bool,
}

/// A host that shows values to another.
struct Observed<'a>(Oracle, &'a mut dyn Host);

impl Host for Observed<'_> {
    fn execute(&mut self, request: &Request<'_>, result: &mut [u64]) -> bool {
        self.0.execute(request, result)
    }

    fn call_shader(
        &mut self,
        request: &Request<'_>,
        payload: &mut [Option<u8>],
    ) -> Option<nacre::interp::Ending> {
        self.0.call_shader(request, payload)
    }

    fn observes(&self) -> bool {
        self.1.observes()
    }

    fn observe(&mut self, function: Function, value: Value, results: &[Option<&[u64]>]) {
        self.1.observe(function, value, results);
    }
}

fn word(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(bytes.try_into().expect("four bytes"))
}

fn run(
    module: &Module,
    setup: &Setup,
    device: Device,
    budget: u64,
    observer: &mut dyn Host,
) -> Result<Outcome, Error> {
    let mut interpreter = Interpreter::new(module, 0)?;
    device.machine.inspect(|machine| interpreter.set_target(&machine.target));
    setup.apply(&mut interpreter);
    interpreter.set_undefined_fill(0xa5);
    interpreter.set_spirv_corners(device.corners == Corners::Spirv);
    interpreter.set_strict(device.is_strict);
    interpreter.set_non_uniform_descriptors(device.non_uniform_descriptors);
    interpreter.set_step_budget(budget);
    if let Some(layout) = device.machine.and_then(|machine| machine.layout) {
        interpreter.set_descriptor_layout(layout);
        interpreter.set_dynamic_offsets(&[64, 256, 128, 512]);
    }
    let mut host = Observed(Oracle::default(), observer);
    interpreter.dispatch_with([1, 1, 1], &mut host)?;

    let effects = host.0.effects.into_iter().enumerate().filter(|(_, notes)| !notes.is_empty());
    let words: Vec<_> =
        effects.map(|(who, notes)| (format!("the calls of invocation {who}"), notes)).collect();
    let mut outcome = Outcome {
        shape: format!(
            "{:?} {:?}",
            interpreter.printed(),
            words.iter().map(|it| it.1.len()).collect::<Vec<_>>()
        ),
        words,
        acted_on_undefined: interpreter.acted_on_undefined(),
        volatile_accesses: interpreter.volatile_accesses(),
        narrowed: interpreter.narrowed(),
    };
    outcome.add_memory(&interpreter, setup);
    interpreter.stage_outputs().iter().for_each(|outputs| outcome.add_outputs(outputs));
    if setup.data != Data::Generated {
        outcome.words.iter_mut().flat_map(|named| &mut named.1).for_each(|word| *word = word.map(plain));
    }
    Ok(outcome)
}

impl Outcome {
    fn add_memory(&mut self, interpreter: &Interpreter<'_>, setup: &Setup) {
        for &([set, binding, element], _) in &setup.buffers {
            let bytes = interpreter.buffer_element(set, binding, element).expect("it was set");
            let undefined = interpreter.undefined_bytes(set, binding).filter(|_| element == 0);
            let is_defined = |at: usize| undefined.is_none_or(|bytes| bytes[at..at + 4] == [false; 4]);
            let words =
                (0..bytes.len()).step_by(4).map(|at| is_defined(at).then(|| word(&bytes[at..at + 4])));
            self.words.push((format!("buffer {set}:{binding}[{element}]"), words.collect()));
        }
        for (index, offsets) in setup.heap_buffers().enumerate() {
            let [first, second] =
                offsets.map(|offset| interpreter.heap_buffer(offset).expect("it was set").chunks(4));
            let words = first.zip(second).map(|(first, second)| Some(word(first) | word(second)));
            self.words.push((format!("buffer {index} of the heap"), words.collect()));
        }
        for (resource, _) in setup.images.iter().filter(|(_, image)| image.shape().levels == 1) {
            let image = interpreter.image(*resource).expect("it was set");
            let [width, height, _] = image.shape().size;
            let texels =
                (0..width * height).filter_map(|at| image.texel(Texel::at([at % width, at / width, 0])));
            self.words.push((format!("the image {resource:?}"), texels.flatten().map(Some).collect()));
        }
    }

    fn add_ports(&mut self, owner: &str, ports: &Ports) {
        self.words.extend(ports.iter().map(|(port, words)| (format!("{port:?} of {owner}"), words.to_vec())));
    }

    fn add_outputs(&mut self, outputs: &Outputs) {
        let widen = |payload: &[Option<u8>]| payload.iter().map(|byte| byte.map(u32::from)).collect();
        self.words.push(("the task's payload".into(), widen(&outputs.payload)));
        self.add_ports("the patch", &outputs.shared);
        for (who, invocation) in outputs.invocations.iter().enumerate() {
            self.shape += &format!(" {:?}", invocation.ending);
            self.add_ports(&format!("invocation {who}"), &invocation.ports);
            self.words.push((format!("the payload of invocation {who}"), widen(&invocation.payload)));
        }
        let mut lists =
            vec![("vertex".to_owned(), &outputs.vertices), ("primitive".into(), &outputs.primitives)];
        for (index, strip) in outputs.strips.iter().enumerate() {
            self.shape += &format!(" {}:{}", strip.invocation, strip.stream);
            lists.push((format!("strip {index}, vertex"), &strip.vertices));
        }
        for (name, list) in lists {
            self.shape += &format!(" {}", list.len());
            list.iter()
                .enumerate()
                .for_each(|(index, ports)| self.add_ports(&format!("{name} {index}"), ports));
        }
        self.shape += &format!(" {:?}", outputs.mesh_tasks);
    }

    /// What `module` gives, unless that is undefined or up to the device.
    pub(crate) fn of(module: &Module, setup: &Setup, device: Device) -> Result<Self, String> {
        Self::observed(module, setup, device, &mut ())
    }

    pub(crate) fn observed(
        module: &Module,
        setup: &Setup,
        device: Device,
        host: &mut dyn Host,
    ) -> Result<Self, String> {
        match run(module, setup, device, 1_000_000, host) {
            Ok(outcome) if outcome.acted_on_undefined => Err("it acts on an undefined value".into()),
            Ok(outcome) if outcome.narrowed => Err("a relaxed value does not fit in 16 bits".into()),
            outcome => outcome.map_err(|error| error.to_string()),
        }
    }

    /// What a program gives that has been compiled from one whose behaviour is defined.
    pub(crate) fn of_compiled(module: &Module, setup: &Setup, device: Device) -> Result<Self, String> {
        // Lowered division and 64-bit arithmetic take a hundred steps for one.
        run(module, setup, device, 100_000_000, &mut ()).map_err(|error| {
            let kind = if device.is_strict { "strictly" } else { "at all" };
            format!("does not run {kind} ({:?}): {error}", error.kind())
        })
    }

    /// Checks that `actual` is the same, wherever this is defined.
    pub(crate) fn compare(&self, actual: &Self) -> Result<(), String> {
        if actual.shape != self.shape {
            return Err(format!("wrong result: it ends as {}, not as {}", actual.shape, self.shape));
        }
        if actual.volatile_accesses < self.volatile_accesses {
            let counts = format!("{} are made, not {}", actual.volatile_accesses, self.volatile_accesses);
            return Err(format!("a volatile access is lost: {counts}"));
        }
        for (name, words) in &self.words {
            let others = actual.words.iter().find(|other| other.0 == *name).map_or(&[][..], |other| &other.1);
            for (index, word) in words.iter().enumerate() {
                let other = others.get(index).copied().flatten();
                if word.is_some() && *word != other {
                    return Err(format!("wrong result: word {index} of {name} is {other:x?}, not {word:x?}"));
                }
            }
        }
        Ok(())
    }
}
