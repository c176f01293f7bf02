//! This module renders a user's template within limits, since Handlebars has none of its own.
//!
//! A loop need not print anything, so a limit on the output is not enough. Before the template runs, a
//! call to a counting helper is put in front of each of its elements.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use handlebars::template::{HelperTemplate, Parameter, TemplateElement, TemplateMapping};
use handlebars::{
    Context, Handlebars, Helper, HelperDef, HelperResult, Output, RenderContext, RenderErrorReason,
    Renderable, Template,
};
use serde_json::Value;

pub const MAX_TEMPLATE_KIB: usize = 64;
pub const MAX_NESTING: usize = 100;
pub const MAX_STEPS: usize = 250_000;
pub const MAX_OUTPUT_MIB: usize = 1;
/// Helpers copy and compare their arguments, so a large one counts a step for each so many values in it.
const VALUES_PER_STEP: usize = 128;
/// So many bytes of text count as one value.
const BYTES_PER_VALUE: usize = 64;
const COUNTER: &str = "stackgen-count-step";

/// A `Refusal` is the reason why a template was not filled in.
pub enum Refusal {
    Invalid(String),
    TooLong,
    TooIntricate,
    TooManySteps,
    TooMuchOutput,
}

/// Renders `text`. A refusal comes with the line that it is about.
pub fn render(text: &str, data: &Value) -> Result<String, (Refusal, usize)> {
    let template = compile(text)?;
    let steps = AtomicUsize::new(0);
    let mut handlebars = super::handlebars();
    handlebars.register_helper(COUNTER, Box::new(StepCounter(&steps)));
    let context = Context::from(data.clone());
    let mut output = LimitedOutput::default();
    let Err(error) = template.render(&handlebars, &context, &mut RenderContext::new(None), &mut output)
    else {
        return Ok(output.text);
    };
    let refusal = if output.has_overflowed {
        Refusal::TooMuchOutput
    } else if steps.load(Ordering::Relaxed) > MAX_STEPS {
        Refusal::TooManySteps
    } else {
        Refusal::Invalid(error.reason().to_string())
    };
    Err((refusal, error.line_no.unwrap_or(1)))
}

fn compile(text: &str) -> Result<Template, (Refusal, usize)> {
    if text.len() > MAX_TEMPLATE_KIB << 10 {
        return Err((Refusal::TooLong, 1));
    }
    // The parser recurses on blocks, subexpressions, lists and objects, so they are counted before it runs.
    let objects = text.split('{').skip(1).filter(|rest| rest.trim_start().starts_with(['"', '\''])).count();
    if text.matches(['(', '[', '#', '^']).count() + objects > MAX_NESTING {
        return Err((Refusal::TooIntricate, 1));
    }
    let parse = |text: &str| {
        Template::compile(text).map_err(|error| {
            (Refusal::Invalid(error.reason().to_string()), error.pos().map_or(1, |(line, _)| line))
        })
    };
    let mut template = parse(text)?;
    let mut counter = parse(&format!("{{{{{COUNTER} 0}}}}"))?;
    let (Some(TemplateElement::Expression(call)), Some(place)) =
        (counter.elements.pop(), counter.mapping.pop())
    else {
        return Err((Refusal::Invalid("its steps cannot be counted".to_owned()), 1));
    };
    let counter = CounterTag { call, place };
    add_counters(&mut template, &counter, 0, 1)?;
    Ok(template)
}

/// A `CounterTag` is a parsed call of the counting helper, to be copied. Handlebars has no other way to make one.
struct CounterTag {
    call: Box<HelperTemplate>,
    place: TemplateMapping,
}

/// Puts a call of `counter` in front of each element of a block that starts on `line`, and of those inside it.
fn add_counters(
    block: &mut Template,
    counter: &CounterTag,
    depth: usize,
    line: usize,
) -> Result<(), (Refusal, usize)> {
    // Each `else if` is one level deeper.
    if depth > MAX_NESTING {
        return Err((Refusal::TooIntricate, line));
    }
    let mut elements = std::mem::take(&mut block.elements);
    let lines = std::mem::take(&mut block.mapping);
    if elements.is_empty() {
        // A turn of an empty loop is a step too.
        elements.push(TemplateElement::RawString(String::new()));
    }
    for (index, mut element) in elements.into_iter().enumerate() {
        let line = lines.get(index).map_or(line, |place| place.0);
        let mut call = counter.call.clone();
        call.params.clear();
        match &mut element {
            TemplateElement::RawString(_) | TemplateElement::Comment(_) => {}
            TemplateElement::Expression(tag)
            | TemplateElement::HtmlExpression(tag)
            | TemplateElement::HelperBlock(tag) => {
                collect_arguments(tag, &mut call.params);
                for inner in [&mut tag.template, &mut tag.inverse].into_iter().flatten() {
                    add_counters(inner, counter, depth + 1, line)?;
                }
            }
            // A partial can include itself.
            _ => return Err((Refusal::Invalid("it has a partial or a decorator".to_owned()), line)),
        }
        block.elements.extend([TemplateElement::Expression(call), element]);
        let mut place = counter.place.clone();
        place.0 = line;
        block.mapping.extend([place.clone(), place]);
    }
    Ok(())
}

