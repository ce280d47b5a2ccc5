//! Scores kept on disk, so that a killed search resumes without repeating evaluations.
//!
//! A search is a function of its seed and its scores, so it needs no state of its own on disk: it
//! starts again, finds its scores here, and arrives where it was.
//!
//! Each run appends to a file of its own, so that runs can share a folder without locks. A file is
//! [`MAGIC`] and a 32-bit [`VERSION`], then records of five 64-bit words, all little-endian: the
//! low and high half of the subset's key, the score, its margin and a checksum. A record that is
//! cut short or damaged is passed over.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::subset::{Key, scramble};
use crate::selection::criterion::Score;
use crate::{Error, Result, ensure};

const MAGIC: &[u8] = b"spinsift scores\n";
const VERSION: u32 = 1;
const EXTENSION: &str = "scores";
const RECORD_BYTES: usize = 40;

/// The scores of earlier runs, and the file for those of this one.
pub(super) struct Checkpoint {
    folder: PathBuf,
    earlier: FxHashMap<Key, Score>,
    file: Mutex<Option<File>>,
}

impl Checkpoint {
    /// Reads the scores in `folder`, which exists.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut checkpoint =
            Self { folder: folder.into(), earlier: FxHashMap::default(), file: Mutex::new(None) };
        let entries = fs::read_dir(folder).map_err(|error| failure(folder, &error))?;
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        paths.sort();
        for path in paths {
            checkpoint.read(&path)?;
        }
        Ok(checkpoint)
    }

    /// The score that an earlier run gave a subset.
    pub fn recall(&self, key: Key) -> Option<Score> {
        self.earlier.get(&key).copied()
    }

    /// Hands the scores to the operating system, which keeps them if this process is killed.
    pub fn keep(&self, scores: impl Iterator<Item = (Key, Score)>) -> Result<()> {
        let bytes: Vec<u8> = scores.flat_map(encode).flat_map(u64::to_le_bytes).collect();
        self.append(&bytes).map_err(|error| failure(&self.folder, &error))
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut slot = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *slot {
            Some(file) => file,
            None => slot.insert(self.create()?),
        };
        file.write_all(bytes)
    }

    fn create(&self) -> io::Result<File> {
        let name = RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()));
        let mut file = File::create_new(self.folder.join(format!("{name:016x}.{EXTENSION}")))?;
        file.write_all(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
        Ok(file)
    }

    fn read(&mut self, path: &Path) -> Result<()> {
        let bytes = fs::read(path).map_err(|error| failure(path, &error))?;
        // A run that was killed while it wrote the header had nothing to keep.
        let Some((magic, rest)) = bytes.split_at_checked(MAGIC.len()) else { return Ok(()) };
        let Some((version, records)) = rest.split_first_chunk() else { return Ok(()) };
        let (version, name) = (u32::from_le_bytes(*version), path.display());
        ensure!(magic == MAGIC, "{name} is not a spinsift checkpoint; delete it to go on");
        ensure!(
            version == VERSION,
            "checkpoint {name} has format version {version}, and this spinsift reads version \
             {VERSION}; delete it or choose another folder"
        );
        let records = records.as_chunks::<RECORD_BYTES>().0;
        self.earlier
            .try_reserve(records.len())
            .map_err(|_| Error::OutOfMemory { what: "the checkpoint", bytes: bytes.len() })?;
        self.earlier.extend(records.iter().filter_map(decode));
        Ok(())
    }
}

fn encode((key, score): (Key, Score)) -> [u64; 5] {
    let [low, high] = [key as u64, (key >> 64) as u64];
    let [value, margin] = [score.value, score.margin].map(f64::to_bits);
    [low, high, value, margin, checksum([low, high, value, margin])]
}

fn decode(record: &[u8; RECORD_BYTES]) -> Option<(Key, Score)> {
    let words = record.as_chunks::<8>().0;
    let [low, high, value, margin, check] = std::array::from_fn(|at| u64::from_le_bytes(words[at]));
    let score = Score { value: f64::from_bits(value), margin: f64::from_bits(margin) };
    (check == checksum([low, high, value, margin]))
        .then_some((Key::from(high) << 64 | Key::from(low), score))
}

fn checksum(words: [u64; 4]) -> u64 {
    words.into_iter().fold(0, |sum, word| scramble(sum ^ word))
}

fn failure(path: &Path, error: &io::Error) -> Error {
    let message = format!("cannot use checkpoint {}: {error}", path.display());
    Error::Io(io::Error::new(error.kind(), message))
}
