//! This module evaluates the settings that both engines have: names, texts and the engine's version.

use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{Engine, EngineVersion};
use crate::resolve::expression::Scope;
use crate::resolve::names::{self, Rule};
use crate::text::some_of;
use crate::yaml::Text;

/// Evaluates a setting that must not be empty, or returns its default.
pub fn text_or(
    scope: &Scope<'_>,
    written: Option<&Spanned<Text>>,
    default: &str,
    report: &mut Report,
) -> Option<Spanned<Text>> {
    let Some(written) = written else { return Some(Spanned::new(default.into(), Span::GENERATED)) };
    let empty = || {
        Diagnostic::new(Code::InvalidValue, "this setting is empty")
            .at(written.span)
            .help("give it a value, or remove it")
    };
    let text = Some(scope.text(written, report)?).filter(|text| !text.is_empty());
    report.check(text.ok_or_else(empty))
}

/// Evaluates a setting that names something, or returns its default.
pub fn name_or(
    scope: &Scope<'_>,
    written: Option<&Spanned<Text>>,
    default: &str,
    rule: Rule,
    report: &mut Report,
) -> Option<Text> {
    let name = text_or(scope, written, default, report)?;
    report.check(names::check(rule, &name)).map(|()| name.value)
}

/// Returns the version to render for. Without the setting, its place is not a written one.
pub fn version_or_default(
    engine: Engine,
    written: Option<Spanned<EngineVersion>>,
    report: &mut Report,
) -> Spanned<EngineVersion> {
    let default = Spanned::new(engine.default_version(), Span::GENERATED);
    let Some(version) = written else { return default };
    let known = engine.versions();
    if known.contains(&version) {
        return version;
    }
    let message = format!("this stackgen cannot render for {} {version}", engine.title());
    let help = format!(
        "write one of {}; for a newer release, write the newest of these",
        some_of(&known, usize::MAX)
    );
    report.push(Diagnostic::new(Code::Unsupported, message).at(version.span).help(help));
    default
}
