/* libshadercache: optimised and proved shaders, from packs, a local cache or the daemon.
 *
 * - Every function is thread-safe. Text is UTF-8. The library copies what it needs to keep.
 * - Zero a struct, set `struct_size` to its sizeof, and fill in what you need. Later versions only
 *   add members at the end, for which zero keeps the old meaning.
 * - Timeouts are in milliseconds, and cover the whole call whatever the daemon does.
 * - Running out of memory ends the process. A client does not survive fork(). */
#ifndef SHADERCACHE_SHADERCACHE_H
#define SHADERCACHE_SHADERCACHE_H

#include "shadercache/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): this is C. */

#define SHC_FOREVER UINT32_MAX

/** "MAJOR.MINOR.PATCH", of the library that is loaded. */
SHC_API const char* shc_version(void);
/** "ok", "not yet" and so on. */
SHC_API const char* shc_status_name(shc_status status);
/** Why this thread's latest call that returns a `shc_status` failed, apart from those of pack.h. It
 * lasts until the next. */
SHC_API const char* shc_last_error(void);
/** What sha256sum prints for the same bytes. */
SHC_API void shc_digest_of(const void* data, size_t size, shc_digest* digest);

/* Memory and messages. These settings are for the whole process. The library of version 0.1 lacks
 * them. */

typedef struct shc_allocator {
  size_t struct_size;
  /** Returns memory that is aligned to 16 bytes. `size` is never 0. */
  void* (*allocate)(void* user, size_t size);
  /** Gets the size that was asked for. */
  void (*deallocate)(void* user, void* memory, size_t size);
  void* user;
} shc_allocator;

/** From now on the library takes its memory from `allocator`, or with NULL from malloc. Any thread
 * may call the two functions. Each block goes back to the allocator that gave it, some only when a
 * thread or the process ends. Returns SHC_UNSUPPORTED in a build that links the system's libraries.
 */
SHC_API shc_status shc_set_allocator(const shc_allocator* allocator);

typedef enum shc_log_level {
  SHC_LOG_INFO = 0,
  /** The library goes on, but something is wrong: a daemon is down, or a pack is damaged. */
  SHC_LOG_WARNING = 1,
  SHC_LOG_MAX_ENUM = 0x7fffffff
} shc_log_level;

/** Called from any thread, one call at a time. It must not call the library. */
typedef void (*shc_log)(void* user, shc_log_level level, const char* message);

/** The library prints nothing itself. NULL ends the calls, and none is under way on return. */
SHC_API void shc_set_log(shc_log log, void* user);

/* Profiles: how shaders are to be compiled. */

typedef struct shc_profile shc_profile;

typedef enum shc_level {
  SHC_LEVEL_PERFORMANCE = 0,
  SHC_LEVEL_SIZE = 1,
  /** Still legalized, validated and smoke-tested. */
  SHC_LEVEL_NONE = 2,
  SHC_LEVEL_MAX_ENUM = 0x7fffffff
} shc_level;

typedef enum shc_target_env {
  /** The lowest in which the shader is valid. */
  SHC_TARGET_ENV_AUTOMATIC = 0,
  SHC_TARGET_ENV_VULKAN_1_0 = 1,
  SHC_TARGET_ENV_VULKAN_1_1 = 2,
  SHC_TARGET_ENV_VULKAN_1_1_SPIRV_1_4 = 3,
  SHC_TARGET_ENV_VULKAN_1_2 = 4,
  SHC_TARGET_ENV_VULKAN_1_3 = 5,
  SHC_TARGET_ENV_VULKAN_1_4 = 6,
  SHC_TARGET_ENV_MAX_ENUM = 0x7fffffff
} shc_target_env;