/// Collects the paths and literals that a tag reads, including those of its subexpressions.
fn collect_arguments(tag: &HelperTemplate, found: &mut Vec<Parameter>) {
    let is_value = tag.params.is_empty() && tag.hash.is_empty();
    let name =
        if is_value || matches!(tag.name, Parameter::Subexpression(_)) { Some(&tag.name) } else { None };
    for argument in tag.params.iter().chain(tag.hash.values()).chain(name) {
        match argument {
            Parameter::Subexpression(inner) => {
                if let TemplateElement::Expression(inner) = inner.as_element() {
                    collect_arguments(inner, found);
                }
            }
            Parameter::Name(_) => {}
            _ => found.push(argument.clone()),
        }
    }
}

/// This helper prints nothing. It counts one step, and more for large arguments, and fails past the limit.
struct StepCounter<'a>(&'a AtomicUsize);

impl HelperDef for StepCounter<'_> {
    fn call<'reg: 'rc, 'rc>(
        &self,
        helper: &Helper<'rc>,
        _: &'reg Handlebars<'reg>,
        _: &'rc Context,
        _: &mut RenderContext<'reg, 'rc>,
        _: &mut dyn Output,
    ) -> HelperResult {
        let mut steps = helper.params().len().max(1);
        for argument in helper.params() {
            let path_length = argument.relative_path().map_or(0, String::len);
            steps += (size(argument.value()) + path_length) / VALUES_PER_STEP;
        }
        if self.0.fetch_add(steps, Ordering::Relaxed) + steps > MAX_STEPS {
            return Err(RenderErrorReason::Other("too many steps".to_owned()).into());
        }
        Ok(())
    }
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / BYTES_PER_VALUE,
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| key.len() / BYTES_PER_VALUE + size(value)).sum()
        }
        _ => 0,
    }
}

#[derive(Default)]
struct LimitedOutput {
    text: String,
    has_overflowed: bool,
}

impl Output for LimitedOutput {
    fn write(&mut self, piece: &str) -> io::Result<()> {
        if self.text.len() + piece.len() > MAX_OUTPUT_MIB << 20 {
            self.has_overflowed = true;
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.text.push_str(piece);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fleet_of(clusters: usize) -> Value {
        json!({"title": "Publish", "clusters": Vec::from_iter((0..clusters).map(|at| format!("cluster-{at}")))})
    }

    fn nested(loops: usize, body: &str) -> String {
        format!("{}{body}{}", "{{#each @root.clusters}}".repeat(loops), "{{/each}}".repeat(loops))
    }

    #[test]
    fn counting_changes_no_output_even_for_a_large_fleet() {
        let text = "{{title}} {{len clusters}}\n  {{#each clusters as |name|}}\n  - {{@index}} {{name~}} \
                    {{#if (eq this \"cluster-1\")}}!{{else if @last}}.{{else}},{{/if}}{{! note }}\n  {{/each}}\n\
                    {{#with title}}{{{this}}}{{/with}}{{#if absent}}{{/if}}{{{{raw}}}}{{x}}{{{{/raw}}}}";
        let data = fleet_of(5000);
        assert_eq!(
            render(text, &data).ok(),
            Some(super::super::handlebars().render_template(text, &data).unwrap())
        );
    }

    #[test]
    fn work_is_limited_whether_or_not_it_prints() {
        let copies = nested(2, "{{#if (lookup ../../this \"clusters\")}}{{/if}}");
        for (text, clusters) in [(nested(14, ""), 5), (nested(14, "x"), 5), (copies, 2000)] {
            assert!(matches!(render(&text, &fleet_of(clusters)), Err((Refusal::TooManySteps, 1))), "{text}");
        }
    }

    #[test]
    fn size_output_and_nesting_are_limited() {
        let refusal = |text: &str| render(text, &fleet_of(5)).unwrap_err().0;
        assert!(matches!(refusal(&nested(14, &"x".repeat(1000))), Refusal::TooMuchOutput));
        assert!(matches!(refusal(&"x".repeat(65 << 10)), Refusal::TooLong));
        let chain = format!("{{{{#if a}}}}{}{{{{/if}}}}", "{{else if a}}".repeat(500));
        assert!(matches!(refusal(&chain), Refusal::TooIntricate));
        assert!(matches!(refusal(&format!("{{{{len {}", "{\"}\":".repeat(5000))), Refusal::TooIntricate));
        for text in [
            "{{#* inline \"a\"}}{{> a}}{{/inline}}{{> a}}",
            &"{{#if a}}".repeat(99),
            &format!("{{{{a {}", "(a ".repeat(99)),
        ] {
            assert!(matches!(refusal(text), Refusal::Invalid(_)), "{text}");
        }
    }
}
