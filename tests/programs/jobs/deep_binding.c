/* Usage: deep_binding LIBRARY ARGUMENT... Runs the library's main, which prefers its own symbols to preloaded ones. */
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **arguments) {
  void *library = dlopen(arguments[1], RTLD_NOW | RTLD_DEEPBIND);
  int (*start)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "main") : NULL;
  return start ? start(count - 1, arguments + 1) : 1;
}
