/* uvtask: async I/O on libuv, as tasks. Generated from src/capi by `make header`.
 *
 * Unless a function says otherwise:
 * - It may be called on any thread, but not in a signal handler. In a child forked after the library's
 *   first use, it fails with UVT_ENOTSUP.
 * - An `int` result is 0, or a negative code. Outputs are written only on success.
 * - A task result is never NULL: an operation that cannot start gives a task that has failed. It is one
 *   reference, which the caller gives up with `uvt_task_free`, `uvt_task_then` or `uvt_task_timeout`.
 * - Arguments are only borrowed, until it returns. A NULL one fails with UVT_EINVAL.
 * - It calls nothing back. A task's callback runs on the thread that runs its queue, work on the pool, and
 *   the error hook anywhere. None of them may throw or longjmp.
 */

#ifndef UVTASK_H
#define UVTASK_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Codes are libuv's: any -errno, of which these are the usual ones, and a few more. */
#define UVT_EACCES (-EACCES)
#define UVT_EADDRINUSE (-EADDRINUSE)
#define UVT_EADDRNOTAVAIL (-EADDRNOTAVAIL)
#define UVT_EAFNOSUPPORT (-EAFNOSUPPORT)
#define UVT_EAGAIN (-EAGAIN)
#define UVT_EALREADY (-EALREADY)
#define UVT_EBADF (-EBADF)
#define UVT_EBUSY (-EBUSY)
#define UVT_ECANCELED (-ECANCELED)
#define UVT_ECONNREFUSED (-ECONNREFUSED)
#define UVT_ECONNRESET (-ECONNRESET)
#define UVT_EEXIST (-EEXIST)
#define UVT_EHOSTUNREACH (-EHOSTUNREACH)
#define UVT_EINVAL (-EINVAL)
#define UVT_EIO (-EIO)
#define UVT_EISDIR (-EISDIR)
#define UVT_EMFILE (-EMFILE)
#define UVT_EMSGSIZE (-EMSGSIZE)
#define UVT_ENAMETOOLONG (-ENAMETOOLONG)
#define UVT_ENETUNREACH (-ENETUNREACH)
#define UVT_ENOBUFS (-ENOBUFS)
#define UVT_ENOENT (-ENOENT)
#define UVT_ENOMEM (-ENOMEM)
#define UVT_ENOSPC (-ENOSPC)
#define UVT_ENOTCONN (-ENOTCONN)
#define UVT_ENOTDIR (-ENOTDIR)
#define UVT_ENOTSOCK (-ENOTSOCK)
#define UVT_ENOTSUP (-ENOTSUP)
#define UVT_EPERM (-EPERM)
#define UVT_EPIPE (-EPIPE)
#define UVT_ESRCH (-ESRCH)
#define UVT_ETIMEDOUT (-ETIMEDOUT)
#define UVT_EAI_AGAIN (-3001)
#define UVT_EAI_NODATA (-3007)
#define UVT_EAI_NONAME (-3008)
#define UVT_EAI_SERVICE (-3010)
#define UVT_UNKNOWN (-4094)
#define UVT_EOF (-4095)

/**
 * The child's input is a pipe from this process. Otherwise it is inherited, and likewise for the
 * next two.
 */
#define UVT_SPAWN_PIPE_STDIN 1

#define UVT_SPAWN_PIPE_STDOUT 2

#define UVT_SPAWN_PIPE_STDERR 4

/**
 * The child gets a session and a process group of its own.
 */
#define UVT_SPAWN_DETACHED 8

/**
 * The child is killed once its handle and its tasks have all been freed.
 */
#define UVT_SPAWN_KILL_ON_FREE 16

/**
 * Threads that run the library's own tasks. The default is the number of cores.
 */
#define UVT_SETTING_WORKERS 1

/**
 * How many pieces of work and file calls run at once. The default is 512.
 */
#define UVT_SETTING_MAX_BLOCKING_THREADS 2

/**
 * The bytes that one stream's queued sends may hold. The default is 64 MiB.
 */
#define UVT_SETTING_SEND_QUEUE_LIMIT 3

/**
 * Whether to poll for up to 50 microseconds before sleeping, while waits are that short. The
 * default is 1.
 */
