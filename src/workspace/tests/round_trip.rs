//! An export, read back as a baseline, is the approved posture and no looser than the old one, apart
//! from the departures that its limits declare.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;

use super::cases::{Reviewed, cases};
use super::oracle::{Probe, probes};
use crate::baseline::Baseline;
use crate::catalog::Arch;
use crate::export::{Departure, Format};
use crate::input::{BaselineSource, NamedFile};
use crate::platform;
use crate::posture::{Axis, Posture};
use crate::testing::seeded;

const PLATFORMS: [Format; 6] = [
    Format::DOCKER,
    Format::COMPOSE,
    Format::OCI,
    Format::KUBERNETES,
    Format::SYSTEMD,
    Format::QUADLET,
];
const ALL_AXES: [Axis; 4] = [Axis::Seccomp, Axis::Capabilities, Axis::Egress, Axis::Filesystem];

struct ReadBack {
    format: Format,
    baseline: Baseline,
    departures: BTreeSet<Departure>,
}

/// Reads the export after these files.
fn read_back(reviewed: &Reviewed, under: &[&str], format: Format) -> ReadBack {
    let folder = reviewed.folder.path();
    let write = |format: Format| {
        let rendered = reviewed.render(format).unwrap_or_else(|error| panic!("{format}: {error}"));
        for (name, text) in
            rendered.companions.into_iter().chain([(format.file_name.into(), rendered.text)])
        {
            fs::create_dir_all(folder.join(&name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), text).unwrap();
        }
        rendered.departures
    };
    write(Format::SECCOMP);
    let formats =
        if format == Format::KUBERNETES { vec![format, Format::SPO] } else { vec![format] };
    let departures = formats.iter().flat_map(|format| write(*format)).collect();
    let names = under.iter().copied().chain(formats.iter().map(|format| format.file_name));
    let files = names.map(|name| NamedFile::new(folder, name)).collect();
    let baseline = platform::load(&BaselineSource::Files { files, name: None }, Arch::X86_64);
    ReadBack {
        format,
        baseline: baseline.unwrap_or_else(|error| panic!("{format}: {error}")),
        departures,
    }
}

impl ReadBack {
    /// What it allows and `other` does not, or the reverse, that no departure declares.
    fn undeclared(&self, other: &Posture, axes: &[Axis], is_allowed_here: bool) -> Vec<Probe> {
        let is_declared = |probe: &Probe| {
            self.departures.iter().any(|departure| match departure {
                Departure::Looser(scope) => is_allowed_here && probe.is_in(scope),
                Departure::Tighter(scope) => !is_allowed_here && probe.is_in(scope),
            })
        };
        let mut found = probes();
        found.retain(|probe| {
            axes.contains(&probe.axis())
                && probe.succeeds(&self.baseline.posture) == is_allowed_here
                && probe.succeeds(other) != is_allowed_here
                && !is_declared(probe)
        });
        found
    }

    #[track_caller]
    fn assert_is_approved(&self, reviewed: &Reviewed, axes: &[Axis]) {
        let (profile, Self { format, departures, .. }) = (reviewed.workspace.profile(), self);
        let mut beyond_the_old = self.undeclared(&profile.proposal.baseline.posture, axes, true);
        beyond_the_old
            .retain(|probe| !reviewed.relaxed.iter().any(|item| probe.is_granted_by(item)));
        for (what, probes) in [
            ("allows more than the profile", self.undeclared(&profile.posture, axes, true)),
            ("cuts off part of the profile", self.undeclared(&profile.posture, axes, false)),
            ("allows more than the baseline", beyond_the_old),
        ] {
            let first = &probes[..probes.len().min(6)];
            assert!(probes.is_empty(), "{format} {what}: {first:?}\ndeclared: {departures:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn applied_over_its_baseline_an_export_is_the_profile_and_never_looser(case in cases(&PLATFORMS)) {
        let (format, reviewed) = (case.deployment.format, case.review());
        // New flags take the place of the old command line.
        let under = if format == Format::DOCKER { &[] } else { reviewed.baseline_files.as_slice() };
        let applied = read_back(&reviewed, under, format);
        prop_assert!(applied.baseline.no_new_privileges);
        applied.assert_is_approved(&reviewed, &ALL_AXES);

        let before = &reviewed.workspace.proposal().baseline.mounts;
        for before in before.iter().filter(|mount| format != Format::SYSTEMD && !mount.options.is_empty()) {
            let after = applied.baseline.mounts.iter().find(|mount| mount.target == before.target).unwrap();
            let is_kept = |option| after.options.contains(option);
            prop_assert!(before.options.iter().all(is_kept), "{before:?}, then {after:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn over_a_baseline_of_any_platform_each_export_is_the_profile(case in cases(&PLATFORMS)) {
        let reviewed = case.review();
        // An export for the baseline's own platform states only what changes.
        let whole = PLATFORMS.into_iter().filter(|format| *format != case.deployment.format);
        let parts: [(Format, &[Axis]); 3] = [
            (Format::SECCOMP, &[Axis::Seccomp]),
            (Format::SPO, &[Axis::Seccomp]),
            (Format::CILIUM, &[Axis::Egress]),
        ];
        // The operator cannot state every condition, and refuses.
        let has_operator = reviewed.render(Format::SPO).is_ok();
        for (format, axes) in whole.map(|format| (format, &ALL_AXES[..])).chain(parts) {
            if has_operator || ![Format::SPO, Format::KUBERNETES].contains(&format) {
                read_back(&reviewed, &[], format).assert_is_approved(&reviewed, axes);
            }
        }
        // The packet describes and enforces nothing, and has no place for ports or conditions.
        let approved = reviewed.workspace.profile().posture;
        for format in [Format::YAML, Format::JSON] {
            let packet = read_back(&reviewed, &[], format);
            packet.assert_is_approved(&reviewed, &[Axis::Capabilities]);
            prop_assert!(packet.undeclared(&approved, &[Axis::Seccomp, Axis::Egress], false).is_empty());
            let paths = &packet.baseline.posture.filesystem.writable_paths;
            prop_assert_eq!(paths, &approved.filesystem.writable_paths);
        }
    }
}

/// The oracle sees a difference on each axis, and only a departure of the right kind and scope excuses it.
#[test]
fn an_undeclared_difference_is_found() {
    let open = |departures: &[Departure]| ReadBack {
        format: Format::YAML,
        baseline: Baseline::default(),
        departures: departures.iter().cloned().collect(),
    };
    for axis in ALL_AXES {
        let found =
            |departure| open(&[departure]).undeclared(&Posture::closed(), &[axis], true).len();
        assert!(
            found(Departure::Tighter(axis.into())) > 0
                && found(Departure::Looser(axis.into())) == 0
        );
    }
    let part = Departure::Looser((&crate::testing::path("/data")).into());
    let left = open(&[part]).undeclared(&Posture::closed(), &[Axis::Filesystem], true);
    assert!(
        left.iter().all(|probe| !matches!(probe, Probe::Write("/data/keys"))) && !left.is_empty()
    );
}
