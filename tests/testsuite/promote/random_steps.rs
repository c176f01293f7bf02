//! This module has the strategy for the steps of the random walk.

use proptest::prelude::*;
use proptest::sample::select;

/// A `Step` is one thing that a user does to the fleet. The walk numbers the versions and values that it writes.
#[derive(Clone, Debug)]
pub enum Step {
    SetVersion {
        minor: &'static str,
    },
    SetValue,
    /// The model has rules of its own for each kind of promotion.
    Promote {
        kind: &'static str,
        flags: &'static str,
    },
    Hotfix {
        target: &'static str,
    },
    Rollback {
        minor: &'static str,
        target: &'static str,
    },
}

/// A choice that is listed twice is twice as likely.
pub fn steps() -> impl Strategy<Value = Step> {
    let edit = prop_oneof![
        Just(Step::SetValue),
        select(&["1.30", "1.31"]).prop_map(|minor| Step::SetVersion { minor })
    ];
    let hotfix = select(&["--env prod", "--env prod", "--env staging", "--cluster prod-3"]);
    let rollback = (
        select(&["1.30", "1.30", "1.31", "--every-minor"]),
        select(&["--env prod", "--env prod", "--env prod", "--env staging", "--cluster prod-2"]),
    );
    prop_oneof![
        4 => edit,
        12 => promotions(),
        1 => hotfix.prop_map(|target| Step::Hotfix { target }),
        3 => rollback.prop_map(|(minor, target)| Step::Rollback { minor, target }),
    ]
}

fn promotions() -> impl Strategy<Value = Step> {
    let of_kind = |kind, flags: &'static [&'static str]| {
        select(flags).prop_map(move |flags| Step::Promote { kind, flags })
    };
    prop_oneof![
        6 => of_kind("promotion", &["1.30", "1.30", "1.31"]),
        6 => of_kind("promotion", &["--every-minor"]),
        4 => of_kind("wave", &["1.30 --to prod", "1.30 --to prod", "1.31 --to prod"]),
        2 => of_kind("canary", &["--every-minor --cluster prod-2", "--every-minor --cluster prod-3"]),
        1 => of_kind("forced", &["1.30 --to prod --force", "1.31 --to prod --force"]),
        1 => of_kind("upgrade", &["1.31 --upgrade"]),
    ]
}
