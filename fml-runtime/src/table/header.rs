//! Finding a table's header and its delimiter, by the names of the fields that are wanted.

use std::collections::HashMap;

use super::fault::column_letters;
use super::records::{Record, Records, Sample};
use super::{Fault, Field};
use crate::sort::sort_by;
use crate::suggest::nearest;

/// How many rows, not counting blank ones, may stand above the header.
const MAX_TITLE_ROWS: usize = 50;
/// How many headers a message lists.
const LISTED: usize = 20;
/// The delimiter of a table with one column, where a comma is text.
const NO_DELIMITER: u8 = 0xff;

pub(super) struct Header {
    pub row: u64,
    pub delimiter: u8,
    pub names: Vec<String>,
    /// For each column, the position of the field that it fills.
    pub fields: Vec<Option<usize>>,
}

/// A row that names every required field.
struct Candidate {
    row: u64,
    width: usize,
    /// The next row that is not blank.
    next: Option<u64>,
}

/// Without the empty cells at the end.
fn width(cells: &[String]) -> usize {
    cells.iter().rposition(|it| !it.is_empty()).map_or(0, |last| last + 1)
}

/// A name as headers are compared: without case, spaces, `_` or `-`.
pub(super) fn plain(name: &str) -> String {
    let is_kept =
        |c: &char| !c.is_whitespace() && !matches!(c, '_' | '-' | '\u{feff}' | '\u{200b}');
    name.chars().filter(is_kept).flat_map(char::to_lowercase).collect()
}

impl Header {
    /// The row that names the most fields, under whichever delimiter. Of equals, the first wins.
    pub(super) fn find(
        sample: &Sample<'_>,
        usual: u8,
        fields: &[Field<'_>],
    ) -> Result<Self, Fault> {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, field) in fields.iter().enumerate() {
            by_name.entry(plain(&field.name())).or_default().push(position);
        }
        let field_of = |name: &String| {
            let alike = by_name.get(&plain(name))?;
            alike.iter().find(|it| fields[**it].name() == *name).or(alike.first()).copied()
        };
        let delimiters =
            sample.delimiter.map_or(vec![usual, b',', b';', b'\t', b'|'], |it| vec![it]);
        let (mut best, mut best_score, mut candidates) = (None, (0, false), Vec::new());
        for delimiter in delimiters {
            let records = Records::new(sample.text, delimiter).flatten().take(MAX_TITLE_ROWS + 2);
            let mut records = records.peekable();
            while let Some(Record { number, cells }) = records.next() {
                let matched: Vec<_> = cells.iter().map(field_of).collect();
                let mut distinct: Vec<_> = matched.iter().flatten().collect();
                sort_by(&mut distinct, Ord::cmp);
                distinct.dedup();
                // A title may be a field's name too, but is not as wide as the rows below it.
                let filled = cells.iter().filter(|it| !it.is_empty()).count();
                let is_wide =
                    filled > 1 && records.peek().is_some_and(|it| it.cells.len() == cells.len());
                let is_named =
                    |field: &Field<'_>| distinct.iter().any(|it| fields[**it].overlaps(field));
                let mut required = fields.iter().filter(|it| it.is_leaf && it.is_required);
                if !distinct.is_empty() && required.all(is_named) {
                    let next = records.peek().map(|it| it.number);
                    candidates.push(Candidate { row: number, width: width(&cells), next });
                }
                if best.is_none() || (distinct.len(), is_wide) > best_score {
                    best_score = (distinct.len(), filled > 1);
                    best = Some(Self { row: number, delimiter, names: cells, fields: matched });
                }
            }
        }
        let checked = best.ok_or_else(|| Fault::new("is empty")).and_then(|it| it.check(fields));
        let checked = checked.and_then(|it| it.unless_rivalled(&candidates));
        // A header that cannot be read is the cause of its columns being missing.
        let unreadable = |row| Records::new(sample.text, usual).take(row).find_map(Result::err);
        let is_text = str::from_utf8(sample.text).is_ok();
        checked
            .map_err(|fault| unreadable(if is_text { 0 } else { MAX_TITLE_ROWS }).unwrap_or(fault))
    }

    /// Choosing wrongly would drop the rows above this one, or read the wrong columns below it.
    fn unless_rivalled(self, candidates: &[Candidate]) -> Result<Self, Fault> {
        // A spreadsheet pads a title with empty cells, to the width of the table.
        let own_width = width(&self.names);
        let is_padded = |it: &Candidate| (own_width + 1..=self.names.len()).contains(&it.width);
        let is_rival = |it: &&Candidate| match it.row < self.row {
            true => it.next.is_some_and(|next| next < self.row),
            false => it.row > self.row && is_padded(it),
        };
        let Some(rival) = candidates.iter().find(is_rival) else { return Ok(self) };
        let (first, second) = (rival.row.min(self.row), rival.row.max(self.row));
        Err(Fault::new(format!("has two rows that could be its header: {first} and {second}"))
            .with_hint(
                "remove a title or a second header; if one is data, name every column and put its cells in quotes",
            ))
    }

    fn check(mut self, fields: &[Field<'_>]) -> Result<Self, Fault> {
        let used: Vec<_> = (self.fields.iter().enumerate())
            .filter_map(|(column, field)| Some((column, &fields[(*field)?])))
            .collect();
        let mut seen: Vec<(usize, &Field<'_>)> = Vec::new();
        for &(column, field) in &used {
            let overlaps = |(_, it): &&(usize, &Field<'_>)| it.overlaps(field);
            if let Some(&(first, _)) = seen.iter().find(overlaps) {
                let [first, second] = [first, column]
                    .map(|it| format!("{} (`{}`)", column_letters(it), self.names[it]));
                let complaint =
                    format!("has two columns for `{}`: {first} and {second}", field.name());
                return Err(Fault::in_row(self.row, complaint).with_hint("remove or rename one"));
            }
            seen.push((column, field));
        }
        let is_absent =
            |field: &&Field<'_>| !used.iter().any(|(_, it)| it.overlaps(field)) && field.is_leaf;
        let absent = || fields.iter().filter(is_absent);
        let missing: Vec<_> = absent().filter(|it| it.is_required).map(Field::name).collect();
        if !missing.is_empty() {
            return Err(self.lacks(&missing, ", "));
        }
        if used.is_empty() && !fields.is_empty() {
            return Err(self.lacks(&absent().map(Field::name).collect::<Vec<_>>(), " or "));
        }
        if self.names.len() == 1 {
            self.delimiter = NO_DELIMITER;
        }
        Ok(self)
    }

    fn lacks(&self, missing: &[String], separator: &str) -> Fault {
        let listed = |names: &[String], separator| {
            let names = names.iter().filter(|it| !it.is_empty()).take(LISTED);
            names.map(|it| format!("`{it:.40}`")).collect::<Vec<_>>().join(separator)
        };
        let unused = || self.names.iter().zip(&self.fields).filter(|(_, field)| field.is_none());
        let near = missing.iter().find_map(|name| {
            let near = nearest(name, unused().map(|(it, _)| it.as_str()))?;
            Some(format!("is `{near}` meant to be `{name}`?"))
        });
        // With no header, the row is data, which may be secret.
        let hint = near.unwrap_or_else(|| match self.fields.iter().any(Option::is_some) {
            true => format!("the header in row {} has {}", self.row, listed(&self.names, ", ")),
            false => "the table needs a header row that names its columns so".to_owned(),
        });
        Fault::new(format!("has no column for {}", listed(missing, separator))).with_hint(hint)
    }
}
