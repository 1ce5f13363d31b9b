//! A store that is a folder. Each part is a file that gets its name by a hard link, which only one
//! process can make. So no lock is held while writing, and a process that is paused blocks nobody.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::erased::{Call, Catalog, Listed};
use super::storage::check_version;
use super::{Store, unique_name};
use crate::lock;
use crate::record::stored::{LOGS_FOLDER, STORE_MARKER, STORE_VERSION, part_file};
use crate::sort::sort_by;

/// A lease is a file that its holder has locked, and whose time is when the lease runs out.
const LEASES_FOLDER: &str = "leases";

pub(super) struct Folder(Arc<Files>);

struct Files {
    root: PathBuf,
    /// By holder.
    leases: Mutex<HashMap<String, File>>,
}

impl Folder {
    /// With `creates`, makes the store if there is none.
    pub(super) fn open(root: &Path, creates: bool) -> io::Result<Self> {
        let files = Files { root: std::path::absolute(root)?, leases: Mutex::default() };
        if root.is_file() {
            return Err(io::Error::other("it is a file, and a store is a folder"));
        }
        let marker = root.join(STORE_MARKER);
        if !marker.exists() {
            if !creates {
                return Err(io::Error::other("there is no store in that folder"));
            }
            private_folders().recursive(true).create(root)?;
            publish(&marker, format!("{}\n", json!({ "fml_store": STORE_VERSION })).as_bytes())?;
        }
        let marker: Value = serde_json::from_str(&fs::read_to_string(marker)?).unwrap_or_default();
        check_version(marker["fml_store"].as_i64())?;
        if creates {
            // Git and some archivers drop empty folders. This also finds a store that is read-only.
            for folder in [LOGS_FOLDER, LEASES_FOLDER] {
                private_folders().recursive(true).create(root.join(folder))?;
            }
            let probe = root.join(LEASES_FOLDER).join(unique_name());
            publish(&probe, b"").and_then(|_| fs::remove_file(probe))?;
        }
        Ok(Self(Arc::new(files)))
    }

    fn call<T: Send + 'static>(
        &self,
        log: &str,
        work: impl FnOnce(&Files, &str) -> io::Result<T> + Send + 'static,
    ) -> Call<'static, T> {
        let (files, log) = (Arc::clone(&self.0), log.to_owned());
        Box::pin(async { tokio::task::spawn_blocking(move || work(&files, &log)).await? })
    }
}

impl Store for Folder {
    async fn read(&self, log: &str, parts: Range<u64>) -> io::Result<Vec<Vec<u8>>> {
        self.call(log, |files, log| files.read(log, parts)).await
    }

    async fn append(&self, log: &str, number: u64, part: &[u8]) -> io::Result<bool> {
        let part = part.to_vec();
        self.call(log, move |files, log| files.append(log, number, &part)).await
    }

    async fn lease(&self, log: &str, holder: &str, term: Duration) -> io::Result<bool> {
        let holder = holder.to_owned();
        self.call(log, move |files, log| files.lease(log, holder, term)).await
    }
}

impl Catalog for Folder {
    fn list<'a>(&'a self, prefix: &'a str) -> Call<'a, Vec<Listed>> {
        self.call(prefix, Files::list)
    }

    fn remove<'a>(&'a self, log: &'a str) -> Call<'a, ()> {
        self.call(log, |files, log| {
            // Renamed first, so that nobody reads half of it.
            let removed = files.log(&format!(".{}", unique_name()));
            fs::rename(files.log(log), &removed).and_then(|()| fs::remove_dir_all(removed))
        })
    }
}

impl Files {
    fn log(&self, name: &str) -> PathBuf {
        self.root.join(LOGS_FOLDER).join(name)
    }

    /// A file that is missing must not be mistaken for the end of a log, if the whole store is.
    fn check_presence(&self) -> io::Result<()> {
        self.root.join(STORE_MARKER).metadata().map(drop)
    }

