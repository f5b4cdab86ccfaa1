//! `nacre report`: what changed between two runs of `nacre stats`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Outcome};
use crate::{files, stats, table};

/// Sum up two runs of `stats`: totals, and the shaders helped and hurt
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  nacre stats shaders/ > before.tsv
  nacre stats shaders/ --scalar > after.tsv
  nacre report before.tsv after.tsv")]
pub(crate) struct Arguments {
    /// The first run
    before: PathBuf,
    /// The second run
    after: PathBuf,
    /// The column by which the shaders that changed most are listed
    #[arg(long, value_name = "COLUMN", default_value = "alu")]
    by: String,
    /// How many of them to list in each direction
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
}

/// A shader's file, entry point and stage, and how many rows before it have the same three.
type Key = ([String; 3], usize);

struct Run {
    /// The names of the measured columns.
    columns: Vec<String>,
    /// A number for each column, if the shader compiled.
    rows: BTreeMap<Key, Option<Vec<f64>>>,
}

impl Run {
    /// Reads the columns that `stats` writes, and passes over any that the user has added.
    fn read(path: &Path) -> Outcome<Self> {
        let bytes = files::read(path)?;
        let text = nacre::spirv::decode_text(&bytes).unwrap_or_default();
        let mut lines = table::rows(&text).into_iter();
        let header = lines.next().map_or(Vec::new(), |(_, cells)| cells);
        let place = |name| header.iter().position(|cell| cell.trim().eq_ignore_ascii_case(name));
        let [Some(file), Some(entry), Some(stage), Some(status)] =
            ["file", "entry", "stage", "status"].map(place)
        else {
            let message = "this is no output of `nacre stats`: its first line must name the columns \
                           file, entry, stage and status, separated by tabs";
            return Err(Failure::in_file(path, message));
        };
        let measured: Vec<usize> = (0..header.len())
            .filter(|&at| stats::figures().any(|name| header[at].trim().eq_ignore_ascii_case(name)))
            .collect();
        let mut rows = BTreeMap::new();
        let mut seen = BTreeMap::new();
        for (number, row) in lines {
            // Runs that were joined with `cat` repeat their header.
            if row == header {
                continue;
            }
            let refuse = |message: String| Failure::in_file(path, format_args!("line {number}: {message}"));
            if row.len() <= file.max(entry).max(stage).max(status) {
                return Err(refuse(format!("expected {} cells, separated by tabs", header.len())));
            }
            let parse = |&at: &usize| {
                let cell = row.get(at).map_or("", |cell| cell.trim());
                let value = cell.parse().ok().filter(|value: &f64| value.is_finite());
                value.ok_or_else(|| refuse(format!("`{cell}` in the column {} is not a number", header[at])))
            };
            let compiled = row[status].trim().eq_ignore_ascii_case("ok");
            let numbers = compiled.then(|| measured.iter().map(parse).collect()).transpose()?;
            let names = [file, entry, stage].map(|at| table::name(&row[at]));
            let repeats = seen.entry(names.clone()).and_modify(|count| *count += 1).or_insert(0);
            rows.insert((names, *repeats), numbers);
        }
        let columns = measured.iter().map(|&at| files::printable(header[at].trim()).to_lowercase()).collect();
        Ok(Self { columns, rows })
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }

    fn compiled(&self, key: &Key) -> Option<&[f64]> {
        self.rows.get(key)?.as_deref()
    }

    /// The shaders that compile here but not in `other`.
    fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Key> {
        self.rows.keys().filter(|key| self.compiled(key).is_some() && other.compiled(key).is_none())
    }
}

fn change(before: f64, after: f64) -> String {
    match (before == after, before == 0.0) {
        (true, _) => "0".into(),
        (false, true) => "new".into(),
        (false, false) => format!("{:+.2}%", 100.0 * (after - before) / before),
    }
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let (before, after) = (Run::read(&self.before)?, Run::read(&self.after)?);
        let shared: Vec<_> = before
            .rows
            .keys()
            .filter_map(|key| Some((key, before.compiled(key)?, after.compiled(key)?)))
            .collect();
        if shared.is_empty() {
            return Err(Failure::new(
                "no shader compiled in both runs; rows are matched by file, entry and stage",
            ));
        }
        let pairs = |name: &str| {
            let (old, new) = (before.column(name)?, after.column(name)?);
            Some(shared.iter().map(|row| (row.0, row.1[old], row.2[new])).collect::<Vec<_>>())
        };
        let Some(mut ranked) = pairs(&self.by) else {
            return Err(Failure::usage(format_args!("the runs do not both have a column `{}`", self.by)));
        };

        let mut out = format!("Shaders that compiled in both runs: {}\n\n", shared.len());
        let mut row = |cells: [&str; 6]| {
            let [name, before, after, change, helped, hurt] = cells;
            let line = format!("{name:<12} {before:>12} {after:>12} {change:>9} {helped:>7} {hurt:>7}");
            _ = writeln!(out, "{}", line.trim_end());
        };
        row(["", "before", "after", "change", "helped", "hurt"]);
        for name in &before.columns {
            let Some(pairs) = pairs(name) else { continue };
            let (old, new) = pairs.iter().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.1, sums.1 + pair.2));
            // One shader's time differs from run to run, so only the total means anything.
            let timed = name.ends_with("_us");
            let count = |test: fn(&f64, &f64) -> bool| match timed {
                true => String::new(),
                false => pairs.iter().filter(|pair| test(&pair.2, &pair.1)).count().to_string(),
            };
            let total = |sum: f64| format!("{sum:.*}", usize::from(timed));
            row([name, &total(old), &total(new), &change(old, new), &count(f64::lt), &count(f64::gt)]);
        }

        let mut list = |title: &str, lines: Vec<String>, most: usize| {
            if !lines.is_empty() && most > 0 {
                _ = writeln!(out, "\n{title}:");
                lines.iter().take(most).for_each(|line| _ = writeln!(out, "  {line}"));
                if lines.len() > most {
                    _ = writeln!(out, "  and {} more", lines.len() - most);
                }
            }
        };
        let shader = |key: &Key| key.0.join(" ");
        ranked.sort_by(|a, b| (b.2 - b.1).abs().total_cmp(&(a.2 - a.1).abs()));
        for (title, test) in [("Helped", f64::lt as fn(&f64, &f64) -> bool), ("Hurt", f64::gt)] {
            let lines = ranked.iter().filter(|pair| test(&pair.2, &pair.1));
            let lines = lines
                .map(|&(key, old, new)| format!("{old} -> {new} ({})  {}", change(old, new), shader(key)));
            list(&format!("{title} most, by {}", self.by), lines.collect(), self.top);
        }
        let lacking = |name: &&str| before.column(name).is_some() != after.column(name).is_some();
        list(
            "Columns of one run only",
            stats::figures().filter(lacking).map(String::from).collect(),
            usize::MAX,
        );
        list("Compiled only before", before.beyond(&after).map(shader).collect(), self.top.max(1));
        list("Compiled only after", after.beyond(&before).map(shader).collect(), self.top.max(1));
        files::print(out)
    }
}
