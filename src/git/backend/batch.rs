//! This module keeps one process of git running for many questions, so that no file costs a process.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command};
use std::sync::{Mutex, PoisonError};

use crate::program;

/// A `Batch` is a command of git that answers one question after another. It starts when first asked, and again
/// after it has failed.
#[derive(Default)]
pub struct Batch(Mutex<Option<Running>>);

struct Running {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
    /// Unlike a pipe, a file cannot fill up while no one reads it.
    complaints: File,
}

impl Running {
    fn start(mut git: Command) -> io::Result<Self> {
        let complaints = tempfile::tempfile()?;
        let mut child = program::converse(&mut git, complaints.try_clone()?)?;
        let (questions, answers) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, questions, answers: BufReader::with_capacity(1 << 16, answers), complaints })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // These commands only read, so nothing is left half done.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Batch {
    /// Returns whether no question is being answered at this moment.
    pub fn is_idle(&self) -> bool {
        self.0.try_lock().is_ok()
    }

    /// Asks a question, and has `read` take the whole answer. If that fails, the error is what git has said.
    pub fn ask<T>(
        &self,
        git: impl FnOnce() -> Command,
        question: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T, Vec<u8>> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut running = match slot.take() {
            Some(running) => running,
            None => Running::start(git()).map_err(|error| error.to_string())?,
        };
        match running.questions.write_all(question).and_then(|()| read(&mut running.answers)) {
            Ok(answer) => {
                *slot = Some(running);
                Ok(answer)
            }
            Err(error) => {
                let mut said = Vec::new();
                let _ = running.complaints.rewind().and_then(|()| running.complaints.read_to_end(&mut said));
                Err(if said.is_empty() { error.to_string().into() } else { said })
            }
        }
    }
}

/// Reads up to the next `end`, and leaves that out.
pub fn read_field(answers: &mut dyn BufRead, end: u8) -> io::Result<Vec<u8>> {
    let mut field = Vec::new();
    answers.read_until(end, &mut field)?;
    if field.pop() == Some(end) { Ok(field) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
