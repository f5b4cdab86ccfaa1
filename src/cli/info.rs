//! `nacre info`: what a module offers and what it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;

use nacre::frontend::{ErrorKind, Frontend};
use nacre::ir::analysis::{Resource, ResourceKind};
use nacre::ir::text::Listing;
use nacre::ir::{AddressSpace, EntryPoint, Linkage, Module, Operation, Scalar, Variable};
use nacre::spirv::{Capability, CapabilitySet, Decoration, Op, Reader, Version};
use nacre::{Error, Input, Options};
use serde_json::{Map, Value, json};

use crate::failure::{Failure, Outcome};
use crate::files;

/// Show a module's entry points, resources, inputs, outputs, constants and requirements
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nacre info shader.spv\n  nacre info shader.spv --json | jq .capabilities"
)]
pub(crate) struct Arguments {
    /// The module
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let bytes = files::read(&self.file)?;
        let mut facts = Map::new();
        let outcome = Input::recognize(&bytes).and_then(|input| gather(&input, &mut facts));
        // What a module declares is worth knowing, above all if Nacre cannot compile it.
        let unsupported =
            |error: &Error| matches!(error, Error::Frontend(cause) if cause.kind() == ErrorKind::Unsupported);
        if outcome.as_ref().err().is_none_or(unsupported) && !facts.is_empty() {
            files::print(if self.json { format!("{:#}\n", Value::Object(facts)) } else { plain(&facts) })?;
        }
        outcome.map_err(|error| Failure::of(&self.file, &bytes, &error))
    }
}

fn gather(input: &Input<'_>, facts: &mut Map<String, Value>) -> Result<(), Error> {
    let mut options = Options::default();
    options.frontend.allow_undeclared = true;
    let module = if let Input::Spirv(words) = input {
        declarations(words, facts);
        let mut frontend = Frontend::new(words, &options.frontend)?;
        let module = frontend.module()?;
        facts.insert("undeclared".into(), frontend.warnings().iter().map(ToString::to_string).collect());
        facts.insert(
            "specialization_constants".into(),
            frontend
                .specialization_constants()
                .iter()
                .map(|it| constant(it.name(), it.id(), it.scalar(), it.default_bits()))
                .collect(),
        );
        module
    } else {
        let mut module = input.module(&options)?;
        let open = module
            .globals()
            .open_constants()
            .map(|(_, it)| constant(it.name.as_deref(), it.id, it.scalar, it.default_bits));
        let open: Vec<Value> = open.collect();
        // Sizes are given for the defaults, as they are for SPIR-V.
        if module.specialize_defaults()? {
            facts.insert("specialization_constants".into(), open.into());
        }
        let header = module.header();
        requirements(
            header.version,
            &header.capabilities,
            header.extensions.iter().map(|name| json!(name)).collect(),
            facts,
        );
        module
    };
    facts.insert("addressing".into(), module.globals().types().addressing().to_string().into());
    facts.insert("memory_model".into(), module.header().memory_model.to_string().into());
    let listing = Listing::new(&module);
    facts.insert(
        "entry_points".into(),
        module.entry_points().iter().map(|entry| entry_point(&module, &listing, entry)).collect(),
    );
    for (key, linkages) in
        [("exports", &[Linkage::Export, Linkage::LinkOnce][..]), ("imports", &[Linkage::Import])]
    {
        let functions = module.functions().iter().map(|(_, data)| (&data.name, data.linkage));
        let variables = module.globals().variables().map(|(_, data)| (&data.name, data.linkage));
        let linked = functions.chain(variables).filter(|(_, linkage)| linkages.contains(linkage));
        facts.insert(key.into(), linked.map(|(name, _)| json!(name)).collect());
    }
    Ok(())
}

/// Reads the requirements from the words alone. Faults are left to the frontend.
fn declarations(words: &[u32], facts: &mut Map<String, Value>) {
    let Ok(reader) = Reader::new(words) else { return };
    let (version, mut capabilities, mut extensions) = (reader.header().version, Vec::new(), Vec::new());
    for instruction in reader.flatten() {
        match instruction.op() {
            Op::Capability => capabilities.push(Capability(instruction.operands()[0])),
            Op::Extension => extensions.extend(instruction.string(0).map(|(name, _)| json!(name.to_text()))),
            _ => break,
        }
    }
    requirements(version, &capabilities, extensions, facts);
}

fn requirements(
    version: Version,
    declared: &[Capability],
    extensions: Vec<Value>,
    facts: &mut Map<String, Value>,
) {
    let all: CapabilitySet = declared.iter().copied().collect();
    let implied = all.iter().filter(|capability| !declared.contains(capability));
    facts.insert("version".into(), version.to_string().into());
    facts.insert("capabilities".into(), declared.iter().map(ToString::to_string).collect());
    facts.insert("implied_capabilities".into(), implied.map(|capability| capability.to_string()).collect());
    facts.insert("extensions".into(), extensions.into());
}

fn constant(name: Option<&str>, id: u32, scalar: Scalar, raw: u64) -> Value {
    let unused = 64 - scalar.bits();
    let default = match scalar.name() {
        "bool" => json!(raw != 0),
        "f16" | "f32" | "f64" => {
            let value = nacre::opcodes::float_from_bits(raw, scalar.bits());
            // The shortest digits that give the same float. JSON has no infinity or NaN.
            let digits = if scalar.bits() == 64 { value.to_string() } else { (value as f32).to_string() };
            if value.is_finite() { json!(digits.parse::<f64>().ok()) } else { json!(digits) }
        }
        _ if scalar.is_float() => json!(format!("{raw:#x}")),
        _ if scalar.is_signed() => json!((raw << unused) as i64 >> unused),
        _ => json!(raw),
    };
    without_nulls(json!({ "name": name, "id": id, "type": scalar.name(), "default": default }))
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

/// Each variable that the entry point declares or uses, and whether it uses it.
fn variables(module: &Module, entry: &EntryPoint) -> BTreeMap<Variable, bool> {
    let mut found: BTreeMap<_, _> = entry.interface.iter().map(|&variable| (variable, false)).collect();
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![entry.function]);
    while let Some(function) = waiting.pop() {
        let Some(body) = &module.functions()[function].body else { continue };
        for value in body.values() {
            match body.operation(value) {
                Operation::Variable(variable) if body.use_count(value) > 0 => {
                    _ = found.insert(variable, true)
                }
                operation => waiting.extend(operation.callee().filter(|&callee| seen.insert(callee))),
            }
        }
    }
    found
}

