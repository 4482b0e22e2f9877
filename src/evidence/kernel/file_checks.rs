//! Calls that neither open nor change a file, and are refused by its mode all the same.

use super::Step;
use super::effects::Intent;
use super::permissions::{Access, INDIRECT};
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{Kind, NodeId};

impl Step<'_, '_> {
    pub(super) fn check_file(&mut self) {
        if !self.call.succeeded() {
            return;
        }
        let (first, second) = (self.argument(0), self.argument(1));
        match self.name() {
            "statfs" => {
                // A program asks how much room there is where it means to write.
                if let Some(node) = self.look_up(first, true) {
                    self.note_check(node, Intent::Write);
                }
            }
            "inotify_add_watch" => {
                if let Some(node) = self.look_up(second, !self.argument(2).has("IN_DONT_FOLLOW")) {
                    self.check_by(INDIRECT, node, Access::READ, "watched");
                }
            }
            "fanotify_mark"
                if second.has("FAN_MARK_MOUNT") || second.has("FAN_MARK_FILESYSTEM") =>
            {
                self.need_plainly(Rule::WatchMount, None);
            }
            "fanotify_mark" => {}
            name @ ("listxattr" | "llistxattr") => drop(self.look_up(first, name == "listxattr")),
            name => {
                let node = self.look_up(first, name == "getxattr");
                let attribute = second.string().unwrap_or_default();
                if attribute.starts_with(b"trusted.") {
                    self.need_plainly(Rule::ReadTrustedAttribute, None);
                } else if let Some(node) = node.filter(|_| attribute.starts_with(b"user.")) {
                    self.check_by(INDIRECT, node, Access::READ, "read an attribute of");
                }
            }
        }
    }

    pub(super) fn look_up(&mut self, path: Value<'_>, follows: bool) -> Option<NodeId> {
        let named = self.glance(path, follows)?;
        self.search_by(INDIRECT, named);
        Some(named.node)
    }

    /// A successful `access`. Without the capability, an entry point's `[ -w /data ]` turns false.
    pub(super) fn test_access(&mut self, node: NodeId, mode: Value<'_>) {
        let user = self.task.credentials.get().user;
        // The kernel then tests the real user, whom the rest of the model does not follow.
        if user.real != user.filesystem && !self.argument(3).has("AT_EACCESS") {
            return;
        }
        let is_directory = self.machine.image.tree.inode(node).kind == Kind::Directory;
        let access = match Access(mode.bits() as u16 & 0o7) {
            Access(0) => return,
            access if is_directory && !access.includes(Access::WRITE) => {
                for part in
                    [Access::READ, Access::SEARCH].into_iter().filter(|part| access.includes(*part))
                {
                    self.check_by(INDIRECT, node, part, "tested its access to");
                }
                return;
            }
            access => access,
        };
        self.check_by(INDIRECT, node, access, "tested its access to");
    }
}
