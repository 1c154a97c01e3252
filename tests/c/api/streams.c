/* TCP, Unix sockets and pipes. Each test starts with a fresh TCP connection, from `near` to `far`. */

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"

static uvt_listener_t *listener;
static uvt_addr_t address;
static uvt_stream_t *near, *far;

static uvt_stream_t *stream_of(uvt_task_t *task) {
  uvt_stream_t *stream;
  CHECK_OK(uvt_task_wait(task, FOREVER));
  CHECK_OK(uvt_task_take_stream(task, &stream));
  uvt_task_free(task);
  return stream;
}

static void set_up(void) {
  CHECK_OK(uvt_tcp_listen("127.0.0.1", 0, &listener));
  CHECK_OK(uvt_listener_local_addr(listener, &address));
  near = stream_of(uvt_tcp_connect(address.host, address.port));
  far = stream_of(uvt_listener_accept(listener));
}

static void tear_down(void) {
  uvt_stream_free(near);
  uvt_stream_free(far);
  uvt_listener_free(listener);
}

/* Checks that the two are connected, and frees them. */
static void check_pair(uvt_stream_t *writer, uvt_stream_t *reader) {
  uvt_task_free(send_text(writer, "hello"));
  uvt_stream_free(writer);
  CHECK_BYTES(uvt_stream_read_exact(reader, 5), "hello");
  CHECK_ENDS(uvt_stream_recv(reader), UVT_EOF);
  uvt_stream_free(reader);
}

static void both_ends_agree_on_addresses(void) {
  uvt_addr_t local, peer;
  CHECK_OK(uvt_stream_local_addr(near, &local));
  CHECK_OK(uvt_stream_peer_addr(far, &peer));
  CHECK_TEXT(peer.host, "127.0.0.1");
  CHECK(local.port == peer.port && local.port > 0);
  CHECK_OK(uvt_stream_peer_addr(near, &peer));
  CHECK(peer.port == address.port);
}

static int option(int fd, int level, int name) {
  int value;
  socklen_t size = sizeof value;
  CHECK(!getsockopt(fd, level, name, &value, &size));
  return value;
}

static void options_reach_the_socket(void) {
  int fd = uvt_stream_share_fd(near);
  CHECK(option(fd, IPPROTO_TCP, TCP_NODELAY) && !option(fd, SOL_SOCKET, SO_KEEPALIVE));
  CHECK_OK(uvt_stream_set_nodelay(near, false));
  CHECK_OK(uvt_stream_set_keepalive(near, 30));
  CHECK_OK(uvt_stream_set_send_buffer_size(near, 8192));
  CHECK_OK(uvt_stream_set_recv_buffer_size(near, 8192));
  CHECK(!option(fd, IPPROTO_TCP, TCP_NODELAY) && option(fd, SOL_SOCKET, SO_KEEPALIVE));
  /* Linux doubles what is asked for. */
  CHECK(option(fd, SOL_SOCKET, SO_SNDBUF) <= 16384 && option(fd, SOL_SOCKET, SO_RCVBUF) <= 16384);
  close(fd);
}

static void a_port_is_shared_only_on_request(void) {
  uvt_listener_t *one, *other;
  uvt_addr_t shared;
  CHECK_CODE(uvt_tcp_listen(address.host, address.port, &one), UVT_EADDRINUSE);
  CHECK_OK(uvt_tcp_listen_with("127.0.0.1", 0, 0, UVT_LISTEN_REUSEPORT, &one));
  CHECK_OK(uvt_listener_local_addr(one, &shared));
  CHECK_OK(uvt_tcp_listen_with(shared.host, shared.port, 8, UVT_LISTEN_REUSEPORT, &other));
  uvt_listener_free(one);
  uvt_listener_free(other);
}

