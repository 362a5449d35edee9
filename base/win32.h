#pragma once

// Helpers for Windows' own API, whose text is UTF-16.

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace shadercache {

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

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using UniqueHandle = std::unique_ptr<void, HandleCloser>;

/// Opens a file or a folder, and keeps nobody else from it. Null on failure.
inline UniqueHandle OpenShared(const wchar_t* path, DWORD access, DWORD flags = 0) {
  HANDLE handle = CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                              nullptr, OPEN_EXISTING, flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return UniqueHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

}  // namespace shadercache
