/*
 * proffer-launcher --abi
 * proffer-launcher --splice
 * proffer-launcher --attach ... (see attach.c)
 * proffer-launcher [--descriptors COUNT] [--landlock] [--write PATH]... [--read PATH]... [--hide PATH]...
 *                  [--namespaces [--no-network | --network new|FD [--listen PORT@ADDRESS]...]
 *                                [--bind|--ro-bind|--overlay SOURCE TARGET]...] -- PROGRAM [ARG]...
 *
 * Runs PROGRAM confined. When PROGRAM ends, or the other end of stdin closes, every process that it started is killed.
 */
#include "launcher.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

_Noreturn void fail(const char *step, const char *subject) {
  fprintf(stderr, "proffer-launcher: %s %s: %s\n", step, subject, strerror(errno));
  _exit(LAUNCH_FAILED);
}

static void append(struct list *list, const char *item) {
  list->items = realloc(list->items, (list->count + 1) * sizeof *list->items);
  if (!list->items) fail("store", item);
  list->items[list->count++] = item;
}

/* Takes the two paths that follow a flag, and returns the last of them. */
static char **append_mount(struct policy *policy, enum mount_kind kind, char **flag) {
  policy->mounts = realloc(policy->mounts, (policy->mount_count + 1) * sizeof *policy->mounts);
  if (!policy->mounts) fail("store", flag[1]);
  policy->mounts[policy->mount_count++] = (struct mount){kind, flag[1], flag[2]};
  return flag + 2;
}

/* Root with capabilities could read the host's memory and undo mounts. no_new_privs stops exec from restoring them. */
static void drop_privileges(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) fail("set", "no_new_privs");
  if (syscall(SYS_capset, &header, none)) fail("drop", "capabilities");
}

/* Fills in the policy and returns the command. */
static char **parse(char **arg, struct policy *policy) {
  for (; *arg && arg[1]; arg++) {
    if (!strcmp(*arg, "--")) return arg + 1;
    else if (!strcmp(*arg, "--descriptors")) policy->descriptors = atoi(*++arg);
    else if (!strcmp(*arg, "--landlock")) policy->landlock = true;
    else if (!strcmp(*arg, "--write")) append(&policy->writable, *++arg);
    else if (!strcmp(*arg, "--read")) append(&policy->readable, *++arg);
    else if (!strcmp(*arg, "--hide")) append(&policy->hidden, *++arg);
    else if (!strcmp(*arg, "--namespaces")) policy->namespaces = true;
    else if (!policy->namespaces) break;
    else if (!strcmp(*arg, "--no-network")) policy->no_network = true;
    else if (!strcmp(*arg, "--network")) policy->network = *++arg;
    else if (!strcmp(*arg, "--listen")) append(&policy->listeners, *++arg);
    else if (!arg[2]) break;
    else if (!strcmp(*arg, "--bind")) arg = append_mount(policy, BIND, arg);
    else if (!strcmp(*arg, "--ro-bind")) arg = append_mount(policy, READ_ONLY_BIND, arg);
    else if (!strcmp(*arg, "--overlay")) arg = append_mount(policy, OVERLAY, arg);
    else break;
  }
  errno = EINVAL;
  fail("parse", *arg ? *arg : "arguments");
}

int main(int argc, char **argv) {
  if (argc == 2 && !strcmp(argv[1], "--abi")) return printf("%d\n", landlock_abi()) < 0;
  if (argc == 2 && !strcmp(argv[1], "--splice")) return splice_download();
  if (argc > 5 && !strcmp(argv[1], "--attach") && strlen(argv[2]) == 4) return run_attached(argv + 2);

  struct policy policy = {0};
  char **command = parse(argv + 1, &policy);
  /* The sandbox does not bind a file that is open already, such as one that the user's script has opened for `flock`. */
  if (policy.descriptors) syscall(CALL_CLOSE_RANGE, policy.descriptors, ~0U, 0);
  bool locked = !fcntl(LOCK_FD, F_SETFD, FD_CLOEXEC);
  if (policy.network) enter_run_network(&policy);
  if (policy.namespaces) enter_namespaces(&policy);
  supervise();
  if (policy.namespaces) {
    /* The lock's descriptor is a folder on the host's writable mount, so it could be used to escape. */
    if (locked) close(LOCK_FD);
    build_view(&policy);
    drop_privileges();
    /* Process 1 stays behind to reap orphans. When it ends, the kernel kills all others in the namespace. */
    supervise();
  }
  if (policy.landlock) {
    drop_privileges();
    landlock_confine(&policy);
  }
  execv(command[0], command);
  fail("run", command[0]);
}
