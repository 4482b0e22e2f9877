/* acts NAME: does one act among the files that stage.c makes, and exits 1 if the kernel refuses.
 * With no name it lists them, each with its place. An act named free_… must need nothing.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sched.h>
#include <mqueue.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/fsuid.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/timerfd.h>
#include <sys/timex.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static struct act { const char *name, *place; void (*run)(void); } acts[200];
static int act_count, ready[2], done[2];
static char *program, buffer[4096];
static struct stat status;

#define ACT(where, name) \
    static void name(void); \
    __attribute__((constructor)) static void add_##name(void) { \
        acts[act_count++] = (struct act){#name, where, name}; \
    } \
    static void name(void)
/* Its effects end with its namespaces. */
#define HERE(name) ACT("here", name)
/* It touches the whole machine, depends on how that is set up, or takes CAP_SYS_RESOURCE, which hosts often lack. */
#define GUEST(name) ACT("guest", name)

static long ok(long result) {
    if (result < 0) _exit(1);
    return result;
}

static char *of(pid_t pid, const char *file) {
    static char path[99];
    sprintf(path, "/proc/%d/%s", pid, file);
    return path;
}

static void put(const char *path, const char *text) { ok(write(ok(open(path, O_WRONLY)), text, strlen(text))); }
static void get(const char *path) { ok(read(ok(open(path, O_RDONLY)), buffer, sizeof buffer)); }
static int udp(void) { return ok(socket(AF_INET, SOCK_DGRAM, 0)); }
static void set(int fd, int level, int option, int value) { ok(setsockopt(fd, level, option, &value, sizeof value)); }

static void linger(void) {
    ok(write(ready[1], "x", 1));
    _exit(read(done[0], buffer, 1) != 0);
}

/* A process that does `prepare`, and then lives as long as this one. */
static pid_t child(void (*prepare)(void)) {
    ok(pipe(ready));
    ok(pipe(done));
    pid_t pid = ok(fork());
    if (pid == 0) {
        close(done[1]);
        prepare();
        linger();
    }
    close(ready[1]);
    ok(read(ready[0], buffer, 1) - 1);
    return pid;
}

/* A process is dumpable again once it runs a program. */
static void start_afresh(void) {
    ok(dup2(ready[1], 100));
    ok(dup2(done[0], 101));
    ok(execl(program, program, "linger", NULL));
}

static void nothing(void) {}
static void other_user(void) { ok(setuid(7)); }
static void other_user_afresh(void) { other_user(); start_afresh(); }
static void other_group_afresh(void) { ok(setgid(7)); start_afresh(); }
static void undumpable(void) { ok(prctl(PR_SET_DUMPABLE, 0)); }
static void own_users(void) { ok(unshare(CLONE_NEWUSER)); }
static void others_memory(void) { other_user(); ok(shmget(1, 8, IPC_CREAT | 0600)); }

static void to_socket(int type, const char *path) {
    struct sockaddr_un address = {AF_UNIX, ""};
    int fd = ok(socket(AF_UNIX, type, 0));
    strcpy(address.sun_path, path);
    if (type == SOCK_STREAM) ok(connect(fd, (void *)&address, sizeof address));
    else ok(sendto(fd, "x", 1, 0, (void *)&address, sizeof address));
}

static void claim(uid_t uid, gid_t gid) {
    int pair[2];
    struct { struct cmsghdr head; struct ucred who; } control = {
        {CMSG_LEN(sizeof(struct ucred)), SOL_SOCKET, SCM_CREDENTIALS}, {getpid(), uid, gid}};
    struct iovec data = {"x", 1};
    ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    ok(sendmsg(pair[0], &(struct msghdr){NULL, 0, &data, 1, &control, sizeof control, 0}, 0));
}

static void bind_port(int port) {
    struct sockaddr_in address = {AF_INET, htons(port), {INADDR_ANY}, {0}};
    ok(bind(udp(), (void *)&address, sizeof address));
}

static void join(int protocol) {
    struct sockaddr_nl address = {AF_NETLINK, 0, 0, 1};
    ok(bind(ok(socket(AF_NETLINK, SOCK_RAW, protocol)), (void *)&address, sizeof address));
}

