/* A host that keeps its own poll(2) loop, and runs uvtask's callbacks from it: an interval's, and that
 * of work on the pool. Each tick also writes to a pipe, which stands for the host's own descriptors.
 *
 *   cc poll_host.c -o poll_host $(pkg-config --cflags --libs uvtask)
 *   ./poll_host
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uvtask.h>

struct ticker {
  uvt_timer_t *interval;
  int count;
  int fd;
};

static void check(int status, const char *what) {
  if (status >= 0) return;
  fprintf(stderr, "poll_host: %s: %s\n", what, uvt_strerror(status));
  exit(1);
}

static void on_tick(uvt_task_t *task, int status, void *context) {
  struct ticker *ticker = context;
  (void)task;
  check(status, "interval");
  printf("tick %d\n", ++ticker->count);
  if (write(ticker->fd, ".", 1) < 0) check(-errno, "write"); /* Any -errno is a code. */
  /* A task is one tick, so ask again for the next. */
  if (ticker->count < 3) check(uvt_task_then(uvt_timer_wait(ticker->interval), NULL, on_tick, ticker), "callback");
  else close(ticker->fd);
}

/* Runs on the pool, so it touches nothing that the host's thread changes. */
static int count_primes(void *context) {
  int limit = *(int *)context, count = 0;
  for (int n = 2; n < limit; n++) {
    int divisor = 2;
    while (divisor * divisor <= n && n % divisor != 0) divisor++;
    if (divisor * divisor > n) count++;
  }
  return count;
}

static void on_counted(uvt_task_t *task, int status, void *context) {
  int64_t count;
  (void)status; /* The take gives it too. */
  check(uvt_task_take_int(task, &count), "work");
  printf("work: %lld primes below %d\n", (long long)count, *(int *)context);
}

int main(void) {
  int ends[2], limit = 100000;
  if (pipe(ends) < 0) check(-errno, "pipe");
  struct ticker ticker = {.fd = ends[1]};
  check(uvt_interval_new(50, &ticker.interval), "interval");
  check(uvt_task_then(uvt_timer_wait(ticker.interval), NULL, on_tick, &ticker), "callback");
  check(uvt_task_then(uvt_queue_work(count_primes, &limit), NULL, on_counted, &limit), "callback");

  struct pollfd fds[] = {{.fd = ends[0], .events = POLLIN}, {.fd = uvt_poll_fd(NULL), .events = POLLIN}};
  check(fds[1].fd, "descriptor");
  int status = UVT_PENDING;
  while (fds[0].fd >= 0 || status == UVT_PENDING) {
    /* No timeout: the library's descriptor stands for its timers too. */
    if (poll(fds, 2, -1) < 0) {
      if (errno != EINTR) check(-errno, "poll");
      continue;
    }
    if (fds[0].revents) {
      char byte;
      if (read(ends[0], &byte, 1) == 1) puts("host: read a byte");
      else fds[0].fd = -1; /* The pipe has ended, and poll skips a negative descriptor. */
    }
    if (fds[1].revents) {
      status = uvt_run_nowait(NULL);
      check(status, "run");
    }
  }

  close(ends[0]);
  uvt_timer_free(ticker.interval);
  puts("done");
  return 0;
}
