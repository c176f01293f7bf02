//! This module states what must hold for any input. The fuzz targets and the seeded tests share it.

mod constraint;
#[cfg(test)]
mod every_key;
mod expression;
mod rule;
mod yaml;

pub use constraint::constraint;
pub use expression::expression;
pub use rule::rule;
pub use yaml::yaml;

use crate::diagnostic::{Diagnostic, Span, pretty};

fn assert_in_range(span: Span) {
    let text = &span.source().text;
    assert!(text.get(span.range()).is_some(), "{:?} is not a part of the text", span.range());
    assert!(span.whole_line().range().start <= span.range().start);
    assert!(span.line() <= text.split('\n').count());
    assert!(span.column() <= text.chars().count() + 1);
}

/// It has a place and a way out, and nothing in it can steer a terminal.
fn assert_presentable(diagnostic: &Diagnostic) {
    assert!(diagnostic.file().is_some() && diagnostic.advice().is_some(), "{diagnostic:?}");
    let related = diagnostic.related.iter().map(|(span, _)| *span);
    diagnostic.span().into_iter().chain(related).for_each(assert_in_range);
    let shown = pretty(diagnostic, false);
    assert!(shown.contains(&format!("[{}]", diagnostic.code_name())), "{shown}");
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
}
