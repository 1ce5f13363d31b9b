//! Where the output goes: stdout, or a file that is replaced in one step.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};

pub(super) struct Output {
    /// `None` for stdout.
    file: Option<PathBuf>,
    /// Opened by the first write, so that a run that is killed leaves nothing behind.
    writer: Option<BufWriter<Box<dyn Write>>>,
    draft: Option<Draft>,
}

/// A new file beside the one that it will replace. It is removed unless it gets that far.
struct Draft {
    path: PathBuf,
    file: File,
}

impl Output {
    /// Finds out now, before anything is paid for, whether the file can be written.
    pub(super) fn open(file: Option<&Path>) -> Result<Self> {
        // It is the file that a link leads to that is replaced.
        let file = file.map(|file| file.canonicalize().unwrap_or_else(|_| file.to_owned()));
        let output = Self { file, writer: None, draft: None };
        let trial = match &output.file {
            Some(file)
                if file.is_dir() || file.to_string_lossy().ends_with(std::path::is_separator) =>
            {
                Err(io::ErrorKind::IsADirectory.into())
            }
            Some(file) if is_replaced(file) => Draft::beside(file).map(drop),
            _ => Ok(()),
        };
        trial.map_err(|error| output.fault(&error))?;
        Ok(output)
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
        let written = self.writer().and_then(|writer| writeln!(writer, "{line}"));
        written.map_err(|error| self.fault(&error))
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let flushed = self.writer.as_mut().map_or(Ok(()), Write::flush);
        flushed.map_err(|error| self.fault(&error))
    }

    /// Puts what was written in the file's place.
    pub(super) fn commit(mut self) -> Result<()> {
        let committed = self.writer().and_then(Write::flush).and_then(|()| {
            let Some((draft, file)) = self.draft.as_ref().zip(self.file.as_ref()) else {
                return Ok(());
            };
            draft.file.sync_all()?;
            fs::rename(&draft.path, file)
        });
        committed.map_err(|error| self.fault(&error))
    }

    /// Leaves the file as it was, and keeps what was written under another name, which it gives.
    pub(super) fn set_aside(mut self) -> Result<Option<PathBuf>> {
        self.flush()?;
        let Some(file) = self.file.as_mut().filter(|_| self.draft.is_some()) else {
            return Ok(None);
        };
        file.as_mut_os_string().push(".partial");
        let aside = file.clone();
        self.commit().map(|()| Some(aside))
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

/// A device or a pipe, such as `/dev/null`, is written to and stays.
fn is_replaced(file: &Path) -> bool {
    file.metadata().map_or(true, |metadata| metadata.is_file())
}

impl Draft {
    fn beside(target: &Path) -> io::Result<Self> {
        let path = target.with_file_name(format!(".fml-{:016x}.tmp", fastrand::u64(..)));
        let draft = Self { file: File::create_new(&path)?, path };
        if let Ok(metadata) = target.metadata() {
            draft.file.set_permissions(metadata.permissions())?;
        }
        Ok(draft)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
