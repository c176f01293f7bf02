//! This module describes a fleet's past: its commits, and the log of its promotions and rollbacks.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::files::is_litter;
use super::{Files, Minor, RelPath, StackId};
use crate::diagnostic::{Code, Diagnostic, Result, Span};
use crate::yaml::Text;

const LOG_FOLDER: &str = "stacks/history";
/// Format 1 has only the fields of a `Move`, and knows neither waves nor hotfixes.
const FORMAT: u32 = 2;

/// A `PastFleet` is one version of a fleet, as a walk through its history meets it.
pub struct PastFleet<'a> {
    /// The fleet has been this way since this time.
    pub time: SystemTime,
    /// The text of these files is not kept.
    pub files: &'a dyn Files,
    /// These sources differ from those of the version that was visited before. The first has no such list.
    pub changed: Option<&'a [RelPath]>,
}

/// A `Visitor` looks at one version after another, and says whether to go on.
pub type Visitor<'v> = dyn FnMut(PastFleet<'_>) -> ControlFlow<()> + 'v;

/// A `History` gives a fleet's files as they were at earlier commits.
pub trait History {
    fn is_shallow(&self) -> bool;

    /// Visits the commits of the current branch that changed the fleet, newest first. What a merge brings in
    /// counts from the merge.
    fn walk(&self, visit: &mut Visitor<'_>) -> Result<()>;

    /// Visits the versions that some of these clusters were given, newest first, each with the time from which a
    /// soak counts it. Unless the fleet says otherwise, those are its commits.
    fn walk_deployed(&self, _clusters: &[&str], visit: &mut Visitor<'_>) -> Result<()> {
        self.walk(visit)
    }
}

/// A `Holder` is the environment, wave or cluster that a pin is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Holder {
    Environment(Text),
    /// A wave is named after its environment, as in `prod/canary`.
    Wave(Text),
    Cluster(Text),
}

impl Holder {
    pub fn wave(environment: &str, wave: &str) -> Self {
        Self::Wave(format!("{environment}/{wave}").into())
    }

    /// Returns the environment that this is, or that this is a wave of.
    pub fn environment(&self) -> Option<&str> {
        match self {
            Self::Environment(name) => Some(name),
            Self::Wave(name) => Some(name.rsplit_once('/')?.0),
            Self::Cluster(_) => None,
        }
    }
}

impl std::fmt::Display for Holder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Environment(name) | Self::Wave(name) | Self::Cluster(name)) = self;
        f.write_str(name)
    }
}

/// An `Action` is the command that moved a pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Promote,
    Rollback,
    Hotfix,
    /// The pin moved to a copy of its revision that also holds the overrides.
    Freeze,
}

/// A `Move` is one change of one pin. It has no time: git knows that, and the same command gives the same
/// bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub action: Action,
    #[serde(flatten)]
    pub holder: Holder,
    /// The pin is for this Kubernetes minor.
    pub minor: Minor,
    pub from: Option<StackId>,
    pub to: StackId,
}

impl Move {
    /// Returns the minor in whose file this move is logged. Each has its own, so that promotions of two
    /// minors merge cleanly.
    pub fn log_minor(&self) -> Minor {
        if self.action == Action::Rollback { self.from.unwrap_or(self.to).minor } else { self.to.minor }
    }

    pub fn log_file(&self) -> RelPath {
        RelPath::new(LOG_FOLDER).join(format!("{}.jsonl", self.log_minor()))
    }
}

/// A `Fix` is the change that a hotfix made to one addon.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    pub addon: Text,
    /// This names an extra chart, if the version is not that of the addon's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<Text>,
    /// Without a version, the whole addon was taken from the editable stack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Text>,
    /// These were the newest revisions of each minor. One that is frozen later comes from a stack that has
    /// had the fix.
    pub as_of: Vec<StackId>,
}

impl std::fmt::Display for Fix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.addon)?;
        if let Some(chart) = &self.chart {
            write!(f, "/{chart}")?;
        }
        if let Some(version) = &self.version {
            write!(f, " {version}")?;
        }
        Ok(())
    }
}

/// A `MoveDetails` holds what the log says of a move beyond the pin itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MoveDetails {
    /// The lines of one command share this number, which counts up across all minors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    /// This is the fingerprint of the revision `to`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Text>,
    /// This is the fingerprint of the revision that a rollback leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_digest: Option<Text>,
    /// The command made the revision `to` from this one, and not from the editable stack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<StackId>,
    /// A rollback undoes the promotion of this revision, to which `from` has added a fix since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<StackId>,
    /// A rollback took back only this addon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub addon: Option<Text>,
    /// A hotfix made these changes, or a rollback carried them over to the revision that it restored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
}

