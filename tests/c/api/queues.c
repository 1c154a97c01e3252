/* Queues of callbacks, and the ways to run them. */

#include <poll.h>
#include <pthread.h>
#include <sched.h>

#include "check.h"

static uvt_queue_t *new_queue(void) {
  uvt_queue_t *queue;
  CHECK_OK(uvt_queue_new(&queue));
  return queue;
}

static bool is_readable(int fd, int timeout_ms) {
  struct pollfd entry = {fd, POLLIN, 0};
  int count = poll(&entry, 1, timeout_ms);
  CHECK(count >= 0);
  return count == 1;
}

static void an_empty_queue_returns_at_once(void) {
  CHECK_OK(uvt_run(NULL));
  CHECK_OK(uvt_run_nowait(NULL));
}

static void count_down(uvt_task_t *task, int status, void *left) {
  (void)task;
  CHECK_OK(status);
  if (--*(int *)left > 0) CHECK_OK(uvt_task_then(uvt_sleep(1), NULL, count_down, left));
}

static void a_run_includes_what_callbacks_add(void) {
  int left = 5;
  CHECK_OK(uvt_task_then(ready(), NULL, count_down, &left));
  CHECK_OK(uvt_run(NULL));
  CHECK(left == 0);
}

static void nowait_runs_only_what_is_ready(void) {
  pending_t p = pending();
  record_t now = {0}, later = {0};
  CHECK_OK(uvt_task_then(p.task, NULL, record, &later));
  CHECK_OK(uvt_task_then(ready(), NULL, record, &now));
  CHECK_CODE(uvt_run_nowait(NULL), UVT_PENDING);
  CHECK(now.calls == 1 && later.calls == 0);
  resolve(p.promise);
  CHECK_OK(uvt_run_nowait(NULL));
  CHECK(now.calls == 1 && later.calls == 1);
}

static void record_and_stop(uvt_task_t *task, int status, void *seen) {
  record(task, status, seen);
  CHECK_OK(uvt_stop(NULL));
}

static void a_stop_leaves_the_rest_pending(void) {
  record_t seen = {0};
  for (int i = 0; i < 2; i++) CHECK_OK(uvt_task_then(ready(), NULL, record_and_stop, &seen));
  CHECK_OK(uvt_stop(NULL));
  CHECK_CODE(uvt_run(NULL), UVT_PENDING);
  CHECK(seen.calls == 0);
  CHECK_CODE(uvt_run(NULL), UVT_PENDING);
  CHECK(seen.calls == 1);
  CHECK_OK(uvt_run(NULL));
  CHECK(seen.calls == 2);
}

static void *stop_it(void *queue) {
  CHECK_OK(uvt_stop(queue));
  return NULL;
}

static void another_thread_stops_a_run(void) {
  uvt_queue_t *queue = new_queue();
  record_t seen = {0};
  CHECK_OK(uvt_task_then(uvt_sleep(AN_HOUR), queue, record, &seen));
  for (int round = 0; round < 50; round++) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, stop_it, queue));
    CHECK_CODE(uvt_run(queue), UVT_PENDING);
    CHECK(!pthread_join(thread, NULL));
  }
  CHECK_OK(uvt_queue_free(queue));
  CHECK(seen.calls == 1 && seen.status == UVT_ECANCELED);
}

static void unref_callbacks_run_but_hold_nothing(void) {
  pending_t p = pending();
  record_t unref = {0}, held = {0};
  CHECK_OK(uvt_task_then_unref(p.task, NULL, record, &unref));
  CHECK_OK(uvt_run(NULL));
  CHECK_OK(uvt_run_nowait(NULL));
  CHECK(unref.calls == 0);
  resolve(p.promise);
  CHECK_OK(uvt_task_then(uvt_sleep(2), NULL, record, &held));
  CHECK_OK(uvt_run(NULL));
  CHECK(unref.calls == 1 && held.calls == 1);
}

typedef struct {
  pthread_t thread;
  int calls;
} owner_t;

static void count_on_owner(uvt_task_t *task, int status, void *context) {
  owner_t *owner = context;
  (void)task;
  CHECK_OK(status);
  CHECK(pthread_equal(owner->thread, pthread_self()));
  owner->calls++;
}

static void *run_own_queue(void *unused) {
  uvt_queue_t *queue = new_queue();
  owner_t owner = {pthread_self(), 0};
  for (int i = 0; i < 200; i++) CHECK_OK(uvt_task_then(uvt_sleep(i % 10), queue, count_on_owner, &owner));
  CHECK_OK(uvt_run(queue));
  CHECK(owner.calls == 200);
  CHECK_OK(uvt_queue_free(queue));
  return unused;
}

static void each_thread_runs_only_its_own_callbacks(void) {
  pthread_t threads[2];
  record_t seen = {0};
  CHECK_OK(uvt_task_then(ready(), NULL, record, &seen));
  for (int i = 0; i < 2; i++) CHECK(!pthread_create(&threads[i], NULL, run_own_queue, NULL));
  for (int i = 0; i < 2; i++) CHECK(!pthread_join(threads[i], NULL));
  CHECK(seen.calls == 0);
  CHECK_OK(uvt_run(NULL));
  CHECK(seen.calls == 1);
}

