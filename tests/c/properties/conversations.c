/* Random conversations over streams, from several threads at once, judged against a ledger.
 *
 * UVTASK_SEEDS=N runs more seeds, and UVTASK_SEED=S runs that one, N times if both are set. */

#include <dirent.h>
#include <signal.h>

#include "awaiting.h"
#include "ledger.h"

#define DEFAULT_SEEDS 16
#define WATCHDOG_SECONDS 50

/* How an end likes to finish. The verdict is strictest on one whose peer stays to the end. */
typedef enum { STEADY, MIXED, ABRUPT } temper_t;

typedef struct {
  pthread_t thread;
  random_t random;
  end_t *end;
  /* A reader's own. */
  transcript_t *transcript;
  /* For the party that plays a whole end. */
  bool writes;
  temper_t temper;
} party_t;

static void start(party_t *party, void *(*play)(void *), end_t *end, random_t *random) {
  party->random = fork_random(random);
  party->end = end;
  CHECK(pthread_create(&party->thread, NULL, play, party) == 0);
}

static void join(party_t *parties, int count) {
  for (int index = 0; index < count; index++) pthread_join(parties[index].thread, NULL);
}

/* It goes on after a failure, since no later send may get through. */
static void *write_messages(void *context) {
  party_t *party = context;
  end_t *end = party->end;
  bool is_hasty = below(&party->random, 3) == 0;
  for (uint32_t left = below(&party->random, MOST_MESSAGES + 1); left > 0; left--) {
    if (!is_hasty) dawdle(&party->random);
    message_t *message = compose(end, &party->random);
    uvt_task_t *send = uvt_stream_send(end->stream, message->bytes, message->length);
    LOCKED(end, message->placed_at = end->is_ending ? 0 : ++end->clock);
    if (is_hasty) {
      uvt_task_free(send);
      continue;
    }
    int status = await_and_free(send, &party->random);
    message->is_in_kernel = status == 0;
    if (status >= 0 && below(&party->random, 8) == 0) {
      status = await_and_free(uvt_stream_writable(end->stream), &party->random);
    }
    if (status < 0) note_failed_write(end, status);
  }
  return NULL;
}

typedef enum { LINE, ANY, EXACT } form_t;

typedef struct {
  uvt_task_t *task;
  form_t form;
  size_t size;
} read_t;

/* A reader with rivals takes only whole messages, so that they can be told apart. */
static read_t begin_read(party_t *party, bool takes_any_line) {
  static const uint32_t most[] = {8, 300, 70000, LONGEST};
  const uvt_stream_t *stream = party->end->stream;
  read_t read = {NULL, LINE, LONGEST};
  if (!takes_any_line) {
    read.form = party->end->readers > 1 ? LINE : (form_t)below(&party->random, 3);
    read.size = 1 + below(&party->random, most[below(&party->random, 4)]);
    /* A random limit would hardly ever let the longest lines through. */
    if (read.form == LINE && below(&party->random, 2)) read.size = LONGEST;
  }
  read.task = read.form == LINE  ? uvt_stream_read_line(stream, read.size)
              : read.form == ANY ? uvt_stream_recv(stream)
                                 : uvt_stream_read_exact(stream, read.size);
  return read;
}

/* A line that the stream's end has torn goes to `torn`, since a rival may yet give an earlier one back. */
static void take(const read_t *read, transcript_t *transcript, transcript_t *torn) {
  char *bytes;
  size_t length;
  CHECK_OK(uvt_task_take_bytes(read->task, &bytes, &length));
  CHECK(read->form == EXACT ? length == read->size : read->form == ANY ? length > 0 : length <= read->size);
  bool is_torn = read->form == LINE && length > 0 && bytes[length - 1] != ';';
  append(is_torn ? torn : transcript, bytes, length);
  uvt_free(bytes);
  CHECK_CODE(uvt_task_take_bytes(read->task, &bytes, &length), UVT_EALREADY);
  bool is_at_ending = transcript->length > 0 && transcript->bytes[transcript->length - 1] == ';';
  if (read->form == LINE && is_at_ending) append(transcript, "\n", 1);
}

/* Makes several reads at once, and takes their results in order until one gives none. The rest are freed in any
 * order, served or not, and their bytes must come back in the right one. */
