/* A program in C that uses every header of the C API. It prints what it got for one file. */

#include <stdio.h>

#include "shadercache/bindless.h"
#include "shadercache/pack.h"
#include "shadercache/shadercache.h"

int main(int argc, char** argv) {
  static char code[1 << 16];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  shc_client* client = NULL;
  const shc_client_desc client_desc = {.struct_size = sizeof(client_desc)};
  if (file == NULL || shc_client_create(&client_desc, &client) != SHC_OK) return 1;
  const shc_request request = {.struct_size = sizeof(request),
                               .code = code,
                               .code_size = fread(code, 1, sizeof(code), file)};
  const shc_profile_desc desc = {.struct_size = sizeof(desc), .flags = SHC_PROFILE_WITH_REFLECTION};
  shc_profile* profile = NULL;
  if (shc_profile_create(&desc, &profile) != SHC_OK) return 1;
  const shc_result* result = shc_get(client, profile, &request, SHC_FOREVER);
  printf("%s %s %.16s %u\n", shc_version(), shc_status_name(result->status),
         result->reflection_json, shc_texture_type(SHC_TEXTURE_2D, SHC_TEXELS_FLOAT));
  shc_result_release(result);
  shc_profile_destroy(profile);
  shc_client_destroy(client);
  shc_pack_close(NULL);
  return fclose(file);
}
