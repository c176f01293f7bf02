//! Finds the keys that a chart does not know, which Helm ignores without a word.

use serde_json::{Map, Value};

use super::schema::expanded;
use super::{Finding, Problem};
use crate::diagnostic::closest;
use crate::fleet::chart::ChartInfo;

/// A map whose name ends in one of these takes any key, whatever its defaults are.
const FREE_FORM: [&str; 9] = [
    "annotations",
    "labels",
    "selector",
    "resources",
    "securitycontext",
    "affinity",
    "env",
    "tags",
    "featuregates",
];

/// What one chart says of one map of the values.
#[derive(Clone)]
struct Knowledge<'c> {
    chart: &'c ChartInfo,
    /// Dotted, within that chart's values.
    path: String,
    defaults: Option<&'c Map<String, Value>>,
    schemas: Vec<&'c Value>,
}

impl<'c> Knowledge<'c> {
    fn of(chart: &'c ChartInfo) -> Self {
        let schemas = chart.schema.iter().flat_map(|root| expanded(root, vec![root])).collect();
        Self { chart, path: String::new(), defaults: Some(&chart.values), schemas }
    }

    fn properties(&self) -> impl Iterator<Item = &'c Map<String, Value>> {
        self.schemas.clone().into_iter().filter_map(|schema| schema.get("properties")?.as_object())
    }

    fn keys(&self) -> impl Iterator<Item = &'c str> {
        let subcharts = self
            .chart
            .subcharts
            .iter()
            .filter(|_| self.path.is_empty())
            .map(|subchart| subchart.key.as_str());
        self.defaults
            .into_iter()
            .chain(self.properties())
            .flat_map(Map::keys)
            .map(String::as_str)
            .chain(subcharts)
    }

    fn inner_path(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    fn knows(&self, key: &str) -> bool {
        let path = self.inner_path(key);
        let mut conditions = self.chart.subcharts.iter().flat_map(|subchart| &subchart.conditions);
        self.keys().any(|known| known == key)
            || self.chart.usage.reads(&self.path, key)
            || conditions.any(|condition| {
                condition.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            })
    }

    fn takes_any_key(&self) -> bool {
        let has_open_schema = |schema: &&Value| {
            let refers_elsewhere = schema
                .get("$ref")
                .and_then(Value::as_str)
                .is_some_and(|reference| !reference.starts_with('#'));
            refers_elsewhere
                || schema.get("patternProperties").is_some()
                || schema.get("additionalProperties").is_some_and(Value::is_object)
        };
        let imports =
            self.path.is_empty() && self.chart.subcharts.iter().any(|subchart| subchart.imports_values);
        imports
            || self.schemas.iter().any(has_open_schema)
            || self.defaults.is_some_and(|defaults| {
                defaults.keys().any(|key| key.contains(['.', '/'])) && !self.path.is_empty()
            })
    }

    /// `None` if the key belongs to a subchart that the chart does not carry.
    fn below(&self, key: &str) -> Option<Vec<Self>> {
        let schemas = self.properties().filter_map(|properties| properties.get(key)).collect();
        let own = Self {
            chart: self.chart,
            path: self.inner_path(key),
            defaults: self.defaults.and_then(|defaults| defaults.get(key)?.as_object()),
            schemas: self.chart.schema.as_ref().map(|root| expanded(root, schemas)).unwrap_or_default(),
        };
        match self.chart.subcharts.iter().find(|subchart| self.path.is_empty() && subchart.key == key) {
            Some(subchart) => Some(vec![own, Self::of(subchart.chart.as_ref()?)]),
            None => Some(vec![own]),
        }
    }
}

pub fn check(chart: &ChartInfo, values: &Map<String, Value>, found: &mut Vec<Finding>) {
    descend(&[Knowledge::of(chart)], values, &mut Vec::new(), found);
}

fn descend(
    charts: &[Knowledge<'_>],
    values: &Map<String, Value>,
    path: &mut Vec<String>,
    found: &mut Vec<Finding>,
) {
    // A map that is empty by default is there to be filled.
    if charts.iter().all(|known| known.defaults.is_none_or(Map::is_empty)) {
        return;
    }
    let takes_any_key = charts.iter().any(Knowledge::takes_any_key);
    for (key, value) in values.iter().filter(|(key, _)| *key != "global") {
        let lowered = key.to_ascii_lowercase();
        path.push(key.clone());
        if charts.iter().any(|known| known.knows(key)) {
            let inner = charts.iter().map(|known| known.below(key)).collect::<Option<Vec<_>>>();
            if let Some((inner, values)) = inner
                .zip(value.as_object())
                .filter(|_| !FREE_FORM.iter().any(|ending| lowered.ends_with(ending)))
            {
                descend(&inner.concat(), values, path, found);
            }
        } else if !takes_any_key && key != "tags" {
            let nearest = closest(key, charts.iter().flat_map(Knowledge::keys)).map(str::to_owned);
            found.push(Finding { path: path.clone(), problem: Problem::Unknown { nearest } });
        }
        path.pop();
    }
}
