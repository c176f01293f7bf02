//! Merges values over a chart's defaults as Helm does, subcharts and globals included.

use serde_json::{Map, Value};

use crate::fleet::chart::{ChartInfo, Subchart};

type Values = Map<String, Value>;

/// One chart of a release, with the values that its schema sees.
pub struct Installed<'c> {
    pub chart: &'c ChartInfo,
    /// The keys that lead to its values.
    pub path: Vec<&'c str>,
    pub values: Value,
}

/// The chart and each subchart that is switched on.
pub fn installed<'c>(chart: &'c ChartInfo, given: &Values) -> Vec<Installed<'c>> {
    let mut with_all = given.clone();
    coalesce(chart, &mut with_all, &[], &|_, _| true);
    let with_all = Value::Object(with_all);
    let is_on = |path: &[&str], subchart: &Subchart| is_enabled(subchart, &with_all, path);
    let mut values = given.clone();
    coalesce(chart, &mut values, &[], &is_on);
    let mut found = vec![Installed { chart, path: Vec::new(), values: Value::Object(values) }];
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        let children =
            parent.chart.subcharts.iter().filter(|subchart| is_on(&parent.path, subchart)).filter_map(
                |subchart| {
                    let path = [&parent.path[..], &[subchart.key.as_str()]].concat();
                    Some(Installed {
                        chart: subchart.chart.as_ref()?,
                        path,
                        values: parent.values.get(&subchart.key)?.clone(),
                    })
                },
            );
        found.extend(children.collect::<Vec<_>>());
        next += 1;
    }
    found
}

fn is_enabled(subchart: &Subchart, root: &Value, parent: &[&str]) -> bool {
    let flag = |path: &str| {
        parent.iter().copied().chain(path.split('.')).try_fold(root, |value, key| value.get(key))?.as_bool()
    };
    let tags: Vec<bool> =
        subchart.tags.iter().filter_map(|tag| root.get("tags")?.get(tag)?.as_bool()).collect();
    subchart.conditions.iter().find_map(|path| flag(path)).unwrap_or(tags.is_empty() || tags.contains(&true))
}

fn coalesce(
    chart: &ChartInfo,
    values: &mut Values,
    path: &[&str],
    is_on: &dyn Fn(&[&str], &Subchart) -> bool,
) {
    let subcharts = || chart.subcharts.iter().filter(|subchart| is_on(path, subchart));
    for (key, default) in &chart.values {
        // A null for a subchart must live on, to delete that chart's own default.
        let keeps_nulls = subcharts().any(|subchart| subchart.key == *key);
        match (values.get_mut(key), default) {
            (Some(Value::Null), _) => drop(values.shift_remove(key)),
            (Some(Value::Object(given)), Value::Object(defaults)) if keeps_nulls => {
                fill(given, defaults, true)
            }
            (Some(Value::Object(given)), Value::Object(defaults)) => {
                fill(given, &without_nulls(defaults), false)
            }
            (Some(_), _) | (None, Value::Null) => {}
            (None, Value::Object(defaults)) => {
                drop(values.insert(key.clone(), without_nulls(defaults).into()))
            }
            (None, _) => drop(values.insert(key.clone(), default.clone())),
        }
    }
    let globals = values.get("global").and_then(Value::as_object).cloned().unwrap_or_default();
    for subchart in subcharts() {
        let Some(own) = values.entry(&subchart.key).or_insert_with(|| Values::new().into()).as_object_mut()
        else {
            continue;
        };
        let mut merged = globals.clone();
        own.get("global")
            .and_then(Value::as_object)
            .into_iter()
            .for_each(|lower| fill(&mut merged, lower, true));
        own.insert("global".to_owned(), merged.into());
        subchart
            .chart
            .iter()
            .for_each(|inner| coalesce(inner, own, &[path, &[&subchart.key]].concat(), is_on));
    }
}

fn fill(given: &mut Values, defaults: &Values, keeps_nulls: bool) {
    for (key, default) in defaults {
        match (given.get_mut(key), default) {
            (Some(Value::Null), _) if !keeps_nulls => drop(given.shift_remove(key)),
            (Some(Value::Object(inner)), Value::Object(defaults)) => fill(inner, defaults, keeps_nulls),
            (Some(_), _) => {}
            (None, _) => drop(given.insert(key.clone(), default.clone())),
        }
    }
}

fn without_nulls(values: &Values) -> Values {
    let cleaned =
        |value: &Value| value.as_object().map_or_else(|| value.clone(), |inner| without_nulls(inner).into());
    values
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), cleaned(value)))
        .collect()
}