typedef enum shc_block_layout {
  /** The strictest under which the shader is valid. */
  SHC_BLOCK_LAYOUT_AUTOMATIC = 0,
  SHC_BLOCK_LAYOUT_STANDARD = 1,
  SHC_BLOCK_LAYOUT_RELAXED = 2,
  SHC_BLOCK_LAYOUT_STD430 = 3,
  SHC_BLOCK_LAYOUT_SCALAR = 4,
  SHC_BLOCK_LAYOUT_MAX_ENUM = 0x7fffffff
} shc_block_layout;

typedef enum shc_verify {
  /** An optimised shader is served only once it is proved. Its smoke test follows. */
  SHC_VERIFY_BEST_EFFORT = 0,
  /** Also waits for the smoke test. A daemon without a GPU gives SHC_UNSUPPORTED. */
  SHC_VERIFY_REQUIRED = 1,
  /** The optimised shader is served without a proof. */
  SHC_VERIFY_OFF = 2,
  SHC_VERIFY_MAX_ENUM = 0x7fffffff
} shc_verify;

enum shc_profile_flag {
  /** Removes names and other debug data, and the debug and reflection parts of a container. */
  SHC_PROFILE_STRIP = 1 << 0,
  SHC_PROFILE_DROP_UNUSED_BINDINGS = 1 << 1,
  /** Clamps every fetch to its image. */
  SHC_PROFILE_CLAMP_FETCH = 1 << 2,
  SHC_PROFILE_HOIST_SAMPLES = 1 << 3,
  /** Lets engines' compiles go first. */
  SHC_PROFILE_FARM = 1 << 4,
  /** Fill in `reflection_json` and `report_json`. Packs have neither, and are passed over. */
  SHC_PROFILE_WITH_REFLECTION = 1 << 5,
  SHC_PROFILE_WITH_REPORT = 1 << 6,
  /** Translates Direct3D containers. Otherwise they are served for Direct3D. */
  SHC_PROFILE_TO_SPIRV = 1 << 7
};

/** Each means what glslc's flag of that name does. From 1 << 8 on they are its -g, -w,
 * -Werror, -fauto-combined-image-sampler and -E. */
enum shc_source_flag {
  SHC_SOURCE_AUTO_BIND_UNIFORMS = 1 << 0,
  SHC_SOURCE_AUTO_MAP_LOCATIONS = 1 << 1,
  SHC_SOURCE_HLSL_IOMAP = 1 << 2,
  SHC_SOURCE_HLSL_OFFSETS = 1 << 3,
  SHC_SOURCE_HLSL_16BIT_TYPES = 1 << 4,
  SHC_SOURCE_HLSL_FUNCTIONALITY1 = 1 << 5,
  SHC_SOURCE_INVERT_Y = 1 << 6,
  SHC_SOURCE_NAN_CLAMP = 1 << 7,
  SHC_SOURCE_DEBUG_INFO = 1 << 8,
  SHC_SOURCE_NO_WARNINGS = 1 << 9,
  SHC_SOURCE_WARNINGS_AS_ERRORS = 1 << 10,
  SHC_SOURCE_AUTO_COMBINED_IMAGE_SAMPLER = 1 << 11,
  SHC_SOURCE_PREPROCESS = 1 << 12
};

/** As in glslc's -fKIND-binding-base. The first four are a container's b, t, s and u registers. */
typedef enum shc_resource_kind {
  SHC_RESOURCE_UBO = 0,
  SHC_RESOURCE_TEXTURE = 1,
  SHC_RESOURCE_SAMPLER = 2,
  SHC_RESOURCE_UAV = 3,
  SHC_RESOURCE_IMAGE = 4,
  SHC_RESOURCE_SSBO = 5,
  SHC_RESOURCE_MAX_ENUM = 0x7fffffff
} shc_resource_kind;

/** What is added to the registers or bindings of one kind, in source and in translations. */
typedef struct shc_binding_base {
  size_t struct_size;
  shc_resource_kind kind;
  /** One bit of VkShaderStageFlagBits, or 0 for every stage. */
  uint32_t stage;
  /** At most 60,000. */
  uint32_t base;
  /** 0. */
  uint32_t reserved;
} shc_binding_base;