#define UVT_SETTING_BUSY_POLL 4

/**
 * Whether to count UVT_METRIC_IDLE_NS. The default is 0.
 */
#define UVT_SETTING_IDLE_TIME_ACCOUNTING 5

/**
 * Whether to keep a sampling profiler from waking the loop. The default is 0.
 */
#define UVT_SETTING_BLOCK_SIGPROF 6

/**
 * Turns of the loop so far.
 */
#define UVT_METRIC_LOOP_TURNS 1

/**
 * How long the loop has slept, with UVT_SETTING_IDLE_TIME_ACCOUNTING.
 */
#define UVT_METRIC_IDLE_NS 2

/**
 * The longest that nobody has been driving the loop.
 */
#define UVT_METRIC_MAX_LOOP_DELAY_NS 3

/**
 * Streams, listeners, sockets, children and watched signals.
 */
#define UVT_METRIC_HANDLES 4

/**
 * Bytes that are sent but not yet in the kernel.
 */
#define UVT_METRIC_QUEUED_BYTES 5

/**
 * Timers that are being waited for.
 */
#define UVT_METRIC_TIMERS 6

/**
 * Threads for work, files and lookups.
 */
#define UVT_METRIC_POOL_THREADS 7

/**
 * Jobs that wait for one of those.
 */
#define UVT_METRIC_POOL_BACKLOG 8

/**
 * Lets other sockets listen on the same port, and share its connections.
 */
#define UVT_LISTEN_REUSEPORT 1

/**
 * Keeps "::" from taking IPv4 connections too.
 */
#define UVT_LISTEN_V6ONLY 2

/**
 * What a wait or a poll gives while a task has not ended. No operation ends with it.
 */
#define UVT_PENDING 1

/**
 * A child process. It is reaped whether or not anybody waits for it. Any threads may use it at
 * once, until it is freed.
 */
typedef struct uvt_child_t uvt_child_t;

/**
 * A listening TCP or Unix socket. Any threads may use it at once, until it is freed.
 */
typedef struct uvt_listener_t uvt_listener_t;

/**
 * The giving half of a task. Any thread may settle it, once.
 */
typedef struct uvt_promise_t uvt_promise_t;

/**
 * Callbacks that wait for their tasks. They run only on the thread that runs the queue, one at a
 * time. Any thread may add to it. Wherever a queue is asked for, NULL is the process's default
 * one.
 */
typedef struct uvt_queue_t uvt_queue_t;

/**
 * A watcher of one signal. Any thread may use it.
 */
typedef struct uvt_signal_t uvt_signal_t;

/**
 * A TCP or Unix connection, a pipe or a standard stream. Any threads may use it at once, until it
 * is freed.
 */
typedef struct uvt_stream_t uvt_stream_t;

/**
 * The result of an operation, now or to come. It is reference-counted, and may be used from any
 * threads at once.
 */
typedef struct uvt_task_t uvt_task_t;

/**
 * A timer that can be put back or stopped: a one-shot, or an interval. Any thread may use it.
 */
typedef struct uvt_timer_t uvt_timer_t;

/**
 * A UDP socket. Any threads may use it at once, until it is freed.
 */
typedef struct uvt_udp_t uvt_udp_t;

/**
 * Hears of a failure that has no caller, with its code. The message is lent until the call
 * returns.
 */
typedef void (*uvt_error_hook_t)(int code, const char *message, void *context);

/**
 * One setting, by its UVT_SETTING_ name.
 */
typedef struct uvt_setting_t {
  int name;
  size_t value;
} uvt_setting_t;

/**
 * An IP address and a port, in the form that every call here takes.
 */
typedef struct uvt_addr_t {
  /**
   * As text, such as "127.0.0.1", "::1" or "fe80::1%2".
   */
  char host[64];
  int port;
} uvt_addr_t;

/**
 * A function that may block. A negative result fails its task with that code; any other is for
 * `uvt_task_take_int`.
 */
typedef int (*uvt_work_t)(void *context);

/**
 * Called with a task that has ended, and its status. The task is lent until the call returns;
 * `uvt_task_ref` keeps it.
 */
typedef void (*uvt_callback_t)(struct uvt_task_t *task, int status, void *context);

/**
 * Who is at the other end of a Unix socket.
 */
