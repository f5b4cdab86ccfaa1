//! Measures Nacre beside other compilers on folders of `.spv` files, and prints a Markdown table.
//!
//! `nacre`, `mesa-nir`, `gpu-stats` and `spirv-opt` must be on the path. docs/figures.md explains the columns.

mod machine;
mod rows;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use rows::{Row, Rows};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: nacre-peers machine|mesa|mesa-scalar|naga|spirv-opt FOLDER...";
/// Each compiler is run this often in turn, and its best time counts, so a busy spell favours none.
const TURNS: usize = 5;

fn sum<'a>(rows: impl IntoIterator<Item = &'a Row>, column: &str) -> f64 {
    rows.into_iter().map(|row| row.figure(column)).sum()
}

fn milliseconds<'a>(rows: impl IntoIterator<Item = &'a Row>) -> f64 {
    rows.into_iter().map(Row::microseconds).sum::<f64>() / 1e3
}

fn nacre(flags: &[&str], files: &[PathBuf]) -> Result<Rows> {
    Rows::measure(Command::new("nacre").args(["stats", "--jobs", "1"]).args(flags).args(files))
}

fn beside_mesa(flags: &[&str], files: &[PathBuf]) -> Result<String> {
    let (mut ours, mut theirs) = (Rows::default(), Rows::default());
    for _ in 0..TURNS {
        theirs.keep_best(Rows::measure(Command::new("mesa-nir").args(flags).args(files))?);
        ours.keep_best(nacre(flags, files)?);
    }
    let both = ours.paired_with(&theirs);
    // Unrolling trades size for speed, so sizes are compared only where the same loops are left.
    let alike = both.iter().filter(|(ours, theirs)| ours.figure("loops") == theirs.figure("loops"));
    let alike: Vec<_> = alike.copied().collect();
    let ratio = |pairs: &[(&Row, &Row)], column| {
        sum(pairs.iter().map(|pair| pair.0), column) / sum(pairs.iter().map(|pair| pair.1), column)
    };
    let mut speedups: Vec<_> =
        both.iter().map(|(ours, theirs)| theirs.microseconds() / ours.microseconds()).collect();
    speedups.sort_by(f64::total_cmp);
    let median = speedups.get(speedups.len() / 2).ok_or("no entry point compiles in both")?;
    let (ours, theirs): (Vec<_>, Vec<_>) = both.iter().copied().unzip();
    let [our_time, their_time] = [&ours, &theirs].map(|rows| milliseconds(rows.iter().copied()));
    let [our_loops, their_loops] = [ours, theirs].map(|rows| sum(rows, "loops"));
    Ok(format!(
        "{} | {their_time:.1} | {our_time:.1} | {:.1} | {median:.1} | {:.2} | {:.2} | {our_loops} / {their_loops} | {:.2}",
        both.len(),
        their_time / our_time,
        ratio(&alike, "alu"),
        ratio(&alike, "blocks"),
        ratio(&both, "heap_bytes"),
    ))
}

/// The best of several runs in milliseconds, unless one fails.
fn best_time(runs: usize, mut run: impl FnMut() -> bool) -> Option<f64> {
    (0..runs).try_fold(f64::MAX, |best, _| {
        let start = Instant::now();
        run().then(|| best.min(start.elapsed().as_secs_f64() * 1e3))
    })
}

fn naga(file: &Path) -> Option<f64> {
    let bytes = std::fs::read(file).ok()?;
    let options = naga::front::spv::Options { strict_capabilities: false, ..Default::default() };
    // Freeing is not timed for Nacre either.
    let mut modules = Vec::with_capacity(3 * TURNS);
    best_time(3 * TURNS, || {
        let parsed = std::panic::catch_unwind(|| naga::front::spv::parse_u8_slice(&bytes, &options));
        modules.push(black_box(parsed));
        matches!(modules.last(), Some(Ok(Ok(_))))
    })
}

/// The time of `-O` less that of a run with no passes, which starts, reads and writes just as much.
fn spirv_opt(file: &Path) -> Option<f64> {
    let time = |flags: &[&str]| {
        let mut command = Command::new("spirv-opt");
        command.args(flags).args(["--skip-validation", "-o", "-"]).arg(file);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        best_time(2, || command.status().is_ok_and(|status| status.success()))
    };
    Some((time(&["-O"])? - time(&[])?).max(0.0))
}

/// `columns` are the steps of Nacre's that the peer has too.
fn beside_other(files: &[PathBuf], peer: fn(&Path) -> Option<f64>, columns: &[&str]) -> Result<String> {
    let mut ours = Rows::default();
    for _ in 0..TURNS {
        ours.keep_best(nacre(&[], files)?);
    }
    let (mut count, mut our_time, mut their_time) = (0, 0.0, 0.0);
    for file in files.iter().filter(|file| ours.of_file(file).next().is_some()) {
        if let Some(time) = peer(file) {
            our_time += columns.iter().map(|column| sum(ours.of_file(file), column)).sum::<f64>() / 1e3;
            (count, their_time) = (count + 1, their_time + time);
        }
    }
    let speedup = if count == 0 { String::new() } else { format!("{:.1}", their_time / our_time) };
    Ok(format!("{count} | {their_time:.1} | {our_time:.1} | {speedup}"))
}

fn run(arguments: &[String]) -> Result<()> {
    let (peer, folders) = arguments.split_first().filter(|(_, rest)| !rest.is_empty()).ok_or(USAGE)?;
    let columns = match peer.as_str() {
        "mesa" | "mesa-scalar" => {
            "Entry points | Mesa ms | Nacre ms | Speedup | Median | ALU | Blocks | Loops | Heap"
        }
        "machine" => machine::COLUMNS,
        "naga" | "spirv-opt" => &format!("Modules | {peer} ms | Nacre ms | Speedup"),
        _ => return Err(USAGE.into()),
    };
    println!("| Set | {columns} |\n|---|{}", "--:|".repeat(columns.split('|').count()));
    let mut machine_code = machine::Comparison::default();
    for folder in folders.iter().map(Path::new) {
        let entries = folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))?;
        let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "spv"));
        files.sort();
        let cells = match peer.as_str() {
            "machine" => machine_code.add(&files),
            "mesa" => beside_mesa(&[], &files),
            "mesa-scalar" => beside_mesa(&["--scalar"], &files),
            "naga" => beside_other(&files, naga, &["frontend_us"]),
            _ => beside_other(&files, spirv_opt, &["frontend_us", "optimize_us"]),
        }?;
        println!("| {} | {cells} |", folder.file_name().unwrap_or_default().display());
    }
    if peer == "machine" {
        println!("| all | {} |", machine_code.cells());
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
