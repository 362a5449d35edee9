#pragma once

// Helpers for Windows' own API, whose text is UTF-16.

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace shadercache {

// The check does not see the sizes that are passed.
// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage)

/// Malformed text gets U+FFFD, both ways.
inline std::wstring ToUtf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

inline std::string ToUtf8(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  const int size = static_cast<int>(wide.size());
  text.resize(
      WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, text.data(), 3 * size, nullptr, nullptr));
  return text;
}

// NOLINTEND(bugprone-suspicious-stringview-data-usage)

/// For a function that fills a buffer and returns the length, or at least the room if that is too
/// little.
template <typename Fill>
std::wstring FilledText(const Fill& fill) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(4 * text.size())) {
    if (const DWORD size = fill(text.data(), static_cast<DWORD>(text.size())); size < text.size())
      return text.erase(size);
  }
}

/// The system's words for an error, in the user's language and with no full stop.
inline std::string DescribeError(DWORD error) {
  std::wstring text(1024, L'\0');
  text.resize(FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, error, 0, text.data(), text.size(), nullptr));
  text.erase(text.find_last_not_of(L". \r\n") + 1);
  return text.empty() ? "error " + std::to_string(error) : ToUtf8(text);
}

/// `\\?\C:\a` becomes `C:\a`, and `\\?\UNC\host\a` becomes `\\host\a`.
inline std::wstring WithoutLongPathPrefix(std::wstring path) {
  if (path.starts_with(LR"(\\?\UNC\)")) return path.erase(2, 6);
  if (path.starts_with(LR"(\\?\)") && path.size() > 5 && path[5] == ':') return path.erase(0, 4);
  return path;
}

/// Absolute, with backslashes alone, and without `.` and `..`. Empty on failure.
inline std::wstring FullPath(const std::wstring& path) {
  const std::wstring plain = WithoutLongPathPrefix(path);
  return FilledText([&](wchar_t* text, DWORD room) {
    return GetFullPathNameW(plain.c_str(), room, text, nullptr);
  });
}

/// The form in which every path goes to the system. Only this one may be longer than MAX_PATH in a
/// program whose manifest does not ask for that, and the system takes it letter for letter.
inline std::wstring SystemPath(const std::wstring& path) {
  std::wstring full = FullPath(path);
  if (full.empty() || full.starts_with(LR"(\\.\)") || full.starts_with(LR"(\\?\)")) return full;
  return full.starts_with(LR"(\\)") ? full.replace(0, 2, LR"(\\?\UNC\)") : LR"(\\?\)" + full;
}

/// Keeps the DLL that has this code loaded until the process ends.
inline void PinThisModule() {
  HMODULE pinned = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&PinThisModule), &pinned);
}

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using UniqueHandle = std::unique_ptr<void, HandleCloser>;

/// Opens a file or a folder, and keeps nobody else from it. Null on failure.
inline UniqueHandle OpenShared(const std::wstring& path, DWORD access, DWORD flags = 0,
                               DWORD disposition = OPEN_EXISTING) {
  const std::wstring name = SystemPath(path);
  HANDLE handle =
      CreateFileW(name.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, disposition, flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return UniqueHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

}  // namespace shadercache
