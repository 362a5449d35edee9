/* Gives the library an allocator, and follows what that hands out while a shader is fetched. It
 * prints "ok" if all is as documented. */

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shadercache/shadercache.h"

/* An arena of its own, so that a block which went to the wrong `free` would end the program. */
static _Alignas(16) char arena[64 << 20];
static atomic_size_t used;
static atomic_size_t live;

static int InArena(const void* memory) {
  return (const char*)memory >= arena && (const char*)memory < arena + sizeof(arena);
}

static void* Allocate(void* user, size_t size) {
  const size_t start = atomic_fetch_add(&used, (size + 31) / 16 * 16);
  if (user != arena || start + size + 16 > sizeof(arena)) abort();
  memcpy(arena + start, &size, sizeof(size));
  live += size;
  return arena + start + 16;
}

static void Deallocate(void* user, void* memory, size_t size) {
  if (user != arena || !InArena(memory) || memcmp((char*)memory - 16, &size, sizeof(size)) != 0)
    abort();
  live -= size;
}

/* Returns whether the shader lay in the arena. */
static int Fetch(const shc_request* request) {
  const shc_client_desc desc = {.struct_size = sizeof(desc), .local_cache = "none"};
  shc_client* client = NULL;
  if (shc_client_create(&desc, &client) != SHC_OK) abort();
  const shc_result* result = shc_get(client, NULL, request, SHC_FOREVER);
  if (result->status != SHC_OK) abort();
  const int in_arena = InArena(result->data) && InArena(result) && InArena(client);
  shc_result_release(result);
  shc_client_destroy(client);
  return in_arena;
}

int main(int argc, char** argv) {
  static char code[1 << 16];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) return 1;
  const shc_request request = {.struct_size = sizeof(request),
                               .code = code,
                               .code_size = fread(code, 1, sizeof(code), file)};
  const shc_allocator allocator = {sizeof(allocator), Allocate, Deallocate, arena};
  shc_client* earlier = NULL;
  shc_client_create(NULL, &earlier);

  if (shc_set_allocator(&allocator) != SHC_OK) return 2;
  shc_client_destroy(earlier);
  if (!Fetch(&request)) return 3;
  const size_t lasting = live;
  if (!Fetch(&request) || live != lasting) return 4;
  if (shc_set_allocator(NULL) != SHC_OK) return 5;
  const size_t total = used;
  if (Fetch(&request) || used != total) return 6;
  puts("ok");
  return fclose(file);
}