    fn read(&self, log: &str, numbers: Range<u64>) -> io::Result<Vec<Vec<u8>>> {
        let (folder, mut parts) = (self.log(log), Vec::new());
        for number in numbers {
            match fs::read(folder.join(part_file(number))) {
                Ok(part) => parts.push(part),
                Err(error) if error.kind() == ErrorKind::NotFound => break,
                Err(error) => return Err(error),
            }
        }
        self.check_presence().map(|()| parts)
    }

    fn append(&self, log: &str, number: u64, part: &[u8]) -> io::Result<bool> {
        let folder = self.log(log);
        match number.checked_sub(1) {
            Some(last) if folder.join(part_file(last)).try_exists()? => {}
            Some(_) => return self.check_presence().map(|()| false),
            None => {
                unless_it_exists(private_folders().create(&folder))?;
                sync_name(&folder)?;
            }
        }
        publish(&folder.join(part_file(number)), part)
    }

    fn lease(&self, log: &str, holder: String, term: Duration) -> io::Result<bool> {
        let (folder, now) = (self.root.join(LEASES_FOLDER), SystemTime::now());
        let path = folder.join(log);
        let current = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let own = lock(&self.leases).remove(&holder);
        let own = match own.zip(current.as_ref()) {
            Some((own, current)) => is_same(&own, current)?.then_some(own),
            None => None,
        };
        let is_taken = |file: &File| match file.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(file.metadata()?.modified()? > now),
            Err(TryLockError::Error(error)) => Err(error),
        };
        let file = match own {
            Some(_) if term.is_zero() => return fs::remove_file(path).map(|()| true),
            Some(own) => own.set_modified(now + term).map(|()| own)?,
            None if term.is_zero() || current.as_ref().map_or(Ok(false), is_taken)? => {
                return Ok(false);
            }
            None => {
                let draft = folder.join(format!(".{holder}"));
                let file = File::create(&draft)?;
                file.lock().and_then(|()| file.set_modified(now + term))?;
                let is_placed = match current {
                    Some(_) => fs::rename(&draft, &path).map(|()| true),
                    None => link(&draft, &path),
                };
                if !is_placed? {
                    return Ok(false);
                }
                file
            }
        };
        lock(&self.leases).insert(holder, file);
        Ok(true)
    }

    fn list(&self, prefix: &str) -> io::Result<Vec<Listed>> {
        let mut logs = Vec::new();
        for entry in fs::read_dir(self.root.join(LOGS_FOLDER))? {
            let name = entry?.file_name().into_string().ok();
            let Some(log) = name.filter(|name| name.starts_with(prefix)) else { continue };
            let part = |number| self.log(&log).join(part_file(number)).metadata().ok();
            if let Some((last, file)) = (0..).map_while(part).enumerate().last() {
                logs.push(Listed { parts: last as u64 + 1, written: file.modified()?, log });
            }
        }
        sort_by(&mut logs, |one, other| one.log.cmp(&other.log));
        Ok(logs)
    }
}

/// Makes a whole file appear, unless there is one of that name.
fn publish(path: &Path, bytes: &[u8]) -> io::Result<bool> {
    let draft = path.with_file_name(format!(".{}", unique_name()));
    let mut file = File::create_new(&draft)?;
    if let Err(error) = file.write_all(bytes).and_then(|()| file.sync_data()) {
        return fs::remove_file(draft).and(Err(error));
    }
    let is_new = link(&draft, path)?;
    sync_name(path).map(|()| is_new)
}

/// Moves `draft` to `path`, or drops it if there is a file of that name.
fn link(draft: &Path, path: &Path) -> io::Result<bool> {
    let linked = unless_it_exists(fs::hard_link(draft, path));
    fs::remove_file(draft).and(linked)
}

fn unless_it_exists(created: io::Result<()>) -> io::Result<bool> {
    match created {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|()| true),
    }
}

/// A new name is on the disk only once its folder is.
fn sync_name(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|_| cfg!(unix));
    folder.map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

fn is_same(one: &File, other: &File) -> io::Result<bool> {
    let handle = |file: &File| same_file::Handle::from_file(file.try_clone()?);
    Ok(handle(one)? == handle(other)?)
}

/// Journals hold prompts and replies.
fn private_folders() -> DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}
