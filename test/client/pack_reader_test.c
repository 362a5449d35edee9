/* Tests the pack reader through its C API alone, so that it runs wherever the reader builds.
 *   pack-reader-test FOLDER NAME...
 * FOLDER holds plain.pack, compressed.pack and, under each name, the shader that they should give.
 * It must have room for damaged copies. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shadercache/pack.h"

#define CHECK(condition)                                             \
  do {                                                               \
    if (!(condition)) {                                              \
      fprintf(stderr, "line %d failed: %s\n", __LINE__, #condition); \
      exit(1);                                                       \
    }                                                                \
  } while (0)

enum { kMostBytes = 1 << 20 };

static const char* folder;
static char** names;
static int name_count;

static const char* PathOf(const char* name) {
  static char path[4096];
  snprintf(path, sizeof(path), "%s/%s", folder, name);
  return path;
}

static size_t Read(const char* name, char* bytes) {
  FILE* file = fopen(PathOf(name), "rb");
  CHECK(file != NULL);
  const size_t size = fread(bytes, 1, kMostBytes, file);
  CHECK(size < kMostBytes && fclose(file) == 0);
  return size;
}

/* Counts the shaders that a pack gives, none of which may be wrong. */
static int CountShaders(const char* pack_name) {
  static char expected[kMostBytes];
  shc_pack* pack = NULL;
  shc_pack_open(PathOf(pack_name), &pack, NULL);
  shc_pack_buffer* buffer = shc_pack_buffer_create();
  const uint32_t* code = NULL;
  size_t size = 0;
  int count = 0;
  for (int i = 0; pack != NULL && i < name_count; ++i) {
    if (shc_pack_find_name(pack, names[i], buffer, &code, &size) != SHC_OK) continue;
    CHECK((uintptr_t)code % 4 == 0);
    CHECK(size == Read(names[i], expected) && memcmp(code, expected, size) == 0);
    ++count;
  }
  const shc_digest nobody = {{0}};
  CHECK(pack == NULL || shc_pack_find_id(pack, &nobody, buffer, &code, &size) == SHC_NOT_FOUND);
  CHECK(pack == NULL || shc_pack_find_name(pack, "absent", buffer, &code, &size) == SHC_NOT_FOUND);
  shc_pack_buffer_destroy(buffer);
  shc_pack_close(pack);
  return count;
}

static void TestPack(const char* pack_name) {
  static char bytes[kMostBytes];
  CHECK(CountShaders(pack_name) == name_count);
  const size_t size = Read(pack_name, bytes);
  int lost = 0;
  for (size_t at = 0; at < size; at += size / 50 + 1) {
    bytes[at] ^= 1;
    FILE* file = fopen(PathOf("damaged.pack"), "wb");
    CHECK(file != NULL && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    lost += name_count - CountShaders("damaged.pack");
    bytes[at] ^= 1;
  }
  CHECK(lost > 0);
}

int main(int argc, char** argv) {
  CHECK(argc > 2);
  folder = argv[1];
  names = argv + 2;
  name_count = argc - 2;
  TestPack("plain.pack");
  TestPack("compressed.pack");
  const char* why = "";
  shc_pack* pack = NULL;
  CHECK(shc_pack_open(PathOf(names[0]), &pack, &why) == SHC_DAMAGED);
  CHECK(strstr(why, "not a shader pack") != NULL);
  printf("%d shaders from each pack\n", name_count);
  return 0;
}