static void a_unix_listener_knows_its_peer_and_removes_its_file(void) {
  uvt_listener_t *local;
  uvt_credentials_t peer;
  CHECK_OK(uvt_unix_listen("socket", &local));
  uvt_stream_t *client = stream_of(uvt_unix_connect("socket")), *server = stream_of(uvt_listener_accept(local));
  CHECK_OK(uvt_stream_peer_cred(server, &peer));
  CHECK(peer.uid == geteuid() && peer.gid == getegid() && peer.pid == (uint32_t)getpid());
  uvt_listener_free(local);
  CHECK_ENDS(uvt_unix_connect("socket"), UVT_ENOENT);
  check_pair(client, server);
}

static void pairs_and_pipes_are_connected(void) {
  uvt_stream_t *reader, *writer;
  CHECK_OK(uvt_unix_pair(&reader, &writer));
  check_pair(writer, reader);
  CHECK_OK(uvt_pipe(&reader, &writer));
  check_pair(writer, reader);
}

static void lines_lose_their_endings(void) {
  CHECK_DONE(send_text(near, "one\r\n\ntoo long\nlast"));
  CHECK_DONE(uvt_stream_shutdown(near));
  CHECK_BYTES(uvt_stream_read_line(far, 3), "one");
  CHECK_BYTES(uvt_stream_read_line(far, 3), "");
  CHECK_ENDS(uvt_stream_read_line(far, 7), UVT_EMSGSIZE);
  CHECK_BYTES(uvt_stream_read_line(far, 8), "too long");
  CHECK_BYTES(uvt_stream_read_line(far, SIZE_MAX), "last");
  CHECK_ENDS(uvt_stream_read_line(far, 8), UVT_EOF);
}

static void an_exact_read_that_is_cut_short_keeps_the_bytes(void) {
  CHECK_DONE(send_text(near, "abcde"));
  CHECK_BYTES(uvt_stream_read_exact(far, 0), "");
  CHECK_BYTES(uvt_stream_read_exact(far, 2), "ab");
  CHECK_DONE(uvt_stream_shutdown(near));
  CHECK_ENDS(uvt_stream_read_exact(far, SIZE_MAX), UVT_EOF);
  CHECK_BYTES(uvt_stream_recv(far), "cde");
  CHECK_ENDS(uvt_stream_recv(far), UVT_EOF);
  CHECK_DONE(send_text(far, "!"));
  CHECK_BYTES(uvt_stream_recv(near), "!");
}

static void reads_that_are_given_up_lose_nothing(void) {
  CHECK_DONE(send_text(near, "ab"));
  CHECK_ENDS(uvt_task_timeout(uvt_stream_read_line(far, 99), 5), UVT_ETIMEDOUT);
  uvt_task_t *cancelled = uvt_stream_read_exact(far, 3);
  CHECK_CODE(uvt_task_poll(cancelled), UVT_PENDING);
  CHECK_DONE(send_text(near, "c\r\nd"));
  CHECK_OK(uvt_task_cancel(cancelled));
  CHECK_ENDS(cancelled, UVT_ECANCELED);
  CHECK_DONE(uvt_stream_recv(far));
  CHECK_DONE(uvt_stream_read_line(far, 99));
  CHECK_DONE(uvt_task_timeout(uvt_stream_read_exact(far, 2), AN_HOUR));
  CHECK_BYTES(uvt_stream_read_exact(far, 6), "abc\r\nd");
}

static void untaken_reads_go_back_in_the_order_of_the_stream(void) {
  for (int first = 0; first < 2; first++) {
    uvt_task_t *reads[2];
    CHECK_DONE(send_text(near, "abcde"));
    for (int i = 0; i < 2; i++) CHECK_OK(uvt_task_wait(reads[i] = uvt_stream_read_exact(far, 2), FOREVER));
    uvt_task_free(reads[first]);
    uvt_task_free(reads[!first]);
    CHECK_BYTES(uvt_stream_read_exact(far, 5), "abcde");
  }
}

static void accepts_that_are_given_up_lose_nothing(void) {
  CHECK_ENDS(uvt_task_timeout(uvt_listener_accept(listener), 2), UVT_ETIMEDOUT);
  uvt_stream_t *client = stream_of(uvt_tcp_connect(address.host, address.port));
  CHECK_DONE(uvt_listener_accept(listener));
  check_pair(client, stream_of(uvt_listener_accept(listener)));
}