typedef struct uvt_credentials_t {
  uint32_t uid;
  uint32_t gid;
  /**
   * 0 where the system does not say.
   */
  uint32_t pid;
} uvt_credentials_t;

/**
 * How a child process ended.
 */
typedef struct uvt_exit_t {
  /**
   * Its exit code, or -1 if a signal ended it.
   */
  int code;
  /**
   * That signal, or 0.
   */
  int signal;
} uvt_exit_t;

/**
 * How a child process ended, and all that it wrote. Each output is followed by a zero byte.
 */
typedef struct uvt_output_t {
  struct uvt_exit_t exit;
  /**
   * Its standard output. Free it with `uvt_free`.
   */
  char *out;
  size_t out_length;
  /**
   * Its standard error. Free it with `uvt_free`.
   */
  char *err;
  size_t err_length;
} uvt_output_t;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Frees bytes, a string or an array that this library handed out. NULL is ignored.
 */
void uvt_free(void *memory);

/**
 * Starts a program, with no shell and an empty signal mask. `arguments` begins with the program,
 * which is looked for in PATH. `environment` has "NAME=value" strings. Both end with NULL. A NULL
 * `environment` or `directory` is this process's. `flags` are UVT_SPAWN_ ones. Free the child with
 * `uvt_child_free`.
 */
int uvt_spawn(const char *const *arguments,
              const char *const *environment,
              const char *directory,
              uint32_t flags,
              struct uvt_child_t **child);

/**
 * Like `uvt_spawn`, with no input, but gives a task for how the program ended and all that it
 * wrote, for `uvt_task_take_output`.
 */
struct uvt_task_t *uvt_spawn_output(const char *const *arguments,
                                    const char *const *environment,
                                    const char *directory,
                                    uint32_t flags);

/**
 * Takes the pipe to or from the child's descriptor `fd`: 0, 1 or 2. It fails with UVT_EINVAL if
 * there is none, or it has been taken. Free it with `uvt_stream_free`, which for 0 ends the
 * child's input.
 */
int uvt_child_take_stream(const struct uvt_child_t *child, int fd, struct uvt_stream_t **stream);

/**
 * A task for the child's end, for `uvt_task_take_exit`. A pipe to its input that has not been
 * taken is closed first.
 */
struct uvt_task_t *uvt_child_wait(const struct uvt_child_t *child);

/**
 * Sends the child the signal `number`. If it has ended, that does nothing.
 */
int uvt_child_kill(const struct uvt_child_t *child, int number);

/**
 * The child's process id, or a negative code.
 */
int uvt_child_pid(const struct uvt_child_t *child);

/**
 * Frees the handle, and closes the pipes that were not taken. The child runs on, and its tasks
 * stay valid. NULL is ignored.
 */
void uvt_child_free(struct uvt_child_t *child);

/**
 * Takes over one reference to `task`, and gives a task that ends as that does, with its result, or
 * else with UVT_ETIMEDOUT after `timeout_ms`. Then, once the new task is waited for, polled or
 * given a callback, that reference is freed, so a read loses nothing, and work runs on. A negative
 * timeout is none. Cancelling the new task cancels `task`. Timeouts, races and `uvt_task_all` nest
 * at most 128 deep, and past that fail with UVT_EINVAL.
 */
struct uvt_task_t *uvt_task_timeout(struct uvt_task_t *task, int64_t timeout_ms);

/**
 * A task that succeeds once any of `tasks` has ended, well or not. `uvt_task_take_int` gives that
 * one's index. The caller keeps its references, and the others go on. Of several that have ended
 * before the call, it picks any. With no task it fails with UVT_EINVAL.
 */
struct uvt_task_t *uvt_task_race(struct uvt_task_t *const *tasks, size_t count);

/**
 * A task that succeeds once all of `tasks` have, or fails as soon as one does. The caller keeps
 * its references, and takes the results from those.
 */
struct uvt_task_t *uvt_task_all(struct uvt_task_t *const *tasks, size_t count);

/**
 * The library's version, such as "0.1.0". The string is static.
 */
const char *uvt_version(void);

/**
 * The name of a code, such as "ECONNREFUSED". The string is static.
 */
const char *uvt_err_name(int code);

