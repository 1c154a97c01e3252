/* A host that returns from main in the middle of things. None of them ever ends, so an exit that
 * waited for one would hang. */
#include <semaphore.h>

#include "host.h"

/* Not static, so that the compiler keeps them for a leak checker to find. */
uvt_listener_t *listener;
uvt_stream_t *client, *server;
uvt_udp_t *udp;
uvt_timer_t *timer, *interval;
uvt_task_t *pending[7];

static char block[16 << 20];
static sem_t began;

static int endless_work(void *context) {
  (void)context;
  OK(sem_post(&began));
  for (;;) pause();
  return 0;
}

static void never_called(uvt_task_t *task, int status, void *context) {
  (void)task, (void)status, (void)context;
  CHECK(!"a callback ran, though nobody ran its queue");
}

int main(void) {
  const uint64_t day = 24 * 60 * 60 * 1000;

  OK(sem_init(&began, 0, 0));
  OK(uvt_tcp_listen("127.0.0.1", 0, &listener));
  OK(uvt_udp_bind("127.0.0.1", 0, &udp));
  OK(uvt_timer_new(day, &timer));
  OK(uvt_interval_new(1, &interval));
  tcp_pair(&client, &server);
  /* Small buffers, so that the kernel cannot take the whole send. */
  OK(uvt_stream_set_send_buffer_size(client, 4096));
  OK(uvt_stream_set_recv_buffer_size(server, 4096));

  pending[0] = uvt_queue_work(endless_work, NULL);
  pending[1] = uvt_stream_recv(client);
  pending[2] = uvt_stream_send(client, block, sizeof block);
  pending[3] = uvt_listener_accept(listener);
  pending[4] = uvt_udp_recv(udp);
  pending[5] = uvt_timer_wait(timer);
  pending[6] = uvt_sleep(day);
  OK(uvt_task_then(uvt_task_ref(pending[6]), NULL, never_called, NULL));
  OK(sem_wait(&began));
  for (size_t i = 0; i < sizeof pending / sizeof *pending; i++) CHECK_EQ(uvt_task_wait(pending[i], 1), UVT_PENDING);

  /* This one comes due at about the time of the exit. */
  OK(uvt_task_then(uvt_timer_wait(interval), NULL, never_called, NULL));
  return 0;
}
