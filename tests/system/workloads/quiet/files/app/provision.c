/* Needs capabilities that no call names: each act below looks like an ordinary success. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) do { if ((call) < 0) err(1, #call); } while (0)

enum { APP = 1000 };

/* Changing the mode of a file that was given away takes FOWNER. Without FSETID the kernel
   clears the setgid bit and reports success. */
static void share_a_tool(void) {
    int tool;
    MUST(tool = open("/srv/shared/tool", O_WRONLY | O_CREAT | O_EXCL, 0600));
    MUST(fchown(tool, APP, APP));
    MUST(chmod("/srv/shared/tool", 02755));
    MUST(close(tool));
}

/* Signalling a child that runs as another user takes KILL. */
static void stop_a_worker(void) {
    int ready[2], worker;
    char byte = 0;
    MUST(pipe(ready));
    MUST(worker = fork());
    if (worker == 0) {
        MUST(setuid(APP));
        MUST(write(ready[1], &byte, 1));
        for (;;) pause();
    }
    MUST(close(ready[1]));
    if (read(ready[0], &byte, 1) != 1) errx(1, "the worker did not start");
    MUST(kill(worker, SIGTERM));
    MUST(waitpid(worker, 0, 0));
}

int main(void) {
    share_a_tool();
    stop_a_worker();
}
