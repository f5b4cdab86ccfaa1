//! One input file on its way to IR.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use nacre::frontend::{Frontend, link, link_math};
use nacre::ir::Module;
use nacre::{Error, Input, backend};

use crate::failure::{Failure, Outcome, warning};
use crate::files;
use crate::settings::Plan;

pub(crate) struct Job<'a> {
    pub(crate) path: &'a Path,
    bytes: &'a [u8],
    pub(crate) input: Input<'a>,
    pub(crate) plan: &'a Plan<'a>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(path: &'a Path, bytes: &'a [u8], plan: &'a Plan<'a>) -> Outcome<Self> {
        let input = Input::recognize(bytes).map_err(|error| Failure::of(path, bytes, &error))?;
        Ok(Self { path, bytes, input, plan })
    }

    pub(crate) fn refuse(&self, error: impl Into<Error>) -> Failure {
        Failure::of(self.path, self.bytes, &error.into())
    }

    pub(crate) fn warning(&self, message: impl Display) -> String {
        warning(format_args!("{}: {message}", files::name(self.path)))
    }

    /// The module, or what `--entry` picks of it, linked. Any warnings go to `say`.
    pub(crate) fn load(&self, say: &mut dyn FnMut(&str)) -> Outcome<Module> {
        let mut load = || {
            let mut module = match &self.input {
                Input::Spirv(words) => self.lower(words, say)?,
                input => self.specialize(self.narrow(input.module(&self.plan.options)?)?, say)?,
            };
            self.link(&mut module)?;
            Ok(module)
        };
        load().map_err(|error: Error| self.refuse(error))
    }

    fn lower(&self, words: &[u32], say: &mut dyn FnMut(&str)) -> Result<Module, Error> {
        let mut frontend = Frontend::new(words, &self.plan.options.frontend)?;
        let module = match self.chosen(frontend.entry_points().iter().map(|entry| entry.name()))?[..] {
            [index] if self.plan.settings.entry.is_some() => frontend.shader(index)?.into_module(),
            _ => self.narrow(frontend.module()?)?,
        };
        self.warn(&frontend, say);
        Ok(module)
    }

    /// Keeps what `--entry` picks, which is several entry points if stages share a name.
    fn narrow(&self, mut module: Module) -> Result<Module, Error> {
        let chosen = self.chosen(module.entry_points().iter().map(|entry| &*entry.name))?;
        if chosen.len() < module.entry_points().len() {
            *module.entry_points_mut() =
                chosen.iter().map(|&index| module.entry_points()[index].clone()).collect();
            module.remove_unreachable_functions();
            module.remove_unused_variables(|_| true);
        }
        Ok(module)
    }

    pub(crate) fn warn(&self, frontend: &Frontend<'_>, say: &mut dyn FnMut(&str)) {
        frontend.warnings().iter().for_each(|warning| say(&self.warning(warning)));
        self.warn_of_unknown(frontend.specialization_constants().iter().map(|it| (it.id(), it.name())), say);
    }

    /// Warns of each `--spec` that names none of these constants.
    fn warn_of_unknown<'n>(
        &self,
        constants: impl Iterator<Item = (u32, Option<&'n str>)> + Clone,
        say: &mut dyn FnMut(&str),
    ) {
        let options = &self.plan.options.frontend;
        for (id, _) in
            options.specializations.iter().filter(|(id, _)| constants.clone().all(|it| it.0 != *id))
        {
            say(&self.warning(format_args!("no specialization constant has the id {id}")));
        }
        for (name, _) in options
            .named_specializations
            .iter()
            .filter(|(name, _)| constants.clone().all(|it| it.1 != Some(name)))
        {
            say(&self.warning(format_args!("no specialization constant has the name {name:?}")));
        }
    }

    /// Gives the open constants of stored IR their values, as the frontend does for SPIR-V.
    pub(crate) fn specialize(&self, mut module: Module, say: &mut dyn FnMut(&str)) -> Result<Module, Error> {
        let options = &self.plan.options.frontend;
        let open: Vec<_> =
            module.globals().open_constants().map(|(_, open)| (open.id, open.name.as_deref())).collect();
        self.warn_of_unknown(open.iter().copied(), say);
        let mut values = Vec::new();
        for (name, value) in &options.named_specializations {
            values.extend(open.iter().filter(|open| open.1 == Some(name)).map(|open| (open.0, *value)));
        }
        values.extend(&options.specializations);
        module.specialize(&values)?;
        if !options.keep_specialization && !self.plan.leaves_ir_open {
            module.specialize_defaults()?;
        }
        Ok(module)
    }

    /// Specialization constants by id, with their names if the input still has them.
    pub(crate) fn describe_constants(&self, ids: &[u32]) -> String {
        let frontend = match &self.input {
            Input::Spirv(words) => Frontend::new(words, &self.plan.options.frontend).ok(),
            _ => None,
        };
        let constants = frontend.iter().flat_map(Frontend::specialization_constants);
        let names: HashMap<_, _> =
            constants.filter_map(|constant| Some((constant.id(), constant.name()?))).collect();
        let describe = |id| names.get(id).map_or_else(|| id.to_string(), |name| format!("{id} {name:?}"));
        ids.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    /// The positions of the entry points that are wanted.
    pub(crate) fn chosen<'n>(
        &self,
        names: impl Iterator<Item = &'n str> + Clone,
    ) -> Result<Vec<usize>, Error> {
        let wanted = self.plan.settings.entry.as_ref();
        let matching =
            names.clone().enumerate().filter(|(_, name)| wanted.is_none_or(|wanted| wanted == name));
        match (matching.map(|(index, _)| index).collect::<Vec<_>>(), wanted) {
            (none, Some(name)) if none.is_empty() => {
                Err(Error::NoEntryPoint { name: name.clone(), available: names.map(String::from).collect() })
            }
            (chosen, _) => Ok(chosen),
        }
    }

    pub(crate) fn link(&self, module: &mut Module) -> Result<(), Error> {
        self.plan.libraries.iter().try_for_each(|library| link(module, library))?;
        self.plan.math.iter().try_for_each(|library| link_math(module, library))?;
        Ok(())
    }

    pub(crate) fn spirv_options(&self, drop_unused: bool) -> backend::Options {
        let mut options = backend::Options::default();
        options.drop_unused_interface = drop_unused;
        options.drop_unused_specializations = drop_unused;
        options.prefers_size = self.plan.context.prefers_size;
        options.strip_names = self.plan.options.frontend.strip_names;
        // Stored IR may have been optimized for hardware, whose shifts wrap.
        options.wrap_shifts = !matches!(self.input, Input::Spirv(_)) || !self.plan.libraries.is_empty();
        options
    }

    /// Writes SPIR-V, and warns of the constants that got their defaults.
    pub(crate) fn spirv(
        &self,
        module: &Module,
        options: &backend::Options,
        say: &mut dyn FnMut(&str),
    ) -> Outcome<Vec<u32>> {
        let words = backend::write(module, options).map_err(|error| self.refuse(error))?;
        let defaulted = &module.header().defaulted_specializations;
        if !defaulted.is_empty() {
            say(&self.warning(format_args!(
                "these specialization constants are now fixed at their defaults: {}; choose values with `--spec ID=VALUE`, or use `--keep-specialization`",
                self.describe_constants(defaulted)
            )));
        }
        Ok(words)
    }
}
