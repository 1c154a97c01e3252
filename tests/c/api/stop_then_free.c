/* A queue may be freed as soon as its run has returned, while another thread is still inside `uvt_stop`. */

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "check.h"

static uvt_queue_t *queue;
static sem_t running;

static void keep_busy(uvt_task_t *task, int status, void *context) {
  (void)task;
  if (context) sem_post(context);
  if (status == 0) CHECK_OK(uvt_task_then(ready(), queue, keep_busy, NULL));
}

static void pause_briefly(int number) {
  (void)number;
  usleep(200);
}

/* Has the processor trap after each instruction, which stands in for preemption at every point. */
static void toggle_single_steps(void) {
#ifdef __x86_64__
  __asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; xorq $0x100, (%%rsp); popfq; lea 128(%%rsp), %%rsp" ::: "memory");
#endif
}

static void *stop_slowly(void *unused) {
  CHECK(!sem_wait(&running));
  toggle_single_steps();
  int status = uvt_stop(queue);
  toggle_single_steps();
  CHECK_OK(status);
  return unused;
}

int main(void) {
  pthread_t stopper;
  /* Freed memory is overwritten, so that using it crashes. */
  mallopt(M_PERTURB, 165);
  CHECK(!sem_init(&running, 0, 0) && signal(SIGTRAP, pause_briefly) != SIG_ERR);
  CHECK_OK(uvt_queue_new(&queue));
  CHECK_OK(uvt_task_then(ready(), queue, keep_busy, &running));
  CHECK(!pthread_create(&stopper, NULL, stop_slowly, NULL));
  CHECK_CODE(uvt_run(queue), UVT_PENDING);
  CHECK_OK(uvt_queue_free(queue));
  CHECK(!pthread_join(stopper, NULL));
  return 0;
}
