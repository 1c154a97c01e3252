/* A TCP client in the blocking style: sends a line and prints the reply, all within one time limit.
 *
 *   cc client.c -o client $(pkg-config --cflags --libs uvtask)
 *   ./client 127.0.0.1 7000 hello 1000
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uvtask.h>

enum { MAX_LINE = 1 << 20 };

/* Gives -1 unless all of the text is a number from 0 to max. */
static long number(const char *text, long max) {
  char *end;
  long value = strtol(text, &end, 10);
  return end == text || *end || value < 0 || value > max ? -1 : value;
}

/* Waits for the task or the deadline, and says why if it did not succeed. One deadline serves every
 * step, where a uvt_task_timeout on each would let their times add up. */
static bool finish(const char *what, uvt_task_t *task, uvt_task_t *deadline) {
  uvt_task_t *both[] = {task, deadline};
  uvt_task_t *race = uvt_task_race(both, 2);
  uvt_task_wait(race, -1);
  uvt_task_free(race);

  int status = uvt_task_poll(task);
  if (status != 0)
    fprintf(stderr, "client: %s: %s\n", what, status == UVT_PENDING ? "timed out" : uvt_strerror(status));
  return status == 0;
}

int main(int argc, char **argv) {
  long port, timeout_ms;
  if (argc != 5 || (port = number(argv[2], 65535)) < 0 || (timeout_ms = number(argv[4], INT_MAX)) < 0) {
    fputs("usage: client HOST PORT LINE TIMEOUT_MS\n", stderr);
    return 1;
  }

  uvt_task_t *deadline = uvt_sleep((uint64_t)timeout_ms);
  uvt_task_t *connecting = uvt_tcp_connect(argv[1], (int)port);
  uvt_task_t *reading = NULL;
  uvt_stream_t *stream = NULL;
  char *reply = NULL;
  size_t length;
  bool ok = false;

  if (finish("connect", connecting, deadline) && uvt_task_take_stream(connecting, &stream) == 0) {
    /* Sends go out in order without their tasks, and if they fail, no reply comes. */
    uvt_task_free(uvt_stream_send(stream, argv[3], strlen(argv[3])));
    uvt_task_free(uvt_stream_send(stream, "\n", 1));
    reading = uvt_stream_read_line(stream, MAX_LINE);
    if (finish("read", reading, deadline) && uvt_task_take_bytes(reading, &reply, &length) == 0) {
      ok = fwrite(reply, 1, length, stdout) == length && putchar('\n') != EOF && fflush(stdout) == 0;
      if (!ok) perror("client: stdout");
    }
  }

  /* Every free ignores NULL, so one way out serves all cases. */
  uvt_free(reply);
  uvt_task_free(reading);
  uvt_stream_free(stream);
  uvt_task_free(connecting);
  uvt_task_free(deadline);
  return ok ? 0 : 1;
}
