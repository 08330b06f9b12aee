#include "launcher.h"
#include <string.h>

bool is_within(const char *path, const char *folder) {
  size_t length = strlen(folder);
  return !strncmp(path, folder, length) && (path[length] == '/' || !path[length]);
}

bool is_hidden(const char *path, const struct list *hidden) {
  for (int i = 0; i < hidden->count; i++)
    if (is_within(path, hidden->items[i])) return true;
  return false;
}

bool holds_hidden(const char *path, const struct list *hidden) {
  for (int i = 0; i < hidden->count; i++)
    if (is_within(hidden->items[i], path) && strcmp(hidden->items[i], path)) return true;
  return false;
}
