//! Finds the ApplicationSets and the gitops-bridge chart in a repository.

use super::application_set::{ApplicationSet, lost_settings};
use super::chart_template::{self, setting};
use super::repository::{Repository, is_yaml};
use super::tree::{commonest, merge};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::RelPath;
use crate::import::left_out;
use crate::text::lossy;
use crate::yaml::{self, Node, Text};

const CHART_NAME: &str = "gitops-bridge";

pub struct Found {
    pub sets: Vec<ApplicationSet>,
    pub chart: Option<FoundChart>,
    /// A file that defines addons.
    pub definition: RelPath,
    /// Of the values, as the ApplicationSets write it.
    pub url: Option<String>,
}

pub struct FoundChart {
    pub name: Text,
    pub values: Node,
    /// The ApplicationSets that install it.
    pub parents: Vec<ApplicationSet>,
    pub file: RelPath,
}

pub fn discover(repository: &Repository<'_>, report: &mut Report) -> Option<Found> {
    let charts: Vec<RelPath> =
        repository.paths.iter().filter(|path| path.name() == "Chart.yaml").map(RelPath::parent).collect();
    let is_loose = |path: &&RelPath| {
        (is_yaml(path) || path.name().ends_with(".json"))
            && !charts.iter().any(|chart| path.below(&chart.join("templates")).is_some())
    };
    let loose: Vec<&RelPath> = repository.paths.iter().filter(is_loose).collect();
    let chart = find_chart(repository, &charts, &loose, report);
    let mut chart = report.check(chart)?;
    let (mut sets, mut definition) = (Vec::new(), chart.as_ref().map(|chart| chart.file.clone()));
    for path in loose {
        for mut object in objects(repository, path, report) {
            let ignored = super::unknown_fields::remove(&mut object);
            let is_parent = chart.as_ref().is_some_and(|chart| installs(&object, &chart.name));
            let name = object.written_at(&["metadata", "name"]).unwrap_or_default();
            let read = match object.written_at(&["kind"]) {
                Some("Application") => Err(left_out(
                    "it is a single Application",
                    object.span,
                    "define it as an addon by hand, or keep it",
                )),
                _ if path.parts().any(|part| part == "exclude") && !is_parent => Err(left_out(
                    "GitOps Bridge's root passes over folders named `exclude`",
                    object.span,
                    "if it is in use all the same, move it and import again",
                )),
                _ => ApplicationSet::read(&object),
            };
            match (read, &mut chart) {
                (Err(problem), _) => report.push(super::not_imported(name, &problem)),
                (Ok(read), Some(chart)) if is_parent => chart.parents.extend(read),
                (Ok(read), _) => {
                    definition.get_or_insert(path.clone());
                    report.extend(lost_settings(&object).into_iter().chain(ignored));
                    report.extend(kustomization_above(repository, path));
                    sets.extend(read);
                }
            }
        }
    }
    let references = sets.iter().flat_map(sources).filter(|source| source.get("ref").is_some());
    let of_chart = chart.as_ref().map(|chart| setting(&chart.values, "repoURLValues"));
    let url = of_chart
        .or(commonest(references.filter_map(|source| source.written_at(&["repoURL"]))))
        .map(str::to_owned);
    Some(Found { sets, chart, url, definition: definition.unwrap_or_default() })
}

fn kustomization_above(repository: &Repository<'_>, set: &RelPath) -> Option<Diagnostic> {
    let is_above = |path: &&RelPath| {
        is_yaml(path) && path.name().starts_with("kustomization.") && set.below(&path.parent()).is_some()
    };
    let shown = repository.shown(repository.paths.iter().find(is_above)?);
    let message =
        format!("Kustomize is not run, so what {shown} patches or leaves out is imported as it is written");
    let help = "in a copy of the repository, replace the folder with what `kustomize build` makes of it";
    Some(Diagnostic::new(Code::NotImported, message).in_file(shown).help(help))
}

fn sources(set: &ApplicationSet) -> &[Node] {
    set.template.get_path(&["spec", "sources"]).and_then(Node::as_list).unwrap_or(&[])
}

