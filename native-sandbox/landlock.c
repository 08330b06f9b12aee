/* Landlock through raw syscalls, so that the build does not depend on the age of the kernel headers. */
#include "launcher.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446, ASK_VERSION = 1, RULE_PATH_BENEATH = 1 };
enum { EXECUTE = 1 << 0, WRITE_FILE = 1 << 1, READ_FILE = 1 << 2, READ_DIR = 1 << 3 };
enum { REFER = 1 << 13, TRUNCATE = 1 << 14, IOCTL_DEV = 1 << 15, RESOLVE_UNIX = 1 << 16 };
enum { SCOPE_ABSTRACT_SOCKETS = 1 << 0, SCOPE_SIGNALS = 1 << 1 };

struct ruleset_attr {
  uint64_t filesystem, network, scoped;
};

struct __attribute__((packed)) path_beneath_attr {
  uint64_t allowed;
  int32_t fd;
};

int landlock_abi(void) {
  long abi = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
  return abi < 0 ? 0 : (int)abi;
}

/* A right that is not handled is allowed everywhere, so handle all that the ABI has. */
static uint64_t rights_of(int abi) {
  uint64_t rights = REFER - 1;
  if (abi >= 2) rights |= REFER;
  if (abi >= 3) rights |= TRUNCATE;
  if (abi >= 5) rights |= IOCTL_DEV;
  if (abi >= 9) rights |= RESOLVE_UNIX;
  return rights;
}

/* A symlink gets no rule, since Landlock checks access at the target's own path. */
static bool allow(int ruleset, const char *path, uint64_t rights) {
  struct path_beneath_attr rule = {.allowed = rights, .fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC)};
  if (rule.fd < 0) return false;
  struct stat info;
  bool added = !fstat(rule.fd, &info) && !S_ISLNK(info.st_mode);
  if (added && !S_ISDIR(info.st_mode)) rule.allowed &= EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV;
  added = added && !syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0);
  close(rule.fd);
  return added;
}

/* Allows reading a folder's entries ("" is the root), except hidden paths, their parents and their content. */
static void allow_entries(int ruleset, const char *folder, const struct list *hidden) {
  /* If the folder has become a symlink since the run began, its entries may be hidden under another name. */
  char real[PATH_MAX];
  if (is_hidden(folder, hidden) || (*folder && (!realpath(folder, real) || strcmp(real, folder)))) return;
  DIR *listing = opendir(*folder ? folder : "/");
  if (!listing) return;
  for (struct dirent *entry; (entry = readdir(listing));) {
    char path[PATH_MAX];
    if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
    if (snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) >= (int)sizeof path) continue;
    if (!is_hidden(path, hidden) && !holds_hidden(path, hidden)) allow(ruleset, path, READ_FILE | EXECUTE);
  }
  closedir(listing);
}

/* Landlock can only allow. To hide a path, allow everything beside it and beside each of its ancestors. */
static void allow_reads(int ruleset, const struct list *hidden) {
  if (!allow(ruleset, "/", hidden->count ? READ_DIR : READ_DIR | READ_FILE | EXECUTE)) fail("allow", "/");
  for (int i = 0; i < hidden->count; i++) {
    const char *path = hidden->items[i];
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
      char folder[PATH_MAX];
      snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
      bool done = false;
      for (int earlier = 0; earlier < i; earlier++) done = done || is_within(hidden->items[earlier], folder);
      if (!done) allow_entries(ruleset, folder, hidden);
    }
  }
}

void landlock_confine(const struct policy *policy) {
  int abi = landlock_abi();
  struct ruleset_attr handled = {.filesystem = rights_of(abi)};
  if (abi >= 6) handled.scoped = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS;
  int ruleset = syscall(CREATE_RULESET, &handled, sizeof handled, 0);
  if (ruleset < 0) fail("create", "a Landlock ruleset");

  allow_reads(ruleset, &policy->hidden);
  for (int i = 0; i < policy->readable.count; i++) allow(ruleset, policy->readable.items[i], READ_FILE | EXECUTE);
  for (int i = 0; i < policy->writable.count; i++) {
    const char *path = policy->writable.items[i];
    if (!allow(ruleset, path, handled.filesystem) && errno != ENOENT) fail("allow writes to", path);
  }
  if (syscall(RESTRICT_SELF, ruleset, 0)) fail("enforce", "the Landlock ruleset");
  close(ruleset);
}