static void closing_a_stream_cancels_but_delivers(void) {
  uvt_task_t *reading = uvt_stream_recv(near);
  CHECK_CODE(uvt_task_poll(reading), UVT_PENDING);
  uvt_task_free(send_text(near, "bye"));
  CHECK_OK(uvt_stream_close(near));
  CHECK_ENDS(reading, UVT_ECANCELED);
  CHECK_ENDS(uvt_stream_recv(near), UVT_ECANCELED);
  CHECK_ENDS(send_text(near, "late"), UVT_ECANCELED);
  CHECK_BYTES(uvt_stream_read_exact(far, 3), "bye");
  CHECK_ENDS(uvt_stream_recv(far), UVT_EOF);
}

static void closing_a_listener_cancels_its_accepts(void) {
  uvt_task_t *accepting = uvt_listener_accept(listener);
  CHECK_CODE(uvt_task_poll(accepting), UVT_PENDING);
  CHECK_OK(uvt_listener_close(listener));
  CHECK_ENDS(accepting, UVT_ECANCELED);
  CHECK_ENDS(uvt_listener_accept(listener), UVT_ECANCELED);
}

static void the_peer_sees_a_reset(void) {
  CHECK_OK(uvt_stream_reset(near));
  CHECK_ENDS(uvt_stream_recv(far), UVT_ECONNRESET);
}

static void descriptors_are_taken_over(void) {
  int fds[2];
  uvt_stream_t *reader, *writer;
  CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
  CHECK_OK(uvt_stream_from_fd(fds[0], &reader));
  CHECK(fcntl(fds[0], F_GETFD) == -1);
  CHECK_OK(uvt_stream_from_fd(fds[1], &writer));
  check_pair(writer, reader);
  CHECK(!pipe(fds));
  CHECK_OK(uvt_stream_from_fd(fds[0], &reader));
  CHECK_OK(uvt_stream_from_fd(fds[1], &writer));
  check_pair(writer, reader);
}

static void a_bound_socket_refuses_until_it_listens(void) {
  struct sockaddr_in bound = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof bound;
  uvt_listener_t *adopted;
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(!bind(fd, (struct sockaddr *)&bound, size) && !getsockname(fd, (struct sockaddr *)&bound, &size));
  CHECK_ENDS(uvt_tcp_connect("127.0.0.1", ntohs(bound.sin_port)), UVT_ECONNREFUSED);
  CHECK(!listen(fd, 4));
  CHECK_OK(uvt_listener_from_fd(fd, &adopted));
  uvt_stream_t *client = stream_of(uvt_tcp_connect("127.0.0.1", ntohs(bound.sin_port)));
  check_pair(client, stream_of(uvt_listener_accept(adopted)));
  uvt_listener_free(adopted);
}

static void a_large_transfer_arrives_whole_and_in_order(void) {
  enum { SIZE = 16 << 20, PIECE = 1 << 20 };
  char *sent = malloc(SIZE), *received;
  size_t length;
  CHECK(sent != NULL);
  for (size_t i = 0; i < SIZE; i++) sent[i] = (char)(i % 251);
  for (size_t i = 0; i < SIZE; i += PIECE) uvt_task_free(uvt_stream_send(near, sent + i, PIECE));
  uvt_task_t *reading = uvt_stream_read_exact(far, SIZE);
  CHECK_OK(uvt_task_wait(reading, FOREVER));
  CHECK_OK(uvt_task_take_bytes(reading, &received, &length));
  CHECK(length == SIZE && !memcmp(sent, received, SIZE) && received[SIZE] == 0);
  CHECK_DONE(uvt_stream_writable(near));
  CHECK_DONE(uvt_stream_shutdown(near));
  CHECK_OK(uvt_stream_queued_bytes(near, &length));
  CHECK(length == 0);
  uvt_task_free(reading);
  uvt_free(received);
  free(sent);
}

static uvt_task_t *untaken_line(void) {
  uvt_task_t *task = uvt_stream_read_line(far, 9);
  CHECK_OK(uvt_task_wait(task, FOREVER));
  return task;
}

