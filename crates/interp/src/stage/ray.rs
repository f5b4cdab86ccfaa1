//! Ray-tracing stages, whose calls to other shaders the host plays, and the payloads of all stages.

use nacre_ir::spirv::BuiltIn;
use nacre_ir::{AddressSpace, Intrinsic, Stage};

use super::interface::Place;
use super::ports::{Ending, Port, trim};
use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;
use crate::memory::Pointer;

impl Machine<'_> {
    /// The one region of a space whose contents another shader gives or takes.
    pub(crate) fn payload_region(&mut self, space: AddressSpace) -> Result<usize> {
        if let Some(&region) = self.payloads.get(&space) {
            return Ok(region);
        }
        let given = self.settings.payloads.get(&space).map_or(&[][..], Vec::as_slice);
        let variables = self.module.globals().variables().filter(|(_, data)| data.space == space);
        let size = variables.map(|(_, data)| self.types.size(data.ty)).fold(given.len() as u64, u64::max);
        let region = self.allocate(format!("the {space}"), space, size)?;
        self.write_payload(0, self.memory.start(region), given)?;
        self.payloads.insert(space, region);
        Ok(region)
    }

    fn read_payload(&mut self, who: usize, pointer: Pointer, size: u64) -> Result<Vec<Option<u8>>> {
        let (bytes, range) = self.memory.bytes(who, pointer, size)?;
        let payload = range.map(|at| (!bytes.undefined[at]).then_some(bytes.values[at])).collect();
        self.spend(size).map(|()| payload)
    }

    fn write_payload(&mut self, who: usize, pointer: Pointer, payload: &[Option<u8>]) -> Result {
        let (bytes, range) = self.memory.bytes(who, pointer, payload.len() as u64)?;
        for (at, byte) in range.zip(payload) {
            (bytes.values[at], bytes.undefined[at]) = (byte.unwrap_or(self.settings.fill), byte.is_none());
        }
        Ok(())
    }

    /// What is in a payload's space now. If the code never names it, that is what was given.
    pub(super) fn payload(&mut self, who: usize, space: AddressSpace) -> Result<Vec<Option<u8>>> {
        let mut payload = match self.payloads.get(&space) {
            Some(&region) => {
                self.read_payload(who, self.memory.start(region), self.memory.regions[region].size)?
            }
            None => self.settings.payloads.get(&space).cloned().unwrap_or_default(),
        };
        trim(&mut payload);
        self.spend(payload.len() as u64).map(|()| payload)
    }

    pub(super) fn incoming_payload(&mut self, who: usize) -> Result<Vec<Option<u8>>> {
        match self.entry.stage {
            Stage::AnyHit | Stage::ClosestHit | Stage::Miss => {
                self.payload(who, AddressSpace::IncomingRayPayload)
            }
            Stage::Callable => self.payload(who, AddressSpace::IncomingCallableData),
            _ => Ok(Vec::new()),
        }
    }

    /// The result of `intrinsic`, if it calls a shader or ends one.
    pub(crate) fn ray_step(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Option<Datum>> {
        if let Some(result) = self.stack_step(intrinsic, step)? {
            return Ok(Some(result));
        }
        let names = intrinsic.info().operands();
        let payload = names.iter().position(|(name, _)| matches!(*name, "payload" | "data"));
        match (intrinsic, payload.filter(|&at| step.types.get(at).is_some_and(|ty| ty.pointer().is_some()))) {
            (Intrinsic::IGNORE_INTERSECTION | Intrinsic::IGNORE_INTERSECTION_NV, _) => {
                self.stop(step.who, Ending::IgnoredIntersection);
            }
            (Intrinsic::TERMINATE_RAY | Intrinsic::TERMINATE_RAY_NV, _) => {
                self.stop(step.who, Ending::TerminatedRay);
            }
            (Intrinsic::REPORT_INTERSECTION, _) => return self.report_intersection(step).map(Some),
            (Intrinsic::REORDER | Intrinsic::HIT_REORDER, _) => {}
            (_, Some(operand)) => {
                let pointer = self.follow(&step.operands[operand]);
                let mut payload =
                    self.read_payload(step.who, pointer, self.types.size(step.pointee(operand)))?;
                self.call_shader(step, &mut payload)?;
                self.write_payload(step.who, pointer, &payload)?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Datum::VOID))
    }

    pub(super) fn call_shader(&mut self, step: &Step<'_>, payload: &mut [Option<u8>]) -> Result<Ending> {
        self.outcome.acted_on_undefined |= step.has_undefined_operand();
        match self.host.call_shader(&step.request(&self.resources), payload) {
            Some(ending) => Ok(ending),
            None => fail!(
                Unsupported,
                "the interpreter leaves other shaders to its caller, which did not run one"
            ),
        }
    }

    fn report_intersection(&mut self, step: &Step<'_>) -> Result<Datum> {
        let (who, distance) = (step.who, f32::from_bits(step.operands[0].first() as u32));
        let end = |built_in| {
            let bits = self.input(who, Place::start(Port::BuiltIn(built_in)), 0, 32)?;
            Some(f32::from_bits(bits as u32))
        };
        let (near, far) = (end(BuiltIn::RayTminKHR), end(BuiltIn::RayTmaxKHR));
        if !(near.unwrap_or(f32::NEG_INFINITY)..=far.unwrap_or(f32::INFINITY)).contains(&distance) {
            return Ok(Datum::boolean(false).tainted(step.has_undefined_operand()));
        }
        let mut attributes = self.payload(who, AddressSpace::HitAttribute)?;
        let ending = self.call_shader(step, &mut attributes)?;
        if ending == Ending::TerminatedRay {
            self.stop(who, ending);
        }
        if ending != Ending::IgnoredIntersection {
            self.invocations[who].nearest_hit = Some(distance.to_bits());
            self.load_inputs(who)?;
        }
        Ok(Datum::boolean(ending != Ending::IgnoredIntersection))
    }
}
