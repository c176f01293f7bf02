//! The gitops-bridge Helm chart: the ApplicationSet that it makes of each entry under `addons`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::application::{Application, Values};
use super::application_set::{ApplicationSet, Generated, lost_settings};
use super::cluster::{Cluster, Subject};
use super::condition::{Condition, Selector};
use super::definition::{Definition, Outline};
use super::placeholder::Placeholder;
use super::repository::Repository;
use super::stacks::Stacks;
use super::tree::{merge, without_nulls};
use super::{chart_template, unconvertible};
use crate::diagnostic::{Report, Result, Span};
use crate::fleet::RelPath;
use crate::yaml::{Node, Text};

pub struct BridgeChart<'a> {
    repository: &'a Repository<'a>,
    /// Its folder's name, under which its own overrides are kept.
    name: Text,
    defaults: Node,
    /// The ApplicationSets that install the chart.
    parents: Vec<ApplicationSet>,
    /// With `useSelector`, it is installed once, and the values that it gets there hold for all clusters.
    hub_values: Option<Node>,
    pub stacks: Option<Stacks<'a>>,
    /// Each file of overrides, with the clusters that get it.
    pub overrides: Vec<(Condition, RelPath)>,
    known: RefCell<BTreeMap<(Condition, bool), Node>>,
}

/// As Helm's `if` sees it.
pub fn is_on(values: &Node, key: &str) -> bool {
    values.get(key).is_some_and(|node| !node.is_null() && *node != false.into() && *node != "".into())
}

impl<'a> BridgeChart<'a> {
    pub fn new(
        repository: &'a Repository<'a>,
        name: &str,
        defaults: Node,
        parents: Vec<ApplicationSet>,
        clusters: &[Cluster],
        report: &mut Report,
    ) -> Result<Self> {
        let mut chart = Self {
            repository,
            name: name.into(),
            defaults,
            parents: Vec::new(),
            hub_values: None,
            stacks: None,
            overrides: Vec::new(),
            known: RefCell::default(),
        };
        let general = Condition::default();
        let mut patterns = Vec::new();
        for parent in parents {
            match chart.installation(&parent, Subject::Kind(&general)) {
                Ok(installation) => {
                    patterns.extend(installation.charts[0].files.iter().map(|file| file.to_string()));
                    chart.parents.push(parent);
                }
                Err(problem) => report.push(super::not_imported(&parent.name, &problem)),
            }
        }
        patterns.extend(chart.usual_patterns());
        let found = patterns.iter().flat_map(|pattern| repository.matches(pattern));
        chart.overrides =
            Vec::from_iter(found.map(|(kind, path)| (kind, path.clone())).collect::<BTreeSet<_>>());

        let hubs = clusters.iter().filter(|cluster| cluster.runs_argocd()).map(Subject::Cluster);
        let hubs = hubs.filter(|hub| chart.is_installed_for(*hub)).filter_map(|hub| chart.values(hub).ok());
        let mut candidates: Vec<Node> = hubs.collect();
        for kind in [&general].into_iter().chain(chart.overrides.iter().map(|(kind, _)| kind)) {
            candidates.push(chart.values(Subject::Kind(kind))?);
        }
        chart.hub_values = candidates.iter().find(|values| is_on(values, "useSelector")).cloned();
        let candidates = chart.hub_values.clone().map_or(candidates, |values| vec![values]);
        let with_stacks = candidates.into_iter().find(|values| is_on(values, "useStack"));
        chart.stacks = with_stacks.map(|values| Stacks::read(repository, values)).transpose()?;
        Ok(chart)
    }

    /// Where the overrides are if nothing in the repository says so.
    fn usual_patterns(&self) -> Vec<String> {
        let [base, environment, tenant, cluster] = [
            Placeholder::Fact(self.repository.annotation("basepath").into()),
            Placeholder::Label("environment".into()),
            Placeholder::Label("tenant".into()),
            Placeholder::Name,
        ]
        .map(|hole| hole.token());
        let folders =
            ["default".to_owned(), format!("environments/{environment}"), format!("clusters/{cluster}")];
        let starts = [String::new(), format!("tenants/{tenant}/")];
        let paths =
            starts.iter().flat_map(|start| folders.iter().map(move |folder| format!("{start}{folder}")));
        paths
            .filter(|_| self.parents.is_empty())
            .map(|path| format!("{base}/{path}/addons/{}/values.yaml", self.name))
            .collect()
    }

    fn installation(&self, parent: &ApplicationSet, subject: Subject<'_>) -> Result<Application> {
        Application::read(parent.generate(subject)?, self.repository, parent.place)
    }

    fn is_installed_for(&self, subject: Subject<'_>) -> bool {
        self.hub_values.is_some()
            || self.parents.is_empty()
            || self.parents.iter().any(|parent| parent.selects(subject))
    }

    fn values(&self, subject: Subject<'_>) -> Result<Node> {
        let key = (subject.traits().clone(), subject.is_general());
        if let Some(values) = self.hub_values.as_ref().or(self.known.borrow().get(&key)) {
            return Ok(values.clone());
        }
        let mut values = self.defaults.clone();
        for path in self.usual_patterns().iter().filter_map(|pattern| self.repository.file(pattern, &key.0)) {
            merge(&mut values, &self.repository.values(path)?);
        }
        if let Some(parent) =
            self.parents.iter().find(|parent| parent.selects(subject)).or(self.parents.first())
        {
            let Values { merged, .. } =
                self.installation(parent, subject)?.charts[0].values(&key.0, self.repository)?;
            merge(&mut values, &merged);
        }
        let values = without_nulls(&values);
        self.known.borrow_mut().insert(key, values.clone());
        Ok(values)
    }

