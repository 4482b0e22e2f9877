//! An export, read back as a baseline, is the approved posture apart from the losses that it declares.

use std::fs;

use proptest::prelude::*;

use super::cases::{DIRECTORIES, Reviewed, cases};
use crate::baseline::{self, Baseline};
use crate::catalog::{Arch, Syscall};
use crate::export::Format;
use crate::input::{BaselineSource, NamedFile};
use crate::posture::{Axis, Egress, Posture, Relation};
use crate::testing::{path, seeded};

const ARCH: Arch = Arch::X86_64;
const PLATFORMS: [Format; 5] =
    [Format::Docker, Format::Compose, Format::Oci, Format::Kubernetes, Format::Systemd];
const ALL_AXES: [Axis; 4] = [Axis::Seccomp, Axis::Capabilities, Axis::Egress, Axis::Filesystem];

/// Reads the export after these files; with what it declared.
fn read_back(reviewed: &Reviewed, under: &[&str], format: Format) -> (Baseline, String) {
    let write = |format: Format| {
        let rendered = reviewed.workspace.render(format, true).unwrap();
        fs::write(reviewed.folder.path().join(format.file_name()), rendered.text).unwrap();
        rendered.limits.join(" ")
    };
    write(Format::Seccomp);
    let formats =
        if format == Format::Kubernetes { vec![format, Format::Spo] } else { vec![format] };
    let declared = formats.iter().map(|format| write(*format)).collect();
    let names = under.iter().copied().chain(formats.iter().map(|format| format.file_name()));
    let files = names.map(|name| NamedFile::new(reviewed.folder.path(), name)).collect();
    (
        baseline::load(&BaselineSource::Files { files, name: None }, ARCH)
            .unwrap_or_else(|error| panic!("{format}: {error}")),
        declared,
    )
}

#[track_caller]
fn assert_is_approved(
    axis: Axis,
    read: &Posture,
    approved: &Posture,
    declared: &str,
    format: Format,
) {
    let context = format!("{format}, {axis}\ndeclared: {declared}");
    match axis {
        Axis::Capabilities => assert_eq!(read.capabilities, approved.capabilities, "{context}"),
        Axis::Seccomp => {
            for call in Syscall::on(ARCH) {
                let (is, wanted) = (read.seccomp.allowed(call), approved.seccomp.allowed(call));
                assert!(wanted.within(&is), "{call} is lost: {context}");
                assert!(
                    is.within(&wanted)
                        || declared.split([' ', ',', '.']).any(|word| word == call.name()),
                    "{call} is gained: {context}"
                );
            }
        }
        Axis::Egress => {
            let may_lose = declared.contains("stay out of reach");
            let may_gain = ["NOT enforced", "NOT narrowed", "has no ports"]
                .iter()
                .any(|loss| declared.contains(loss));
            assert!(
                approved.egress.within(&read.egress) || may_lose,
                "{:?}: {context}",
                read.egress
            );
            assert!(
                read.egress.within(&approved.egress) || may_gain,
                "{:?}: {context}",
                read.egress
            );
            assert!(read.egress != Egress::Open || declared.contains("NOT enforced"), "{context}");
        }
        Axis::Filesystem => {
            for directory in DIRECTORIES.into_iter().chain(["/", "/etc"]).map(path) {
                let (is, wanted) =
                    (read.filesystem.allows(&directory), approved.filesystem.allows(&directory));
                let is_declared = |loss: &str| {
                    directory
                        .ancestors()
                        .any(|mount| declared.contains(&format!("mount at {mount} {loss}")))
                };
                assert!(
                    is || !wanted || is_declared("has no") || is_declared("must stay"),
                    "{directory} is lost: {context}"
                );
                assert!(
                    !is || wanted
                        || is_declared("stays writable")
                        || is_declared("has no")
                        || is_declared("must be"),
                    "{directory} is gained: {context}"
                );
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn applied_over_its_baseline_an_export_is_the_profile_and_never_looser(case in cases(&PLATFORMS)) {
        let (format, reviewed) = (case.deployment.format, case.review());
        // New flags take the place of the old command line.
        let under = if format == Format::Docker { &[] } else { reviewed.baseline_files.as_slice() };
        let (applied, declared) = read_back(&reviewed, under, format);
        let profile = reviewed.workspace.profile();
        prop_assert!(applied.no_new_privileges);
        for axis in ALL_AXES {
            assert_is_approved(axis, &applied.posture, &profile.posture, &declared, format);
            let is_relaxed = reviewed.relaxed.iter().any(|id| id.axis() == Some(axis));
            let relation = applied.posture.relation(&profile.proposal.baseline.posture, axis, ARCH);
            prop_assert!(is_relaxed || relation != Relation::Looser, "{format}, {axis}");
        }
        for before in profile.proposal.baseline.mounts.iter().filter(|mount| format != Format::Systemd && !mount.options.is_empty()) {
            let after = applied.mounts.iter().find(|mount| mount.target == before.target).unwrap();
            prop_assert!(before.options.iter().all(|option| after.options.contains(option)), "{before:?}, then {after:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn read_alone_each_export_is_the_profile(case in cases(&[Format::Docker])) {
        let reviewed = case.review();
        let approved = reviewed.workspace.profile().posture;
        let single_axes: [(Format, &[Axis]); 3] = [(Format::Seccomp, &[Axis::Seccomp]), (Format::Spo, &[Axis::Seccomp]), (Format::Cilium, &[Axis::Egress])];
        for (format, axes) in PLATFORMS.map(|format| (format, ALL_AXES.as_slice())).into_iter().chain(single_axes) {
            // The operator cannot state every condition, and says so.
            if matches!(format, Format::Spo | Format::Kubernetes) && reviewed.workspace.render(Format::Spo, true).is_err() {
                continue;
            }
            let (read, declared) = read_back(&reviewed, &[], format);
            axes.iter().for_each(|axis| assert_is_approved(*axis, &read.posture, &approved, &declared, format));
        }
        for format in [Format::Yaml, Format::Json] {
            let read = read_back(&reviewed, &[], format).0.posture;
            prop_assert!(read.seccomp.allowed_calls(ARCH).eq(approved.seccomp.allowed_calls(ARCH)));
            prop_assert_eq!((read.capabilities, read.filesystem.writable_paths), (approved.capabilities, approved.filesystem.writable_paths.clone()));
            prop_assert!(approved.egress.within(&read.egress));
        }
    }
}
