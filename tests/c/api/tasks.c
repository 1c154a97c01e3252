/* Waiting for tasks, combining them, and making them from promises, work and timers. */

#include <pthread.h>
#include <sched.h>
#include <sched.h>
#include <semaphore.h>

#include "check.h"

static void a_wait_that_runs_out_leaves_the_task_going(void) {
  pending_t p = pending();
  void *value;
  CHECK_CODE(uvt_task_poll(p.task), UVT_PENDING);
  CHECK_CODE(uvt_task_wait(p.task, 2), UVT_PENDING);
  CHECK_CODE(uvt_task_take_pointer(p.task, &value), UVT_EAGAIN);
  CHECK_OK(uvt_promise_resolve(p.promise, &p));
  CHECK_OK(uvt_task_poll(p.task));
  CHECK_OK(uvt_task_take_pointer(p.task, &value));
  CHECK(value == &p);
  CHECK_DONE(p.task);
  uvt_promise_free(p.promise);
}

static void a_promise_is_settled_once(void) {
  pending_t p = pending();
  CHECK_OK(uvt_promise_reject(p.promise, UVT_EIO));
  CHECK_CODE(uvt_promise_resolve(p.promise, NULL), UVT_EALREADY);
  CHECK_CODE(uvt_promise_reject(p.promise, UVT_EPERM), UVT_EALREADY);
  uvt_promise_free(p.promise);
  CHECK_ENDS(p.task, UVT_EIO);
}

static void a_promise_and_its_task_are_freed_in_any_order(void) {
  pending_t p = pending(), q = pending();
  uvt_promise_free(p.promise);
  CHECK_ENDS(p.task, UVT_ECANCELED);
  uvt_task_free(q.task);
  resolve(q.promise);
}

static void *resolve_it(void *promise) {
  resolve(promise);
  return NULL;
}

static void *wait_for_it(void *task) {
  CHECK_DONE(task);
  return NULL;
}

static void another_thread_wakes_every_waiter(void) {
  for (int round = 0; round < 50; round++) {
    pending_t p = pending();
    pthread_t threads[4];
    for (int i = 0; i < 3; i++) CHECK(!pthread_create(&threads[i], NULL, wait_for_it, uvt_task_ref(p.task)));
    CHECK(!pthread_create(&threads[3], NULL, resolve_it, p.promise));
    CHECK_DONE(p.task);
    for (int i = 0; i < 4; i++) CHECK(!pthread_join(threads[i], NULL));
  }
}

static void keep(uvt_task_t *task, int status, void *kept) {
  CHECK_OK(status);
  *(uvt_task_t **)kept = uvt_task_ref(task);
}

static void only_a_run_calls_back(void) {
  uvt_task_t *kept = NULL;
  CHECK_OK(uvt_task_then(ready(), NULL, keep, &kept));
  CHECK_DONE(uvt_sleep(2));
  CHECK(kept == NULL);
  CHECK_OK(uvt_run(NULL));
  CHECK_DONE(kept);
}

static void cancel_holds_until_the_end_has_been_told(void) {
  uvt_task_t *waiting = uvt_sleep(AN_HOUR), *untold = ready(), *told = ready();
  CHECK_OK(uvt_task_poll(told));
  CHECK_OK(uvt_task_cancel(waiting));
  CHECK_OK(uvt_task_cancel(untold));
  CHECK_OK(uvt_task_cancel(told));
  CHECK_ENDS(waiting, UVT_ECANCELED);
  CHECK_ENDS(untold, UVT_ECANCELED);
  CHECK_DONE(told);
}

static int give(void *result) { return *(int *)result; }

static void a_timeout_passes_the_result_on(void) {
  int seven = 7, failure = UVT_ENOSPC;
  CHECK_INT(uvt_task_timeout(uvt_queue_work(give, &seven), AN_HOUR), 7);
  CHECK_ENDS(uvt_task_timeout(uvt_queue_work(give, &failure), FOREVER), UVT_ENOSPC);
  CHECK_DONE(uvt_task_timeout(ready(), 0));
}

static void a_timeout_gives_up_only_its_own_reference(void) {
  pending_t p = pending();
  uint64_t start = now_ms();
  CHECK_ENDS(uvt_task_timeout(uvt_task_ref(p.task), 10), UVT_ETIMEDOUT);
  CHECK(now_ms() - start >= 10);
  resolve(p.promise);
  CHECK_DONE(p.task);
}

static void a_timeout_runs_out_while_nobody_waits(void) {
  pending_t p = pending();
  uvt_task_t *limited = uvt_task_timeout(p.task, 1);
  CHECK_DONE(uvt_sleep(30));
  resolve(p.promise);
  CHECK_ENDS(limited, UVT_ETIMEDOUT);
}

