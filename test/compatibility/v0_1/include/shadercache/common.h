/* What shadercache.h and pack.h share. */
#ifndef SHADERCACHE_COMMON_H
#define SHADERCACHE_COMMON_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(SHC_BUILDING_DLL)
#define SHC_API __declspec(dllexport)
#else
#define SHC_API
#endif

/* NOLINTBEGIN(modernize-use-using): this is C. */

/** Later versions may add more: treat one that you do not know as SHC_FAILED. */
typedef enum shc_status {
  SHC_OK = 0,
  /** It is being fetched in the background. */
  SHC_NOT_YET = 1,
  /** There is no such shader, toolchain, driver cache or file. */
  SHC_NOT_FOUND = 2,
  /** The call's time ran out. */
  SHC_TIMEOUT = 3,
  /** The daemon cannot be reached, or is shutting down. */
  SHC_UNAVAILABLE = 4,
  /** It is at fault itself, and will never be taken: an invalid shader, say. */
  SHC_REFUSED = 5,
  /** The call itself is wrong. */
  SHC_INVALID_ARGUMENT = 6,
  /** Bytes did not match their digest, checksum or header, and were not handed out. */
  SHC_DAMAGED = 7,
  /** Too much is already waiting in the background. Ask again later. */
  SHC_BUSY = 8,
  /** By `shc_cancel`, or because the client is being destroyed. */
  SHC_CANCELLED = 9,
  /** Anything else. */
  SHC_FAILED = 10,
  /** The daemon does not know the token or certificate, or that lacks the role or the project. */
  SHC_DENIED = 11,
  /** Nothing is wrong with it, but it needs a newer daemon, toolchain or reader, or a daemon that
   * is set up otherwise: with a GPU, say. */
  SHC_UNSUPPORTED = 12,
  SHC_STATUS_MAX_ENUM = 0x7fffffff
} shc_status;

/** A SHA-256. */
typedef struct shc_digest {
  uint8_t bytes[32];
} shc_digest;

/* NOLINTEND(modernize-use-using) */

#endif
