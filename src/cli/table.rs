//! The tab-separated tables that `stats` writes and `report` reads.
//!
//! Their readers are scripts that split lines at tabs, CSV libraries and spreadsheets. Names come
//! from file systems and shaders, and must stay one cell of text for all three.

use csv::{QuoteStyle, ReaderBuilder, StringRecord, WriterBuilder};

use crate::files;

/// Makes a spreadsheet take a cell as text.
const TEXT_MARK: char = '\'';

/// Whether a spreadsheet would compute it. A lone `-`, which is standard input, is no formula.
fn is_formula(text: &str) -> bool {
    text != "-" && text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// A name as a cell.
pub(crate) fn cell(name: &str) -> String {
    let text = files::printable(name);
    if is_formula(&text) { format!("{TEXT_MARK}{text}") } else { text }
}

/// The name in a cell, whether or not a spreadsheet has dropped its mark.
pub(crate) fn name(cell: &str) -> String {
    files::printable(cell.strip_prefix(TEXT_MARK).filter(|rest| is_formula(rest)).unwrap_or(cell).trim())
}

/// A line of cells, which hold no tab or line end.
pub(crate) fn row(cells: &[String]) -> String {
    // A quote means something only at the start of a cell, and scripts would not undo needless quoting.
    let needs_quotes = cells.iter().any(|cell| cell.starts_with('"'));
    let style = if needs_quotes { QuoteStyle::Necessary } else { QuoteStyle::Never };
    let mut writer = WriterBuilder::new().delimiter(b'\t').quote_style(style).from_writer(Vec::new());
    writer.write_record(cells).expect("writing to memory cannot fail");
    let bytes = writer.into_inner().expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("the cells are text")
}

/// The rows that are not blank, each with the number of its first line.
pub(crate) fn rows(text: &str) -> Vec<(u64, Vec<String>)> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(b'\t').has_headers(false).flexible(true);
    let numbered = |record: StringRecord| {
        let position = record.position().expect("the record comes from a reader");
        // The position is that of the line ends before the record.
        let line_ends = text.bytes().skip(position.byte() as usize).take_while(|byte| b"\r\n".contains(byte));
        let skipped = line_ends.filter(|&byte| byte == b'\n').count() as u64;
        (position.line() + skipped, record.iter().map(String::from).collect())
    };
    let records = reader.from_reader(text.as_bytes()).into_records();
    let records = records.map(|record| record.expect("any text in memory can be split"));
    records.filter(|record| record.iter().any(|cell| !cell.trim().is_empty())).map(numbered).collect()
}