static void a_race_is_won_by_a_failure_too(void) {
  pending_t slow = pending(), fast = pending();
  uvt_task_t *tasks[] = {slow.task, fast.task}, *race = uvt_task_race(tasks, 2);
  CHECK_CODE(uvt_task_poll(race), UVT_PENDING);
  uvt_promise_free(fast.promise);
  CHECK_INT(race, 1);
  CHECK_ENDS(fast.task, UVT_ECANCELED);
  resolve(slow.promise);
  CHECK_DONE(slow.task);
}

static void a_race_is_decided_while_nobody_waits(void) {
  /* In rounds, since a winner picked among all that have ended is right half the time. */
  for (int round = 0; round < 16; round++) {
    pending_t slow = pending(), fast = pending();
    uvt_task_t *tasks[] = {slow.task, fast.task}, *race = uvt_task_race(tasks, 2);
    resolve(fast.promise);
    CHECK_DONE(fast.task);
    CHECK_DONE(uvt_sleep(5));
    resolve(slow.promise);
    CHECK_INT(race, 1);
    CHECK_DONE(slow.task);
  }
}

static void all_leaves_the_results_in_its_tasks(void) {
  int seven = 7;
  pending_t last = pending();
  uvt_task_t *tasks[] = {uvt_queue_work(give, &seven), last.task}, *all = uvt_task_all(tasks, 2);
  CHECK_CODE(uvt_task_wait(all, 2), UVT_PENDING);
  resolve(last.promise);
  CHECK_DONE(all);
  CHECK_INT(tasks[0], 7);
  CHECK_DONE(tasks[1]);
  CHECK_DONE(uvt_task_all(tasks, 0));
}

static void all_fails_with_the_first_failure(void) {
  int failure = UVT_EIO;
  uvt_task_t *tasks[] = {uvt_sleep(AN_HOUR), uvt_queue_work(give, &failure)};
  CHECK_ENDS(uvt_task_all(tasks, 2), UVT_EIO);
  CHECK_CODE(uvt_task_poll(tasks[0]), UVT_PENDING);
  uvt_task_free(tasks[0]);
  uvt_task_free(tasks[1]);
}

static sem_t begun, released;

static void pass(sem_t *gate) {
  while (sem_wait(gate) != 0) CHECK(errno == EINTR);
}

static int work_until_cancelled(void *caller) {
  CHECK(!pthread_equal(pthread_self(), *(pthread_t *)caller));
  CHECK(!uvt_is_cancelled());
  sem_post(&begun);
  while (!uvt_is_cancelled()) sched_yield();
  pass(&released);
  return 0;
}

static void cancelled_work_ends_once_it_has_returned(void) {
  pthread_t self = pthread_self();
  uvt_task_t *work = uvt_queue_work(work_until_cancelled, &self);
  pass(&begun);
  CHECK_OK(uvt_task_cancel(work));
  CHECK(!uvt_is_cancelled());
  CHECK_CODE(uvt_task_wait(work, 5), UVT_PENDING);
  sem_post(&released);
  CHECK_ENDS(work, UVT_ECANCELED);
}

static int resolve_when_released(void *promise) {
  pass(&released);
  CHECK(!uvt_is_cancelled());
  resolve(promise);
  return 0;
}

static void work_outlives_a_free_and_a_timeout(void) {
  pending_t p = pending(), q = pending();
  uvt_task_free(uvt_queue_work(resolve_when_released, p.promise));
  CHECK_ENDS(uvt_task_timeout(uvt_queue_work(resolve_when_released, q.promise), 1), UVT_ETIMEDOUT);
  sem_post(&released);
  sem_post(&released);
  CHECK_DONE(p.task);
  CHECK_DONE(q.task);
}

static void a_sleep_is_never_early(void) {
  uint64_t start = now_ms();
  CHECK_DONE(uvt_sleep(15));
  CHECK(now_ms() - start >= 15);
  CHECK_ENDS(uvt_task_timeout(uvt_sleep(UINT64_MAX), 1), UVT_ETIMEDOUT);
}

static void a_timer_stays_fired_until_it_is_reset(void) {
  uvt_timer_t *timer;
  CHECK_OK(uvt_timer_new(10, &timer));
  CHECK_DONE(uvt_timer_wait(timer));
  CHECK_OK(uvt_timer_stop(timer));
  CHECK_DONE(uvt_timer_wait(timer));
  uint64_t start = now_ms();
  CHECK_OK(uvt_timer_reset(timer));
  CHECK_DONE(uvt_timer_wait(timer));
  CHECK(now_ms() - start >= 10);
  uvt_timer_free(timer);
}

static void a_stop_ends_present_and_later_waits(void) {
  uvt_timer_t *timer;
  CHECK_OK(uvt_timer_new(AN_HOUR, &timer));
  uvt_task_t *present = uvt_timer_wait(timer);
  CHECK_OK(uvt_timer_stop(timer));
  CHECK_ENDS(present, UVT_ECANCELED);
  CHECK_ENDS(uvt_timer_wait(timer), UVT_ECANCELED);
  uvt_timer_free(timer);
}

