//! This module fills in Handlebars templates: those embedded from `templates/`, and a fleet's own.

mod limits;

use handlebars::{Handlebars, handlebars_helper, no_escape};
use include_dir::{Dir, include_dir};
use limits::{MAX_NESTING, MAX_OUTPUT_MIB, MAX_STEPS, MAX_TEMPLATE_KIB, Refusal};
use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Result, Source};
use crate::yaml;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

// Users' text goes through this wherever a template makes YAML.
handlebars_helper!(scalar: |text: str| yaml::inline(&text.into()));

fn handlebars<'a>() -> Handlebars<'a> {
    let mut handlebars = Handlebars::new();
    handlebars.set_strict_mode(true);
    handlebars.register_escape_fn(no_escape);
    handlebars.register_helper("scalar", Box::new(scalar));
    handlebars
}

/// Fills in the embedded template `templates/NAME.hbs`.
pub fn fill(name: &str, data: &impl Serialize) -> Result<String> {
    let failed =
        |why: String| Diagnostic::new(Code::Expression, format!("cannot fill in the template {name}: {why}"));
    let template = TEMPLATES.get_file(format!("{name}.hbs")).and_then(|file| file.contents_utf8());
    let template = template.ok_or_else(|| failed("it does not exist".to_owned()))?;
    handlebars().render_template(template, data).map_err(|error| failed(error.to_string()))
}

/// Fills in a template of the fleet's, within the limits on its size, work and output.
pub fn fill_own(source: &'static Source, data: &impl Serialize) -> Result<String> {
    let data = serde_json::to_value(data).unwrap_or_default();
    limits::render(&source.text, &data).map_err(|(refusal, line)| {
        let start: usize = source.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        explain(refusal, &data).at(source.span(start..start).whole_line())
    })
}

fn explain(refusal: Refusal, data: &serde_json::Value) -> Diagnostic {
    let problem = |code, why: String| Diagnostic::new(code, format!("cannot fill in this template: {why}"));
    let invalid = |why: String| {
        let fields: Vec<&str> =
            data.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        problem(Code::Expression, why)
            .help(format!("write Handlebars without partials, over: {}", fields.join(", ")))
    };
    let loop_less = "do not put one `#each` inside another, and do less for each cluster";
    match refusal {
        Refusal::Invalid(why) => invalid(why),
        Refusal::TooIntricate => {
            invalid(format!("it is too intricate, with over {MAX_NESTING} blocks and brackets"))
        }
        Refusal::TooLong => {
            problem(Code::Limit, format!("it is larger than {MAX_TEMPLATE_KIB} KiB")).help("shorten it")
        }
        Refusal::TooManySteps => {
            problem(Code::Limit, format!("it takes more than {MAX_STEPS} steps")).help(loop_less)
        }
        Refusal::TooMuchOutput => {
            problem(Code::Limit, format!("it yields more than {MAX_OUTPUT_MIB} MiB")).help(loop_less)
        }
    }
}
