/* Every part in a test of egress.
 *   agent peer ADDRESS...          answers on TCP and UDP ports 9000 and 9001 of each address
 *   agent work [PORT]              the workload: on PORT or 8000, does what a client asks and says how it went
 *   agent ask HOST REQUEST...      the client
 *   agent try REQUEST              does one thing itself
 * A request is "tcp HOST PORT", "udp HOST PORT", "write FILE" or "quit". */
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

static struct addrinfo *find(const char *host, const char *port, int type) {
    struct addrinfo hints = {.ai_socktype = type}, *found;
    return getaddrinfo(host, port, &hints, &found) ? NULL : found;
}

static int bound(const char *host, const char *port, int type) {
    struct addrinfo *at = find(host, port, type);
    int fd = socket(at->ai_family, type, 0), on = 1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(fd, at->ai_addr, at->ai_addrlen) || (type == SOCK_STREAM && listen(fd, 16))) {
        perror(host);
        _exit(1);
    }
    return fd;
}

static int connected(struct addrinfo *at, int seconds) {
    struct timeval patience = {.tv_sec = seconds};
    int fd = socket(at->ai_family, at->ai_socktype, 0);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, at->ai_addr, at->ai_addrlen) == 0) return fd;
    close(fd);
    return -1;
}

static int peer(int count, char **addresses) {
    struct pollfd fds[64];
    int n = 0;
    for (int i = 0; i < count * 4; i++) {
        int fd = bound(addresses[i / 4], i & 2 ? "9001" : "9000", i & 1 ? SOCK_DGRAM : SOCK_STREAM);
        fds[n++] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
    while (poll(fds, n, -1) > 0) {
        for (int i = 0; i < n; i++) {
            struct sockaddr_storage from;
            socklen_t length = sizeof from;
            char byte;
            if (!fds[i].revents) continue;
            int fd = i & 1 ? dup(fds[i].fd) : accept(fds[i].fd, NULL, NULL);
            recvfrom(fd, &byte, 1, 0, (struct sockaddr *)&from, &length);
            sendto(fd, "!", 1, MSG_NOSIGNAL, i & 1 ? (struct sockaddr *)&from : NULL, i & 1 ? length : 0);
            close(fd);
        }
    }
    return 1;
}

static const char *perform(const char *request) {
    char verb[8] = "", host[256] = "", port[8] = "", byte;
    sscanf(request, "%7s %255s %7s", verb, host, port);
    if (!strcmp(verb, "quit")) return "bye";
    if (!strcmp(verb, "write")) return close(open(host, O_WRONLY | O_CREAT, 0600)) ? "shut" : "open";
    struct addrinfo *at = find(host, port, strcmp(verb, "udp") ? SOCK_STREAM : SOCK_DGRAM);
    if (!at) return "unknown";
    int fd = connected(at, 10);
    int has_answered = fd >= 0 && write(fd, "?", 1) == 1 && read(fd, &byte, 1) == 1;
    close(fd);
    return has_answered ? "open" : "shut";
}

static int work(const char *port) {
    for (int listener = bound("0.0.0.0", port, SOCK_STREAM);;) {
        char request[300] = "";
        int client = accept(listener, NULL, NULL);
        const char *answer = read(client, request, sizeof request - 1) > 0 ? perform(request) : "";
        send(client, answer, strlen(answer), MSG_NOSIGNAL);
        close(client);
        if (!strcmp(answer, "bye")) return 0;
    }
}

static int ask(const char *host, int count, char **requests) {
    for (int i = 0; i < count; i++) {
        char answer[16] = "";
        int fd = -1;
        for (int tries = 0; fd < 0 && tries < 300; tries++) {
            struct addrinfo *at = find(host, "8000", SOCK_STREAM);
            while (at && at->ai_family != AF_INET) at = at->ai_next;
            if (!at || (fd = connected(at, 60)) < 0) poll(NULL, 0, 200);
        }
        if (write(fd, requests[i], strlen(requests[i])) < 0 || read(fd, answer, sizeof answer - 1) <= 0) return 1;
        dprintf(1, "%s: %s\n", requests[i], answer);
        close(fd);
    }
    return 0;
}

int main(int count, char **words) {
    if (count > 2 && !strcmp(words[1], "peer")) return peer(count - 2, words + 2);
    if (count > 2 && !strcmp(words[1], "ask")) return ask(words[2], count - 3, words + 3);
    if (count > 2 && !strcmp(words[1], "try")) return puts(perform(words[2])) < 0;
    return work(count > 2 ? words[2] : "8000");
}
