//! The uses of a call that the margin's limits on its arguments would refuse.

use super::Step;
use super::attributes::is_fifo;

impl Step<'_, '_> {
    /// Sending to a new peer is left out, since that shows as egress.
    pub(super) fn note_powerful_use(&mut self) {
        let call = self.call.syscall;
        let is_harmless = match (call.harmless_requests(), call.name()) {
            (Some((index, requests)), _) => {
                // strace prints each name that a number has, as `BTRFS_IOC_CLONE or FICLONE`.
                let given = self.argument(index);
                let mut names = given.0.split(|byte| *byte == b' ');
                match given.number() {
                    Some(given) => requests.iter().any(|(_, number)| *number == given as u64),
                    None => {
                        names.any(|given| requests.iter().any(|(name, _)| name.as_bytes() == given))
                    }
                }
            }
            (_, "socketpair") => {
                self.argument(0).is("AF_UNIX") && matches!(self.argument(1).bits() & 0xf, 1 | 5)
            }
            (_, "mknod") => is_fifo(self.argument(1).bits()),
            (_, "mknodat") => is_fifo(self.argument(2).bits()),
            _ => true,
        };
        if !is_harmless {
            let place = self.place;
            let seen = self.machine.ledger.behavior.powerful_uses.entry(call).or_default();
            seen.note(true, || place.cite(Some(call), String::new()));
        }
    }
}