/** Where one HLSL register goes, as with glslc's -fresource-set-binding. */
typedef struct shc_register_binding {
  size_t struct_size;
  /** Such as "t3". */
  const char* name;
  /** As in `shc_binding_base`. */
  uint32_t stage;
  uint32_t set;
  uint32_t binding;
  /** 0. */
  uint32_t reserved;
} shc_register_binding;

/** Has each access to a table of textures checked against a buffer that bindless.h describes. */
typedef struct shc_bindless_guard {
  size_t struct_size;
  uint32_t table_set;
  uint32_t table_binding;
  uint32_t metadata_set;
  uint32_t metadata_binding;
  /** The type ids of the default textures after the table's slots. With none, those that the shader
   * uses, in order. */
  const uint32_t* default_types;
  size_t default_type_count;
} shc_bindless_guard;

typedef struct shc_profile_desc {
  size_t struct_size;
  shc_level level;
  shc_target_env target_env;
  shc_block_layout block_layout;
  shc_verify verify;
  /** Of `shc_profile_flag`. */
  uint64_t flags;
  /** spirv-opt passes to run in place of the level's recipe. */
  const char* const* passes;
  size_t pass_count;
  const char* const* skip_passes;
  size_t skip_pass_count;
  /** At most 8. */
  const shc_bindless_guard* guards;
  size_t guard_count;
  /** One of the daemon's, by name or fingerprint. NULL for its default. */
  const char* toolchain;
  /** Who asks; no part of the key. May be NULL. */
  const char* project;
  /** Macros for source: "NAME" or "NAME=VALUE". At most 1,024. */
  const char* const* defines;
  size_t define_count;
  /** The function that HLSL starts in. NULL for "main". */
  const char* entry_point;
  /** Of `shc_source_flag`. */
  uint64_t source_flags;
  /** A later one overrides an earlier one. */
  const shc_binding_base* binding_bases;
  size_t binding_base_count;
  /** One of the daemon's compilers, as `shadercache stats` lists them: "glslangValidator 16.6.0".
   * It then compiles source that is read with this profile, and gets `defines` too. The other
   * members for source must be zero. NULL for the built-in front end. */
  const char* compiler;
  /** Its own arguments, without an input or an output. */
  const char* const* compiler_arguments;
  size_t compiler_argument_count;
  /** As glslc's -std and --target-spv: "450core" and "1.4". Each may be NULL. */
  const char* glsl_version;
  const char* spirv_version;
  /** At most 1,024. */
  const shc_register_binding* register_bindings;
  size_t register_binding_count;
} shc_profile_desc;

/** Wherever a profile is taken, NULL stands for that of a zeroed `desc`. */
SHC_API shc_status shc_profile_create(const shc_profile_desc* desc, shc_profile** profile);
/** Fetches in the background that use it go on. Takes NULL too. */
SHC_API void shc_profile_destroy(shc_profile* profile);
/** The name by which a pack knows an input under a profile. */
SHC_API void shc_request_id(const shc_profile* profile, const shc_digest* input,
                            shc_digest* request_id);

/* Clients. */

typedef struct shc_client shc_client;

