//! This module reads the gitops-bridge Helm chart, which makes an ApplicationSet of each entry under
//! `addons`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::application::{OriginalApplication, OriginalChart};
use super::application_set::{ApplicationSet, Generated, lost_settings};
use super::chart_template::{self, is_on};
use super::cluster::{BridgeCluster, Recipient};
use super::definition::{Definition, Outline};
use super::repository::BridgeRepository;
use super::selector::{Distinctions, LabelSelector};
use super::stacks::Stacks;
use super::tree::{merge, without_nulls};
use super::unconvertible;
use crate::diagnostic::{Code, Report, Result, Span};
use crate::fleet::RelPath;
use crate::import::argocd::waves::wave_of;
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::import::model::placeholder::Placeholder;
use crate::import::refusal;
use crate::render::with_parameters;
use crate::yaml::{Node, Text};

/// A `BridgeChart` knows which values the gitops-bridge chart gets for each cluster.
pub struct BridgeChart<'a> {
    repository: &'a BridgeRepository<'a>,
    /// The chart's own overrides are kept under this name, which is that of its folder.
    name: Text,
    defaults: Node,
    /// These ApplicationSets install the chart.
    parents: Vec<ApplicationSet>,
    /// With `useSelector`, the chart is installed once, and these values hold for all clusters.
    hub_values: Option<Node>,
    pub stacks: Option<Stacks<'a>>,
    /// Each file of overrides is listed with the condition under which a cluster gets it.
    pub overrides: Vec<(Condition, RelPath)>,
    cached_values: RefCell<BTreeMap<(Condition, bool), Node>>,
}

impl<'a> BridgeChart<'a> {
    pub fn new(
        repository: &'a BridgeRepository<'a>,
        name: &str,
        defaults: Node,
        parents: Vec<ApplicationSet>,
        clusters: &[BridgeCluster],
    ) -> Result<Self> {
        let mut chart = Self {
            repository,
            name: name.into(),
            defaults,
            parents: Vec::new(),
            hub_values: None,
            stacks: None,
            overrides: Vec::new(),
            cached_values: RefCell::default(),
        };
        reject_rival_roots(&parents)?;
        let general = Condition::default();
        let mut patterns = Vec::new();
        for parent in parents {
            match chart.installation(&parent, Recipient::AnyCluster(&general)) {
                Ok(installation) => {
                    patterns.extend(installation.files.iter().map(|file| file.to_string()));
                    chart.parents.push(parent);
                }
                // Without the root's values, the chart would seem to make other ApplicationSets.
                Err(problem) => {
                    let message = format!("the values that `{}` gives the chart cannot be read", parent.name);
                    let help =
                        format!("if this root is not in use, leave it out with `--skip {}`", parent.name);
                    return Err(super::reworded(message, &problem, Code::Import).help(help));
                }
            }
        }
        patterns.extend(chart.usual_patterns());
        let found = patterns.iter().flat_map(|pattern| repository.matches(pattern));
        chart.overrides =
            Vec::from_iter(found.map(|(condition, path)| (condition, path.clone())).collect::<BTreeSet<_>>());

        let possible_values = chart.possible_values(clusters)?;
        chart.hub_values = possible_values.iter().find(|values| is_on(values, "useSelector")).cloned();
        let values_in_use = match &chart.hub_values {
            Some(values) => vec![values.clone()],
            None => possible_values,
        };
        if let Some(values) = values_in_use.into_iter().find(|values| is_on(values, "useStack")) {
            chart.stacks = Some(Stacks::read(repository, values)?);
        }
        Ok(chart)
    }

    /// Returns the values that the chart gets on each hub, on any cluster, and under each override.
    fn possible_values(&self, clusters: &[BridgeCluster]) -> Result<Vec<Node>> {
        let mut found = Vec::new();
        for hub in clusters.iter().filter(|cluster| cluster.runs_argocd()).map(Recipient::Cluster) {
            if self.is_installed_for(hub)
                && let Ok(values) = self.values(hub)
            {
                found.push(values);
            }
        }
        found.push(self.values(Recipient::AnyCluster(&Condition::default()))?);
        for (condition, _) in &self.overrides {
            found.push(self.values(Recipient::AnyCluster(condition))?);
        }
        Ok(found)
    }