static void a_reset_does_not_revive_a_stopped_wait(void) {
  uvt_timer_t *timer;
  CHECK_OK(uvt_timer_new(AN_HOUR, &timer));
  uvt_task_t *stopped = uvt_timer_wait(timer);
  CHECK_OK(uvt_timer_stop(timer));
  CHECK_OK(uvt_timer_reset(timer));
  CHECK_CODE(uvt_task_poll(stopped), UVT_ECANCELED);
  uvt_task_free(stopped);
  uvt_timer_free(timer);
}

static void an_interval_ticks_at_once(void) {
  uvt_timer_t *timer;
  CHECK_OK(uvt_interval_new(AN_HOUR, &timer));
  CHECK_DONE(uvt_timer_wait(timer));
  uvt_task_t *next = uvt_timer_wait(timer);
  CHECK_CODE(uvt_task_poll(next), UVT_PENDING);
  uvt_timer_free(timer);
  CHECK_ENDS(next, UVT_ECANCELED);
}

static void an_interval_keeps_its_period(void) {
  uvt_timer_t *timer;
  uint64_t start = now_ms();
  CHECK_OK(uvt_interval_new(5, &timer));
  for (int tick = 0; tick < 5; tick++) CHECK_DONE(uvt_timer_wait(timer));
  CHECK(now_ms() - start >= 20);
  uvt_timer_free(timer);
}

static void a_timers_firing_is_kept_for_its_wait(void) {
  uvt_timer_t *timer;
  CHECK_OK(uvt_timer_new(1, &timer));
  uvt_task_t *early = uvt_timer_wait(timer);
  CHECK_DONE(uvt_timer_wait(timer));
  CHECK_OK(uvt_timer_reset(timer));
  uvt_timer_free(timer);
  CHECK_DONE(early);
}

static void a_result_in_time_wins_however_late_it_is_seen(void) {
  uvt_task_t *limited = uvt_task_timeout(uvt_sleep(1), 20);
  CHECK_DONE(uvt_sleep(40));
  CHECK_DONE(limited);
  CHECK_DONE(uvt_task_timeout(ready(), 0));
}

static void nesting_has_a_limit(void) {
  pending_t core = pending();
  uvt_task_t *task = core.task;
  for (int depth = 0; depth < 128; depth++) task = uvt_task_timeout(task, AN_HOUR);
  CHECK_ENDS(uvt_task_all(&task, 1), UVT_EINVAL);
  CHECK_ENDS(uvt_task_race(&task, 1), UVT_EINVAL);
  resolve(core.promise);
  CHECK_DONE(task);
}

static int mark_once_cancelled(void *has_returned) {
  sem_post(&begun);
  while (!uvt_is_cancelled()) sched_yield();
  *(bool *)has_returned = true;
  return 0;
}

static void cancelling_a_timeout_waits_for_its_work(void) {
  bool has_returned = false;
  uvt_task_t *task = uvt_task_timeout(uvt_queue_work(mark_once_cancelled, &has_returned), AN_HOUR);
  CHECK(!sem_wait(&begun));
  CHECK_OK(uvt_task_cancel(task));
  CHECK_ENDS(task, UVT_ECANCELED);
  CHECK(has_returned);
}

int main(int argc, char **argv) {
  CHECK(!sem_init(&begun, 0, 0) && !sem_init(&released, 0, 0));
  RUN(a_wait_that_runs_out_leaves_the_task_going);
  RUN(a_promise_is_settled_once);
  RUN(a_promise_and_its_task_are_freed_in_any_order);
  RUN(another_thread_wakes_every_waiter);
  RUN(only_a_run_calls_back);
  RUN(cancel_holds_until_the_end_has_been_told);
  RUN(a_timeout_passes_the_result_on);
  RUN(a_timeout_gives_up_only_its_own_reference);
  RUN(a_timeout_runs_out_while_nobody_waits);
  RUN(a_race_is_won_by_a_failure_too);
  RUN(a_race_is_decided_while_nobody_waits);
  RUN(all_leaves_the_results_in_its_tasks);
  RUN(all_fails_with_the_first_failure);
  RUN(cancelled_work_ends_once_it_has_returned);
  RUN(work_outlives_a_free_and_a_timeout);
  RUN(a_sleep_is_never_early);
  RUN(a_timer_stays_fired_until_it_is_reset);
  RUN(a_stop_ends_present_and_later_waits);
  RUN(a_reset_does_not_revive_a_stopped_wait);
  RUN(an_interval_ticks_at_once);
  RUN(an_interval_keeps_its_period);
  RUN(a_timers_firing_is_kept_for_its_wait);
  RUN(a_result_in_time_wins_however_late_it_is_seen);
  RUN(nesting_has_a_limit);
  RUN(cancelling_a_timeout_waits_for_its_work);
  return 0;
}
