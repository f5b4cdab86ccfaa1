//! The way in: reads a module once, and lowers all of it or one entry point.

use nacre_ir::{Linkage, Module, Shader};
use nacre_spirv::{Capability, StorageClass, Version};

use crate::error::Result;
use crate::function::{Environment, lower_queued};
use crate::import::{Importer, Tables};
use crate::index::Index;
use crate::{EntryPointInfo, Error, ErrorKind, Options, SpecializationConstant};

/// Lowers a whole module: [`Frontend::new`], and then [`Frontend::module`].
///
/// # Errors
/// If the module is invalid, unsupported or past a limit.
pub fn lower(words: &[u32], options: &Options) -> Result<Module> {
    Frontend::new(words, options)?.module()
}

/// A module that has been read, and whose specialization constants are fixed or kept.
///
/// ```
/// use nacre_spirv_to_ir::{Error, Frontend, Options};
///
/// fn compile_each(words: &[u32]) -> Result<(), Error> {
///     let mut frontend = Frontend::new(words, &Options::default())?;
///     for index in 0..frontend.entry_points().len() {
///         let shader = frontend.shader(index)?;
///         assert_eq!(shader.entry_point().stage, frontend.entry_points()[index].stage());
///     }
///     Ok(())
/// }
/// assert!(compile_each(&[1, 2, 3]).is_err());
/// ```
#[derive(Debug)]
pub struct Frontend<'a> {
    index: Index<'a>,
    tables: Tables,
    defaulted: Vec<u32>,
}

impl<'a> Frontend<'a> {
    /// Reads a module, given in the host's byte order.
    ///
    /// # Errors
    /// For a fault in the module's layout, declarations, types or constants. One in a function's
    /// code may show only when that is lowered.
    pub fn new(words: &'a [u32], options: &Options) -> Result<Self> {
        let mut index = Index::new(words, options)?;
        let tables = Tables::new(index.definitions.dense_count(), std::mem::take(&mut index.warnings));
        let unspecialized = index
            .specializations
            .iter()
            .filter(|constant| !constant.is_specialized() && !options.keep_specialization);
        let mut defaulted: Vec<u32> = unspecialized.map(SpecializationConstant::id).collect();
        defaulted.extend(&index.defaulted_data);
        defaulted.sort_unstable();
        defaulted.dedup();
        Ok(Self { index, tables, defaulted })
    }

    /// The module's SPIR-V version.
    pub fn version(&self) -> Version {
        self.index.features.version
    }

    /// The capabilities that the module declares.
    pub fn capabilities(&self) -> &[Capability] {
        &self.index.capabilities
    }

    /// The extensions that the module declares.
    pub fn extensions(&self) -> &[Box<str>] {
        &self.index.extensions
    }

    /// The entry points, in the module's order.
    pub fn entry_points(&self) -> &[EntryPointInfo] {
        &self.index.entry_points
    }

    /// The specialization constants that have a `SpecId`, in the module's order.
    pub fn specialization_constants(&self) -> &[SpecializationConstant] {
        &self.index.specializations
    }

    /// What [`Options::allow_undeclared`] has let pass so far: each cause once, and at most 100.
    pub fn warnings(&self) -> &[Error] {
        &self.tables.warnings
    }

    /// Lowers every entry point and export, with every variable that another stage, module or the
    /// application can see.
    ///
    /// # Errors
    /// If what they reach is invalid, unsupported or past a limit.
    pub fn module(&mut self) -> Result<Module> {
        let mut module = self.start()?;
        let (index, tables) = (&self.index, &mut self.tables);
        let mut importer = Importer { index, tables, globals: module.globals_mut() };
        for &id in &index.variables {
            let is_private = index.words_of(id)[3] == StorageClass::Private.0;
            if !is_private || index.linkage(id)?.is_some() {
                importer.variable(id)?;
            }
        }
        // Entry points share their functions only if they agree on the float controls.
        let mut groups: Vec<(Environment, Vec<usize>)> = Vec::new();
        for (position, info) in index.entry_points.iter().enumerate() {
            let entry = tables.declare_entry_point(index, &mut module, info)?;
            tables.spend(index, groups.len() as u64)?;
            match groups.iter_mut().find(|group| group.0 == entry) {
                Some(group) => group.1.push(position),
                None => groups.push((entry, vec![position])),
            }
        }
        if index.entry_points.len() > 1 {
            let mut names: Vec<_> =
                index.entry_points.iter().map(|info| (info.name(), info.stage())).collect();
            names.sort_unstable();
            if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(invalid!("two {} entry points are called {:?}", pair[0].1, pair[0].0));
            }
        }
        if index.features.capabilities.contains(Capability::Linkage) {
            let environment = Environment::of_library(index);
            for function in &index.functions {
                if index.linkage(function.id)?.is_some_and(|(_, linkage)| linkage != Linkage::Import) {
                    let (globals, functions) = module.parts_mut();
                    Importer { index, tables, globals }.function(function.id, functions, true)?;
                }
            }
            lower_queued(index, tables, &mut module, &environment)?;
        }
        for (group, (environment, positions)) in groups.into_iter().enumerate() {
            if group > 0 || environment != Environment::of_library(index) {
                tables.forget_functions();
            }
            for position in positions {
                let id = index.words_at(index.entry_points[position].offset)[2];
                tables.queue_entry_point(id, module.entry_points()[position].function);
            }
            lower_queued(index, tables, &mut module, &environment)?;
        }
        self.finish(module)
    }

    /// Lowers entry point `position` and what it reaches, at a cost that does not depend on the
    /// rest of the module.
    ///
    /// # Errors
    /// If there is no such entry point, or what it reaches is invalid, unsupported or past a limit.
    pub fn shader(&mut self, position: usize) -> Result<Shader> {
        let missing = || Error::new(ErrorKind::Request, format_args!("there is no entry point {position}"));
        let mut module = self.start()?;
        let (index, tables) = (&self.index, &mut self.tables);
        let info = index.entry_points.get(position).ok_or_else(missing)?;
        let environment = tables.declare_entry_point(index, &mut module, info)?;
        tables.queue_entry_point(index.words_at(info.offset)[2], module.entry_points()[0].function);
        lower_queued(index, tables, &mut module, &environment)?;
        self.finish(module)?.into_shader(0).ok_or_else(missing)
    }

    fn start(&mut self) -> Result<Module> {
        let index = &self.index;
        self.tables.start_module(index);
        let mut module = Module::new(index.features.version, index.addressing, index.memory_model);
        // Each of several entry points may reach only a few of the functions.
        if index.entry_points.len() == 1 {
            module.functions_mut().reserve(index.functions.len());
        }
        let header = module.header_mut();
        header.capabilities.clone_from(&index.capabilities);
        header.extensions.clone_from(&index.extensions);
        header.source = index.source;
        header.defaulted_specializations.clone_from(&self.defaulted);
        Importer { index, tables: &mut self.tables, globals: module.globals_mut() }.reserve_debug_nodes();
        if index.keep_specialization {
            Importer { index, tables: &mut self.tables, globals: module.globals_mut() }
                .declare_open_constants()?;
        }
        Ok(module)
    }

    fn finish(&mut self, mut module: Module) -> Result<Module> {
        let mut importer =
            Importer { index: &self.index, tables: &mut self.tables, globals: module.globals_mut() };
        importer.initialize_variables()?;
        importer.connect_counters();
        importer.finish_debug_information()?;
        Ok(module)
    }
}
