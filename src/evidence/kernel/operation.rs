//! Which calls need more than their name read, and where their arguments are.

use std::sync::LazyLock;

use super::run_phases::mapping_matters;
use crate::catalog::Syscall;
use crate::evidence::strace::value::Value;

/// Which arguments name a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Naming {
    pub descriptor: Option<u8>,
    pub path: Option<u8>,
    /// Whether a symlink in the last place is followed, unless a flag says not.
    pub follows: bool,
    /// The argument with `AT_*` flags.
    pub flags: Option<u8>,
}

impl Naming {
    const fn path(index: u8) -> Self {
        Self { descriptor: None, path: Some(index), follows: true, flags: None }
    }

    const fn at(index: u8) -> Self {
        Self { descriptor: Some(index), ..Self::path(index + 1) }
    }

    const fn itself(self) -> Self {
        Self { follows: false, ..self }
    }

    const fn flags(self, index: u8) -> Self {
        Self { flags: Some(index), ..self }
    }

    /// The index of the argument after the name.
    pub fn next(self) -> usize {
        self.path.or(self.descriptor).map_or(0, |index| usize::from(index) + 1)
    }
}

const PATH: Naming = Naming::path(0);
const AT: Naming = Naming::at(0);
pub const DESCRIPTOR: Naming = Naming { descriptor: Some(0), path: None, ..PATH };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileOperation {
    Open,
    Create,
    Stat,
    Look,
    ReadLink,
    MakeDirectory,
    MakeNode,
    MakeSymlink,
    Remove,
    Rename(Naming),
    Link(Naming),
    Truncate,
    ChangeMode,
    ChangeOwner,
    ChangeTimes,
    ChangeAttribute,
    ChangeDirectory,
    ChangeRoot,
    Execute,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// Only the name matters.
    Plain,
    File(FileOperation, Naming),
    /// A call that neither opens nor changes its file, and tells nothing of it.
    Check,
    /// `flock`.
    Lock,
    Close,
    Descriptors,
    /// `mmap`.
    Map,
    /// Signal handlers, sessions and the host name.
    Course,
    Clone,
    Exit,
    Identity,
    Socket,
    SocketOption,
    /// `write` and `writev`, which may be output or traffic.
    Write,
    Send,
    Receive,
    /// Signals, limits, priorities and IPC.
    Process,
    /// A call whose arguments alone say whether it is privileged.
    Administer,
}

static OPERATIONS: LazyLock<Vec<Operation>> =
    LazyLock::new(|| Syscall::all().map(|call| Operation::named(call.name())).collect());

impl Operation {
    /// A reference, since copying this odd size for every line stalls the processor.
    #[inline]
    pub fn of(call: Syscall) -> &'static Self {
        &OPERATIONS[call.index()]
    }

    /// `Plain` where the arguments alone show that the call changes nothing.
    #[inline]
    pub fn narrowed_by(&self, arguments: &[u8]) -> &Self {
        match self {
            Self::Map if !mapping_matters(Value(arguments).unnamed().0) => &Self::Plain,
            _ => self,
        }
    }

    /// False where `Machine::begin` settles nearly every call without its arguments being split.
    #[inline]
    pub fn mostly_matters(&self) -> bool {
        !matches!(self, Self::Plain | Self::Close | Self::Write | Self::Send | Self::Receive)
    }

    pub fn is_exec(self) -> bool {
        matches!(self, Self::File(FileOperation::Execute, _))
    }

    fn named(name: &str) -> Self {
        match name {
            "flock" => Self::Lock,
            "close" => Self::Close,
            "dup" | "dup2" | "dup3" | "fcntl" | "ioctl" | "close_range" | "umask" | "getcwd"
            | "pidfd_open" => Self::Descriptors,
            "clone" | "clone3" | "fork" | "vfork" => Self::Clone,
            "mmap" => Self::Map,
            "rt_sigaction" | "rt_sigtimedwait" | "signalfd" | "signalfd4" | "setsid" | "uname" => {
                Self::Course
            }
            "exit" | "exit_group" => Self::Exit,
            "setuid" | "setreuid" | "setresuid" | "setfsuid" | "setgid" | "setregid"
            | "setresgid" | "setfsgid" | "setgroups" | "getuid" | "geteuid" | "getresuid"
            | "getgid" | "getegid" | "getgroups" | "capget" | "capset" | "prctl" => Self::Identity,
            "socket" | "socketpair" | "bind" | "listen" | "connect" | "accept" | "accept4"
            | "getsockname" => Self::Socket,
            "setsockopt" | "getsockopt" => Self::SocketOption,
            "statfs" | "inotify_add_watch" | "fanotify_mark" | "getxattr" | "lgetxattr"
            | "fgetxattr" | "listxattr" | "llistxattr" => Self::Check,
            "write" | "writev" => Self::Write,
            "sendto" | "sendmsg" | "sendmmsg" => Self::Send,
            "read" | "readv" | "recvfrom" | "recvmsg" | "recvmmsg" => Self::Receive,
            "kill" | "tkill" | "tgkill" | "rt_sigqueueinfo" | "rt_tgsigqueueinfo"
            | "pidfd_send_signal" | "pidfd_getfd" | "ptrace" | "process_vm_readv"
            | "process_vm_writev" | "kcmp" | "prlimit64" | "setrlimit" | "getrlimit"
            | "setpriority" | "sched_setscheduler" | "sched_setattr" | "sched_setaffinity"
            | "mlock" | "mlock2" | "munlock" | "mlockall" | "shmget" | "semget" | "msgget"
            | "shmat" | "semop" | "semtimedop" | "msgsnd" | "msgrcv" | "shmctl" | "semctl"
            | "msgctl" | "mq_open" | "sched_setparam" | "get_robust_list" | "migrate_pages"
            | "process_madvise" | "unshare" | "setns" | "pivot_root" | "personality" => {
                Self::Process
            }
            "open_by_handle_at" | "init_module" | "finit_module" | "delete_module" | "iopl"
            | "ioperm" | "acct" | "mount" | "umount2" | "fsopen" | "fsmount" | "fspick"
            | "move_mount" | "mount_setattr" | "open_tree" | "sethostname" | "setdomainname"
            | "swapon" | "swapoff" | "quotactl" | "quotactl_fd" | "fanotify_init" | "reboot"
            | "kexec_load" | "kexec_file_load" | "settimeofday" | "clock_settime" | "adjtimex"
            | "clock_adjtime" | "vhangup" | "syslog" | "timer_create" | "timerfd_create"
            | "perf_event_open" | "bpf" | "ioprio_set" | "mbind" | "move_pages" | "userfaultfd"
            | "io_uring_enter" => Self::Administer,
            _ => {
                file_operation(name).map_or(Self::Plain, |(what, naming)| Self::File(what, naming))
            }
        }
    }
}