fn entry_point(module: &Module, listing: &Listing<'_>, entry: &EntryPoint) -> Value {
    let types = module.globals().types();
    let info = module.shader_info(entry);
    let access = |resource: &Resource| match (resource.is_read, resource.is_written) {
        (true, true) => Some((resource.variable, "read_write")),
        (true, false) => Some((resource.variable, "read")),
        (false, written) => written.then_some((resource.variable, "write")),
    };
    let access: BTreeMap<_, _> = info.resources.iter().filter_map(access).collect();
    let [mut inputs, mut outputs, mut resources, mut others] = [const { Vec::new() }; 4];
    for (variable, used) in variables(module, entry) {
        let data = &module.globals()[variable];
        let (list, kind) = match (ResourceKind::of(module.globals(), variable), data.space) {
            (Some(kind), _) => (&mut resources, Some(kind.name())),
            (_, AddressSpace::Function | AddressSpace::Private) => continue,
            (_, AddressSpace::Input) => (&mut inputs, None),
            (_, AddressSpace::Output) => (&mut outputs, None),
            (_, space @ AddressSpace::PushConstant) => (&mut resources, Some(space.name())),
            (_, space) => (&mut others, Some(space.name())),
        };
        let access = access.get(&variable);
        let inner = types.members(types.without_arrays(data.ty)).iter();
        let built_ins = inner.filter_map(|member| member.decorations.built_in()).map(|each| each.to_string());
        let built_ins = Some(built_ins.collect::<Vec<_>>()).filter(|all| !all.is_empty());
        let decorations = &data.decorations;
        list.push(without_nulls(json!({
            "name": data.name,
            "kind": kind,
            "set": decorations.binding().map(|(set, _)| set),
            "binding": decorations.get(Decoration::Binding),
            "location": decorations.location(),
            "component": decorations.get(Decoration::Component),
            "built_in": decorations.built_in().map(|built_in| built_in.to_string()),
            "built_ins": built_ins,
            "type": listing.ty(data.ty),
            "access": access,
            "used": used,
        })));
    }
    let place =
        |keys: [&'static str; 2]| move |item: &Value| keys.map(|key| item[key].as_u64().unwrap_or(u64::MAX));
    inputs.sort_by_key(place(["location", "component"]));
    outputs.sort_by_key(place(["location", "component"]));
    resources.sort_by_key(place(["set", "binding"]));
    let modes = entry.modes.iter().map(|(mode, operands)| {
        operands.iter().fold(mode.to_string(), |text, operand| format!("{text} {operand}"))
    });
    let parameters = module.functions()[entry.function].parameters.iter();
    let arguments = parameters
        .map(|each| without_nulls(json!({ "name": each.name, "type": listing.value_type(each.ty) })));
    without_nulls(json!({
        "name": entry.name,
        "stage": entry.stage.name(),
        "workgroup_size": entry.workgroup_size(),
        "shared_bytes": Some(info.shared_size).filter(|size| *size > 0),
        "push_constant_bytes": Some(info.push_constant_size).filter(|size| *size > 0),
        "modes": modes.collect::<Value>(),
        "arguments": arguments.collect::<Value>(),
        "inputs": inputs,
        "outputs": outputs,
        "resources": resources,
        "variables": others,
    }))
}

/// The same facts for people: a line for each list of words, and for each thing in a list of things.
fn plain(facts: &Map<String, Value>) -> String {
    let mut out = String::new();
    write_fields(&mut out, facts, "");
    out
}

fn word(value: &Value) -> String {
    match value {
        Value::String(text) => files::printable(text),
        Value::Array(items) => items.iter().map(word).collect::<Vec<_>>().join(", "),
        _ => value.to_string(),
    }
}

fn write_fields(out: &mut String, fields: &Map<String, Value>, indent: &str) {
    for (key, value) in fields {
        let label = key.replace('_', " ");
        match value.as_array().map(Vec::as_slice) {
            _ if matches!(key.as_str(), "name" | "stage") => {}
            Some([]) => {}
            Some(entries) if key == "entry_points" => {
                for entry in entries.iter().filter_map(Value::as_object) {
                    _ = writeln!(out, "entry point {}: {}", entry["name"], word(&entry["stage"]));
                    write_fields(out, entry, "  ");
                }
            }
            Some(things @ [Value::Object(_), ..]) => {
                _ = writeln!(out, "{indent}{label}:");
                for thing in things.iter().filter_map(Value::as_object) {
                    let parts = thing.iter().filter_map(|(key, value)| match key.as_str() {
                        "name" => Some(value.to_string()),
                        "kind" => Some(word(value).replace('_', " ")),
                        "used" => (value == false).then(|| "unused".into()),
                        _ => Some(format!("{} {}", key.replace('_', "-"), word(value))),
                    });
                    _ = writeln!(out, "{indent}  {}", parts.collect::<Vec<_>>().join(", "));
                }
            }
            _ => _ = writeln!(out, "{indent}{label}: {}", word(value)),
        }
    }
}
