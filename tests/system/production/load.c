// Mock peers, and clients that load a guard.
//
//   load serve                        a resolver that gives its own address for any name, and a server on port 80
//   load run MIX NAME COUNT           8 clients; MIX is lookups, connections or both. Prints a line of figures
//   load intrude RESOLVER             tries other names until its input ends, and prints how many
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CLIENTS = 8, HEADER = 12 };
static const char *ENGINE = "127.0.0.11", *mix, *name;
static const unsigned char APPROVED[] = "\3api\4load\4test";
static long each;

static struct sockaddr_in at(in_addr_t address, int port) {
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = address};
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

// A new socket for each, as libc has. Gives the first address, or 0. Nothing is asked twice.
static in_addr_t look_up(const char *resolver, const char *wanted, int patience) {
    unsigned char packet[512] = {rand(), rand(), 1, 0, 0, 1};
    size_t size = HEADER;
    for (const char *label = wanted; *label; label += strspn(label, ".")) {
        packet[size] = strcspn(label, ".");
        memcpy(packet + size + 1, label, packet[size]);
        label += packet[size];
        size += packet[size] + 1;
    }
    memcpy(packet + size, "\0\0\1\0\1", 5);
    struct sockaddr_in server = at(inet_addr(resolver), 53);
    struct pollfd own = {socket(AF_INET, SOCK_DGRAM, 0), POLLIN, 0};
    ssize_t got = connect(own.fd, (void *)&server, sizeof server) == 0 && write(own.fd, packet, size + 5) > 0 &&
                          poll(&own, 1, patience) == 1
                      ? read(own.fd, packet, sizeof packet)
                      : -1;
    close(own.fd);
    in_addr_t address = 0;
    if (got > HEADER && packet[7] > 0) memcpy(&address, packet + got - 4, 4);
    return address;
}

static int exchange(in_addr_t address) {
    struct sockaddr_in server = at(address, 80);
    char byte;
    int own = socket(AF_INET, SOCK_STREAM, 0);
    int worked = connect(own, (void *)&server, sizeof server) == 0 && read(own, &byte, 1) == 1;
    // A reset leaves no port waiting, so the test does not run out of them.
    setsockopt(own, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(own);
    return worked;
}

static void *client(void *lost) {
    int looks_up = strcmp(mix, "connections"), connects = strcmp(mix, "lookups");
    in_addr_t address = look_up(ENGINE, name, 4000);
    for (long done = 0; done < each; done++) {
        if (looks_up) address = look_up(ENGINE, name, 4000);
        *(long *)lost += !address || (connects && !exchange(address));
    }
    return NULL;
}

static int run(long count) {
    pthread_t threads[CLIENTS];
    long lost[CLIENTS] = {0}, all_lost = 0, clients = count < CLIENTS * 2 || getenv("ONE_CLIENT") ? 1 : CLIENTS;
    each = count / clients;
    double start = now();
    for (int one = 0; one < clients; one++) pthread_create(&threads[one], NULL, client, &lost[one]);
    for (int one = 0; one < clients; one++) pthread_join(threads[one], NULL), all_lost += lost[one];
    printf("%ld %ld %f\n", each * clients, all_lost, now() - start);
    return 0;
}

static int intrude(const char *resolver) {
    const char *names[] = {"secret.other.test", "secret.api.load.test", "load.test"};
    long tries = 0;
    for (struct pollfd input = {0, POLLIN, 0}; poll(&input, 1, 0) == 0; tries++)
        look_up(tries % 2 ? ENGINE : resolver, names[tries % 3], 1000);
    printf("%ld\n", tries);
    return 0;
}

static void *resolve(void *unused) {
    struct sockaddr_in own = at(0, 53), peer;
    int server = socket(AF_INET, SOCK_DGRAM, 0);
    in_addr_t address = inet_addr(getenv("ADDRESS"));
    if (bind(server, (void *)&own, sizeof own)) exit(1);
    for (unsigned char packet[600];;) {
        socklen_t length = sizeof peer;
        if (recvfrom(server, packet, 512, 0, (void *)&peer, &length) <= HEADER) continue;
        if (memcmp(packet + HEADER, APPROVED, sizeof APPROVED)) puts("another name"), fflush(stdout);
        size_t size = HEADER + strnlen((char *)packet + HEADER, 256) + 5;
        memcpy(packet + 2, "\x81\x80\0\1\0\1\0\0\0\0", 10);
        memcpy(packet + size, "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4", 12);
        memcpy(packet + size + 12, &address, 4);
        sendto(server, packet, size + 16, 0, (void *)&peer, length);
    }
    return unused;
}

static void *answer(void *listener) {
    for (char byte;;) {
        int peer = accept(*(int *)listener, NULL, NULL);
        if (write(peer, "k", 1) == 1) (void)!read(peer, &byte, 1);
        close(peer);
    }
    return NULL;
}

static int serve(void) {
    pthread_t thread;
    struct sockaddr_in own = at(0, 80);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&own, sizeof own) || listen(listener, 1024)) return 1;
    for (int one = 0; one < CLIENTS; one++) pthread_create(&thread, NULL, answer, &listener);
    resolve(NULL);
    return 0;
}

int main(int count, char **words) {
    if (count == 2) return serve();
    if (count == 3) return intrude(words[2]);
    mix = words[2], name = words[3];
    return run(atol(words[4]));
}