/**
 * What a code means, such as "connection refused". The string is static.
 */
const char *uvt_strerror(int code);

/**
 * Blocks until exit would cut no stream or file short, or fails with UVT_ETIMEDOUT. A negative
 * timeout is none. Exit itself waits for nothing.
 */
int uvt_drain(int64_t timeout_ms);

/**
 * Replaces the default hook, which prints to stderr; NULL brings that back. The hook is called on
 * whichever thread meets the failure, also on several at once, and should not block. A call that
 * is under way may outlast this one.
 */
int uvt_set_error_hook(uvt_error_hook_t hook, void *context);

/**
 * Applies `count` settings. It works once, before anything else is used, and otherwise fails with
 * UVT_EALREADY.
 */
int uvt_configure(const struct uvt_setting_t *settings, size_t count);

/**
 * One figure, by its UVT_METRIC_ name.
 */
int uvt_metric(int name, uint64_t *value);

/**
 * Describes all that is alive, for finding a hang or a leak. Free the text with `uvt_free`.
 */
int uvt_dump(char **text);

/**
 * Reads the whole file at `path`, for `uvt_task_take_bytes`.
 */
struct uvt_task_t *uvt_fs_read(const char *path);

/**
 * Makes a copy of `data` all that the file at `path` holds, and creates that if need be. It runs
 * on if its task is freed, and its error then goes to the error hook.
 */
struct uvt_task_t *uvt_fs_write(const char *path, const void *data, size_t length);

/**
 * Listens on `host`, such as "127.0.0.1", or "::" for every address. Port 0 picks a free one. It
 * blocks while a name is looked up. Free the listener with `uvt_listener_free`.
 */
int uvt_tcp_listen(const char *host, int port, struct uvt_listener_t **listener);

/**
 * Like `uvt_tcp_listen`, on the first of the host's addresses, with UVT_LISTEN_ flags. A `backlog`
 * of 0 is the system's largest.
 */
int uvt_tcp_listen_with(const char *host,
                        int port,
                        uint32_t backlog,
                        uint32_t flags,
                        struct uvt_listener_t **listener);

/**
 * Listens on a Unix socket at `path`, whose file is removed when the listener is closed. A path
 * that starts with "@" is an abstract name. Free the listener with `uvt_listener_free`.
 */
int uvt_unix_listen(const char *path, struct uvt_listener_t **listener);

/**
 * Takes over `fd`, a listening TCP or Unix socket, as `uvt_stream_from_fd` does. Free the listener
 * with `uvt_listener_free`.
 */
int uvt_listener_from_fd(int fd, struct uvt_listener_t **listener);

/**
 * A task for the next connection, for `uvt_task_take_stream`. No client can make it fail, nor can
 * running out of descriptors. A connection that is not taken goes to the next accept.
 */
struct uvt_task_t *uvt_listener_accept(const struct uvt_listener_t *listener);

/**
 * The address that it listens on, with the real port. It fails with UVT_EINVAL unless the listener
 * is TCP.
 */
int uvt_listener_local_addr(const struct uvt_listener_t *listener, struct uvt_addr_t *address);

/**
 * Stops listening, and ends pending and later accepts with UVT_ECANCELED. The listener must still
 * be freed.
 */
int uvt_listener_close(const struct uvt_listener_t *listener);

/**
 * Closes the listener and frees it. Its tasks and its connections stay valid. NULL is ignored.
 */
void uvt_listener_free(struct uvt_listener_t *listener);

/**
 * Looks up the addresses of `host`, for `uvt_task_take_addrs`. `service` is a port's number or
 * name, or NULL for 0.
 */
struct uvt_task_t *uvt_lookup_host(const char *host, const char *service);

/**
 * Looks up the names of an IP address and a port, for `uvt_task_take_names`.
 */
struct uvt_task_t *uvt_lookup_addr(const char *ip, int port);

/**
 * Makes a promise and its task. Free them with `uvt_promise_free` and `uvt_task_free`, in any
 * order.
 */
int uvt_promise_new(struct uvt_promise_t **promise, struct uvt_task_t **task);

/**
 * Ends the promise's task with `value`, for `uvt_task_take_pointer`. It fails with UVT_EALREADY if
 * it has been settled.
 */
