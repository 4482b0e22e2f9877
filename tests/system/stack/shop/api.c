// A service in an image with no shell, whose first process waits for every child that it has.
// Each request reaches every host in PEERS and writes in every folder in FOLDERS.
//   api             serve on port 8080
//   api HOST PORT   succeed if HOST takes a connection
#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t worker;

static void pass_on(int number) { kill(worker, number); }

static int reaches(const char *host, const char *port) {
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(host, port, &hints, &found)) return 0;
    int peer = socket(AF_INET, SOCK_STREAM, 0);
    struct timeval patience = {.tv_sec = 5};
    setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    int reached = !connect(peer, found->ai_addr, found->ai_addrlen);
    close(peer);
    freeaddrinfo(found);
    return reached;
}

static int reaches_peer(const char *host) { return reaches(host, "6379"); }

static int writes(const char *folder) {
    char path[256];
    snprintf(path, sizeof path, "%s/orders", folder);
    FILE *file = fopen(path, "a");
    return file && fputs("one more\n", file) >= 0 && !fclose(file);
}

static int for_each(const char *variable, int (*act)(const char *)) {
    char words[256], *rest = words;
    snprintf(words, sizeof words, "%s", getenv(variable));
    for (char *word; (word = strsep(&rest, ","));)
        if (!act(word)) return 0;
    return 1;
}

static int serve(void) {
    int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(8080)};
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) return 1;
    for (char request[4096];;) {
        int client = accept(listener, NULL, NULL);
        if (read(client, request, sizeof request) > 0) {
            int worked = for_each("PEERS", reaches_peer) && for_each("FOLDERS", writes);
            dprintf(client, "HTTP/1.0 %s\r\n\r\nordered\n", worked ? "200 OK" : "500 Failed");
        }
        close(client);
    }
}

int main(int count, char **words) {
    if (count == 3) return !reaches(words[1], words[2]);
    if (!(worker = fork())) return serve();
    signal(SIGTERM, pass_on);
    while (wait(NULL) > 0 || errno == EINTR) continue;
    return 0;
}
