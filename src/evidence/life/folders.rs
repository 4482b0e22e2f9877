//! The folders that an image keeps for the workload's users, whether or not a recording wrote them.

use std::collections::BTreeSet;

use super::found_under;
use crate::evidence::alarms::{holds_a_trusted_place, is_trusted_place};
use crate::evidence::listing::Image;
use crate::evidence::tree::{Kind, Mark, NodeId, Origin, Tree, Zone};
use crate::evidence::writes::{is_code, is_obeyed};
use crate::evidence::{Behavior, Context, Ownership};
use crate::posture::AbsPath;

const MOST_FOLDERS: usize = 64;
/// How far into a folder of code its folders of data are looked for.
const MOST_DEPTH_IN_CODE: usize = 2;
/// The ids of accounts that people add. Lower ones belong to packages.
const ORDINARY_USERS: std::ops::Range<u32> = 1000..60_000;

/// Every system has these, for every user.
const COMMON: [&str; 5] = ["/tmp", "/var/tmp", "/run/lock", "/var/lock", "/var/crash"];
/// Programs list these to find work, and not code.
const QUEUES: [&str; 6] = ["/var/spool", "/var/mail", "/var/log", "/var/cache", "/run", "/tmp"];
/// A folder here is named after what it is a log or a copy of.
const RECORDS: [&str; 2] = ["/var/log", "/var/backups"];
/// By convention a class path, a plug-in path, a web root or a folder of settings.
const NAMES_FOR_CODE: &str = ".venv addons autodeploy bin certs cgi-bin classes conf config configs dags deployments \
    drivers etc ext extensions hooks htdocs html http jars lib lib64 libexec libs modules plugin plugins providers public \
    public_html sbin scripts settings static templates themes vendor venv web-inf webapps webroot www wwwroot";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Folder {
    pub ownership: Ownership,
    pub holds: Contents,
    /// It belongs to a user that the workload could become, and never did.
    pub is_another_users: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contents {
    Nothing,
    Files,
    /// Code, settings or web pages are in it, or are looked for in it.
    Code,
}

/// Whether its path alone says that what lies there is run, obeyed or served.
pub fn is_named_for_code(path: &AbsPath) -> bool {
    let text = path.as_str().to_lowercase();
    let mut names = text.strip_prefix("/var/lib/").unwrap_or(&text).split('/');
    let is_for_code =
        |name: &str| name.ends_with(".d") || NAMES_FOR_CODE.split(' ').any(|it| it == name);
    (names.any(is_for_code) && !RECORDS.iter().any(|records| path.is_within(records)))
        || is_trusted_place(path.as_str())
        || holds_a_trusted_place(path.as_str())
}

/// Whether a recording looked in an empty folder for code or settings, or it lies in a web root.
/// A program that only lists it may be looking for plug-ins.
pub(super) fn is_searched(tree: &Tree, folder: NodeId) -> bool {
    let is_sought = |node| tree.is_marked(node, Mark::Searched);
    let is_listed = || {
        let path = tree.path(folder);
        tree.is_marked(folder, Mark::Read) && !QUEUES.iter().any(|queue| path.is_within(queue))
    };
    tree.descendants(folder).chain([folder]).any(is_sought)
        || is_listed()
        || is_in_a_web_root(tree, folder)
}

fn is_in_a_web_root(tree: &Tree, folder: NodeId) -> bool {
    let is_front_page = |node| {
        let page = tree.name(node).strip_prefix(b"index.");
        tree.inode(node).origin == Origin::Listed
            && matches!(page, Some(b"html" | b"htm" | b"php" | b"jsp" | b"cgi"))
    };
    let mut above = tree.ancestors(folder).filter(|node| *node != NodeId::ROOT);
    above.any(|node| tree.children(node).any(is_front_page))
}

/// Who the workload ran as.
struct Users {
    ids: BTreeSet<u32>,
    groups: BTreeSet<u32>,
    changes_user: bool,
}

impl Users {
    fn of(behavior: &Behavior, image: &Image, Context { stated, deployed, .. }: &Context) -> Self {
        let first = stated.user.or(behavior.user).or(deployed.user);
        let later = behavior.activity.actors.keys().filter_map(|actor| actor.user);
        let mut ids = BTreeSet::from_iter(first.into_iter().chain(later));
        let changes_user = ids.remove(&0) && !ids.is_empty();
        // A service's own group usually has its user's number.
        let own = ids.iter().map(|uid| *image.primary_groups.get(uid).unwrap_or(uid));
        let first_group = stated.group.or(behavior.group).or(deployed.group);
        let groups = own.chain(first_group.filter(|_| first.is_some_and(|uid| uid != 0))).collect();
        Self { ids, groups, changes_user }
    }

    fn may_write(&self, Ownership { uid, gid, mode }: Ownership) -> bool {
        (self.ids.contains(&uid) && mode & 0o200 != 0)
            || (self.groups.contains(&gid) && mode & 0o020 != 0)
            || (!self.ids.is_empty() && mode & 0o002 != 0)
    }

    fn could_become_owner(&self, Ownership { uid, mode, .. }: Ownership) -> bool {
        self.changes_user && ORDINARY_USERS.contains(&uid) && mode & 0o200 != 0
    }
}

/// Notes the outermost such folders, from the top of the tree down.
pub fn find_folders(behavior: &mut Behavior, image: &Image, context: &Context) {
    let (users, tree) = (Users::of(behavior, image, context), &image.tree);
    if users.ids.is_empty() || !image.has_owners {
        return;
    }
    let mut level = vec![(NodeId::ROOT, 0)];
    let mut room = MOST_FOLDERS;
    while !level.is_empty() {
        let mut next = Vec::new();
        level.sort_by_cached_key(|(node, _)| tree.path(*node));
        for (node, depth_in_code) in level {
            let ownership = image.ownership(node).filter(|_| node != NodeId::ROOT);
            let is_own = ownership.is_some_and(|it| users.may_write(it));
            let Some(ownership) = ownership.filter(|it| is_own || users.could_become_owner(*it))
            else {
                next.extend(folders_in(tree, node).map(|child| (child, depth_in_code)));
                continue;
            };
            let path = tree.path(node);
            let is_written = path.ancestors().any(|above| behavior.writes.contains_key(above));
            if is_written || COMMON.contains(&path.as_str()) || tree.is_marked(node, Mark::Chroot) {
                continue;
            }
            let holds = contents(tree, node);
            // Beside its code lie its folders of data, and among its data its empty folders.
            if depth_in_code < MOST_DEPTH_IN_CODE && !is_trusted_place(path.as_str()) {
                let inner = folders_in(tree, node)
                    .filter(|child| holds == Contents::Code || !holds_files(tree, *child));
                next.extend(inner.map(|child| (child, depth_in_code + 1)));
            }
            let has_only_folders =
                holds == Contents::Nothing && tree.is_marked(node, Mark::HoldsListed);
            let is_more_code =
                depth_in_code > 0 && holds == Contents::Code && holds_files(tree, node);
            if room > 0 && !is_more_code {
                room -= 1;
                // An empty mount would hide the folders that it has.
                let holds = if has_only_folders { Contents::Files } else { holds };
                behavior
                    .life
                    .add_folder(path, Folder { ownership, holds, is_another_users: !is_own });
            }
        }
        level = next;
    }
}

fn folders_in(tree: &Tree, parent: NodeId) -> impl Iterator<Item = NodeId> {
    tree.children(parent).filter(|node| {
        let is_folder =
            tree.inode(*node).kind == Kind::Directory || tree.is_marked(*node, Mark::HoldsListed);
        is_folder && matches!(tree.zone(*node), Zone::Ordinary | Zone::System)
    })
}

fn listed_files(tree: &Tree, folder: NodeId) -> impl Iterator<Item = NodeId> {
    tree.descendants(folder).filter(|node| {
        let inode = tree.inode(*node);
        inode.origin == Origin::Listed && inode.kind != Kind::Directory
    })
}

fn holds_files(tree: &Tree, folder: NodeId) -> bool {
    listed_files(tree, folder).next().is_some() || found_under(tree, folder).is_some()
}

fn contents(tree: &Tree, folder: NodeId) -> Contents {
    let is_loaded = |node| {
        let name = tree.name(node);
        is_code(name)
            || tree.is_marked(node, Mark::Run)
            || (tree.is_marked(node, Mark::Read) && is_obeyed(name))
    };
    match holds_files(tree, folder) {
        true if tree.descendants(folder).any(is_loaded) => Contents::Code,
        true => Contents::Files,
        false if is_searched(tree, folder) => Contents::Code,
        false => Contents::Nothing,
    }
}