    /// Returns the paths at which overrides usually are, if no ApplicationSet in the repository names them.
    fn usual_patterns(&self) -> Vec<String> {
        if !self.parents.is_empty() {
            return Vec::new();
        }
        let [base, environment, tenant, cluster] = [
            Placeholder::Fact(self.repository.annotation("basepath").into()),
            Placeholder::Label("environment".into()),
            Placeholder::Label("tenant".into()),
            Placeholder::Name,
        ]
        .map(|placeholder| placeholder.token());
        let folders =
            ["default".to_owned(), format!("environments/{environment}"), format!("clusters/{cluster}")];
        let mut patterns = Vec::new();
        for start in [String::new(), format!("tenants/{tenant}/")] {
            for folder in &folders {
                patterns.push(format!("{base}/{start}{folder}/addons/{}/values.yaml", self.name));
            }
        }
        patterns
    }

    /// Returns the source by which `parent` installs the chart.
    fn installation(&self, parent: &ApplicationSet, recipient: Recipient<'_>) -> Result<OriginalChart> {
        let mut charts =
            OriginalApplication::read(parent.generate(recipient)?, self.repository, parent.place)?.charts;
        let own = charts.iter().position(|chart| chart.origin.name() == self.name).unwrap_or(0);
        let chart = charts.swap_remove(own);
        let is_plain = |parameter: &Node| {
            let text = |key| parameter.written_at(&[key]).unwrap_or_default();
            !text("name").contains(['[', '\\']) && !text("value").starts_with('{')
        };
        match chart.rest.list_at(&["helm", "parameters"]).iter().find(|parameter| !is_plain(parameter)) {
            Some(odd) => {
                Err(unconvertible("a parameter with a list or an escape is not supported", odd.span))
            }
            None => Ok(chart),
        }
    }

    fn is_installed_for(&self, recipient: Recipient<'_>) -> bool {
        self.hub_values.is_some()
            || self.parents.is_empty()
            || self.parents.iter().any(|parent| parent.selects(recipient))
    }

    /// Returns the chart's values for a recipient, with every override merged.
    fn values(&self, recipient: Recipient<'_>) -> Result<Node> {
        let key = (recipient.attributes().clone(), recipient.is_general());
        if let Some(values) = self.hub_values.as_ref().or(self.cached_values.borrow().get(&key)) {
            return Ok(values.clone());
        }
        let mut values = self.defaults.clone();
        for path in self.usual_patterns().iter().filter_map(|pattern| self.repository.file(pattern, &key.0)) {
            merge(&mut values, &self.repository.values(path)?);
        }
        if let Some(parent) =
            self.parents.iter().find(|parent| parent.selects(recipient)).or(self.parents.first())
        {
            let installation = self.installation(parent, recipient)?;
            merge(&mut values, &installation.values(&key.0, self.repository)?.merged);
            values = with_parameters(values, &installation.rest);
        }
        let values = without_nulls(&values);
        self.cached_values.borrow_mut().insert(key, values.clone());
        Ok(values)
    }

    /// Returns a definition for each entry under `addons`, in the chart's values, an override or a root.
    pub fn addons(&'a self, report: &mut Report) -> Result<Vec<ChartAddon<'a>>> {
        let shared = self.values(Recipient::AnyCluster(&Condition::default()))?;
        let mut overrides = Vec::new();
        let mut of_roots = Vec::new();
        if self.hub_values.is_none() {
            for (condition, path) in &self.overrides {
                overrides.push((condition, self.repository.values(path)?));
            }
            for parent in &self.parents {
                of_roots
                    .push(self.installation(parent, Recipient::AnyCluster(&Condition::default()))?.inline);
            }
        }
        let mut places: BTreeMap<Text, Span> = BTreeMap::new();
        let later = overrides.iter().map(|(_, values)| values).chain(&of_roots);
        let all_values = [&self.defaults, &shared].into_iter().chain(later);
        for entry in all_values.filter_map(|values| values.get("addons")).flat_map(Node::entries) {
            if !entry.value.entries().is_empty() {
                places.entry(entry.key.clone()).or_insert(entry.key_span.or(entry.value.span));
            }
        }
        places.into_iter().map(|(key, place)| self.addon(key, place, &shared, &overrides, report)).collect()
    }

    fn addon(
        &'a self,
        key: Text,
        place: Span,
        shared: &Node,
        overrides: &[(&Condition, Node)],
        report: &mut Report,
    ) -> Result<ChartAddon<'a>> {
        let name = chart_template::set_name(&key);
        let outline = Outline {
            names: vec![name.clone()],
            application_sets: vec![name],
            namespace: shared.written_at(&["namespace"]).map(Text::from),
            place,
            root: "chart",
            distinctions: self.distinctions(&key, overrides),
            ..Outline::default()
        };
        let mut addon = ChartAddon { chart: self, key, outline };
        let set = chart_template::application_set(shared, &addon.key, addon.entry(shared), place);
        report.extend(lost_settings(&set));
        addon.outline.wave = wave_of(&set);
        let selector = addon.selector(shared)?;
        match selector.switch() {
            Some(switch) => {
                addon.outline.requirements =
                    selector.0.iter().filter(|test| test.key != switch).cloned().collect();
                addon.outline.switch = Some(switch.clone());
            }
            None => addon.outline.distinctions.add_selector(&selector.0),
        }
        Ok(addon)
    }

