/* Every way to wait for a task, and to give up on it. Some thread must be running the default queue. */

#ifndef AWAITING_H
#define AWAITING_H

#include <poll.h>
#include <semaphore.h>

#include "random.h"

/* Not a status that any task ends with. */
#define GAVE_UP UVT_PENDING

static inline void cancel_context(uvt_task_t *sleep, int status, void *task) {
  (void)sleep;
  CHECK_OK(status);
  CHECK_OK(uvt_task_cancel(task));
  uvt_task_free(task);
}

static inline void post(uvt_task_t *task, int status, void *semaphore) {
  CHECK_CODE(uvt_task_poll(task), status);
  sem_post(semaphore);
}

static inline int unless_cancelled(int status) { return status == UVT_ECANCELED ? GAVE_UP : status; }

static inline int await_on_default_queue(uvt_task_t *task, bool also_waits) {
  sem_t *called = malloc(sizeof *called);
  sem_init(called, 0, 0);
  CHECK_OK(uvt_task_then(uvt_task_ref(task), NULL, post, called));
  if (also_waits) uvt_task_wait(task, FOREVER);
  while (sem_wait(called) != 0) {
  }
  sem_destroy(called);
  free(called);
  return uvt_task_poll(task);
}

static inline int await_on_own_queue(uvt_task_t *task, random_t *random) {
  uvt_queue_t *queue;
  record_t seen = {0, 0};
  CHECK_OK(uvt_queue_new(&queue));
  CHECK_OK(uvt_task_then(uvt_task_ref(task), queue, record, &seen));
  uint32_t way = below(random, 3);
  if (way == 0) CHECK_OK(uvt_run(queue));
  if (way == 1) {
    struct pollfd bell = {uvt_poll_fd(queue), POLLIN, 0};
    while (uvt_run_nowait(queue) == UVT_PENDING) poll(&bell, 1, FOREVER);
  }
  if (way == 2) uvt_run_nowait(queue);
  CHECK_OK(uvt_queue_free(queue));
  CHECK(seen.calls == 1);
  return way == 2 ? unless_cancelled(seen.status) : seen.status;
}

static inline int await_in_race(uvt_task_t *task, uint32_t limit_ms) {
  uvt_task_t *rivals[] = {task, uvt_sleep(limit_ms)};
  uvt_task_t *race = uvt_task_race(rivals, 2);
  int64_t winner;
  uvt_task_free(rivals[1]);
  CHECK_OK(uvt_task_wait(race, FOREVER));
  CHECK_OK(uvt_task_take_int(race, &winner));
  uvt_task_free(race);
  CHECK(winner == 1 || uvt_task_poll(task) != UVT_PENDING);
  return winner == 0 ? uvt_task_poll(task) : GAVE_UP;
}

/* Gives the task's status, or GAVE_UP. It may replace the task. Either way the caller must free that, and unless
 * it has succeeded, no other reference then holds a result. */
static inline int await(uvt_task_t **task, random_t *random) {
  uint32_t limit_ms = below(random, 4) == 0;
  int status;
  switch (below(random, 10)) {
    case 0:
      return uvt_task_wait(*task, limit_ms);
    case 1:
      *task = uvt_task_timeout(*task, limit_ms);
      status = uvt_task_wait(*task, FOREVER);
      return status == UVT_ETIMEDOUT ? GAVE_UP : status;
    case 2:
      CHECK_OK(uvt_task_then(uvt_sleep(limit_ms), NULL, cancel_context, uvt_task_ref(*task)));
      return unless_cancelled(uvt_task_wait(*task, FOREVER));
    case 3:
      return await_on_default_queue(*task, below(random, 2));
    case 4:
      return await_on_own_queue(*task, random);
    case 5:
      return await_in_race(*task, limit_ms);
    case 6:
      /* Perhaps with a result that is never taken. */
      if (below(random, 2)) uvt_task_poll(*task);
      return GAVE_UP;
    default:
      return uvt_task_wait(*task, FOREVER);
  }
}

static inline int await_and_free(uvt_task_t *task, random_t *random) {
  int status = await(&task, random);
  uvt_task_free(task);
  return status;
}

#endif