typedef struct shc_client_desc {
  size_t struct_size;
  /** HOST:PORT, grpcs://HOST:PORT for TLS, or unix:PATH; several with commas, of which the first
   * that is up is used; or "none" for packs alone. NULL for $SHADERCACHE_SERVER, or without that
   * 127.0.0.1:7470. */
  const char* server;
  /** The folder of the local cache, or "none". NULL for $SHADERCACHE_LOCAL_CACHE, or without that
   * one in the user's cache folder. */
  const char* local_cache;
  /** Its cap, for all servers together, from 64 KiB to 64 GiB. 0 for the cap that it has, or for a
   * new one 1 GiB. */
  uint64_t local_cache_bytes;
  /** Paths of packs, which are asked first, in order. */
  const char* const* packs;
  size_t pack_count;
  /** How often the local cache asks the daemon what has been withdrawn. 0 for 5 seconds. */
  uint32_t sync_interval_ms;
  /** How long a call waits, within its timeout, for a daemon that cannot be reached. 0 for 3
   * seconds. */
  uint32_t patience_ms;
  /** For a daemon that controls access. NULL for $SHADERCACHE_TOKEN, or without that the one in the
   * file $SHADERCACHE_TOKEN_FILE. */
  const char* token;
  /** Paths of PEM files: the authorities that sign the daemon's certificate, in place of the
   * system's; and a client certificate with its key. NULL for $SHADERCACHE_TLS_CA, _TLS_CERT and
   * _TLS_KEY. With any of them, HOST:PORT means TLS. */
  const char* tls_ca;
  const char* tls_cert;
  const char* tls_key;
  /** Takes the place of `patience_ms` once a daemon has answered, if it is longer. A tool can so
   * give up soon on a daemon that is down, and still ride out a restart. The library of version 0.1
   * lacks it. */
  uint32_t reconnect_ms;
  /** 0. */
  uint32_t reserved;
} shc_client_desc;

/** Waits for neither the daemon nor the local cache, and fails for neither. `desc` may be NULL.
 * Fails as `shc_pack_open` does for a pack, and with SHC_NOT_FOUND or SHC_INVALID_ARGUMENT for a
 * malformed address, or a token or certificate that cannot be read. */
SHC_API shc_status shc_client_create(const shc_client_desc* desc, shc_client** client);
/** Ends what is in the background with SHC_CANCELLED, and gives the daemon 0.2 s to take the last
 * report of hits. No other call may be using the client, and no callback may call this. Results
 * outlive it. Takes NULL too. */
SHC_API void shc_client_destroy(shc_client* client);
/** Waits until no fetch or callback is left in the background. No callback may call this.
 * While Windows ends the process, this and the next give SHC_CANCELLED. */
SHC_API shc_status shc_client_flush(shc_client* client, uint32_t timeout_ms);
/** Does now what the local cache does every `sync_interval_ms`. After SHC_OK, nothing that the
 * daemon had withdrawn before the call is served from it. */
SHC_API shc_status shc_client_sync(shc_client* client, uint32_t timeout_ms);

/* Source: GLSL and HLSL, gathered with their includes, since the daemon opens no file. */

typedef enum shc_language {
  /** Told from the text and the file's name. */
  SHC_LANGUAGE_AUTOMATIC = 0,
  SHC_LANGUAGE_GLSL = 1,
  SHC_LANGUAGE_HLSL = 2,
  SHC_LANGUAGE_MAX_ENUM = 0x7fffffff
} shc_language;

typedef struct shc_source_desc {
  size_t struct_size;
  /** The shader's file. Quoted includes are looked for beside the file that names them first. */
  const char* path;
  /** Unless NULL, this is taken for the file's contents, and `path` may be NULL. */
  const void* text;
  size_t text_size;
  const char* const* include_folders;
  size_t include_folder_count;
  shc_language language;
  /** One bit of VkShaderStageFlagBits. 0 to go by a #pragma shader_stage, or else by the name. */
  uint32_t stage;
  /** May be NULL. If it names a compiler, the source is read as that reads it, and is for requests
   * with that profile alone. `path` must then be set, and `language` and `stage` must not. If it
   * has SHC_SOURCE_DEBUG_INFO, includes are called by their paths, which then count in the key. */
  const shc_profile* profile;
} shc_source_desc;

/** Only the library makes these. */
typedef struct shc_source {
  size_t struct_size;
  /** For a request's `code`. It holds no path, and has the same digest wherever it is read. */
  const void* code;
  size_t code_size;
  /** The shader's file and all that it may include: where each is, and what messages call it. */
  const char* const* paths;
  const char* const* names;
  size_t file_count;
} shc_source;

/** Returns SHC_NOT_FOUND for a file that cannot be read, and SHC_REFUSED for one that is no text or
 * has no stage, or for over 64 MiB or 4,096 files in all. An include that is missing is an error
 * only once the compiler reaches it. */
