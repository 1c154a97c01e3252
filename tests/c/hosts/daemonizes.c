/* A host that becomes a daemon first. That works because loading the library starts nothing. */
#include <fcntl.h>

#include "host.h"

/* An inherited descriptor cannot be close-on-exec, and the library's all are. */
static void check_nothing_started(void) {
  CHECK_EQ(count_threads(), 1);
  for (int fd = 0; fd < 1024; fd++) {
    int flags = fcntl(fd, F_GETFD);
    CHECK(flags == -1 || !(flags & FD_CLOEXEC));
  }
}

static void become_daemon(int report) {
  OK(daemon(0, 0));
  /* So that a failed check reaches the first process. */
  CHECK_EQ(dup2(report, 2), 2);
  check_nothing_started();
  use_library();
  CHECK(count_threads() > 1);
  CHECK_EQ(write(report, "worked", 6), 6);
  exit(0);
}

int main(void) {
  static char outcome[1 << 16];
  size_t length = 0;
  ssize_t count;
  int ends[2];
  pid_t child;

  check_nothing_started();
  OK(pipe(ends));
  /* daemon() ends its caller with 0, so this process stays behind to judge. */
  child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    OK(close(ends[0]));
    become_daemon(ends[1]);
  }
  OK(close(ends[1]));
  OK(reap(child));

  /* The pipe ends when the daemon has. */
  while ((count = read(ends[0], outcome + length, sizeof outcome - 1 - length)) > 0) length += (size_t)count;
  OK(count);
  if (strcmp(outcome, "worked") != 0) fprintf(stderr, "%s\n", outcome);
  OK(strcmp(outcome, "worked"));
  OK(close(ends[0]));
  return 0;
}