fn objects(repository: &Repository<'_>, path: &RelPath, report: &mut Report) -> Vec<Node> {
    let mentions_one = |bytes: Vec<u8>| {
        let text = lossy(&bytes);
        text.contains("argoproj.io/v1") && (text.contains("Application") || text.contains("generators"))
    };
    let read = repository.bytes(path).and_then(|bytes| match mentions_one(bytes) {
        true => yaml::parse_documents(repository.source(path)?),
        false => Ok(Vec::new()),
    });
    let documents = read.unwrap_or_else(|problem| {
        report.push(super::not_imported(path.name(), &problem));
        Vec::new()
    });
    let listed = documents.iter().flat_map(|document| {
        document.get("items").and_then(Node::as_list).unwrap_or(std::slice::from_ref(document))
    });
    let is_argocd = |object: &&Node| {
        object.written_at(&["apiVersion"]) == Some("argoproj.io/v1alpha1")
            && matches!(object.written_at(&["kind"]), Some("ApplicationSet" | "Application"))
    };
    let (objects, others): (Vec<&Node>, Vec<&Node>) = listed.partition(is_argocd);
    for other in others.into_iter().filter(|other| other.get_path(&["spec", "generators"]).is_some()) {
        let help = "write `apiVersion: argoproj.io/v1alpha1` and `kind: ApplicationSet`";
        report.push(left_out("this has generators, but is no ApplicationSet", other.span, help));
    }
    objects.into_iter().cloned().collect()
}

fn installs(set: &Node, chart: &str) -> bool {
    let mut found = false;
    set.walk(&mut |entry, node| {
        let names_chart =
            entry.is_some_and(|entry| matches!(entry.key.as_str(), "chart" | "path" | "addonChart"));
        found |= names_chart
            && node.as_written().is_some_and(|text| text.rsplit(['/', '}']).next() == Some(chart));
    });
    found
}

fn find_chart(
    repository: &Repository<'_>,
    charts: &[RelPath],
    loose: &[&RelPath],
    report: &mut Report,
) -> Result<Option<FoundChart>> {
    let lists_addons = |path: &RelPath| {
        let addons =
            repository.values(path).ok().and_then(|values| values.get("addons").cloned()).unwrap_or_default();
        addons
            .entries()
            .iter()
            .any(|addon| addon.value.get("repoUrl").or(addon.value.get("releaseName")).is_some())
    };
    let mut found: Option<FoundChart> = None;
    for folder in charts {
        let templates = folder.join("templates");
        let mut sources = repository.below(&templates).filter_map(|path| repository.source(path).ok());
        let Some(template) = sources.find(|source| source.text.contains("kind: ApplicationSet")) else {
            continue;
        };
        let (file, problem) = (folder.join("values.yaml"), |message: &str| {
            Diagnostic::new(Code::NotImported, message).in_file(&template.path)
        });
        if found.is_some() || !template.text.contains(".Values.addons") {
            let help = "render it with `helm template --output-dir` into the repository, and import again";
            report.push(
                problem("this chart makes ApplicationSets, but not as the gitops-bridge chart does")
                    .help(help),
            );
            continue;
        }
        if !chart_template::is_known(&template.text) {
            let help = "its values are read as the gitops-bridge chart reads them, and what you changed in the template \
                        is not imported. Compare the output with your Applications before the hand-over";
            report.push(
                problem("this is not a version of the gitops-bridge chart's template that stackgen knows")
                    .help(help),
            );
        }
        let name = Some(folder.name()).filter(|name| !name.is_empty()).unwrap_or(CHART_NAME);
        found = Some(FoundChart {
            name: name.into(),
            values: repository.values(&file)?,
            parents: Vec::new(),
            file,
        });
    }
    if found.is_some() {
        return Ok(found);
    }
    let is_override = |path: &RelPath| path.as_str().ends_with(&format!("addons/{CHART_NAME}/values.yaml"));
    let is_stack = |path: &RelPath| path.parts().any(|part| part == "stacks");
    let candidates = loose.iter().filter(|path| is_yaml(path) && !is_stack(path) && lists_addons(path));
    let Some(file) = candidates.min_by_key(|path| (is_override(path), path.parts().count())) else {
        return Ok(None);
    };
    let mut values = chart_template::defaults()?;
    if !is_override(file) {
        merge(&mut values, &repository.values(file)?);
    }
    let message =
        "the gitops-bridge chart's templates are not in this repository, so its usual settings are assumed";
    let help = "for its own settings and addons, copy the chart into the repository and import again";
    report.push(Diagnostic::new(Code::NotImported, message).in_file(repository.shown(file)).help(help));
    Ok(Some(FoundChart { name: CHART_NAME.into(), values, parents: Vec::new(), file: (*file).clone() }))
}