int uvt_promise_resolve(const struct uvt_promise_t *promise, void *value);

/**
 * Like `uvt_promise_resolve`, but fails the task with `code`, which must be negative.
 */
int uvt_promise_reject(const struct uvt_promise_t *promise, int code);

/**
 * Frees the promise. If it has not been settled, its task ends with UVT_ECANCELED. NULL is
 * ignored.
 */
void uvt_promise_free(struct uvt_promise_t *promise);

/**
 * Calls `work` on a thread of the blocking pool. `context` must stay valid until the task has
 * ended, even if it is cancelled; freeing the task, or a timeout, does not stop the work. It runs
 * with asynchronous signals blocked, which a child of `system` or `popen` would inherit;
 * `uvt_spawn` clears them.
 */
struct uvt_task_t *uvt_queue_work(uvt_work_t work, void *context);

/**
 * Whether the task of the work that is calling has been cancelled, so that long work can end
 * early.
 */
bool uvt_is_cancelled(void);

/**
 * Takes over one reference to `task`, and calls `callback` exactly once, when that has ended:
 * never inside this call, and only on the thread that runs `queue`. It fails only for a NULL task
 * or callback, or in a forked child, and then the reference is still the caller's.
 */
int uvt_task_then(struct uvt_task_t *task,
                  const struct uvt_queue_t *queue,
                  uvt_callback_t callback,
                  void *context);

/**
 * Like `uvt_task_then`, for a callback that does not keep `uvt_run` from returning, such as a
 * signal's.
 */
int uvt_task_then_unref(struct uvt_task_t *task,
                        const struct uvt_queue_t *queue,
                        uvt_callback_t callback,
                        void *context);

/**
 * Runs the queue's callbacks on this thread, and gives 0 when none is pending but unref'd ones.
 * After `uvt_stop` it gives UVT_PENDING if some are. It fails with UVT_EBUSY if the queue is being
 * run already, also by this thread.
 */
int uvt_run(const struct uvt_queue_t *queue);

/**
 * Like `uvt_run`, but runs only the callbacks that are ready, and does not wait. It gives
 * UVT_PENDING if more are to come, unref'd ones aside.
 */
int uvt_run_nowait(const struct uvt_queue_t *queue);

/**
 * Has the queue's present run return once its callback has, or else the next run at once. Pending
 * callbacks stay pending. Any thread may call it, but not a signal handler.
 */
int uvt_stop(const struct uvt_queue_t *queue);

/**
 * For a host with a loop of its own: a descriptor that is readable for as long as `uvt_run_nowait`
 * has something to do, timers included. It is the queue's: do not read or close it. A negative
 * result is an error's code.
 */
int uvt_poll_fd(const struct uvt_queue_t *queue);

/**
 * Makes a queue, so that a thread or a plugin runs only its own callbacks. Free it with
 * `uvt_queue_free`.
 */
int uvt_queue_new(struct uvt_queue_t **queue);

/**
 * Cancels the tasks of the queue's pending callbacks, calls those on this thread, and frees the
 * queue. So it waits for work that has begun. If the queue is being run, it fails with UVT_EBUSY
 * and changes nothing. NULL is ignored: the default queue is never freed.
 */
int uvt_queue_free(struct uvt_queue_t *queue);

/**
 * Installs a handler for the signal `number`. At least one of the host's threads must leave it
 * unblocked. Free the watcher with `uvt_signal_free`.
 */
int uvt_signal_new(int number, struct uvt_signal_t **watcher);

/**
 * A task that succeeds at the next delivery. One that comes between two calls is kept.
 */
struct uvt_task_t *uvt_signal_recv(const struct uvt_signal_t *watcher);

/**
 * Ends the watcher's pending tasks with UVT_ECANCELED, and frees it. With a signal's last watcher,
 * its earlier disposition comes back. NULL is ignored.
 */
void uvt_signal_free(struct uvt_signal_t *watcher);

/**
 * Sends a copy of `data`, whole and in call order. The task succeeds once it is in the kernel, and
 * may be freed at once. With 64 MiB queued for a slow peer, the stream fails with UVT_ENOBUFS;
 * wait for a send, or for `uvt_stream_writable`, to avoid that.
 */
