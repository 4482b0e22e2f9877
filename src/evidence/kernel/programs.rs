//! `execve`: what a program brings with it, and where the runtime ends and the workload begins.

use super::Step;
use super::attributes::GROUP_MAY_RUN;
use super::credentials::{Credentials, Ids};
use super::names::Named;
use super::operation::{FileOperation, Naming, Operation};
use super::permissions::Access;
use super::run_phases::Course;
use super::task::edit;
use crate::catalog::CapabilitySet;
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::tree::{Mark, NodeId, SETGID, SETUID};

const RUNTIMES: &str = "runc crun youki podman conmon containerd-shim-runc-v2";
const ENGINE_CLIENTS: &str =
    "docker docker-compose nerdctl ctr crictl kubectl systemctl systemd-run";
/// These may be the image's own entry point, so they count as the workload.
const WRAPPERS: &str = "sudo su runuser setpriv gosu su-exec chroot nsenter unshare capsh";

fn is_among(name: &[u8], names: &str) -> bool {
    names.split(' ').any(|known| known.as_bytes() == name)
}

impl Step<'_, '_> {
    /// Whether a call of the runtime's shapes the state that the workload starts in.
    pub(super) fn bears_on_start(&self, operation: Operation) -> bool {
        use FileOperation::{ChangeDirectory, ChangeRoot, Execute};
        match operation {
            Operation::File(operation, _) => {
                matches!(operation, ChangeDirectory | ChangeRoot | Execute)
            }
            Operation::Process => {
                matches!(self.name(), "setns" | "pivot_root" | "prlimit64" | "setrlimit")
            }
            Operation::Descriptors => self.name() == "umask",
            Operation::Clone | Operation::Exit | Operation::Identity => true,
            _ => false,
        }
    }

    pub(super) fn execute(&mut self, naming: Naming) {
        if !self.call.succeeded() {
            return;
        }
        self.task.descriptors.borrow_mut().exec();
        let given = self.argument(naming.next() - 1).string().unwrap_or_default();
        let name = given.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        if self.task.is_set_up.get() {
            if !self.task.folders.get().is_in_container
                || is_among(name, RUNTIMES)
                || given.starts_with(b"/proc/self/")
            {
                return;
            }
            self.take_over();
        } else if self.starts_set_up(name, naming) {
            return;
        }
        let starts_as_root =
            self.machine.context.root_programs.iter().any(|root| root.as_bytes() == name);
        if starts_as_root && self.machine.run.programs_run == 0 {
            self.machine.settle_first_user(0);
        }
        self.machine.run.programs_run += 1;
        self.task.process.start.set(self.machine.run.programs_run);
        let own = self.own_program(naming);
        let program = own.map(Named::directly).or_else(|| self.resolve(naming));
        let named = own.or_else(|| Some(self.resolve(Naming { follows: false, ..naming })?.node));
        self.note_program(named, program.map(|program| program.node));
        self.task.process.program.set(program.map(|program| program.node));
        let mut from_file = CapabilitySet::NONE;
        if let Some(program) = program {
            self.search(program);
            self.check(program.node, Access::EXECUTE, "ran");
            self.note_use(program.node);
            self.machine.image.tree.mark(program.node, Mark::Run);
            self.take_ids_of(program.node);
            from_file = self.take_capabilities_of(program.node);
        }
        edit(&self.task.credentials, |credentials| credentials.exec(from_file));
        self.note_start(naming, named, program.map(|program| program.node));
        let Credentials { user, group, .. } = self.task.credentials.get();
        self.task
            .process
            .is_undumpable
            .set(user.real != user.effective || group.real != group.effective);
    }

    fn note_program(&mut self, named: Option<NodeId>, file: Option<NodeId>) {
        let (place, call, tree) = (self.place, self.call.syscall, &self.machine.image.tree);
        self.machine
            .ledger
            .life
            .programs
            .note(tree, named, || place.cite(Some(call), String::new()));
        self.note_code(file);
        if self.task.process.is_main.get() {
            let course = &mut self.machine.run.course;
            if self.machine.run.programs_run == 1 {
                course.program = named.map(|named| self.machine.image.tree.path(named));
            }
            course.start_loading();
        }
    }

