//! This module finds the Applications that Argo CD generates, but that cannot work.

use super::application::OriginalApplication;
use super::repository::BridgeRepository;
use super::unconvertible;
use crate::diagnostic::{Result, Span, Spanned};
use crate::import::model::Location;
use crate::import::model::condition::Condition;
use crate::resolve::names::{self, Rule};
use crate::yaml::Node;

impl OriginalApplication {
    /// Checks that one real cluster's Application can work at all.
    pub fn check(
        &self,
        attributes: &Condition,
        repository: &BridgeRepository<'_>,
        place: Span,
    ) -> Result<()> {
        let releases = self.charts.iter().filter_map(|chart| Some((Rule::Release, chart.release.as_ref()?)));
        let namespace = self.namespace.iter().map(|name| (Rule::Namespace, name));
        for (rule, name) in releases.chain(namespace).chain([(Rule::Object("Application"), &self.name)]) {
            names::check(rule, &Spanned::new(name.clone(), place))
                .map_err(|invalid| unconvertible(&invalid.message, place))?;
        }
        for chart in &self.charts {
            if let Location::Repository { url, chart: name, version }
            | Location::Git { url, path: name, revision: version } = &chart.origin
                && [url, name, version].iter().any(|text| is_unset(text))
            {
                return Err(unconvertible(
                    "a chart's address or version reads something that is not set",
                    place,
                ));
            }
        }
        self.check_target(place)?;
        for chart in self.charts.iter().filter(|chart| chart.needs_files) {
            if let Some(file) = chart.files.iter().find(|file| repository.file(file, attributes).is_none()) {
                return Err(unconvertible("this values file is missing", file.span));
            }
        }
        Ok(())
    }

    /// Checks the fields by which Argo CD finds the Application's cluster and project, and its labels.
    fn check_target(&self, place: Span) -> Result<()> {
        let destination = self.rest.get_path(&["spec", "destination"]).map_or(&[][..], Node::entries);
        let labels = self.rest.get_path(&["metadata", "labels"]).map_or(&[][..], Node::entries);
        let mut fields =
            Vec::from_iter(self.rest.get_path(&["spec", "project"]).map(|node| ("project", node)));
        fields.extend(destination.iter().map(|entry| ("destination", &entry.value)));
        fields.extend(labels.iter().map(|entry| ("label", &entry.value)));
        for (what, node) in fields {
            if node.as_written().is_some_and(is_unset) {
                return Err(unconvertible(
                    format!("this {what} reads something that is not set"),
                    node.span.or(place),
                ));
            }
        }
        if !destination.is_empty() && destination.iter().all(|entry| entry.value.as_written() == Some("")) {
            return Err(unconvertible("this destination is empty", destination[0].value.span.or(place)));
        }
        Ok(())
    }
}

/// Returns whether text has what either dialect of template leaves of a parameter that is not set.
fn is_unset(text: &str) -> bool {
    text.contains("<no value>") || text.contains("{{")
}