    pub fn addons(&'a self, report: &mut Report) -> Result<Vec<ChartAddon<'a>>> {
        let general = Condition::default();
        let shared = self.values(Subject::Kind(&general))?;
        let mut places: BTreeMap<Text, Span> = BTreeMap::new();
        let mut overrides = Vec::new();
        for (kind, path) in self.overrides.iter().filter(|_| self.hub_values.is_none()) {
            overrides.push((kind, self.repository.values(path)?));
        }
        let originals =
            [&self.defaults, &shared].into_iter().chain(overrides.iter().map(|(_, values)| values));
        for entry in originals.filter_map(|values| values.get("addons")).flat_map(Node::entries) {
            if !entry.value.entries().is_empty() {
                places.entry(entry.key.clone()).or_insert(entry.key_span.or(entry.value.span));
            }
        }
        let mut addons = Vec::new();
        for (key, place) in places {
            let name = chart_template::set_name(&key);
            let mut outline = Outline {
                names: vec![name.clone()],
                application_sets: vec![name],
                namespace: shared.written_at(&["namespace"]).map(Text::from),
                place,
                ..Outline::default()
            };
            let matters = |values: &Node| {
                values.entries().iter().any(|entry| entry.key != "addons" || entry.value.get(&key).is_some())
            };
            overrides
                .iter()
                .filter(|(_, values)| matters(values))
                .for_each(|(kind, _)| outline.distinctions.add_all(kind));
            let parents = self.parents.iter().filter(|_| self.hub_values.is_none());
            outline.distinctions.add_selector(parents.flat_map(|parent| &parent.generator.base.selector.0));
            let mut addon = ChartAddon { chart: self, key, outline };
            let set = chart_template::application_set(&shared, &addon.key, addon.entry(&shared), place);
            report.extend(lost_settings(&set));
            let selector = addon.selector(&shared)?;
            match selector.switch() {
                Some(switch) => {
                    addon.outline.requirements =
                        selector.0.iter().filter(|test| test.key != switch).cloned().collect();
                    addon.outline.switch = Some(switch.clone());
                }
                None => addon.outline.distinctions.add_selector(&selector.0),
            }
            addons.push(addon);
        }
        Ok(addons)
    }
}

pub struct ChartAddon<'a> {
    chart: &'a BridgeChart<'a>,
    /// Under `addons`.
    key: Text,
    outline: Outline,
}

impl ChartAddon<'_> {
    fn entry(&self, values: &Node) -> Node {
        values.get_path(&["addons", &self.key]).cloned().unwrap_or_default()
    }

    fn selector(&self, values: &Node) -> Result<Selector> {
        let labels = crate::yaml::map! { "matchLabels" => values.get("selectorMatchLabels").cloned().unwrap_or_default() };
        let mut selector = Selector::read(Some(&labels))?;
        selector.0.extend(
            Selector::read(self.entry(values).get("selector").filter(|_| is_on(values, "useSelector")))?.0,
        );
        Ok(selector)
    }
}

impl Definition for ChartAddon<'_> {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn selects(&self, subject: Subject<'_>) -> bool {
        let is_selected = |values: Node| {
            let entry = self.entry(&values);
            let is_made =
                is_on(&entry, "enabled") || is_on(&values, "useSelector") && !entry.entries().is_empty();
            Ok(is_made && self.selector(&values)?.matches(subject.traits()))
        };
        // Where it cannot be told, `generate` gives the reason.
        self.chart.is_installed_for(subject)
            && self.chart.values(subject).and_then(is_selected).unwrap_or(true)
    }

    fn generate(&self, subject: Subject<'_>) -> Result<Generated> {
        let (values, place) = (self.chart.values(subject)?, self.outline.place);
        let mut entry = self.entry(&values);
        if let Some(stacks) = self.chart.stacks.as_ref().filter(|_| is_on(&values, "useStack")) {
            if !self.key.chars().all(|c| c.is_alphanumeric() || c == '_') {
                let reason =
                    "with stacks, the chart makes a broken template of this key, so it generates nothing";
                return Err(unconvertible(reason, place));
            }
            let origin = match subject {
                Subject::Cluster(cluster) => stacks.origin(&stacks.of_cluster(cluster)?, &self.key),
                // Each stack replaces it, so no override of it may show.
                Subject::Kind(_) => stacks.any_origin(&self.key),
            };
            let origin = origin.ok_or_else(|| unconvertible("the stack has no chart for it", place))?;
            entry.make_map().entries.retain(|entry| !matches!(entry.key.as_str(), "chart" | "path"));
            merge(&mut entry, &origin);
        }
        let set = chart_template::application_set(&values, &self.key, entry, place);
        ApplicationSet::read(&set)?.swap_remove(0).generate(subject)
    }

    fn key_in_stacks(&self) -> Option<&str> {
        Some(&self.key)
    }
}
