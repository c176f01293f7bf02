//! Edits of editable stacks: `stack new` and `stack set`.

use std::collections::HashSet;
use std::sync::Arc;

use crate::change::{Change, ChangeSet, Editor, Overlay};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::{
    AddonSpec, Fleet, Layer, LayerKind, Lookup, Minor, Record, RelPath, StackId, addon_name, builtin,
};
use crate::resolve::reference::version_in;
use crate::resolve::{AddonIndex, AddonPart, ChartSettings, MergeStep, Resolver, UnmergedAddon, stack_chain};

const NEW_FILE: &str = "extends: builtin\n";

/// `addon=version`, or `addon/extra-chart=version`.
#[derive(Clone, PartialEq)]
pub struct VersionAssignment {
    pub addon: String,
    pub extra: Option<String>,
    pub version: String,
}

/// The addons of one minor's editable stack.
struct Stack<'f> {
    minor: Minor,
    layers: Vec<&'f Layer>,
    resolver: Resolver<'f>,
    index: AddonIndex<'f>,
}

impl<'f> Stack<'f> {
    fn read(fleet: &'f Fleet<'f>, minor: Minor, report: &mut Report) -> Option<Self> {
        let mut problems = Report::default();
        let resolver = Resolver::for_reports(fleet);
        let layers = stack_chain(fleet, StackId::editable(minor), Span::GENERATED, &mut problems);
        let index = layers.as_ref().map(|layers| AddonIndex::gather(&resolver, layers, &mut problems));
        report.extend(problems.errors().cloned());
        Some(Self { minor, layers: layers.filter(|_| !problems.has_errors())?, resolver, index: index? })
    }

    fn own_file(&self) -> Option<&'f Layer> {
        self.layers.last().copied().filter(|layer| layer.kind == LayerKind::Stack)
    }

    fn path(&self) -> RelPath {
        self.own_file().map_or_else(
            || RelPath::new(&format!("stacks/{}.yaml", self.minor)),
            |layer| RelPath::new(layer.path),
        )
    }

    /// Writes under the name and the key that the file uses already, if it does.
    fn set_version(
        &self,
        editor: &mut Editor<'_>,
        addon: &str,
        extra: Option<&str>,
        version: &str,
    ) -> Result<()> {
        let addons = self.own_file().and_then(|layer| layer.spec.written.get("addons"));
        let named = addons.and_then(|addons| {
            addons.entries().iter().find(|entry| self.index.canonical(&entry.key) == addon)
        });
        let mut path = vec!["addons", named.map_or(addon, |entry| &entry.key)];
        path.extend(extra.into_iter().flat_map(|extra| ["extraCharts", extra]));
        let entry = addons.and_then(|addons| addons.get_path(&path[1..]));
        let key = entry.and_then(|entry| {
            entry.entries().iter().find(|key| AddonSpec::canonical(&key.key) == Some("version"))
        });
        path.push(key.map_or("version", |key| &key.key));
        editor.set(&self.path(), &path, version)
    }
}

fn parts<'f>(addon: &UnmergedAddon<'f>) -> impl Iterator<Item = AddonPart<'f>> {
    addon.steps.iter().filter_map(MergeStep::part)
}

/// The chart that holds where no variant applies.
fn usual_chart<'f>(addon: &UnmergedAddon<'f>) -> ChartSettings<'f> {
    ChartSettings::merge(parts(addon).filter(|part| part.spec.when.is_none()))
}

pub struct StackEdit {
    pub changes: ChangeSet,
    pub notes: Vec<String>,
    /// What the user still has to look at.
    pub not_carried: Vec<String>,
}

/// Where other minors have a file, the bare built-in stack would take all the fleet's addons away.
pub fn require_own_stack(fleet: &Fleet<'_>, minor: Minor) -> Result<()> {
    let has_revisions =
        fleet.candidates(LayerKind::Revision).filter_map(StackId::parse).any(|id| id.minor == minor);
    let other = fleet.candidates(LayerKind::Stack).filter_map(Minor::parse).max();
    match other.filter(|_| !fleet.has_layer(LayerKind::Stack, &minor.to_string()) && !has_revisions) {
        None => Ok(()),
        Some(other) => Err(Diagnostic::new(Code::InvalidMove, format!("there is no stacks/{minor}.yaml, so nothing that stacks/{other}.yaml enables or sets would apply"))
            .help(format!("run `stackgen stack new {minor}` first"))),
    }
}

