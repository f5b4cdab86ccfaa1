//! The table that `nacre stats` and `mesa-nir` both print.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use crate::Result;

/// An entry point's numbers, by column.
pub(crate) struct Row(BTreeMap<String, f64>);

impl Row {
    pub(crate) fn figure(&self, column: &str) -> f64 {
        self.0[column]
    }

    pub(crate) fn microseconds(&self) -> f64 {
        self.figure("frontend_us") + self.figure("optimize_us")
    }
}

/// What has compiled, by file, entry point and stage.
#[derive(Default)]
pub(crate) struct Rows(BTreeMap<[String; 3], Row>);

impl Rows {
    pub(crate) fn measure(command: &mut Command) -> Result<Self> {
        let output =
            command.output().map_err(|error| format!("{}: {error}", command.get_program().display()))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut lines = text.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let header = lines.next().ok_or_else(|| String::from_utf8_lossy(&output.stderr))?;
        let mut rows = Self::default();
        for cells in lines {
            if let [file, entry, stage, "ok", figures @ ..] = &cells[..] {
                let figures = header[4..].iter().zip(figures);
                let figures = figures.map(|(&name, figure)| Ok((name.into(), figure.parse()?)));
                rows.0
                    .insert([*file, *entry, *stage].map(String::from), Row(figures.collect::<Result<_>>()?));
            }
        }
        Ok(rows)
    }

    pub(crate) fn keep_best(&mut self, other: Self) {
        for (key, row) in other.0 {
            if self.0.get(&key).is_none_or(|best| row.microseconds() < best.microseconds()) {
                self.0.insert(key, row);
            }
        }
    }

    pub(crate) fn paired_with<'a>(&'a self, other: &'a Self) -> Vec<(&'a Row, &'a Row)> {
        self.0.iter().filter_map(|(key, row)| Some((row, other.0.get(key)?))).collect()
    }

    pub(crate) fn of_file(&self, file: &Path) -> impl Iterator<Item = &Row> {
        self.0.iter().filter(move |(key, _)| Path::new(&key[0]) == file).map(|(_, row)| row)
    }
}