SHC_API shc_status shc_source_read(const shc_source_desc* desc, const shc_source** source);
/** Takes NULL too. */
SHC_API void shc_source_release(const shc_source* source);

/* Shaders. */

/** Needs `code`, `digest` or both; or else `name` alone, which only packs are asked for. A pack's
 * options are fixed, so that takes a profile with none. */
typedef struct shc_request {
  size_t struct_size;
  /** SPIR-V, a DXBC or DXIL container, or the `code` of a `shc_source`, of up to 64 MiB. It is sent
   * only if the daemon lacks it. */
  const void* code;
  size_t code_size;
  /** That of `code`, which spares hashing it. */
  const shc_digest* digest;
  /** For people to read; no part of the key. */
  const char* name;
  /** For `shc_cancel`: any pointer, such as that of the level which asks. It is never followed. */
  const void* group;
} shc_request;

typedef enum shc_origin {
  SHC_ORIGIN_NONE = 0,
  SHC_ORIGIN_PACK = 1,
  SHC_ORIGIN_LOCAL_CACHE = 2,
  /** A hit in the daemon's cache. */
  SHC_ORIGIN_DAEMON = 3,
  /** A miss, which the daemon has now compiled or checked. */
  SHC_ORIGIN_COMPILED = 4,
  SHC_ORIGIN_MAX_ENUM = 0x7fffffff
} shc_origin;

/** Later versions may add more: treat one that you do not know as SHC_VERDICT_INCONCLUSIVE. */
typedef enum shc_verdict {
  /** There is no shader, or it came from a pack. */
  SHC_VERDICT_NONE = 0,
  /** The optimised shader is proved to mean what the input means, or is unchanged. */
  SHC_VERDICT_VERIFIED = 1,
  /** The optimiser failed, and this is the best proved result. */
  SHC_VERDICT_FALLBACK = 2,
  /** The prover spent its budget, so the shader is not optimised. */
  SHC_VERDICT_INCONCLUSIVE = 3,
  /** The prover does not know something in the shader, so it is not optimised. */
  SHC_VERDICT_UNSUPPORTED = 4,
  /** Verification was off. */
  SHC_VERDICT_SKIPPED = 5,
  SHC_VERDICT_MAX_ENUM = 0x7fffffff
} shc_verdict;

/* The evidence behind a verdict, as it was when the daemon answered. Each is 0 if there is no
 * shader, or it came from a pack. */

typedef enum shc_proof {
  SHC_PROOF_NOT_TRIED = 0,
  SHC_PROOF_PROVED = 1,
  SHC_PROOF_NOT_PROVED = 2,
  SHC_PROOF_OVER_BUDGET = 3,
  SHC_PROOF_UNSUPPORTED = 4,
  SHC_PROOF_MAX_ENUM = 0x7fffffff
} shc_proof;

/** The daemon makes the shader's real pipeline, and runs it with real textures. */
typedef enum shc_smoke_test {
  SHC_SMOKE_TEST_UNKNOWN = 0,
  SHC_SMOKE_TEST_PENDING = 1,
  SHC_SMOKE_TEST_PASSED = 2,
  /** If the optimised shader failed, this is the unoptimised one. */
  SHC_SMOKE_TEST_FAILED = 3,
  SHC_SMOKE_TEST_NO_DEVICE = 4,
  SHC_SMOKE_TEST_NOT_RUN = 5,
  SHC_SMOKE_TEST_MAX_ENUM = 0x7fffffff
} shc_smoke_test;

/** Of an audit of the proof, or of the search for a counterexample after a failed one. */
typedef enum shc_side_by_side {
  SHC_SIDE_BY_SIDE_NOT_RUN = 0,
  SHC_SIDE_BY_SIDE_AGREED = 1,
  /** The result that differed is not served. */
  SHC_SIDE_BY_SIDE_DIFFERENT = 2,
  SHC_SIDE_BY_SIDE_INCONCLUSIVE = 3,
  SHC_SIDE_BY_SIDE_UNSUPPORTED = 4,
  SHC_SIDE_BY_SIDE_MAX_ENUM = 0x7fffffff
} shc_side_by_side;

