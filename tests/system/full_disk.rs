//! A disk that is really full: a small tmpfs in a mount namespace of the test's own.

use crate::support::Scratch;

#[test]
fn a_full_disk_is_a_clear_error_and_keeps_the_earlier_export() {
    let scratch = Scratch::with_copy_of("samples/batch-job");
    let script = "mkdir disk && mount -t tmpfs -o size=64k tmpfs disk
        sandbox-harden export batch-job.yaml --draft --output disk/profile.yaml
        cp disk/profile.yaml earlier.yaml
        head -c 64k /dev/zero > disk/filler || :
        ! sandbox-harden export batch-job.yaml --draft --format markdown --output disk/profile.yaml
        cmp disk/profile.yaml earlier.yaml";
    scratch.write("fill.sh", script);
    scratch.shell("unshare --mount sh -e fill.sh", &[]).exits(0).says("free some disk space");
}
