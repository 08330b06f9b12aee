/* Creates a user namespace with private mounts, pids, System V IPC and, on request, a private network. */
#include "launcher.h"
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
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

void enter_user_namespace(int kinds) {
  unsigned user = geteuid(), group = getegid();
  if (unshare(CLONE_NEWUSER | kinds)) fail("create", "a user namespace");
  write_file("/proc/self/setgroups", "deny");
  map_to_itself("/proc/self/uid_map", user);
  map_to_itself("/proc/self/gid_map", group);
}

void enter_namespaces(const struct policy *policy) {
  enter_user_namespace(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | (policy->no_network ? CLONE_NEWNET : 0));
  if (policy->no_network) raise_loopback();
}
