//! Fills in the Handlebars templates that are embedded from `templates/`.

use handlebars::{Handlebars, handlebars_helper, no_escape};
use include_dir::{Dir, include_dir};
use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::yaml;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

// Users' text goes through this wherever a template makes YAML.
handlebars_helper!(scalar: |text: str| yaml::inline(&text.into()));

pub fn fill(name: &str, data: &impl Serialize) -> Result<String> {
    let template = TEMPLATES.get_file(format!("{name}.hbs")).and_then(|file| file.contents_utf8());
    let mut handlebars = Handlebars::new();
    handlebars.set_strict_mode(true);
    handlebars.register_escape_fn(no_escape);
    handlebars.register_helper("scalar", Box::new(scalar));
    let filled = template
        .ok_or_else(|| "it does not exist".to_owned())
        .and_then(|template| handlebars.render_template(template, data).map_err(|error| error.to_string()));
    filled.map_err(|error| {
        Diagnostic::new(Code::Expression, format!("cannot fill in the template {name}: {error}"))
    })
}