/* Netlink refuses in its answer. */
static void ask(int protocol, int type, const void *body, size_t size) {
    struct { struct nlmsghdr head; char body[200]; } message = {
        {NLMSG_LENGTH(size), type, NLM_F_REQUEST | NLM_F_ACK, 1, 0}, ""};
    int fd = ok(socket(AF_NETLINK, SOCK_RAW, protocol));
    memcpy(message.body, body, size);
    ok(send(fd, &message, message.head.nlmsg_len, 0));
    ok(recv(fd, &message, sizeof message, 0));
    if (message.head.nlmsg_type == NLMSG_ERROR) ok(((struct nlmsgerr *)message.body)->error);
}

static void change_flags(const char *path, int flags) {
    int fd = ok(open(path, O_RDONLY)), old;
    ok(ioctl(fd, FS_IOC_GETFLAGS, &old));
    ok(ioctl(fd, FS_IOC_SETFLAGS, &flags));
}

/* Files */
HERE(free_read) { get("/mnt/public"); }
HERE(free_access) { ok(access("/mnt/public", R_OK)); ok(access("/mnt/closed", F_OK)); }
HERE(free_chown) { ok(chown("/mnt/own", 0, 0)); }
HERE(free_fifo) { ok(mkfifo("/mnt/fifo", 0600)); }
HERE(read_secret) { get("/mnt/secret"); }
HERE(read_private) { get(getuid() ? "/mnt/private" : "/mnt/secret"); }
HERE(write_public) { put("/mnt/public", "x"); }
HERE(create_in_theirs) { ok(mkdir("/mnt/theirs/new", 0755)); }
HERE(look_into_closed) { ok(stat("/mnt/closed/inside", &status)); }
HERE(enter_closed) { ok(chdir("/mnt/closed")); }
HERE(touch_public) { ok(utimensat(AT_FDCWD, "/mnt/public", NULL, 0)); }
HERE(test_writable) { ok(faccessat(AT_FDCWD, "/mnt/theirs", W_OK, AT_EACCESS)); }
HERE(test_readable) { ok(access("/mnt/closed", R_OK | X_OK)); }
HERE(test_runnable) { ok(access("/mnt/secret", X_OK)); }
HERE(watch_closed) { ok(inotify_add_watch(ok(inotify_init()), "/mnt/closed", IN_CREATE)); }
HERE(measure_in_closed) { ok(statfs("/mnt/closed/inside", &(struct statfs){0})); }
HERE(list_attributes_in_closed) { ok(listxattr("/mnt/closed/inside", buffer, sizeof buffer)); }
HERE(send_to_theirs) { to_socket(SOCK_DGRAM, "/mnt/log"); }
HERE(connect_to_theirs) { to_socket(SOCK_STREAM, "/mnt/control"); }
HERE(give_away) { ok(chown("/mnt/own", 7, -1)); }
HERE(give_to_group) { ok(chown("/mnt/own", -1, 7)); }
HERE(give_away_and_chmod) { give_away(); ok(chmod("/mnt/own", 0600)); }
HERE(remove_from_sticky) { ok(unlink("/mnt/sticky/file")); }
HERE(label_sticky) { ok(setxattr("/mnt/sticky", "user.note", "x", 1, 0)); }
HERE(take_setgid) { ok(chown("/mnt/setgid", 0, 0)); }
HERE(link_setgid) { ok(link("/mnt/setgid", "/mnt/link")); }
HERE(exchange_with_theirs) { ok(renameat2(AT_FDCWD, "/mnt/own", AT_FDCWD, "/mnt/mine/theirs", RENAME_EXCHANGE)); }
HERE(reopen_given_pipe) {
    int ends[2];
    ok(pipe(ends));
    ok(fchown(ends[1], 7, 7));
    sprintf(buffer, "/proc/self/fd/%d", ends[1]);
    ok(open(buffer, O_WRONLY));
}
HERE(open_without_atime) { ok(open("/mnt/public", O_RDONLY | O_NOATIME)); }
HERE(set_no_atime) { ok(fcntl(ok(open("/mnt/public", O_RDONLY)), F_SETFL, O_NOATIME)); }
HERE(keep_setgid) {
    ok(chmod("/mnt/public", 02755));
    ok(stat("/mnt/public", &status));
    ok(status.st_mode & S_ISGID ? 0 : -1);
}
HERE(take_lease) { ok(fcntl(ok(open("/mnt/public", O_RDONLY)), F_SETLEASE, F_RDLCK)); }
HERE(make_device) { ok(mknod("/mnt/device", S_IFCHR | 0600, makedev(240, 0))); }
HERE(freeze) { change_flags("/mnt/own", FS_IMMUTABLE_FL); }
HERE(thaw) { change_flags("/mnt/frozen", 0); }
HERE(set_trusted) { ok(setxattr("/mnt/own", "trusted.note", "y", 1, 0)); }
HERE(get_trusted) { ok(getxattr("/mnt/own", "trusted.note", buffer, 9)); }
HERE(set_file_capability) {
    struct vfs_cap_data data = {VFS_CAP_REVISION_2, {{1, 0}, {0, 0}}};
    ok(setxattr("/mnt/own", "security.capability", &data, sizeof data, 0));
}
HERE(open_by_handle) {
    struct file_handle *handle = (void *)buffer;
    handle->handle_bytes = 128;
    ok(name_to_handle_at(AT_FDCWD, "/mnt/own", handle, &(int){0}, 0));
    ok(open_by_handle_at(ok(open("/mnt", O_RDONLY)), handle, O_RDONLY));
}
HERE(change_root) { ok(chroot("/mnt")); }