#[derive(Serialize, Deserialize)]
struct StoredLine<M, D> {
    format: u32,
    #[serde(flatten)]
    pin: M,
    #[serde(flatten)]
    details: D,
}

/// Returns the line that logs a move.
pub fn log_line(pin: &Move, details: &MoveDetails) -> String {
    serde_json::to_string(&StoredLine { format: FORMAT, pin, details }).unwrap_or_default()
}

/// A `LogLine` is one move as it was read from the log.
pub struct LogLine {
    pub pin: Move,
    pub details: MoveDetails,
    pub span: Span,
    /// The lines of one command in one file share this number, which grows from command to command.
    pub position: usize,
}

impl LogLine {
    /// Returns whether this line rolls `id` back.
    pub fn rolls_back(&self, id: StackId) -> bool {
        self.pin.action == Action::Rollback
            && id.revision.is_some()
            && (self.pin.from == Some(id) || self.details.undoes == Some(id))
    }

    /// Returns whether one command wrote this line and the next.
    fn is_continued_by(&self, pin: &Move, details: &MoveDetails) -> bool {
        if self.pin.action != pin.action || self.details.step != details.step {
            return false;
        }
        // Format 1 does not say. There, only moving ahead gives one holder two lines.
        details.step.is_some()
            || (self.pin.holder == pin.holder && self.pin.to == pin.to && self.pin.minor != pin.minor)
    }
}

/// The `Log` holds every move, oldest first within each minor.
#[derive(Default)]
pub struct Log {
    lines: Vec<LogLine>,
    /// This maps each revision that was made from another to that one, and to the command that made it.
    bases: HashMap<StackId, (StackId, Action)>,
}

fn damaged_line(line: Span) -> Diagnostic {
    let message = "this line of the promotion log is damaged, or from a newer stackgen";
    Diagnostic::new(Code::FormatVersion, message)
        .at(line)
        .help("after a merge conflict, keep the lines of both sides; otherwise upgrade stackgen")
}

impl Log {
    fn is_file(path: &RelPath) -> bool {
        path.name().ends_with(".jsonl") && !is_litter(path.name())
    }

    pub fn read(files: &dyn Files) -> Result<Self> {
        let mut log = Self::default();
        let paths = files.walk(&RelPath::new(LOG_FOLDER), &mut |_| false)?;
        for path in paths.iter().filter(|path| Self::is_file(path)) {
            let text = files.decode(path, &files.read(path)?.unwrap_or_default())?;
            for (line, span) in text.lines() {
                match serde_json::from_str(line) {
                    Ok(StoredLine { format: 1..=FORMAT, pin, details }) => log.push(pin, details, span),
                    _ if line.trim().is_empty() => {}
                    _ => return Err(damaged_line(span)),
                }
            }
        }
        Ok(log)
    }

    fn push(&mut self, pin: Move, details: MoveDetails, span: Span) {
        // A base always has the lower number, so that following bases comes to an end.
        if let Some(base) = details.base
            && base < pin.to
        {
            self.bases.entry(pin.to).or_insert((base, pin.action));
        }
        let position = match self.lines.last() {
            Some(last) if last.span.path() == span.path() && last.is_continued_by(&pin, &details) => {
                last.position
            }
            _ => self.lines.len() + 1,
        };
        self.lines.push(LogLine { pin, details, span, position });
    }

    pub fn lines(&self) -> &[LogLine] {
        &self.lines
    }

    pub fn moves(&self) -> impl DoubleEndedIterator<Item = &Move> {
        self.lines.iter().map(|line| &line.pin)
    }

    /// Returns the lines of each command in one minor's file, oldest first.
    pub fn steps(&self, minor: Minor) -> impl Iterator<Item = &[LogLine]> {
        let steps = self.lines.chunk_by(|one, next| one.position == next.position);
        steps.filter(move |step| step[0].pin.log_minor() == minor)
    }

    pub fn next_step(&self) -> u32 {
        self.lines.iter().filter_map(|line| line.details.step).max().unwrap_or(0).saturating_add(1)
    }

    /// Returns the revision that `id` goes back to, through hotfixes and the like: the one that was frozen
    /// from the editable stack.
    pub fn root(&self, mut id: StackId) -> StackId {
        while let Some((base, _)) = self.base(id) {
            id = base;
        }
        id
    }

