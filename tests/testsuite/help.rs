//! What is generated from the command line's definition.

use std::io::Read;
use std::process::Stdio;

use crate::support::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/commands.md");
const INTRODUCTION: &str = "# Commands

This page is generated from `--help`. Data goes to stdout and messages to stderr. Exit 0 is success, 1 a problem found or a refusal,
and 2 wrong usage. Every command takes `-C DIR` and `-v`. Colour and progress appear only on a terminal, and `NO_COLOR` is honoured.

## The log

`-v` or `--verbose` logs to stderr each file that is read, each program that is run, each HTTP request with its status and retries,
and each fetch and push. `-vv` adds detail. The log takes the place of the progress line, and stdout stays the same. Its wording
may change in any release.

`STACKGEN_LOG` holds a level (`off`, `error`, `warn`, `info`, `debug` or `trace`), or a list of `target=level` such as
`http=debug,git=debug`. A target is the name before the colon in a line of the log, or its start, as `git` is of `git::remote`.
`-v` stands for `debug` and `-vv` for `trace`, on every target that the list does not name. Any other value is wrong usage.

Credentials are masked. Headers, bodies and queries of requests, and the input and output of programs, are never logged.
";

/// Every command with its help, each before its subcommands.
fn commands(fleet: &Fleet, words: &str) -> Vec<(String, String)> {
    let help = fleet.run(&format!("{words} --help")).ok().stdout.replace("stackgen.exe", "stackgen");
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names =
        listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let inner: Vec<_> = names
        .filter(|name| *name != "help")
        .flat_map(|name| commands(fleet, format!("{words} {name}").trim()))
        .collect();
    [(words.to_owned(), help)].into_iter().chain(inner).collect()
}

#[test]
fn every_command_has_an_example_and_a_man_page() {
    let fleet = Fleet::empty();
    fleet.run("man --write man").ok();
    let commands = commands(&fleet, "");
    assert_eq!(fleet.files("man").len(), commands.len());
    for (words, help) in commands {
        let (_, examples) =
            help.split_once("\nExample").unwrap_or_else(|| panic!("`{words}` has no example"));
        assert!(examples.contains(&format!("stackgen {words}")), "no example runs `{words}`");
        let name = format!("stackgen {words}").trim().replace(' ', "-");
        assert_eq!(fleet.run(&format!("man {words}")).ok().stdout, fleet.read(&format!("man/{name}.1")));
    }
    fleet
        .run("man charts lock")
        .prints(concat!("\"stackgen ", env!("CARGO_PKG_VERSION"), "\""))
        .prints(".SH EXAMPLES\n  stackgen charts lock\n");
    fleet.run("man promot").exits(2).says("did you mean `promote`");
}

#[test]
fn the_documented_commands_have_not_drifted() {
    let sections = commands(&Fleet::empty(), "").into_iter().map(|(words, help)| {
        let is_common = |line: &&str| {
            !words.is_empty()
                && ["-C <DIR> ", "-v, --verbose", "-h, --help "]
                    .iter()
                    .any(|flag| line.trim_start().starts_with(flag))
        };
        let lines: Vec<&str> = help.lines().filter(|line| !is_common(line)).map(str::trim_end).collect();
        format!(
            "\n## {}\n\n```text\n{}\n```\n",
            format!("stackgen {words}").trim(),
            lines.join("\n").replace("Options:\n\n", "")
        )
    });
    assert_page_is_current(PAGE, &(INTRODUCTION.to_owned() + &sections.collect::<String>()));
}

#[test]
fn a_missing_choice_names_both_flags() {
    Fleet::empty().run("bootstrap").exits(2).says("<--cluster <NAME>|--hub [<NAME>]>");
    Fleet::empty()
        .run("rollback 1.30")
        .exits(2)
        .says("<--env <NAME>|--cluster <NAME>|--selector <SELECTOR>>");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let fleet = Fleet::example();
    (0..40).for_each(|at| fleet.write(&format!("clusters/more-{at}.yaml"), "extends: dev-1"));
    for arguments in ["render", "render --format json", "schema", "completions bash", "man", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut child =
            fleet.command().args(arguments.split(' ')).stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
        let mut messages = String::new();
        child.stderr.take().unwrap().read_to_string(&mut messages).unwrap();
        assert!(child.wait().unwrap().success() && !messages.contains("error"), "{arguments}: {messages}");
    }
}
