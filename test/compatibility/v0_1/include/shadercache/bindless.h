/* Fills the buffer that a guarded shader checks its table of textures against. The table has
 * `length` slots, and then one default texture for each of the guard's default types. */
#ifndef SHADERCACHE_BINDLESS_H
#define SHADERCACHE_BINDLESS_H

#include <string.h>

#include "shadercache/common.h"

/* NOLINTBEGIN(modernize-use-using): this is C. */

typedef enum shc_texture_shape {
  SHC_TEXTURE_1D = 0,
  SHC_TEXTURE_2D = 1,
  SHC_TEXTURE_2D_ARRAY = 2,
  SHC_TEXTURE_3D = 3,
  SHC_TEXTURE_CUBE = 4,
  SHC_TEXTURE_CUBE_ARRAY = 5,
  SHC_TEXTURE_MULTISAMPLED = 6,
  SHC_TEXTURE_MULTISAMPLED_ARRAY = 7,
  SHC_TEXTURE_1D_ARRAY = 8,
  SHC_TEXTURE_BUFFER = 9
} shc_texture_shape;

typedef enum shc_texels {
  SHC_TEXELS_FLOAT = 0,
  SHC_TEXELS_INT = 1,
  SHC_TEXELS_UINT = 2,
  /** Declared as a depth texture, or used in a depth comparison. */
  SHC_TEXELS_DEPTH = 3
} shc_texels;

/* NOLINTEND(modernize-use-using) */

/** The type id of a slot that holds nothing. */
#define SHC_NO_TEXTURE 0U

/** From 1 to 40. Guarded shaders have these built in, so they never change. */
static inline uint32_t shc_texture_type(shc_texture_shape shape, shc_texels texels) {
  return texels == SHC_TEXELS_DEPTH ? 31U + shape : 1U + 3U * shape + texels;
}

/** The buffer's size in bytes. */
static inline size_t shc_bindless_size(uint32_t length) {
  return ((size_t)length + 1) * sizeof(uint32_t);
}

/** All slots start empty, so that reading one gives a default texture. */
static inline void shc_bindless_init(uint32_t* buffer, uint32_t length) {
  memset(buffer, 0, shc_bindless_size(length));
  buffer[0] = length;
}

/** Says what a slot holds. Changes nothing if there is no such slot or type. */
static inline shc_status shc_bindless_set(uint32_t* buffer, uint32_t slot, uint32_t type) {
  if (slot >= buffer[0] || type > shc_texture_type(SHC_TEXTURE_BUFFER, SHC_TEXELS_DEPTH)) {
    return SHC_INVALID_ARGUMENT;
  }
  buffer[(size_t)slot + 1] = type;
  return SHC_OK;
}

#endif
