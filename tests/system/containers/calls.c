/* Makes calls that no service's profile has, and prints each one's error number. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void report(const char *what, long result) {
    printf("%s=%d\n", what, result < 0 ? errno : 0);
}

int main(void) {
    /* Docker's default profile allows these. */
    report("getsid", syscall(SYS_getsid, 0));
    report("netlink", socket(AF_NETLINK, SOCK_RAW, 0));
    report("personality_query", syscall(SYS_personality, 0xffffffff));
    /* It refuses these, which need no capability. */
    report("unshare", syscall(SYS_unshare, 0));
    report("vsock", socket(AF_VSOCK, SOCK_STREAM, 0));
    report("personality_no_aslr", syscall(SYS_personality, 0x40000));
    return 0;
}
