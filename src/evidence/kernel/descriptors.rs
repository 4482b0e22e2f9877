//! Calls on the descriptor table, and `fcntl` and `ioctl`.

use super::Step;
use super::descriptor_table::Opened;
use super::effects::Change;
use super::task::edit;
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;

/// /proc/sys/fs/pipe-max-size, unless the host changed it.
const USUAL_MOST_PIPE_BYTES: i64 = 1 << 20;

const NETWORK_REQUESTS: [&str; 12] = [
    "SIOCSIFFLAGS",
    "SIOCSIFADDR",
    "SIOCSIFNETMASK",
    "SIOCSIFMTU",
    "SIOCSIFHWADDR",
    "SIOCSIFNAME",
    "SIOCADDRT",
    "SIOCDELRT",
    "SIOCSARP",
    "SIOCBRADDBR",
    "SIOCBRADDIF",
    "TUNSETIFF",
];

const MORE_NETWORK_REQUESTS: [&str; 11] = [
    "SIOCADDMULTI",
    "SIOCBRDELBR",
    "SIOCBRDELIF",
    "SIOCDARP",
    "SIOCDELMULTI",
    "SIOCDIFADDR",
    "SIOCGMIIPHY",
    "SIOCSHWTSTAMP",
    "SIOCSIFBRDADDR",
    "SIOCSIFDSTADDR",
    "SIOCSIFTXQLEN",
];

impl Step<'_, '_> {
    pub(super) fn descriptors(&mut self) {
        let (first, second) = (self.argument(0), self.argument(1));
        match self.name() {
            "fcntl" => self.control_file(first, second),
            "ioctl" => self.control_device(first, second),
            _ if !self.call.succeeded() => {}
            "dup" | "dup2" | "dup3" => self.duplicate(first, self.argument(2).has("O_CLOEXEC")),
            "close_range" => {
                self.close_range(first.id().unwrap_or(0)..=second.id().unwrap_or(u32::MAX))
            }
            "umask" => {
                edit(&self.task.folders, |folders| folders.umask = first.bits() as u16 & 0o777)
            }
            "getcwd" => {
                if let Some(path) = first.string().filter(|path| path.starts_with(b"/")) {
                    let cwd = self.resolve_path(None, &path, true).node;
                    self.learn_cwd(cwd);
                }
            }
            _ => {
                if let Some((descriptor, pid)) =
                    self.call.result().and_then(Value::id).zip(first.id())
                {
                    self.task.open(descriptor, Opened::Process(pid), true);
                }
            }
        }
    }

    fn duplicate(&mut self, original: Value<'_>, closes_on_exec: bool) {
        let Some(copy) = self.call.result().and_then(Value::id) else { return };
        match original.id().and_then(|original| self.task.opened(original)) {
            Some(opened) => self.task.open(copy, opened, closes_on_exec),
            None => self.task.close(copy),
        }
    }

    fn close_range(&mut self, range: std::ops::RangeInclusive<u32>) {
        let mut table = self.task.descriptors.borrow_mut();
        if self.argument(2).has("CLOSE_RANGE_CLOEXEC") {
            table.close_range_on_exec(range);
        } else {
            table.close_range(&range);
        }
    }

    fn close_on_exec(&mut self, descriptor: Value<'_>, closes: bool) {
        if let Some(number) = descriptor.id() {
            self.task.descriptors.borrow_mut().close_on_exec(number, closes);
        }
    }

    fn control_file(&mut self, descriptor: Value<'_>, command: Value<'_>) {
        let value = self.argument(2);
        if command.is("F_SETFD") {
            self.close_on_exec(descriptor, value.has("FD_CLOEXEC"));
        } else if command.is_any(&["F_DUPFD", "F_DUPFD_CLOEXEC"]) {
            self.duplicate(descriptor, command.is("F_DUPFD_CLOEXEC"));
        } else if command.is("F_SETPIPE_SZ") && value.number() > Some(USUAL_MOST_PIPE_BYTES) {
            self.need_plainly(Rule::ExceedQuota, Some("the host's /proc/sys/fs/pipe-max-size"));
        } else if command.is("F_SETFL")
            && value.has("O_NOATIME")
            && let Some(file) = self.file_of(descriptor)
        {
            self.check_owner(file, Rule::SkipAccessTime, "set O_NOATIME on");
        } else if command.is("F_SETLEASE")
            && let Some(file) = self.file_of(descriptor)
        {
            self.check_owner(file, Rule::LeaseOtherUsersFile, "took a lease on");
        }
    }

    fn control_device(&mut self, descriptor: Value<'_>, request: Value<'_>) {
        // Terminal and socket queries are nearly all of them.
        if matches!(request.0, b"TCGETS" | b"FIONBIO" | b"FIONREAD" | b"TIOCGWINSZ") {
            return;
        }
        if request.is_any(&["FIOCLEX", "FIONCLEX"]) {
            self.close_on_exec(descriptor, request.is("FIOCLEX"));
        } else if request.is_any(&NETWORK_REQUESTS) {
            self.need_plainly(Rule::ConfigureNetwork, None);
        } else if request.is_any(&MORE_NETWORK_REQUESTS) {
            self.need_plainly(Rule::TuneNetwork, None);
        } else if request.is_any(&["FIFREEZE", "FITRIM", "TIOCCONS", "RNDADDENTROPY", "BLKRRPART"])
        {
            self.need_plainly(Rule::Administer, None);
        } else if request.is("RTC_SET_TIME") {
            self.need_plainly(Rule::SetClock, None);
        } else if request.is("FIBMAP") {
            self.need_plainly(Rule::RawIo, None);
        } else if request.is("FS_IOC_GETFLAGS") {
            self.machine.run.has_read_fixed_flags = has_fixed_flag(self.argument(2));
        } else if request.is("FS_IOC_SETFLAGS") {
            if has_fixed_flag(self.argument(2)) {
                self.need_plainly(Rule::ImmutableFlag, None);
            } else if self.machine.run.has_read_fixed_flags {
                self.need_plainly(Rule::ClearImmutableFlag, None);
            }
            if let Some(file) = self.file_of(descriptor).filter(|_| self.call.succeeded()) {
                self.check_owner(file, Rule::ActAsOwner, "changed the flags of");
                self.note_write(file, Change::Metadata);
            }
        }
    }
}

fn has_fixed_flag(flags: Value<'_>) -> bool {
    let flags = flags.members().next().unwrap_or_default();
    flags.has("FS_IMMUTABLE_FL") || flags.has("FS_APPEND_FL")
}
