//! System V objects and POSIX message queues.

use super::Step;
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::strace::value::Value;

const MOST_OBJECTS: usize = 4096;
/// fs.mqueue.msg_max, fs.mqueue.msgsize_max and kernel.msgmnb, unless the sandbox sets them.
const USUAL_MOST_MESSAGES: i64 = 10;
const USUAL_MOST_MESSAGE_BYTES: i64 = 8192;
const USUAL_MOST_QUEUE_BYTES: i64 = 16384;

impl Step<'_, '_> {
    pub(super) fn ipc(&mut self, name: &str) {
        let exceeds = |field, most| self.call.field(field).number() > Some(most);
        let command = self.argument(if name == "semctl" { 2 } else { 1 });
        let is_command = |names: &[&str]| {
            name.ends_with("ctl") && command.flags().any(|part| part.is_any(names))
        };
        if exceeds("mq_maxmsg", USUAL_MOST_MESSAGES)
            || exceeds("mq_msgsize", USUAL_MOST_MESSAGE_BYTES)
            || (is_command(&["IPC_SET"]) && exceeds("msg_qbytes", USUAL_MOST_QUEUE_BYTES))
        {
            self.need_plainly(
                Rule::EnlargeQueue,
                Some("the sandbox's fs.mqueue sysctls and kernel.msgmnb"),
            );
        }
        if name.ends_with("get") {
            return self.get_object(name);
        }
        let Some(mode) = self.mode_of_anothers(name, self.argument(0).id()) else { return };
        if is_command(&["IPC_RMID", "IPC_SET"]) {
            self.need_plainly(Rule::RemoveOtherUsersIpc, None);
        } else if mode & 0o006 != 0o006 {
            self.need_plainly(Rule::OtherUsersIpc, None);
        }
    }

    fn get_object(&mut self, name: &str) {
        let flags = self.argument(if name == "msgget" { 1 } else { 2 });
        if name == "shmget" && flags.has("SHM_HUGETLB") {
            self.need_plainly(Rule::LockMemory, Some("the host's vm.hugetlb_shm_group"));
        }
        let (id, mode) = (self.call.result().and_then(Value::id), flags.bits() as u16 & 0o777);
        let asked = (mode >> 6 | mode >> 3 | mode) & 0o007;
        if self.mode_of_anothers(name, id).is_some_and(|granted| asked & !granted != 0) {
            self.need_plainly(Rule::FindOtherUsersIpc, None);
        }
        let objects = &mut self.machine.run.ipc_objects;
        match id.filter(|_| flags.has("IPC_CREAT")) {
            Some(_) if objects.len() >= MOST_OBJECTS => self.sign(Sign::ManyObjects),
            Some(id) => {
                let maker = self.task.credentials.get().user.effective;
                objects.entry((name.as_bytes()[1], id)).or_insert((maker, mode));
            }
            None => {}
        }
    }

    /// The mode of an IPC object, if another user is known to have made it.
    fn mode_of_anothers(&self, call: &str, id: Option<u32>) -> Option<u16> {
        let (maker, mode) = self.machine.run.ipc_objects.get(&(call.as_bytes()[1], id?))?;
        (*maker != self.task.credentials.get().user.effective).then_some(*mode)
    }
}