fn file_operation(name: &str) -> Option<(FileOperation, Naming)> {
    use FileOperation::*;
    Some(match name {
        "open" => (Open, PATH),
        "openat" | "openat2" => (Open, AT),
        "creat" => (Create, PATH),
        "stat" => (Stat, PATH),
        "lstat" => (Stat, PATH.itself()),
        "fstat" => (Stat, DESCRIPTOR),
        "newfstatat" => (Stat, AT.flags(3)),
        "statx" => (Stat, AT.flags(2)),
        "access" => (Look, PATH),
        "faccessat" | "faccessat2" => (Look, AT),
        "readlink" => (ReadLink, PATH.itself()),
        "readlinkat" => (ReadLink, AT.itself()),
        "mkdir" => (MakeDirectory, PATH.itself()),
        "mkdirat" => (MakeDirectory, AT.itself()),
        "mknod" => (MakeNode, PATH.itself()),
        "mknodat" => (MakeNode, AT.itself()),
        "symlink" => (MakeSymlink, Naming::path(1).itself()),
        "symlinkat" => (MakeSymlink, Naming::at(1).itself()),
        "unlink" | "rmdir" => (Remove, PATH.itself()),
        "unlinkat" => (Remove, AT.itself()),
        "rename" => (Rename(Naming::path(1).itself()), PATH.itself()),
        "renameat" | "renameat2" => (Rename(Naming::at(2).itself()), AT.itself()),
        "link" => (Link(Naming::path(1).itself()), PATH.itself()),
        "linkat" => (Link(Naming::at(2).itself()), AT.itself().flags(4)),
        "truncate" => (Truncate, PATH),
        "chmod" => (ChangeMode, PATH),
        "fchmod" => (ChangeMode, DESCRIPTOR),
        "fchmodat" => (ChangeMode, AT),
        "fchmodat2" => (ChangeMode, AT.flags(3)),
        "chown" => (ChangeOwner, PATH),
        "lchown" => (ChangeOwner, PATH.itself()),
        "fchown" => (ChangeOwner, DESCRIPTOR),
        "fchownat" => (ChangeOwner, AT.flags(4)),
        "utime" | "utimes" => (ChangeTimes, PATH),
        "futimesat" => (ChangeTimes, AT),
        "utimensat" => (ChangeTimes, AT.flags(3)),
        "setxattr" | "removexattr" => (ChangeAttribute, PATH),
        "lsetxattr" | "lremovexattr" => (ChangeAttribute, PATH.itself()),
        "fsetxattr" | "fremovexattr" => (ChangeAttribute, DESCRIPTOR),
        "setxattrat" | "removexattrat" => (ChangeAttribute, AT.flags(2)),
        "chdir" => (ChangeDirectory, PATH),
        "fchdir" => (ChangeDirectory, DESCRIPTOR),
        "chroot" => (ChangeRoot, PATH),
        "execve" => (Execute, PATH),
        "execveat" => (Execute, AT),
        _ => return None,
    })
}