    /// Returns the revision that `id` was made from, and the command that made it.
    pub fn base(&self, id: StackId) -> Option<(StackId, Action)> {
        self.bases.get(&id).copied()
    }

    /// Returns the revision to which `id` only adds the overrides that were acting on it anyway.
    pub fn before_freezing(&self, id: StackId) -> Option<StackId> {
        match self.base(id)? {
            (base, Action::Freeze) => Some(base),
            _ => None,
        }
    }

    /// Returns what orders revisions by their age. A hotfix of an old revision is old, whatever its number.
    pub fn rank(&self, id: StackId) -> (StackId, StackId) {
        (self.root(id), id)
    }

    /// Returns the lines that rolled this revision back, newest first. Those of the revision that it is a
    /// copy of count too.
    pub fn rollbacks_of(&self, id: StackId) -> impl Iterator<Item = &LogLine> {
        let original = self.before_freezing(id).unwrap_or(id);
        self.lines.iter().rev().filter(move |line| line.rolls_back(id) || line.rolls_back(original))
    }

    /// Returns where this revision was last rolled back, if ever, and the line that says so.
    pub fn rollback_of(&self, id: StackId) -> Option<(&Holder, Span)> {
        self.rollbacks_of(id).next().map(|line| (&line.pin.holder, line.span))
    }

    /// Returns whether the last thing that happened to `id` here was its rollback.
    pub fn was_given_up(&self, id: StackId, holder: &Holder) -> bool {
        let mut lines = self.lines.iter().rev().filter(|line| line.pin.holder == *holder);
        let last = lines.find(|line| line.pin.to == id || line.rolls_back(id));
        last.is_some_and(|line| line.pin.to != id)
    }

    /// Returns each fingerprint that the log records, with its revision and its line.
    pub fn digests(&self) -> Vec<(StackId, &str, Span)> {
        let mut digests = Vec::new();
        for line in &self.lines {
            if let Some(digest) = &line.details.digest {
                digests.push((line.pin.to, digest.as_str(), line.span));
            }
            if let (Some(from), Some(digest)) = (line.pin.from, &line.details.from_digest) {
                digests.push((from, digest.as_str(), line.span));
            }
        }
        digests
    }

    /// Returns the moves with which the last command to write `file` ended it.
    pub fn last_moves_in(&self, file: &RelPath) -> Vec<&Move> {
        let mut in_file = self.lines.iter().rev().filter(|line| line.span.path() == file.as_str()).peekable();
        let position = in_file.peek().map(|last| last.position);
        in_file.take_while(|line| Some(line.position) == position).map(|line| &line.pin).collect()
    }

    pub fn stacks(&self) -> impl Iterator<Item = StackId> {
        self.moves().flat_map(|pin| pin.from.into_iter().chain([pin.to]))
    }

    pub fn has_run(&self, id: StackId, holder: &Holder) -> bool {
        self.moves().any(|pin| pin.holder == *holder && (pin.to == id || pin.from == Some(id)))
    }
}

#[cfg(test)]
mod tests {
    use super::{Log, log_line};
    use crate::fleet::in_memory::InMemory;
    use crate::random::for_mutated;

    const LOG: &str = concat!(
        r#"{"format":1,"action":"promote","environment":"prod","minor":"1.30","from":null,"to":"1.30-r1"}"#,
        "\n",
        r#"{"format":2,"action":"hotfix","wave":"prod/a","minor":"1.30","from":"1.30-r1","to":"1.30-r2","#,
        r#""step":2,"base":"1.30-r1","fixes":[{"addon":"a","version":"1.0.0","asOf":["1.30-r1"]}]}"#,
        "\n",
    );

    #[test]
    fn a_damaged_log_is_refused_or_read_whole() {
        let read = |text: &str| Log::read(&InMemory::default().with("stacks/history/1.30.jsonl", text));
        let written =
            |log: &Log| String::from_iter(log.lines.iter().map(|it| log_line(&it.pin, &it.details) + "\n"));
        assert_eq!(read(LOG).unwrap().lines.len(), 2);
        for_mutated(1000, &[LOG], "1|2|9|\"|,|\n|\r\n| |-r|null|é", &|text| {
            let Ok(log) = read(text) else { return };
            assert_eq!(log.lines.len(), text.matches("{\"format\"").count());
            assert_eq!(written(&read(&written(&log)).unwrap()), written(&log));
            assert!(log.stacks().all(|id| log.root(id) <= id));
        });
    }
}
