/* IPv6 addresses, and Unix names that have no file. */

#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "check.h"

static uvt_stream_t *stream_of(uvt_task_t *task) {
  uvt_stream_t *stream;
  CHECK_OK(uvt_task_wait(task, FOREVER));
  CHECK_OK(uvt_task_take_stream(task, &stream));
  uvt_task_free(task);
  return stream;
}

/* Checks that the two are connected, and frees them. */
static void check_pair(uvt_stream_t *client, uvt_stream_t *server) {
  CHECK_DONE(send_text(client, "hello"));
  CHECK_BYTES(uvt_stream_read_exact(server, 5), "hello");
  uvt_stream_free(client);
  uvt_stream_free(server);
}

static int port_of(const uvt_listener_t *listener, const char *host) {
  uvt_addr_t address;
  CHECK_OK(uvt_listener_local_addr(listener, &address));
  CHECK_TEXT(address.host, host);
  return address.port;
}

static void check_connects(const uvt_listener_t *listener, const char *host, int port, const char *seen_as) {
  uvt_stream_t *client = stream_of(uvt_tcp_connect(host, port)), *server = stream_of(uvt_listener_accept(listener));
  uvt_addr_t local, peer;
  CHECK_OK(uvt_stream_local_addr(client, &local));
  CHECK_OK(uvt_stream_peer_addr(server, &peer));
  CHECK_TEXT(peer.host, seen_as);
  CHECK(peer.port == local.port);
  check_pair(client, server);
}

static void an_ipv6_host_is_taken_in_any_spelling_and_given_in_the_shortest(void) {
  uvt_listener_t *listener;
  CHECK_OK(uvt_tcp_listen("0:0:0:0:0:0:0:1", 0, &listener));
  int port = port_of(listener, "::1");
  check_connects(listener, "::1", port, "::1");
  check_connects(listener, "[::1]", port, "::1");
  check_connects(listener, "::1%lo", port, "::1");
  CHECK_ENDS(uvt_tcp_connect(":::1", port), UVT_EINVAL);
  CHECK_ENDS(uvt_tcp_connect("[::1]:1", port), UVT_EINVAL);
  uvt_listener_free(listener);
}

static void the_ipv6_wildcard_takes_ipv4_unless_it_is_v6only(void) {
  uvt_listener_t *both, *four, *six;
  CHECK_OK(uvt_tcp_listen("::", 0, &both));
  int port = port_of(both, "::");
  check_connects(both, "127.0.0.1", port, "::ffff:127.0.0.1");
  check_connects(both, "::1", port, "::1");
  CHECK_CODE(uvt_tcp_listen("127.0.0.1", port, &four), UVT_EADDRINUSE);
  uvt_listener_free(both);

  /* Anyone may have its port in IPv4, so the option is read from a connection, which inherits it. */
  CHECK_OK(uvt_tcp_listen_with("::", 0, 0, UVT_LISTEN_V6ONLY, &six));
  uvt_stream_t *client = stream_of(uvt_tcp_connect("::1", port_of(six, "::"))), *server = stream_of(uvt_listener_accept(six));
  int fd = uvt_stream_share_fd(server), is_v6only = 0;
  socklen_t size = sizeof is_v6only;
  CHECK(!getsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &is_v6only, &size) && is_v6only);
  close(fd);
  check_pair(client, server);
  uvt_listener_free(six);
}

static void check_lookup(const char *host, const char *expected) {
  uvt_task_t *task = uvt_lookup_host(host, "7");
  uvt_addr_t *addresses;
  size_t count;
  CHECK_OK(uvt_task_wait(task, FOREVER));
  CHECK_OK(uvt_task_take_addrs(task, &addresses, &count));
  CHECK(count == 1 && addresses[0].port == 7);
  CHECK_TEXT(addresses[0].host, expected);
  uvt_free(addresses);
  uvt_task_free(task);
}

static void a_zone_comes_back_as_a_number_and_the_longest_address_fits(void) {
  const char *longest = "fe80:ffff:ffff:ffff:ffff:ffff:ffff:ffff%4294967295";
  check_lookup("fe80::1%lo", "fe80::1%1");
  check_lookup(longest, longest);
  CHECK_ENDS(uvt_lookup_host("fe80::1%nonesuch", NULL), UVT_EINVAL);
}

static uvt_addr_t next_sender(const uvt_udp_t *udp, const char *expected) {
  uvt_task_t *task = uvt_udp_recv(udp);
  uvt_addr_t sender;
  char *data;
  size_t length;
  CHECK_OK(uvt_task_wait(task, FOREVER));
  CHECK_OK(uvt_task_take_datagram(task, &data, &length, &sender));
  CHECK_TEXT(data, expected);
  uvt_free(data);
  uvt_task_free(task);
  return sender;
}

