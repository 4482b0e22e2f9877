//! Messages on Unix sockets that name their receiver, or claim a sender.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::Step;
use super::descriptor_table::Opened;
use super::permissions::{Access, INDIRECT};
use super::socket::Transport;
use super::task::Task;
use crate::evidence::rules::Rule;
use crate::evidence::strace::line::decimal;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::Mark;

static SIGNS: LazyLock<[Finder<'static>; 2]> =
    LazyLock::new(|| ["sun_path=\"", "cmsg_data={pid="].map(Finder::new));

fn is_unix(task: &Task, descriptor: Value<'_>) -> bool {
    match decimal(descriptor.0).1 {
        [b'<', note @ ..] if !note.starts_with(b"socket:") => note.starts_with(b"UNIX"),
        _ => matches!(
            descriptor.id().and_then(|number| task.opened(number)),
            Some(Opened::Socket(socket)) if socket.get().transport == Transport::Local
        ),
    }
}

#[inline]
pub fn may_matter(task: &Task, arguments: Value<'_>) -> bool {
    is_unix(task, arguments) && SIGNS.iter().any(|sign| sign.find(arguments.0).is_some())
}

impl Step<'_, '_> {
    /// False if the socket is of another family.
    pub(super) fn send_locally(&mut self) -> bool {
        if !is_unix(self.task, self.argument(0)) {
            return false;
        }
        if self.call.succeeded() {
            self.send_to_path(self.call.field("sun_path"));
            self.claim_sender(self.call.field("cmsg_data"));
        }
        true
    }

    fn send_to_path(&mut self, path: Value<'_>) {
        let Some(socket) = self.look_up(path, true) else { return };
        self.check_by(INDIRECT, socket, Access::WRITE, "sent to");
        self.note_socket_reached(socket);
        if !self.is_own_making(socket) {
            self.machine.image.tree.mark(socket, Mark::Used);
        }
    }

    fn claim_sender(&mut self, claimed: Value<'_>) {
        let who = self.task.credentials.get();
        if claimed.field("uid").id().is_some_and(|uid| !who.user.includes(uid)) {
            self.need_plainly(Rule::ClaimOtherUser, None);
        }
        if claimed.field("gid").id().is_some_and(|gid| !who.group.includes(gid)) {
            let doubt = (!who.is_group_known)
                .then_some("its group: state it under `runtime: {group: GID}`");
            self.need_plainly(Rule::ClaimOtherGroup, doubt);
        }
    }
}
