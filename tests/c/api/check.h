/* Checks that say where they failed and exit with 1. Unlike assert, NDEBUG does not remove them. */

#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <uvtask.h>

#define FOREVER (-1)
#define AN_HOUR 3600000

#define HERE(expression) __FILE__, __LINE__, #expression
#define CHECK(condition) check(HERE(condition), (condition))
#define CHECK_CODE(call, code) check_code(HERE(call), (call), (code))
#define CHECK_OK(call) check_code(HERE(call), (call), 0)
#define CHECK_TEXT(text, expected) check_text(HERE(text), (text), (expected))

/* These wait for the task, and free it. */
#define CHECK_ENDS(task, code) check_code(HERE(task), finish(task), (code))
#define CHECK_DONE(task) check_code(HERE(task), finish(task), 0)
#define CHECK_BYTES(task, expected) check_bytes(HERE(task), (task), (expected))
#define CHECK_INT(task, expected) check_int(HERE(task), (task), (expected))

/* Runs every test, or only the one that the program's argument names. */
#define RUN(test) (argc < 2 || strcmp(argv[1], #test) == 0 ? test() : (void)0)

static inline void check(const char *file, int line, const char *what, bool holds) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s is false\n", file, line, what);
  exit(1);
}

static inline void check_code(const char *file, int line, const char *what, int code, int expected) {
  if (code == expected) return;
  fprintf(stderr, "%s:%d: %s gave %s (%d), not %s (%d)\n", file, line, what, uvt_err_name(code), code,
          uvt_err_name(expected), expected);
  exit(1);
}

static inline void check_text(const char *file, int line, const char *what, const char *text, const char *expected) {
  if (strcmp(text, expected) == 0) return;
  fprintf(stderr, "%s:%d: %s gave \"%s\", not \"%s\"\n", file, line, what, text, expected);
  exit(1);
}

static inline int finish(uvt_task_t *task) {
  int status = uvt_task_wait(task, FOREVER);
  uvt_task_free(task);
  return status;
}

static inline void check_bytes(const char *file, int line, const char *what, uvt_task_t *task, const char *expected) {
  char *data;
  size_t length;
  check_code(file, line, what, uvt_task_wait(task, FOREVER), 0);
  check_code(file, line, what, uvt_task_take_bytes(task, &data, &length), 0);
  check_text(file, line, what, data, expected);
  check(file, line, "length == strlen(expected)", length == strlen(expected));
  uvt_free(data);
  uvt_task_free(task);
}

static inline void check_int(const char *file, int line, const char *what, uvt_task_t *task, int expected) {
  int64_t number;
  check_code(file, line, what, uvt_task_wait(task, FOREVER), 0);
  check_code(file, line, what, uvt_task_take_int(task, &number), 0);
  if (number != expected) {
    fprintf(stderr, "%s:%d: %s gave %lld, not %d\n", file, line, what, (long long)number, expected);
    exit(1);
  }
  uvt_task_free(task);
}

static inline uvt_task_t *send_text(const uvt_stream_t *stream, const char *text) {
  return uvt_stream_send(stream, text, strlen(text));
}

static inline uint64_t now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

typedef struct {
  uvt_promise_t *promise;
  uvt_task_t *task;
} pending_t;

static inline pending_t pending(void) {
  pending_t made;
  CHECK_OK(uvt_promise_new(&made.promise, &made.task));
  return made;
}

static inline void resolve(uvt_promise_t *promise) {
  CHECK_OK(uvt_promise_resolve(promise, NULL));
  uvt_promise_free(promise);
}

/* A task that has succeeded already. */
static inline uvt_task_t *ready(void) {
  pending_t made = pending();
  resolve(made.promise);
  return made.task;
}

typedef struct {
  int calls;
  int status;
} record_t;

/* A callback whose context is a record_t. */
static inline void record(uvt_task_t *task, int status, void *context) {
  record_t *seen = context;
  CHECK_CODE(uvt_task_poll(task), status);
  seen->calls++;
  seen->status = status;
}

#endif
