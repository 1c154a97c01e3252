/* A getaddrinfo that never asks anybody. It adds each host that it is asked for to the file
 * $RESOLVER_LOG, and answers by the host's labels:
 *
 *   v<N>   127.0.0.<N>         stuck   never returns
 *   six    ::1                 gated   returns once the file $RESOLVER_GATE exists
 *   again  EAI_AGAIN           system  EAI_SYSTEM, with EMFILE
 *
 * A host with no address is unknown, and so is every service but "http". */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct entry {
  struct addrinfo info;
  union {
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } address;
};

static void record(const char *host) {
  char line[1024];
  int length = snprintf(line, sizeof line, "%.1000s\n", host);
  int log = open(getenv("RESOLVER_LOG"), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (write(log, line, length) != length) abort();
  close(log);
}

static struct addrinfo *answer(int family, int last_byte, int port) {
  struct entry *entry = calloc(1, sizeof *entry);
  entry->info.ai_family = family;
  entry->info.ai_socktype = SOCK_STREAM;
  entry->info.ai_addr = (struct sockaddr *)&entry->address;
  if (family == AF_INET) {
    entry->info.ai_addrlen = sizeof entry->address.v4;
    entry->address.v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                             .sin_port = htons(port),
                                             .sin_addr = {htonl(0x7f000000 | last_byte)}};
  } else {
    entry->info.ai_addrlen = sizeof entry->address.v6;
    entry->address.v6 = (struct sockaddr_in6){
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
  }
  return &entry->info;
}

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **list) {
  char labels[1024], *rest = labels, *label;
  struct addrinfo **next = list;

  *list = NULL;
  if (host) record(host);
  if (service && strcmp(service, "http") != 0) return EAI_SERVICE;
  snprintf(labels, sizeof labels, "%s", host ? host : "six.v1");
  while ((label = strsep(&rest, "."))) {
    int last_byte = label[0] == 'v' ? atoi(label + 1) & 255 : 0;
    int family = last_byte ? AF_INET : strcmp(label, "six") == 0 ? AF_INET6 : AF_UNSPEC;

    while (strcmp(label, "stuck") == 0) pause();
    while (strcmp(label, "gated") == 0 && access(getenv("RESOLVER_GATE"), F_OK) != 0) usleep(1000);
    if (strcmp(label, "again") == 0) return EAI_AGAIN;
    if (strcmp(label, "system") == 0) {
      errno = EMFILE;
      return EAI_SYSTEM;
    }
    if (family != AF_UNSPEC && (hints->ai_family == AF_UNSPEC || hints->ai_family == family)) {
      *next = answer(family, last_byte, service ? 80 : 0);
      next = &(*next)->ai_next;
    }
  }
  return *list ? 0 : EAI_NONAME;
}

void freeaddrinfo(struct addrinfo *list) {
  while (list) {
    struct addrinfo *next = list->ai_next;
    free(list);
    list = next;
  }
}

/* The host is the address, with a zone's number, before ".test". Only port 80 has a name, and the
 * lookup of port 1 fails. */
int getnameinfo(const struct sockaddr *address, socklen_t length, char *host, socklen_t host_size,
                char *service, socklen_t service_size, int flags) {
  const struct sockaddr_in *v4 = (const struct sockaddr_in *)address;
  const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;
  int is_v4 = address->sa_family == AF_INET, port = ntohs(is_v4 ? v4->sin_port : v6->sin6_port);
  char text[INET6_ADDRSTRLEN];

  if (flags || length < (is_v4 ? sizeof *v4 : sizeof *v6)) abort();
  if (port == 1) return EAI_AGAIN;
  inet_ntop(address->sa_family, is_v4 ? (const void *)&v4->sin_addr : &v6->sin6_addr, text,
            sizeof text);
  snprintf(host, host_size, "%s%%%u.test", text, is_v4 ? 0 : v6->sin6_scope_id);
  snprintf(service, service_size, port == 80 ? "http" : "%d", port);
  return 0;
}
