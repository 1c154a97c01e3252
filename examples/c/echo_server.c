/* A TCP echo server: callbacks, backpressure, and a clean stop on SIGINT or SIGTERM.
 *
 *   cc echo_server.c -o echo_server $(pkg-config --cflags --libs uvtask)
 *   ./echo_server 127.0.0.1 7000    # Port 0 picks a free one.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <uvtask.h>

/* A connection has exactly one callback pending, so the one that fails may free it. */
struct connection {
  uvt_stream_t *stream;
  struct connection *next, **link;
};

/* Callbacks run one at a time, inside uvt_run, so these need no lock. */
static uvt_listener_t *listener;
static struct connection *connections;
static bool stopping;

static void check(int status, const char *what) {
  if (status >= 0) return;
  fprintf(stderr, "echo_server: %s: %s\n", what, uvt_strerror(status));
  exit(1);
}

static void drop(struct connection *c) {
  *c->link = c->next;
  if (c->next) c->next->link = c->link;
  uvt_stream_free(c->stream); /* What has been sent is still delivered. */
  free(c);
}

static void await(struct connection *c, uvt_task_t *task, uvt_callback_t callback) {
  check(uvt_task_then(task, NULL, callback, c), "callback");
}

static void on_read(uvt_task_t *task, int status, void *context);

static void on_writable(uvt_task_t *task, int status, void *context) {
  struct connection *c = context;
  (void)task;
  if (status < 0) drop(c);
  else await(c, uvt_stream_recv(c->stream), on_read);
}

static void on_read(uvt_task_t *task, int status, void *context) {
  struct connection *c = context;
  char *data;
  size_t length;
  if (status < 0 || uvt_task_take_bytes(task, &data, &length) < 0) {
    drop(c);
    return;
  }
  uvt_task_free(uvt_stream_send(c->stream, data, length));
  uvt_free(data);
  /* Backpressure: the next read waits for room, so a peer that does not read cannot fill memory. */
  await(c, uvt_stream_writable(c->stream), on_writable);
}

static void on_accept(uvt_task_t *task, int status, void *context) {
  uvt_stream_t *stream;
  (void)context;
  if (stopping) return;
  check(status, "accept");
  check(uvt_task_take_stream(task, &stream), "accept");
  check(uvt_task_then(uvt_listener_accept(listener), NULL, on_accept, NULL), "callback");

  struct connection *c = malloc(sizeof *c);
  if (!c) {
    uvt_stream_free(stream);
    return;
  }
  *c = (struct connection){.stream = stream, .next = connections, .link = &connections};
  if (c->next) c->next->link = &c->next;
  connections = c;
  await(c, uvt_stream_recv(stream), on_read);
}

static void on_signal(uvt_task_t *task, int status, void *context) {
  (void)task, (void)context;
  if (status < 0) return; /* The watcher was freed. */
  stopping = true;
  uvt_listener_close(listener);
  for (struct connection *c = connections; c; c = c->next) uvt_stream_close(c->stream);
}

static uvt_signal_t *watch(int number) {
  uvt_signal_t *watcher;
  check(uvt_signal_new(number, &watcher), "signal");
  check(uvt_task_then_unref(uvt_signal_recv(watcher), NULL, on_signal, NULL), "callback");
  return watcher;
}

int main(int argc, char **argv) {
  char *end = NULL;
  long port = argc == 3 ? strtol(argv[2], &end, 10) : -1;
  if (port < 0 || port > 65535 || end == argv[2] || *end) {
    fputs("usage: echo_server HOST PORT\n", stderr);
    return 1;
  }

  uvt_addr_t address;
  check(uvt_tcp_listen(argv[1], (int)port, &listener), "listen");
  check(uvt_listener_local_addr(listener, &address), "address");
  check(uvt_task_then(uvt_listener_accept(listener), NULL, on_accept, NULL), "callback");
  /* Before the announcement, as whoever reads that may signal at once. */
  uvt_signal_t *interrupt = watch(SIGINT), *terminate = watch(SIGTERM);
  printf("listening on %s:%d\n", address.host, address.port);
  fflush(stdout);

  check(uvt_run(NULL), "run");

  uvt_listener_free(listener);
  uvt_signal_free(interrupt);
  uvt_signal_free(terminate);
  uvt_run_nowait(NULL); /* The other signal's callback still holds its task. */
  if (uvt_drain(2000) < 0) fputs("echo_server: gave up on a peer that does not read\n", stderr);
  return 0;
}