    /// Whether this program only prepares the workload's start.
    fn starts_set_up(&mut self, name: &[u8], naming: Naming) -> bool {
        let is_first = self.machine.run.programs_run == 0;
        let is_attached = self.machine.ledger.signs.has(Sign::NoStart);
        let mut arguments =
            self.argument(naming.next()).members().filter_map(|member| member.string());
        // The recording runs `setpriv` first, to drop the CAP_SYS_PTRACE that only strace needs.
        let is_recording_aid = is_first
            && name == b"setpriv"
            && arguments.any(|argument| argument.to_ascii_lowercase().ends_with(b"-sys_ptrace"));
        if is_recording_aid || (is_among(name, RUNTIMES) && (is_first || is_attached)) {
            if is_attached {
                self.machine.disown_all();
            }
            self.discount_own_exec();
            self.machine.run.is_first_user_known = true;
            self.task.credentials.set(Credentials::new(0, Some(0)));
            self.task.is_set_up.set(true);
            self.task.process.is_main.set(false);
            self.machine.run.course = Course::new(true);
            edit(&self.task.folders, |folders| folders.is_in_container = is_recording_aid);
            return true;
        }
        if is_first && is_among(name, ENGINE_CLIENTS) {
            self.machine.ledger.signs.note(Sign::EngineClient, 0);
        } else if is_first && is_among(name, WRAPPERS) {
            let text = format!(
                "The trace starts in {}, whose needs count as the workload's. If the deployment \
                 does not run it, record without it.",
                String::from_utf8_lossy(name)
            );
            let citation = self.cite(String::new());
            self.machine.ledger.remark(None, text, citation);
        }
        false
    }

    fn discount_own_exec(&mut self) {
        let seen = &mut self.machine.ledger.calls[self.call.syscall.index()];
        seen.count = seen.count.saturating_sub(1);
        seen.citations.truncate(usize::try_from(seen.count).unwrap_or(usize::MAX));
    }

    /// Handles the runtime's `execve` of the workload. From here on, the task counts as the workload.
    fn take_over(&mut self) {
        let (stated, citation) = (&self.machine.context.stated, self.cite(String::new()));
        let mut credentials = self.task.credentials.get();
        if let Some(uid) = stated.user.filter(|uid| *uid != credentials.user.real) {
            credentials = self.machine.first_credentials(uid);
        }
        (credentials.has_own_users, credentials.no_new_privileges) = (false, false);
        self.task.credentials.set(credentials);
        self.task.is_set_up.set(false);
        self.task.process.is_main.set(self.machine.run.programs_run == 0);
        self.machine.note_call(self.call.syscall, self.place);
        self.task.descriptors.borrow_mut().close_range(&(0..=u32::MAX));
        edit(&self.task.folders, |folders| folders.root = NodeId::ROOT);
        let ledger = &mut self.machine.ledger;
        ledger.calls[self.call.syscall.index()].note(true, || citation.clone());
        ledger.behavior.user.get_or_insert(credentials.user.real);
        ledger.behavior.group.get_or_insert(credentials.group.real);
        let text = "The calls before the workload's execve belong to the runtime or to the \
            recording, and are left out.";
        ledger.remark(None, text.into(), citation);
    }

    fn take_ids_of(&mut self, program: NodeId) {
        let inode = *self.machine.image.tree.inode(program);
        // Where only a stat told the mode, the owner is all but always root.
        let uid = inode.has_bit(SETUID).then(|| inode.uid.unwrap_or(0));
        let gid = inode.gid.filter(|_| inode.has_bit(SETGID) && inode.has_bit(GROUP_MAY_RUN));
        if (uid.is_none() && gid.is_none()) || self.task.credentials.get().no_new_privileges {
            return;
        }
        self.machine.run.has_run_privileged_program = true;
        self.machine.assume_first_user();
        let mut credentials = self.task.credentials.get();
        let (user, group) = (credentials.user, credentials.group);
        let with = |ids: Ids, id: Option<u32>| id.map_or(ids, |id| ids.with_effective(id));
        credentials.set_user(with(user, uid));
        credentials.group = with(group, gid);
        self.task.credentials.set(credentials);
        if credentials.user != user || (credentials.group != group && user.effective != 0) {
            self.note_gain(program);
        }
    }

    /// The kernel refuses to run a file whose effective capabilities the bounding set lacks.
    fn take_capabilities_of(&mut self, program: NodeId) -> CapabilitySet {
        let Some(file) = self.machine.image.tree.file_capabilities.get(&program).copied() else {
            return CapabilitySet::NONE;
        };
        self.machine.run.has_run_privileged_program = true;
        self.machine.assume_first_user();
        for capability in file.permitted.iter().filter(|_| file.effective) {
            self.need_capability(capability, Rule::FileCapability, None, |image| {
                let path = image.tree.describe(program);
                (
                    path.clone(),
                    format!("ran {path}, which carries {capability} and does not start without it"),
                )
            });
        }
        if self.task.credentials.get().user.effective != 0 && !file.permitted.is_empty() {
            self.note_gain(program);
        }
        file.permitted
    }

    pub(super) fn note_gain(&mut self, program: NodeId) {
        let path = self.machine.image.tree.path(program);
        self.tally(|all| &mut all.privilege_gains, path.clone(), &path, Sign::ManyGains);
    }
}
