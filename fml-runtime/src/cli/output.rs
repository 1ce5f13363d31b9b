//! Where the output goes: stdout, or a file that is replaced in one step.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::draft::Draft;
use crate::error::{Error, ErrorKind, Result};

pub(super) struct Output {
    /// `None` for stdout.
    file: Option<PathBuf>,
    /// Opened by the first write, so that a run that is killed leaves nothing behind.
    writer: Option<BufWriter<Box<dyn Write>>>,
    draft: Option<Draft>,
    /// What has been written, while it is held back.
    held: Option<String>,
}

impl Output {
    /// Finds out now, before anything is paid for, whether the file can be written.
    pub(super) fn open(file: Option<&Path>) -> Result<Self> {
        // It is the file that a link leads to that is replaced.
        let file = file.map(|file| file.canonicalize().unwrap_or_else(|_| file.to_owned()));
        let output = Self { file, writer: None, draft: None, held: None };
        let trial = match &output.file {
            Some(file)
                if file.is_dir() || file.to_string_lossy().ends_with(std::path::is_separator) =>
            {
                Err(io::ErrorKind::IsADirectory.into())
            }
            Some(file) if is_replaced(file) => {
                Draft::sweep(file);
                Draft::beside(file).map(drop)
            }
            _ => Ok(()),
        };
        trial.map_err(|error| output.fault(&error))?;
        Ok(output)
    }

    /// Writes nothing to stdout, which is in other use.
    pub(super) fn leave_stdout(&mut self) {
        if self.file.is_none() {
            self.writer = Some(BufWriter::new(Box::new(io::sink())));
        }
    }

    /// Writes compact JSON, indented if a person is likely to read it.
    pub(super) fn write_document(&mut self, json: &str) -> Result<()> {
        let is_read = self.file.is_none() && io::stdout().is_terminal();
        match is_read.then(|| serde_json::from_str::<Value>(json)) {
            Some(Ok(value)) => self.write(&format!("{value:#}")),
            _ => self.write(json),
        }
    }

    /// Writes a line.
    pub(super) fn write(&mut self, line: &str) -> Result<()> {
        self.write_text(line).and_then(|()| self.write_text("\n"))
    }

    /// Drops what is held back, and holds back what is written from now on until the end.
    pub(super) fn hold_back(&mut self) {
        self.held = Some(String::new());
    }

    fn release(&mut self) -> Result<()> {
        self.held
            .take()
            .filter(|text| !text.is_empty())
            .map_or(Ok(()), |text| self.write_text(&text))
    }

    pub(super) fn write_text(&mut self, text: &str) -> Result<()> {
        if let Some(held) = &mut self.held {
            *held += text;
            return Ok(());
        }
        let written = self.writer().and_then(|writer| writer.write_all(text.as_bytes()));
        written.map_err(|error| self.fault(&error))
    }

    /// The file, if there is none of its name yet.
    pub(super) fn new_file(&self) -> Option<PathBuf> {
        self.file.clone().filter(|file| !file.exists())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let flushed = self.writer.as_mut().map_or(Ok(()), Write::flush);
        flushed.map_err(|error| self.fault(&error))
    }

    /// Puts what was written in the file's place.
    pub(super) fn commit(mut self) -> Result<()> {
        self.release()?;
        let committed = self.writer().and_then(Write::flush).and_then(|()| {
            let Some((draft, file)) = self.draft.as_ref().zip(self.file.as_ref()) else {
                return Ok(());
            };
            draft.file.sync_all()?;
            fs::rename(&draft.path, file)
        });
        committed.map_err(|error| self.fault(&error))
    }

    /// The same for a batch, whose success outdates what an earlier one set aside.
    pub(super) fn commit_whole(self) -> Result<()> {
        let outdated = self.file.as_deref().filter(|file| is_replaced(file)).map(aside);
        self.commit()?;
        drop(outdated.map(fs::remove_file));
        Ok(())
    }

    /// Leaves the file as it was, and keeps what was written under another name, which it gives.
    pub(super) fn set_aside(mut self) -> Result<Option<PathBuf>> {
        self.release()?;
        self.flush()?;
        let Some(file) = self.file.as_mut().filter(|_| self.draft.is_some()) else {
            return Ok(None);
        };
        *file = aside(file);
        let name = file.clone();
        self.commit().map(|()| Some(name))
    }

    fn writer(&mut self) -> io::Result<&mut BufWriter<Box<dyn Write>>> {
        let writer = match (self.writer.take(), &self.file) {
            (Some(writer), _) => return Ok(self.writer.insert(writer)),
            (None, None) => Box::new(io::stdout()) as Box<dyn Write>,
            (None, Some(file)) if is_replaced(file) => {
                Box::new(self.draft.insert(Draft::beside(file)?).file.try_clone()?)
            }
            (None, Some(device)) => Box::new(OpenOptions::new().write(true).open(device)?),
        };
        Ok(self.writer.insert(BufWriter::new(writer)))
    }

    fn fault(&self, error: &io::Error) -> Error {
        let name = self.file.as_ref().map_or("stdout".into(), |file| file.to_string_lossy());
        Error::new(ErrorKind::Io, format!("cannot write the output to {name}: {error}"))
    }
}

fn aside(file: &Path) -> PathBuf {
    file.with_added_extension("partial")
}

/// A device or a pipe, such as `/dev/null`, is written to and stays.
fn is_replaced(file: &Path) -> bool {
    file.metadata().map_or(true, |metadata| metadata.is_file())
}