pub fn set(
    fleet: &Fleet<'_>,
    minor: Minor,
    assignments: &[VersionAssignment],
    report: &mut Report,
) -> Option<StackEdit> {
    report.check(require_own_stack(fleet, minor))?;
    let stack = Stack::read(fleet, minor, report)?;
    let mut done = HashSet::new();
    let (mut editor, mut notes) = (Editor::new(fleet.files), Vec::new());
    if stack.own_file().is_none() {
        editor.changes.create(stack.path(), NEW_FILE.to_owned());
    }
    for VersionAssignment { addon, extra, version } in assignments {
        let name = stack.index.canonical(addon);
        let found =
            stack.index.candidates.iter().find(|candidate| candidate.name == name && !candidate.is_absent);
        let unknown = || {
            stack.index.unknown_addon(
                &stack.resolver,
                &name,
                Span::GENERATED,
                &format!("define it in {}", stack.path()),
            )
        };
        let Some(found) = report.check(found.ok_or_else(unknown)) else { continue };
        let Some(extra) = report.check(versioned_chart(found, extra.as_deref())) else { continue };
        if !done.insert((name.clone(), extra)) {
            report.push(
                Diagnostic::new(Code::ConflictingKeys, format!("`{addon}` is given twice"))
                    .help("give each chart one version"),
            );
        }
        report.check(stack.set_version(&mut editor, &name, extra, version));
        let own_variants = parts(found).filter(|part| {
            part.spec.when.is_some() && stack.own_file().is_some_and(|own| own.path == part.layer.path)
        });
        let others = own_variants.filter_map(|part| part.spec.version.as_ref()).filter(|_| extra.is_none());
        notes.extend(others.map(|other| {
            format!("a variant still sets {name} to {other} where it applies ({})", other.span)
        }));
    }
    (!report.has_errors()).then(|| StackEdit { changes: editor.changes, notes, not_carried: Vec::new() })
}

/// The extra chart's key as the stack spells it, after checking that the chart has a version to set.
fn versioned_chart<'f>(addon: &UnmergedAddon<'f>, extra: Option<&str>) -> Result<Option<&'f str>> {
    let refuse =
        |why: String| Diagnostic::new(Code::InvalidValue, format!("`{}` {why}", addon.name)).at(addon.span);
    if let Some(extra) = extra {
        let key = parts(addon)
            .flat_map(|part| part.spec.extra_charts())
            .find(|(name, _)| addon_name(name) == addon_name(extra));
        return key.map(|(name, _)| Some(name.as_str())).ok_or_else(|| {
            refuse(format!("has no extra chart `{extra}`")).help("define it under `extraCharts`")
        });
    }
    match usual_chart(addon) {
        chart if chart.local_path().is_some() => {
            Err(refuse("is a local chart".to_owned()).help("change the version in its Chart.yaml"))
        }
        chart if !chart.names_a_chart() => {
            Err(refuse("has no chart".to_owned()).help("name an extra chart as ADDON/CHART=VERSION"))
        }
        _ => Ok(None),
    }
}

