//! A module as the caller hands it over.

use std::ffi::{c_char, c_void};

use nacre::frontend::{self, Frontend, Specialization};
use nacre::ir::{Module, Shader, Stage};
use nacre::{Input, Options};

use crate::boundary::{self, Growing};
use crate::numbers::STAGE;
use crate::status::{NacreError, Outcome};

/// Laid out as VkSpecializationMapEntry.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreSpecializationEntry {
    /// The constant's SpecId. One that the module lacks is ignored.
    pub id: u32,
    /// Where its value starts in the data.
    pub offset: u32,
    /// The bytes of its value: 1, 2, 4 or 8. A boolean has 4.
    pub size: usize,
}

/// Laid out as VkSpecializationInfo, so a pointer to one of those can be cast to it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreSpecialization {
    /// How many entries there are.
    pub entry_count: u32,
    /// Where each value is. No two have one id.
    pub entries: *const NacreSpecializationEntry,
    /// The bytes of the data.
    pub data_size: usize,
    /// The values.
    pub data: *const c_void,
}

/// Using a capability or an extension that is not declared is no error.
pub const NACRE_SOURCE_LENIENT: u32 = 1 << 0;
/// The specialization constants that are given no value take their defaults. Otherwise they stay open.
pub const NACRE_SOURCE_TAKE_DEFAULTS: u32 = 1 << 1;
/// Names and debug information are left out.
pub const NACRE_SOURCE_STRIP: u32 = 1 << 2;

/// A module, and what to take from it. Nothing of it is needed after the call.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreSource {
    /// sizeof(NacreSource).
    pub size: usize,
    /// SPIR-V, as binary or assembly. A driver may also give what it has printed or stored.
    pub code: *const c_void,
    /// The bytes of the code.
    pub code_size: usize,
    /// The entry point's name, or NULL for any.
    pub entry_point: *const c_char,
    /// Its NACRE_STAGE_*, or 0 for any. Where one entry point is needed, exactly one must fit both.
    pub stage: u32,
    /// NACRE_SOURCE_*.
    pub flags: u32,
    /// The values of specialization constants, or NULL.
    pub specialization: *const NacreSpecialization,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growing for NacreSource {}

pub(crate) unsafe fn values(given: *const NacreSpecialization) -> Outcome<Vec<(u32, Specialization)>> {
    if given.is_null() {
        return Ok(Vec::new());
    }
    // SAFETY: the crate's contract.
    let (entries, data) = unsafe {
        let given = boundary::reference(given, "specialization")?;
        let entries = boundary::array(given.entries, given.entry_count as usize, "entries")?;
        (entries, boundary::array(given.data.cast::<u8>(), given.data_size, "data")?)
    };
    let mut seen = std::collections::BTreeSet::new();
    let value = |entry: &NacreSpecializationEntry| {
        let wrong =
            |how| NacreError::argument(format_args!("the specialization constant {} {how}", entry.id));
        if !seen.insert(entry.id) {
            return Err(wrong("is given twice"));
        }
        let bytes = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size));
        let bits = match *bytes.ok_or_else(|| wrong("lies beyond the data"))? {
            [byte] => byte.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref bytes => {
                u64::from_ne_bytes(bytes.try_into().map_err(|_| wrong("must have 1, 2, 4 or 8 bytes"))?)
            }
        };
        Ok((entry.id, Specialization::Bits(bits)))
    };
    entries.iter().map(value).collect()
}

/// A [`NacreSource`], checked.
pub(crate) struct Source<'a> {
    pub(crate) input: Input<'a>,
    pub(crate) options: Options,
    name: Option<&'a str>,
    stage: Option<Stage>,
}

impl Source<'_> {
    /// `frontend` has the options that the flags do not decide.
    pub(crate) unsafe fn new(given: &NacreSource, frontend: frontend::Options) -> Outcome<Self> {
        let known = NACRE_SOURCE_LENIENT | NACRE_SOURCE_TAKE_DEFAULTS | NACRE_SOURCE_STRIP;
        let flags = boundary::flags(given.flags, known, "flags")?;
        let mut options = Options::default();
        options.frontend = frontend;
        options.frontend.keep_specialization = flags & NACRE_SOURCE_TAKE_DEFAULTS == 0;
        options.frontend.keep_source_lines = flags & NACRE_SOURCE_STRIP == 0;
        options.frontend.keep_debug_information &= flags & NACRE_SOURCE_STRIP == 0;
        options.frontend.allow_undeclared = flags & NACRE_SOURCE_LENIENT != 0;
        options.frontend.strip_names = flags & NACRE_SOURCE_STRIP != 0;
        let stage =
            (given.stage != 0).then(|| STAGE.find(given.stage, "stage", Stage::from_name)).transpose()?;
        // SAFETY: the crate's contract.
        unsafe {
            options.frontend.specializations = values(given.specialization)?;
            let name = boundary::optional_text(given.entry_point, "entry_point")?;
            boundary::reference(given.code.cast::<u8>(), "code")?;
            let input = Input::recognize(boundary::array(given.code.cast(), given.code_size, "code")?)?;
            Ok(Self { input, options, name, stage })
        }
    }

    /// The indices of the entry points that fit.
    fn fitting(&self, entries: &[(&str, Stage)]) -> Vec<usize> {
        let fits = |&(name, stage): &(&str, Stage)| {
            self.name.is_none_or(|wanted| wanted == name) && self.stage.is_none_or(|wanted| wanted == stage)
        };
        (0..entries.len()).filter(|&index| fits(&entries[index])).collect()
    }

    fn choose(&self, entries: &[(&str, Stage)]) -> Outcome<usize> {
        let how_many = match self.fitting(entries)[..] {
            [index] => return Ok(index),
            [] => "no entry point fits",
            _ => "several entry points fit",
        };
        let all: Vec<_> = entries.iter().map(|(name, stage)| format!("{stage} {name:?}")).collect();
        Err(NacreError::argument(format_args!(
            "{how_many} `entry_point` and `stage`; the module has [{}]",
            all.join(", ")
        )))
    }

    /// Every entry point.
    fn whole(&self) -> Outcome<Module> {
        let mut module = self.input.module(&self.options)?;
        // The frontend does this for SPIR-V.
        if !matches!(self.input, Input::Spirv(_)) {
            module.specialize(&self.options.frontend.specializations)?;
            if !self.options.frontend.keep_specialization {
                module.specialize_defaults()?;
            }
        }
        Ok(module)
    }

    /// The entry point that is named, or else all of them.
    pub(crate) fn module(&self) -> Outcome<Module> {
        if self.name.is_some() || self.stage.is_some() {
            self.shader().map(Shader::into_module)
        } else {
            self.whole()
        }
    }

    /// The one entry point, not yet optimized.
    pub(crate) fn shader(&self) -> Outcome<Shader> {
        let Input::Spirv(words) = &self.input else {
            let module = self.whole()?;
            let entries = module.entry_points().iter().map(|entry| (&*entry.name, entry.stage));
            let index = self.choose(&entries.collect::<Vec<_>>())?;
            return Ok(module.into_shader(index).expect("the entry point was just found"));
        };
        let mut frontend = Frontend::new(words, &self.options.frontend)?;
        let entries: Vec<_> =
            frontend.entry_points().iter().map(|entry| (entry.name(), entry.stage())).collect();
        let mut shader = frontend.shader(self.choose(&entries)?)?;
        self.options.registry.iter().for_each(|registry| shader.globals_mut().set_registry(registry.clone()));
        Ok(shader)
    }
}