struct uvt_task_t *uvt_stream_send(const struct uvt_stream_t *stream,
                                   const void *data,
                                   size_t length);

/**
 * A task that succeeds once less than 64 KiB is queued.
 */
struct uvt_task_t *uvt_stream_writable(const struct uvt_stream_t *stream);

/**
 * How many bytes have been sent, and are not yet in the kernel.
 */
int uvt_stream_queued_bytes(const struct uvt_stream_t *stream, size_t *count);

/**
 * Ends the writing side once everything before it is out. Reading goes on. A pipe is closed. The
 * task may be freed at once.
 */
struct uvt_task_t *uvt_stream_shutdown(const struct uvt_stream_t *stream);

/**
 * Ends reads, `uvt_stream_writable` and later sends with UVT_ECANCELED. What has been sent is
 * still delivered, and those sends stay pending meanwhile; `uvt_drain` waits for that. A peer that
 * goes on writing is reset 2 s after it has all. The stream must still be freed.
 */
int uvt_stream_close(const struct uvt_stream_t *stream);

/**
 * Like `uvt_stream_close`, but pending sends end too, what they had queued is lost, and a TCP peer
 * sees a reset.
 */
int uvt_stream_reset(const struct uvt_stream_t *stream);

/**
 * Closes the stream, unless it is a standard one, and frees it. Its tasks stay valid. NULL is
 * ignored.
 */
void uvt_stream_free(struct uvt_stream_t *stream);

/**
 * Connects to `host`, a name or an IP address, and tries each of its addresses. The task is for
 * `uvt_task_take_stream`, and has no time limit of its own. The stream has nodelay on.
 */
struct uvt_task_t *uvt_tcp_connect(const char *host, int port);

/**
 * Like `uvt_tcp_connect`, to the Unix socket at `path`. One that starts with "@" is an abstract
 * name.
 */
struct uvt_task_t *uvt_unix_connect(const char *path);

/**
 * Makes two Unix streams that are connected to each other. Free both with `uvt_stream_free`.
 */
int uvt_unix_pair(struct uvt_stream_t **one, struct uvt_stream_t **other);

/**
 * Makes a pipe. Free both ends with `uvt_stream_free`.
 */
int uvt_pipe(struct uvt_stream_t **reader, struct uvt_stream_t **writer);

/**
 * A stream for standard input, output or error: 0, 1 or 2. The descriptor's flags are left alone,
 * so stdio works beside it. Free it with `uvt_stream_free`, which leaves the descriptor open.
 */
int uvt_stream_stdio(int fd, struct uvt_stream_t **stream);

/**
 * Takes over `fd`: a connected socket, a pipe, a terminal or a file. On success it is no longer
 * the caller's, and its number is closed. A socket is made non-blocking. Free the stream with
 * `uvt_stream_free`.
 */
int uvt_stream_from_fd(int fd, struct uvt_stream_t **stream);

/**
 * The address of this end. It fails with UVT_EINVAL unless the stream is TCP, as do the next
 * three.
 */
int uvt_stream_local_addr(const struct uvt_stream_t *stream, struct uvt_addr_t *address);

/**
 * The address of the other end.
 */
int uvt_stream_peer_addr(const struct uvt_stream_t *stream, struct uvt_addr_t *address);

/**
 * Whether small sends go out at once, which is the default.
 */
int uvt_stream_set_nodelay(const struct uvt_stream_t *stream, bool on);

/**
 * Has the kernel probe a peer that has been silent for `seconds`. 0, the default, switches that
 * off.
 */
int uvt_stream_set_keepalive(const struct uvt_stream_t *stream, uint32_t seconds);

/**
 * Asks for a kernel send buffer of `size` bytes, for a socket.
 */
int uvt_stream_set_send_buffer_size(const struct uvt_stream_t *stream, size_t size);

/**
 * Asks for a kernel receive buffer of `size` bytes, for a socket.
 */
int uvt_stream_set_recv_buffer_size(const struct uvt_stream_t *stream, size_t size);

/**
 * The peer's credentials, as of when it connected. It fails with UVT_EINVAL unless the stream is a
 * Unix socket.
 */
int uvt_stream_peer_cred(const struct uvt_stream_t *stream, struct uvt_credentials_t *peer);

