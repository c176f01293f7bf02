//! This module runs Helm on all cores, once for each distinct invocation that no cache has.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;

use super::store::StoredChart;
use crate::charts::Outcome;
use crate::charts::helm::Helm;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::chart::archive::ChartFiles;
use crate::fleet::{Memo, RelPath};
use crate::objects::Digest;
use crate::objects::apply::{Invocation, ObjectPool, Printed, without_clock_shift};
use crate::parallel;
use crate::progress::Task;
use crate::text::hex;

/// A `Run` is an invocation with its chart.
pub struct Run<'a> {
    pub invocation: Invocation<'a>,
    pub chart: Arc<StoredChart>,
}

/// A `Batch` collects the distinct runs that some requests need, by their keys.
pub type Batch<'a> = HashMap<Digest, Run<'a>>;

/// A `Runner` runs Helm, and keeps the results for the rest of the command.
pub struct Runner {
    pub pool: ObjectPool,
    timeout: Duration,
    helm: OnceLock<Result<Helm>>,
    scratch: OnceLock<Result<TempDir>>,
    /// The inner error says why the engine could not prepare the chart either.
    folders: Memo<Digest, Result<Result<PathBuf, String>>>,
    printed: Memo<Digest, Result<Arc<Printed>>>,
}

impl Runner {
    pub fn new(timeout: Duration) -> Self {
        Self {
            pool: ObjectPool::default(),
            timeout,
            helm: OnceLock::new(),
            scratch: OnceLock::new(),
            folders: Memo::default(),
            printed: Memo::default(),
        }
    }

    pub fn helm(&self) -> Result<&Helm> {
        self.helm.get_or_init(|| Helm::find(self.timeout)).as_ref().map_err(Clone::clone)
    }

    /// Returns what each run of a batch prints. The first error ends the batch.
    pub fn run_all(&self, batch: &Batch<'_>) -> Result<HashMap<Digest, Arc<Printed>>> {
        if batch.is_empty() {
            return Ok(HashMap::new());
        }
        let helm = self.helm()?;
        let mut runs = Vec::from_iter(batch.values());
        runs.sort_by_key(|run| run.invocation.key);
        let task = Task::counting("Rendering charts", runs.len());
        let results = parallel::try_map(runs, |run| {
            let key = run.invocation.key;
            let place = run.invocation.release.chart.upstream.version().span;
            let printed = self.printed.get(key, || self.print(helm, run).map(Arc::new));
            task.advance();
            Ok((key, printed.map_err(|problem| problem.at(place))?))
        });
        helm.0.tidy();
        results.map(HashMap::from_iter)
    }

    fn print(&self, helm: &Helm, run: &Run<'_>) -> Result<Printed> {
        let outcome = match helm.0.remembered(&run.invocation.key) {
            Some(outcome) => outcome,
            None => self.template(helm, run)?,
        };
        Ok(match outcome {
            Outcome::Refused(message) => Printed::failed(message),
            Outcome::Manifests(mut stream) => {
                if run.invocation.edits.shifts_clock {
                    stream = without_clock_shift(&stream);
                }
                self.pool.read_stream(&stream, &run.chart.traits.copied_source_lines)
            }
        })
    }

    fn template(&self, helm: &Helm, run: &Run<'_>) -> Result<Outcome> {
        let invocation = &run.invocation;
        let folder = match self.folders.get(invocation.files_digest(), || self.write_chart(run))? {
            Ok(folder) => folder,
            Err(message) => return Ok(Outcome::Refused(message)),
        };
        let arguments = invocation.arguments(&folder.to_string_lossy(), |file| folder.join(file).is_file());
        helm.template(&invocation.key, &folder, &arguments, &invocation.input())
    }

    fn write_chart(&self, Run { invocation, chart }: &Run<'_>) -> Result<Result<PathBuf, String>> {
        let mut files = chart.files()?;
        if let Err(message) = invocation.edits.apply(&mut files, &chart.traits) {
            return Ok(Err(message));
        }
        let scratch = self.scratch.get_or_init(|| {
            tempfile::tempdir().map_err(|error| Diagnostic::io("create", "a temporary folder", error))
        });
        let folder =
            scratch.as_ref().map_err(Clone::clone)?.path().join(hex(&invocation.files_digest()[..12]));
        write_files(&files, &folder).map_err(|error| Diagnostic::io("write", folder.display(), error))?;
        Ok(Ok(folder))
    }
}

pub fn write_files(files: &ChartFiles, folder: &Path) -> io::Result<()> {
    for (name, bytes) in files {
        let path = RelPath::new(name);
        let is_inside = !path.leaves_root() && (cfg!(unix) || RelPath::portable(name).is_some());
        if !is_inside {
            return Err(io::Error::other(format!("the file {name} cannot have that name here")));
        }
        fs::create_dir_all(folder.join(path.parent().as_str()))?;
        fs::write(folder.join(path.as_str()), bytes)?;
    }
    Ok(())
}
