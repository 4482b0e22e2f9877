//! A posture as lines that diff well.

use crate::catalog::Arch;
use crate::derive::describe_arguments;
use crate::input::visible;
use crate::posture::Posture;
use crate::review::Profile;

/// The baseline's side, then the profile's.
pub fn sides_for_diff(profile: &Profile<'_>) -> (String, String) {
    let (baseline, arch) = (&profile.proposal.baseline, profile.proposal.arch);
    (
        lines(&baseline.posture, baseline.no_new_privileges, arch),
        lines(&profile.posture, profile.granted.no_new_privileges(), arch),
    )
}

/// Seccomp comes last, since its hundreds of lines would bury the rest.
fn lines(posture: &Posture, no_new_privileges: bool, arch: Arch) -> String {
    let Posture { seccomp, capabilities, egress, filesystem } = posture;
    let mut lines = vec![format!("no-new-privileges: {no_new_privileges}"), "capabilities:".into()];
    lines.extend(capabilities.iter().map(|capability| format!("  {capability}")));
    lines.push(format!("egress: {}", egress.mode()));
    lines.extend(egress.destinations().map(|destination| format!("  {destination}")));
    lines.push(format!("root: {}", if filesystem.readonly { "read-only" } else { "writable" }));
    lines.extend(filesystem.writable_paths.iter().map(|path| format!("  writable {path}")));
    lines.extend(
        filesystem
            .readonly_paths
            .iter()
            .filter(|path| path.parent().is_some_and(|parent| filesystem.allows(&parent)))
            .map(|path| format!("  read-only {path}")),
    );
    lines.push(format!("seccomp, by default: {}", seccomp.default));
    lines.extend(seccomp.allowed_calls(arch).map(|call| {
        match describe_arguments(call, &seccomp.allowed(call)) {
            Some(limits) => format!("  {call} ({limits})"),
            None => format!("  {call}"),
        }
    }));
    lines.iter().map(|line| format!("{}\n", visible(line))).collect()
}