static void bytes_keep_their_order_when_they_are_read_again(void) {
  CHECK_DONE(send_text(near, "A\nB\nC\nD\n"));
  uvt_task_t *a = untaken_line(), *b = untaken_line(), *c = untaken_line();
  uvt_task_free(a);
  a = untaken_line();
  uvt_task_free(b);
  uvt_task_free(a);
  CHECK_BYTES(untaken_line(), "A");
  uvt_task_free(c);
  CHECK_BYTES(uvt_stream_read_exact(far, 6), "B\nC\nD\n");
}

static void reads_are_served_in_the_order_of_their_calls(void) {
  uvt_task_t *unwanted = uvt_stream_read_exact(far, 100), *head = uvt_stream_read_exact(far, 4);
  uvt_task_t *body = uvt_stream_read_exact(far, 2);
  CHECK_DONE(send_text(near, "HEADok"));
  CHECK_CODE(uvt_task_wait(body, 5), UVT_PENDING);
  uvt_task_free(unwanted);
  CHECK_BYTES(body, "ok");
  CHECK_BYTES(head, "HEAD");
}

static void a_closed_stream_gives_nothing_that_it_had_buffered(void) {
  CHECK_DONE(send_text(near, "A\nB\n"));
  uvt_task_free(untaken_line());
  CHECK_OK(uvt_stream_close(far));
  CHECK_ENDS(uvt_stream_recv(far), UVT_ECANCELED);
}

static void handles_of_standard_input_keep_one_order(void) {
  int ends[2];
  uvt_stream_t *one, *other;
  CHECK(!pipe(ends) && dup2(ends[0], 0) == 0 && write(ends[1], "aabbcc", 6) == 6);
  CHECK(!close(ends[0]) && !close(ends[1]));
  CHECK_OK(uvt_stream_stdio(0, &one));
  CHECK_OK(uvt_stream_stdio(0, &other));
  uvt_task_t *first = uvt_stream_read_exact(one, 2), *second = uvt_stream_read_exact(one, 2);
  CHECK_OK(uvt_task_wait(second, FOREVER));
  uvt_task_free(first);
  CHECK_BYTES(uvt_stream_read_exact(other, 2), "aa");
  uvt_task_free(second);
  uvt_stream_free(one);
  CHECK_BYTES(uvt_stream_read_exact(other, 4), "bbcc");
  uvt_stream_free(other);
}

#define RUN_CONNECTED(test) (set_up(), RUN(test), tear_down())

int main(int argc, char **argv) {
  RUN_CONNECTED(both_ends_agree_on_addresses);
  RUN_CONNECTED(options_reach_the_socket);
  RUN_CONNECTED(a_port_is_shared_only_on_request);
  RUN_CONNECTED(a_unix_listener_knows_its_peer_and_removes_its_file);
  RUN_CONNECTED(pairs_and_pipes_are_connected);
  RUN_CONNECTED(lines_lose_their_endings);
  RUN_CONNECTED(an_exact_read_that_is_cut_short_keeps_the_bytes);
  RUN_CONNECTED(reads_that_are_given_up_lose_nothing);
  RUN_CONNECTED(untaken_reads_go_back_in_the_order_of_the_stream);
  RUN_CONNECTED(bytes_keep_their_order_when_they_are_read_again);
  RUN_CONNECTED(reads_are_served_in_the_order_of_their_calls);
  RUN_CONNECTED(a_closed_stream_gives_nothing_that_it_had_buffered);
  RUN(handles_of_standard_input_keep_one_order);
  RUN_CONNECTED(accepts_that_are_given_up_lose_nothing);
  RUN_CONNECTED(closing_a_stream_cancels_but_delivers);
  RUN_CONNECTED(closing_a_listener_cancels_its_accepts);
  RUN_CONNECTED(the_peer_sees_a_reset);
  RUN_CONNECTED(descriptors_are_taken_over);
  RUN_CONNECTED(a_bound_socket_refuses_until_it_listens);
  RUN_CONNECTED(a_large_transfer_arrives_whole_and_in_order);
  return 0;
}
