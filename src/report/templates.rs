//! Fills in the Handlebars templates that are embedded from `templates/`.

use handlebars::{Handlebars, handlebars_helper, no_escape};
use include_dir::{Dir, include_dir};
use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Result, Source};
use crate::yaml;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

// Users' text goes through this wherever a template makes YAML.
handlebars_helper!(scalar: |text: str| yaml::inline(&text.into()));

fn render(template: &str, data: &impl Serialize) -> Result<String, handlebars::RenderError> {
    let mut handlebars = Handlebars::new();
    handlebars.set_strict_mode(true);
    handlebars.register_escape_fn(no_escape);
    handlebars.register_helper("scalar", Box::new(scalar));
    handlebars.render_template(template, data)
}

pub fn fill(name: &str, data: &impl Serialize) -> Result<String> {
    let template = TEMPLATES.get_file(format!("{name}.hbs")).and_then(|file| file.contents_utf8());
    let failed =
        |why: String| Diagnostic::new(Code::Expression, format!("cannot fill in the template {name}: {why}"));
    render(template.ok_or_else(|| failed("it does not exist".to_owned()))?, data)
        .map_err(|error| failed(error.to_string()))
}

/// For a template of the fleet's.
pub fn fill_own(source: &'static Source, data: &impl Serialize) -> Result<String> {
    let fields = serde_json::to_value(data)
        .ok()
        .and_then(|data| Some(data.as_object()?.keys().cloned().collect::<Vec<_>>()));
    let failed = |why: String, line: usize| {
        let start: usize = source.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        Diagnostic::new(Code::Expression, format!("cannot fill in this template: {why}"))
            .at(source.span(start..start).whole_line())
            .help(format!(
                "write Handlebars without partials, over: {}",
                fields.clone().unwrap_or_default().join(", ")
            ))
    };
    // Handlebars recurses on nested blocks and on partials, without a limit of its own.
    if source.text.matches(['(', '[', '#', '^']).count() > 100 || source.text.contains("*inline") {
        return Err(failed("it is too intricate".to_owned(), 1));
    }
    render(&source.text, data).map_err(|error| match error.reason() {
        handlebars::RenderErrorReason::TemplateError(inner) => {
            failed(inner.reason().to_string(), inner.pos().map_or(1, |(line, _)| line))
        }
        reason => failed(reason.to_string(), error.line_no.unwrap_or(1)),
    })
}