static void check_answers(const uvt_udp_t *server, int port, const char *host, const char *seen_as) {
  uvt_udp_t *client;
  CHECK_OK(uvt_udp_bind(host, 0, &client));
  CHECK_DONE(uvt_udp_connect(client, host, port));
  CHECK_DONE(uvt_udp_send(client, "ask", 3));
  uvt_addr_t sender = next_sender(server, "ask");
  CHECK_TEXT(sender.host, seen_as);
  CHECK_DONE(uvt_udp_send_to(server, "answer", 6, sender.host, sender.port));
  CHECK(next_sender(client, "answer").port == port);
  uvt_udp_free(client);
}

static void a_sender_of_either_family_is_answered_at_the_address_given(void) {
  uvt_udp_t *server;
  uvt_addr_t at;
  CHECK_OK(uvt_udp_bind("::", 0, &server));
  CHECK_OK(uvt_udp_local_addr(server, &at));
  CHECK_TEXT(at.host, "::");
  check_answers(server, at.port, "::1", "::1");
  check_answers(server, at.port, "127.0.0.1", "::ffff:127.0.0.1");
  uvt_udp_free(server);
}

static void an_ipv6_group_takes_its_interface_as_an_index(void) {
  uvt_udp_t *udp;
  CHECK_OK(uvt_udp_bind("::1", 0, &udp));
  CHECK_CODE(uvt_udp_set_membership(udp, "ff11::71", "127.0.0.1", true), UVT_EINVAL);
  CHECK_OK(uvt_udp_set_membership(udp, "ff11::71", "1", true));
  CHECK_OK(uvt_udp_set_membership(udp, "ff11::71", "1", false));
  CHECK_CODE(uvt_udp_set_membership(udp, "ff11::71", "1", false), UVT_EADDRNOTAVAIL);
  uvt_udp_free(udp);
}

/* A name of `length` bytes with its "@", that no other process has. */
static const char *abstract_name(size_t length) {
  static char name[128];
  memset(name, 'x', sizeof name);
  name[snprintf(name, sizeof name, "@uvtask-%d-%llu", (int)getpid(), (unsigned long long)now_ms())] = 'x';
  name[length] = '\0';
  return name;
}

static void an_abstract_name_has_no_file_and_is_free_once_its_listener_is(void) {
  const char *name = abstract_name(48);
  uvt_listener_t *listener, *rival;
  for (int round = 0; round < 2; round++) {
    CHECK_ENDS(uvt_unix_connect(name), UVT_ECONNREFUSED);
    CHECK_OK(uvt_unix_listen(name, &listener));
    CHECK(access(name, F_OK) && access(name + 1, F_OK));
    CHECK_CODE(uvt_unix_listen(name, &rival), UVT_EADDRINUSE);
    uvt_stream_t *client = stream_of(uvt_unix_connect(name));
    check_pair(client, stream_of(uvt_listener_accept(listener)));
    uvt_listener_free(listener);
  }
}

static void an_abstract_name_is_exactly_its_bytes_up_to_the_longest(void) {
  uvt_listener_t *listener;
  for (size_t length = 48; length <= 108; length += 60) {
    const char *name = abstract_name(length);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    memcpy(address.sun_path + 1, name + 1, length - 1);
    CHECK_OK(uvt_unix_listen(name, &listener));
    CHECK(!connect(fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + length));
    close(fd);
    uvt_listener_free(listener);
  }
  CHECK_CODE(uvt_unix_listen(abstract_name(109), &listener), UVT_ENAMETOOLONG);
  CHECK_ENDS(uvt_unix_connect(abstract_name(109)), UVT_ENAMETOOLONG);
}

static void a_file_whose_name_starts_with_an_at_sign_is_reached_through_its_directory(void) {
  uvt_listener_t *listener;
  CHECK_OK(uvt_unix_listen("./@file", &listener));
  CHECK(!access("@file", F_OK));
  uvt_stream_t *client = stream_of(uvt_unix_connect("./@file"));
  check_pair(client, stream_of(uvt_listener_accept(listener)));
  uvt_listener_free(listener);
}

int main(int argc, char **argv) {
  RUN(an_ipv6_host_is_taken_in_any_spelling_and_given_in_the_shortest);
  RUN(the_ipv6_wildcard_takes_ipv4_unless_it_is_v6only);
  RUN(a_zone_comes_back_as_a_number_and_the_longest_address_fits);
  RUN(a_sender_of_either_family_is_answered_at_the_address_given);
  RUN(an_ipv6_group_takes_its_interface_as_an_index);
  RUN(an_abstract_name_has_no_file_and_is_free_once_its_listener_is);
  RUN(an_abstract_name_is_exactly_its_bytes_up_to_the_longest);
  RUN(a_file_whose_name_starts_with_an_at_sign_is_reached_through_its_directory);
  return 0;
}
