#include "base/sandbox.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <memory>

#include <absl/strings/str_cat.h>
#include <seccomp.h>

#include "base/status_macros.h"
#include "base/unique_fd.h"

namespace shadercache {
namespace {

namespace fs = std::filesystem;

// All that Landlock's first version knows.
constexpr uint64_t kEverything = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
constexpr uint64_t kReading =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t kOfFiles =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE;

// Newer than libseccomp 2.5, and the same on every architecture.
constexpr int kFchmodat2 = 452;
constexpr int kSetxattrat = 463;

// landlock_ruleset_attr as of its sixth version. Older kernels take it while the rest is zero.
struct Ruleset {
  uint64_t handled_access_fs = kEverything;
  uint64_t handled_access_net = 0;
  uint64_t scoped = 0;
};
constexpr uint64_t kScopeSignal = 1 << 1;

long LandlockVersion() {
  return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}
bool HasLandlock() { return LandlockVersion() > 0; }

absl::Status Failure(const char* call, int error = errno) {
  return absl::InternalError(absl::StrCat(call, ": ", std::strerror(error)));
}

fs::path Resolved(const fs::path& path) {
  std::error_code error;
  const fs::path whole = weakly_canonical(absolute(path, error), error);
  return whole.has_filename() ? whole : whole.parent_path();
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

bool HoldsAny(const fs::path& folder, const std::vector<fs::path>& paths) {
  return std::ranges::any_of(paths, [&](const fs::path& each) { return IsWithin(each, folder); });
}

// Landlock can only allow, so a folder that holds something hidden is allowed piece by piece.
void Allow(int ruleset, const fs::path& path, uint64_t rights,
           const std::vector<fs::path>& hidden) {
  if (std::ranges::any_of(hidden, [&](const fs::path& each) { return IsWithin(path, each); }))
    return;
  std::error_code error;
  if (HoldsAny(path, hidden)) {
    for (fs::directory_iterator at(path, error), end; at != end; at.increment(error))
      Allow(ruleset, *at, rights, hidden);
    return;
  }
  const fs::file_status status = symlink_status(path, error);
  if (is_symlink(status)) return;
  const UniqueFd fd(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  const landlock_path_beneath_attr rule{is_directory(status) ? rights : rights & kOfFiles,
                                        fd.get()};
  // If it has gone meanwhile, it is merely not allowed.
  syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

// It also bars looking into any process outside.
absl::StatusOr<UniqueFd> EmptyRuleset() {
  const Ruleset handled{.scoped = LandlockVersion() >= 6 ? kScopeSignal : 0};
  UniqueFd ruleset(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));
  if (!ruleset.valid()) return Failure("landlock_create_ruleset");
  return ruleset;
}

absl::Status ConfineFiles(const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(const UniqueFd ruleset, EmptyRuleset());
  std::vector<fs::path> hidden(names.size());
  std::ranges::transform(names, hidden.begin(), Resolved);
  Allow(ruleset.get(), "/", kReading, hidden);
  // In case a folder on the way to it cannot be listed.
  Allow(ruleset.get(), Resolved("/proc/self/exe").parent_path().parent_path(), kReading, hidden);
  Allow(ruleset.get(), "/dev", kOfFiles, hidden);
  std::error_code error;
  for (const fs::path& folder : {fs::path("/dev/shm"), fs::temp_directory_path(error)}) {
    if (!is_directory(folder, error)) continue;
    Allow(ruleset.get(), Resolved(folder), kEverything, hidden);
    // Lavapipe crashes unless it can make a file there, as it cannot in the user's own, nor beside
    // something hidden.
    if (!HoldsAny(Resolved(folder), hidden)) setenv("XDG_RUNTIME_DIR", folder.c_str(), 1);
  }
  return syscall(SYS_landlock_restrict_self, ruleset.get(), 0) == 0
             ? absl::OkStatus()
             : Failure("landlock_restrict_self");
}

// Under root. The one that stays lets it read what the daemon can.
absl::Status DropCapabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return Failure("capget");
  const uint32_t kept = sets[0].effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
  sets = {{{.effective = kept, .permitted = kept}}};
  return syscall(SYS_capset, &header, sets.data()) == 0 ? absl::OkStatus() : Failure("capset");
}

absl::Status ConfineCalls() {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                      seccomp_release);
  int result = 0;
  const auto refuse = [&](int call, std::vector<scmp_arg_cmp> when = {}) {
    if (result == 0)
      result = seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EPERM), call, when.size(),
                                      when.data());
  };
  // Drivers may make Unix sockets, as long as those reach nobody. Datagrams need no connection.
  for (const int call : {SCMP_SYS(socket), SCMP_SYS(socketpair)}) {
    refuse(call, {{0, SCMP_CMP_NE, AF_UNIX}});
    for (const scmp_datum_t type : {SOCK_DGRAM, SOCK_RAW})
      refuse(call, {{1, SCMP_CMP_MASKED_EQ, 0xf, type}});
  }
  // An io_uring could do all of that unseen.
  for (const int call :
       {SCMP_SYS(connect), SCMP_SYS(accept), SCMP_SYS(accept4), SCMP_SYS(io_uring_setup)})
    refuse(call);
  // Landlock's first version does not cover these.
  for (const int call :
       {SCMP_SYS(truncate), SCMP_SYS(chmod), SCMP_SYS(fchmodat), kFchmodat2, SCMP_SYS(setxattr),
        SCMP_SYS(lsetxattr), kSetxattrat, SCMP_SYS(chown), SCMP_SYS(lchown), SCMP_SYS(fchownat),
        SCMP_SYS(removexattr), SCMP_SYS(lremovexattr), SCMP_SYS(utime), SCMP_SYS(utimes),
        SCMP_SYS(futimesat)})
    refuse(call);
  // With no path it is about a file that is open.
  refuse(SCMP_SYS(utimensat), {{1, SCMP_CMP_NE, 0}});
  for (const int call : {SCMP_SYS(ptrace), SCMP_SYS(process_vm_readv), SCMP_SYS(process_vm_writev),
                         SCMP_SYS(pidfd_getfd), SCMP_SYS(keyctl)})
    refuse(call);
  if (result == 0) result = seccomp_load(filter.get());
  return result == 0 ? absl::OkStatus() : Failure("seccomp", -result);
}

}  // namespace

std::string SandboxGap() {
  return HasLandlock() ? ""
                       : "the kernel has no Landlock, so workers can open the store and the "
                         "daemon's keys; it comes with Linux 5.13";
}

absl::Status EnterSandbox(const std::vector<std::string>& hidden) {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return Failure("prctl");
  RETURN_IF_ERROR(DropCapabilities());
  if (HasLandlock()) RETURN_IF_ERROR(ConfineFiles(hidden));
  return ConfineCalls();
}

absl::StatusOr<UniqueFd> RulesetFor(const std::vector<std::string>& readable,
                                    const std::string& writable) {
  if (!HasLandlock()) return UniqueFd();
  ASSIGN_OR_RETURN(UniqueFd ruleset, EmptyRuleset());
  for (const std::string& path : readable) Allow(ruleset.get(), Resolved(path), kReading, {});
  Allow(ruleset.get(), "/dev/null", kOfFiles, {});
  Allow(ruleset.get(), Resolved(writable), kEverything & ~LANDLOCK_ACCESS_FS_EXECUTE, {});
  return ruleset;
}

}  // namespace shadercache
