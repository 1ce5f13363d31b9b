//! CSV as spreadsheets save it, to rows of strings.

use csv::{ReaderBuilder, StringRecord};
use serde_json::Value;

use crate::tool::ToolError;

/// A last row of our own. The reader lets a quote stay open to the end, which then swallows this.
const END: &str = "\u{0}end";
/// Padding short rows can multiply a file's size.
const MAX_CELLS: usize = 20_000_000;

/// Rows as wide as the first. Blank rows are dropped and short ones padded.
pub(super) fn rows(text: &str) -> Result<Value, ToolError> {
    let (delimiter, text) = delimiter(text.trim_start_matches('\u{feff}'));
    let text = format!("{text}\n{END}");
    let mut reader = ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter);

    let mut rows = Vec::new();
    let mut width = None;
    let mut records = reader.from_reader(text.as_bytes()).into_records().peekable();
    while let Some(record) = records.next() {
        let record = record.map_err(|error| ToolError::failed(error.to_string()))?;
        if records.peek().is_none() {
            if record.iter().eq([END]) {
                break;
            }
            return Err(fault(&text, &record, "opens a quote that is never closed")
                .with_hint("close it, and write a quote within quotes twice"));
        }
        let Some(last_filled) = (0..record.len()).rfind(|cell| !record[*cell].trim().is_empty())
        else {
            continue;
        };
        let width = *width.get_or_insert(record.len());
        if last_filled >= width {
            let complaint = format!("has {} cells, and the first row has {width}", last_filled + 1);
            return Err(fault(&text, &record, &complaint).with_hint(format!(
                "put quotes around a cell that holds {:?}, and remove any title above the header",
                char::from(delimiter)
            )));
        }
        if (rows.len() + 1) * width > MAX_CELLS {
            return Err(ToolError::failed(format!("the CSV has more than {MAX_CELLS} cells")));
        }
        rows.push((0..width).map(|cell| record.get(cell).unwrap_or_default()).collect());
    }
    Ok(Value::Array(rows))
}

/// What Excel's `sep=` line says, which is then blanked, else what divides the first row most.
fn delimiter(text: &str) -> (u8, &str) {
    if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = text.as_bytes() {
        return (*delimiter, &text["sep=;".len()..]);
    }
    let first_row = text.split(['\r', '\n']).find(|row| !row.trim().is_empty()).unwrap_or_default();
    let unquoted: String = first_row.split('"').step_by(2).collect();
    let count = |delimiter: &u8| unquoted.bytes().filter(|byte| byte == delimiter).count();
    // Of equals, the last wins.
    ([b'\t', b';', b','].into_iter().max_by_key(count).unwrap_or(b','), text)
}

fn fault(text: &str, record: &StringRecord, complaint: &str) -> ToolError {
    // A record's position is ahead of the blank lines that precede it.
    let start = record.position().map_or(0, |position| position.byte() as usize);
    let rest = text.get(start..).unwrap_or_default().trim_start_matches(['\r', '\n']);
    let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
    ToolError::failed(format!("line {line} of the CSV {complaint}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::rows;

    #[test]
    fn saved_forms_give_the_same_rows() {
        for text in [
            "sku,note\nA,\"x, y\"\nB,\n",
            "\u{feff}sku,note\r\nA,\"x, y\"\r\nB,",
            "\n,\nsku,note\n\nA,\"x, y\",,\n ,\nB\n\n",
            "sku;note\rA;x, y\rB;\r",
            "sep=|\r\nsku|note\r\nA|x, y\r\nB|\r\n",
            "\"sku\"\t\"note\"\nA\tx, y\nB\t\n",
        ] {
            let clean = json!([["sku", "note"], ["A", "x, y"], ["B", ""]]);
            assert_eq!(rows(text).unwrap(), clean, "{text:?}");
        }
        assert_eq!(rows("").unwrap(), json!([]));
    }

    #[test]
    fn damage_is_named_with_its_line() {
        let message = |text| rows(text).unwrap_err().to_string();
        assert_eq!(
            message("a,b\r\n\r\n1,x, y\r\n"),
            "line 3 of the CSV has 3 cells, and the first row has 2"
        );
        assert_eq!(
            message("a,b\n1,\"x\n2,y\n"),
            "line 2 of the CSV opens a quote that is never closed"
        );
    }
}