/* Identity */
HERE(free_setuid) { ok(setuid(0)); ok(setresgid(-1, getgid(), -1)); }
HERE(change_user) { other_user(); }
HERE(change_groups) { ok(setgroups(0, NULL)); }
HERE(change_file_user) { setfsuid(7); ok(setfsuid(7) == 7 ? 0 : -1); }
HERE(drop_bound) { ok(prctl(PR_CAPBSET_DROP, CAP_KILL)); }
HERE(keep_one) {
    struct __user_cap_data_struct sets[2] = {{0, 1 << CAP_KILL, 0}, {0, 0, 0}};
    ok(syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, sets));
}
HERE(free_claim) { claim(getuid(), getgid()); }
HERE(claim_user) { claim(7, getgid()); }
HERE(claim_group) { getgid(); claim(0, 7); }

/* Other processes */
HERE(free_inspect) { get(of(child(nothing), "environ")); }
HERE(free_inspect_self) { undumpable(); get(of(getpid(), "maps")); }
HERE(signal_other) { ok(kill(child(other_user), 0)); }
HERE(maps_of_other) { get(of(child(other_user_afresh), "maps")); }
HERE(environ_of_other) { get(of(child(other_user_afresh), "environ")); }
HERE(environ_of_undumpable_other) { get(of(child(other_user), "environ")); }
HERE(descriptor_of_other) { ok(readlink(of(child(other_user_afresh), "fd/100"), buffer, 99)); }
HERE(program_of_other) { ok(stat(of(child(other_user_afresh), "exe"), &status)); }
HERE(rollup_of_other) { get(of(child(other_user_afresh), "smaps_rollup")); }
HERE(maps_of_undumpable) { get(of(child(undumpable), "maps")); }
HERE(maps_of_other_group) { getgid(); get(of(child(other_group_afresh), "maps")); }
HERE(maps_of_thread) {
    pid_t pid = child(other_user_afresh);
    sprintf(buffer, "task/%d/maps", pid);
    get(of(pid, buffer));
}
HERE(futexes_of_other) { ok(syscall(SYS_get_robust_list, child(other_user), buffer, buffer + 8)); }
HERE(raise_score_of_other) { put(of(child(other_user_afresh), "oom_score_adj"), "1000"); }
HERE(slack_of_child) { put(of(child(nothing), "timerslack_ns"), "1000"); }
HERE(nice_of_other) { ok(setpriority(PRIO_PROCESS, child(other_user), 19)); }
HERE(io_priority_of_other) { ok(syscall(SYS_ioprio_set, 1, child(other_user), 3 << 13)); }
HERE(raise_priority) { ok(setpriority(PRIO_PROCESS, 0, -1)); }
HERE(renice_child_back) {
    pid_t pid = child(nothing);
    ok(setpriority(PRIO_PROCESS, pid, 19));
    ok(setpriority(PRIO_PROCESS, pid, 18));
}
HERE(leave_idle) {
    struct sched_param none = {0};
    ok(sched_setscheduler(0, SCHED_IDLE, &none));
    ok(sched_setscheduler(0, SCHED_OTHER, &none));
}
HERE(free_lock) { ok(mlock(buffer, 99)); }
HERE(lock_much) { getrlimit(RLIMIT_MEMLOCK, (void *)buffer); ok(mlock(malloc(1 << 20), 1 << 20)); }
HERE(map_locked) {
    ok(mmap(NULL, 9 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0) == MAP_FAILED ? -1 : 0);
}
HERE(find_others_memory) { child(others_memory); ok(shmget(1, 8, 0600)); }
HERE(attach_others_memory) { child(others_memory); ok(shmat(ok(shmget(1, 8, 0)), NULL, 0) == (void *)-1 ? -1 : 0); }
HERE(remove_others_memory) { child(others_memory); ok(shmctl(ok(shmget(1, 8, 0)), IPC_RMID, NULL)); }

