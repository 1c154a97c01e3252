/* What the host programs share. It compiles as C99 and as C++. */
#ifndef HOST_H
#define HOST_H

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <uvtask.h>

/* _exit, so that a leak report does not bury the failure. */
#define CHECK(condition)                                              \
  do {                                                                \
    if (!(condition)) {                                               \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      _exit(1);                                                       \
    }                                                                 \
  } while (0)

#define CHECK_EQ(actual, expected)                                          \
  do {                                                                      \
    long long actual_ = (actual), expected_ = (expected);                   \
    if (actual_ != expected_) {                                             \
      fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", __FILE__, __LINE__,  \
              #actual, actual_, expected_);                                 \
      _exit(1);                                                             \
    }                                                                       \
  } while (0)

#define OK(call) CHECK_EQ(call, 0)

static inline int count_entries(const char *path) {
  DIR *directory = opendir(path);
  struct dirent *entry;
  int count = 0;
  CHECK(directory);
  while ((entry = readdir(directory))) count += entry->d_name[0] != '.';
  closedir(directory);
  return count;
}

static inline int count_threads(void) { return count_entries("/proc/self/task"); }

/* Less the one that lists them. */
static inline int count_descriptors(void) { return count_entries("/proc/self/fd") - 1; }

/* The raw wait status, which is 0 only for a normal exit with 0. */
static inline int reap(pid_t child) {
  int status;
  while (waitpid(child, &status, 0) != child) CHECK_EQ(errno, EINTR);
  return status;
}

/* The rest calls the library by name, which a host that loads it cannot. */
#ifndef HOST_NOT_LINKED

/* Waits for the task, frees it, and gives its status. */
static inline int finish(uvt_task_t *task) {
  int status = uvt_task_wait(task, -1);
  uvt_task_free(task);
  return status;
}

static inline uvt_stream_t *finish_stream(uvt_task_t *task) {
  uvt_stream_t *stream;
  OK(uvt_task_wait(task, -1));
  OK(uvt_task_take_stream(task, &stream));
  uvt_task_free(task);
  return stream;
}

static inline void finish_text(uvt_task_t *task, const char *expected) {
  char *data;
  size_t length;
  OK(uvt_task_wait(task, -1));
  OK(uvt_task_take_bytes(task, &data, &length));
  CHECK_EQ(length, strlen(expected));
  OK(strcmp(data, expected));
  uvt_free(data);
  uvt_task_free(task);
}

static inline int port_of(const uvt_listener_t *listener) {
  uvt_addr_t address;
  OK(uvt_listener_local_addr(listener, &address));
  return address.port;
}

static inline void tcp_pair(uvt_stream_t **client, uvt_stream_t **server) {
  uvt_listener_t *listener;
  OK(uvt_tcp_listen("127.0.0.1", 0, &listener));
  *client = finish_stream(uvt_tcp_connect("127.0.0.1", port_of(listener)));
  *server = finish_stream(uvt_listener_accept(listener));
  uvt_listener_free(listener);
}

static inline void pass_text(uvt_stream_t *from, uvt_stream_t *to, const char *text) {
  OK(finish(uvt_stream_send(from, text, strlen(text))));
  finish_text(uvt_stream_read_exact(to, strlen(text)), text);
}

static inline int no_work(void *context) {
  (void)context;
  return 0;
}

/* Needs the loop, a timer and the pool. */
static inline void use_library(void) {
  uvt_stream_t *client, *server;
  tcp_pair(&client, &server);
  pass_text(client, server, "ping");
  pass_text(server, client, "pong");
  uvt_stream_free(client);
  uvt_stream_free(server);
  OK(finish(uvt_sleep(1)));
  OK(finish(uvt_queue_work(no_work, NULL)));
}

#endif
#endif
