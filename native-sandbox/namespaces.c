/* Creates a user namespace with private mounts, pids, System V IPC and, on request, a private network. */
#include "launcher.h"
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static void write_file(const char *path, const char *text) {
  int fd = open(path, O_WRONLY | O_CLOEXEC);
  if (fd < 0 || write(fd, text, strlen(text)) < 0) fail("write", path);
  close(fd);
}

static void map_to_itself(const char *path, unsigned id) {
  char line[32];
  snprintf(line, sizeof line, "%u %u 1", id, id);
  write_file(path, line);
}

/* Brings up loopback, so that tests which talk to their own server still work without a network. */
static void raise_loopback(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
  int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request)) fail("bring up", "the loopback interface");
  close(fd);
}

void enter_namespaces(const struct policy *policy) {
  unsigned user = geteuid(), group = getegid();
  int kinds = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | (policy->no_network ? CLONE_NEWNET : 0);
  if (unshare(kinds)) fail("create", "a user namespace");
  write_file("/proc/self/setgroups", "deny");
  map_to_itself("/proc/self/uid_map", user);
  map_to_itself("/proc/self/gid_map", group);
  if (policy->no_network) raise_loopback();
}
