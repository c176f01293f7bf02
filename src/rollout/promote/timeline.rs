//! This module replays the promotion log, to learn which stacks an environment, a wave or a cluster has run.
//!
//! A cluster may skip revisions that its environment ran, or get them early, so only its own sequence says
//! what a rollback has to restore.

use super::owner::Owner;
use crate::fleet::history::{Action, Fix, Holder, Log, LogLine};
use crate::fleet::{Fleet, Minor, StackId};

/// An `Arrival` is one stack of a timeline, with the line that brought it.
#[derive(Clone, Copy)]
pub struct Arrival<'l> {
    pub stack: StackId,
    /// There is no line for a pin that was set by hand.
    pub line: Option<&'l LogLine>,
}

/// An `Age` orders the commands in the log. The higher one is the later.
pub type Age = (Option<u32>, usize);

impl<'l> Arrival<'l> {
    pub fn fixes(&self) -> &'l [Fix] {
        self.line.map_or(&[], |line| &line.details.fixes)
    }

    pub fn is_fix(&self) -> bool {
        !self.fixes().is_empty()
    }

    /// Returns the stack as it arrived, before an addon of it was taken back.
    pub fn original(&self) -> StackId {
        self.line.map_or(self.stack, |line| line.pin.to)
    }

    pub fn age(&self) -> Age {
        self.line.map_or((None, 0), |line| (line.details.step, line.position))
    }
}

/// A `Timeline` lists what one owner has run on one minor, without what has been rolled back.
pub struct Timeline<'a, 'f> {
    pub owner: Owner<'a, 'f>,
    /// This is the minor of the clusters, which is the one before the stack's if they have moved ahead.
    pub minor: Minor,
    /// The oldest comes first, and the last is what runs now.
    pub arrivals: Vec<Arrival<'a>>,
}

impl<'a, 'f> Timeline<'a, 'f> {
    /// Returns `None` if the owner runs no stack on this minor.
    pub fn of(fleet: &Fleet<'_>, log: &'a Log, owner: Owner<'a, 'f>, minor: Minor) -> Option<Self> {
        let current = owner.stack(fleet, minor)?;
        let holders = owner.holders(fleet, minor);
        // Where a pin was edited by hand the replay ends elsewhere, and the leader's may still fit.
        for length in (1..=holders.len()).rev() {
            let arrivals = replay(log, &holders[..length], minor, current.minor);
            if arrivals.last().is_some_and(|last| last.stack == current) {
                return Some(Self { owner, minor, arrivals });
            }
        }
        Some(Self { owner, minor, arrivals: vec![Arrival { stack: current, line: None }] })
    }

    /// Returns the stacks of the clusters' own minor that came before `arrivals`, if those are of the next one.
    pub fn before_moving_ahead(&self, fleet: &Fleet<'_>, log: &'a Log) -> Vec<Arrival<'a>> {
        if self.current().minor == self.minor {
            return Vec::new();
        }
        replay(log, &self.owner.holders(fleet, self.minor), self.minor, self.minor)
    }

    pub fn newest(&self) -> Arrival<'a> {
        self.arrivals[self.arrivals.len() - 1]
    }

    pub fn current(&self) -> StackId {
        self.newest().stack
    }

    /// Returns the position of the last arrival that is no hotfix.
    pub fn promoted_at(&self) -> usize {
        self.arrivals.iter().rposition(|arrival| !arrival.is_fix()).unwrap_or(0)
    }

    pub fn promoted(&self) -> Arrival<'a> {
        self.arrivals[self.promoted_at()]
    }
}

/// Replays the lines of `holders`, of which each follows the one before it.
fn replay<'l>(log: &'l Log, holders: &[Holder], minor: Minor, stack_minor: Minor) -> Vec<Arrival<'l>> {
    let mut pins: Vec<Option<StackId>> = vec![None; holders.len()];
    let mut arrivals: Vec<Arrival<'l>> = Vec::new();
    for step in log.steps(stack_minor) {
        let mut cause = None;
        for line in step.iter().filter(|line| line.pin.minor == minor) {
            let Some(level) = holders.iter().position(|holder| *holder == line.pin.holder) else { continue };
            set_pin(&mut pins, level, line);
            if pins[level + 1..].iter().all(Option::is_none) {
                cause = Some(line);
            }
        }
        let before = arrivals.last().map(|last| last.stack);
        let Some(line) = cause else { continue };
        // An owner's own line says what it really ran, which a pin that was set by hand hides from the replay.
        let was_set_by_hand = holders.last() == Some(&line.pin.holder) && line.pin.from != before;
        if before == Some(line.pin.to) && !was_set_by_hand {
            continue;
        }
        if let Some(from) = line.pin.from
            && before != Some(from)
        {
            match arrivals.iter().rposition(|earlier| earlier.stack == from) {
                Some(at) => arrivals.truncate(at + 1),
                None => arrivals.push(Arrival { stack: from, line: None }),
            }
        }
        add_arrival(log, &mut arrivals, line);
    }
    arrivals
}

/// Sets one pin, and removes those that the command removed without logging it.
fn set_pin(pins: &mut [Option<StackId>], level: usize, line: &LogLine) {
    let to = line.pin.to;
    let inherited = pins[..level].iter().rev().find_map(|pin| *pin);
    pins[level] = if inherited == Some(to) { None } else { Some(to) };
    // Format 1 has no line for a canary that its environment overtook.
    let overtakes = line.details.step.is_none() && line.pin.action == Action::Promote;
    for follower in &mut pins[level + 1..] {
        if *follower == Some(to) || (overtakes && line.pin.from < *follower && *follower < Some(to)) {
            *follower = None;
        }
        if follower.is_some() {
            break;
        }
    }
}

fn add_arrival<'l>(log: &Log, arrivals: &mut Vec<Arrival<'l>>, line: &'l LogLine) {
    let to = line.pin.to;
    let arrival = Arrival { stack: to, line: Some(line) };
    if matches!(line.pin.action, Action::Promote | Action::Hotfix) {
        arrivals.push(arrival);
        return;
    }
    let left = arrivals.pop();
    let is_rollback = line.pin.action == Action::Rollback;
    if is_rollback && let Some(at) = arrivals.iter().rposition(|earlier| earlier.stack == to) {
        arrivals.truncate(at + 1);
        return;
    }
    if !is_rollback || line.details.addon.is_some() {
        // The stack is amended, and stays the step that it was.
        arrivals.push(Arrival { stack: to, line: left.and_then(|left| left.line) });
        return;
    }
    // The rollback restored a copy of an earlier stack, or a revision that never ran here.
    while arrivals.last().is_some_and(|last| log.rank(last.stack) > log.rank(to)) {
        arrivals.pop();
    }
    match arrivals.last_mut() {
        Some(last) if !arrival.is_fix() && log.root(last.stack) == log.root(to) => last.stack = to,
        _ => arrivals.push(arrival),
    }
}
