//! This module reads a Helm repository's `index.yaml` as a stream of events, since one can be 50 MB.

use std::collections::HashMap;

use granit_parser::{Event, Parser};

/// `Listed` is what a repository says of one version of a chart.
#[derive(Clone, Default)]
pub struct Listed {
    pub version: String,
    /// This is the archive's SHA-256 hash, without the `sha256:` prefix.
    pub digest: Option<String>,
    pub url: Option<String>,
    pub kube_version: Option<String>,
    pub is_deprecated: bool,
}

/// An `Index` maps each chart's name to its versions.
pub type Index = HashMap<String, Vec<Listed>>;

/// An `Enclosing` is a map or list that has started and not yet ended.
enum Enclosing {
    /// A map holds the key whose value comes next, or is being read.
    Map(Option<String>),
    List,
}

/// No field that is read here is this long, so longer anchored scalars are not kept.
const MAX_ANCHORED_BYTES: usize = 4096;

pub fn parse(text: &str) -> Result<Index, String> {
    let mut reader = IndexReader::default();
    let mut anchors = HashMap::new();
    for next in Parser::new_from_str(text) {
        let (event, _) = next.map_err(|error| format!("line {}: {}", error.marker().line(), error.info()))?;
        match event {
            Event::Scalar { value, anchor_id, .. } => {
                if anchor_id != 0 && value.len() < MAX_ANCHORED_BYTES {
                    anchors.insert(anchor_id, value.to_string());
                }
                reader.scalar(&value);
            }
            Event::Alias { anchor_id, .. } => {
                reader.scalar(anchors.get(&anchor_id).map_or("", String::as_str))
            }
            Event::MappingStart { .. } => reader.start(Enclosing::Map(None)),
            Event::SequenceStart { .. } => reader.start(Enclosing::List),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                reader.open.pop();
                reader.finish_value();
            }
            _ => {}
        }
    }
    reader.index.ok_or_else(|| "it has no `entries`".to_owned())
}

#[derive(Default)]
struct IndexReader {
    /// This is `None` until the key `entries` has been seen.
    index: Option<Index>,
    open: Vec<Enclosing>,
}

impl IndexReader {
    fn start(&mut self, collection: Enclosing) {
        use Enclosing::{List, Map};
        if let [Map(Some(top)), Map(Some(chart)), List] = self.open.as_slice()
            && top == "entries"
            && let Some(index) = &mut self.index
        {
            index.entry(chart.clone()).or_default().push(Listed::default());
        }
        self.open.push(collection);
    }

    fn scalar(&mut self, scalar: &str) {
        use Enclosing::{List, Map};
        if let [outer @ .., Map(key @ None)] = self.open.as_mut_slice() {
            if outer.is_empty() && scalar == "entries" {
                self.index.get_or_insert_default();
            }
            *key = Some(scalar.to_owned());
            return;
        }
        if let [Map(Some(top)), Map(Some(chart)), List, Map(Some(field)), inner @ ..] = self.open.as_slice()
            && top == "entries"
            && let Some(listed) = self.index.as_mut().and_then(|index| index.get_mut(chart)?.last_mut())
        {
            set_field(listed, field, inner, scalar);
        }
        self.finish_value();
    }

    fn finish_value(&mut self) {
        if let Some(Enclosing::Map(key)) = self.open.last_mut() {
            *key = None;
        }
    }
}

/// `inner` holds the collections between the field's key and the scalar.
fn set_field(listed: &mut Listed, field: &str, inner: &[Enclosing], scalar: &str) {
    let text = if matches!(scalar, "" | "~" | "null") { None } else { Some(scalar) };
    match (field, inner) {
        ("version", []) => listed.version = scalar.to_owned(),
        ("digest", []) => {
            listed.digest = text.map(|digest| digest.trim_start_matches("sha256:").to_lowercase())
        }
        ("kubeVersion", []) => listed.kube_version = text.map(str::to_owned),
        ("deprecated", []) => listed.is_deprecated = scalar == "true",
        ("urls", [Enclosing::List]) if listed.url.is_none() => listed.url = text.map(str::to_owned),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::parse;
    use crate::random::for_mutated;

    const INDEX: &str = "\
entries:
  a:
  - {version: &first v1, urls: [a.tgz, b.tgz], dependencies: [{version: v2}]}
  - version: v3
    annotations: {entries: x}
  b: [{version: *first}]
";

    #[test]
    fn the_versions_are_those_that_another_reader_finds() {
        assert_eq!(parse(INDEX).unwrap()["a"].len(), 2);
        for_mutated(500, &[INDEX], "[|]|{|}|: |- |,|\n|  |version|é", &|text| {
            let (Ok(index), Ok(tree)) = (parse(text), serde_yaml::from_str::<Value>(text)) else { return };
            for (chart, versions) in tree["entries"].as_object().into_iter().flatten() {
                for expected in
                    versions.as_array().into_iter().flatten().filter_map(|it| it["version"].as_str())
                {
                    assert!(
                        index[chart].iter().any(|listed| listed.version == expected),
                        "{chart} {expected}"
                    );
                }
            }
        });
    }
}
