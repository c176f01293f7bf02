//! This module reads and writes the chart lock. It has one line for each chart version, and beside it
//! a file with what the checks need.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::ChartInfo;
use crate::diagnostic::{Cause, Code, Diagnostic, Result, Span};
use crate::fleet::{Files, RelPath};
use crate::text::exact;
use crate::yaml::Text;

pub const LOCK_FILE: &str = "stackgen.lock";
const DETAILS_FOLDER: &str = "stackgen.lock.d";
const FORMAT: u32 = 1;
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

/// A `ChartKey` identifies a chart as the fleet names it, before any mirror.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChartKey {
    /// For a chart in git, this is its path.
    pub chart: Text,
    pub version: Text,
    pub repository: Text,
}

impl ChartKey {
    pub fn new(repository: &str, chart: &str, version: &str) -> Self {
        Self {
            chart: chart.into(),
            version: version.into(),
            repository: repository.trim_end_matches('/').into(),
        }
    }

    /// Returns the chart's name, without the folders that a chart in git has.
    pub fn name(&self) -> &str {
        self.chart.rsplit('/').next().unwrap_or_default()
    }
}

impl fmt::Display for ChartKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.chart, self.version)
    }
}

/// `Locked` says what a chart's version stood for when it was locked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Locked {
    /// This is the exact version, or for a chart in git the commit.
    pub resolved: Text,
    /// This is `sha256:` and the archive's hash, or for a chart in git that of its files.
    pub digest: Text,
}

#[derive(Serialize, Deserialize)]
struct LockLine {
    format: u32,
    #[serde(flatten)]
    key: ChartKey,
    #[serde(flatten)]
    locked: Locked,
}

/// The `Lock` is the content of `stackgen.lock`.
#[derive(Clone, Default)]
pub struct Lock {
    pub entries: BTreeMap<ChartKey, Locked>,
    /// This is set if a damaged line may have been an entry, which a marker of a merge conflict was not.
    may_lack_entry: bool,
    /// Two lines disagree about each of these charts, so it has an error in place of an entry.
    disputes: BTreeMap<ChartKey, Diagnostic>,
}

impl FromIterator<(ChartKey, Locked)> for Lock {
    fn from_iter<I: IntoIterator<Item = (ChartKey, Locked)>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect(), ..Self::default() }
    }
}

impl Lock {
    /// Returns `None` for a fleet without a lock. Any damage is an error.
    pub fn read(files: &dyn Files) -> Result<Option<Self>> {
        let Some(IntactLock { lock, damage }) = IntactLock::read(files)? else { return Ok(None) };
        damage.map_or(Ok(Some(lock)), Err)
    }

    /// Returns the entries that can be read, for a caller that leaves it to the checks to report the rest.
    pub fn read_intact(files: &dyn Files) -> Option<Self> {
        Some(IntactLock::read(files).ok()??.lock)
    }

    /// A revision holds the exact version that a range was locked at, and so finds the range's entry.
    pub fn find<'a>(&'a self, key: &'a ChartKey) -> Option<&'a Locked> {
        // That entry must not stand in for a lost one, whose archive may have been another.
        let of_range = || self.resolved_to(key, &key.version).next().filter(|_| !self.may_lack_entry);
        self.entries.get(key).or_else(of_range)
    }

    /// Returns whether damage may be the reason that a chart has no entry.
    pub fn may_hide(&self, key: &ChartKey) -> bool {
        self.may_lack_entry || self.dispute_over(key).is_some()
    }

    /// Only the name is compared, since a revision writes another version for a range, and a mirror has another URL.
    fn dispute_over(&self, key: &ChartKey) -> Option<&Diagnostic> {
        let of_namesake = || self.disputes.iter().find(|(other, _)| other.name() == key.name());
        self.disputes.get_key_value(key).or_else(of_namesake).map(|(_, dispute)| dispute)
    }

    /// Returns the entries of `key`'s chart that stand for one exact version, however the fleet wrote it.
    pub fn resolved_to<'a>(&'a self, key: &'a ChartKey, exact: &'a str) -> impl Iterator<Item = &'a Locked> {
        let of_chart = self
            .entries
            .iter()
            .filter(|(own, _)| (&own.chart, &own.repository) == (&key.chart, &key.repository));
        of_chart.map(|(_, locked)| locked).filter(move |locked| locked.resolved == exact)
    }

    pub fn to_text(&self) -> String {
        let line = |(key, locked): (&ChartKey, &Locked)| {
            serde_json::to_string(&LockLine { format: FORMAT, key: key.clone(), locked: locked.clone() })
                .unwrap_or_default()
                + "\n"
        };
        self.entries.iter().map(line).collect()
    }
}

