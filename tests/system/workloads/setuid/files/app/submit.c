/* A setuid helper: queues a job in a spool that only root may write. */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 2) errx(2, "name one job");
    if (geteuid() != 0) errx(1, "the setuid bit had no effect");
    FILE *queue = fopen("/var/spool/jobs/queue", "a");
    if (!queue || fprintf(queue, "%d %s\n", getuid(), argv[1]) < 0 || fclose(queue)) err(1, "queue");
}
