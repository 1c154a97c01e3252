/* A host that SIGPIPE would kill: writes to a peer that has gone must only fail. */
#include <signal.h>
#include <sys/socket.h>

#include "host.h"

static char block[1 << 20];

static void check_untouched(void) {
  struct sigaction action;
  sigset_t set;
  OK(sigaction(SIGPIPE, NULL, &action));
  CHECK(action.sa_handler == SIG_DFL);
  OK(pthread_sigmask(SIG_SETMASK, NULL, &set));
  CHECK(!sigismember(&set, SIGPIPE));
}

/* TCP takes sends until the peer's reset has come back. */
static void send_until_broken(uvt_stream_t *stream, size_t length) {
  int status;
  while ((status = finish(uvt_stream_send(stream, block, length))) == 0) {}
  CHECK(status == UVT_EPIPE || status == UVT_ECONNRESET);
  CHECK(finish(uvt_stream_send(stream, block, length)) < 0);
  uvt_stream_free(stream);
  check_untouched();
}

static void unix_pair(uvt_stream_t **writer, uvt_stream_t **reader) { OK(uvt_unix_pair(writer, reader)); }

static void pipe_pair(uvt_stream_t **writer, uvt_stream_t **reader) { OK(uvt_pipe(reader, writer)); }

/* Freeing alone would linger, and go on reading what the writer sends. */
static void hang_up(uvt_stream_t *reader) {
  int fd = uvt_stream_share_fd(reader);
  CHECK(fd >= 0);
  uvt_stream_free(reader);
  OK(close(fd));
}

static void break_pair(void (*make)(uvt_stream_t **, uvt_stream_t **)) {
  uvt_stream_t *writer, *reader;
  uvt_task_t *queued;
  int status;

  /* A small send may be written on this thread. */
  make(&writer, &reader);
  hang_up(reader);
  send_until_broken(writer, 1);

  /* A queued one is written by whoever drives the loop. */
  make(&writer, &reader);
  for (;;) {
    queued = uvt_stream_send(writer, block, sizeof block);
    status = uvt_task_wait(queued, 5);
    if (status == UVT_PENDING) break;
    OK(status);
    uvt_task_free(queued);
  }
  hang_up(reader);
  status = finish(queued);
  if (status == 0) {
    send_until_broken(writer, sizeof block);
    return;
  }
  CHECK(status == UVT_EPIPE || status == UVT_ECONNRESET);
  uvt_stream_free(writer);
  check_untouched();
}

static void break_adopted(int ends[2]) {
  uvt_stream_t *writer;
  OK(uvt_stream_from_fd(ends[1], &writer));
  OK(close(ends[0]));
  send_until_broken(writer, 1);
}

int main(void) {
  uvt_stream_t *output;
  sigset_t none;
  int ends[2];

  /* Both are inherited, and could hide the signal. */
  CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
  sigemptyset(&none);
  OK(pthread_sigmask(SIG_SETMASK, &none, NULL));

  break_pair(tcp_pair);
  break_pair(unix_pair);
  break_pair(pipe_pair);
  OK(pipe(ends));
  break_adopted(ends);
  OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  break_adopted(ends);

  /* As in `program | head`. */
  OK(pipe(ends));
  CHECK_EQ(dup2(ends[1], 1), 1);
  OK(close(ends[0]));
  OK(close(ends[1]));
  OK(uvt_stream_stdio(1, &output));
  send_until_broken(output, 1);
  return 0;
}
