/* Tries things that a hardened container must refuse, and prints how each went. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void report(const char *what, long result) {
    printf("%s=%d\n", what, result < 0 ? errno : 0);
}

int main(void) {
    int pair[2];
    report("call", syscall(SYS_memfd_create, "probe", 0));
    report("raw_socket", socket(AF_INET, SOCK_RAW, IPPROTO_ICMP));
    report("chown", pipe2(pair, 0) < 0 ? -1 : fchown(pair[0], 5, 5));
    report("write_root", open("/var/tmp/probe", O_WRONLY | O_CREAT, 0666));
    report("write_mount", open("/spare/probe", O_WRONLY | O_CREAT, 0666));
    return 0;
}