/* Namespaces */
HERE(new_mounts) { ok(unshare(CLONE_NEWNS)); }
HERE(mount_scratch) { ok(mount("scratch", "/mnt/theirs", "tmpfs", 0, NULL)); }
HERE(name_host) { ok(sethostname("stage", 5)); }
HERE(enter_mounts) { ok(setns(ok(open("/proc/self/ns/mnt", O_RDONLY)), CLONE_NEWNS)); }
HERE(choose_pid) {
    struct clone_args how = {.exit_signal = SIGCHLD, .set_tid = (size_t) & (pid_t){500}, .set_tid_size = 1};
    if (ok(syscall(SYS_clone3, &how, sizeof how)) == 0) _exit(0);
    wait(NULL);
}
GUEST(free_own_users) { own_users(); ok(unshare(CLONE_NEWNS | CLONE_NEWUTS)); name_host(); }
GUEST(free_own_group) {
    getgid();
    own_users();
    put("/proc/self/setgroups", "deny");
    put("/proc/self/gid_map", "0 0 1");
}
GUEST(map_root) { own_users(); put("/proc/self/uid_map", "0 0 1"); }
GUEST(map_users) { put(of(child(own_users), "uid_map"), "0 100000 1000"); }
GUEST(map_root_and_users) { put(of(child(own_users), "uid_map"), "0 0 1\n1 100000 1000\n"); }
GUEST(map_group) { put(of(child(own_users), "gid_map"), "0 0 1"); }

/* Sockets. Nothing leaves the act's own network namespace. */
HERE(free_high_port) { bind_port(1024); set(udp(), SOL_SOCKET, SO_PRIORITY, 6); }
HERE(free_device) { ok(setsockopt(udp(), SOL_SOCKET, SO_BINDTODEVICE, "lo", 3)); }
HERE(free_read_links) {
    ask(NETLINK_ROUTE, RTM_GETLINK, &(struct ifinfomsg){.ifi_index = 1}, sizeof(struct ifinfomsg));
}
HERE(low_port) { bind_port(80); }
HERE(raw_socket) { ok(socket(AF_INET, SOCK_RAW, IPPROTO_ICMP)); }
HERE(mark) { set(udp(), SOL_SOCKET, SO_MARK, 1); }
HERE(source_route) { ok(setsockopt(udp(), SOL_IP, IP_OPTIONS, "\203\7\4\177\0\0\1\1", 8)); }
HERE(timed_sending) { ok(setsockopt(udp(), SOL_SOCKET, SO_TXTIME, (int[]){CLOCK_TAI, 0}, 8)); }
HERE(high_priority) { set(udp(), SOL_SOCKET, SO_PRIORITY, 7); }
HERE(transparent) { set(udp(), SOL_IP, IP_TRANSPARENT, 1); }
HERE(force_buffer) { set(udp(), SOL_SOCKET, SO_RCVBUFFORCE, 1 << 20); }
HERE(mark_and_force) { mark(); set(udp(), SOL_SOCKET, SO_DEBUG, 1); }
HERE(change_device) {
    int fd = udp();
    for (int turn = 0; turn < 2; turn++) ok(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3));
}
HERE(link_up) {
    struct ifinfomsg link = {.ifi_index = 1, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    ask(NETLINK_ROUTE, RTM_NEWLINK, &link, sizeof link);
}
HERE(queue_length) { ok(ioctl(udp(), SIOCSIFTXQLEN, &(struct ifreq){.ifr_name = "lo", .ifr_qlen = 9})); }
HERE(listen_to_all) { set(ok(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)), SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, 1); }
GUEST(hop_options) { ok(setsockopt(ok(socket(AF_INET6, SOCK_DGRAM, 0)), SOL_IPV6, IPV6_HOPOPTS, "\0\0\1\4\0\0\0", 8)); }
GUEST(busy_poll) { set(udp(), SOL_SOCKET, SO_PREFER_BUSY_POLL, 1); }
GUEST(watch_firewall) { join(NETLINK_NETFILTER); }
GUEST(key_socket) { ok(socket(AF_KEY, SOCK_RAW, 2)); }