/**
 * A duplicate of the stream's descriptor, which the caller must close, or a negative code. From
 * then on, closing the stream leaves the connection to that duplicate.
 */
int uvt_stream_share_fd(const struct uvt_stream_t *stream);

/**
 * A task for whatever bytes come next, for `uvt_task_take_bytes`. At the end of the stream it
 * fails with UVT_EOF. Bytes that are not taken stay in the stream. Reads are served in the order
 * of their calls, so free one that is no longer wanted.
 */
struct uvt_task_t *uvt_stream_recv(const struct uvt_stream_t *stream);

/**
 * Like `uvt_stream_recv`, for one line, without its "\n" or "\r\n". The last line needs no ending.
 * One that is longer than `max` fails the task with UVT_EMSGSIZE, and stays in the stream.
 */
struct uvt_task_t *uvt_stream_read_line(const struct uvt_stream_t *stream, size_t max);

/**
 * Like `uvt_stream_recv`, for exactly `length` bytes. If the stream ends first, the task fails
 * with UVT_EOF, and those that did come stay in the stream. Memory is taken only as they come.
 */
struct uvt_task_t *uvt_stream_read_exact(const struct uvt_stream_t *stream, size_t length);

/**
 * Takes the bytes of a read, a line or a file. They are followed by a zero byte, which `length`
 * does not count. Free them with `uvt_free`.
 *
 * Every `uvt_task_take_` function gives the task's own code if it has failed, UVT_EAGAIN if it has
 * not ended, UVT_EINVAL if its result is of another kind, and UVT_EALREADY if that has been taken.
 */
int uvt_task_take_bytes(const struct uvt_task_t *task, char **data, size_t *length);

/**
 * Takes a datagram, as `uvt_task_take_bytes` takes bytes, and its sender.
 */
int uvt_task_take_datagram(const struct uvt_task_t *task,
                           char **data,
                           size_t *length,
                           struct uvt_addr_t *sender);

/**
 * Takes the stream of a connect or an accept. Free it with `uvt_stream_free`.
 */
int uvt_task_take_stream(const struct uvt_task_t *task, struct uvt_stream_t **stream);

/**
 * Takes what work returned, or the index of a race's winner.
 */
int uvt_task_take_int(const struct uvt_task_t *task, int64_t *number);

/**
 * Takes what a promise was resolved with. What it points to stays the caller's.
 */
int uvt_task_take_pointer(const struct uvt_task_t *task, void **pointer);

/**
 * Takes the addresses of `uvt_lookup_host`. There is at least one. Free the array with `uvt_free`.
 */
int uvt_task_take_addrs(const struct uvt_task_t *task,
                        struct uvt_addr_t **addresses,
                        size_t *count);

/**
 * Takes the names of `uvt_lookup_addr`. Free both with `uvt_free`.
 */
int uvt_task_take_names(const struct uvt_task_t *task, char **host, char **service);

/**
 * Takes the result of `uvt_child_wait`.
 */
int uvt_task_take_exit(const struct uvt_task_t *task, struct uvt_exit_t *ending);

/**
 * Takes the result of `uvt_spawn_output`.
 */
int uvt_task_take_output(const struct uvt_task_t *task, struct uvt_output_t *collected);

/**
 * Blocks this thread until the task has ended, and gives its status: 0, or a negative code. If
 * `timeout_ms` runs out first it gives UVT_PENDING, and the task goes on. A negative timeout is
 * none. It runs no callbacks.
 */
int uvt_task_wait(const struct uvt_task_t *task, int64_t timeout_ms);

/**
 * The task's status, or UVT_PENDING. It does not block.
 */
int uvt_task_poll(const struct uvt_task_t *task);

/**
 * Ends the task with UVT_ECANCELED, unless a wait, a poll or a callback has already been told how
 * it ended. A read or an accept loses nothing, and a connect or a lookup is abandoned. A send or a
 * file's write still goes out. Work that has begun is not interrupted: its task ends once it has
 * returned.
 */
int uvt_task_cancel(const struct uvt_task_t *task);

/**
 * Gives another reference to the same task, which must be freed too. NULL gives NULL.
 */
struct uvt_task_t *uvt_task_ref(const struct uvt_task_t *task);

