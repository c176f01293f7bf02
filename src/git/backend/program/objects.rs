//! This module reads objects through `git cat-file --batch`.

use std::io::{self, BufRead, Read};

use crate::diagnostic::Result;
use crate::fleet::files::MAX_READ_BYTES;
use crate::git::backend::Stored;
use crate::git::backend::batch::{Batch, read_field};
use crate::git::command::{Git, refused};
use crate::git::oid::{Kind, Oid};
use crate::text::lossy;

/// Threads share this many processes for trees and blobs.
const PROCESSES: usize = 4;

/// An `ObjectReader` holds the processes that read one repository's objects.
#[derive(Default)]
pub struct ObjectReader {
    /// Whether a commit is here is an answer in itself, so this process must not fetch one.
    commits: Batch,
    contents: [Batch; PROCESSES],
}

impl ObjectReader {
    /// Prefers the first idle process, so that another is started only for a thread that would have to wait.
    fn batch_for_contents(&self) -> &Batch {
        let own = &self.contents[rayon::current_thread_index().unwrap_or(0) % PROCESSES];
        self.contents.iter().find(|batch| batch.is_idle()).unwrap_or(own)
    }

    pub fn read(&self, git: &Git, kind: Kind, id: Oid) -> Result<Stored> {
        let is_commit = kind == Kind::Commit;
        let batch = if is_commit { &self.commits } else { self.batch_for_contents() };
        let command = || {
            let mut command = git.command(["cat-file", "--batch"]);
            if is_commit {
                // Versions of git that do not know the first variable are stopped by the second.
                command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
            }
            command
        };
        match batch.ask(command, format!("{id}\n").as_bytes(), |answers| read_answer(answers, kind)) {
            Ok(stored) => Ok(stored),
            Err(said) if !lossy(&said).contains("promisor remote") => {
                Err(refused(&format!("read the {} {id:.10}", kind.name()), &said))
            }
            Err(_) if is_commit => Ok(Stored::Missing),
            Err(said) => {
                let action = format!("fetch the {} {id:.10}, which this partial clone lacks", kind.name());
                Err(refused(&action, &said).help("let `git fetch` work here, or clone without --filter"))
            }
        }
    }
}

/// Reads `ID missing`, or `ID KIND LENGTH` and the contents.
fn read_answer(answers: &mut dyn BufRead, kind: Kind) -> io::Result<Stored> {
    let header = read_field(answers, b'\n')?;
    let header = lossy(&header);
    let [_, found, length] = header.split(' ').collect::<Vec<_>>()[..] else { return Ok(Stored::Missing) };
    let length: u64 = length.parse().map_err(io::Error::other)?;
    let stored = if found == kind.name() && length <= MAX_READ_BYTES {
        let mut contents = vec![0; length as usize];
        answers.read_exact(&mut contents)?;
        Stored::Found(contents)
    } else {
        io::copy(&mut answers.take(length), &mut io::sink())?;
        if found == kind.name() { Stored::TooLarge } else { Stored::Missing }
    };
    read_field(answers, b'\n')?;
    Ok(stored)
}
