//! Decides which environment moves, and to which stack.

use super::{
    Mode, Pipeline, Request, Step, check_revision, invalid, listed_stage, no_promotion, stage_name, stage_of,
};
use crate::diagnostic::{Report, Result};
use crate::fleet::StackId;
use crate::resolve::{Cluster, pins};
use crate::rollout::stack::require_own_stack;

/// `None` with no error in `report` means that there is nothing to do.
pub fn choose<'a, 'f>(
    pipeline: &Pipeline<'_>,
    request: &Request<'_>,
    clusters: &'a [Cluster<'f>],
    report: &mut Report,
) -> Option<Step<'a, 'f>> {
    let stages = report.check(stages(pipeline, request))?;
    let chosen = |cluster: &&Cluster<'f>| {
        request.selects(cluster)
            && stage_of(pipeline.fleet, cluster).is_some_and(|stage| stages.contains(&stage))
    };
    let chosen: Vec<&Cluster<'f>> = clusters.iter().filter(chosen).collect();
    report.check(check_minors(request, &chosen))?;
    if request.mode == Mode::All {
        let stack = request.revision.or_else(|| pipeline.offer(1, report))?;
        let stages: Vec<usize> =
            stages.into_iter().filter(|stage| pipeline.is_behind(pipeline.pin(*stage), stack)).collect();
        return (!stages.is_empty()).then_some(Step { stages, stack, clusters: Vec::new() });
    }
    let step = |stage: usize, offered: StackId| {
        let is_member = |cluster: &&Cluster<'f>| {
            stage_of(pipeline.fleet, cluster) == Some(stage)
                && Some(cluster.kubernetes.minor) == request.cluster_minor()
        };
        step_for(pipeline, request, stage, offered, chosen.iter().copied().filter(is_member).collect())
    };
    let moves_clusters = request.mode != Mode::Plain || request.clusters.is_some();
    let has_work = |stage: &usize| {
        !moves_clusters
            || chosen.iter().any(|cluster| {
                stage_of(pipeline.fleet, cluster) == Some(*stage)
                    && Some(cluster.kubernetes.minor) == request.cluster_minor()
            })
    };
    for stage in stages.iter().copied().filter(has_work) {
        let offered = request
            .revision
            .or_else(|| if stage == 0 { pipeline.pin(0) } else { pipeline.offer(stage, report) });
        if let Some(step) = offered.and_then(|offered| step(stage, offered)) {
            return Some(step);
        }
        if report.has_errors() {
            return None;
        }
    }
    // Whoever names a target wants the newest stack there. The gates then say what that would skip.
    if request.revision.is_some() || request.to.is_none() && !moves_clusters {
        return None;
    }
    stages
        .into_iter()
        .filter(has_work)
        .filter(|stage| *stage > 0)
        .find_map(|stage| step(stage, pipeline.offer(1, report)?))
}

fn step_for<'a, 'f>(
    pipeline: &Pipeline<'_>,
    request: &Request<'_>,
    stage: usize,
    offered: StackId,
    mut members: Vec<&'a Cluster<'f>>,
) -> Option<Step<'a, 'f>> {
    let needs = |current: Option<StackId>| {
        match (request.revision, request.to.is_some() || request.clusters.is_some()) {
            (None, _) => pipeline.is_behind(current, offered),
            // Only a target that is named goes down to an older revision.
            (Some(_), true) => current != Some(offered),
            (Some(_), false) => current.is_none_or(|current| current.revision.is_some() && current < offered),
        }
    };
    let runs = |cluster: &Cluster<'_>| cluster.stack.map(|stack| *stack);
    let stack = match request.mode {
        Mode::Upgrade | Mode::Ahead if !needs(pipeline.pin(stage)) => pipeline.pin(stage)?,
        _ => offered,
    };
    match (request.mode, request.clusters) {
        (Mode::Plain | Mode::All, None) => {
            return needs(pipeline.pin(stage)).then(|| Step {
                stages: vec![stage],
                stack,
                clusters: Vec::new(),
            });
        }
        (Mode::Plain | Mode::All, Some(_)) => members.retain(|cluster| needs(runs(cluster))),
        (Mode::Ahead, Some(_)) => members.retain(|cluster| runs(cluster) != Some(stack)),
        (Mode::Ahead, None) => {
            let name = stage_name(pipeline.fleet, stage);
            let pin = pins::of_environment(pipeline.fleet, name, request.cluster_minor()?);
            members.retain(|_| pin.map(|pin| *pin) != Some(stack));
        }
        (Mode::Upgrade, _) => {}
    }
    (!members.is_empty()).then(|| Step { stages: vec![stage], stack, clusters: members })
}

/// The stages that might move, earliest first.
fn stages(pipeline: &Pipeline<'_>, request: &Request<'_>) -> Result<Vec<usize>> {
    let (fleet, count) = (pipeline.fleet, pipeline.fleet.settings.promotion.len());
    if count == 0 && (request.mode != Mode::Upgrade || request.revision.is_some()) {
        return Err(no_promotion(fleet, request.minor));
    }
    request.revision.iter().try_for_each(|id| check_revision(fleet, *id, request.minor))?;
    if request.revision.is_none() {
        require_own_stack(fleet, request.minor)?;
    }
    let includes_first = matches!(request.mode, Mode::Upgrade | Mode::Ahead) || request.clusters.is_some();
    match request.to.map(|name| listed_stage(fleet, name)).transpose()? {
        Some(0) if !includes_first => Err(invalid(
            "the first environment runs the editable stack, so nothing is promoted to it",
            "edit the stack, or name a later environment",
        )),
        Some(stage) => Ok(vec![stage]),
        None => Ok((usize::from(!includes_first)..count.max(1)).collect()),
    }
}

/// Refuses to skip a minor or to go back, and a canary that is on another minor.
fn check_minors(request: &Request<'_>, chosen: &[&Cluster<'_>]) -> Result<()> {
    let (minor, changes_minor) = (request.minor, matches!(request.mode, Mode::Upgrade | Mode::Ahead));
    let is_on = |wanted| chosen.iter().any(|cluster| Some(cluster.kubernetes.minor) == wanted);
    if request.clusters.is_some() && chosen.is_empty() {
        return Err(invalid(
            "none of the chosen clusters is in that environment",
            "leave out --to, or choose other clusters",
        ));
    }
    if is_on(request.cluster_minor()) && !request.names_each
        || request.clusters.is_none() && (!changes_minor || is_on(Some(minor)))
    {
        return Ok(());
    }
    let fits = |cluster: &&&Cluster<'_>| {
        Some(cluster.kubernetes.minor) == request.cluster_minor() || cluster.kubernetes.minor == minor
    };
    let Some(misfit) = chosen.iter().find(|cluster| !fits(cluster)) else { return Ok(()) };
    let (name, own) = (misfit.name, misfit.kubernetes.minor);
    let problem = match (changes_minor, own < minor) {
        (true, true) => invalid(
            format!("{name} is on {own}, so {minor} would skip a minor"),
            format!("go to {} first", own.next()),
        ),
        (true, false) => invalid(
            format!("{name} is on {own}, and cannot go back to {minor}"),
            "Kubernetes does not downgrade: choose a newer minor",
        ),
        (false, _) => invalid(
            format!("{name} is on {own}, not on {minor}"),
            format!("promote {own}; or, from the minor before, add --upgrade or --ahead"),
        ),
    };
    Err(problem.at(misfit.kubernetes.span))
}