/// Starts from a copy of the nearest earlier minor's file, so that its comments and layout carry over too.
pub fn new(fleet: &Fleet<'_>, minor: Minor, report: &mut Report) -> Option<StackEdit> {
    let file = RelPath::new(&format!("stacks/{minor}.yaml"));
    if fleet.has_layer(LayerKind::Stack, &minor.to_string()) {
        let exists =
            Diagnostic::new(Code::ForeignFile, format!("the stack of {minor} exists already")).in_file(&file);
        return report
            .check(Err(exists.help(format!("change it with `stackgen stack set {minor} ADDON=VERSION`"))));
    }
    let mut edit = StackEdit { changes: ChangeSet::default(), notes: Vec::new(), not_carried: Vec::new() };
    let earlier =
        fleet.candidates(LayerKind::Stack).filter_map(Minor::parse).filter(|earlier| *earlier < minor).max();
    let Some(earlier) = earlier else {
        Stack::read(fleet, minor, report)?;
        edit.changes.create(file.clone(), NEW_FILE.to_owned());
        return Some(edit);
    };
    let earlier = Stack::read(fleet, earlier, report)?;
    let mut editor = Editor::new(fleet.files);
    if builtin::minors().contains(&minor) {
        editor.changes.0.insert(
            file.clone(),
            Change::Create(Arc::new(report.check(fleet.files.read(&earlier.path()))??)),
        );
    } else {
        editor.changes.create(file.clone(), format!("extends: \"{}\"\n", earlier.minor));
        edit.not_carried.push(format!("this stackgen has no built-in stack for {minor}, so the new one extends {} and keeps its versions", earlier.minor));
    }
    let draft = editor.changes.clone();
    let draft = Overlay { base: fleet.files, changes: &draft };
    let draft = Fleet::open(&draft, report)?;
    let stack = Stack::read(&draft, minor, report)?;
    let extended = stack
        .layers
        .iter()
        .filter(|layer| layer.kind == LayerKind::Builtin)
        .filter_map(|layer| Minor::parse(&layer.name))
        .max();
    if let Some(extended) =
        extended.filter(|extended| *extended != minor && builtin::minors().contains(&minor))
    {
        edit.not_carried.push(format!("it extends the built-in stack of {extended}, whose settings and `requires` still apply: let it extend `builtin`"));
    }
    for addon in stack.index.candidates.iter().filter(|addon| !addon.is_absent) {
        report.check(carry_over(&stack, earlier.minor, addon, &mut editor, &mut edit));
    }
    Some(StackEdit { changes: editor.changes, ..edit }).filter(|_| !report.has_errors())
}

fn carry_over(
    stack: &Stack<'_>,
    earlier: Minor,
    addon: &UnmergedAddon<'_>,
    editor: &mut Editor<'_>,
    edit: &mut StackEdit,
) -> Result<()> {
    let (name, minor, chart) = (&addon.name, stack.minor, usual_chart(addon));
    let own_parts = || parts(addon).filter(|part| part.layer.kind != LayerKind::Builtin);
    let requires = parts(addon)
        .filter(|part| part.spec.when.is_none())
        .fold(None, |inherited, part| part.spec.requires.over(inherited));
    let range = requires
        .and_then(|requires| requires.kubernetes.as_ref())
        .filter(|_| own_parts().any(|part| part.is_named));
    if let Some(range) = range.filter(|range| !range.matches(&semver::Version::new(1, minor.0.into(), 0))) {
        edit.not_carried
            .push(format!("{name} requires Kubernetes {range} ({}), which leaves out {minor}", range.span));
    }
    for version in
        own_parts().filter(|part| part.spec.when.is_some()).filter_map(|part| part.spec.version.as_ref())
    {
        edit.not_carried.push(format!("a variant still sets {name} to {version} ({})", version.span));
    }
    let Some((current, _)) = chart.written_version() else { return Ok(()) };
    let is_builtin_chart =
        chart.url().is_some_and(|url| builtin_url(stack.resolver.fleet, name) == Some(url.as_str()));
    let Some(target) = builtin::versions(minor).remove(name).filter(|_| is_builtin_chart) else {
        if own_parts().any(|part| part.is_named) {
            edit.notes.push(format!("{name} stays at {current}: check that it supports Kubernetes {minor}"));
        }
        return Ok(());
    };
    if current.value == target {
        return Ok(());
    }
    if version_in(current).zip(version_in(&target)).is_some_and(|(current, target)| current > target) {
        edit.notes.push(format!("{name} stays at {current}, which is newer than the built-in {target}"));
        return Ok(());
    }
    let list = if builtin::versions(earlier).get(name) == Some(current) {
        &mut edit.notes
    } else {
        &mut edit.not_carried
    };
    list.push(format!("{name} {current} -> {target}, the built-in version"));
    stack.set_version(editor, name, None, &target)
}

fn builtin_url<'f>(fleet: &'f Fleet<'_>, addon: &str) -> Option<&'f str> {
    let Lookup::Found(base) = fleet.layer(LayerKind::Builtin, "base", &mut Report::default()) else {
        return None;
    };
    Some(base.spec.addons.named.get(addon)?.spec.repo_url.get()?)
}
