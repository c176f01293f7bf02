//! Reads a Helm repository's `index.yaml` as a stream of events, since one can be 50 MB.

use std::collections::HashMap;

use granit_parser::{Event, Parser};

#[derive(Clone, Default)]
pub struct Listed {
    pub version: String,
    /// Without `sha256:`.
    pub digest: Option<String>,
    pub url: Option<String>,
    pub kube_version: Option<String>,
    pub is_deprecated: bool,
}

/// The versions of each chart.
pub type Index = HashMap<String, Vec<Listed>>;

enum Open {
    /// With the key whose value comes next, or is being read.
    Map(Option<String>),
    List,
}

pub fn parse(text: &str) -> Result<Index, String> {
    let (mut index, mut open, mut anchors) = (None::<Index>, Vec::new(), HashMap::new());
    for next in Parser::new_from_str(text) {
        let (event, _) = next.map_err(|error| format!("line {}: {}", error.marker().line(), error.info()))?;
        let scalar = match event {
            Event::Scalar { value, anchor_id, .. } => {
                anchors
                    .extend((anchor_id != 0 && value.len() < 4096).then(|| (anchor_id, value.to_string())));
                value
            }
            Event::Alias { anchor_id, .. } => anchors.get(&anchor_id).cloned().unwrap_or_default().into(),
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                if let (Some(index), [Open::Map(Some(top)), Open::Map(Some(chart)), Open::List]) =
                    (&mut index, open.as_slice())
                    && top == "entries"
                {
                    index.entry(String::clone(chart)).or_default().push(Listed::default());
                }
                open.push(if matches!(event, Event::MappingStart { .. }) {
                    Open::Map(None)
                } else {
                    Open::List
                });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                open.pop();
                finish_value(&mut open);
                continue;
            }
            _ => continue,
        };
        if let [outer @ .., Open::Map(key @ None)] = open.as_mut_slice() {
            if outer.is_empty() && scalar == "entries" {
                index.get_or_insert_default();
            }
            *key = Some(scalar.into_owned());
            continue;
        }
        if let [Open::Map(Some(top)), Open::Map(Some(chart)), Open::List, Open::Map(Some(field)), rest @ ..] =
            open.as_slice()
            && let Some(listed) =
                index.as_mut().filter(|_| top == "entries").and_then(|index| index.get_mut(chart)?.last_mut())
        {
            let text = || Some(scalar.to_string()).filter(|text| !matches!(text.as_str(), "" | "~" | "null"));
            match (field.as_str(), rest) {
                ("version", []) => listed.version = scalar.to_string(),
                ("digest", []) => {
                    listed.digest = text().map(|digest| digest.trim_start_matches("sha256:").to_lowercase())
                }
                ("kubeVersion", []) => listed.kube_version = text(),
                ("deprecated", []) => listed.is_deprecated = scalar == "true",
                ("urls", [Open::List]) => listed.url = listed.url.take().or_else(text),
                _ => {}
            }
        }
        finish_value(&mut open);
    }
    index.ok_or_else(|| "it has no `entries`".to_owned())
}

fn finish_value(open: &mut [Open]) {
    if let Some(Open::Map(key)) = open.last_mut() {
        *key = None;
    }
}
