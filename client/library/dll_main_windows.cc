#include <windows.h>

// Keeps the DLL loaded until the process ends, since a thread that looks up a host name may outlive
// its client.
// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage)
extern "C" BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void* /*reserved*/) {
  if (HMODULE pinned = nullptr; reason == DLL_PROCESS_ATTACH) {
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<LPCWSTR>(self), &pinned);
  }
  return TRUE;
}
