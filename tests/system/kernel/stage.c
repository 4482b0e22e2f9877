/* stage KEPT UID own|shared COMMAND...
 *
 * Runs COMMAND among fresh files under /mnt, as UID, with only the capabilities in the mask KEPT.
 * It gets mounts, a network, IPC and a host name of its own, and with `own` its own processes too.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MUST(call) do { if ((call) < 0) { perror(#call); exit(99); } } while (0)

static void make(const char *path, mode_t mode, uid_t owner) {
    MUST(S_ISDIR(mode) ? mkdir(path, 0) : mknod(path, mode, 0));
    MUST(chown(path, owner, owner));
    MUST(chmod(path, mode & 07777));
}

/* The socket stays open through exec, so that someone is there to receive. */
static void make_socket(const char *path, int type) {
    struct sockaddr_un address = {AF_UNIX, ""};
    int fd = socket(AF_UNIX, type, 0);
    strcpy(address.sun_path, path);
    MUST(bind(fd, (struct sockaddr *)&address, sizeof address));
    if (type == SOCK_STREAM) MUST(listen(fd, 5));
    MUST(chown(path, 7, 7));
    MUST(chmod(path, 0600));
}

static void make_files(void) {
    MUST(mount("stage", "/mnt", "tmpfs", 0, "mode=755"));
    make("/mnt/own", S_IFREG | 0644, 0);
    make("/mnt/private", S_IFREG | 0600, 0);
    make("/mnt/frozen", S_IFREG | 0644, 0);
    make("/mnt/public", S_IFREG | 0644, 7);
    make("/mnt/secret", S_IFREG | 0700, 7);
    make("/mnt/setgid", S_IFREG | 02755, 7);
    make("/mnt/mine", S_IFDIR | 0755, 0);
    make("/mnt/mine/theirs", S_IFDIR | 0755, 7);
    make("/mnt/theirs", S_IFDIR | 0755, 7);
    make("/mnt/closed", S_IFDIR | 0700, 7);
    make("/mnt/closed/inside", S_IFREG | 0644, 0);
    make("/mnt/sticky", S_IFDIR | 01777, 7);
    make("/mnt/sticky/file", S_IFREG | 0666, 7);
    make_socket("/mnt/log", SOCK_DGRAM);
    make_socket("/mnt/control", SOCK_STREAM);
    MUST(setxattr("/mnt/own", "trusted.note", "x", 1, 0));
    int fd = open("/mnt/frozen", O_RDONLY | O_CLOEXEC), flags = FS_IMMUTABLE_FL;
    MUST(ioctl(fd, FS_IOC_SETFLAGS, &flags));
}

static void keep_only(unsigned long long kept, uid_t uid) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2];
    for (int bit = 0; bit <= CAP_LAST_CAP; bit++)
        if (!(kept >> bit & 1)) MUST(prctl(PR_CAPBSET_DROP, bit));
    if (uid == 0) return;
    MUST(prctl(PR_SET_KEEPCAPS, 1));
    MUST(setgroups(0, NULL));
    MUST(setgid(uid));
    MUST(setuid(uid));
    for (int half = 0; half < 2; half++)
        sets[half].effective = sets[half].permitted = sets[half].inheritable = kept >> (32 * half);
    MUST(syscall(SYS_capset, &header, sets));
    for (int bit = 0; bit <= CAP_LAST_CAP; bit++)
        if (kept >> bit & 1) MUST(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0, 0));
}

int main(int count, char **arguments) {
    if (count < 5) return 99;
    int own_pids = strcmp(arguments[3], "own") == 0 ? CLONE_NEWPID : 0, status;
    struct rlimit lockable = {65536, 65536}, none = {0, 0};
    MUST(unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | own_pids));
    if (fork() > 0) {
        MUST(wait(&status));
        return WIFEXITED(status) ? WEXITSTATUS(status) : 99;
    }
    MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    if (own_pids) MUST(mount("proc", "/proc", "proc", 0, NULL));
    make_files();
    MUST(setrlimit(RLIMIT_MEMLOCK, &lockable));
    MUST(setrlimit(RLIMIT_NICE, &none));
    MUST(setrlimit(RLIMIT_RTPRIO, &none));
    keep_only(strtoull(arguments[1], NULL, 16), atoi(arguments[2]));
    execvp(arguments[4], arguments + 4);
    perror(arguments[4]);
    return 99;
}
