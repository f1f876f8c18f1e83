/* Makes a known number of syscalls for each line on its input, and answers each with a line. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096 };
static pthread_barrier_t barrier;
static char *area;
static volatile long sink;

__attribute__((noinline)) static void discard_pages(int times, int advice) {
    for (int i = 0; i < times; i++) {
        area[0] = 1;
        sink += madvise(area, 2 * PAGE, advice);
    }
}

/* By CPU time, since a fixed number of rounds gives too few samples on a fast processor. */
__attribute__((noinline)) static void spin(long milliseconds) {
    for (clock_t end = clock() + milliseconds * CLOCKS_PER_SEC / 1000; clock() < end;)
        for (long i = 0; i < 10000000; i++) sink++;
}

__attribute__((noinline)) static void long_errand(void) { spin(600); sink++; }
__attribute__((noinline)) static void short_errand(void) { spin(200); sink++; }

static void *helper(void *unused) {
    for (;;) {
        pthread_barrier_wait(&barrier);
        discard_pages(300, MADV_FREE);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void known_calls(void) {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    discard_pages(1000, MADV_DONTNEED);
    for (int i = 0; i < 20; i++) {
        void *block = mmap(0, 3 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        munmap(mremap(block, 3 * PAGE, 5 * PAGE, MREMAP_MAYMOVE), 5 * PAGE);
    }
    sbrk(7 * PAGE);
    sbrk(-7 * PAGE);
    for (int i = 0; i < 77; i++) syscall(SYS_getppid);
}

int main(void) {
    char line[2];
    int to_child[2], from_child[2];
    pthread_t thread;
    free(malloc(1));
    area = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pipe(to_child) || pipe(from_child)) return 1;
    if (!fork()) { /* Like erl_child_setup: a child, whose calls are not the VM's. */
        close(to_child[1]);
        while (read(to_child[0], line, 1) == 1) {
            discard_pages(55, MADV_DONTNEED);
            sink = write(from_child[1], line, 1);
        }
        return 0;
    }
    pthread_barrier_init(&barrier, 0, 2);
    pthread_create(&thread, 0, helper, 0);
    while (write(1, "ready\n", 6) == 6 && read(0, line, 2) == 2) {
        if (line[0] == 'c') {
            sink = write(to_child[1], line, 1) + read(from_child[0], line, 1);
            known_calls();
        } else if (line[0] == 'f') {
            discard_pages(50000, MADV_DONTNEED);
        } else if (line[0] == 's') {
            long_errand();
            short_errand();
        }
    }
    return 0;
}