static void *read_to_end(void *context) {
  party_t *party = context;
  random_t *random = &party->random;
  /* A late start leaves the peer with bytes queued when it ends. */
  if (below(random, 2)) usleep(below(random, 12000));
  /* Each send that fails unawaited may fail one read, with bytes still to come. */
  int failures = 0;
  transcript_t torn = {NULL, 0, false};
  while (failures <= MOST_THREADS * MOST_MESSAGES && !party->transcript->saw_clean_end) {
    read_t reads[4];
    int count = failures > 0 ? 1 : 1 + (int)below(random, 4), taken = 0, status = 0;
    for (int index = 0; index < count; index++) reads[index] = begin_read(party, failures > 0);
    if (failures == 0) dawdle(random);
    if (count > 1 && below(random, 2)) uvt_task_poll(reads[count - 1].task);
    for (; taken < count; taken++) {
      status = failures > 0 ? uvt_task_wait(reads[taken].task, FOREVER) : await(&reads[taken].task, random);
      if (status != 0) break;
      take(&reads[taken], party->transcript, &torn);
    }
    if (status == UVT_EOF && reads[taken].form != EXACT) {
      LOCKED(party->end, CHECK(party->end->peer->is_ending));
      /* Unless a later read, which was served first, holds bytes that a rival gave back. */
      party->transcript->saw_clean_end = taken == count - 1;
    } else if (status < 0 && status != UVT_EOF && status != UVT_EMSGSIZE) {
      note_failed_read(party->end, status);
      failures++;
    }
    while (count > 0) {
      uint32_t index = below(random, (uint32_t)count);
      uvt_task_free(reads[index].task);
      reads[index] = reads[--count];
    }
  }
  if (torn.bytes) append(party->transcript, torn.bytes, torn.length);
  free(torn.bytes);
  return NULL;
}

static void end_somehow(end_t *end, temper_t temper, random_t *random) {
  bool leaves = temper == MIXED ? below(random, 2) : temper == ABRUPT, cuts = leaves && below(random, 2);
  LOCKED(end, (end->is_ending = true, end->has_left = leaves, end->has_cut = cuts));
  if (cuts) {
    CHECK_OK(uvt_stream_reset(end->stream));
  } else if (leaves) {
    CHECK_OK(uvt_stream_close(end->stream));
  } else {
    int status = await_and_free(uvt_stream_shutdown(end->stream), random);
    if (status < 0) note_failed_write(end, status);
  }
}

static void *play_end(void *context) {
  party_t *party = context, writers[MOST_THREADS], readers[MOST_THREADS];
  end_t *end = party->end;
  random_t *random = &party->random;
  int writer_count = party->writes ? (int)below(random, MOST_THREADS + 1) : 0;
  for (int index = 0; index < writer_count; index++) start(&writers[index], write_messages, end, random);
  for (int index = 0; index < end->readers; index++) {
    readers[index].transcript = &end->transcripts[index];
    start(&readers[index], read_to_end, end, random);
  }
  bool is_early = below(random, 4) == 0;
  if (is_early) {
    usleep(below(random, 3000));
    end_somehow(end, party->temper, random);
  }
  join(writers, writer_count);
  /* With nothing to read, freeing it is enough. */
  if (!is_early && (end->readers > 0 || below(random, 2))) end_somehow(end, party->temper, random);
  join(readers, end->readers);

  /* A task outlives its stream. */
  uvt_task_t *last = below(random, 2) ? uvt_stream_recv(end->stream) : NULL;
  LOCKED(end, end->is_ending = true);
  uvt_stream_free(end->stream);
  if (last) CHECK_ENDS(last, UVT_ECANCELED);
  return NULL;
}

/* Accepts are given up and made again, which must not lose the connection. */
static void connect_to(uvt_listener_t *listener, uvt_task_t *connect, end_t ends[2], random_t *random) {
  for (int status = GAVE_UP; status == GAVE_UP;) {
    uvt_task_t *accept = uvt_listener_accept(listener);
    status = await(&accept, random);
    if (status != GAVE_UP) CHECK_OK(uvt_task_take_stream(accept, &ends[0].stream));
    uvt_task_free(accept);
  }
  CHECK_OK(uvt_task_wait(connect, FOREVER));
  CHECK_OK(uvt_task_take_stream(connect, &ends[1].stream));
  uvt_task_free(connect);
}

static void open_ends(end_t ends[2], medium_t medium, random_t *random) {
  uvt_listener_t *listener = NULL;
  if (medium == PIPE) {
    CHECK_OK(uvt_pipe(&ends[0].stream, &ends[1].stream));
  } else if (medium == TCP) {
    uvt_addr_t address;
    CHECK_OK(uvt_tcp_listen("127.0.0.1", 0, &listener));
    CHECK_OK(uvt_listener_local_addr(listener, &address));
    connect_to(listener, uvt_tcp_connect(address.host, address.port), ends, random);
    /* One that is never taken, or accepted, must leave nothing behind. */
    await_and_free(uvt_tcp_connect(address.host, address.port), random);
  } else if (below(random, 2)) {
    CHECK_OK(uvt_unix_pair(&ends[0].stream, &ends[1].stream));
  } else {
    char path[64];
    snprintf(path, sizeof path, "%p.socket", (void *)ends);
    CHECK_OK(uvt_unix_listen(path, &listener));
    connect_to(listener, uvt_unix_connect(path), ends, random);
  }
  uvt_listener_free(listener);
}