/** Whether a driver can be given the request's own code in place of the answer. */
typedef enum shc_stand_in {
  /** A pack answered, or nothing did and the request had no code. */
  SHC_STAND_IN_UNKNOWN = 0,
  /** Unless the daemon answered, this means that the code needs no legalizing, but not that it is
     valid. */
  SHC_STAND_IN_YES = 1,
  /** It is broken, needs compiling, translating or legalizing, or lacks a guard that the profile
     demands. */
  SHC_STAND_IN_NO = 2,
  SHC_STAND_IN_MAX_ENUM = 0x7fffffff
} shc_stand_in;

enum shc_result_flag {
  /** A limit or a transient fault affected the result, so a later answer may be better. */
  SHC_RESULT_PROVISIONAL = 1 << 0,
  SHC_RESULT_LEGALIZED = 1 << 1,
  /** Optimising changed nothing. */
  SHC_RESULT_UNCHANGED = 1 << 2
};

/** Only the library makes these. Its pointers last until it is released, and no text is NULL. */
typedef struct shc_result {
  size_t struct_size;
  shc_status status;
  shc_stand_in stand_in;
  /** A shader, aligned to 4 bytes, or a driver cache. NULL unless the status is SHC_OK. */
  const void* data;
  size_t size;
  /** Why it failed, or why the verdict is not "verified". */
  const char* message;
  shc_origin origin;
  shc_verdict verdict;
  /** Of `shc_result_flag`. */
  uint64_t flags;
  /** How much of the shader ran on the GPU, if that is known. */
  uint32_t blocks;
  uint32_t blocks_covered;
  /** What `shadercache explain` takes. Zeros from a pack. */
  shc_digest key;
  /** For a fallback, the pass at fault. */
  const char* culprit;
  /** Each is ended by a line feed. */
  const char* warnings;
  /** The messages of reflection.proto and report.proto, if the profile asks for them. Keys are the
   * fields' own names, enums are their names, a uint64 is a number and a fixed64 a string. */
  const char* reflection_json;
  const char* report_json;
  /** These are there if `struct_size` covers them: the library of version 0.1 lacks them. */
  shc_proof proof;
  shc_smoke_test smoke_test;
  shc_side_by_side side_by_side;
  /** 0. */
  uint32_t reserved;
  /** Why the smoke test failed or was not run. */
  const char* smoke_test_reason;
} shc_result;

/** Takes NULL too. */
SHC_API void shc_result_release(const shc_result* result);

/** The callback must release `result`, now or later. `index` is the request's place in its call. */
typedef void (*shc_callback)(void* user, size_t index, const shc_result* result);

/** Waits for one shader. Never returns NULL. A timeout of 0 asks only packs and the local cache. */
SHC_API const shc_result* shc_get(shc_client* client, const shc_profile* profile,
                                  const shc_request* request, uint32_t timeout_ms);

/** Waits for any number, in few round trips. Calls back once for each, on this thread, as the
 * answers come, hits first. If it fails, the call itself is wrong and nothing was called back. */
SHC_API shc_status shc_get_many(shc_client* client, const shc_profile* profile,
                                const shc_request* requests, size_t count, uint32_t timeout_ms,
                                shc_callback callback, void* user);

/** Answers at once, and never with NULL. After SHC_NOT_YET, and only then, `callback` is called
 * once, within the timeout, with the shader or a failure. Callbacks come one at a time from a
 * thread of the library, perhaps before this returns, so a slow one delays the rest. With no
 * callback, ask again in a later frame: that gives the shader, or once the failure that ended the
 * fetch. A timeout of 0 starts no fetch.
 */
