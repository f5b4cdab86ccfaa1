//! What a GPU's compiler makes of the output of Nacre and of spirv-opt, over what it makes of the source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;

pub(crate) const COLUMNS: &str = "Shaders | Instructions | Registers | Cycles | Occupancy up / down \
                                  | spirv-opt: instructions | registers | cycles | occupancy up / down";
/// The driver's names for the first three, and for occupancy.
const STATISTICS: [&str; 4] = ["Instructions", "VGPRs", "Inverse Throughput", "Subgroups per SIMD"];
/// In a smaller shader, most instructions are the driver's own.
const SMALLEST: f64 = 100.0;

type Code = [f64; STATISTICS.len()];

/// The statistics of those files that the driver compiles.
fn compile(files: &[PathBuf]) -> Result<BTreeMap<PathBuf, Code>> {
    let output =
        Command::new("gpu-stats").args(files).output().map_err(|error| format!("gpu-stats: {error}"))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let mut lines = text.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let header = lines.next().unwrap_or_default();
    let read = |cells: Vec<&str>| {
        let mut code = Code::default();
        for (figure, name) in code.iter_mut().zip(STATISTICS) {
            *figure = cells.get(header.iter().position(|&column| column == name)?)?.parse().ok()?;
        }
        Some((PathBuf::from(cells[0]), code))
    };
    Ok(lines.filter_map(read).collect())
}

/// The statistics after `optimizer`, by source file.
fn optimized(files: &[PathBuf], optimizer: &[&str], scratch: &Path) -> Result<Vec<Option<Code>>> {
    let outputs: Vec<_> =
        (0..files.len()).map(|index| scratch.join(format!("{}{index}.spv", optimizer[0]))).collect();
    for (file, output) in files.iter().zip(&outputs) {
        // A module that it refuses leaves no file, and so no row.
        let run = Command::new(optimizer[0]).args(&optimizer[1..]).arg(file).arg("-o").arg(output).output();
        run.map_err(|error| format!("{}: {error}", optimizer[0]))?;
    }
    let code = compile(&outputs)?;
    Ok(outputs.iter().map(|output| code.get(output).copied()).collect())
}

/// Each shader's code from the source, and after each of the two optimizers.
#[derive(Default)]
pub(crate) struct Comparison(Vec<[Code; 3]>);

impl Comparison {
    /// Measures a set, adds it to the total, and gives its cells.
    pub(crate) fn add(&mut self, files: &[PathBuf]) -> Result<String> {
        let mut sources = if files.is_empty() { BTreeMap::new() } else { compile(files)? };
        sources.retain(|_, code| code[0] >= SMALLEST);
        let (files, scratch) = (sources.keys().cloned().collect::<Vec<_>>(), tempfile::tempdir()?);
        let ours = optimized(&files, &["nacre", "compile", "--emit", "spirv"], scratch.path())?;
        let theirs = optimized(&files, &["spirv-opt", "-O", "--skip-validation"], scratch.path())?;
        let all = sources.into_values().zip(ours).zip(theirs);
        let set = Self(all.filter_map(|((source, ours), theirs)| Some([source, ours?, theirs?])).collect());
        self.0.extend(&set.0);
        Ok(set.cells())
    }

    pub(crate) fn cells(&self) -> String {
        let cells = |optimizer: usize| {
            let changes =
                |at: usize| self.0.iter().map(move |code| (code[optimizer][at] + 1.0) / (code[0][at] + 1.0));
            let [instructions, registers, cycles] =
                [0, 1, 2].map(|at| (changes(at).map(f64::ln).sum::<f64>() / self.0.len() as f64).exp());
            let (up, down) =
                (changes(3).filter(|&it| it > 1.0).count(), changes(3).filter(|&it| it < 1.0).count());
            format!("{instructions:.3} | {registers:.3} | {cycles:.3} | {up} / {down}")
        };
        format!("{} | {} | {}", self.0.len(), cells(1), cells(2))
    }
}
