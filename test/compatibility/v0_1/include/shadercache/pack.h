/* Reads the packs that `shadercache pack` writes. These functions are in libshadercache, and also
 * alone in libshadercache-pack, which needs only zstd and zlib. All are thread-safe. */
#ifndef SHADERCACHE_PACK_H
#define SHADERCACHE_PACK_H

#include "shadercache/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): this is C. */
typedef struct shc_pack shc_pack;
/** Where a compressed pack's shader is unpacked. For one thread at a time. */
typedef struct shc_pack_buffer shc_pack_buffer;
/* NOLINTEND(modernize-use-using) */

/** Maps a pack, and reads only its header. `path` is UTF-8, and the file must not change while it
 * is open. Fails with SHC_NOT_FOUND, SHC_DAMAGED, or SHC_UNSUPPORTED for a newer version, and then
 * sets `*why`, unless `why` is NULL, to a constant text. */
SHC_API shc_status shc_pack_open(const char* path, shc_pack** pack, const char** why);
/** Takes NULL too. */
SHC_API void shc_pack_close(shc_pack* pack);

SHC_API shc_pack_buffer* shc_pack_buffer_create(void);
/** Takes NULL too. */
SHC_API void shc_pack_buffer_destroy(shc_pack_buffer* buffer);

/** Sets `*code` to a shader's SPIR-V or container and `*size` to its bytes, or returns
 * SHC_NOT_FOUND or SHC_DAMAGED. From a plain pack the code is no copy, and lasts until the pack is
 * closed; `buffer` may then be NULL. From a compressed one it lasts until the next use of `buffer`.
 */
SHC_API shc_status shc_pack_find_name(const shc_pack* pack, const char* name,
                                      shc_pack_buffer* buffer, const uint32_t** code, size_t* size);
/** The same by request id, as `shc_request_id` gives it. */
SHC_API shc_status shc_pack_find_id(const shc_pack* pack, const shc_digest* request_id,
                                    shc_pack_buffer* buffer, const uint32_t** code, size_t* size);

#ifdef __cplusplus
}
#endif

#endif
