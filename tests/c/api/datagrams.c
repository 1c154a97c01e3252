/* UDP, and lookups that need no network. */

#include "check.h"

typedef struct {
  uvt_udp_t *udp;
  uvt_addr_t at;
} end_t;

static end_t bound(void) {
  end_t end;
  CHECK_OK(uvt_udp_bind("127.0.0.1", 0, &end.udp));
  CHECK_OK(uvt_udp_local_addr(end.udp, &end.at));
  return end;
}

static void post(end_t from, end_t to, const char *text) {
  CHECK_DONE(uvt_udp_send_to(from.udp, text, strlen(text), to.at.host, to.at.port));
}

static void check_next(end_t to, end_t from, const char *expected) {
  uvt_task_t *task = uvt_udp_recv(to.udp);
  uvt_addr_t sender;
  char *data;
  size_t length;
  CHECK_OK(uvt_task_wait(task, FOREVER));
  CHECK_OK(uvt_task_take_datagram(task, &data, &length, &sender));
  CHECK_TEXT(data, expected);
  CHECK_TEXT(sender.host, "127.0.0.1");
  CHECK(length == strlen(expected) && sender.port == from.at.port);
  uvt_free(data);
  uvt_task_free(task);
}

static void datagrams_keep_their_bounds_up_to_the_largest(void) {
  static char large[65509];
  end_t a = bound(), b = bound();
  memset(large, 'x', sizeof large - 1);
  CHECK_ENDS(uvt_udp_send_to(a.udp, large, strlen(large), b.at.host, b.at.port), UVT_EMSGSIZE);
  post(a, b, "one");
  post(a, b, "");
  post(a, b, large + 1);
  check_next(b, a, "one");
  check_next(b, a, "");
  check_next(b, a, large + 1);
  uvt_udp_free(a.udp);
  uvt_udp_free(b.udp);
}

static void a_connected_socket_hears_only_its_peer(void) {
  end_t a = bound(), peer = bound(), stranger = bound();
  CHECK_DONE(uvt_udp_connect(a.udp, peer.at.host, peer.at.port));
  post(stranger, a, "noise");
  post(peer, a, "ping");
  check_next(a, peer, "ping");
  uvt_task_free(uvt_udp_send(a.udp, "pong", 4));
  check_next(peer, a, "pong");
  uvt_udp_free(a.udp);
  uvt_udp_free(peer.udp);
  uvt_udp_free(stranger.udp);
}

static void a_datagram_that_is_not_taken_goes_to_the_next_call(void) {
  end_t a = bound();
  CHECK_ENDS(uvt_task_timeout(uvt_udp_recv(a.udp), 2), UVT_ETIMEDOUT);
  post(a, a, "one");
  post(a, a, "two");
  CHECK_DONE(uvt_udp_recv(a.udp));
  check_next(a, a, "one");
  check_next(a, a, "two");
  uvt_udp_free(a.udp);
}

static void closing_cancels_and_frees_the_port(void) {
  end_t a = bound();
  uvt_udp_t *next;
  uvt_task_t *receiving = uvt_udp_recv(a.udp);
  CHECK_CODE(uvt_task_poll(receiving), UVT_PENDING);
  CHECK_CODE(uvt_udp_bind(a.at.host, a.at.port, &next), UVT_EADDRINUSE);
  CHECK_OK(uvt_udp_close(a.udp));
  CHECK_OK(uvt_udp_bind(a.at.host, a.at.port, &next));
  CHECK_ENDS(uvt_udp_recv(a.udp), UVT_ECANCELED);
  uvt_udp_free(a.udp);
  CHECK_ENDS(receiving, UVT_ECANCELED);
  uvt_udp_free(next);
}

static void options_are_accepted(void) {
  end_t a = bound();
  CHECK_OK(uvt_udp_set_broadcast(a.udp, true));
  CHECK_OK(uvt_udp_set_ttl(a.udp, 7));
  CHECK_OK(uvt_udp_set_membership(a.udp, "239.255.0.1", "127.0.0.1", true));
  CHECK_OK(uvt_udp_set_membership(a.udp, "239.255.0.1", "127.0.0.1", false));
  uvt_udp_free(a.udp);
}

static void check_is_loopback(uvt_task_t *lookup, int port) {
  uvt_addr_t *found;
  size_t count;
  CHECK_OK(uvt_task_wait(lookup, FOREVER));
  CHECK_OK(uvt_task_take_addrs(lookup, &found, &count));
  CHECK(count > 0);
  for (size_t i = 0; i < count; i++) {
    CHECK(!strcmp(found[i].host, "127.0.0.1") || !strcmp(found[i].host, "::1"));
    CHECK(found[i].port == port);
  }
  uvt_free(found);
  uvt_task_free(lookup);
}

static void a_host_has_addresses(void) {
  check_is_loopback(uvt_lookup_host("localhost", "8080"), 8080);
  check_is_loopback(uvt_lookup_host("127.0.0.1", NULL), 0);
}

static void an_address_has_names(void) {
  uvt_task_t *lookup = uvt_lookup_addr("127.0.0.1", 54321);
  char *host, *service;
  CHECK_OK(uvt_task_wait(lookup, FOREVER));
  CHECK_OK(uvt_task_take_names(lookup, &host, &service));
  CHECK(host[0] != 0);
  CHECK_TEXT(service, "54321");
  uvt_free(host);
  uvt_free(service);
  uvt_task_free(lookup);
}

int main(int argc, char **argv) {
  RUN(datagrams_keep_their_bounds_up_to_the_largest);
  RUN(a_connected_socket_hears_only_its_peer);
  RUN(a_datagram_that_is_not_taken_goes_to_the_next_call);
  RUN(closing_cancels_and_frees_the_port);
  RUN(options_are_accepted);
  RUN(a_host_has_addresses);
  RUN(an_address_has_names);
  return 0;
}
