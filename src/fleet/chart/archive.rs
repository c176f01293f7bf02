//! This module reads a chart archive in memory, within limits. Nothing is unpacked to disk.

use std::collections::BTreeMap;
use std::io::{self, Read};

use crate::text::lossy;

/// This is Helm's own limit.
const MAX_UNPACKED_BYTES: u64 = 100 << 20;
const MAX_FILES: usize = 20_000;

/// `ChartFiles` holds the contents of a chart's files, by their paths within the chart.
pub type ChartFiles = BTreeMap<String, Vec<u8>>;

/// A `Budget` counts the bytes that a chart and all archives inside it may still unpack to.
pub struct Budget(u64);

impl Default for Budget {
    fn default() -> Self {
        Self(MAX_UNPACKED_BYTES)
    }
}

pub fn unpack(archive: &[u8], budget: &mut Budget) -> io::Result<ChartFiles> {
    let too_large = || {
        io::Error::other(format!(
            "it unpacks to more than {} MiB or {MAX_FILES} files",
            MAX_UNPACKED_BYTES >> 20
        ))
    };
    let mut tar = tar::Archive::new(flate2::read::MultiGzDecoder::new(archive).take(budget.0));
    let mut files = ChartFiles::new();
    let read = tar.entries().and_then(|mut entries| {
        entries.try_for_each(|entry| {
            let mut entry = entry?;
            if files.len() >= MAX_FILES || entry.size() > budget.0 {
                return Err(too_large());
            }
            let path = lossy(&entry.path_bytes()).replace('\\', "/");
            if path.starts_with('/') || path.split('/').any(|part| part == "..") {
                return Err(io::Error::other("it holds a path that leads out of the chart"));
            }
            if entry.header().entry_type().is_file()
                && let Some((_, inner)) = path.trim_start_matches("./").split_once('/')
            {
                entry.read_to_end(files.entry(inner.to_owned()).or_default())?;
            }
            Ok(())
        })
    });
    budget.0 = tar.into_inner().limit();
    if budget.0 == 0 { Err(too_large()) } else { read.map(|()| files) }
}
