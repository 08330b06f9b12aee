/*
 * Gives a run a network with nothing but loopback. Its only ways out are sockets that listen in it and that the host
 * accepts on, so no byte passes through the launcher, and nothing outside the run can connect to them.
 */
#include "launcher.h"
#include <arpa/inet.h>
#include <errno.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

void raise_loopback(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
  int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request)) fail("bring up", "the loopback interface");
  close(fd);
}

/* Only a member of the user namespace that owns a network may enter it. */
static void join(int network) {
  int owner = ioctl(network, NS_GET_USERNS);
  if (owner < 0 || setns(owner, CLONE_NEWUSER) || setns(network, CLONE_NEWNET)) fail("join", "the run's network");
  close(owner);
  close(network);
}

/* Takes "PORT@ADDRESS". Returns -1 where the machine has no IPv6, or a server of the run has the port already. */
static int listen_on(const char *place) {
  const char *at = strchr(place, '@');
  struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(atoi(place))};
  struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = four.sin_port};
  bool is_six = at && inet_pton(AF_INET6, at + 1, &six.sin6_addr) == 1;
  errno = EINVAL;
  if (!is_six && (!at || inet_pton(AF_INET, at + 1, &four.sin_addr) != 1)) fail("parse", place);
  struct sockaddr *address = is_six ? (struct sockaddr *)&six : (struct sockaddr *)&four;
  int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd >= 0 && !bind(fd, address, is_six ? sizeof six : sizeof four) && !listen(fd, SOMAXCONN)) return fd;
  if (errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL && errno != EADDRINUSE) fail("listen on", place);
  if (fd >= 0) close(fd);
  return -1;
}

/* Node takes a socket only on its own channel to a child, with the line that `process.send` would write. It answers with a line. */
static void hand_over(int channel, int index, int fd) {
  char line[96], answer[96];
  int length = snprintf(line, sizeof line, "{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Native\",\"msg\":%d}\n", index);
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
  struct iovec text = {line, length};
  struct msghdr message = {.msg_iov = &text, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
  *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  ssize_t got = sendmsg(channel, &message, MSG_NOSIGNAL) == length ? read(channel, answer, sizeof answer) : -1;
  if (got >= 0) errno = EPROTO;
  if (got <= 0 || !memmem(answer, got, "NODE_HANDLE_ACK", 15)) fail("hand over", "a socket");
  close(fd);
}

void enter_run_network(const struct policy *policy) {
  const char *variable = getenv("NODE_CHANNEL_FD");
  errno = EBADF;
  if (!variable) fail("find", "the channel to the host");
  int channel = atoi(variable);
  unsetenv("NODE_CHANNEL_FD");
  unsetenv("NODE_CHANNEL_SERIALIZATION_MODE");
  if (strcmp(policy->network, "new")) join(atoi(policy->network));
  else {
    enter_user_namespace(CLONE_NEWNET);
    raise_loopback();
  }
  for (int i = 0; i < policy->listeners.count; i++) {
    int fd = listen_on(policy->listeners.items[i]);
    if (fd >= 0) hand_over(channel, i, fd);
  }
  close(channel);
}