SHC_API const shc_result* shc_try_get(shc_client* client, const shc_profile* profile,
                                      const shc_request* request, uint32_t timeout_ms,
                                      shc_callback callback, void* user);

/** Ends each `shc_try_get` of a request in this `group`. On return all of their callbacks have been
 * made, with SHC_CANCELLED unless they were due, so what they use may be freed. No callback may
 * call this. */
SHC_API void shc_cancel(shc_client* client, const void* group);

/* Vulkan's driver caches: the data of a VkPipelineCache, shared by machines that are alike. */

typedef struct shc_vulkan_cache_desc {
  size_t struct_size;
  /** Each has 1 to 1,024 bytes. A slot keeps one level or build apart from another. */
  const char* application;
  const char* slot;
  /** From VkPhysicalDeviceProperties. */
  uint32_t vendor_id;
  uint32_t device_id;
  uint32_t driver_version;
  uint8_t pipeline_cache_uuid[16];
  /** 0. */
  uint32_t reserved;
} shc_vulkan_cache_desc;

/** Gets the native pipelines that the daemon has built for the application, whatever the slot. They
 * come in parts, each of which is data for `pInitialData`. Calls back once for each part, on this
 * thread. Only parts that the local cache lacks are downloaded. Returns SHC_NOT_FOUND if there is
 * none. After any other failure, the parts that were given are good all the same. */
SHC_API shc_status shc_vulkan_pipelines_fetch(shc_client* client, const shc_vulkan_cache_desc* desc,
                                              uint32_t timeout_ms, shc_callback callback,
                                              void* user);

/** Gives data for `pInitialData`, or SHC_NOT_FOUND. Never returns NULL. If nobody has published to
 * the slot, it gives what the daemon has built, as long as that is at most 64 MiB. */
SHC_API const shc_result* shc_vulkan_cache_fetch(shc_client* client,
                                                 const shc_vulkan_cache_desc* desc,
                                                 uint32_t timeout_ms);

/** Sets `*merged` to the caller's cache merged with `theirs`, whose size is 0 if the daemon has
 * none. That must last until the next call, or the end of publishing. */
typedef shc_status (*shc_merge)(void* user, const void* theirs, size_t their_size,
                                const void** merged, size_t* merged_size);

/** Fetches the daemon's cache, has `merge` add to it, and stores that unless another publisher came
 * between, in which case it starts again. Returns SHC_UNSUPPORTED if the daemon takes none so
 * large, SHC_DAMAGED if the merged header is not that of `desc`, or what `merge` failed with. */
SHC_API shc_status shc_vulkan_cache_publish(shc_client* client, const shc_vulkan_cache_desc* desc,
                                            uint32_t timeout_ms, shc_merge merge, void* user);

/* Direct3D 12's cached pipeline states and pipeline libraries, likewise. They are opaque. */

typedef struct shc_d3d12_cache_desc {
  size_t struct_size;
  /** Each has 1 to 1,024 bytes. Give every pipeline state or library a slot of its own, named by
   * all that it is made from. */
  const char* application;
  const char* slot;
  /** From DXGI_ADAPTER_DESC. */
  uint32_t vendor_id;
  uint32_t device_id;
  uint32_t sub_sys_id;
  uint32_t revision;
  /** From IDXGIAdapter::CheckInterfaceSupport. */
  uint64_t driver_version;
} shc_d3d12_cache_desc;

/** Gives data for `CachedPSO` or `CreatePipelineLibrary`, or SHC_NOT_FOUND. Never returns NULL. */
SHC_API const shc_result* shc_d3d12_cache_fetch(shc_client* client,
                                                const shc_d3d12_cache_desc* desc,
                                                uint32_t timeout_ms);

/** Replaces what the slot holds. Returns SHC_UNSUPPORTED if the daemon takes nothing so large. */
SHC_API shc_status shc_d3d12_cache_publish(shc_client* client, const shc_d3d12_cache_desc* desc,
                                           const void* data, size_t size, uint32_t timeout_ms);

/* NOLINTEND(modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif
