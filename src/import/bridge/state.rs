//! An addon as a fleet's layers add it up, and the entry that leads from one such state to another.

use std::collections::{BTreeMap, BTreeSet};

use super::application::{Application, Chart, Origin, Values};
use super::condition::Condition;
use super::layout::copy_of;
use super::placeholder::{self, Placeholder};
use super::repository::Repository;
use super::tree::{difference, merge, overlay};
use crate::diagnostic::Result;
use crate::fleet::RelPath;
use crate::import::clusters::normalized;
use crate::yaml::{Node, Text, map};

/// In the place of what stackgen works out itself, so that only its absence or replacement is written.
const GENERATED: bool = true;

/// By an extra chart's name. `None` is the addon's own chart.
pub type ByChart<T> = BTreeMap<Option<Text>, T>;

#[derive(Clone)]
pub struct State {
    /// The addon's keys but for its values. `application` is the Application, not a patch of it.
    pub settings: Node,
    pub values: ByChart<Values>,
}

/// What one layer, or one variant, says. `merged` holds only what follows its files.
#[derive(Clone, Default)]
pub struct Entry {
    pub settings: Node,
    pub values: ByChart<Values>,
}

/// What a fleet needs a copy of.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asset {
    Values(RelPath),
    Manifests(RelPath),
    Chart(RelPath),
}

/// The Application of an addon that has no patch.
pub fn stock_application() -> Node {
    let backoff = map! { "duration" => "5s", "factor" => 2, "maxDuration" => "5m" };
    let policy = map! {
        "automated" => map! { "prune" => true, "selfHeal" => true },
        "retry" => map! { "limit" => 10, "backoff" => backoff },
        "syncOptions" => GENERATED,
    };
    let spec = map! { "destination" => map! { "namespace" => GENERATED }, "syncPolicy" => policy };
    map! { "metadata" => map! { "labels" => Node::default(), "annotations" => Node::default() }, "spec" => spec }
}

/// A stack's `repoUrl`, `chart` or `path`, and `targetRevision`, as an addon's keys.
pub fn origin_in_stack(origin: &Node) -> Node {
    let mut keys = origin.clone();
    keys.remove_path(&["targetRevision"])
        .into_iter()
        .for_each(|version| keys.set_path(&["version"], version));
    keys
}

impl State {
    /// Before any layer names it.
    pub fn initial(name: &str, application: &Node) -> Self {
        let settings = map! {
            "enabled" => true,
            "chart" => name,
            "namespace" => name,
            "releaseName" => name,
            "onRemove" => "keep",
            "application" => application.clone(),
            "source" => Node::default(),
            "extraCharts" => Node::default(),
            "resources" => Node::default(),
        };
        Self { settings, values: ByChart::new() }
    }

    pub fn of(
        name: &str,
        application: &Application,
        traits: &Condition,
        repository: &Repository<'_>,
        assets: &mut BTreeSet<Asset>,
    ) -> Result<Self> {
        let mut object = map! {
            "metadata" => map! { "labels" => Node::default(), "annotations" => Node::default() },
            "spec" => map! { "destination" => Node::default() },
        };
        merge(&mut object, &application.rest);
        let mut state = Self::initial(name, &object);
        state.settings.remove_path(&["chart"]);
        state.settings.set_path(&["onRemove"], if application.cascades { "delete" } else { "keep" });
        if let Some(namespace) = &application.namespace {
            state.settings.set_path(&["namespace"], namespace);
            state.settings.set_path(&["application", "spec", "destination", "namespace"], GENERATED);
        }
        for (at, chart) in application.charts.iter().enumerate() {
            let mut keys = chart_keys(chart, repository, assets);
            let extra = (at > 0).then(|| unused_key(&state.settings, "extraCharts", &extra_name(chart)));
            match &extra {
                None => merge(&mut state.settings, &keys),
                Some(extra) => {
                    // Argo CD lets the sources of an Application share a release name. Helm and Flux do not.
                    if application.charts[..at].iter().any(|earlier| earlier.release == chart.release) {
                        keys.set_path(&["releaseName"], format!("{name}-{extra}"));
                        keys.set_path(&["source", "helm", "releaseName"], &chart.release);
                    }
                    state.settings.set_path(&["extraCharts", extra], keys);
                }
            }
            let values = chart.values(traits, repository)?;
            assets.extend(values.files.iter().cloned().map(Asset::Values));
            state.values.insert(extra, values);
        }
        for path in &application.manifests {
            let key =
                unused_key(&state.settings, "resources", path.name().split('.').next().unwrap_or_default());
            state.settings.set_path(&["resources", &key, "file"], copy_of(path, repository).as_str());
            assets.insert(Asset::Manifests(path.clone()));
        }
        Ok(state)
    }

    /// Writes the addon's name as an expression in the Application's name and labels, so that addons can share them.
    pub fn generalise(&mut self, name: &str) {
        let token = Placeholder::Addon.token();
        let metadata = self.settings.make_map().slot("application").make_map().slot("metadata");
        if let Some(written) = metadata.written_at(&["name"]).map(|written| format!("-{written}-")) {
            let general = written
                .rsplit_once(&format!("-{name}-"))
                .map_or(written.clone(), |(start, end)| format!("{start}-{token}-{end}"));
            metadata.set_path(&["name"], &general[1..general.len() - 1]);
        }
        for label in &mut metadata.make_map().slot("labels").make_map().entries {
            if label.value.as_string() == Some(name) {
                label.value = token.as_str().into();
            }
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.settings.get("enabled") == Some(&true.into())
    }

    pub fn enabled(mut self, is_enabled: bool) -> Self {
        self.settings.set_path(&["enabled"], is_enabled);
        self
    }

    pub fn apply(&mut self, entry: &Entry, repository: &Repository<'_>) -> Result<()> {
        overlay(&mut self.settings, &entry.settings, &Node::is_null);
        let absent = Node::from(Placeholder::Absent.token());
        for (chart, own) in &entry.values {
            let values = self.values.entry(chart.clone()).or_default();
            for path in &own.files {
                merge(&mut values.merged, &repository.values(path)?);
                values.files.push(path.clone());
            }
            overlay(&mut values.merged, &own.merged, &|value| *value == absent);
        }
        Ok(())
    }

    /// The files that `goal` has and this state lacks.
    pub fn missing_files(&self, goal: &Self) -> Entry {
        let lacking = goal.values.iter().map(|(chart, values)| {
            let is_new = |path: &&RelPath| self.values.get(chart).is_none_or(|own| !own.files.contains(path));
            (
                chart.clone(),
                Values {
                    files: values.files.iter().filter(is_new).cloned().collect(),
                    merged: Node::default(),
                },
            )
        });
        Entry { settings: Node::default(), values: lacking.collect() }
    }

    /// The keys and inline values that make this state `goal`.
    pub fn corrections(&self, goal: &Self) -> Entry {
        let values = goal.values.iter().map(|(chart, values)| {
            let own = self.values.get(chart).map(|own| own.merged.clone()).unwrap_or_default();
            (
                chart.clone(),
                Values {
                    files: Vec::new(),
                    merged: difference(&own, &values.merged, &Placeholder::Absent.token().into()),
                },
            )
        });
        Entry {
            settings: difference(&self.settings, &goal.settings, &Node::null()),
            values: values.collect(),
        }
    }

    /// The new files, and then whatever must be said again because it won over them in Argo CD.
    pub fn step_to(&self, goal: &Self, repository: &Repository<'_>) -> Result<Entry> {
        let (mut entry, mut state) = (self.missing_files(goal), self.clone());
        state.apply(&entry, repository)?;
        entry.extend(state.corrections(goal));
        Ok(entry)
    }

    pub fn filled(&self, value_of: &dyn Fn(&Placeholder) -> Option<Text>) -> Self {
        let fill = |node: &Node| placeholder::rewrite(node, |text| placeholder::fill(text, value_of));
        let values = self.values.iter().map(|(chart, values)| {
            (chart.clone(), Values { files: values.files.clone(), merged: fill(&values.merged) })
        });
        Self { settings: fill(&self.settings), values: values.collect() }
    }

    pub fn to_node(&self) -> Node {
        with_values(&self.settings, &self.values, None)
    }
}

impl Entry {
    pub fn extend(&mut self, later: Self) {
        merge(&mut self.settings, &later.settings);
        for (chart, values) in later.values {
            let own = self.values.entry(chart).or_default();
            own.files.extend(values.files);
            merge(&mut own.merged, &values.merged);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.settings.entries().is_empty()
            && self.values.values().all(|own| own.files.is_empty() && own.merged.entries().is_empty())
    }

    /// `path_of` gives the way from the layer's file to a values file.
    pub fn to_node(&self, path_of: Option<&dyn Fn(&RelPath) -> String>) -> Node {
        with_values(&self.settings, &self.values, path_of)
    }
}

fn with_values(
    settings: &Node,
    values: &ByChart<Values>,
    path_of: Option<&dyn Fn(&RelPath) -> String>,
) -> Node {
    let mut node = settings.clone();
    for (chart, Values { files, merged }) in values {
        let mut set = |key: &str, value: Node| match chart {
            Some(extra) => node.set_path(&["extraCharts", extra, key], value),
            None => node.set_path(&[key], value),
        };
        if let Some(path_of) = path_of.filter(|_| !files.is_empty()) {
            set("valuesFiles", files.iter().map(path_of).collect());
        }
        if !merged.entries().is_empty() {
            set("values", merged.clone());
        }
    }
    node
}

fn chart_keys(chart: &Chart, repository: &Repository<'_>, assets: &mut BTreeSet<Asset>) -> Node {
    let mut keys = match &chart.origin {
        Origin::Repository { url, chart, version } => {
            map! { "repoUrl" => url, "chart" => chart, "version" => version }
        }
        Origin::Git { url, path, version } => map! { "repoUrl" => url, "path" => path, "version" => version },
        Origin::Local(folder) => {
            assets.insert(Asset::Chart(folder.clone()));
            map! { "path" => copy_of(folder, repository).as_str() }
        }
    };
    keys.set_path(&["releaseName"], &chart.release);
    if !chart.rest.entries().is_empty() {
        keys.set_path(&["source"], chart.rest.clone());
    }
    keys
}

fn extra_name(chart: &Chart) -> Text {
    match &chart.origin {
        Origin::Local(folder) if folder.parts().any(|part| part == "resources") => "resources".into(),
        Origin::Local(folder) => folder.name().into(),
        Origin::Repository { chart: path, .. } | Origin::Git { path, .. } => RelPath::new(path).name().into(),
    }
}

fn unused_key(settings: &Node, section: &str, wish: &str) -> Text {
    let wish = Some(normalized(wish).replace('.', "-"))
        .filter(|name| !name.is_empty() && !placeholder::has_holes(wish))
        .unwrap_or("extra".to_owned());
    let mut candidates = [wish.clone()].into_iter().chain((2..).map(|number| format!("{wish}-{number}")));
    candidates.find(|key| settings.get_path(&[section, key]).is_none()).unwrap_or_default().into()
}