/**
 * Gives up one reference. With the last, a send, a file's write or work runs on, and anything else
 * is abandoned. Bytes, a datagram or a connection that was not taken goes back to where it came
 * from. NULL is ignored.
 */
void uvt_task_free(struct uvt_task_t *task);

/**
 * Why the task failed, in words that may name a path or a host. Free the string with `uvt_free`.
 * It fails with UVT_EINVAL if the task succeeded, and with UVT_EAGAIN if it has not ended.
 */
int uvt_task_error_message(const struct uvt_task_t *task, char **message);

/**
 * A task that succeeds `milliseconds` from now, and never earlier.
 */
struct uvt_task_t *uvt_sleep(uint64_t milliseconds);

/**
 * Starts a timer that fires once, `milliseconds` from now. Free it with `uvt_timer_free`.
 */
int uvt_timer_new(uint64_t milliseconds, struct uvt_timer_t **timer);

/**
 * Starts a timer that ticks at once, and then every `milliseconds`, which cannot be 0. It does not
 * drift, and a tick that nobody waits for is skipped. Free it with `uvt_timer_free`.
 */
int uvt_interval_new(uint64_t milliseconds, struct uvt_timer_t **timer);

/**
 * A task that succeeds when the timer has fired, or at its next tick. It fails with UVT_ECANCELED
 * if the timer is stopped.
 */
struct uvt_task_t *uvt_timer_wait(const struct uvt_timer_t *timer);

/**
 * Has the timer fire next a full period from now, also if it has fired or was stopped.
 */
int uvt_timer_reset(const struct uvt_timer_t *timer);

/**
 * Ends the timer's present and later waits with UVT_ECANCELED, unless it is a one-shot that has
 * fired.
 */
int uvt_timer_stop(const struct uvt_timer_t *timer);

/**
 * Stops the timer and frees it. NULL is ignored.
 */
void uvt_timer_free(struct uvt_timer_t *timer);

/**
 * Binds a socket to `host`. Port 0 picks a free one. It blocks while a name is looked up. Free it
 * with `uvt_udp_free`.
 */
int uvt_udp_bind(const char *host, int port, struct uvt_udp_t **udp);

/**
 * Sets the peer that `uvt_udp_send` sends to, and that alone is heard. It has taken effect when
 * the task has succeeded.
 */
struct uvt_task_t *uvt_udp_connect(const struct uvt_udp_t *udp, const char *host, int port);

/**
 * Sends a copy of `data` to the connected peer, as one datagram. The task may be freed at once.
 */
struct uvt_task_t *uvt_udp_send(const struct uvt_udp_t *udp, const void *data, size_t length);

/**
 * Like `uvt_udp_send`, to `host`.
 */
struct uvt_task_t *uvt_udp_send_to(const struct uvt_udp_t *udp,
                                   const void *data,
                                   size_t length,
                                   const char *host,
                                   int port);

/**
 * A task for the next datagram, for `uvt_task_take_datagram`. One that is not taken goes to the
 * next call.
 */
struct uvt_task_t *uvt_udp_recv(const struct uvt_udp_t *udp);

/**
 * The address that it is bound to, with the real port.
 */
int uvt_udp_local_addr(const struct uvt_udp_t *udp, struct uvt_addr_t *address);

/**
 * Whether it may send to a broadcast address.
 */
int uvt_udp_set_broadcast(const struct uvt_udp_t *udp, bool on);

/**
 * How many routers its datagrams may pass.
 */
int uvt_udp_set_ttl(const struct uvt_udp_t *udp, uint32_t hops);

/**
 * Joins or leaves the multicast group `group`. `on_interface` is an IPv4 address for an IPv4
 * group, an interface's index as text for an IPv6 one, or NULL to let the system choose.
 */
int uvt_udp_set_membership(const struct uvt_udp_t *udp,
                           const char *group,
                           const char *on_interface,
                           bool joins);

/**
 * Gives up the port, and ends pending and later receives with UVT_ECANCELED. The socket must still
 * be freed.
 */
int uvt_udp_close(const struct uvt_udp_t *udp);

/**
 * Closes the socket and frees it. Its tasks stay valid. NULL is ignored.
 */
void uvt_udp_free(struct uvt_udp_t *udp);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* UVTASK_H */