/* Limits, and the machine */
GUEST(free_raise_score) { put("/proc/self/oom_score_adj", "500"); }
GUEST(lower_score) { put("/proc/self/oom_score_adj", "-500"); }
GUEST(raise_limit) {
    getrlimit(RLIMIT_MEMLOCK, (void *)buffer);
    ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){1 << 20, 1 << 20}));
}
GUEST(limit_of_other_group) { getgid(); ok(prlimit(child(other_group_afresh), RLIMIT_CORE, NULL, (void *)buffer)); }
GUEST(large_pipe) { ok(pipe(ready)); ok(fcntl(ready[0], F_SETPIPE_SZ, 4 << 20)); }
GUEST(long_queue) {
    ok(mq_open("/queue", O_CREAT | O_RDWR, 0600, &(struct mq_attr){.mq_maxmsg = 50, .mq_msgsize = 8}));
}
GUEST(real_time) { ok(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1})); }
GUEST(kernel_stack) { get("/proc/self/stack"); }
GUEST(watch_mount) {
    int fd = ok(fanotify_init(FAN_REPORT_FID, 0));
    ok(fanotify_mark(fd, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, FAN_OPEN, AT_FDCWD, "/mnt"));
}
GUEST(adjust_clock) { ok(adjtimex(&(struct timex){.modes = ADJ_ESTERROR})); }
GUEST(wake_alarm) { ok(timerfd_create(CLOCK_BOOTTIME_ALARM, 0)); }
GUEST(kernel_log) { ok(klogctl(10, NULL, 0)); }
GUEST(accounting_off) { ok(acct(NULL)); }
GUEST(reboot_key_off) { ok(reboot(RB_DISABLE_CAD)); }
GUEST(hang_up) { ok(setsid()); ok(vhangup()); }
GUEST(make_map) { ok(syscall(SYS_bpf, BPF_MAP_CREATE, &(union bpf_attr){{BPF_MAP_TYPE_LRU_HASH, 4, 4, 8}}, 72)); }
GUEST(kernel_memory) { ok(open("/proc/kcore", O_RDONLY)); }
GUEST(write_audit) { ask(NETLINK_AUDIT, AUDIT_USER, "test", 5); }
GUEST(control_audit) { ask(NETLINK_AUDIT, AUDIT_GET, "", 0); }
GUEST(read_audit) { join(NETLINK_AUDIT); }

int main(int count, char **arguments) {
    program = arguments[0];
    if (count > 1 && strcmp(arguments[1], "linger") == 0) {
        ready[1] = 100, done[0] = 101;
        linger();
    }
    for (struct act *act = acts; act < acts + act_count; act++) {
        if (count == 1) {
            printf("%s %s\n", act->name, act->place);
        } else if (strcmp(arguments[1], act->name) == 0) {
            act->run();
            return 0;
        }
    }
    return count == 1 ? 0 : 99;
}