/// An `IntactLock` is what can be read of a lock that may be damaged.
///
/// Damage stops only the clusters whose charts it may concern, so that it does not delay a rollback of others.
pub struct IntactLock {
    pub lock: Lock,
    /// This is the error for the first line that cannot be read, or else for one that contradicts another.
    pub damage: Option<Diagnostic>,
}

impl IntactLock {
    /// Returns `None` for a fleet without a lock.
    pub fn read(files: &dyn Files) -> Result<Option<Self>> {
        let Some(bytes) = files.read(&RelPath::new(LOCK_FILE))? else { return Ok(None) };
        let mut lock = Lock::default();
        let mut damage = None;
        let mut places: BTreeMap<ChartKey, Span> = BTreeMap::new();
        for (line, span) in files.decode(&RelPath::new(LOCK_FILE), &bytes)?.lines() {
            match serde_json::from_str(line) {
                Ok(LockLine { format: FORMAT, key, locked }) => {
                    let first = *places.entry(key.clone()).or_insert(span);
                    if *lock.entries.entry(key.clone()).or_insert_with(|| locked.clone()) != locked {
                        lock.disputes.insert(key.clone(), disputed_line(&key, span, first));
                    }
                }
                _ if line.trim().is_empty() => {}
                _ => {
                    lock.may_lack_entry |= !CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker));
                    damage = damage.or_else(|| Some(damaged_line(span)));
                }
            }
        }
        // Nobody has yet chosen between the two sides of a conflict.
        lock.entries.retain(|key, locked| {
            let exact = ChartKey { version: locked.resolved.clone(), ..key.clone() };
            !lock.disputes.contains_key(key) && !lock.disputes.contains_key(&exact)
        });
        // While a conflict's markers are there, they are the cause to name.
        if let Some(damage) = &damage {
            lock.disputes.values_mut().for_each(|dispute| dispute.clone_from(damage));
        }
        let damage = damage.or_else(|| lock.disputes.values().next().cloned());
        Ok(Some(Self { lock, damage }))
    }

    /// Returns a chart's entry. If there is none, it may be on a damaged line, which is then the error.
    pub fn find<'a>(&'a self, key: &'a ChartKey) -> Result<Option<&'a Locked>> {
        match (self.lock.find(key), self.lock.dispute_over(key).or(self.damage.as_ref())) {
            (None, Some(damage)) if self.lock.may_hide(key) => Err(damage.clone()),
            (found, _) => Ok(found),
        }
    }
}

fn damaged_line(line: Span) -> Diagnostic {
    Diagnostic::new(Code::FormatVersion, "this line of the chart lock is damaged, or from a newer stackgen")
        .at(line)
        .help(
            "after a merge conflict, keep the lines of both sides and run `stackgen charts lock`; \
             otherwise upgrade stackgen",
        )
}

fn disputed_line(key: &ChartKey, line: Span, first: Span) -> Diagnostic {
    Diagnostic::new(Code::DuplicateKey, format!("two lines of the chart lock disagree about {key}"))
        .at(line)
        .also(first, "it is first locked here")
        .help("delete the line that you do not trust, or both, and run `stackgen charts lock`")
}

/// Returns the files that `Locked::details_file` can have named, including any whose line is gone from the
/// lock.
pub fn details_files(files: &dyn Files) -> Result<Vec<RelPath>> {
    let has_hash = |path: &RelPath| {
        let hash = path.name().strip_suffix(".json").and_then(|stem| stem.rsplit_once('-'));
        hash.is_some_and(|(_, hash)| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    Ok(files.walk(&RelPath::new(DETAILS_FOLDER), &mut |_| false)?.into_iter().filter(has_hash).collect())
}

impl Locked {
    pub fn details_file(&self, key: &ChartKey) -> RelPath {
        let safe = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let hash = self.digest.trim_start_matches("sha256:");
        RelPath::new(DETAILS_FOLDER).join(format!("{:.60}-{:.16}.json", safe(key.name()), safe(hash)))
    }

    pub fn details(&self, files: &dyn Files, key: &ChartKey) -> Result<ChartInfo> {
        let path = self.details_file(key);
        let details = files.read(&path)?.and_then(|bytes| serde_json::from_str(&exact(&bytes)?).ok());
        details.ok_or_else(|| {
            Diagnostic::new(
                Code::MissingFile,
                format!("{path}, which describes {key}, is missing or damaged"),
            )
            .caused_by(Cause::MissingFile)
            .in_file(path)
            .help("run `stackgen charts lock`")
        })
    }
}