    /// Returns the attributes by which the chart's overrides and its parents' selectors affect one addon.
    fn distinctions(&self, key: &str, overrides: &[(&Condition, Node)]) -> Distinctions {
        let mut distinctions = Distinctions::default();
        for (condition, values) in overrides {
            if values.entries().iter().any(|entry| entry.key != "addons" || entry.value.get(key).is_some()) {
                distinctions.add_all(condition);
            }
        }
        if self.hub_values.is_none() {
            distinctions.add_selector(self.parents.iter().flat_map(ApplicationSet::requirements));
        }
        distinctions
    }
}

/// Refuses two root Applications for one cluster, since the repository cannot tell which is in use.
fn reject_rival_roots(roots: &[ApplicationSet]) -> Result<()> {
    for (at, root) in roots.iter().enumerate() {
        if let Some(rival) = roots[..at].iter().find(|earlier| earlier.contradicts(root)) {
            let message = format!("`{}` and `{}` install the chart differently", rival.name, root.name);
            let help = "leave one out with --skip, or give `import argocd` each cluster's Applications";
            return Err(refusal(message, root.place, help));
        }
    }
    Ok(())
}

/// A `ChartAddon` is the definition that one entry of the chart's `addons` gives.
pub struct ChartAddon<'a> {
    chart: &'a BridgeChart<'a>,
    /// This is the entry's key under `addons`.
    key: Text,
    outline: Outline,
}

impl ChartAddon<'_> {
    fn entry(&self, values: &Node) -> Node {
        values.get_path(&["addons", &self.key]).cloned().unwrap_or_default()
    }

    fn selector(&self, values: &Node) -> Result<LabelSelector> {
        let labels = crate::yaml::map! {
            "matchLabels" => values.get("selectorMatchLabels").cloned().unwrap_or_default(),
        };
        let mut selector = LabelSelector::read(Some(&labels))?;
        if is_on(values, "useSelector") {
            selector.0.extend(LabelSelector::read(self.entry(values).get("selector"))?.0);
        }
        Ok(selector)
    }
}

impl Definition for ChartAddon<'_> {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn selects(&self, recipient: Recipient<'_>) -> bool {
        let is_selected = |values: Node| {
            let entry = self.entry(&values);
            let is_made =
                is_on(&entry, "enabled") || (is_on(&values, "useSelector") && !entry.entries().is_empty());
            Ok(is_made && self.selector(&values)?.matches(recipient.attributes()))
        };
        // If this cannot be told, the addon counts as selected, so that `generate` gives the reason.
        self.chart.is_installed_for(recipient)
            && self.chart.values(recipient).and_then(is_selected).unwrap_or(true)
    }

    fn generate(&self, recipient: Recipient<'_>) -> Result<Generated> {
        let values = self.chart.values(recipient)?;
        let place = self.outline.place;
        let mut entry = self.entry(&values);
        if is_on(&values, "useStack")
            && let Some(stacks) = &self.chart.stacks
        {
            if !self.key.chars().all(|c| c.is_alphanumeric() || c == '_') {
                let reason =
                    "with stacks, the chart makes a broken template of this key, so it generates nothing";
                return Err(unconvertible(reason, place));
            }
            let origin = match recipient {
                Recipient::Cluster(cluster) => stacks.origin(&stacks.of_cluster(cluster)?, &self.key),
                Recipient::AnyCluster(condition) => match condition.0.get(&ClusterAttribute::Stack) {
                    Some(file) => stacks.origin(&RelPath::new(file), &self.key),
                    // Every stack replaces the chart and its version, so no override of those may show.
                    None => stacks.any_origin(&self.key),
                },
            };
            let origin = origin.ok_or_else(|| unconvertible("the stack has no chart for it", place))?;
            entry.make_map().entries.retain(|entry| !matches!(entry.key.as_str(), "chart" | "path"));
            merge(&mut entry, &origin);
        }
        let set = chart_template::application_set(&values, &self.key, entry, place);
        ApplicationSet::read(&set)?.swap_remove(0).generate(recipient)
    }

    fn stacks(&self) -> Option<&Stacks<'_>> {
        self.chart.stacks.as_ref()
    }
}
