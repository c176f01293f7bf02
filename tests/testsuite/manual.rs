//! Follows the manual's examples. A YAML block that starts with `# PATH` is a file, and one that
//! starts with `# add to PATH` is appended to it. A console block holds commands with their output,
//! stdout before stderr, where `...` stands for any text or, alone, for any lines.

use regex_lite::Regex;

use crate::support::*;

fn page(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap().replace("\r\n", "\n")
}

/// Turns the output that the manual shows into a regular expression for whole lines.
fn pattern(shown: &str) -> Regex {
    let line = |line: &str| match line {
        "..." => "(?:.*\n)*".to_owned(),
        _ => regex_lite::escape(line).replace(r"\.\.\.", ".*") + "\n",
    };
    Regex::new(&format!("^{}$", String::from_iter(shown.trim().lines().map(line)))).unwrap()
}

fn run(fleet: &Fleet, command: &str, expected: &str) {
    let output = match command.split_once(' ') {
        Some(("stackgen", arguments)) => {
            let run = fleet.spawn(arguments).exits(expected.contains("error[").into());
            run.stdout + &run.stderr
        }
        Some(("git", _)) => {
            fleet.repository();
            command.contains("git commit").then(|| fleet.commit());
            String::new()
        }
        _ => panic!("the manual's test cannot run `{command}`"),
    };
    let lines: String = output.trim().lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    assert!(
        pattern(expected).is_match(&lines),
        "`{command}` printed:\n{output}\nThe manual has:\n{expected}"
    );
}

/// Returns the number of commands.
fn follow(text: &str, fleet: &Fleet) -> usize {
    let mut commands = 0;
    for (language, body) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match (language, body.strip_prefix("# ").and_then(|rest| rest.split_once('\n'))) {
            ("yaml", Some((path, text))) => match path.strip_prefix("add to ") {
                Some(path) => fleet.write(path, fleet.read(path) + text),
                None => fleet.write(path, text),
            },
            ("console", _) => {
                for step in format!("\n{body}").split("\n$ ").skip(1) {
                    let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                    run(fleet, command, expected);
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    commands
}

#[test]
fn each_guide_does_what_it_shows() {
    let guides = page("docs/guides/common-setups.md");
    assert!(guides.contains("\n## "));
    for guide in guides.split("\n## ").skip(1) {
        let fleet = Fleet::empty();
        assert!(follow(guide, &fleet) > 0, "this guide has no example: {guide}");
        fleet.run("validate --strict").ok();
    }
}

#[test]
fn the_fleet_that_replaces_a_helmfile_renders_what_it_shows() {
    assert_eq!(follow(&page("docs/guides/moving-from-helmfile.md"), &Fleet::empty()), 1);
}

#[test]
fn the_house_rules_do_what_they_show() {
    assert_eq!(follow(&page("docs/guides/house-rules.md"), &Fleet::example()), 1);
}

#[test]
fn the_tutorial_does_what_it_shows() {
    let fleet = Fleet::empty();
    assert!(follow(&page("docs/tutorial.md"), &fleet) > 10);
    fleet.run("render --check").ok();
}

#[test]
fn the_readme_does_what_it_shows() {
    let (readme, fleet) = (page("README.md"), Fleet::example());
    let first =
        readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")?.split('#').next()).unwrap();
    Run::of(fleet.command().current_dir(env!("CARGO_MANIFEST_DIR")).args(first.split_whitespace()))
        .ok()
        .prints("name: addons-prod-1");
    fleet.commit();
    assert!(follow(&readme, &fleet) >= 2);
}

/// As GitHub makes them.
fn anchors(text: &str) -> Vec<String> {
    let headings = text
        .lines()
        .filter(|line| line.starts_with('#'))
        .map(|line| line.trim_start_matches('#').trim().to_lowercase());
    headings
        .map(|heading| {
            heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
        })
        .collect()
}

#[test]
fn every_link_leads_somewhere() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let below_docs =
        walkdir::WalkDir::new(root.join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let at_root = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root.join(name));
    for file in below_docs.filter(|file| file.extension() == Some("md".as_ref())).chain(at_root) {
        let name = file.display();
        let text = std::fs::read_to_string(&file).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            assert!(target.exists(), "{name} links to {link}");
            assert!(
                anchor.is_empty()
                    || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.to_owned()),
                "{name} links to {link}"
            );
        }
    }
}

/// Returns the pieces of a page that stand between backticks, outside its code blocks.
fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split("```").step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2))
}

#[test]
fn every_path_into_the_repository_exists() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["src/", "tests/", "docs/", "schemas/", "templates/", "examples/"];
    for name in ["CONTRIBUTING.md", "docs/development/architecture.md", "docs/concepts.md"] {
        let text = page(name);
        for word in code_spans(&text).flat_map(str::split_whitespace) {
            if folders.iter().any(|folder| word.starts_with(folder)) || word.ends_with(".toml") {
                assert!(root.join(word).exists(), "{name} names {word}");
            }
        }
    }
}

#[test]
fn the_architecture_lists_the_modules_in_their_order() {
    let (root, architecture) = (page("src/lib.rs"), page("docs/development/architecture.md"));
    let declared: Vec<&str> =
        root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let section = architecture.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let listed: Vec<&str> =
        section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert_eq!(listed, declared);
}