static void the_descriptor_is_readable_while_there_is_work(void) {
  uvt_queue_t *queue = new_queue();
  pending_t p = pending();
  record_t seen = {0};
  int fd = uvt_poll_fd(queue);
  CHECK(fd >= 0 && fd == uvt_poll_fd(queue));
  CHECK(!is_readable(fd, 0));
  CHECK_OK(uvt_task_then(p.task, queue, record, &seen));
  CHECK_CODE(uvt_run_nowait(queue), UVT_PENDING);
  CHECK(!is_readable(fd, 5));
  resolve(p.promise);
  CHECK(is_readable(fd, FOREVER));
  CHECK(is_readable(fd, 0));
  CHECK_OK(uvt_run_nowait(queue));
  CHECK(seen.calls == 1 && !is_readable(fd, 0));
  CHECK_OK(uvt_queue_free(queue));
}

static void the_descriptor_alone_drives_timers_and_reads(void) {
  uvt_queue_t *queue = new_queue();
  uvt_stream_t *reader, *writer;
  record_t seen = {0};
  CHECK_OK(uvt_pipe(&reader, &writer));
  CHECK_OK(uvt_task_then(uvt_sleep(10), queue, record, &seen));
  CHECK_OK(uvt_task_then(uvt_stream_recv(reader), queue, record, &seen));
  int fd = uvt_poll_fd(queue);
  while (seen.calls < 1 && is_readable(fd, FOREVER)) CHECK_CODE(uvt_run_nowait(queue), UVT_PENDING);
  uvt_task_free(send_text(writer, "x"));
  while (seen.calls < 2 && is_readable(fd, FOREVER)) CHECK(uvt_run_nowait(queue) >= 0);
  CHECK_OK(seen.status);
  CHECK_OK(uvt_queue_free(queue));
  uvt_stream_free(reader);
  uvt_stream_free(writer);
}

static void find_it_busy(uvt_task_t *task, int status, void *queue) {
  (void)task;
  CHECK_OK(status);
  CHECK_CODE(uvt_run(queue), UVT_EBUSY);
  CHECK_CODE(uvt_run_nowait(queue), UVT_EBUSY);
  CHECK_CODE(uvt_queue_free(queue), UVT_EBUSY);
  CHECK_DONE(uvt_sleep(1));
}

static void a_running_queue_is_busy(void) {
  uvt_queue_t *queue = new_queue();
  record_t seen = {0};
  CHECK_OK(uvt_task_then(ready(), queue, find_it_busy, queue));
  CHECK_OK(uvt_task_then(uvt_sleep(5), queue, record, &seen));
  CHECK_OK(uvt_run(queue));
  CHECK(seen.calls == 1 && seen.status == 0);
  CHECK_OK(uvt_queue_free(queue));
}

static bool has_returned;

static int work_until_cancelled(void *begun) {
  resolve(begun);
  while (!uvt_is_cancelled()) sched_yield();
  has_returned = true;
  return 0;
}

static void freeing_a_queue_cancels_and_waits_for_work(void) {
  uvt_queue_t *queue = new_queue();
  pending_t begun = pending();
  record_t work = {0}, unref = {0};
  CHECK_OK(uvt_task_then(uvt_queue_work(work_until_cancelled, begun.promise), queue, record, &work));
  CHECK_OK(uvt_task_then_unref(uvt_sleep(AN_HOUR), queue, record, &unref));
  CHECK_DONE(begun.task);
  CHECK_OK(uvt_queue_free(queue));
  CHECK(has_returned);
  CHECK(work.calls == 1 && work.status == UVT_ECANCELED);
  CHECK(unref.calls == 1 && unref.status == UVT_ECANCELED);
}

enum { RACES = 2000 };
static pending_t races[RACES];

static void *resolve_all(void *unused) {
  for (int i = 0; i < RACES; i++) resolve(races[i].promise);
  return unused;
}

static void *cancel_all(void *unused) {
  for (int i = RACES - 1; i >= 0; i--) CHECK_OK(uvt_task_cancel(races[i].task));
  return unused;
}

static void a_callback_comes_once_when_cancel_races_the_end(void) {
  static record_t seen[RACES];
  pthread_t resolver, canceller;
  for (int i = 0; i < RACES; i++) {
    races[i] = pending();
    CHECK_OK(uvt_task_then(uvt_task_ref(races[i].task), NULL, record, &seen[i]));
  }
  CHECK(!pthread_create(&resolver, NULL, resolve_all, NULL));
  CHECK(!pthread_create(&canceller, NULL, cancel_all, NULL));
  CHECK_OK(uvt_run(NULL));
  CHECK(!pthread_join(resolver, NULL) && !pthread_join(canceller, NULL));
  CHECK_OK(uvt_run_nowait(NULL));
  for (int i = 0; i < RACES; i++) {
    CHECK(seen[i].calls == 1);
    CHECK_ENDS(races[i].task, seen[i].status);
  }
}

int main(int argc, char **argv) {
  RUN(an_empty_queue_returns_at_once);
  RUN(a_run_includes_what_callbacks_add);
  RUN(nowait_runs_only_what_is_ready);
  RUN(a_stop_leaves_the_rest_pending);
  RUN(another_thread_stops_a_run);
  RUN(unref_callbacks_run_but_hold_nothing);
  RUN(each_thread_runs_only_its_own_callbacks);
  RUN(the_descriptor_is_readable_while_there_is_work);
  RUN(the_descriptor_alone_drives_timers_and_reads);
  RUN(a_running_queue_is_busy);
  RUN(freeing_a_queue_cancels_and_waits_for_work);
  RUN(a_callback_comes_once_when_cancel_races_the_end);
  return 0;
}
