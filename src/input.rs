//! Reading a module in any of its forms.

use std::borrow::Cow;
use std::sync::Arc;

use nacre_ir::{Module, Registry, Shader, cache, text};
use nacre_spirv_to_ir::Frontend;

use crate::Error;

/// How to load a module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// For SPIR-V: specialization constants, the driver's capabilities, limits.
    pub frontend: nacre_spirv_to_ir::Options,
    /// The driver's own operations, which stored IR may use and the module is given.
    pub registry: Option<Arc<Registry>>,
}

/// A module in one of the forms that Nacre reads.
///
/// ```
/// use nacre::{Input, Options, frontend::Specialization};
/// # let bytes = include_bytes!("../examples/shaders/power.spvasm");
/// let mut options = Options::default();
/// options.frontend.specializations.push((0, Specialization::Integer(5)));
/// let shader = Input::recognize(bytes)?.shader("main", &options)?;
/// assert_eq!(shader.entry_point().workgroup_size(), Some([4, 1, 1]));
/// # Ok::<(), nacre::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input<'a> {
    /// The words of SPIR-V.
    Spirv(Cow<'a, [u32]>),
    /// IR text.
    Text(Cow<'a, str>),
    /// The cache form of the IR.
    Cache(&'a [u8]),
}

impl<'a> Input<'a> {
    /// Tells the form by the content: SPIR-V as binary, assembly or a list of words, however it
    /// was saved; IR text; or the cache form.
    ///
    /// # Errors
    /// If it is none of them, or is faulty assembly.
    pub fn recognize(bytes: &'a [u8]) -> Result<Self, Error> {
        if cache::is_cache(bytes) {
            return Ok(Self::Cache(bytes));
        }
        match nacre_spirv::decode_text(bytes) {
            Some(decoded) if text::is_text(&*decoded) => Ok(Self::Text(decoded)),
            // It has a zero byte, whose place the parser will give.
            None if text::is_text(bytes) => Ok(Self::Text(String::from_utf8_lossy(bytes))),
            _ => Ok(Self::Spirv(nacre_spirv::decode(bytes)?.into())),
        }
    }

    /// The whole module, as valid IR that is not yet optimized.
    ///
    /// # Errors
    /// If the input is invalid, unsupported or past a limit.
    pub fn module(&self, options: &Options) -> Result<Module, Error> {
        Ok(match self {
            Self::Spirv(words) => options.adopt(Frontend::new(words, &options.frontend)?.module()?),
            Self::Text(source) => text::parse_with(source, options.registry.clone().unwrap_or_default())?,
            Self::Cache(bytes) => cache::read_with(bytes, options.registry.clone().unwrap_or_default())?,
        })
    }

    /// The first entry point called `name`, and only what it reaches.
    ///
    /// # Errors
    /// As for [`module`](Self::module), or if there is no such entry point.
    pub fn shader(&self, name: &str, options: &Options) -> Result<Shader, Error> {
        if let Self::Spirv(words) = self {
            let mut frontend = Frontend::new(words, &options.frontend)?;
            let index = find(name, frontend.entry_points().iter().map(|entry| entry.name()))?;
            let mut shader = frontend.shader(index)?;
            options.share_registry(&mut shader);
            return Ok(shader);
        }
        let module = self.module(options)?;
        let index = find(name, module.entry_points().iter().map(|entry| &*entry.name))?;
        #[expect(clippy::missing_panics_doc, reason = "it cannot")]
        let shader = module.into_shader(index).expect("the entry point was just found");
        Ok(shader)
    }
}

impl Options {
    fn share_registry(&self, module: &mut Module) {
        if let Some(registry) = &self.registry {
            module.globals_mut().set_registry(Arc::clone(registry));
        }
    }

    fn adopt(&self, mut module: Module) -> Module {
        self.share_registry(&mut module);
        module
    }
}

fn find<'a>(name: &str, names: impl Iterator<Item = &'a str> + Clone) -> Result<usize, Error> {
    let missing =
        || Error::NoEntryPoint { name: name.into(), available: names.clone().map(String::from).collect() };
    names.clone().position(|each| each == name).ok_or_else(missing)
}