static void *converse(void *context) {
  random_t *random = &((party_t *)context)->random;
  static const medium_t media[] = {TCP, TCP, UNIX, PIPE};
  static const int reader_counts[] = {1, 1, 2, MOST_THREADS};
  medium_t medium = media[below(random, 4)];
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  end_t ends[2] = {{.peer = &ends[1], .lock = &lock}, {.peer = &ends[0], .lock = &lock}};
  party_t parties[2];
  bool is_lopsided = below(random, 3) > 0;
  random_t for_opening = fork_random(random);
  open_ends(ends, medium, &for_opening);
  for (int side = 0; side < 2; side++) {
    /* Otherwise the kernel takes nearly every send at once. */
    if (medium != PIPE && below(random, 4) > 0) {
      CHECK_OK(uvt_stream_set_send_buffer_size(ends[side].stream, medium == TCP ? 48 << 10 : 4 << 10));
    }
    ends[side].readers = medium == PIPE && side == 1 ? 0 : reader_counts[below(random, 4)];
    parties[side].writes = side == 1 || (medium != PIPE && below(random, 2));
    parties[side].temper = !is_lopsided ? MIXED : side == 0 ? STEADY : ABRUPT;
  }
  for (int side = 0; side < 2; side++) start(&parties[side], play_end, &ends[side], random);
  join(parties, 2);
  for (int side = 0; side < 2; side++) judge(&ends[side], medium);
  for (int side = 0; side < 2; side++) forget(&ends[side]);
  return NULL;
}

static int open_descriptors(void) {
  DIR *directory = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(directory)) count++;
  closedir(directory);
  return count;
}

/* The library opens some at their first use, and keeps them. */
static int descriptors_at_rest(void) {
  uvt_stream_t *reader, *writer;
  CHECK_OK(uvt_pipe(&reader, &writer));
  CHECK_ENDS(uvt_task_timeout(uvt_stream_recv(reader), 2), UVT_ETIMEDOUT);
  int count = open_descriptors() - 2;
  uvt_stream_free(reader);
  uvt_stream_free(writer);
  return count;
}

static uint64_t metric(int name) {
  uint64_t value;
  CHECK_OK(uvt_metric(name, &value));
  return value;
}

static void *run_default_queue(void *unused) {
  CHECK_OK(uvt_run(NULL));
  return unused;
}

static void check_seed(unsigned long seed, int descriptors) {
  snprintf(replay_notice, sizeof replay_notice, "replay with UVTASK_SEED=%lu\n", seed);
  alarm(WATCHDOG_SECONDS);
  random_t random = seed * 0x9e3779b97f4a7c15u;
  party_t runner, conversations[8];
  pending_t over = pending();
  record_t seen = {0, 0};
  CHECK_OK(uvt_task_then(over.task, NULL, record, &seen));
  start(&runner, run_default_queue, NULL, &random);
  int count = 4 + (int)below(&random, 5);
  for (int index = 0; index < count; index++) start(&conversations[index], converse, NULL, &random);
  join(conversations, count);
  resolve(over.promise);
  join(&runner, 1);

  uint64_t deadline = now_ms() + WATCHDOG_SECONDS * 1000 / 2;
  while (metric(UVT_METRIC_HANDLES) > 0 || metric(UVT_METRIC_TIMERS) > 0 || open_descriptors() != descriptors) {
    bool nothing_has_leaked = now_ms() < deadline;
    CHECK(nothing_has_leaked);
    usleep(1000);
  }
  replay_notice[0] = '\0';
}

static void on_unhandled(int code, const char *message, void *context) {
  (void)context;
  check_code(__FILE__, __LINE__, message, code, 0);
}

int main(void) {
  const char *one = getenv("UVTASK_SEED"), *many = getenv("UVTASK_SEEDS");
  unsigned long count = many ? strtoul(many, NULL, 10) : one ? 1 : DEFAULT_SEEDS;
  atexit(print_replay_notice);
  signal(SIGALRM, on_watchdog);
  CHECK_OK(uvt_set_error_hook(on_unhandled, NULL));
  choose_letters();
  int descriptors = descriptors_at_rest();
  for (unsigned long index = 0; index < count; index++) check_seed(one ? strtoul(one, NULL, 10) : index, descriptors);
  return 0;
}
